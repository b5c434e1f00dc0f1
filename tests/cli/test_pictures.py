"""`cldag draw` and `cldag plan`. Pictures are checked as the SVG that Graphviz makes of them."""

import base64
import io
import json
import random
import re
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from harness import GRAPHS, WORKLOADS
from PIL import Image

pytestmark = pytest.mark.needs("dot")

SVG = "{http://www.w3.org/2000/svg}"
RED, ORANGE = "#d11a1a", "#d9620a"
ODD_NAMES = [
    'say "hi"',
    "a<b & c>d'",
    r"C:\new\N\G\\",
    "&amp; &lt;",
    "</b>]]>",
    "Größe 图像 صورة",
    "100%s|%n",
]
VECTOR = '<input name="x" type="float" shape="1024"/>'


class Mark:
    """A box, an arrow or a frame."""

    def __init__(self, group):
        self.id = group.findtext(f"{SVG}title")
        self.texts = [text.text.replace("\xa0", " ").strip() for text in group.iter(f"{SVG}text")]
        self.colours = {shape.get("stroke") for shape in group} | {shape.get("fill") for shape in group}


class Picture:
    def __init__(self, path):
        root = ElementTree.parse(path).getroot()
        marks = {
            kind: [Mark(group) for group in root.iter(f"{SVG}g") if group.get("class") == kind]
            for kind in ("node", "edge", "cluster")
        }
        titles = {box.id: box.texts[0] for box in marks["node"] if box.texts}
        self.boxes = {box.texts[0]: box for box in marks["node"] if box.texts}
        self.arrows = {
            tuple(titles.get(end) for end in arrow.id.split("->")): arrow for arrow in marks["edge"]
        }
        self.frames = [frame.texts[0] for frame in marks["cluster"] if frame.texts]
        self.text = "\n".join(text.text or "" for text in root.iter(f"{SVG}text"))

    def in_colour(self, colour):
        return {title for title, box in self.boxes.items() if colour in box.colours}


def draw(cldag, graph, *words, **options):
    cldag.command("draw", cldag.graph(graph), *words, "-o", "picture.svg", **options)
    return Picture(cldag.folder / "picture.svg")


def test_graph_view_needs_no_device_and_names_unbound_dimensions(cldag):
    picture = draw(cldag, WORKLOADS / "softmax.xml", env={"OCL_ICD_VENDORS": str(cldag.folder / "none")})
    assert picture.boxes["x"].texts == ["x", "float (rows, w)"]
    assert picture.boxes["top"].texts[1] == "reduce max axis=1 keepdims"
    assert picture.arrows["top", "e"].texts == ["float (rows, 1)"]
    assert draw(cldag, WORKLOADS / "softmax.xml", "rows=3", "w=5").arrows["e", "total"].texts == [
        "float (3, 5)"
    ]


def test_a_ragged_input_without_data_names_its_lengths(cldag):
    boxes = draw(cldag, GRAPHS / "examples" / "sprites.xml").boxes
    assert boxes["images"].texts[1] == "uchar4 (size(images))"
    assert boxes["images.offsets"].texts[1] == "long (images.count + 1)"


def test_a_shared_buffer_shows_who_writes_where(cldag):
    picture = draw(
        cldag,
        """<input name="x" type="float" shape="8, 8"/><output name="o" type="float" shape="8, 8"/>
        <map name="north" out="o[:4]">x[4:]</map>
        <map name="west" out="o[4:, :2]">1</map><map name="east" out="o[4:, 2:]">2</map>""",
    )
    assert picture.boxes["o"].texts[2:] == ["north", "west", "east"]
    assert picture.arrows["west", "o"].texts == ["o[4:8, 0:2]"]
    assert picture.arrows["x", "north"].texts == ["x[4:8, :]"]
    assert not picture.in_colour(RED)


