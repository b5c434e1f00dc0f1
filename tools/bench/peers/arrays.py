"""Runs one array formula (see formulas.py) on NumPy, torch.compile and JAX."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from measure import Array, Bench

from peers import Peer

Widths = int | tuple[int, ...]  # one for all axes, or one for each


@dataclass
class Library:
    """A module with NumPy's names, and the things that each library spells in its own way."""

    xp: Any
    pad: Callable[[Any, Widths, str], Any]  # "edge", "wrap" or "constant"
    cast: Callable[[Any, str], Any]
    arange: Callable[[int], Any]
    take: Callable[[Any, Any, int], Any]  # as take_along_axis
    put: Callable[[Any, Any, Any], Any]  # a copy of an array, with a value at a subscript
    fft: Any = None
    special: Any = None
    stored: Callable[[Any], Any] = lambda a: a  # keeps XLA from working an array out again for every reader


# Takes a Library and arrays. One that is run for several steps returns the next step's arrays as a tuple, the
# answer first. Another may `start` it, by making the first such tuple from the inputs.
Formula = Callable[..., Any]


def each_axis(a: Any, widths: Widths) -> tuple[int, ...]:
    return (widths,) * a.ndim if isinstance(widths, int) else widths


def put_in_copy(copy: Any, where: Any, value: Any) -> Any:
    copy[where] = value
    return copy


def like_numpy(xp: Any) -> Library:
    return Library(
        xp,
        pad=lambda a, widths, mode: xp.pad(a, [(n, n) for n in each_axis(a, widths)], mode=mode),
        cast=lambda a, dtype: a.astype(dtype),
        arange=xp.arange,
        take=xp.take_along_axis,
        put=lambda a, where, value: put_in_copy(a.copy(), where, value),
        fft=xp.fft,
    )


def like_torch(device: str) -> Library:
    import torch

    def pad(a: Any, widths: Widths, mode: str) -> Any:
        if mode == "constant":
            return torch.nn.functional.pad(a, [n for n in each_axis(a, widths)[::-1] for _ in range(2)])
        for axis, n in enumerate(each_axis(a, widths)):
            if n:
                size = a.shape[axis]
                at = torch.arange(-n, size + n, device=device)
                a = a.index_select(axis, at.clamp(0, size - 1) if mode == "edge" else (at + size) % size)
        return a

    return Library(
        torch,
        pad,
        cast=lambda a, dtype: a.to(getattr(torch, dtype)),
        arange=lambda n: torch.arange(n, device=device),
        take=lambda a, at, axis: a.gather(axis, at.long()),
        put=lambda a, where, value: put_in_copy(a.clone(), where, value),
        fft=torch.fft,
        special=torch.special,
    )


def iterate(
    function: Callable[..., Any], state: Any, steps: int, start: Callable[..., Any] | None = None
) -> Any:
    if not steps:
        return function(*state)
    state = start(*state) if start else state
    for _ in range(steps):
        state = function(*state)
    return state[0]


def plain(name: str, work: Callable[[], Any]) -> Peer:
    """For a library that works on host arrays and returns one."""
    return Peer(name, work, np.array(work()))


def on_numpy(formula: Formula, *arrays: Array, steps: int = 0) -> Peer:
    return plain("NumPy", lambda: iterate(partial(formula, like_numpy(np)), arrays, steps))


def on_scipy(formula: Formula, *arrays: Array, steps: int = 0, start: Formula | None = None) -> Peer:
    """NumPy, with SciPy's transforms on all cores."""
    import scipy.fft

    library = replace(like_numpy(np), fft=scipy.fft)

    def work() -> Any:
        with scipy.fft.set_workers(len(os.sched_getaffinity(0))):
            return iterate(
                partial(formula, library), arrays, steps, partial(start, library) if start else None
            )

    return plain("SciPy", work)


def on_torch(bench: Bench, name: str, function: Callable[..., Any], *arrays: Array) -> Peer:
    import torch

    tensors = [torch.from_numpy(array).to("cpu" if bench.small else "cuda") for array in arrays]

    def work() -> Any:
        result = function(*tensors)
        if result.is_cuda:
            torch.cuda.synchronize()
        return result

    return Peer(name, work, work().cpu().numpy())


def on_cupy(function: Callable[..., Any], *arrays: Array) -> Peer:
    """The function takes the module, and then the arrays."""
    import cupy

    resident = [cupy.asarray(array) for array in arrays]

    def work() -> Any:
        result = function(cupy, *resident)
        cupy.cuda.runtime.deviceSynchronize()
        return result

    return Peer("CuPy", work, work().get())


def on_torch_compile(
    bench: Bench, formula: Formula, *arrays: Array, steps: int = 0, start: Formula | None = None
) -> Peer:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool of compilers takes longer to start than to use
    import torch

    library = like_torch("cpu" if bench.small else "cuda")
    step = torch.compile(lambda *tensors: formula(library, *tensors), fullgraph=True, dynamic=False)
    first = (
        torch.compile(lambda *tensors: start(library, *tensors), fullgraph=True, dynamic=False)
        if start
        else None
    )
    return on_torch(bench, "torch.compile", lambda *tensors: iterate(step, tensors, steps, first), *arrays)


def on_jax(
    formula: Formula, *arrays: Array, steps: int = 0, start: Formula | None = None, unroll: int = 6
) -> Peer:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the GPU's memory is shared with the other peers
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", any(array.dtype == np.float64 for array in arrays))
    jax.config.update(
        "jax_default_matmul_precision", "highest"
    )  # floats keep their digits, as everyone else's do
    library = replace(
        like_numpy(jax.numpy),
        put=lambda a, where, value: a.at[where].set(value),
        special=jax.scipy.special,
        stored=jax.lax.optimization_barrier,
    )
    function = partial(formula, library)

    def loop(*inputs: Any) -> Any:
        # Unrolled, or XLA copies the state back at every step.
        first = start(library, *inputs) if start else inputs
        return jax.lax.fori_loop(0, steps, lambda _, state: function(*state), first, unroll=unroll)[0]

    compiled, resident = jax.jit(loop if steps else function), [jax.device_put(array) for array in arrays]
    return plain("JAX", lambda: compiled(*resident).block_until_ready())


def on_gpu(bench: Bench, formula: Formula, *arrays: Array, steps: int = 0) -> list[Peer]:
    """The array compilers, if a GPU is being measured."""
    if not bench.gpu:
        return []
    return [on_torch_compile(bench, formula, *arrays, steps=steps), on_jax(formula, *arrays, steps=steps)]


def cuda_graph_chain(start: Array, depth: int) -> Peer:
    """Replays a captured chain of `depth` kernels."""
    import torch

    source = value = torch.from_numpy(start).cuda()
    half = torch.full_like(source, 0.5)
    torch.add(half, source, alpha=0.99)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(depth):
            value = torch.add(half, value, alpha=0.99)

    def work() -> Any:
        graph.replay()
        torch.cuda.synchronize()
        return value, source, half  # the graph uses their memory, but does not keep them alive

    return Peer("CUDA Graphs", work, work()[0].cpu().numpy())
