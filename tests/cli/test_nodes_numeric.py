"""<matmul> and <fft> against NumPy, and <random> against SplitMix64 and its distributions."""

import numpy as np
import pytest
from node_cases import NAMES, THOROUGH, Cases, signed_noise, types
from scipy import stats


def add_product(cases, left, right, dtypes):
    a, b = signed_noise(left, dtypes[0]), signed_noise(right, dtypes[-1], 1)
    cases.add("matmul", a @ b, a=a, b=b)


def test_small_products(cldag):
    cases = Cases(cldag)
    add_product(cases, (2, 1, 5, 7), (3, 7, 4), ["f4"])
    add_product(cases, (9,), (9,), ["c8", "f4"])
    add_product(cases, (6, 9), (9,), ["i1", "u1"])
    add_product(cases, (9,), (2, 9, 3), ["i4", "f4"])
    add_product(cases, (3, 0), (0, 4), ["f4"])
    add_product(cases, (0, 3), (3, 4), ["f4"])
    for dtype in types(every=NAMES):
        add_product(cases, (5, 7), (7, 3), [dtype])
        add_product(cases, (5, 7), (7, 3), [dtype, "i2"])
    a = signed_noise((4, 4), "u1")
    cases.add("matmul", a.astype("i4") @ a, declare="int", a=a, b=a)
    cases.check()


@pytest.mark.large
@pytest.mark.parametrize("dtype", types("f4", every=["f2", "f4", "f8", "c8", "c16"]))
def test_products_on_clblast(cldag, dtype):
    cases = Cases(cldag)
    add_product(cases, (101, 67), (67, 93), [dtype])
    add_product(cases, (3, 41, 67), (67, 93), [dtype])
    add_product(cases, (257, 259), (2, 259, 261), [dtype])
    if THOROUGH:
        add_product(cases, (2, 1, 41, 67), (3, 67, 50), [dtype, "u1"])
    cases.check()


def add_transform(cases, function, shape, dtype, axes=None, n=None):
    a = signed_noise(shape, dtype)
    listed = [-1] if axes is None else axes
    if n is None:
        lengths = None
    else:
        lengths = n if isinstance(n, tuple) else (*(shape[axis] for axis in listed[:-1]), n)
    want = getattr(np.fft, function)(a.astype(np.result_type(a, "f8")), lengths, listed)
    if dtype in ("f2", "f4", "c8"):
        want = want.astype("c8" if want.dtype.kind == "c" else "f4")
    flags = {"inverse": "yes" if function[0] == "i" else None, "real": "yes" if "r" in function else None}
    cases.add("fft", want, of=a, axes=axes, n=n, **flags)


@pytest.mark.large
def test_fft(cldag):
    cases = Cases(cldag)
    add_transform(cases, "fftn", (3, 17), "c8")
    add_transform(cases, "ifftn", (1, 6, 4), "c8", (0, 1), n=8)
    add_transform(cases, "rfftn", (4, 13), "f4", (0, 1), n=8)
    add_transform(cases, "irfftn", (4, 5), "c8", (0, 1))
    add_transform(cases, "rfftn", (3, 4), "u1", (0,))
    add_transform(cases, "irfftn", (4, 2), "c8", n=5)
    add_transform(cases, "fftn", (0, 4), "c8")
    add_transform(cases, "fftn", (1 << 17,), "c8")
    cases.check()


@pytest.mark.large
@pytest.mark.skipif(not THOROUGH, reason="set CLDAG_THOROUGH=1")
@pytest.mark.parametrize("function", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_fft_of_many_lengths(cldag, function):
    cases = Cases(cldag)
    narrow, wide = ("f4", "f8") if function == "rfftn" else ("c8", "c16")
    for shape, axes in [
        ((2,), (0,)),
        ((70, 61), (0, 1)),
        ((2, 10_007), (1,)),
        ((8192, 3), (0,)),
        ((3**12,), (0,)),
    ]:
        add_transform(cases, function, shape, narrow, axes)
    add_transform(cases, function, (3, 4, 5, 6), wide, (3, 0, 1, 2))
    add_transform(cases, function, (5, 9), "f2", (0, 1), n=(8, 6))
    add_transform(cases, function, (3, 1), "i2", n=1)
    add_transform(cases, function, (2, 1 << 19), wide)
    cases.check()


def split_mix(seed, count):
    z = np.arange(1, count + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(seed * 0xD1342543DE82EF95 % 2**64)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


def test_uniform_numbers(cldag):
    assert split_mix(0, 1)[0] == 0xE220A8397B1DCDAF  # the published first output
    cases, bits = Cases(cldag), split_mix(-5, 7 * 33).reshape(7, 33)
    for dtype in map(np.dtype, types("f4", "i2")):
        digits = np.finfo(dtype).nmant + 1 if dtype.kind == "f" else 8 * dtype.itemsize
        want = (bits >> 64 - digits) * (2.0**-digits if dtype.kind == "f" else 1)
        cases.add(
            "random", want.astype(dtype), tolerance=0, seed=-5, shape=(7, 33), type=NAMES[dtype.str[1:]]
        )
    cases.check()


@pytest.mark.large
@pytest.mark.parametrize("dtype", types("f4", every=["f4", "f8"]))
def test_normal_numbers_differ_at_each_step(cldag, dtype):
    rows = cldag.run(f"""<output name="o" type="{NAMES[dtype]}" shape="3, 100000"/>
        <repeat count="3" var="t"><random out="o[t]" seed="t" distribution="normal"/></repeat>""")["o"]
    assert stats.kstest(rows.ravel(), "norm").pvalue > 0.01
    lagged = np.vstack([rows[:, 1:], rows[:, :-1]])
    assert np.abs(np.corrcoef(lagged) - np.eye(6)).max() < 0.015
