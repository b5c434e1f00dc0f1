"""Graphs that do not fit in --memory give the results of NumPy and SciPy, and fail without leaving anything."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from harness import PROGRAM, assert_same, noise
from scipy import ndimage
from scipy import signal as filters

pytestmark = pytest.mark.sampled

THOROUGH = "CLDAG_THOROUGH" in os.environ
IO = '<input name="a"/><output name="o"/>'
VOLUME = noise((48, 20, 32))
LINE = noise(40_000)
HOLED = np.where(noise(VOLUME.shape, seed=1) > 1.3, np.float32(np.nan), VOLUME - 1)
WHOLE = (VOLUME * 2000 - 2000).astype("i2")
SECTIONS = filters.butter(4, 0.1, output="sos")


def relax(u, steps, mode):
    for _ in range(steps):
        u = ndimage.correlate1d(u, np.array([1, 2, 1], "f4") / 4, 0, mode=mode)
    return u


def repeat(border, count):
    return (
        f'<repeat count="{count}"><carry name="u" init="a" next="v" final="o"/>'
        f'<map out="v" index="z, y, x" border="{border}">(u[z-1, y, x] + 2 * u[z, y, x] + u[z+1, y, x]) / 4</map></repeat>'
    )


def reduce(attributes):
    return f'<reduce in="a" out="o" {attributes}/>'


KERNEL = (
    '<kernel global="{size}"><source>kernel void twice(global const float *x, global float *y)'
    "{{ y[get_global_id(0)] = 2 * x[get_global_id(0)]; }}</source>"
    '<arg name="x" in="a{at}"/><arg name="y" out="b{at}"/></kernel>'
)
SHAPED = '<buffer name="b" type="float" shape="48, 20, 32"/><map out="o">b</map>'

# The input, the nodes and the result. Each takes a few compilations, so those with a star run by default
# and the others with CLDAG_THOROUGH.
CASES = {
    "*halo and global maximum": (
        VOLUME,
        '<map out="b" index="z, y, x" border="wrap">a[z-2, y, x] + a[z+1, y, x]</map>'
        '<reduce op="max" in="b" out="top"/><map out="o">b / top</map>',
        lambda a: (b := np.roll(a, 2, 0) + np.roll(a, -1, 0)) / b.max(),
    ),
    "one axis and then another": (
        VOLUME,
        '<scan in="a" axis="0" out="b"/><reduce op="mean" axis="1, 2" keepdims="yes" in="b" out="m"/><map out="o">b - m</map>',
        lambda a: (b := a.cumsum(0)) - b.mean((1, 2), keepdims=True),
    ),
    "*frames with a carry": (
        VOLUME,
        SHAPED + '<repeat count="48" var="t"><carry name="s" init="a[0]" next="n"/>'
        '<map out="n">0.5 * s + a[t]</map><map out="b[t]">n</map></repeat>',
        lambda a: filters.lfilter([1], [1, -0.5], a, 0, a[:1] / 2)[0].astype("f4"),
    ),
    "*loop of stencils": (VOLUME, repeat("clamp", 5), lambda a: relax(a, 5, "nearest")),
    "*median of everything": (WHOLE, reduce('op="median"'), np.median),
    "*objects": (
        VOLUME,
        '<map out="m">a > 1.2</map><label in="m" out="l" count="n"/><map out="o">l + 1000 * n</map>',
        lambda a: (found := ndimage.label(a > 1.2))[0] + 1000 * found[1],
    ),
    "objects that touch at corners": (
        VOLUME.reshape(160, -1),
        '<map out="m">a > 1.05</map><label in="m" connectivity="2" out="o"/>',
        lambda a: ndimage.label(a > 1.05, np.ones((3, 3)))[0],
    ),
    "*selection": (
        VOLUME,
        '<map out="m">a[:, :, 0] > 1</map><select in="a" where="m" out="o"/>',
        lambda a: np.pad(kept := a[a[:, :, 0] > 1], ((0, 48 * 20 - len(kept)), (0, 0))),
    ),
    "*gather": (
        LINE,
        '<map out="o" index="i" border="zero">a[int(a[i] * 32768) - 20000] + a[i]</map>',
        lambda a: np.pad(a, 20000)[(a * 32768).astype(int)] + a,
    ),
    "gather between pixels": (
        VOLUME,
        '<map out="o" index="z, y, x">sample(a, z + 4 * a[z, y, x], y - a[z, y, x], x + a[z, y, x])</map>',
        lambda a: ndimage.map_coordinates(a, np.indices(a.shape) + [4 * a, -a, a], order=1, mode="nearest"),
    ),
    "gather beside other work": (
        LINE,
        '<map out="b" index="i">a[int(a[i] * 16384)]</map><reduce op="max" in="a" out="top"/><map out="o">b - top</map>',
        lambda a: a[(a * 16384).astype(int)] - a.max(),
    ),
    "*kernel that is launched as it is": (
        VOLUME,
        '<buffer name="b" type="float" shape="48, 20, 32"/><map out="o">b</map>'
        '<kernel global="640, 48" local="32, 1"><source>kernel void k(global float *x, global float *y) {'
        "int i = get_global_id(0), z = get_group_id(1); float v = x[max(z - 1, 0) * 640 + i];"
        "while (9 > v) v *= 2; y[z * 640 + i] = v + get_global_size(1); }</source>"
        '<arg name="x" in="a"/><arg name="y" out="b"/></kernel>',
        lambda a: (v := a[np.maximum(np.arange(48) - 1, 0)]) * 2 ** np.ceil(np.log2(9 / v)) + 48,
    ),
    "distances": (
        VOLUME,
        '<map out="m">a > 0.51</map><distance in="m" sampling="2, 1, 3" out="o"/>',
        lambda a: ndimage.distance_transform_edt(a > 0.51, (2, 1, 3)).astype("f4"),
    ),
    "kernel that is quicker in place": (
        LINE,
        '<kernel global="400"><source>kernel void k(global float *x) { x[100 * get_global_id(0)] = 0; }</source>'
        '<arg name="x" in="a" out="o"/></kernel>',
        lambda a: a * (np.arange(a.size) % 100 > 0),
    ),
    "loop of stencils that wrap": (VOLUME, repeat("wrap", 9), lambda a: relax(a, 9, "wrap")),
    "loop until": (
        VOLUME,
        '<repeat count="9" until="0.2 > top"><carry name="u" init="a" next="v" final="o"/>'
        '<map out="v">u / 2</map><reduce op="max" in="v" out="top"/></repeat>',
        lambda a: a / 8,
    ),
    "loop with a variable and a history": (
        VOLUME,
        '<buffer name="h" type="float" shape="3, 48, 20, 32"/><map out="o">h</map><repeat count="3" var="t">'
        '<carry name="u" init="a" next="v"/><map out="v">u + t</map><map out="h[t]">v</map></repeat>',
        lambda a: np.stack([a, a + 1, a + 3]),
    ),
    "loop in a loop": (
        VOLUME,
        '<repeat count="2" var="s"><carry name="p" init="a" next="q" final="o"/><repeat count="3" var="t">'
        '<carry name="u" init="p" next="v" final="q"/><map out="v">u + s * t</map></repeat></repeat>',
        lambda a: a + 3,
    ),
    "loop that keeps its edges and takes snapshots": (
        VOLUME,
        '<buffer name="h" type="float" shape="6, 48, 20, 32"/><map out="o">h</map><repeat count="6" var="t">'
        '<carry name="u" init="a" next="v"/><map out="v[1:-1]">u[1:-1] + 1</map>'
        '<if test="t % 2 == 0"><map out="h[t]">u</map></if></repeat>',
        lambda a: np.stack([np.concatenate([a[:1], a[1:-1] + t, a[-1:]]) * (1 - t % 2) for t in range(6)]),
    ),
    "count and branch from data": (
        VOLUME,
        '<reduce op="max" in="a" out="top"/><repeat count="int(top * 2)"><carry name="u" init="a" next="v" final="b"/>'
        '<map out="v">u + 1</map></repeat><if test="top > 1"><map out="o">b * 2</map><else><map out="o">a</map></else></if>',
        lambda a: (a + 2) * 2,
    ),
    "interleaved writers": (
        VOLUME,
        SHAPED + '<map out="b[::2]">a[1::2]</map><map out="b[1::2]">a[-2::-2]</map>',
        lambda a: np.stack([a[1::2], a[-2::-2]], 1).reshape(a.shape),
    ),
    "for over frames": (
        VOLUME,
        SHAPED
        + '<for var="i" to="48"><reduce op="max" in="a[i]" out="m"/><map out="b[i]">a[i] / m</map></for>',
        lambda a: a / a.max((1, 2), keepdims=True),
    ),
    "kernel over frames": (
        VOLUME,
        SHAPED + f'<repeat count="48" var="t">{KERNEL.format(size=640, at="[t]")}</repeat>',
        lambda a: 2 * a,
    ),
    "kernel that is understood": (VOLUME, SHAPED + KERNEL.format(size=VOLUME.size, at=""), lambda a: 2 * a),
    "first frame and a flip": (
        VOLUME,
        '<map out="b">a * a</map><map out="o" index="z, y, x">b[z, y, x] - b[0, y, x] + b[47 - z, y, x] * z</map>',
        lambda a: a * a - a[0] ** 2 + a[::-1] ** 2 * np.arange(48, dtype="f4")[:, None, None],
    ),
    "transpose and halve": (
        VOLUME,
        '<map out="o" index="x, y, z" shape="32, 20, 96">a[z // 2, y, x]</map>',
        lambda a: a.repeat(2, 0).T,
    ),
    **{
        f"convolve {border}": (
            VOLUME,
            f'<const name="k" shape="4, 1, 2">1 2 3 4 5 6 7 8</const><convolve in="a" weights="k" border="{border}" out="o"/>',
            lambda a, border=border: ndimage.convolve(a, np.arange(1, 9).reshape(4, 1, 2), mode=border),
        )
        for border in ("wrap", "mirror")
    },
    **{
        f"long filter {border}": (
            np.tile(LINE, 50),
            f'<map out="k" index="i" shape="100">i / 100</map><convolve in="a" weights="k" border="{border}" out="o"/>',
            lambda a, border=border: ndimage.convolve(a, np.arange(100) / 100, mode=border),
        )
        for border in ("wrap", "reflect")
    },
    "median filter": (
        VOLUME,
        '<median in="a" size="5, 3, 3" out="o"/>',
        lambda a: ndimage.median_filter(a, (5, 3, 3)),
    ),
    "sorts": (
        VOLUME,
        '<sort in="a" axis="1" out="b"/><sort in="b" axis="2" out="c"/><sort in="c" axis="0" out="o"/>',
        lambda a: np.sort(np.sort(np.sort(a, 1), 2), 0),
    ),
    "transform of every axis": (
        VOLUME,
        '<fft in="a" axes="0, 1, 2" real="yes" out="o"/>',
        lambda a: np.fft.rfftn(a).astype("c8"),
    ),
    "resize of every axis": (
        VOLUME,
        '<resize in="a" shape="24, 10, 16" out="o"/>',
        lambda a: a.reshape(24, 2, 10, 2, 16, 2).mean((1, 3, 5)),
    ),
    "product": (
        LINE.reshape(4, -1),
        '<map out="t" index="i, j" shape="10000, 4">a[j, i]</map><matmul a="a" b="t" out="o"/>',
        lambda a: a @ a.T,
    ),
    "mean of frames": (WHOLE, reduce('op="mean" axis="0"'), lambda a: a.mean(0)),
    "deviation": (HOLED, reduce('op="std" skipnan="yes"'), np.nanstd),
    "least": (HOLED, reduce('op="min" skipnan="yes"'), np.nanmin),
    "place of the greatest": (WHOLE, reduce('op="argmax"'), np.argmax),
    "place of a NaN": (HOLED, reduce('op="argmin"'), np.argmin),
    "percentiles": (
        HOLED,
        reduce('op="percentile" q="0, 1, 99.5" skipnan="yes"'),
        lambda a: np.nanpercentile(a, [0, 1, 99.5]).astype("f4"),
    ),
    "medians of long rows": (
        LINE.reshape(2, -1).astype("f8"),
        reduce('op="median" axis="1"'),
        lambda a: np.median(a, 1),
    ),
    "histogram": (VOLUME, '<histogram in="a" bins="7" out="o"/>', lambda a: np.histogram(a, 7)[0]),
    "scan of a signal": (LINE, '<scan in="a" out="o"/>', lambda a: a.cumsum(dtype="f8").astype("f4")),
    "scan of everything": (WHOLE, '<scan in="a" out="o"/>', np.cumsum),
    "filter of signals": (
        LINE.reshape(2, -1).astype("f8"),
        f'<const name="s" type="double" shape="2, 6">{" ".join(map(str, SECTIONS.flat))}</const><iir in="a" sections="s" out="o"/>',
        lambda a: filters.sosfilt(SECTIONS, a),
    ),
    "frames of a signal": (
        LINE,
        '<reshape in="a" shape="-1, 100" out="b"/><reduce op="sum" axis="1" in="b" out="o"/>',
        lambda a: a.reshape(-1, 100).sum(1),
    ),
}


def most_tiles(passes):
    return max(max(one.get("tiles", 0), most_tiles(one.get("passes", []))) for one in passes) if passes else 0


@pytest.mark.parametrize("name", [name for name in CASES if THOROUGH or name.startswith("*")])
def test_tiles_give_the_result_of_the_whole(cldag, name):
    a, nodes, expected = CASES[name]
    limit = a.nbytes // 3
    passes = cldag.plan(IO + nodes, "--memory", limit, a=a)["passes"]
    assert most_tiles(passes) > 2
    assert max(one["host_bytes"] for one in passes) <= limit
    assert_same(cldag.run(IO + nodes, "--memory", limit, a=a)["o"], expected(a))
    assert [path.name for path in (cldag.folder / "results").iterdir()] == ["o.npy"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_buffer_waits_in_the_outputs_file_if_it_is_replaced_box_by_box(cldag, step):
    graph = (
        IO
        + '<sort in="a" axis="0" out="b"/><scan in="b" axis="1" out="c"/><reduce op="max" in="c" out="top"/>'
    )
    graph += f'<map out="o">c[::{step}] / top</map>'
    c = np.sort(VOLUME, 0).cumsum(1)
    assert_same(cldag.run(graph, "--memory", VOLUME.nbytes // 3, a=VOLUME)["o"], c[::step] / c.max())


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (
            '<repeat count="3"><carry name="u" init="a" next="v" final="m"/><map out="v">u + o[0]</map></repeat>',
            lambda a: 7 * a,
        ),
        (
            '<buffer name="m" type="float" shape="n"/><repeat count="3"><carry name="u" init="o[0]" next="v" '
            'final="m"/><map out="v">u + a</map></repeat>',
            lambda a: 5 * a,
        ),
        (
            '<map out="m" index="i" shape="n">o[0, int(a[i] * 999) * 20]</map>',
            lambda a: 2 * a[(a * 999).astype(int) * 20],
        ),
    ],
    ids=["a loop's body", "a carry", "a lookup"],
)
def test_a_part_of_a_buffer_is_read_before_the_rest_is_written(cldag, middle, expected):
    graph = (
        '<input name="a" shape="n"/><output name="o" type="float" shape="2, n"/>'
        f'<map out="o[0]">2 * a</map>{middle}<map out="o[1]">m</map>'
    )
    assert_same(cldag.run(graph, "--memory", "80K", a=LINE)["o"], np.stack([2 * LINE, expected(LINE)]))


# Two passes with a scratch file between them, and a total.
TURNING = (
    IO + '<output name="total"/><sort in="a" axis="1" out="b"/><scan in="b" axis="0" out="c"/>'
    '<map out="o">c</map><reduce op="sum" in="a" out="total"/>'
)
# One pass of tiles that are all alike, and so need one compilation.
DOUBLING = IO + '<map out="o">2 * a</map>'
# Many passes with scratch files, for a run that is there to be stopped.
ENDLESS = (
    IO
    + '<repeat count="100000000"><carry name="u" init="a" next="v" final="o"/><map out="v">1 - u</map></repeat>'
)


def leftovers(cldag, *kept):
    return {path.name for path in cldag.folder.rglob("*") if path.is_file()} - {"a.npy", "graph.xml", *kept}


def mpirun(ranks, transports="self,vader"):
    if not PROGRAM.with_name("cldag-mpi.so").exists():
        pytest.skip("built without MPI")
    # Open MPI leaks, and is slow to find that there is no fast network.
    settings = ["-x", "LSAN_OPTIONS=detect_leaks=0", "--mca", "btl", transports, "--mca", "pml", "ob1"]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *settings, "-n", str(ranks)]


def mpirun_on_two_machines(cldag):
    """Open MPI starts a daemon for each name, here through a script in place of ssh, and takes them for machines."""
    agent = cldag.write(
        "machines/agent",
        '#!/bin/sh\nexport TMPDIR="$(dirname "$0")/$1"\nmkdir -p "$TMPDIR"\nshift\nexec sh -c "$*"\n',
    )
    agent.chmod(0o755)
    words = [
        *mpirun(3, "self,tcp"),
        "--mca",
        "plm_rsh_agent",
        str(agent),
        "--mca",
        "if_base_do_not_resolve",
        "1",
    ]
    words += ["--mca", "oob_tcp_if_include", "lo", "--mca", "btl_tcp_if_include", "lo"]
    return [*words, "--leave-session-attached", "--bind-to", "none", "-H", "one:1,two:2"]


def start(cldag, graph, *words, a=VOLUME, launcher=(), **options):
    command = [
        *launcher,
        PROGRAM,
        "run",
        cldag.graph(graph),
        *cldag.bind(a=a),
        "o=o.npy",
        "--memory",
        str(a.nbytes // 3),
        *words,
    ]
    return subprocess.Popen(
        command, cwd=cldag.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def descendants(pid):
    children = [
        int(word)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for word in path.read_text().split()
    ]
    return children + [below for child in children for below in descendants(child)]


def await_scratch_file(cldag, processes):
    """Returns one of the processes once it has a nameless file open in the scratch folder."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for pid in processes():
            with contextlib.suppress(OSError):
                if any(
                    str(cldag.folder / "scratch") in os.readlink(fd)
                    for fd in Path(f"/proc/{pid}/fd").iterdir()
                ):
                    return pid
        time.sleep(0.02)
    raise AssertionError("no scratch file was opened")


