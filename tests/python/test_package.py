"""The Python package. Run it with PYTHONPATH=tools/python and CLDAG_LIBRARY=build/libcldag.so."""

import ctypes
import gc
import pickle
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from fractions import Fraction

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
    x = cldag.empty(X.shape)
    y = graph.run(x=x)["y"]
    assert list(y[:2]) == [x.ctypes.data, y.ctypes.data]
    # NumPy's own arrays are aligned less than a kernel may assume, and are then copied.
    assert graph.run(x=x.ravel()[4:])["y"][0] % 128 == 0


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


def test_the_tables_of_a_ragged_input_last_for_one_call(tmp_path):
    text = '<graph><input name="x" type="float" ragged="yes"/><output name="o"/><map out="o">x.offsets</map></graph>'
    graph = cldag.parse(text)
    (tmp_path / "rows.txt").write_text("1 2 3\n4\n")
    assert graph.run(x=cldag.Ragged([[1], [2, 3]]))["o"].tolist() == [0, 1, 3]
    assert graph.run(x=tmp_path / "rows.txt")["o"].tolist() == [0, 3, 4]
    graph.run(x=cldag.Ragged([[1], [2, 3]]))
    with pytest.raises(cldag.Error, match="offsets"):
        graph.run(x=np.ones(3))


def test_numbers_arrive_exactly():
    graph = cldag.parse("""<graph><param name="d" type="double"/> <param name="n" type="long" default="0"/>
      <param name="u" type="ulong" default="0"/> <param name="c" type="cfloat" default="0"/>
      <output name="D"/> <output name="N"/> <output name="U"/> <output name="C"/>
      <map out="D">d</map> <map out="N">n</map> <map out="U">u</map> <map out="C">c</map></graph>""")
    for d in (0.0, -0.0, 0.0, np.float32(0.1), np.float16(0.1), 5e-324, 1e308, -np.inf, Fraction(1, 3)):
        assert graph.run(d=d)["D"].tobytes() == np.float64(d).tobytes(), d
    got = graph.run(d=np.nan, n=-(2**63), u=np.uint64(2**64 - 1), c=1.5 - 2j)
    assert np.isnan(got["D"])
    assert (got["N"], got["U"], got["C"]) == (-(2**63), 2**64 - 1, 1.5 - 2j)
    with pytest.raises(cldag.UsageError, match="'d' takes numbers"):
        graph.run(d=None)


def test_a_mask_is_never_ignored(scale):
    masked = np.ma.masked_greater(X, 5)
    for values in ({"x": masked}, {"x": list(masked)}, {"x": X, "y": masked}, {"x": X, "gain": np.ma.masked}):
        with pytest.raises(cldag.UsageError, match="masked elements"):
            scale.run(**values)
    with pytest.raises(cldag.UsageError, match="masked elements"):
        scale.run(x=pytest.importorskip("astropy.nddata").CCDData(X, unit="adu", mask=X > 5))
    with pytest.raises(cldag.UsageError, match="masked elements"):
        cldag.Ragged([masked])
    assert_array_equal(scale.run(x=np.ma.masked_less(X, 0))["y"], 2 * X)


def test_the_mask_of_a_lazy_array_is_not_ignored(scale):
    da = pytest.importorskip("dask.array")
    lazy = da.from_array(X, chunks=2)
    for x in (da.ma.masked_greater(lazy, 5), list(da.ma.masked_greater(lazy, 5))):
        with pytest.raises(cldag.UsageError, match="masked elements"):
            scale.run(x=x)
    assert_array_equal(scale.run(x=da.ma.masked_less(lazy, 0))["y"], 2 * X)


class Tensor:
    """An array of another library, which offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Tensor, OldTensor])
def test_tensors_pass_both_ways_through_dlpack(scale, kind):
    y = kind(np.zeros_like(X))
    assert scale.run(x=kind(np.asfortranarray(X)), y=y)["y"] is y
    assert_array_equal(y.array, 2 * X)
    frozen = np.zeros_like(X)
    frozen.flags.writeable = False
    for unfit in (kind(frozen), kind(np.zeros_like(X, order="F")), X.tolist()):
        with pytest.raises(cldag.UsageError, match="output 'y'"):
            scale.run(x=X, y=unfit)


def run_script(script):
    prelude = f"import multiprocessing, os, signal, sys, cldag, numpy as np\nscale = cldag.parse({SCALE!r})\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + script], capture_output=True, text=True, timeout=100, check=False
    )
    assert done.returncode == 0, done.stderr


def test_a_forked_child_works_or_says_to_use_spawn(scale):
    run_script("""
