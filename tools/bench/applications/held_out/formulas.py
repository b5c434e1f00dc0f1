"""The held-out applications' sizes, inputs and formulas."""

import math
from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts, sobel, to_uchar

from applications import application
from applications.fields import IN, around

NO_TORCH = ("c", "cuda", "jax")


@application(
    inputs=lambda d, h, w: {"a": noise((d, h, w)), "speed": noise((d, h, w), seed=1)},
    cpu=(200, 200, 200),
    gpu=(380, 380, 380),
    steps=8,
    start=lambda lib, a, speed: (a, a + 0, speed),
)
def seismic(lib: Library, u: Any, before: Any, speed: Any) -> Any:
    def at(axis: int, by: int) -> Any:
        return u[tuple(slice(4 + by * (j == axis), n - 4 + by * (j == axis)) for j, n in enumerate(u.shape))]

    core, lap = (slice(4, -4),) * 3, -3 * 205 / 72 * at(0, 0)
    for r, weight in enumerate([8 / 5, -1 / 5, 8 / 315, -1 / 560], 1):
        lap = lap + weight * sum(at(axis, -r) + at(axis, r) for axis in range(3))
    return lib.put(u, core, 2 * u[core] - before[core] + (0.2 * speed[core]) ** 2 * lap), u, speed


@application(
    inputs=lambda d, h, w: {
        "a": noise((d, h, w)),
        "u": noise((d, h, w), seed=1) - 1,
        "v": noise((d, h, w), seed=2) - 1,
    },
    cpu=(48, 360, 360),
    gpu=(64, 720, 720),
    steps=6,
)
def advection(lib: Library, q: Any, u: Any, v: Any) -> Any:
    at = shifts(lib, q, (0, 2, 2), "wrap")

    def outflow(wind: Any, dy: int, dx: int) -> Any:
        far, behind, ahead = (at(0, n * dy, n * dx) for n in (-2, -1, 1))
        flux = (wind * (7 * (q + behind) - (ahead + far)) + abs(wind) * (ahead - far - 3 * (q - behind))) / 12
        return lib.xp.roll(flux, (-dy, -dx), (1, 2)) - flux

    settling = shifts(lib, q, (1, 0, 0))(1) - q
    return q - 0.2 * (outflow(u, 0, 1) + outflow(v, 1, 0)) + 0.05 * settling, u, v


@application(inputs=lambda h, w: {"a": noise((h, w)) - 1}, cpu=(2000, 2000), gpu=(6000, 6000), steps=20)
def cahn_hilliard(lib: Library, c: Any) -> Any:
    mu = lib.stored(c**3 - c - 0.5 * (cross(lib, c) - 4 * c))
    return (c + 0.02 * (cross(lib, mu) - 4 * mu),)


@application(
    inputs=lambda h, w: {"a": noise((h, w)), "f": noise((h, w), seed=1) - 1},
    cpu=(2000, 2000),
    gpu=(6000, 6000),
    steps=12,
)
def red_black(lib: Library, u: Any, f: Any) -> Any:
    colours = (lib.arange(u.shape[0] - 2)[:, None] + lib.arange(u.shape[1] - 2)) % 2
    for colour in (0, 1):
        relaxed = -0.5 * u[IN, IN] + 0.375 * (around(u) - f[IN, IN])
        u = lib.stored(lib.put(u, (IN, IN), lib.xp.where(colours == colour, relaxed, u[IN, IN])))
    return u, f


def holed_picture(h: int, w: int) -> dict[str, Any]:
    planes = noise((4, h, w))
    planes[3] = planes[3] > 1.2
    planes[:3] *= planes[3]
    return {"a": planes}


@application(inputs=holed_picture, cpu=(1536, 2560), gpu=(4096, 6144), multiple=32)
def fill_holes(lib: Library, a: Any) -> Any:
    levels = [a]
    for _ in range(5):
        p = lib.pad(levels[-1], (0, 1, 1), "edge")
        p = p[:, :-2:2] + 2 * p[:, 1:-1:2] + p[:, 2::2]
        levels.append(lib.stored((p[..., :-2:2] + 2 * p[..., 1:-1:2] + p[..., 2::2]) / 16))
    filled = levels.pop()
    for level in levels[::-1]:
        p = lib.pad(filled, (0, 1, 1), "edge")
        p = lib.xp.stack([p[:, IN], (p[:, IN] + p[:, 2:]) / 2], 2).reshape(4, level.shape[1], -1)
        p = lib.xp.stack([p[..., IN], (p[..., IN] + p[..., 2:]) / 2], 3).reshape(level.shape)
        filled = lib.stored(level + (1 - level[3]) * p)
    return filled[:3] / filled[3]