def test_loops_and_subgraphs_are_frames(cldag):
    cldag.write(
        "half.xml", '<graph name="half"><input name="a"/><output name="b"/><map out="b">a / 2</map></graph>'
    )
    picture = draw(
        cldag,
        f"""{VECTOR}<output name="y"/>
        <repeat count="7"><carry name="u" init="x" next="v" final="y"/>
          <use src="half.xml"><arg name="a" in="u"/><arg name="b" out="v"/></use>
        </repeat>""",
    )
    assert len(picture.frames) == 2
    assert "7" in picture.frames[0]
    assert "half" in picture.frames[1]
    assert "next step" in picture.text


@pytest.mark.parametrize(
    ("nodes", "red", "word"),
    [
        ('<map name="p" out="o[:6]">1</map><map name="q" out="o[4:]">2</map>', {"p", "q", "o"}, "overlap"),
        ('<map name="p" out="o[:6]">1</map>', {"o"}, "gap"),
        (
            """<buffer name="a" type="float" shape="10"/><buffer name="b" type="float" shape="10"/>
            <map name="p" out="a">b</map><map name="q" out="b">a</map><map name="r" out="o">a</map>""",
            {"p", "q"},
            "cycle",
        ),
    ],
)
def test_faults_are_drawn_in_red(cldag, nodes, red, word):
    picture = draw(cldag, f'<output name="o" type="float" shape="10"/>{nodes}')
    assert picture.in_colour(RED) == red
    assert word in picture.text
    assert "graph.xml:" in picture.text


def test_like_nodes_fold_into_one_with_a_count(cldag):
    picture = draw(cldag, WORKLOADS / "wide.xml", "rows=32", "w=128")
    assert set(picture.boxes) == {"start", "row0 … row31", "end"}
    assert picture.boxes["row0 … row31"].texts[-1] == "× 32"


def test_library_graphs_close_in_a_crowded_picture(cldag):
    picture = draw(cldag, GRAPHS / "pipelines" / "harris.xml")
    assert picture.text.count("use gaussian") == 3
    assert ("use sobel", "product0") in picture.arrows
    assert "pass0" not in picture.boxes
    assert "pass0" in draw(cldag, GRAPHS / "library" / "unsharp.xml").boxes


def tangle(count):
    """Nodes that are alike in nothing, each reading two earlier ones."""
    generator = random.Random(1)
    names = ["x"] + ["n" + "".join(generator.choices("abcdefghij", k=12)) for _ in range(count)]
    nodes = (
        f'<map out="{name}">{names[i]} + {generator.choice(names[: i + 1])}</map>'
        for i, name in enumerate(names[1:])
    )
    return "\n".join([VECTOR, f'<output name="{names[-1]}"/>', *nodes])


@pytest.mark.parametrize(
    "view", [["--view", "graph"], ["--view", "schedule", "--reference"]], ids=lambda v: v[1]
)
def test_five_thousand_nodes_stay_few_enough_to_lay_out(cldag, view):
    picture = draw(cldag, tangle(5000), *view)
    assert len(picture.boxes) <= 100
    assert len(picture.arrows) <= 200
    assert sum(map(int, re.findall(r"^(\d+) (?:node|command)s$", picture.text, re.MULTILINE))) == 5000


def test_schedule_shows_fusion_and_transfers(cldag):
    picture = draw(
        cldag,
        WORKLOADS / "flat_field.xml",
        "h=512",
        "w=512",
        "--view",
        "schedule",
        env={"CLDAG_STYLE": "gpu"},
    )
    assert picture.frames == ["queue 0"]
    assert picture.boxes["beam + transmission + absorption"].texts[1] == "3 fused"
    assert picture.boxes["dark"].texts == ["dark", "upload 1.00 MiB"]
    assert "download 1.00 MiB" in picture.text


def test_schedule_shows_the_lanes_waits_and_critical_path_of_the_plan(cldag):
    graph = f"""{VECTOR}<output name="o"/>
        <scan name="first" in="x" out="a"/><scan name="second" in="a" out="b"/>
        <scan name="aside" in="x" out="c"/><map name="last" out="o" index="i">b[i] + c[i]</map>"""
    plan = cldag.plan(graph)
    picture = draw(cldag, graph, "--view", "schedule")
    assert picture.frames == [f"queue {queue}" for queue in range(plan["queues"])]
    assert picture.in_colour(ORANGE) == {"first", "second", "last"}
    assert picture.arrows["first", "second"].texts == ["data: a"]
    assert picture.arrows["aside", "last"].texts == ["data: c"]


