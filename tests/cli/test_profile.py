"""--trace, --report and --profile on real runs. tests/unit/test_timeline.c checks the findings' arithmetic."""

import html
import itertools
import json
import re
import subprocess
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from harness import Cldag, noise

LEFT, RIGHT = '</script><b>"left"', r"C:\right & 右 @@data@@"
TITLE = "<!-- a & b"
GRAPH = f"""<graph name={quoteattr(TITLE)}>
  <input name="x" type="float" shape="n"/><output name="y"/>
  <map name={quoteattr(LEFT)} out="a">x + 1</map>
  <map name={quoteattr(RIGHT)} out="b">x + 1</map>
  <map name="sum" out="y">a + b</map>
</graph>"""
BAD_ITEM = 'in/<img src="x"> \\ é.npy'
OUTPUTS = ("--trace", "trace.json", "--report", "report.html", "--profile")


class Profile:
    def __init__(self, cldag, *words, status=0):
        cldag.env["CLDAG_STYLE"] = "gpu"
        self.table = cldag.command(*words, "--reference", *OUTPUTS, status=status).stdout
        self.report = cldag.folder / "report.html"
        self.events = json.loads((cldag.folder / "trace.json").read_text())["traceEvents"]
        self.slices = [event for event in self.events if event["ph"] == "X"]
        self.tracks = {e["tid"]: e["args"]["name"] for e in self.events if e["name"] == "thread_name"}

    def slice_at(self, event):
        (found,) = (
            s for s in self.slices if s["tid"] == event["tid"] and s["ts"] <= event["ts"] < s["ts"] + s["dur"]
        )
        return found

    def browse(self):
        """What report_user.js sees."""
        user = Path(__file__).with_name("report_user.js").read_text()
        page = self.report.with_name("used.html")
        page.write_text(f"{self.report.read_text()}<script>{user}</script>")
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--window-size=1200,900",
        ]
        flags += ["--enable-logging=stderr", f"--user-data-dir={page.parent / 'browser'}", "--dump-dom"]
        done = subprocess.run(
            ["chromium", *flags, page.as_uri()], capture_output=True, text=True, timeout=120, check=True
        )
        assert not re.findall(r".*:CONSOLE.*(?:Uncaught|Content Security Policy).*", done.stderr)
        return json.loads(html.unescape(re.search(r'<pre id="seen">(.*)</pre>', done.stdout)[1]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cldag = Cldag(tmp_path_factory.mktemp("run"))
    return Profile(cldag, "run", cldag.graph(GRAPH), *cldag.bind(x=noise(4096), y="y.npy"), "--repeat", 3)


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    cldag = Cldag(tmp_path_factory.mktemp("batch"))
    for index in range(5):
        cldag.write(f"in/{index}.npy", noise(4096, seed=index))
    cldag.write(BAD_ITEM, b"not an array")
    return Profile(cldag, "batch", cldag.graph(GRAPH), "--each", "x=in/*.npy", "y=out/{index}.npy", status=1)


def test_trace_has_every_command_on_its_track(run):
    found = sorted((run.tracks[s["tid"]], s["cat"], s["name"]) for s in run.slices)
    commands = [("queue 0", "command", name) for name in (LEFT, RIGHT, "sum")] * 3
    stages = [("host", "host", name) for name in ("compile", "read", "write")]
    transfers = [("uploads", "upload", "upload x"), ("downloads", "download", "download y")]
    assert found == sorted(commands + stages + transfers)


def test_host_and_device_share_one_clock(run):
    starts = {s["name"]: s["ts"] for s in run.slices}
    order = ["compile", "read", "upload x", "sum", "download y", "write"]
    assert sorted(order, key=starts.get) == order


def test_waits_are_arrows_within_one_execution(run):
    ends = {(e["id"], e["ph"]): run.slice_at(e) for e in run.events if e["ph"] in "sf"}
    arrows = [(start, ends[id_, "f"]) for (id_, phase), start in ends.items() if phase == "s"]
    into_sum = sorted(
        (a["args"]["item"], b["args"]["item"], a["name"]) for a, b in arrows if b["name"] == "sum"
    )
    assert into_sum == sorted((item, item, name) for item in range(3) for name in (LEFT, RIGHT))
    assert all(a["ts"] <= b["ts"] for a, b in arrows)


def test_table(run):
    assert re.search(r"^\* sum +3 .* [GM]B/s$", run.table, re.MULTILINE)
    assert "with 3 executions" in run.table
    assert re.search(r"Critical path .* upload x → .* → sum → download y", run.table)


@pytest.mark.large
def test_batch_trace(batch):
    for name in ("read", "sum", "write"):
        assert {f"in/{i}.npy" for i in range(5)} <= {
            s["args"].get("item_name") for s in batch.slices if s["name"] == name
        }
    assert all(batch.tracks[s["tid"]].startswith("worker") for s in batch.slices if s["name"] == "write")
    assert [event["args"]["item_name"] for event in batch.events if event["name"] == "failed"] == [BAD_ITEM]
    for a, b in itertools.pairwise(sorted(batch.slices, key=lambda s: (s["tid"], s["ts"]))):
        assert a["tid"] != b["tid"] or a["ts"] + a["dur"] <= b["ts"] + 1e-3


def test_report_refers_to_nothing_outside(run):
    assert not re.findall(r"https?:|\b(?:src|href)=|url\(|@import", run.report.read_text())


@pytest.mark.needs("dot", "chromium")
def test_report_in_a_browser(run):
    seen = run.browse()
    assert seen["title"].startswith(TITLE)
    assert {LEFT, RIGHT, "sum"} <= set(seen["timed"])
    assert all(
        line.split(maxsplit=2)[-1] in seen["text"] for line in run.table.split("\n\n")[-1].splitlines()
    )

    for state in (seen["node"], seen["bar"], seen["drag"]):
        assert state["selected"] == [["sum"], ["sum"]]
        assert [set(names) for names in state["awaited"]] == [{LEFT, RIGHT}] * 2
        assert f"{LEFT} (data)" in state["text"]
    assert seen["bar"]["blue"] > 0
    assert "execution 2" in seen["bar"]["text"]
    for state in (seen["start"], seen["escape"], seen["framed"]):
        assert (state["selected"], state["blue"]) == ([[], []], 0)
    assert seen["followed"]["selected"][0][0] in (LEFT, RIGHT)

    before, zoomed, moved, everything = (
        seen[step]["view"] for step in ("bar", "wheel", "drag", "everything")
    )
    assert everything[0] == 0 < before[0] < zoomed[0] < zoomed[1] < before[1] <= everything[1]
    assert moved[0] < zoomed[0]
    assert moved[1] - moved[0] == pytest.approx(zoomed[1] - zoomed[0])


@pytest.mark.needs("chromium")
@pytest.mark.large
def test_batch_report_in_a_browser(batch):
    text = batch.browse()["text"]
    assert "1 of 6 items failed" in text
    assert BAD_ITEM in text
    assert re.search(r"Limited by\s+\w+: (it keeps|it took|every stage)", text)
    assert re.search(r"compute \(device\)\s+\d+%", text)


def test_data_used_in_place_is_no_transfer(cldag):
    words = "--reference", *cldag.bind(x=noise(1 << 16), y="y.npy")
    in_place = "not copied" in cldag.command("plan", cldag.graph(GRAPH), *words).stdout
    assert ("download y" not in cldag.command("run", "graph.xml", *words, "--profile").stdout) == in_place


def test_report_without_graphviz(cldag):
    cldag.run(GRAPH, "--reference", x=noise(4096))
    cldag.env["PATH"] = str(cldag.folder)
    cldag.run(GRAPH, "--reference", "--report", "report.html", x=noise(4096))
    page = (cldag.folder / "report.html").read_text()
    assert "apt install graphviz" in page
    assert '"label":"sum"' in page


@pytest.mark.parametrize(
    "words", [["--trace", "x.npy"], ["--report", "graph.xml"], ["--trace", "f", "--report", "f"]]
)
def test_a_profile_replaces_nothing_in_use(cldag, words):
    assert words[-1] in cldag.error(GRAPH, *words, verb="run", x=noise(4), y="y.npy")
    assert not (cldag.folder / "y.npy").exists()
