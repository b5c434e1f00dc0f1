"""Kinds of node that whole programs are made of: slices, rims, recurrences, tables, sums, steps and images.

Each takes the Generator, and adds a node to it.
"""

import itertools
import math

import numpy as np

from . import arithmetic as arith
from .arithmetic import TYPES, python
from .model import BORDERS, INDICES, Node, with_indices

REDUCTIONS = ["sum", "sum", "min", "max", "argmax"]


def rims(g, shape):
    """A width for each axis, on some of them none, that leaves an interior whatever the size."""
    reach = g.random.choice([1, 1, 2])
    return [f"min({reach}, (({n}) - 1) // 2)" if g.chance(0.8) else "0" for n in shape]


def moved(shape, widths, signs):
    """The subscript of the interior, moved by a rim's width along each axis that has a sign."""
    spans = zip(shape, widths, signs, strict=True)
    return "[" + ", ".join(f"{1 + s} * {r}:({n}) - {1 - s} * {r}" for n, r, s in spans) + "]"


def sliced_stencil(g, names, shape, widths):
    signs = [[g.random.randint(-1, 1) for _ in shape] for _ in range(g.random.randint(2, 5))]
    names = [names[0], *g.random.choices(names, k=len(signs) - 1)]
    taps = [python(name + moved(shape, widths, each)) for name, each in zip(names, signs, strict=True)]
    return arith.weighted_sum(g.random, taps)


def assign(array, subscript, value, scope):
    array[eval(f"s_{subscript}", {"s_": np.s_}, scope)] = arith.stored(value, array.dtype)


def whole(g, node):
    return g.map(node.shape, arith.whole_numbers(python(node.name)), [node], dtype="float")


def slices(g):
    first = g.pick_full()
    other, widths = g.pick_like(first), rims(g, first.shape)
    shape = tuple(f"({n}) - 2 * {r}" for n, r in zip(first.shape, widths, strict=True))
    g.map(shape, sliced_stencil(g, [first.name, other.name], first.shape, widths), [first, other])


def rim_loop(g, partial=False, periodic=False):
    """A loop that writes an interior. The rim is left to the carry, or written in strips from the old value.

    If `periodic`, that is the value at the far side of the interior.
    """
    first = g.pick_full()
    other, name, shape, widths = g.pick_like(first), g.name(), first.shape, rims(g, first.shape)
    now, after, count = f"{name}u", f"{name}v", g.random.choice([1, 2, 3, 4, 7, 8, 9, 17])
    writers = {
        moved(shape, widths, [0] * len(shape)): sliced_stencil(g, [now, now, other.name], shape, widths)
    }
    inside = ""
    for n, r in zip(shape, widths, strict=True):
        far = {
            f"[{inside}:{r}]": f"[{inside}({n}) - 2 * {r}:({n}) - {r}]",
            f"[{inside}({n}) - {r}:]": f"[{inside}{r}:2 * {r}]",
        }
        for strip in far if r != "0" else ():
            if not partial or g.chance(0.2):
                kept = python(now + (far[strip] if periodic and g.chance(0.8) else strip))
                writers[strip] = kept if g.chance(0.8) else arith.add(kept, arith.literal(1))
        inside += f"{r}:({n}) - {r}, "

    def value(scope):
        state = scope[first.name]
        for _ in range(count):
            inner, state = scope | {now: state}, state.copy()
            for subscript, term in writers.items():
                assign(state, subscript, term.value(inner), scope)
        return state

    lines = [
        f'<repeat count="{count}"><carry name="{now}" init="{first.name}" next="{after}" final="{name}"/>'
    ]
    lines += [Node(after, shape, None, type=first.type).declaration("buffer")]
    lines += [f'<map out="{after}{subscript}">{term.text}</map>' for subscript, term in writers.items()]
    g.add(Node(name, shape, value, "\n".join([*lines, "</repeat>"]), [first, other], first.type))


def periodic_rim_loop(g):
    rim_loop(g, periodic=True)


def partial_carry(g):
    rim_loop(g, partial=True)


