"""Kernels in the styles of real code, and others that nearly qualify, to run against their ordinary launches.

Each is the body of a kernel with the parameters in PARAMETERS, in which x and y are the global ids.
"""

from dataclasses import dataclass

from harness import assert_same, noise

HEIGHT, WIDTH = 13, 40

PARAMETERS = (
    "global {0} *o, global float *a, global const float *flat, global const int *k, global const uchar *u, "
    "int h, int w, float s"
)

PRELUDE = """
#if defined(cl_khr_byte_addressable_store) && __OPENCL_VERSION__ >= 110
#define AT(p, row, column) p[(row) * w + (column)]
#endif
typedef struct { float weight; int2 at; uchar flag; } Tap;
enum { LEFT = -1, MIDDLE, RIGHT };
constant float TAPS[7] = {0.1f, 0.2f, 0.4f, 0.8f, 0.3f};
int mirror(int i, int n) { if (i < 0) return -i; if (i >= n) return 2 * n - 2 - i; return i; }
void order(float *p, float *q) { if (*p > *q) { float t = *p; *p = *q; *q = t; } }
Tap tap(int i) { Tap t = {TAPS[i], (int2)(i, -i)}; t.flag = i & 1; return t; }
"""


@dataclass
class Case:
    body: str
    reason: str = ""  # part of why it is launched as it is; empty if it is understood
    launch: str = 'global="w, h"'
    shape: str = "h, w"
    type: str = "float"
    start: str = ""  # the input that `o` starts as


ROUNDED = 'global="round_up(w, 16), round_up(h, 4)" local="16, 4"'
INSIDE = "if (x >= w || y >= h) return;"
FLAT = 'global="round_up(h * w, 64)" local="64"'

CASES = {
    "stores_that_wrap_around": Case("o[(y + h / 2) % h * w + (x + 7) % w] = AT(a, y, x) + x;"),
    "nested_loops_from_a_flat_id": Case(
        """int row = x % h, column = x / h; float most = 0;
        if (column >= w) return;
        for (int i = 0; i < 35; i++) if (row + i < h + 20) for (int j = 0; j < w; j++)
            if (column + j < w && flat[i + j] > 0.7f) most = fmax(most, AT(a, (row + i) % h, column + j));
        o[row * w + column] = most;""",
        launch=FLAT,
    ),
    "borders": Case(
        f"""{INSIDE} int up = y == 0 ? y : y - 1, right = x + 1, c = y * w + x;
        if (right > w - 1) right = w - 1;
        o[c] = AT(a, up, right) + 2 * AT(a, (y + h - 1) % h, mirror(x - 2, w)) + 3 * a[x == 0 ? c : c - 1]
            + (y + 2 < h ? AT(flat, y + 2, clamp(x + LEFT, 0, w - 1)) : s) + (c ? a[c - 1] : 0);""",
        launch=ROUNDED,
    ),
    "interior_in_place": Case(
        "if (x > 0 && y > 0 && x < w - 1 && y < h - 1 && a[y * w + x] > 0.8f) AT(o, y, x) += AT(a, y - 1, x + 1);",
        launch=ROUNDED,
        start="a",
    ),
    "planes_from_a_flat_id": Case(
        """uint i = get_group_id(0) * get_local_size(0) + get_local_id(0), n = h * w, row = i / w, column = i % w;
        if (i < n) for (int p = 0; p < 3; p++) o[i + p * n] = column && row + 1 < h ? a[i + w - 1] * p : row;""",
        launch=FLAT,
        shape="3, h, w",
    ),
    "rows_of_a_flat_array": Case(
        """int column = (x + 1) % w - 1, row = (x + 1) / w, nearly = column;
        if ((x + 1) % w == 0) { column = w - 1; nearly = w - 2; row--; }
        if (x < h * w) o[x] = flat[row * w + u[column] % w] + 2 * flat[u[row] % h * w + column] + flat[row * w + nearly];""",
        launch=FLAT,
        shape="h * w",
    ),
    "transposed_from_a_flat_id": Case(
        "if (x < h * w) o[x % w * h + x / w] = flat[x];", launch=FLAT, shape="w, h"
    ),
    "interleaved": Case(
        "int i = y * w + x; o[3 * i] = u[i] + 100; o[3 * i + 2] = convert_uchar_sat_rte(a[i] * 200);",
        shape="3 * h * w",
        type="uchar",
    ),
    "integers": Case(
        """int i = y * w + x, v = k[i], d = (char)u[i] | 1; uint r = v * 2654435761u + i; long wide = (long)v * v;
        r ^= r >> 15; r = rotate(r, 7u) * 0x85ebca6b; short narrow = v; narrow <<= u[i]; narrow /= 3;
        o[i] = (v / 2 / d) ^ (v % 7) ^ ((x - 9) / 4) ^ ((x - 9) % 4 << 8) ^ r ^ (v >> u[i]) ^ (wide >> 31) ^ narrow
            ^ (v < r) ^ abs(v) ^ (int)(a[i] * -9) ^ ~u[i] ^ add_sat(u[i], (uchar)99) ^ as_uchar4(v).z ^ !d;""",
        type="int",
    ),
    "vectors_and_structs": Case(
        """int i = y * w + x; float4 v = (float4)(a[i], flat[i], s, x), r = v.wzyx * 2; Tap t = tap(u[i] % 7);
        r.hi = v.even; r.s1 += t.weight * t.at.y + t.flag; r = v > 1 ? r : -r;
        r += select(v, normalize(v), isless(v, r)) + dot(v.xy, r.zw) + any(v.xy > 1.3f);
        vstore4(r, i, o);""",
        shape="h, w, 4",
    ),
    "private_arrays": Case(
        """float p[9]; int n = 0;
        for (int dy = LEFT; dy <= RIGHT; dy++) for (int dx = -1; dx < 2; dx++)
            p[n++] = AT(a, max(min(y + dy, h - 1), 0), mirror(x + dx, w));
        for (int i = 0; i < 5; i++) for (int j = i + 1; j < n; j++) order(p + i, &p[j]);
        switch (u[y * w + x] & 7) { case 0: p[4] = 0; case 1: p[4] += 1; break; case 2: return; default: p[4] *= 2; }
        for (int i = 0; i < 4; i++) { if (p[i] > 0.9f) break; if (i == 1) continue; p[4] += i; }
        AT(o, y, x) = p[4] + p[u[x] % 4];"""
    ),
    "loops": Case(
        f"""{INSIDE} global const float *p = flat + y * w; float best = 0; int where = -1, j = 0;
        for (uint i = 0; i < w; i++) {{ AT(o, y, x) += *p++ * a[i]; }}
        for (ulong i = (ulong)x - 1; i < u[y] % 4 + 300; i++) best += 1e-6f, where--;
        while (j <= x) {{ if (a[j] > best) {{ best = a[j]; where = j; }} j += 2; }}
        for (int i = u[x] % 50; i > 0; i--) for (int m = 0; m < w; m++) best += TAPS[(i + m) % 7] * 0.01f;
        AT(o, y, x) += best + where + j + (p - flat);""",
        launch=ROUNDED,
    ),
    "a_row_for_each_item": Case(
        """float sum = 0; for (int j = 0; j < w; j++) sum += AT(a, x, j);
        for (int j = w - 1; j >= 1; j--) AT(o, x, j) = AT(flat, x, j) / sum;""",
        launch='global="h"',
        shape="h * w",
    ),
    "grid_stride": Case(
        "for (size_t i = x; i < h * w; i += get_global_size(0)) o[i] = a[i] + flat[(uint)k[i] % (h * w)];",
        launch='global="48"',
    ),
    "gather": Case(
        """int column = (int)(a[y * w + x] * 30) - 10, row = u[y * w + x] % h;
        AT(o, y, x) = (column >= 0 && column < w ? AT(a, row, column) : 0) + a[u[x]]
            + AT(a, y, (int)clamp(flat[x] * 70 - 50, 0.0f, w - 1.001f) + 1);"""
    ),
    "offset_and_unchosen_groups": Case(
        "o[y * w + get_group_id(0) * get_local_size(0) + get_local_id(0)] = x + y;",
        launch='global="w - 3, h - 2" offset="3, 2"',
    ),
    "shifted_in_place": Case(
        "if (y == 0 && x % 2 == 0) o[x] = o[x + 1];", "may load what another", start="a"
    ),
    "in_order": Case(
        "for (int j = 1; j < w; j++) AT(o, x, j) += AT(o, x, j - 1);", "turn", 'global="h"', start="a"
    ),
    "scatter": Case("o[u[x]] = 1;", "depends on data", 'global="w"'),
    "one_place": Case("if (a[y * w + x] > 1.4f) o[0] = 1;", "may store to one place"),
    "unbounded": Case(
        "float v = AT(a, y, x); while (v < 100) v *= 2; AT(o, y, x) = v;", "turns cannot be counted"
    ),
    "wrapping_counter": Case(
        "int n = 0; for (uchar i = 250; i > 5; i += 7) n++; AT(o, y, x) = n;", type="int"
    ),
    "group_of_the_driver": Case(
        "AT(o, y, x) = get_local_size(0) > 1 ? a[x] : 2 * a[x] - a[x];", "work-group"
    ),
}


