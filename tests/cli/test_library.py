"""The graphs behind <use graph="...">, beside SciPy, scikit-image and astropy. Each family is one graph, so
that few programs are compiled."""

import functools
import re
import warnings

import numpy as np
import pytest
from astropy import stats
from harness import GRAPHS, ROOT, Cldag, assert_same, noise
from scipy import ndimage, signal
from skimage import feature, filters, measure, registration, restoration, transform

pytestmark = pytest.mark.sampled

COLOUR, GREY, VOLUME = noise((9, 14, 3), "u1"), noise((11, 8)), noise((6, 7, 9), "u2")
FLOATS, DENSITY, LINE, FILM = COLOUR.astype("f4"), VOLUME.astype("f4"), noise(90), noise((3, 6, 7, 3))
FLAT = noise((9, 14, 3), "u1", seed=1)
BIG = np.uint32([4_000_000_010, 4_000_000_003, 4_000_000_000])
LABELS = ndimage.label(VOLUME > 50000)[0]
OBJECTS = measure.regionprops(LABELS, DENSITY, spacing=(2, 0.5, 0.25))
PSF = noise((3, 4, 2), seed=2) / 24
SCENE = ndimage.gaussian_filter(noise((24, 21)), 1, mode="wrap")
MOVES = np.float32([[2.3, -4.15], [-0.5, 0], [-7, 3.6]])
FRAMES = np.float32([np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(SCENE), -by)).real for by in MOVES])
STACK = np.float32(np.random.default_rng(0).standard_t(2, (21, 5, 9)))
STACK[::4, 1], STACK[3, 2], STACK[:, 0, 0] = np.nan, np.inf, np.nan
THETA = np.linspace(0, 180, 10, endpoint=False, dtype="f4")
VIEWS, WAVES = noise((10, 8, 17)), noise((70, 2), "c8")
GAPPED = VIEWS.copy()
GAPPED[3, 2, 9] = np.nan
BUMPS = [
    np.float32(np.exp(-((side * (np.arange(40) - 21.3) - 5) ** 2) / 9) * SCENE[:6, :1]) for side in (1, -1)
]


def streak(down, across):
    y, x = np.mgrid[-24:24, -24:24] - np.float32([down, across])[:, None, None]
    return np.float32(np.exp(-(((y + x) / 12) ** 2) - ((y - x) / 3) ** 2))


def equalised(a, bins):
    counts, edges = np.histogram(a, bins)
    return np.float32(counts.cumsum() / a.size)[np.minimum(np.digitize(a, edges) - 1, bins - 1)]


