"""<label>, <distance>, <scatter> and <select> against SciPy and NumPy."""

import numpy as np
import pytest
from node_cases import NAMES, THOROUGH, Cases, all_forms, forms_and_types, signed_noise, types
from scipy import ndimage

pytestmark = [pytest.mark.large, pytest.mark.sampled]


def specks(shape, share, dtype="u1"):
    return ((np.random.default_rng(3).random(shape) < share) * -2).astype("i1").astype(dtype)


@forms_and_types("u1")
def test_label(cldag, style, dtype):
    cases, comb = Cases(cldag, style), np.zeros((300, 257), dtype)
    comb[:, ::2] = comb[-1] = 1
    masks = [
        specks(shape, share, dtype) for shape, share in [((601, 333), 0.55), ((40, 128), 0.97), ((500,), 0.5)]
    ]
    masks += [specks(shape, 0.2, dtype) for shape in [(41, 30, 70), (5, 1, 4, 6, 3), (70, 1)]]
    for mask in [*masks, comb, comb * 0]:
        name = cases.input(mask)
        for connectivity in range(1, min(mask.ndim, 3) + 1):
            labels, count = ndimage.label(
                mask != 0, ndimage.generate_binary_structure(mask.ndim, connectivity)
            )
            cases.add("label", {"out": labels, "count": np.int32(count)}, of=name, connectivity=connectivity)
    cases.add("label", {"out": np.zeros((0, 3), "i4"), "count": np.int32(0)}, of=comb[:0, :3])
    cases.add("label", np.int32(1), of=np.ones((), dtype))
    cases.check()


@forms_and_types("u1")
def test_distance(cldag, style, dtype):
    cases = Cases(cldag, style)
    for shape, share, sampling in [
        ((130, 201), 0.97, None),
        ((90, 1101), 0.9999, None),
        ((2, 1030, 21), 0.9999, (0.5, 1.25, 3)),
        *[((20, 33, 3), 0.99, 2), ((1, 5000), 0.999, (9, 0.5))] * THOROUGH,
    ]:
        mask = specks(shape, share, dtype)
        want = ndimage.distance_transform_edt(mask != 0, sampling).astype("f4")
        cases.add("distance", want, tolerance=3e-7, of=mask, sampling=sampling)
    cases.add("distance", np.full((3, 80), np.inf, "f4"), of=np.ones((3, 80), dtype))
    cases.check()


SCATTERS = types(
    ("", "sum", "f4"),
    ("gpu", "sum", "f4"),
    ("plain", "sum", "f4"),
    ("gpu", "min", "f8"),
    every=[
        (style, op, dtype)
        for style in ("", "gpu", "plain")
        for op in ("sum", "min", "max")
        for dtype in NAMES
        if dtype[0] != "c" or op == "sum"
    ],
)


def scattered(op, a, at, places):
    floats = a.dtype.kind in "fc"
    total = {"f": "f8", "c": "c16"}.get(a.dtype.kind, "u8" if a.dtype == "u8" else "i8")
    least, most = (-np.inf, np.inf) if floats else (np.iinfo(a.dtype).min, np.iinfo(a.dtype).max)
    out = np.full((places, *a.shape[at.ndim :]), {"sum": 0, "min": most, "max": least}[op], total)
    inside = (at >= 0) & (at < places)
    {"sum": np.add, "min": np.minimum, "max": np.maximum}[op].at(out, at[inside], a[inside])
    return out.astype(a.dtype if floats or op != "sum" else total)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("style", "op", "dtype"), SCATTERS)
def test_scatter(cldag, style, op, dtype):
    cases, generator = Cases(cldag, style), np.random.default_rng(4)
    for shape, further, places in [
        ((301, 333), (), 20),
        ((900,), (3,), 5000),
        ((130,), (2, 300), 9),
        ((0,), (), 2),
    ]:
        at = generator.integers(-2, places + 2, shape, "i4")
        at.flat[100:200] = 7
        a = signed_noise(shape + further, dtype)
        if a.dtype.kind == "f" and a.size:
            at.flat[:5] = 1, 2, 3, 3, 4
            a.reshape(at.size, -1)[:5, 0] = np.nan, np.inf, np.inf, -np.inf, -np.inf
        cases.add("scatter", scattered(op, a, at, places), op=op, of=a, at=at, shape=places)
    at = generator.integers(0, 6, 99, "i4")
    cases.add("scatter", np.bincount(at).reshape(2, 3), of=np.ones((), "i4"), at=at, shape=(2, 3))
    cases.check()


