"""The held-out applications' sizes, inputs and formulas."""

import math
from itertools import permutations
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import shifts

from applications import application

NO_TORCH = ("c", "cuda", "jax")


def source_and_links(times: int, n: int) -> dict[str, Any]:
    """The links are random, and about as large as unitary ones."""
    shapes = {"source": (times, n, n, n, 6), "links": (4, times, n, n, n, 3, 6)}
    return {
        name: (noise(shape, seed=seed) - 1).view("c8") for seed, (name, shape) in enumerate(shapes.items())
    }


@application(inputs=source_and_links, cpu=(24, 16), gpu=(48, 32), degree=4, peers=NO_TORCH)
def lattice_quarks(lib: Library, source: Any, links: Any) -> Any:
    xp, q, places = lib.xp, source, lib.xp.indices(source.shape, sparse=True)
    for _ in range(4):
        hops = 0
        for mu in range(4):
            forward = (links[mu] * xp.roll(q, -1, mu)[..., None, :]).sum(-1)
            back = (links[mu].conj() * q[..., None]).sum(-2)
            hops += (1 - 2 * (sum(places[:mu]) % 2)) * (forward - xp.roll(back, 1, mu))
        q = lib.stored(source - 0.25 * hops)
    return (q.real**2 + q.imag**2).sum(-1)


def moist_air(h: int, w: int) -> dict[str, Any]:
    """From half saturated to half as much again. Pressure is in hPa."""
    height = 200 * np.arange(40, dtype="f4")[:, None, None]
    rain, cloud, humidity, warmth = (noise((40, h, w), seed=seed) for seed in range(4))
    heat, pressure = 299 - 0.0065 * height + warmth, 1000 * np.exp(-height / 8000)
    return {
        "rain": rain / 1000,
        "cloud": cloud / 1000,
        "vapour": humidity * 3.8 / pressure * np.exp(17.27 * (heat - 273) / (heat - 36)),
        "heat": heat,
        "density": 1.16 * np.exp(-height / 10_000),
        "pressure": pressure,
    }


@application(inputs=moist_air, cpu=(160, 160), gpu=(700, 700), steps=4)
def warm_rain(lib: Library, qr: Any, qc: Any, qv: Any, t: Any, density: Any, pressure: Any) -> Any:
    xp, air = lib.xp, 0.001 * density
    flux = lib.stored(36.34 * (air * qr) ** 1.1364 * xp.sqrt(density[0] / density))
    inflow = lib.pad(flux, (1, 0, 0), "constant")[2:] - flux
    left = (qc - 0.005 * xp.clip(qc - 0.001, 0, None)) / (1 + 11 * qr**0.875)
    wet = xp.clip(qr + qc - left + 0.025 * inflow / air, 0, None)
    full = 3.8 / pressure * xp.exp(17.27 * (t - 273) / (t - 36))
    excess = (qv - full) / (1 + full * 1.02e7 / (t - 36) ** 2)
    rate = (1.6 + 124.9 * (air * wet) ** 0.2046) * (air * wet) ** 0.525 / (2.55e6 / (pressure * full) + 5.4e5)
    most = xp.minimum(xp.clip(-excess - left, 0, None), wet)
    dried = xp.minimum(5 * rate * xp.clip(full - qv, 0, None) / (air * full), most)
    condensed = xp.maximum(excess, -left)
    qv, t = xp.clip(qv - condensed + dried, 0, None), t + 2492.5 * (condensed - dried)
    return wet - dried, left + condensed, qv, t, density, pressure