def inputs():
    shape = HEIGHT, WIDTH
    flat = noise(HEIGHT * WIDTH, seed=1)
    return {"a": noise(shape), "flat": flat, "k": noise(shape, "i4"), "u": noise(shape, "u1", seed=2)}


def write_graph(cldag, cases):
    """One graph with an output for each case."""
    source, nodes = PRELUDE, ""
    for name, case in cases.items():
        source += f"kernel void {name}({PARAMETERS.format(case.type)})\n"
        source += f"{{ int x = get_global_id(0), y = get_global_id(1);\n{case.body} }}\n"
        arrays = "".join(f'<arg name="{array}" in="{array}"/>' for array in inputs())
        arrays += "".join(f'<arg name="{value}" value="{value}"/>' for value in "hws")
        start = f'in="{case.start}"' if case.start else ""
        nodes += f"""<output name="{name}" type="{case.type}" shape="{case.shape}"/>
          <kernel src="cases.cl" entry="{name}" {case.launch}><arg name="o" {start} out="{name}"/>{arrays}</kernel>\n"""
    cldag.write("cases.cl", source)
    return f"""<param name="s" type="float" default="1.25"/>
      <input name="a" type="float" shape="h, w"/> <input name="flat" type="float" shape="count"/>
      <input name="k" type="int" shape="h, w"/> <input name="u" type="uchar" shape="h, w"/>\n{nodes}"""


def compare(cldag, cases):
    """Checks each case against its ordinary launch, and returns what the plan says of each."""
    graph = write_graph(cldag, cases)
    got, want = cldag.run(graph, **inputs()), cldag.run(graph, "--reference", **inputs())
    wrong = []
    for name, case in cases.items():
        try:
            assert_same(got[name], want[name], 1e-6)
        except AssertionError as error:
            wrong.append(f"{name}: {case.body}\n{error}")
    assert not wrong, "\n".join(wrong)
    notes = cldag.command("plan", "graph.xml", *cldag.bind(**inputs())).stdout.splitlines()
    return {
        name: next(note for note in notes if f": {name}: is " in note and "fused" not in note)
        for name in cases
    }
