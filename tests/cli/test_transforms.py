"""<matmul> and <fft> against NumPy: on CPUs, on GPUs, and in their plain forms."""

import numpy as np
import pytest
from harness import assert_same
from node_cases import NAMES, THOROUGH, Cases, both_paths, signed_noise, thorough, types

pytestmark = pytest.mark.sampled


def add_product(cases, left, right, dtypes):
    a, b = signed_noise(left, dtypes[0]), signed_noise(right, dtypes[-1], 1)
    cases.add("matmul", a @ b, a=a, b=b)


def test_small_products(cldag):
    cases = Cases(cldag)
    add_product(cases, (2, 1, 5, 7), (3, 7, 4), ["f4"])
    add_product(cases, (9,), (9,), ["c8", "f4"])
    add_product(cases, (6, 9), (9,), ["i1", "u1"])
    add_product(cases, (9,), (2, 9, 3), ["i4", "f4"])
    add_product(cases, (3, 0), (0, 4), ["f4"])
    add_product(cases, (0, 3), (3, 4), ["f4"])
    for dtype in types(every=NAMES):
        add_product(cases, (5, 7), (7, 3), [dtype])
        add_product(cases, (5, 7), (7, 3), [dtype, "i2"])
    a = signed_noise((4, 4), "u1")
    cases.add("matmul", a.astype("i4") @ a, declare="int", a=a, b=a)
    cases.check()


@both_paths
@pytest.mark.parametrize("dtype", types("f4", every=["f2", "f4", "f8", "c16", "i4", "u8"]))
def test_tiled_products(cldag, style, dtype):
    cases = Cases(cldag, style)
    add_product(cases, (37, 19), (19, 45), [dtype])
    add_product(cases, (14, 601), (601, 13), [dtype])  # in parts
    add_product(cases, (2, 36, 20), (20, 16), ["c8", dtype])
    if not style:  # a CPU keeps its tiles for narrow products, and for a b that outgrows the cache
        add_product(cases, (101, 70), (70, 5), [dtype])
        add_product(cases, (13, 1101), (1101, 301), [dtype])
    if THOROUGH:
        add_product(cases, (101, 70), (70, 3), [dtype])
        add_product(cases, (257, 259), (2, 259, 261), [dtype])
        add_product(cases, (512, 256), (256, 640), [dtype])
        add_product(cases, (2, 1, 41, 67), (3, 67, 50), [dtype, "u1"])
    cases.check()


@both_paths
def test_products_with_their_own_transpose(cldag, style):
    """Half of such a product is mirrored. The last only looks like one."""
    if style:
        cldag.env["CLDAG_STYLE"] = style
    tall, wide = signed_noise((1100, 270), "f4"), signed_noise((2, 390, 200), "f4")
    graph = """<input name="tall"/> <input name="wide"/> <output name="p"/> <output name="q"/> <output name="r"/>
      <use graph="transpose"><arg name="in" in="tall"/> <arg name="out" out="t"/></use>
      <map out="u" index="b, j, i" shape="2, 200, 390">wide[b, i, j]</map>
      <map out="v" index="b, j, i" shape="2, 200, 390">wide[1 - b, i, j]</map>
      <matmul a="t" b="tall" out="p"/> <matmul a="wide" b="u" out="q"/> <matmul a="wide" b="v" out="r"/>"""
    got = cldag.run(graph, tall=tall, wide=wide)
    assert_same(got["p"], tall.T @ tall)
    assert_same(got["q"], wide @ wide.mT)
    assert_same(got["r"], wide @ wide[::-1].mT)


@pytest.mark.large
def test_large_sums_of_products_take_the_kernel_of_matmul(cldag):
    a, b = signed_noise((2, 350, 703), "f4"), signed_noise((601, 701), "f4")
    graph = """<input name="a"/> <input name="b"/> <output name="o"/>
      <map out="o" index="n, y, x" shape="2, 350, 601" border="zero">
        max(sum(b[x, k - 1] * a[n, y, k] for k in range(2, 703)), x - 300)</map>"""
    want = np.maximum(a[..., 2:702] @ b[:, 1:].T, np.arange(-300, 301, dtype="f4"))
    assert_same(cldag.run(graph, a=a, b=b)["o"], want)
    assert any(command.get("entry") == "matmul" for command in cldag.plan(graph, a=a, b=b)["commands"])


def test_a_cpu_fuses_small_products_with_the_maps_after_them(cldag):
    a, b = signed_noise((300, 32), "f4"), signed_noise((32, 64), "f4")
    graph = '<input name="a"/> <input name="b"/> <output name="o"/> <matmul a="a" b="b" out="p"/>'
    got = cldag.run(graph + '<map out="o">max(p, 0)</map>', a=a, b=b)
    assert_same(got["o"], np.maximum(a @ b, 0))
    assert got.stats["launches"] == 1


@pytest.mark.large
def test_a_product_takes_only_the_memory_of_its_plan(cldag):
    a = signed_noise((5000, 8, 8), "f4")
    cldag.use_hostile_driver(memory=8 * a.nbytes)
    got = cldag.run('<input name="a"/> <output name="o"/> <matmul a="a" b="a" out="o"/>', a=a)
    np.testing.assert_allclose(got["o"], a @ a, atol=1e-4)
    assert got.stats["device_bytes"] == 2 * a.nbytes


