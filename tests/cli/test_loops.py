"""Loops that take several steps in a launch, or are rearranged, agree with the reference at sizes that need many tiles."""

import numpy as np
import pytest
from harness import HOSTILE_DEVICES, assert_identical, assert_same, noise

pytestmark = [pytest.mark.large, pytest.mark.sampled]


def agree(cldag, graph, same=assert_identical, **arrays):
    got, want = cldag.run(graph, **arrays), cldag.run(graph, "--reference", **arrays)
    for name in want:
        same(got[name], want[name])
    return got.stats["launches"]


def test_a_staggered_grid_with_walls(cldag):
    graph = """<input name="a" shape="h, w"/><output name="o"/><map out="calm" shape="h, w + 1">0.0</map>
        <repeat count="67" var="t"><carry name="p" init="a" next="p2" final="o"/><carry name="u" init="calm" next="u2"/>
        <buffer name="u2" type="float" shape="h, w + 1"/><buffer name="p2" type="float" shape="h, w"/>
        <map out="u2[:, 1:-1]">u[:, 1:-1] - 0.1 * (p[:, 1:] - p[:, :-1]) + t % 3 / 64</map>
        <map out="p2[1:]">0.5 * (p[1:] + p[:-1]) - 0.1 * (u2[1:, 1:] - u2[1:, :-1])</map>
        <map out="p2[0]">p2[1]</map></repeat>"""
    assert agree(cldag, graph, a=noise((301, 2091))) < 10


def test_a_volume_that_wraps_and_one_that_reflects(cldag):
    loops = "".join(
        f"""<output name="{border}"/><repeat count="7"><carry name="u" init="a" next="v" final="{border}"/>
        <map out="v" index="z, y, x" border="{border}">(u[z-1, y+1, x] + u[z+2, y, x-1] + u[z, y-1, x+2]) * a[z, y, x] / 3</map></repeat>"""
        for border in ("wrap", "reflect")
    )
    assert agree(cldag, f'<input name="a"/>{loops}', a=noise((45, 203, 301))) < 14


def test_rows_that_each_step_reads_and_writes(styled):
    graph = """<input name="a" shape="n, h, w"/><output name="o" type="float" shape="n, h, w"/>
        <map out="cost" index="f, y, x">abs(a[f, y, x+1] - a[f, y-1, x])</map>
        <repeat count="h" var="t"><carry name="above" init="a[:, 0]" next="here"/>
        <map out="here" index="f, x">min(above[f, x-1], above[f, x+1]) + cost[f, t, x]</map>
        <map out="o[:, t]">here</map></repeat>"""
    assert agree(styled, graph, a=noise((6, 53, 1203))) < 53 / 2


@pytest.mark.parametrize("count", [4, 7])
def test_a_carry_that_keeps_a_last_value_is_not_copied(styled, count):
    graph = f"""<input name="a"/><output name="o"/><output name="p"/>
        <repeat count="{count}" var="t"><carry name="u" init="a" next="v" final="o"/><carry name="w" init="a" next="w2" final="p"/>
        <map out="v">u[::-1] + u[:, ::-1] - w * t + sum(u[k] for k in range(40)) / 40</map><map out="w2">u</map></repeat>"""
    a = noise((301, 203), "i2").astype("f8") % 7
    agree(styled, graph, assert_same, a=a)
    assert "needs no copy" in styled.command("plan", "graph.xml", "a=a.npy").stdout


def test_rows_and_columns_are_reduced_in_one_pass(cldag):
    graph = """<input name="a"/><output name="along"/><output name="down"/><output name="squares"/>
        <reduce op="max" axis="1" in="a" out="along"/><map out="weight">along - 3</map>
        <map out="weighted">a * weight[:, None]</map><reduce op="sum" axis="0" in="weighted" out="down"/>
        <map out="a2">a * a</map><reduce op="sum" axis="0" in="a2" out="squares"/>"""
    assert agree(cldag, graph, a=(noise((20003, 259), "u1") % 9).astype("f4")) == 2


