"""The held-out applications' sizes, inputs and formulas."""

import math
from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts, softmax, to_uchar

from applications import application
from applications.fields import around

NO_TORCH = ("c", "cuda", "jax")


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 0.5},
    cpu=(1200, 1200),
    gpu=(4096, 4096),
    steps=6,
    start=lambda lib, a: (a, 0 * a),
)
def dendrite(lib: Library, p: Any, heat: Any) -> Any:
    xp = lib.xp
    px, py = xp.roll(p, -1, 1) - p, xp.roll(p, -1, 0) - p
    angle = 6 * xp.arctan2(py, px)
    width, twist = 1 + 0.02 * xp.cos(angle), -0.12 * xp.sin(angle)
    fx, fy = lib.stored((width * (width * px - twist * py), width * (width * py + twist * px)))
    spread, drive = (
        fx - xp.roll(fx, 1, 1) + fy - xp.roll(fy, 1, 0),
        0.9 / math.pi * xp.arctan(10 * (1 - heat)),
    )
    growth = spread / 27 + p * (1 - p) * (p - 0.5 + drive) / 3
    return p + growth, heat + (around(lib.pad(heat, 1, "wrap")) - 4 * heat) / 9 + 1.6 * growth


@application(
    inputs=lambda d, h, w: {"a": 2 * (noise((3, d, h, w)) - 1)},
    cpu=(140, 140, 140),
    gpu=(320, 320, 320),
    steps=3,
)
def burgers(lib: Library, now: Any) -> Any:
    def rate(u: Any) -> Any:
        pairs = [(lib.xp.roll(u, -1, axis), lib.xp.roll(u, 1, axis)) for axis in (1, 2, 3)]
        return sum(
            0.2 * (ahead - 2 * u + behind) - u[c] * (ahead - behind) / 2
            for c, (ahead, behind) in enumerate(pairs)
        )

    return (lib.stored(now + 0.2 * rate(lib.stored(now + 0.1 * rate(now)))),)


@application(
    inputs=lambda d, h, w: {"a": noise((d, h, w)) - 1},
    cpu=(150, 150, 150),
    gpu=(320, 320, 320),
    steps=10,
    start=lambda lib, a: (0 * a, a + 0, a / 19, 0 * a[0, 0, 0] + 18 / 19),
)
def chebyshev(lib: Library, u: Any, r: Any, p: Any, rho: Any) -> Any:
    at = shifts(lib, p, 1, "constant")
    r, rho2 = r - 28 * p + sum(at(*move) for move in product((-1, 0, 1), repeat=3)), 1 / (19 / 9 - rho)
    return u + p, r, rho2 * rho * p + rho2 / 9 * r, rho2


def mosaic_and_tables(h: int, w: int) -> dict[str, Any]:
    """The matrix is in 256ths, with a column for each colour that it makes."""
    return {
        "raw": (noise((h, w), "u2") >> 8) + np.linspace(0, 768, w).astype("u2"),
        "matrix": np.array([[420, -60, 10], [-120, 370, -140], [-30, -54, 400]], "i4"),
        "curve": np.round(255 * np.linspace(0, 1, 1024) ** (1 / 2.2)).astype("u1"),
    }


