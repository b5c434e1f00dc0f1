"""Random kernels near the edge of what is understood: borders that are off by one, neighbours that run into
the next row, counters that wrap. They stay inside their arrays and have no races, and every value that they
compute goes into an integer hash, so any difference shows."""

import random

from kernel_cases import FLAT, ROUNDED, Case

TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = lambda *choices: self.random.choice(choices)
        self.names = ["X", "Y"]
        self.loops = 0

    def along(self, name, size):
        """A position from 0 to size - 1."""
        near = self.pick(-3, -2, -1, 1, 2, 3, *(f"{counter} % 3" for counter in self.names[2:]))
        at, slip = f"(int){name} + (int)({near})", self.pick(0, 0, 1)
        return self.pick(
            name,
            f"clamp({at}, {slip}, {size} - 1)",
            f"min(max({at}, 0), {size} - 1 - {slip})",
            f"({at} + {size}) % ({size} - {slip})",
            f"mirror({at}, {size})",
            f"({at} < {slip} ? {slip} : {at} >= {size} ? {size} - {self.pick(1, 2)} : {at})",
            f"({name} == {slip} ? {size} - 1 : {name} == 0 ? 0 : {name} - 1)",
            f"({size} - 1 - {name})",
            f"{name} / {self.pick(2, 3)}",
            f"(uint)k[Y * w + X] % {size}",
        )

    def load(self):
        array, step = self.pick("k", "u"), self.pick(1, 2, "w", "(w + 1)")
        place, dx = "(int)(Y * w + X)", self.pick(-2, -1, 1, 2)
        return self.pick(
            f"{array}[({self.along('Y', 'h')}) * w + ({self.along('X', 'w')})]",
            f"{array}[({self.along('Y', 'h')}) * w + ({self.along('X', 'w')})]",
            f"({place} >= {step} ? {array}[{place} - {step}] : 7)",
            f"((int)X + {dx} >= 0 && (int)X + {dx} < w ? {array}[Y * w + X + {dx}] : 9)",
            f"(Y > 0 && Y < h - 1 ? {array}[Y * w + X + {dx}] : 3)",
            f"{array}[X > 0 ? {place} - 1 : {place} + {self.pick(0, 1)}]",
            f"(int)(64 * flat[({self.along('Y', 'h')}) * w + X])",
        )

    def value(self, depth):
        if depth == 0:
            return self.pick(
                self.load(), self.load(), self.pick(*self.names), self.pick("r", "w", "5", "-3", "t")
            )
        a, b, kind = self.value(depth - 1), self.value(self.random.randrange(depth)), self.pick(*TYPES)
        return self.pick(
            f"({kind})({a})",
            f"({kind})(({self.pick('uint', 'ulong')})({a}) {self.pick('+', '-', '*')} ({b}))",
            f"((short)({a}) {self.pick('+', '-', '*', '&', '|', '^')} (char)({b}))",
            f"((short)({a}) {self.pick('/', '%')} {self.pick(3, -7, 8, 'w', f'((char)({b}) | 1)')})",
            f"((uint)({a}) {self.pick('/', '%')} {self.pick(3, 16, 'w')})",
            f"(({kind})({a}) {self.pick('>>', '<<')} {self.pick(1, 9, 33, f'(uchar)({b})')})",
            f"(({kind})({a}) {self.pick('<', '<=', '==', '!=')} ({b}))",
            f"({self.test()} ? ({kind})({a}) : ({b}))",
            f"{self.pick('min', 'max')}(({kind})({a}), ({kind})({b}))",
            f"convert_{kind}_sat({a})",
        )

    def test(self):
        plain = (
            f"{self.pick(*self.names)} {self.pick('<', '>=', '==', '!=')} {self.pick(0, 1, 4, 'w - 1', 'h')}"
        )
        data = f"(({self.value(0)}) & 3)"
        return self.pick(plain, data, f"({plain} && {data})", f"!({data} || {plain})")

    def loop(self, depth):
        self.loops += 1
        i, end = f"i{self.loops}", self.pick(0, 3, 5, 37, "w", "(int)X", "u[Y] % 9")
        kind = self.pick("int", "int", "uint", "uchar", "long")
        self.names.append(i)
        leave = self.pick("", "", "", f"if ({self.test()}) {self.pick('break', 'continue')};")
        body = f"{leave} {self.block(depth - 1)} t += {self.pick(1, 3)};"
        self.names.pop()
        return (
            self.pick(
                f"for ({kind} {i} = {self.pick(0, 1, 'Y')}; {i} {self.pick('<', '<=')} {end}; {i} += {self.pick(1, 2)})",
                f"for (int {i} = {end}; {i} {self.pick('>', '>=')} 0; {i}--)",
                f"for (int {i} = 0; {i}++ < {end};)",
                f"for (uchar {i} = 253; {i} != 2; {i}++)",
            )
            + f" {{ {body} }}"
        )

    def statement(self, depth):
        kind = self.random.randrange(8 if depth else 4)
        if kind < 3:
            return f"r = r * 31 + (uint)({self.value(self.random.randrange(4))});"
        if kind == 3:
            return self.pick(
                "OUT = (uint)OUT + r;", "OUT = r;", "r ^= OUT;", f"if ({self.test()} && r % 5 == 0) return;"
            )
        if kind < 6:
            return f"if ({self.test()}) {{ {self.block(depth - 1)} }} else {{ {self.block(0)} }}"
        return self.loop(depth)

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def case(self):
        kind = self.pick("int", "uint", "size_t")
        launch, ids = self.pick(
            ('global="w, h"', "X = x, Y = y;"),
            (ROUNDED, "X = get_group_id(0) * 16 + get_local_id(0), Y = y; if (X >= w || Y >= h) return;"),
            (FLAT, "X = x % w, Y = x / w; if (x >= h * w) return;"),
            (
                FLAT,
                "X = (x + 1) % w - 1, Y = (x + 1) / w; if (x >= h * w) return;"
                "if ((x + 1) % w == 0) { X = w - 1; Y--; } if (Y >= h || X >= w) return;",
            ),
        )
        place = self.pick("Y * w + X", "Y * w + X", "X * h + Y", "(h - 1 - Y) * w + X", "Y * w + w - 1 - X")
        place = self.pick(place, "x") if launch == FLAT else place
        rim = self.pick("", "", "if (X > 0 && Y + 1 < h)", "if (X != 3)")
        statements = "\n".join(self.statement(2) for _ in range(4))
        body = f"{kind} {ids} uint r = 1, t = 0;\n{statements}\n{rim} OUT ^= r + t;".replace(
            "OUT", f"o[{place}]"
        )
        start = self.pick("", "k")
        return Case(body, launch=launch, shape=self.pick("h, w", "h * w"), type="int", start=start)


def seeded_cases(seeds):
    return {f"seed{seed}": Writer(seed).case() for seed in seeds}