def clipped(**settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        kept = stats.sigma_clip(STACK, axis=0, **settings)
    return {"out": np.float32(kept.mean(0).filled(np.nan)), "kept": np.int32(kept.count(0))}


def without_outliers(a, excess):
    usual = ndimage.median_filter(a, (1, 3, 3))
    return np.where(a.astype(int) - usual > excess, usual, a)


def retrieved(a, wavelength, distance, pixel, ratio):
    """Equation 10 of Paganin and others (2002), in metres."""
    wide = np.pad(a, [(0, 0), (100, 100), (100, 100)], "edge")
    ky, kx = (2 * np.pi * np.fft.fftfreq(n, pixel) for n in wide.shape[1:])
    damping = 1 + distance * ratio * wavelength / (4 * np.pi) * np.add.outer(ky**2, kx**2)
    return np.float32(np.fft.ifft2(np.fft.fft2(wide) / damping).real[:, 100:-100, 100:-100])


def spectra(a, **settings):
    return np.moveaxis(signal.stft(a, boundary=None, padded=False, axis=0, **settings)[2], -1, 0)


def found_peaks(a, level):
    places = feature.peak_local_max(a, threshold_abs=level, exclude_border=False)
    places = places[np.lexsort(places.T[::-1])]
    return {"places": places, "heights": a[tuple(places.T)]}


def case(source, want, tolerance=1e-5, **arguments):
    """An array is an input, and anything else a value. `want` is `out`, or outputs by their names."""
    inputs = {} if source is None else {"in": source}
    return inputs | arguments, want if isinstance(want, dict) else {"out": want}, tolerance


SLOPES = [ndimage.sobel(DENSITY, axis) for axis in range(3)]

# A case's name starts with its graph's.
FAMILIES = {
    "filters": {
        "gaussian grey": case(GREY, ndimage.gaussian_filter(GREY, 0.5), sigma=0.5),
        "gaussian colour": case(
            COLOUR, ndimage.gaussian_filter(FLOATS, (0.3, 0.3, 0), mode="wrap"), sigma=0.3, border="wrap"
        ),
        "gaussian volume": case(VOLUME, ndimage.gaussian_filter(DENSITY, (0, 0.7, 0.5)), sigma="0, 0.7, 0.5"),
        "gaussian film": case(FILM, ndimage.gaussian_filter(FILM, (0.3, 0.3, 0.3, 0)), sigma=0.3),
        "gaussian complex": case(WAVES[:, 0], ndimage.gaussian_filter(WAVES[:, 0], 0.5), sigma=0.5),
        "gaussian line": case(LINE, ndimage.gaussian_filter(LINE, 1)),
        "box even": case(GREY, ndimage.uniform_filter(GREY, 4), size=4),
        "box volume": case(VOLUME, ndimage.uniform_filter(DENSITY, 3)),
        "box channels too": case(COLOUR, ndimage.uniform_filter(FLOATS, (1, 2, 3)), size="1, 2, 3"),
        "sobel": case(GREY, np.hypot(ndimage.sobel(GREY, 0), ndimage.sobel(GREY, 1))),
        "sobel volume": case(
            VOLUME, {"out": np.linalg.norm(SLOPES, axis=0), "gx": SLOPES[2], "gy": SLOPES[1], "gz": SLOPES[0]}
        ),
        "unsharp": case(GREY, 3 * GREY - 2 * ndimage.gaussian_filter(GREY, 0.5), sigma=0.5, amount=2),
    },
    "morphology": {
        "erode colour": case(COLOUR, ndimage.minimum_filter(COLOUR, (3, 3, 1))),
        "erode volume": case(VOLUME, ndimage.minimum_filter(VOLUME, (2, 1, 5)), size="2, 1, 5"),
        "dilate even": case(GREY, ndimage.maximum_filter(GREY, 4), size=4),
        "extreme wide": case(LINE, ndimage.maximum_filter(LINE, 28), op="max", size=28),
        "opening": case(LINE, ndimage.grey_opening(LINE, 4), size=4),
        "closing": case(LINE, ndimage.grey_closing(LINE, 10), size=10),
        "top-hat": case(VOLUME, ndimage.white_tophat(VOLUME, (1, 2, 3)), size="1, 2, 3"),
        "remove-outliers": case(VOLUME, without_outliers(VOLUME, 9000), excess=9000),
    },
    "geometry": {
        "transpose": case(COLOUR, COLOUR.swapaxes(0, 1)),
        "transpose volume": case(VOLUME, VOLUME.transpose(2, 0, 1), order="2, 0, 1"),
        "pad": case(COLOUR, np.pad(COLOUR, [(2, 2), (2, 2), (0, 0)], "reflect"), width=2, border="mirror"),
        "pad volume": case(VOLUME, np.pad(VOLUME, 1)),
        "bin": case(COLOUR, FLOATS[:8, :12].reshape(2, 4, 3, 4, 3).mean((1, 3)), factor=4),
        "bin volume": case(VOLUME, transform.downscale_local_mean(DENSITY[:, :6, :8], 2)),
        "rotate": case(
            COLOUR, ndimage.rotate(FLOATS, 25, reshape=False, order=1, mode="grid-constant"), angle=25
        ),
        "rotate volume": case(
            VOLUME,
            ndimage.rotate(DENSITY, 25, (2, 1), reshape=False, order=1, mode="grid-constant"),
            angle=25,
        ),
        "shift": case(SCENE, ndimage.shift(SCENE, MOVES[0], order=1), shift=MOVES[0]),
        "shift colour": case(COLOUR, ndimage.shift(FLOATS, (*MOVES[0], 0), order=1), shift=MOVES[0]),
        "shift stack": case(
            FRAMES,
            np.float32(
                [ndimage.shift(FRAMES[i], MOVES[i], order=1, cval=-1) for i in (0, 1)]
                + [np.full((24, 21), -1)]
            ),
            shift=MOVES,
            fill=-1,
            reach=5,
        ),
    },
    "values": {
        "grey": case(COLOUR, FLOATS @ np.float32([0.299, 0.587, 0.114])),
        "grey film": case(FILM, FILM @ np.float32([0.299, 0.587, 0.114])),
        "threshold": case(GREY, np.uint8(255) * (GREY > 1), level=1, high=255),
        "normalise": case(
            np.float32([3, np.nan, 5, -np.inf, 4.5]), np.float32([0, np.nan, 10, -np.inf, 7.5]), high=10
        ),
        "normalise times": case(np.int64([0, 10, 40]) + 17 * 10**17, np.float32([0, 0.25, 1])),
        "normalise unsigned": case(BIG, np.float32([1, 0.3, 0])),
        "normalise all ints": case(np.int32([-(2**31), 2**30, 2**31 - 1]), np.float32([0, 0.75, 1])),
        "equalise": case(GREY, equalised(GREY, 16), bins=16),
        "flat-field": case(
            COLOUR,
            np.where(FLAT > 10, (FLOATS - 10) / np.maximum(FLAT - np.float32(10), 1), 0),
            dark=np.full((14, 3), 10, "u1"),
            flat=FLAT,
        ),
        "flat-field counts": case(BIG, np.float32([1.4, 0, -0.6]), dark=BIG[1:2], flat=BIG[1:2] + 5),
        "otsu counts": case(VOLUME // 64, {"level": np.uint16(filters.threshold_otsu(VOLUME // 64))}, 0),
        "otsu large counts": case(
            VOLUME.astype("i4") // 64 + (2**31 - 1025),
            {"out": np.uint8(filters.threshold_otsu(VOLUME // 64) < VOLUME // 64)},
            0,
        ),
        "otsu": case(
            SCENE,
            {"level": filters.threshold_otsu(SCENE), "out": np.uint8(filters.threshold_otsu(SCENE) < SCENE)},
        ),
    },
    "measurements": {
        "measure": case(
            DENSITY,
            {
                ours: np.float32([region[theirs] for region in OBJECTS])
                for ours, theirs in {
                    "volume": "area",
                    "centre": "centroid",
                    "mean": "intensity_mean",
                    "least": "intensity_min",
                    "most": "intensity_max",
                }.items()
            },
            labels=LABELS,
            spacing="2, 0.5, 0.25",
        ),
        "measure a crop": case(
            LINE[:3], {"volume": np.float32([0] * 8 + [2])}, labels=np.float32([9, -1, 9])
        ),
        "peaks of large integers": case(BIG, {"places": np.int64([[0]])}, level=0.5),
        "sigma-clip": case(STACK, clipped(sigma=2, maxiters=3), sigma=2, steps=3),
        "peaks": case(GREY, found_peaks(GREY, 1.3), level=1.3),
    },
    "transforms": {
        "register nothing": case(
            np.float32([LINE * 0, LINE * np.nan]), {"shift": np.float32([[0], [np.nan]])}, reference=LINE
        ),
        "richardson-lucy": case(
            DENSITY, restoration.richardson_lucy(DENSITY, PSF, 3, clip=False), 1e-4, psf=PSF, steps=3
        ),
        "register": case(FRAMES, {"shift": MOVES}, 0.008, reference=SCENE, whiten=0),
        "register a slanting streak": case(
            streak(2.4, -1.4), {"shift": np.float32([-2.4, 1.4])}, reference=streak(0, 0), whiten=0
        ),
        "register phases": case(
            np.roll(GREY, (3, -2), (0, 1)),
            {
                "shift": np.float32(
                    registration.phase_cross_correlation(GREY, np.roll(GREY, (3, -2), (0, 1)))[0]
                )
            },
            reference=GREY,
        ),
        "decimate": case(LINE, np.float32(signal.decimate(LINE, 4, ftype="fir")), factor=4),
        "decimate complex": case(WAVES, np.complex64(signal.decimate(WAVES, 2, ftype="fir", axis=0))),
        "stft": case(LINE, spectra(LINE, nperseg=16), window=16),
        "stft complex": case(
            WAVES, spectra(WAVES, nperseg=8, noverlap=5, return_onesided=False), window=8, hop=3
        ),
    },
    "tomography": {
        "paganin": case(
            VIEWS,
            retrieved(VIEWS, 6.1992e-11, 0.05, 2e-6, 50),
            1e-3,
            energy=20,
            distance=50,
            pixel=2,
            ratio=50,
        ),
        "remove-stripes": case(
            GAPPED,
            GAPPED - np.nanmean(GAPPED, 0) + ndimage.median_filter(np.nanmean(GAPPED, 0), (1, 5)),
            size=5,
        ),
        "find-centre": case(None, {"centre": np.float32(21.3)}, 0.002, first=BUMPS[0], opposite=BUMPS[1]),
        "fbp": case(
            VIEWS, np.float32([transform.iradon(VIEWS[:, z].T, THETA) for z in range(8)]), theta=THETA
        ),
    },
}


def run_cases(cldag, cases):
    """For each case, its outputs by their names."""
    graph, inputs = "", {}
    for number, (name, (arguments, wanted, _)) in enumerate(cases.items()):
        wires = ""
        for key, value in arguments.items():
            is_input = isinstance(value, np.ndarray)
            inputs |= {f"{key}{number}": value} if is_input else {}
            wires += (
                f'<arg name="{key}" in="{key}{number}"/>'
                if is_input
                else f'<arg name="{key}" value="{value}"/>'
            )
        rows = f' rows="count{number}"' if name.split()[0] in ("measure", "peaks") else ""
        for key in [*wanted, *["count"] * bool(rows)]:
            graph += f'<output name="{key}{number}"{rows * (key != "count")}/>'
            wires += f'<arg name="{key}" out="{key}{number}"/>'
        graph += f'<use graph="{name.split()[0]}">{wires}</use>\n'
    got = cldag.run("".join(f'<input name="{name}"/>' for name in inputs) + graph, **inputs)
    return {name: {key: got[f"{key}{number}"] for key in cases[name][1]} for number, name in enumerate(cases)}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return functools.cache(lambda family: run_cases(Cldag(tmp_path_factory.mktemp(family)), FAMILIES[family]))


@pytest.mark.large
@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in FAMILIES for name in FAMILIES[family]]
)
def test_library_graph(results, family, name):
    _, wanted, tolerance = FAMILIES[family][name]
    for key, want in wanted.items():
        assert_same(results(family)[name][key], want, tolerance)


def test_every_library_graph_has_a_case_and_a_row_in_the_manual():
    names = {path.stem for path in GRAPHS.glob("library/*.xml")}
    assert {name.split()[0] for cases in FAMILIES.values() for name in cases} == names
    assert names <= set(
        re.findall(r"^\| `([\w-]+)` \|", (ROOT / "docs" / "library.md").read_text(), re.MULTILINE)
    )


def test_gaussian_keeps_the_digits_of_doubles(cldag):
    image = GREY.astype("f8")
    got = cldag.run(GRAPHS / "library" / "gaussian.xml", sigma=0.5, **{"in": image})["out"]
    assert_same(got, ndimage.gaussian_filter(image, 0.5), 1e-14)


def test_a_value_may_come_from_data(cldag):
    graph = """<input name="a"/><output name="o"/>
      <use graph="threshold"><arg name="in" in="a"/><arg name="level" value="a[2, 3]"/><arg name="out" out="o"/></use>"""
    assert_same(cldag.run(graph, a=GREY)["o"], np.uint8(GREY[2, 3] < GREY))


@pytest.mark.parametrize(
    ("name", "param"), [("gaussian", "sigma"), ("box", "size"), ("erode", "size"), ("pad", "width")]
)
def test_too_few_sizes_for_a_volume_are_refused(cldag, name, param):
    message = cldag.error(GRAPHS / "library" / f"{name}.xml", **{"in": VOLUME, param: "1,2"})
    assert f"{param} takes one number, or one for each axis" in message


def test_every_shipped_graph_is_listed_and_explained(cldag):
    listed = cldag.command("nodes").stdout
    for path in [*GRAPHS.glob("library/*.xml"), *GRAPHS.glob("pipelines/*.xml")]:
        assert re.search(rf"^{path.stem} +[A-Z]", listed, re.MULTILINE), path.stem
    assert (GRAPHS / "library" / "otsu.xml").read_text() in cldag.command("nodes", "otsu").stdout
    assert "gaussian" in cldag.command("nodes", "gausian", status=2).stderr


def test_a_shipped_graph_runs_by_its_name_unless_a_file_has_it(cldag):
    words = ["run", "transpose", *cldag.bind(**{"in": GREY}), "out=o.npy"]
    cldag.command(*words)
    assert_same(np.load(cldag.folder / "o.npy"), GREY.T)
    cldag.write("transpose", '<graph><input name="in"/><output name="out"/><map out="out">in</map></graph>')
    cldag.command(*words)
    assert_same(np.load(cldag.folder / "o.npy"), GREY)
