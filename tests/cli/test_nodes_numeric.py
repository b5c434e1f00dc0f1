"""<random> against SplitMix64 and its distributions."""

import numpy as np
import pytest
from node_cases import NAMES, Cases, types
from scipy import stats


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


def test_normal_floats_are_the_transform_of_the_uniform_bits(cldag):
    cases, bits = Cases(cldag), split_mix(3, 2000)
    radius = ((bits >> 33).astype("f4") + np.float32(0.5)).astype("f8") / 2**31
    angle = (((bits & 0xFFFFFFFF) >> 9) + 0.5) / 2**23 - 0.5
    want = np.sqrt(-2 * np.log(radius)) * np.sin(np.pi * angle)
    cases.add("random", want.astype("f4"), tolerance=4e-7, seed=3, shape=2000, distribution="normal")
    cases.check()


@pytest.mark.large
@pytest.mark.parametrize("dtype", types("f4", every=["f4", "f8"]))
def test_normal_numbers_differ_at_each_step(cldag, dtype):
    rows = cldag.run(f"""<output name="o" type="{NAMES[dtype]}" shape="3, 100000"/>
        <repeat count="3" var="t"><random out="o[t]" seed="t" distribution="normal"/></repeat>""")["o"]
    assert stats.kstest(rows.ravel(), "norm").pvalue > 0.01
    lagged = np.vstack([rows[:, 1:], rows[:, :-1]])
    assert np.abs(np.corrcoef(lagged) - np.eye(6)).max() < 0.015