def test_the_plan_and_the_picture_show_the_passes(cldag):
    graph = (
        IO + '<sort in="a" axis="1" out="b"/><sort in="b" axis="2" out="c"/><sort in="c" axis="0" out="o"/>'
    )
    words = [
        cldag.graph(graph.replace('"a"/>', '"a" type="float" shape="4000, 4000, 4000"/>', 1)),
        "--memory",
        "1G",
    ]
    text = cldag.command("plan", *words).stdout
    assert "2 passes within 1.00 GiB" in text
    assert re.search(r"Pass 2: o from [bc]\n  \d+ tiles of .*\n  reads 238 GiB, writes 238 GiB", text)
    picture = cldag.command("draw", *words, "--view", "schedule").stdout
    assert "Pass 2" in picture
    assert "stored between passes" in picture


@pytest.mark.parametrize("megabytes", [20, 38, 50, 76])
def test_the_extremes_of_a_filtered_volume_are_found_in_one_pass(cldag, megabytes):
    graph = (
        '<input name="a" type="float" shape="400, 510, 490"/><output name="o"/>'
        '<use graph="gaussian"><arg name="in" in="a"/><arg name="out" out="b"/></use>'
        '<use graph="normalise"><arg name="in" in="b"/><arg name="out" out="o"/></use>'
    )
    _, last = cldag.plan(graph, "--memory", f"{megabytes}M")["passes"]
    assert last["bytes_written"] == pytest.approx(400 * 510 * 490 * 4), "a short tile counts for less"


