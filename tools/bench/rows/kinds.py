"""Graphs of other kinds, types and sizes than those of the headline rows, each beside its best peers."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np
from measure import Array, Bench, Line, noise, row
from peers import Peer, arrays, compiled, formulas, host, timed


def square(bench: Bench, dtype: str = "f4", seed: int = 0) -> Array:
    n = bench.size(cpu=3000, gpu=6000, small=70)
    return noise((n, n), dtype, seed)


def compare(
    bench: Bench, graph: str, peers: list[Peer], tolerance: float = 1e-4, steps: int = 0, **inputs: Array
) -> Iterator[Line]:
    first = next(iter(inputs.values()))
    work = f"`{graph}`, {' × '.join(map(str, first.shape))} {first.dtype}" + (
        f", {steps} steps" if steps else ""
    )
    ours = bench.cldag(f"{graph}.xml", "result", *bench.bind(count=steps) if steps else (), runs=11, **inputs)
    yield Line(work, ours, timed(bench, *peers), faster=1, tolerance=tolerance)


def single_pass(
    bench: Bench, graph: str, *libraries: str, tolerance: float = 1e-4, **inputs: Array
) -> Iterator[Line]:
    """A graph whose formula, and whose function in each peers/by_LIBRARY.py or source in C, has the graph's name."""
    formula, data = getattr(formulas, graph), inputs.values()
    peers = arrays.on_gpu(bench, formula, *data)
    if not bench.gpu:
        peers = [arrays.on_numpy(formula, *data)]
        like = np.asarray(peers[0].answer)
        for name in libraries:
            if name == "c":
                peers += [
                    compiled.beside_graph(bench, graph, next(iter(data)), like),
                    arrays.on_jax(formula, *data),
                ]
            else:
                peers.append(getattr(import_module(f"peers.by_{name}"), graph)(*data))
    return compare(bench, graph, peers, tolerance, 0, **inputs)


def stepped(bench: Bench, graph: str, start: Array, steps: int, history: int = 1) -> Iterator[Line]:
    """A loop whose formula, and whose kernel in peers/host.cl, has the graph's name."""
    peers = [host.stepper(bench, "a kernel a step", graph, start, steps, history)]
    peers += arrays.on_gpu(
        bench, getattr(formulas, graph), *(start.copy() for _ in range(history)), steps=steps
    )
    return compare(bench, graph, peers, steps=steps, start=start)


@row()
def blur(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "blur", "opencv", "halide", img=square(bench))


@row()
def edges(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "edges", "opencv", tolerance=0, img=square(bench, "u1") // 4)


@row()
def unsharp(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "unsharp", "opencv", tolerance=1e-10, img=square(bench, "f8"))


@row()
def sepia(bench: Bench) -> Iterator[Line]:
    rgb = noise(bench.size(cpu=(2160, 3840, 3), gpu=(4320, 7680, 3), small=(20, 30, 3)), "u1")
    return single_pass(bench, "sepia", "opencv", tolerance=1.5 / 255, rgb=rgb)


@row()
def standardise(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "standardise", "c", x=square(bench))


@row()
def distance(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "distance", "opencv", a=square(bench), b=square(bench, seed=1))


@row()
def halve(bench: Bench) -> Iterator[Line]:
    return single_pass(bench, "halve", "opencv", "c", img=square(bench))


@row()
def wave(bench: Bench) -> Iterator[Line]:
    return stepped(bench, "wave", square(bench), 30, history=2)


@row()
def heat(bench: Bench) -> Iterator[Line]:
    return stepped(bench, "heat", noise([bench.size(cpu=256, gpu=384, small=12)] * 3), 12)


@row()
def life(bench: Bench) -> Iterator[Line]:
    return stepped(bench, "life", square(bench, "u1") & 1, 30)


@row()
def awkward_sizes(bench: Bench) -> Iterator[Line]:
    shapes = [(17, 19)] if bench.small else [(2039, 4093), (100_003, 37), (67, 61)]
    images = [noise(shape) for shape in shapes]
    peers = [arrays.on_gpu(bench, formulas.harris, img) for img in images]
    for img, others in zip(images, peers, strict=True):
        if not bench.gpu:
            from peers import by_halide, by_opencv

            others += [by_halide.harris(img), by_opencv.harris(img)]
        ours = bench.cldag("harris.xml", "response", img=img)
        yield Line(f"`harris`, {img.shape[0]} × {img.shape[1]}", ours, timed(bench, *others), faster=1)
