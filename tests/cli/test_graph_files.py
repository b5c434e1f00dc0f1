"""Graph and kernel files as people save them, and graphs that are too large."""

import os
import resource
import subprocess

import pytest
from harness import PROGRAM

GRAPH = """<graph>
  <!-- café -->
  <param name="größe" type="float" default="1.5"/>
  <output name="o" type="float" shape=""/>
  <kernel src="noyaux é/k 1.cl" global="1">
    <define name="K" value="{größe / 2}"/> <arg name="o" out="o"/> <arg name="k" value="größe * 0.5"/>
  </kernel>
</graph>
"""
KERNEL = "// café\n#define SUM(a, b) \\\n  (a + b)\nkernel void k(global float *o, float k) { *o = SUM(k, (float)K); }\n"


def save(cldag, encoding="utf-8", newline="\n", graph=GRAPH):
    cldag.write("mes graphes/noyaux é/k 1.cl", KERNEL.replace("\n", newline).encode(encoding))
    return cldag.write("mes graphes/g é.XML", graph.replace("\n", newline).encode(encoding))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_encodings_and_line_ends_change_nothing(cldag, encoding, newline):
    assert cldag.command("run", save(cldag, encoding, newline)).stdout == "o = 1.5\n"
    message = cldag.error(save(cldag, encoding, newline, GRAPH.replace("größe * 0.5", "große * 0.5")))
    assert "g é.XML:6: error: unknown name 'große'" in message
    assert '<arg name="o" out="o"/>' in message


def test_latin_1_must_be_declared(cldag):
    assert "save the file as UTF-8" in cldag.error(save(cldag, "latin-1"))
    graph = save(cldag, "latin-1", graph='<?xml version="1.0" encoding="ISO-8859-1"?>' + GRAPH)
    assert cldag.command("run", graph).stdout == "o = 1.5\n"


@pytest.mark.needs("localedef")
def test_a_locale_with_a_decimal_comma(cldag):
    cldag.write("comma", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    cldag.write(
        "ascii", "CHARMAP\n" + "".join(f"<U{c:04X}> \\x{c:02x}\n" for c in range(128)) + "END CHARMAP\n"
    )
    subprocess.run(
        ["localedef", "-c", "-f", "./ascii", "-i", "./comma", "./xx_XX"],
        cwd=cldag.folder,
        capture_output=True,
        check=False,
    )
    env = {"LOCPATH": str(cldag.folder), "LC_ALL": "xx_XX"}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | env, text=True) == ",\n"
    assert cldag.command("run", save(cldag), "größe=2.5", env=env).stdout == "o = 2.5\n"
    assert "with a point" in cldag.command("run", save(cldag), "größe=2,5", env=env, status=2).stderr


def nested(opening, closing, depth, inside=""):
    return opening * depth + inside + closing * depth


TOO_LARGE = {
    "elements": (lambda: nested('<for var="i" to="1">', "</for>", 201), "limit of 200"),
    "many_elements": (lambda: nested("<a>", "</a>", 100000), "limit of 200"),
    "brackets": (lambda: f'<map out="o">{nested("(", ")", 100000, "1")}</map>', "limit of 200"),
    "signs": (lambda: f'<map out="o">{"-" * 100000}x</map>', "limit of 200"),
    "subscripts": (lambda: f'<map out="o">a{"[:]" * 100000}</map>', "limit of 200"),
    "braces": (lambda: f'<map out="o">{nested("{", "}", 100, "1")}</map>', "limit of 4"),
    "one_loop": (lambda: '<for var="i" to="2 ** 62"/>', "10 million"),
    "doubling": (lambda: nested('<for var="i" to="2">', "</for>", 60, '<map out="t">1</map>'), "10 million"),
    "triangle": (
        lambda: '<for var="i" to="9000"><for var="j" to="i"><map out="t">1</map></for></for>',
        "10 million",
    ),
    "memory": (lambda: '<for var="i" to="9 * 10 ** 6"><map out="t">1</map></for>', "memory"),
    "long_copies": (
        lambda: f'<for var="i" to="10 ** 5"><map out="t">{"i + " * 10**5}1</map></for>',
        "10 million",
    ),
    "rank": (lambda: f'<buffer name="b" shape="{"1, " * 9}"/>', "limit of 8"),
    "bytes": (lambda: '<buffer name="b" type="float" shape="2 ** 40, 2 ** 40"/>', "2^62 bytes"),
    "struct": (
        lambda: '<struct name="S"><field name="f" type="int" count="2 ** 40"/></struct>',
        "limit of 65536",
    ),
    "formula": (
        lambda: (
            '<repeat count="2" var="v0"><for var="i" to="99"><let name="v{i + 1}" value="v{i} * v{i}"/></for></repeat>'
        ),
        "limit of 1000",
    ),
    "endless_source": (lambda: '<kernel src="/dev/zero" global="1"/>', "limit of 64 MiB"),
    "itself": (lambda: '<use src="../here/graph.xml"/>', "uses itself"),
    "entities": (
        lambda: '<!DOCTYPE graph [<!ENTITY e SYSTEM "graph.xml">]><graph>&e;</graph>',
        "cannot have a DOCTYPE",
    ),
}


def is_sanitized():
    return b"__asan_init" in PROGRAM.read_bytes()


def refusal(cldag, graph):
    """The message of `cldag check` within 5 CPU-seconds and 512 MiB, neither of which a busy machine changes."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
        if not is_sanitized():  # AddressSanitizer reserves terabytes
            resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    process = subprocess.run(
        [PROGRAM, "check", graph], preexec_fn=cap, capture_output=True, text=True, check=False
    )
    assert process.returncode == 2, process.stderr
    assert len(process.stderr) < 2000
    return process.stderr


@pytest.mark.parametrize("case", TOO_LARGE)
def test_too_large_is_refused_quickly(cldag, case):
    if case == "memory" and is_sanitized():
        pytest.skip("needs the cap on memory")
    make, words = TOO_LARGE[case]
    text = make()
    assert words in refusal(
        cldag, cldag.write("here/graph.xml", text if "<graph" in text else f"<graph>{text}</graph>")
    )


@pytest.mark.parametrize(("files", "uses", "words"), [(60, 2, "10 million"), (250, 1, "limit of 200")])
def test_graphs_that_use_too_many_others(cldag, files, uses, words):
    for i in range(files):
        cldag.write(
            f"g{i}.xml", "<graph>" + f'<use src="g{i + 1}.xml"/>' * uses * (i + 1 < files) + "</graph>"
        )
    assert words in refusal(cldag, cldag.folder / "g0.xml")


def test_what_is_just_within_the_limits_is_taken(cldag):
    deep = f'<map out="t">{nested("(", ")", 200, "1")} {"+ 1" * 20000}</map>'
    cldag.command("draw", cldag.graph(nested('<for var="i" to="1">', "</for>", 200, deep)), "-o", "g.dot")
    assert "digraph" in (cldag.folder / "g.dot").read_text()
