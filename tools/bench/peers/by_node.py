"""Each built-in node's work as calls of other libraries. Host libraries write into arrays allocated once."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cv2
import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
from measure import Array

HostCalls = dict[str, Callable[[], Any]]


@dataclass
class Calls:
    """All three take the node's input, and then any other arrays that it reads. CuPy's takes the module first."""

    on_host: Callable[..., HostCalls]
    with_cupy: Callable[..., Any]
    with_torch: Callable[..., Any] | None = None
    unchecked: tuple[str, ...] = ()  # host peers whose answer is right, but another


def reduce(op: str, axis: int | None) -> Calls:
    def on_host(a: Array) -> HostCalls:
        found: HostCalls = {"NumPy": lambda: getattr(np, op)(a, axis)}
        if axis is None and op == "sum":
            found["OpenCV"] = lambda: np.float32(cv2.sumElems(a)[0])
        elif axis is not None and op in ("sum", "max"):
            found["OpenCV"] = lambda: cv2.reduce(a, axis, getattr(cv2, f"REDUCE_{op.upper()}")).ravel()
        return found

    def with_torch(a: Any) -> Any:
        if axis is None:
            return getattr(a, op)()
        if op == "std":
            return a.std(axis, correction=0)
        return a.median(axis).values if op == "median" else getattr(a, "amax" if op == "max" else op)(axis)

    return Calls(on_host, lambda cp, a: getattr(cp, op)(a, axis), with_torch)


def skipping_nans(op: str, axis: int | None) -> Calls:
    def call(xp: Any, a: Any) -> Any:
        return getattr(xp, f"nan{op}")(a, axis)

    return Calls(lambda a: {"NumPy": lambda: call(np, a)}, call)


def transpose_on_host(a: Array) -> HostCalls:
    out = np.empty_like(a)
    return {"OpenCV": lambda: cv2.transpose(a, out)}


TRANSPOSE = Calls(transpose_on_host, lambda cp, a: cp.ascontiguousarray(a.T), lambda a: a.T.contiguous())


def scan(axis: int | None) -> Calls:
    def on_host(a: Array) -> HostCalls:
        out = np.empty_like(a.ravel() if axis is None else a)
        return {"NumPy": lambda: a.cumsum(axis, out=out)}

    return Calls(
        on_host,
        lambda _, a: a.cumsum(axis),
        lambda a: a.ravel().cumsum(0) if axis is None else a.cumsum(axis),
    )


def sort_on_host(a: Array) -> HostCalls:
    out = np.empty_like(a)

    def work() -> Array:
        np.copyto(out, a)
        out.sort()
        return out

    return {"NumPy": work}


SORT = Calls(sort_on_host, lambda cp, a: cp.sort(a), lambda a: a.sort().values)


ORDER = Calls(
    lambda a: {"NumPy": lambda: np.argsort(a, kind="stable")},
    lambda cp, a: cp.argsort(a),
    lambda a: a.int().argsort(stable=True) if a.element_size() == 2 else a.argsort(stable=True),
)
PERCENTILES = Calls(
    lambda a: {"NumPy": lambda: np.percentile(a, [1, 99])}, lambda cp, a: cp.percentile(a, [1, 99])
)
SELECT = Calls(
    lambda a, keep: {
        "NumPy": lambda: a[keep.view(bool)],
        "NumPy's compress": lambda: a.compress(keep.view(bool), 0),
    },
    lambda _, a, keep: a[keep.view(bool)],
    lambda a, keep: a[keep.view(import_module("torch").bool)],
)


def label(connectivity: int) -> Calls:
    def on_host(a: Array) -> HostCalls:
        out, structure = (
            np.empty(a.shape, "i4"),
            scipy.ndimage.generate_binary_structure(a.ndim, connectivity),
        )

        def by_scipy() -> Array:
            scipy.ndimage.label(a, structure, out)
            return out

        def by_opencv() -> Any:
            return cv2.connectedComponents(a, out, 4 * connectivity)[1]

        return {"SciPy": by_scipy} | ({"OpenCV": by_opencv} if a.ndim == 2 else {})

    def with_cupy(_: Any, a: Any) -> Any:
        structure = scipy.ndimage.generate_binary_structure(a.ndim, connectivity)
        return import_module("cupyx.scipy.ndimage").label(a, structure)[0]

    return Calls(on_host, with_cupy, unchecked=("OpenCV",))  # it numbers the objects in an order of its own


def distance_on_host(a: Array) -> HostCalls:
    out = np.empty(a.shape, "f4")
    if a.ndim == 2:
        return {"OpenCV": lambda: cv2.distanceTransform(a, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, out)}
    return {"SciPy": lambda: scipy.ndimage.distance_transform_edt(a)}


DISTANCE = Calls(
    distance_on_host,
    lambda _, a: import_module("cupyx.scipy.ndimage").distance_transform_edt(a, float64_distances=False),
)


def scatter(op: str, places: int) -> Calls:
    """On a GPU, the peer's sums differ from run to run."""

    def with_ufunc(xp: Any, a: Any, at: Any) -> Any:
        out = xp.full(places, 0 if op == "sum" else -np.inf, a.dtype)
        (xp.add if op == "sum" else xp.maximum).at(out, at.ravel(), a.ravel())
        return out

    def on_host(a: Array, at: Array) -> HostCalls:
        if op == "sum":
            return {
                "NumPy": lambda: np.bincount(at.ravel(), a.ravel(), places),
                "NumPy's add.at": lambda: with_ufunc(np, a, at),
            }
        return {"NumPy": lambda: with_ufunc(np, a, at)}

    return Calls(on_host, with_ufunc)


