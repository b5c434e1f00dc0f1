"""Carries that are written in part, branches, and counts, sizes and positions that come from data."""

from functools import partial
from xml.sax.saxutils import escape

import numpy as np
import pytest
from harness import assert_same, noise

pytestmark = pytest.mark.sampled

a = noise((6, 5))
A = '<input name="a" type="float" shape="h, w"/>'


def kernel(source, attributes, **args):
    listed = "".join(f'<arg name="{name}" {text}/>' for name, text in args.items())
    return f"<kernel {attributes}><source>{escape(source)}</source>{listed}</kernel>"


def check(cldag, graph, wanted, **values):
    """Runs the optimised and the reference plan."""
    outputs = "".join(f'<output name="{name}"/>' for name in wanted if f'<output name="{name}"' not in graph)
    for flags in ((), ("--reference",)):
        got = cldag.run(outputs + graph, *flags, **values)
        for name, want in wanted.items():
            print(name, flags)
            assert_same(got[name], want)


def loop(name, count, body, init="a"):
    return f'<repeat count="{count}" var="t"><carry name="m" init="{init}" next="n" final="{name}"/>{body}</repeat>'


def stepped(count, step):
    """The last value of a carry, where step(t, m, n) changes n, a copy of m."""
    m = a
    for t in range(count):
        step(t, m, n := m.copy())
        m = n
    return m


def put(array, place, value):
    array[place] = value


TWICE = "kernel void k(global float *p) { p[get_global_id(0)] *= 2; }"
ADD_FIRST = """kernel void k(global const float *p, global float *q, int t, int w)
    { int x = get_global_id(0); barrier(CLK_LOCAL_MEM_FENCE); q[t * w + x] = p[t * w + x] + p[w - 1 - x]; }"""
S = np.s_
PARTIAL = {
    "row": (6, '<map out="n[t]">2 * m[t]</map>', lambda t, m, n: put(n, t, 2 * m[t])),
    "reversed": (
        5,
        '<map out="n[t]">m[t, ::-1] + m[t + 1]</map>',
        lambda t, m, n: put(n, t, m[t, ::-1] + m[t + 1]),
    ),
    "swap": (
        3,
        '<map out="n[t]">m[5 - t]</map><map out="n[5 - t]">m[t]</map>',
        lambda t, m, n: put(n, [t, 5 - t], m[[5 - t, t]]),
    ),
    "rim": (3, '<map out="n[1:]">m[:-1] + 1</map>', lambda t, m, n: put(n, S[1:], m[:-1] + 1)),
    "half": (3, '<map out="n[:3]">m[1:4] * m[2:5]</map>', lambda t, m, n: put(n, S[:3], m[1:4] * m[2:5])),
    "one": (
        4,
        '<map out="n[2, 2]">m[2, 2] + m[0, 0]</map>',
        lambda t, m, n: put(n, (2, 2), m[2, 2] + m[0, 0]),
    ),
    "red_black": (
        4,
        '<map out="n[t % 2::2]">m[1 - t % 2::2] + 1</map>',
        lambda t, m, n: put(n, S[t % 2 :: 2], m[1 - t % 2 :: 2] + 1),
    ),
    "in_place": (
        4,
        kernel(TWICE, 'global="w"', p='in="m[t]" out="n[t]"'),
        lambda t, m, n: put(n, t, 2 * m[t]),
    ),
    "still": (3, kernel(TWICE, 'global="w"', p='in="m[0]" out="n[0]"'), lambda t, m, n: put(n, 0, 2 * m[0])),
    "whole_view": (
        4,
        kernel(ADD_FIRST, 'global="w"', p='in="m"', q='out="n[t]" view="whole"'),
        lambda t, m, n: put(n, t, m[t] + m[0, ::-1]),
    ),
    "nested": (
        3,
        '<repeat count="t + 1" var="s"><map out="n[t + 1, s]">m[t, s] + 1</map></repeat>',
        lambda t, m, n: put(n, S[t + 1, : t + 1], m[t, : t + 1] + 1),
    ),
    "sometimes": (
        5,
        '<if test="m[t, 0] > 1"><map out="n[t + 1]">m[t] + 1</map></if>',
        lambda t, m, n: m[t, 0] > 1 and put(n, t + 1, m[t] + 1),
    ),
    "read_back": (
        4,
        '<if test="t % 2"><map out="n[0]">m[1]</map></if><map out="n[1]">n[0] + n[2]</map>',
        lambda t, m, n: (t % 2 and put(n, 0, m[1]), put(n, 1, n[0] + n[2])),
    ),
    "guarded": (
        6,
        '<if test="t &lt; 5"><map out="n[t + 1]">m[t] + 1</map></if>',
        lambda t, m, n: t < 5 and put(n, t + 1, m[t] + 1),
    ),
    "pivot": (
        3,
        '<reduce op="argmax" in="m[:, t]" out="p"/><map out="n[t]">m[p]</map><map out="n[p]">m[t]</map>',
        lambda t, m, n: put(n, [t, m[:, t].argmax()], m[[m[:, t].argmax(), t]]),
    ),
}


