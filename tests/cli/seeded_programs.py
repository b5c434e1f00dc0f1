"""Random host programs near the edge of what may fuse or share storage. A work-item owns some elements of two
arrays, such as a row or a pair, and loads and stores them in any order, so there are no races. Launches update
those arrays in place or start them from zeros, alone or in loops, and any old state may be read again later.
All values are hashes, so any difference shows."""

import random
from itertools import count

from harness import assert_same, noise

HEIGHT, WIDTH = 12, 40
PARAMETERS = "global uint *p, global uint *q, global const uint *a, global const uint *b, int h, int w, int t"

# The launch, the work-item's own places by their number J, and how many it has.
OWNERS = [
    *[("w, h", "y * w + x", 1)] * 5,
    ("w * h", "x", 1),
    ("w, h", "x * h + y", 1),
    ("w, h", "(y + h / 2) % h * w + (x + 7) % w", 1),
    ("w - 1, h", "y * w + (x + 3) % w", 1),
    ("w, h", "y * w + (x + t) % w", 1),
    ("w - 2, h - 2", "(y + 1) * w + x + 1", 1),
    ("w", "t % h * w + x", 1),
    ("h", "x * w + J", WIDTH),
    ("w", "J * w + x", HEIGHT),
    ("w / 2, h", "y * w + 2 * x + J", 2),
    ("w / 2, h", "y * w + (J ? w - 1 - x : x)", 2),
    ("w * h / 2", "x / 20 * 40 + x % 20 + 20 * J", 2),
    ("w * h / 4", "x + J * (w * h / 4)", 4),
    ("w * h / 4", "4 * x + J", 3),
]


