"""Nodes on more than 2^31 elements. The data is made on the device, and only the ends of a result come back."""

import numpy as np
import pytest
from node_cases import thorough
from scipy import ndimage

pytestmark = [pytest.mark.large, thorough]

ROWS, COLUMNS = 32_770, 65_536
COUNT = ROWS * COLUMNS
LAST_ROWS = ((np.arange(ROWS - 20, ROWS)[:, None] * 7 + np.arange(COLUMNS)) % 256).astype("u1")


def run(cldag, nodes, part):
    graph = f"""<buffer name="a" type="uchar" shape="{ROWS}, {COLUMNS}"/> <output name="o"/>
        <map out="a" index="y, x">(y * 7 + x) % 256</map> {nodes} <map out="o">{part}</map>"""
    return cldag.run(graph)["o"]


def test_sum(cldag):
    assert run(cldag, '<reduce op="sum" in="a" out="r"/>', "r") == COUNT // 2 * 255


def test_histogram(cldag):
    assert run(cldag, '<histogram in="a" bins="1" min="0" max="255" out="r"/>', "r") == [COUNT]


def test_sort(cldag):
    assert (run(cldag, '<sort in="a" out="r"/>', "r[-1]") == np.arange(COLUMNS) // 256).all()


def test_median(cldag):
    want = ndimage.median_filter(LAST_ROWS, 3)[-1]
    assert (run(cldag, '<median in="a" size="3" out="r"/>', "r[-1]") == want).all()


def test_resize(cldag):
    want = np.rint(LAST_ROWS[-2:].reshape(2, -1, 2).mean((0, 2)))
    assert (
        run(cldag, f'<resize in="a" shape="{ROWS // 2}, {COLUMNS // 2}" out="r"/>', "r[-1]") == want
    ).all()


def test_argmax(cldag):
    marked = f'<map out="b" index="y, x">uchar(max(a[y, x] // 2, 200 * (y == {ROWS - 1} and x == 5)))</map>'
    assert run(cldag, marked + '<reduce op="argmax" in="b" out="r"/>', "r") == COUNT - COLUMNS + 5


def test_sort_of_one_row(cldag):
    graph = f"""<buffer name="a" type="uchar" shape="{COUNT}"/> <output name="o" type="uchar" shape="512"/>
        <map out="a" index="i">i * 7 % 256</map> <sort in="a" out="r"/>
        <map out="o" index="i">r[(long(i) + 1) // 2 * {COUNT // 256} - i % 2]</map>"""
    assert (cldag.run(graph)["o"] == np.arange(512) // 2).all()
