"""The library's handles, and the passage of Python's values through a job."""

from __future__ import annotations

import ctypes
import functools
import itertools
import numbers
import os
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _arrays as arrays
from . import _library as library
from . import _process as process

Room = tuple[np.dtype[Any], arrays.Shape, bool]


def _release(address: int, free: Callable[[int], None], _needs: object) -> None:
    if not process.has_dead_driver():
        free(address)


class Handle:
    """Frees an object of the library's, and not before that lets go of those it `needs`."""

    def __init__(self, address: int, free: Callable[[int], None], *needs: Handle) -> None:
        self.address = address
        weakref.finalize(self, _release, address, free, needs)


def new_engine(device: str | None, context: int | None = None, device_id: int | None = None) -> Handle:
    options = library.EngineOptions(device.encode() if device else None, context, device_id)
    return Handle(library.engine_new(ctypes.byref(options)), library.engine_free)


def _text(name: str, value: Any) -> str:
    """A param's value as the command line would have it, with every digit that it needs to be exact."""
    if isinstance(value, str):
        return value
    if isinstance(value, (numbers.Integral, np.bool_)):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, numbers.Complex):
        return _text(name, (value.real, value.imag))
    if isinstance(value, (np.dtype, type)):
        return arrays.type_name(np.dtype(value)).decode()
    if isinstance(value, (list, tuple)):
        return ", ".join(_text(name, part) for part in value)
    array = arrays.on_host(f"'{name}'", value)
    if array.dtype.kind == "O":
        raise library.UsageError(f"'{name}' takes numbers, a type or a word, not {value!r}")
    return _text(name, array.ravel().tolist())


class Replay:
    """A call on NumPy arrays, kept so that a like one needs a single call into the library."""

    def __init__(
        self, values: Mapping[str, Any], rooms: Mapping[str, Room], bound: Mapping[str, library.Array]
    ) -> None:
        inputs = {name: value for name, value in values.items() if type(value) is np.ndarray}
        names = [*inputs, *rooms]
        self._names = (ctypes.c_char_p * len(names))(*(name.encode() for name in names))
        self._arrays = (library.Array * len(names))(*(bound[name] for name in names))
        slots = dict(zip(names, self._arrays, strict=True))
        self._keys = set(values)
        self._scalars = [(name, value) for name, value in values.items() if name not in inputs]
        self._inputs = [(name, array.dtype, array.shape, slots[name]) for name, array in inputs.items()]
        self._outputs = [
            (name, arrays.maker(shape, dtype), slots[name]) for name, (dtype, shape, _) in rooms.items()
        ]

    def run(self, job: int, values: Mapping[str, Any]) -> dict[str, Any] | None:
        """Returns None, having done nothing, if this call is not like the first."""
        if values.keys() != self._keys:
            return None
        for name, value in self._scalars:
            now = values[name]
            # Zeros of either sign are equal.
            if now is not value and (
                type(now) is not type(value) or now != value or (not now and repr(now) != repr(value))
            ):
                return None
        for name, dtype, shape, slot in self._inputs:
            array = values[name]
            if type(array) is not np.ndarray or array.dtype is not dtype or array.shape != shape:
                return None
            try:
                slot.data = ctypes.addressof(arrays.bytes_of(array))
            except (TypeError, ValueError):  # it is strided, read-only or empty
                return None
        results = {}
        for name, make, slot in self._outputs:
            array = results[name] = make()
            slot.data = arrays.address(array)
        library.job_run_on(job, len(self._names), self._names, self._arrays)
        return results


