"""The loops that people write to process files, each run as a process of its own: file_loops.py NAME."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np


def flat_field(
    upload: Callable[[Any], Any], log: Callable[[Any], Any], download: Callable[[Any], Any]
) -> Callable[[Path], None]:
    import tifffile

    dark = upload(tifffile.imread("dark.tif"))
    beam = upload(tifffile.imread("flat.tif")) - dark

    def correct(path: Path) -> None:
        absorption = -log((upload(tifffile.imread(path)) - dark) / beam)
        tifffile.imwrite(Path("out") / path.name, download(absorption))

    return correct


def with_numpy() -> Callable[[Path], None]:
    return flat_field(np.asarray, np.log, np.asarray)


def with_cupy() -> Callable[[Path], None]:
    import cupy

    return flat_field(cupy.asarray, cupy.log, cupy.asnumpy)


def with_torch() -> Callable[[Path], None]:
    import torch

    return flat_field(lambda a: torch.from_numpy(a).cuda().float(), torch.log, lambda t: t.cpu().numpy())


def with_opencv() -> Callable[[Path], None]:
    import cv2

    def invert(path: Path) -> None:
        cv2.imwrite(f"out/{path.name}", 255 - np.asarray(cv2.imread(str(path))))

    return invert


def with_pillow() -> Callable[[Path], None]:
    from PIL import Image, ImageOps

    return lambda path: ImageOps.invert(Image.open(path)).save(
        f"out/{path.name}", quality=95, compress_level=1
    )


def with_zlib() -> Callable[[Path], None]:
    import tifffile

    def root(path: Path) -> None:
        frame = tifffile.imread(path, maxworkers=1)
        np.save(f"out/{path.stem}.npy", np.sqrt(frame, dtype="f4"))

    return root


def cut_sinograms(threads: int) -> None:
    """Decodes the whole stack once, which is the fastest that Python can do, and then cuts it."""
    import tifffile

    stack = tifffile.imread(sorted(Path("in").iterdir()), ioworkers=threads, maxworkers=1)
    out = np.lib.format.open_memmap("out/o.npy", "w+", "f4", (stack.shape[1], stack.shape[0], stack.shape[2]))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda row: np.sqrt(stack[:, row], dtype="f4", out=out[row]), range(len(out))))


def main(name: str, threads: str = "1") -> None:
    if name == "sinograms":
        cut_sinograms(int(threads))
        return
    work = globals()[f"with_{name}"]()
    paths = sorted(Path("in").iterdir())
    if threads == "1":
        for path in paths:
            work(path)
    else:
        with ThreadPoolExecutor(int(threads)) as pool:
            list(pool.map(work, paths))


if __name__ == "__main__":
    main(*sys.argv[1:])
