"""The held-out applications' sizes, inputs and formulas."""

from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts

from applications import application
from applications.fields import around, plane
from applications.tables import NO_CUDA


def window_sum(lib: Library, a: Any, reach: int) -> Any:
    """Over the last two axes."""
    (h, w), padded = a.shape[-2:], lib.pad(a, (0,) * (a.ndim - 2) + (reach, reach), "edge")
    down = lib.stored(sum(padded[..., j : j + h, :] for j in range(2 * reach + 1)))
    return sum(down[..., i : i + w] for i in range(2 * reach + 1))


@application(
    inputs=plane, cpu=(1500, 1500), gpu=(4096, 4096), steps=20, start=lambda lib, a: (a, 0 * a, 0 * a)
)
def shallow_water(lib: Library, d: Any, u: Any, v: Any) -> Any:
    def moved(a: Any, across: Any, down: Any) -> Any:
        f, g = shifts(lib, across, 1, "wrap"), shifts(lib, down, 1, "wrap")
        return around(lib.pad(a, 1, "wrap")) / 4 - 0.05 * (f(0, 1) - f(0, -1) + g(1, 0) - g(-1, 0))

    uv, pressure = u * v / d, 4.9 * d * d
    return moved(d, u, v), moved(u, u * u / d + pressure, uv), moved(v, uv, v * v / d + pressure)


@application(
    inputs=lambda h, w: {"a": noise((h, w)) / 2, "b": noise((h, w), seed=1) / 4},
    cpu=(2000, 2000),
    gpu=(6000, 6000),
    steps=30,
)
def gray_scott(lib: Library, u: Any, v: Any) -> Any:
    lu, lv = (around(lib.pad(a, 1, "wrap")) - 4 * a for a in (u, v))
    return u + 0.16 * lu - u * v**2 + 0.035 * (1 - u), v + 0.08 * lv + u * v**2 - 0.1 * v


@application(inputs=lambda h, w: {"a": noise((h, w)) - 1}, cpu=(3072, 3072), gpu=(8192, 8192), multiple=16)
def multigrid(lib: Library, a: Any) -> Any:
    def residual(f: Any, u: Any) -> Any:
        return f - 4 * u + around(lib.pad(u, 1, "constant"))

    levels = [a]
    for _ in range(4):
        r = residual(levels[-1], 0.2 * levels[-1])
        levels.append(lib.stored(r[::2, ::2] + r[::2, 1::2] + r[1::2, ::2] + r[1::2, 1::2]))
    e = 0.2 * levels.pop()
    for f in levels[::-1]:
        h, w = e.shape
        v = 0.2 * f + lib.xp.broadcast_to(e[:, None, :, None], (h, 2, w, 2)).reshape(f.shape)
        e = lib.stored(v + 0.2 * residual(f, v))
    return e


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


@application(inputs=lambda days, n: {"shocks": noise((days, n)) - 1}, cpu=(250, 60_000), gpu=(250, 400_000))
def monte_carlo(lib: Library, shocks: Any) -> Any:
    return lib.xp.clip((100 * lib.xp.exp((0.0002 + 0.05 * shocks).cumsum(0))).mean(0) - 100, 0, None)


@application(
    inputs=lambda n, h, w: {"a": noise((n, 64, h, w)), "gain": noise(64, seed=1)},
    cpu=(32, 64, 64),
    gpu=(128, 96, 96),
    peers=NO_CUDA,
)
def group_norm(lib: Library, a: Any, gain: Any) -> Any:
    x = a.reshape(len(a), 8, -1)
    x = x - x.mean(axis=2, keepdims=True)
    z = (x / lib.xp.sqrt((x * x).mean(axis=2, keepdims=True) + 1e-5)).reshape(a.shape) * gain[:, None, None]
    return z / (1 + lib.xp.exp(-z))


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
    inputs=lambda n: {"a": noise((n, n)) - 0.499},
    cpu=(768,),
    gpu=(2048,),
    degree=3,
    steps=lambda n: n,
    start=lambda lib, a: (a, 0),
    peers=("c", "cuda", "jax"),
)
def floyd_warshall(lib: Library, d: Any, k: Any) -> Any:
    return lib.xp.minimum(d, d[:, k][:, None] + d[k]), k + 1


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
    inputs=lambda h, w: {"a": noise((h, w, 32)) - 1, "weights": noise((3, 3, 32, 32), seed=1) - 1},
    cpu=(258, 258),
    gpu=(1026, 1026),
    peers=("c", "jax"),
)
def conv_layer(lib: Library, a: Any, weights: Any) -> Any:
    from jax.lax import conv_general_dilated

    sums = conv_general_dilated(a[None], weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return lib.xp.maximum(sums[0], 0)
