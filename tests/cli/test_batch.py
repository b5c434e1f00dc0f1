"""cldag batch: items, their outputs, and the mistakes that are refused before any work."""

import csv
import json
import os
import pty
import subprocess

import numpy as np
import pytest
import tifffile
from harness import HOSTILE_DEVICES, PROGRAM, assert_same, noise

SCALE = """<param name="k" type="float" default="2"/> <input name="a" type="float"/> <input name="b" type="float"/>
    <output name="o"/> <map out="o">k * a + b</map>"""
SUMS = """<input name="a" type="float"/> <output name="total"/> <output name="most"/>
    <reduce op="sum" in="a" out="total"/> <reduce op="max" in="a" out="most"/>"""


def batch(cldag, graph, *words, status=0):
    return cldag.command("batch", cldag.graph(graph), *words, status=status)


def write_items(cldag, count, shape=(6, 7)):
    """Returns the items in/p0.npy… and the shared input b.npy."""
    items, shared = noise((count, *shape)), noise(shape, seed=1)
    for i, item in enumerate(items):
        cldag.write(f"in/p{i}.npy", item)
    cldag.write("b.npy", shared)
    return items, shared


def load(cldag, name):
    return np.load(cldag.folder / name)


def outputs(cldag):
    return sorted(path.name for path in (cldag.folder / "out").glob("[!.]*"))


def test_each_with_a_shared_input_and_placeholders(cldag, mode):
    items, shared = write_items(cldag, 12)
    words = [
        "--each",
        "a=in/*.npy",
        "b=b.npy",
        "k={index}",
        "o=out/{index:03}-{stem}.tif",
        "--stats=stats.json",
    ]
    message = batch(cldag, SCALE, *words, *mode).stderr
    for i, item in enumerate(items):
        assert_same(tifffile.imread(cldag.folder / f"out/{i:03}-p{i}.tif"), i * item + shared)
    assert "12 of 12 items done" in message
    assert "limited by " in message
    stats = json.loads((cldag.folder / "stats.json").read_text())
    assert (stats["done"], stats["launches"] > 0, stats["execute_ms"] > 0) == (12, True, True)