@application(inputs=mosaic_and_tables, cpu=(3000, 4000), gpu=(6000, 8000), multiple=2, peers=NO_TORCH)
def camera_pipeline(lib: Library, raw: Any, matrix: Any, curve: Any) -> Any:
    xp, at = lib.xp, shifts(lib, raw, 2, "reflect")
    brightest = xp.maximum(xp.maximum(at(-2, 0), at(2, 0)), xp.maximum(at(0, -2), at(0, 2)))
    clean = lib.stored(xp.minimum(raw, brightest))
    at = shifts(lib, a := lib.cast(clean, "int32"), 2, "reflect")
    across, down, wide, tall = (at(j, i) + at(-j, -i) for j, i in ((0, 1), (1, 0), (0, 2), (2, 0)))
    corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)
    green = (8 * a + 4 * (across + down) - 2 * (wide + tall)) >> 4
    of_row = (10 * a + 8 * across - 2 * (wide + corners) + tall) >> 4
    of_column = (10 * a + 8 * down - 2 * (tall + corners) + wide) >> 4
    opposite = (12 * a + 4 * corners - 3 * (wide + tall)) >> 4
    low, odd = lib.arange(len(a))[:, None] % 2 == 1, lib.arange(a.shape[1]) % 2 == 1
    rgb = [
        xp.where(low, xp.where(odd, opposite, of_column), xp.where(odd, of_row, a)),
        xp.where(low == odd, green, a),
        xp.where(low, xp.where(odd, a, of_row), xp.where(odd, of_column, opposite)),
    ]
    mixed = sum(plane[..., None] * row for plane, row in zip(rgb, matrix, strict=True))
    at = shifts(lib, lib.cast(lib.stored(curve[xp.clip(mixed >> 8, 0, 1023)]), "int32"), (1, 1, 0))
    soft = sum((2 - abs(j)) * (2 - abs(i)) * at(j, i) for j, i in product((-1, 0, 1), repeat=2)) >> 4
    return lib.cast(xp.clip(2 * at(0, 0) - soft, 0, 255), "uint8")


@application(
    inputs=lambda h, w: {"a": noise((3, h, w)) - 0.5, "depth": noise((h, w), seed=1)},
    cpu=(1080, 1920),
    gpu=(4000, 6000),
)
def lens_blur(lib: Library, a: Any, depth: Any) -> Any:
    radius = lib.stored(lib.xp.clip(6 * abs(1 - 1 / depth), 0, 3))
    colours, depths, radii = shifts(lib, a, (0, 3, 3)), shifts(lib, depth, 3), shifts(lib, radius, 3)
    light, total = 0, 0
    for j, i in product(range(-3, 4), repeat=2):
        r = lib.xp.where(depths(j, i) > depth, lib.xp.minimum(radii(j, i), radius), radii(j, i))
        share = lib.xp.clip(r + 1 - (j * j + i * i) ** 0.5, 0, 1) / (r + 0.5) ** 2
        light, total = light + share * colours(0, j, i), total + share
    return light / total


