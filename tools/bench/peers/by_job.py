"""The jobs of graphs/pipelines, as their users write them with each field's Python tools on all cores.

`python by_job.py JOB` reads the job's inputs from the working folder and writes to out/, with the graphs' default
settings. The tests take the functions as oracles. Each job imports only what it needs, as its own script would.
"""

import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Backprojector = Callable[[Array, Array, float], Array]  # filtered sinograms, radians and the centre to slices
CORES = len(os.sched_getaffinity(0))
PHASE = {"distance": 10, "energy": 20, "pixel": 1, "ratio": 100}


# ---- Tomography: `xp` is NumPy or CuPy, and `tools` is SciPy or CuPy's copy of it ----


def retrieved(xp: Any, tools: Any, pages: Array) -> Array:
    """Paganin's filter."""
    shape = pages.shape[1:]
    strength = np.pi * 1.23984198 / PHASE["energy"] * PHASE["distance"] * PHASE["ratio"] / PHASE["pixel"] ** 2
    margin = int(8 * np.sqrt(strength) / (2 * np.pi)) + 8
    room = [tools.fft.next_fast_len(n + 2 * margin, True) for n in shape]
    widths = [(margin, wide - n - margin) for wide, n in zip(room, shape, strict=True)]
    squares = xp.fft.fftfreq(room[0])[:, None] ** 2 + xp.fft.rfftfreq(room[1]) ** 2
    terms = tools.fft.rfft2(xp.pad(pages, [(0, 0), *widths], "edge"))
    smooth: Array = tools.fft.irfft2(terms * (1 / (1 + strength * squares)).astype("f4"), room)
    return smooth[:, margin : margin + shape[0], margin : margin + shape[1]]


def absorption_of(xp: Any, tools: Any, counts: Array, dark: Array, flat: Array) -> tuple[Array, Array]:
    """Of some projections, with their stripes; and its sum without phase retrieval, for finding those."""
    usual = tools.ndimage.median_filter(counts, (1, 3, 3))
    counts = xp.where(counts.astype("f4") - usual > 0.2 * (flat - dark).mean(), usual, counts)
    sharp = (counts - dark) / (flat - dark)
    return -xp.log(xp.maximum(retrieved(xp, tools, sharp), 1e-6)), -xp.log(xp.maximum(sharp, 1e-6)).sum(0)


def stripes_of(xp: Any, tools: Any, profile: Array) -> Array:
    return retrieved(xp, tools, (profile - tools.ndimage.median_filter(profile, (1, 11)))[None])


def centre_of(first: Array, opposite: Array) -> float:
    from skimage.registration import phase_cross_correlation

    slopes = np.diff(first), np.diff(opposite[:, ::-1])
    shift = phase_cross_correlation(*slopes, upsample_factor=20, normalization=None)[0]
    return float(first.shape[1] - 1 + shift[1]) / 2


def ramp_filtered(xp: Any, tools: Any, sinograms: Array) -> Array:
    angles, _, n = sinograms.shape
    padded = 1 << (2 * n - 1).bit_length()
    apart = np.minimum(np.arange(padded), padded - np.arange(padded))
    taps = np.where(apart == 0, 0.25, -(apart % 2) / (np.pi * np.maximum(apart, 1)) ** 2)
    ramp = xp.asarray(np.fft.rfft(taps).real * np.pi / angles, "f4")
    return tools.fft.irfft(tools.fft.rfft(sinograms, padded) * ramp, padded)[..., :n]  # type: ignore[no-any-return]


def by_algotom() -> Backprojector:
    """Its own threads add to one slice without a lock, so each slice gets one thread instead. It agrees with
    the others on where a slice's middle is if the width is odd."""
    import numba
    from algotom.rec.reconstruction import back_projection_cpu

    one = numba.njit(nogil=True, cache=True)(back_projection_cpu.py_func)
    return lambda rays, radians, centre: np.stack(
        [
            one(np.pad(row, [(0, 0), (1, 1)]), radians, centre + 1, False)[1:-1, 1:-1]
            for row in rays.swapaxes(0, 1)
        ]
    )