@pytest.mark.parametrize(
    "shape, before", [((50, 60001), ""), ((60001, 50), ":, "), ((301, 77, 20), ":, :, ")]
)
def test_lines_that_are_swept_both_ways_take_several_steps_in_the_cache(cldag, shape, before):
    m, dims = shape[before.count(":")], str(shape)[1:-1]
    graph = f"""<input name="a"/><output name="o"/>
        <repeat count="13"><carry name="u" init="a" next="v" final="o"/>
        <buffer name="down" type="float" shape="{dims}"/><buffer name="v" type="float" shape="{dims}"/>
        <repeat count="{m}" var="j"><carry name="s" init="u[{before}0]" next="s2"/>
          <map out="s2">0.25 * s + 0.75 * u[{before}j]</map><map out="down[{before}j]">s2</map></repeat>
        <repeat count="{m}" var="j"><carry name="r" init="down[{before}-1]" next="r2"/>
          <map out="r2">0.25 * r + 0.75 * down[{before}{m - 1} - j]</map>
          <map out="v[{before}{m - 1} - j]">r2</map></repeat></repeat>"""
    assert agree(cldag, graph, a=noise(shape)) < 13


@pytest.mark.parametrize("shape", [(601, 45, 50), (37, 130, 301)])
def test_independent_problems_that_reduce_take_several_steps_in_the_cache(cldag, shape):
    graph = """<input name="a"/><output name="o"/>
        <repeat count="7"><carry name="u" init="a" next="w" final="o"/>
        <reduce op="max" axis="2" in="u" out="rows"/><map out="v">u - rows[:, :, None]</map>
        <reduce op="argmin" axis="1" in="v" out="columns"/>
        <map out="w">0.5 * v + float(columns[:, None, :]) + a</map></repeat>"""
    assert agree(cldag, graph, a=noise(shape)) < 7


def test_columns_are_standardised_one_table_at_a_time(cldag):
    graph = """<input name="a"/><output name="o"/><output name="mean"/>
        <reduce op="mean" axis="1" in="a" out="mean"/><map out="d">a - mean[:, None]</map><map out="q">d * d</map>
        <reduce op="mean" axis="1" in="q" out="v"/><map out="o">d / sqrt(v[:, None])</map>"""
    a = noise((101, 500, 120))
    got, mean = cldag.run(graph, a=a), a.mean(1, "f8")
    np.testing.assert_allclose(got["mean"], mean, atol=1e-5)
    np.testing.assert_allclose(got["o"], (a - mean[:, None]) / a.std(1, "f8", keepdims=True), atol=1e-4)
    assert got.stats["launches"] == 1
    assert "not fused" not in cldag.command("plan", "graph.xml", *cldag.bind(a=a)).stdout


@pytest.mark.parametrize("n", [4, 6])
def test_many_small_matrices_are_eliminated_side_by_side(cldag, n):
    graph = f"""<input name="a"/><output name="o"/>
        <repeat count="{n}" var="k"><carry name="m" init="a" next="w" final="o"/>
        <map out="w" index="b, i, j">r = m[b, k, j] / m[b, k, k]; r if i == k else m[b, i, j] - m[b, i, k] * r</map>
        </repeat>"""
    a = noise((5003, n, n + 1)) + n * np.eye(n, n + 1, dtype="f4")
    solved = np.linalg.solve(a[:, :, :n].astype("f8"), a[:, :, n:])
    np.testing.assert_allclose(cldag.run(graph, a=a)["o"][:, :, n:], solved, rtol=1e-4, atol=1e-5)
    assert "m[k:k + 1, k:k + 1, :]" in cldag.command("plan", "graph.xml", "--passes", *cldag.bind(a=a)).stdout


def test_many_matrices_are_orthogonalised_a_column_in_each_step(cldag):
    graph = """<input name="a"/><output name="o"/>
        <repeat count="21" var="k"><carry name="q" init="a" next="q2" final="o"/>
        <map out="d" index="b, j" shape="101, 40">sum(q[b, i, k] * q[b, i, j] for i in range(600))</map>
        <map out="q2" index="b, i, j">q[b, i, j] - (d[b, j] / d[b, k] * q[b, i, k] if j > k else 0)</map></repeat>"""
    a = noise((101, 600, 40)) - 1
    got, (q, r) = cldag.run(graph, a=a), np.linalg.qr(a[:, :, :22].astype("f8"))
    np.testing.assert_allclose(got["o"][:, :, :22], q * np.diagonal(r, 0, 1, 2)[:, None], atol=1e-5)
    assert got.stats["launches"] < 21


def test_a_product_that_is_normalised_by_rows_in_each_step(cldag):
    graph = """<input name="a"/><input name="m"/><output name="o"/>
        <repeat count="5"><carry name="f" init="a" next="f2" final="o"/>
        <map out="g" index="b, j" shape="200, 67">a[b, j] * sum(f[b, i] * m[i, j] for i in range(67))</map>
        <reduce op="sum" axis="1" in="g" out="n"/><map out="f2">g / n[:, None]</map></repeat>"""
    want = a = noise((200, 67))
    m = noise((67, 67), seed=1)
    for _ in range(5):
        want = a * (want.astype("f8") @ m)
        want /= want.sum(1, keepdims=True)
    np.testing.assert_allclose(cldag.run(graph, a=a, m=m)["o"], want, rtol=1e-5)


