"""Each of the optimiser's mechanisms gives the right answer, in the code for CPUs and for GPUs."""

import re

import numpy as np
import pytest
from harness import PADS, assert_identical, assert_same, noise

pytestmark = pytest.mark.sampled


def step(u, border):
    p = np.pad(u, 2, PADS[border])
    h, w = u.shape
    return (
        p[2 : h + 2, 1 : w + 1] + p[2 : h + 2, 4:] + p[1 : h + 1, 3 : w + 3] - p[3 : h + 3, 2 : w + 2]
    ) * np.float32(0.5)


@pytest.mark.large
def test_tiled_loops_apply_the_border_at_every_step(styled):
    loops = "".join(
        f"""<output name="{border}"/><repeat count="3"><carry name="u" init="a" next="v" final="{border}"/>
        <map out="v" index="y, x" border="{border}">(u[y, x-1] + u[y, x+2] + u[y-1, x+1] - u[y+1, x]) * 0.5</map></repeat>"""
        for border in PADS
    )
    for shape in [(7, 64), (1031, 1301)]:
        a = noise(shape)
        got = styled.run(f'<input name="a"/>{loops}', a=a)
        for border in PADS:
            assert_identical(got[border], step(step(step(a, border), border), border))
    assert got.stats["launches"] < 3 * len(PADS)


@pytest.mark.parametrize("borders", [["zero"], ["mirror"], ["zero", "mirror"]], ids="-".join)
def test_shared_row_sums_keep_every_bit(styled, borders):
    rows = " + ".join(f"(p[y+{dy}, x-1] + p[y+{dy}, x] + p[y+{dy}, x+1])" for dy in (-1, 0, 1))
    a = noise((33, 80), "u1")
    maps = "".join(
        f'<output name="{b}"/><map out="{b}" index="y, x" border="{b}">{rows}</map>' for b in borders
    )
    got = styled.run(f'<input name="a"/><map out="p">a / 7</map>{maps}', a=a)
    # A ring of rows holds one kind of border, so a CPU may store `p` when it is read with two.
    assert got.stats["launches"] <= len(borders)
    for border in borders:
        p = np.pad(a.astype("f4") / np.float32(7), 1, PADS[border])
        sums = p[:, :-2] + p[:, 1:-1] + p[:, 2:]
        assert_identical(got[border], sums[:-2] + sums[1:-1] + sums[2:])


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_stencils_that_only_pick_among_narrow_integers(cldag, dtype):
    graph = """<input name="a"/><output name="o" type="{type(a)}"/>
        <map out="t" index="y, x" border="mirror">min(a[y, x-2], a[y-1, x+1])</map>
        <map out="o" index="y, x" border="zero">max(t[y, x-1], t[y+1, x+3]) ^ a[y, x]</map>"""
    for width in (192, 257, 2301):
        a = noise((9, width), dtype)
        p = np.pad(a, 2, "reflect")
        t = np.pad(np.minimum(p[2:-2, :-4], p[1:-3, 3:-1]), 3)
        assert_identical(cldag.run(graph, a=a)["o"], np.maximum(t[3:-3, 2:-4], t[4:-2, 6:]) ^ a)


def test_turned_strided_and_interleaved_reads(styled):
    if "CLDAG_STYLE" in styled.env and "Intel(R) OpenCL," in styled.command("devices").stdout:
        pytest.skip(
            "the transposing kernel for GPUs crashes on Intel's CPU runtime, which never gets it in use"
        )
    a, rgb = noise((97, 130)), noise((9, 45, 3), "u1")
    got = styled.run(
        """<input name="a" shape="h, w"/><input name="rgb"/>
        <output name="turned"/><output name="flipped"/><output name="halved"/><output name="bgr"/>
        <map out="turned" index="y, x" shape="w, h">a[x, y] + x</map>
        <map out="flipped" index="y, x" shape="h, w">a[y, w - 1 - x]</map>
        <map out="down" index="y, x">a[y, x-1] + a[y, x+1]</map>
        <map out="halved" index="y, x" shape="h // 2, w // 2">down[2 * y - 1, 2 * x] + down[2 * y, 2 * x]</map>
        <map out="bgr" index="y, x, c" shape="9, 45, 3">rgb[y, x, 2 - c]</map>""",
        a=a,
        rgb=rgb,
    )
    assert_identical(got["turned"], a.T + np.arange(97, dtype="f4"))
    assert_identical(got["flipped"], a[:, ::-1])
    p = np.pad(a, 1, "edge")
    down = p[:, :-2] + p[:, 2:]
    assert_identical(got["halved"], down[0:96:2, ::2] + down[1:97:2, ::2])
    assert_identical(got["bgr"], rgb[..., ::-1])


