"""Applications that filter, compare, draw or reconstruct pictures."""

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


@application(
    inputs=lambda angles, n: {"a": noise((angles, n))},
    cpu=(600, 768),
    gpu=(1800, 2048),
    degree=3,
    steps=lambda angles, n: angles,
    start=lambda lib, a: (lib.xp.zeros((a.shape[1],) * 2, "f4"), lib.pad(a, (0, a.shape[1]), "constant"), 0),
    peers=("c", "cuda", "jax"),
)
def backprojection(lib: Library, total: Any, padded: Any, t: Any) -> Any:
    n, angle = len(total), math.pi * t / len(padded)
    x = lib.arange(n) - (n - 1) / 2
    at = (n - 1) / 2 + x * lib.xp.cos(angle) + x[:, None] * lib.xp.sin(angle)
    i, row = lib.cast(lib.xp.floor(at), "int32"), padded[t]
    return total + row[n + i] + (at - i) * (row[n + i + 1] - row[n + i]), padded, t + 1


@application(inputs=plane, cpu=(3000, 3000), gpu=(8192, 8192), peers=("c", "cuda", "jax"))
def recursive_blur(lib: Library, a: Any) -> Any:
    from jax.lax import scan

    return scan(lambda s, row: (0.9 * s + 0.1 * row,) * 2, a[0], a, unroll=8)[1]


def blurred_volume(d: int, h: int, w: int) -> dict[str, Any]:
    psf = np.zeros((d, h, w), "f4")
    psf[:3, :3, :3] = noise((3, 3, 3), seed=1) / 27
    return {"a": noise((d, h, w)), "psf": psf}


@application(
    inputs=blurred_volume,
    cpu=(64, 256, 256),
    gpu=(128, 512, 512),
    multiple=2,
    steps=10,
    start=lambda lib, a, psf: (a + 0, a, lib.fft.rfftn(psf)),
    peers=("scipy", "jax", "torch"),
    tolerance=1e-3,
)
def richardson_lucy(lib: Library, u: Any, a: Any, otf: Any) -> Any:
    ratio = a / lib.fft.irfftn(lib.fft.rfftn(u) * otf)
    return u * lib.fft.irfftn(lib.fft.rfftn(ratio) * otf.conj()), a, otf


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


def reduced(lib: Library, a: Any) -> Any:
    p = lib.pad(a, (0, 1, 1), "edge")
    p = (p[:, :-3:2] + 3 * (p[:, 1:-2:2] + p[:, 2:-1:2]) + p[:, 3::2]) / 8
    return lib.stored((p[..., :-3:2] + 3 * (p[..., 1:-2:2] + p[..., 2:-1:2]) + p[..., 3::2]) / 8)


def enlarged(lib: Library, a: Any) -> Any:
    (k, h, w), p = a.shape, lib.pad(a, (0, 1, 1), "edge")
    p = lib.xp.stack([3 * p[:, IN] + p[:, :-2], 3 * p[:, IN] + p[:, 2:]], 2).reshape(k, 2 * h, w + 2)
    return (
        lib.xp.stack([3 * p[..., IN] + p[..., :-2], 3 * p[..., IN] + p[..., 2:]], 3).reshape(k, 2 * h, 2 * w)
        / 16
    )


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 0.5},
    cpu=(1536, 2048),
    gpu=(4096, 4096),
    multiple=8,
    peers=("c", "cuda", "jax"),  # torch.compile fails on it
)
def local_laplacian(lib: Library, a: Any) -> Any:
    def chosen(planes: Any, grey: Any) -> Any:
        k = lib.xp.clip(lib.cast(7 * grey, "int32"), 0, 6)
        low, high = lib.take(planes, k, 0), lib.take(planes, k + 1, 0)
        return low + (7 * grey - k) * (high - low)

    d = a - lib.arange(8)[:, None, None] / 7
    g, grey = [a + 0.5 * d * lib.xp.exp(-24.5 * d * d)], [a[None]]
    for _ in range(3):
        g, grey = [*g, reduced(lib, g[-1])], [*grey, reduced(lib, grey[-1])]
    result = chosen(g[3], grey[3])
    for j in (2, 1, 0):
        result = enlarged(lib, result) + chosen(g[j] - enlarged(lib, g[j + 1]), grey[j])
    return result[0]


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


@application(
    inputs=lambda angles, n: {"a": noise((n, n)), "theta": np.linspace(0, np.pi, angles, False, dtype="f4")},
    cpu=(180, 512),
    gpu=(720, 2048),
    degree=3,
    steps=lambda angles, n: n,
    start=lambda lib, a, theta: (lib.xp.zeros((len(theta), len(a)), "f4"), a, theta[:, None], 0),
    peers=("c", "cuda", "jax"),
    tolerance=3e-4,
)
def forward_projection(lib: Library, total: Any, a: Any, theta: Any, k: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    c, co, si = (len(a) - 1) / 2, lib.xp.cos(theta), lib.xp.sin(theta)
    d = lib.arange(len(a)) - c
    return (
        total + map_coordinates(a, [c + d * si + (k - c) * co, c + d * co - (k - c) * si], 1),
        a,
        theta,
        k + 1,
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


@application(
    inputs=lambda h, w: {
        "re": np.linspace(-2, 0.6, w, dtype="f4"),
        "im": np.linspace(-1.2, 1.2, h, dtype="f4"),
    },
    cpu=(1200, 1600),
    gpu=(6000, 8000),
    outliers=1e-3,
)
def mandelbrot(lib: Library, re: Any, im: Any) -> Any:
    a, b, count = re, im[:, None], 0
    for _ in range(40):
        near = a * a + b * b < 4
        a, b = lib.xp.where(near, a * a - b * b + re, a), lib.xp.where(near, 2 * a * b + im[:, None], b)
        count = count + lib.cast(near, "int32")
    return count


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
