"""verify, tune, new, and the last words of a crash."""

import json

import numpy as np
import pytest
from harness import assert_same, noise

# One program serves every case: `fault` picks what it does wrong.
SOURCE = """
kernel void k(global float *x, global float *y, int fault, int n) {
    int i = get_global_id(0);
    if (fault == 3 && i == 5) return;
    if (fault == 7) y = (global float *)8;
    y[i] = x[i + (fault == 5)];
    if (fault == 1 && i == 0) y[n + 2] = 0;
    if (fault == 2 && i == 7) x[i] = -1;
    if (fault == 4 && i == 0) y[-3] += 1;
}
kernel void address(global long *y) { y[0] = (long)y; }
"""


def node(name, fault, y, more=""):
    return f"""<kernel name="{name}" src="k.cl" entry="k" global="16"><arg name="x" in="a[:16]"/>
      <arg name="y" out="{y}" {more}/><arg name="fault" value="{fault}"/><arg name="n" value="16"/></kernel>"""


def graph_of(cldag, *nodes):
    cldag.write("k.cl", SOURCE)
    return f'<input name="a"/> <output name="o" type="float" shape="{len(nodes)}, 16"/>' + "".join(nodes)


@pytest.fixture
def real_memory(cldag):
    """Skips a simulator, which stops bad accesses itself."""
    device = next(d for d in json.loads(cldag.command("devices", "--json").stdout) if d["default"])
    if "Oclgrind" in device["platform"]:
        pytest.skip("needs a real device")
    return device


def test_verify_passes_a_sound_graph(cldag):
    loop = f"""<repeat count="3" var="t">{node("looped", 0, "rows[t]", 'clear="no"')}</repeat>
      <output name="rows" type="float" shape="3, 16"/>"""
    graph = graph_of(cldag, node("first", 0, "o[0]", 'view="whole"'), node("second", 0, "o[1]")) + loop
    verdict = cldag.command("verify", cldag.graph(graph), *cldag.bind(a=noise(20), o="o.npy")).stdout
    assert "no faults in 3 kernels" in verdict
    assert not (cldag.folder / "o.npy").exists()


def test_verify_names_each_fault(cldag, real_memory):
    graph = graph_of(
        cldag,
        node("beyond", 1, "o[0]"),
        node("spoiler", 2, "o[1]"),
        node("lazy", 3, "o[2]", 'clear="no"'),
        node("before", 4, "o[3]"),
        node("peeker", 5, "o[4]"),
        node("trespasser", 0, "o[5]", 'view="whole"'),
        node("cleared", 3, "o[6]"),
    )
    message = cldag.error(graph, verb="verify", status=1, a=noise(20))
    for fault in (
        "'beyond' writes outside its region: argument 'y', first at index 18",
        "'spoiler' writes to an 'in': argument 'x', first at index 7",
        "'lazy' leaves elements unwritten: argument 'y', first at index 5",
        "'before' writes outside its region: argument 'y', first at index -3",
        "'peeker' reads outside the region of 'x', which changes its result: argument 'y', first at index 15",
        "'trespasser' writes outside its region: argument 'y', first at index 0",
    ):
        assert fault in message
    assert "cleared'" not in message


def test_verify_names_results_that_differ(cldag, real_memory):
    cldag.write("k.cl", SOURCE)
    graph = """<output name="o" type="long" shape="2"/> <map out="o[0]">1</map>
      <kernel name="fickle" src="k.cl" entry="address" global="1"><arg name="y" out="o[1:]"/></kernel>"""
    message = cldag.error(graph, verb="verify", status=1)
    assert "from 'fickle', argument 'y'" in message
    assert "o[1] is" in message


def test_a_crash_points_to_verify_which_names_the_kernel(cldag, real_memory):
    graph = graph_of(cldag, node("wild", 7, "o[0]"))
    assert "cldag verify" in cldag.error(graph, "o=o.npy", verb="run", status=1, a=noise(20))
    assert not (cldag.folder / "o.npy").exists()
    assert "'wild'" in cldag.error(graph, verb="verify", status=1, a=noise(20))


TUNED = """<param name="waste" type="int" default="20000" choices="20000, 1, 0"/>
  <param name="group" type="int" default="2" choices="4, 3"/>
  <input name="a" type="int" shape="n"/> <output name="o" type="int" shape="n"/>
  <kernel src="k.cl" entry="k" global="n" local="group">
    <arg name="a" in="a"/> <arg name="o" out="o" clear="no"/> <arg name="waste" value="waste"/>
  </kernel>"""