def test_halves_in_rows_that_are_not_aligned(cldag):
    for width in (15, 27, 50):
        a = noise((5, width), "f2")
        got = cldag.run(
            '<input name="a"/><output name="o" type="half"/><map out="o">a[:, 1:] * a[:, :-1]</map>', a=a
        )
        assert_identical(got["o"], a[:, 1:] * a[:, :-1])


def test_like_maps_and_kernels_in_one_launch(styled):
    a = noise((40, 37))
    got = styled.run(
        """<input name="a" shape="h, w"/><output name="maps" type="float" shape="h, w"/>
        <output name="sums" type="float" shape="h"/><output name="kernels" type="float" shape="h, w"/>
        <for var="i" from="0" to="h">
          <map out="maps[i]">a[h - 1 - i] * i</map>
          <reduce op="max" in="a[i, i // 2:i // 2 + 17]" out="sums[i]"/>
          <kernel global="w - 1"><source>kernel void k(global const float *a, global float *o, int2 n, float first)
            { int j = get_global_id(0); o[j] = a[n.x - j] * n.y - first; }</source>
            <arg name="a" in="a[i]"/><arg name="o" out="kernels[i]"/><arg name="n" value="w - 1, 2 ** (i % 4)"/>
            <arg name="first" value="a[i, 0]"/></kernel>
        </for>""",
        a=a,
    )
    assert got.stats["launches"] <= 3
    i = np.arange(40, dtype="f4")[:, None]
    assert_identical(got["maps"], a[::-1] * i)
    assert_identical(got["sums"], np.array([a[r, r // 2 : r // 2 + 17].max() for r in range(40)]))
    assert_identical(got["kernels"], np.pad(a[:, :0:-1] * 2 ** (i % 4) - a[:, :1], ((0, 0), (0, 1))))


def test_fused_kernels_round_as_separate_launches_do(styled):
    a = noise(1001)
    got = styled.run(
        """<input name="a" shape="n"/><buffer name="t" type="float" shape="n"/><output name="o" type="float" shape="n"/>
        <kernel global="round_up(n, 64)"><source><![CDATA[kernel void k(global const float *a, global float *t, int n)
          { int i = get_global_id(0); if (i >= n || i % 3 == 0) return; t[i] = a[i] * a[i]; }]]></source>
          <arg name="a" in="a"/><arg name="t" out="t"/><arg name="n" value="n"/></kernel>
        <kernel global="n"><source>kernel void k(global float *t, float by) { t[get_global_id(0)] -= by; }</source>
          <arg name="t" in="t" out="o"/><arg name="by" value="a[5]"/></kernel>""",
        a=a,
    )
    assert got.stats["launches"] == 1
    assert_identical(got["o"], np.where(np.arange(1001) % 3, a * a, np.float32(0)) - a[5])


def test_a_loop_inside_a_kernel_counts_its_steps(cldag):
    got = cldag.run(
        """<input name="a"/><output name="o"/><repeat count="37" var="t"><carry name="u" init="a" next="v" final="o"/>
        <map out="v">u * 3 + t</map></repeat>""",
        a=np.arange(20, dtype="i4"),
    )
    want = np.arange(20, dtype="i4")
    for t in range(37):
        want = want * 3 + t
    assert got.stats["launches"] == 1
    assert_identical(got["o"], want)


def test_a_prime_number_of_work_items_each_run_once(cldag):
    got = cldag.run(
        """<output name="o" type="int" shape="16414"/><kernel global="16411" offset="2">
        <source>kernel void k(global int *o) { atomic_add(o + get_global_id(0) + 1, get_global_id(0)); }</source>
        <arg name="o" out="o"/></kernel>"""
    )
    assert got.stats["launches"] == 2
    assert_identical(got["o"], np.pad(np.arange(2, 16413, dtype="i4"), (3, 0)))


def test_rows_are_normalised_in_one_launch(styled):
    a = noise((19, 203))
    got = styled.run(
        """<input name="a"/><output name="o"/><output name="mean"/><reduce op="mean" in="a" axis="1" out="mean"/>
        <reduce op="max" in="a" axis="1" keepdims="yes" out="top"/><map out="e">exp(a - top)</map>
        <reduce op="sum" in="e" axis="1" out="all"/><map out="o">e / all[:, None] - mean[:, None]</map>""",
        a=a,
    )
    e = np.exp(a - a.max(1, keepdims=True))
    assert got.stats["launches"] == 1
    assert_same(got["mean"], a.mean(1))
    assert_same(got["o"], e / e.sum(1, keepdims=True) - a.mean(1, keepdims=True))


@pytest.mark.large
def test_a_kept_rim_survives_time_tiles(styled):
    a = noise((1201, 1103))
    got = styled.run(
        """<input name="a" shape="h, w"/><output name="o"/>
        <repeat count="7"><carry name="u" init="a" next="v" final="o"/><buffer name="v" type="float" shape="h, w"/>
          <map out="v[1:-1, 2:-1]">(u[:-2, 2:-1] + u[2:, 2:-1] - u[1:-1, :-3]) * 0.5</map>
          <map out="v[0]">u[1]</map></repeat>""",
        a=a,
    )
    for _ in range(7):
        u, a = a, a.copy()
        a[1:-1, 2:-1] = (u[:-2, 2:-1] + u[2:, 2:-1] - u[1:-1, :-3]) * np.float32(0.5)
        a[0] = u[1]
    assert got.stats["launches"] < 7
    assert_identical(got["o"], a)


@pytest.mark.large
def test_stencils_along_each_axis_of_a_volume(styled):
    a = noise((61, 130, 259))
    got = styled.run(
        """<input name="a"/><output name="o"/>
        <map out="b" index="z, y, x">sum(a[z, y, x + k] for k in range(-3, 4))</map>
        <map out="c" index="z, y, x" border="zero">b[z, y - 2, x] - b[z, y + 1, x]</map>
        <map out="o" index="z, y, x" border="mirror">c[z - 1, y, x] * c[z + 1, y, x] + c[z, y, x]</map>""",
        a=(a := np.round(a * 50)),
    )
    b = np.lib.stride_tricks.sliding_window_view(np.pad(a, ((0, 0), (0, 0), (3, 3)), "edge"), 7, 2).sum(3)
    b = np.pad(b, ((0, 0), (2, 1), (0, 0)))
    c = np.pad(b[:, :-3] - b[:, 3:], ((1, 1), (0, 0), (0, 0)), "reflect")
    assert got.stats["launches"] < 3
    assert_identical(got["o"], c[:-2] * c[2:] + c[1:-1])


def test_carries_that_are_updated_where_they_lie_see_each_step_once(cldag):
    a = np.arange(37 * 43, dtype="i4").reshape(37, 43) % 11
    got = cldag.run(
        """<input name="a"/><output name="o"/><output name="p"/>
        <repeat count="5"><carry name="u" init="a" next="u2" final="o"/><carry name="v" init="a" next="v2" final="p"/>
          <map out="u2" index="y, x">(3 * u[y, x] + v[y - 1, x + 1]) % 1000</map>
          <reduce op="max" in="u2" out="top"/><map out="v2">v + top</map></repeat>""",
        a=a,
    )
    u = v = a
    for _ in range(5):
        u = (3 * u + np.pad(v, 1, "edge")[:-2, 2:]) % 1000
        v = v + u.max()
    assert_identical(got["o"], u)
    assert_identical(got["p"], v)


def test_pieces_that_share_a_read_each_get_all_of_it(cldag):
    a = noise(300)
    got = cldag.run(
        """<input name="a"/><output name="o" type="float" shape="300"/>
        <map out="b" index="x" border="mirror">a[x + 2] * 2</map>
        <map out="o[:288]">b[:288] + 1</map><map out="o[288:]">b[288:] - b[:12]</map>""",
        a=a,
    )
    b = np.pad(a, (0, 2), "reflect")[2:] * 2
    assert_identical(got["o"], np.concatenate([b[:288] + 1, b[288:] - b[:12]]))


def test_positions_that_arithmetic_keeps_inside_are_borders(styled):
    a = noise((21, 70))
    y, x = np.indices(a.shape)
    subscripts = {
        "(y + 1) % h, (x + w - 2) % w": ((y + 1) % 21, (x - 2) % 70),
        "(y - 1) % h + 1, x % (w - 1)": (np.minimum((y - 1) % 21 + 1, 20), x % 69),
        "min(y + 2, h - 1), max(x - 3, 0)": (np.minimum(y + 2, 20), np.maximum(x - 3, 0)),
        "max(y - 2, 0) + 1, min(x + 3, w - 2) + 1": (np.maximum(y - 2, 0) + 1, np.minimum(x + 3, 68) + 1),
        "clamp(2 * y - 5, 0, h - 1), min(x + 1, w - 1) - 1": (
            np.clip(2 * y - 5, 0, 20),
            np.minimum(x + 1, 69) - 1,
        ),
    }
    maps = "".join(
        f'<output name="o{i}"/><map out="o{i}" index="y, x" shape="h, w">a[{text}] + a[y, x]</map>'
        for i, text in enumerate(subscripts)
    )
    got = styled.run(f'<input name="a" shape="h, w"/>{maps}', a=a)
    for i, places in enumerate(subscripts.values()):
        assert_identical(got[f"o{i}"], a[places] + a)


def test_a_nan_wins_at_every_place_of_a_window(styled):
    a = noise((9, 150))
    a[np.arange(9), np.arange(9) * 17] = np.nan
    got = styled.run(
        """<input name="a"/><output name="top"/><output name="least"/>
        <map out="top" index="y, x">max(a[y, x + k] for k in range(7))</map>
        <map out="least" index="y, x">min(0.5, min(a[y, x], a[y, x + 1]))</map>""",
        a=a,
    )
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, ((0, 0), (0, 6)), "edge"), 7, 1)
    assert_identical(got["top"], windows.max(2))
    assert_identical(got["least"], np.minimum(np.float32(0.5), windows[..., :2].min(2)))


@pytest.mark.large
def test_a_costly_function_of_a_byte_is_looked_up(styled):
    styled.need_cpu()
    a, b = noise((1500, 2000), "i1"), noise((1500, 2000))
    graph = """<input name="a"/><input name="b"/><param name="gamma" type="float"/><output name="o"/>
        <map out="o">((a + 130) / 255) ** gamma / (a + 200) * b</map>"""
    got = styled.run(graph, a=a, b=b, gamma=2.4)
    wide = a.astype("f8")
    assert_same(got["o"], (((wide + 130) / 255) ** 2.4 / (wide + 200) * b).astype("f4"))
    assert got.stats["launches"] == 2


@pytest.mark.large
def test_a_deviation_of_many_floats_reads_them_once(styled):
    a = noise((300, 400)) + np.float32(10_000)
    a[:, 1], a[4, 2], a[5, 3] = 3, np.nan, np.inf
    graph = """<input name="a"/><output name="columns"/><output name="all"/>
        <reduce op="std" axis="0" in="a" out="columns"/><reduce op="std" in="a[:, 4:]" out="all"/>"""
    got = styled.run(graph, a=a)
    with np.errstate(invalid="ignore"):
        assert_same(got["columns"], a.std(0, "f8").astype("f4"))
    assert got["columns"][1] == 0
    assert_same(got["all"], a[:, 4:].std(dtype="f8").astype("f4"))


def test_powers_of_a_counter_become_products(cldag):
    a = noise(100, "f8") - 1
    graph = '<input name="a"/><output name="o"/><map out="o" index="i">sum(a[i] ** k for k in range(9))</map>'
    assert_same(cldag.run(graph, a=a)["o"], np.polyval(np.ones(9), a), 1e-14)
    assert "pow(" not in cldag.command("plan", "graph.xml", "a=a.npy", "--source").stdout


@pytest.mark.large
def test_interleaved_writers_of_an_odd_array_share_a_kernel(styled):
    a = noise((300, 310))
    got = styled.run(
        """<input name="a" shape="h, w"/><output name="o" type="float" shape="2 * h - 1, 2 * w - 1"/>
        <map out="o[::2, ::2]">a</map>
        <map out="o[1::2, ::2]">a[1:] - a[:-1]</map>
        <map out="o[::2, 1::2]">a[:, 1:] - a[:, :-1]</map>
        <map out="o[1::2, 1::2]" index="y, x">a[y + 1, x + 2] + x</map>""",
        a=a,
    )["o"]
    assert_identical(got[::2, ::2], a)
    assert_identical(got[1::2, ::2], np.diff(a, axis=0))
    assert_identical(got[::2, 1::2], np.diff(a, axis=1))
    assert_identical(
        got[1::2, 1::2], np.pad(a, ((0, 0), (0, 1)), "edge")[1:, 2:] + np.arange(309, dtype="f4")
    )


def test_many_reductions_in_one_kernel_keep_within_a_gpus_local_memory(cldag):
    cldag.env["CLDAG_STYLE"] = "gpu"
    graph = """<input name="a"/><output name="o" type="double" shape="30"/><for var="k" to="30">
        <map out="near">abs(a - {k} / 64)</map><reduce op="sum" in="near" out="o[k]"/></for>"""
    a = noise(300_001, "f8")
    assert_same(cldag.run(graph, a=a)["o"], abs(a - np.arange(30)[:, None] / 64).sum(1), 1e-12)
    source = cldag.command("plan", "graph.xml", "--source", *cldag.bind(a=a)).stdout
    kernels = [re.findall(r"local double \w+\[(\d+)\]", text) for text in source.split("kernel void")]
    assert max(map(len, kernels)) > 24
    assert all(8 * sum(map(int, lengths)) <= 48 << 10 for lengths in kernels)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_channels_are_taken_apart_and_put_together(cldag, dtype):
    """Each count has a tree of shuffles of its own. Some channels are left out of `some`, and `back` walks backwards."""
    counts = [2, 3, 4, 6, 8, 10]
    arrays = {f"a{n}": noise((3, 301, n), dtype, seed=n) for n in counts}
    graph = "".join(
        f"""<input name="a{n}"/><output name="turned{n}" type="{{type(a{n})}}" shape="3, 301, {n}"/>
        <output name="some{n}" type="{{type(a{n})}}"/><output name="back{n}" type="{{type(a{n})}}"/>
        <for var="c" to="{n}"><map out="turned{n}[:, :, c]">a{n}[:, :, (c + 1) % {n}]</map></for>
        <map out="some{n}">max(a{n}[:, 1:, {n - 1}], a{n}[:, :-1, 1])</map>
        <map out="back{n}">max(a{n}[:, ::-1, 0], a{n}[:, ::-1, 1])</map>"""
        for n in counts
    )
    got = cldag.run(graph, **arrays)
    for n, a in zip(counts, arrays.values(), strict=True):
        assert_identical(got[f"turned{n}"], np.roll(a, -1, 2))
        assert_identical(got[f"some{n}"], np.maximum(a[:, 1:, -1], a[:, :-1, 1]))
        assert_identical(got[f"back{n}"], np.maximum(a[:, ::-1, 0], a[:, ::-1, 1]))


def test_a_uint_is_shifted_masked_and_divided_in_its_own_width(styled):
    a = np.r_[noise(997, "u4"), np.array([0, 2**31, 2**32 - 1], "u4")]
    got = styled.run(
        """<input name="a"/><output name="bits"/><output name="chance"/>
        <map out="bits">(a >> 8) + (a >> 33) + (a &amp; 4294901760) + (a ^ 5) + (a | -2) + a // 7 + a % 1000</map>
        <map out="chance">(a >> 8) / 2 ** 24</map>""",
        a=a,
    )
    b = a.astype("i8")
    assert_identical(
        got["bits"], (b >> 8) + (b >> 33) + (b & 4294901760) + (b ^ 5) + (b | -2) + b // 7 + b % 1000
    )
    assert_identical(got["chance"], ((b >> 8) / 2**24).astype("f4"))


@pytest.mark.large
def test_reductions_of_different_arrays_share_their_launches(styled):
    a, b = noise((600, 700), "i2"), noise((600, 700), "i2", seed=1)
    got = styled.run(
        """<input name="a"/><input name="b"/><output name="total"/><output name="top"/>
        <reduce op="sum" in="a" out="total"/><reduce op="max" in="b" out="top"/>""",
        a=a,
        b=b,
    )
    assert (got["total"], got["top"], got.stats["launches"]) == (a.sum(), b.max(), 2)


@pytest.mark.large
def test_a_sweep_down_the_planes_reads_past_the_edges(styled):
    a = noise((24, 150, 301), "i2").astype("i4")
    got = styled.run(
        """<input name="a"/><output name="o" type="int"/>
        <map out="d" index="z, y, x" border="wrap">a[z, y, x+1] - a[z, y-1, x-2]</map><scan in="d" axis="0" out="o"/>""",
        a=a,
    )
    assert_identical(got["o"], (np.roll(a, -1, 2) - np.roll(a, (1, 2), (1, 2))).cumsum(0, "i4"))


@pytest.mark.large
def test_rows_that_a_short_list_picks(cldag):
    """Prefetching looks further along the list than it is long, and at entries that are out of range."""
    rows, starts = noise((40_000, 32), "i2").astype("i4"), np.array([0, 3, 3, 50], "i4")
    picks = noise(50, "i4") % 50_000 - 5_000
    got = cldag.run(
        """<input name="rows"/><input name="starts"/><input name="picks"/><output name="o" type="int"/>
        <map out="o" index="i, c" shape="3, 32">sum(rows[picks[k], c] for k in range(starts[i], starts[i + 1]))</map>""",
        rows=rows,
        starts=starts,
        picks=picks,
    )
    picked = rows[picks.clip(0, len(rows) - 1)]
    assert_identical(got["o"], np.stack([part.sum(0, "i4") for part in np.split(picked, starts[1:-1])]))


@pytest.mark.parametrize("dtype", ["i1", "u1", "u2"])
@pytest.mark.parametrize("reach", [1, 130, 190])
def test_one_stencil_that_only_picks_among_narrow_integers(cldag, dtype, reach):
    """Its vectors are longer than OpenCL's. The longer reaches leave less than one of them inside a row, or none."""
    a = noise((11, 301), dtype)
    graph = '<input name="a"/>' + "".join(
        f"""<input name="{b}_in"/><output name="{b}" type="{{type(a)}}"/><map out="{b}" index="y, x" border="{b}">
        max(min({b}_in[y-1, x-{reach}], {b}_in[y, x+{reach}]), {b}_in[y+1, x]) ^ {b}_in[y, x]</map>"""
        for b in PADS
    )
    got = cldag.run(graph, a=a, **{f"{border}_in": a for border in PADS})
    for border, mode in PADS.items():
        p = np.pad(a, ((1, 1), (reach, reach)), mode)
        least = np.minimum(p[:-2, : -2 * reach], p[1:-1, 2 * reach :])
        assert_identical(got[border], np.maximum(least, p[2:, reach:-reach]) ^ a)


@pytest.mark.parametrize("width", [5, 17, 47, 300])
def test_a_carry_that_is_updated_in_place_changes_once_where_vectors_overlap(cldag, width):
    """The last vector of a row steps back over elements that have their new values already."""
    a = noise((40, width), "i2").astype("i4")
    got = cldag.run(
        """<input name="a"/><output name="o"/><output name="t"/><repeat count="3">
        <carry name="u" init="a" next="v" final="o"/><carry name="w" init="a" next="x" final="t"/>
        <map out="v" index="y, x">u[y, x] + a[y, x - 1]</map><reduce op="max" axis="1" keepdims="yes" in="v" out="top"/>
        <map out="x" index="y, x">w[y, x] + top[39 - y, 0] + a[y - 1, x + 1]</map></repeat>""",
        a=a,
    )
    p, u, w = np.pad(a, 1, "edge"), a, a
    for _ in range(3):
        u = u + p[1:-1, :-2]
        w = w + u.max(1, keepdims=True)[::-1] + p[:-2, 2:]
    assert_identical(got["o"], u)
    assert_identical(got["t"], w)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
def test_floor_division_by_powers_of_two(styled, dtype):
    a = noise(100, "i4").astype(dtype) // np.arange(1, 101, dtype=dtype) ** 4
    a[:4] = [0, -1024, 1024, -(2**31)]
    if a.dtype.kind == "f":
        a[4:12] = [-0.0, -1e-30, 1e-30, -1023.75, 3e38, np.inf, -np.inf, np.nan]
    maps = "".join(
        f'<output name="q{b}"/><output name="r{b}"/><map out="q{b}">a // {b}</map><map out="r{b}">a % {b}</map>'
        for b in (1, 8, 1024)
    )
    got = styled.run(f'<input name="a"/>{maps}', a=a)
    with np.errstate(invalid="ignore"):
        for b in (1, 8, 1024):
            np.testing.assert_array_equal(got[f"q{b}"], a // b)
            np.testing.assert_array_equal(got[f"r{b}"], a % b)


def test_taps_that_channels_share_and_a_loop_sums(styled):
    a, r = noise((3, 40, 70)), noise((40, 70))
    got = styled.run(
        """<input name="a"/><input name="r"/><output name="o"/>
        <map out="share" index="j, i, y, x" shape="5, 5, 40, 70">1 / (r[y + j - 2, x + i - 2] + r[y, x] + j)</map>
        <map out="light" index="c, y, x" shape="3, 40, 70">
            sum(share[j, i, y, x] * a[c, y + j - 2, x + i - 2] for j in range(5) for i in range(5))</map>
        <reduce op="sum" axis="0, 1" in="share" out="total"/><map out="o">light / total</map>""",
        a=a,
        r=r,
    )
    taps = np.lib.stride_tricks.sliding_window_view(
        np.pad([*a, r], ((0, 0), (2, 2), (2, 2)), "edge"), (5, 5), (1, 2)
    )
    share = 1 / (taps[3].astype("f8") + r[..., None, None] + np.arange(5)[:, None])
    assert_same(got["o"], ((share * taps[:3]).sum((3, 4)) / share.sum((2, 3))).astype("f4"))


def test_a_cross_product_that_wraps_round_the_channels(styled):
    a, b = noise((9, 70, 3), "i1").astype("i4"), noise((9, 70, 3), "i1", seed=1).astype("i4")
    got = styled.run(
        """<input name="a"/><input name="b"/><output name="o" type="int"/><map out="o" index="y, x, c" border="wrap">
        a[y, x, c + 1] * b[y, x, c - 1] - a[y, x, c - 4] * b[y, x, c + 7]</map>""",
        a=a,
        b=b,
    )
    assert_identical(got["o"], np.cross(a, b))


def test_a_staggered_step_that_keeps_both_a_change_and_the_field_that_it_changes(styled):
    a = noise((45, 131), "i1").astype("i4")
    got = styled.run(
        """<input name="a"/><output name="o"/><output name="last"/><map out="rest" shape="45, 129">int(0)</map>
        <repeat count="5"><carry name="u" init="a" next="v" final="o"/><carry name="d" init="rest" next="e" final="last"/>
        <map out="flow">u[:, 1:] - u[:, :-1]</map>
        <map out="e">int((d + flow[:, 1:] - flow[:, :-1]) % 17 - max(d, u[:, 2:]) % 5)</map>
        <map out="v[:, 1:-1]">u[:, 1:-1] + e</map></repeat>""",
        a=a,
    )
    u, d = a.copy(), np.zeros((45, 129), "i4")
    for _ in range(5):
        d = (d + np.diff(u, 2)) % 17 - np.maximum(d, u[:, 2:]) % 5
        u[:, 1:-1] += d
    assert_identical(got["o"], u)
    assert_identical(got["last"], d)


def test_maps_fuse_through_a_reshape_of_some_axes(styled):
    a, w = noise((12, 7, 40), "i1").astype("i4"), noise(12, "i1").astype("i4")
    got = styled.run(
        """<input name="a"/><input name="w"/><output name="o" type="int"/>
        <reshape in="a" shape="3, 4, 7, 40" out="years"/><reduce op="max" axis="0" in="years" out="top"/>
        <map out="less">years - top</map><reshape in="less" shape="12, 7, 40" out="months"/>
        <map out="o">months * w[:, None, None]</map>""",
        a=a,
        w=w,
    )
    assert_identical(got["o"], (a - np.tile(a.reshape(3, 4, 7, 40).max(0), (3, 1, 1))) * w[:, None, None])


@pytest.mark.parametrize("border", PADS)
def test_rows_that_a_table_shifts(styled, border):
    """Shifts leave a vector inside the row, across either end of it, and wholly beyond."""
    a, shifts = noise((7, 150), "i2").astype("i4"), np.array([0, 3, -3, 40, -140, 149, 400], "i4")
    got = styled.run(
        f"""<input name="a"/><input name="shifts"/><output name="o" type="int"/>
        <map out="o" index="y, x" shape="7, 150" border="{border}">a[y, x + shifts[y]]</map>""",
        a=a,
        shifts=shifts,
    )
    rows = [np.pad(row, 400, PADS[border])[400 + s : 550 + s] for row, s in zip(a, shifts, strict=True)]
    assert_identical(got["o"], np.stack(rows))


@pytest.mark.large
@pytest.mark.parametrize("border", ["clamp", "mirror"])
def test_one_temporary_read_with_zeros_and_another_border(styled, border):
    a = noise((300, 700), "i1").astype("i4")
    got = styled.run(
        f"""<input name="a"/><output name="o" type="int"/><repeat count="4"><carry name="u" init="a" next="v" final="o"/>
        <map out="p" index="y, x" border="zero">u[y - 1, x] + u[y, x + 1]</map>
        <map out="q" index="y, x" border="{border}">u[y + 1, x + 1] - u[y, x - 1]</map>
        <map out="v">int(p - q)</map></repeat>""",
        a=a,
    )
    for _ in range(4):
        p, q = np.pad(a, 1), np.pad(a, 1, PADS[border])
        a = p[:-2, 1:-1] + p[1:-1, 2:] - q[2:, 2:] + q[1:-1, :-2]
    assert_identical(got["o"], a)


@pytest.mark.large
def test_more_reductions_than_one_kernel_has_arguments_for(styled):
    """Each needs an array for its partial results, which only appears once they have been fused."""
    a = noise((200_000, 4), "i2").astype("i4")
    got = styled.run(
        """<input name="a"/><output name="o" type="long" shape="40, 4"/><for var="k" to="40">
        <map out="m">abs(a - {k})</map><reduce op="sum" axis="0" in="m" out="o[k]"/></for>""",
        a=a,
    )
    assert_identical(got["o"], np.stack([abs(a - k).sum(0) for k in range(40)]))


def test_a_map_of_more_arrays_than_a_kernel_takes_is_refused(cldag):
    cldag.need_cpu()
    names = [f"a{k}" for k in range(600)]
    graph = "".join(f'<input name="{name}" type="float" shape="9"/>' for name in names)
    terms = " + ".join(f"({' + '.join(names[k : k + 20])})" for k in range(0, 600, 20))
    message = cldag.error(f'{graph}<output name="o"/><map out="o">{terms}</map>', verb="plan", status=1)
    assert "'o' names more arrays and values than one kernel" in message


@pytest.mark.large
def test_channels_that_are_filtered_apart_are_stored_together(styled):
    a = noise((600, 900), "i2").astype("i4")
    got = styled.run(
        """<input name="a"/><output name="o" type="int" shape="600, 900, 3"/><for var="c" to="3">
        <map out="m" index="y, x">a[y, x] * ((y + x) % 3 == c)</map>
        <map out="o[..., c]" index="y, x" border="zero">m[y - 1, x] + m[y, x + 1]</map></for>""",
        a=a,
    )
    m = np.pad(
        a[..., None] * (np.indices(a.shape).sum(0)[..., None] % 3 == range(3)), ((1, 0), (0, 1), (0, 0))
    )
    assert_identical(got["o"], m[:-1, :-1] + m[1:, 1:])
    assert got.stats["launches"] == 1


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_lengths_beside_a_bound(styled, dtype):
    values = np.array([0, 1e-30, -3, 4, 5, 4.01, np.finfo(dtype).max, np.inf, -np.inf, np.nan], dtype)
    x, y = np.meshgrid(values, values)
    tests = {"lt": "r &lt; 5", "le": "r &lt;= 5", "gt": "r > 5", "ge": "r >= 5"}
    graph = "".join(f'<output name="{name}"/><map out="{name}">{test}</map>' for name, test in tests.items())
    got = styled.run(f'<input name="x"/><input name="y"/><map out="r">hypot(x, y)</map>{graph}', x=x, y=y)
    with np.errstate(over="ignore"):
        r = np.hypot(x, y)
    for name, want in zip(tests, (r < 5, r <= 5, r > 5, r >= 5), strict=True):
        assert_identical(got[name], want.astype("u1"))


@pytest.mark.large
def test_a_stencil_of_nearly_as_many_arrays_as_a_kernel_takes(styled):
    a = noise((50, 300, 400), "i2").astype("i4")
    inputs = "".join(f'<input name="a{k}"/>' for k in range(50))
    terms = " + ".join(f"a{k}[y + {k % 3} - 1, x + {k // 3 % 3} - 1]" for k in range(50))
    got = styled.run(
        f'{inputs}<output name="o"/><map out="o" index="y, x" border="wrap">{terms}</map>',
        **{f"a{k}": plane for k, plane in enumerate(a)},
    )
    assert_identical(got["o"], sum(np.roll(a[k], (1 - k % 3, 1 - k // 3 % 3), (0, 1)) for k in range(50)))


def test_a_short_product_fuses(styled):
    a = noise((70, 2), "i2")
    got = styled.run(
        """<input name="a"/><output name="o"/><map out="sides">a[:, None] - a</map>
        <reduce op="prod" axis="2" in="sides" out="area"/><map out="o">abs(area)</map>""",
        a=a,
    )
    assert_identical(got["o"], abs((a[:, None].astype("i8") - a).prod(2)))
    assert got.stats["launches"] == 1
