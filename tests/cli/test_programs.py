"""Compiling users' kernels: errors, signatures and the cache."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import assert_same


def kernel(attributes, children=""):
    return f"""<output name="o" type="int" shape="2"/>
      <kernel entry="k" global="2" {attributes}>{children}<arg name="o" out="o"/></kernel>"""


def test_compiler_errors_are_placed_in_the_users_files(cldag):
    cldag.write("k.cl", "\n\nkernel void k(global int *o) { o[0] = in_file; }")
    cldag.write("my folder/bad.h", "\nint f(void) { return in_header; }")
    cldag.write("includes.cl", '#include "bad.h"\nkernel void k(global int *o) {}')
    defines = '<define name="A" value="1"/><define name="B" value="2"/>'
    assert "k.cl:3: error" in cldag.error(kernel('src="k.cl"', defines))
    message = cldag.error(kernel('src="includes.cl" include="my folder"'))
    assert "my folder/bad.h:2: error" in message
    assert "return in_header;" in message
    message = cldag.error(kernel("", "<source>kernel void k(global int *o) {\n\no[0] = inlined; }</source>"))
    assert "graph.xml:4: error" in message
    assert "o[0] = inlined;" in message
    assert "did you mean 'kk'" in cldag.error(kernel("", "<source>kernel void kk(global int *o) {}</source>"))


def test_the_cache_is_shared_and_sees_every_edit(cldag):
    cldag.env["XDG_CACHE_HOME"] = str(cldag.folder / "cache")
    cldag.write("k.cl", '#include "deep/a.h"\nkernel void k(global int *o) { o[get_global_id(0)] = VALUE; }')
    cldag.write("deep/a.h", '#include "b.h"')
    header = cldag.write("deep/b.h", "#define VALUE (1 TAIL)")
    graph = cldag.graph(
        kernel('src="k.cl"', '<define name="TAIL" value="-{-1} * sizeof(&quot;a -DX&quot;)"/>')
    )
    with ThreadPoolExecutor() as pool:
        assert all("7" in done.stdout for done in pool.map(lambda _: cldag.command("run", graph), range(2)))

    def entries():
        return {path: path.stat().st_mtime_ns for path in cldag.folder.glob("cache/cldag/programs-*/*")}

    before = entries()
    assert "7" in cldag.command("run", graph).stdout
    assert entries() == before != {}
    for path in before:
        path.write_bytes(path.read_bytes()[:-100])
    assert "7" in cldag.command("run", graph).stdout

    times = header.stat()
    header.write_text("#define VALUE (3 TAIL)")
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "9" in cldag.command("run", graph).stdout


def test_the_compiler_resolves_typedefs_and_struct_sizes(cldag):
    graph = """<struct name="Pair"><field name="a" type="char"/><field name="b" type="{type}"/></struct>
      <output name="o" type="short" shape="3"/> <output name="pair" type="Pair" shape="1"/>
      <kernel entry="k" global="1"><source>
        typedef struct {{ char a; int b; }} Pair;
        typedef global short *Shorts;
        typedef uchar2 Bytes;
        #define REAL real
        typedef float real;
        typedef struct Opaque Opaque;
        kernel void k(Shorts o, Bytes bytes, REAL x, global Pair *pair, global Opaque *none) {{
            o[0] = bytes.x; o[1] = bytes.y; o[2] = 2 * x; pair->b = 9;
        }}</source>
        <arg name="o" out="o"/> <arg name="bytes" value="3, 4"/> <arg name="x" value="2.5"/> <arg name="pair" out="pair"/>
        <arg name="none" unused="yes"/>
      </kernel>"""
    got = cldag.run(graph.format(type="int"))
    assert_same(got["o"], np.int16([3, 4, 5]))
    assert got["pair"]["b"] == 9
    assert "Pair" in cldag.error(graph.format(type="long"))


def test_pointers_to_types_that_a_graph_cannot_name(cldag):
    got = cldag.run(
        """<const name="ones" type="float">1 1</const>
        <output name="flags" type="uchar" shape="2"/> <output name="bits" type="int" shape="2"/>
        <kernel global="1"><source>
          typedef union { float f; int i; } Word;
          kernel void k(global bool *flags, global Word *words) { flags[1] = true; words[1].f = 0; }</source>
          <arg name="flags" out="flags"/> <arg name="words" in="ones" out="bits" as="int"/>
        </kernel>"""
    )
    assert (got["flags"].tolist(), got["bits"].tolist()) == ([0, 1], [0x3F800000, 0])


def test_check_without_data_excuses_only_what_rests_on_its_guesses(cldag):
    def graph(local="1", count="n", value="n / 7"):
        return f"""<input name="a" shape="n"/>
          <kernel global="n" local="{local}"><source>kernel void k(global int *a, local int *t, int v) {{}}</source>
            <arg name="a" in="a"/> <arg name="t" local="{count}"/> <arg name="v" value="{value}"/></kernel>"""

    cldag.command("check", cldag.graph(graph(local="7", count="n * 10 ** 6")))
    assert "local size" in cldag.error(graph(local="10 ** 6"))
    assert "local memory" in cldag.error(graph(count="10 ** 9"))
    assert "cannot hold 1.5" in cldag.error(graph(value="1.5"))
