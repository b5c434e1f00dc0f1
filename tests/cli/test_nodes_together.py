"""Nodes that feed each other, at a size that a simulator can check for races and stray accesses."""

import numpy as np
import pytest
from harness import assert_same, noise
from scipy import ndimage, signal

pytestmark = pytest.mark.sampled

GRAPH = """<input name="a"/> <input name="sections"/>
  <output name="labels"/> <output name="depth"/> <output name="smooth"/> <output name="order"/>
  <output name="totals" rows="count"/> <output name="chosen" rows="kept"/>
  <reduce op="percentile" q="45" in="a" out="level"/>
  <map out="mask">a > level</map>
  <label in="mask" out="labels" count="count"/>
  <map out="at">labels - 1</map>
  <scatter in="a" at="at" shape="size(a)" out="totals"/>
  <select in="a" where="mask" out="chosen" count="kept"/>
  <distance in="mask" out="depth"/>
  <iir in="chosen" sections="sections" out="smooth"/>
  <sort in="labels[3]" order="order"/>"""


def test_objects_are_found_and_measured(cldag):
    a, sections = noise((12, 70)), signal.butter(2, 0.3, output="sos").astype("f4")
    got, mask = cldag.run(GRAPH, a=a, sections=sections), a > np.percentile(a, 45)
    labels, count = ndimage.label(mask)
    assert_same(got["labels"], labels)
    assert_same(got["totals"], ndimage.sum_labels(a, labels, range(1, count + 1)).astype("f4"))
    assert_same(got["chosen"], a[mask], 0)
    assert_same(got["depth"], ndimage.distance_transform_edt(mask).astype("f4"))
    assert_same(got["smooth"], signal.sosfilt(sections, np.pad(a[mask], (0, np.sum(~mask)))))
    assert_same(got["order"], np.argsort(labels[3], kind="stable"))


@pytest.mark.large
@pytest.mark.parametrize("places", [1024, 5000, 100_000])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_scatters_of_computed_values_to_computed_places(styled, places, dtype):
    """There are fewer places than a work-group gathers in local memory, more, and far more. Sums carry past 32 bits."""
    p = (noise(300_007) - 1) * np.float32(20 * places)
    w = ((noise(300_007, seed=1) - 1) * 2**29).astype(dtype)
    got = styled.run(
        f"""<input name="p"/><input name="w"/><output name="sums"/><output name="tops"/><output name="back"/>
        <map out="at">int(floor(p)) % {places} - 3</map><map out="value">-2 * w</map>
        <scatter in="value" at="at" shape="{places}" out="sums"/>
        <scatter op="max" in="value" at="at" shape="{places}" out="tops"/>
        <map out="back" index="i">at[i] + 1</map>""",
        p=p,
        w=w,
    )
    at = np.floor(p).astype("i4") % places - 3
    sums, tops = np.zeros(places), np.full(places, -(2.0**31) if dtype == "i4" else -np.inf)
    np.add.at(sums, at[at >= 0], -2 * w[at >= 0])
    np.maximum.at(tops, at[at >= 0], -2 * w[at >= 0])
    np.testing.assert_allclose(got["sums"], sums, rtol={"f4": 2e-7, "f8": 1e-9, "i4": 0}[dtype])
    np.testing.assert_array_equal(got["tops"], tops)
    np.testing.assert_array_equal(got["back"], at + 1)
