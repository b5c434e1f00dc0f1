"""Programs that update their arrays in place take no more memory than their hosts and their inputs."""

import numpy as np
import pytest
from harness import ROOT, assert_same, noise

PROGRAMS = ROOT / "tools" / "bench" / "programs"
STYLES = ["cpu", "gpu"]

# An atomic keeps the kernel as it is, and the loop starts two carries from one input.
COUNTERS = """<input name="a"/><input name="b"/><output name="o"/><output name="p"/><output name="q"/>
  <param name="steps" type="int"/>
  <repeat count="3"><carry name="c" init="a" next="d" final="o"/>
    <kernel global="5000"><source>kernel void k(global int *v) { atomic_inc(v + get_global_id(0)); }</source>
      <arg name="v" in="c" out="d"/></kernel></repeat>
  <repeat count="steps"><carry name="u" init="b" next="u1" final="p"/><carry name="v" init="b" next="v1" final="q"/>
    <map out="u1" index="i">v[u[i] % 5000] + 1</map><map out="v1" index="i">u[v[i] % 5000] + 2</map></repeat>"""


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("steps", [2, 3])
def test_every_repeat_starts_from_the_files(cldag, style, steps):
    cldag.env["CLDAG_STYLE"] = style
    a, b = noise(5000, "i4") >> 8 & 0xFFFF, noise(5000, "i4", 1) >> 8 & 0xFFFF
    got = cldag.run(COUNTERS, "--repeat", 3, a=a, b=b, steps=steps)
    u = v = b
    for _ in range(steps):
        u, v = v[u % 5000] + 1, u[v % 5000] + 2
    for name, want in {"o": a + 3, "p": u, "q": v}.items():
        assert_same(got[name], want)
    assert_same(np.load(cldag.folder / "a.npy"), a)
    assert got.stats["device_bytes"] < 5.1 * a.nbytes


@pytest.mark.parametrize("style", STYLES)
def test_steps_are_fused_only_if_there_is_memory_for_it(cldag, style):
    cldag.env["CLDAG_STYLE"] = style
    graph, values = PROGRAMS / "fields.xml", {"a": noise((67, 131)), "b": noise((67, 131), seed=1)}
    got = cldag.run(graph, **values)
    assert_same(got["o"], cldag.run(graph, "--reference", **values)["o"])
    assert got.stats["device_bytes"] < 3.1 * values["a"].nbytes

    def plan(memory):
        return cldag.command("plan", graph, "h=2048", "w=2048", "--memory", memory).stdout

    assert "steps in each launch" in plan("100M")
    assert "works in place" in plan("60M")


def test_a_step_keeps_its_first_results_where_its_last_will_go(cldag):
    graph, a = PROGRAMS / "mesh.xml", noise((2, 700))
    got = cldag.run(graph, a=a)
    assert_same(got["o"], cldag.run(graph, "--reference", a=a)["o"])
    assert got.stats["device_bytes"] < 5.6 * a.nbytes


def test_no_output_takes_the_storage_of_an_input_that_is_an_output_too(cldag):
    cldag.use_hostile_driver(gpu=2)
    graph = """<input name="a"/><output name="o" type="int" shape="5000"/><output name="same"/>
      <buffer name="t" type="int" shape="5000"/>
      <kernel global="5000" src="next.cl"><arg name="v" in="a"/><arg name="w" out="t"/></kernel>
      <map out="o">t + 1</map>
      <reshape in="a" shape="50, 100" out="same"/>"""
    cldag.write(
        "next.cl",
        """kernel void k(global const int *v, global int *w)
           { atomic_xchg(w + get_global_id(0), v[get_global_id(0)] + 1); }""",
    )
    a = noise(5000, "i4") >> 8
    got = cldag.run(graph, a=a)
    assert_same(got["o"], a + 2)
    assert_same(got["same"], a.reshape(50, 100))
