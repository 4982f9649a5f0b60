import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run_examples

import rejoinder
from rejoinder.cli.main import COMMANDS
from rejoinder.workflows.recipes.catalogue import STEPS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page):
    shutil.copytree(Path(rejoinder.__file__).parent / "sample", "demo/sample")
    run_examples(BLOCK.findall(page.read_text()))


def test_the_readme_shows_what_its_commands_print(cli):
    shutil.copytree(Path(rejoinder.__file__).parent / "sample", "demo/sample")
    jobs = re.findall(r"^\$ rejoinder (.*demo/sample.*)\n([^`]*)", PAGES[0].read_text(), re.MULTILINE)
    assert len(jobs) == 3
    for command, shown in jobs:
        # A count may differ by one on a processor that rounds the encoder's sums otherwise.
        shown, said = (re.sub(r"\d+", "N", text) for text in (shown, cli(*command.split()).stderr))
        assert set(shown.splitlines()) <= set(said.splitlines())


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
