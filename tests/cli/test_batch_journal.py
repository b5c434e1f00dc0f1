"""cldag batch: the journal never vouches for the wrong data, whatever kills, edits and other runs do."""

import contextlib
import fcntl
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import PROGRAM, assert_same
from test_batch import SCALE, batch, load, write_items

COUNT = 60
GRAPH = (
    SCALE + '<output name="p"/> <output name="top"/> <map out="p">o</map> <reduce op="max" in="o" out="top"/>'
)
SINKS = {"stack": "o=out/o.npy", "files": "p=out/{index}.npy", "table": "top=out/top.csv"}


class Model:
    """A folder with two versions of each input, and what every output may hold."""

    def __init__(self, cldag, seed):
        self.cldag, self.random = cldag, random.Random(seed)
        self.graph = cldag.graph(GRAPH + '<output name="n"/> <map out="n">k</map>')
        cldag.write("a.npy", np.ones((COUNT, 64, 64), "f4"))
        for version in (100, 200):
            for i in range(COUNT):
                cldag.write(f"{version}/{i}.npy", np.full((64, 64), version + 1000 * i, "f4"))
        self.link(100)

    def link(self, version):
        """Puts back the very files that an earlier run saw, with their old times and inodes."""
        self.version = version
        (self.cldag.folder / "in").unlink(missing_ok=True)
        (self.cldag.folder / "in").symlink_to(str(version))

    def start(self, k, sinks, *flags):
        words = [SINKS[name] for name in sinks] + ["n=out/top.csv"] * ("table" in sinks)
        command = [PROGRAM, "batch", self.graph, "--frames", "a=a.npy", "b=in/{index}.npy", f"k={k}", *words]
        return subprocess.Popen([*command, "-q", *flags], cwd=self.cldag.folder, stderr=subprocess.PIPE)

    def journal_bytes(self):
        return {path: size(path) for path in self.cldag.folder.glob("out/.cldag-journal/*")}

    def await_progress(self, process, before):
        """Returns at some moment after the process has begun its journal."""
        wanted = self.random.randrange(COUNT * 90)
        while process.poll() is None and not any(
            bytes_ > wanted for path, bytes_ in self.journal_bytes().items() if path not in before
        ):
            time.sleep(0.0002)

    def values(self, sink):
        """What k and the input's version came to, for each item."""
        if sink == "table":
            tops = np.loadtxt(self.cldag.folder / "out/top.csv", delimiter=",", skiprows=1, usecols=1)
            return set(tops - 1000 * np.arange(COUNT))
        items = (
            load(self.cldag, "out/o.npy")
            if sink == "stack"
            else [load(self.cldag, f"out/{i}.npy") for i in range(COUNT)]
        )
        return {value - 1000 * i for i, item in enumerate(items) for value in np.unique(item)}

    def check_gathered(self):
        """At any moment a stack or table is missing, or is all of one run."""
        for sink, name in (("stack", "o.npy"), ("table", "top.csv")):
            if (self.cldag.folder / "out" / name).exists():
                assert self.values(sink) in ({102}, {103}, {202}, {203}), sink

    def finish(self, process):
        message = process.communicate(timeout=100)[1]
        assert process.returncode == 0, message

    def step(self):
        k, action = (
            self.random.choice((2, 3)),
            self.random.choice(("kill", "kill", "race", "forget", "resume")),
        )
        sinks = self.random.choice((["stack"], ["stack"], ["files"], ["table"], list(SINKS)))
        if self.random.random() < 0.3:
            self.link(300 - self.version)
        before = self.journal_bytes()
        with self.start(k, sinks, "--resume") as process:
            if action != "resume":
                self.await_progress(process, before)
            if action == "kill":
                process.kill()
                return
            if action == "race":
                process.send_signal(signal.SIGSTOP)
                try:
                    with self.start(5 - k, sinks, *["--resume"] * self.random.randrange(2)) as rival:
                        # The rival waits if the first was stopped while it put an output in place.
                        with contextlib.suppress(subprocess.TimeoutExpired):
                            rival.wait(10)
                        process.send_signal(signal.SIGCONT)
                        self.finish(rival)
                finally:
                    process.send_signal(signal.SIGCONT)
            if action == "forget":
                shutil.rmtree(self.cldag.folder / "out/.cldag-journal", ignore_errors=True)
            self.finish(process)
        if action == "race":
            k = self.random.choice((2, 3))
            with self.start(k, sinks, "--resume") as process:
                self.finish(process)
        for sink in sinks:
            assert self.values(sink) == {k + self.version}, (action, sink)


