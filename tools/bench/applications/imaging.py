"""Applications that filter or compare pictures."""

import math
from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts, sobel, to_uchar

from applications import application
from applications.fields import IN, plane


@application(inputs=plane, cpu=(1500, 1500), gpu=(4096, 4096))
def bilateral(lib: Library, a: Any) -> Any:
    at, weights, total = shifts(lib, a, 4), 0, 0
    for j, i in product(range(-4, 5), range(-4, 5)):
        v = at(j, i)
        k = lib.xp.exp(-(j * j + i * i) / 18 - 50 * (v - a) ** 2)
        weights, total = weights + k, total + k * v
    return total / weights


@application(inputs=plane, cpu=(3000, 3000), gpu=(8192, 8192), peers=("c", "cuda", "jax"))
def recursive_blur(lib: Library, a: Any) -> Any:
    from jax.lax import scan

    return scan(lambda s, row: (0.9 * s + 0.1 * row,) * 2, a[0], a, unroll=8)[1]


@application(inputs=plane, cpu=(1500, 1500), gpu=(4096, 4096))
def non_local_means(lib: Library, a: Any) -> Any:
    (h, w), padded, weights, total = a.shape, lib.pad(a, 3, "edge"), 0, 0
    for j, i in product(range(5), range(5)):
        other = padded[j : j + h + 2, i : i + w + 2]
        d = (other - padded[2:-2, 2:-2]) ** 2
        d = d[:-2] + d[IN] + d[2:]
        k = lib.xp.exp(-2 * (d[:, :-2] + d[:, IN] + d[:, 2:]))
        weights, total = weights + k, total + k * other[IN, IN]
    return total / weights


@application(inputs=lambda h, w: {"a": noise((h, w), "u2") >> 2}, cpu=(3002, 4002), gpu=(6002, 8002))
def demosaic(lib: Library, raw: Any) -> Any:
    a, where = lib.cast(raw, "float32"), lib.xp.where
    own, across, down = a[IN, IN], (a[IN, :-2] + a[IN, 2:]) / 2, (a[:-2, IN] + a[2:, IN]) / 2
    corners = (a[:-2, :-2] + a[:-2, 2:] + a[2:, :-2] + a[2:, 2:]) / 4
    low = lib.arange(own.shape[0])[:, None] % 2 == 1
    green = low ^ (lib.arange(own.shape[1]) % 2 == 1)
    of_row, other = where(green, across, own), where(green, down, corners)
    return lib.xp.stack(
        [where(low, other, of_row), where(green, own, (across + down) / 2), where(low, of_row, other)], 2
    )


def window_sum(lib: Library, a: Any, reach: int) -> Any:
    """Over the last two axes."""
    (h, w), padded = a.shape[-2:], lib.pad(a, (0,) * (a.ndim - 2) + (reach, reach), "edge")
    down = lib.stored(sum(padded[..., j : j + h, :] for j in range(2 * reach + 1)))
    return sum(down[..., i : i + w] for i in range(2 * reach + 1))


@application(
    inputs=lambda h, w: {"a": (a := noise((h, w))), "b": a + noise((h, w), seed=1) / 2},
    cpu=(2160, 3840),
    gpu=(8192, 8192),
    tolerance=3e-4,
)
def ssim(lib: Library, a: Any, b: Any) -> Any:
    p, q, squares, products = (window_sum(lib, it, 3) / 49 for it in (a, b, a * a + b * b, a * b))
    power = p * p + q * q
    return (
        (2 * p * q + 1e-4) * (2 * (products - p * q) + 9e-4) / ((power + 1e-4) * (squares - power + 9e-4))
    ).mean()


@application(
    inputs=lambda h, w: {"a": noise((h, w), "u1"), "b": noise((h, w), "u1", 1)},
    cpu=(1080, 1920),
    gpu=(2160, 3840),
)
def stereo(lib: Library, a: Any, b: Any) -> Any:
    at = shifts(lib, lib.cast(b, "int16"), (0, 15))
    apart = lib.xp.stack([abs(lib.cast(a, "int16") - at(0, -d)) for d in range(16)])
    return lib.cast(window_sum(lib, apart, 2).argmin(0), "int32")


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
    inputs=lambda n, h, w: {"a": noise((n, h, w))},
    cpu=(32, 720, 1280),
    gpu=(96, 720, 1280),
    peers=("c", "cuda", "jax"),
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


