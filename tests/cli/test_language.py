"""What expressions, loops and sub-graphs compute. Many cases share a graph, so few kernels are compiled."""

from xml.sax.saxutils import escape

import numpy as np
import pytest
from harness import Cldag, assert_same, noise
from scipy import ndimage, special

INT_MAX = 2**31 - 1
i = np.int32([-7, -1, 0, 1, 2, 9, INT_MAX, -INT_MAX - 1])
j = np.int32([2, -3, 0, 33, 5, -4, 2, -1])
b = np.uint8([0, 1, 2, 100, 128, 200, 254, 255])
u = np.uint32([0, 1, 2, 3, 2**31, 2**32 - 1, 77, 5])
big = np.uint64([0, 1, 2**63, 2**64 - 1, 5, 9, 2**40, 7])
f = np.float32([-2.5, -0.5, 0, 0.5, 1.5, 2.5, 300.7, np.nan])
p, d, z = noise(8), noise(8, "f8"), noise(8, "c8") - np.complex64(1 + 0.5j)
v, h = noise((8, 4), seed=3), noise(8, "f2")
body = np.array(
    [(k, k / 2, [k, 2 * k, 3 * k]) for k in range(8)], [("id", "u1"), ("mass", "f8"), ("at", "f4", 3)]
)
wide = b.astype("i4")
SAFE_J = np.where(j == 0, 1, j).astype("i8")

