"""<reduce>, <scan>, <sort> and <histogram> against NumPy."""

import numpy as np
import pytest
from node_cases import NAMES, THOROUGH, Cases, both_paths, forms_and_types, signed_noise, types

pytestmark = pytest.mark.sampled

OPERATIONS = ["sum", "mean", "min", "max", "argmin", "argmax", "std", "median"]


def wide(a):
    return a.astype({"f": "f8", "c": "c16"}.get(a.dtype.kind, a.dtype))


def total_type(a):
    return "u8" if a.dtype == "u8" else "i8"


def reduced(op, a, axis, keepdims=False):
    """NumPy's answer in its own type, but computed in double; integer sums are long."""
    if op == "sum" and a.dtype.kind in "iu":
        return a.sum(axis, total_type(a), keepdims=keepdims)
    function = getattr(np, op)
    return function(wide(a), axis, keepdims=keepdims).astype(function(a.flat[:1]).dtype)


@pytest.mark.parametrize("dtype", types("f4", "u1", every=NAMES))
def test_reduce(cldag, dtype):
    cases, a = Cases(cldag), signed_noise((6, 5, 67), dtype)
    name = cases.input(a)
    for place, op in enumerate(["sum", "mean", "std"] if a.dtype.kind == "c" else OPERATIONS):
        axes = [None, 0, -1, 1 if op.startswith("arg") else (0, 2)]
        for axis in axes if THOROUGH else [axes[(place + len(dtype) + a.itemsize) % 4]]:
            keep = axis == 0
            want = reduced(op, a, axis, keep)
            cases.add("reduce", want, op=op, of=name, axis=axis, keepdims="yes" if keep else None)
    cases.check()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reduce_nans_ties_and_nothing(cldag):
    cases, a = Cases(cldag), np.rint(signed_noise((4, 70), "f4"))
    a[1, 40] = a[1, 60] = a[2, 3] = np.nan
    name = cases.input(a)
    for op in ["min", "argmax", "median"]:
        cases.add("reduce", reduced(op, a, 1), op=op, of=name, axis=1)
    cases.add("reduce", np.median(a, 0), op="median", of=name, axis=0)
    cases.add("reduce", np.zeros(4, "f4"), op="sum", of=f"{name}[:, :0]", axis=1)
    cases.add("reduce", np.full(4, np.nan, "f4"), op="median", of=f"{name}[:, :0]", axis=1)
    cases.add("reduce", a[:0].max(1), op="max", of=f"{name}[:0]", axis=1)
    cases.add("reduce", a[0, 5], op="mean", of=f"{name}[0, 5]")
    cases.check()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", types("f4", every=["f2", "f4", "f8"]))
def test_reduce_skips_nans(cldag, dtype):
    cases, a = Cases(cldag), signed_noise((4, 70), dtype)
    a[1, 40] = a[1, 60] = a[2, :68] = a[3] = a[:, 5] = np.nan
    name = cases.input(a)
    for op in ["sum", "prod", "mean", "std", "min", "max", "median"]:
        want = getattr(np, f"nan{op}")(wide(a), 1).astype(dtype)
        cases.add("reduce", want, op=op, of=name, axis=1, skipnan="yes")
    want = np.nanmedian(wide(a[:, 38:]), 1).astype(dtype)  # by a deep network
    cases.add("reduce", want, op="median", of=a[:, 38:], axis=1, skipnan="yes")
    want = np.append(np.nanargmin(a[:3], 1), -1)
    cases.add("reduce", want, op="argmin", of=name, axis=1, skipnan="yes")
    cases.add("reduce", np.array([1, 1, 1, 0], "u1"), op="any", of=name, axis=1, skipnan="yes")
    want = np.nanpercentile(wide(a), [0, 30], 0).astype(dtype)
    cases.add("reduce", want, op="percentile", q=(0, 30), of=name, axis=0, skipnan="yes")
    cases.check()


def test_products_tests_and_spreads_of_large_integers(cldag):
    cases, a = Cases(cldag), signed_noise((3, 37, 20), "i1") | 1
    a[1, 3, 4] = a[2] = 0
    name = cases.input(a)
    cases.add("reduce", a.prod((1, 2), "i8"), op="prod", of=name, axis=(1, 2))
    cases.add("reduce", a.all((1, 2)).astype("u1"), op="all", of=name, axis=(1, 2))
    cases.add("reduce", a.any(2).astype("u1"), op="any", of=name, axis=2)
    z = np.exp(1j * signed_noise((2, 2001), "f8"))
    cases.add("reduce", z.prod(1), op="prod", of=z, axis=1)
    cases.add("reduce", a[0].prod(0, "i8"), op="prod", of=f"{name}[0]", axis=0)
    cases.add("reduce", np.ones(3, "i8"), op="prod", of=f"{name}[:, :0]", axis=(1, 2))
    cases.add("reduce", np.array(2**63 + 5, "u8"), op="sum", of=np.array([2**63, 5], "u8"))
    for offset, dtype in [(2**30, "i4"), (2**62, "i8")]:
        cases.add(
            "reduce", a[0].std().astype("f4"), declare="float", op="std", of=a[0].astype(dtype) + offset
        )
    cases.check()