def test_regions_and_copies_go_by_name_without_sizes(cldag):
    picture = draw(cldag, WORKLOADS / "wide.xml")
    assert picture.arrows["start", "row0, …"].texts == ["start[r]"]
    assert not re.search("[1-9]", picture.text)


def test_names_stay_text(cldag):
    nodes = "".join(
        f'<output name="o{i}"/><map name={quoteattr(name)} out="o{i}">x + {i}</map>'
        for i, name in enumerate(ODD_NAMES)
    )
    title = ODD_NAMES[1] + ODD_NAMES[2]
    graph = cldag.write('a "b" <c> \\ é/g.xml', f"<graph name={quoteattr(title)}>{VECTOR}{nodes}</graph>")
    for view in ("graph", "schedule"):
        picture = draw(cldag, graph, "--view", view, "--reference")
        assert set(ODD_NAMES) <= set(picture.boxes)
        assert title in picture.text
    plan = cldag.plan(graph, "--reference")
    assert plan["graph"] == title
    assert {command["nodes"][0] for command in plan["commands"]} == set(ODD_NAMES)


@pytest.mark.parametrize(
    ("name", "start"), [("new/p.PNG", b"\x89PNG"), ("-p.pdf", b"%PDF"), ("p.dot", b"digraph")]
)
def test_formats(cldag, name, start):
    cldag.command("draw", WORKLOADS / "jacobi.xml", f"--output={name}")
    assert (cldag.folder / name).read_bytes().startswith(start)


def test_only_dot_works_without_graphviz(cldag):
    cldag.env["PATH"] = str(cldag.folder)
    graph = WORKLOADS / "jacobi.xml"
    cldag.command("draw", graph, "-o", "p.dot")
    assert cldag.command("draw", graph).stdout == (cldag.folder / "p.dot").read_text()
    assert "apt install graphviz" in cldag.error(graph, "-o", "p.svg", verb="draw", status=1)
    assert not (cldag.folder / "p.svg").exists()


def test_mistakes_on_the_command_line(cldag):
    graph = cldag.write("g.dot", (WORKLOADS / "jacobi.xml").read_text())
    assert ".svg, .png, .pdf or .dot" in cldag.error(graph, "-o", "p.jpg", verb="draw")
    assert "--view schedule" in cldag.error(graph, "--view", "plan", verb="draw")
    assert "would replace" in cldag.error(graph, "-o", "g.dot", verb="draw")


@pytest.mark.parametrize("graph", sorted(GRAPHS.rglob("*.xml")), ids=lambda path: path.stem)
def test_every_shipped_graph_draws(cldag, graph):
    picture = draw(cldag, graph)
    assert picture.arrows
    assert not picture.in_colour(RED)


def test_plan_as_text(cldag):
    text = cldag.command("plan", WORKLOADS / "jacobi.xml", "h=64", "w=64", "--reference").stdout
    assert "96 launches on 1 in-order queue" in text
    assert "start: float (64, 64), 16.0 KiB" in text
    assert re.search(r"96 steps of.*\n +#\d+ v  \[launch", text)
    assert "kernel void" not in text
    assert "kernel void" in cldag.command("plan", WORKLOADS / "jacobi.xml", "--source").stdout


def test_plan_as_json(cldag):
    plan = cldag.plan(WORKLOADS / "add_chain.xml", "--reference", "--source", n=1024)
    launches = [command for command in plan["commands"] if command["kind"] == "launch"]
    assert (plan["version"], plan["launches"], plan["in_order"]) == (1, 3, True)
    assert [launch["nodes"] for launch in launches] == [["first"], ["second"], ["third"]]
    assert {"on": launches[0]["id"], "reason": "data"} in launches[1]["waits"]
    assert launches[0]["writes"][0] in launches[1]["reads"]
    assert launches[0]["global"] == [1024]
    assert "source" not in plan["programs"][launches[0]["program"]]
    assert plan["device_bytes"] == sum(storage["bytes"] for storage in plan["storages"])