def sweep(g, in_place=False):
    """A loop along an axis, either way, that carries one plane: only its last value is kept, or all of them.

    `in_place`, the whole array is carried and each step rewrites one plane of it.
    """
    first, name = g.floats(g.pick_full()), g.name()
    axis = g.random.choice([0, g.random.randrange(len(first.shape))])
    n, before, t, now, after = f"({first.shape[axis]})", ":, " * axis, f"{name}t", f"{name}u", f"{name}v"
    count, keeps_all = f"min({n}, 150)", in_place or g.chance(0.5)
    plane = f"[{before}{g.random.choice([t, f'{count} - 1 - {t}'])}]"
    old, new = python(f"{now}[{before}0]" if in_place else now), python(first.name + plane)
    steps = [arith.weighted_sum(g.random, [old, new]), arith.apply("max({}, {})", np.maximum, old, new)]
    term = g.random.choice([*steps, arith.add(old, arith.whole_numbers(new))])
    start = f"{first.name}[{before}{f':{count}' if in_place else 0}]"
    shape = (*first.shape[:axis], *[count] * keeps_all, *first.shape[axis + 1 :])

    def value(scope):
        state, planes = (
            python(start).value(scope),
            python(f"{first.name}[{before}:{count}]").value(scope).copy(),
        )
        for step in range(planes.shape[axis]):
            inner = scope | {t: step, now: planes if in_place else state}
            state = term.value(inner)
            assign(planes, plane, state, inner)
        return planes if keeps_all else state

    final = f' final="{name}"' * (in_place or not keeps_all)
    lines = [f'<repeat count="{count}" var="{t}"><carry name="{now}" init="{start}" next="{after}"{final}/>']
    lines += [Node(after, shape, None, type="float").declaration("buffer")] * in_place
    lines += [f'<map out="{after}{plane * in_place}">{term.text}</map>']
    lines += [f'<map out="{name}{plane}">{after}</map>'] * (not final)
    g.add(Node(name, shape, value, "\n".join([*lines, "</repeat>"]), [first], "float"))


def frames(g):
    """A loop over the planes of an array, which reduces each. It may also carry a total of the results."""
    first, name = whole(g, g.pick_full()), g.name()
    axis, op = g.random.choice([0, g.random.randrange(len(first.shape))]), g.random.choice(["min", "max"])
    before, t, count, carries = ":, " * axis, f"{name}t", f"min({first.shape[axis]}, 90)", g.chance(0.5)
    plane = f"[{before}{g.random.choice([t, f'{count} - 1 - {t}'])}]"
    read = g.random.choice([plane, f"[{before}{t} * {t} % {count}]"])
    shape = (*first.shape[:axis], count, *first.shape[axis + 1 :])

    def value(scope):
        planes, total = python(f"{first.name}[{before}:{count}]").value(scope).copy(), np.float32(0)
        for step in range(planes.shape[axis]):
            inner = scope | {t: step}
            frame = python(first.name + read).value(inner) + np.float32(step)
            total = (total if carries else 0) + getattr(np, op)(frame)
            assign(planes, plane, frame - total, inner)
        return planes

    lines = [f'<map out="{name}z">0.0</map>'] * carries + [f'<repeat count="{count}" var="{t}">']
    lines += [f'<carry name="{name}u" init="{name}z" next="{name}v"/>'] * carries
    lines += [
        f'<map out="{name}f">{first.name}{read} + {t}</map><reduce op="{op}" in="{name}f" out="{name}m"/>'
    ]
    lines += [f'<map out="{name}v">{f"{name}u + " * carries}{name}m</map>']
    lines += [f'<map out="{name}{plane}">{name}f - {name}v</map></repeat>']
    g.add(Node(name, shape, value, "\n".join(lines), [first], "float"))


def sweep_in_place(g):
    sweep(g, in_place=True)


