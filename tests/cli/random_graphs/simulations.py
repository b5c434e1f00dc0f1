"""Kinds of loop that simulations and solvers are made of. Each takes the Generator, and adds a node to it."""

import itertools

from . import arithmetic as arith
from .arithmetic import python
from .model import INDICES, Node
from .programs import assign, whole

COUNTS = [2, 3, 4, 5, 8, 9, 16, 23, 70]


def add_loop(g, name, first, starts, writers, count, result=0):
    """A loop of floats. `starts` has each carry's start and shape, and `writers` a carry's number, a subscript
    and a term. The terms see carry i as NAMEu{i}, and its next value so far as NAMEv{i}."""

    def value(scope):
        states = [python(start).value(scope) for start, _ in starts]
        for step in range(python(str(count)).value(scope)):
            inner = scope | {f"{name}t": step} | {f"{name}u{i}": state for i, state in enumerate(states)}
            states = [state.copy() for state in states]
            inner |= {f"{name}v{i}": state for i, state in enumerate(states)}
            for carry, subscript, term in writers:
                assign(states[carry], subscript, term.value(inner), inner)
        return states[result]

    lines = [f'<repeat count="{count}" var="{name}t">']
    for i, (start, _) in enumerate(starts):
        final = f' final="{name}"' * (i == result)
        lines += [f'<carry name="{name}u{i}" init="{start}" next="{name}v{i}"{final}/>']
    lines += [
        Node(f"{name}v{i}", shape, None, type="float").declaration("buffer")
        for i, (_, shape) in enumerate(starts)
    ]
    lines += [f'<map out="{name}v{carry}{subscript}">{term.text}</map>' for carry, subscript, term in writers]
    g.add(Node(name, starts[result][1], value, "\n".join([*lines, "</repeat>"]), [first], "float"))


def mix(g, *texts):
    return arith.weighted_sum(g.random, [python(text) for text in texts])


def grown(g):
    """Floats with at least four points along each axis."""
    first = g.pick_full()
    indices = [python(index) for index in INDICES[-len(first.shape) :]]
    shape = tuple(f"({n}) + 3" for n in first.shape)
    return g.map(shape, arith.read(first.name, indices, "wrap"), [first], "wrap", "float")


def staggered(g):
    """Values on cells, and fluxes on the faces between them along some axes. The ends copy their neighbours."""
    first, name = grown(g), g.name()
    starts, writers, cells = [(first.name, first.shape)], [], f"{name}u0"
    axis = g.random.randrange(len(first.shape))
    n, before = f"({first.shape[axis]})", ":, " * axis
    faces = (*first.shape[:axis], f"{n} - 1", *first.shape[axis + 1 :])
    starts += [(f"{first.name}[{before}1:]", faces)]
    writers += [(1, "[:]", mix(g, f"{name}u1", f"{cells}[{before}1:]", f"{cells}[{before}:-1]"))]
    inside, flux = f"[{before}1:-1]", f"{name}v1"
    writers += [(0, inside, mix(g, cells + inside, f"{flux}[{before}1:]", f"{flux}[{before}:-1]"))]
    if g.chance(0.5):
        writers += [(0, f"[{before}0]", python(f"{name}v0[{before}1]"))]
    add_loop(g, name, first, starts, writers, g.random.choice(COUNTS))


def chequerboard(g):
    """Each class of points, by the evenness of their indices, is updated from the classes before it."""
    first, name = grown(g), g.name()
    shape, writers, inside = first.shape, [], ""
    for _ in shape:
        for strip in (f"[{inside}:1]", f"[{inside}-1:]"):
            writers += [(0, strip, python(f"{name}u0{strip}"))]
        inside += "1:-1, "

    def points(evens, axis=None, by=0):
        moves = [by * (i == axis) for i in range(len(shape))]
        spans = zip(shape, evens, moves, strict=True)
        return "[" + ", ".join(f"{1 + e + m}:({n}) - {1 - m}:2" for n, e, m in spans) + "]"

    for evens in sorted(itertools.product((0, 1), repeat=len(shape)), key=lambda evens: sum(evens) % 2):
        source = f"{name}{'uv'[sum(evens) % 2]}0"
        around = [source + points(evens, g.random.randrange(len(shape)), by) for by in (-1, 1)]
        writers += [(0, points(evens), mix(g, f"{name}u0{points(evens)}", *around))]
    add_loop(g, name, first, [(first.name, shape)], writers, g.random.choice(COUNTS))


def leapfrog(g):
    """A wave: one carry keeps the other's last value. A far read keeps its steps from sharing a window."""
    first, name = g.floats(g.pick_full()), g.name()
    now = f"{name}u0"
    far = [f"{now}[::-1]", f"{now}[0]", f"{first.name}[{name}t % ({first.shape[0]})]"]
    writers = [(0, "[:]", mix(g, now, f"{name}u1", *g.random.sample(far, 2))), (1, "[:]", python(now))]
    add_loop(
        g,
        name,
        first,
        [(first.name, first.shape)] * 2,
        writers,
        g.random.choice(COUNTS),
        g.random.randrange(2),
    )


def pivot(g):
    """Each step combines every point with those in one row and one column, as elimination does."""
    first, name = g.floats(g.pick_full()), g.name()
    now, t, last = f"{name}u0", f"{name}t", ":, " * (len(first.shape) - 1)
    count = f"min(min({first.shape[0]}, {first.shape[-1]}), {g.random.choice(COUNTS)})"
    writers = [(0, "[:]", mix(g, now, f"{now}[{t}]", f"{now}[{last}{t}:{t} + 1]"))]
    add_loop(g, name, first, [(first.name, first.shape)], writers, count)


def crosswise(g):
    """Sums down the columns, of rows that a reduction along them has weighted."""
    first = whole(g, g.pick_full())
    along = g.reduce(first, g.random.choice(["max", "min"]), len(first.shape) - 1, True)
    weighted = g.map(
        first.shape, arith.add(python(first.name), python(along.name)), [first, along], dtype="float"
    )
    g.reduce(weighted, "sum", 0, False)


KINDS = [staggered, chequerboard, leapfrog, pivot, crosswise]