def test_what_cannot_be_cut_is_refused_with_its_name_and_need(cldag):
    graph = IO + '<sort name="ordering" in="a" out="o"/>'
    message = cldag.error(graph, "--memory", "40K", verb="run", status=1, a=LINE, o="o.npy")
    needed = re.search(r"<sort> 'ordering' cannot be cut small enough: it needs about ([\d.]+).KiB", message)
    assert float(needed[1]) * 1024 > 2 * LINE.nbytes
    assert leftovers(cldag) == set()
    assert "is not a size" in cldag.error(graph, "--memory", "lots")


def test_only_the_part_of_a_file_that_is_needed_is_read(cldag):
    np.lib.format.open_memmap(cldag.folder / "a.npy", "w+", "f4", (2000, 64, 64))[[5, -1]] = 3
    graph = IO + '<map out="b">a + 1</map><map out="o">b[5] * b[-1]</map>'
    assert [one["bytes_read"] for one in cldag.plan(graph, a="a.npy")["passes"]] == [2 * 64 * 64 * 4]
    assert_same(cldag.run(graph, a="a.npy")["o"], np.full((64, 64), 16, "f4"))
    if THOROUGH:
        assert cldag.run(graph, "--repeat", 2, a="a.npy").stats["device_bytes"] >= 2000 * 64 * 64 * 4