# An expression, and its value with the type that it must have.
EXPRESSIONS = {
    "b": b,
    "b + b": 2 * wide,
    "big % j": np.int64([x % y if y else 0 for x, y in zip(big.tolist(), j.tolist(), strict=True)]),
    "big // j": np.int64([x // y if y else 0 for x, y in zip(big.tolist(), j.tolist(), strict=True)]),
    "big % -10": np.int64([x % -10 for x in big.tolist()]),
    "min(big, j)": np.int64([*map(min, big.tolist(), j.tolist())]),
    "max(j, big)": np.uint64([*map(max, big.tolist(), j.tolist())]),
    "round(i)": i,
    "(i > 2147483646.5) + 2 * (i <= 2147483646.5) + 4 * (i == 2147483646.0)": np.int32(2 - (i == INT_MAX)),
    "(i < -2147483647.5) + 2 * (i >= -2147483647.5)": np.int32(2 - (i < -INT_MAX)),
    "floor(b)": b.astype("f4"),
    "-b": -wide,
    "~b": ~wide,
    "b / 2": (wide / 2).astype("f4"),
    "b * 0.5": (wide / 2).astype("f4"),
    "sqrt(b)": np.sqrt(wide).astype("f4"),
    "b + 3000000000": b.astype("i8") + 3000000000,
    "u / 2 ** 32": (u / 2**32).astype("f4"),
    "b | 1 << 40": b.astype("i8") | 1 << 40,
    "u + i": u.astype("i8") + i,
    "u * u": u * u,
    "i + i": i + i,
    "i // j": np.where(j == 0, 0, i // SAFE_J).astype("i4"),
    "i % j": np.where(j == 0, 0, i % SAFE_J).astype("i4"),
    "i // 0 + 1 % 0": np.zeros(8, "i4"),
    "i << 3 | 1": i << 3 | 1,
    "i >> abs(j)": i >> np.abs(j),
    "b << abs(j)": wide << np.abs(j),
    "big >> 60": big >> np.uint64(60),
    "big > i": np.uint8([int(x) > int(y) for x, y in zip(big, i, strict=True)]),
    "b ** 3": wide**3,
    "b ** (b % 4)": wide ** (wide % 4),
    "-p ** 2": -(p**2),
    "p ** -2 + 2 ** p": p**-2 + 2**p,
    "f // 2 + f % -2": f // 2 + f % -2,
    "1 < b <= 128": np.uint8((b > 1) & (b <= 128)),
    "b > 1 and not i > 2 or j == 2": np.uint8((b > 1) & ~(i > 2) | (j == 2)),
    "i or j": np.where(i != 0, i, j),
    "p if b > 2 else 0": np.where(b > 2, p, 0),
    "where(f, b, 0.5)": np.where(f != 0, b, 0.5).astype("f4"),
    "max(f, 0, p - 1)": np.maximum(np.maximum(f, 0), p - 1),
    "clamp(b, 2, 200)": wide.clip(2, 200),
    "int(f)": np.int32([-2, 0, 0, 0, 1, 2, 300, 0]),
    "uchar(i)": i.astype("u1"),
    "as_uint(p)": p.view("u4"),
    "as_uchar4(i).y": i.view("u1")[1::4],
    "as_long(int2(i, j))": np.stack([i, j], 1).view("i8")[:, 0],
    "ceil_div(b, 3) + round_up(b, 8)": -(-wide // 3) + -(-wide // 8) * 8,
    "popcount(b) + clz(u)": np.int64(
        [int(x).bit_count() + 32 - int(y).bit_length() for x, y in zip(b, u, strict=True)]
    ),
    "isnan(f) + 2 * isfinite(f) + 4 * isinf(1 / f)": np.int32([2, 2, 6, 2, 2, 2, 2, 1]),
    "sign(f) + step(0.5, f)": np.float32([-1, -1, 0, 2, 2, 2, 2, 1]),
    "fract(f) + mix(1, 3, p) + smoothstep(0, 2, p)": f % 1 + 1 + 2 * p + (p / 2) ** 2 * (3 - p),
    "erf(p) + atan2(p, 2) + ldexp(p, 3) + degrees(p)": special.erf(p)
    + np.arctan2(p, 2)
    + 8 * p
    + np.degrees(p),
    "t = p + 1; t = t * t; t - gain": (p + 1) ** 2 - 0.25,
    "small": np.full(8, 200, "u1"),
    "small + n + third": np.full(8, 208 + 1 / 3, "f4"),
    "{T}(b) / {n // 2}": b / 4,
    "h": h,
    "h + h": 2 * h.astype("f4"),
    "z * z / (z + 2j) - 1": z * z / (z + 2j) - 1,
    "exp(z) + sqrt(z) + log(z) + conj(z) ** 2": np.exp(z) + np.sqrt(z) + np.log(z) + np.conj(z) ** 2,
    "abs(z) + arg(z) + real(z) * z.imag": np.abs(z) + np.angle(z) + z.real * z.imag,
    "complex(d, p) * 2": 2 * (d + 1j * p),
    "v.wzyx * p + tint": v[:, ::-1] * p[:, None] + np.float32([1, 2, 3, 4]),
    "length(v) + dot(v.xy, float2(1, 2)) + v[:].w": np.linalg.norm(v, axis=1)
    + v[:, 0]
    + 2 * v[:, 1]
    + v[:, 3],
    "body.id + body.mass * body.at[2]": body["id"] + body["mass"] * body["at"][:, 2],
    "p[-1] + p[None, 2:3][0] + size(p) * dim(v, -1)": np.full(8, p[-1] + p[2] + 64),
}
# The same, where all the digits count.
EXACT = {
    "d * 0.1 + pi": d * 0.1 + np.pi,
    "d * (1 / 3) - third": d * (1 / 3) - 1 / 3,
    "p * 0.1": p * np.float32(0.1),
}
STORES = {
    ("uchar", "f"): np.uint8([0, 0, 0, 0, 2, 2, 255, 0]),
    ("char", "i"): i.clip(-128, 127).astype("i1"),
    ("uint", "i"): i.clip(0).astype("u4"),
    ("long", "big"): np.minimum(big, np.uint64(2**63 - 1)).astype("i8"),
    ("half", "d"): d.astype("f2"),
    ("cdouble", "b"): b.astype("c16"),
    ("double", "0.1"): np.full(8, 0.1),
}
ELEMENT_WISE = {("", text): want for text, want in (EXPRESSIONS | EXACT).items()} | STORES

a = noise((5, 7))
y, x = np.indices(a.shape)
INDEXED = {
    ("", "a[y - 1, x + r]"): np.pad(a, 2, "edge")[1:-3, 4:],
    ("", "a[4 - y, 2 * x] + 0 * a[y, x]"): a[4 - y, np.minimum(2 * x, 6)],
    ("wrap", "a[y + 6, x - 9]"): np.roll(a, (-6, 9), (0, 1)),
    ("reflect", "a[y - 7, x]"): np.pad(a, 7, "symmetric")[:5, 7:-7],
    ("mirror", "a[y, x + 9]"): np.pad(a, 9, "reflect")[9:-9, 18:],
    ("zero", "a[y, x] + a[1:, 2:][y - 1, x]"): a + np.pad(a[1:, 2:], [(1, 0), (0, 2)]),
    ("", "a[0, int(a[y, x] * 6)]"): a[0, np.minimum((a * 6).astype(int), 6)],
    ("", "a[y, x] + x[y, 0]"): a + 10 * a[:, :1],
    ("", "a[y, x + 4 / 2]"): a[y, np.minimum(x + 2, 6)],
    ("", "sample(a[:2], y + 2.5, x) - a[y, x]"): a[1] - a,
    ("", "sample(a, y + 0.25, x / 2) + 0 * a[y, x]"): ndimage.map_coordinates(
        a, [y + 0.25, x / 2], order=1, mode="nearest"
    ),
}


@pytest.fixture(scope="module")
def element_wise(tmp_path_factory):
    inputs = {"i": i, "j": j, "b": b, "u": u, "big": big, "f": f, "p": p, "d": d, "z": z, "h": h}
    graph = """<struct name="Body">
        <field name="id" type="uchar"/><field name="mass" type="double"/><field name="at" type="float" count="3"/>
      </struct>
      <param name="gain" type="float" default="2 / n"/> <param name="small" type="uchar"/> <let name="third" value="1 / 3"/>
      <param name="T" type="type" default="float"/> <param name="tint" type="float4" default="1, 2, 3, 4"/>
      <input name="v" type="float4" shape="n"/> <input name="body" type="Body"/>"""
    graph += "".join(f'<input name="{name}"/>' for name in inputs)
    for number, (kind, text) in enumerate(ELEMENT_WISE):
        typed = f'type="{kind}"' if kind else ""
        graph += f'<output name="o{number}" shape="n" {typed}/><map out="o{number}">{escape(text)}</map>\n'
    cldag = Cldag(tmp_path_factory.mktemp("element_wise"))
    return dict(
        zip(
            ELEMENT_WISE,
            cldag.run(graph, v=v, body=body, small=200, T="double", **inputs).values(),
            strict=True,
        )
    )


@pytest.mark.parametrize("case", ELEMENT_WISE, ids=" ".join)
def test_element_wise(element_wise, case):
    assert_same(element_wise[case], ELEMENT_WISE[case], 0 if case[0] or case[1] in EXACT else 2e-6)


def test_indexed(cldag):
    graph = '<input name="a"/> <input name="x"/> <param name="r" type="int" default="2"/>'
    for number, (border, text) in enumerate(INDEXED):
        graph += f"""<output name="o{number}"/>
          <map out="o{number}" index="y, x" border="{border or "clamp"}">{text}</map>"""
    for got, want in zip(cldag.run(graph, a=a, x=10 * a).values(), INDEXED.values(), strict=True):
        assert_same(got, want)


def test_nested_loops_with_regions_that_move(cldag, mode):
    rows = np.arange(12, dtype="i4").reshape(3, 4)
    got = cldag.run(
        """<input name="rows"/> <const name="zero" type="int" shape="">0</const>
        <output name="total"/> <output name="running" type="int" shape="3, 4"/> <output name="pairs" type="int" shape="6"/>
        <repeat count="3" var="s">
          <carry name="outer" init="zero" next="after_row" final="total"/>
          <let name="back" value="2 - s"/>
          <repeat count="4" var="t">
            <carry name="sum" init="outer" next="more" final="after_row"/>
            <map out="running[s, t]">sum + rows[back, -1 - t] * t</map>
            <map out="more">running[s, t]</map>
          </repeat>
          <map out="pairs[2 * s]">s</map> <map out="pairs[2 * s + 1]">outer</map>
        </repeat>""",
        *mode,
        rows=rows,
    )
    running = (rows[::-1, ::-1] * np.arange(4)).cumsum().reshape(3, 4)
    assert got["running"].tolist() == running.tolist()
    assert got["total"] == running[-1, -1]
    assert got["pairs"].tolist() == [0, 0, 1, running[0, -1], 2, running[1, -1]]


def test_carries_swap_and_a_logged_value_ends_the_loop(cldag):
    got = cldag.run(
        """<const name="start" type="int" shape="2">1 2</const>
        <output name="first"/> <output name="log" type="int" shape="8"/> <output name="taken" type="int"/>
        <repeat count="8" var="t" until="log[t] > 20" steps="taken">
          <carry name="a" init="start[0]" next="b" final="first"/> <carry name="b" init="start[1]" next="a"/>
          <map out="log[t]">10 * t + a</map>
        </repeat>"""
    )
    assert (got["first"], got["taken"], got["log"].tolist()) == (2, 3, [1, 12, 21, 0, 0, 0, 0, 0])


def test_a_carry_that_an_inner_loop_leaves_unfinished(cldag, mode):
    got = cldag.run(
        """<const name="start" type="int">1 2 3 4</const> <output name="end"/>
        <repeat count="3">
          <carry name="x" init="start" next="y" final="end"/>
          <repeat count="4" var="t" until="t == 1" steps="taken"><map out="y[t]">x[t] + x[(t + 2) % 4]</map></repeat>
        </repeat>""",
        *mode,
    )
    assert got["end"].tolist() == [4, 6, 0, 0]


def test_a_loop_and_other_nodes_write_between_each_other(cldag):
    got = cldag.run(
        """<output name="o" type="int" shape="6"/>
        <for var="i" to="3"><map out="o[2 * i + 1]">o[2 * i] - 1</map></for>
        <repeat count="3" var="t" until="t == 1" steps="taken"><map out="o[2 * t]">t + 5</map></repeat>"""
    )
    assert got["o"].tolist() == [5, 4, 6, 5, 0, -1]


def test_a_loop_that_runs_out_of_steps_fails_even_if_nothing_reads_it(cldag):
    graph = '<repeat count="2" var="t" until="x > 5"><map out="x">t</map></repeat>'
    assert "never held" in cldag.error(graph, verb="run", status=1)


def test_an_assertion_over_data_inside_a_loop_fails_the_run(cldag):
    graph = """<input name="a" type="int" shape="n"/> <output name="o" type="int" shape="n"/>
      <repeat count="n" var="t"><map out="o[t]">a[t]</map><assert test="a[t] > 0">not positive</assert></repeat>"""
    assert cldag.run(graph, a=np.int32([1, 2, 3]))["o"].tolist() == [1, 2, 3]
    assert "not positive" in cldag.error(graph, verb="run", status=1, a=np.int32([1, 0, 3]))


def test_kernel_values_from_the_host_and_the_device(cldag):
    """The kernel and two parameters have the names of built-in functions, which PoCL changes."""
    got = cldag.run(
        """<input name="a" type="float"/> <param name="pair" type="int2" default="3, 4"/>
        <output name="o" type="float" shape="2, 4"/>
        <repeat count="2" var="t">
          <kernel global="1">
            <source>kernel void mix(global float4 *o, float2 step, int2 length)
                    { *o = (float4)(step, convert_float2(length)); }</source>
            <arg name="o" out="o[t]" as="float4"/>
            <arg name="step" value="a[t] * 2 + 1, t / 4"/> <arg name="length" value="pair"/>
          </kernel>
        </repeat>""",
        a=np.float32([5, 7]),
    )
    assert got["o"].tolist() == [[11, 0, 3, 4], [15, 0.25, 3, 4]]


def test_a_used_graph_takes_types_ragged_inputs_and_regions(cldag):
    cldag.write(
        "parts/lengths.xml",
        """<graph><param name="T" type="type"/><param name="more" type="int"/><input name="rows" ragged="yes"/>
        <output name="lengths" type="{T}" shape="rows.count"/>
        <map out="lengths">rows.offsets[1:] - rows.offsets[:-1] + more</map></graph>""",
    )
    cldag.write("rows.txt", "1 2 3\n4\n")
    got = cldag.run(
        """<input name="data" type="int" ragged="yes"/> <output name="o" type="int" shape="2, data.count"/>
        <repeat count="2" var="t"><use src="parts/lengths.xml">
          <arg name="rows" in="data"/> <arg name="T" value="uchar"/> <arg name="more" value="253 * t"/>
          <arg name="lengths" out="o[t]"/>
        </use></repeat>""",
        data="rows.txt",
    )
    assert got["o"].tolist() == [[3, 1], [255, 254]]


def test_outputs_that_a_for_declares_are_printed(cldag):
    graph = cldag.graph('<for var="i" to="2"><output name="o{i}"/><map out="o{i}">i + 5</map></for>')
    assert cldag.command("run", graph).stdout == "o0 = 5\no1 = 6\n"
    assert "no output 'o2'" in cldag.command("run", graph, "o2=o.npy", status=2).stderr
