"""<convolve> and <median> against SciPy, and <resize> against its definition as a matrix."""

import numpy as np
import pytest
from node_cases import NAMES, THOROUGH, Cases, forms_and_types, signed_noise, types
from scipy import ndimage

pytestmark = pytest.mark.sampled

MODES = {"reflect": "reflect", "mirror": "mirror", "wrap": "wrap", "zero": "constant", "clamp": "nearest"}


def convolved(a, weights, border="reflect"):
    complex_result = "c" in (a.dtype.kind, weights.dtype.kind)
    dtype = "f4" if a.dtype.kind in "iu" else a.dtype
    exact = a.astype("c16" if complex_result else "f8")
    result = ndimage.convolve(exact, weights.astype(np.result_type(weights, "f8")), mode=MODES[border])
    return result.astype(np.result_type(dtype, "c8") if complex_result else dtype)


def gaussian(rows, columns):
    y, x = np.ogrid[:rows, :columns]
    return np.exp(-((y - 3) ** 2 + (x - 4) ** 2) / 18).astype("f4")


@pytest.mark.parametrize("dtype", types("u1", every=NAMES))
def test_small_convolutions(cldag, dtype):
    cases, a = Cases(cldag), signed_noise((9, 37), dtype)
    name = cases.input(a)
    for size, border in zip([(3, 3), (2, 4), (1, 5), (4, 1), (3, 2)], MODES, strict=True):
        weights = signed_noise(size, "f4")
        given = cases.const(weights) if border in ("mirror", "wrap") else weights
        cases.add("convolve", convolved(a, weights, border), of=name, weights=given, border=border)
    cases.add("convolve", convolved(a[:0], weights), of=a[:0], weights=weights)
    cases.check()


def test_separable_weights_take_two_short_passes(cldag):
    cases, a = Cases(cldag), signed_noise((9, 37), "u1")
    weights = np.outer([1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]).astype("i4")
    cases.add("convolve", convolved(a, weights), tolerance=0, of=a, weights=cases.const(weights))
    assert cases.check("--reference").stats["launches"] == 2


def test_zero_weights_do_not_spread_nans(cldag):
    cases, a, weights = Cases(cldag), signed_noise((9, 37), "f4"), np.array([[1, 0, 2]], "f4")
    a[4, 20] = np.nan
    for given in (weights, cases.const(weights)):
        cases.add("convolve", convolved(a, weights), of=a, weights=given)
    cases.check()


@pytest.mark.large
@forms_and_types("f4", every=NAMES)
def test_large_convolutions(cldag, style, dtype):
    cases, a = Cases(cldag, style), signed_noise((41, 150), dtype)
    name, rough = cases.input(a), signed_noise((9, 10), "f4")
    rough[2] = 0
    for border in MODES if THOROUGH else ["reflect"]:
        for weights in (rough, gaussian(9, 10)):
            want = convolved(a, weights, border)
            cases.add(
                "convolve",
                want,
                tolerance=2e-3 if dtype == "f2" else 1e-5,
                of=name,
                weights=weights,
                border=border,
            )
    cases.add("convolve", convolved(a, rough), of=name, weights=cases.const(rough))
    if THOROUGH:
        for shape, size in [
            ((500,), (101,)),
            ((7, 8, 9), (5, 4, 5)),
            ((20, 21, 3), (9, 9, 1)),
            ((1, 90), (1, 70)),
        ]:
            b, weights = signed_noise(shape, dtype), signed_noise(size, "f4")
            cases.add("convolve", convolved(b, weights), of=b, weights=weights)
    cases.check()


def test_convolution_of_vectors_and_complex_numbers(cldag):
    cases, a, weights = Cases(cldag), signed_noise((8, 9, 4), "u1"), signed_noise((1, 3), "f4")
    cases.add("convolve", convolved(a, weights[..., None]), of=cases.input(a, vector=True), weights=weights)
    for taps in [3, 70] if THOROUGH else [3]:
        for dtype in ["f4", "c8"] if THOROUGH else ["c8"]:
            b, weights = signed_noise(99, dtype), signed_noise(taps, "c8")
            cases.add("convolve", convolved(b, weights), of=b, weights=weights)
    cases.check()


def filtered(a, size, border="reflect"):
    """SciPy sees only the values' ranks, since it rounds long integers and leaves NaNs undefined."""
    values, ranks = np.unique(np.append(a, a.dtype.type(0)), return_inverse=True)
    return values[
        ndimage.median_filter(ranks[:-1].reshape(a.shape), size, mode=MODES[border], cval=ranks[-1])
    ]


