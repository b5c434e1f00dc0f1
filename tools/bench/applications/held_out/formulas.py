"""The held-out applications' sizes, inputs and formulas."""

import math
from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts

from applications import application
from applications.fields import plane
from applications.imaging import window_sum

NO_TORCH = ("c", "cuda", "jax")
NO_LOOPS = ("scipy", "jax", "torch")  # nobody writes a transform by hand
AXES = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]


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


def gas(h: int, w: int) -> dict[str, Any]:
    planes = noise((4, h, w))
    planes += np.array([0, -1, -1, 2], "f4")[:, None, None]
    return {"a": planes}


@application(inputs=gas, cpu=(1000, 1000), gpu=(3000, 3000), steps=6)
def gas_dynamics(lib: Library, q: Any) -> Any:
    xp = lib.xp

    def carried(state: Any, axis: int) -> tuple[Any, Any]:
        u, p = state[axis] / state[0], 0.4 * (state[3] - (state[1] ** 2 + state[2] ** 2) / (2 * state[0]))
        pushes = {axis: p, 3: p * u}
        return xp.stack([state[c] * u + pushes.get(c, 0) for c in range(4)]), abs(u) + xp.sqrt(
            1.4 * p / state[0]
        )

    def outflow(axis: int) -> Any:
        ahead, behind = xp.roll(q, -1, axis) - q, q - xp.roll(q, 1, axis)
        slope = xp.where(ahead * behind > 0, xp.sign(ahead) * xp.minimum(abs(ahead), abs(behind)), 0)
        near, far = q + slope / 2, xp.roll(q - slope / 2, -1, axis)
        (f, f_speed), (g, g_speed) = carried(near, axis), carried(far, axis)
        flux = lib.stored((f + g - xp.maximum(f_speed, g_speed) * (far - near)) / 2)
        return flux - xp.roll(flux, 1, axis)

    return (q - 0.05 * (outflow(1) + outflow(2)),)


def conductances(lib: Library, sources: Any, k: Any) -> Any:
    at = shifts(lib, k)
    faces = [2 * k * at(*axis) / (k + at(*axis)) for axis in AXES]
    behind = (shifts(lib, face)(*(-n for n in axis)) for face, axis in zip(faces, AXES, strict=True))
    return 0 * k, sources, 0.1 + sum(faces) + sum(behind), *faces


@application(
    inputs=lambda d, h, w: {"sources": noise((d, h, w)) - 1, "k": noise((d, h, w), seed=1)},
    cpu=(140, 140, 140),
    gpu=(320, 320, 320),
    steps=8,
    start=conductances,
    tolerance=1e-3,
)
def porous_flow(lib: Library, u: Any, r: Any, diagonal: Any, *faces: Any) -> Any:
    p = r / diagonal
    at, applied = shifts(lib, p), diagonal * p
    for face, axis in zip(faces, AXES, strict=True):
        back = [-n for n in axis]
        applied = applied - face * at(*axis) - shifts(lib, face)(*back) * at(*back)
    rate = (p * r).sum() / (p * applied).sum()
    return u + rate * p, r - rate * applied, diagonal, *faces


def trapped_wave(h: int, w: int) -> dict[str, Any]:
    y, x = (np.linspace(-2, 2, n, dtype="f4") for n in (h, w))
    ky, kx = (2 * np.pi * np.fft.fftfreq(n).astype("f4") for n in (h, w))
    return {"a": noise((h, w)), "trap": y[:, None] ** 2 + x**2, "energy": (ky[:, None] ** 2 + kx**2) / 2}


@application(
    inputs=trapped_wave,
    cpu=(512, 512),
    gpu=(4096, 4096),
    steps=6,
    start=lambda lib, a, trap, energy: (a * a, a + 0j, trap, lib.xp.exp(-0.1j * energy)),
    peers=NO_LOOPS,
)
def condensate(lib: Library, _: Any, wave: Any, trap: Any, drift: Any) -> Any:
    moved = lib.fft.ifft2(lib.fft.fft2(wave) * drift)
    density = moved.real**2 + moved.imag**2
    angle = 0.1 * (trap + density)
    return density, moved * (lib.xp.cos(angle) - 1j * lib.xp.sin(angle)), trap, drift


