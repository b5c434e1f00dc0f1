"""What users read about the built-in nodes: the manual, its examples and the errors."""

import re

import pytest
from harness import ROOT

NODES = [
    "map",
    "reduce",
    "scan",
    "sort",
    "histogram",
    "scatter",
    "select",
    "random",
    "convolve",
    "median",
    "resize",
    "reshape",
]
NODES += ["label", "distance", "iir", "matmul", "fft"]


def test_the_reference_is_current(cldag):
    made = cldag.command("nodes", "--markdown").stdout
    assert (ROOT / "docs" / "nodes.md").read_text() == made, "run: cldag nodes --markdown > docs/nodes.md"


def test_every_node_is_listed(cldag):
    assert re.findall(r"^(\w+)  ", cldag.command("nodes").stdout.split("\n\n")[0], re.MULTILINE) == NODES
    assert "did you mean 'median'" in cldag.command("nodes", "meddian", status=2).stderr


@pytest.mark.parametrize("node", NODES)
def test_the_example_can_be_planned(cldag, node):
    example = cldag.command("nodes", node).stdout.split("Example:\n")[1]
    assert f"<{node} " in example
    names = set(re.findall(r"[a-z]", " ".join(re.findall(r'<input.*shape="(.*)"', example))))
    cldag.plan(example, **dict.fromkeys(names, 40))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('<reduce op="sum" in="a" axis="2"', "has no axis 2 in an array of rank 2"),
        ('<reduce op="sum" in="a" axis="1, -1"', "names axis 1 twice"),
        ('<reduce op="max" in="a[:0]"', "cannot take the max of no elements"),
        ('<reduce op="max" in="z"', "its elements are cfloat"),
        ('<reduce op="percentile" in="a"', "needs the percentiles"),
        ('<reduce op="percentile" q="101" in="a"', "'q' runs from 0 to 100"),
        ('<reduce op="sum" q="1" in="a"', "takes 'q' only with"),
        ('<scatter in="a" at="a" shape="3"', "needs integers in 'at'"),
        ('<select in="a" where="a[0]"', "must start with that of 'where'"),
        ('<label in="a" connectivity="8"', "it counts axes, not neighbours"),
        ('<distance in="a" sampling="1, 0"', "'sampling' must be above 0"),
        ('<iir in="a" sections="a"', "has sections of shape (3, 4)"),
        ('<scan in="a" axis="0" initial="a"', "this input needs float (4"),
        ('<scan in="a" axis="0, 1"', "works along one axis"),
        ('<sort in="a[0, 0]"', "its input is a scalar"),
        ('<histogram in="a" bins="0"', "cannot have 0 bins"),
        ('<histogram in="a" min="2" max="1"', "'min' above its 'max'"),
        ('<histogram in="a" weights="a[0]"', "weights of shape"),
        ("<random", "give it a 'shape'"),
        ('<random shape="-1"', "cannot have -1"),
        ('<convolve in="a" weights="a[0]"', "weights of rank 1 for an input of rank 2"),
        ('<convolve in="a" weights="a[:0]"', "has no weights"),
        ('<median in="a" size="3, 3, 3"', "3 sizes for 2 axes"),
        ('<median in="a" size="0"', "cannot have 0 in 'size'"),
        ('<median in="a" size="100000"', "make 'size' smaller"),
        ('<resize in="a"', "does not know the new size"),
        ('<resize in="a" shape="1, 2, 3"', "3 lengths for 2 axes"),
        ('<resize in="a[:0]" shape="2, 2"', "nothing to resize"),
        ('<matmul a="a" b="a"', "cannot multiply shapes (3, 4) and (3, 4)"),
        ('<fft in="z" real="yes"', "its elements are cfloat"),
        ('<fft in="z[:1]" real="yes" inverse="yes"', "no points to transform"),
    ],
)
def test_errors(cldag, node, message):
    inputs = '<input name="a" type="float" shape="3, 4"/> <input name="z" type="cfloat" shape="4"/>'
    text = cldag.error(f'{inputs} <output name="o"/>\n{node} out="o"/>')
    assert "graph.xml:2" in text
    assert message in text
