"""The held-out applications' sizes, inputs and formulas."""

import math
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts

from applications import application
from applications.fields import AXES, IN

NO_TORCH = ("c", "cuda", "jax")


@application(
    inputs=lambda h, w: {"a": noise((h, w)), "bed": noise((h, w), seed=1)},
    cpu=(1500, 1500),
    gpu=(4096, 4096),
    steps=12,
)
def glacier(lib: Library, ice: Any, bed: Any) -> Any:
    top = bed + ice
    sx, sy = top[:, 1:] - top[:, :-1], top[1:] - top[:-1]
    thick = (ice[:-1, :-1] + ice[:-1, 1:] + ice[1:, :-1] + ice[1:, 1:]) / 4
    ease = lib.stored(0.005 * thick**5 * ((sx[:-1] + sx[1:]) ** 2 + (sy[:, :-1] + sy[:, 1:]) ** 2) / 4)
    qx, qy = (ease[:-1] + ease[1:]) / 2 * sx[IN], (ease[:, :-1] + ease[:, 1:]) / 2 * sy[:, IN]
    gain = qx[:, 1:] - qx[:, :-1] + qy[1:] - qy[:-1] + lib.xp.clip(0.05 * (top[IN, IN] - 2), None, 0.01)
    return lib.put(ice, (IN, IN), lib.xp.clip(ice[IN, IN] + gain, 0, None)), bed


def unit_spins(d: int, h: int, w: int) -> dict[str, Any]:
    a = noise((d, h, w, 3)) - np.array([1, 1, 0.4], "f4")
    return {"a": a / np.linalg.norm(a, axis=3, keepdims=True)}


@application(inputs=unit_spins, cpu=(64, 160, 160), gpu=(128, 400, 400), steps=8, peers=NO_TORCH)
def micromagnet(lib: Library, m: Any) -> Any:
    at = shifts(lib, m, (1, 1, 1, 0))
    exchange = sum(at(*axis) + at(*(-n for n in axis)) for axis in AXES) - 6 * m
    field = lib.stored(exchange + np.array([0, 0, 0.4], "f4") * m + np.array([0.1, 0.2, 0], "f4"))
    torque = lib.xp.cross(m, field)
    moved = m - 0.04 * (torque + 0.5 * lib.xp.cross(m, torque))
    return (moved / lib.xp.sqrt((moved**2).sum(3, keepdims=True)),)


def at_rest(lib: Library, eta: Any, weight: Any) -> Any:
    u, v = lib.pad(0 * eta[:, 1:], (0, 1), "constant"), lib.pad(0 * eta[1:], (1, 0), "constant")
    return 0 * eta, u, v, 0 * eta[:, 1:], 0 * eta[1:], eta, weight


@application(
    inputs=lambda h, w: {"eta": noise((h, w)), "weight": noise((h, w), seed=1) - 1},
    cpu=(1000, 1000),
    gpu=(3000, 3000),
    steps=12,
    start=at_rest,
)
def stokes_flow(lib: Library, p: Any, u: Any, v: Any, du: Any, dv: Any, eta: Any, weight: Any) -> Any:
    eta_x, eta_y = (eta[:, :-1] + eta[:, 1:]) / 2, (eta[:-1] + eta[1:]) / 2
    exx, eyy = u[:, 1:] - u[:, :-1], v[1:] - v[:-1]
    p = p - 0.3 * eta * (exx + eyy)
    sxx, syy = (2 * eta * (e - (exx + eyy) / 3) - p for e in (exx, eyy))
    shear = (eta_x[:-1] + eta_x[1:]) / 2 * (u[1:, IN] - u[:-1, IN] + v[IN, 1:] - v[IN, :-1])
    sxx, syy, sxy = lib.stored((sxx, syy, lib.pad(shear, 1, "constant")))
    du = 0.9 * du + sxx[:, 1:] - sxx[:, :-1] + sxy[1:, IN] - sxy[:-1, IN]
    dv = 0.9 * dv + syy[1:] - syy[:-1] + sxy[IN, 1:] - sxy[IN, :-1] + (weight[:-1] + weight[1:]) / 2
    u, v = (
        u + lib.pad(0.1 * du / eta_x, (0, 1), "constant"),
        v + lib.pad(0.1 * dv / eta_y, (1, 0), "constant"),
    )
    return p, u, v, du, dv, eta, weight