def child():
    if not os.fork():
        try:
            sys.exit(int(scale.run(x=[[2]])["y"][0, 0]))
        except cldag.DeviceError as error:
            sys.exit(5 if "spawn" in str(error) else 6)
    return os.waitstatus_to_exitcode(os.wait()[1])
assert child() == 4
scale.run(x=[[2]])
assert child() == 5
""")
    assert_array_equal(pickle.loads(pickle.dumps(scale)).run(x=X)["y"], 2 * X)


def test_a_signal_stops_a_run_only_if_its_handler_raises():
    run_script('''
graph = cldag.parse("""<graph><param name="n" type="int"/> <input name="x"/> <output name="y"/>
  <repeat count="n" until="s &lt; 0"><carry name="c" init="x" next="d" final="y"/>
  <map out="d">c + 1</map> <reduce op="sum" in="d" out="s"/></repeat></graph>""")
x, calls = np.zeros(4, "f4"), []
def handler(*_):
    calls.append(1)
    if len(calls) == 3:
        raise KeyboardInterrupt
graph.run(x=x - 9, n=10**9)
signal.signal(signal.SIGALRM, handler)
signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
try:
    graph.run(x=x, n=10**9)
except KeyboardInterrupt:
    signal.setitimer(signal.ITIMER_REAL, 0)
assert len(calls) >= 3
assert graph.run(x=x - 9, n=10**9)["y"][0] == -8
''')


def test_an_output_with_rows_has_only_those():
    graph = cldag.parse("""<graph><input name="x"/> <output name="y" rows="n"/>
      <map out="y">x</map> <map out="n">long(x[0])</map></graph>""")
    for first in (2, 0, 3, 1):
        assert graph.run(x=np.array([first, 7, 8]))["y"].tolist() == [first, 7, 8][:first]


def test_an_intermediate_can_be_saved(tmp_path):
    graph = cldag.parse(
        SCALE.replace('<map out="y">gain * x', '<map out="t">x + 1</map> <map out="y">gain * t')
    )
    assert_array_equal(graph.run(x=X, t=tmp_path / "t.npy")["y"], 2 * (X + 1))
    assert_array_equal(np.load(tmp_path / "t.npy"), X + 1)
    assert list(graph.run(x=X)) == ["y"]


def test_an_array_may_be_updated_in_place():
    graph = cldag.parse("""<graph><input name="x"/> <output name="y"/>
      <map out="y" index="i, j">x[i - 1, j] + 1</map></graph>""")
    x, want = cldag.empty(X.shape), np.vstack([X[:1], X[:-1]]) + 1
    x[...] = X
    assert_array_equal(graph.run(x=x)["y"], want)
    assert_array_equal(x, X)
    assert graph.run(x=x, y=x)["y"] is x
    assert_array_equal(x, want)
    graph.run(x=x)
    assert_array_equal(x, want)


COPY = '<graph><input name="a"/><output name="o"/><map out="o">a</map></graph>'


@pytest.mark.parametrize("name", ["a.h5:/d", "a.zarr", "a.fits", "a.wav", "a.flac"])
def test_files_of_the_optional_formats(tmp_path, name):
    graph, sound = cldag.parse(COPY), (X[:, :2] - 999).astype("i2")
    for array in (sound, sound[5:]):
        assert graph.run(a=array, o=tmp_path / name) == {}
        assert_array_equal(graph.run(a=f"{tmp_path / name}[3:9]")["o"], array[3:9])


def test_an_hdf5_file_that_was_rewritten_is_read_afresh(tmp_path):
    h5py = pytest.importorskip("h5py")
    graphs = [cldag.parse(COPY) for _ in range(3)]
    for length, graph in enumerate(graphs, 5):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("d", data=X[:length], compression="gzip")
        assert_array_equal(graph.run(a=tmp_path / "a.h5")["o"], X[:length])


@pytest.mark.skipif(not find_library("hdf5_serial"), reason="needs the system's HDF5")
def test_a_host_that_uses_hdf5_keeps_its_settings(tmp_path):
    cldag.parse(COPY).run(a=X, o=tmp_path / "a.h5")
    hdf5, locks = ctypes.CDLL(find_library("hdf5_serial")), ctypes.c_bool()
    defaults = ctypes.c_int64.in_dll(hdf5, "H5P_LST_FILE_ACCESS_ID_g")
    assert hdf5.H5Pget_file_locking(defaults, ctypes.byref(locks), ctypes.byref(ctypes.c_bool())) == 0
    assert locks.value
