"""cldag batch on streams: pipes, watched folders, carries, sweeps, and tables with many rows an item."""

import csv
import io
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from harness import HOSTILE_DEVICES, PROGRAM, assert_same, noise
from test_batch import SCALE, batch, load, outputs, write_items

FRAMES = SCALE.replace('"a" type="float"', '"a" type="float" shape="h, w"')
PIPED = ["--frames", "a=-", "h=6", "w=7", "b=b.npy"]
# A graph that is not all maps takes its items one at a time.
CHECKED = FRAMES + '<map out="first">a[0, 0]</map> <assert test="first > 0">the corner is dark</assert>'
ROWS = """<input name="a" type="float" shape="n, 2"/> <output name="o" rows="count"/> <output name="count"/>
    <map out="o">a</map> <map out="count">int(a[0, 0])</map>"""


@contextmanager
def running(cldag, graph, *words):
    command = [PROGRAM, "batch", cldag.graph(graph), *words]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=cldag.folder, env=os.environ | cldag.env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def through(cldag, graph, data, *words, status=0):
    with running(cldag, graph, *words) as process:
        out, message = process.communicate(data, 100)
    assert process.returncode == status, message
    return out, message.decode()


def frames_of(data, shape=(6, 7)):
    return np.frombuffer(data, "f4").reshape(-1, *shape)


def wait_until(condition, process):
    deadline = time.monotonic() + 100
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def table(cldag, name):
    return list(csv.reader((cldag.folder / name).read_text().splitlines()))


@pytest.mark.parametrize("graph", [FRAMES, CHECKED], ids=["grouped", "single"])
def test_frames_pass_through_pipes_in_order(cldag, graph):
    _, b = write_items(cldag, 1)
    a = noise((300, 6, 7))
    out, message = through(cldag, graph, a.tobytes(), *PIPED, "o=-", "--profile")
    assert_same(frames_of(out), 2 * a + b)
    assert "300 of 300 items done" in message
    assert through(cldag, graph, b"", *PIPED, "o=-")[0] == b""
    through(cldag, graph, a.tobytes(), *PIPED, "o=out/o.npy")
    assert_same(load(cldag, "out/o.npy"), 2 * a + b)
    assert os.listdir(cldag.folder / "out") == ["o.npy"]
    out, _ = through(cldag, graph, b"", "--frames", *cldag.bind(a=a), "b=b.npy", "o=-")
    assert_same(frames_of(out), 2 * a + b)


def test_a_frame_comes_back_before_the_next_is_sent(cldag):
    items, b = write_items(cldag, 5)
    with running(cldag, FRAMES, *PIPED, "o=-") as process:
        for item in items:
            process.stdin.write(item.tobytes())
            process.stdin.flush()
            assert_same(frames_of(process.stdout.read(item.nbytes))[0], 2 * item + b)
        process.send_signal(signal.SIGTERM)
        assert process.wait(100) == 128 + signal.SIGTERM


def test_a_truncated_stream_gives_its_whole_frames_and_no_stack(cldag):
    items, b = write_items(cldag, 5)
    out, message = through(cldag, FRAMES, items.tobytes()[:-8], *PIPED, "o=-", status=1)
    assert_same(frames_of(out), 2 * items[:4] + b)
    assert "truncated: its last frame has 160 of 168 bytes" in message
    through(cldag, FRAMES, items.tobytes()[:-8], *PIPED, "o=out/o.npy", status=1)
    assert os.listdir(cldag.folder / "out") == []


def test_a_bad_item_ends_a_pipe_but_not_a_folder_of_files(cldag):
    items, b = write_items(cldag, 30)
    items[11] *= -1
    out, message = through(cldag, CHECKED, items.tobytes(), *PIPED, "o=-", status=1)
    assert_same(frames_of(out), 2 * items[:11] + b)
    assert "stdin[11]: " in message
    through(cldag, CHECKED, items.tobytes(), *PIPED, "o=out/{index}.npy", status=1)
    assert outputs(cldag) == sorted(f"{i}.npy" for i in range(30) if i != 11)


def test_a_reader_that_leaves_ends_the_batch_with_a_message(cldag):
    write_items(cldag, 1)
    with running(cldag, FRAMES, "--frames", "a=in/*.npy", "b=b.npy", "o=-") as process:
        process.stdout.close()
        assert process.wait(100) == 1
        assert b"the program that reads it has ended" in process.stderr.read()


