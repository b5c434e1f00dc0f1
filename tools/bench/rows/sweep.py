"""Every graph of the project, optimised and under --reference: the optimiser must never cost time."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from measure import GRAPHS, ROOT, Array, Bench, Line, noise, row

TYPES = {"uchar": "u1", "int": "i4", "double": "f8"}

# What plain noise of about a million elements would not suit: sizes, params, and the shapes of inputs that
# declare none.
SETTINGS: dict[str, dict[str, int]] = {
    "backprojection": {"angles": 180, "n": 256},
    "conjugate_gradient": {"h": 128, "w": 128},
    "contact_sheet": {"n": 9, "h": 480, "w": 640},
    "grey": {"channels": 3},
    "kmeans": {"n": 20_000},
    "mixed_arguments": {"n": 20_000, "m": 16},
    "rotate": {"angle": 30},
    "sprites": {"count": 100},
    "threshold": {"level": 1},
    "tiled_matmul": {"rows": 256, "inner": 256, "columns": 256},
    "wide": {"rows": 32, "w": 128, "steps": 100_000},
    "flat_field": {"n": 4, "dark_count": 5, "flat_count": 5, "h": 1024, "w": 1024},
}


def records(**fields: Array) -> Array:
    return np.rec.fromarrays(list(fields.values()), [(name, a.dtype) for name, a in fields.items()])


def special_data(bench: Bench, name: str, count: int) -> Array | str | None:
    """Inputs that have a structure."""
    index, generator = np.arange(count, dtype="i4"), np.random.default_rng(0)
    if name == "points":
        return records(x=noise(count), y=noise(count, seed=1))
    if name == "tree":
        return records(key=noise(count, "i4"), left=2 * index + 1, right=2 * index + 2)
    if name == "sprites":
        return records(image=index % 3, x=3 * index, y=2 * index)
    if name == "images":
        for number in range(3):
            bench.save(f"image{number}", noise((20 + number, 30, 4), "u1"))
        return "image*.npy"
    if name in ("edges", "rows"):
        np.savetxt(
            bench.folder / "rows.txt",
            generator.integers(0, 20_000, (20_000, 3)) if name == "edges" else noise((50, 8)),
            "%g",
        )
        return "rows.txt"
    return None


def bindings(bench: Bench, graph: ElementTree.Element, settings: dict[str, int]) -> dict[str, object]:
    values: dict[str, object] = {
        p.attrib["name"]: settings[p.attrib["name"]]
        for p in graph.iterfind("param")
        if p.get("name") in settings
    }
    for seed, element in enumerate(graph.iterfind("input")):
        name, axes = element.attrib["name"], element.get("shape", "h, w").replace(" ", "").split(",")
        fixed = [int(axis) if axis.isdigit() else settings.get(axis) for axis in axes]
        side = round(
            math.pow(bench.size(cpu=1 << 20, gpu=1 << 23, small=1 << 12), 1 / max(fixed.count(None), 1))
        )
        shape = [extent or side for extent in fixed]
        data = special_data(bench, name, shape[0])
        if data is None:
            data = noise(shape, TYPES.get(element.get("type", ""), "f4"), seed)
            data = data + 100 if name.startswith(("flat", "frame")) else data  # brighter than the dark frames
        values[name] = bench.save(name, data) if isinstance(data, np.ndarray) else data
    return values


def sweep(bench: Bench, folder: Path) -> Iterator[Line]:
    for path in sorted(folder.glob("*.xml")):
        graph = ElementTree.parse(path).getroot()
        values = bindings(bench, graph, SETTINGS.get(path.stem, {}))
        names = [e.attrib["name"] for e in graph.iterfind("output") if e.get("name") != "centres"]
        output = names[0] if names else "level1"  # the pyramid declares its outputs in a loop
        # In turns, and the better of two each, so that a busy moment does not decide it.
        turns = [bench.cldag(path, output, *flags, runs=7, **values) for flags in ((), ("--reference",)) * 2]
        ours, plain = (min(turns[first::2], key=lambda turn: turn.cost) for first in (0, 1))
        launches = f"{ours.stats['launches']} launches for {plain.stats['launches']}"
        # The last bits of a math function can round a byte the other way.
        tolerance = 1.01 / 255 if np.asarray(ours.answer).dtype == np.uint8 else 1e-3
        # Two timings of the same work differ by up to a tenth.
        yield Line(f"`{path.relative_to(ROOT)}`, {launches}", ours, [plain], within=1.1, tolerance=tolerance)


@row()
def sweep_benchmarks(bench: Bench) -> Iterator[Line]:
    return sweep(bench, GRAPHS)


@row()
def sweep_library(bench: Bench) -> Iterator[Line]:
    return sweep(bench, ROOT / "graphs" / "library")


@row()
def sweep_pipelines(bench: Bench) -> Iterator[Line]:
    yield from sweep(bench, ROOT / "graphs")
    yield from sweep(bench, ROOT / "graphs" / "pipelines")


@row()
def sweep_examples(bench: Bench) -> Iterator[Line]:
    return sweep(bench, ROOT / "graphs" / "examples")
