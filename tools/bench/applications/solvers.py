"""Applications that solve equations on a grid, or apply their operators."""

from itertools import product
from typing import Any

import numpy as np
from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts

from applications import application
from applications.fields import AXES, IN, around, plane


@application(inputs=plane, cpu=(3000, 3000), gpu=(6000, 6000), steps=40)
def jacobi_slices(lib: Library, u: Any) -> Any:
    return (lib.put(u, (IN, IN), 0.25 * around(u)),)


@application(
    inputs=plane,
    cpu=(1500, 1500),
    gpu=(4096, 4096),
    steps=30,
    start=lambda lib, a: (0 * a, a, a + 0, (a * a).sum()),
    tolerance=1e-3,
)
def conjugate_gradient(lib: Library, u: Any, r: Any, p: Any, e: Any) -> Any:
    product = 4.1 * p - around(lib.pad(p, 1, "constant"))
    rate = e / (p * product).sum()
    r = r - rate * product
    e2 = (r * r).sum()
    return u + rate * p, r, r + e2 / e * p, e2


@application(
    inputs=lambda h, w: {"a": noise((h, w)), "k": noise((h, w), seed=1)},
    cpu=(160, 50_000),
    gpu=(160, 500_000),
    peers=("c", "cuda", "jax"),
)
def tridiagonal(lib: Library, a: Any, k: Any) -> Any:
    from jax.lax import scan

    def down(above: Any, row: Any) -> Any:
        (c, d), (value, rate) = above, row
        pivot = 1 + 2 * rate + rate * c
        return ((-rate / pivot, (value + rate * d) / pivot),) * 2

    rows = scan(down, (0 * a[0], 0 * a[0]), (a, k))[1]
    return scan(lambda below, row: (row[1] - row[0] * below,) * 2, 0 * a[0], rows, reverse=True)[1]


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
    inputs=lambda h, w: {"a": noise((h, w)), "f": noise((h, w), seed=1) - 1},
    cpu=(2000, 2000),
    gpu=(6000, 6000),
    steps=12,
)
def red_black(lib: Library, u: Any, f: Any) -> Any:
    colours = (lib.arange(u.shape[0] - 2)[:, None] + lib.arange(u.shape[1] - 2)) % 2
    for colour in (0, 1):
        relaxed = -0.5 * u[IN, IN] + 0.375 * (around(u) - f[IN, IN])
        u = lib.stored(lib.put(u, (IN, IN), lib.xp.where(colours == colour, relaxed, u[IN, IN])))
    return u, f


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


def gradients(lib: Library, a: Any, b: Any) -> Any:
    at = shifts(lib, a)
    return 0 * a, 0 * b, (at(0, 1) - at(0, -1)) / 2, (at(1, 0) - at(-1, 0)) / 2, b - a


@application(
    inputs=lambda h, w: {"a": noise((h, w)), "b": noise((h, w), seed=1)},
    cpu=(1080, 1920),
    gpu=(4320, 7680),
    steps=20,
    start=gradients,
)
def optical_flow(lib: Library, u: Any, v: Any, gx: Any, gy: Any, gt: Any) -> Any:
    um, vm = cross(lib, u) / 4, cross(lib, v) / 4
    miss = (gx * um + gy * vm + gt) / (0.1 + gx**2 + gy**2)
    return um - gx * miss, vm - gy * miss, gx, gy, gt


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
    inputs=lambda d, h, w: {"a": noise((d, h, w)) - 1},
    cpu=(150, 150, 150),
    gpu=(320, 320, 320),
    steps=10,
    start=lambda lib, a: (0 * a, a + 0, a / 19, 0 * a[0, 0, 0] + 18 / 19),
)
def chebyshev(lib: Library, u: Any, r: Any, p: Any, rho: Any) -> Any:
    at = shifts(lib, p, 1, "constant")
    r, rho2 = r - 28 * p + sum(at(*move) for move in product((-1, 0, 1), repeat=3)), 1 / (19 / 9 - rho)
    return u + p, r, rho2 * rho * p + rho2 / 9 * r, rho2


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
