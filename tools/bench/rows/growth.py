"""Ten times the nodes, items or elements must cost no more than about ten times the time and memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from measure import GRAPHS, PROGRAM, Array, Bench, Line, Measured, check, noise, row


def grow(
    bench: Bench, what: str, usual: int, prepare: Callable[[int], list[object]], memory: int = 10
) -> Iterator[Line]:
    """`prepare` gives the command for a size. Its memory may grow `memory` times."""

    def measure(size: int) -> tuple[Measured, Measured]:
        words = ["time", "--format=%M", "--output=peak", PROGRAM, *prepare(size), *bench.device]
        time = bench.time("cldag", lambda: bench.execute(*words), runs=3)
        return time, Measured("cldag", int((bench.folder / "peak").read_text()) / 1024)

    usual = max(usual // 100, 2) if bench.small else usual
    costs = zip(measure(usual), measure(10 * usual), (10, memory), ("ms", "MiB"), strict=True)
    for small, large, factor, unit in costs:
        allowed = replace(small, name=f"{factor} × that of {usual:,}", cost=factor * small.cost)
        yield Line(
            f"{10 * usual:,} {what}, whole process", large, [allowed], within=1.25, unit=unit, checked=True
        )


def check_chain(bench: Bench, name: str, start: Array, depth: int) -> None:
    check(np.load(bench.folder / name), 50 + (start - 50) * 0.99**depth)


@row("cpu")
def more_nodes(bench: Bench) -> Iterator[Line]:
    v = noise(256)

    def prepare(graph: str, depth: int) -> list[object]:
        return ["run", GRAPHS / f"{graph}.xml", *bench.bind(v0=v, depth=depth, result="result.npy")]

    for graph in ("map_chain", "kernel_chain"):
        yield from grow(bench, f"nodes of `{graph}`", 10_000, partial(prepare, graph))
        check_chain(bench, "result.npy", v, 1000)  # any chain this long has converged


@row("cpu")
def more_elements(bench: Bench) -> Iterator[Line]:
    def prepare(size: int) -> list[object]:
        return ["run", GRAPHS / "kernel_chain.xml", *bench.bind(v0=noise(size), result="result.npy")]

    yield from grow(bench, "elements through `kernel_chain`", 10_000_000, prepare)
    check_chain(bench, "result.npy", np.load(bench.folder / "v0.npy"), 8)


@row("cpu")
def more_items(bench: Bench) -> Iterator[Line]:
    v = noise(16384)

    def prepare(items: int) -> list[object]:
        for item in range(items):
            bench.save(f"in{item}", v)
        return ["batch", GRAPHS / "map_chain.xml", "--each", "v0=in*.npy", "result=out/{index}.npy"]

    yield from grow(bench, "items of a batch", 1000, prepare, memory=1)
    check_chain(bench, "out/19.npy", v, 8)
