"""Applications on rows of numbers: products, all pairs, paths, clusters and fits."""

import math
from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library

from applications import application


def banded_matrix(n: int) -> dict[str, Any]:
    """Rows of 4 to 28 terms, within 2,000 columns of the diagonal."""
    generator = np.random.default_rng(0)
    lengths = generator.integers(4, 29, n)
    rows = np.repeat(np.arange(n, dtype="i4"), lengths)
    columns = (rows + generator.integers(-2000, 2000, rows.size, "i4")) % n
    return {
        "v": noise(n),
        "starts": np.cumsum(np.r_[0, lengths], dtype="i4"),
        "columns": columns,
        "values": noise(rows.size, seed=1),
    }


@application(inputs=banded_matrix, cpu=(500_000,), gpu=(3_000_000,), peers=("c", "cuda", "jax"))
def sparse_product(lib: Library, v: Any, starts: Any, columns: Any, values: Any) -> Any:
    from jax.experimental.sparse import BCSR

    return BCSR((values, columns, starts), shape=(len(v), len(v))) @ v


@application(
    inputs=lambda n: {"p": noise((n, 3)), "mass": noise(n, seed=1)}, cpu=(6000,), gpu=(32768,), degree=2
)
def n_body(lib: Library, p: Any, mass: Any) -> Any:
    d = [p[None, :, axis] - p[:, None, axis] for axis in range(3)]
    strength = mass * (d[0] ** 2 + d[1] ** 2 + d[2] ** 2 + 0.01) ** -1.5
    return lib.xp.stack([(along * strength).sum(1) for along in d], 1)


@application(
    inputs=lambda n: {"p": noise((n, 8))},
    cpu=(400_000,),
    gpu=(4_000_000,),
    steps=5,
    start=lambda lib, p: (p[:16] + 0, p),
    tolerance=3e-3,
)
def k_means(lib: Library, centres: Any, p: Any) -> Any:
    nearest = ((p[:, None] - centres) ** 2).sum(2).argmin(1)
    member = lib.cast(nearest[:, None] == lib.arange(16), "float32")
    return member.T @ p / member.sum(0)[:, None], p


@application(
    inputs=lambda n: {name: noise(n, seed=seed) for seed, name in enumerate(["price", "strike", "years"])},
    cpu=(8_000_000,),
    gpu=(50_000_000,),
)
def black_scholes(lib: Library, price: Any, strike: Any, years: Any) -> Any:
    spread = 0.3 * lib.xp.sqrt(years)
    d1 = (lib.xp.log(price / strike) + 0.065 * years) / spread
    held, owed = ((1 + lib.special.erf(d * 0.5**0.5)) / 2 for d in (d1, d1 - spread))
    return price * held - strike * lib.xp.exp(-0.02 * years) * owed


@application(inputs=lambda days, n: {"shocks": noise((days, n)) - 1}, cpu=(250, 60_000), gpu=(250, 400_000))
def monte_carlo(lib: Library, shocks: Any) -> Any:
    return lib.xp.clip((100 * lib.xp.exp((0.0002 + 0.05 * shocks).cumsum(0))).mean(0) - 100, 0, None)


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
    peers=("c", "cuda", "jax"),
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
    peers=("c", "cuda", "jax"),
)
def viterbi(lib: Library, best: Any, symbols: Any, moves: Any, emits: Any, t: Any) -> Any:
    return (best[:, :, None] + moves).max(1) + emits[symbols[t]], symbols, moves, emits, t + 1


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


@application(
    inputs=lambda n: {"a": noise((n, 64)), "query": noise(48, seed=1)},
    cpu=(80_000,),
    gpu=(1_000_000,),
    peers=("c", "cuda", "jax"),
)
def time_warping(lib: Library, a: Any, query: Any) -> Any:
    from jax.lax import scan

    series, far = a.T, lib.xp.full(len(a), 1e30, "f4")

    def cell(left: Any, given: Any) -> Any:
        miss, corner, above = given
        return (miss**2 + lib.xp.minimum(left, lib.xp.minimum(corner, above)),) * 2

    def row(above: Any, wanted: Any) -> Any:
        cells = scan(cell, far, (series - wanted, above[:-1], above[1:]), unroll=8)[1]
        return lib.xp.concatenate([far[None], cells]), None

    return lib.xp.sqrt(scan(row, lib.xp.stack([0 * far] + [far] * 64), query)[0][-1])


@application(
    inputs=lambda n, m: {"cost": noise((n, m)) + noise(m, seed=1)},
    cpu=(2000, 2000),
    gpu=(8000, 8000),
    steps=5,
    start=lambda lib, cost: (0 * cost[0], cost),
)
def sinkhorn(lib: Library, g: Any, cost: Any) -> Any:
    def soft_least(values: Any, axis: int) -> Any:
        top = lib.xp.amax(-20 * values, axis=axis, keepdims=True)
        return -0.05 * (top + lib.xp.log(lib.xp.exp(-20 * values - top).mean(axis=axis, keepdims=True)))

    return soft_least(cost - soft_least(cost - g, 1), 0)[0], cost


