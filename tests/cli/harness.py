"""Runs the cldag program as a user would, in a folder of the test's own."""

import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CLDAG", ROOT / "build" / "cldag")).absolute()
GRAPHS = ROOT / "graphs"
WORKLOADS = ROOT / "tools" / "bench" / "graphs"
PADS = {"clamp": "edge", "zero": "constant", "wrap": "wrap", "reflect": "symmetric", "mirror": "reflect"}
SMALL = "CLDAG_TEST_SMALL" in os.environ  # the driver is a simulator

# Oclgrind reports a kernel's bad access or race, and carries on as if all were well.
OCLGRIND_REPORT = re.compile(r"^\tKernel: ", re.MULTILINE)

# What Mesa's rusticl cannot do.
DRIVER_LACKS = re.compile("computes with double, which the device|the driver keeps no times")

# Settings for Cldag.use_hostile_driver. A small cache makes small arrays take the paths of large ones.
HOSTILE_DEVICES = {
    "cpu": {"cache": 1 << 14},
    "gpu": {"gpu": 2, "align": 512, "cache": 1 << 14},
    "modest-gpu": {"gpu": 20, "align": 4096, "in_order": 1, "no_double": 1},
}


def noise(shape, dtype="f4", seed=0):
    """Repeatable data: floats from 0.5 to 1.5, or integers over their type's whole range."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if dtype.kind == "c":
        return np.asarray(generator.random(shape) + 1j * generator.random(shape) + 0.5, dtype)
    return np.asarray(generator.random(shape) + 0.5, dtype)


def assert_identical(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def assert_same(got, want, tolerance=1e-5):
    """Shape and type must match. Floats may be off by `tolerance` times the largest finite value wanted."""
    want = np.asarray(want)
    assert got.dtype == want.dtype, f"the type is {got.dtype}, not {want.dtype}"
    assert got.shape == want.shape, f"the shape is {got.shape}, not {want.shape}"
    if tolerance and want.dtype.kind in "fc":
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(got, want)


class Outputs(dict):
    """A run's arrays by name, with its --stats."""

    def __init__(self, arrays, stats):
        super().__init__(arrays)
        self.stats = stats


class Cldag:
    """Wherever a method takes a graph, that is a Path, a whole document, or what goes inside <graph>."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = {}  # added to the environment of every command

    def use_hostile_driver(self, **settings):
        """Later commands go through the driver in tests/hostile, whose header explains the settings."""
        self.env = {f"HOSTILE_{name.upper()}": str(value) for name, value in settings.items()}
        self.env["LD_PRELOAD"] = str(PROGRAM.with_name("hostile_driver.so"))

    def need_cpu(self):
        """Skips the test unless the device that commands take is a CPU."""
        if (
            next(d for d in json.loads(self.command("devices", "--json").stdout) if d["default"])["kind"]
            != "cpu"
        ):
            pytest.skip("needs a CPU")

    def write(self, name, content):
        """Puts text, bytes or an array (as .npy) in the folder and returns its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray | np.generic):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def graph(self, graph):
        """The name to pass for a graph. Text goes to graph.xml, and keeps its line numbers."""
        if isinstance(graph, Path):
            return graph
        return self.write("graph.xml", graph if "<graph" in graph else f"<graph>{graph}</graph>\n").name

    def bind(self, **values):
        """NAME=VALUE words; arrays are saved as NAME.npy first."""
        return [
            f"{name}={self.write(f'{name}.npy', value).name if isinstance(value, np.ndarray) else value}"
            for name, value in values.items()
        ]

    def command(self, *words, status=0, env=None, timeout=120):
        """Runs `cldag WORDS…` and returns the finished process. A `status` of None accepts any."""
        process = subprocess.run(
            [PROGRAM, *map(str, words)],
            cwd=self.folder,
            env=os.environ | self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
        if status == 0 and SMALL and (lack := DRIVER_LACKS.search(process.stderr)):
            pytest.skip(lack[0])
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{process.stderr}"
        assert status != 0 or not OCLGRIND_REPORT.search(process.stderr), process.stderr[:3000]
        return process

    def run(self, graph, /, *flags, outputs=None, **values):
        """Returns the `outputs` (a list of names), or else all that the graph declares."""
        graph = self.graph(graph)
        if outputs is None:
            outputs = [e.get("name") for e in ElementTree.parse(self.folder / graph).iterfind("output")]
        files = {name: self.folder / "results" / f"{name}.npy" for name in outputs}
        for file in files.values():
            file.unlink(missing_ok=True)
        self.command("run", graph, *self.bind(**values, **files), "--stats", "stats.json", *flags)
        stats = json.loads((self.folder / "stats.json").read_text())
        return Outputs({name: np.load(file) for name, file in files.items()}, stats)

    def plan(self, graph, /, *flags, **values):
        return json.loads(
            self.command("plan", self.graph(graph), *self.bind(**values), "--json", *flags).stdout
        )

    def error(self, graph, /, *flags, verb="check", status=2, **values):
        """The message of a command that must fail."""
        return self.command(verb, self.graph(graph), *self.bind(**values), *flags, status=status).stderr
