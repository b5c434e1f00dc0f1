"""Applications that step fields on a grid through time."""

import math
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts

from applications import application

IN = slice(1, -1)
AXES = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
DIRECTIONS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def plane(h: int, w: int) -> dict[str, Any]:
    return {"a": noise((h, w))}


def around(u: Any) -> Any:
    """The sum of the four neighbours of each element of the interior."""
    return u[:-2, IN] + u[2:, IN] + u[IN, :-2] + u[IN, 2:]


@application(
    inputs=lambda h, w, k: {"a": noise((h, w, k)), "c": noise((h, w, k), seed=1)},
    cpu=(384, 384, 80),
    gpu=(1024, 1024, 160),
)
def hdiff(lib: Library, a: Any, c: Any) -> Any:
    at = shifts(lib, a, (1, 1, 0))
    lap = shifts(lib, 4 * a - (at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1)), (1, 1, 0))

    def outflow(dy: int, dx: int) -> Any:
        r = lap(dy, dx) - lap(0, 0)
        flux = shifts(lib, lib.xp.where(r * (at(dy, dx) - a) > 0, 0, r), (1, 1, 0))
        return flux(0, 0) - flux(-dy, -dx)

    return a - c * (outflow(1, 0) + outflow(0, 1))


@application(
    inputs=lambda h, w: {"a": (0.9 + 0.1 * noise((9, h, w))) * 0.1},
    cpu=(1024, 1024),
    gpu=(4096, 4096),
    steps=20,
)
def lattice_boltzmann(lib: Library, f: Any) -> Any:
    s = [lib.xp.roll(f[q], e, (0, 1)) for q, e in enumerate(DIRECTIONS)]
    rho = sum(s)
    uy, ux = (sum(e[axis] * s[q] for q, e in enumerate(DIRECTIONS) if e[axis]) / rho for axis in (0, 1))
    rest, eu = 1 - 1.5 * (ux * ux + uy * uy), [3 * (ey * uy + ex * ux) for ey, ex in DIRECTIONS]
    return (
        lib.xp.stack(
            [s[q] + 0.8 * (WEIGHTS[q] * rho * (rest + eu[q] + 0.5 * eu[q] ** 2) - s[q]) for q in range(9)]
        ),
    )


@application(
    inputs=plane, cpu=(2000, 2000), gpu=(6000, 6000), steps=20, start=lambda lib, a: (a, 0 * a, 0 * a)
)
def fdtd(lib: Library, hz: Any, ex: Any, ey: Any) -> Any:
    at = shifts(lib, hz)
    ey, ex = ey - 0.5 * (hz - at(-1, 0)), ex - 0.5 * (hz - at(0, -1))
    curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
    return lib.put(hz, (slice(-1), slice(-1)), hz[:-1, :-1] - 0.7 * curl), ex, ey


@application(
    inputs=lambda d, h, w: {"a": noise((d, h, w))}, cpu=(200, 200, 200), gpu=(400, 400, 400), steps=16
)
def heat_slices(lib: Library, u: Any) -> Any:
    near = around(u[:, :, IN]) + u[IN, IN, :-2] + u[IN, IN, 2:]
    return (lib.put(u, (IN, IN, IN), 0.25 * u[IN, IN, IN] + 0.125 * near),)


@application(
    inputs=lambda h, w: {"u0": noise((h, w)), "v0": noise((h, w), seed=1)},
    cpu=(1500, 1500),
    gpu=(4096, 4096),
    steps=4,
    start=lambda lib, u, v: (u, v, 0 * u),
)
def cavity_flow(lib: Library, u: Any, v: Any, p: Any) -> Any:
    def slopes(a: Any) -> tuple[Any, Any]:
        return (a[IN, 2:] - a[IN, :-2]) / 2, (a[2:, IN] - a[:-2, IN]) / 2

    def moved(a: Any, push: Any) -> Any:
        c = a[IN, IN]
        carried = u[IN, IN] * (c - a[IN, :-2]) + v[IN, IN] * (c - a[:-2, IN])
        return lib.put(a, (IN, IN), c - 0.1 * (carried + push - 0.5 * (around(a) - 4 * c)))

    (ux, uy), (vx, vy) = slopes(u), slopes(v)
    b = (ux + vy) / 0.1 - ux**2 - 2 * uy * vx - vy**2
    for _ in range(10):
        p = lib.stored(lib.put(lib.pad((around(p) - b) / 4, 1, "edge"), -1, 0))
    px, py = slopes(p)
    return moved(u, px), moved(v, py), p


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