class Kernel:
    def __init__(self, pick):
        self.pick = pick
        self.launch, self.place, self.count = pick(*OWNERS)

    def own(self, *counters):
        last = self.count - 1
        numbers = [0, last, min(1, last)]
        for j in counters * 3:
            numbers += [*[j] * 6, f"max({j} - 1, 0)", f"min({j} + 1, {last})", f"{last} - {j}"]
        return self.place.replace("J", f"({self.pick(*numbers)})")

    def value(self, *counters):
        here, array = self.own(*counters), self.pick("a", "b")
        return self.pick(
            f"p[{here}]",
            f"p[{here}]",
            f"q[{here}]",
            f"{array}[{here}]",
            f"{array}[{here}]",
            f"{array}[clamp({here} + {self.pick(-1, 1, 'w', '-w')}, 0, h * w - 1)]",
            f"({here} >= w ? {array}[{here} - w] : t)",
            "r",
        )

    def statement(self, *counters, target=""):
        target = target or self.pick("r", *(f"{array}[{self.own(*counters)}]" for array in "ppq"))
        test = self.pick(
            *[""] * 4, "if (x > 0)", "if (x % 3)", "if (t & 1)", f"if ({self.value(*counters)} & 16)"
        )
        return f"{test} {target} {self.pick('=', '+=', '^=')} {self.value(*counters)} * 31 + ({self.value(*counters)} >> 3);"

    def stores(self):
        """Most of both arrays must change, or the kernel would be left as it is."""
        if self.count == 1:
            return " ".join(
                self.statement(target=f"{array}[{self.place}]") for array in self.pick("pq", "qp")
            )
        head = self.pick(
            f"int j = {self.pick(0, 0, 1)}; j < {self.count - self.pick(0, 0, 1)}; j += {self.pick(1, 1, 2)}",
            f"int j = {self.count - 1}; j >= 0; j--",
        )
        counters = self.pick(["j"], ["j"], [])
        body = [
            self.statement(*counters, target=f"{array}[{self.place.replace('J', 'j')}]") for array in "pq"
        ]
        return f"for ({head}) {{ {' '.join(body)} {self.pick('', '', self.statement('j'))} }}"

    def source(self, name):
        body = "\n  ".join([self.pick("", self.statement()), self.stores(), self.pick("", self.statement())])
        barrier = self.pick(*[""] * 7, "barrier(CLK_LOCAL_MEM_FENCE);")
        opening = f"int x = get_global_id(0), y = get_global_id(1); uint r = x + t; {barrier}"
        return f"kernel void {name}({PARAMETERS})\n{{ {opening}\n  {body} }}\n"


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = lambda *choices: self.random.choice(choices)
        self.names = (f"s{seed}_{number}" for number in count())
        self.shape = self.pick("h, w", "h * w")
        self.inputs = [next(self.names) for _ in range(3)]
        self.source = ""
        self.state = [
            self.pick(self.inputs[0], name) if i == 1 else name for i, name in enumerate(self.inputs)
        ]
        self.old = list(self.inputs)
        self.nodes = "".join(
            self.pick(self.launch, self.launch, self.loop)() for _ in range(self.pick(1, 2, 3))
        )
        written = [name for name in self.old if name not in self.inputs]
        self.outputs = {written[-1], *self.random.sample(written, self.pick(0, 0, 1, 2))}

    def launch(self, step="3"):
        kernel, name, text = Kernel(self.pick), next(self.names), ""
        self.source += kernel.source(name)
        slots = self.random.sample(range(3), 3)
        reads = self.state[slots[2]], self.pick(*[self.state[slots[2]]] * 9, *self.state, *self.old)
        args = f'<arg name="a" in="{reads[0]}"/><arg name="b" in="{reads[1]}"/><arg name="t" value="{step}"/>'
        for parameter, slot in zip("pq", slots, strict=False):
            start, self.state[slot] = self.pick(*[f'in="{self.state[slot]}"'] * 4, ""), next(self.names)
            args += f'<arg name="{parameter}" {start} out="{self.state[slot]}"/>'
            text += f'<buffer name="{self.state[slot]}" type="uint" shape="{self.shape}"/>'
            self.old.append(self.state[slot])
        return f'{text}<kernel src="programs.cl" entry="{name}" global="{kernel.launch}">{args}</kernel>\n'

    def loop(self):
        starts, old = self.state, self.old
        currents = [next(self.names) for _ in starts]
        self.state, self.old = list(currents), old + currents
        body = "".join(self.launch("t") for _ in range(self.pick(1, 2, 3)))
        nexts, self.state = self.state, [next(self.names) for _ in starts]
        self.old = old + self.state
        carries = "".join(
            '<carry name="{}" init="{}" next="{}" final="{}"/>'.format(*names)
            for names in zip(currents, starts, nexts, self.state, strict=True)
        )
        return f'<repeat count="{self.pick(1, 2, 4, 5)}" var="t">{carries}\n{body}</repeat>\n'

    def text(self):
        nodes = self.nodes
        for name in self.outputs:
            declared = f'<buffer name="{name}"'
            nodes = nodes.replace(declared, f'<output name="{name}"') + f'<output name="{name}"/>' * (
                declared not in nodes
            )
        return (
            "".join(f'<input name="{name}" type="uint" shape="{self.shape}"/>' for name in self.inputs)
            + nodes
        )


def compare_programs(cldag, seeds):
    """Runs the programs as one graph, twice over, against their ordinary launches."""
    programs = [Program(seed) for seed in seeds]
    cldag.write("programs.cl", "".join(program.source for program in programs))
    graph = f'<param name="h" type="int" default="{HEIGHT}"/><param name="w" type="int" default="{WIDTH}"/>'
    graph += "\n".join(program.text() for program in programs)
    inputs = {
        name: noise((HEIGHT, WIDTH) if "," in program.shape else HEIGHT * WIDTH, "u4", seed)
        for program in programs
        for seed, name in enumerate(program.inputs)
    }
    got, want = cldag.run(graph, "--repeat", 2, **inputs), cldag.run(graph, "--reference", **inputs)
    for name in want:
        assert_same(got[name], want[name])