def add_transform(cases, function, shape, dtype, axes=None, n=None):
    a = signed_noise(shape, dtype)
    listed = [-1] if axes is None else axes
    if n is None:
        lengths = None
    else:
        lengths = n if isinstance(n, tuple) else (*(shape[axis] for axis in listed[:-1]), n)
    want = getattr(np.fft, function)(a.astype(np.result_type(a, "f8")), lengths, listed)
    if dtype in ("f2", "f4", "c8"):
        want = want.astype("c8" if want.dtype.kind == "c" else "f4")
    flags = {"inverse": "yes" if function[0] == "i" else None, "real": "yes" if "r" in function else None}
    tolerance = 2e-6 if want.dtype.char in "fF" else 1e-14
    cases.add("fft", want, tolerance=tolerance, of=a, axes=axes, n=n, **flags)


@pytest.mark.large
@pytest.mark.parametrize("flags", [(), ("--reference",)], ids=["passes", "plain"])
def test_fft(cldag, flags):
    cases = Cases(cldag)
    add_transform(cases, "fftn", (19, 3 * 17), "c8")
    add_transform(cases, "ifftn", (1, 6, 4), "c8", (0, 1), n=8)
    add_transform(cases, "rfftn", (35, 43), "f4", (0, 1), n=40)
    add_transform(cases, "irfftn", (20, 33), "c8", (0, 1))
    add_transform(cases, "rfftn", (3, 4), "f2", (0,))
    add_transform(cases, "irfftn", (4, 2), "c8", n=5)
    add_transform(cases, "fftn", (0, 4), "c8")
    if not flags:
        add_transform(cases, "irfftn", (9, 34), "c8", n=67)  # a large prime
        add_transform(cases, "ifftn", (1, 521), "c8")  # one that is too long for one pass
        add_transform(cases, "rfftn", (1 << 15,), "f4")  # several passes
    cases.check(*flags)


def test_no_compiler_speaks(cldag):
    cldag.env |= {"CLDAG_STYLE": "gpu", "XDG_CACHE_HOME": str(cldag.folder / "cache")}
    graph = cldag.graph('<input name="a"/> <output name="o"/> <matmul a="a" b="a" out="o"/>')
    assert cldag.command("run", graph, *cldag.bind(a=signed_noise((32, 32), "f4")), "o=o.npy").stderr == ""


def test_fft_on_a_gpu(cldag):
    cases = Cases(cldag, "gpu")
    add_transform(cases, "rfftn", (16, 256), "f4", (0, 1))
    add_transform(cases, "irfftn", (3, 21), "c8", n=37)
    cases.check()


@pytest.mark.large
@thorough
@both_paths
@pytest.mark.parametrize("function", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_fft_of_many_lengths(cldag, style, function):
    cases = Cases(cldag, style)
    narrow, wide = ("f4", "f8") if function == "rfftn" else ("c8", "c16")
    for shape, axes in [
        ((2,), (0,)),
        ((70, 61), (0, 1)),
        ((2, 10_007), (1,)),
        ((8192, 3), (0,)),
        ((3**10,), (0,)),
        ((9, 1000), (1,)),
        ((67, 19), (0,)),
        ((11, 75), (1,)),
        ((17, 262), (1,)),
    ]:
        add_transform(cases, function, shape, narrow, axes)
    add_transform(cases, function, (3, 4, 5, 6), wide, (3, 0, 1, 2))
    add_transform(cases, function, (5, 9), "f2", (0, 1), n=(8, 6))
    add_transform(cases, function, (3, 1), "i2", n=1)
    add_transform(cases, function, (2, 1 << 17), wide)
    cases.check()


FILTERS = """<input name="a" shape="h, w"/> <input name="response"/> <input name="window"/> <param name="k" type="float"/>
  <input name="square"/> <output name="power"/> <output name="doubled"/> <output name="layer"/>
  <map out="tapered">a * window</map>
  <fft in="tapered" real="yes" axes="0, 1" out="f"/> <map out="g">f * conj(response)</map>
  <fft in="g" real="yes" inverse="yes" axes="0, 1" out="soft"/> <map out="ratio" index="y, x">soft[y, x] * k + y</map>
  <fft in="ratio" real="yes" out="terms"/> <map out="doubled">2 * abs(terms)</map> <map out="power">doubled ** 2 / 4</map>
  <matmul a="square" b="square" out="product"/>
  <map out="layer" index="y, x">max(product[y, x] - window[x], 0) + float(int(floor(x * 0.25)))</map>"""


def test_a_gpu_folds_maps_into_its_transforms_and_products(cldag):
    cldag.env["CLDAG_STYLE"] = "gpu"
    a, response = signed_noise((6, 40), "u1"), signed_noise((6, 21), "c8")
    window, square = signed_noise(40, "f4"), signed_noise((40, 40), "f4")
    got = cldag.run(FILTERS, a=a, response=response, window=window, square=square, k=0.5)
    soft = np.fft.irfft2(np.fft.rfft2(a * window) * response.conj())
    size = np.abs(np.fft.rfft(soft * 0.5 + np.arange(6)[:, None])).astype("f4")
    assert_same(got["power"], size**2)
    assert_same(got["doubled"], 2 * size)
    assert_same(got["layer"], np.maximum(square @ square - window, 0) + np.arange(40, dtype="f4") // 4)
    assert got.stats["launches"] == 4
