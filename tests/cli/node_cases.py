"""Puts many cases of built-in nodes into one graph, and holds each to its expected answer.

Each new kernel costs PoCL a compile, so by default a test takes a few element types. With CLDAG_THOROUGH=1 it
takes them all, and arrays of more than 2^31 elements are tried as well.
"""

import os

import numpy as np
import pytest
from harness import HOSTILE_DEVICES, assert_same

THOROUGH = bool(os.environ.get("CLDAG_THOROUGH"))
thorough = pytest.mark.skipif(not THOROUGH, reason="set CLDAG_THOROUGH=1")
NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "i8": "long"}
NAMES |= {"u8": "ulong", "f2": "half", "f4": "float", "f8": "double", "c8": "cfloat", "c16": "cdouble"}
REAL = [code for code in NAMES if code[0] != "c"]

# Kernels have a path for CPUs and one for GPUs. Any device can take the second.
both_paths = pytest.mark.parametrize("style", ["", "gpu"], ids=["native", "gpu"])
# The plain form is what --reference runs.
all_forms = pytest.mark.parametrize("style", ["", "gpu", "plain"], ids=["native", "gpu", "plain"])


def types(*quick, every=REAL):
    return list(every if THOROUGH else quick)


def forms_and_types(*quick, every=REAL, once=("plain",)):
    """Every form with each of the types, except that by default the forms in `once` take only the first."""
    pairs = [
        pytest.param(style, dtype, id=f"{dtype}-{style or 'native'}")
        for style in ("", "gpu", "plain")
        for dtype in types(*quick[: 1 if style in once else None], every=every)
    ]
    return pytest.mark.parametrize(("style", "dtype"), pairs)


def type_name(array):
    return NAMES[array.dtype.str[1:]]


def signed_noise(shape, dtype, seed=0):
    """Floats around zero, or integers over their whole range."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = generator.standard_normal(shape)
    return np.asarray(values + 1j * generator.standard_normal(shape) if dtype.kind == "c" else values, dtype)


def words(values):
    return ", ".join(map(str, values)) if isinstance(values, tuple | list) else str(values)


class Cases:
    def __init__(self, cldag, style=""):
        self.cldag, self.lines, self.inputs, self.wanted = cldag, [], {}, {}
        self.flags = ["--reference"] if style == "plain" else []
        if style == "gpu":
            cldag.env["CLDAG_STYLE"] = style
        elif style in HOSTILE_DEVICES:
            cldag.use_hostile_driver(**HOSTILE_DEVICES[style])

    def input(self, array, vector=False):
        """Declares an input and returns its name. With `vector`, the last axis is the lanes."""
        name = f"in{len(self.inputs)}"
        self.inputs[name] = np.asarray(array)
        typed = f' type="{type_name(array)}{array.shape[-1]}"' if vector else ""
        self.lines.append(f'<input name="{name}"{typed}/>')
        return name

    def const(self, array):
        name, values = f"const{len(self.lines)}", " ".join(map(repr, array.ravel().tolist()))
        self.lines.append(f'<const name="{name}" type="{type_name(array)}" shape="{words(array.shape)}">')
        self.lines.append(f"{values}</const>")
        return name

    def add(self, node, want, /, *, tolerance=None, declare=None, **attributes):
        """Arrays among the attributes become inputs; `of` stands for `in`. Returns the first output's name.

        `want` is the answer in `out`, or a dict of answers by attribute.
        """
        text, names = "", {}
        for key, value in attributes.items():
            if value is not None:
                spelt = self.input(value) if isinstance(value, np.ndarray) else words(value)
                text += f' {"in" if key == "of" else key}="{spelt}"'
        typed = f' type="{declare}"' if declare else ""
        for key, answer in (want if isinstance(want, dict) else {"out": want}).items():
            names[key] = name = f"out{len(self.wanted)}"
            self.lines.append(f'<output name="{name}"{typed}/>')
            self.wanted[name] = (answer, tolerance, f"{key} of <{node}{text}> {self.described(text)}")
        outputs = " ".join(f'{key}="{name}"' for key, name in names.items())
        self.lines.append(f"<{node}{text} {outputs}/>")
        return next(iter(names.values()))

    def described(self, text):
        return [(k, a.dtype.name, a.shape) for k, a in self.inputs.items() if f'"{k}"' in text]

    def check(self, *flags):
        got, faults = self.cldag.run("\n".join(self.lines), *flags, *self.flags, **self.inputs), []
        for name, (want, tolerance, label) in self.wanted.items():
            if want is None:
                continue
            usual = {"e": 2e-3, "d": 1e-12, "D": 1e-12}.get(np.asarray(want).dtype.char, 1e-5)
            try:
                assert_same(got[name], want, usual if tolerance is None else tolerance)
            except AssertionError as fault:
                faults.append(f"{label}\n{str(fault)[:600]}")
        assert not faults, f"{len(faults)} of {len(self.wanted)} cases differ\n" + "\n".join(faults[:8])
        return got
