"""The held-out applications' sizes, inputs and formulas."""

from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts, to_uchar

from applications import application
from applications.tables import banded_matrix

NO_TORCH = ("c", "cuda", "jax")
BINOMIAL = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]


def rock(h: int, w: int) -> dict[str, Any]:
    materials = {name: noise((h, w), seed=seed) for seed, name in enumerate(["lame", "shear", "density"], 1)}
    return {"a": noise((h, w)) - 1, **materials}


@application(
    inputs=rock,
    cpu=(1200, 1200),
    gpu=(3000, 3000),
    steps=10,
    start=lambda lib, a, *materials: (a, a + 0, 0 * a, 0 * a, 0 * a, *materials),
)
def elastic_waves(lib: Library, sxx: Any, syy: Any, sxy: Any, u: Any, v: Any, *materials: Any) -> Any:
    def ahead(a: Any, axis: int) -> Any:
        return lib.xp.roll(a, -1, axis) - a

    def behind(a: Any, axis: int) -> Any:
        return a - lib.xp.roll(a, 1, axis)

    lame, shear, density = materials
    fx, fy = ahead(sxx, 1) + behind(sxy, 0), behind(sxy, 1) + ahead(syy, 0)
    u, v = lib.stored((u + 0.2 * fx / density, v + 0.2 * fy / density))
    exx, eyy, exy = behind(u, 1), behind(v, 0), ahead(u, 0) + ahead(v, 1)
    sxx, syy = (s + 0.2 * (lame * (exx + eyy) + 2 * shear * e) for s, e in ((sxx, exx), (syy, eyy)))
    return sxx, syy, sxy + 0.2 * shear * exy, u, v, *materials


def atmosphere(d: int, h: int, w: int) -> dict[str, Any]:
    winds = {name: noise((d, h, w), seed=seed) - 1 for seed, name in enumerate(["u0", "v0"], 1)}
    return {"a": noise((d, h, w)), **winds, "coriolis": np.sin(np.linspace(-1, 1, h, dtype="f4"))}


@application(inputs=atmosphere, cpu=(40, 300, 300), gpu=(64, 720, 720), steps=4)
def primitive_equations(lib: Library, heat: Any, u: Any, v: Any, coriolis: Any) -> Any:
    def slope(a: Any, axis: int) -> Any:
        return (lib.xp.roll(a, -1, axis) - lib.xp.roll(a, 1, axis)) / 2

    def carried(a: Any, east: Any, north: Any) -> Any:
        return east * slope(a, 2) + north * slope(a, 1)

    phi, f, at = 0.05 * heat.cumsum(0), coriolis[:, None], shifts(lib, heat, (1, 0, 0))
    du, dv = f * v - carried(u, u, v) - slope(phi, 2), -f * u - carried(v, u, v) - slope(phi, 1)
    u, v = lib.stored((u + 0.1 * du, v + 0.1 * dv))
    sinking = (slope(u, 2) + slope(v, 1)).cumsum(0)
    return heat - 0.1 * (carried(heat, u, v) - sinking * (at(1) - at(-1)) / 2), u, v, coriolis


@application(
    inputs=lambda d, h, w: {"a": noise((d, h, w))}, cpu=(160, 160, 160), gpu=(400, 400, 400), steps=6
)
def curvature_flow(lib: Library, u: Any) -> Any:
    at, axes = shifts(lib, u), [(1, 0, 0), (0, 1, 0), (0, 0, 1)]

    def near(*moves: tuple[int, int]) -> Any:
        return at(*(sum(by * axes[axis][k] for axis, by in moves) for k in range(3)))

    slopes = [(near((j, 1)) - near((j, -1))) / 2 for j in range(3)]
    bend = 0
    for j, k, other in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        second = near((other, 1)) - 2 * u + near((other, -1))
        mixed = sum(p * q * near((j, p), (k, q)) for p in (1, -1) for q in (1, -1)) / 4
        bend = bend + second * (slopes[j] ** 2 + slopes[k] ** 2) - 2 * slopes[j] * slopes[k] * mixed
    return (u + 0.1 * bend / (sum(slope**2 for slope in slopes) + 0.001),)


