"""cldag on a driver that takes every liberty that OpenCL allows, and on one that fails."""

import json
import re
import shutil

import numpy as np
import pytest
from harness import HOSTILE_DEVICES, WORKLOADS, assert_same, noise

# Writers of rows and of columns of shared buffers, a value from the device, and a loop that ends early.
FAN = """
  <input name="a" type="float" shape="4, w"/> <input name="b" type="float" shape="4, w"/>
  <buffer name="rows" type="float" shape="4, w"/> <output name="o" type="float" shape="4, w"/>
  <for var="r" from="0" to="4">
    <kernel entry="flip" global="w">
      <source>kernel void flip(global const float *a, global float *o, float k)
              { int i = get_global_id(0); o[i] += k * a[get_global_size(0) - 1 - i]; }</source>
      <arg name="a" in="a[3 - r]"/> <arg name="o" out="rows[r]"/> <arg name="k" value="b[r, 0]"/>
    </kernel>
  </for>
  <repeat count="9" var="t" until="done">
    <carry name="u" init="rows" next="v" final="smooth"/>
    <map out="v" index="y, x">0.5 * (u[y - 1, x] + u[y, x])</map> <map out="done">t == 2</map>
  </repeat>
  <map out="o[:, :3]">smooth[:, :3]</map> <map out="o[:, 3:]">smooth[:, 3:] + b[:, 3:]</map>"""

SMALL = """
  <input name="a" type="float" shape="n"/> <input name="b" type="float" shape="n"/>
  <output name="o" type="float" shape="2, n"/>
  <kernel entry="flip" global="n">
    <source>kernel void flip(global const float *a, global float *o)
            { int i = get_global_id(0); o[i] += a[get_global_size(0) - 1 - i]; }</source>
    <arg name="a" in="a"/> <arg name="o" out="o[0]"/>
  </kernel>
  <map out="o[1]">a + b</map>"""


def run_with_report(cldag, *words, **settings):
    cldag.use_hostile_driver(report="report.json", **settings)
    report = cldag.folder / "report.json"
    report.unlink(missing_ok=True)
    process = cldag.command(*words, status=None, timeout=60)
    assert report.exists(), f"with {settings} it ended with {process.returncode}: {process.stderr}"
    return process, json.loads(report.read_text())


@pytest.mark.parametrize("device", HOSTILE_DEVICES)
@pytest.mark.parametrize("w", [128, 37])
def test_any_legal_order_gives_one_result(cldag, device, w):
    a, b = noise((4, w)), noise((4, w), seed=1)
    want = b[:, :1] * a[::-1, ::-1]
    for _ in range(3):
        want = (want[[0, 0, 1, 2]] + want) / 2
    want[:, 3:] += b[:, 3:]
    for seed in range(4):
        cldag.use_hostile_driver(seed=seed, report="report.json", **HOSTILE_DEVICES[device])
        assert_same(cldag.run(FAN, "--repeat", 2, a=a, b=b)["o"], want)
        assert json.loads((cldag.folder / "report.json").read_text())["leaked"] == 0


def fail_each_call(cldag, words, wanted, **settings):
    """`wanted` maps the files in out/ to their arrays. A failure may be survived, but never hidden."""
    for _ in range(2):  # the second run finds the caches as every later one does
        process, report = run_with_report(cldag, *words, **settings)
        assert (process.returncode, report["leaked"]) == (0, 0), process.stderr
    refusals = 0
    for call in range(1, report["calls"] + 1):
        shutil.rmtree(cldag.folder / "out", ignore_errors=True)
        process, report = run_with_report(cldag, *words, fail=call, **settings)
        context = f"call {call}, {report['failed']}: {process.stderr}"
        written = {path.name: path for path in (cldag.folder / "out").glob("*.npy*")}
        assert report["leaked"] == 0, context
        assert written.keys() <= wanted.keys(), context
        for name, path in written.items():
            assert np.array_equal(np.load(path), wanted[name]), context
        if process.returncode == 0:
            assert written.keys() == wanted.keys(), context
        else:
            assert process.returncode == 1 and re.search("(?s)error: .*OpenCL", process.stderr), context
            refusals += 1
    assert refusals > 20


@pytest.mark.large
def test_every_call_of_a_run_may_fail(cldag):
    a, b = noise(128), noise(128, seed=1)
    words = ["run", cldag.graph(SMALL), *cldag.bind(a=a, b=b), "o=out/o.npy"]
    fail_each_call(cldag, words, {"o.npy": np.stack([a[::-1], a + b])})


@pytest.mark.large
def test_every_call_of_a_batch_may_fail(cldag):
    b, wanted = noise(128), {}
    for item in range(1, 4):
        a = noise(128, seed=item)
        cldag.write(f"in/{item}.npy", a)
        wanted[f"{item}.npy"] = np.stack([a[::-1], a + b])
    words = ["batch", cldag.graph(SMALL), "--each", "a=in/*.npy", *cldag.bind(b=b), "o=out/{stem}.npy"]
    fail_each_call(cldag, words, wanted, **HOSTILE_DEVICES["gpu"])


def test_a_graph_too_large_for_the_device_runs_within_its_memory(cldag):
    graph = """<param name="n" type="int"/>
      <output name="huge" type="float" shape="n"/> <map out="huge">1</map>
      <output name="b" type="float" shape="n - 1"/> <map out="b">2</map>
      <output name="c" type="float" shape="n - 2"/> <map out="c">3</map>
      <output name="d" type="float" shape="n - 3"/> <map out="d">4</map>
      <output name="e" type="float" shape="n - 4"/> <map out="e">5</map>"""
    cldag.use_hostile_driver(memory=4 << 20)
    for n in (300_000, 250_000):  # one buffer is too large, and then all of them together
        got = cldag.run(graph, n=n)
        assert_same(got["huge"], np.ones(n, "f4"))
        assert_same(got["e"], np.full(n - 4, 5, "f4"))
        assert got.stats["device_bytes"] <= 4 << 20


@pytest.mark.large
def test_a_long_chain_fits_where_three_of_its_buffers_do(cldag):
    v = noise(1 << 16)
    cldag.use_hostile_driver(memory=4 * v.nbytes)
    got = cldag.run(WORKLOADS / "kernel_chain.xml", v0=v, depth=100)
    assert_same(got["result"], 50 + (v - 50) * np.float32(0.99) ** 100, 1e-4)
    assert got.stats["device_bytes"] <= 3 * v.nbytes


def test_a_device_without_doubles_refuses_only_graphs_that_need_them(cldag):
    cldag.use_hostile_driver(no_double=1)
    graph = """<input name="a" shape="n"/> <output name="o"/> <reduce op="mean" in="a" out="m"/>
      <map out="o">exp(a / 3.7 - m) * pi</map>"""
    a = noise(100)
    assert_same(cldag.run(graph, a=a)["o"], (np.exp(a / 3.7 - a.mean()) * np.pi).astype("f4"))
    message = cldag.error(graph, verb="run", status=1, a=a.astype("f8"))
    assert "double" in message and "this_device_has_no_double" not in message, message