def dented_block(n: int) -> dict[str, Any]:
    """Each of n x n x n unit cubes is cut into six tetrahedra, and each node is moved a little."""
    rest = np.indices((n + 1,) * 3, "f4").reshape(3, -1).T
    paths = np.array([np.cumsum([(0, 0, 0), *steps], 0) for steps in permutations(np.eye(3, dtype=int))])
    firsts = np.arange(len(rest), dtype="i4").reshape((n + 1,) * 3)[:-1, :-1, :-1]
    offsets = (paths @ [(n + 1) ** 2, n + 1, 1]).astype("i4")
    return {
        "places": (noise(rest.shape) - 1) / 4 + np.ascontiguousarray(rest),
        "corners": (firsts.reshape(-1, 1, 1) + offsets).reshape(-1, 4),
        "inverse": np.tile(np.linalg.inv(paths[:, 1:].swapaxes(1, 2)).astype("f4"), (n**3, 1, 1)),
        "volume": np.full(6 * n**3, 1 / 6, "f4"),
    }


@application(inputs=dented_block, cpu=(56,), gpu=(110,), degree=3, peers=NO_TORCH)
def soft_body(lib: Library, places: Any, corners: Any, inverse: Any, volume: Any) -> Any:
    def times(a: Any, b: Any) -> Any:
        return sum(a[:, :, k, None] * b[:, None, k] for k in range(3))

    xp, unit, points = lib.xp, lib.xp.eye(3), places[corners]
    f = times((points[:, 1:] - points[:, :1]).swapaxes(1, 2), inverse)
    strain = (times(f.swapaxes(1, 2), f) - unit) / 2
    piola = times(f, 2 * strain + 1.5 * xp.trace(strain, 0, 1, 2)[:, None, None] * unit)
    pulls = -volume[:, None, None] * times(inverse, piola.swapaxes(1, 2))
    return xp.zeros_like(places).at[corners].add(xp.concatenate([-pulls.sum(1, keepdims=True), pulls], 1))


def positive_systems(n: int) -> dict[str, Any]:
    halves = (noise((n, 8, 8)) - 1) / 2
    return {"a": halves + halves.swapaxes(1, 2) + 4 * np.eye(8, dtype="f4"), "b": noise((n, 8), seed=1)}


@application(inputs=positive_systems, cpu=(300_000,), gpu=(3_000_000,))
def cholesky_solve(lib: Library, a: Any, b: Any) -> Any:
    columns: list[Any] = []  # each from its diagonal down
    x: list[Any] = []
    for j in range(8):
        column = a[:, j:, j] - sum(columns[k][:, j - k :] * columns[k][:, j - k, None] for k in range(j))
        columns.append(lib.stored(column / lib.xp.sqrt(column[:, :1])))
        x.append((b[:, j] - sum(columns[k][:, j - k] * x[k] for k in range(j))) / columns[j][:, 0])
    for j in range(7, -1, -1):
        x[j] = lib.stored(
            (x[j] - sum(columns[j][:, k - j] * x[k] for k in range(j + 1, 8))) / columns[j][:, 0]
        )
    return lib.xp.stack(x, 1)


def diffraction_picture(h: int, w: int) -> dict[str, Any]:
    """The beam meets the detector off its centre, and one pixel in fifty is bad."""
    y, x = np.linspace(-0.8, 1, h, dtype="f4")[:, None], np.linspace(-0.9, 1.1, w, dtype="f4")
    angle = np.arctan(np.hypot(y, x))
    return {
        "counts": (1000 * (2 + np.sin(90 * angle)) * noise((h, w))).astype("u2"),
        "good": (noise((h, w), seed=1) > 0.52).astype("u1"),
        "angle": angle,
    }


@application(inputs=diffraction_picture, cpu=(3000, 3000), gpu=(8000, 8000), peers=NO_TORCH)
def powder_rings(lib: Library, counts: Any, good: Any, angle: Any) -> Any:
    xp, slant, rings = lib.xp, lib.xp.cos(angle), lib.cast(angle * 1024, "int32")
    signal = xp.where(good, counts / (slant**3 * (1 + slant**2) / 2), 0)
    totals, pixels = (xp.zeros(1024).at[rings].add(part) for part in (signal, lib.cast(good, "float32")))
    return totals / xp.maximum(pixels, 1)


