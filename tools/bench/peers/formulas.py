"""The graphs' work as whole-array formulas, for arrays.py."""

from collections.abc import Callable
from typing import Any

from peers.arrays import Library, Widths, each_axis

GAUSSIAN = [weight / 256 for weight in (1, 8, 28, 56, 70, 56, 28, 8, 1)]
SEPIA = [[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]]


def shifts(lib: Library, a: Any, reach: Widths = 1, mode: str = "edge") -> Callable[..., Any]:
    """Returns a function from offsets on the first axes to the array read at those offsets."""
    padded, rims = lib.pad(a, reach, mode), each_axis(a, reach)

    def at(*offsets: int) -> Any:
        return padded[
            tuple(slice(rims[axis] + d, rims[axis] + d + a.shape[axis]) for axis, d in enumerate(offsets))
        ]

    return at


def sobel(lib: Library, img: Any) -> tuple[Any, Any]:
    at = shifts(lib, img)
    gx = at(-1, 1) - at(-1, -1) + 2 * (at(0, 1) - at(0, -1)) + at(1, 1) - at(1, -1)
    gy = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1)
    return gx, gy


def box(lib: Library, a: Any, mode: str = "edge") -> Any:
    at = shifts(lib, a, 1, mode)
    top, middle, bottom = (at(dy, -1) + at(dy, 0) + at(dy, 1) for dy in (-1, 0, 1))
    return top + middle + bottom


def cross(lib: Library, a: Any) -> Any:
    at = shifts(lib, a)
    return at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0)


def to_uchar(lib: Library, a: Any) -> Any:
    return lib.cast(lib.xp.clip(lib.xp.round(a), 0, 255), "uint8")


def map_chain(lib: Library, v: Any) -> Any:
    for _ in range(8):
        v = v * 0.99 + 0.5
    return v


def harris(lib: Library, img: Any) -> Any:
    gx, gy = sobel(lib, img)
    xx, yy, xy = box(lib, gx * gx), box(lib, gy * gy), box(lib, gx * gy)
    trace = xx + yy
    return xx * yy - xy * xy - 0.04 * trace * trace


def jacobi(lib: Library, u: Any) -> Any:
    return (0.25 * cross(lib, u),)


def softmax(lib: Library, x: Any) -> Any:
    e = lib.xp.exp(x - lib.xp.amax(x, axis=1, keepdims=True))
    e /= e.sum(axis=1, keepdims=True)
    return e


def blur(lib: Library, img: Any) -> Any:
    at = shifts(lib, img, 4)
    across = shifts(lib, sum(weight * at(0, i - 4) for i, weight in enumerate(GAUSSIAN)), 4)
    return sum(weight * across(i - 4, 0) for i, weight in enumerate(GAUSSIAN))


def wave(lib: Library, u: Any, before: Any) -> Any:
    return 2 * u - before + 0.25 * (cross(lib, u) - 4 * u), u


def heat(lib: Library, u: Any) -> Any:
    at = shifts(lib, u)
    around = at(0, 0, -1) + at(0, 0, 1) + at(0, -1, 0) + at(0, 1, 0) + at(-1, 0, 0) + at(1, 0, 0)
    return (0.4 * u + 0.1 * around,)


def life(lib: Library, cells: Any) -> Any:
    neighbours = box(lib, cells, "wrap") - cells
    return (lib.cast((neighbours | cells) == 3, "uint8"),)


def edges(lib: Library, img: Any) -> Any:
    gx, gy = sobel(lib, lib.cast(img, "int16"))
    return lib.cast(lib.xp.clip(abs(gx) + abs(gy), 0, 255), "uint8")


def unsharp(lib: Library, img: Any) -> Any:
    return img + 1.5 * (img - box(lib, img) / 9)


def sepia(lib: Library, rgb: Any) -> Any:
    r, g, b = (lib.cast(rgb[..., c], "float32") for c in range(3))
    toned = lib.xp.stack([kr * r + kg * g + kb * b for kr, kg, kb in SEPIA], -1)
    return to_uchar(lib, 255 * lib.xp.sqrt(toned / 255))


def standardise(lib: Library, x: Any) -> Any:
    centred = x - x.mean(axis=0, keepdims=True)
    return centred / lib.xp.sqrt((centred * centred).mean(axis=0, keepdims=True))


def distance(lib: Library, a: Any, b: Any) -> Any:
    difference = a - b
    return lib.xp.sqrt((difference * difference).mean())


def halve(lib: Library, img: Any) -> Any:
    return (box(lib, img) / 9)[::2, ::2]
