"""Submitting plans: transfers, wide fan-in, and loops. One program serves every graph."""

import os
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, SMALL, assert_same, noise

SOURCE = """kernel void k(global const int *x, global int *y, int add) {
    int i = get_global_id(0); y[i] = x[get_global_size(0) - 1 - i] + add; }"""


def reverse(x, y, size, add):
    return f"""<kernel entry="k" global="{size}" local="1"><source>{SOURCE}</source>
      <arg name="x" in="{x}"/> <arg name="y" out="{y}"/> <arg name="add" value="{add}"/></kernel>"""


@pytest.mark.parametrize(
    "box", ["2, 1:3, :, :, :", "1:3, 1:3, 1:3, 1:3, 1:3", ":, :, 3, :, 2:", ":, :, :, :, 1"]
)
def test_a_gpu_gets_the_box_that_is_read(cldag, box):
    cldag.env["CLDAG_STYLE"] = "gpu"
    a = noise((4, 4, 4, 4, 4), "i2").astype("i4")
    want = a[
        tuple(
            slice(*(int(n) if n else None for n in s.split(":"))) if ":" in s else int(s)
            for s in box.split(", ")
        )
    ]
    graph = f'<input name="a"/> <output name="o" type="int" shape="{want.size}"/>' + reverse(
        f"a[{box}]", "o", want.size, 0
    )
    got = cldag.run(graph, a=a)
    assert_same(got["o"], want.ravel()[::-1])
    assert got.stats["device_bytes"] < a.nbytes + want.nbytes


def test_hundreds_of_branches_meet(cldag):
    graph = f"""<input name="a" type="int" shape="n"/> <output name="o" type="int" shape="n"/>
      <buffer name="all" type="int" shape="n"/>
      <for var="i" from="0" to="200"><output name="end{{i}}" type="int" shape="128"/>
        {reverse("a[128 * i : 128 * i + 128]", "all[128 * i : 128 * i + 128]", 128, "i")}
        {reverse("a[:128]", "end{i}", 128, "i")}
      </for> {reverse("all", "o", "n", 0)}"""
    a = np.arange(200 * 128, dtype="i4")
    got = cldag.run(graph, outputs=["o", "end0", "end199"], a=a)
    assert_same(got["o"], (a.reshape(200, 128)[:, ::-1] + np.arange(200, dtype="i4")[:, None]).ravel()[::-1])
    assert_same(got["end199"], a[127::-1] + 199)


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_nested_loops_end_early_on_either_side_of_the_ping_pong(cldag, mode, limit):
    graph = f"""<input name="a" type="int" shape="2"/> <output name="o"/> <output name="taken" type="long" shape="3"/>
      <param name="limit" type="int"/>
      <repeat count="3" var="i"><carry name="x" init="a" next="x2" final="o"/>
        <repeat count="9" var="j" until="y2[0] + y2[1] - x[0] - x[1] >= 2 * limit * (i + 1)" steps="n">
          <carry name="y" init="x" next="y2" final="x2"/> {reverse("y", "y2", 2, 1)}
          <buffer name="y2" type="int" shape="2"/>
        </repeat>
        <map out="taken[i]">n</map>
      </repeat>"""
    got = cldag.run(graph, "--repeat", 2, *mode, a=np.int32([0, 100]), limit=limit)
    assert_same(got["taken"], np.int64([1, 2, 3]) * limit)
    assert_same(got["o"], np.int32([0, 100]) + 6 * limit)


def test_sizes_and_values_follow_the_step(cldag, mode):
    graph = f"""<input name="a" type="int" shape="3"/> <output name="o" type="int" shape="4, 3"/>
      <repeat count="4" var="t">{reverse("a", "o[t]", "SIZE", "10 * t + a[0]")}</repeat>"""
    got = cldag.run(graph.replace("SIZE", "t"), *mode, a=np.int32([1, 2, 3]))["o"]
    assert_same(got, np.int32([[0, 0, 0], [12, 0, 0], [23, 22, 0], [34, 33, 32]]))
    assert "-1" in cldag.error(graph.replace("SIZE", "2 - t"), *mode, verb="run", status=None, a="a.npy")


