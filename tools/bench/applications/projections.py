"""Applications that draw pictures, or reconstruct them from measurements."""

import math
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library

from applications import application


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


def turned_volume(n: int) -> dict[str, Any]:
    """The view is small enough for its corners to stay inside."""
    tilt = np.array([[0.96, 0.28, 0], [-0.28, 0.96, 0], [0, 0, 1]])
    spin = np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])
    return {"a": noise((n, n, n)), "turn": (0.57 * spin @ tilt).astype("f4")}


@application(
    inputs=turned_volume,
    cpu=(160,),
    gpu=(360,),
    degree=3,
    steps=lambda n: n,
    start=lambda lib, a, turn: (dark := lib.xp.zeros((2 * len(a),) * 2, "f4"), dark + 1, a, turn, 0),
    peers=("c", "cuda", "jax"),
)
def volume_render(lib: Library, light: Any, through: Any, a: Any, turn: Any, t: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    c = (len(a) - 1) / 2
    x = lib.arange(len(light)) / 2 - c
    value = map_coordinates(
        a, [c + row[0] * (t - c) + row[1] * x[:, None] + row[2] * x for row in turn], 1, "nearest"
    )
    opacity = 0.1 * lib.xp.clip(value - 0.9, 0, 1)
    return light + through * opacity * value, through * (1 - opacity), a, turn, t + 1


@application(
    inputs=lambda n, count: {
        "sky": np.linspace(-0.2, 0.2, n, dtype="f4"),
        "baselines": 60 * (noise((count, 3)) - 1),
        "amplitude": noise(count, seed=1),
        "phase": 2 * (noise(count, seed=2) - 1),
    },
    cpu=(140, 2000),
    gpu=(512, 6000),
    degree=3,
)
def dirty_image(lib: Library, sky: Any, baselines: Any, amplitude: Any, phase: Any) -> Any:
    x, y = sky[:, None], sky[:, None, None]
    delay = x * baselines[:, 0] + y * baselines[:, 1] + (lib.xp.sqrt(1 - y * y - x * x) - 1) * baselines[:, 2]
    return (amplitude * lib.xp.cos(2 * math.pi * delay + phase)).mean(2)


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
    peers=("c", "cuda", "jax"),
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


def channels_and_delays(trials: int, length: int) -> dict[str, Any]:
    """A delay grows with the square of the wavelength, up to 512 samples."""
    lag = np.linspace(1.5, 1.2, 256) ** -2 - 1.5**-2
    delays = np.round(np.linspace(0, 512, trials)[:, None] * lag / lag[-1])
    return {"a": noise((256, length + 519), "u1"), "delays": delays.astype("i4")}


@application(inputs=channels_and_delays, cpu=(100, 20_000), gpu=(500, 100_000), peers=("c", "cuda", "jax"))
def dedisperse(lib: Library, a: Any, delays: Any) -> Any:
    from jax.lax import dynamic_slice, scan

    def trial(_: None, starts: Any) -> Any:
        return None, sum(dynamic_slice(white, (c, starts[c]), (1, a.shape[1] - 512))[0] for c in range(256))

    power = lib.cast(a, "float32")
    white = lib.stored((power - power.mean(1, keepdims=True)) / power.std(1, keepdims=True))
    boxes = scan(trial, None, delays)[1] / 16
    best = boxes[:, :-7]
    for width in (1, 2, 4):
        boxes = boxes[:, :-width] + boxes[:, width:]
        best = lib.xp.maximum(best, boxes[:, : best.shape[1]] / (2 * width) ** 0.5)
    return best
