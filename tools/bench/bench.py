#!/usr/bin/env python3
"""Times cldag beside its peers, checks that all give the same answer, and prints a Markdown table."""

import argparse
import fcntl
import importlib
import multiprocessing
import os
import pkgutil
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rows
import table
from measure import ROWS, Bench, Row


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The program is $CLDAG, or build/cldag.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows or groups of rows (default: all)")
    parser.add_argument("--list", action="store_true", help="list the rows")
    parser.add_argument("--gpu", action="store_true", help="measure the GPU, with its own sizes and peers")
    parser.add_argument("--small", action="store_true", help="rehearse at tiny sizes, on any device")
    parser.add_argument(
        "--jobs", type=int, default=1, help="rows that prepare at once; timings never overlap"
    )
    parser.add_argument("--seconds", type=int, default=600, help="give up a row after this long")
    return parser.parse_args()


def load_rows() -> None:
    for module in pkgutil.iter_modules(rows.__path__):
        importlib.import_module(f"rows.{module.name}")


def choose_rows(options: argparse.Namespace) -> list[Row]:
    known = {word for row in ROWS.values() for word in (row.name, row.group)}
    if unknown := set(options.names) - known:
        sys.exit(f"no row is called {', '.join(sorted(unknown))}; --list shows them all")
    named = [row for row in ROWS.values() if not options.names or {row.name, row.group} & set(options.names)]
    return [row for row in named if ("gpu" if options.gpu else "cpu") in row.devices]


def measure_row(name: str, options: argparse.Namespace, root: Path) -> None:
    """Runs in a process of its own, so that a crash, a hang or a peer's threads end with the row."""
    load_rows()
    os.environ.setdefault("POCL_AFFINITY", "1")  # as `cldag run` does, for the peers on OpenCL too
    device = [] if options.small else ["--device", "gpu" if options.gpu else "cpu"]
    with open(root / "turn", "w") as turn, open(root / f"{name}.md", "a", buffering=1) as report:
        fcntl.flock(turn, fcntl.LOCK_SH)
        for line in ROWS[name].measure(Bench(root / name, options.gpu, options.small, device, turn)):
            table.check_answers(line)
            print(table.line_text(line), file=report)


def run_row(row: Row, options: argparse.Namespace, root: Path) -> bool:
    (root / row.name).mkdir()
    report = root / f"{row.name}.md"
    report.touch()
    process = multiprocessing.get_context("spawn").Process(
        target=measure_row, args=(row.name, options, root), name=row.name
    )
    process.start()
    process.join(options.seconds)
    process.kill()
    process.join()
    shutil.rmtree(root / row.name)
    print(
        report.read_text() + (f"{table.failure_text(row.name)}\n" if process.exitcode else ""),
        end="",
        flush=True,
    )
    return process.exitcode == 0


def scratch_parent() -> str | None:
    """Files live in memory where there is room, so that no disk is measured."""
    memory = Path("/dev/shm")
    return str(memory) if memory.is_dir() and shutil.disk_usage(memory).free > 6 << 30 else None


def main() -> int:
    options = parse_options()
    load_rows()
    if options.list:
        for row in ROWS.values():
            print(f"{row.group:12} {row.name:20} {' '.join(row.devices)}")
        return 0
    chosen = choose_rows(options)
    print(table.HEADER, flush=True)
    with tempfile.TemporaryDirectory(dir=scratch_parent()) as root, ThreadPoolExecutor(options.jobs) as pool:
        finished = list(pool.map(lambda row: run_row(row, options, Path(root)), chosen))
    return 0 if all(finished) else 1


if __name__ == "__main__":
    sys.exit(main())
