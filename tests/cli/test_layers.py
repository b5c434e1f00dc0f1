"""The folders of the source depend one way, in the order of the map in CONTRIBUTING.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def layers():
    """The folders in the first column of the map, by the name that an #include gives them."""
    rows = re.findall(r"^\| `(engine/\w+|nodes)`", (ROOT / "CONTRIBUTING.md").read_text(), re.MULTILINE)
    return {folder.removeprefix("engine/"): ROOT / folder for folder in rows}


def test_the_map_lists_every_folder():
    folders = {path.name for path in (ROOT / "engine").iterdir() if path.is_dir()}
    assert folders - {"include"} == set(layers()) - {"nodes"}


def test_a_folder_includes_only_those_above_it():
    order = list(layers())
    upward = [
        f"{source.relative_to(ROOT)} includes {other}/"
        for name, folder in layers().items()
        for source in folder.rglob("*.[ch]")
        for other in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE)
        if order.index(other) > order.index(name)
    ]
    assert upward == []


def test_every_file_opens_by_saying_what_it_does():
    """A source file may leave that to the header of its own name."""
    silent = [
        str(source.relative_to(ROOT))
        for folder in layers().values()
        for source in folder.rglob("*.[ch]")
        if not source.read_text().startswith("/*")
        and (source.suffix == ".h" or not source.with_suffix(".h").exists())
    ]
    assert silent == []
