"""Reading files, beside the usual Python reader of each. Both sides are timed inside their processes, from the
file's name to the array, and may use every core."""

import os
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from measure import PROGRAM, Array, Bench, Line, Measured, noise, row

READER = PROGRAM.parent / "tests" / "copy_array"
CORES = len(os.sched_getaffinity(0))


def frames(bench: Bench) -> Array:
    """Smooth with some noise, so that it compresses about as a detector's frames do."""
    count, side = bench.size(cpu=(24, 1000), gpu=(200, 2000), small=(5, 50))
    ramp = np.add.outer(np.arange(side), np.arange(side)).astype("u2")
    return np.asarray(ramp + noise((count, side, side), "u1") // 16)


def compare(bench: Bench, work: str, name: str, peers: dict[str, Callable[[Path], Any]]) -> Line:
    bench.alone()
    times = bench.execute(READER, name, "answer.npy", "--time=6").split()
    ours = Measured("cldag", statistics.median(map(float, times[1:])), np.load(bench.folder / "answer.npy"))
    path = bench.folder / name
    timed = [bench.time(peer, lambda read=read: read(path), runs=5) for peer, read in peers.items()]  # type: ignore[misc]
    return Line(f"Reading {work}", ours, timed, faster=1)


@row()
def read_tiff(bench: Bench) -> Iterator[Line]:
    import tifffile

    stack = frames(bench)
    layouts: dict[str, dict[str, Any]] = {
        "plain": {},
        "Deflate": {"compression": "zlib", "predictor": True},
        "LZW": {"compression": "lzw"},
        "tiled Zstandard": {"compression": "zstd", "tile": (256, 256)},
    }
    for kind, layout in layouts.items():
        tifffile.imwrite(bench.folder / "a.tif", stack, **layout)
        peers = {"tifffile": lambda path: tifffile.imread(path, maxworkers=CORES)}
        yield compare(bench, f"a {kind} TIFF stack", "a.tif", peers)


@row()
def cut_tiff(bench: Bench) -> Iterator[Line]:
    """cldag's time is that of a whole process, which also runs a graph on each slice."""
    import tifffile

    stack, out = frames(bench), bench.folder / "o.npy"
    stack = np.concatenate([stack] * 4)
    tifffile.imwrite(bench.folder / "a.tif", stack, compression="zlib")
    (bench.folder / "copy.xml").write_text(
        '<graph><input name="a"/><output name="o"/><map out="o">a</map></graph>'
    )

    def batch() -> Any:
        out.unlink(missing_ok=True)
        bench.command("batch", "copy.xml", "--frames", "a=a.tif", "--axis", "1", "o=o.npy")
        return np.load(out, mmap_mode="r")

    def loop() -> Any:
        whole = tifffile.imread(bench.folder / "a.tif", maxworkers=CORES)
        np.save(bench.folder / "peer.npy", np.ascontiguousarray(whole.swapaxes(0, 1)))
        return np.load(bench.folder / "peer.npy", mmap_mode="r")

    ours, peer = bench.time("cldag", batch, runs=3), bench.time("tifffile + NumPy", loop, runs=3)
    yield Line("Cutting a Deflate TIFF stack along axis 1", ours, [peer], faster=1)


@row()
def read_hdf5(bench: Bench) -> Iterator[Line]:
    import h5py
    import hdf5plugin

    def read(path: Path) -> Any:
        with h5py.File(path) as file:
            return file["data"][()]

    stack = frames(bench)
    chunks = {"chunks": (1, *stack.shape[1:])}
    layouts = {
        "plain": {},
        "Deflate": {"compression": "gzip", "compression_opts": 1, "shuffle": True, **chunks},
        "bitshuffled LZ4": {**hdf5plugin.Bitshuffle(), **chunks},
        "Blosc": {**hdf5plugin.Blosc(), **chunks},
    }
    for kind, layout in layouts.items():
        with h5py.File(bench.folder / "a.h5", "w") as file:
            file.create_dataset("data", data=stack, **layout)
        yield compare(bench, f"a {kind} HDF5 dataset", "a.h5", {"h5py": read})


@row("cpu")
def read_zarr(bench: Bench) -> Iterator[Line]:
    import zarr

    for version in (2, 3):
        name = f"{version}.zarr"
        zarr.create_array(bench.folder / name, data=frames(bench), chunks=(4, 256, 256), zarr_format=version)
        yield compare(bench, f"Zarr {version}", name, {"zarr": lambda path: zarr.open_array(path)[:]})


@row("cpu")
def read_fits(bench: Bench) -> Iterator[Line]:
    from astropy.io import fits

    stack = frames(bench)
    fits.writeto(bench.folder / "a.fits", stack)
    fits.CompImageHDU(stack[:8]).writeto(bench.folder / "a.fz")
    for kind, name in (("plain", "a.fits"), ("Rice-compressed", "a.fz")):
        yield compare(bench, f"a {kind} FITS cube", name, {"astropy": fits.getdata})


@row("cpu")
def read_sound(bench: Bench) -> Iterator[Line]:
    import soundfile
    from scipy.io import wavfile

    count = bench.size(cpu=8_000_000, gpu=8_000_000, small=1000)
    sound = (9000 * np.sin(np.arange(count) / 20)[:, None] + noise((count, 2), "u1")).astype("i2")
    for name in ("a.wav", "a.flac"):
        soundfile.write(bench.folder / name, sound, 48000)
    yield compare(bench, "WAV", "a.wav", {"SciPy": lambda path: wavfile.read(path)[1]})
    yield compare(bench, "FLAC", "a.flac", {"soundfile": lambda path: soundfile.read(path, dtype="int16")[0]})


@row("cpu")
def read_others(bench: Bench) -> Iterator[Line]:
    import pandas as pd
    from PIL import Image

    stack = frames(bench)
    np.save(bench.folder / "a.npy", stack)
    yield compare(bench, "a `.npy` file", "a.npy", {"NumPy": np.load})
    photo = np.tile(np.moveaxis(stack[:3] // 8, 0, 2).astype("u1"), (2, 2, 1))
    for kind, name in (("PNG", "a.png"), ("JPEG", "a.jpg")):
        Image.fromarray(photo).save(bench.folder / name, compress_level=1)
        yield compare(bench, f"a {kind} photo", name, {"Pillow": lambda path: np.asarray(Image.open(path))})
    table = noise((bench.size(cpu=200_000, gpu=200_000, small=100), 8), "f8") * 100
    peers: dict[str, Callable[[Path], Any]] = {
        "NumPy": lambda path: np.loadtxt(path, delimiter=","),
        "pandas": lambda path: pd.read_csv(path, header=None).to_numpy(),
    }
    for digits in (5, 17):
        np.savetxt(bench.folder / "a.csv", table, f"%.{digits}g", delimiter=",")
        yield compare(bench, f"a CSV table with {digits} digits", "a.csv", peers)
