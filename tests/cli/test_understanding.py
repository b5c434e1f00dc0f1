"""Users' kernels that become stages, those that do not, and what `check` proves of them."""

import os

import numpy as np
import pytest
from harness import ROOT, assert_same, noise
from kernel_cases import CASES, Case, compare
from seeded_kernels import seeded_cases
from seeded_programs import compare_programs

pytestmark = pytest.mark.sampled

PROGRAMS = ROOT / "tools" / "bench" / "programs"
ARRAYS = '<input name="a" type="float" shape="64"/><output name="o" type="float" shape="64"/>'
BATCH = 6  # seeded kernels in a graph


def kernel(source, launch, **args):
    arguments = "".join(f'<arg name="{name}" {text}/>' for name, text in args.items())
    return f"<kernel {launch}><source><![CDATA[{source}]]></source>{arguments}</kernel>"


def simple(body, launch='global="64"'):
    source = f"kernel void k(global float *p, global float *q) {{ int i = get_global_id(0); {body} }}"
    return ARRAYS + kernel(source, launch, p='in="a"', q='out="o"')


def test_kernels_give_what_their_ordinary_launches_give(cldag):
    notes = compare(cldag, CASES)
    unexpected = [note for name, note in notes.items() if (CASES[name].reason or "is understood") not in note]
    assert not unexpected, "\n".join(unexpected)


@pytest.mark.parametrize("batch", range(200 if "CLDAG_THOROUGH" in os.environ else 1))
def test_seeded_kernels_give_what_their_ordinary_launches_give(cldag, batch):
    notes = compare(cldag, seeded_cases(range(batch * BATCH, (batch + 1) * BATCH)))
    assert batch > 0 or any("is understood" in note for note in notes.values())


@pytest.mark.parametrize("batch", range(200 if "CLDAG_THOROUGH" in os.environ else 2))
def test_seeded_programs_give_what_their_ordinary_launches_give(cldag, batch):
    cldag.env["CLDAG_STYLE"] = "gpu" if batch % 2 else "cpu"
    compare_programs(cldag, range(2 * batch, 2 * batch + 2))


def test_a_remainder_of_reversed_bytes_survives_the_drivers_compiler(cldag):
    body = """uchar p = u[y * w + x] % 7 * ((short)(64 * a[y * w + x]) << u[x]);
      o[y * w + w - 1 - x] = (p != (y != 2)) + 2 * (p != (y != 3));"""
    compare(cldag, {"bytes": Case(body, type="int")})


def test_a_loop_over_flat_arrays_takes_several_steps_in_a_launch(cldag):
    assert (
        "steps in each launch" in cldag.command("plan", PROGRAMS / "chip.xml", "n=9000000", "w=3000").stdout
    )
    values = {"a": noise(30 * 41), "b": noise(30 * 41, seed=1), "w": 41}
    assert_same(*(cldag.run(PROGRAMS / "chip.xml", *flags, **values)["o"] for flags in ([], ["--reference"])))


def test_a_kernel_is_not_made_to_do_work_that_it_would_skip(cldag):
    def note(test):
        body = f"float v = p[i]; if ({test}) for (int j = 0; j < 99; j++) v = sin(v); q[i] = v;"
        return cldag.command("plan", cldag.graph(simple(body))).stdout

    assert "is understood" in note("i > 0")
    assert "may skip most of its work" in note("i == 0")
    assert "may skip most of its work" in note("v > 1")


def test_a_kernel_that_follows_sparse_rows_is_launched_as_it_is(cldag):
    body = "float s = 0; for (int j = 0; j < (int)p[i]; j++) s += p[(int)p[i / 2 + j]]; q[i] = s;"
    assert "follows lists of indices" in cldag.command("plan", cldag.graph(simple(body))).stdout


def test_a_kernel_that_would_gain_nothing_alone_on_a_gpu_is_launched_as_it_is(cldag):
    cldag.env["CLDAG_STYLE"] = "gpu"
    gather = simple("q[i] = p[(int)(i * 0.7f)];")
    assert "it fuses with nothing" in cldag.command("plan", cldag.graph(gather)).stdout
    in_loop = simple("float s = 0; for (int j = 0; j < 40; j++) s += p[(int)(i * 0.01f * j)]; q[i] = s;")
    assert "it fuses with nothing" in cldag.command("plan", cldag.graph(in_loop)).stdout
    fused = gather.replace('<output name="o"', '<output name="r"/><map out="r">2 * o</map><buffer name="o"')
    assert "is understood" in cldag.command("plan", cldag.graph(fused)).stdout


def test_every_one_of_thousands_of_launches_is_followed(cldag):
    source = "kernel void k(global float *q, int i) { q[i / 2999] = i; }"
    node = kernel(source, 'global="1"', q='out="o[i:i + 1]"', i='value="i"')
    graph = f'<output name="o" type="float" shape="n"/><param name="n" type="int"/><for var="i" to="n">{node}</for>'
    assert "clear for" not in cldag.command("plan", cldag.graph(graph), "n=2999").stdout
    assert "writes q[1], which is outside" in cldag.error(graph, verb="plan", n=3000)


def test_check_finds_certain_faults_and_no_others(cldag):
    assert "writes to 'p', which is an `in`" in cldag.error(simple("if (i == 9) p[i] = 0;"))
    assert "writes q[64], which is outside" in cldag.error(simple("q[i] = 1;", 'global="65"'), verb="plan")
    assert "reads p[-1], which is outside" in cldag.error(simple("q[i] = p[i - 1];"))
    cldag.command("check", cldag.graph(simple("if (p[i] > 2) p[i] = q[i + 1]; if (i % 9) q[i] = p[i - 1];")))


