"""Blurs a.npy and stretches it to the range from 0 to 1, into out/o.npy, in chunks of the given shape."""

import sys

import dask.array as da
import numpy as np
from scipy import ndimage

SIGMA, RADIUS = 1, 4


def main() -> None:
    volume = np.load("a.npy", mmap_mode="r")
    chunks = da.from_array(volume, tuple(int(length) for length in sys.argv[1:]), name=False)
    blurred = chunks.map_overlap(ndimage.gaussian_filter, depth=RADIUS, boundary="none", sigma=SIGMA)
    # In one graph Dask would hold every blurred chunk until the extremes are known.
    least, greatest = da.compute(blurred.min(), blurred.max())
    result = np.lib.format.open_memmap("out/o.npy", "w+", volume.dtype, volume.shape)
    da.store((blurred - least) / (greatest - least), result, lock=False)


if __name__ == "__main__":
    main()
