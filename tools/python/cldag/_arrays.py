"""NumPy's, DLPack's and PyOpenCL's arrays as the library describes them."""

from __future__ import annotations

import ctypes
import functools
import math
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _library as library

Shape = tuple[int, ...]

PAGE = 4096
DLPACK_HOST_DEVICES = (1, 3, 11)  # plain memory, and what CUDA or ROCm has pinned
SMALL = 16384  # the engine copies an array below this size, wherever it lies

_CODES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8",
    "ulong": "u8", "half": "f2", "float": "f4", "double": "f8", "cfloat": "c8", "cdouble": "c16",
}  # fmt: skip
_NAMES = {np.dtype(code): name.encode() for name, code in _CODES.items()} | {np.dtype(bool): b"uchar"}


bytes_of: Callable[[Any], ctypes.c_char] = ctypes.c_char.from_buffer


class Ragged:
    """Arrays of unequal size, packed for an input with ragged="yes"."""

    def __init__(self, arrays: Iterable[ArrayLike]) -> None:
        parts = [on_host("a ragged input", array) for array in arrays]
        filled = [part.ravel() for part in parts if part.size]  # an empty list would count as floats
        self.values = np.concatenate(filled) if filled else np.empty(0)
        self.offsets = np.cumsum([0, *(part.size for part in parts)], dtype="i8")
        self.shapes = np.array([part.shape for part in parts], "i8") if parts else np.empty((0, 1), "i8")


def type_name(dtype: np.dtype[Any]) -> bytes:
    if dtype.names:
        return b"struct"
    if dtype not in _NAMES:
        raise library.UsageError(f"OpenCL has no type for NumPy's {dtype}")
    return _NAMES[dtype]


@functools.lru_cache
def _layout(dtype: np.dtype[Any]) -> Any:
    if not dtype.names or not dtype.fields:
        return None
    fields = (library.Field * len(dtype.names))()
    for index, name in enumerate(dtype.names):
        inner, offset = dtype.fields[name][:2]
        count = math.prod(inner.shape)
        fields[index] = library.Field(
            name.encode(), type_name(inner.base), count, offset, _layout(inner.base)
        )
    return ctypes.pointer(library.Layout(dtype.itemsize, len(fields), fields))


def describe(dtype: np.dtype[Any], shape: Shape) -> library.Array:
    """An array's type and shape, without its place."""
    if len(shape) > library.MAX_RANK:
        raise library.UsageError(f"an array has {len(shape)} axes; the most is {library.MAX_RANK}")
    return library.Array(type_name(dtype), len(shape), shape, layout=_layout(dtype))


def _element(name: bytes, layout: Any) -> tuple[np.dtype[Any], int]:
    """The NumPy type for one of the library's, and its lanes, which are 0 unless it is a vector."""
    if not layout:
        scalar = name.decode().rstrip("0123456789")
        return np.dtype(_CODES[scalar]), int(name[len(scalar) :] or 0)
    fields = layout.contents.fields[: layout.contents.field_count]
    formats = []
    for field in fields:
        dtype, lanes = _element(field.type, field.layout)
        is_array = field.count > 1
        lanes += lanes == 3 and is_array
        formats.append((dtype, (field.count,) * is_array + (lanes,) * (lanes > 0)))
    names, offsets = [field.name.decode() for field in fields], [field.offset for field in fields]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": layout[0].size}), 0


def room_for(array: library.Array) -> tuple[np.dtype[Any], Shape, bool]:
    """The type and shape of the memory that an output needs, and whether its last lane is only padding."""
    dtype, lanes = _element(array.type, array.layout)
    shape = tuple(array.shape[: array.rank])
    return dtype, (*shape, lanes + (lanes == 3)) if lanes else shape, lanes == 3


def address(array: NDArray[Any]) -> int:
    try:
        return ctypes.addressof(bytes_of(array))  # several times faster than .ctypes
    except (TypeError, ValueError):  # it is read-only or empty
        return array.ctypes.data


def empty(shape: Shape, dtype: Any = "f4") -> NDArray[Any]:
    """As numpy.empty, but on whole pages if it is large, so that a CPU device can always use it in place."""
    array = np.empty(shape, dtype)
    if array.nbytes < SMALL:
        return array
    pages = np.empty(array.nbytes + PAGE, "u1")
    return np.ndarray(array.shape, dtype, pages, -address(pages) % PAGE)


def maker(shape: Shape, dtype: np.dtype[Any]) -> Callable[[], NDArray[Any]]:
    """The quickest way to call `empty` again and again."""
    return functools.partial(np.empty if math.prod(shape) * dtype.itemsize < SMALL else empty, shape, dtype)


def _computed(value: Any) -> Any:
    """Dask's arrays show their masks only once they are computed."""
    if isinstance(value, (list, tuple)) and value and not isinstance(value[0], (int, float)):
        return [_computed(part) for part in value]
    return value.compute() if hasattr(value, "__dask_graph__") else value


def _is_masked(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(_is_masked(part) for part in value if not isinstance(part, (int, float)))
    mask = getattr(value, "mask", None)  # NumPy's masked arrays have one, and so have astropy's images
    return isinstance(mask, (np.ndarray, np.bool_)) and bool(np.ascontiguousarray(mask).view("u1").any())


def is_host_tensor(value: Any) -> bool:
    """Whether this is another library's array, which DLPack can reach in the host's memory."""
    return (
        not isinstance(value, np.ndarray)
        and hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] in DLPACK_HOST_DEVICES
    )


def on_host(what: str, value: Any) -> NDArray[Any]:
    """The value as a NumPy array, on the same memory if that can be. `what` names it in messages."""
    if type(value) is np.ndarray:
        return value
    try:
        value = _computed(value)
        if not _is_masked(value):
            return np.from_dlpack(value) if is_host_tensor(value) else np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise library.UsageError(f"{what} cannot be used as an array in host memory: {error}") from error
    raise library.UsageError(
        f"{what} has masked elements, and a graph sees no mask\n"
        "  pass array.filled(np.nan), or the mask as an input of its own"
    )


def is_writable(value: Any, array: NDArray[Any]) -> bool:
    """Whether `array`, which on_host made of `value`, is that value's own memory, and may be written."""
    if isinstance(value, np.ndarray):
        return array.flags.writeable
    if not is_host_tensor(value):
        return False
    # Before version 1.0 DLPack had no flag for it, and NumPy marks all such arrays as read-only.
    try:
        value.__dlpack__(max_version=(1, 0))
    except TypeError:
        return True
    return array.flags.writeable


def dense(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself, unless it is strided, misaligned or of the other byte order."""
    return (
        array
        if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative
        else array.astype(array.dtype.newbyteorder("="), "C")
    )


def device_array_type() -> Any:
    """PyOpenCL's array class, if the program has imported it."""
    module = sys.modules.get("pyopencl.array")
    return module.Array if module else None


def buffer_of(name: str, array: Any) -> Any:
    """A PyOpenCL buffer that starts where the array does; None if it is empty."""
    if not array.flags.c_contiguous:
        raise library.UsageError(f"the PyOpenCL array for '{name}' is not contiguous")
    if not array.offset or not array.size:
        return array.base_data
    if array.offset * 8 % array.context.devices[0].mem_base_addr_align:
        raise library.UsageError(f"the PyOpenCL array for '{name}' is a misaligned slice; pass a copy")
    return array.base_data.get_sub_region(array.offset, array.nbytes)
