"""Runs random graphs optimised and under --reference, compares both with NumPy, and shrinks what fails."""

import math
import subprocess
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from harness import assert_same

from .arithmetic import TYPES
from .generate import Generator
from .model import evaluate

# Around the widths of vectors, tiles and work-groups.
EDGES = sorted({1, 2, 3, 5, 100, 300, 1000} | {2**k + d for k in range(3, 14) for d in (-1, 0, 1)})


@dataclass(eq=False)
class Case:
    """One graph at one size."""

    nodes: list
    outputs: list
    scope: dict  # the dimensions, and every node's array
    batched: bool  # the optimised run is the last item of a batch
    tight: bool = False  # the optimised run gets a quarter of the memory that its inputs and outputs take
    refused: bool = False  # and the engine said that this is too little
    given: frozenset = frozenset()  # nodes that shrinking has turned into inputs

    def needed(self):
        wanted = set(self.outputs)
        for node in reversed(self.nodes):
            if node in wanted and node not in self.given:
                wanted.update(node.reads)
        return [node for node in self.nodes if node in wanted]

    def inputs(self):
        return [node for node in self.needed() if not node.value or node in self.given]

    def sizes(self):
        return {name: value for name, value in self.scope.items() if isinstance(value, int)}

    def xml(self):
        inputs = self.inputs()
        lines = [f'<param name="{name}" type="int"/>' for name in self.sizes()]
        for node in self.needed():
            element = "input" if node in inputs else "output" if node in self.outputs else "buffer"
            lines += [node.declaration(element)] * (node.declared or element != "buffer")
            lines += [node.xml] * (element != "input")
        return "\n".join(lines)


def data(random, shape, dtype):
    """Mostly moderate values; now and then the whole range, or special values, which favour the ends."""
    generator, dtype = np.random.default_rng(random.getrandbits(32)), np.dtype(dtype)
    if dtype.kind == "f":
        values = generator.uniform(-20, 100, shape).astype(dtype)
        limits = np.finfo(dtype)
        specials = (np.nan, np.inf, -np.inf, 2.5, 0.0, -0.0, limits.max, limits.min, limits.tiny)
        for special in random.choices(specials, k=random.choice([0, 0, 0, 4, 30])):
            values.flat[random.choice([0, -1, *random.choices(range(values.size), k=4)])] = special
        return values
    limits, reach = np.iinfo(dtype), random.choice([10, 300, 2**62])
    return generator.integers(max(limits.min, -reach), min(limits.max, reach), shape, dtype)


