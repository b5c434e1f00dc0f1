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


def main(name: str, threads: str = "1") -> None:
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
