"""Runs one array formula (see formulas.py) on NumPy, torch.compile and JAX."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from measure import Array, Bench

from peers import Peer


@dataclass
class Library:
    """A module with NumPy's names, and the two things that each library spells in its own way."""

    xp: Any
    pad: Callable[[Any, int, str], Any]  # on every axis; "edge" or "wrap"
    cast: Callable[[Any, str], Any]


# Takes a Library and arrays. One that is run for several steps returns the next step's arrays as a tuple, the
# answer first.
Formula = Callable[..., Any]


def like_numpy(xp: Any) -> Library:
    return Library(xp, lambda a, width, mode: xp.pad(a, width, mode=mode), lambda a, dtype: a.astype(dtype))


def iterate(function: Callable[..., Any], state: Any, steps: int) -> Any:
    if not steps:
        return function(*state)
    for _ in range(steps):
        state = function(*state)
    return state[0]


def plain(name: str, work: Callable[[], Any]) -> Peer:
    """For a library that works on host arrays and returns one."""
    return Peer(name, work, np.array(work()))


def on_numpy(formula: Formula, *arrays: Array, steps: int = 0) -> Peer:
    return plain("NumPy", lambda: iterate(partial(formula, like_numpy(np)), arrays, steps))


def on_torch(bench: Bench, name: str, function: Callable[..., Any], *arrays: Array, steps: int = 0) -> Peer:
    import torch

    tensors = [torch.from_numpy(array).to("cpu" if bench.small else "cuda") for array in arrays]

    def work() -> Any:
        result = iterate(function, tensors, steps)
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


def on_torch_compile(bench: Bench, formula: Formula, *arrays: Array, steps: int = 0) -> Peer:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool of compilers takes longer to start than to use
    import torch

    def pad(a: Any, width: int, mode: str) -> Any:
        spelling = {"edge": "replicate", "wrap": "circular"}[mode]
        return torch.nn.functional.pad(a[None, None], (width, width) * a.ndim, spelling)[0, 0]

    library = Library(torch, pad, lambda a, dtype: a.to(getattr(torch, dtype)))
    compiled = torch.compile(lambda *tensors: formula(library, *tensors), fullgraph=True, dynamic=False)
    return on_torch(bench, "torch.compile", compiled, *arrays, steps=steps)


def on_jax(formula: Formula, *arrays: Array, steps: int = 0) -> Peer:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the GPU's memory is shared with the other peers
    import jax

    jax.config.update("jax_enable_x64", any(array.dtype == np.float64 for array in arrays))
    function = partial(formula, like_numpy(jax.numpy))

    def loop(*start: Any) -> Any:
        # Unrolled, or XLA copies the state back at every step.
        return jax.lax.fori_loop(0, steps, lambda _, state: function(*state), start, unroll=6)[0]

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
