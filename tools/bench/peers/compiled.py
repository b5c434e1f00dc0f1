"""Builds a source that is written with applications/plain.cuh, as C with OpenMP or as CUDA, and calls it."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measure import GRAPHS, ROOT, Array, Bench

from peers import Peer, aligned_copy

HEADER = ROOT / "tools" / "bench" / "applications" / "plain.cuh"


def build(bench: Bench, command: str, source: Path, sizes: Mapping[str, int]) -> Path:
    built = bench.folder / f"{command.split()[0]}.so"
    macros = [f"#define {name.upper()} {size}" for name, size in sizes.items()]
    # The sizes' short names are defined only after the system's headers, which use some of them.
    whole = bench.folder / source.name
    whole.write_text("\n".join([f'#include "{HEADER}"', *macros, f'#include "{source}"\n']))
    bench.execute(*command.split(), "-shared", whole, "-o", built, "-lm")
    return built


def load(built: Path, addresses: Sequence[int]) -> Callable[[], None]:
    """Returns a function that runs the library on the arrays at those addresses, having called it once."""
    library, pointers = ctypes.CDLL(str(built)), [ctypes.c_void_p(address) for address in addresses]

    def work() -> None:
        library.begin()
        library.run(*pointers)
        if status := library.finish():
            raise RuntimeError(f"the peer failed with CUDA error {status}")

    work()
    return work


def on_gcc(
    bench: Bench, source: Path, sizes: Mapping[str, int], inputs: Sequence[Array], like: Array
) -> Peer:
    arrays = [aligned_copy(array) for array in (*inputs, np.zeros_like(like))]
    command = f"gcc -x c -O3 -march={'haswell -mtune=native' if bench.options.avx2 else 'native'} -ffast-math -fopenmp -fPIC"
    work = load(build(bench, command, source, sizes), [array.ctypes.data for array in arrays])
    return Peer("C", lambda: (work(), arrays), arrays[-1].copy())


def beside_graph(bench: Bench, graph: str, plane: Array, like: Array) -> Peer:
    """The C source beside a graph of graphs/, for an input of H by W."""
    return on_gcc(bench, GRAPHS / f"{graph}.cu", {"h": plane.shape[0], "w": plane.shape[1]}, [plane], like)


def start_nvcc(
    bench: Bench, source: Path, sizes: Mapping[str, int], inputs: Sequence[Array], like: Array
) -> Callable[[], Peer]:
    """nvcc takes seconds, in which other peers can get ready. The function that is returned waits for it."""
    import cupy

    command = f"nvcc -O3 -arch=sm_{cupy.cuda.Device().compute_capability} --extended-lambda -Xcompiler -fPIC"
    built = ThreadPoolExecutor(1).submit(build, bench, command, source, sizes)

    def finish() -> Peer:
        arrays = [*map(cupy.asarray, inputs), cupy.zeros(like.shape, like.dtype)]
        work = load(built.result(), [array.data.ptr for array in arrays])
        return Peer("CUDA", lambda: (work(), arrays), arrays[-1].get())

    return finish
