"""Sums over an index, steps in regions, lists, sampling and the widths of integers."""

from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pytest
from harness import assert_same, noise
from scipy import ndimage

pytestmark = pytest.mark.sampled

a, b = noise((7, 10)), noise((10, 4), seed=1)
s, u = noise(8, "u2"), noise(8, "u1")
i, big = noise(8, "i4"), noise(8, "u8")
starts = np.int32([0, 3, 3, 10])
INPUTS = {"a": a, "b": b, "s": s, "u": u, "i": i, "big": big, "starts": starts}
HEAD = "".join(f'<input name="{name}"/>' for name in INPUTS)


def check_maps(cldag, cases, head=""):
    """Each case is the attributes of a map, its expression, and its value with the type that it must have."""
    maps = "".join(
        f'<output name="o{n}"/><map out="o{n}" {attributes}>{escape(text)}</map>'
        for n, (attributes, text, _) in enumerate(cases)
    )
    got = cldag.run(HEAD + head + maps, **INPUTS)
    for n, (_, text, want) in enumerate(cases):
        print(text)
        assert_same(got[f"o{n}"], want)


def test_sums_minima_and_maxima(cldag):
    rows = 'index="y" shape="7"'
    ragged = [a[0, start:stop] for start, stop in zip(starts, starts[1:], strict=False)]
    check_maps(
        cldag,
        [
            ('index="y, x"', "sum(a[y, k] * b[k, x] for k in range(10))", a @ b),
            (rows, "sum(a[y, k] for k in range(9, 0, -2))", a[:, 9:0:-2].sum(1)),
            (rows, "sum(a[y, k] for k in range(y + 1))", np.tril(a).sum(1)),
            (rows, "sum(a[y, k] for k in range(10) if a[y, k] > 1)", (a * (a > 1)).sum(1)),
            (rows, "max(sum(a[y, k] * b[k, j] for k in range(10)) for j in range(4))", (a @ b).max(1)),
            (rows, "sum(sample(a[k, :], y + 0.5) for k in range(7))", (a[:, :7] + a[:, 1:8]).sum(0) / 2),
            (
                'index="y, x"',
                "min(d = a[j, k] - a[y, x]; d for j in range(y - 1, y + 2) for k in range(x - 1, x + 2))",
                ndimage.minimum_filter(a, 3, mode="nearest") - a,
            ),
            (
                'index="r" shape="3"',
                "max(a[0, k] for k in range(starts[r], starts[r + 1]))",
                np.float32([row.max(initial=-np.inf) for row in ragged]),
            ),
            ("", "sum(u[k] for k in range(8))", u.sum(dtype="i8")),
            ("", "sum(i[k] for k in range(0, 8, starts[1]))", i[::3].sum(dtype="i8")),
            ("", "min(u[k] for k in range(0))", np.uint8(255)),
            ("", "sum(a[:0][k] for k in range(0))", np.zeros(10, "f4")),
            ("", "sum(a[:, k, None] * b[k] for k in range(10))", a @ b),
            ("", "sum(w[k] * a[k:k + 5] for k in range(3))", a[:5] + 2 * a[1:6] + 3 * a[2:]),
            ("", "sum(complex(a[0, k], k) for k in range(10))", np.complex64(a[0].sum() + 45j)),
            ("", "total", np.int32(14)),
        ],
        '<let name="w" value="1, 2, 3"/><let name="total" value="sum(w[k] ** 2 for k in range(size(w)))"/>',
    )


