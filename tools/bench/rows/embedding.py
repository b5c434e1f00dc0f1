"""What one call on a small graph costs, from C and from Python."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
from measure import GRAPHS, PROGRAM, ROOT, Array, Bench, Line, Measured, noise, row


@row()
def call_from_c(bench: Bench) -> Iterator[Line]:
    bench.alone()
    rounds = bench.size(cpu=5000, gpu=5000, small=10)
    printed = bench.execute(PROGRAM.with_name("bench_replay"), "gpu" if bench.gpu else "cpu", rounds)
    times = iter(map(float, printed.split()))
    for data in ("host memory", "the caller's buffers"):
        ours, raw = Measured("cldag", next(times)), Measured("raw OpenCL calls", next(times))
        yield Line(f"Three small kernels from C, on {data}", ours, [raw], within=1.1, unit="µs", checked=True)


def turn_about(bench: Bench, calls: dict[str, Callable[[], Array]]) -> list[Measured]:
    """Median microseconds of each call, taken in alternating bursts so that all meet the same machine."""
    answers = {name: call() for name, call in calls.items()}
    times: dict[str, list[float]] = {name: [] for name in calls}
    bench.alone()
    for _ in range(bench.size(cpu=30, gpu=30, small=1)):
        for name, call in calls.items():
            for _ in range(100):
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
    return [Measured(name, 1e6 * statistics.median(times[name]), answers[name]) for name in calls]


@row()
def call_from_python(bench: Bench) -> Iterator[Line]:
    os.environ["CLDAG_LIBRARY"] = str(PROGRAM.with_name("libcldag.so"))
    sys.path.insert(0, str(ROOT / "tools" / "python"))
    import cldag
    import pyopencl as cl
    import pyopencl.array as cl_array

    kind = cl.device_type.GPU if bench.gpu else cl.device_type.CPU
    context = cl.Context([next(d for p in cl.get_platforms() for d in p.get_devices() if d.type & kind)])
    queue, n = cl.CommandQueue(context), 1024
    inputs = {name: noise(n, seed=seed) for seed, name in enumerate("abcd")}

    a, b, c, d, ab, abc, total = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * n) for _ in range(7))
    program = cl.Program(context, (GRAPHS / "add.cl").read_text()).build()
    kernels = [cl.Kernel(program, "add") for _ in range(3)]
    for kernel, arguments in zip(kernels, ((a, b, ab), (ab, c, abc), (abc, d, total)), strict=True):
        kernel.set_args(*arguments, np.uint32(n))

    add = cl.Kernel(program, "add")

    def with_arrays() -> Array:
        """As PyOpenCL's manual has it, but with the kernel object kept."""
        total, *others = (cl_array.to_device(queue, array) for array in inputs.values())
        for other in others:
            before, total = total, cl_array.empty_like(total)
            add(queue, (n,), None, before.data, other.data, total.data, np.uint32(n))
        return total.get()

    def tuned() -> Array:
        """Keeps its buffers and its kernels' arguments, and blocks only once."""
        result = np.empty(n, "f4")
        uploads = [
            cl.enqueue_copy(queue, buffer, array, is_blocking=False)
            for buffer, array in zip((a, b, c, d), inputs.values(), strict=True)
        ]
        for kernel in kernels:
            cl.enqueue_nd_range_kernel(queue, kernel, (n,), None)
        cl.enqueue_copy(queue, result, total)
        del uploads  # an upload's event blocks when it is dropped
        return result

    graph = cldag.load(GRAPHS / "add_chain.xml", device="gpu" if bench.gpu else "cpu")
    calls = {
        "cldag": lambda: graph.run(**inputs)["total"],
        "PyOpenCL arrays": with_arrays,
        "tuned PyOpenCL": tuned,
    }
    ours, usual, best = turn_about(bench, calls)
    yield Line("`add_chain`, 1,024 floats, a call from Python", ours, [usual], faster=2, unit="µs")
    yield Line("The same beside PyOpenCL with nothing left to save", ours, [best], unit="µs")
