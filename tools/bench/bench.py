#!/usr/bin/env python3
"""Times cldag beside its peers, checks that all give the same answer, and prints a Markdown table."""

import argparse
import importlib
import json
import os
import pickle
import pkgutil
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import rows
import table
from applications import PEERS, VOLUMES
from measure import ROWS, Bench, Row
from turns import in_turns

# What holds each contender to AVX2 on a processor that has AVX-512. The C compiler is told by an option.
AVX2 = {
    "CLDAG_VECTOR_BYTES": "32",
    "POCL_LLVM_CPU_NAME": "haswell",
    "POCL_KERNELLIB_NAME": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "HL_JIT_TARGET": "x86-64-linux-sse41-avx-avx2-f16c-fma",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "OPENCV_IPP": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
}


@dataclass
class Report:
    """What a row's process has found so far."""

    text: str = ""
    scores: list[table.Score] = field(default_factory=list)
    kept: dict[str, Any] = field(default_factory=dict)
    failed: bool = False


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The program is $CLDAG, or build/cldag.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="rows or groups of rows (default: all)")
    parser.add_argument("--list", action="store_true", help="list the rows")
    parser.add_argument("--gpu", action="store_true", help="measure the GPU, with its own sizes and peers")
    parser.add_argument("--small", action="store_true", help="rehearse at tiny sizes, on any device")
    parser.add_argument(
        "--jobs", type=int, default=1, help="rows that prepare at once; timings never overlap"
    )
    parser.add_argument("--seconds", type=int, default=600, help="give up a row after this long at work")
    parser.add_argument("--avx2", action="store_true", help="hold cldag and its peers to AVX2")
    group = parser.add_argument_group("for the groups `applications` and `held_out`")
    group.add_argument("--sizes", choices=VOLUMES, default="usual")
    group.add_argument("--runs", type=int, default=7, help="timed runs of each contender")
    group.add_argument(
        "--peers",
        type=lambda text: text.split(","),
        default=PEERS,
        help=f"some of {','.join(PEERS)}; a row always keeps one",
    )
    group.add_argument(
        "--save",
        type=Path,
        metavar="FILE",
        help="add the peers' times and samples of their answers to a file",
    )
    group.add_argument(
        "--against", type=Path, metavar="FILE", help="while tuning: time only cldag, beside what was saved"
    )
    options = parser.parse_args()
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"no peer is called {', '.join(sorted(unknown))}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def known_names() -> set[str]:
    return {word for row in ROWS.values() for word in (row.name, row.group)}


def load_rows(names: list[str]) -> None:
    """Stops once all the names are known, since later files may import peers that are slow or absent."""
    for module in pkgutil.iter_modules(rows.__path__):
        if not names or not known_names() >= set(names):
            importlib.import_module(f"rows.{module.name}")


def choose_rows(options: argparse.Namespace) -> list[Row]:
    if unknown := set(options.names) - known_names():
        sys.exit(f"no row is called {', '.join(sorted(unknown))}; --list shows them all")
    named = [row for row in ROWS.values() if not options.names or {row.name, row.group} & set(options.names)]
    return [row for row in named if ("gpu" if options.gpu else "cpu") in row.devices]


def measure_row(name: str, options: argparse.Namespace, root: Path, alone: Callable[[], None]) -> None:
    """Runs in a process of its own, so that a crash, a hang or a peer's threads end with the row."""
    load_rows([name])
    os.environ.setdefault("POCL_AFFINITY", "1")  # as `cldag run` does, for the peers on OpenCL too
    device = [] if options.small else ["--device", "gpu" if options.gpu else "cpu"]
    (root / name).mkdir()
    bench = Bench(root / name, options.gpu, options.small, device, alone, options)
    report = Report(kept=bench.kept)
    for line in ROWS[name].measure(bench):
        table.check_answers(line)
        report.text += f"{table.line_text(line)}\n"
        if line.faster:
            report.scores.append(table.Score(line.work, table.ratio_of(line), line.first_ms))
        (root / f"{name}.report").write_bytes(pickle.dumps(report))


def run_rows(chosen: list[Row], options: argparse.Namespace, root: Path) -> list[Report]:
    """Prints each row as it ends."""
    tasks = [(row.name, partial(measure_row, row.name, options, root)) for row in chosen]
    reports = []
    for row, done in zip(chosen, in_turns(tasks, options.jobs, options.seconds), strict=True):
        shutil.rmtree(root / row.name, ignore_errors=True)
        saved = root / f"{row.name}.report"
        report: Report = pickle.loads(saved.read_bytes()) if saved.exists() else Report()
        report.failed = not done
        print(report.text + f"{table.failure_text(row.name)}\n" * report.failed, end="", flush=True)
        reports.append(report)
    return reports


def summarise(group: str, reports: list[Report]) -> None:
    scores = [score for report in reports for score in report.scores]
    print(table.summary_text(group, scores, sum(report.failed for report in reports)))


def scratch_parent() -> str | None:
    """Files live in memory where there is room, so that no disk is measured."""
    memory = Path("/dev/shm")
    return str(memory) if memory.is_dir() and shutil.disk_usage(memory).free > 6 << 30 else None


def main() -> int:
    options = parse_options()
    load_rows(options.names)
    if options.list:
        for row in ROWS.values():
            print(f"{row.group:12} {row.name:20} {' '.join(row.devices)}")
        return 0
    chosen = choose_rows(options)
    os.environ.update(AVX2 if options.avx2 else {})
    print(table.HEADER, flush=True)
    with tempfile.TemporaryDirectory(dir=scratch_parent()) as root:
        reports = run_rows(chosen, options, Path(root))
    print()
    groups = dict.fromkeys(row.group for row in chosen)
    for group in groups:
        summarise(group, [report for row, report in zip(chosen, reports, strict=True) if row.group == group])
    if len(groups) > 1:
        summarise("together", reports)
    if options.save:
        kept = json.loads(options.save.read_text()) if options.save.exists() else {}
        options.save.write_text(
            json.dumps(kept | {name: it for report in reports for name, it in report.kept.items()})
        )
    return int(any(report.failed for report in reports))


if __name__ == "__main__":
    sys.exit(main())
