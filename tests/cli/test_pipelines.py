"""The pipelines of graphs/pipelines on the inputs that samples.xml makes, and the demo."""

import numpy as np
import pytest
from harness import GRAPHS, Cldag, assert_same
from PIL import Image
from scipy import fft, ndimage, signal, sparse
from scipy.sparse.linalg import spsolve

PIPELINES = GRAPHS / "pipelines"
pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return Cldag(tmp_path_factory.mktemp("samples")).run(PIPELINES / "samples.xml")


@pytest.fixture
def grey(samples):
    return samples["photo"] @ np.array([0.299, 0.587, 0.114])


def test_every_pipeline_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in PIPELINES.glob("*.xml") if path.stem != "samples")


def test_flat_field(cldag, samples):
    frames, darks, flats = samples["frames"], samples["darks"], samples["flats"]
    got = cldag.run(PIPELINES / "flat_field.xml", frames=frames, darks=darks, flats=flats)["absorption"]
    dark = darks.mean(0)
    assert_same(got, -np.log((frames - dark) / (np.median(flats, 0) - dark)).astype("f4"))
    assert np.abs(got - samples["phantom"]).max() < 0.01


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
