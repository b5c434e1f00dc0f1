#!/usr/bin/env python3
"""Reports how many real kernels cldag understands, on the graphs that `cldag new` writes for them.

The kernels are those of Debian's ufo-filters-data, darktable, python3-silx and python3-pyfai. Those that use a
barrier, an atomic or an image are left out, as are files that do not compile alone.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

PROGRAM = Path(os.environ.get("CLDAG", Path(__file__).resolve().parents[1] / "build" / "cldag")).absolute()
FOLDERS = (
    "usr/share/ufo",
    "usr/share/darktable/kernels",
    "usr/lib/python3/dist-packages/silx/resources/opencl",
    "usr/lib/python3/dist-packages/pyFAI/resources/openCL",
)
LEFT_OUT = re.compile(r"barrier|atom(ic)?_\w+|image[123]d\w*_t")
SCALARS = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "long": "i8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
UNDERSTOOD = "understood"
FEW_SEEDS, MANY_SEEDS = 4, 16  # the further ones also vary the small integer params


def call(folder: Path, *words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, *map(str, words)], cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )


def plain_kernels(file: Path) -> list[str]:
    """The kernels of a file that reach no barrier, atomic or image."""
    text = "".join(path.read_text(errors="replace") for path in [*file.parent.glob("*.h"), file])
    text = re.sub(r"//[^\n]*|/\*.*?\*/", " ", text, flags=re.DOTALL)
    words: dict[str, set[str]] = {}
    start = depth = 0
    for brace in re.finditer("[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            function, start = text[start : brace.end()], brace.end()
            if head := re.search(r"(\w+)\s*\([^(){}]*\)\s*{", function):
                words.setdefault(head[1], set()).update(
                    re.findall(r"\w+", function[max(head.start() - 99, 0) :])
                )
    plain = []
    for name in [name for name, used in words.items() if used & {"kernel", "__kernel"}]:
        reached = [name]
        for word in reached:
            reached += words.get(word, set()) - set(reached)
        plain += [] if any(map(LEFT_OUT.fullmatch, reached)) else [name]
    return plain


def find_defines(folder: Path, file: Path) -> list[str] | None:
    """The options of `cldag new`, with 16 for each macro that it asks for. None if the file still does not compile."""
    defines = ["-I", "."]
    (folder / "for_eclipse.h").touch()  # pyFAI and silx cut this #include out as they load a file
    while (answer := call(folder, "new", file, *defines)).returncode:
        wanted = [f"-D{name}=16" for name in re.findall(r"-D ([A-Z_0-9]+)=VALUE", answer.stderr)]
        if not set(wanted) - set(defines):
            return None
        defines += wanted
    return defines


def element_type(graph: ElementTree.Element, name: str) -> np.dtype[Any]:
    if (struct := graph.find(f"struct[@name='{name}']")) is not None:
        fields = [(field.attrib, element_type(graph, field.attrib["type"])) for field in struct]
        return np.dtype(
            [(it["name"], kind, int(it["count"]) if "count" in it else ()) for it, kind in fields]
        )
    sign, scalar, lanes = re.findall(r"(u?)([a-z]+)(\d*)", name)[0]
    return np.dtype((SCALARS[scalar].replace("i", sign or "i"), int(lanes) if lanes else ()))


def fill(data: NDArray[Any], generator: np.random.Generator, seed: int) -> None:
    """Integers are small enough to be indices. Of the further seeds, the even ones give faint floats, which pass
    under thresholds, and some others larger integers."""
    further = seed >= FEW_SEEDS
    for field in data.dtype.names or ():
        fill(data[field], generator, seed)
    if data.dtype.kind == "f":
        data[...] = generator.uniform(0.5 if seed == 0 or further else -0.5, 1.5, data.shape)
        data[...] *= generator.random(data.shape) ** 4 / 2 if further and seed % 2 == 0 else 1
    elif not data.dtype.names:
        most = 100 if further and seed % 4 == 1 else 2 if seed == 0 or further else 8
        data[...] = generator.integers(0, most, data.shape) * generator.integers(0, 2, data.shape)


def make_up(folder: Path, graph: ElementTree.Element, seed: int) -> list[str]:
    """Binds the inputs and params. Sizes are odd and all differ but for seed 0, which suits more kernels."""
    generator, words, plain = np.random.default_rng(seed), [], seed == 0
    is_square = plain or graph.find("kernel[@local]") is not None
    sizes: dict[str, int] = {}

    def size(name: str) -> int:
        if name.isdigit():
            return int(name)
        return sizes.setdefault(name, 65536 if "_count" in name else 64 if is_square else 77 - 6 * len(sizes))

    for element in graph.iterfind("input"):
        name, axes = element.attrib["name"], re.findall("[^,]+", element.attrib["shape"].replace(" ", ""))
        shape = [sum(math.prod(map(size, term.split("*"))) for term in axis.split("+")) for axis in axes]
        data = np.empty(shape, element_type(graph, element.attrib["type"]))
        fill(data, generator, seed)
        np.save(folder / f"{name}.npy", data)
        words.append(f"{name}={name}.npy")
    for element in [] if plain else graph.iterfind("param"):
        name = element.attrib["name"]
        if element.attrib["type"] == "float":
            words.append(f"{name}={1.3 * generator.random() ** 2 + 0.01:.3f}")
        elif element.attrib["default"] == "64":
            words.append(f"{name}={size(name)}")
        elif seed >= FEW_SEEDS:
            words.append(f"{name}={generator.integers(0, 4)}")
    return words


def objection(folder: Path, words: list[str]) -> str:
    """Why the kernel is launched as it is, if it is."""
    plan = call(folder, "plan", "graph.xml", *words)
    if plan.returncode:
        return "the starter graph is refused (" + " ".join(plan.stderr.splitlines()[:1]) + ")"
    return "".join(re.findall("is launched as it is: (.*)", plan.stdout))


def start_from_noise(folder: Path, graph: ElementTree.Element) -> None:
    """Rewrites the graph so that no output starts as zeros, and a store of 0 shows."""
    arguments = {
        arg.attrib["out"]: arg for arg in graph.iterfind("kernel/arg[@out]") if "in" not in arg.attrib
    }
    for output in graph.findall("output"):
        if (name := output.attrib["name"]) in arguments and "//" not in output.attrib["shape"]:
            arguments[name].attrib["in"] = f"{name}_start"
            graph.insert(
                list(graph).index(output),
                ElementTree.Element("input", output.attrib | {"name": f"{name}_start"}),
            )
    ElementTree.ElementTree(graph).write(folder / "graph.xml")


def stores_something(folder: Path, graph: ElementTree.Element, words: list[str]) -> bool:
    """Whether any output ends otherwise than it starts."""
    starts = {arg.attrib["out"]: arg.get("in") for arg in graph.iterfind("kernel/arg[@out]")}
    call(folder, "run", "graph.xml", *words, *(f"{name}={name}.raw" for name in starts))
    for name, start in starts.items():
        end = (folder / f"{name}.raw").read_bytes()
        if end != (np.load(folder / f"{start}.npy").tobytes() if start else bytes(len(end))):
            return True
    return False


def compare(folder: Path, graph: ElementTree.Element) -> str:
    """A launch that leaves its arrays, or changes none, shows nothing, so it gets other data."""
    trouble, agrees = "", False
    for turn, seed in enumerate([1, 0, 2, 3, 1, 0, *range(FEW_SEEDS, MANY_SEEDS)]):
        if turn == FEW_SEEDS:
            start_from_noise(folder, graph)
        words = make_up(folder, graph, seed)
        if turn != 1 and objection(folder, words):
            continue
        verdict = call(folder, "verify", "graph.xml", *words)
        trouble = "".join(verdict.stderr.splitlines()[:1])
        if "differ between" in trouble:
            return f"WRONG ({trouble})"
        if verdict.returncode == 0 and stores_something(folder, graph, words):
            return f"{UNDERSTOOD}, and agrees"
        agrees |= verdict.returncode == 0
    if agrees:
        return f"{UNDERSTOOD}, and agrees, but changes nothing"
    return f"{UNDERSTOOD}, but the made-up data does not suit it ({trouble})"


def judge(folder: Path, file: Path, defines: list[str], name: str, verify: bool) -> str:
    """UNDERSTOOD, or why not. It starts with WRONG if the results differ."""
    starter = call(folder, "new", file, "--entry", name, *defines)
    if starter.returncode:
        return ""
    (folder / "graph.xml").write_text(starter.stdout)
    graph = ElementTree.fromstring(starter.stdout)
    return objection(folder, make_up(folder, graph, 0)) or (compare(folder, graph) if verify else UNDERSTOOD)


def judge_file(file: Path, verify: bool) -> list[str]:
    names = plain_kernels(file)
    with tempfile.TemporaryDirectory() as folder:
        defines = find_defines(Path(folder), file) if names else []
        if defines is None:
            print(f"{file.name}: does not compile alone", flush=True)
            return []
        verdicts = {name: judge(Path(folder), file, defines, name, verify) for name in names}
    print("".join(f"{file.name} {name}: {it}\n" for name, it in verdicts.items() if it), end="", flush=True)
    return [verdict for verdict in verdicts.values() if verdict]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the files' paths")
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the packages are unpacked")
    parser.add_argument("--verify", action="store_true", help="run each beside its ordinary launch")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    files = sorted(file for folder in FOLDERS for file in (options.root / folder).absolute().rglob("*.cl"))
    files = [file for file in files if re.search(options.only, str(file))]
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = sum(pool.map(lambda file: judge_file(file, options.verify), files), [])
    if not verdicts:
        sys.exit("there are no kernels: run 'tools/setup corpus'")
    understood = sum(verdict.startswith(UNDERSTOOD) for verdict in verdicts)
    print(f"\n{understood} of {len(verdicts)} kernels are understood ({understood / len(verdicts):.0%})")
    for reason, count in Counter(verdict.split(" (")[0] for verdict in verdicts).most_common():
        print(f"{count:5} {reason}")
    return int(any(verdict.startswith("WRONG") for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
