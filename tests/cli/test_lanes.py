"""Reads and writes whose lanes are not one run of memory, each of which has code of its own on a CPU."""

import numpy as np
import pytest
from harness import assert_identical, assert_same, noise
from node_cases import NAMES

pytestmark = pytest.mark.sampled

A_TO_O = '<input name="a"/><output name="o"/>'


@pytest.mark.parametrize(
    ("dtype", "channels"), [("u1", 4), ("i1", 8), ("i2", 2), ("u2", 4), ("i2", 6), ("u1", 3)]
)
def test_channels_of_rows_that_data_picks(cldag, dtype, channels):
    a, rows = noise((9, 77, channels), dtype), np.array([3, -2, 8, 11, 0], "i4")
    terms = " + ".join(f"{c + 1} * a[rows[y], x, {c}]" for c in range(channels))
    graph = f'{A_TO_O}<input name="rows"/><map out="o" index="y, x" shape="5, 77">int({terms})</map>'
    want = a[rows.clip(0, 8)].astype("i4") @ np.arange(1, channels + 1, dtype="i4")
    assert_identical(cldag.run(graph, a=a, rows=rows)["o"], want)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("sevenths", [3, 11, 14, 23, -9])
def test_rows_that_are_stretched_or_shrunk(cldag, dtype, sevenths):
    a = noise((3, 401), dtype)
    graph = f"""{A_TO_O}<map out="o" index="y, x" shape="3, 333">
        max(a[y, 150 + (x - 99) * {sevenths} // 7], a[y, 152 + (x - 99) * {sevenths} // 7])</map>"""
    at = 150 + (np.arange(333) - 99) * sevenths // 7
    want = np.maximum(a[:, at.clip(0, 400)], a[:, (at + 2).clip(0, 400)])
    assert_identical(cldag.run(graph, a=a)["o"].astype(dtype), want)


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 4), ("u1", 3), ("i2", 2), ("f4", 2), ("f4", 3)])
def test_neighbouring_pixels_at_places_from_data(styled, dtype, channels):
    a, at = noise((13, 21, channels), dtype), np.random.default_rng(1).integers(-1, 22, (2, 203), "i4")
    at[:, :99] = at[:, :99].clip(0, 11)
    graph = f"""<input name="a"/><input name="at"/><output name="o" type="{NAMES[dtype]}" shape="203, {channels}"/>
        <map out="o" index="i, c">max(a[at[0, i], at[1, i], c], a[at[0, i], at[1, i] + 1, c])</map>"""
    y = at[0].clip(0, 12)
    want = np.maximum(a[y, at[1].clip(0, 20)], a[y, (at[1] + 1).clip(0, 20)])
    assert_identical(styled.run(graph, a=a, at=at)["o"], want)


@pytest.mark.parametrize(("dtype", "side"), [("u1", 16), ("i1", 13), ("i2", 10)])
def test_sums_of_blocks(cldag, dtype, side):
    a = noise((3 * side, 37 * side), dtype)
    graph = f"""{A_TO_O}<map out="o" index="y, x" shape="3, 37">
        sum(a[{side} * y + j, {side} * x + i] for j in range({side}) for i in range({side}))</map>"""
    assert_identical(cldag.run(graph, a=a)["o"], a.reshape(3, side, 37, side).sum((1, 3), "i8"))


@pytest.mark.parametrize("period", [1, 16, 50, 64, 256])
def test_a_periodic_table(styled, period):
    a = noise(period)
    graph = f'{A_TO_O}<map out="o" index="i" shape="1001">a[(3 * i - 700) % {period}]</map>'
    assert_identical(styled.run(graph, a=a)["o"], a[(3 * np.arange(1001) - 700) % period])


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("side", [3, 5])
def test_a_stack_of_small_matrices_is_written(cldag, dtype, side):
    a = noise((side, side, 101), dtype)
    maps = "".join(
        f'<map out="o[:, {j}, {i}]">max(a[{j}, {i}], a[{i}, 0])</map>'
        for j in range(side)
        for i in range(side)
    )
    graph = f'<input name="a"/><output name="o" type="{NAMES[dtype]}" shape="101, {side}, {side}"/>{maps}'
    assert_identical(cldag.run(graph, a=a)["o"], np.maximum(a, a[None, :, 0]).transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_sums_of_every_length(cldag, dtype):
    a = noise((150, 150), dtype)
    graph = f'{A_TO_O}<map out="o" index="i" shape="150">sum(a[i, k] * a[0, 149 - k] for k in range(i))</map>'
    wide = a.astype("i8") if dtype == "i2" else a
    assert_same(cldag.run(graph, a=a)["o"], np.tril(wide, -1) @ wide[0, ::-1])


def test_the_nearest_of_a_few_dozen(cldag):
    a, b = noise(5000), noise(27, seed=1)
    a[7], b[20] = np.nan, b[4]
    graph = f"""{A_TO_O}<input name="b"/><map out="d">abs(a[:, None] - b)</map>
        <reduce op="argmin" axis="1" in="d" out="o"/>"""
    assert_identical(cldag.run(graph, a=a, b=b)["o"], np.abs(a[:, None] - b).argmin(1))


def test_a_filter_with_a_row_of_taps_for_each_phase(cldag):
    a, taps = noise(700), noise((10, 8), seed=1)
    graph = f"""{A_TO_O}<input name="taps"/><map out="o" index="i" shape="901">
        sum(taps[i * 7 % 10, k] * a[i * 7 // 10 + k] for k in range(8))</map>"""
    at = np.arange(901) * 7
    want = (taps[at % 10] * a[at[:, None] // 10 + np.arange(8)]).sum(1)
    assert_same(cldag.run(graph, a=a, taps=taps)["o"], want)


def test_a_few_filters_side_by_side(cldag):
    a, taps = noise((20, 41)), noise((5, 6), seed=1)
    graph = f"""{A_TO_O}<input name="taps"/><map out="o" index="y, x, f" shape="20, 37, 6">
        sum(a[y, x + k] * taps[k, f] for k in range(5))</map>"""
    assert_same(
        cldag.run(graph, a=a, taps=taps)["o"], np.lib.stride_tricks.sliding_window_view(a, 5, 1) @ taps
    )


@pytest.mark.large
def test_sums_by_cluster_stay_fused_with_short_vectors(cldag):
    cldag.env["CLDAG_VECTOR_BYTES"] = "32"
    points = noise((400_000, 8))
    graph = """<input name="p" shape="n, 8"/><output name="o"/>
        <repeat count="2"><carry name="centres" init="p[:16]" next="moved" final="o"/>
        <map out="squares">(p[:, None, :] - centres) ** 2</map><reduce op="sum" axis="2" in="squares" out="apart"/>
        <reduce op="argmin" axis="1" in="apart" out="nearest"/>
        <map out="member" index="i, k" shape="n, 16">float(nearest[i] == k)</map>
        <map out="shares">member[:, :, None] * p[:, None, :]</map><reduce op="sum" axis="0" in="shares" out="totals"/>
        <reduce op="sum" axis="0" in="member" out="counts"/><map out="moved">totals / counts[:, None]</map></repeat>"""
    got, centres = cldag.run(graph, p=points), points[:16]
    for _ in range(2):
        nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        centres = np.stack([points[nearest == k].mean(0, "f8") for k in range(16)]).astype("f4")
    assert_same(got["o"], centres, 1e-3)
    assert got.stats["device_bytes"] < 8 * points.nbytes