@pytest.mark.large
def test_large_frames_of_three_lanes_on_fifos_that_are_written_in_any_order(cldag):
    graph = """<input name="a" type="uchar3" shape="700, 701"/> <input name="b" type="uchar3" shape="700, 701"/>
        <output name="o" type="uchar3"/> <map out="o">max(a, b)</map>"""
    a, b = noise((2, 3, 700, 701, 3), "u1")
    for name in "bo":
        os.mkfifo(cldag.folder / name)
    with (
        running(cldag, graph, "--frames", "a=-", "--frames", "b=b", "o=o") as process,
        (cldag.folder / "b").open("wb") as second,
    ):
        results = None
        for i in range(3):
            for pipe, frame in [(second, b[i]), (process.stdin, a[i])][:: (-1) ** i]:
                pipe.write(frame.tobytes())
                pipe.flush()
            results = results or (cldag.folder / "o").open("rb")
            assert results.read(a[i].nbytes) == np.maximum(a[i], b[i]).tobytes()
        results.close()
        second.close()
        assert process.communicate(a[0].tobytes(), 100)[1].count(b"b: it has fewer frames") == 1


@pytest.mark.parametrize("driver", [None, "gpu"])
def test_a_carry_reaches_every_item_in_order(cldag, driver):
    if driver:
        cldag.use_hostile_driver(**HOSTILE_DEVICES[driver])
    items, b = write_items(cldag, 20)
    words = ["--each", "a=in/*.npy", "b=b.npy", "k={index}", "--carry", "b=o", "o=out/{stem}.npy", "--resume"]

    def check(message):
        assert message in batch(cldag, SCALE, *words).stderr
        want = b + np.cumsum(np.arange(20, dtype="f4")[:, None, None] * items, 0)
        assert_same(np.stack([load(cldag, f"out/p{i}.npy") for i in range(20)]), want)

    check("20 of 20 items done")
    check("20 already finished")
    items[3] += 1
    cldag.write("in/p3.npy", items[3])
    check("20 of 20 items done")
    cldag.write("in/p3.npy", b"")
    assert "3 of 20 items done" in batch(cldag, SCALE, *words, status=1).stderr


def test_sweeps_give_every_combination(cldag):
    items, b = write_items(cldag, 2)
    batch(cldag, SCALE, "a=in/p0.npy", "b=b.npy", "--sweep", "k=-0.3:0.2:0.1", "o=out/{k}.npy")
    assert outputs(cldag) == sorted(f"{k}.npy" for k in ("-0.3", "-0.2", "-0.1", "0", "0.1"))
    assert_same(load(cldag, "out/-0.2.npy"), -0.2 * items[0] + b)
    batch(cldag, SCALE, "b=b.npy", "--sweep", "a=in/p0.npy,in/p1.npy", "--sweep", "k=3:0:-1", "o=o.npy")
    want = np.array([k * item + b for item in items for k in (3, 2, 1)])
    assert_same(load(cldag, "o.npy"), want)
    for source in ("--each", "--frames"):
        batch(cldag, SCALE, source, "a=in/*.npy", "b=b.npy", "--sweep", "k=3,2,1", f"o={source[2:]}.npy")
        assert_same(load(cldag, f"{source[2:]}.npy"), want)


def test_many_rows_an_item_gather_in_one_table(cldag):
    for i, count in enumerate((2, 0, 9, 1)):
        cldag.write(f"in/{i}.npy", np.array([[count, 10 + i], [5, 6], [7, 8]], "f4"))
    words = ["--each", "a=in/*.npy", "o=all.csv", "count=both.csv", "--resume"]
    batch(cldag, ROWS, *words, status=1)
    want = ["item,o_0,o_1", "in/0.npy,2,10", "in/0.npy,5,6", "in/2.npy,,", "in/3.npy,1,13"]
    assert (cldag.folder / "all.csv").read_text().splitlines() == want
    cldag.write("in/2.npy", np.array([[1, 12]], "f4"))
    assert "3 already finished" in batch(cldag, ROWS, *words).stderr
    assert (cldag.folder / "all.csv").read_text().splitlines() == [*want[:3], "in/2.npy,1,12", want[4]]

    batch(cldag, ROWS, "--each", "a=in/[01].npy", "o=both.csv", "count=both.csv")
    assert [row[1:] for row in table(cldag, "both.csv")[1:]] == [
        ["2", "10", "2"],
        ["5", "6", "2"],
        ["", "", "0"],
    ]
    batch(cldag, ROWS, "--each", "a=in/*.npy", "o=out/{stem}.npy")
    assert [load(cldag, f"out/{i}.npy").shape for i in range(4)] == [(2, 2), (0, 2), (1, 2), (1, 2)]


