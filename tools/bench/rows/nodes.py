"""Every built-in node, small and large, beside NumPy, SciPy and OpenCV, or on a GPU beside CuPy and torch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from measure import Array, Bench, Line, Measured, check, noise, row
from peers import Peer, arrays, host, timed
from peers import by_node as calls

SMALL_SIDE = 256
COPY_SHARE = 0.7  # of the device's copy bandwidth, for nodes that only stream their data


@dataclass
class Work:
    """A node that reads `a` and writes `o`. In its text, {n} is the side of a square input."""

    name: str
    node: str
    peers: calls.Calls
    dtype: str = "f4"
    shrink: int = 1  # divides the large side, for slow peers
    shape: Callable[[int], tuple[int, ...]] = lambda n: (n, n)
    others: dict[str, Array] = field(default_factory=dict)
    streams: bool = False
    library: bool = False
    tolerance: float = 1e-4

    def graph(self, side: int) -> str:
        inputs = "".join(f'<input name="{name}"/>' for name in ("a", *self.others))
        return f'{inputs} <output name="o"/> {self.node.replace("{n}", str(side))}'


def peers_of(bench: Bench, work: Work, a: Array) -> list[Peer]:
    data = [a, *work.others.values()]
    if not bench.gpu or bench.small:
        return [arrays.plain(name, call) for name, call in work.peers.on_host(*data).items()]
    peers = [arrays.on_cupy(work.peers.with_cupy, *data)]
    if work.peers.with_torch:
        peers.append(arrays.on_torch(bench, "torch", work.peers.with_torch, *data))
    return peers


def copy_time(floor: Measured, floor_bytes: int, a: Array, ours: Measured) -> Measured:
    assert ours.answer is not None
    return Measured(
        "the same bytes copied", floor.cost * (a.nbytes + ours.answer.nbytes) / floor_bytes, yardstick=True
    )


def compare(bench: Bench, *works: Work) -> Iterator[Line]:
    large = bench.size(cpu=4096, gpu=8192, small=64)
    prepared: list[tuple[Work, int, Array, list[Peer]]] = []
    for work in works:
        for side in [large // work.shrink, *([SMALL_SIDE] if work is works[0] and not bench.small else [])]:
            a = noise(work.shape(side), work.dtype)
            prepared.append((work, side, a, peers_of(bench, work, a)))
    copied = noise((large, large))
    one_pass = host.one_pass(bench, copied) if any(work.streams for work in works) else None

    for work, side, a, peers in prepared:
        ours = bench.cldag(work.graph(side), "o", runs=11, a=a, **work.others)
        label = f"{work.name}, {' × '.join(map(str, a.shape))} {a.dtype.name}"
        is_large = side != SMALL_SIDE
        faster = 1 if is_large and not work.library else None
        yield Line(label, ours, timed(bench, *peers), faster=faster, tolerance=work.tolerance)
        if one_pass and work.streams and is_large:
            floor = copy_time(timed(bench, one_pass)[0], 2 * copied.nbytes, a, ours)
            yield Line(label, ours, [floor], faster=COPY_SHARE)


def reduction(op: str, axis: int | None, **options: Any) -> Work:
    along = "" if axis is None else f' axis="{axis}"'
    name = op + {None: "", 0: " of columns", 1: " of rows"}[axis]
    return Work(name, f'<reduce op="{op}" in="a"{along} out="o"/>', calls.reduce(op, axis), **options)


@row()
def node_reduce(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        reduction("sum", None, streams=True),
        reduction("sum", 0, streams=True),
        reduction("max", 1, streams=True),
        reduction("argmax", None, streams=True),
        reduction("std", 1, streams=True),
    )


@row()
def node_reduce_median(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        reduction("median", None, shrink=2, shape=lambda n: (n - 1, n - 1)),
        reduction("median", 0, shrink=4, shape=lambda n: (15, n, n)),
    )


@row()
def node_transpose(bench: Bench) -> Iterator[Line]:
    node = '<map out="o" index="y, x" shape="{n}, {n}">a[x, y]</map>'
    yield from compare(bench, Work("transpose", node, calls.TRANSPOSE, streams=True))


@row()
def node_scan(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        Work("scan of rows", '<scan in="a" axis="1" out="o"/>', calls.scan(1), streams=True),
        Work("scan of columns", '<scan in="a" axis="0" out="o"/>', calls.scan(0), streams=True),
        # A peer that sums in order loses most of a float's digits.
        Work("scan", '<scan in="a" out="o"/>', calls.scan(None), "f8", streams=True),
    )


@row()
def node_sort(bench: Bench) -> Iterator[Line]:
    node = '<sort in="a" out="o"/>'
    yield from compare(
        bench,
        Work("sort of rows", node, calls.SORT, tolerance=0),
        Work("sort", node, calls.SORT, shape=lambda n: (n * n,), tolerance=0),
    )


@row()
def node_histogram(bench: Bench) -> Iterator[Line]:
    def work(dtype: str, top: int) -> Work:
        node = f'<histogram in="a" bins="256" min="0" max="{top}" out="o"/>'
        return Work("histogram", node, calls.histogram(256, top), dtype, streams=True)

    yield from compare(bench, work("f4", 2), work("u1", 256))


@row()
def node_random(bench: Bench) -> Iterator[Line]:
    moments = {"uniform": [0.5, 12**-0.5], "normal": [0, 1]}
    works = [
        Work(
            f"random, {name}",
            f'<random distribution="{name}" shape="{{n}}, {{n}}" out="o"/>',
            calls.random(name),
        )
        for name in moments
    ]
    for line in compare(bench, *works):
        wanted = np.array(next(value for name, value in moments.items() if name in line.work))
        for side in (line.ours, *line.peers):
            assert side.answer is not None
            check(np.array([side.answer.mean(), side.answer.std()]), wanted, 0.05, f"{side.name}'s spread")
            side.answer = None
        yield line


def convolution(name: str, weights: Array, const: bool, **options: Any) -> Work:
    node, size = '<convolve in="a" weights="w" out="o"/>', len(weights)
    if const:
        values = " ".join(map(repr, weights.ravel().tolist()))
        node += f'<const name="w" type="float" shape="{size}, {size}">{values}</const>'
    others = {} if const else {"w": weights}
    return Work(f"convolve, {size} × {size} {name}", node, calls.convolve(weights), others=others, **options)


@row()
def node_convolve(bench: Bench) -> Iterator[Line]:
    bell = np.exp(-(np.arange(-7, 8, dtype="f4") ** 2) / 18)
    yield from compare(
        bench,
        convolution("const", noise((3, 3)), True, streams=True),
        convolution("data", noise((5, 5)), False, streams=True),
        convolution("separable const", np.outer(bell, bell), True),
        convolution("separable data", np.outer(bell, bell), False),
        convolution("data", noise((15, 15)), False),
    )


@row()
def node_median(bench: Bench) -> Iterator[Line]:
    def work(size: int, dtype: str, shrink: int = 1) -> Work:
        node = f'<median in="a" size="{size}" border="clamp" out="o"/>'
        return Work(f"median, {size} × {size}", node, calls.median(size), dtype, shrink, tolerance=0)

    yield from compare(bench, work(3, "f4"), work(3, "u1"), work(5, "f4"), work(5, "u1"), work(11, "u1", 2))


@row()
def node_resize(bench: Bench) -> Iterator[Line]:
    def work(times: int, over: int, dtype: str, **options: Any) -> Work:
        length = f"{{n}} * {times} // {over}"
        node = f'<resize in="a" shape="{length}, {length}" out="o"/>'
        tolerance = 1.5 / 255 if dtype == "u1" else 1e-3
        return Work(
            f"resize by {times}/{over}",
            node,
            calls.resize(times, over),
            dtype,
            tolerance=tolerance,
            **options,
        )

    yield from compare(
        bench,
        work(2, 1, "f4", shrink=2),
        work(1, 2, "f4"),
        work(3, 2, "u1", shrink=2, shape=lambda n: (n, n, 3)),
        work(1, 4, "u1", shape=lambda n: (n, n, 3)),
    )


@row()
def node_matmul(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        Work("matmul", '<matmul a="a" b="a" out="o"/>', calls.MATMUL, shrink=2, library=True),
        Work("matrix × vector", '<matmul a="a" b="a[0]" out="o"/>', calls.MATVEC),
    )


@row()
def node_fft(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        Work(
            "fft, 2-D", '<fft in="a" axes="0, 1" out="o"/>', calls.fft("fft2"), "c8", shrink=2, library=True
        ),
        Work("real fft of rows", '<fft in="a" real="yes" out="o"/>', calls.fft("rfft"), library=True),
    )