@application(
    inputs=lambda d, h, w: {"a": noise((d, h, w)), "speed": noise((d, h, w), seed=1)},
    cpu=(200, 200, 200),
    gpu=(380, 380, 380),
    steps=8,
    start=lambda lib, a, speed: (a, a + 0, speed),
)
def seismic(lib: Library, u: Any, before: Any, speed: Any) -> Any:
    def at(axis: int, by: int) -> Any:
        return u[tuple(slice(4 + by * (j == axis), n - 4 + by * (j == axis)) for j, n in enumerate(u.shape))]

    core, lap = (slice(4, -4),) * 3, -3 * 205 / 72 * at(0, 0)
    for r, weight in enumerate([8 / 5, -1 / 5, 8 / 315, -1 / 560], 1):
        lap = lap + weight * sum(at(axis, -r) + at(axis, r) for axis in range(3))
    return lib.put(u, core, 2 * u[core] - before[core] + (0.2 * speed[core]) ** 2 * lap), u, speed


@application(
    inputs=lambda d, h, w: {
        "a": noise((d, h, w)),
        "u": noise((d, h, w), seed=1) - 1,
        "v": noise((d, h, w), seed=2) - 1,
    },
    cpu=(48, 360, 360),
    gpu=(64, 720, 720),
    steps=6,
)
def advection(lib: Library, q: Any, u: Any, v: Any) -> Any:
    at = shifts(lib, q, (0, 2, 2), "wrap")

    def outflow(wind: Any, dy: int, dx: int) -> Any:
        far, behind, ahead = (at(0, n * dy, n * dx) for n in (-2, -1, 1))
        flux = (wind * (7 * (q + behind) - (ahead + far)) + abs(wind) * (ahead - far - 3 * (q - behind))) / 12
        return lib.xp.roll(flux, (-dy, -dx), (1, 2)) - flux

    settling = shifts(lib, q, (1, 0, 0))(1) - q
    return q - 0.2 * (outflow(u, 0, 1) + outflow(v, 1, 0)) + 0.05 * settling, u, v


@application(inputs=lambda h, w: {"a": noise((h, w)) - 1}, cpu=(2000, 2000), gpu=(6000, 6000), steps=20)
def cahn_hilliard(lib: Library, c: Any) -> Any:
    mu = lib.stored(c**3 - c - 0.5 * (cross(lib, c) - 4 * c))
    return (c + 0.02 * (cross(lib, mu) - 4 * mu),)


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
    peers=("scipy", "jax", "torch"),
)
def condensate(lib: Library, _: Any, wave: Any, trap: Any, drift: Any) -> Any:
    moved = lib.fft.ifft2(lib.fft.fft2(wave) * drift)
    density = moved.real**2 + moved.imag**2
    angle = 0.1 * (trap + density)
    return density, moved * (lib.xp.cos(angle) - 1j * lib.xp.sin(angle)), trap, drift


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
    at = shifts(lib, u)

    def near(*moves: tuple[int, int]) -> Any:
        return at(*(sum(by * AXES[axis][k] for axis, by in moves) for k in range(3)))

    slopes = [(near((j, 1)) - near((j, -1))) / 2 for j in range(3)]
    bend = 0
    for j, k, other in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        second = near((other, 1)) - 2 * u + near((other, -1))
        mixed = sum(p * q * near((j, p), (k, q)) for p in (1, -1) for q in (1, -1)) / 4
        bend = bend + second * (slopes[j] ** 2 + slopes[k] ** 2) - 2 * slopes[j] * slopes[k] * mixed
    return (u + 0.1 * bend / (sum(slope**2 for slope in slopes) + 0.001),)


@application(
    inputs=lambda h, w: {"a": (noise((h, w), "i1") & 2) - 1, "seeds": noise((h, w), "u4", 1)},
    cpu=(2000, 2000),
    gpu=(4096, 4096),
    steps=10,
    multiple=2,
    peers=("c", "cuda", "jax"),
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


@application(inputs=unit_spins, cpu=(64, 160, 160), gpu=(128, 400, 400), steps=8, peers=("c", "cuda", "jax"))
def micromagnet(lib: Library, m: Any) -> Any:
    at = shifts(lib, m, (1, 1, 1, 0))
    exchange = sum(at(*axis) + at(*(-n for n in axis)) for axis in AXES) - 6 * m
    field = lib.stored(exchange + np.array([0, 0, 0.4], "f4") * m + np.array([0.1, 0.2, 0], "f4"))
    torque = lib.xp.cross(m, field)
    moved = m - 0.04 * (torque + 0.5 * lib.xp.cross(m, torque))
    return (moved / lib.xp.sqrt((moved**2).sum(3, keepdims=True)),)