def scattered_sources(d: int, h: int, w: int) -> dict[str, Any]:
    """One place in five hundred is a source. The others start later than any front arrives."""
    return {"a": np.float32(20) * (noise((d, h, w)) > 0.502), "slowness": noise((d, h, w), seed=1)}


@application(inputs=scattered_sources, cpu=(150, 150, 150), gpu=(380, 380, 380), steps=10)
def eikonal(lib: Library, t: Any, slowness: Any) -> Any:
    xp, at = lib.xp, shifts(lib, t)
    tz, ty, tx = (xp.minimum(at(*axis), at(*(-n for n in axis))) for axis in AXES)
    low, high = xp.minimum(tz, ty), xp.maximum(tz, ty)
    first = xp.minimum(low, tx)
    p, q = xp.maximum(low, xp.minimum(high, tx)) - first, xp.maximum(high, tx) - first
    two = (p + xp.sqrt(xp.clip(2 * slowness**2 - p**2, 0, None))) / 2
    three = (p + q + xp.sqrt(xp.clip(3 * slowness**2 - p**2 - q**2 - (p - q) ** 2, 0, None))) / 3
    return xp.minimum(t, first + xp.where(p >= slowness, slowness, xp.where(q >= two, two, three))), slowness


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


@application(inputs=bent_pair, cpu=(1200, 1200), gpu=(4096, 4096), peers=NO_TORCH, tolerance=3e-4)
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