def noisy_ridges(h: int, w: int) -> dict[str, Any]:
    y, x = np.arange(h, dtype="f4")[:, None], np.arange(w, dtype="f4")
    return {"a": np.sin(x / 2 + 20 * np.sin(y / 40)) / 2 + noise((h, w))}


@application(inputs=noisy_ridges, cpu=(1200, 1600), gpu=(4096, 4096), steps=5)
def coherence_diffusion(lib: Library, u: Any) -> Any:
    def blurred(a: Any) -> Any:
        for dy, dx in ((1, 0), (0, 1)):
            at = shifts(lib, a, (2 * dy, 2 * dx))
            a = lib.stored(sum(math.comb(4, k + 2) / 16 * at(k * dy, k * dx) for k in range(-2, 3)))
        return a

    xp, at = lib.xp, shifts(lib, u)
    gx, gy = (at(0, 1) - at(0, -1)) / 2, (at(1, 0) - at(-1, 0)) / 2
    jxx, jxy, jyy = blurred(gx * gx), blurred(gx * gy), blurred(gy * gy)
    coherence = (jxx - jyy) ** 2 + 4 * jxy**2 + 1e-7
    along = 0.495 * xp.exp(-5e-6 / coherence)
    cosine, sine = (jxx - jyy) / xp.sqrt(coherence), 2 * jxy / xp.sqrt(coherence)
    fx = shifts(lib, lib.stored((0.01 + along * (1 - cosine)) * gx - along * sine * gy))
    fy = shifts(lib, lib.stored((0.01 + along * (1 + cosine)) * gy - along * sine * gx))
    return (u + 0.1 * (fx(0, 1) - fx(0, -1) + fy(1, 0) - fy(-1, 0)),)


def ragged_strokes(h: int, w: int) -> dict[str, Any]:
    y, x = np.arange(h, dtype="f4")[:, None], np.arange(w, dtype="f4")
    return {"a": (np.sin(x / 4 + 5 * np.sin(y / 23)) + noise((h, w)) / 3 > 0.3).astype("u1")}


@application(inputs=ragged_strokes, cpu=(3500, 5000), gpu=(7000, 7000), steps=6, tolerance=0)
def thinning(lib: Library, mask: Any) -> Any:
    for side in range(2):
        at = shifts(lib, mask, 1, "constant")
        ring = [at(-1, 0), at(-1, 1), at(0, 1), at(1, 1), at(1, 0), at(1, -1), at(0, -1), at(-1, -1)]
        north, east, south, west = ring[::2]
        around, rises = sum(ring), sum(lib.cast(ring[k - 1] < ring[k], "uint8") for k in range(8))
        inside = north & west & (east | south) if side else east & south & (north | west)
        mask = lib.stored(
            mask & lib.cast((around < 2) | (around > 6) | (rises != 1) | (inside == 1), "uint8")
        )
    return (mask,)


