import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rejoinder
from rejoinder.cli.main import COMMANDS
from rejoinder.recipes.catalogue import STEPS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\S+\.(?:py|toml))\n")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page):
    """In order, beside a copy of the sample. A block that opens with `# NAME` is that file."""
    shutil.copytree(Path(rejoinder.__file__).parent / "sample", "sample")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in BLOCK.findall(page.read_text()):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code)
        elif language != "toml":
            program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run([*program, code], env=env, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


def test_the_reference_is_current():
    generated = subprocess.check_output([sys.executable, ROOT / "scripts/reference.py"], text=True)
    assert generated == (ROOT / "docs/reference.md").read_text(), "run `make reference`"


def test_every_command_is_in_a_guide():
    guides = "".join(page.read_text() for page in PAGES if page.name != "reference.md")
    assert [name for name in [*COMMANDS, *STEPS] if not re.search(rf"(rejoinder |`){name}\b", guides)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], target
