"""The four jobs of graphs/pipelines from files to files, timed as whole processes beside peers/by_job.py."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import Array, Bench, Line, Measured, check, row
from peers.by_job import PHASE

from rows.batches import whole_process

PEER = Path(__file__).resolve().parents[1] / "peers" / "by_job.py"


def both(
    bench: Bench, words: list[str], peer: str, job: str, answer: Callable[[Path], Array]
) -> tuple[Measured, list[Measured]]:
    ours = whole_process(bench, "cldag", lambda: bench.command(*words), answer)
    return ours, [
        whole_process(bench, peer, lambda: bench.execute(sys.executable, PEER, job), answer, runs=1)
    ]


@row()
def tomography(bench: Bench) -> Iterator[Line]:
    import tifffile

    angles, rows, columns = bench.size(cpu=(400, 32, 511), gpu=(1024, 512, 1024), small=(40, 12, 65))
    parts = {"projections": "data", "flats": "data_white", "darks": "data_dark", "theta": "theta"}
    scan = [f"{name}=scan.h5:/exchange/{dataset}" for name, dataset in parts.items()]
    bench.command("run", "sample-scan", *scan, *bench.bind(angles=angles, rows=rows, columns=columns))
    words = ["run", "tomography", *scan, *bench.bind(**PHASE), "volume=out/{index:04}.tif"]

    def answer(out: Path) -> Array:
        return np.stack([tifffile.imread(out / f"{z:04}.tif") for z in range(0, rows, 11)]).astype("f4")

    peer = ("CuPy + CUDA", "tomography-gpu") if bench.gpu else ("algotom + SciPy", "tomography")
    work = f"Tomography, {angles} × {rows} × {columns}"
    yield Line(work, *both(bench, words, *peer, answer), faster=2, tolerance=5e-3, outliers=0.01)


@row()
def microscopy(bench: Bench) -> Iterator[Line]:
    import tifffile

    count, depth, side = bench.size(cpu=(6, 48, 512), gpu=(32, 48, 512), small=(2, 16, 80))
    (bench.folder / "in").mkdir()
    sizes = {"axes": "ZCYX", "PhysicalSizeZ": 1.0, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    bench.command("run", "sample-cells", "stack=cells.npy", *bench.bind(depth=depth, side=side))
    stack = np.load(bench.folder / "cells.npy")
    for i in range(count):
        tifffile.imwrite(bench.folder / f"in/{i:02}.ome.tif", np.roll(stack, 40 * i, 3), metadata=sizes)
    words = ["batch", "microscopy", "--each", "stack=in/*.ome.tif", "voxel=in/{stem}.tif@spacing"]
    words += ["labels=out/{stem}.tif", "objects=out/objects.csv"]

    def answer(out: Path) -> Array:
        lines = (out / "objects.csv").read_text().splitlines()
        return np.loadtxt(
            [line for line in lines if "label" not in line], delimiter=",", usecols=range(-7, 0)
        )

    work = f"Microscopy, {count} volumes of {depth} × 2 × {side}²"
    yield Line(work, *both(bench, words, "scikit-image", "microscopy", answer), faster=3, tolerance=1e-3)


@row()
def astronomy(bench: Bench) -> Iterator[Line]:
    from astropy.io import fits

    count, side = bench.size(cpu=(200, 512), gpu=(200, 1024), small=(20, 96))
    files = ["dark=dark.fits", "flat=flat.fits"]
    bench.command(
        "run", "sample-sky", "frames=in/{index:03}.fits", *files, *bench.bind(count=count, side=side)
    )
    words = ["run", "astronomy", "frames=in/*.fits", *files, "stacked=out/stacked.fits"]
    ours, peers = both(
        bench, words, "astropy", "astronomy", lambda out: fits.getdata(out / "stacked.fits") * 1
    )
    work = f"Astronomy, {count} frames of {side}²"
    yield Line(work, ours, peers, faster=3, tolerance=2e-3, outliers=0.01)
    if not bench.small:
        words.append(f"--memory={count * side * side}")
        ours = whole_process(
            bench, "cldag", lambda: bench.command(*words), lambda out: fits.getdata(out / "stacked.fits") * 1
        )
        yield Line(
            "The same in half the frames' memory", ours, peers, faster=3, tolerance=2e-3, outliers=0.01
        )


@row()
def signals(bench: Bench) -> Iterator[Line]:
    import tifffile

    seconds = bench.size(cpu=3600, gpu=3600, small=3)
    bench.command("run", "sample-recording", "samples=night.wav:48000", f"seconds={seconds}")
    words = [
        "run",
        "signals",
        "samples=night.wav",
        "rate=night.wav@rate",
        "power=out/power.tif",
        "peaks=out/peaks.csv",
    ]
    peaks = []

    def answer(out: Path) -> Array:
        lines = (out / "peaks.csv").read_text().splitlines()
        peaks.append(np.loadtxt([line for line in lines if "hertz" not in line], delimiter=","))
        return np.asarray(10 ** (tifffile.imread(out / "power.tif")[::7] / 20))

    ours, peers = both(bench, words, "SciPy", "signals", answer)
    check(peaks[0], peaks[1], what="the list of peaks", outliers=0.01)
    yield Line(f"Signals, {seconds} s at 48 kHz", ours, peers, faster=3)
