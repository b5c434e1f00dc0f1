"""Choosing a device, limits on work-groups, the use of queues, and tuned values."""

import hashlib
import json
import os

import numpy as np
import pytest
from harness import assert_same, noise

GROUPS = """<param name="local" type="int"/> <output name="o" type="int" shape="1024"/>
  <kernel global="1024" local="local"><arg name="o" out="o"/><source>
    kernel void k(global int *o) { barrier(CLK_LOCAL_MEM_FENCE); o[get_global_id(0)] = get_local_size(0); }
  </source></kernel>"""


@pytest.mark.parametrize(("setting", "why"), [(1, "not available"), (2, "no compiler"), (3, "older than")])
def test_an_unusable_device_is_passed_over(cldag, setting, why):
    cldag.use_hostile_driver(unusable=setting)
    first, second = json.loads(cldag.command("devices", "--json").stdout)[:2]
    assert (first["usable"], first["default"], second["usable"]) == (False, False, True)
    assert_same(cldag.run(GROUPS, local=8)["o"], np.full(1024, 8, "i4"))
    assert why in cldag.error(GROUPS, "--device", 0, verb="run", status=1, local=8)


def test_a_group_above_the_drivers_figure_is_left_to_the_driver(cldag):
    cldag.use_hostile_driver(understate=256)
    assert_same(cldag.run(GROUPS, local=512)["o"], np.full(1024, 512, "i4"))
    cldag.use_hostile_driver(group=256)
    assert "allows 256 for this kernel" in cldag.error(GROUPS, verb="run", status=1, local=512)


@pytest.mark.large
def test_our_kernels_fit_a_limit_below_the_devices(cldag):
    cldag.use_hostile_driver(gpu=2, group=48)
    a = noise((64, 64))
    got = cldag.run(
        """<input name="a"/> <output name="sum"/> <output name="spectrum"/> <output name="square"/>
        <reduce op="sum" in="a" out="sum"/> <fft in="a" real="yes" out="spectrum"/> <matmul a="a" b="a" out="square"/>""",
        a=a,
    )
    assert_same(got["sum"], a.sum())
    assert_same(got["spectrum"], np.fft.rfft(a).astype("c8"))
    assert_same(got["square"], a @ a)


@pytest.mark.large
def test_only_overlap_that_pays_takes_other_queues(cldag):
    cldag.use_hostile_driver(gpu=100)
    narrow = """<for var="r" to="8"><output name="o{r}" type="int" shape="1"/>
      <kernel global="1"><source>kernel void k(global int *o) { while (atomic_inc(o) != 1000000); }</source>
        <arg name="o" out="o{r}"/></kernel></for>"""
    assert cldag.plan(narrow)["queues"] == 8
    two_maps = """<input name="a" type="float" shape="n"/> <output name="o"/> <output name="p"/>
      <map out="o">a + 1</map> <map out="p">a[1:] * 2</map>"""
    for n in (100, 10_000_000):  # too short, and each wide enough for the device
        plan = cldag.plan(two_maps, n=n)
        assert (plan["launches"], plan["queues"]) == (2, 1)


TUNED = """<graph><param name="each" type="int" default="1" choices="16"/>
  <input name="a" type="float" shape="n"/> <output name="o" type="float" shape="n"/>
  <kernel global="n // each"><source>kernel void k(global const float *a, global float *o, int each)
      { for (int i = 0; i != each; i++) o[get_global_id(0) * each + i] = 2 * a[get_global_id(0) * each + i]; }</source>
    <arg name="a" in="a"/> <arg name="o" out="o"/> <arg name="each" value="each"/></kernel></graph>"""


def run_tuned(cldag, n):
    """Checks the result, and returns what the run said."""
    said = cldag.command("run", cldag.graph(TUNED), *cldag.bind(a=noise(n)), "o=o.npy").stderr
    assert_same(np.load(cldag.folder / "o.npy"), 2 * noise(n))
    return said


@pytest.mark.large
def test_tuned_values_are_used_at_the_sizes_where_they_were_checked(cldag):
    cldag.env["XDG_CACHE_HOME"] = str(cldag.folder / "cache")
    for n in (32, 64):
        cldag.command("tune", cldag.graph(TUNED), *cldag.bind(a=noise(n)))
    assert ["each=16" in run_tuned(cldag, n) for n in (32, 64, 40)] == [True, True, False]

    # The first format: one record as a GVariant, whose offsets follow what they delimit, and then its checksum.
    (stored,) = (cldag.folder / "cache/cldag/tuning-2").iterdir()
    record = b"0" * 64 + b"\0" + b"each\x0016\0\x05\x09" + b"\x41"
    cldag.write(f"cache/cldag/tuning-1/{stored.name}", record + hashlib.md5(record).hexdigest().encode())
    stored.unlink()
    assert "not using each=16" in run_tuned(cldag, 40)


LONG_LOOPS = {
    "kernel": """<output name="o" type="long" shape=""/><kernel global="4" local="4"><arg name="o" out="o"/>
        <arg name="turns" in="turns"/><source>kernel void k(global long *o, global const int *turns) {
          local long sums[4]; long sum = 0;
          for (int i = 0; i != *turns; i++) sum += i;
          sums[get_local_id(0)] = sum; barrier(CLK_LOCAL_MEM_FENCE);
          if (get_local_id(0)) return;
          *o = sums[3]; }</source></kernel>""",
    "map": '<output name="o"/><map out="o">sum(k for k in range(turns))</map>',
}


@pytest.mark.skipif("RUSTICL_ENABLE" not in os.environ, reason="only llvmpipe limits loops")
@pytest.mark.parametrize("kind", LONG_LOOPS)
def test_a_loop_that_the_driver_cuts_short_fails_its_item_alone(cldag, kind):
    graph = cldag.graph('<input name="turns" type="int" shape=""/>' + LONG_LOOPS[kind])
    words = ["--frames", *cldag.bind(turns=np.int32([60_000, 2_000_000, 50_000])), "o={index}.npy"]
    said = cldag.command("batch", graph, *words, status=1).stderr
    assert said.count("loops more than the 65535 times") == 1
    assert [np.load(cldag.folder / f"{i}.npy") for i in (0, 2)] == [sum(range(60_000)), sum(range(50_000))]
    assert not (cldag.folder / "1.npy").exists()