def test_a_carry_keeps_what_is_not_written(cldag):
    graph = A + "".join(loop(name, count, body) for name, (count, body, _) in PARTIAL.items())
    graph += """<output name="sums" type="float" shape="3"/><buffer name="outer" type="float" shape="h, w"/>
      <repeat count="3" var="t"><carry name="m" init="a" next="outer"/>
        <map out="outer[t]">0</map><reduce op="sum" in="outer" out="sums[t]"/></repeat>"""
    graph += """<map out="low">0.0</map><output name="bests" type="float" shape="h"/>
      <repeat count="h" var="t"><carry name="best" init="low" next="better"/><carry name="sum" init="low" next="more" final="rest"/>
        <if test="a[t, 0] > best"><map out="better">a[t, 0]</map><else><map out="more">sum + 1</map></else></if>
        <map out="bests[t]">better</map></repeat>"""
    bests = np.maximum.accumulate(a[:, 0])
    wanted = {"bests": bests, "rest": np.float32((np.diff(bests) == 0).sum())}
    wanted |= {name: stepped(count, step) for name, (count, _, step) in PARTIAL.items()}
    check(cldag, graph, wanted | {"sums": np.float32([a[t + 1 :].sum() for t in range(3)])}, a=a)


def test_of_writes_that_meet_the_last_in_the_file_stays(cldag):
    pick = '<map out="p">int(m[0, 0] > -1) + t - t % 2</map>'  # equals t at odd steps
    bodies = {
        "maps": '<map out="n[p]">m[0] + 1</map><map out="n[t]">m[5] + 2</map>',
        "turned": '<map out="n[t]">m[0] + 1</map><map out="n[p]">m[5] + 2</map>',
        "late": '<map out="n[p]">slow + 1</map><map out="n[t]">m[5] + 2</map><reduce op="max" in="m[:1]" axis="0" out="slow"/>',
        "read": '<map out="seen[t]">n[5]</map><map out="n[t]">m[0] + 1</map><map out="n[p]">m[5] + 2</map>',
        "branch": '<if test="p > 0"><map out="n[p]">m[0] + 1</map></if><map out="n[t]">m[5] + 2</map>',
        "skipped": '<map out="n[p]">m[0] + 1</map><if test="p > 0"><map out="n[t]">m[5] + 2</map></if>',
    }

    def step(t, m, n, turned):
        first, second = (t, 1 + t - t % 2)[:: 1 if turned else -1]
        n[first], n[second] = m[0] + 1, m[5] + 2

    graph = A + '<output name="seen" type="float" shape="4, w"/>'
    graph += "".join(loop(name, 4, pick + body) for name, body in bodies.items())
    check(
        cldag,
        graph,
        {name: stepped(4, partial(step, turned=name in ("turned", "read"))) for name in bodies},
        a=a,
    )


