"""Types the commands of the README and the manual, beside the shipped graphs and the files that they name."""

import os
import re
import shutil
import subprocess

import pytest
import tifffile
from harness import GRAPHS, PROGRAM, ROOT, noise

PAGES = [ROOT / "README.md", GRAPHS / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TYPED = [
    "README.md",
    "graphs/README.md",
    "docs/commands.md",
    "docs/files.md",
    "docs/batch.md",
    "docs/pictures.md",
]


def blocks(page, kind):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language == kind]


@pytest.mark.large
@pytest.mark.needs("dot")
@pytest.mark.parametrize("page", TYPED)
def test_commands_work(cldag, page):
    for folder in ("pipelines", "examples", "library"):
        shutil.copytree(GRAPHS / folder, cldag.folder, dirs_exist_ok=True)
    cldag.write("panels.xml", blocks("README.md", "xml")[0])
    cldag.write("jobs.csv", blocks("docs/batch.md", "csv")[0])
    for folder, level in {"raw": 9, "dark": 1, "flat": 20, "projections": 1}.items():
        for i in range(3):
            tifffile.imwrite(cldag.write(f"{folder}/{i}.tif", ""), level * noise((32, 32), seed=i))
    shutil.copy(cldag.folder / "raw/0.tif", cldag.folder / "photo.tif")

    lines = [line for text in blocks(page, "sh") for line in text.splitlines() if "cldag " in line]
    assert lines
    env = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for line in lines:
        # A launcher has tests of its own.
        command = line[line.index("cldag ") :]
        done = subprocess.run(
            command, shell=True, cwd=cldag.folder, env=env, capture_output=True, check=False
        )
        assert done.returncode == 0, (line, done.stderr)


def test_the_pictures_show_the_graph_of_the_readme():
    assert blocks("README.md", "xml") == [(ROOT / "docs/images/panels.xml").read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