def test_draw_gives_the_lengths_that_rest_on_no_guess(cldag):
    graph = """<input name="a" type="float" shape="h, w"/><output name="counts"/><output name="thin"/>
      <map out="b">a * a</map><histogram in="b" bins="1000" out="counts"/><map out="thin">b[:, :w // 32]</map>"""
    dot = cldag.command("draw", cldag.graph(graph), "h=512").stdout
    assert set(re.findall(r"(?:float|long) \(.*?\)", dot)) == {
        "float (512, w)",
        "float (512, ?)",
        "long (1000)",
    }


def test_a_tall_chain_of_few_copies_folds(cldag):
    graph = """<input name="a0" type="float" shape="9"/><output name="o"/><map out="o">a8</map>
      <for var="i" to="8"><map out="b">a{i} + 1</map><map out="c">b * b</map><map out="a{i + 1}">c / 3</map></for>"""
    assert len(set(re.findall(r'id="box\d+"', cldag.command("draw", cldag.graph(graph)).stdout))) <= 6


def previews_in(path):
    data = re.search(r'<script id="data"[^>]*>(.*?)</script>', path.read_text(), re.DOTALL)[1]
    return json.loads(data)["previews"]


def pixels_of(preview):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(preview["picture"].split(",")[1]))))


def test_the_report_shows_each_input_and_output(cldag):
    a = np.tile(np.arange(20, dtype="f4"), (3, 10, 1))
    a[1, 2, 3], a[0, 0, 0], a[2, 0, 0] = np.nan, np.inf, -7
    graph = """<input name="a"/><output name="row"/><output name="one"/>
      <map out="row">a[1, 2]</map><map out="one">a[2, 0, 0]</map>"""
    cldag.run(graph, "--report", "r.html", a=a)
    shown = {preview["name"]: preview for preview in previews_in(cldag.folder / "r.html")}
    assert (shown["a"]["range"], shown["a"]["part"]) == ("-7 to 19, 1 NaN, 1 infinite", "[1, :, :]")
    pixels = pixels_of(shown["a"])
    assert pixels[2, 3].tolist() == [255, 0, 255]
    assert pixels[0, :, 0].tolist() == np.rint(np.arange(20) * 255 / 19).tolist()
    assert shown["row"]["series"][::2] == [0, 1, 2, None, *range(4, 20)]
    assert float(shown["one"]["text"]) == -7


def test_the_report_of_a_run_in_tiles_shows_the_middle_slice(cldag):
    a = np.arange(40, dtype="f4")[:, None, None] * np.ones((128, 128), "f4")
    cldag.run(
        '<input name="a"/><output name="o"/><map out="o">-a</map>', "--memory=1M", "--report", "r.html", a=a
    )
    ranges = {preview["name"]: preview["range"] for preview in previews_in(cldag.folder / "r.html")}
    assert ranges == {"a": "20 to 20, no NaN in what is shown", "o": "-20 to -20, no NaN in what is shown"}


def test_the_report_of_a_sweep_has_a_contact_sheet(cldag):
    graph = '<param name="k" type="float"/><input name="a"/><output name="o"/><map out="o">k * a</map>'
    words = cldag.bind(a=np.eye(300, dtype="f4"), o="o{k}.npy")
    cldag.command("batch", cldag.graph(graph), *words, "--sweep", "k=1:4", "--report", "r.html")
    sheet = sorted(
        (p for p in previews_in(cldag.folder / "r.html") if p["name"] == "o"), key=lambda p: p["item"]
    )
    assert [preview["range"] for preview in sheet] == [f"0 to {k}, no NaN" for k in (1, 2, 3)]
    assert pixels_of(sheet[0]).shape == (128, 128)