@pytest.mark.parametrize(
    "name", ["row", "swap", "half", "one", "in_place", "still", "sometimes", "pivot", "nested"]
)
def test_no_step_copies_the_rest(cldag, name):
    count, body, _ = PARTIAL[name]
    plan = cldag.plan(A + '<output name="o"/>' + loop("o", count, body), h=1000, w=1000)
    (repeat,) = (command for command in plan["commands"] if command["kind"] == "repeat")
    assert sum(command["traffic_bytes"] for command in repeat["commands"]) < 100_000


def test_recurrences_work_in_place(cldag):
    wide = noise((12, 1003))
    shifted = loop("shifted", "h - 1", '<map out="n[t + 1, 1:]">m[t, :-1] / 2</map>')
    graph = A + shifted + loop("summed", "h - 1", '<map out="n[t + 1, 1:]">m[t + 1, 1:] + m[t, :-1]</map>')
    graph += loop("blocks", 3, '<map out="n[t:t + 7]">m[t:t + 7] * m[-1]</map>')
    wanted = {name: wide.copy() for name in ("shifted", "summed", "blocks")}
    for t in range(11):
        wanted["shifted"][t + 1, 1:] = wanted["shifted"][t, :-1] / 2
        wanted["summed"][t + 1, 1:] += wanted["summed"][t, :-1]
        wanted["blocks"][t : t + 7] *= wide[-1] if t < 3 else 1
    check(cldag, graph, wanted, a=wide)
    assert cldag.plan(A + '<output name="shifted"/>' + shifted, a=wide)["launches"] == 11


def test_gaps_that_stay_zero_are_cleared_once(cldag):
    source = """kernel void k(global const float *p, global float *q) {
      int i = get_global_id(0); barrier(CLK_LOCAL_MEM_FENCE); if (i % 5 != 0) q[i] = p[i - 1] + 1; }"""
    body = '<buffer name="b" type="float" shape="h, w"/>' + "".join(
        kernel(source, 'global="h * w"', p=f'in="{p}"', q=f'out="{q}"') for p, q in ("mb", "bn")
    )
    want = a
    for _ in range(2 * 3):
        want = np.pad(want[:, :-1] + 1, ((0, 0), (1, 0)))
    check(cldag, A + loop("o", 3, body), {"o": want}, a=a)
    (repeat,) = (
        command
        for command in cldag.plan(cldag.folder / "graph.xml", a=a)["commands"]
        if command["kind"] == "repeat"
    )
    assert [command["kind"] for command in repeat["commands"]] == ["launch", "launch"]


BRANCHES = """<input name="a" type="float" shape="h, w"/><input name="k" type="int" shape=""/>
  <output name="parts" type="float" shape="h, w"/><output name="log" type="float" shape="4"/>
  <if test="k > 0">
    <map out="scaled">a * k</map><reduce op="max" in="scaled" out="top"/><map out="o">scaled / top</map>
    <map out="parts[1:]">a[1:]</map>
    <if test="k > 5"><map out="size">2</map><else><map out="size">1</map></else></if>
    <assert test="k != 3">not three</assert>
    <else>
      <map out="scaled">a[0]</map><map out="o">a + scaled</map><map out="size">0</map>
      <map out="parts[1:3]">0</map><map out="parts[3:]">parts[:3] + 1</map>
    </else>
  </if>
  <map out="parts[0]">7</map>
  <repeat count="4" var="t"><carry name="m" init="a" next="n" final="turns"/>
    <if test="t % 2 == 0"><map out="n">m + k</map><map out="log[t]">m[0, 0]</map>
      <else><map out="n">m * 2</map><map out="log[t]">-1</map></else></if>
  </repeat>"""


@pytest.mark.parametrize("k", [0, 2, 9])
def test_branches(cldag, k):
    parts = np.float32([[7], [0], [0], [8], [1], [1]] * np.ones(5))
    parts[1:] = a[1:] if k else parts[1:]
    wanted = {
        "o": a / a.max() if k else a + a[0],
        "size": np.int32((k > 0) + (k > 5)),
        "parts": parts,
        "turns": ((a + k) * 2 + k) * 2,
        "log": np.float32([a[0, 0], -1, (a[0, 0] + k) * 2, -1]),
    }
    check(cldag, BRANCHES, wanted, a=a, k=np.array(k, "i4"))