@pytest.mark.parametrize("driver", [None, "gpu"])
def test_pairs_of_many_shapes_with_bad_ones_among_them(cldag, driver):
    if driver:
        cldag.use_hostile_driver(**HOSTILE_DEVICES[driver])
    lengths = [3 + 5 * (i // 3 % 13) for i in range(60)]
    for i, length in enumerate(lengths):
        cldag.write(f"a/{i}.npy", noise(length, seed=i))
        cldag.write(f"b/x-{i}-y.npy", noise(length + (i == 7), seed=i + 100))
    cldag.write("a/0.npy", b"not an array")
    words = ["--each", "a=a/*.npy", "--each", "b=b/x-*-y.npy", "o=out/{stem}.npy", "--quiet"]
    message = batch(cldag, SCALE, *words, status=1).stderr
    assert "a/0.npy: this is not a .npy file" in message
    assert "a/7.npy" in message
    assert "58 of 60 items done" in message
    assert len(outputs(cldag)) == 58
    for i in set(range(60)) - {0, 7}:
        assert_same(
            load(cldag, f"out/{i}.npy"), 2 * noise(lengths[i], seed=i) + noise(lengths[i], seed=i + 100)
        )


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("source", ["a.npy", "fortran.npy", "a.tif", "in/*.npy"])
def test_frames_are_stacked_in_order(cldag, axis, source):
    stack, _ = write_items(cldag, 19, (21, 23))
    cldag.write("a.npy", stack)
    cldag.write("fortran.npy", np.asfortranarray(stack))
    tifffile.imwrite(cldag.folder / "a.tif", stack, compression="zlib", rowsperstrip=4)
    frames = np.moveaxis(stack, axis, 0)
    cldag.write("b.npy", frames[0])
    batch(cldag, SCALE, "--frames", f"a={source}", f"--axis={axis}", "b=b.npy", "o=out/o.tif")
    assert_same(tifffile.imread(cldag.folder / "out/o.tif"), 2 * frames + frames[0])
    assert sorted(os.listdir(cldag.folder / "out")) == [".cldag-journal", "o.tif"]


def test_tiny_frames_share_launches_and_keep_their_own_borders(cldag):
    graph = """<input name="a" shape="h, w"/> <input name="lut" shape="4"/> <output name="o"/>
        <output name="edge" type="float" shape="2, w"/> <output name="fixed"/>
        <map out="fixed">lut * 2</map> <map out="t">a + 1</map>
        <map out="o" index="y, x">t[y - 1, x] + t[y + 1, x + 1] + fixed[x % 4] + y</map>
        <map out="edge[0]">7</map> <map out="edge[1]">o[h - 1]</map>"""
    a, lut = noise((203, 5, 9)), noise(4, seed=1)
    words = ["--frames", *cldag.bind(a=a, lut=lut), "o=o.npy", "edge=out/{index}.npy", "fixed=fixed.csv"]
    batch(cldag, graph, *words, "--trace=trace.json")
    t = np.pad(a + 1, [(0, 0), (1, 1), (1, 1)], mode="edge")
    want = t[:, :-2, 1:-1] + t[:, 2:, 2:] + 2 * lut[np.arange(9) % 4] + np.arange(5, dtype="f4")[:, None]
    assert_same(load(cldag, "o.npy"), want)
    assert_same(np.loadtxt(cldag.folder / "fixed.csv", "f4", delimiter=","), np.tile(2 * lut, (203, 1)))
    assert_same(load(cldag, "out/202.npy"), np.stack([np.full(9, 7, "f4"), want[202, -1]]))
    events = json.loads((cldag.folder / "trace.json").read_text())["traceEvents"]
    assert 0 < sum(event["name"] == "write" for event in events) < 203 / 8


def test_a_stack_with_a_bad_frame_appears_only_once_it_is_mended(cldag):
    items, shared = write_items(cldag, 40)
    words = ["--frames", "a=a.npy", "b=in/p{index}.npy", "o=out/o.npy"]
    cldag.write("a.npy", np.stack([shared] * 40))
    cldag.write("in/p17.npy", b"")
    message = batch(cldag, SCALE, *words, status=1).stderr
    assert "a.npy[17]: in/p17.npy" in message
    assert outputs(cldag) == []
    cldag.write("in/p17.npy", items[17])
    assert "1 of 40 items done" in batch(cldag, SCALE, *words, "--resume").stderr
    assert_same(load(cldag, "out/o.npy"), 2 * shared + items)
    assert "40 already finished" in batch(cldag, SCALE, *words, "--resume").stderr
    cldag.write("in/p3.npy", items[4])
    batch(cldag, SCALE, *words, "--resume")
    items[3] = items[4]
    assert_same(load(cldag, "out/o.npy"), 2 * shared + items)


@pytest.mark.parametrize(
    "content",
    [
        "a,k,o,note\nin é.npy,2.5,../out/x.npy,first\nin é.npy,,../out/y.npy\n",
        '\ufeffJobs, May\r\n\r\nO;A;K\r\n../out/x.npy;"in é.npy";2,5\r\n;;\r\n../out/y.npy; in é.npy ;\r\n',
        "name\ta\tk\nx\tin é.npy\t2.5\ny\tin é.npy\t\n".encode("utf-16"),
    ],
    ids=["plain", "spreadsheet", "unicode-text"],
)
def test_manifests_as_people_save_them(cldag, content):
    a, b = noise((6, 7)), noise((6, 7), seed=1)
    cldag.write("jobs/in é.npy", a)
    cldag.write("jobs/list.csv", content)
    more = ["o=out/{name}.npy"] if isinstance(content, bytes) else []
    batch(cldag, SCALE, "--manifest", "jobs/list.csv", *cldag.bind(b=b), *more)
    assert_same(load(cldag, "out/x.npy"), 2.5 * a + b)
    assert_same(load(cldag, "out/y.npy"), 2 * a + b)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,o\nin/p0.npy,\n", "jobs.csv:2: the cell for 'o' is empty"),
        ("a,o\nin/p0.npy,x.npy,3\n", "jobs.csv:2: this row has 3 cells"),
        ("a,o,kk\nin/p0.npy,x.npy,3\n", "did you mean 'k'"),
        ("a,o\nin/p0.npy,x.npy\nx.npy,y.npy\n", "would replace x.npy (input 'a' of jobs.csv:3)"),
        ("a,o\nin/p0.npy,jobs.csv\n", "would replace jobs.csv"),
        ("a,o\né.npy,x.npy\n".encode("cp1252"), "not UTF-8"),
        ("a,o,k\nin/p0.npy,x.npy,(2.5)\n", "without brackets"),
        ("x,y\n1,2\n", "no row has a name"),
        ("a,o\n", "no row follows"),
    ],
)
def test_wrong_manifests(cldag, content, cause):
    write_items(cldag, 1)
    cldag.write("jobs.csv", content)
    assert cause in batch(cldag, SCALE, "--manifest=jobs.csv", "b=b.npy", "--dry-run", status=2).stderr