@pytest.mark.large
@forms_and_types("f4", "i1")
def test_median(cldag, style, dtype):
    cases, a = Cases(cldag, style), signed_noise((23, 150), dtype)
    if a.dtype.kind == "f":
        a.flat[::13], a[:3, :9], a[9, 9] = np.nan, -np.nan, -np.inf
    name, sizes = cases.input(a), [(3, "reflect"), ((7, 8), "zero")]
    if THOROUGH:
        sizes += [(1, "wrap"), ((2, 3), "wrap"), (5, "mirror"), ((1, 7), "clamp"), (17, "reflect")]
        pixels = signed_noise((9, 11, 3), dtype)
        for size in (3, 8):
            want = filtered(pixels, (size, size, 1))
            cases.add("median", want, tolerance=0, of=cases.input(pixels, vector=True), size=size)
    for size, border in sizes:
        cases.add("median", filtered(a, size, border), tolerance=0, of=name, size=size, border=border)
    cases.check()


def resizing_matrix(old, new):
    if new < old:
        return np.repeat(np.eye(old), new, 0).reshape(new, old, old).mean(1)
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    return np.stack([np.interp(centres, np.arange(old), column) for column in np.eye(old)], 1)


def resized(a, shape):
    result = a.astype(np.result_type(a, "f8"))
    for axis, new in enumerate(shape):
        result = np.moveaxis(np.tensordot(resizing_matrix(a.shape[axis], new), result, (1, axis)), 0, axis)
    return result


RESIZINGS = [
    ((40, 66), (20, 33)),
    ((13, 17), (31, 100)),
    ((50, 171), (61, 23)),
    ((31, 100, 3), (20, 67)),
    ((9, 20, 3), (9, 45)),
    ((90, 100), (1, 1)),
    ((1, 1), (3, 18)),
    ((70,), (29,)),
    ((10, 6, 40), (15,)),
    ((3, 60), (300, 5000)),
]


@pytest.mark.large
@forms_and_types("f4", every=["f2", "f4", "f8", "c8", "c16"])
def test_resize_floats(cldag, style, dtype):
    cases = Cases(cldag, style)
    by_patterns = [((9, 35), (36, 70)), ((12, 33), (4, 132)), ((8, 80), (2, 20)), ((3, 1, 20), (6, 2, 20))]
    by_patterns += [
        ((9, 48), (6, 64)),
        ((8, 34), (12, 51)),
        ((4, 44, 3), (3, 33, 3)),
        ((6, 10, 2), (3, 20, 2)),
    ]
    for old, new in [*RESIZINGS, *by_patterns, ((6, 7, 8), (9, 3, 11)), ((4, 5), (4, 5))]:
        a = signed_noise(old, dtype)
        cases.add("resize", resized(a, new).astype(dtype), of=a, shape=new)
    cases.add("resize", a[:0], of=a, shape=0)
    if THOROUGH:
        long = np.full(3_000_000, 0.1, dtype)
        cases.add("resize", long[:2], of=long, shape=2)
    a = np.ones((4, 40), dtype)
    a[1, 7] = np.nan
    cases.add("resize", a.reshape(2, 2, 20, 2).mean((1, 3)), of=a, shape=(2, 20))
    cases.check()


@pytest.mark.large
@forms_and_types("u1", every=["i1", "u1", "i2", "u2", "i4", "u4"])
def test_resize_rounds_integers(cldag, style, dtype):
    cases, wanted = Cases(cldag, style), {}
    for old, new in RESIZINGS:
        a = signed_noise(old, dtype)
        wanted[cases.add("resize", None, of=a, shape=new)] = resized(a, new)
    white = np.full((1000, 1000), np.iinfo(dtype).max, dtype)
    wanted[cases.add("resize", None, of=white, shape=(1, 1))] = white[:1, :1].astype("f8")
    for name, got in cases.check().items():
        assert (got.dtype, got.shape) == (dtype, wanted[name].shape)
        assert np.abs(got - wanted[name]).max() < 0.52


@pytest.mark.parametrize(("style", "dtype"), [("", "i8"), ("modest-gpu", "i4")])
def test_resize_keeps_every_digit_of_large_integers(cldag, style, dtype):
    cases, small, offset = Cases(cldag, style), signed_noise((7, 5), "i2"), np.iinfo(dtype).min // 2
    name = cases.add("resize", None, of=small.astype(dtype) + offset, shape=(3, 12))
    assert np.abs(cases.check()[name] - offset - resized(small, (3, 12))).max() < 0.501