def size(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.large
@pytest.mark.parametrize("seed", range(8 if "CLDAG_THOROUGH" in os.environ else 1))
def test_a_run_that_succeeds_leaves_its_own_results_whatever_came_before(cldag, seed):
    model = Model(cldag, seed)
    for _ in range(30):
        model.step()
        model.check_gathered()
    with model.start(2, list(SINKS)) as process:
        model.finish(process)
    assert [path.name for path in cldag.folder.glob("out/.*")] == [".cldag-journal"]


def test_a_slice_that_another_run_overwrote_without_a_receipt_is_made_again(cldag):
    items, shared = write_items(cldag, 6)
    cldag.write("a.npy", np.stack([shared] * 6))
    cldag.write("in/p5.npy", b"")
    words = ["--frames", "a=a.npy", "b=in/p{index}.npy", "o=o.npy", "--resume"]
    batch(cldag, SCALE, *words, "k=2", status=1)
    batch(cldag, SCALE, *words, "k=3", status=1)
    newest = max((cldag.folder / ".cldag-journal").iterdir())
    newest.write_text("".join(line for line in newest.open() if not line.startswith("done")))
    cldag.write("in/p5.npy", items[5])
    batch(cldag, SCALE, *words, "k=2")
    assert_same(load(cldag, "o.npy"), 2 * shared + items)


def test_a_draft_that_was_cut_short_is_not_resumed(cldag):
    items, shared = write_items(cldag, 6)
    cldag.write("a.npy", np.stack([shared] * 6))
    cldag.write("in/p0.npy", b"")
    words = ["--frames", "a=a.npy", "b=in/p{index}.npy", "o=o.npy", "--resume"]
    batch(cldag, SCALE, *words, status=1)
    (draft,) = cldag.folder.glob(".o.npy.*.draft")
    os.truncate(draft, draft.stat().st_size - 4)
    cldag.write("in/p0.npy", items[0])
    batch(cldag, SCALE, *words)
    assert_same(load(cldag, "o.npy"), 2 * shared + items)


def test_another_part_or_axis_of_an_input_is_another_input(cldag):
    a = np.arange(27, dtype="f4").reshape(3, 3, 3)
    cldag.write("a.npy", a)
    for first, second, plane in ((0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 0, 2)):
        frames = [
            "--frames",
            f"a=a.npy[{plane}]",
            f"--axis={first}",
            "--frames",
            "b=a.npy[1]",
            f"--axis={second}",
        ]
        batch(cldag, SCALE, *frames, "o=o.npy", "--resume")
        assert_same(load(cldag, "o.npy"), 2 * np.moveaxis(a[plane], first, 0) + np.moveaxis(a[1], second, 0))


@pytest.mark.needs("strace")
@pytest.mark.large
def test_data_reaches_the_disk_before_it_replaces_a_file_or_is_confirmed(cldag):
    write_items(cldag, 3)
    words = [PROGRAM, "batch", cldag.graph(SCALE), "--each", "a=in/*.npy", "b=b.npy", "o=out/{stem}.npy"]

    def events():
        calls = "trace=fdatasync,fsync,syncfs,rename,renameat,renameat2,pwrite64"
        env = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # it cannot work under a tracer
        command = ["strace", "-fy", "--seccomp-bpf", "-e", calls, "-o", "calls", *words]
        subprocess.run(command, cwd=cldag.folder, env=env, check=True)
        return (cldag.folder / "calls").read_text().splitlines()

    def check(lines, vouches):
        """Each line that vouches for data follows a sync that came after the data was written."""
        unsynced, checked = set(), 0
        for line in lines:
            file = re.search(r"<[^>]*out/(#\d+|p\d\.npy)", line)
            if "syncfs(" in line:
                unsynced.clear()
            elif file and "sync(" in line:
                unsynced.discard(file[1].lstrip("#") if "#" in file[1] else str(inode(file[1])))
            elif file and "pwrite64(" in line:
                unsynced.add(file[1].lstrip("#"))
            for name in vouches(line):
                assert str(inode(name)) not in unsynced, line
                checked += 1
        assert checked == 3

    def inode(name):
        return (cldag.folder / "out" / name).stat().st_ino

    check(events(), lambda line: [f"p{i}.npy" for i in range(3) if '"confirmed ' in line])
    check(events(), lambda line: re.findall(r'rename.*out/(p\d\.npy)"', line))
    words[1:] = ["run", cldag.graph(SCALE), "a=in/*.npy", "b=b.npy", "o=out/p{index}.npy"]
    check(events(), lambda line: re.findall(r'rename.*out/(p\d\.npy)"', line))


def test_after_a_restart_only_files_that_reached_the_disk_are_believed(cldag):
    write_items(cldag, 3)
    words = ["--each", "a=in/*.npy", "b=b.npy", "o=out/{stem}.npy", "--resume"]
    batch(cldag, SCALE, *words)
    (journal,) = (cldag.folder / "out/.cldag-journal").iterdir()
    text = re.sub(r"(?<=provisional ).*", lambda boot: "x" * len(boot[0]), journal.read_text())
    for kept, count in ((text, 0), (text.partition("confirmed")[0], 3)):
        journal.write_text(kept)
        assert f"{count} of 3 items would run" in batch(cldag, SCALE, *words, "--dry-run").stderr


def test_the_temporary_files_of_killed_runs_are_cleared(cldag):
    write_items(cldag, 2)
    stale = [cldag.write(f"out/p{i}/.cldag-0123456789abcdef.tmp", b"") for i in range(2)]
    for path in stale:
        os.utime(path, (0, 0))
    batch(cldag, SCALE, "--each", "a=in/*.npy", "b=b.npy", "o=out/{stem}/o.npy")
    assert not any(map(Path.exists, stale))


@pytest.mark.parametrize(
    ("name", "flags"),
    [("o{index}.h5", []), ("o{index}.zarr", []), ("o.h5", []), ("o{index}.zarr", ["--memory=1M"])],
)
def test_a_rival_cannot_slip_in_between_a_file_and_its_receipt(cldag, name, flags):
    graph = cldag.graph(GRAPH)
    cldag.write("a.npy", np.ones((1, 700, 700), "f4"))
    words = [PROGRAM, "batch", graph, "--frames", "a=a.npy", "b=1", f"o={name}", "-q", *flags]
    mine = [*words, "k=2", "p=" + ("p{index}.h5" if "{" in name else "p.h5")]
    first = cldag.folder / name.format(index=0)
    # Holding the lock of the second output stops the batch just after it has placed the first.
    with open(cldag.folder / (".p0.h5.lock" if "{" in name else ".p.h5.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen(mine, cwd=cldag.folder)
        wait_for(process, first.exists)
        rival = subprocess.Popen([*words, "k=3", "--journal=rival"], cwd=cldag.folder)
        wait_for(rival, lambda: is_waiting_for_a_lock(rival))
    assert (process.wait(60), rival.wait(60)) == (0, 0)
    subprocess.run([*mine, "--resume"], cwd=cldag.folder, check=True)
    assert set(cldag.run('<input name="a"/><output name="o"/><map out="o">a</map>', a=first)["o"].flat) == {3}
    assert sorted(path.name for path in cldag.folder.glob(".*")) == [".cldag-journal"]


def wait_for(process, condition):
    deadline = time.monotonic() + 60
    while process.poll() is None and not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_waiting_for_a_lock(process):
    return re.search(rf"-> FLOCK +\w+ +WRITE +{process.pid} ", Path("/proc/locks").read_text())