@pytest.mark.parametrize(
    ("words", "causes"),
    [
        ("--each a=in/*.npy b=b.npy o=one.npy", ["one.npy", "in/p0.npy", "in/p1.npy"]),
        ("--each a=in/*.npy b=b.npy o=link/../in/{stem}.npy", ["would replace in/p0.npy"]),
        ("--each a=in/*.npy b=b.npy o=link/{stem}.npy", ["would replace in/p0.npy"]),
        ("--each a=in/*.npy b=b.npy o=out/{stem}.npy --stats=b.npy", ["would replace b.npy"]),
        ("--frames a=in/*.npy b=b.npy o=in/p2.npy", ["would replace in/p2.npy"]),
        ("--each a=in/p*.npy --each b=*.npy o=out/{stem}.npy", ["in/p2.npy, for 'a'", "b.npy, for 'b'"]),
        ("--each a=in/*.NPY b=b.npy o=out/{stem}.npy", ["no file matches"]),
        ("--each a=in/*.npy b=b.npy o=out/{name}.npy", ["{name} stands for nothing"]),
        ("--each a=in/*.npy b=b.npy o=out/{stem}.png", ["PNG holds", "float"]),
        ("--each a=in/*.npy o=out/{stem}.npy", ["input 'b' has no data"]),
        ("--each k=in/*.npy", ["not an input"]),
        ("--each a=in/*.npy b=b.npy o=out/{stem}.npy k=two", ["two"]),
        ("--each a=in/*.npy b=b.npy o=out/{stem}.npy --shard=3/3", ["no shard 3 of 3"]),
        ("--frames a=in/*.npy b=b.npy o=o.npy --shard=0/2", ["{shard}"]),
        ("--frames a=in/*.npy --frames b=b.npy o=o.npy", ["6 frames", "has 3"]),
        ("--frames a=b.npy --axis=2 b=b.npy o=o.npy", ["no axis 2"]),
        ("a=b.npy b=b.npy o=o.npy", ["--each"]),
    ],
)
def test_mistakes_are_refused_before_any_work(cldag, words, causes):
    write_items(cldag, 3)
    (cldag.folder / "link").symlink_to("in")
    graph = cldag.graph(SCALE)
    before = {path: path.stat().st_mtime_ns for path in cldag.folder.rglob("*")}
    message = cldag.command("batch", graph, *words.split(), status=2).stderr
    assert all(cause in message for cause in causes), message
    assert {path: path.stat().st_mtime_ns for path in cldag.folder.rglob("*")} == before


def test_scalars_go_to_one_table_that_survives_a_resume(cldag):
    items, _ = write_items(cldag, 5)
    cldag.write("in/p5, late.npy", b"")
    words = ["--each", "a=in/*.npy", "total=table.csv", "most=table.csv"]

    def table():
        with (cldag.folder / "table.csv").open() as file:
            return list(csv.reader(file))

    batch(cldag, SUMS, *words, status=1)
    assert (table()[0], table()[6]) == (["item", "total", "most"], ["in/p5, late.npy", "", ""])
    cldag.write("in/p5, late.npy", items[0])
    assert "5 already finished" in batch(cldag, SUMS, *words, "--resume").stderr
    want = [(item.sum(), item.max()) for item in [*items, items[0]]]
    assert_same(np.array([row[1:] for row in table()[1:]], "f4"), np.array(want))
    cldag.write("bad/p0.npy", b"")
    batch(cldag, SUMS, "--each", "a=bad/*.npy", *words[2:], status=1)
    assert len(table()) == 7
    printed = batch(cldag, SUMS, "--each", "a=in/p1.npy").stdout
    assert printed.startswith("in/p1.npy: total = ")
    assert np.float32(printed.split("most = ")[1]) == items[1].max()