def make_case(seed, variant, elements, doubles=True, only=(), tight=False):
    """The graph depends on `seed` alone; its sizes, of at most `elements`, and its data on `variant` too."""
    graph, random, scope = Generator(seed, doubles, only), Random(f"{seed} {variant}"), {}
    if len(graph.dimensions) > 1 and random.random() < 0.15:
        scope[graph.dimensions[-1]] = random.randint(2, 4)  # like colours
    elif len(graph.dimensions) > 1 and elements > 50_000 and random.random() < 0.2:
        scope[graph.dimensions[-1]] = width = random.choice([6, 8, 12, 16, 24, 33, 48])  # like a tall table
        scope[graph.dimensions[-2]] = min(random.choice([1024, 1500]), elements // width)
    elif len(graph.dimensions) > 2 and random.random() < 0.3:
        scope[graph.dimensions[0]] = random.randint(2, 4)  # like planes
    for name in [
        name for name in random.sample(graph.dimensions, len(graph.dimensions)) if name not in scope
    ]:
        fitting = [n for n in EDGES if n * math.prod(scope.values()) <= elements]
        last = len(scope) == len(graph.dimensions) - 1
        scope[name] = random.choice(fitting if last else fitting[: max(1, len(fitting) * 3 // 4)])
    for node in graph.nodes:
        if node.value:
            evaluate(node, scope)
        else:
            scope[node.name] = data(random, [scope[name] for name in node.shape], TYPES[node.type])
    computed, read = [node for node in graph.nodes if node.value], {r for n in graph.nodes for r in n.reads}
    outputs = [node for node in computed if node not in read or graph.chance(0.1)]
    return Case(graph.nodes, outputs, scope, batched=variant % 3 == 1 and not tight, tight=tight)


def run_batch(cldag, cases, values):
    """Every other input changes from item to item. Earlier items hold other data, which must leave no trace."""
    each = [node.name for case in cases for node in case.inputs()][::2]
    words = cldag.bind(**{name: value for name, value in values.items() if name not in each})
    for name in each:
        for item in range(4):
            cldag.write(f"{name}/{item}.npy", np.asarray(np.roll(values[name], 3 - item)))
        words += ["--each", f"{name}={name}/*.npy"]
    outputs = [node.name for case in cases for node in case.outputs]
    cldag.command("batch", "graph.xml", *words, *(f"{name}=results/{name}-{{stem}}.npy" for name in outputs))
    return {name: np.load(cldag.folder / "results" / f"{name}-3.npy") for name in outputs}


class Uncut(Exception):
    """The engine refused, as it may, to run in so little memory."""


def run_optimised(cldag, cases, xml, values):
    if cases[0].batched:
        return run_batch(cldag, cases, values)
    if not cases[0].tight:
        return cldag.run(xml, "--repeat", 2, **values)
    size = sum(case.scope[node.name].nbytes for case in cases for node in case.inputs() + case.outputs)
    try:
        return cldag.run(xml, "--memory", f"{max(size >> 12, 4)}K", **values)
    except AssertionError as error:
        if "cannot be cut" in str(error):
            raise Uncut from error
        raise


def fault(cldag, cases):
    """Runs the cases as one graph. Returns what is wrong and the case that it is wrong in, or None."""
    xml = "\n".join(case.xml() for case in cases)
    values = {node.name: case.scope[node.name] for case in cases for node in case.inputs()}
    values |= {name: size for case in cases for name, size in case.sizes().items()}
    how = "batch" if cases[0].batched else "optimised run"
    what, culprit = "--reference fails", None
    try:
        reference = cldag.run(xml, "--reference", **values)
        what = f"the {how} fails"
        optimised = run_optimised(cldag, cases, xml, values)
        for culprit in cases:
            predictable = all(node.predictable or node in culprit.given for node in culprit.needed())
            for node in culprit.outputs:
                what = f"{node.name} under --reference differs from NumPy"
                if predictable:
                    assert_same(reference[node.name], culprit.scope[node.name], node.tolerance)
                what = f"{node.name} in the {how} differs from --reference"
                assert_same(optimised[node.name], reference[node.name], node.tolerance)
    except Uncut:
        for case in cases:
            case.refused = True
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return f"{what}: {str(error)[:1500]}", culprit
    return None


def shrink(cldag, case):
    """Drops outputs, and turns nodes into inputs, for as long as the case still fails."""
    for node in case.nodes:
        if node.value and node in case.needed() and fault(cldag, [smaller := replace(case, outputs=[node])]):
            case = smaller
            break
    for node in reversed(case.nodes):
        if node.value and node not in case.outputs and node in case.needed():
            smaller = replace(case, given=case.given | {node})
            case = smaller if fault(cldag, [smaller]) else case
    return case


def report(cldag, cases):
    """None if all is well, or else the smallest failure found, whose files are left in the folder."""
    found = fault(cldag, cases)
    if not found:
        return None
    alone = next((case for case in cases if found[1] in (None, case) and fault(cldag, [case])), None)
    cases = [shrink(cldag, alone)] if alone else cases
    text, _ = fault(cldag, cases) or found
    words = [f"{name}={size}" for case in cases for name, size in case.sizes().items()]
    words += [f"{node.name}={node.name}.npy" for case in cases for node in case.inputs()]
    settings = "".join(f"{name}={value} " for name, value in cldag.env.items())
    graph = cases[0].xml() if alone else "(only with all these graphs together)"
    return f"{text}\n{graph}\ncd {cldag.folder} && {settings}cldag run graph.xml {' '.join(words)}"
