"""cldag batch: what is kept and what runs again after edits, crashes, signals and a full disk; memory; MPI."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import PROGRAM, assert_same, noise
from test_batch import SCALE, SUMS, batch, load, outputs, write_items

EACH = ["--each", "a=in/*.npy", "b=b.npy", "o=out/{stem}.npy"]
KERNEL = """<input name="a" type="float" shape="h, w"/> <input name="b" type="float"/> <param name="k" type="float" default="2"/>
    <output name="o" type="float" shape="h, w"/>
    <kernel src="k.cl" entry="f" global="w, h"><arg name="a" in="a"/><arg name="o" out="o"/><arg name="k" value="k"/></kernel>"""
SOURCE = """#include "extra.h"
kernel void f(global const float *a, global float *o, float k) {
    int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    o[a[i] < 0 ? (long)1 << 44 : i] = k * a[i] + EXTRA;
}"""


def write_kernel(cldag):
    cldag.write("k.cl", SOURCE)
    cldag.write("extra.h", "#define EXTRA 1\n")


def start(cldag, *words, launcher=()):
    command = [*launcher, PROGRAM, "batch", cldag.graph(SCALE), *words]
    return subprocess.Popen(command, cwd=cldag.folder, stderr=subprocess.PIPE, text=True)


def wait_for_outputs(cldag, process, count):
    while process.poll() is None and len(outputs(cldag)) < count:
        time.sleep(0.001)


def test_resume_runs_just_what_changed_and_a_dry_run_says_why(cldag):
    items, shared = write_items(cldag, 5)
    write_kernel(cldag)

    def reasons(*more, graph=KERNEL):
        lines = batch(cldag, graph, *EACH, "--resume", "--dry-run", *more).stdout.splitlines()
        return {line.split(":")[0]: line.split("(")[1][:-1] for line in lines}

    def everything(reason):
        return {f"in/p{i}.npy": reason for i in range(5)}

    assert reasons() == everything("not run before")
    assert not (cldag.folder / "out").exists()
    batch(cldag, KERNEL, *EACH)
    assert reasons() == {}
    assert reasons("k=3") == everything("a param changed")
    assert reasons(graph=KERNEL + "<!-- edited -->") == everything("the graph or a kernel changed")
    cldag.write("extra.h", "#define EXTRA 2\n")
    assert reasons() == everything("the graph or a kernel changed")
    write_kernel(cldag)

    before = (cldag.folder / "in/p1.npy").stat()
    os.utime(cldag.write("in/p1.npy", items[0]), ns=(before.st_atime_ns, before.st_mtime_ns))
    (cldag.folder / "out/p2.npy").unlink()
    cldag.write("out/p3.npy", b"")
    assert reasons() == {
        "in/p1.npy": "an input changed",
        "in/p2.npy": "an output is missing",
        "in/p3.npy": "an output changed",
    }
    kept = (cldag.folder / "out/p0.npy").stat().st_mtime_ns
    assert "3 of 5 items done" in batch(cldag, KERNEL, *EACH, "--resume").stderr
    assert (cldag.folder / "out/p0.npy").stat().st_mtime_ns == kept
    assert_same(load(cldag, "out/p1.npy"), 2 * items[0] + 1)
    cldag.write("b.npy", shared + 1)
    assert reasons() == everything("an input changed")


def test_the_journal_stays_small_and_has_a_version(cldag):
    write_items(cldag, 2)
    for _ in range(8):
        batch(cldag, SCALE, *EACH)
    files = list((cldag.folder / "out/.cldag-journal").iterdir())
    assert len(files) <= 5
    assert "2 already finished" in batch(cldag, SCALE, *EACH, "--resume").stderr
    cldag.write("out/.cldag-journal/99-0.journal", "cldag journal 2\n")
    assert "another version" in batch(cldag, SCALE, *EACH, "--resume", status=1).stderr


@pytest.mark.large
def test_kills_at_random_moments_end_in_the_outputs_of_an_undisturbed_run(cldag):
    count, moments = 300, random.Random(5)
    write_items(cldag, count, (120, 131))
    batch(cldag, SCALE, *EACH[:-1], "o=calm/{stem}.npy")
    for _ in range(10):
        with start(cldag, *EACH, "--resume") as process:
            wait_for_outputs(cldag, process, len(outputs(cldag)) + moments.randrange(25))
            time.sleep(moments.random() / 1000)
            process.kill()
        for name in outputs(cldag):
            assert (cldag.folder / "out" / name).read_bytes() == (cldag.folder / "calm" / name).read_bytes()
    assert "already finished" in batch(cldag, SCALE, *EACH, "--resume").stderr
    for i in range(count):
        assert (cldag.folder / f"out/p{i}.npy").read_bytes() == (cldag.folder / f"calm/p{i}.npy").read_bytes()


@pytest.mark.large
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stack_that_is_stopped_does_not_appear_and_resumes(cldag, number):
    graph = SCALE + '<output name="p"/> <map out="p">a</map>'
    a, b = noise((3000, 6, 7)), noise((6, 7), seed=1)
    words = [
        "batch",
        cldag.graph(graph),
        "--frames",
        *cldag.bind(a=a, b=b),
        "k={index}",
        "o=o.npy",
        "p=out/{index}.npy",
    ]
    with subprocess.Popen([PROGRAM, *words], cwd=cldag.folder, stderr=subprocess.PIPE, text=True) as process:
        wait_for_outputs(cldag, process, 5)
        process.send_signal(number)
        message = process.stderr.read()
    assert not (cldag.folder / "o.npy").exists()
    resumed = cldag.command(*words, "--resume").stderr
    if number == signal.SIGINT:
        assert (process.returncode, "--resume" in message) == (130, True)
        assert f"; {message.split()[0]} already finished" in resumed
    assert_same(load(cldag, "o.npy"), np.arange(3000, dtype="f4")[:, None, None] * a + b)
    assert not list(cldag.folder.glob(".*.draft"))


def test_after_a_restart_only_slices_that_reached_the_disk_are_believed(cldag):
    write_items(cldag, 5)
    cldag.write("in/p4.npy", b"")
    words = ["--frames", "a=in/*.npy", "b=b.npy", "o=o.npy", "--resume"]
    batch(cldag, SCALE, *words, status=1)
    (journal,) = (cldag.folder / ".cldag-journal").iterdir()
    lines = journal.read_text().splitlines(keepends=True)
    elsewhere = "provisional ".ljust(len(lines[1]) - 1, "x") + "\n"
    for kept, skips in (
        (lines[1:-1], True),
        ([elsewhere, *lines[2:]], True),
        ([elsewhere, *lines[2:-1]], False),
    ):
        journal.write_text("".join([lines[0], *kept]))
        assert ("4 already finished" in batch(cldag, SCALE, *words, "--dry-run").stderr) == skips


@pytest.mark.large
def test_an_item_that_crashes_the_process_cannot_block_the_others(cldag):
    items, _ = write_items(cldag, 12)
    write_kernel(cldag)
    cldag.write("in/p2.npy", -items[2])
    for _ in range(3):
        assert batch(cldag, KERNEL, *EACH, "--resume", status=None).returncode != 0
    assert outputs(cldag) == sorted(f"p{i}.npy" for i in range(12) if i != 2)
    cldag.write("in/p2.npy", items[2])
    assert "1 of 12 items done" in batch(cldag, KERNEL, *EACH, "--resume").stderr


def test_a_full_disk_stops_the_batch(cldag):
    items, shared = write_items(cldag, 12)
    (cldag.folder / "out").mkdir()
    (cldag.folder / "out/p3.npy").symlink_to("/dev/full")
    message = batch(cldag, SCALE, *EACH, "--threads=1", status=1).stderr
    assert "out/p3.npy: cannot write: No space left on device" in message
    assert "3 of 12 items done" in message
    (cldag.folder / "out/p3.npy").unlink()
    assert "3 already finished" in batch(cldag, SCALE, *EACH, "--resume").stderr
    assert_same(load(cldag, "out/p3.npy"), 2 * items[3] + shared)


def peak_megabytes(cldag, *words):
    # A sanitizer's quarantine would grow with every item.
    env = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}
    command = ["time", "--format=%M", PROGRAM, "batch", cldag.graph(SCALE), *words, "--quiet"]
    return (
        int(subprocess.run(command, cwd=cldag.folder, env=env, capture_output=True, check=True).stderr) / 1024
    )


@pytest.mark.large
@pytest.mark.needs("time")
def test_memory_does_not_grow_with_the_items(cldag):
    peaks = []
    for count in (5000, 5000, 100_000):
        a, b = noise((count, 16, 16)), noise((16, 16), seed=1)
        peaks.append(peak_megabytes(cldag, "--frames", *cldag.bind(a=a, b=b), "o=o.npy"))
    assert_same(load(cldag, "o.npy"), 2 * a + b)
    assert peaks[2] < 1.08 * peaks[1]


def mpirun(ranks):
    if not PROGRAM.with_name("cldag-mpi.so").exists():
        pytest.skip("built without MPI")
    # Open MPI leaks, and is slow to find that there is no fast network.
    settings = ["-x", "LSAN_OPTIONS=detect_leaks=0", "--mca", "btl", "self,vader", "--mca", "pml", "ob1"]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *settings, "-n", str(ranks)]


@pytest.mark.large
@pytest.mark.needs("mpirun")
def test_mpi_ranks_share_a_batch_and_any_number_resumes_it(cldag):
    items, shared = write_items(cldag, 600)
    cldag.write("a.npy", np.stack([shared] * 600))
    cldag.write("in/p31.npy", b"")
    words = ["--frames", "a=a.npy", "b=in/p{index}.npy", "k={index}", "o=out/o.npy"]
    with start(cldag, *words, launcher=mpirun(3)) as process:
        message = process.stderr.read()
    assert (process.returncode, message.count("items done"), message.count("in/p31.npy")) == (1, 1, 1), (
        message
    )
    assert "599 of 600 items done" in message
    assert "on 3 ranks" in message
    journals = [path.read_text() for path in (cldag.folder / "out/.cldag-journal").iterdir()]
    assert sum(text.count("\ndone ") for text in journals) == 599
    assert sum("\ndone " in text for text in journals) > 1

    cldag.write("in/p31.npy", items[31])
    with start(cldag, *words, "--resume", launcher=mpirun(2)) as process:
        assert "599 already finished" in process.stderr.read()
    assert_same(load(cldag, "out/o.npy"), np.arange(600, dtype="f4")[:, None, None] * shared + items)
    with start(cldag, *EACH[:-1], "o=one.npy", launcher=mpirun(2)) as process:
        assert process.stderr.read().count("are one file") == 1
    assert process.returncode == 2


@pytest.mark.large
@pytest.mark.needs("mpirun")
def test_scripts_under_mpirun(cldag):
    items, shared = write_items(cldag, 40)
    command = f"{PROGRAM} batch {cldag.graph(SCALE)} --frames 'a=in/*.npy' b=b.npy"
    sums = cldag.write("sums.xml", f"<graph>{SUMS}</graph>")
    script = f"""{command} o=first.npy && {command} o=second.npy &&
        {PROGRAM} batch {sums} --each 'a=in/*.npy' most=most.csv --mpi &&
        [ $OMPI_COMM_WORLD_RANK = 1 ] && exec {command} o=alone.npy"""
    done = subprocess.run(
        [*mpirun(2), "sh", "-c", script + " || [ $OMPI_COMM_WORLD_RANK = 0 ]"],
        cwd=cldag.folder,
        capture_output=True,
        text=True,
        timeout=100,
        check=True,
    )
    assert (done.stderr.count("on 2 ranks"), done.stderr.count("--mpi shares the items")) == (1, 5)
    for name in ("first", "second", "alone"):
        assert_same(load(cldag, f"{name}.npy"), 2 * items + shared)
    most = np.loadtxt(cldag.folder / "most.csv", "f4", delimiter=",", skiprows=1, usecols=1)
    assert_same(most, items.max((1, 2)))


@pytest.mark.skipif("CLDAG_THOROUGH" not in os.environ, reason="it waits for 20 seconds")
@pytest.mark.needs("mpirun")
def test_a_rank_does_not_wait_for_ever_for_those_that_never_call(cldag):
    write_items(cldag, 2)
    # Without this variable the launcher is like MPICH's and Slurm's, which do not say what they ran.
    script = 'unset OMPI_COMMAND; [ $OMPI_COMM_WORLD_RANK = 0 ] && exec "$@"; exec sleep 100'
    with start(cldag, *EACH, launcher=[*mpirun(2), "sh", "-c", script, "sh"]) as process:
        assert "not every rank has started it" in process.communicate(timeout=60)[1]
    assert process.returncode == 2


@pytest.mark.needs("taskset")
def test_threads_follow_the_affinity_mask(cldag):
    write_items(cldag, 1)
    cldag.write("a.npy", noise((50, 6, 7)))
    words = ["batch", cldag.graph(SCALE), "--frames", "a=a.npy", "b=b.npy", "o=o.npy", "--stats=stats.json"]
    core = str(min(os.sched_getaffinity(0)))
    subprocess.run(["taskset", "-c", core, PROGRAM, *words], cwd=cldag.folder, check=True)
    assert json.loads((cldag.folder / "stats.json").read_text())["threads"] <= 2


def test_ranks_without_mpi_need_shards(cldag):
    write_items(cldag, 4)
    alone = shutil.copy(PROGRAM, cldag.folder)
    command = [alone, "batch", cldag.graph(SCALE), *EACH]
    settings = {
        "cwd": cldag.folder,
        "env": os.environ | {"SLURM_STEP_NUM_TASKS": "2"},
        "capture_output": True,
    }
    assert b"--shard I/2" in subprocess.run(command, **settings, check=False).stderr
    subprocess.run([*command, "--shard=1/2"], **settings, check=True)
    assert outputs(cldag) == ["p2.npy", "p3.npy"]
