"""Every math function is as accurate as OpenCL asks, in every lane, whatever the neighbouring lanes hold."""

import math

import numpy as np
import pytest
from harness import SMALL, assert_identical, noise
from scipy import special

pytestmark = pytest.mark.sampled

PI = 4 * np.arctan(np.longdouble(1))


def in_doubles(function):
    return lambda a: function(a.astype("f8")).astype(a.dtype)


def sinpi(a):
    part = a - 2 * np.rint(a / 2)
    return np.sin(PI * np.where(abs(part) > 0.5, np.sign(part) - part, part))


def cospi(a):
    return np.sin(PI * (0.5 - abs(a - 2 * np.rint(a / 2))))


# A call, the ulps that it may be off, and its value in long doubles.
CALLS = {
    "exp(a)": (3, np.exp),
    "exp2(a)": (3, np.exp2),
    "exp10(a)": (3, lambda a: 10**a),
    "expm1(a)": (3, np.expm1),
    "log(a)": (3, np.log),
    "log2(a)": (3, np.log2),
    "log10(a)": (3, np.log10),
    "log1p(a)": (2, np.log1p),
    "pow(a, b)": (16, np.power),
    "cbrt(a)": (2, np.cbrt),
    "sqrt(a)": (3, np.sqrt),
    "rsqrt(a)": (2, lambda a: 1 / np.sqrt(a)),
    "hypot(a, b)": (4, np.hypot),
    "sin(a)": (4, np.sin),
    "cos(a)": (4, np.cos),
    "tan(a)": (5, np.tan),
    "sinpi(a)": (4, sinpi),
    "cospi(a)": (4, cospi),
    "tanpi(a)": (6, lambda a: sinpi(a) / cospi(a)),
    "asin(a)": (4, np.arcsin),
    "acos(a)": (4, np.arccos),
    "atan(a)": (5, np.arctan),
    "atan2(a, b)": (6, np.arctan2),
    "asinpi(a)": (5, lambda a: np.arcsin(a) / PI),
    "acospi(a)": (5, lambda a: np.arccos(a) / PI),
    "atanpi(a)": (5, lambda a: np.arctan(a) / PI),
    "atan2pi(a, b)": (6, lambda a, b: np.arctan2(a, b) / PI),
    "sinh(a)": (4, np.sinh),
    "cosh(a)": (4, np.cosh),
    "tanh(a)": (5, np.tanh),
    "asinh(a)": (4, np.arcsinh),
    "acosh(a)": (4, np.arccosh),
    "atanh(a)": (5, np.arctanh),
    "erf(a)": (16, in_doubles(special.erf)),
    "erfc(a)": (16, in_doubles(np.vectorize(math.erfc))),
    "fmod(a, b)": (0.5, np.fmod),
    "fdim(a, b)": (0.5, lambda a, b: np.where(a <= b, 0, a - b)),
    "fmin(a, b)": (0, np.fmin),
    "fmax(a, b)": (0, np.fmax),
    "copysign(a, b)": (0, np.copysign),
    "floor(a)": (0, np.floor),
    "ceil(a)": (0, np.ceil),
    "trunc(a)": (0, np.trunc),
    "rint(a)": (0, np.rint),
    "round(a)": (0, lambda a: np.trunc(a) + np.sign(a) * (abs(a - np.trunc(a)) >= 0.5)),
}
# These are compared with the driver's own for one number, which --reference calls.
DRIVERS = [
    "tgamma(a)",
    "lgamma(a)",
    "logb(a)",
    "remainder(a, b)",
    "nextafter(a, b)",
    "powr(a, b)",
    "maxmag(a, b)",
]
DRIVERS += ["minmag(a, b)", "ldexp(a, k)", "pown(a, k)", "rootn(a, k)", "fma(a, b, a)"]


