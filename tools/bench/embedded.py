"""Times a graph through the library beside the program, in the row's own process.

Opening a GPU and loading the inputs takes a process seconds, and the timed runs take milliseconds. Here the first is
done once, while rows share the machine.
"""

import ctypes
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from measure import PROGRAM, ROOT, Array, Bench, Measured

os.environ["CLDAG_LIBRARY"] = str(PROGRAM.with_name("libcldag.so"))
sys.path.insert(0, str(ROOT / "tools" / "python"))
from cldag import _arrays as arrays
from cldag import _library as library
from cldag._job import Handle, new_engine


class Stats(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_double) for name in ("execute_ms", "fastest_ms", "prepare_ms")),
        ("launches", ctypes.c_int64),
        ("queues", ctypes.c_int),
        ("device_bytes", ctypes.c_size_t),
    )


job_measure = library._checked("job_measure", ctypes.c_bool, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)


class Embedded:
    """A graph whose output is `o`, with its inputs. Between calls it keeps its programs, and no array on the device."""

    def __init__(self, bench: Bench, graph: Path, inputs: Mapping[str, Array]) -> None:
        os.environ.update(bench.empty_caches())
        self.bench, self.inputs = bench, {name: arrays.dense(array) for name, array in inputs.items()}
        self.engine = new_engine(bench.device[-1] if bench.device else None)
        self.graph = Handle(library.graph_load(os.fsencode(graph)), library.graph_free)

    def first_result(self) -> Measured:
        """As Bench.first_result."""
        job, stats = self.run(self.inputs, 1)
        output = library.Array()
        library.job_output(job.address, b"o", ctypes.byref(output))
        dtype, shape, _ = arrays.room_for(output)
        answer = np.empty(shape, dtype)
        ctypes.memmove(answer.ctypes.data, output.data, answer.nbytes)
        return Measured("cldag", stats.prepare_ms + stats.execute_ms, answer)

    def time(self, room: Array, runs: int) -> Measured:
        """As Bench.cldag. The answer overwrites `room`."""
        room[...] = 0
        self.bench.alone()
        return Measured("cldag", self.run(self.inputs | {"o": room}, runs)[1].execute_ms, room)

    def run(self, bound: Mapping[str, Array], runs: int) -> tuple[Handle, Stats]:
        address = library.job_new(self.engine.address, self.graph.address, None)
        job, stats = Handle(address, library.job_free, self.engine, self.graph), Stats()
        for name, array in bound.items():
            described = arrays.describe(array.dtype, array.shape)
            described.data = array.ctypes.data
            library.job_bind(address, name.encode(), ctypes.byref(described))
        job_measure(address, runs, ctypes.byref(stats))
        return job, stats