class Job:
    """Serves one call at a time, and tells the library only what differs from the last."""

    def __init__(self, engine: Handle, graph: Handle, options: library.JobOptions) -> None:
        self.address = library.job_new(engine.address, graph.address, ctypes.byref(options))
        self._handle = Handle(self.address, library.job_free, engine, graph)
        self.interruptions: list[BaseException] = []  # what a signal's handler raised during a call
        self._poll = process.signal_poll(self.interruptions)
        library.job_set_poll(self.address, self._poll, None)
        self._role = functools.cache(
            lambda name: library.graph_find(graph.address, name.encode()).contents.role
        )
        self._forms: dict[str, Any] = {}  # what each name is bound to: a text, or an array's type and shape
        self._described: dict[str, library.Array] = {}
        self._rooms: dict[str, Room] = {}  # for each output; emptied when a form changes
        self._counted: list[str] = []  # the outputs that are declared with `rows`
        self._given_up: set[str] = set()
        self._held: list[Any] = []  # keeps this call's memory alive
        self._events: list[Any] = []
        self._on_device: Any = None
        self._replay: Replay | None = None

    def bind(self, values: Mapping[str, Any], queue: Any) -> None:
        """Binds all but the outputs that go to arrays, and unbinds what only the last call bound."""
        self._on_device = arrays.device_array_type() if queue else None
        for name in list(self._forms):
            owner, is_table, _ = name.partition(".")
            if name not in values and not (is_table and isinstance(values.get(owner), arrays.Ragged)):
                self._unbind(name)
        for name, value in values.items():
            # A path may also be for an intermediate buffer, which has no declaration.
            is_path = isinstance(value, (str, os.PathLike))
            role = library.OUTPUT if is_path and not self._is_declared(name) else self._role(name)
            if role < library.INPUT:
                self._set(name, _text(name, value).encode())
            elif is_path:
                self._set(name, os.fsencode(value), again=True)  # the file may have changed
            elif isinstance(value, arrays.Ragged):
                self._bind_input(name, value.values)
                self._bind_input(f"{name}.offsets", value.offsets)
                self._bind_input(f"{name}.shapes", value.shapes)
            elif role == library.INPUT:
                self._bind_input(name, value)

    def run(self, values: Mapping[str, Any], queue: Any) -> dict[str, Any]:
        if self._replay and (results := self._replay.run(self.address, values)) is not None:
            return results
        self._replay = None
        try:
            self.bind(values, queue)
            if not self._rooms:
                self._learn_outputs()
            self._give_up_updated(values)
            results = {
                name: self._bind_output(name, values.get(name), queue)
                for name in self._rooms
                if not isinstance(values.get(name), (str, os.PathLike))
            }
            if queue:
                self._run_after(queue)
            else:
                library.job_run(self.address)
        finally:
            self._held.clear()
            self._events.clear()
        for name in results.keys() & self._counted:
            counted = library.Array()
            library.job_output(self.address, name.encode(), ctypes.byref(counted))
            results[name] = results[name][: counted.shape[0]]
        is_cut = self._counted or any(padded for _, _, padded in self._rooms.values())
        if not is_cut and all(self._is_plain(*pair) for pair in values.items()):
            self._replay = Replay(values, self._rooms, self._described)
        return results

    def raise_interruption(self) -> None:
        """Raises what stopped the last call, such as KeyboardInterrupt, in place of the library's error."""
        interruption = self.interruptions[0]
        self.interruptions.clear()
        raise interruption from None

    def _is_declared(self, name: str) -> bool:
        try:
            self._role(name)
        except library.UsageError:
            return False
        return True

    def _is_plain(self, name: str, value: Any) -> bool:
        if not self._is_declared(name):
            return False
        if self._role(name) < library.INPUT:
            return isinstance(value, (int, float, str, np.number))
        flags = value.flags if type(value) is np.ndarray else None
        return self._role(name) == library.INPUT and bool(flags and flags.carray) and value.dtype.isnative

    def _learn_outputs(self) -> None:
        names = library.job_outputs(self.address)
        for name in itertools.takewhile(bool, (names[index] for index in itertools.count())):
            described = self._described[name.decode()] = library.Array()
            library.job_output(self.address, name, ctypes.byref(described))
            self._rooms[name.decode()] = arrays.room_for(described)
        self._counted = [
            name for name in self._rooms if library.job_output_has_rows(self.address, name.encode())
        ]

    def _give_up_updated(self, values: Mapping[str, Any]) -> None:
        """An array that is passed for an input and for an output is updated in place."""
        filled = {id(values[name]) for name in self._rooms if name in values}
        updated = {
            name
            for name, value in values.items()
            if id(value) in filled and name not in self._rooms and not isinstance(value, (str, os.PathLike))
        }
        for name in updated ^ self._given_up:
            library.job_give_up(self.address, name.encode(), name in updated)
            self._given_up ^= {name}

    def _run_after(self, queue: Any) -> None:
        events = [sys.modules["pyopencl"].enqueue_marker(queue), *self._events]
        waits = (ctypes.c_void_p * len(events))(*(event.int_ptr for event in events))
        library.job_enqueue(self.address, len(events), waits, None)
        library.job_wait(self.address)

    def _unbind(self, name: str) -> None:
        if isinstance(self._forms.pop(name), bytes):
            library.job_set(self.address, name.encode(), None)
        else:
            library.job_bind(self.address, name.encode(), None)
        self._rooms.clear()

    def _set(self, name: str, text: bytes, again: bool = False) -> None:
        if again or self._forms.get(name) != text:
            library.job_set(self.address, name.encode(), text)
            self._forms[name] = text
            self._rooms.clear()

    def _bind_input(self, name: str, value: Any) -> None:
        array = value if type(value) is self._on_device else arrays.dense(arrays.on_host(f"'{name}'", value))
        form = (array.dtype, array.shape)
        if self._forms.get(name) != form:
            self._described[name] = arrays.describe(*form)
            self._forms[name] = form
            self._rooms.clear()
        self._place(name, array)

    def _bind_output(self, name: str, given: Any, queue: Any) -> Any:
        dtype, shape, padded = self._rooms[name]
        if given is None:
            array = (
                sys.modules["pyopencl.array"].empty(queue, shape, dtype)
                if queue
                else arrays.empty(shape, dtype)
            )
        else:
            array = self._room_in(name, given)
        self._place(name, array)
        if given is not None:
            array = given
        return array[..., :3] if padded else array

    def _room_in(self, name: str, given: Any) -> Any:
        dtype, shape, _ = self._rooms[name]
        is_on_device = type(given) is self._on_device
        array = given if is_on_device else arrays.on_host(f"output '{name}'", given)
        usable = is_on_device or (
            array.flags.c_contiguous and array.flags.aligned and arrays.is_writable(given, array)
        )
        if not (usable and array.dtype == dtype and array.shape == shape):
            raise library.UsageError(f"output '{name}' needs a writable, contiguous array of {dtype} {shape}")
        return array

    def _place(self, name: str, array: Any) -> None:
        described = self._described[name]
        if type(array) is self._on_device:
            self._events += array.events
            array = arrays.buffer_of(name, array)
            described.data, described.memory = None, None if array is None else array.int_ptr
        else:
            described.data, described.memory = arrays.address(array), None
        self._held.append(array)
        library.job_bind(self.address, name.encode(), ctypes.byref(described))