def test_an_assertion_counts_only_in_the_branch_that_runs(cldag):
    graph = '<output name="o"/>' + BRANCHES
    assert "not three" in cldag.error(graph, "o=o.npy", verb="run", status=1, a=a, k=np.array(3, "i4"))


def test_only_the_chosen_branch_runs_and_nothing_is_copied(cldag):
    graph = f"""{A}<output name="o"/><reduce op="max" in="a" out="top"/>
      <if test="top > 5"><sort in="a" out="o"/><else><map out="o">a + 1</map></else></if>"""
    plan = cldag.plan(graph, h=6, w=5)
    first, second = (command for command in plan["commands"] if command["kind"] == "repeat")
    assert first["control"] == {"if": "top > 5"}
    assert not any(command["kind"] in ("copy", "fill") for command in plan["commands"])
    assert first["carries"][0]["final"] == second["carries"][0]["final"] == second["carries"][0]["init"]
    assert cldag.run(graph, a=a).stats["launches"] == plan["launches"] - first["launches_per_step"]
    assert (
        "if top &gt; 5"
        in cldag.command("draw", "graph.xml", "-o", "g.dot").stdout + (cldag.folder / "g.dot").read_text()
    )


def test_a_branch_over_sizes_is_decided_on_expansion(cldag):
    graph = """<param name="dark" type="int" default="0"/><input name="a"/><output name="o"/>
      <if test="dark"><input name="d"/><map out="b">a - d</map><else><map out="b">a</map></else></if>
      <if test="rank(b) == 2"><let name="k" value="2"/><else><let name="k" value="dim(b, 5)"/></else></if>
      <map out="o">b * k</map>"""
    assert_same(cldag.run(graph, a=a)["o"], 2 * a)
    assert_same(cldag.run(graph, a=a, d=a[0], dark=1)["o"], 2 * (a - a[0]))


SIZES = "kernel void k(global int *q) { q[get_global_id(0)] = 10 * get_global_size(0) + get_local_size(0); }"
FROM_DATA = f"""<input name="a" type="float" shape="h, w"/><input name="k" type="int" shape="4"/>
  <output name="history" type="float" shape="4"/><output name="placed" type="float" shape="h, w"/>
  <output name="launched" type="int" shape="8"/><output name="groups" type="int" shape="3, 4"/>
  <repeat name="doubling" count="k[0]" var="t" steps="taken"><carry name="m" init="a" next="n" final="doubled"/>
    <map out="n">2 * m</map><map out="history[t]">m[0, 0]</map></repeat>
  <map name="window" out="window">a[k[1]:k[1] + 2, 2 * k[1] // 3]</map>
  <map name="put" out="placed[k[2], 1::2]">a[0, :2]</map><map out="placed[:, ::2]">1</map>
  {kernel(SIZES, 'name="sized" global="2 * k[3]" local="max(k[3], 1)"', q='out="launched"')}
  <repeat count="3" var="t">{kernel(SIZES, 'global="4" local="1 &lt;&lt; t"', q='out="groups[t]"')}</repeat>"""