@pytest.mark.parametrize("rows_first", [False, True])
@pytest.mark.parametrize("m", [5, 37])
def test_a_small_table_takes_no_launch_for_each_row(styled, m, rows_first):
    """Edit distances, in which each row of the table is also halved before the next is filled."""
    shape, at = (f"{m + 1}, 1003", "{}") if rows_first else (f"1003, {m + 1}", ":, {}")
    first, here, after = (f"[{at.format(place)}]" for place in ("0", "j", "j + 1"))
    graph = f"""<input name="a"/><input name="b"/><output name="o"/><output name="last"/>
        <map out="first" index="{"j, i" if rows_first else "i, j"}" shape="{shape}">float(j)</map>
        <repeat count="11" var="t"><carry name="up" init="first" next="half" final="last"/>
        <buffer name="row" type="float" shape="{shape}"/>
        <map out="edge" shape="1003">float(t + 1)</map><map out="row{first}">edge</map>
        <repeat count="{m}" var="j"><carry name="left" init="edge" next="here"/>
          <map out="here">min(min(left, up{after}) + 1, up{here} + (a[:, t] != b[:, j]))</map>
          <map out="row{after}">here</map></repeat>
        <map out="half">row / 2</map></repeat><map out="o">last[{at.format(m)}]</map>"""
    a, b = noise((1003, 11), "u1") % 4, noise((1003, m), "u1", seed=1) % 4
    up = np.tile(np.arange(m + 1, dtype="f4")[:, None], 1003)
    for t in range(11):
        row = np.full_like(up, t + 1)
        for j in range(m):
            row[j + 1] = np.minimum(np.minimum(row[j], up[j + 1]) + 1, up[j] + (a[:, t] != b[:, j]))
        up = row / 2
    got = styled.run(graph, a=a, b=b)
    np.testing.assert_array_equal(got["last"], up if rows_first else up.T)
    np.testing.assert_array_equal(got["o"], up[m])
    assert got.stats["launches"] <= 4


def test_a_running_sum_that_a_map_follows_in_each_step(styled):
    graph = """<input name="a"/><output name="o"/><repeat count="3"><carry name="u" init="a" next="v" final="o"/>
        <scan in="u" axis="0" out="s"/><map out="v">0.5 * u + sqrt(s) / 4</map></repeat>"""
    want = a = noise((40, 300, 310))
    for _ in range(3):
        want = 0.5 * want + np.sqrt(want.cumsum(0)) / 4
    assert_same(styled.run(graph, a=a)["o"], want)


@pytest.mark.parametrize("border", ["clamp", "zero", "wrap", "mirror"])
@pytest.mark.parametrize("shape", [(90, 43, 470), (2, 90, 40, 472)])
def test_stencils_in_three_dimensions_share_a_window_on_a_gpu(cldag, shape, border):
    cldag.env["CLDAG_STYLE"] = "gpu"
    n = "n, " * (len(shape) - 3)
    graph = f"""<input name="a"/><output name="o"/><output name="flux"/>
        <repeat count="5" var="t"><carry name="u" init="a" next="v" final="o"/><carry name="g" init="a" next="f" final="flux"/>
        <map out="f" index="{n}z, y, x" border="{border}">u[{n}z + 1, y - 2, x] - u[{n}z, y + 1, x - 1] / (a[{n}z, y, x] + y)</map>
        <map out="v" index="{n}z, y, x" border="{border}">0.5 * f[{n}z - 1, y + 2, x + 1] - 0.25 * f[{n}z, y - 1, x]
          + 0.125 * u[{n}z, y, x] + t</map></repeat>"""
    launches = agree(cldag, graph, a=noise(shape))
    assert launches <= (11 if border == "mirror" else 6)