@application(
    inputs=lambda h, w: {"luma": noise((8, h, w), "u1"), "chroma": noise((8, h // 2, w // 2, 2), "u1", 1)},
    cpu=(1080, 1920),
    gpu=(2160, 3840),
    multiple=6,
    peers=NO_TORCH,
)
def video_to_tensor(lib: Library, luma: Any, chroma: Any) -> Any:
    def shrunk(a: Any) -> Any:
        a = lib.xp.stack([2 * a[:, ::3] + a[:, 1::3], a[:, 1::3] + 2 * a[:, 2::3]], 2)
        a = lib.xp.stack([2 * a[..., ::3] + a[..., 1::3], a[..., 1::3] + 2 * a[..., 2::3]], 4)
        return a.reshape(8, 2 * luma.shape[1] // 3, -1) / 9

    blue, red = (lib.cast(chroma[..., c].repeat(2, 1).repeat(2, 2), "float32") - 128 for c in (0, 1))
    light, tints = (
        1.164 * (lib.cast(luma, "float32") - 16),
        (1.793 * red, -0.213 * blue - 0.533 * red, 2.112 * blue),
    )
    planes = zip(tints, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), strict=True)
    return lib.xp.stack(
        [(shrunk(lib.xp.clip(light + tint, 0, 255)) / 255 - mean) / spread for tint, mean, spread in planes],
        1,
    )


def channels_and_delays(trials: int, length: int) -> dict[str, Any]:
    """A delay grows with the square of the wavelength, up to 512 samples."""
    lag = np.linspace(1.5, 1.2, 256) ** -2 - 1.5**-2
    delays = np.round(np.linspace(0, 512, trials)[:, None] * lag / lag[-1])
    return {"a": noise((256, length + 519), "u1"), "delays": delays.astype("i4")}


@application(inputs=channels_and_delays, cpu=(100, 20_000), gpu=(500, 100_000), peers=NO_TORCH)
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


def monthly_maps(h: int, w: int) -> dict[str, Any]:
    """Weather, seasons and a slow warming."""
    month = np.arange(360, dtype="f4")[:, None, None]
    return {"a": noise((360, h, w)) + (2 * np.sin(month * (math.pi / 6)) + month / 1000)}


@application(inputs=monthly_maps, cpu=(240, 480), gpu=(600, 1200))
def climate_trends(lib: Library, a: Any) -> Any:
    years, time = a.reshape(30, 12, *a.shape[1:]), lib.arange(360)[:, None, None] - 179.5
    anomaly, span = (years - years.mean(0)).reshape(a.shape), (time**2).sum()
    slope = (time * anomaly).sum(0) / span
    residual = anomaly - slope * time
    scatter = (residual**2).sum(0)
    memory = (residual[:-1] * residual[1:]).sum(0) / scatter
    return slope / lib.xp.sqrt(scatter / (360 * (1 - memory) / (1 + memory) - 2) / span)


def floats_in_eddies(n: int) -> dict[str, Any]:
    y, x = np.indices((256, 256), "f4") * (4 * math.pi / 255)
    eddies = np.stack([np.sin(y) * np.cos(x), -np.cos(y) * np.sin(x)], 2)
    return {
        "places": 255 * (noise((n, 2)) - 0.5),
        "currents": 3 * eddies + (noise(eddies.shape, seed=1) - 1) / 4,
    }


@application(inputs=floats_in_eddies, cpu=(500_000,), gpu=(10_000_000,), steps=3, peers=NO_TORCH)
def drifters(lib: Library, p: Any, currents: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    def flow(at: Any) -> Any:
        parts = [map_coordinates(currents[..., c], list(at.T), 1, "nearest") for c in (0, 1)]
        return lib.stored(lib.xp.stack(parts, 1))

    k1 = flow(p)
    k2 = flow(p + k1 / 2)
    k3 = flow(p + k2 / 2)
    return p + (k1 + 2 * k2 + 2 * k3 + flow(p + k3)) / 6, currents


def items_to_pack(count: int, capacity: int) -> dict[str, Any]:
    """Together they weigh twice as much as fits."""
    generator = np.random.default_rng(0)
    return {
        "empty": np.zeros(capacity, "i4"),
        "weights": generator.integers(1, 4 * capacity // count, count, "i4"),
        "worths": generator.integers(1, 1000, count, "i4"),
    }


@application(
    inputs=items_to_pack,
    cpu=(300, 500_000),
    gpu=(300, 10_000_000),
    steps=lambda count, capacity: count,
    start=lambda lib, *given: (*given, 0),
    peers=NO_TORCH,
    tolerance=0,
)
def knapsack(lib: Library, best: Any, weights: Any, worths: Any, t: Any) -> Any:
    taken = lib.xp.maximum(best, lib.xp.roll(best, weights[t]) + worths[t])
    return lib.xp.where(lib.arange(len(best)) >= weights[t], taken, best), weights, worths, t + 1


def visits_and_weights(n: int) -> dict[str, Any]:
    shapes = {"tables": (8, 10_000, 32), "bottom": (16, 32), "top": (68, 64), "last": (64,)}
    weights = {
        name: (noise(shape, seed=seed) - 1) / 2 for seed, (name, shape) in enumerate(shapes.items(), 2)
    }
    return {"a": noise((n, 16)), "ids": noise((n, 8, 10), "i4", 1) % 10_000, **weights}


@application(inputs=visits_and_weights, cpu=(80_000,), gpu=(600_000,), peers=NO_TORCH)
def recommender(lib: Library, a: Any, ids: Any, tables: Any, bottom: Any, top: Any, last: Any) -> Any:
    xp, (later, earlier) = lib.xp, np.tril_indices(9, -1)
    dense, bags = xp.maximum(a @ bottom, 0), sum(tables[lib.arange(8), ids[..., k]] for k in range(10))
    vectors = xp.concatenate([dense[:, None], bags], 1)
    features = xp.concatenate([dense, (vectors @ vectors.swapaxes(1, 2))[:, later, earlier]], 1)
    return 1 / (1 + xp.exp(-xp.maximum(features @ top, 0) @ last))


def picture_and_filters(h: int, w: int) -> dict[str, Any]:
    shapes = {"a": (h, w), "first": (16, 5, 5), "second": (8, 16, 3, 3), "third": (4, 8, 3, 3)}
    return {name: noise(shape, seed=seed) - 1 for seed, (name, shape) in enumerate(shapes.items())}


@application(inputs=picture_and_filters, cpu=(540, 960), gpu=(2160, 3840), peers=NO_TORCH)
def super_resolution(lib: Library, a: Any, first: Any, second: Any, third: Any) -> Any:
    from jax.lax import conv

    wide = lib.xp.maximum(conv(a[None, None], first[:, None], (1, 1), "SAME"), 0)
    narrow = lib.xp.maximum(conv(wide, second, (1, 1), "SAME"), 0)
    phases = conv(narrow, third, (1, 1), "SAME").reshape(2, 2, *a.shape)
    return phases.transpose(2, 0, 3, 1).reshape(2 * len(a), -1)
