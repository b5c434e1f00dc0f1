"""Random expressions, and the language's number rules restated in NumPy.

Only operations with one right answer appear here, so results must agree to the last bit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}


def type_name(dtype):
    return next(name for name, code in TYPES.items() if code == dtype)


@dataclass
class Term:
    text: str
    value: Callable  # from the names in scope to an array


def widened(a):
    a = np.asarray(a)
    return a if a.itemsize >= 4 else a.astype("f4" if a.dtype.kind == "f" else "i4")


def promoted(*arrays):
    arrays = [widened(a) for a in arrays]
    floats = [a.dtype for a in arrays if a.dtype.kind == "f"]
    common = np.result_type(*(floats or [a.dtype for a in arrays]))
    return [a.astype(common) for a in arrays]


def stored(a, dtype):
    """As a store converts: integers are rounded to even and saturated, and NaN gives 0."""
    a, dtype = np.asarray(a), np.dtype(dtype)
    if dtype.kind == "f":
        return a.astype(dtype)
    wide = np.nan_to_num(np.rint(a.astype(np.longdouble)))
    return np.asarray(np.clip(wide, np.iinfo(dtype).min, np.iinfo(dtype).max)).astype(dtype)


def literal(number):
    return Term(f"({number})" if number < 0 else str(number), lambda _: np.array(number, kind_of(number)))


def kind_of(number):
    return "f4" if isinstance(number, float) else "i4"


def apply(pattern, function, *terms):
    """`function` gets its arguments in their common type."""
    text = pattern.format(*(term.text for term in terms))
    return Term(text, lambda scope: np.asarray(function(*promoted(*(term.value(scope) for term in terms)))))


def add(a, b):
    return apply("({} + {})", np.add, a, b)


def multiply(a, b):
    return apply("({} * {})", np.multiply, a, b)


def as_float(a):
    return apply("float({})", lambda x: x.astype("f4"), a)


def magnitude(a):
    """At least 1, so that dividing by it never depends on the sign of a zero."""
    return add(apply("abs({})", np.abs, as_float(a)), literal(1))


def where(a, b, c, d):
    test = apply("({} > {})", np.greater, a, b)
    text = f"where({test.text}, {c.text}, {d.text})"
    return Term(text, lambda scope: np.where(test.value(scope), *promoted(c.value(scope), d.value(scope))))


def combine(random, a, b, integers):
    """One operation on two terms. `integers` says that both are."""
    constant = literal(random.choice([2, 3, -5, 100] if random.random() < 0.6 else [0.25, 1.5, -0.75, 2.0]))
    options = [
        lambda: add(a, b),
        lambda: add(multiply(a, constant), b),
        lambda: apply("({} - {})", np.subtract, a, b),
        lambda: multiply(a, b),
        lambda: apply("min({}, {})", np.minimum, a, b),
        lambda: apply("max({}, {})", np.maximum, a, b),
        lambda: apply("({} / {})", np.divide, a, magnitude(b)),
        lambda: add(a, apply("sqrt({})", np.sqrt, magnitude(b))),
        lambda: where(a, b, add(a, constant), b),
        lambda: add(a, apply("({} >= {})", lambda x, y: (x >= y).astype("u1"), b, constant)),
    ]
    if integers:
        options += [
            lambda: apply("({} // {})", np.floor_divide, a, b),
            lambda: apply("({} % {})", np.mod, a, b),
        ]
    return random.choice(options)()


def expression(random, terms, probe):
    """Uses every term. `probe` is a scope in which they can be evaluated, to learn their types."""
    result, *rest = terms if len(terms) > 1 else [terms[0], literal(random.choice([3, 7, 0.5]))]
    for term in rest:
        result = combine(random, result, term, all(t.value(probe).dtype.kind in "iu" for t in (result, term)))
        # The language would widen what might overflow an int, where NumPy wraps.
        if result.value(probe).dtype == np.int32:
            result = Term(f"int({result.text})", result.value)
    return result


def weighted_sum(random, terms):
    """Keeps values in range, however often it is repeated."""
    total = terms[0]
    for term in terms[1:]:
        total = add(total, term if random.random() < 0.7 else multiply(term, literal(0.75)))
    return multiply(total, literal(round(64 / len(terms)) / 64))


def whole_numbers(a):
    """Small enough that a sum of floats is exact in any order."""
    limited = apply(
        "max(min({}, {}), {})", lambda x, hi, lo: np.maximum(np.minimum(x, hi), lo), a, *map(literal, (7, -7))
    )
    return apply("floor({})", np.floor, as_float(limited))


def fold(position, extent, border):
    """Where a read at `position` lands. For "zero" it is only somewhere inside."""
    if border == "wrap":
        return position % extent
    if border == "reflect":
        position = position % (2 * extent)
        return np.minimum(position, 2 * extent - 1 - position)
    if border == "mirror":
        position = position % max(2 * extent - 2, 1)
        return np.minimum(position, 2 * extent - 2 - position)
    return np.clip(position, 0, extent - 1)


def read(name, subscripts, border):
    def value(scope):
        array = scope[name]
        positions = [np.asarray(subscript.value(scope), "i8") for subscript in subscripts]
        result = array[tuple(fold(p, n, border) for p, n in zip(positions, array.shape, strict=True))]
        for position, extent in zip(positions, array.shape, strict=True):
            if border == "zero":
                result = np.where((position >= 0) & (position < extent), result, array.dtype.type(0))
        return result

    return Term(f"{name}[{', '.join(subscript.text for subscript in subscripts)}]", value)


def python(text):
    """A name, a region or integer arithmetic, which mean the same in both languages."""
    return Term(text, lambda scope: np.asarray(eval(text, {}, scope)))