def test_shards_cover_the_items_once(cldag):
    items, shared = write_items(cldag, 7)
    counts = []
    for shard in range(3):
        batch(cldag, SCALE, "--each", "a=in/*.npy", "b=b.npy", "o=out/{stem}.npy", f"--shard={shard}/3")
        batch(cldag, SCALE, "--frames", "a=in/*.npy", "b=b.npy", "o=part{shard}.npy", f"--shard={shard}/3")
        counts.append(len(outputs(cldag)))
    assert counts == [3, 5, 7]
    assert_same(np.concatenate([load(cldag, f"part{shard}.npy") for shard in range(3)]), 2 * items + shared)


def test_ragged_raw_and_asserted_items(cldag):
    graph = """<input name="rows" type="float" ragged="yes"/> <input name="r" type="float" shape="h, w"/>
        <input name="a" shape="h, w"/> <output name="o"/> <map out="o">r + a + rows[rows.count - 1] + rows.offsets[1]</map>
        <map out="first">a[0, 0]</map> <assert test="first > 0">the corner is dark</assert>"""
    items, shared = write_items(cldag, 3)
    cldag.write("in/p1.npy", -items[1])
    cldag.write("r.raw", shared.tobytes())
    for i in range(3):
        cldag.write(f"p{i}.txt", "1 " * (i + 1) + "\n5\n")
    words = ["--each", "a=in/*.npy", "rows={stem}.txt", "r=r.raw", "o=out/{stem}.npy"]
    message = batch(cldag, graph, *words, status=1).stderr
    assert "in/p1.npy: " in message
    assert "the corner is dark" in message
    assert outputs(cldag) == ["p0.npy", "p2.npy"]
    assert_same(load(cldag, "out/p0.npy"), shared + items[0] + 5 + 1)
    assert_same(load(cldag, "out/p2.npy"), shared + items[2] + 1 + 3)


@pytest.mark.large
def test_several_devices(cldag):
    cldag.env["POCL_DEVICES"] = "pthread pthread"
    if len(json.loads(cldag.command("devices", "--json").stdout)) < 2:
        pytest.skip("needs two devices")
    items, shared = write_items(cldag, 12)
    batch(cldag, SCALE, "--frames", "a=in/*.npy", "b=b.npy", "o=o.npy", "--device=0,1", "--stats=stats.json")
    assert json.loads((cldag.folder / "stats.json").read_text())["devices"] == 2
    assert_same(load(cldag, "o.npy"), 2 * items + shared)


@pytest.mark.large
def test_a_terminal_gets_a_bar(cldag):
    write_items(cldag, 1)
    cldag.write("a.npy", noise((2000, 6, 7)))
    words = ["batch", cldag.graph(SCALE), "--frames", "a=a.npy", "b=b.npy", "k={index}", "o=out/{index}.npy"]
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, *words], cwd=cldag.folder, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        shown = b""
        while b" left" not in shown and b"items done" not in shown:
            shown += os.read(ours, 1000)
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert b"\r[" in shown
    assert b"/2000, " in shown


