"""Makes a graph's nodes, each of which writes one buffer."""

from random import Random
from types import MethodType

import numpy as np

from . import arithmetic as arith
from . import programs, simulations
from .arithmetic import TYPES, python
from .kernels import KERNELS, REVERSE
from .model import BORDERS, INDICES, Loop, Node, evaluate, extents, with_indices


class Generator:
    def __init__(self, seed, doubles=True, only=()):
        """`only` names the kinds of node to use beside element-wise maps and stencils; by default, the usual ones."""
        self.random = Random(seed)
        self.prefix = f"g{seed}_"
        self.types = [name for name in TYPES if doubles or name != "double"]
        self.dimensions = [self.prefix + name for name in "dhw"[-self.random.choice([1, 2, 2, 2, 2, 3]) :]]
        self.probe = dict.fromkeys(self.dimensions, 3)  # a scope with tiny arrays, which shows their types
        self.nodes = []
        self.step = None  # the variable of the loop being written
        self.names = 0
        # Each graph favours a few kinds of node, since the optimiser's patterns are runs of like ones.
        kinds = [self.element_wise, self.stencil, self.gather, self.pieces, self.crop]
        kinds += [self.transpose, self.planes, self.bands, self.kernel_bands]
        kinds += [self.reduction, self.kernel, self.loop, self.inexact]
        kinds += [MethodType(kind, self) for kind in programs.KINDS + simulations.KINDS]
        named = {kind.__name__: kind for kind in kinds}
        kinds = [named[name] for name in only] or kinds
        self.kinds = [self.element_wise, self.stencil, *kinds, *self.random.choices(kinds, k=2) * 8]
        self.only_floats, self.border = self.chance(0.4), self.random.choice([None, "clamp", *BORDERS])
        for _ in range(self.random.randint(1, 3)):
            self.add(Node(self.name(), tuple(self.dimensions), None, type=self.any_type()))
        for _ in range(self.random.randint(2, 6)):
            self.random.choice(self.kinds)()

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        self.names += 1
        return f"{self.prefix}{self.names}"

    def any_type(self):
        return "float" if self.only_floats or self.chance(0.3) else self.random.choice(self.types)

    def add(self, node):
        if node.value:
            evaluate(node, self.probe)
        else:
            self.probe[node.name] = np.ones(extents(node.shape, self.probe), TYPES[node.type])
        self.nodes.append(node)
        return node

    def pick(self, fits):
        """Mostly the latest that fits, so that chains form."""
        candidates = [node for node in self.nodes if not node.tolerance and fits(node)]
        return candidates[-1] if self.chance(0.6) else self.random.choice(candidates)

    def pick_full(self):
        return self.pick(lambda node: node.shape and "1" not in node.shape)

    def pick_like(self, first):
        return self.pick(lambda node: node.shape == first.shape)

    def pick_broadcast(self, first):
        return self.pick(
            lambda node: (
                len(node.shape) <= len(first.shape)
                and all(a in ("1", b) for a, b in zip(node.shape[::-1], first.shape[::-1], strict=False))
            )
        )

    def map(self, shape, term, reads, border=None, dtype=None):
        """With a `border`, the map names its indices."""
        name, attributes = self.name(), ""
        if border:
            attributes = (
                f' index="{", ".join(INDICES[-len(shape) :])}" shape="{", ".join(shape)}" border="{border}"'
            )

        def value(scope):
            return term.value(with_indices(shape, scope) if border else scope)

        dtype = dtype or (self.any_type() if self.chance(0.35) else None)
        with np.errstate(all="ignore"):
            natural = arith.type_name(value(self.probe).dtype)
        xml = f'<map out="{name}"{attributes}>{term.text}</map>'
        return self.add(Node(name, shape, value, xml, reads, dtype or natural, declared=bool(dtype)))

    def expression(self, terms, shape=None):
        if self.step and self.chance(0.2):
            terms = [*terms, python(self.step)]
        with np.errstate(all="ignore"):
            return arith.expression(
                self.random, terms, with_indices(shape, self.probe) if shape else self.probe
            )

    def element_wise(self):
        first = self.pick_full()
        reads = [first, *(self.pick_broadcast(first) for _ in range(self.random.randint(0, 2)))]
        terms = [python(node.name) for node in reads]
        if self.step and self.chance(0.3):
            terms.append(python(f"{first.name}[{self.step} % ({first.shape[0]})]"))
        if self.chance(0.1):
            return self.map(first.shape, terms[0], [first], dtype=self.any_type())
        return self.map(first.shape, self.expression(terms), reads)

    def stencil(self, first=None, dtype=None):
        first = first or self.pick_full()
        reads, indices = [first, self.pick_like(first)], INDICES[-len(first.shape) :]
        border, reach = self.border or self.random.choice(BORDERS), self.random.choice([1, 1, 1, 2, 3, 9])
        moving = [index for index in indices if self.chance(0.8)]

        def tap(node):
            offsets = [self.random.randint(-reach, reach) if index in moving else 0 for index in indices]
            texts = [
                f"{index}{offset:+}" if offset else index
                for index, offset in zip(indices, offsets, strict=True)
            ]
            return arith.read(node.name, [python(text) for text in texts], border)

        taps = [tap(first), *(tap(self.random.choice(reads)) for _ in range(self.random.randint(1, 4)))]
        if dtype or self.chance(0.5):
            return self.map(first.shape, arith.weighted_sum(self.random, taps), reads, border, dtype)
        taps = taps[:3] + [python(self.random.choice(indices))] * self.chance(0.2)
        return self.map(first.shape, self.expression(taps, first.shape), reads, border)

    def gather(self):
        """Reads that are no stencil: strided, reversed, transposed, constant, or at positions from data."""
        first = self.pick_full()
        source, indices, border = self.pick_full(), INDICES[-len(first.shape) :], self.random.choice(BORDERS)
        here = arith.read(first.name, [python(index) for index in indices], border)
        from_data = arith.apply("int({})", lambda x: arith.stored(x, "i4"), arith.whole_numbers(here))
        subscripts = []
        for extent, own in zip(source.shape, INDICES[-len(source.shape) :], strict=True):
            index = own if own in indices and self.chance(0.7) else self.random.choice(indices)
            texts = [
                index,
                f"2 * {index} - 1",
                f"{index} // 2",
                f"{extent} - 1 - {index}",
                "0",
                f"{index} % 3",
                f"{index} // 8",
                f"{index} % 8",
                f"({index} + 2) % ({extent})",
                f"({index} - 1) % ({extent}) + 1",
            ]
            subscripts.append(self.random.choice([*map(python, texts), arith.add(python(index), from_data)]))
        beside = [python(f"{index}{self.random.randint(-1, 1):+}") for index in indices]
        reads = [arith.read(source.name, subscripts, border), here]
        reads += [arith.read(first.name, beside, border)] * self.chance(0.3)
        term = self.expression(reads, first.shape)
        self.map(first.shape, term, [first, source], border)

    def pieces(self):
        """Two maps write the two sides of a cut, from regions that lie elsewhere."""
        first = self.pick_full()
        other, name, dtype = self.pick_like(first), self.name(), self.any_type()
        axis = self.random.randrange(len(first.shape))
        n, before = f"({first.shape[axis]})", ":, " * axis
        cut = self.random.choice(["1", f"{n} // 2", f"{n} // 32 * 32", f"{n} - 1"])
        sides = {f":{cut}": f"{n} - ({cut}):", f"{cut}:": f":{n} - ({cut})"}
        terms = {
            side: self.expression(
                [python(f"{first.name}[{before}{side}]"), python(f"{other.name}[{before}{far}]")]
            )
            for side, far in sides.items()
        }

        def value(scope):
            return np.concatenate(
                [arith.stored(term.value(scope), TYPES[dtype]) for term in terms.values()], axis
            )

        xml = "\n".join(
            f'<map out="{name}[{before}{side}]">{term.text}</map>' for side, term in terms.items()
        )
        self.add(Node(name, first.shape, value, xml, [first, other], dtype))

    def crop(self):
        first = self.pick_full()
        axis = self.random.randrange(len(first.shape))
        n, before = f"({first.shape[axis]})", ":, " * axis
        shape = (*first.shape[:axis], f"{n} - {n} // 3", *first.shape[axis + 1 :])
        ends = [python(f"{first.name}[{before}{span}]") for span in (f"{n} // 3:", f":{shape[axis]}")]
        self.map(shape, self.expression(ends[: self.random.randint(1, 2)]), [first])

    def transpose(self):
        first = self.pick_full()
        rank = len(first.shape)
        order = self.random.sample(range(rank), rank)
        subscripts = [python(INDICES[-rank:][order.index(axis)]) for axis in range(rank)]
        shape, term = tuple(first.shape[axis] for axis in order), arith.read(first.name, subscripts, "clamp")
        self.map(shape, self.expression([term], shape) if self.chance(0.5) else term, [first], "clamp")

    def planes(self):
        """Mixes the first and last plane along an axis, as colours are mixed, and spreads the mix out again."""
        first = self.pick_full()
        axis = self.random.choice([len(first.shape) - 1, self.random.randrange(len(first.shape))])
        before = ":, " * axis
        ends = [python(f"{first.name}[{before}{at}]") for at in ("0", f"{first.shape[axis]} - 1")]
        mix = self.map(first.shape[:axis] + first.shape[axis + 1 :], self.expression(ends), [first])
        if mix.shape and self.chance(0.5):
            terms = [python(f"{mix.name}[{before}None]"), python(first.name)]
            self.map(first.shape, self.expression(terms), [first, mix])

    def in_bands(self, name, first, reads, dtype, write):
        """A <for> cuts an axis into bands, some of them empty if it is short.

        `write` gets the subscript of a band and its number's name, and returns its XML and its function.
        """
        axis = self.random.choice([0, self.random.randrange(len(first.shape))])
        count, n, band = self.random.choice([2, 4, 16, 70]), f"({first.shape[axis]})", f"{name}i"
        self.probe[band] = 0
        xml, function = write(f"[{':, ' * axis}{n} * {band} // {count}:{n} * ({band} + 1) // {count}]", band)

        def value(scope):
            parts = [arith.stored(function(scope | {band: i}), TYPES[dtype]) for i in range(count)]
            return np.concatenate(parts, axis)

        self.add(
            Node(
                name, first.shape, value, f'<for var="{band}" from="0" to="{count}">{xml}</for>', reads, dtype
            )
        )

    def bands(self):
        first, name = self.pick_full(), self.name()
        other = self.pick_like(first)

        def write(region, band):
            number = arith.Term(band, lambda scope: np.array(scope[band], "i4"))
            term = self.expression([python(first.name + region), python(other.name + region), number])
            return f'<map out="{name}{region}">{term.text}</map>', term.value

        self.in_bands(name, first, [first, other], self.any_type(), write)

    def kernel_bands(self):
        """Each band is reversed by a kernel, which adds a value from the host or from the device."""
        first, name = self.floats(self.pick_full()), self.name()

        def write(region, band):
            element = f"{first.name}[{', '.join(f'{band} % ({n})' for n in first.shape)}]"
            shift = self.random.choice([band, element])
            xml = f"""<kernel entry="k" global="size({first.name}{region})"><source>{REVERSE}</source>
<arg name="a" in="{first.name}{region}"/> <arg name="o" out="{name}{region}"/> <arg name="s" value="{shift}"/></kernel>"""
            return (
                xml,
                lambda scope: (
                    np.flip(python(first.name + region).value(scope))
                    + python(shift).value(scope).astype("f4")
                ),
            )

        self.in_bands(name, first, [first], "float", write)

    def reduce(self, source, op, axis, keep):
        name, axes = self.name(), range(len(source.shape)) if axis is None else [axis]
        shape = tuple("1" if a in axes else n for a, n in enumerate(source.shape) if keep or a not in axes)

        def value(scope):
            a = scope[source.name]
            a = a.astype("i8") if op == "sum" and a.dtype.kind in "iu" else a
            return getattr(np, op)(a, axis=axis, keepdims=keep)

        attributes = ("" if axis is None else f' axis="{axis}"') + (' keepdims="yes"' if keep else "")
        xml = f'<reduce op="{op}" in="{source.name}"{attributes} out="{name}"/>'
        return self.add(Node(name, shape, value, xml, [source], arith.type_name(value(self.probe).dtype)))

    def reduction(self):
        source = self.pick_full()
        op = self.random.choice(["sum", "sum", "min", "max", "argmin", "argmax"])
        axis = self.random.choice([None, len(source.shape) - 1, *range(len(source.shape))])
        if op == "sum" and TYPES[source.type][0] == "f":
            source = self.map(source.shape, arith.whole_numbers(python(source.name)), [source], dtype="float")
        reduced = self.reduce(source, op, axis, keep=self.chance(0.7))
        if (not axis or len(reduced.shape) == len(source.shape)) and self.chance(0.7):
            self.map(
                source.shape, self.expression([python(source.name), python(reduced.name)]), [source, reduced]
            )

    def inexact(self):
        """A softmax, its logarithm or a standard score, whose last bits are free."""
        source = self.pick_full()
        axis, name = self.random.randrange(len(source.shape)), self.name()
        small = self.map(source.shape, arith.whole_numbers(python(source.name)), [source], dtype="float")
        text = self.random.choice(
            ["{e} / {sum} + 1", "log({e} / {sum}) + 1", "({e} - {mean}) / ({std} + 1) + 20"]
        )
        parts = {part: name + part for part in ("e", "sum", "mean", "std")}
        ops = [op for op in ("sum", "mean", "std") if op in text]

        def value(scope):
            e = np.exp(scope[small.name].astype("f8") / 3)
            arrays = {parts[op]: getattr(e, op)(axis, keepdims=True) for op in ops}
            return python(text.format(**parts)).value(arrays | {parts["e"]: e, "log": np.log})

        lines = [f'<map out="{name}e">exp({small.name} / 3)</map>']
        lines += [
            f'<reduce op="{op}" in="{name}e" axis="{axis}" keepdims="yes" out="{name}{op}"/>' for op in ops
        ]
        lines += [f'<map out="{name}">{text.format(**parts)}</map>']
        self.add(Node(name, source.shape, value, "\n".join(lines), [small], "float", tolerance=1e-5))

    def floats(self, node):
        return (
            node if node.type == "float" else self.map(node.shape, python(node.name), [node], dtype="float")
        )

    def kernel(self):
        a = self.floats(self.pick_full())
        b, start = (
            self.floats(self.pick_like(a)) if wanted else None for wanted in (True, self.chance(0.25))
        )
        name, (body, function) = self.name(), self.random.choice(KERNELS[:17] + KERNELS)

        def value(scope):
            x, y = scope[a.name].ravel(), scope[b.name].ravel()
            o = scope[start.name].ravel() if start else np.zeros_like(x)
            return np.reshape(function(x, y, o, np.arange(x.size)) if function else x, scope[a.name].shape)

        count = " * ".join(f"({extent})" for extent in a.shape)
        xml = f"""<kernel entry="k" global="{count}"><source><![CDATA[
kernel void k(global const float *a, global const float *b, global float *o, int n) {{ {body} }}]]></source>
<arg name="a" in="{a.name}"/> <arg name="b" in="{b.name}"/> <arg name="n" value="{count}"/>
<arg name="o" out="{name}"{f' in="{start.name}"' if start else ""}/></kernel>"""
        reads = [node for node in (a, b, start) if node]
        self.add(Node(name, a.shape, value, xml, reads, "float", predictable=bool(function)))

    def loop(self, fill=None):
        """`fill` may add the first nodes of the body, given the carry."""
        first, name, outer, outer_step = self.pick_full(), self.name(), list(self.nodes), self.step
        inits = [first, *(self.pick_like(first) for _ in range(self.chance(0.3)))]
        carries = [self.add(Node(self.name(), init.shape, None, type=init.type)) for init in inits]
        self.step = f"{name}t"
        self.probe[self.step] = np.int32(0)
        if fill:
            made = fill(self, carries[0])
        else:
            for _ in range(self.random.choice([0, 0, 1, 2])):
                self.random.choice(self.kinds if self.chance(0.4) and not outer_step else [self.stencil])()
            made = self.pick_like(first)
        if fill and self.chance(0.7):
            nexts = [self.map(first.shape, python(made.name), [made], dtype=first.type)]
        else:
            nexts = [self.stencil(made, first.type)]
        nexts += [
            self.map(first.shape, python(carries[0].name), carries[:1], dtype=c.type) for c in carries[1:]
        ]
        body = self.nodes[len(outer) + len(carries) :]
        count = self.random.choice([0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 25])
        last = self.random.randrange(count + 2) if self.chance(0.15) else None
        loop = Loop(
            name, self.step, count, last, count > 1 and self.chance(0.15), inits, carries, nexts, body
        )
        self.nodes, self.step = outer, outer_step
        self.add(loop.node([node for node in outer if node in inits or any(node in n.reads for n in body)]))