def arguments(dtype):
    """Pairs of ordinary numbers, and then the same shuffled among huge, tiny and special ones."""
    generator, limits, n = np.random.default_rng(0), np.finfo(dtype), 16 if SMALL else 8192
    edges = [0, 0.5, 1, 2, 3, 1e30, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    edges = np.array([*edges, np.log(limits.max), np.log(limits.max) + 0.6, 1 - limits.epsneg], dtype)
    edges = np.r_[edges, -edges][:: 5 if SMALL else 1]

    def ordinary():
        spans = [(0, 1), (0.7, 1.5), (-1, 1), (-11, 11), (-250, 250), (0, 1000), (-6e4, 6e4)]
        parts = [generator.uniform(*span, n) for span in spans]
        parts += [
            generator.integers(-40, 40, n) / 2,
            np.arange(n) * np.pi / 2,
            10 ** generator.uniform(-9, 12, n),
        ]
        return np.concatenate(parts).astype(dtype)

    usual = [ordinary(), generator.permutation(ordinary())]
    anything = [np.frombuffer(generator.bytes(2 * n * limits.bits // 8), dtype) for _ in range(2)]
    anything = [
        np.where(np.isnan(it), np.nan, it) for it in anything
    ]  # signalling NaNs are not OpenCL's concern
    pairs = zip(usual, anything, np.meshgrid(edges, edges), strict=True)
    mixed = np.array([np.r_[first, second, third.ravel()] for first, second, third in pairs])
    order = generator.permutation(mixed.shape[1])
    return *np.c_[usual, mixed[:, order]], usual[0].size + np.argsort(order)[: usual[0].size]


def run_calls(cldag, calls, *flags, **inputs):
    maps = [f'<output name="o{i}"/><map out="o{i}">{call}</map>' for i, call in enumerate(calls)]
    got = cldag.run("".join([*(f'<input name="{name}"/>' for name in inputs), *maps]), *flags, **inputs)
    return {call: got[f"o{i}"] for i, call in enumerate(calls)}


def ulps_off(got, exact):
    rounded, limits = exact.astype(got.dtype), np.finfo(got.dtype)
    ulp = np.spacing(np.minimum(abs(rounded), limits.max / 1.5))
    same = (got == rounded) | (np.isnan(got) & np.isnan(exact))
    return np.where(same, 0, np.nan_to_num(abs(got - exact) / ulp, nan=np.inf))


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_accuracy_in_mixed_lanes(cldag, dtype):
    a, b, again = arguments(dtype)
    faults = []
    for call, got in run_calls(cldag, CALLS, a=a, b=b).items():
        most, function = CALLS[call]
        with np.errstate(all="ignore"):
            off = ulps_off(got, function(*(it.astype(np.longdouble) for it in (a, b)[: 1 + ("," in call)])))
        if off[at := off.argmax()] > most:
            faults.append(f"{call} is {got[at]!r} at {a[at]!r}, {b[at]!r}: {off[at]:.3g} ulps off")
        if not np.array_equal(got[: again.size], got[again], equal_nan=True):
            faults.append(f"{call} depends on its neighbours")
    assert not faults, "\n".join(faults)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_drivers_functions_in_mixed_lanes(cldag, dtype):
    a, b, _ = (it[::7] for it in arguments(dtype))
    inputs = {"a": a, "b": b, "k": np.arange(a.size, dtype="i4") % 11 - 5}
    alone = run_calls(cldag, DRIVERS, "--reference", **inputs)
    for call, got in run_calls(cldag, DRIVERS, **inputs).items():
        np.testing.assert_allclose(got, alone[call], rtol=16 * np.finfo(dtype).eps, err_msg=call)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_answers_and_signed_zeros_are_exact(cldag, dtype):
    n = np.resize(np.arange(11, dtype=dtype), 64)
    inputs = {"n": n, "tens": np.array([10 ** int(k) for k in n], dtype), "zero": -0.0 * n}
    wanted = {"log10(tens)": n, "exp10(n)": inputs["tens"], "pow(10, n)": inputs["tens"], "log2(exp2(n))": n}
    wanted |= {"cbrt(n * n * n)": n, "cospi(n)": (-1) ** n, "cos(zero)": 1 + 0 * n, "erfc(zero)": 1 + 0 * n}
    odd = [
        "sin",
        "tan",
        "sinpi",
        "asin",
        "atan",
        "sinh",
        "tanh",
        "asinh",
        "atanh",
        "expm1",
        "log1p",
        "erf",
        "cbrt",
    ]
    wanted |= {f"{name}(zero)": inputs["zero"] for name in odd}
    got = run_calls(cldag, wanted, **inputs)
    assert not {call: got[call][:11] for call in wanted if got[call].tobytes() != wanted[call].tobytes()}


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_neighbours_and_powers_of_two_are_exact(cldag, dtype):
    a, b, _ = (it[::3] for it in arguments(dtype))
    k = (np.arange(a.size) % 5000 - 2500).astype("i4") // np.finfo("f8").bits * np.finfo(dtype).bits // 3
    with np.errstate(all="ignore"):
        wanted = {"nextafter(a, b)": np.nextafter(a, b), "ldexp(a, k)": np.ldexp(a, k)}
    for call, got in run_calls(cldag, wanted, a=a, b=b, k=k).items():
        np.testing.assert_array_equal(got, wanted[call], err_msg=call)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8"])
def test_integers_divide_exactly_by_data(cldag, dtype):
    limits = np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, limits.max - 1, limits.max, limits.max // 3, 0, 1, 3, 7]
    a, b = np.meshgrid(*[np.r_[np.array(edges, dtype), noise(22, dtype), -np.ones(1, dtype)]] * 2)
    b = np.r_[b, b >> limits.bits // 2]
    a = np.r_[a, a]
    with np.errstate(all="ignore"):
        wanted = {
            "a // b": a.astype("i4" if limits.bits < 32 else dtype) // b,
            "a % b": a % b,
            "a % 128 // (b % 64 + 1)": (a & 127) // ((b & 63) + 1),
        }
    for call, got in run_calls(cldag, wanted, a=a, b=b).items():
        np.testing.assert_array_equal(got, wanted[call], err_msg=call)


@pytest.mark.parametrize(
    "dtype, bits", [("i4", 31), ("u4", 32), ("i8", 30), ("i8", 31), ("u8", 31), ("u8", 32)]
)
def test_quotients_are_exact_beside_whole_multiples(cldag, dtype, bits):
    random = np.random.default_rng(0)
    b = (2 ** random.uniform(0, bits, 3000)).astype("i8")
    a = random.integers(1, 2**bits, len(b)) // b * b
    a, b = np.clip(np.r_[a - 1, a, a + 1], 0, 2**bits - 1), np.tile(b, 3)
    if dtype[0] == "i":
        a, b = (part * random.choice([-1, 1], len(part)) for part in (a, b))
    a, b = a.astype(dtype), b.astype(dtype)
    wanted = {"a // b": a // b, "a % b": a % b}
    for call, got in run_calls(cldag, wanted, a=a, b=b).items():
        np.testing.assert_array_equal(got, wanted[call], err_msg=call)


@pytest.mark.parametrize("dtype", ["u1", "i4", "u4", "i8", "u8"])
def test_bits_are_counted_in_every_lane(cldag, dtype):
    limits = np.iinfo(dtype)
    a = np.r_[np.array([0, 1, limits.min, limits.max], dtype), ~np.zeros(1, dtype), noise(200, dtype)]
    ones = np.unpackbits(a.view("u1")).reshape(len(a), -1).sum(1)
    wanted = {"popcount(a)": ones, "popcount(a) * 1000 // 7": ones * 1000 // 7}
    for call, got in run_calls(cldag, wanted, a=a).items():
        np.testing.assert_array_equal(got, wanted[call], err_msg=call)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shares", [(0.48, 0.52), (0.02, 0.14), (0.9, 1), (0, 1)])
def test_quotients_and_roots_are_correctly_rounded(styled, dtype, shares):
    """Some are near 1, where a GPU takes a short way, and others near where that would underflow or overflow."""
    count, generator, info = 1 << (8 if SMALL else 20), np.random.default_rng(1), np.finfo(dtype)

    def floats(low, high):
        """With exponents between those shares of all. A fraction that is nearly all ones or zeros is hard to round."""
        runs = generator.integers(-(1 << info.nmant), 1 << info.nmant, count)
        runs >>= generator.integers(-info.nmant, info.nmant + 1, count).clip(0)
        powers = generator.integers(int(low * 2**info.nexp), int(high * 2**info.nexp), count)
        bits = powers << info.nmant | runs & (1 << info.nmant) - 1
        values = bits.astype(dtype.replace("f", "u")).view(dtype)
        return np.where(generator.random(count) < 0.5, -values, values)

    a, b, c = floats(*shares), floats(*shares), floats(0.48, 0.52)
    a[:25], b[:25] = (
        grid.ravel() for grid in np.meshgrid(*2 * [np.array([0, -0.0, np.inf, np.nan, -3], dtype)])
    )
    formulas = {"q": "a / b", "r": "a / c", "s": "c / b", "t": "a / 3", "u": "sqrt(abs(a))", "v": "sqrt(b)"}
    # Each has a length of its own, and so a kernel of its own, which no other's extreme values send the long way.
    graph = '<input name="x"/><input name="y"/><input name="z"/>' + "".join(
        f'<output name="{name}"/><map out="{name}">a = x[{4 * i}:]; b = y[{4 * i}:]; c = z[{4 * i}:]; {formula}</map>'
        for i, (name, formula) in enumerate(formulas.items())
    )
    got = styled.run(graph, x=a, y=b, z=c)
    with np.errstate(all="ignore"):
        wanted = [a / b, a / c, c / b, a / 3, np.sqrt(abs(a)), np.sqrt(b)]
    for i, (name, whole) in enumerate(zip(formulas, wanted, strict=True)):
        want = whole[4 * i :]
        assert_identical(got[name], want)
        assert_identical(np.signbit(got[name][want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("odd", [0, np.inf, 1e-42])
def test_an_extreme_quotient_inside_a_window_is_exact(styled, odd):
    a = noise((40, 50) if SMALL else (700, 900))
    a[len(a) // 2 :: 97, a.shape[1] // 2 :: 211] = odd
    graph = """<input name="a"/><output name="o"/><map out="b" index="y, x">sqrt(a[y, x + 1]) / a[y + 1, x]</map>
        <map out="o" index="y, x">a[y, x] / b[y - 1, x] + b[y, x - 1] / 3 + b[y + 1, x + 1]</map>"""
    with np.errstate(all="ignore"):
        wide = np.pad(a, 1, "edge")
        b = np.pad(np.sqrt(wide[1:-1, 2:]) / wide[2:, 1:-1], 1, "edge")
        assert_identical(styled.run(graph, a=a)["o"], a / b[:-2, 1:-1] + b[1:-1, :-2] / 3 + b[2:, 2:])


def test_floats_saturate_as_they_become_integers(styled):
    types = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
    edges = [
        sign * 2.0**bits + step
        for sign in (1, -1)
        for bits in (0, 7, 8, 15, 16, 31, 32)
        for step in (-1.5, -0.5, 0, 0.5)
    ]
    a = np.array([*edges, np.nan, np.inf, -np.inf, 1e30], "f4")
    maps = "".join(
        f"""<output name="cast_{name}"/><output name="stored_{name}" type="{name}"/>
        <map out="cast_{name}">{name}(a)</map><map out="stored_{name}">a</map>"""
        for name in types
    )
    got = styled.run(f'<input name="a"/>{maps}', a=a)
    for name, dtype in types.items():
        held = np.nan_to_num(a.astype("f8")).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        np.testing.assert_array_equal(got[f"cast_{name}"], np.trunc(held))
        np.testing.assert_array_equal(got[f"stored_{name}"], np.rint(held))