@pytest.mark.large
def test_tune_stores_the_fastest_right_choice(cldag):
    cldag.env["XDG_CACHE_HOME"] = str(cldag.folder / "cache")
    cldag.env["POCL_CACHE_DIR"] = str(cldag.folder / "pocl")
    source = """kernel void k(global const int *a, global int *o, int waste) {
        uint i = get_global_id(0), noise = 1;
        for (int turn = 0; turn < waste; turn++) noise = noise * noise + a[i];
        o[i] = !waste || noise == 7 ? 0 : a[i]; }"""
    cldag.write("k.cl", source)
    a = noise(256, "i4")
    table = cldag.command("tune", cldag.graph(TUNED), *cldag.bind(a=a)).stdout
    assert "best: waste=1 group=4" in table
    assert table.count("rejected") == 4
    assert table.count("changes the results") == 1

    def plan(*words):
        return cldag.command("plan", "graph.xml", *words).stdout

    assert "'cldag tune': waste=1 group=4" in plan("n=256")
    assert "cldag tune" not in plan("n=256", "waste=5")
    assert "cldag tune" not in plan("n=6")
    assert_same(cldag.run(TUNED, a=a)["o"], a)
    cldag.write("k.cl", source + "\n")
    assert "cldag tune" not in plan("n=256")
    assert "nothing to tune" in cldag.error(TUNED, verb="tune", a=a, waste=1, group=2)


def test_new_writes_a_graph_that_runs(cldag):
    cldag.write(
        "a & b/k.cl",
        """typedef struct { int a; float b; } Item;
        kernel void scale(global const T *in, global T *out, T gain, int count, local T *tile, float2 v, global Item *n) {
            int i = get_global_id(0);
            if (i < count) out[i] = gain * in[i] + v.y + n[i].a;
        }
        kernel void ramp(global int *o, int width) { o[get_global_id(1) * width + get_global_id(0)] = get_global_id(1); }""",
    )
    cldag.command("new", "a & b/k.cl", "-DT=float", "-o", "graphs/k.xml")
    a = noise(128)
    items = np.zeros(128, [("a", "i4"), ("b", "f4")])
    got = cldag.run(
        cldag.folder / "graphs/k.xml", scale_in=a, scale_n=items, scale_gain=3, ramp_h=2, ramp_width=3
    )
    assert_same(got["scale_out"], 3 * a + 1)
    assert_same(got["ramp_o"], np.int32([[0, 0, 0], [1, 1, 1]]))
    assert "exists" in cldag.command("new", "a & b/k.cl", "-o", "graphs/k.xml", status=2).stderr
    message = cldag.command("new", "a & b/k.cl", status=2).stderr
    assert "k.cl:2: error" in message
    assert "-D T=VALUE" in message
    single = cldag.write(
        "single.xml", cldag.command("new", "a & b/k.cl", "-DT=float", "--entry=scale").stdout
    )
    assert_same(cldag.run(single, n=items, **{"in": a})["out"], a + 1)


def test_new_sees_through_steps_literal_sizes_triangles_and_groups(cldag):
    cldag.write(
        "k.cl",
        """#define X get_global_id(0)
        #define Y get_global_id(1)
        kernel void sweep(global float *u) { if (X < 1000) for (int j = 1; j < 1000; j++) u[X * 1000 + j] += u[X * 1000 + j - 1]; }
        kernel void pivot(global float *a, int k, int n) {
            int j = X + k + 1, i = Y + k + 1;
            if (i < n && j < n) a[i * n + j] -= a[i * n + k] * a[k * n + j]; }
        kernel void below(global float *b, global float *c, int m, int n) {
            int j = X, i = Y;
            if (i < m && j < n) for (int k = i + 1; k < m; k++) c[i * n + j] += b[k * n + j]; }
        kernel void total(global float *in, global float *out) {
            local float s[64];
            s[get_local_id(0)] = in[X];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0) out[get_group_id(0)] = s[63]; }""",
    )
    text = cldag.command("new", "k.cl").stdout
    for name, shape in {
        "sweep_u": "1000, 1000",
        "pivot_a": "pivot_n, pivot_n",
        "below_b": "below_m, below_n",
        "total_in": "total_n",
    }.items():
        assert f'<input name="{name}" type="float" shape="{shape}"/>' in text
    assert '<output name="total_out" type="float" shape="round_up(total_n, 64) // 64"/>' in text


def test_new_infers_directions_shapes_and_launches(cldag):
    cldag.write("headers/at.h", "#define AT(p, y, x) p[(y) * columns + (x)]")
    cldag.write(
        "k.cl",
        """#include "at.h"
        kernel void k(global float *left, global float *right, global float *sum, int columns, int rows, int inner) {
            int x = get_group_id(0) * 16 + get_local_id(0), y = get_global_id(1);
            if (x < columns && y < rows)
                for (int i = 0; i < inner; i++) AT(sum, y, x) += left[y * inner + i] * AT(right, i, x);
        }""",
    )
    assert "-I FOLDER" in cldag.command("new", "k.cl", status=2).stderr
    cldag.command("new", "k.cl", "-I", "headers", "-o", "graphs/k.xml")
    left, right, start = noise((5, 7)), noise((7, 37), seed=1), noise((5, 37), seed=2)
    got = cldag.run(cldag.folder / "graphs/k.xml", left=left, right=right, sum=start)
    assert_same(got["sum_out"], start + left @ right)
