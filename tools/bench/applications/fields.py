"""Applications that step fields on a grid, or solve for them."""

from typing import Any

from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts

from applications import application

IN = slice(1, -1)
DIRECTIONS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def plane(h: int, w: int) -> dict[str, Any]:
    return {"a": noise((h, w))}


def around(u: Any) -> Any:
    """The sum of the four neighbours of each element of the interior."""
    return u[:-2, IN] + u[2:, IN] + u[IN, :-2] + u[IN, 2:]


@application(inputs=plane, cpu=(3000, 3000), gpu=(6000, 6000), steps=40)
def jacobi_slices(lib: Library, u: Any) -> Any:
    return (lib.put(u, (IN, IN), 0.25 * around(u)),)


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
