"""The pipelines of graphs/pipelines on the inputs that the samples there make, and the demo."""

import runpy
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import scipy
import tifffile
from astropy.io import fits
from harness import GRAPHS, ROOT, Cldag, assert_same
from node_cases import thorough
from PIL import Image
from scipy import fft, ndimage, signal, sparse
from scipy.io import wavfile
from scipy.sparse.linalg import spsolve
from skimage.transform import iradon

PIPELINES = GRAPHS / "pipelines"
PEER = SimpleNamespace(**runpy.run_path(ROOT / "tools" / "bench" / "peers" / "by_job.py"))
pytestmark = [pytest.mark.large, pytest.mark.sampled]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return Cldag(tmp_path_factory.mktemp("samples")).run(PIPELINES / "samples.xml")


@pytest.fixture
def grey(samples):
    return samples["photo"] @ np.array([0.299, 0.587, 0.114])


def test_every_pipeline_has_a_test():
    assert all(
        f"test_{path.stem}" in globals() for path in PIPELINES.glob("*.xml") if "sample" not in path.stem
    )


def test_flat_field(cldag, samples):
    frames, darks, flats = samples["frames"], samples["darks"], samples["flats"]
    got = cldag.run(PIPELINES / "flat_field.xml", frames=frames, darks=darks, flats=flats)["absorption"]
    dark = darks.mean(0)
    assert_same(got, -np.log((frames - dark) / (np.median(flats, 0) - dark)).astype("f4"))
    assert np.abs(got - samples["phantom"]).max() < 0.01


@thorough
def test_backprojection(cldag, samples):
    phantom = samples["phantom"]
    got = cldag.run(PIPELINES / "backprojection.xml", sinogram=samples["sinogram"])["slice"]
    away_from_edges = (ndimage.minimum_filter(phantom, 5) == ndimage.maximum_filter(phantom, 5)) & (
        phantom > 0
    )
    assert set(phantom[away_from_edges]) == {0.5, 1, 1.5}
    assert np.abs(got - phantom)[away_from_edges].max() < 0.06


def test_canny(cldag, samples):
    photo = samples["photo"] + np.random.default_rng(0).normal(0, 2, samples["photo"].shape).astype("f4")
    smooth = ndimage.gaussian_filter(photo @ np.array([0.299, 0.587, 0.114]), 1.4)
    gy, gx = ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1)
    steep, angle = np.pad(np.hypot(gx, gy), 1), np.rint(np.arctan2(gy, gx) / (np.pi / 4)) * np.pi / 4
    y, x = np.indices(smooth.shape) + 1
    dy, dx = np.rint([np.sin(angle), np.cos(angle)]).astype(int)
    ridges = steep[y, x] * ((steep[y, x] > steep[y + dy, x + dx]) & (steep[y, x] >= steep[y - dy, x - dx]))
    high = np.percentile(ridges[ridges > 40], 90)
    want = ndimage.binary_propagation(ridges > high, np.ones((3, 3)), ridges > 40)
    assert (ridges > high).sum() < want.sum() < (ridges > 40).sum()
    assert_same(cldag.run(PIPELINES / "canny.xml", photo=photo, high=high)["edges"], 255 * want.astype("u1"))


def test_harris(cldag, grey):
    img = grey[:, :34]
    gy, gx = ndimage.sobel(img, 0), ndimage.sobel(img, 1)
    xx, xy, yy = (ndimage.gaussian_filter(product, 1) for product in (gx * gx, gx * gy, gy * gy))
    got = cldag.run(PIPELINES / "harris.xml", img=img)
    assert_same(got["response"], (xx * yy - xy**2 - 0.05 * (xx + yy) ** 2).astype("f4"), 1e-4)
    assert np.argwhere(got["corners"]).tolist() == [[10, 8], [10, 27], [29, 8], [29, 27]]


def test_pyramid(cldag, samples):
    want = samples["photo"][:45, :62].astype("f4")
    got = cldag.run(PIPELINES / "pyramid.xml", outputs=["level1", "level2"], level0=want, levels=2)
    for level in got.values():
        for axis in 0, 1:
            want = ndimage.convolve1d(want, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="mirror")
        want = want[::2, ::2]
        assert_same(level, want)


def test_contact_sheet(cldag, samples):
    got = cldag.run(PIPELINES / "contact_sheet.xml", pictures=samples["album"], width=16)["sheet"]
    cells = [*samples["album"].reshape(5, 12, 4, 16, 4, 3).mean((2, 4)), np.full((12, 16, 3), 255)]
    np.testing.assert_allclose(got, np.vstack([np.hstack(cells[:3]), np.hstack(cells[3:])]), atol=0.501)


def test_spectrogram(cldag, samples):
    got = cldag.run(PIPELINES / "spectrogram.xml", sound=samples["sound"])["power"]
    terms = signal.stft(samples["sound"], nperseg=256, boundary=None, padded=False)[2].T * 128
    assert_same(10 ** (got / 20), np.abs(terms), 1e-4)
    assert got.argmax(1).tolist() == list(range(2, 64, 2))