def speech(frames: int) -> dict[str, Any]:
    edges = 22.4 * np.expm1(np.linspace(0, np.log1p(256 / 22.4), 66))
    bank = np.stack([np.interp(np.arange(257), edges[k : k + 3], [0, 1, 0]) for k in range(64)], 1)
    return {
        "a": noise(128 * (frames + 3)) - 1,
        "window": np.hanning(512).astype("f4"),
        "bank": bank.astype("f4"),
    }


@application(inputs=speech, cpu=(12_000,), gpu=(200_000,), peers=NO_LOOPS)
def mel_spectrogram(lib: Library, a: Any, window: Any, bank: Any) -> Any:
    hops = a.reshape(-1, 128)
    terms = lib.fft.rfft(lib.xp.concatenate([hops[k : len(hops) - 3 + k] for k in range(4)], 1) * window)
    return lib.xp.log((terms.real**2 + terms.imag**2) @ bank + 0.1)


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


DAUBECHIES = [
    (0.48296291, 0.8365163, 0.22414387, -0.12940952),
    (-0.12940952, -0.22414387, 0.8365163, -0.48296291),
]


@application(inputs=plane, cpu=(4000, 4000), gpu=(8000, 8000), multiple=8)
def wavelet_denoise(lib: Library, a: Any) -> Any:
    xp = lib.xp

    def split(whole: Any, axis: int) -> list[Any]:
        halves = [whole[:, k::2] if axis else whole[k::2] for k in (0, 1)]
        taps = [*halves, *(xp.roll(half, -1, axis) for half in halves)]
        return [sum(weight * tap for weight, tap in zip(row, taps, strict=True)) for row in DAUBECHIES]

    def joined(bands: list[Any], axis: int) -> Any:
        pairs = list(zip(DAUBECHIES, bands, strict=True))
        halves = [
            sum(row[k] * band + row[k + 2] * xp.roll(band, 1, axis) for row, band in pairs) for k in (0, 1)
        ]
        return lib.stored(xp.stack(halves, axis + 1).reshape(len(bands[0]) * (2 - axis), -1))

    def cleaned(level: Any, deeper: int) -> Any:
        smooth, *details = lib.stored([band for half in split(level, 1) for band in split(half, 0)])
        bands = [
            cleaned(smooth, deeper - 1) if deeper else smooth,
            *(it - xp.clip(it, -0.2, 0.2) for it in details),
        ]
        return joined([joined(bands[:2], 0), joined(bands[2:], 0)], 1)

    return cleaned(a, 2)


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
    peers=NO_TORCH,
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


def crystal(d: int, h: int, w: int) -> dict[str, Any]:
    """A shaken cubic lattice. Each atom lists those up to two spacings away."""
    steps = np.array([step for step in product(range(-2, 3), repeat=3) if 0 < np.dot(step, step) <= 4], "i4")
    z, y, x = ((np.arange(n, dtype="i4")[:, None] + steps[:, axis]) % n for axis, n in enumerate((d, h, w)))
    places = np.indices((d, h, w), "f4").reshape(3, -1).T
    return {
        "p": np.ascontiguousarray(places + noise(places.shape) / 5),
        "near": ((z[:, None, None] * h + y[:, None]) * w + x).reshape(-1, 32),
        "box": np.array([d, h, w], "f4"),
    }


@application(inputs=crystal, cpu=(80, 80, 80), gpu=(144, 144, 144))
def neighbour_forces(lib: Library, p: Any, near: Any, box: Any) -> Any:
    apart = [p[:, c, None] - p[:, c][near] for c in range(3)]
    d = [along - box[c] * lib.xp.round(along / box[c]) for c, along in enumerate(apart)]
    r2 = d[0] ** 2 + d[1] ** 2 + d[2] ** 2
    s = 1 / r2**3
    push = 24 * s * (2 * s - 1) / r2 * lib.xp.clip(1 - r2 / 4.5, 0, None)
    return lib.xp.stack([(push * along).sum(1) for along in d], 1)