@pytest.mark.parametrize("rim", [1, 2])
def test_ghost_cells_that_are_copied_from_the_far_side(styled, rim):
    a = noise((260, 530), "i2").astype("i4")
    got = styled.run(
        """<param name="r"/><input name="a"/><output name="o"/>
        <repeat count="6"><carry name="u" init="a" next="v" final="o"/>
        <map out="v[r:-r, r:-r]">u[r:-r, 2 * r:] - u[r:-r, :-2 * r] + (u[2 * r:, r:-r] ^ u[:-2 * r, r:-r])</map>
        <map out="v[r:-r, -r:]">v[r:-r, r:2 * r]</map><map out="v[r:-r, :r]">v[r:-r, -2 * r:-r]</map>
        <map out="v[-r:]">v[r:2 * r]</map><map out="v[:r]">v[-2 * r:-r]</map></repeat>""",
        a=a,
        r=rim,
    )
    for _ in range(6):
        inner = a[rim:-rim, 2 * rim :] - a[rim:-rim, : -2 * rim]
        a = np.pad(inner + (a[2 * rim :, rim:-rim] ^ a[: -2 * rim, rim:-rim]), rim, "wrap")
    assert_identical(got["o"], a)
    assert got.stats["launches"] <= 12


def test_a_channel_whose_end_columns_read_each_other(styled):
    a = noise((260, 530), "i2").astype("i4")
    got = styled.run(
        """<input name="a"/><output name="o"/><repeat count="6"><carry name="u" init="a" next="v" final="o"/>
        <map out="v[1:-1, 1:-1]">u[1:-1, 2:] - u[1:-1, :-2] + u[2:, 1:-1]</map>
        <map out="v[1:-1, -1]">u[1:-1, 0] - u[1:-1, -2] + u[2:, -1]</map>
        <map out="v[1:-1, 0]">u[1:-1, 1] - u[1:-1, -1] + u[2:, 0]</map><map out="v[-1]">v[-2]</map></repeat>""",
        a=a,
    )
    for _ in range(6):
        a[1:-1] = (np.roll(a, -1, 1) - np.roll(a, 1, 1))[1:-1] + a[2:]
        a[-1] = a[-2]
    assert_identical(got["o"], a)
    assert got.stats["launches"] <= 6


def test_borders_that_are_written_as_arithmetic_are_borders(cldag):
    graph = """<input name="a" shape="h, w"/><output name="o"/>
        <repeat count="20"><carry name="u" init="a" next="v" final="o"/>
        <map out="v" index="y, x" shape="h, w">{}</map></repeat>"""
    a = noise((900, 1000), "i4")
    got = cldag.run(graph.format("u[y, (x + 1) % w] - u[y, (x + w - 1) % w] + u[(y - 1) % h, x]"), a=a)
    like = cldag.run(
        graph.replace("<map", '<map border="wrap"').format("u[y, x+1] - u[y, x-1] + u[y-1, x]"), a=a
    )
    for _ in range(20):
        a = np.roll(a, -1, 1) - np.roll(a, 1, 1) + np.roll(a, 1, 0)
    assert_identical(got["o"], a)
    assert got.stats["launches"] == like.stats["launches"]