def test_heat(cldag, grey):
    """With insulated edges, each term of the cosine transform decays by itself."""
    loss = [4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2 for n in grey.shape]
    want = fft.idctn(fft.dctn(grey) * (1 - 0.2 * np.add.outer(*loss)) ** 50)
    assert_same(cldag.run(PIPELINES / "heat.xml", start=grey, steps=50)["end"], want.astype("f4"))


def test_conjugate_gradient(cldag, samples):
    b = samples["phantom"][10:40, 5:45]
    matrix = sparse.kronsum(*(sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in b.shape[::-1]))
    want = spsolve(matrix.tocsr(), b.ravel().astype("f8")).reshape(b.shape)
    assert_same(cldag.run(PIPELINES / "conjugate_gradient.xml", b=b)["solution"], want.astype("f4"), 1e-4)


def test_demo_draws_the_mandelbrot_set(cldag):
    cldag.command("run", GRAPHS / "demo.xml", "w=160", "picture=demo.png")
    picture = np.asarray(Image.open(cldag.folder / "demo.png"))
    y, x = np.indices((90, 160))
    c = z = -0.7453 + 0.1127j + 0.0115 / 160 * (x - 80 + 1j * (y - 45))
    for _ in range(450):
        z = np.where(abs(z) < 2, z * z + c, 2)
    assert picture.shape == (90, 160, 3)
    assert picture[ndimage.binary_erosion(abs(z) < 2, iterations=2)].max() < 60
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 2000


def test_tomography(cldag):
    parts = {"projections": "data", "flats": "data_white", "darks": "data_dark", "theta": "theta"}
    scan = [f"{name}=scan.h5:/exchange/{dataset}" for name, dataset in parts.items()]
    cldag.command("run", "sample-scan", *scan, "columns=80", "rows=16", "centre=42.5")
    files = "volume=slices/{index:02}.tif", "axis=axis.npy", "limits=limits.npy"
    cldag.command("run", "tomography", *scan, *cldag.bind(**PEER.PHASE), *files)
    axis, limits = (np.load(cldag.folder / f"{name}.npy") for name in ("axis", "limits"))
    assert abs(axis - 42.5) < 0.3

    with h5py.File(cldag.folder / "scan.h5") as file:
        counts, flats, darks, theta = (file["exchange"][dataset][:] for dataset in parts.values())
    striped, total = PEER.absorption_of(np, scipy, counts, darks.mean(0), np.median(flats, 0))
    absorption = striped - PEER.stripes_of(np, scipy, total / len(theta))
    assert abs(axis - PEER.centre_of(absorption[0, 1::2], absorption[-1, 1::2])) < 0.03
    # iradon has its axis at the middle column, so the filtered rays are sampled here instead.
    rays = PEER.ramp_filtered(np, scipy, absorption)
    y, x = np.indices((80, 80)) - 40
    want = sum(
        np.stack(
            [
                np.interp(axis + x * np.cos(t) - y * np.sin(t), np.arange(-1, 81), np.pad(row, 1))
                for row in view
            ]
        )
        for view, t in zip(rays, np.deg2rad(theta), strict=True)
    ) * (x * x + y * y <= 1600)
    assert_same(limits, np.float32(np.percentile(want[1::2], [0.1, 99.9])), 1e-3)
    got = np.stack([tifffile.imread(cldag.folder / f"slices/{z:02}.tif") for z in range(16)])
    np.testing.assert_allclose(got, np.clip((want - limits[0]) / np.ptp(limits), 0, 1) * 65535, atol=150)
    centred = ndimage.shift(absorption[:, 8], (0, 40 - axis), order=3, mode="nearest")
    assert np.abs(iradon(centred.T, theta) - want[8])[x * x + y * y < 1200].max() < 0.03 * limits[1]

    def run_with(**datasets):
        with h5py.File(cldag.folder / "scan.h5", "r+") as file:
            for name, values in datasets.items():
                file["exchange"][name][:] = values
        return ["run", "tomography", *scan, *cldag.bind(**PEER.PHASE), "volume=volume.npy"]

    counts[:, 7, 30] = flats[:, 7, 30] = 0
    cldag.command(*run_with(data=counts, data_white=flats))
    assert np.abs(np.load(cldag.folder / "volume.npy") - got.astype(int)).max() < 1000
    assert "not radians" in cldag.command(*run_with(theta=np.deg2rad(theta)), status=1).stderr
    assert "give the param centre" in cldag.command(*run_with(theta=theta / 2), status=1).stderr