def by_cuda() -> Backprojector:
    import cupy

    kernel = cupy.RawKernel(
        """extern "C" __global__ void add_rays(const float *rays, const float *cosine, const float *sine,
                                               float *slices, int angles, int n, float centre)
        {
            int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
            const float *row = rays + (size_t)blockIdx.z * angles * (n + 2);
            float sum = 0, u = x - n / 2, v = y - n / 2;
            for (int a = 0; a < angles; a++, row += n + 2) {
                float at = fminf(fmaxf(centre + 1 + u * cosine[a] - v * sine[a], 0), n + 0.999f);
                int i = at;
                sum += row[i] + (at - i) * (row[i + 1] - row[i]);
            }
            if (x < n && y < n)
                slices[((size_t)blockIdx.z * n + y) * n + x] = sum;
        }""",
        "add_rays",
    )

    def backproject(rays: Array, radians: Array, centre: float) -> Array:
        angles, rows, n = rays.shape
        padded = cupy.ascontiguousarray(cupy.pad(rays.swapaxes(0, 1), [(0, 0), (0, 0), (1, 1)]))
        slices: Array = cupy.empty((rows, n, n), "f4")
        turns = cupy.cos(radians), cupy.sin(radians)
        sizes = np.int32(angles), np.int32(n), np.float32(centre)
        kernel(((n + 15) // 16, (n + 15) // 16, rows), (16, 16), (padded, *turns, slices, *sizes))
        return slices

    return backproject


def tomography(on_gpu: bool = False) -> None:
    """Projections go through in chunks, and then rows do. On the GPU, threads overlap files with its work."""
    import h5py
    import scipy
    import tifffile

    xp: Any = np
    tools, to_host = scipy, np.asarray
    if on_gpu:
        import cupy
        import cupyx.scipy.fft
        import cupyx.scipy.ndimage

        xp, tools, to_host = cupy, cupyx.scipy, cupy.asnumpy
    backproject, chunk = (by_cuda(), 16) if on_gpu else (by_algotom(), 4)
    scan = h5py.File("scan.h5")["exchange"]
    dark = xp.asarray(scan["data_dark"][:]).mean(0, dtype="f4")
    flat = xp.median(xp.asarray(scan["data_white"][:], "f4"), 0)
    radians = xp.deg2rad(xp.asarray(scan["theta"][:], "f4"))
    absorption = np.empty(scan["data"].shape, "f4")
    angles, rows, n = absorption.shape
    circle = xp.asarray(np.add.outer(*2 * [(np.arange(n) - n // 2) ** 2]) <= (n // 2) ** 2)

    def correct(at: int) -> Array:
        part, total = absorption_of(xp, tools, xp.asarray(scan["data"][at : at + chunk]), dark, flat)
        absorption[at : at + chunk] = to_host(part)
        return total

    def sinograms_of(part: slice) -> Array:
        sinograms: Array = xp.asarray(np.ascontiguousarray(absorption[:, part])) - stripes[:, part]
        return sinograms

    def reconstruct(sinograms: Array) -> Array:
        return backproject(ramp_filtered(xp, tools, sinograms), radians, centre) * circle  # type: ignore[no-any-return]

    def save(at: int) -> None:
        slices = (reconstruct(sinograms_of(slice(at, at + chunk))) - low) * (65535 / (high - low))
        for z, page in enumerate(to_host(slices.clip(0, 65535).round().astype("u2")), at):
            tifffile.imwrite(f"out/{z:04}.tif", page)

    with ThreadPoolExecutor(CORES) as pool:
        stripes = stripes_of(xp, tools, sum(pool.map(correct, range(0, angles, chunk))) / angles)
        gap = max(rows // 8, 1)
        few = sinograms_of(slice(gap // 2, None, gap))
        centre = centre_of(to_host(few[0]), to_host(few[-1]))
        trial = xp.concatenate(list(pool.map(reconstruct, xp.split(few, few.shape[1], 1))))
        low, high = map(float, xp.percentile(trial, [0.1, 99.9]))
        list(pool.map(save, range(0, rows, chunk)))


# ---- Microscopy ----


def objects_of(stack: Array, voxel: tuple[float, ...]) -> tuple[Array, Array]:
    """The labels, and a row for each: its number, volume, centre and the mean of each channel."""
    from scipy import ndimage
    from skimage import filters, measure

    smooth = ndimage.gaussian_filter(stack[:, 0], (1, 2, 2), output="f4")
    foreground = ndimage.white_tophat(smooth, (1, 41, 41))
    mask = ndimage.grey_opening((foreground > filters.threshold_otsu(foreground)).view("u1"), 3)
    labels = ndimage.label(mask)[0]
    wanted = "label", "area", "centroid", "intensity_mean"
    table = measure.regionprops_table(labels, np.moveaxis(stack, 1, -1), wanted, spacing=voxel)
    return labels, np.column_stack(list(table.values()))


def measure_file(path: Path) -> Array:
    import tifffile

    with tifffile.TiffFile(path) as file:
        pixels = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]["Pixels"]
        labels, table = objects_of(file.asarray(), tuple(pixels[f"PhysicalSize{axis}"] for axis in "ZYX"))
    tifffile.imwrite(f"out/{path.stem}.tif", labels)
    return table


def microscopy() -> None:
    with ProcessPoolExecutor(CORES) as pool:
        tables = list(pool.map(measure_file, sorted(Path("in").glob("*.tif"))))
    np.savetxt("out/objects.csv", np.vstack(tables), "%.8g", ",")


# ---- Astronomy ----


def stack_of(frames: list[Callable[[], Array]], dark: Array, flat: Array) -> tuple[Array, Array]:
    """The clipped mean and the shifts. Each of `frames` reads one."""
    from astropy.stats import sigma_clip
    from scipy import ndimage
    from skimage.registration import phase_cross_correlation

    gain = flat.mean() / flat
    middle = tuple(slice(max(n - 512, 0) // 2, max(n - 512, 0) // 2 + 512) for n in dark.shape)
    aligned = np.empty((len(frames), *dark.shape), "f4")

    def stars_of(frame: Array) -> Array:
        stars: Array = ndimage.median_filter(frame[middle], 3)
        return stars - stars.mean()  # type: ignore[no-any-return]

    def align(index: int) -> Array:
        frame = (frames[index]() - dark) * gain
        shift: Array = phase_cross_correlation(
            first, stars_of(frame), upsample_factor=20, normalization=None
        )[0]
        ndimage.shift(frame, shift, aligned[index], order=1, cval=np.nan)
        return shift

    def combine(strip: Array) -> Array:
        return np.asarray(np.nanmean(sigma_clip(strip, axis=0, masked=False), 0), "f4")

    first = stars_of((frames[0]() - dark) * gain)
    with ThreadPoolExecutor(CORES) as pool, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the NaNs at the edges
        shifts = np.array(list(pool.map(align, range(len(frames)))))
        return np.vstack(list(pool.map(combine, np.array_split(aligned, len(dark) // 8, 1)))), shifts


def astronomy() -> None:
    from astropy.io import fits

    frames: list[Callable[[], Array]] = [
        partial(fits.getdata, path) for path in sorted(Path("in").glob("*.fits"))
    ]
    dark, flat = (fits.getdata(name).astype("f4") for name in ("dark.fits", "flat.fits"))
    fits.writeto("out/stacked.fits", stack_of(frames, dark, flat)[0])


# ---- Signals ----


def in_pieces(work: Callable[[Array], Array], whole: Array, step: int, margin: int) -> Array:
    """Shares a filter among the cores. It makes one value of every `step`, from `margin` of those around it."""
    count, piece = -(-len(whole) // step), (1 << 20) // whole[:1].size

    def part(at: int) -> Array:
        start = max(at - margin, 0)
        return work(whole[start * step : (at + piece + margin) * step])[at - start :][:piece]

    with ThreadPoolExecutor(CORES) as pool:
        return np.concatenate(list(pool.map(part, range(0, count, piece))))


def spectrogram_of(samples: Array, rate: float) -> tuple[Array, Array]:
    """The power in decibels, and a row for each peak: its time, frequency and power."""
    from scipy import fft, ndimage, signal

    is_iq = np.iscomplexobj(samples)
    slow = in_pieces(lambda part: signal.decimate(part * np.float32(1), 6, ftype="fir"), samples, 6, 10)
    filtered = signal.sosfilt(signal.butter(2, 50, "highpass", fs=rate / 6, output="sos").astype("f4"), slow)
    with fft.set_workers(CORES):
        hertz, seconds, terms = signal.stft(
            filtered, rate / 6, nperseg=1024, boundary=None, padded=False, return_onesided=not is_iq
        )
    if is_iq:
        hertz, terms = fft.fftshift(hertz), fft.fftshift(terms, 0)
    power = in_pieces(lambda part: 10 * np.log10(part.real**2 + part.imag**2 + 1e-20), terms.T, 1, 0)
    top = in_pieces(lambda part: ndimage.maximum_filter(part, 9), power, 1, 4)
    rows, columns = np.nonzero((power == top) & (power > power.mean() + 20))
    return power, np.column_stack([seconds[rows], hertz[columns], power[rows, columns]])


def signals() -> None:
    import tifffile
    from scipy.io import wavfile

    rate, samples = wavfile.read("night.wav", mmap=True)
    power, peaks = spectrogram_of(samples, rate)
    tifffile.imwrite("out/power.tif", power)
    np.savetxt("out/peaks.csv", peaks, "%.8g", ",")


if __name__ == "__main__":
    JOBS: dict[str, Callable[[], None]] = {
        "tomography": tomography,
        "tomography-gpu": partial(tomography, on_gpu=True),
        "microscopy": microscopy,
        "astronomy": astronomy,
        "signals": signals,
    }
    JOBS[sys.argv[1]]()