@application(
    inputs=lambda h, w: {"a": noise((h, w, 3), "u1")}, cpu=(2160, 3840), gpu=(6000, 8000), tolerance=0
)
def kuwahara(lib: Library, a: Any) -> Any:
    def summed(b: Any) -> Any:
        b = b[:-3] + b[1:-2] + b[2:-1] + b[3:]
        return b[:, :-3] + b[:, 1:-2] + b[:, 2:-1] + b[:, 3:]

    def light(b: Any) -> Any:
        return b[..., :1] + b[..., 1:2] + b[..., 2:]

    xp, p, (h, w, _) = lib.xp, lib.cast(lib.pad(a, (3, 3, 0), "edge"), "int32"), a.shape
    sums = lib.stored(summed(p))
    spread = lib.stored(16 * summed(light(p) ** 2) - light(sums) ** 2)
    least, colour = spread[:h, :w], sums[:h, :w]
    for y, x in ((0, 3), (3, 0), (3, 3)):
        other = spread[y : y + h, x : x + w]
        least, colour = xp.minimum(other, least), xp.where(other < least, sums[y : y + h, x : x + w], colour)
    return lib.cast((colour + 8) // 16, "uint8")


def view_and_balls(h: int, w: int) -> dict[str, Any]:
    return {
        "across": np.linspace(-0.6, 0.6, w, dtype="f4"),
        "down": np.linspace(-0.4, 0.4, h, dtype="f4"),
        "centres": (noise((16, 3)) - 1) * np.array([6, 4, 3], "f4") + np.array([0, 0, 5], "f4"),
        "radii": 0.7 * noise(16, seed=1),
        "colours": noise((16, 3), seed=2) - 0.5,
    }


@application(inputs=view_and_balls, cpu=(1440, 2560), gpu=(4320, 7680), tolerance=1e-3, outliers=1e-3)
def ray_tracer(lib: Library, across: Any, down: Any, centres: Any, radii: Any, colours: Any) -> Any:
    def dot(a: Any, b: Any) -> Any:
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

    xp, x, y, sun = lib.xp, across[None, :, None], down[:, None, None], (0.48, -0.64, -0.6)
    rays = [aim / xp.sqrt(x**2 + y**2 + 1) for aim in (x, y, 1)]
    along = dot(rays, centres.T)
    room = along**2 - dot(centres.T, centres.T) + radii**2
    reach = xp.where(room > 0, along - xp.sqrt(xp.clip(room, 0, None)), 100)
    depth, ball = xp.amin(reach, 2)[..., None], xp.argmin(reach, 2)[..., None]
    apart = [centres[:, c] - rays[c] * depth for c in range(3)]
    along = dot(apart, sun)
    shaded = ((along > 0) & (along**2 + radii**2 > dot(apart, apart))).any(2)[..., None]
    facing = dot([rays[c] * depth - centres[ball, c] for c in range(3)], sun) / radii[ball]
    light = 0.1 + xp.where(shaded, 0, xp.clip(facing, 0, None))
    return xp.where(depth < 100, colours[ball[..., 0]] * light, 0.5 + 0.2 * lib.arange(3))


def gliding_voice(frames: int) -> dict[str, Any]:
    """Two harmonics of a pitch between 100 and 300 Hz, and some noise."""
    time = np.arange(256 * (frames + 2)) / 16_000
    phase = 2 * math.pi * (200 * time + 100 * np.sin(time))
    return {"a": (np.sin(phase) + np.sin(2 * phase) / 2).astype("f4") + (noise(time.size) - 1) / 5}


@application(inputs=gliding_voice, cpu=(4000,), gpu=(40_000,), peers=NO_TORCH)
def pitch_tracker(lib: Library, a: Any) -> Any:
    from jax.lax import dynamic_slice_in_dim, scan

    def at_lag(_: None, lag: Any) -> Any:
        return None, ((frames[:, :512] - dynamic_slice_in_dim(frames, lag, 512, 1)) ** 2).sum(1)

    xp, hops, lags = lib.xp, a.reshape(-1, 256), lib.arange(256) + 1
    frames = xp.concatenate([hops[:-2], hops[1:-1], hops[2:]], 1)
    differences = scan(at_lag, None, lags)[1].T
    d = differences * lags / differences.cumsum(1)
    dip = xp.where((d[:, 1:-1] < 0.15) & (d[:, 1:-1] <= d[:, 2:]), -1, d[:, 1:-1]).argmin(1)
    before, lowest, after = lib.take(d, dip[:, None] + lib.arange(3), 1).T
    return 16_000 / (dip + 2 + (before - after) / (2 * (before - 2 * lowest + after)))


def noisy_words(n: int) -> dict[str, Any]:
    """The word of zeros, of whose bits one in twelve arrives wrong."""
    generator = np.random.default_rng(0)
    return {
        "heard": 4 + 2.9 * generator.standard_normal((n, 6, 256), np.float32),
        "turns": generator.integers(0, 256, (3, 6), "i4"),
    }


@application(
    inputs=noisy_words,
    cpu=(3000,),
    gpu=(30_000,),
    steps=5,
    start=lambda lib, heard, turns: (heard, lib.xp.zeros((len(heard), 3, 6, 256)), heard, turns),
    peers=NO_TORCH,
)
def ldpc_decoder(lib: Library, belief: Any, replies: Any, heard: Any, turns: Any) -> Any:
    xp, places, ring = lib.xp, lib.arange(6)[:, None], lib.arange(256)
    asked = lib.take(belief[:, None], (ring + turns[None, ..., None]) % 256, 3) - replies
    sizes, signs = abs(asked), xp.where(asked < 0, -1.0, 1.0)
    weakest = places == sizes.argmin(2, keepdims=True)
    least, second = sizes.min(2, keepdims=True), xp.where(weakest, math.inf, sizes).min(2, keepdims=True)
    replies = lib.stored(0.75 * signs.prod(2, keepdims=True) * signs * xp.where(weakest, second, least))
    return heard + lib.take(replies, (ring - turns[None, ..., None]) % 256, 3).sum(1), replies, heard, turns


def rows_and_trees(n: int) -> dict[str, Any]:
    return {
        "a": noise((n, 32)),
        "features": noise((64, 63), "i4", 1) % 32,
        "limits": noise((64, 63), seed=2),
        "leaves": (noise((64, 64), seed=3) - 1) / 2,
    }


@application(inputs=rows_and_trees, cpu=(100_000,), gpu=(1_500_000,))
def boosted_trees(lib: Library, a: Any, features: Any, limits: Any, leaves: Any) -> Any:
    rows, trees = lib.arange(len(a))[:, None], lib.arange(64)
    node = 0 * trees
    for _ in range(6):
        node = 2 * node + 1 + (a[rows, features[trees, node]] > limits[trees, node])
    return 1 / (1 + lib.xp.exp(-leaves[trees, node - 63].sum(1)))


def token_and_weights(d: int, f: int) -> dict[str, Any]:
    data = {"a": noise(d) - 1}
    for k, (rows, columns) in enumerate(((f, d), (f, d), (d, f))):
        data[f"packed{k}"] = noise((rows, columns // 32, 16), "u1", k + 1)
        data[f"scales{k}"] = (noise((rows, columns // 32, 1), seed=k + 4) - 1) / math.sqrt(columns)
    return data


@application(inputs=token_and_weights, cpu=(4096, 11_008), gpu=(8192, 28_672), multiple=32)
def quantised_layer(lib: Library, a: Any, *weights: Any) -> Any:
    def product(k: int, x: Any) -> Any:
        packed, scales, halves = weights[2 * k], weights[2 * k + 1], x.reshape(-1, 2, 16)
        low, high = lib.cast(packed & 15, "float32") - 8, lib.cast(packed >> 4, "float32") - 8
        return ((low * halves[:, 0] + high * halves[:, 1]) * scales).sum((1, 2))

    x = lib.stored(a / lib.xp.sqrt((a**2).mean() + 1e-6))
    gate = product(0, x)
    return a + product(2, lib.stored(gate / (1 + lib.xp.exp(-gate)) * product(1, x)))


def weights_and_moments(h: int, w: int) -> dict[str, Any]:
    return {
        "a": noise((h, w)) - 1,
        "gradient": noise((h, w), seed=1) - 1,
        "old_rows": noise(h, seed=2) / 20,
        "old_columns": noise(w, seed=3) / 20,
    }


@application(inputs=weights_and_moments, cpu=(4096, 4096), gpu=(8192, 12_288))
def adafactor(lib: Library, a: Any, gradient: Any, old_rows: Any, old_columns: Any) -> Any:
    xp, squares = lib.xp, gradient**2
    rows, columns = 0.8 * old_rows + 0.2 * squares.mean(1), 0.8 * old_columns + 0.2 * squares.mean(0)
    update = gradient / xp.sqrt(rows[:, None] / rows.mean()) / xp.sqrt(columns)
    rate = 0.1 * xp.clip(xp.sqrt((a**2).mean()), 0.001, None)
    return a - rate * update / xp.clip(xp.sqrt((update**2).mean()), 1, None)