BELL = [math.exp(-k * k / 2) / sum(math.exp(-j * j / 2) for j in range(-4, 5)) for k in range(-4, 5)]


@application(
    inputs=lambda h, w: {"a": noise((h, w), "u1")}, cpu=(2160, 3840), gpu=(8192, 8192), outliers=1e-3
)
def canny(lib: Library, a: Any) -> Any:
    soft, where = lib.cast(a, "float32"), lib.xp.where
    for dy, dx in ((1, 0), (0, 1)):
        at = shifts(lib, soft, (4 * dy, 4 * dx))
        soft = lib.stored(sum(weight * at(k * dy, k * dx) for k, weight in enumerate(BELL, -4)))
    gx, gy = sobel(lib, soft)
    m = lib.stored(lib.xp.sqrt(gx * gx + gy * gy))
    at = shifts(lib, m)
    level, upright, falling, rising = (
        lib.xp.maximum(at(j, i), at(-j, -i)) for j, i in ((0, 1), (1, 0), (1, 1), (1, -1))
    )
    steep = where(abs(gx) < 0.41421356 * abs(gy), upright, where(gx * gy > 0, falling, rising))
    rival = where(abs(gy) < 0.41421356 * abs(gx), level, steep)
    return lib.cast(m >= rival, "uint8") * (lib.cast(m > 60, "uint8") + lib.cast(m > 120, "uint8"))


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 0.5, "pattern": noise((11, 11), seed=1)},
    cpu=(2000, 2000),
    gpu=(6000, 6000),
)
def template_match(lib: Library, a: Any, pattern: Any) -> Any:
    h, w = a.shape[0] - 10, a.shape[1] - 10

    def totals(values: Any) -> Any:
        down = lib.stored(sum(values[j : j + h] for j in range(11)))
        return sum(down[:, i : i + w] for i in range(11))

    unit = pattern - pattern.mean()
    unit = unit / lib.xp.sqrt((unit * unit).sum())
    alike = sum(a[j : j + h, i : i + w] * unit[j, i] for j, i in product(range(11), range(11)))
    return alike / lib.xp.sqrt(totals(a * a) - totals(a) ** 2 / 121)


@application(
    inputs=lambda m, n: {
        "queries": noise((m, 4)),
        "places": noise((n, 4), seed=1),
        "values": noise(n, seed=2),
    },
    cpu=(8000, 5000),
    gpu=(65536, 16384),
)
def kernel_regression(lib: Library, queries: Any, places: Any, values: Any) -> Any:
    weights = lib.xp.exp(-8 * sum((queries[:, None, axis] - places[:, axis]) ** 2 for axis in range(4)))
    return (weights * values).sum(1) / weights.sum(1)


def labelled_rows(n: int, m: int) -> dict[str, Any]:
    a = noise((n, m)) - 1
    return {"a": a, "labels": (a @ (noise(m, seed=1) - 1) > 0).astype("f4")}


@application(
    inputs=labelled_rows,
    cpu=(25_000, 500),
    gpu=(100_000, 1000),
    steps=10,
    start=lambda lib, a, labels: (0 * a[0], a, labels),
)
def logistic_regression(lib: Library, weights: Any, a: Any, labels: Any) -> Any:
    miss = 1 / (1 + lib.xp.exp(-(a @ weights))) - labels
    return weights - 4 * (miss @ a) / len(a), a, labels


@application(
    inputs=lambda n, h, w: {"a": noise((n, h, w))}, cpu=(32, 720, 1280), gpu=(96, 720, 1280), peers=NO_TORCH
)
def seam_costs(lib: Library, a: Any) -> Any:
    from jax.lax import scan

    def down(above: Any, row: Any) -> Any:
        near = shifts(lib, above, (0, 1))
        return (row + lib.xp.minimum(lib.xp.minimum(near(0, -1), above), near(0, 1)),) * 2

    at = shifts(lib, a, (0, 1, 1))
    energy = abs(at(0, 0, 1) - at(0, 0, -1)) + abs(at(0, 1, 0) - at(0, -1, 0))
    return scan(down, 0 * a[:, 0], energy.swapaxes(0, 1), unroll=8)[1].swapaxes(0, 1)