@pytest.mark.parametrize("k", [0, 3])
def test_counts_sizes_and_positions_from_data(cldag, k):
    placed = np.zeros_like(a)
    placed[:, ::2], placed[k, 1::2] = 1, a[0, :2]
    wanted = {
        "doubled": a * 2**k,
        "taken": np.int64(k),
        "history": np.float32([a[0, 0] * 2**t * (t < k) for t in range(4)]),
        "window": a[k : k + 2, 2 * k // 3],
        "placed": placed,
        "launched": np.int32([21 * k * (i < 2 * k) for i in range(8)]),
        "groups": np.int32([[41], [42], [44]] * np.ones(4)),
    }
    check(cldag, FROM_DATA, wanted, a=a, k=np.int32([k] * 4))


@pytest.mark.parametrize(
    ("k", "culprit"),
    [
        ([-1, 0, 0, 0], "the count of repeat 'doubling'"),
        ([5, 0, 0, 0], "the position in 'history' for map 'history[t]'"),
        ([0, 5, 0, 0], "the position in 'a' for map 'window'"),
        ([0, 0, 6, 0], "the position in 'placed' for map 'put'"),
        ([0, 0, 0, -1], "the global size of kernel 'sized'"),
    ],
)
def test_a_value_out_of_range_fails_the_run(cldag, k, culprit):
    graph = '<output name="doubled"/><output name="taken"/><output name="window"/>' + FROM_DATA
    files = {name: f"{name}.npy" for name in ("doubled", "history", "window", "placed", "launched", "groups")}
    assert f"{culprit} is out of range" in cldag.error(
        graph, verb="run", status=1, a=a, k=np.int32(k), **files
    )


def test_a_triangle_and_a_list_that_grows(cldag):
    graph = f"""{A}<output name="upper" type="int" shape="4, 4"/><output name="bright" type="float" shape="h"/>
      <repeat count="4" var="y"><repeat count="4 - y" var="x"><map out="upper[y, y + x]">x + 1</map></repeat></repeat>
      <map out="zero">0</map>
      <repeat count="h" var="t"><carry name="end" init="zero" next="later"/>
        <if test="a[t, 0] > 1"><map out="bright[end]">a[t, 0]</map><map out="later">end + 1</map></if></repeat>"""
    y, x = np.mgrid[:4, :4]
    bright = a[:, 0][a[:, 0] > 1]
    check(
        cldag,
        graph,
        {"upper": np.triu(x - y + 1).astype("i4"), "bright": np.pad(bright, (0, 6 - len(bright)))},
        a=a,
    )


def test_programs_aliases_and_implied_values(cldag):
    cldag.write(
        "k.cl",
        """kernel void up(global float *v, float by) { v[get_global_id(0)] += by * TIMES; }
        kernel void total(global const float *p, global float *q, int h, int w)
        { for (int i = 1; i < h * w; i++) q[i] = p[i] + p[i - 1]; }""",
    )
    graph = f"""{A}<param name="by" type="float" default="2"/>
      <kernel program="p" entry="up" global="size(a)"><arg name="v" in="a" out="b"/></kernel>
      <kernel program="p" entry="total" global="1"><arg name="p, q" in="b" out="o"/></kernel>
      <program name="p" src="k.cl"><define name="TIMES" value="{{h}}"/></program>"""
    check(cldag, graph, {"o": (a + 12).cumsum().reshape(a.shape)}, a=a)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ('<if test="a[0, 0]"><map out="o">a</map></if>', "only one branch of this <if> writes 'o'"),
        (
            '<if test="a[0, 0]"><map out="o">1</map><else><map out="o">0.5</map></else></if>',
            "declare its type",
        ),
        ('<if test="1"><else/><map out="o">1</map></if>', "must be the last child"),
        ('<if test="a"><map out="o">1</map></if>', "a test needs one value"),
        ('<repeat count="a[0, 0]"/><map out="o">1</map>', "count needs an integer"),
        ('<map out="o">a[int(a[0, 0]):]</map>', "it needs a fixed size"),
        ('<map out="o" index="y" shape="2">a[y:y + 2, 0][0]</map>', "cannot use 'y'"),
        (loop("o", 3, '<map out="n[t]">0</map><map out="n[2 - t]">1</map>'), "both write n[1:2, :]"),
        (loop("o", 3, ""), "no node writes n"),
        ('<kernel program="p" global="1"/><map out="o">1</map>', "declare it with <program"),
    ],
)
def test_mistakes(cldag, graph, message):
    assert message in cldag.error(A + '<output name="o"/>' + graph, h=6, w=5)