@application(
    inputs=lambda n: {"current": 150 * noise(n)},
    cpu=(100_000,),
    gpu=(2_000_000,),
    steps=200,
    start=lambda lib, current: (0 * current - 60, 0 * current, current),
)
def neurons(lib: Library, v: Any, gate: Any, current: Any) -> Any:
    calcium, settled = (1 + lib.xp.tanh((v + 1.2) / 18)) / 2, (1 + lib.xp.tanh((v - 2) / 30)) / 2
    flow = current - 2 * (v + 60) - 4.4 * calcium * (v - 120) - 8 * gate * (v + 84)
    return v + 0.005 * flow, gate + 0.004 * (settled - gate) * lib.xp.cosh((v - 2) / 60), current


@application(
    inputs=lambda n, length: {
        "symbols": noise((n, length), "u1"),
        "moves": -3 * noise((16, 16), seed=1),
        "emits": -5 * noise((256, 16), seed=2),
    },
    cpu=(12_000, 400),
    gpu=(130_000, 400),
    steps=lambda n, length: length,
    start=lambda lib, symbols, moves, emits: (
        lib.xp.zeros((len(symbols), 16), "f4"),
        symbols.T,
        moves,
        emits,
        0,
    ),
    peers=NO_TORCH,
)
def viterbi(lib: Library, best: Any, symbols: Any, moves: Any, emits: Any, t: Any) -> Any:
    return (best[:, :, None] + moves).max(1) + emits[symbols[t]], symbols, moves, emits, t + 1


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


@application(
    inputs=lambda n, h, w: {
        "a": noise((n, h, w, 64)) - 0.8,
        "gain": noise(64, seed=1) - 0.6,
        "bias": noise(64, seed=2) - 1,
    },
    cpu=(32, 112, 112),
    gpu=(160, 112, 112),
    multiple=2,
)
def norm_and_pool(lib: Library, a: Any, gain: Any, bias: Any) -> Any:
    mean, square = a.mean((0, 1, 2)), (a * a).mean((0, 1, 2))
    at, top = shifts(lib, a, (0, 1, 1, 0)), 0 * bias
    scale = gain / lib.xp.sqrt(square - mean**2 + 1e-5)
    for j, i in product(range(-1, 2), range(-1, 2)):
        top = lib.xp.maximum(top, (at(0, j, i)[:, ::2, ::2] - mean) * scale + bias)
    return top


@application(
    inputs=lambda n: {
        "u": noise((n, 8, 8, 8)),
        "g": noise((6, n, 8, 8, 8), seed=1),
        "d": noise((8, 8), seed=2) - 1,
    },
    cpu=(10_000,),
    gpu=(50_000,),
)
def spectral_elements(lib: Library, u: Any, g: Any, d: Any) -> Any:
    def along(axis: int, matrix: Any, values: Any) -> Any:
        lines = values.swapaxes(axis, 3)
        total: Any = sum(lines[..., k, None] * matrix[:, k] for k in range(8))
        return total.swapaxes(axis, 3)

    ux, uy, uz = (along(axis, d, u) for axis in (3, 2, 1))
    fx, fy, fz = lib.stored(
        [g[i] * ux + g[j] * uy + g[k] * uz for i, j, k in ((0, 1, 2), (1, 3, 4), (2, 4, 5))]
    )
    return along(3, d.T, fx) + along(2, d.T, fy) + along(1, d.T, fz)


@application(
    inputs=lambda n, m: {
        "a": noise((n, m)),
        "first_left": noise((n, 16), seed=1) / 4,
        "first_right": noise((16, m), seed=2) / 4,
    },
    cpu=(3000, 2000),
    gpu=(12_000, 8000),
    steps=3,
    start=lambda lib, a, left, right: (right, left, a),
)
def factorise(lib: Library, right: Any, left: Any, a: Any) -> Any:
    left = left * ((a / (left @ right)) @ right.T) / right.sum(1)
    return right * (left.T @ (a / (left @ right))) / left.sum(0)[:, None], left, a
