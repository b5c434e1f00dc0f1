"""Nodes that feed each other, at a size that a simulator can check for races and stray accesses."""

import numpy as np
from harness import assert_same, noise
from scipy import ndimage, signal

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