@pytest.mark.parametrize(("factor", "runs"), [("3", 1), ("k", 12), ("w[0]", 12)])
def test_shared_work_runs_once_unless_it_depends_on_the_item(cldag, factor, runs):
    graph = f"""<param name="k" type="float"/> <input name="a" type="float"/> <input name="b" type="float"/>
        <output name="o"/> <const name="w" type="float" shape="2">{{k}} 1</const>
        <map name="heavy" out="t">exp(b) * {factor}</map> <map out="o">a * k + t + w[0]</map>"""
    items, shared = write_items(cldag, 12)
    batch(cldag, graph, "--frames", "a=in/*.npy", "b=b.npy", "k={index}", "o=o.npy", "--trace=trace.json")
    k = np.arange(12, dtype="f4")[:, None, None]
    assert_same(load(cldag, "o.npy"), items * k + np.exp(shared) * (3 if runs == 1 else k) + k)
    events = json.loads((cldag.folder / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "heavy" for event in events) == runs


def test_a_manifest_row_may_start_with_a_hash(cldag):
    write_items(cldag, 1)
    cldag.write("jobs.csv", "#,a\n# a note\n#1,in/p0.npy\n")
    assert "jobs.csv:3" in batch(cldag, SCALE, "--manifest=jobs.csv", "b=b.npy", "--dry-run").stdout


def test_one_good_item_among_many_bad_ones_runs(cldag):
    write_items(cldag, 20, shape=(1,))
    cldag.write("in/p1.npy", np.array([4, 5], "f4"))
    graph = """<input name="a" shape="n"/> <output name="o"/> <map out="o">a[1:2]</map>"""
    batch(cldag, graph, "--each", "a=in/*.npy", "o=table.csv", "-j2", status=1)
    assert "in/p0.npy,\nin/p1.npy,5\n" in (cldag.folder / "table.csv").read_text()


@pytest.mark.large
def test_items_that_do_not_fit_run_in_tiles(cldag):
    graph = SCALE + '<output name="top"/> <reduce op="max" in="o" out="top"/>'
    items, shared = write_items(cldag, 2, (600, 1000))
    cldag.write("a.npy", items)
    for source in (["--each", "a=in/*.npy"], ["--frames", "a=a.npy"]):
        words = [*source, "b=b.npy", "k=3", "o=out/{index}.npy", "top=top.csv", "--memory=2M", "--resume"]
        assert "2 of 2 items done" in batch(cldag, graph, *words).stderr
        assert_same(np.stack([load(cldag, f"out/{i}.npy") for i in range(2)]), 3 * items + shared)
        tops = [line.split(",")[-1] for line in (cldag.folder / "top.csv").read_text().splitlines()[-2:]]
        assert_same(np.array(tops, "f4"), (3 * items + shared).max((1, 2)))
    assert "2 already finished" in batch(cldag, graph, *words).stderr
    cldag.write("out/.o.npy.0123456789abcdef.draft.1.npy", b"left by a run that was killed")
    large = noise((3, 500, 901))
    batch(cldag, graph, *cldag.bind(a=large), "b=1", "--sweep=k=2,3", "o=out/o.npy", "--memory=2M")
    assert_same(load(cldag, "out/o.npy"), np.stack([2 * large + 1, 3 * large + 1]))
    assert [path.name for path in cldag.folder.glob("out/.*")] == [".cldag-journal"]


@pytest.mark.parametrize("target", ["o.h5:/data/o", "o.zarr", "o.fits", "o.h5:/{index}"])
def test_outputs_in_other_formats_are_resumed(cldag, target):
    items, shared = write_items(cldag, 3)
    words = ["--frames", "a=in/*.npy", "b=b.npy", f"o={target}", "--resume"]
    batch(cldag, SCALE, *words)
    assert "3 already finished" in batch(cldag, SCALE, *words).stderr
    last = target.format(index=2) if "{" in target else f"{target}[2]"
    assert_same(cldag.run(SCALE, a=last, b="b.npy", k=1)["o"], 2 * items[2] + 2 * shared)
    assert not list(cldag.folder.glob(".*.draft"))


def test_calibration_passes_to_files_and_stacks(cldag):
    metadata = {"axes": "ZYX", "spacing": 3.0, "unit": "um"}
    tifffile.imwrite(
        cldag.folder / "a.tif", noise((5, 6, 7)), imagej=True, resolution=(4, 2), metadata=metadata
    )
    graph = SCALE + '<output name="p"/> <map out="p">a</map>'
    batch(cldag, graph, "--frames", "a=a.tif", "b=1.5", "o=o.tif", "p={index}.tif")
    for name in ("o.tif", "4.tif"):
        with tifffile.TiffFile(cldag.folder / name) as file:
            assert file.pages[0].resolution == pytest.approx((4, 2))
            assert file.imagej_metadata.get("spacing") == (3 if name == "o.tif" else None)


def test_an_intermediate_is_saved_for_each_item(cldag):
    items, _ = write_items(cldag, 2)
    graph = '<input name="a"/> <output name="o"/> <map out="t">a + 1</map> <map out="o">t * 2</map>'
    batch(cldag, graph, "--each", "a=in/*.npy", "t=out/{stem}.npy")
    assert_same(load(cldag, "out/p1.npy"), items[1] + 1)


@pytest.mark.large
def test_the_summary_names_compiling_when_that_took_longest(cldag):
    cldag.env |= {
        name: str(cldag.folder / name) for name in ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
    }
    write_items(cldag, 2)
    words = ["a=in/p0.npy", "b=b.npy", "--sweep=k=1,2", "o=o.npy"]
    assert "limited by compiling" in batch(cldag, SCALE, *words).stderr