@pytest.mark.parametrize(
    "nodes",
    [
        '<repeat count="20"><carry name="u" init="a" next="v" final="o"/><map out="unread">u</map>'
        '<map out="v">u + unread[0]</map></repeat>',
        '<random shape="2000, 64, 64" out="o"/>',
    ],
    ids=["a loop", "an input that is never read"],
)
def test_a_graph_that_fits_and_skips_no_part_of_a_file_runs_whole(cldag, nodes):
    np.lib.format.open_memmap(cldag.folder / "a.npy", "w+", "f4", (2000, 64, 64))
    assert "passes" not in cldag.plan(IO + nodes, a="a.npy")


def test_compressed_pages_are_decoded_once_to_be_cut_across(cldag):
    a = np.tile(WHOLE, (1, 8, 16))
    tifffile.imwrite(cldag.folder / "a.tif", a, compression="zlib", photometric="minisblack")
    kinds = [one["kind"] for one in cldag.plan(DOUBLING, "--memory", "2M", a="a.tif")["passes"]]
    assert kinds == ["tiles"], "the pages can be taken one at a time"
    graph = IO + '<sort in="a" axis="0" out="o"/>'
    kinds = [one["kind"] for one in cldag.plan(graph, "--memory", "1M", a="a.tif")["passes"]]
    assert kinds == ["decode", "tiles"]
    if THOROUGH:
        assert_same(cldag.run(graph, "--memory", "1M", a="a.tif")["o"], np.sort(a, 0))


