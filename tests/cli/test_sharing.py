"""Tables, copies in other layouts and joined loops give the right answer, in the code for CPUs and for GPUs.

The data are small whole numbers, so that sums are exact in any order.
"""

import numpy as np
import pytest
from harness import PADS, assert_identical, assert_same
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

pytestmark = [pytest.mark.large, pytest.mark.sampled]


def digits(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).integers(0, 10, shape).astype(dtype)


def after_pass(cldag, name, graph, **values):
    """The program as `plan --passes` shows it after the last pass of this name."""
    listing = cldag.command("plan", cldag.graph(graph), *cldag.bind(**values), "--passes").stdout
    return listing.rpartition(f"after {name}\n")[2].partition("\nafter ")[0]


def windows(a, side, border):
    return sliding_window_view(np.pad(a, side // 2, PADS[border]), (side, side))


def test_the_rows_of_a_window_are_summed_once(styled):
    taps = "for j in range(-3, 4) for i in range(-3, 4)"
    graph = f"""<input name="a"/><output name="mirror"/><output name="zero"/><output name="shifted"/>
        <map out="mirror" index="y, x" border="mirror">sum(a[y + j, x + i] {taps})</map>
        <map out="zero" index="y, x" border="zero">max(a[y - j, x + i] {taps})</map>
        <map out="shifted" index="y, x" border="zero">sum(a[y + j, x + i] + 1 {taps})</map>"""
    a = digits((131, 203), "u1")
    got = styled.run(graph, a=a)
    assert_identical(got["mirror"], windows(a, 7, "mirror").sum((2, 3), "i8"))
    np.testing.assert_array_equal(got["zero"], windows(a, 7, "zero").max((2, 3)))
    assert_identical(got["shifted"], windows(a, 7, "zero").sum((2, 3), "i8") + 49)
    assert after_pass(styled, "normalise", graph, a=a).count("stage ") == 6


@pytest.mark.parametrize("border, mode", [("zero", "grid-constant"), ("clamp", "nearest")])
def test_samples_along_lines_that_leave_the_array(styled, border, mode):
    graph = f"""<input name="a"/><input name="far"/><output name="plane"/><output name="row"/><output name="odd"/>
        <map out="plane" index="y, x" shape="45, 67" border="{border}">sum(sample(a, 0.75 * x - k, 1.25 * k + y - 9) for k in range(40))</map>
        <map out="row" index="y, x" shape="45, 67" border="{border}">sum(sample(a[k, :], 0.75 * x + y - 30.5) for k in range(40))</map>
        <map out="odd" index="i" border="{border}">sample(a, 2.5, far[i])</map>"""
    a, far = digits((45, 67)), np.float32([-1e30, -2.5, 66.25, 1e30, np.nan, np.inf, 3, 4, 5])
    got = styled.run(graph, a=a, far=far)
    k, y, x = np.indices((40, 45, 67))

    def sampled(*at):
        return ndimage.map_coordinates(a, at, order=1, mode=mode)

    assert_identical(got["plane"], sampled(0.75 * x - k, 1.25 * k + y - 9).sum(0))
    assert_identical(got["row"], sampled(k, 0.75 * x + y - 30.5).sum(0))
    near = sampled(np.full(9, 2.5), np.nan_to_num(far).clip(-9, 99))
    assert_identical(got["odd"], np.where(np.isfinite(far), near, np.float32(np.nan)))


def test_patterns_that_repeat_reach_the_ends_of_odd_sizes(styled):
    graph = """<input name="a" shape="h, w"/><output name="up"/><output name="uneven"/>
        <map out="up" index="y, x" shape="2 * h - 1, 2 * w - 1">sample(a, y / 2 - 0.25, x / 2 - 0.25) + (x + y) % 2</map>
        <map out="uneven" index="y, x" border="wrap">sum(a[y, x + k] for k in range(3 - y % 3))</map>"""
    a = digits((67, 513))
    got = styled.run(graph, a=a)
    y, x = np.indices((133, 1025))
    up = ndimage.map_coordinates(a, [y / 2 - 0.25, x / 2 - 0.25], order=1, mode="nearest")
    assert_identical(got["up"], up + np.float32((x + y) % 2))
    assert_identical(got["uneven"], sum(np.roll(a, -k, 1) * (k < 3 - y[:67, :1] % 3) for k in range(3)))


def test_maps_and_reductions_join_the_loop_of_a_scan(styled):
    graph = """<input name="a"/><output name="peak"/><output name="squares"/>
        <map out="steps">a - 4</map> <scan in="steps" axis="0" out="walk"/>
        <map out="squares">walk * walk</map> <reduce op="max" axis="0" in="squares" out="peak"/>"""
    a = digits((37, 70_001))
    got = styled.run(graph, a=a)
    assert_identical(got["squares"], np.cumsum(a - 4, 0) ** 2)
    assert_identical(got["peak"], got["squares"].max(0))
    assert got.stats["launches"] == 1


def test_a_recurrence_along_rows(styled):
    graph = """<input name="a" shape="h, w"/><output name="o" type="float" shape="h, w"/>
        <repeat count="w" var="t"><carry name="s" init="a[:, 0]" next="n"/>
        <map out="n">max(s - 1, a[:, w - 1 - t])</map><map out="o[:, w - 1 - t]">n</map></repeat>"""
    a = digits((1031, 77))
    want, state = np.empty_like(a), a[:, 0]
    for column in reversed(range(77)):
        want[:, column] = state = np.maximum(state - 1, a[:, column])
    assert_identical(styled.run(graph, a=a)["o"], want)


def test_few_results_that_share_their_loads_are_folded_in_parts(styled):
    graph = """<input name="a"/><output name="total"/><output name="place"/>
        <map out="p">a[:, :, None] * a[:, None, :]</map>
        <reduce op="sum" axis="0" in="p" out="total"/><reduce op="argmax" axis="0" in="p" out="place"/>"""
    a = digits((70_001, 16))
    a[-1, 3] = a[40_000, 5] = 11
    got = styled.run(graph, a=a)
    assert_identical(got["total"], a.T @ a)
    assert_identical(got["place"], (a[:, :, None] * a[:, None, :]).argmax(0))


def test_a_carry_of_channels_crosses_wrapping_edges(styled):
    graph = """<input name="a"/><output name="o"/><const name="dy" type="int">0 1 -1 0 1</const>
        <const name="dx" type="int">1 0 0 -1 -1</const>
        <repeat count="6"><carry name="u" init="a" next="v" final="o"/>
        <map out="v" index="y, x, q" border="wrap">u[y - dy[q], x - dx[q], q] + u[y, x, 0]</map></repeat>"""
    u = a = digits((515, 1031, 5))
    for _ in range(6):
        moves = enumerate([(0, 1), (1, 0), (-1, 0), (0, -1), (1, -1)])
        u = np.stack([np.roll(u[..., q], move, (0, 1)) + u[..., 0] for q, move in moves], -1)
    assert_identical(styled.run(graph, a=a)["o"], u)
    assert "u[0:1, :, :]" in after_pass(styled, "planes", graph, a=a)


def test_edges_that_copy_their_neighbours_at_every_step(cldag):
    graph = """<input name="a" shape="h, w"/><output name="o"/>
        <repeat count="6"><carry name="u" init="a" next="v" final="o"/><buffer name="v" type="float" shape="h, w"/>
        <map out="v[1:-1, 1:-1]">u[2:, 1:-1] + u[1:-1, :-2] - u[:-2, 1:-1] - u[1:-1, 2:]</map>
        <map out="v[1:-1, 0]">v[1:-1, 1]</map> <map out="v[1:-1, -1]">v[1:-1, -2] + 1</map>
        <map out="v[0]">v[1]</map> <map out="v[-1]">-v[-2]</map></repeat>"""
    u = a = digits((1203, 1501))
    for _ in range(6):
        u = np.pad(u[2:, 1:-1] + u[1:-1, :-2] - u[:-2, 1:-1] - u[1:-1, 2:], 1)
        u[1:-1, 0], u[1:-1, -1] = u[1:-1, 1], u[1:-1, -2] + 1
        u[0], u[-1] = u[1], -u[-2]
    assert_identical(cldag.run(graph, a=a)["o"], u)


def test_a_loop_stops_only_when_nothing_changes(styled):
    graph = """<input name="a"/><output name="o"/><output name="turns"/><map out="none">0 * a</map>
        <repeat count="50"><carry name="u" init="a" next="v" final="o"/><carry name="n" init="none" next="m" final="turns"/>
        <map out="v">where(u > 3, u - 1, u)</map> <map out="m">n + (u > 3) + (a == 2)</map></repeat>"""
    a = np.repeat(np.arange(70, dtype="f4"), 67)
    got = styled.run(graph, a=a)
    assert_identical(got["turns"], (a - 3).clip(0, 50) + np.float32(50) * (a == 2))
    assert_identical(got["o"], a - (a - 3).clip(0, 50))


def test_bounds_from_data_may_pass_the_ends(styled):
    graph = """<input name="a"/><input name="ends"/><output name="o"/>
        <map out="o" index="i" shape="dim(ends, 0) - 1">sum(a[k] for k in range(ends[i], ends[i + 1]))</map>"""
    a, ends = digits(20), np.int32([-3, 0, 5, 5, 20, 23, 1, 21])
    want = [a[np.arange(lo, hi).clip(0, 19)].sum() for lo, hi in zip(ends, ends[1:], strict=False)]
    assert_identical(styled.run(graph, a=a, ends=ends)["o"], np.float32(want))


def test_rounds_of_sums_down_a_stack_and_across_a_reshape(styled):
    graph = """<input name="a" shape="t, h, w"/><output name="spread"/><output name="o"/>
        <reduce op="max" axis="0" in="a" out="top"/> <map out="below">(top - a) ** 2</map>
        <reduce op="sum" axis="0" in="below" out="spread"/>
        <reshape in="a" shape="8, -1" out="groups"/> <reduce op="mean" axis="1" keepdims="yes" in="groups" out="mean"/>
        <map out="centred">groups - mean</map> <reshape in="centred" shape="t, h, w" out="back"/>
        <map out="o" index="z, y, x">back[z, y, x] * z</map>"""
    a = digits((40, 30, 2051)) + np.arange(40, dtype="f4")[:, None, None]
    got = styled.run(graph, a=a)
    assert_identical(got["spread"], ((a.max(0) - a) ** 2).sum(0))
    groups = a.reshape(8, -1)
    centred = (groups - groups.mean(1, "f8", keepdims=True)).reshape(a.shape)
    assert_same(got["o"], np.float32(centred * np.arange(40)[:, None, None]))


@pytest.mark.parametrize("border", ["zero", "mirror", "wrap"])
def test_a_filter_that_decimates_reads_its_phases_as_rows(cldag, border):
    graph = f"""<input name="a"/><input name="w"/><output name="o"/><output name="inside"/>
        <map out="o" index="r, i" shape="5, 1001" border="{border}">sum(a[r, 3 * i + 20 - k] * w[k] for k in range(41))</map>
        <map out="inside" index="r, i" shape="5, 735">sum(a[r, 7 + 3 * i + k] * w[k] for k in range(41))</map>"""
    a, w = digits((5, 3001)), digits(41, seed=1)
    got = cldag.run(graph, a=a, w=w)
    padded = np.pad(a, ((0, 0), (20, 20)), PADS[border])
    assert_identical(got["o"], sliding_window_view(padded, 41, 1)[:, ::3] @ w[::-1])
    assert_identical(got["inside"], sliding_window_view(a[:, 7:], 41, 1)[:, :2205:3] @ w)
    assert after_pass(cldag, "strides", graph, a=a, w=w).count("stage ") == 4


@pytest.mark.parametrize("stride", [1, 2])
def test_a_layer_on_small_images_reads_a_padded_copy(cldag, stride):
    graph = f"""<input name="a"/><input name="w"/><output name="o"/>
        <map out="o" index="f, y, x" shape="70, 12 // {stride} + 1, 36 // {stride} + 1" border="zero">
          sum(a[c, {stride} * y + j - 1, {stride} * x + i - 1] * w[f, c, j, i]
              for c in range(40) for j in range(3) for i in range(3))</map>"""
    a, w = digits((40, 13, 37)), digits((70, 40, 3, 3), seed=1)
    patches = sliding_window_view(np.pad(a, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))[:, ::stride, ::stride]
    assert_identical(cldag.run(graph, a=a, w=w)["o"], np.einsum("cyxji,fcji->fyx", patches, w))
    assert "zero" not in after_pass(cldag, "pack", graph, a=a, w=w).rpartition("stage ")[2]


def test_an_input_that_every_step_walks_along_is_turned_once(cldag):
    graph = """<input name="a"/><input name="start"/><output name="o"/>
        <repeat count="9" var="t"><carry name="above" init="start" next="row" final="o"/>
          <buffer name="row" type="float" shape="140, 2001"/>
          <repeat count="140" var="j"><carry name="left" init="start[0]" next="here"/>
            <map out="here">a[:, j] + min(left, above[139 - j]) - t</map>
            <map out="row[j]">here</map></repeat></repeat>"""
    a, start = digits((2001, 140)), digits((140, 2001), seed=1)
    want = start
    for t in range(9):
        rows = [start[0]]
        for j in range(140):
            rows.append(a[:, j] + np.minimum(rows[-1], want[139 - j]) - t)
        want = np.array(rows[1:])
    assert_identical(cldag.run(graph, a=a, start=start)["o"], want)
    assert "over (140, 2001)" in after_pass(cldag, "share", graph, a=a, start=start).partition("  loop ")[0]


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_positions_many_lengths_outside_come_back(cldag, dtype):
    borders, n = ["wrap", "reflect", "mirror"], 49
    graph = '<input name="table"/><input name="at"/>' + "".join(
        f'<output name="{border}"/><map out="{border}" index="i" shape="9000" border="{border}">'
        "table[at[i]] + 100 * table[3 * i - 5000]</map>"
        for border in borders
    )
    random, table, limit = np.random.default_rng(0), np.arange(n, dtype="f4"), np.iinfo(dtype).max
    at = np.r_[
        np.arange(-1500, 1500), random.integers(-(2**30), 2**30, 3000), random.integers(-limit, limit, 3000)
    ]
    got = cldag.run(graph, table=table, at=at.astype(dtype))
    for border, period in zip(
        borders, [table, np.r_[table, table[::-1]], np.r_[table, table[-2:0:-1]]], strict=True
    ):
        want = period[at % len(period)] + 100 * period[(3 * np.arange(9000) - 5000) % len(period)]
        assert_identical(got[border], want)


@pytest.mark.parametrize("entries", [2, 7, 8, 11, 16, 17, 32])
def test_small_tables_are_looked_up_in_registers(cldag, entries):
    graph = f"""<input name="at"/><input name="table"/><input name="pairs"/><input name="rows"/>
        <output name="plain"/><output name="zero"/><output name="part"/><output name="paired"/><output name="tiled"/>
        <map out="plain" index="y, x">table[at[y, x]]</map>
        <map out="zero" index="y, x" border="zero">table[at[y, x]] + rows[y - 1, at[y, x]]</map>
        <map out="part" index="y, x">table[(at[y, x] &amp; 1) + {entries - 2}]</map>
        <map out="paired" index="y, x" border="reflect">pairs[at[y, x], 1] - 2 * pairs[at[y, x] + 1, 0]</map>
        <map out="tiled" index="y, x">at[y, x] + rows[y % 5, x % {entries}]</map>"""
    at = np.random.default_rng(0).integers(-2, entries + 2, (9, 333), "i4")
    table, pairs, rows = digits(entries) + 1, digits((entries, 2), "i4", 1), digits((5, entries), seed=2)
    got, (y, x) = cldag.run(graph, at=at, table=table, pairs=pairs, rows=rows), np.indices(at.shape)
    assert_identical(got["plain"], table[at.clip(0, entries - 1)])
    assert_identical(got["zero"], np.pad(table, 2)[at + 2] + np.pad(rows, [(1, 3), (2, 2)])[y, at + 2])
    assert_identical(got["part"], table[(at & 1) + entries - 2])
    reflected = np.pad(pairs, [(3, 3), (0, 0)], "symmetric")
    assert_identical(got["paired"], reflected[at + 3, 1] - 2 * reflected[at + 4, 0])
    assert_identical(got["tiled"], (at + rows[y % 5, x % entries]).astype("f4"))


@pytest.mark.parametrize("border", ["clamp", "zero", "wrap"])
def test_rows_cut_into_blocks_keep_their_neighbours(cldag, border):
    graph = f"""<input name="a"/><input name="turned"/><input name="scale"/><output name="o"/>
        <map out="o" index="y, x" shape="40, 64" border="{border}">
          scale[y, x // 8] * (a[y, x] + 10 * a[y + 1, x] + 100 * a[y, x - 1]) + turned[y, x]</map>"""
    a, turned, scale = digits((40, 64)), digits((64, 40), seed=1), digits((40, 8), seed=2)
    padded, wider = np.pad(a, 1, PADS[border]), np.pad(turned, [(0, 0), (0, 24)], PADS[border])
    want = scale.repeat(8, 1) * (a + 10 * padded[2:, 1:-1] + 100 * padded[1:-1, :-2]) + wider[:40]
    assert_identical(cldag.run(graph, a=a, turned=turned, scale=scale)["o"], want)


@pytest.mark.parametrize("shape", [(129,), (129, 50), (20, 3)])
def test_a_recurrence_is_mixed_with_its_own_reduction(styled, shape):
    graph = f"""<input name="a"/><output name="o"/><buffer name="peaks" type="float" shape="{str(shape)[1:-1].strip(",")}"/>
        <repeat count="{shape[0]}" var="t"><carry name="top" init="a[0]" next="higher"/>
          <map out="higher">max(top, a[t])</map><map out="peaks[t]">higher</map></repeat>
        <reduce op="sum" axis="0" in="peaks" out="total"/><map out="o">2 * peaks + total</map>"""
    a = digits(shape)
    peaks = np.maximum.accumulate(a)
    assert_identical(styled.run(graph, a=a)["o"], 2 * peaks + peaks.sum(0))