def test_a_watch_takes_each_file_once_it_is_whole(cldag):
    graph = SCALE + '<output name="top"/> <reduce op="max" in="o" out="top"/>'
    items, b = noise((3, 6, 7)), noise((6, 7), seed=1)
    words = ["--each", "a=in/*.npy", "--each", "b=in/*.txt", "o=out/{stem}.npy", "top=top.csv", "--watch"]
    whole = io.BytesIO()
    np.save(whole, items[1])
    with running(cldag, graph, *words) as process:
        # One item lacks its partner, one is cut short, and one looks whole but is still open.
        for name, content in (("alone", items[0]), ("short", whole.getvalue()[:-4]), ("open", items[2])):
            cldag.write(f"in/{name}.npy", content)
        np.savetxt(cldag.folder / "in/short.txt", b)
        with (cldag.folder / "in/open.txt").open("w") as unfinished:
            np.savetxt(unfinished, b[:1])
            unfinished.flush()
            np.savetxt(cldag.write("in/ready.npy", items[0]).with_suffix(".txt"), b)
            wait_until((cldag.folder / "top.csv").exists, process)
            time.sleep(0.2)
            assert outputs(cldag) == ["ready.npy"]
            np.savetxt(unfinished, b[1:])
        cldag.write("in/short.npy", whole.getvalue())
        np.savetxt(cldag.folder / "in/alone.txt", b)
        wait_until(lambda: len(table(cldag, "top.csv")) == 5, process)
        process.send_signal(signal.SIGINT)
        assert (process.wait(100), process.stderr.read().count(b"4 of 4 items done")) == (130, 1)
    for name, item in zip(("alone", "short", "open"), items, strict=True):
        assert_same(load(cldag, f"out/{name}.npy"), 2 * item + b)
    assert "4 already finished" in batch(cldag, graph, *words[:-1], "--resume").stderr


def test_a_watch_outlives_a_bad_first_file(cldag):
    cldag.write("in/bad.npy", noise(3))
    with running(cldag, ROWS, "--each", "a=in/*.npy", "o=all.csv", "--watch", "-q") as process:
        assert b"in/bad.npy" in process.stderr.readline()
        cldag.write("in/good.npy", np.array([[2, 1], [5, 6], [7, 8]], "f4"))
        wait_until((cldag.folder / "all.csv").exists, process)
    assert table(cldag, "all.csv")[1:] == [["in/good.npy", "2", "1"], ["in/good.npy", "5", "6"]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--frames a=- b=b.npy o=-", "give each dimension a value"),
        ("--frames a=- h=6 w=7 b=b.npy o=o.npy --resume", "cannot be resumed"),
        ("--frames a=- h=6 w=7 b=b.npy o=- --sweep k=1,2", "a pipe gives it once"),
        ("--each a=in/*.npy b=- o=-", "--frames b=-"),
        ("--each a=in/*.npy --carry b=o", "needs one array for the first item"),
        ("--each a=in/*.npy b=b.npy --carry o=b", "an input and then an output"),
        ("--each a=in/*.npy b=row.npy --carry b=o", "cannot be carried to input 'b'"),
        ("--each a=in/*.npy b=b.npy --carry b=o --shard=0/2", "cannot be cut into shards"),
        ("--each a=in/*.npy b=b.npy o=in/{stem}-new.npy --watch", "would be taken for a new input"),
        ("--each a=in/p0.npy b=b.npy o=o.npy --watch", "every item would write o.npy"),
        ("--frames a=in/*.npy b=b.npy --watch", "--watch is for --each"),
        ("a=b.npy b=b.npy --sweep k=3:1", "does not lead from its start to its end"),
        ("a=b.npy b=b.npy --sweep k=1:x", "no range of numbers"),
        ("a=b.npy b=b.npy --sweep k=1,,2", "is empty"),
        ("a=b.npy b=b.npy --sweep k=1,1 o={k}.npy", "are one file"),
        ("--frames a=row.npy b=b.npy o=o.npy", "its frames have 0 axes"),
        ("--axis=1 --axis=0 --frames a=in/*.npy b=b.npy", "must follow a --frames of its own"),
    ],
)
def test_wrong_streams_are_refused(cldag, words, cause):
    write_items(cldag, 2)
    cldag.write("row.npy", noise(7))
    assert cause in batch(cldag, FRAMES, *words.split(), status=2).stderr