def test_counted_rows_and_assertions_hold_in_tiles(cldag):
    graph = DOUBLING.replace('"o"/>', '"o" rows="n"/><input name="n" type="int" shape=""/>', 1)
    assert_same(cldag.run(graph, "--memory", "40K", a=VOLUME, n=31)["o"], 2 * VOLUME[:31])
    assert "out of range" in cldag.error(
        graph, "--memory", "40K", verb="run", status=1, a=VOLUME, n=49, o="o.npy"
    )
    assert not (cldag.folder / "o.npy").exists()


def check_turning(cldag, printed):
    assert_same(np.load(cldag.folder / "o.npy"), np.sort(VOLUME, 1).cumsum(0))
    assert [float(text) for text in re.findall(r"total = (.*)", printed)] == [
        pytest.approx(VOLUME.sum(), 1e-6)
    ]
    assert leftovers(cldag) == {"o.npy"}


@pytest.mark.large
def test_devices_share_the_tiles(cldag):
    env = os.environ | {"POCL_DEVICES": "pthread pthread"}
    if len(json.loads(cldag.command("devices", "--json", env=env).stdout)) < 2:
        pytest.skip("this driver has one device")
    with start(cldag, TURNING, "--device", "0,1", env=env) as process:
        printed, message = process.communicate()
    assert process.returncode == 0, message
    check_turning(cldag, printed)


