"""Run dataflow graphs of OpenCL kernels on NumPy, DLPack and PyOpenCL arrays.

>>> cldag.load("halves.xml").run(img=array, gain=2)["result"]
"""

from __future__ import annotations

import functools
import itertools
import json
import os
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from . import _library as library
from . import _process as process
from ._arrays import Ragged, device_array_type, empty
from ._job import Handle, Job, new_engine
from ._library import DataError, DeviceError, Error, GraphError, RunError, UsageError

__all__ = [
    "DataError", "DeviceError", "Error", "Graph", "GraphError", "Ragged", "RunError", "UsageError", "devices",
    "empty", "load", "parse",
]  # fmt: skip
__version__: str = library.version().decode()

_T = TypeVar("_T")
_Path = str | os.PathLike[str]
_VIEWS = {"graph": 0, "schedule": 1}


@functools.cache
def _shared_engine(device: str | None) -> Handle:
    """Graphs on one device share its context, and so its compiled programs."""
    return new_engine(device)


def _queue_among(values: Mapping[str, Any]) -> Any:
    """The queue of the first PyOpenCL array, or None."""
    kind = device_array_type()
    for name, value in values.items() if kind else ():
        if type(value) is kind:
            if value.queue is None:
                raise UsageError(f"the PyOpenCL array for '{name}' has no queue")
            return value.queue
    return None


class Graph:
    """A loaded graph. Any number of threads may use it at once.

    Its methods take the graph's own names as keywords: a value for a param or dimension, and an array or a
    path for an input or output.
    """

    def __init__(
        self,
        xml: str | None,
        path: bytes,
        device: str | int | None,
        reference: bool,
        memory: int,
        scratch: _Path | None,
    ) -> None:
        address = library.graph_load(path) if xml is None else library.graph_parse(xml.encode(), path)
        self._source = (xml, os.path.abspath(path), device, reference, memory, scratch)
        self._handle = Handle(address, library.graph_free)
        self._engines: dict[Any, Handle] = {None: _shared_engine(None if device is None else str(device))}
        self._idle: dict[Any, list[Job]] = {}
        self._options = library.JobOptions(reference, None, memory, os.fsencode(scratch) if scratch else None)
        found = itertools.takewhile(bool, (library.graph_declaration(address, i) for i in itertools.count()))
        self._roles = {each.contents.name.decode(): each.contents.role for each in found}
        self.name: str = library.graph_name(address).decode()
        self.params = self._names(library.PARAM)
        self.inputs = self._names(library.INPUT)
        self.outputs = self._names(library.OUTPUT)

    def run(self, /, **values: Any) -> dict[str, Any]:
        """Runs the graph, and returns by name each output that does not go to a file.

        If any value is a PyOpenCL array, the graph runs on its context, after all that is on its queue, and
        the outputs are PyOpenCL arrays too. A call with the values, types and shapes of the one before it
        does not plan again.
        """
        process.use_driver()
        queue = _queue_among(values)
        idle = self._idle.setdefault(queue and (queue.context, queue.device), [])
        try:
            job = idle.pop()
        except IndexError:
            job = self._new_job(queue)
        try:
            return job.run(values, queue)
        finally:
            if job.interruptions:
                job.raise_interruption()
            idle.append(job)

    def check(self, /, **values: Any) -> None:
        """Raises every error that can be found without running."""
        self._ask(values, library.job_check, None)

    def plan(self, /, **values: Any) -> str:
        """The commands, queues and memory of a run, and what was fused."""
        return self._ask(values, library.job_plan_text, None)

    def verify(self, /, **values: Any) -> str:
        """Raises RunError if a kernel breaks its declarations; otherwise returns a summary."""
        return self._ask(values, library.job_verify, None)

    def tune(self, /, **values: Any) -> str:
        """Stores the fastest of the params' choices for later runs, and returns the table of times."""
        table = self._ask(values, library.job_tune, None)
        self._idle.clear()
        return table

    def draw(self, path: _Path, view: Literal["graph", "schedule"] = "graph", /, **values: Any) -> None:
        """Writes a picture as .svg, .png, .pdf or .dot."""
        self._ask(values, library.job_draw, _VIEWS[view], os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the graph for itself."""
        return Graph, self._source

    def __repr__(self) -> str:
        return (
            f"<cldag.Graph {self.name}({', '.join(self.inputs + self.params)}) -> {', '.join(self.outputs)}>"
        )

    def _repr_svg_(self) -> str | None:
        """For Jupyter, which shows the plain text if there is no picture."""
        try:
            return self._ask({}, library.job_svg, _VIEWS["graph"])
        except Error:
            return None

    def _names(self, role: int) -> tuple[str, ...]:
        return tuple(name for name in self._roles if self._roles[name] == role)

    def _new_job(self, queue: Any) -> Job:
        key = queue and (queue.context, queue.device)
        if key not in self._engines:
            self._engines[key] = new_engine(None, queue.context.int_ptr, queue.device.int_ptr)
        return Job(self._engines[key], self._handle, self._options)

    def _ask(self, values: Mapping[str, Any], function: Callable[..., _T], *arguments: Any) -> _T:
        if function is not library.job_svg:
            process.use_driver()
        queue = _queue_among(values)
        job = self._new_job(queue)
        job.bind(values, queue)
        try:
            return function(job.address, *arguments)
        finally:
            if job.interruptions:
                job.raise_interruption()


def load(
    path: _Path,
    *,
    device: str | int | None = None,
    reference: bool = False,
    memory: int = 0,
    scratch: _Path | None = None,
) -> Graph:
    """Loads a graph file.

    `device` is an index from devices(), part of a name, "cpu" or "gpu"; by default it is the best GPU, else
    the CPU. `reference` turns all optimisation off. A run that needs more than `memory` bytes, by default
    what is available, goes in tiles, with any scratch files in the folder `scratch`.
    """
    return Graph(None, os.fsencode(path), device, reference, memory, scratch)


def parse(
    xml: str,
    path: _Path = "graph.xml",
    *,
    device: str | int | None = None,
    reference: bool = False,
    memory: int = 0,
    scratch: _Path | None = None,
) -> Graph:
    """As load, from text. `path` names it in messages, and relative paths start at its folder."""
    return Graph(xml, os.fsencode(path), device, reference, memory, scratch)


def devices() -> list[dict[str, Any]]:
    """Every OpenCL device, with its index and limits."""
    process.use_driver()
    return json.loads(library.devices_text(True))
