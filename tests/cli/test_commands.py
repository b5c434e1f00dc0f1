"""The command line itself: options, statuses, printing, and what is refused before a run."""

import json
import re
import subprocess

import numpy as np
import pytest
from harness import PROGRAM, ROOT, assert_same

DOUBLE = """<input name="a" type="float" shape="n"/> <output name="o"/> <output name="p"/>
  <map out="o">2 * a</map> <map out="p">a + 1</map>"""
A = np.arange(3, dtype="f4")


def test_the_manual_and_completion_know_every_command_and_option(cldag):
    manual = (ROOT / "tools/cli/cldag.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+)  ", cldag.command("--help").stdout, re.MULTILINE)
    assert {"run", "batch", "verify"} <= set(commands)
    for command in commands:
        assert f"\n.B {command}" in manual
        for option in re.findall(
            r"^  (?:-\w, )?(--[a-z-]+)", cldag.command(command, "--help").stdout, re.MULTILINE
        ):
            assert option in manual

    def complete(*words):
        script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"
            COMP_POINT=${#COMP_LINE}; _cldag "$1"; echo "${COMPREPLY[@]}" """
        shell = ["bash", "-c", script, ROOT / "tools/cli/completion.bash", PROGRAM, *words]
        return subprocess.check_output(shell, cwd=cldag.folder, text=True).split()

    assert complete("") == commands
    assert complete("run", "--ref") == ["--reference"]
    assert complete("run", cldag.graph(DOUBLE), "") == ["a=", "o=", "p="]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "Usage"),
        ("rnu", 2, "not a command"),
        ("graph.xml", 2, "cldag run graph.xml"),
        ("run", 2, "no graph"),
        ("run absent.xml", 2, "absent.xml"),
        ("run graph.xml a=a.npy --fast", 2, "--fast"),
        ("run graph.xml a=a.npy --repeat 0", 2, "least is 1"),
        ("run graph.xml a.npy", 2, "NAME=VALUE"),
        ("run graph.xml a=", 2, "nothing follows"),
        ("run graph.xml a=a.npy a=a.npy", 2, "twice"),
        ("batch graph.xml --manifest a.csv --manifest b.csv", 2, "--manifest is given twice"),
        ("batch graph.xml --each a=*.npy --shard 0/2 --shard 1/2", 2, "--shard is given twice"),
        ("run graph.xml n=3", 2, "a=FILE"),
        ("run graph.xml a=a.npy --device nonesuch", 2, "no OpenCL device matches"),
        ("run graph.xml a=absent.npy", 1, "absent.npy"),
        ("run graph.xml a=a.npy n=4", 1, "a.npy"),
        ("run graph.xml a=a.npy o=a.npy", 2, "would replace input 'a'"),
        ("run graph.xml a=a.npy o=link.npy", 2, "would replace input 'a'"),
        ("run graph.xml a=a.npy o=new/../a.npy", 2, "would replace input 'a'"),
        ("run graph.xml a=a.npy o=x.npy p=./x.npy", 2, "would replace output 'o'"),
        ("run graph.xml a=a.npy o=x.npy --stats graph.xml", 2, "would replace the source"),
        ("run graph.xml a=a.npy --stats s.json --trace ./s.json", 2, "another option's file"),
        ("run graph.xml a=a.npy o=x.npy p=p.png", 2, "p.png"),
        ("run graph.xml a=a.npy o=x.npy p=a.npy/p.npy", 1, "not a folder"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(cldag, words, status, message):
    cldag.graph(DOUBLE)
    (cldag.folder / "link.npy").symlink_to(cldag.write("a.npy", A))
    before = {path: path.read_bytes() for path in cldag.folder.iterdir()}
    assert message in cldag.command(*words.split(), status=status).stderr
    assert {path: path.read_bytes() for path in cldag.folder.iterdir()} == before


def test_outputs_without_a_file_are_printed(cldag):
    graph = cldag.graph(DOUBLE)
    printed = cldag.command("run", graph, *cldag.bind(a=A), "o=new/folder/o.npy").stdout
    assert re.fullmatch(r"p: float \(3\)\n\[1,? 2,? 3\]\n", printed)
    assert_same(np.load(cldag.folder / "new/folder/o.npy"), 2 * A)
    assert len(cldag.command("run", graph, *cldag.bind(a=np.zeros(100_000, "f4"))).stdout) < 500


def test_names_made_by_a_for_can_be_bound(cldag):
    graph = """<for var="i" from="0" to="2"><input name="a{i}" type="float" shape="n"/> <output name="o{i}"/>
      <map out="o{i}">2 * a{i}</map></for>"""
    printed = cldag.command("run", cldag.graph(graph), *cldag.bind(a0=A, a1=A + 1), "o1=o1.npy").stdout
    assert printed.startswith("o0: float (3)")
    assert_same(np.load(cldag.folder / "o1.npy"), 2 * A + 2)
    assert "no output 'o2'" in cldag.error(graph, verb="run", a0=A, a1=A, o2="o2.npy")


def test_devices_can_be_chosen_by_index_kind_and_name(cldag):
    default = next(d for d in json.loads(cldag.command("devices", "--json").stdout) if d["default"])
    assert default["name"] in cldag.command("devices").stdout
    for choice in (default["index"], default["kind"], default["name"][1:-1].upper()):
        assert cldag.run(DOUBLE, "--device", choice, a=A).stats["device"] == default["name"]


def test_check_needs_neither_sizes_nor_a_device(cldag):
    assert "assumed n=" in cldag.command("check", cldag.graph(DOUBLE)).stdout
    cldag.env["OCL_ICD_VENDORS"] = str(cldag.write("vendors/none", "").parent)
    if cldag.command("devices", status=None).returncode == 0:
        pytest.skip("this driver does not go through the ICD loader")
    assert "no OpenCL device" in cldag.command("check", cldag.graph(DOUBLE)).stdout
    assert "graph.xml:2" in cldag.error(DOUBLE.replace("2 * a", "2 * b"))
    assert "no OpenCL device" in cldag.error(DOUBLE, verb="run", status=1, a=A)


@pytest.mark.parametrize(
    "words", ["run graph.xml a=a.npy", "batch graph.xml --each a=a.npy", "batch graph.xml --each a=bad.npy"]
)
def test_no_file_of_the_graph_is_replaced(cldag, words):
    cldag.graph("""<input name="a" type="float" shape="n"/> <output name="o"/>
      <kernel src="k.cl" entry="k" global="n"><arg name="x" in="a" out="o"/></kernel>""")
    cldag.write("k.cl", '#include "k.h"\nkernel void k(global float *x) {}')
    cldag.write("k.h", "")
    cldag.write("a.npy", A)
    cldag.write("bad.npy", "")
    for file in ("graph.xml", "k.cl", "k.h"):
        assert "would replace" in cldag.command(*words.split(), "--trace", file, status=2).stderr


def test_links_lead_to_new_files_and_to_descriptors(cldag):
    words = ("run", cldag.graph(DOUBLE), *cldag.bind(a=A), "o=o.npy")
    (cldag.folder / "link.npy").symlink_to("o.npy")
    assert "would replace output 'o'" in cldag.command(*words, "p=link.npy", status=2).stderr
    (cldag.folder / "stdout").symlink_to("/proc/self/fd/1")
    assert json.loads(cldag.command(*words, "p=p.npy", "--stats=stdout").stdout)["launches"] > 0
    assert (cldag.folder / "stdout").is_symlink()


@pytest.mark.parametrize("verb", ["run", "plan", "check", "verify"])
def test_a_device_that_is_not_there_is_named(cldag, verb):
    outputs = {"o": "o.npy"} if verb == "run" else {}
    assert "matches 'abacus'" in cldag.error(DOUBLE, "--device", "abacus", verb=verb, a=A, **outputs)