def repeated_sweeps(g):
    """A loop whose step is one or two sweeps along an axis, each through the array that the last has left."""
    first, name, steps = g.floats(g.pick_full()), g.name(), g.random.randint(2, 9)
    axis = g.random.choice([0, g.random.randrange(len(first.shape))])
    count, before = f"min({first.shape[axis]}, 40)", ":, " * axis
    shape = (*first.shape[:axis], count, *first.shape[axis + 1 :])
    start, places = f"{first.name}[{before}:{count}]", [f"{name}j", f"{count} - 1 - {name}j"]
    sweeps, lines = [], []
    for k in range(g.random.randint(1, 2)):
        source, result, state = f"{name}u{k}", f"{name}u{k + 1}", f"{name}s{k}"
        place, *taps = (f"[{before}{g.random.choice(places)}]" for _ in range(3))
        parts = [python(state), python(source + taps[0]), python(start + taps[1])]
        term = arith.weighted_sum(g.random, parts)
        sweeps.append((source, result, state, place, term))
        lines += [
            Node(result, shape, None, type="float").declaration("buffer"),
            f'<repeat count="{count}" var="{name}j">',
            f'<carry name="{state}" init="{source}[{before}0]" next="{state}v"/>',
            f'<map out="{state}v">{term.text}</map><map out="{result}{place}">{state}v</map></repeat>',
        ]

    def value(scope):
        array = python(start).value(scope)
        for source, _, state, place, term in sweeps * steps:
            inner = scope | {source: array, state: np.take(array, 0, axis)}
            array = np.empty_like(array)
            for inner[f"{name}j"] in range(array.shape[axis]):
                inner[state] = term.value(inner)
                assign(array, place, inner[state], inner)
        return array

    carry = f'<carry name="{name}u0" init="{start}" next="{name}u{len(sweeps)}" final="{name}"/>'
    xml = "\n".join([f'<repeat count="{steps}">', carry, *lines, "</repeat>"])
    g.add(Node(name, shape, value, xml, [first], "float"))


def centring(g, array=None):
    """Rounds that reduce along any axis but the first, and mix the result back in."""
    array = array or g.pick_full()
    for _ in range(g.random.randint(1, 3)):
        axis, op = g.random.randrange(len(array.shape)) or len(array.shape) - 1, g.random.choice(REDUCTIONS)
        source = array
        if op == "sum":
            source = g.map(array.shape, arith.whole_numbers(python(array.name)), [array], dtype="float")
        reduced = g.reduce(source, op, axis, keep=True)
        parts = [python(array.name), python(reduced.name)]
        if g.step and g.chance(0.4):
            parts.append(python(f"{array.name}[{':, ' * axis}{g.step} % ({array.shape[axis]}), None]"))
        term = arith.weighted_sum(g.random, parts)
        array = g.map(array.shape, term, [array, reduced], dtype="float")
    return array


def centring_loop(g):
    if not g.step:
        g.loop(centring)


def table(g):
    """Taps whose offsets and weights are in constant tables, gathered along a new axis and reduced."""
    first, name, taps = whole(g, g.pick_full()), g.name(), g.random.choice([2, 3, 5, 9])
    indices, border, op = (
        INDICES[-len(first.shape) :],
        g.random.choice(BORDERS),
        g.random.choice(["sum", "max"]),
    )
    tables = {name + key: np.int32(g.random.choices(range(-2, 3), k=taps)) for key in [*indices, "w"]}
    tap = arith.read(first.name, [python(f"{index} - {name}{index}[q]") for index in indices], border)
    term = arith.multiply(tap, python(f"{name}w[q]"))

    def value(scope):
        inner = with_indices(first.shape, scope) | tables
        return getattr(np, op)([term.value(inner | {"q": q}) for q in range(taps)], 0)

    lines = [
        f'<const name="{key}" type="int">{" ".join(map(str, row))}</const>' for key, row in tables.items()
    ]
    axes = f'index="q, {", ".join(indices)}" shape="{taps}, {", ".join(first.shape)}"'
    lines += [f'<map out="{name}s" {axes} border="{border}">{term.text}</map>']
    lines += [f'<reduce op="{op}" axis="0" in="{name}s" out="{name}"/>']
    g.add(Node(name, first.shape, value, "\n".join(lines), [first], "float"))


