#!/usr/bin/env python3
"""Reports how many real kernels cldag understands, on the graphs that `cldag new` writes for them.

The kernels are those of Debian's ufo-filters-data, darktable, python3-silx and python3-pyfai. Those that use a
barrier, an atomic or an image are left out, as are files that do not compile alone.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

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


def bind_inputs(folder: Path, graph: ElementTree.Element) -> list[str]:
    """Small data, whose integers are fit to be indices. Structs are all zeros."""
    generator, words = np.random.default_rng(0), []
    for element in graph.iterfind("input"):
        axes = element.attrib["shape"].split(",") if element.attrib["shape"] else []
        sizes = [
            re.sub(r"[A-Za-z_]\w*", lambda name: "65536" if "_count" in name[0] else "64", a) for a in axes
        ]
        shape = [sum(int(np.prod([int(n) for n in term.split("*")])) for term in s.split("+")) for s in sizes]
        name, kind = element.attrib["name"], re.fullmatch(r"(u?)([a-z]+)(\d*)", element.attrib["type"])
        if not kind or kind[2] not in SCALARS:
            return []
        dtype = SCALARS[kind[2]].replace("i", kind[1] or "i")
        shape += [int(kind[3])] if kind[3] else []
        data = generator.uniform(0.5, 1.5 if "f" in dtype else 8, shape)
        np.save(folder / f"{name}.npy", data.astype(dtype))
        words.append(f"{name}={name}.npy")
    return words


def judge(folder: Path, file: Path, defines: list[str], name: str, verify: bool) -> str:
    """UNDERSTOOD, or why not. It starts with WRONG if the results differ."""
    starter = call(folder, "new", file, "--entry", name, *defines)
    if starter.returncode:
        return ""
    (folder / "graph.xml").write_text(starter.stdout)
    inputs = bind_inputs(folder, ElementTree.fromstring(starter.stdout))
    plan = call(folder, "plan", "graph.xml", *inputs)
    if plan.returncode:
        return "the starter graph is refused (" + " ".join(plan.stderr.splitlines()[:1]) + ")"
    if refusal := re.search("is launched as it is: (.*)", plan.stdout):
        return refusal[1]
    if not verify:
        return UNDERSTOOD
    verdict = call(folder, "verify", "graph.xml", *inputs)
    if "differ between" in verdict.stderr:
        return "WRONG (" + verdict.stderr.splitlines()[0] + ")"
    return f"{UNDERSTOOD}, " + (
        "but the made-up data does not suit it" if verdict.returncode else "and agrees"
    )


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
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the packages are unpacked")
    parser.add_argument("--verify", action="store_true", help="run each beside its ordinary launch")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    files = sorted(file for folder in FOLDERS for file in (options.root / folder).absolute().rglob("*.cl"))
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