@application(
    inputs=lambda h, w: {"a": noise((h, w, 4), "u1")},
    cpu=(3000, 4000),
    gpu=(6000, 8000),
    multiple=8,
    peers=NO_TORCH,
    tolerance=1.5 / 255,
)
def lanczos_resize(lib: Library, a: Any) -> Any:
    def shrunk(values: Any, axis: int) -> Any:
        i = lib.arange(5 * values.shape[axis] // 8)
        taps = (16 * i - 35) // 10 + lib.arange(10)[:, None]
        apart = (10 * taps - 16 * i - 3) / 16
        lobes = lib.xp.where(abs(apart) < 3, lib.xp.sinc(apart) * lib.xp.sinc(apart / 3), 0)
        weights = lib.stored(lobes / lobes.sum(0)).reshape(10, -1, *[1] * (2 - axis))
        return sum(weights[k] * values.take(taps[k], axis, mode="clip") for k in range(10))

    return to_uchar(lib, shrunk(lib.stored(shrunk(a, 0)), 1))


def unevenly_lit(h: int, w: int) -> dict[str, Any]:
    """The light grows towards the bottom right."""
    down, across = np.linspace(0, 64, h).astype("u1"), np.linspace(0, 64, w).astype("u1")
    return {"a": (noise((h, w), "u1") >> 2) + (noise((h, w), "u1", 1) >> 2) + down[:, None] + across}


@application(
    inputs=unevenly_lit, cpu=(3000, 4000), gpu=(8000, 12_000), multiple=8, peers=NO_TORCH, tolerance=1.5 / 255
)
def local_equalise(lib: Library, a: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    (h, w), level = a.shape, lib.cast(a, "int32")
    y, x, tall, wide = lib.arange(h)[:, None], lib.arange(w), h // 8, w // 8
    counts = lib.xp.zeros((8, 8, 256), "i4").at[y // tall, x // wide, level].add(1)
    clipped = lib.xp.minimum(counts / (tall * wide), 2 / 256)
    curves = lib.stored((clipped + (1 - clipped.sum(2, keepdims=True)) / 256).cumsum(2))
    places = [(y + 0.5) / tall - 0.5, (x + 0.5) / wide - 0.5, level]
    return to_uchar(lib, 255 * map_coordinates(curves, places, 1, "nearest"))


def echoes_and_grid(h: int, w: int) -> dict[str, Any]:
    return {
        "echoes": (noise((64, 2048)) - 1).view("c8"),
        "depths": np.linspace(60, 460, h, dtype="f4"),
        "sides": np.linspace(-128, 128, w, dtype="f4"),
    }


@application(
    inputs=echoes_and_grid,
    cpu=(512, 384),
    gpu=(2048, 1536),
    peers=NO_TORCH,
    tolerance=5e-4,  # a float holds a long delay only to a ten-thousandth of a sample
)
def beamformer(lib: Library, echoes: Any, depths: Any, sides: Any) -> Any:
    e, z = lib.arange(64)[:, None, None], depths[:, None]
    aside = sides - 4 * (e - 31.5)
    delay = z + lib.xp.sqrt(z**2 + aside**2)
    t, angle = lib.cast(delay, "int32"), math.pi / 2 * delay
    heard = echoes[e, t] + (delay - t) * (echoes[e, t + 1] - echoes[e, t])
    aperture = lib.xp.maximum(1 - (aside / z) ** 2, 0)
    return abs((aperture * heard * (lib.xp.cos(angle) + 1j * lib.xp.sin(angle))).sum(0))


def rippled_plasma(n: int) -> dict[str, Any]:
    even = 1024 * (noise(n) - 0.5)
    return {
        "places": (even + 20 * np.sin(even * (math.pi / 256))) % 1024,
        "speeds": 4 * (noise(n, seed=1) - 1),
    }


@application(
    inputs=rippled_plasma,
    cpu=(3_000_000,),
    gpu=(30_000_000,),
    steps=4,
    start=lambda lib, places, speeds: (speeds, places),
    peers=NO_TORCH,
)
def particle_in_cell(lib: Library, v: Any, p: Any) -> Any:
    left, past = lib.cast(p, "int32") % 1024, p - lib.xp.floor(p)
    right, empty = (left + 1) % 1024, lib.xp.zeros(1024, "f4")
    density = (empty.at[left].add(1 - past) + empty.at[right].add(past)) * (1024 / len(p))
    charge = density - density.mean()
    enclosed = charge.cumsum()
    field = lib.stored(enclosed - charge / 2 - enclosed.mean())
    v = v + 0.1 * ((1 - past) * field[left] + past * field[right])
    return v, (p + v) % 1024


@application(inputs=lambda n: {"a": noise((16, n)) - 0.8}, cpu=(600_000,), gpu=(3_000_000,), peers=NO_TORCH)
def gram_schmidt(lib: Library, rest: Any) -> Any:
    units = []
    for _ in range(16):
        unit = rest[0] / lib.xp.sqrt((rest[0] * rest[0]).sum())
        units.append(unit)
        rest = lib.stored(rest[1:] - (rest[1:] @ unit)[:, None] * unit)
    return lib.xp.stack(units)


@application(
    inputs=lambda n: {"seeds": noise(n, "u4")},
    cpu=(300_000,),
    gpu=(6_000_000,),
    steps=50,
    start=lambda lib, seeds: (none := lib.xp.zeros(len(seeds), "f4"), none, none + 0.09, seeds),
    peers=NO_TORCH,
)
def heston(lib: Library, _: Any, growth: Any, variance: Any, state: Any) -> Any:
    first = state * np.uint32(1664525) + np.uint32(1013904223)
    second = first * np.uint32(1664525) + np.uint32(1013904223)
    v, angle = lib.xp.maximum(variance, 0), 2 * math.pi * (second >> 8) / 2**24
    reach = lib.xp.sqrt(-0.04 * v * lib.xp.log(((first >> 8) + 1) / 2**24))
    shock = reach * lib.xp.cos(angle)
    growth, tremor = growth + 0.02 * (0.03 - v / 2) + shock, 0.8 * reach * lib.xp.sin(angle) - 0.6 * shock
    return 100 * lib.xp.exp(growth), growth, variance + 0.04 * (0.09 - v) + 0.15 * tremor, second


def selective_sequences(length: int, n: int) -> dict[str, Any]:
    return {
        "a": noise((length, n, 256)) - 1,
        "pace": 3 * noise((length, n, 256), seed=1) - 5,
        "writes": 4 * (noise((length, n, 16), seed=2) - 1),
        "reads": 4 * (noise((length, n, 16), seed=3) - 1),
        "rates": noise((256, 16), seed=4) * np.arange(1, 17, dtype="f4"),
        "skip": noise(256, seed=5),
    }


@application(inputs=selective_sequences, cpu=(256, 32), gpu=(512, 400), peers=NO_TORCH)
def selective_scan(lib: Library, a: Any, pace: Any, writes: Any, reads: Any, rates: Any, skip: Any) -> Any:
    from jax.lax import scan

    def step(state: Any, given: Any) -> Any:
        value, dt, write, read = given
        state = lib.xp.exp(-dt[..., None] * rates) * state + (dt * value)[..., None] * write[:, None]
        return state, (state * read[:, None]).sum(2)

    blank = lib.xp.zeros((a.shape[1], 256, 16), "f4")
    return scan(step, blank, (a, lib.xp.log(1 + lib.xp.exp(pace)), writes, reads))[1] + skip * a


def features_and_shortcut(n: int, h: int, w: int) -> dict[str, Any]:
    return {
        "a": noise((n, 128, h, w)) - noise((n, 128, 1, 1), seed=1),
        "shortcut": noise((n, 128, h, w), seed=2) - 1,
        "narrow": noise((128, 8), seed=3) - 1,
        "widen": 2 * (noise((8, 128), seed=4) - 1),
    }


@application(inputs=features_and_shortcut, cpu=(80, 56, 56), gpu=(160, 56, 56))
def squeeze_excite(lib: Library, a: Any, shortcut: Any, narrow: Any, widen: Any) -> Any:
    gain = 1 / (1 + lib.xp.exp(-lib.xp.clip(a.mean((2, 3)) @ narrow, 0, None) @ widen))
    return lib.xp.clip(a * gain[:, :, None, None] + shortcut, 0, None)


def samples_and_weights(n: int) -> dict[str, Any]:
    """A sample's class is the place of the greatest of its first 16 features."""
    a = 2 * (noise((n, 64)) - 1)
    return {
        "a": a,
        "labels": a[:, :16].argmax(1).astype("i4"),
        "inner": (noise((64, 128), seed=1) - 1) / 2,
        "outer": noise((128, 16), seed=2) - 1,
    }


@application(inputs=samples_and_weights, cpu=(50_000,), gpu=(300_000,))
def backpropagation(lib: Library, a: Any, labels: Any, inner: Any, outer: Any) -> Any:
    hidden = lib.xp.tanh(a @ inner)
    miss = (softmax(lib, hidden @ outer) - lib.cast(labels[:, None] == lib.arange(16), "float32")) / len(a)
    return lib.xp.concatenate([a.T @ (miss @ outer.T * (1 - hidden**2)), miss.T @ hidden])
