"""Data larger than the memory allowed, from file to file, timed as whole processes."""

import importlib.util
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import Array, Bench, Line, noise, row

from .batches import whole_process

DASK = Path(__file__).resolve().parents[1] / "peers" / "by_dask.py"
IO = '<input name="a"/><output name="o"/>'


def write_volume(bench: Bench, shape: tuple[int, int, int]) -> int:
    """Saves a.npy, and returns a tenth of its bytes."""
    volume = np.lib.format.open_memmap(bench.folder / "a.npy", "w+", "f4", shape)
    plane = noise(shape[1:])
    for z in range(shape[0]):
        volume[z] = np.roll(plane, z) * (1 + z % 7)
    return int(volume.nbytes // 10)


def answer(out: Path) -> Array:
    return np.asarray(np.load(out / "o.npy", mmap_mode="r")[::7].copy())


def beside_whole(bench: Bench, work: str, nodes: str, limit: int, within: float | None) -> Line:
    (bench.folder / "graph.xml").write_text(f"<graph>{IO}{nodes}</graph>")
    run = partial(bench.command, "run", "graph.xml", "a=a.npy", "o=out/o.npy")
    tiled = whole_process(bench, "cldag", partial(run, "--memory", limit), answer)
    whole = whole_process(bench, "cldag with enough memory", run, answer)
    return Line(f"{work}, in a tenth of its size", tiled, [whole], within=within)


@row()
def volume_in_tiles(bench: Bench) -> Iterator[Line]:
    shape = bench.size(cpu=(800, 810, 790), gpu=(1000, 1030, 1020), small=(60, 50, 70))
    limit = write_volume(bench, shape) * (3 if bench.small else 1)
    size = " × ".join(map(str, shape))  # noqa: RUF001
    nodes = (
        '<use graph="gaussian"><arg name="in" in="a"/><arg name="out" out="b"/></use>'
        '<use graph="normalise"><arg name="in" in="b"/><arg name="out" out="o"/></use>'
    )
    line = beside_whole(bench, f"A Gaussian and a normalisation of {size}", nodes, limit, 1.3)
    yield line
    if not bench.gpu or importlib.util.find_spec("dask"):
        chunks = partial(bench.execute, sys.executable, DASK, 64, 64, shape[2])
        dask = whole_process(bench, "Dask's `map_overlap`", chunks, answer, runs=1)
        yield Line(f"{line.work}, beside Dask", line.ours, [dask], faster=3)


@row("cpu")
def passes_of_other_kinds(bench: Bench) -> Iterator[Line]:
    shape = bench.size(cpu=(300, 410, 500), gpu=(300, 410, 500), small=(60, 50, 70))
    limit = write_volume(bench, shape) * (3 if bench.small else 1)
    size = " × ".join(map(str, shape))  # noqa: RUF001
    kinds = {
        "Scaling to two percentiles": '<reduce op="percentile" q="1, 99" in="a" out="p"/>'
        '<map out="o">(a - p[0]) / (p[1] - p[0])</map>',
        "Sums along each axis in turn": '<scan in="a" axis="2" out="b"/><scan in="b" axis="1" out="c"/>'
        '<scan in="c" axis="0" out="o"/>',
        "16 steps of diffusion": '<repeat count="16"><carry name="u" init="a" next="v" final="o"/>'
        '<map out="v" index="z, y, x">(u[z-1, y, x] + u[z+1, y, x] + u[z, y-1, x] + u[z, y+1, x] + '
        "u[z, y, x-1] + u[z, y, x+1]) / 6</map></repeat>",
    }
    for work, nodes in kinds.items():
        yield beside_whole(bench, f"{work}, {size}", nodes, limit, None)