@pytest.mark.large
def test_one_kernel_runs_on_narrow_and_wide_grids_at_once(cldag):
    """Unaided, PoCL 3.1 aborts: the wide launch starts while the slow ones are still at work."""
    source = """kernel void k(global const int *after, global volatile int *y, int turns) {
        for (int i = 0; i < turns; i++) y[get_group_id(0)] += 1; }"""
    launches = [(f"slow{i}", 1, 100_000_000 + i, "one") for i in range(3)]
    launches += [("brief", 1, 20_000_000, "one"), ("wide", 100, 1, "brief")]
    cldag.env["POCL_PTHREAD_MIN_THREADS"] = "8"
    graph = '<const name="one" type="int" shape="1">1</const>' + "".join(
        f"""<output name="{name}" type="int" shape="{size}"/><kernel entry="k" global="{size}" local="1">
          <source><![CDATA[{source}]]></source><arg name="after" in="{after}"/><arg name="y" out="{name}"/>
          <arg name="turns" value="{turns}"/></kernel>"""
        for name, size, turns, after in launches
    )
    got = cldag.run(graph)
    assert all(got[name][-1] == turns for name, _, turns, _ in launches)


@pytest.mark.large
def test_a_long_loop_takes_constant_memory(cldag):
    graph = cldag.graph(f"""<param name="count" type="int"/> <const name="a" type="int" shape="2">0 1</const>
      <output name="o"/> <output name="p"/>
      <repeat count="count"><carry name="x" init="a" next="x2" final="o"/> <carry name="y" init="a" next="y2" final="p"/>
        {reverse("x", "x2", 2, 1)} {reverse("y", "y2", 2, 2)}
      </repeat>""")

    def peak_kib(count):
        words = [PROGRAM, "run", graph, f"count={count}", "o=o.npy", "p=p.npy"]
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        with subprocess.Popen(words, cwd=cldag.folder, env=environment) as process:
            usage = os.wait4(process.pid, 0)[2]
        assert_same(np.load(cldag.folder / "p.npy"), np.int32([0, 1]) + 2 * count)
        return usage.ru_maxrss

    peak_kib(2)  # compiles
    assert peak_kib(50_000) < peak_kib(5_000) + 20_000


def test_a_gap_that_is_not_cleared_shows_no_foreign_memory(cldag):
    cldag.env["MALLOC_PERTURB_"] = "90"  # the C library then fills all that it hands out
    source = "kernel void k(global int *q) { barrier(CLK_LOCAL_MEM_FENCE); q[0] = 7; }"
    graph = (
        '<output name="o"/><output name="p" type="int" shape="9000"/><buffer name="t" type="int" shape="99"/>'
    )
    for name in "pt":
        graph += (
            f'<kernel global="1"><source>{source}</source><arg name="q" out="{name}" clear="no"/></kernel>'
        )
    got = cldag.run(graph + '<map out="o">t + 1</map>')
    assert (got["p"].tolist(), got["o"].tolist()) == ([7] + [0] * 8999, [8] + [1] * 98)


@pytest.mark.skipif(SMALL, reason="the code for CPUs is what matters")
def test_a_row_of_a_vector_and_a_bit_is_copied_whole_and_no_further(cldag):
    """With AVX-512, Intel's CPU runtime 2026.2 makes that copy too long, unless its quirk applies."""
    graph = """<input name="a" type="float" shape="5, 16"/> <output name="o" type="float" shape="8, 19"/>
      <map out="b" index="y, x" shape="5, 16" border="clamp">(a[y+1, x-1] + a[y-1, x+1] * 0.75 + a[y-1, x-1] * 0.75) * 0.25</map>
      <map out="c" index="y, x" shape="3, 8" border="reflect">b[2 * y, 2 * x]</map>
      <map out="d" index="y, x" shape="3, 8" border="reflect">max(c[y+1, x+1] + c[y+1, x], c[y, x])</map>
      <map out="e" index="y, x" shape="5, 16" border="reflect">
        max(min(a[y, x], d[y // 2, x // 2]), d[(y + 1) // 2, (x + 1) // 2])</map>
      <map out="f" index="y, x" shape="8, 19" border="wrap">e[y, x]</map>
      <repeat count="2">
        <carry name="u" init="f" next="u1" final="o"/> <carry name="v" init="f[1:]" next="v1"/>
        <map out="v1">v + u[1:] + u[:-1]</map>
        <buffer name="u1" type="float" shape="8, 19"/>
        <map out="u1[1:-1]">u[1:-1] + v1[1:] + v1[:-1]</map> <map out="u1[0]">u1[1]</map>
      </repeat>"""
    a = np.arange(80, dtype=np.float32).reshape(5, 16) % 7
    assert_same(cldag.run(graph, a=a)["o"], cldag.run(graph, "--reference", a=a)["o"])