def test_microscopy(cldag):
    stack = cldag.run(PIPELINES / "sample-cells.xml", side=120)["stack"]
    stacks = {"a": (stack, (1, 0.5, 0.5)), "b": (stack[:, :, ::-1].copy(), (2, 0.25, 0.3))}
    stacks["b"][0][:, :, 80:] = stack[:1, :, :1]
    for name, (data, voxel) in stacks.items():
        sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", voxel, strict=True)}
        tifffile.imwrite(cldag.folder / f"{name}.ome.tif", data, metadata={"axes": "ZCYX", **sizes})
    files = "voxel={stem}.tif@spacing", "labels=labels/{stem}.tif", "objects=objects.csv"
    cldag.command("batch", "microscopy", "--each", "stack=*.ome.tif", *files)
    table = np.loadtxt(cldag.folder / "objects.csv", str, delimiter=",")
    assert table[0, :6].tolist() == [
        "item",
        *(f"objects.{name}" for name in ("label", "volume", "z", "y", "x")),
    ]
    for (name, (data, voxel)), count in zip(stacks.items(), (9, 6), strict=True):
        labels, rows = PEER.objects_of(data, voxel)
        assert len(rows) == count
        assert_same(tifffile.imread(cldag.folder / f"labels/{name}.ome.tif"), labels)
        np.testing.assert_allclose(table[table[:, 0] == f"{name}.ome.tif", 1:].astype(float), rows, 1e-5)


@thorough
@pytest.mark.parametrize("axes", ["CZYX", "YX", "ZYX", "CYX"])
def test_microscopy_with_other_axes(cldag, axes):
    stack = cldag.run(PIPELINES / "sample-cells.xml", side=120)["stack"]
    stack = stack[slice(None) if "Z" in axes else slice(7, 8), : 1 + ("C" in axes)]
    labels, rows = PEER.objects_of(stack, (1, 0.5, 0.5))
    voxel = np.float32([1, 0.5, 0.5])["Z" not in axes :]
    got = cldag.run(PIPELINES / "microscopy.xml", stack=stack.swapaxes(0, 1).squeeze(), voxel=voxel)
    assert_same(got["labels"], labels.squeeze())
    np.testing.assert_allclose(got["objects"]["volume"], rows[:, 1])
    np.testing.assert_allclose(got["objects"]["mean"].reshape(9, -1), rows[:, 5:], 1e-5)


def test_a_nan_hides_no_object(cldag):
    image = np.zeros((60, 70), "f4")
    image[10:20, 10:20] = image[35:45, 40:50] = 100
    image[3, 3] = image[40, 45] = np.nan
    got = cldag.run(PIPELINES / "microscopy.xml", stack=image, voxel=np.float32([1, 1]))["objects"]
    np.testing.assert_allclose(got["x"], [14.5, 44.5], atol=0.1)
    assert np.isnan(got["mean"].ravel()).tolist() == [False, True]


def test_astronomy(cldag):
    masters = "dark=dark.fits", "flat=flat.fits"
    cldag.command("run", "sample-sky", "frames=in/{index:02}.fits", *masters, "drifts=drifts.npy", "side=128")
    cldag.command("run", "astronomy", "frames=in/*.fits", *masters, "stacked=o.fits", "shifts=shifts.npy")
    frames = [lambda path=path: fits.getdata(path) for path in sorted(cldag.folder.glob("in/*.fits"))]
    want, shifts = PEER.stack_of(
        frames, *(fits.getdata(cldag.folder / f"{name}.fits") for name in ("dark", "flat"))
    )
    got = fits.getdata(cldag.folder / "o.fits")
    np.testing.assert_allclose(np.load(cldag.folder / "shifts.npy"), shifts, atol=0.051)
    np.testing.assert_allclose(shifts, -np.load(cldag.folder / "drifts.npy"), atol=0.2)
    assert np.mean(np.abs(got - want) < 1) > 0.99
    assert got[16:-16, 16:-16].max() < 4000  # no cosmic ray is left


@pytest.mark.parametrize("is_iq", [False, True])
def test_signals(cldag, is_iq):
    cldag.command("run", "sample-recording", "samples=night.wav:48000", "seconds=3")
    samples, files = wavfile.read(cldag.folder / "night.wav")[1], ["samples=night.wav", "rate=night.wav@rate"]
    if is_iq:
        samples, files = np.complex64(signal.hilbert(samples).conj()), ["samples=night.cf32", "rate=48000"]
        samples[:200] = 0
        cldag.write("night.cf32", np.r_[np.complex64(np.nan), samples[1:]].tobytes())  # which is silence
    cldag.command("run", "signals", *files, "power=power.npy", "peaks=peaks.csv")
    power, peaks = PEER.spectrogram_of(samples, 48000)
    assert_same(10 ** (np.load(cldag.folder / "power.npy") / 20), 10 ** (power / 20), 1e-4)
    got = np.loadtxt(cldag.folder / "peaks.csv", delimiter=",", skiprows=1)
    loud, wanted = got[got[:, 2] > 60], peaks[peaks[:, 2] > 60]
    np.testing.assert_allclose(loud, wanted, 1e-5)
    assert loud[:, 1].tolist() == [hertz * (-1 if is_iq else 1) for hertz in (500, 1000, 1500)]
    assert abs(len(got) - len(peaks)) <= 0.01 * len(peaks)
