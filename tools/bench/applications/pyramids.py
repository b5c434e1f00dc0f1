"""Applications that work on a picture at several scales."""

from typing import Any

from measure import noise
from peers.arrays import Library
from peers.formulas import cross, shifts

from applications import application
from applications.fields import IN, plane


def reduced(lib: Library, a: Any) -> Any:
    p = lib.pad(a, (0, 1, 1), "edge")
    p = (p[:, :-3:2] + 3 * (p[:, 1:-2:2] + p[:, 2:-1:2]) + p[:, 3::2]) / 8
    return lib.stored((p[..., :-3:2] + 3 * (p[..., 1:-2:2] + p[..., 2:-1:2]) + p[..., 3::2]) / 8)


def enlarged(lib: Library, a: Any) -> Any:
    (k, h, w), p = a.shape, lib.pad(a, (0, 1, 1), "edge")
    p = lib.xp.stack([3 * p[:, IN] + p[:, :-2], 3 * p[:, IN] + p[:, 2:]], 2).reshape(k, 2 * h, w + 2)
    return (
        lib.xp.stack([3 * p[..., IN] + p[..., :-2], 3 * p[..., IN] + p[..., 2:]], 3).reshape(k, 2 * h, 2 * w)
        / 16
    )


@application(
    inputs=lambda h, w: {"a": noise((h, w)) - 0.5},
    cpu=(1536, 2048),
    gpu=(4096, 4096),
    multiple=8,
    peers=("c", "cuda", "jax"),  # torch.compile fails on it
)
def local_laplacian(lib: Library, a: Any) -> Any:
    def chosen(planes: Any, grey: Any) -> Any:
        k = lib.xp.clip(lib.cast(7 * grey, "int32"), 0, 6)
        low, high = lib.take(planes, k, 0), lib.take(planes, k + 1, 0)
        return low + (7 * grey - k) * (high - low)

    d = a - lib.arange(8)[:, None, None] / 7
    g, grey = [a + 0.5 * d * lib.xp.exp(-24.5 * d * d)], [a[None]]
    for _ in range(3):
        g, grey = [*g, reduced(lib, g[-1])], [*grey, reduced(lib, grey[-1])]
    result = chosen(g[3], grey[3])
    for j in (2, 1, 0):
        result = enlarged(lib, result) + chosen(g[j] - enlarged(lib, g[j + 1]), grey[j])
    return result[0]


def holed_picture(h: int, w: int) -> dict[str, Any]:
    planes = noise((4, h, w))
    planes[3] = planes[3] > 1.2
    planes[:3] *= planes[3]
    return {"a": planes}


@application(inputs=holed_picture, cpu=(1536, 2560), gpu=(4096, 6144), multiple=32)
def fill_holes(lib: Library, a: Any) -> Any:
    levels = [a]
    for _ in range(5):
        p = lib.pad(levels[-1], (0, 1, 1), "edge")
        p = p[:, :-2:2] + 2 * p[:, 1:-1:2] + p[:, 2::2]
        levels.append(lib.stored((p[..., :-2:2] + 2 * p[..., 1:-1:2] + p[..., 2::2]) / 16))
    filled = levels.pop()
    for level in levels[::-1]:
        p = lib.pad(filled, (0, 1, 1), "edge")
        p = lib.xp.stack([p[:, IN], (p[:, IN] + p[:, 2:]) / 2], 2).reshape(4, level.shape[1], -1)
        p = lib.xp.stack([p[..., IN], (p[..., IN] + p[..., 2:]) / 2], 3).reshape(level.shape)
        filled = lib.stored(level + (1 - level[3]) * p)
    return filled[:3] / filled[3]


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


BINOMIAL = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]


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
    peers=("c", "cuda", "jax"),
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
