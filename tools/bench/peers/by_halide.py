"""Halide pipelines with schedules written by hand: strips of rows in parallel, vectors along each row."""

from typing import Any

import halide as hl
from measure import Array

from peers import Peer, aligned_copy
from peers.formulas import GAUSSIAN

x, y, strip = hl.Var("x"), hl.Var("y"), hl.Var("strip")
TARGET = hl.get_jit_target_from_environment().with_feature(hl.TargetFeature.NoAsserts)
LANES = TARGET.natural_vector_size(hl.Float(32))


def define(value: Any) -> Any:
    function = hl.Func()
    function[x, y] = value
    return function


def clamped(function: Any, like: Array) -> Any:
    return hl.BoundaryConditions.repeat_edge(function, [(0, like.shape[1]), (0, like.shape[0])])


def compiled(out: Any, source: Any, like: Array, *line_buffers: Any) -> Any:
    """Each of `line_buffers` slides down its strip, keeping only the rows that are still needed."""
    height, width = like.shape
    out.bound(x, 0, width).bound(y, 0, height)
    out.split(y, strip, y, min(64, height)).parallel(strip).vectorize(x, LANES)
    for stage in line_buffers:
        stage.store_at(out, strip).compute_at(out, y).vectorize(x, LANES)
    return out.compile_to_callable([source], TARGET)


def stepper(name: str, pipeline: Any, start: Array, steps: int = 1) -> Peer:
    arrays = [aligned_copy(start) for _ in range(3)]
    first, *pair = (hl.Buffer(array) for array in arrays)

    def work() -> Array:
        for step in range(steps):
            pipeline(pair[(step - 1) % 2] if step else first, pair[step % 2])
        return arrays[1 + (steps - 1) % 2]

    return Peer(name, work, work().copy())


def harris(img: Array) -> Peer:
    source = hl.ImageParam(hl.Float(32), 2)
    a = clamped(source, img)
    gx = define(
        a[x + 1, y - 1]
        - a[x - 1, y - 1]
        + 2 * (a[x + 1, y] - a[x - 1, y])
        + a[x + 1, y + 1]
        - a[x - 1, y + 1]
    )
    gy = define(
        a[x - 1, y + 1]
        - a[x - 1, y - 1]
        + 2 * (a[x, y + 1] - a[x, y - 1])
        + a[x + 1, y + 1]
        - a[x + 1, y - 1]
    )

    def box(first: Any, second: Any) -> Any:
        p = clamped(define(first[x, y] * second[x, y]), img)
        top, middle, bottom = (p[x - 1, y + dy] + p[x, y + dy] + p[x + 1, y + dy] for dy in (-1, 0, 1))
        return top + middle + bottom

    xx, yy, xy = box(gx, gx), box(gy, gy), box(gx, gy)
    out = define(xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))
    gx.compute_with(gy, x)
    return stepper("Halide", compiled(out, source, img, gx, gy), img)


def jacobi(start: Array, steps: int) -> Peer:
    source = hl.ImageParam(hl.Float(32), 2)
    u = clamped(source, start)
    out = define(hl.f32(0.25) * (u[x - 1, y] + u[x + 1, y] + u[x, y - 1] + u[x, y + 1]))
    return stepper("Halide a step at a time", compiled(out, source, start), start, steps)


def blur(img: Array) -> Peer:
    source = hl.ImageParam(hl.Float(32), 2)
    a = clamped(source, img)
    down = define(sum(hl.f32(weight) * a[x, y + i - 4] for i, weight in enumerate(GAUSSIAN)))
    out = define(sum(hl.f32(weight) * down[x + i - 4, y] for i, weight in enumerate(GAUSSIAN)))
    return stepper("Halide", compiled(out, source, img, down), img)