@pytest.mark.large
@pytest.mark.needs("mpirun")
def test_ranks_share_the_tiles(cldag):
    with start(cldag, TURNING, launcher=mpirun(3)) as process:
        printed, message = process.communicate()
    assert process.returncode == 0, message
    check_turning(cldag, printed)


@pytest.mark.large
@pytest.mark.needs("mpirun")
def test_machines_share_the_tiles_and_clear_what_a_killed_run_has_left(cldag):
    launcher = mpirun_on_two_machines(cldag)
    with start(cldag, ENDLESS, launcher=launcher) as process:
        deadline = time.monotonic() + 60
        while len(list(cldag.folder.glob(".*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        ranks = [
            pid for pid in descendants(process.pid) if Path(f"/proc/{pid}/exe").resolve() == PROGRAM.resolve()
        ]
        for rank in ranks:
            with contextlib.suppress(ProcessLookupError):
                os.kill(rank, signal.SIGKILL)
        process.communicate()
    assert len(ranks) == 3
    assert list(cldag.folder.glob(".*")), "files that machines share have names"
    with start(cldag, TURNING, launcher=launcher) as process:
        printed, message = process.communicate()
    assert process.returncode == 0, message
    shutil.rmtree(cldag.folder / "machines")
    check_turning(cldag, printed)


@pytest.mark.large
@pytest.mark.needs("mpirun")
def test_a_killed_rank_leaves_nothing(cldag):
    with start(cldag, ENDLESS, "--scratch", "scratch", launcher=mpirun(2)) as process:
        ranks = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        os.kill(await_scratch_file(cldag, lambda: map(int, ranks.read_text().split())), signal.SIGKILL)
        message = process.communicate()[1]
    assert process.returncode != 0
    assert "signal 9" in message
    assert leftovers(cldag) == set()


@pytest.mark.large
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_and_keeps_the_old_output(cldag, number):
    cldag.write("o.npy", "old")
    with start(cldag, ENDLESS, "--scratch", "scratch") as process:
        await_scratch_file(cldag, lambda: [process.pid])
        process.send_signal(number)
        message = process.communicate()[1]
    assert number == signal.SIGKILL or (process.returncode, "stopped by a signal" in message) == (
        128 + number,
        True,
    )
    assert leftovers(cldag) == {"o.npy"}
    assert (cldag.folder / "o.npy").read_text() == "old"


@pytest.mark.parametrize("flags", [(), ("--memory", "40K")], ids=["whole", "in tiles"])
@pytest.mark.parametrize("first", ["o.npy", "o.h5", "o.zarr"])
def test_an_output_that_cannot_be_saved_keeps_the_others_out_of_their_places(cldag, flags, first):
    graph = DOUBLING + '<output name="corner"/><map out="corner">a[0, 0, :2]</map>'
    (cldag.folder / "full.csv").symlink_to("/dev/full")
    message = cldag.error(graph, *flags, verb="run", status=1, a=VOLUME, o=first, corner="full.csv")
    assert "the disk is full" in message
    assert leftovers(cldag) == set()


def test_a_limit_below_one_element_is_refused(cldag):
    assert "cannot be cut small enough" in cldag.error(
        DOUBLING, "--memory", 8, verb="run", status=1, a=VOLUME
    )


def test_a_scratch_file_that_cannot_grow_is_a_clear_error(cldag):
    graph = ENDLESS.replace('final="o"', 'final="w"') + reduce('op="max"').replace('"a"', '"w"')
    a = np.zeros((48, 200, 320), "f4")  # large, so that the compiler's files stay below the limit
    limit = (a.nbytes // 2,) * 2
    with start(
        cldag, graph, a=a, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    ) as process:
        message = process.communicate()[1]
    assert process.returncode == 1
    assert re.search(r"the scratch file for '\w+' in \.: cannot write: File too large", message), message
    assert leftovers(cldag) == set()