@application(
    inputs=lambda h, w: {"a": noise((h, w, 3), "u1")},
    cpu=(2160, 3840),
    gpu=(6000, 8000),
    tolerance=2.5 / 255,  # a float holds a place in a wide picture only to a thousandth of a pixel
)
def undistort(lib: Library, a: Any) -> Any:
    cy, cx = (a.shape[0] - 1) / 2, (a.shape[1] - 1) / 2
    y, x = lib.arange(a.shape[0])[:, None] - cy, lib.arange(a.shape[1]) - cx
    r2 = (y * y + x * x) / (cy * cy + cx * cx)
    scale = 0.85 + 0.1 * r2 + 0.03 * r2 * r2
    y, x = cy + y * scale, cx + x * scale
    j, i = lib.cast(y, "int32"), lib.cast(x, "int32")

    def along(row: Any) -> Any:
        left, right = lib.cast(a[row, i], "float32"), lib.cast(a[row, i + 1], "float32")
        return left + (x - i)[..., None] * (right - left)

    top = along(j)
    return to_uchar(lib, top + (y - j)[..., None] * (along(j + 1) - top))


def web(n: int) -> dict[str, Any]:
    """Sixteen links a page on average and at least one, in the order of their sources, to pages at random."""
    generator = np.random.default_rng(0)
    sources = np.sort(np.r_[np.arange(n, dtype="i4"), generator.integers(0, n, 15 * n, "i4")])
    return {"start": noise(n), "sources": sources, "targets": generator.integers(0, n, 16 * n, "i4")}


@application(
    inputs=web,
    cpu=(200_000,),
    gpu=(1_500_000,),
    steps=10,
    start=lambda lib, score, sources, targets: (score, (0 * score).at[sources].add(1), sources, targets),
    peers=NO_TORCH,
)
def page_rank(lib: Library, score: Any, degree: Any, sources: Any, targets: Any) -> Any:
    received = lib.xp.zeros_like(score).at[targets].add((score / degree)[sources])
    return 0.15 + 0.85 * received, degree, sources, targets


@application(
    inputs=lambda n, m: {"a": noise((n, m)) + noise((n, 1), seed=1)},
    cpu=(4000, 500),
    gpu=(16000, 1000),
    degree=3,
)
def correlation(lib: Library, a: Any) -> Any:
    z = a - a.mean(0)
    z = z / lib.xp.sqrt((z * z).mean(0))
    return z.T @ z / len(a)


@application(
    inputs=lambda heads, n: {
        name: 4 * (noise((heads, n, 64), seed=seed) - 1) for seed, name in enumerate("qkv")
    },
    cpu=(12, 600),
    gpu=(48, 1200),
    degree=3,
)
def attention(lib: Library, q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.swapaxes(1, 2) / 8
    e = lib.xp.exp(scores - lib.xp.amax(scores, axis=2, keepdims=True))
    return (e / e.sum(axis=2, keepdims=True)) @ v


def layer_inputs(n: int, h: int, w: int) -> dict[str, Any]:
    shapes = {"a": (n, h, w, 32), "taps": (3, 3, 32), "shift": (32,), "weights": (32, 64), "bias": (64,)}
    return {name: 2 * (noise(shape, seed=seed) - 1) for seed, (name, shape) in enumerate(shapes.items())}


@application(inputs=layer_inputs, cpu=(16, 112, 112), gpu=(128, 112, 112))
def separable_layer(lib: Library, a: Any, taps: Any, shift: Any, weights: Any, bias: Any) -> Any:
    at = shifts(lib, a, (0, 1, 1, 0), "constant")
    filtered = sum(at(0, j - 1, i - 1) * taps[j, i] for j, i in product(range(3), range(3)))
    return lib.xp.clip(lib.xp.clip(filtered + shift, 0, 6) @ weights + bias, 0, 6)


def picture_and_tables(h: int, w: int) -> dict[str, Any]:
    k = np.arange(8)
    basis = np.cos(np.pi * k[:, None] * (k + 0.5) / 8) / np.where(k, 2, 8**0.5)[:, None]
    steps = 16 + 6 * (k[:, None] + k)
    return {"a": 255 * (noise((h, w)) - 1), "basis": basis.astype("f4"), "steps": steps.astype("f4")}


@application(inputs=picture_and_tables, cpu=(3000, 4000), gpu=(8000, 8000), multiple=8, outliers=5e-3)
def block_cosines(lib: Library, a: Any, basis: Any, steps: Any) -> Any:
    blocks = a.reshape(len(a) // 8, 8, -1, 8).swapaxes(1, 2)
    kept = lib.xp.round(basis @ blocks @ basis.T / steps) * steps
    return (basis.T @ kept @ basis).swapaxes(1, 2).reshape(a.shape)