@pytest.mark.large
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@forms_and_types("f4")
def test_percentiles(cldag, style, dtype):
    cases = Cases(cldag, style)
    for shape, q, skipnan in [
        ((3, 40_001), (0, 1, 50, 99.9) if THOROUGH else (1, 99.9), "yes"),
        *[((3, 101), (7, 100), "no"), ((3, 9), 30, "no")] * (THOROUGH or not style),
    ]:
        a = signed_noise(shape, dtype)
        a[2, ::2] = a[2, 0]
        if a.dtype.kind == "f":
            a[1, 3::7] = np.nan
        want = (np.nanpercentile if skipnan == "yes" else np.percentile)(a.astype("f8"), q, 1)
        want = want.astype(dtype if a.dtype.kind == "f" else "f8")
        cases.add("reduce", want, op="percentile", of=a, q=q, axis=1, skipnan=skipnan)
    a = signed_noise((2, 6, 10, 21), dtype)
    want = np.percentile(a.astype("f8"), (20, 50), (1, 2)).astype(dtype if a.dtype.kind == "f" else "f8")
    cases.add("reduce", want, op="percentile", of=a, q=(20, 50), axis=(1, 2))
    cases.check()


def test_reduce_vectors_and_declared_types(cldag):
    cases, a = Cases(cldag), signed_noise((60, 5, 3), "u1")
    pixels = cases.input(a, vector=True)
    cases.add("reduce", a.sum(0, "i8"), op="sum", of=pixels, axis=0)
    cases.add("reduce", np.median(a, 0), op="median", of=pixels, axis=0)
    cases.add("reduce", a.mean(0).astype("f4"), declare="float", op="mean", of=a, axis=0)
    cases.check()


@pytest.mark.large
@forms_and_types("f4", "i2", every=NAMES)
def test_scan(cldag, style, dtype):
    cases = Cases(cldag, style)
    shapes = [((1,), 0), ((300_001,), 0), ((3, 70_001), 1), ((901, 7), 1), ((37, 300), -1), ((11, 5000), 1)]
    shapes += [
        ((70_001, 3), 0),
        ((5, 33, 4100), 1),
        ((2, 3, 5), None),
        ((0, 4), 1),
        ((), None),
        ((9, 1), 1),
        ((700, 2, 70), 0),
    ]
    for shape, axis in shapes:
        a = signed_noise(shape, dtype)
        want = a.cumsum(axis, total_type(a)) if a.dtype.kind in "iu" else wide(a).cumsum(axis).astype(dtype)
        cases.add("scan", want, of=a, axis=axis)
    a = signed_noise((50, 3), dtype)
    if a.dtype.kind == "i":
        sums = a.cumsum(0, "i8")
        cases.add("scan", {"out": sums[20:], "final": sums[-1]}, of=a[20:], axis=0, initial=sums[19])
        cases.add("scan", a.cumsum(0, "i8"), of=cases.input(a, vector=True))
    if a.dtype.kind == "f":
        a[20, 1], a[30, 2] = np.nan, np.inf
        cases.add("scan", wide(a).cumsum(1).astype(dtype), of=a, axis=1)
    cases.check()


@pytest.mark.large
@forms_and_types("f4")
def test_sort(cldag, style, dtype):
    cases = Cases(cldag, style)
    shapes = [
        (1,),
        (2,),
        (700, 5),
        (33, 17),
        (9, 256),
        (5, 257),
        (3, 4096),
        (2, 4097),
        (2, 65_537),
        (2, 270_007),
    ]
    for shape in [*shapes, (0, 3), (3, 0)]:
        a = signed_noise(shape, dtype)
        if a.dtype.kind == "f":
            for place, odd in enumerate([np.nan, -np.nan, np.inf, -np.inf, 0, 1]):
                a.flat[place + 1 :: 23] = odd
        elif a.size:
            a.flat[::7] = np.iinfo(dtype).max
        cases.add("sort", np.sort(a), tolerance=0, of=a)
    falling = np.sort(signed_noise(140_000, dtype))[::-1]
    cases.add("sort", falling[::-1], tolerance=0, of=falling)
    for shape in [(2, 100, 133), (1, 1030, 9)]:
        a = signed_noise(shape, dtype)
        cases.add("sort", np.sort(a, 1), tolerance=0, of=a, axis=1)
    a = signed_noise((19, 6, 4), dtype)
    cases.add("sort", np.sort(a, 0), tolerance=0, of=cases.input(a, vector=True), axis=0)
    cases.check()