def reduced_stencil(g):
    """As a step of an iterative solver: a stencil, a reduction of it, and an update by both."""
    smooth = whole(g, g.stencil())
    axis = g.random.choice([None, None, *range(len(smooth.shape))])
    total = g.reduce(smooth, g.random.choice(["sum", "sum", "max"]), axis, keep=True)
    g.map(smooth.shape, g.expression([python(smooth.name), python(total.name)]), [smooth, total])


def index_sum(g):
    """A sum or an extreme over a window, whose end may move with an index."""
    first, op, border = (
        whole(g, g.pick_full()),
        g.random.choice(["sum", "sum", "min", "max"]),
        g.random.choice(BORDERS),
    )
    indices = INDICES[-len(first.shape) :]
    moving = g.random.sample(indices, g.random.randint(1, min(2, len(indices))))
    spans = {f"k{index}": range(-g.random.randint(0, 3), g.random.choice([1, 2, 3, 12])) for index in moving}
    ends = {
        k: f"{span.stop}" + f" - {g.random.choice(indices)} % 3" * g.chance(0.3) for k, span in spans.items()
    }
    tap = arith.read(
        first.name, [python(index + f" + k{index}" * (index in moving)) for index in indices], border
    )
    term = (
        arith.multiply(tap, arith.read(first.name, list(map(python, indices)), border))
        if g.chance(0.5)
        else tap
    )
    join, empty = {"sum": (np.add, 0), "min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}[op]

    def value(scope):
        total = np.float32(empty)
        for ks in itertools.product(*spans.values()):
            inner, inside = scope | dict(zip(spans, ks, strict=True)), True
            for k, end in ends.items():
                inside = inside & python(f"{k} < {end}").value(inner)
            total = np.where(inside, join(total, term.value(inner)), total)
        return total

    clauses = " ".join(f"for {k} in range({span.start}, {ends[k]})" for k, span in spans.items())
    g.map(first.shape, arith.Term(f"{op}({term.text} {clauses})", value), [first], border)


def integer_window(g):
    """Sums of bytes over a window, twice over, and a test of them."""
    first, border = g.pick_full(), g.random.choice(BORDERS)
    last = g.map(
        first.shape,
        arith.whole_numbers(python(first.name)),
        [first],
        dtype=g.random.choice(["uchar", "char", "short"]),
    )
    indices = INDICES[-len(first.shape) :]
    for _ in range(2):
        spans = {
            f"k{index}": range(-g.random.randint(0, 2), g.random.randint(1, 4)) for index in indices[-2:]
        }
        tap = arith.read(
            last.name, [python(index + f" + k{index}" * (f"k{index}" in spans)) for index in indices], border
        )

        def value(scope, tap=tap, spans=spans):
            places = itertools.product(*spans.values())
            return sum(tap.value(scope | dict(zip(spans, ks, strict=True))).astype("i8") for ks in places)

        clauses = " ".join(f"for {k} in range({span.start}, {span.stop})" for k, span in spans.items())
        last = g.map(
            first.shape, arith.Term(f"sum({tap.text} {clauses})", value), [last], border, dtype="long"
        )


def resample(g):
    """Interpolation at quarters of an element, which rounds nothing: once, or summed along a slanting line."""
    first, border = whole(g, g.pick_full()), g.random.choice(BORDERS)
    indices, turns = INDICES[-len(first.shape) :], g.random.choice([1, 1, 5, 40])
    slopes = [0.5, 0.5, 0.25, 0.75, 1, -0.75, 1.25]
    places = [
        f"{index} * {g.random.choice(slopes)} + {g.random.randint(-9, 9) / 4}"
        + f" + {g.random.choice(indices)} * 0.25" * g.chance(0.2)
        + f" - k * {g.random.choice(slopes)}" * (turns > 1)
        if g.chance(0.8)
        else index
        for index in indices
    ]

    def value(scope):
        total = 0
        for k in range(turns):
            at = [python(place).value(scope | {"k": k}) for place in places]
            for corner in itertools.product(*[(0,) if place in indices else (0, 1) for place in places]):
                taps = {
                    f"at{i}": np.floor(p).astype("i4") + up
                    for i, (p, up) in enumerate(zip(at, corner, strict=True))
                }
                weight = math.prod(p % 1 if up else 1 - p % 1 for p, up in zip(at, corner, strict=True))
                total = total + weight * arith.read(first.name, list(map(python, taps)), border).value(
                    scope | taps
                )
        return np.float32(total)

    text = f"sample({first.name}, {', '.join(places)})"
    g.map(
        first.shape,
        arith.Term(f"sum({text} for k in range({turns}))" if turns > 1 else text, value),
        [first],
        border,
    )


def running_sum(g):
    """A scan, a map of it, and perhaps a reduction along the same axis."""
    first, name = whole(g, g.pick_full()), g.name()
    axis = g.random.choice([0, g.random.randrange(len(first.shape))])
    xml = f'<scan in="{first.name}" axis="{axis}" out="{name}"/>'
    sums = whole(
        g,
        g.add(
            Node(name, first.shape, lambda scope: np.cumsum(scope[first.name], axis), xml, [first], "float")
        ),
    )
    if g.chance(0.7):
        g.reduce(sums, g.random.choice(["sum", "min", "max"]), axis, keep=False)


def products(g):
    """Of a few columns with each other, reduced over all the rows."""
    first, name = whole(g, g.pick_full()), g.name()
    rows, columns = (
        (first.shape[-2], f"min({first.shape[-1]}, 40)") if len(first.shape) > 1 else (first.shape[0], "1")
    )
    plane = f"{first.name}[{'0, ' * (len(first.shape) - 2)}:, {f':{columns}' if len(first.shape) > 1 else 'None'}]"
    op = g.random.choice(["sum", "sum", "min", "argmax"])

    def value(scope):
        a = python(plane).value(scope)
        return getattr(np, op)(a[:, :, None] * (a[:, None, :] + 9) + 1, 0)

    xml = f"""<map out="{name}a" shape="{rows}, {columns}">{plane}</map><map out="{name}p">{name}a[:, :, None] * ({name}a[:, None, :] + 9) + 1</map>
<reduce op="{op}" axis="0" in="{name}p" out="{name}"/>"""
    g.add(Node(name, (columns, columns), value, xml, [first], "long" if op == "argmax" else "float"))


def channels(g):
    """A loop whose carry has a short last axis. Each channel moves its own way, and they are mixed."""
    first, name, border = g.floats(g.pick_full()), g.name(), g.random.choice(["wrap", *BORDERS])
    indices, count, steps = (
        INDICES[-len(first.shape) :],
        g.random.choice([2, 3, 5, 9]),
        g.random.choice([2, 4, 7]),
    )
    tables = {name + index: np.int32(g.random.choices(range(-1, 2), k=count)) for index in indices}
    moved = [python(f"{index} - {name}{index}[q]") for index in indices]
    term = arith.weighted_sum(
        g.random, [arith.read(f"{name}u", [*moved, python(q)], border) for q in ("q", "0")]
    )

    def value(scope):
        state = np.stack([scope[first.name] + np.float32(q) for q in range(count)], -1)
        inner = with_indices(first.shape, scope) | tables
        for _ in range(steps):
            planes = [term.value(inner | {f"{name}u": state, "q": q}) for q in range(count)]
            state = np.stack(planes, -1).astype("f4")
        return state[..., 1]

    axes = f'index="{", ".join(indices)}, q" shape="{", ".join(first.shape)}, {count}"'
    lines = [
        f'<const name="{key}" type="int">{" ".join(map(str, row))}</const>' for key, row in tables.items()
    ]
    lines += [
        f'<map out="{name}s" {axes}>{first.name}[{", ".join(indices)}] + q</map><repeat count="{steps}">'
    ]
    lines += [f'<carry name="{name}u" init="{name}s" next="{name}v" final="{name}f"/>']
    lines += [f'<map out="{name}v" {axes} border="{border}">{term.text}</map></repeat>']
    lines += [f'<map out="{name}">{name}f[{":, " * len(indices)}1]</map>']
    g.add(Node(name, first.shape, value, "\n".join(lines), [first], "float"))


def pyramid(g):
    """A blur of which every other element is kept, and the difference from that enlarged again."""
    first, border = g.pick_full(), g.random.choice(BORDERS)
    smooth, indices = g.stencil(first), INDICES[-len(first.shape) :]
    halved = tuple(f"(({n}) + 1) // 2" for n in first.shape)
    small = g.map(
        halved, arith.read(smooth.name, [python(f"2 * {i}") for i in indices], border), [smooth], border
    )
    small = g.stencil(small) if g.chance(0.5) else small
    taps = [arith.read(small.name, [python(f"({i} + {d}) // 2") for i in indices], border) for d in (0, 1)]
    here = arith.read(first.name, list(map(python, indices)), border)
    g.map(first.shape, g.expression([here, *taps], first.shape), [first, small], border)


def steps(g):
    """Interleaved writers, which read with steps either way; or one reader that keeps every few elements."""
    first, name, dtype = g.pick_full(), g.name(), g.any_type()
    axis, step = g.random.randrange(len(first.shape)), g.random.choice([2, 2, 3])
    n, before = f"({first.shape[axis]})", ":, " * axis
    if g.chance(0.5):
        shape = (*first.shape[:axis], f"({n} + {step - 1}) // {step}", *first.shape[axis + 1 :])
        g.map(
            shape,
            g.expression([python(f"{first.name}[{before}{span}]") for span in (f"::{step}", f"::-{step}")]),
            [first],
        )
        return
    subscripts = [f"[{before}min({k}, {n})::{step}]" for k in range(step)]
    writers = {each: g.expression([python(first.name + each)]) for each in subscripts}

    def value(scope):
        result = np.empty(scope[first.name].shape, TYPES[dtype])
        for subscript, term in writers.items():
            assign(result, subscript, term.value(scope), scope)
        return result

    xml = "\n".join(f'<map out="{name}{subscript}">{term.text}</map>' for subscript, term in writers.items())
    g.add(Node(name, first.shape, value, xml, [first], dtype))


def reshape(g):
    first, name = g.pick_full(), g.name()
    shape = g.random.choice([first.shape[::-1], (" * ".join(f"({n})" for n in first.shape),)])
    xml = f'<reshape in="{first.name}" shape="{", ".join(shape)}" out="{name}"/>'
    sizes = python(f"[{', '.join(shape)}]")
    g.add(
        Node(
            name, shape, lambda scope: scope[first.name].reshape(sizes.value(scope)), xml, [first], first.type
        )
    )


def image(g):
    """A kernel that reads a plane as an image, past its edge."""
    first, name, dx = g.floats(g.pick_full()), g.name(), g.random.randint(-2, 2)
    shape = tuple(f"min({n}, 2048)" for n in ("1", *first.shape)[-2:])
    rows = ["None"] if len(first.shape) == 1 else [*["0"] * (len(first.shape) - 2), f":{shape[0]}"]
    plane = f"{first.name}[{', '.join(rows)}, :{shape[1]}]"

    def value(scope):
        a = python(plane).value(scope)
        return a[:, np.clip(np.arange(a.shape[1]) + dx, 0, a.shape[1] - 1)]

    xml = f"""<kernel global="{shape[1]}, {shape[0]}"><source>kernel void k(read_only image2d_t a, sampler_t s, global float *o)
{{ int x = get_global_id(0), y = get_global_id(1); o[y * get_global_size(0) + x] = read_imagef(a, s, (int2)(x + {dx}, y)).x; }}</source>
<arg name="a" in="{plane}"/> <arg name="s" sampler="nearest clamp_to_edge"/> <arg name="o" out="{name}"/></kernel>"""
    g.add(Node(name, shape, value, xml, [first], "float"))


KINDS = [
    slices,
    rim_loop,
    sweep,
    table,
    reduced_stencil,
    index_sum,
    integer_window,
    resample,
    running_sum,
    products,
    channels,
    pyramid,
    partial_carry,
    sweep_in_place,
    frames,
    periodic_rim_loop,
    repeated_sweeps,
    centring,
    centring_loop,
    steps,
    reshape,
    image,
]
