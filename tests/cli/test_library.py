"""The graphs behind <use graph="...">, all in one graph so that few kernels are compiled."""

import numpy as np
import pytest
from harness import GRAPHS, Cldag, assert_same, noise
from scipy import ndimage

COLOUR, GREY = noise((9, 14, 3), "u1"), noise((11, 8))
FLOATS = COLOUR.astype("f4")
HOLES = np.float32([3, np.nan, 5, -np.inf, 4.5])
DARK, FLAT = np.full((14, 3), 10, "u1"), noise((9, 14, 3), "u1", seed=1)


def equalised(a, bins):
    counts, edges = np.histogram(a, bins)
    return np.float32(counts.cumsum() / a.size)[np.minimum(np.digitize(a, edges) - 1, bins - 1)]


# The library graph, its input, its other arguments, and the answer.
CASES = {
    "gaussian_grey": ("grey_in", {"sigma": 1.2}, ndimage.gaussian_filter(GREY, 1.2)),
    "gaussian_wrap": (
        "colour",
        {"sigma": 0.5, "border": "wrap"},
        ndimage.gaussian_filter(FLOATS, (0.5, 0.5, 0), mode="wrap"),
    ),
    "box_even": ("grey_in", {"size": 4}, ndimage.uniform_filter(GREY, 4)),
    "sobel": ("grey_in", {}, np.hypot(ndimage.sobel(GREY, 0), ndimage.sobel(GREY, 1))),
    "unsharp": ("grey_in", {"sigma": 1.2, "amount": 2}, 3 * GREY - 2 * ndimage.gaussian_filter(GREY, 1.2)),
    "erode": ("colour", {}, ndimage.minimum_filter(COLOUR, (3, 3, 1))),
    "dilate_even": ("grey_in", {"size": 4}, ndimage.maximum_filter(GREY, 4)),
    "grey": ("colour", {}, FLOATS @ np.float32([0.299, 0.587, 0.114])),
    "threshold_from_data": (
        "grey_in",
        {"level": "grey_in[2, 3]", "high": 255},
        np.uint8(255) * (GREY[2, 3] < GREY),
    ),
    "normalise": ("holes", {"high": 10}, np.float32([0, np.nan, 10, -np.inf, 7.5])),
    "equalise": ("grey_in", {"bins": 16}, equalised(GREY, 16)),
    "transpose": ("colour", {}, COLOUR.swapaxes(0, 1)),
    "pad": ("colour", {"width": 2, "border": "mirror"}, np.pad(COLOUR, [(2, 2), (2, 2), (0, 0)], "reflect")),
    "bin": ("colour", {"factor": 4}, FLOATS[:8, :12].reshape(2, 4, 3, 4, 3).mean((1, 3))),
    "rotate": (
        "colour",
        {"angle": 25},
        ndimage.rotate(FLOATS, 25, reshape=False, order=1, mode="grid-constant"),
    ),
    "flat-field": (
        "colour",
        {},
        np.where(FLAT > 10, (FLOATS - 10) / np.maximum(FLAT - np.float32(10), 1), 0),
    ),
}


def use(case):
    source, values, _ = CASES[case]
    name = case.replace("-", "_")
    args = "".join(f'<arg name="{key}" value="{value}"/>' for key, value in values.items())
    if case == "flat-field":
        args += '<arg name="dark" in="dark"/><arg name="flat" in="flat"/>'
    return f"""<output name="{name}"/>
      <use graph="{case.split("_")[0]}"><arg name="in" in="{source}"/><arg name="out" out="{name}"/>{args}</use>"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    inputs = {"colour": COLOUR, "grey_in": GREY, "holes": HOLES, "dark": DARK, "flat": FLAT}
    graph = "".join(f'<input name="{name}"/>' for name in inputs) + "".join(map(use, CASES))
    return Cldag(tmp_path_factory.mktemp("library")).run(graph, **inputs)


def test_gaussian_keeps_the_digits_of_doubles(cldag):
    image = GREY.astype("f8")
    got = cldag.run('<input name="grey_in"/>' + use("gaussian_grey"), grey_in=image)["gaussian_grey"]
    assert_same(got, ndimage.gaussian_filter(image, 1.2), 1e-14)


def test_every_library_graph_has_a_case():
    assert {case.split("_")[0] for case in CASES} == {path.stem for path in GRAPHS.glob("library/*.xml")}


@pytest.mark.parametrize("case", CASES)
def test_library_graph(results, case):
    assert_same(results[case.replace("-", "_")], CASES[case][2])