def test_a_kernel_that_stays_as_it_is_is_cleared_only_if_it_may_leave_gaps(cldag):
    def is_cleared(body):
        graph = simple(f"barrier(CLK_LOCAL_MEM_FENCE); {body}", 'global="64" local="16"')
        return "clear for" in cldag.command("plan", cldag.graph(graph)).stdout

    assert not is_cleared("if (p[i] > 1) q[63 - i] = 1; else q[63 - i] = 2;")
    assert is_cleared("if (p[i] > 1) q[i] = 1;")
    assert is_cleared("q[i] += 1;")
    assert is_cleared("if (i > 0) q[i] = 1;")


def test_a_tested_macro_has_the_drivers_value(cldag):
    body = "\n#if defined(__SPIR__) || __OPENCL_VERSION__ > 120\nq[i] = 1;\n#else\nq[i] = __OPENCL_VERSION__;\n#endif\n"
    graph, a = simple(body), noise(64)
    assert_same(cldag.run(graph, a=a)["o"], cldag.run(graph, "--reference", a=a)["o"])
    assert "is understood" in cldag.command("plan", "graph.xml").stdout


def test_without_clang_a_kernel_is_launched_as_it_is(cldag):
    cldag.env["CLDAG_CLANG"] = ""
    a = noise(64)
    assert_same(cldag.run(simple("q[i] = 2 * p[i];"), a=a)["o"], 2 * a)
    assert "Clang, which reads kernels, is not installed" in cldag.command("plan", "graph.xml").stdout


@pytest.mark.parametrize("flags", [[], ["--reference"]])
def test_images_are_read_as_the_calls_that_reach_them_say(cldag, flags):
    source = """constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
      float fraction(read_only image2d_t any, int2 at) { return read_imagef(any, edge, at).x; }
      kernel void k(read_only image2d_t soft, read_only image2d_t whole, sampler_t zero, write_only image2d_t q) {
        int2 at = (int2)(get_global_id(0), get_global_id(1)); /* not read_imagef(whole, at) */
        write_imagef(q, at, fraction(soft, at - 1) + read_imageui(whole, zero, at + (int2)(2, 0)).x); }"""
    graph = '<input name="a"/><output name="o" type="float" shape="6, 32"/><map out="b">a</map>' + kernel(
        source, 'global="32, 6"', soft='in="a[:6]"', whole='in="b[:6]"', zero='sampler="clamp"', q='out="o"'
    )
    a = noise((8, 32), "u1")
    want = np.pad(a[:6], 1, "edge")[:6, :32] / np.float32(255) + np.pad(a[:6, 2:], ((0, 0), (0, 2)))
    assert_same(cldag.run(graph, *flags, a=a)["o"], want)


def test_an_image_that_is_read_both_ways_needs_the_graph_to_choose(cldag):
    source = """kernel void k(read_only image2d_t p, global float *q, int raw) {
      q[0] = raw ? read_imageui(p, (int2)(0)).x : read_imagef(p, (int2)(0)).x; }"""

    def graph(attributes):
        arrays = (
            '<const name="a" type="uchar" shape="1, 1">51</const><output name="o" type="float" shape=""/>'
        )
        return arrays + kernel(source, 'global="1"', p=f'in="a" {attributes}', q='out="o"', raw='value="0"')

    assert 'normalised="yes"' in cldag.error(graph(""))
    assert_same(cldag.run(graph('normalised="yes"'))["o"], np.float32(0.2))


@pytest.mark.parametrize(("call", "held"), [("read_imageui", "float"), ("read_imagef", "int")])
def test_an_image_is_refused_if_its_calls_are_for_another_type(cldag, call, held):
    source = f"kernel void k(read_only image2d_t p, global float *q) {{ q[0] = {call}(p, (int2)(0)).x; }}"
    arrays = f'<input name="a" type="{held}" shape="4, 4"/><output name="o" type="float" shape=""/>'
    assert f"the image holds {held}" in cldag.error(
        arrays + kernel(source, 'global="1"', p='in="a"', q='out="o"')
    )


def test_a_struct_must_have_the_kernels_layout(cldag):
    def graph(fields):
        source = (
            "typedef struct { int id; float mass, charge; } P; kernel void k(global P *p) { p->mass = 1; }"
        )
        fields = "".join('<field type="{}" name="{}"/>'.format(*field.split()) for field in fields.split(","))
        output = f'<struct name="P">{fields}</struct><output name="o" type="P" shape="1"/>'
        return output + kernel(source, 'global="1"', p='out="o"')

    assert "'charge' is at byte 4 in the graph" in cldag.error(graph("int id, float charge, float mass"))
    assert "'id' has the type int at byte 0" in cldag.error(graph("float a, int b, float c"))
    cldag.command("check", cldag.graph(graph("uint number, float m, float q")))


def test_merged_launches_get_aligned_pointers(cldag):
    source = """kernel void k(global const float *p, global float *q) {
      for (float v = p[4]; v < 2; v *= 2) q[4] = v;
      *(global float4 *)q = *(global const float4 *)p + (float)((size_t)p % 16 + (size_t)q % 16); }"""
    row = kernel(source, 'global="1"', p='in="a[y]"', q='out="o[y]"')
    a = noise((40, 5))
    got = cldag.run(
        f'<input name="a"/><output name="o" type="float" shape="40, 5"/><for var="y" to="40">{row}</for>', a=a
    )
    assert_same(got["o"][:, :4], a[:, :4])