def test_integers_are_as_wide_as_their_range(cldag):
    wide, x = s.astype("i8"), np.arange(8)
    check_maps(
        cldag,
        [
            ("", "s * s", wide * wide),
            ("", "s ** 3 - s", wide**3 - wide),
            ("", "s * s // 65536", (wide * wide // 65536).astype("i4")),
            ("", "u * s", (u * wide).astype("i4")),
            ("", "u << 24 | s", u.astype("i8") << 24 | s),
            ("", "u << 16 | s", u.astype("i4") << 16 | s),
            ("", "s * gain", wide * 100000),
            ("", "u + n * n", u + np.int64(10**10)),
            ('index="x" shape="8"', "x * n * n % 7", (x * 10**10 % 7).astype("i4")),
            ("", "(i >> 16) * 0x45d9f3b", (i >> 16) * np.int32(0x45D9F3B)),
            ("", "int(s) * int(s)", s.astype("i4") * s.astype("i4")),
            ("", "big % 10 + big // 10", big % np.uint64(10) + big // np.uint64(10)),
            ("", "max(big, u)", np.maximum(big, u)),
        ],
        '<let name="n" value="100000"/><param name="gain" type="int" default="100000"/>',
    )


def test_interpolation(cldag):
    y, x = np.mgrid[:7, :10] * 0.7 - 0.6
    check_maps(
        cldag,
        [
            (
                'index="y, x" interpolation="nearest" shape="7, 10"',
                "sample(a, y * 0.7 - 0.6 + 0.01, x * 0.7 - 0.6 + 0.01)",
                ndimage.map_coordinates(a, [y + 0.01, x + 0.01], order=0, mode="nearest"),
            ),
            ('index="x" interpolation="nearest"', "sample(u, x + 0.6)", u[[1, 2, 3, 4, 5, 6, 7, 7]]),
            ('index="y, x" interpolation="cubic"', "sample(a, y + 0.0, x + 0.0)", a),
            (
                'index="y, x" interpolation="cubic" shape="7, 10"',
                "sample(bowl, y * 0.7 + 1.4, x * 0.7 + 1.4)",
                ((y + 2) ** 2 - 3 * (x + 2) ** 2 + (x + 2) * (y + 2)).astype("f4"),
            ),
        ],
        '<map out="bowl" index="y, x" shape="12, 12">y * y - 3 * x * x + x * y</map>',
    )


def test_steps_for_reading(cldag):
    texts = [
        "::2, 1::3",
        "::-1",
        "::-2, 7:1:-3",
        "5::9",
        "2:2:2",
        "1, None, ::-4",
        ":, 3::-1",
        "-1:0:-1, -2::2",
    ]
    cases = [("", f"a[{text}]", a[eval(f"np.s_[{text}]")]) for text in texts]
    cases += [
        ("", "a[::2][1:, ::-1]", a[::2][1:, ::-1]),
        ('index="y, x" border="zero"', "a[::2][y + 1, x]", np.vstack([a[2::2], 0 * a[0]])),
        ("", "tops", a[::3, ::2].max(1)),
        ("", "size(a[::2, ::-3])", np.int32(16)),
    ]
    check_maps(cldag, cases, '<reduce op="max" in="a[::3, ::2]" axis="1" out="tops"/>')


def test_steps_for_writing(cldag):
    source = "kernel void k(global float *p) { p[get_global_id(0) * STEP] += 1; }"
    graph = f"""{HEAD}<output name="o" type="float" shape="7, 10"/><output name="p" type="float" shape="10"/>
      <program name="k"><source>{source}</source></program>
      <map out="o[1::2]">o[:-1:2] + o[2::2]</map>
      <map out="o[::2, ::-2]">a[:4, :5]</map>
      <sort in="a[3:, 5:]" out="o[::2, ::2]"/>
      <kernel program="k" global="4"><define name="STEP" value="1"/><arg name="p" in="a[0, ::3]" out="p[::3]"/></kernel>
      <kernel program="k" global="3" offset="0"><define name="STEP" value="3 + 1"/>
        <arg name="p" in="a[1, 1::3]" out="p[1::3]" view="whole"/></kernel>
      <repeat count="3" var="t"><map out="p[2 + 3 * t]">t</map></repeat>"""
    o, p = np.empty_like(a), np.empty_like(a[0])
    o[::2, ::-2], o[::2, ::2] = a[:4, :5], np.sort(a[3:, 5:])
    o[1::2] = o[:-1:2] + o[2::2]
    p[::3], p[1::3], p[2::3] = a[0, ::3] + 1, a[1, 1::3] + 1, range(3)
    for flags in ((), ("--reference",)):
        got = cldag.run(graph, *flags, **INPUTS)
        assert_same(got["o"], o)
        assert_same(got["p"], p)


@pytest.mark.parametrize(
    ("slices", "message"),
    [
        (["::2", "1::4", "3::4"], None),
        (["::3", "1::6", "4::6", "2::3"], None),
        (["::2", "1::2", "9::12"], "both write o[9:10]"),
        (["1::4", "2::5"], "both write o[17:18]"),
        (["::2", "1::4"], "no node writes o[3:4]"),
        (["::0"], "cannot be 0"),
    ],
)
def test_interleaved_writers_are_checked_exactly(cldag, slices, message):
    graph = '<output name="o" type="int" shape="31"/>' + "".join(f'<map out="o[{s}]">1</map>' for s in slices)
    if message:
        assert message in cldag.error(graph)
    else:
        cldag.command("check", cldag.graph(graph))


def test_lists_serve_any_rank(cldag):
    graph = """<param name="by" type="int" list="yes" default="1"/><input name="a"/><output name="o"/>
      <map out="s0">a</map>
      <for var="axis" to="rank(a)">
        <map out="s{axis + 1}" index="i{j} for j in range(rank(a))" shape="dim(a, j) for j in range(rank(a))" border="wrap">
          s{axis}[i{j} - by[axis % size(by)] if j == axis else i{j} for j in range(rank(a))]</map>
      </for>
      <map out="o">s{rank(a)}</map>"""
    assert_same(cldag.run(graph, a=a, by="2,-3")["o"], np.roll(a, (2, -3), (0, 1)))
    assert_same(cldag.run(graph, a=u)["o"], np.roll(u, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum(a)", "sum runs over an index"),
        ("sum(a[0, k] for k in range(0, 4, 0))", "cannot be 0"),
        ("sum(a[0, k] for k in range(2.5))", "must be an integer"),
        ("sum(k for k in a)", "expected range(...)"),
        ("k for k in range(3)", "it goes inside sum"),
        ("(t = 2; t) + t", "unknown name 't'"),
        ("w", "is a list of 2 numbers"),
        ("w[2]", "the index 2 is outside 'w'"),
    ],
)
def test_mistakes(cldag, text, message):
    graph = (
        f'<input name="a" shape="3, 4"/><let name="w" value={quoteattr("1, 2")}/><map out="o">{text}</map>'
    )
    assert message in cldag.error(graph)


def test_many_copies_that_differ_in_braces_share_their_code(cldag):
    graph = '<input name="a" type="float" shape="40, 64"/><output name="o" type="float" shape="40, 64"/>'
    graph += '<for var="i" to="40"><map out="o[{i}]">a[{i}] ** {1 + i // 39} * {i} + {i / 7}</map></for>'
    rows, k = noise((40, 64)), np.arange(40)[:, None]
    got = cldag.run(graph, a=rows)
    assert_same(got["o"], (rows ** (1 + k // 39) * k + k / 7).astype("f4"))
    plan = cldag.plan(graph, "--reference")
    assert len({command["entry"] for command in plan["commands"]}) <= 4


def test_rows_and_like(cldag):
    graph = '<input name="a"/><input name="n"/><output name="o" rows="n" like="a"/><map out="o">a</map>'
    assert_same(cldag.run(graph, a=a, n=np.array(3))["o"], a[:3])
    assert "rows of 'o' is out of range" in cldag.error(
        graph, "o=o.npy", verb="run", status=1, a=a, n=np.array(8)
    )
    assert "did you mean 'a'" in cldag.error(graph.replace('like="a"', 'like="aa"'))


@pytest.mark.parametrize("op", ["sum", "min", "max"])
@pytest.mark.parametrize(("before", "after"), [(2, 3), (40, 0), (0, 90)])
def test_windows_that_stop_at_the_edges(styled, op, before, after):
    """`inner` is all that a crop needs, so the loops must not read beyond it."""
    a = noise((9, 70), "i2").astype("i4")
    got = styled.run(
        f"""<input name="a"/><output name="o" type="long"/><output name="cropped" type="long"/>
        <map out="o" index="y, x" shape="9, 70">{op}(a[j, i] for j in range(max(y - 1, 0), min(y + 1, 8) + 1)
            for i in range(max(0, x - {before}), min(x + {after} + 1, 70)))</map>
        <map out="inner">a + 1</map><map out="cropped" index="x" shape="20">
            {op}(inner[3, i] for i in range(max(x + 30 - {before}, 28), min(x + 31 + {after}, 55)))</map>""",
        a=a,
    )
    fold = getattr(np, op)
    want = [
        [fold(a[max(y - 1, 0) : y + 2, max(x - before, 0) : x + after + 1]) for x in range(70)]
        for y in range(9)
    ]
    np.testing.assert_array_equal(got["o"], want)
    want = [fold(a[3, max(x + 30 - before, 28) : min(x + 31 + after, 55)] + 1) for x in range(20)]
    np.testing.assert_array_equal(got["cropped"], want)


def test_short_ranges_that_data_decides_and_may_leave_empty(styled):
    a, sizes = noise(100), noise(100, "u1")
    a[[7, 50]] = np.nan, np.inf
    got = styled.run(
        """<input name="a"/><input name="sizes"/><output name="total"/><output name="least"/>
        <map out="total" index="x">sum(a[x + k] for k in range(sizes[x] % 4, sizes[x] // 40))</map>
        <map out="least" index="x">min(a[x + k] for k in range(sizes[x] % 4, sizes[x] // 40))</map>""",
        a=a,
        sizes=sizes,
    )
    runs = [np.pad(a, (0, 7), "edge")[x + int(n % 4) : x + int(n // 40)] for x, n in enumerate(sizes)]
    assert_same(got["total"], np.array([run.sum() for run in runs]))
    np.testing.assert_array_equal(got["least"], [run.min(initial=np.inf) for run in runs])