def box_sums(stack):
    """Over 5 x 5 of the last two axes, which are clamped."""
    padded = np.pad(stack, [(0, 0)] * (stack.ndim - 2) + [(2, 2)] * 2, "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (-2, -1)).sum((-2, -1))


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("op", ["argmin", "max", "sum"])
@pytest.mark.parametrize("layers", [(40,), (6, 7)])
def test_a_stack_that_is_filtered_and_reduced_is_never_stored(cldag, device, op, layers):
    cldag.use_hostile_driver(**HOSTILE_DEVICES[device])
    a, names = noise((250, 301), "i2").astype("i4"), "ji"[: len(layers)]
    at, shape, axes = (", ".join(map(str, words)) for words in (names, layers, range(len(layers))))
    got = cldag.run(
        f"""<input name="a"/><output name="o" type="long"/>
        <map out="apart" index="{at}, y, x" shape="{shape}, 250, 301">abs(a[y, x] - a[y + {names[-1]} % 3, x - j])</map>
        <map out="cost" index="{at}, y, x">sum(apart[{at}, y + v, x + u] for v in range(-2, 3) for u in range(-2, 3))</map>
        <reduce op="{op}" axis="{axes}" in="cost" out="o"/>""",
        a=a,
    )
    *places, y, x = np.indices(layers + a.shape)
    cost = box_sums(abs(a - a[np.minimum(y + places[-1] % 3, 249), np.maximum(x - places[0], 0)]))
    assert_identical(got["o"], getattr(np, op)(cost.reshape(-1, *a.shape), 0))
    if op != "argmin" or len(layers) == 1:
        assert got.stats["device_bytes"] < cost.size * 4


@pytest.mark.parametrize("carries", [False, True])
def test_a_loop_over_frames_reduces_them_all_at_once(styled, carries):
    a = noise((200, 30, 41), "i2").astype("i4")
    carry = '<carry name="u" init="zero" next="v"/><map out="v">int(u + top)</map>'
    got = styled.run(
        f"""<input name="a"/><output name="o" type="int" shape="200, 30, 41"/><map out="zero">0</map>
        <repeat count="200" var="t"><map out="frame">a[199 - t]</map>
        <map out="d" index="y, x" border="zero">frame[y, x + 1] - frame[y, x] + t</map><reduce op="max" in="d" out="top"/>
        {carry if carries else '<map out="v">top</map>'}<map out="o[t]">d - v</map></repeat>""",
        a=a,
    )
    d = np.diff(a[::-1], append=np.int32(0)) + np.arange(200, dtype="i4")[:, None, None]
    top = d.max((1, 2), keepdims=True)
    assert_identical(got["o"], d - (top.cumsum(0, "i4") if carries else top))
    assert got.stats["launches"] < (500 if carries else 5)


def test_a_system_of_equations_with_a_map_for_each_rate_is_one_launch(styled):
    a = noise((5000, 5), "i4")
    got = styled.run(
        """<input name="a"/><output name="o"/><repeat count="30"><carry name="s" init="a" next="s2" final="o"/>
        <buffer name="k" type="int" shape="5000, 5"/>
        <for var="i" to="5"><map out="k[:, i]">s[:, (i + 1) % 5] * s[:, 2] >> 3</map></for><map out="s2">s + k</map></repeat>""",
        a=a,
    )
    for _ in range(30):
        a = a + (np.roll(a, -1, 1) * a[:, 2:3] >> 3)
    assert_identical(got["o"], a)
    assert got.stats["launches"] == 1


@pytest.mark.parametrize("width", [6, 12, 24])
@pytest.mark.parametrize(
    "step",
    [
        '<map out="v" index="y, x" border="mirror">u[y, x + 1] - u[y, x - 2] + (u[y - 1, x] ^ u[y + 1, x])</map>',
        '<map out="v[1:-1, 1:-1]">u[1:-1, 2:] - u[1:-1, :-2] + (u[2:, 1:-1] ^ u[:-2, 1:-1])</map>',
    ],
    ids=["border", "rim"],
)
def test_stencils_along_rows_that_are_mostly_edge(styled, width, step):
    loop = f'<repeat count="9"><carry name="u" init="a" next="v" final="o"/>{step}</repeat>'
    agree(styled, f'<input name="a"/><output name="o"/>{loop}', a=noise((9001, width), "i4"))


def test_a_grid_with_wide_zones_and_a_point_source(styled):
    a = noise((300, 540), "i4")
    got = styled.run(
        """<input name="a"/><output name="o"/><repeat count="8" var="t"><carry name="u" init="a" next="v" final="o"/>
        <map out="s" index="y, x">u[y, x + 1] - u[y, x - 1] + (u[y - 1, x] ^ u[y + 1, x])</map>
        <map out="v[:100]">s[:100] >> 1</map><map out="v[101:, :400]">s[101:, :400]</map>
        <map out="v[100, :70]">s[100, :70]</map><map out="v[100, 71:]">s[100, 71:]</map>
        <map out="v[100, 70]">s[100, 70] + t</map></repeat>""",
        a=a,
    )
    for t in range(8):
        p = np.pad(a, 1, "edge")
        s = p[1:-1, 2:] - p[1:-1, :-2] + (p[:-2, 1:-1] ^ p[2:, 1:-1])
        s[:100] >>= 1
        s[100, 70:71] += t
        s[101:, 400:] = a[101:, 400:]
        a = s
    assert_identical(got["o"], a)
    assert got.stats["launches"] <= 8


@pytest.mark.parametrize("count", [16, 17, 33, 50])
def test_a_float_that_counts_the_steps(cldag, count):
    a = np.array([0, 1, 2], "f4")
    graph = f"""<input name="a" shape="w"/><output name="o"/>
        <repeat count="{count}"><carry name="u" init="a" next="v" final="o"/>
        <map out="v[1:w - 1]">(u[2:] + u[:w - 2] + u[2:]) * 0.328125</map>
        <map out="v[:1]">u[:1] + 1</map><map out="v[w - 1:]">u[w - 1:]</map></repeat>"""
    assert_identical(cldag.run(graph, a=a)["o"], np.array([count, (count + 3) * 0.328125, 2], "f4"))
