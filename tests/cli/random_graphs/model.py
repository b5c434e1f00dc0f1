"""What a random graph is made of: nodes that know both their XML and their value."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from . import arithmetic as arith
from .arithmetic import TYPES, python

BORDERS = ["clamp", "zero", "wrap", "reflect", "mirror"]
INDICES = ["z", "y", "x"]


@dataclass(eq=False)
class Node:
    name: str
    shape: tuple  # of expressions over the dimensions
    value: Callable | None  # from the names in scope to its array; None for an input
    xml: str = ""
    reads: list = field(default_factory=list)
    type: str = ""
    declared: bool = True  # or else the engine must infer its type and shape
    tolerance: float = 0  # nothing reads a node that has one
    predictable: bool = True  # `value` gives what the device must

    def declaration(self, element):
        attributes = f' type="{self.type}" shape="{", ".join(self.shape)}"'
        return f'<{element} name="{self.name}"{attributes if self.declared or element == "input" else ""}/>'


def extents(shape, scope):
    return tuple(int(python(extent).value(scope)) for extent in shape)


def with_indices(shape, scope):
    grids = np.indices(extents(shape, scope), "i4", sparse=True)
    return scope | dict(zip(INDICES[-len(shape) :], grids, strict=True))


def evaluate(node, scope):
    """Adds the node's array to the scope."""
    with np.errstate(all="ignore"):
        value = node.value(scope)
        scope[node.name] = arith.stored(np.broadcast_to(value, extents(node.shape, scope)), TYPES[node.type])


@dataclass
class Loop:
    name: str
    step: str
    count: int
    last: int | None  # the step after which `until` holds
    logs: bool  # it gives the first row of each step, and not the last value
    inits: list
    carries: list
    nexts: list
    body: list

    def value(self, scope):
        state = [scope[init.name] for init in self.inits]
        log = np.zeros((self.count, *state[0].shape[1:]), state[0].dtype)
        for t in range(self.count if self.last is None else min(self.count, self.last + 1)):
            inner = scope | {self.step: np.int32(t)}
            inner |= {carry.name: array for carry, array in zip(self.carries, state, strict=True)}
            for node in self.body:
                evaluate(node, inner)
            state = [inner[node.name] for node in self.nexts]
            log[t] = state[0][0]
        return log if self.logs else state[0]

    def xml(self):
        until = "" if self.last is None else f' until="{self.name}u" steps="{self.name}n"'
        lines = [f'<repeat count="{self.count}" var="{self.step}"{until}>']
        for carry, init, after in zip(self.carries, self.inits, self.nexts, strict=True):
            final = f' final="{self.name}"' if carry is self.carries[0] and not self.logs else ""
            lines.append(f'<carry name="{carry.name}" init="{init.name}" next="{after.name}"{final}/>')
        lines += [node.declaration("buffer") * node.declared + node.xml for node in self.body]
        if until:
            lines.append(f'<map out="{self.name}u">{self.step} >= {self.last}</map>')
        if self.logs:
            lines.append(f'<map out="{self.name}[{self.step}]">{self.nexts[0].name}[0]</map>')
        return "\n".join([*lines, "</repeat>"])

    def node(self, reads):
        first, predictable = self.inits[0], all(node.predictable for node in self.body)
        shape = (str(self.count), *first.shape[1:]) if self.logs else first.shape
        return Node(self.name, shape, self.value, self.xml(), reads, first.type, predictable=predictable)