@application(
    inputs=lambda length, n: {
        "readings": noise((length, n)),
        "variances": noise((length, n), seed=1),
        "motion": np.array([[1, 0.1, 0.005], [0, 1, 0.1], [0, 0, 1]], "f4"),
    },
    cpu=(200, 80_000),
    gpu=(200, 500_000),
    peers=("c", "cuda", "jax"),
)
def kalman_filter(lib: Library, readings: Any, variances: Any, motion: Any) -> Any:
    from jax.lax import scan

    def moved(values: Any) -> Any:
        """The matrix times the first axis. Tracks lie along the last."""
        return lib.xp.stack([sum(motion[j, k] * values[k] for k in range(3)) for j in range(3)])

    def step(known: Any, given: Any) -> Any:
        (state, p), (reading, variance) = known, given
        guess, spread = moved(state), moved(moved(p).swapaxes(0, 1)).swapaxes(0, 1) + 0.01 * eye
        gain = spread[:, 0] / (spread[0, 0] + variance)
        state = guess + gain * (reading - guess[0])
        return (state, spread - gain[:, None] * spread[0]), state[0]

    eye, still = lib.xp.eye(3, dtype="f4")[..., None], lib.xp.zeros((3, readings.shape[1]), "f4")
    return scan(step, (still, eye + still), (readings, variances))[1]


@application(
    inputs=lambda n: {"start": 4 * (noise((n, 2)) - 1), "affinity": noise((n, n), seed=1) / n**2},
    cpu=(3000,),
    gpu=(12_000,),
    degree=2,
    steps=5,
)
def t_sne(lib: Library, p: Any, affinity: Any) -> Any:
    d = [p[:, None, axis] - p[None, :, axis] for axis in range(2)]
    close = 1 / (1 + d[0] ** 2 + d[1] ** 2)
    strength = (affinity - close / (close.sum() - len(p))) * close
    return p - len(p) * lib.xp.stack([(strength * along).sum(1) for along in d], 1), affinity


def clustered_points(n: int) -> dict[str, Any]:
    """The points belong to eight clusters in turn."""
    return {"p": 2 * (noise((n, 4)) - 1) + np.resize(4 * (noise((8, 4), seed=1) - 1), (n, 4))}


@application(
    inputs=clustered_points,
    cpu=(800_000,),
    gpu=(8_000_000,),
    steps=4,
    start=lambda lib, p: (p[:8] + 0, 0 * p[:8] + 1, 0 * p[:8, 0] + 0.125, p),
    tolerance=1e-3,
)
def gaussian_mixture(lib: Library, means: Any, variances: Any, shares: Any, p: Any) -> Any:
    scores = lib.xp.log(shares) - ((p[:, None] - means) ** 2 / variances + lib.xp.log(variances)).sum(2) / 2
    odds = lib.xp.exp(scores - lib.xp.amax(scores, axis=1, keepdims=True))
    belongs = odds / odds.sum(axis=1, keepdims=True)
    counts = belongs.sum(0)
    means, seconds = (belongs.T @ powers / counts[:, None] for powers in (p, p * p))
    return means, seconds - means**2 + 0.01, counts / len(p), p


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
    peers=("c", "cuda", "jax"),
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


@application(
    inputs=lambda n: {"a": noise((16, n)) - 0.8}, cpu=(600_000,), gpu=(3_000_000,), peers=("c", "cuda", "jax")
)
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
    peers=("c", "cuda", "jax"),
)
def heston(lib: Library, _: Any, growth: Any, variance: Any, state: Any) -> Any:
    first = state * np.uint32(1664525) + np.uint32(1013904223)
    second = first * np.uint32(1664525) + np.uint32(1013904223)
    v, angle = lib.xp.maximum(variance, 0), 2 * math.pi * (second >> 8) / 2**24
    reach = lib.xp.sqrt(-0.04 * v * lib.xp.log(((first >> 8) + 1) / 2**24))
    shock = reach * lib.xp.cos(angle)
    growth, tremor = growth + 0.02 * (0.03 - v / 2) + shock, 0.8 * reach * lib.xp.sin(angle) - 0.6 * shock
    return 100 * lib.xp.exp(growth), growth, variance + 0.04 * (0.09 - v) + 0.15 * tremor, second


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


@application(inputs=floats_in_eddies, cpu=(500_000,), gpu=(10_000_000,), steps=3, peers=("c", "cuda", "jax"))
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
    peers=("c", "cuda", "jax"),
    tolerance=0,
)
def knapsack(lib: Library, best: Any, weights: Any, worths: Any, t: Any) -> Any:
    taken = lib.xp.maximum(best, lib.xp.roll(best, weights[t]) + worths[t])
    return lib.xp.where(lib.arange(len(best)) >= weights[t], taken, best), weights, worths, t + 1
