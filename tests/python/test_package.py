"""The Python package. Run it with PYTHONPATH=tools/python and CLDAG_LIBRARY=build/libcldag.so."""

import gc
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cldag
import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pytest
from numpy.testing import assert_array_equal

SCALE = """<graph name="scale"><param name="gain" type="float" default="2"/>
  <input name="x" type="float" shape="h, w"/> <output name="y"/> <map out="y">gain * x</map></graph>"""
X = np.arange(128 * 96, dtype="f4").reshape(128, 96)


@pytest.fixture(scope="module")
def scale():
    return cldag.parse(SCALE)


def test_values_last_for_one_call_and_results_for_ever(scale):
    results = [scale.run(x=X, gain=3), scale.run(x=X + 1), scale.run(x=X), scale.run(x=X[:0])]
    for got, want in zip(results, (3 * X, 2 * X + 2, 2 * X, X[:0]), strict=True):
        assert_array_equal(got["y"], want, strict=True)
    assert repr(scale) == "<cldag.Graph scale(x, gain) -> y>"


def test_arrays_as_people_have_them(scale, tmp_path):
    frozen = X.copy()
    frozen.flags.writeable = False
    np.save(tmp_path / "x.npy", X)
    for x in (np.asfortranarray(X), X.astype(">f8"), X.astype("i2"), X.tolist(), frozen, tmp_path / "x.npy"):
        assert_array_equal(scale.run(x=x)["y"], 2 * X, strict=True)
    out = cldag.empty(X.shape)
    assert scale.run(x=X, y=tmp_path / "y.npy") == {}
    assert scale.run(x=X, y=out)["y"] is out
    assert_array_equal(out, np.load(tmp_path / "y.npy"))
    assert_array_equal(out, 2 * X)


def test_a_cpu_device_works_on_the_arrays_themselves():
    if not any(device["kind"] == "cpu" for device in cldag.devices()):
        pytest.skip("needs a CPU device")
    graph = cldag.parse(
        """<graph><input name="x"/> <output name="y" type="ulong" shape="4096"/>
        <kernel entry="k" global="1"><arg name="x" in="x"/><arg name="y" out="y"/>
        <source>kernel void k(global const float *x, global ulong *y) { y[0] = (ulong)x; y[1] = (ulong)y; }</source>
        </kernel></graph>""",
        device="cpu",
    )
    y = graph.run(x=X)["y"]
    assert list(y[:2]) == [X.ctypes.data, y.ctypes.data]


def test_vectors_structs_and_ragged_inputs():
    graph = cldag.parse("""<graph>
      <struct name="Item"><field name="id" type="uchar"/><field name="mass" type="float"/></struct>
      <input name="items" type="Item" shape="2"/> <input name="v" type="float3" shape="2"/>
      <input name="rows" type="int" ragged="yes"/>
      <output name="heavier" type="Item" shape="2"/> <output name="w" type="float3" shape="2"/>
      <kernel entry="k" global="2"><source>
        typedef struct { uchar id; float mass; } Item;
        kernel void k(global Item *items, global float3 *v, global const int *rows, global const long *at) {
            int i = get_global_id(0); items[i].mass += rows[at[i]]; v[i] = v[i].zyx;
        }</source>
        <arg name="items" in="items" out="heavier"/> <arg name="v" in="v" out="w"/>
        <arg name="rows" in="rows"/> <arg name="at" in="rows.offsets"/>
      </kernel></graph>""")
    items = np.array([(0.5, 7), (1.5, 8)], [("mass", "f8"), ("id", "i4")])
    values = {"items": items, "v": [[1, 2, 3], [4, 5, 6]], "rows": cldag.Ragged([[10, 11, 12], [20]])}
    got = graph.run(**values)
    assert got["heavier"].tolist() == [(7, 10.5), (8, 21.5)]
    assert_array_equal(got["w"], [[3, 2, 1], [6, 5, 4]])
    items["id"][1] = 256
    with pytest.raises(cldag.DataError, match="256"):
        graph.run(**values)


def test_errors_carry_the_engines_message(scale):
    with pytest.raises(cldag.GraphError, match=r"g\.xml:2: error"):
        cldag.parse(SCALE.replace("gain * x", "gian * x"), "g.xml").check()
    with pytest.raises(cldag.UsageError, match="did you mean 'gain'"):
        scale.run(x=X, gian=1)
    with pytest.raises(cldag.DataError, match="'x'"):
        scale.run(x=X[0])
    with pytest.raises(cldag.UsageError, match="'x'"):
        scale.run()
    with pytest.raises(cldag.UsageError, match="output 'y' needs"):
        scale.run(x=X, y=np.empty(3))
    assert_array_equal(scale.run(x=X)["y"], 2 * X)


def test_pyopencl_arrays_stay_on_their_context(scale):
    device = cl.get_platforms()[0].get_devices()[0]
    queue, stranger = (cl.CommandQueue(cl.Context([device])) for _ in range(2))
    x = cl_array.to_device(queue, X)
    y = scale.run(x=scale.run(x=x)["y"], gain=3)["y"]
    assert y.context == queue.context
    assert_array_equal(y.get(), 6 * X)
    assert_array_equal(scale.run(x=x[64:])["y"].get(), 2 * X[64:])
    assert_array_equal(scale.run(x=X, y=y)["y"].get(), 2 * X)
    with pytest.raises(cldag.UsageError, match="another OpenCL context"):
        scale.run(x=x, y=cl_array.to_device(stranger, X))


def test_threads_share_a_graph_and_run_without_the_gil(scale):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda i: np.array_equal(scale.run(x=X + i)["y"], 2 * (X + i)), range(100)))

    device = cl.get_platforms()[0].get_devices()[0]
    queue = cl.CommandQueue(cl.Context([device]))
    x, gate = cl_array.to_device(queue, X), cl.UserEvent(queue.context)
    scale.run(x=x)
    x.add_event(gate)
    runner = threading.Thread(target=scale.run, kwargs={"x": x})
    runner.start()
    time.sleep(0.1)  # this thread wakes only if the waiting one has let go of the GIL
    assert runner.is_alive()
    gate.set_status(cl.command_execution_status.COMPLETE)
    runner.join()


def test_pictures_and_plans(scale):
    assert "1 launch" in scale.plan(h=4, w=4)
    if shutil.which("dot"):
        assert "<svg" in scale._repr_svg_()


def test_results_outlive_their_graph():
    y = cldag.parse(SCALE).run(x=X)["y"]
    gc.collect()
    assert_array_equal(y, 2 * X)
