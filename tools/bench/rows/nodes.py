"""Every built-in node, small and large, beside NumPy, SciPy and OpenCV, or on a GPU beside CuPy and torch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from measure import Array, Bench, Line, Measured, check, noise, row
from peers import Peer, arrays, host, timed
from peers import by_node as calls
from scipy import ndimage, signal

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
    tolerance: float = 1e-4
    data: Callable[[tuple[int, ...], str], Array] = noise
    beside: Callable[[Array], dict[str, Array]] = lambda _: {}  # more inputs, made to suit `a`
    rows: str = ""  # the scalar that says how many rows of `o` count

    def graph(self, side: int, names: Iterable[str]) -> str:
        inputs = "".join(f'<input name="{name}"/>' for name in names)
        rows = f' rows="{self.rows}"' if self.rows else ""
        return f'{inputs} <output name="o"{rows}/> {self.node.replace("{n}", str(side))}'


def peers_of(bench: Bench, work: Work, data: list[Array]) -> list[Peer]:
    if not bench.gpu or bench.small:
        calls_by_name = work.peers.on_host(*data)
        return [
            replace(arrays.plain(name, call), yardstick=name in work.peers.unchecked)
            for name, call in calls_by_name.items()
        ]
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
    prepared: list[tuple[Work, int, dict[str, Array], list[Peer]]] = []
    for work in works:
        for side in [large // work.shrink, *([SMALL_SIDE] if work is works[0] and not bench.small else [])]:
            a = work.data(work.shape(side), work.dtype)
            inputs = {"a": a} | work.others | work.beside(a)
            prepared.append((work, side, inputs, peers_of(bench, work, list(inputs.values()))))
    copied = noise((large, large))
    one_pass = host.one_pass(bench, copied) if any(work.streams for work in works) else None

    for work, side, inputs, peers in prepared:
        a = inputs["a"]
        ours = bench.cldag(work.graph(side, inputs), "o", runs=11, **inputs)
        label = f"{work.name}, {' × '.join(map(str, a.shape))} {a.dtype.name}"
        is_large = side != SMALL_SIDE
        faster = 1 if is_large else None
        yield Line(label, ours, timed(bench, *peers), faster=faster, tolerance=work.tolerance)
        if one_pass and work.streams and is_large:
            floor = copy_time(timed(bench, one_pass)[0], 2 * copied.nbytes, a, ours)
            yield Line(label, ours, [floor], faster=COPY_SHARE)


@row()
def node_floor(bench: Bench) -> Iterator[Line]:
    """What any node costs: starting one kernel and waiting for it, beside a bare OpenCL host that does so."""
    a = noise(16)
    ours = bench.cldag('<input name="a"/> <output name="o"/> <map out="o">a + 1</map>', "o", runs=101, a=a)
    yield Line("one launch, 16 float32", ours, timed(bench, host.one_pass(bench, a), runs=101))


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
        Work(
            "percentiles 1 and 99",
            '<reduce op="percentile" q="1, 99" in="a" out="o"/>',
            calls.PERCENTILES,
            shrink=2,
        ),
    )


@row()
def node_skipnan(bench: Bench) -> Iterator[Line]:
    def with_nans(shape: tuple[int, ...], dtype: str) -> Array:
        a = noise(shape, dtype)
        return np.where(a > 1.4, np.nan, a)

    def work(name: str, op: str, axis: int | None) -> Work:
        along = "" if axis is None else f' axis="{axis}"'
        node = f'<reduce op="{op}" skipnan="yes" in="a"{along} out="o"/>'
        return Work(f"{name} without NaNs", node, calls.skipping_nans(op, axis), shrink=2, data=with_nans)

    yield from compare(bench, work("mean", "mean", None), work("median of rows", "median", 1))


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
def node_order(bench: Bench) -> Iterator[Line]:
    node = '<sort in="a" order="o"/>'
    yield from compare(
        bench,
        Work("argsort of rows", node, calls.ORDER, shrink=2, tolerance=0),
        Work("argsort", node, calls.ORDER, shrink=2, shape=lambda n: (n * n,), tolerance=0),
        Work("argsort", node, calls.ORDER, "u2", shrink=2, shape=lambda n: (n * n,), tolerance=0),
        Work("argsort", node, calls.ORDER, "f8", shrink=4, shape=lambda n: (n * n,), tolerance=0),
    )


def specks(shape: tuple[int, ...], dtype: str) -> Array:
    return (noise(shape) > 1).astype(dtype)


def blobs(shape: tuple[int, ...], dtype: str) -> Array:
    """Round objects some tens of elements wide, which fill a third of the array."""
    coarse = noise([length // 8 + 1 for length in shape])
    for axis, length in enumerate(shape):
        coarse = ndimage.uniform_filter1d(coarse.repeat(8, axis).take(range(length), axis), 12, axis)
    return np.asarray(coarse > coarse.mean() + 0.4 * coarse.std(), dtype)


def volume(side: int) -> tuple[int, ...]:
    return (side // 32 + 9, side // 8 + 9, side // 8 + 9)


@row()
def node_label(bench: Bench) -> Iterator[Line]:
    def work(name: str, connectivity: int, **options: Any) -> Work:
        node = f'<label in="a" connectivity="{connectivity}" out="o"/>'
        return Work(f"label, {name}", node, calls.label(connectivity), "u1", tolerance=0, **options)

    yield from compare(
        bench,
        work("blobs", 1, data=blobs),
        work("specks, with corners", 2, data=specks, shrink=2),
        work("blobs", 1, data=blobs, shape=volume, shrink=2),
    )


@row()
def node_distance(bench: Bench) -> Iterator[Line]:
    def work(name: str, **options: Any) -> Work:
        return Work(f"distance, {name}", '<distance in="a" out="o"/>', calls.DISTANCE, "u1", 2, **options)

    def few_zeros(shape: tuple[int, ...], dtype: str) -> Array:
        mask = np.ones(shape, dtype)
        mask.flat[noise(20, "u4") % mask.size] = 0
        return mask

    yield from compare(
        bench,
        work("blobs", data=blobs),
        work("20 zeros", data=few_zeros),
        work("blobs", data=blobs, shape=volume),
    )


@row()
def node_scatter(bench: Bench) -> Iterator[Line]:
    def work(op: str, name: str, places: int, at: Callable[[Array], Array]) -> Work:
        node = f'<scatter op="{op}" in="a" at="at" shape="{places}" out="o"/>'
        peers = calls.scatter(op, places)
        return Work(f"scatter, {op} {name}", node, peers, shrink=2, beside=lambda a: {"at": at(a) % places})

    def objects(a: Array) -> Array:
        return np.asarray(ndimage.label(blobs(a.shape, "u1"))[0])

    yield from compare(
        bench,
        replace(work("sum", "by objects", 1000, objects), tolerance=1e-2),  # CuPy's long sums of floats drift
        work("sum", "at random", 65536, lambda a: noise(a.shape, "i4")),
        work("max", "at random", 100, lambda a: noise(a.shape, "i4")),
    )


@row()
def node_select(bench: Bench) -> Iterator[Line]:
    def work(name: str, share: float, **options: Any) -> Work:
        node = '<select in="a" where="keep" out="o" count="kept"/>'
        return Work(
            f"select {name}",
            node,
            calls.SELECT,
            tolerance=0,
            beside=lambda a: {"keep": (noise(len(a), seed=1) < 0.5 + share).astype("u1")},
            rows="kept",
            **options,
        )

    yield from compare(
        bench,
        work("half", 0.5, shape=lambda n: (n * n,)),
        work("a hundredth", 0.01, shape=lambda n: (n * n,)),
        work("half of the rows", 0.5, shape=lambda n: (n * n // 4, 3)),
    )


@row()
def node_iir(bench: Bench) -> Iterator[Line]:
    def work(name: str, axis: int, dtype: str, **options: Any) -> Work:
        node = f'<iir in="a" sections="s" axis="{axis}" out="o"/>'
        sections = signal.butter(8, 0.2, output="sos").astype(dtype)
        return Work(
            f"iir, 4 sections{name}", node, calls.iir(axis), dtype, 2, others={"s": sections}, **options
        )

    yield from compare(
        bench,
        work("", 0, "f4", shape=lambda n: (n * n,)),
        work("", 0, "f8", shape=lambda n: (n * n // 2, 2)),
        work(" along rows", 1, "f4"),
        work(" along columns", 0, "f4"),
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
        yield replace(line, checked=True)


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
    turned = '<map out="t" index="y, x" shape="{n}, {n}">a[x, y]</map>'
    yield from compare(
        bench,
        Work("matmul", '<matmul a="a" b="a" out="o"/>', calls.MATMUL, shrink=2),
        Work("matmul", '<matmul a="a" b="a" out="o"/>', calls.MATMUL, "f8", shrink=4),
        Work("matmul", '<matmul a="a" b="a" out="o"/>', calls.MATMUL, shape=lambda n: (8 * n, 16, 16)),
        Work("transpose × matrix", f'{turned} <matmul a="t" b="a" out="o"/>', calls.GRAM, shrink=2),
        Work("matrix × vector", '<matmul a="a" b="a[0]" out="o"/>', calls.MATVEC),
    )


@row()
def node_fft(bench: Bench) -> Iterator[Line]:
    yield from compare(
        bench,
        Work("fft, 2-D", '<fft in="a" axes="0, 1" out="o"/>', calls.fft("fft2"), "c8", shrink=2),
        Work("real fft of rows", '<fft in="a" real="yes" out="o"/>', calls.fft("rfft")),
    )
