"""Built-in nodes on parts of buffers, inside loops, and on a device without double."""

import numpy as np
import pytest
from harness import HOSTILE_DEVICES, assert_same
from node_cases import Cases, signed_noise
from scipy import ndimage


def test_nodes_fill_strided_parts_of_one_buffer(cldag, mode):
    a = signed_noise((6, 20), "f4")
    got = cldag.run(
        """<input name="a"/> <output name="o" type="float" shape="6, 25"/>
        <sort in="a[:, 3:11]" out="o[:, :8]"/>
        <scan in="o[:, :8]" axis="0" out="o[:, 8:16]"/>
        <resize in="a[:, 2:18]" shape="6, 8" out="o[:, 16:24]"/>
        <reduce op="median" in="a[:, :3]" axis="1" keepdims="yes" out="o[:, 24:]"/>""",
        *mode,
        a=a,
    )
    ordered, halved = np.sort(a[:, 3:11]), a[:, 2:18].reshape(6, 8, 2).mean(2)
    assert_same(got["o"], np.hstack([ordered, ordered.cumsum(0), halved, np.median(a[:, :3], 1)[:, None]]))


def test_nodes_follow_the_steps_of_a_loop(cldag):
    a = signed_noise((3, 4, 9), "f4")
    got = cldag.run(
        """<input name="a"/> <const name="k" type="float" shape="3, 1, 3">1 2 3  4 0 6  7 8 9</const>
        <output name="o" type="float" shape="3, 4, 9"/> <output name="p" type="float" shape="3, 4, 9"/>
        <repeat count="3" var="t">
          <sort in="a[t]" out="o[t]"/> <convolve in="a[t]" weights="k[t]" out="p[t]"/>
        </repeat>""",
        a=a,
    )
    weights = np.array([[[1, 2, 3]], [[4, 0, 6]], [[7, 8, 9]]], "f4")
    assert_same(got["o"], np.sort(a))
    assert_same(got["p"], np.stack(list(map(ndimage.convolve, a, weights))))


def test_windows_larger_than_the_array(cldag):
    cases, a, weights = Cases(cldag), signed_noise((2, 3), "f4"), signed_noise((9, 11), "f4")
    for border, padding in [("reflect", "symmetric"), ("mirror", "reflect"), ("wrap", "wrap")]:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, [(4, 4), (5, 5)], padding), (9, 11))
        cases.add(
            "convolve", (windows * weights[::-1, ::-1]).sum((2, 3)), of=a, weights=weights, border=border
        )
    cases.add("median", np.median(windows, (2, 3)), of=a, size=(9, 11), border="wrap")
    cases.check()


@pytest.mark.large
def test_a_device_without_double(cldag):
    cldag.use_hostile_driver(**HOSTILE_DEVICES["modest-gpu"])
    cases, a = Cases(cldag), signed_noise((8, 50), "u1")
    cases.add("histogram", np.histogram(a, 32, (0, 256))[0], of=a, bins=32, min=0, max=256)
    cases.add("reduce", a.mean(0).astype("f4"), declare="float", op="mean", of=a, axis=0)
    cases.check()
    graph = '<input name="a"/> <output name="o"/> <reduce op="mean" in="a" out="o"/>'
    assert "double" in cldag.error(graph, verb="run", status=1, a=a)
