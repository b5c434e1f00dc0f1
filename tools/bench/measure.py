"""What a benchmark row is written with: see rows/__init__.py."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
GRAPHS = ROOT / "tools" / "bench" / "graphs"
PROGRAM = Path(os.environ.get("CLDAG", ROOT / "build" / "cldag")).absolute()

Array = NDArray[Any]
T = TypeVar("T")


@dataclass
class Measured:
    """One contender's cost, in milliseconds unless the line says otherwise, and what it computed."""

    name: str
    cost: float
    answer: Array | None = None
    stats: dict[str, Any] = field(default_factory=dict)
    yardstick: bool = False  # it does other work, such as a copy, so it owes no answer


@dataclass
class Line:
    """A line of the table. Its ratio is the best peer's cost over cldag's, so above 1 cldag wins."""

    work: str
    ours: Measured
    peers: Sequence[Measured] = ()
    faster: float | None = None  # target: at least this many times faster than the best peer
    within: float | None = None  # target: at most this many times the best peer's cost
    limit: float | None = None  # target: at most this cost
    unit: str = "ms"
    tolerance: float = 1e-4  # between cldag's answer and each peer's
    checked: bool = (
        False  # the row checks the results itself, or its work has none; otherwise all must answer
    )
    outliers: float = 0  # the share of elements that may be further apart
    first_ms: float | None = None  # what cldag took to its first result, with empty caches


def check(
    got: Array, want: Array, tolerance: float = 1e-4, what: str = "the answer", outliers: float = 0
) -> None:
    """Fails the row unless the arrays agree, to `tolerance` times the largest value wanted."""
    if got.shape != want.shape:
        raise ValueError(f"{what} has shape {got.shape}, not {want.shape}")
    got, want = got.reshape(-1), want.reshape(-1)
    wide = np.result_type(got, want, np.float32)
    pieces = [slice(at, at + (1 << 16)) for at in range(0, want.size, 1 << 16)]  # which stay in cache
    scale = np.max([0, *(np.abs(want[piece].astype(wide, copy=False)).max() for piece in pieces)])
    worst, wrong = 0.0, 0
    for piece in pieces:
        errors = np.abs(np.subtract(got[piece], want[piece], dtype=wide))
        if not (largest := errors.max()) <= tolerance * scale:
            worst = np.maximum(worst, largest)
            wrong += errors.size - int(np.count_nonzero(errors <= tolerance * scale))
    if wrong > outliers * want.size:
        raise ValueError(
            f"{what} is off by {worst:g} in values up to {scale:g}, at {wrong:,} of {want.size:,} places"
        )


def noise(shape: int | Sequence[int], dtype: Any = "f4", seed: int = 0) -> Array:
    """Repeatable data: floats from 0.5 to 1.5, or integers from 0 to their type's maximum."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return generator.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = generator.random(shape, np.float32)
    values += 0.5
    return values.astype(dtype, copy=False)


@dataclass
class Bench:
    """A row's surroundings. Rows may prepare side by side, but from its first timing on each runs alone."""

    folder: Path  # empty, in memory if there is room, and removed afterwards
    gpu: bool
    small: bool  # a rehearsal: the answers count, the times do not
    device: Sequence[str]  # the words that make cldag choose the device
    alone: Callable[[], None]  # waits until no other row is at work; whatever times something calls it
    options: argparse.Namespace  # of the command line
    kept: dict[str, Any] = field(default_factory=dict)  # for --save
    caches: dict[str, str] = field(
        default_factory=dict
    )  # the environment that moves them, if they are the row's own

    def size(self, cpu: T, gpu: T, small: T) -> T:
        return small if self.small else gpu if self.gpu else cpu

    def time(
        self,
        name: str,
        work: Callable[[], Any],
        runs: int = 7,
        warm_up: bool = True,
        before: Callable[[], None] = lambda: None,
    ) -> Measured:
        """The median time of `work`, without that of `before`. If the work returns an array, it is the answer."""
        self.alone()
        result = work() if warm_up else None
        times: list[float] = []
        while len(times) < runs and (len(times) < 3 or sum(times) < 2):
            before()
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
        answer = np.asarray(result) if isinstance(result, np.ndarray | np.generic) else None
        return Measured(name, 1e3 * statistics.median(times), answer)

    def execute(self, *words: object, env: dict[str, str] | None = None) -> str:
        """Runs any program in the row's folder and returns what it prints."""
        process = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode:
            raise RuntimeError(f"{words[0]} ended with status {process.returncode}\n{process.stderr}")
        return process.stdout

    def command(self, *words: object, env: dict[str, str] | None = None) -> str:
        """Runs `cldag WORDS…` on the chosen device. Put it inside `time` to measure the whole process."""
        return self.execute(PROGRAM, *words, *self.device, env=self.caches | (env or {}))

    def save(self, name: str, array: Array) -> Path:
        np.save(self.folder / f"{name}.npy", array)
        return self.folder / f"{name}.npy"

    def bind(self, **values: object) -> list[str]:
        """NAME=VALUE words; arrays are saved first."""
        return [f"{k}={self.save(k, v) if isinstance(v, np.ndarray) else v}" for k, v in values.items()]

    def cldag(
        self, graph: str | Path, output: str, /, *flags: str, runs: int = 11, **values: object
    ) -> Measured:
        """The median time of one execution, with the data on the device and `output` as the answer.

        The graph is a path, the name of a file in graphs/ beside this one, or what goes inside <graph>.
        """
        if isinstance(graph, str) and "<" in graph:
            (self.folder / "graph.xml").write_text(f"<graph>{graph}</graph>")
            graph = self.folder / "graph.xml"
        words = self.bind(**values)
        self.alone()
        answer, stats = self.run(GRAPHS / graph, output, *words, "--repeat", runs, *flags)
        return Measured(" ".join(["cldag", *flags]), stats["execute_ms"], answer, stats)

    def empty_caches(self) -> dict[str, str]:
        """The environment that gives cldag and the drivers caches in the row's folder."""
        names = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
        return {name: str(self.folder / name.lower()) for name in names}

    def first_result(self, graph: Path, output: str, *words: str) -> Measured:
        """Planning, compiling and one execution, with empty caches. Other rows may be preparing meanwhile."""
        self.caches = self.empty_caches()
        answer, stats = self.run(graph, output, *words)
        return Measured("cldag", stats["prepare_ms"] + stats["execute_ms"], answer, stats)

    def run(self, graph: Path, output: str, *words: object) -> tuple[Array, dict[str, Any]]:
        result = self.folder / "answer.npy"
        self.command("run", graph, *words, f"{output}={result}", "--stats", "stats.json")
        answer = np.load(result, mmap_mode="r")
        result.unlink()
        return answer, json.loads((self.folder / "stats.json").read_text())


@dataclass
class Row:
    name: str
    group: str  # its file in rows/
    measure: Callable[[Bench], Iterator[Line]]
    devices: Sequence[str]


ROWS: dict[str, Row] = {}


def row(*devices: str) -> Callable[[Callable[[Bench], Iterator[Line]]], None]:
    """Makes a function a row, for "cpu" or "gpu" devices, or for both if none is named."""

    def register(measure: Callable[[Bench], Iterator[Line]]) -> None:
        group = measure.__module__.rpartition(".")[2]
        ROWS[measure.__name__] = Row(measure.__name__, group, measure, devices or ("cpu", "gpu"))

    return register
