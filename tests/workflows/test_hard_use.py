"""Every model-free command on bad input, and every recipe killed on its way."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import read

import rejoinder

SAMPLE = Path(rejoinder.__file__).parent / "sample"
STEPS = """convert quotes extract narrative prune language screen dedup clean split keep loops replay
tag mine apply-grades select blend flatten alternate"""
COMMANDS = [*STEPS.split(), "export --for trl", "report", "run books", "run stories", "run deloop"]
WHOLE = (SAMPLE / "chats.jsonl").read_bytes()
BAD = {
    "empty.jsonl": b"",
    "binary.txt": bytes(range(256)) * 20,
    "cut.jsonl": WHOLE[:100],
    "cut.jsonl.gz": gzip.compress(WHOLE)[:60],
    "deep.jsonl": b'{"text": ' + b"[" * 5000,
    "large.txt": b"word " * 4000,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_bad_input_is_refused_by_name_and_nothing_is_written(cli, monkeypatch, command):
    monkeypatch.setattr("rejoinder.formats.limits.MAX_ROW", 10_000)
    settings = {"keep": ["--top", 1], "blend": ["--total", 1]}.get(command, [])
    for name, content in BAD.items():
        Path(name).write_bytes(content)
        assert name in cli(*command.split(), name, "-o", "out.html", *settings, status=1).stderr
        assert not Path("out.html").exists()


# Dies at the nth rename. Every cache entry and every output comes into place by one.
DYING = """
import os, signal, sys
from rejoinder.cli.main import main

left = int(sys.argv[1])

def die(event, _):
    global left
    if event == "os.rename" and (left := left - 1) == 0:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
main(sys.argv[2:])
"""


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("recipe", "part"), [("books", "books"), ("stories", "stories.jsonl"), ("deloop", "chats.jsonl")]
)
def test_a_recipe_killed_again_and_again_ends_with_the_same_bytes(cli, recipe, part):
    cli("run", recipe, SAMPLE / part, "-o", "unbroken", "--state", "other")
    kills = 0
    for renames in (2, 3, 3, 3, 4, 5, 99):
        dying = [sys.executable, "-B", "-c", DYING, str(renames), "run", recipe, SAMPLE / part, "-o", "out"]
        kills += subprocess.run(dying, capture_output=True).returncode != 0
        if Path("out/manifest.json").exists():
            listed = json.loads(Path("out/manifest.json").read_text())["outputs"]
            assert all(
                len(read(f"out/{name}")) == about["rows"] for name, about in listed.items() if "rows" in about
            )
    assert kills >= 3 and files("out") == files("unbroken")
