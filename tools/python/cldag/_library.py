"""libcldag, declared as cldag.h declares it."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

MAX_RANK = 8
PARAM, DIMENSION, INPUT, OUTPUT = range(4)


class Error(Exception):
    """A failure that the engine reports; its text is the engine's message."""


class GraphError(Error):
    """The graph or one of its kernels is wrong."""


class UsageError(Error, ValueError):
    """The bindings or options are wrong."""


class DataError(Error, ValueError):
    """A file cannot be read or written, or data does not fit the graph."""


class DeviceError(Error):
    """OpenCL failed, or the device cannot do what the graph needs."""


class RunError(Error):
    """An assertion, a loop's limit or a verification failed."""


_BY_KIND = (GraphError, UsageError, DataError, DeviceError, RunError, RunError)  # the last is for cancelling

Poll = ctypes.CFUNCTYPE(c_bool, c_void_p)


class Failure(Structure):
    _fields_ = (("kind", c_int), ("message", c_char_p))


class EngineOptions(Structure):
    _fields_ = (("device", c_char_p), ("context", c_void_p), ("device_id", c_void_p))


class JobOptions(Structure):
    _fields_ = (
        ("reference", c_bool),
        ("profile", c_void_p),
        ("memory", c_size_t),
        ("scratch", c_char_p),
        ("mpi", c_bool),
        ("on_progress", c_void_p),
        ("data", c_void_p),
    )


class Declaration(Structure):
    _fields_ = (("role", c_int), *((name, c_char_p) for name in ("name", "type", "shape", "default_value")))


class Layout(Structure):
    pass


class Field(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_char_p),
        ("count", c_int),
        ("offset", c_size_t),
        ("layout", POINTER(Layout)),
    )


Layout._fields_ = (("size", c_size_t), ("field_count", c_int), ("fields", POINTER(Field)))


class Array(Structure):
    _fields_ = (
        ("type", c_char_p),
        ("rank", c_int),
        ("shape", c_int64 * MAX_RANK),
        ("data", c_void_p),
        ("memory", c_void_p),
        ("layout", POINTER(Layout)),
    )


def _load() -> ctypes.CDLL:
    """The library that $CLDAG_LIBRARY names, or the wheel's own, or the system's."""
    own = Path(__file__).with_name("libcldag.so")
    return ctypes.CDLL(os.environ.get("CLDAG_LIBRARY") or (str(own) if own.exists() else "libcldag.so.1"))


_LIBRARY = _load()  # ctypes releases the GIL for the length of each call


_ErrorSlot = c_void_p * 1


def _plain(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = getattr(_LIBRARY, f"cldag_{name}")
    function.restype, function.argtypes = result, arguments
    return function


def _checked(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A function whose last parameter is for an error, which becomes an exception."""
    function = _plain(name, result, *arguments, c_void_p)

    def call(*given: Any) -> Any:
        error = _ErrorSlot()
        value = function(*given, error)
        if value:
            return value
        failure = Failure.from_address(error[0] or 0)
        exception = _BY_KIND[failure.kind](failure.message.decode(errors="replace"))
        _error_free(error[0])
        raise exception

    return call


def _text(name: str, *arguments: Any) -> Callable[..., str]:
    function = _checked(name, c_void_p, *arguments)
    return lambda *given: take_text(function(*given))


def take_text(address: int) -> str:
    text = ctypes.string_at(address).decode(errors="replace")
    _free(address)
    return text


_free = _plain("free", None, c_void_p)
_error_free = _plain("error_free", None, c_void_p)
version = _plain("version", c_char_p)
devices_text = _text("devices_text", c_bool)

engine_new = _plain("engine_new", c_void_p, c_void_p)
engine_free = _plain("engine_free", None, c_void_p)

graph_load = _checked("graph_load", c_void_p, c_char_p)
graph_parse = _checked("graph_parse", c_void_p, c_char_p, c_char_p)
graph_free = _plain("graph_free", None, c_void_p)
graph_name = _plain("graph_name", c_char_p, c_void_p)
graph_find = _checked("graph_find", POINTER(Declaration), c_void_p, c_char_p)
graph_declaration = _plain("graph_declaration", POINTER(Declaration), c_void_p, c_int)

job_new = _plain("job_new", c_void_p, c_void_p, c_void_p, c_void_p)
job_free = _plain("job_free", None, c_void_p)
job_set_poll = _plain("job_set_poll", None, c_void_p, Poll, c_void_p)
job_set = _checked("job_set", c_bool, c_void_p, c_char_p, c_char_p)
job_bind = _checked("job_bind", c_bool, c_void_p, c_char_p, c_void_p)
job_give_up = _checked("job_give_up", c_bool, c_void_p, c_char_p, c_bool)
job_outputs = _checked("job_outputs", POINTER(c_char_p), c_void_p)
job_output = _checked("job_output", c_bool, c_void_p, c_char_p, c_void_p)
job_output_has_rows = _plain("job_output_has_rows", c_bool, c_void_p, c_char_p)
job_check = _checked("job_check", c_bool, c_void_p, c_void_p)
job_run = _checked("job_run", c_bool, c_void_p)
job_run_on = _checked("job_run_on", c_bool, c_void_p, c_int, c_void_p, c_void_p)
job_enqueue = _checked("job_enqueue", c_bool, c_void_p, c_int, c_void_p, c_void_p)
job_wait = _checked("job_wait", c_bool, c_void_p)
job_plan_text = _text("job_plan_text", c_void_p, c_void_p)
job_verify = _text("job_verify", c_void_p, c_void_p)
job_tune = _text("job_tune", c_void_p, c_void_p)
job_draw = _checked("job_draw", c_bool, c_void_p, c_int, c_char_p)
job_svg = _text("job_svg", c_void_p, c_int)