@application(
    inputs=plane, cpu=(1500, 1500), gpu=(4096, 4096), steps=20, start=lambda lib, a: (a + 0, 0 * a, 0 * a, a)
)
def total_variation(lib: Library, u: Any, py: Any, px: Any, a: Any) -> Any:
    at = shifts(lib, u)
    gy, gx = at(1, 0) - u, at(0, 1) - u
    norm = 1 + 1.25 * lib.xp.sqrt(gy**2 + gx**2)
    py, px = lib.stored(((py + 0.25 * gy) / norm, (px + 0.25 * gx) / norm))
    above, beside = shifts(lib, py, 1, "constant")(-1, 0), shifts(lib, px, 1, "constant")(0, -1)
    return a + py - above + px - beside, py, px, a


@application(
    inputs=lambda h, w: {"guide": (a := noise((h, w)) - 1), "a": a + noise((h, w), seed=1) / 2},
    cpu=(4000, 6000),
    gpu=(8000, 8000),
    multiple=4,
)
def guided_filter(lib: Library, guide: Any, a: Any) -> Any:
    def means(*planes: Any) -> Any:
        return lib.stored(window_sum(lib, lib.xp.stack(planes), 4) / 81)

    def enlarged(small: Any) -> Any:
        for dy, dx in ((0, 1), (1, 0)):
            at, (h, w) = shifts(lib, small), small.shape
            parts = [
                small + abs(k) / 8 * (at(dy * k // abs(k), dx * k // abs(k)) - small) for k in (-3, -1, 1, 3)
            ]
            small = lib.xp.stack(parts, 1 + dx).reshape(h << 2 * dy, w << 2 * dx)
        return small

    g, v = (lib.stored(sum(it[j::4, i::4] for j, i in product(range(4), range(4))) / 16) for it in (guide, a))
    g, v, squares, products = means(g, v, g * g, g * v)
    slope = (products - g * v) / (squares - g * g + 0.001)
    slope, offset = means(slope, v - slope * g)
    return enlarged(slope) * guide + enlarged(offset)


def exposures(h: int, w: int) -> dict[str, Any]:
    """One value in sixteen is too bright."""
    a = noise((24, h, w), "u2")
    for frame in a:
        frame &= np.where(frame < 61440, np.uint16(1023), np.uint16(4095))
    return {"a": a, "dark": 20 * noise((h, w), seed=1), "flat": noise((h, w), seed=2)}


@application(inputs=exposures, cpu=(1200, 1600), gpu=(2400, 4000), outliers=1e-3)
def sigma_clip(lib: Library, a: Any, dark: Any, flat: Any) -> Any:
    frames = (lib.cast(a, "float32") - dark) / flat
    kept = lib.xp.ones_like(frames)
    for _ in range(3):
        mean = (kept * frames).sum(0) / kept.sum(0)
        spread = lib.xp.sqrt((kept * (frames - mean) ** 2).sum(0) / kept.sum(0))
        kept = lib.cast(abs(frames - mean) <= 2 * spread, "float32")
    return mean


def hazy_picture(h: int, w: int) -> dict[str, Any]:
    """The haze thickens towards the top."""
    return {"a": (noise((h, w, 3), "u1") >> 1) + np.linspace(127, 0, h).astype("u1")[:, None, None]}


@application(inputs=hazy_picture, cpu=(3000, 4000), gpu=(6000, 8000), tolerance=1.5 / 255)
def dehaze(lib: Library, a: Any) -> Any:
    def darkest(picture: Any) -> Any:
        low = lib.stored(lib.xp.amin(picture, 2))
        for dy, dx in ((1, 0), (0, 1)):
            at = shifts(lib, low, (7 * dy, 7 * dx))
            for k in range(-7, 8):
                low = lib.xp.minimum(low, at(k * dy, k * dx))
            low = lib.stored(low)
        return low

    dark, colours = lib.cast(darkest(a), "int32"), lib.cast(a, "float32")
    hazy = lib.cast(10 * dark >= 9 * dark.max(), "float32")
    air = (colours * hazy[..., None]).sum((0, 1)) / hazy.sum()
    through = lib.xp.clip(1 - 0.95 * darkest(colours / air), 0.1, None)
    return to_uchar(lib, (colours - air) / through[..., None] + air)


def mosaic_and_tables(h: int, w: int) -> dict[str, Any]:
    """The matrix is in 256ths, with a column for each colour that it makes."""
    return {
        "raw": (noise((h, w), "u2") >> 8) + np.linspace(0, 768, w).astype("u2"),
        "matrix": np.array([[420, -60, 10], [-120, 370, -140], [-30, -54, 400]], "i4"),
        "curve": np.round(255 * np.linspace(0, 1, 1024) ** (1 / 2.2)).astype("u1"),
    }


@application(
    inputs=mosaic_and_tables, cpu=(3000, 4000), gpu=(6000, 8000), multiple=2, peers=("c", "cuda", "jax")
)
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
    peers=("c", "cuda", "jax"),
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
    inputs=unevenly_lit,
    cpu=(3000, 4000),
    gpu=(8000, 12_000),
    multiple=8,
    peers=("c", "cuda", "jax"),
    tolerance=1.5 / 255,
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


def blurred(lib: Library, a: Any, sigma: int) -> Any:
    """A Gaussian that reaches four deviations, with clamped edges."""
    bell = {k: math.exp(-0.5 * (k / sigma) ** 2) for k in range(-4 * sigma, 4 * sigma + 1)}
    total = sum(bell.values())
    for dy, dx in ((1, 0), (0, 1)):
        at = shifts(lib, a, (4 * sigma * dy, 4 * sigma * dx))
        a = lib.stored(sum(weight / total * at(k * dy, k * dx) for k, weight in bell.items()))
    return a


@application(inputs=lambda h, w: {"a": noise((h, w)) - 1}, cpu=(1500, 2000), gpu=(6000, 6000), outliers=1e-3)
def vesselness(lib: Library, a: Any) -> Any:
    xp, best = lib.xp, 0 * a
    for sigma in (1, 2, 3):
        at = shifts(lib, blurred(lib, a, sigma))
        xx, yy = (sigma**2 * (at(-j, -i) - 2 * at(0, 0) + at(j, i)) for j, i in ((0, 1), (1, 0)))
        xy = sigma**2 * (at(-1, -1) - at(-1, 1) - at(1, -1) + at(1, 1)) / 4
        middle, apart = (xx + yy) / 2, xp.sqrt(((xx - yy) / 2) ** 2 + xy**2)
        along, across = (middle + apart) ** 2, (middle - apart) ** 2
        response = xp.exp(-2 * along / (across + 1e-10)) * (1 - xp.exp(-200 * (along + across)))
        best = xp.maximum(best, xp.where(middle < 0, response, 0))
    return best


@application(inputs=lambda h, w: {"a": noise((h, w), "u1")}, cpu=(2160, 3840), gpu=(6000, 8000), multiple=8)
def oriented_gradients(lib: Library, a: Any) -> Any:
    def unit(values: Any) -> Any:
        return values / xp.sqrt((values**2).sum(axis=2, keepdims=True) + 0.001)

    xp, at = lib.xp, shifts(lib, lib.xp.sqrt(lib.cast(a, "float32")))
    gx, gy = at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)
    strength, direction = lib.stored((xp.sqrt(gx**2 + gy**2), xp.arctan2(gy, gx) * (9 / math.pi) % 9))
    apart = abs(direction[..., None] - lib.arange(9))
    votes = strength[..., None] * xp.clip(1 - xp.minimum(apart, 9 - apart), 0, None)
    cells = votes.reshape(len(a) // 8, 8, -1, 8, 9).sum((1, 3))
    blocks = xp.concatenate([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], 2)
    return unit(xp.clip(unit(blocks), None, 0.2))


def bent_pair(h: int, w: int) -> dict[str, Any]:
    """A pattern of blobs, and the same bent by up to two pixels."""
    y, x = np.arange(h, dtype="f4")[:, None], np.arange(w, dtype="f4")
    return {
        "fixed": np.sin(y / 7) * np.sin(x / 5) + noise((h, w)) / 50,
        "moving": np.sin((y + 2 * np.sin(x / 40)) / 7) * np.sin((x + 2 * np.cos(y / 30)) / 5),
    }


@application(inputs=bent_pair, cpu=(1200, 1200), gpu=(4096, 4096), peers=("c", "cuda", "jax"), tolerance=3e-4)
def demons(lib: Library, fixed: Any, moving: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    def warped(v: Any, u: Any) -> Any:
        return map_coordinates(moving, [y + v, x + u], 1, "nearest")

    y, x, at = lib.arange(len(fixed))[:, None], lib.arange(fixed.shape[1]), shifts(lib, fixed)
    gx, gy, u, v = (at(0, 1) - at(0, -1)) / 2, (at(1, 0) - at(-1, 0)) / 2, 0 * fixed, 0 * fixed
    for _ in range(5):
        miss = fixed - warped(v, u)
        push = miss / (gx**2 + gy**2 + miss**2 + 0.01)
        u, v = (blurred(lib, rough, 1) for rough in lib.stored((u + push * gx, v + push * gy)))
    return warped(v, u)
