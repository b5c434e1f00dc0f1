"""Follows the pages on the language as a reader would: saves each listing and types each command."""

import os
import re
import subprocess

import pytest
from harness import PROGRAM, ROOT


@pytest.mark.parametrize("page", ["language.md", "porting.md"])
def test_listings_are_sound_and_commands_print_what_the_page_shows(cldag, page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    assert {"xml", "console"} <= {kind for kind, _ in blocks}
    env = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for kind, text in blocks:
        if kind in ("xml", "c"):
            path = cldag.write(text.split()[1], text)
        if kind == "xml":
            cldag.command("check", path)
        for step in text.split("$ ")[1:] if kind == "console" else []:
            command, want = step.split("\n", 1)
            assert (
                subprocess.check_output(["sh", "-c", command], cwd=cldag.folder, env=env, text=True) == want
            )