@pytest.mark.large
@forms_and_types("f8", "i2", once=("gpu", "plain"))
def test_the_order_of_a_sort_is_stable(cldag, style, dtype):
    cases = Cases(cldag, style)
    for shape, axis in [((3, 700), -1), ((70, 4), 0), ((1, 270_007), 1)][
        : 3 if THOROUGH or dtype == "f8" else 1
    ]:
        a = np.random.default_rng(1).choice(signed_noise(shape[axis] // 4, dtype), shape)
        if a.dtype.kind == "f":
            for place, odd in enumerate(
                [np.nan, -np.nan, -np.inf, 0.0, -0.0, 1, np.nextafter(a.dtype.type(1), 2)]
            ):
                a.flat[place::23] = odd
        want = {"order": np.argsort(a, axis, kind="stable")} | ({} if axis else {"out": np.sort(a, axis)})
        cases.add("sort", want, tolerance=0, of=a, axis=axis)
    a = signed_noise(70_001, "i2")
    cases.add("sort", {"order": np.argsort(a, kind="stable")}, tolerance=0, of=a)
    cases.check()


@pytest.mark.large
@pytest.mark.parametrize("style", ["", "gpu", *["modest-gpu"] * THOROUGH])
@pytest.mark.parametrize("dtype", types("f4", "u1"))
def test_histogram(cldag, style, dtype):
    style = "plain" if (style, dtype) == ("modest-gpu", "f8") else style
    cases, a = Cases(cldag, style), signed_noise((301, 333), dtype)
    if a.dtype.kind == "f":
        a.flat[:31] = np.linspace(-1, 2, 31)  # the very edges, and their neighbours
        a.flat[31:62] = np.nextafter(a.flat[:31], -9)
    exact = a.astype("f4") if dtype == "f2" else a
    name, top = cases.input(a), 2 if a.dtype.kind == "f" else min(int(np.iinfo(dtype).max), 2**63 - 1)
    for bins, ends in [(30, (-1, top)), (1, (0, 1)), (20_000, (-0.5, top)), (7, (1, 1)), (13, None)]:
        low, high = ends or (None, None)
        cases.add("histogram", np.histogram(exact, bins, ends)[0], of=name, bins=bins, min=low, max=high)
    cases.add("histogram", np.histogram(exact[0, :5], 3, (0, 9))[0], of=a[0, :5], bins=3, min=0, max=9)
    cases.add("histogram", np.zeros(10, "i8"), of=a[:0])
    weights = signed_noise(a.shape, "f4" if a.dtype.kind == "f" else "i2", 1)
    want = np.histogram(exact, 30, (-1, top), weights=weights.astype("f8"))[0]
    want = want.astype("f4" if a.dtype.kind == "f" else "i8")
    cases.add("histogram", want, of=name, bins=30, min=-1, max=top, weights=weights)
    if a.dtype.kind == "f":
        holed = a.copy()
        holed[5, :3] = np.nan, np.inf, -np.inf
        cases.add(
            "histogram", np.histogram(holed[np.isfinite(holed)].astype(exact.dtype), 13)[0], of=holed, bins=13
        )
    cases.check()


@pytest.mark.parametrize("style", ["", "modest-gpu", *["plain"] * THOROUGH])
def test_histogram_is_exact_for_large_integers_and_takes_limits_from_buffers(cldag, style):
    cases, generator = Cases(cldag, style), np.random.default_rng(2)
    for first, span, dtype in [(2**30 + 1, 999, "i4"), (1_700_000_000 * 10**9, 10**6, "i8")]:
        a = generator.integers(first, first + span, 3000, dtype)
        name = cases.input(a)
        cases.add("histogram", np.histogram(a, 37)[0], of=name, bins=37)
    a, limits = signed_noise(3000, "f4"), np.array([-0.7, 1.3, np.inf], "f4")
    a[:38] = np.linspace(limits[0], limits[1], 38)
    name, ends = cases.input(a), cases.input(limits)
    cases.add(
        "histogram", np.histogram(a, 37, limits[:2])[0], of=name, bins=37, min=f"{ends}[0]", max=f"{ends}[1]"
    )
    for unit in (1e38, 1e-39):
        extreme = (np.array([-3, 3, 0.1, 2]) * unit).astype("f4")
        cases.add("histogram", np.array([1, 0, 1, 0, 2]), of=extreme, bins=5)
    for low, high in [(1, 0), (0, 2)]:
        cases.add(
            "histogram", np.zeros(37, "i8"), of=name, bins=37, min=f"{ends}[{low}]", max=f"{ends}[{high}]"
        )
    cases.check()


@pytest.mark.large
@both_paths
def test_float_sums_repeat_exactly(cldag, style):
    cases, a = Cases(cldag, style), signed_noise(300_001, "f4")
    name = cases.input(a)
    cases.add("scan", None, of=name)
    cases.add("histogram", None, of=name, weights=name, bins=30, min=-1, max=2)
    cases.add("scatter", None, of=name, at=signed_noise(a.shape, "u1"), shape=200)
    first, second = cases.check(), cases.check()
    assert all(first[name].tobytes() == second[name].tobytes() for name in first)