def iir(axis: int) -> Calls:
    return Calls(
        lambda a, sections: {"SciPy": lambda: scipy.signal.sosfilt(sections, a, axis)},
        lambda _, a, sections: import_module("cupyx.scipy.signal").sosfilt(sections, a, axis),
    )


def histogram(bins: int, top: int) -> Calls:
    def with_torch(a: Any) -> Any:
        return a.histc(bins, 0, top) if a.is_floating_point() else a.ravel().bincount(minlength=bins)

    return Calls(
        lambda a: {
            "NumPy": lambda: np.histogram(a, bins, (0, top))[0],
            "OpenCV": lambda: cv2.calcHist([a], [0], None, [bins], [0, top]).ravel(),
        },
        lambda cp, a: cp.histogram(a, bins, (0, top))[0],
        with_torch,
    )


def random(distribution: str) -> Calls:
    """These take only the shape and type of their input."""
    normal = distribution == "normal"
    method = "standard_normal" if normal else "random"

    def on_host(a: Array) -> HostCalls:
        out, generator = np.empty_like(a), np.random.Generator(np.random.SFC64())
        fill: Any = cv2.randn if normal else cv2.randu
        return {
            "NumPy": lambda: getattr(generator, method)(dtype=a.dtype, out=out),
            "OpenCV": lambda: fill(out, 0, 1),
        }

    return Calls(
        on_host,
        lambda cp, a: getattr(cp.random, method)(a.shape, a.dtype),
        lambda a: a.normal_() if normal else a.uniform_(),
    )


def convolve(weights: Array) -> Calls:
    """Peers are told when the weights are separable."""
    column, line = weights[:, 0] / weights[0, 0], weights[0]
    separable = np.allclose(np.outer(column, line), weights)
    resident: list[Any] = []

    def on_host(a: Array, *_: Array) -> HostCalls:
        out, flipped, border = np.empty_like(a), weights[::-1, ::-1].copy(), cv2.BORDER_REFLECT
        if separable:
            return {
                "OpenCV": lambda: cv2.sepFilter2D(a, -1, line[::-1], column[::-1], out, borderType=border)
            }
        return {"OpenCV": lambda: cv2.filter2D(a, -1, flipped, out, borderType=border)}

    def with_cupy(cp: Any, a: Any, *_: Any) -> Any:
        if not resident:
            resident.extend(map(cp.asarray, [column[:, None], line[None]] if separable else [weights]))
        for factor in resident:
            a = import_module("cupyx.scipy.ndimage").convolve(a, factor)
        return a

    return Calls(on_host, with_cupy)


def median(size: int) -> Calls:
    def on_host(a: Array) -> HostCalls:
        out = np.empty_like(a)
        return {"OpenCV": lambda: cv2.medianBlur(a, size, out)}

    return Calls(
        on_host, lambda _, a: import_module("cupyx.scipy.ndimage").median_filter(a, size, mode="nearest")
    )


def resize(times: int, over: int) -> Calls:
    """Shrinks only by whole factors, where torch's and CuPy's means are means over areas."""

    def on_host(a: Array) -> HostCalls:
        side = len(a) * times // over
        out = np.empty((side, side, *a.shape[2:]), a.dtype)
        method = cv2.INTER_LINEAR if times > over else cv2.INTER_AREA
        return {"OpenCV": lambda: cv2.resize(a, (side, side), out, interpolation=method)}

    def with_cupy(cp: Any, a: Any) -> Any:
        if times > over:
            factors = (times / over, times / over, 1)[: a.ndim]
            zoom = import_module("cupyx.scipy.ndimage").zoom
            return zoom(a, factors, order=1, mode="nearest", grid_mode=True)
        blocks = a.reshape(len(a) // over, over, -1, over, *a.shape[2:])
        return blocks.mean((1, 3), cp.float32).astype(a.dtype, copy=False)

    def with_torch(a: Any) -> Any:
        functions = import_module("torch.nn.functional")
        image = a.reshape(1, len(a), len(a), -1).permute(0, 3, 1, 2).float()
        if times > over:
            image = functions.interpolate(image, scale_factor=times / over, mode="bilinear")
        else:
            image = functions.avg_pool2d(image, over)
        return image[0].permute(1, 2, 0).squeeze(2).to(a.dtype)

    return Calls(on_host, with_cupy, with_torch)


def square_on_host(a: Array) -> HostCalls:
    out = np.empty_like(a)
    return {"NumPy": lambda: np.matmul(a, a, out)}


MATMUL = Calls(square_on_host, lambda _, a: a @ a, lambda a: a @ a)
GRAM = Calls(lambda a: {"NumPy": lambda: a.T @ a}, lambda _, a: a.T @ a, lambda a: a.T @ a)
MATVEC = Calls(lambda a: {"NumPy": lambda: a @ a[0]}, lambda _, a: a @ a[0], lambda a: a @ a[0])


def fft(function: str) -> Calls:
    return Calls(
        lambda a: {"SciPy": lambda: getattr(scipy.fft, function)(a, workers=os.cpu_count())},
        lambda cp, a: getattr(cp.fft, function)(a),
        lambda a: getattr(import_module("torch.fft"), function)(a),
    )