@pytest.mark.parametrize("style", ["gpu", *[""] * THOROUGH])
def test_scatter_keeps_small_terms_beside_large_ones(cldag, style):
    cases, at = Cases(cldag, style), np.repeat(np.arange(3, dtype="i4"), 100_000)
    a = np.repeat(np.array([1e-30, 1e30, 3e-8], "f4"), 100_000)
    a[-1] = 1
    name = cases.add("scatter", None, of=a, at=at, shape=3)
    np.testing.assert_allclose(cases.check()[name], scattered("sum", a, at, 3), rtol=2e-7)


def test_a_gpu_sums_floats_of_any_range_into_many_places(cldag):
    """The first range lets all places share a scale."""
    cases, generator, checks = Cases(cldag, "gpu"), np.random.default_rng(5), {}
    at = generator.integers(0, 50_000, 140_000, "i4")
    for powers, stray in [(40, 0), (100, 0), (4, np.inf)]:
        a = np.ldexp(1 + generator.random(at.size), at % powers - powers // 2).astype("f4")
        a[7] = stray
        checks[cases.add("scatter", None, of=a, at=at, shape=50_000)] = scattered("sum", a, at, 50_000)
    got = cases.check()
    for name, want in checks.items():
        np.testing.assert_allclose(got[name], want, rtol=2e-7)


def test_a_cpu_scatters_what_it_gathers_in_one_launch(cldag):
    cldag.need_cpu()
    generator, table = np.random.default_rng(6), signed_noise(300, "f4")
    sources, targets = generator.integers(-5, 305, (2, 5000), "i4")
    graph = """<input name="table"/> <input name="sources"/> <input name="targets"/> <output name="o"/>
      <map out="sent" index="k" shape="5000">2 * table[sources[k]]</map>
      <scatter in="sent" at="targets" shape="300" out="o"/>"""
    got = cldag.run(graph, table=table, sources=sources, targets=targets)
    want = scattered("sum", 2 * table[sources.clip(0, 299)], targets, 300)
    np.testing.assert_allclose(got["o"], want, rtol=2e-7)
    assert got.stats["launches"] == 2  # the second rounds the sums


def test_a_gpu_sums_floats_into_few_places_exactly(cldag):
    most, least = np.finfo("f4").max, np.float32(2**-126)
    terms = [[1e30, 3, -1e30], [most, most, -most], [most, most, 0], [least, 2 * least, 0], [-1, 2**-24, 0]]
    a = np.pad(np.array(terms, "f4"), [(0, 0), (0, 40)])
    at = np.indices(a.shape, "i4")[0]
    cases = Cases(cldag, "gpu")
    want = np.array([3, most, np.inf, 3 * least, 2**-24 - 1], "f4")
    cases.add("scatter", want, tolerance=0, of=a, at=at, shape=len(a))
    cases.check()


@all_forms
def test_select(cldag, style):
    cases = Cases(cldag, style)
    for shape, axes, share in [
        ((70_001,), 1, 0.5),
        ((200_003,), 1, 0.4),
        ((31, 300, 3), 2, 0.02),
        ((9, 5000), 1, 0.6),
        ((70,), 1, 1),
        ((0, 3), 1, 1),
        ((5, 0), 1, 0.5),
    ]:
        a, keep = signed_noise(shape, "f4"), specks(shape[:axes], share, "f4" if axes == 2 else "u1")
        rows, want = a[keep != 0], np.zeros((keep.size, *shape[axes:]), "f4")
        want[: len(rows)] = rows
        cases.add("select", {"out": want, "count": np.int64(len(rows))}, tolerance=0, of=a, where=keep)
    cases.check()
