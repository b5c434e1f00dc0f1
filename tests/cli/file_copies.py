"""Copies arrays between files through engine/io alone, for the tests of formats. They need no device."""

import os
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, assert_same

COPY_ARRAY = PROGRAM.parent / "tests" / "copy_array"
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy(source, target, *flags, status=0, limit=None, **options):
    words = [source, target, *flags, *(f"--{key}={value}" for key, value in options.items())]
    process = subprocess.run(
        [COPY_ARRAY, *words],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=20,
        check=False,
        preexec_fn=limit,
        restore_signals=False,
    )
    if "was built without" in process.stderr or "needs a library that is missing" in process.stderr:
        pytest.skip(process.stderr)
    assert process.returncode in (status if isinstance(status, tuple) else [status]), process.stderr
    assert process.returncode or not process.stderr
    return process.stderr or process.stdout


def read(source, *flags, **options):
    copy(source, "read.npy", *flags, **options)
    return np.load("read.npy")


def refusal(source, *flags, status=1, **options):
    message = copy(source, "refused.npy", *flags, status=status, **options)
    assert not os.path.exists("refused.npy")
    return message


def write(array, target, *flags, **options):
    np.save("written.npy", array)
    return copy("written.npy", target, *flags, **options)


def save(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def load(name):
    with open(name, "rb") as file:
        return file.read()


def equal(got, want):
    assert_same(got, want, tolerance=0)


def photo(height=37, width=53):
    y, x = np.mgrid[:height, :width]
    return np.dstack([3 * x + 20, 5 * y + 10, 250 - 2 * x - 3 * y]).astype("u1")


def assert_damage_is_found(name, array, start, size, trials=25):
    """Flips one bit at a time in a part of a file: the result is right, or an error that names the file."""
    whole, rng, found = load(name), np.random.default_rng(0), 0
    for _ in range(trials):
        damaged = bytearray(whole)
        damaged[start + rng.integers(size)] ^= 1 << int(rng.integers(8))
        save(name, bytes(damaged))
        message = copy(name.split("/")[0], "read.npy", status=(0, 1))
        found += bool(message)
        if message:
            assert message.startswith(name.split("/")[0])
        else:
            equal(np.load("read.npy"), array)
    assert found > trials / 2