def blurred(lib: Library, a: Any, axis: int, mode: str, step: int = 1) -> Any:
    """By the binomial weights along one axis, keeping every `step`th element."""
    padded = lib.pad(a, tuple(2 * (j == axis) for j in range(a.ndim)), mode)
    taps = (padded[(slice(None),) * axis + (slice(k, k + a.shape[axis], step),)] for k in range(5))
    return lib.stored(sum(weight * tap for weight, tap in zip(BINOMIAL, taps, strict=True)))


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 0.5},
    cpu=(2160, 3840),
    gpu=(8000, 8000),
    multiple=8,
    peers=NO_TORCH,
)
def bilateral_grid(lib: Library, a: Any) -> Any:
    from jax.scipy.ndimage import map_coordinates

    (h, w), level = a.shape, lib.cast(8 * a + 0.5, "int32")
    y, x = lib.arange(h)[:, None], lib.arange(w)

    def smoothed(values: Any) -> Any:
        grid = lib.xp.zeros((h // 8, w // 8, 9), "f4").at[y // 8, x // 8, level].add(values)
        for axis in (2, 1, 0):
            grid = blurred(lib, grid, axis, "constant")
        return map_coordinates(grid, [(y - 3.5) / 8, (x - 3.5) / 8, 8 * a], 1, "nearest")

    return smoothed(a) / smoothed(1)


@application(
    inputs=lambda h, w: {"a": noise((3, h, w)) - 0.5}, cpu=(1920, 2560), gpu=(6000, 8000), multiple=16
)
def exposure_fusion(lib: Library, a: Any) -> Any:
    def halved(planes: Any) -> Any:
        return blurred(lib, blurred(lib, planes, 1, "edge", 2), 2, "edge", 2)

    def doubled(planes: Any) -> Any:
        k, h, w = planes.shape
        tall = lib.xp.stack([planes, (planes + shifts(lib, planes, (0, 1, 0))(0, 1)) / 2], 2).reshape(
            k, 2 * h, w
        )
        return lib.xp.stack([tall, (tall + shifts(lib, tall, (0, 0, 1))(0, 0, 1)) / 2], 3).reshape(
            k, 2 * h, 2 * w
        )

    def fused(g: Any, share: Any, deeper: int) -> Any:
        if not deeper:
            return (share * g).sum(0)[None]
        coarse = halved(g)
        below = fused(coarse, halved(share), deeper - 1)
        return lib.stored((share * (g - doubled(coarse))).sum(0) + doubled(below))

    contrast = lib.xp.stack([abs(cross(lib, plane) - 4 * plane) for plane in a])
    merit = (contrast + 0.01) * lib.xp.exp(-12.5 * (a - 0.5) ** 2)
    return fused(a, lib.stored(merit / merit.sum(0)), 4)[0]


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


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 1},
    cpu=(1500, 1500),
    gpu=(3500, 3500),
    steps=8,
    start=lambda lib, a: (0 * a, a + 0, a + 0, (a * a).sum(), a),
    tolerance=1e-3,
)
def bicgstab(lib: Library, u: Any, r: Any, p: Any, rho: Any, a: Any) -> Any:
    def applied(values: Any) -> Any:
        at = shifts(lib, values, 1, "constant")
        return 5 * values - 1.3 * at(0, -1) - at(0, 1) - 1.2 * at(-1, 0) - at(1, 0)

    v = applied(p)
    alpha = rho / (a * v).sum()
    s = r - alpha * v
    t = applied(s)
    omega = (t * s).sum() / (t * t).sum()
    r = s - omega * t
    rho2 = (a * r).sum()
    return u + alpha * p + omega * s, r, r + rho2 / rho * alpha / omega * (p - omega * v), rho2, a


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
    peers=NO_TORCH,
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


def linked_nodes(n: int) -> dict[str, Any]:
    links = {name: part for name, part in banded_matrix(n).items() if name != "v"}
    return {"a": noise((n, 32)) - 1, **links, "weights": noise((2, 32, 32), seed=2) - 1}


@application(inputs=linked_nodes, cpu=(150_000,), gpu=(1_000_000,), peers=NO_TORCH)
def graph_convolution(lib: Library, a: Any, starts: Any, columns: Any, values: Any, weights: Any) -> Any:
    from jax.experimental.sparse import BCSR

    links = BCSR((values, columns, starts), shape=(len(a), len(a)))
    for layer in weights:
        a = lib.xp.maximum(links @ (a @ layer), 0)
    return a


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


@application(
    inputs=lambda h, w: {"a": (noise((h, w), "i1") & 2) - 1, "seeds": noise((h, w), "u4", 1)},
    cpu=(2000, 2000),
    gpu=(4096, 4096),
    steps=10,
    multiple=2,
    peers=NO_TORCH,
    outliers=1e-3,
)
def ising(lib: Library, spins: Any, state: Any) -> Any:
    state = state * np.uint32(1664525) + np.uint32(1013904223)
    chance, colours = (state >> 8) / 2**24, (lib.arange(len(spins))[:, None] + lib.arange(spins.shape[1])) % 2
    for colour in (0, 1):
        at = shifts(lib, spins, 1, "wrap")
        bond = spins * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1))
        flips = (colours == colour) & (chance < lib.xp.exp(-0.88 * bond))
        spins = lib.stored(lib.xp.where(flips, -spins, spins))
    return spins, state


def sequences_and_weights(length: int, n: int) -> dict[str, Any]:
    shapes = {"entry": (32, 192), "feedback": (64, 192), "bias": (192,)}
    weights = {
        name: (noise(shape, seed=seed) - 1) / 2 for seed, (name, shape) in enumerate(shapes.items(), 1)
    }
    return {"a": 4 * (noise((length, n, 32)) - 1), **weights}


@application(
    inputs=sequences_and_weights,
    cpu=(50, 1200),
    gpu=(50, 8000),
    steps=lambda length, n: length,
    start=lambda lib, a, *weights: (lib.xp.zeros((a.shape[1], 64), "f4"), 0, a, *weights),
    peers=NO_TORCH,
)
def gated_recurrence(lib: Library, state: Any, t: Any, a: Any, entry: Any, feedback: Any, bias: Any) -> Any:
    fresh, old = a[t] @ entry + bias, state @ feedback
    reset, keep = (1 / (1 + lib.xp.exp(-fresh[:, k : k + 64] - old[:, k : k + 64])) for k in (0, 64))
    offer = lib.xp.tanh(fresh[:, 128:] + reset * old[:, 128:])
    return (1 - keep) * offer + keep * state, t + 1, a, entry, feedback, bias
