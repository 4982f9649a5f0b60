"""What a real model says through a real llama.cpp server, opened in both pages."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from helpers import chat, read, write
from reporting import bars, open_report, section
from reviewing import expect, grades, press
from servers import SMALL_MODEL, Server, free_port

SCRIPT = Path(__file__).parents[2] / "scripts" / "serve_model"
LOOP = "The lamp is lit and the kettle is on, so sit yourself down by the fire, friend."


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    if not (shutil.which("llama-server") or shutil.which("micromamba")):
        pytest.skip("neither llama-server nor micromamba is on PATH")
    pytest.importorskip("gguf")
    port, log = free_port(), tmp_path_factory.mktemp("llama") / "log"
    command, env = [SCRIPT, SMALL_MODEL, str(port), "-t", "1"], os.environ | {"PYTHON": sys.executable}
    with log.open("wb") as out, subprocess.Popen(command, stdout=out, stderr=out, env=env) as process:
        try:
            deadline = time.monotonic() + 900
            while not is_ready(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            yield Server(f"http://127.0.0.1:{port}/v1", "smol")
        finally:
            process.kill()


def is_ready(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def test_ratings(cli, visit, serve, llama):
    stories = ["The cat sat down. It rained. The cat left.", "She lit the lamp, and the last ship came home."]
    Path("rubric.txt").write_text("Rate how lively the story is.")
    write("stories.jsonl", [{"id": str(n), "content": story} for n, story in enumerate(stories)])
    cli("rate", "stories.jsonl", "-o", "rated.jsonl", "--rubric", "rubric.txt", *llama.flags)
    rated = read("rated.jsonl")
    cli("report", "rated.jsonl")
    counts = bars(section(open_report(visit, "report.html"), "Ratings"))
    assert {str(row["rating"]) for row in rated} <= set(counts) and len(rated) == 2
    page = visit(serve("rated.jsonl")[1])
    expect(page.locator(".chip")).to_have_text(f"rated {rated[0]['rating']}")
    expect(page.locator(".text")).to_have_text(stories[0])


def test_repairs(cli, visit, serve, llama):
    write("chats.jsonl", [chat("Hello?", LOOP, "What is there to eat?", LOOP, id="inn")])
    cli("rewrite", "chats.jsonl", "-o", "repairs.jsonl", "--no-sense", "--attempts", 8, *llama.flags)
    (repair,) = read("repairs.jsonl")
    said = repair["messages"][-1]["content"]
    cli("report", "repairs.jsonl")
    shown = section(open_report(visit, "report.html"), "Repairs")
    expect(shown.locator(".loop mark")).to_have_text(LOOP[:-1])
    expect(shown.locator(".rewrite p")).to_contain_text(said[:100])
    page = visit(serve("repairs.jsonl")[1])
    expect(page.locator(".rewrite .text")).to_have_text(said)
    press(page, "k")
    assert list(grades()) == [repair["id"]]


def test_transcripts(cli, visit, serve, llama):
    Path("inn.toml").write_text(
        '[[episode]]\nname = "inn"\nsystem = "You keep an inn."\nturns = ["Any news?", "Go on.", "Go on."]\n'
    )
    flags = ["--no-built-in", "--episodes", "inn.toml", "--repeats", 2, "--max-tokens", 24]
    cli("battery", *flags, "-o", "played.json", "--no-gate", *llama.flags)
    played = json.loads(Path("played.json").read_text())["transcripts"]
    replies = [turn["reply"] for one in played for turn in one["turns"]]
    cli("report", "played.json")
    shown = section(open_report(visit, "report.html"), "Battery").locator(":is(.assistant, .loop) p")
    assert len(replies) == 6
    assert sorted(text.split() for text in shown.all_text_contents()) == sorted(map(str.split, replies))
    page = visit(serve("played.json")[1])
    expect(page.locator(".assistant .text")).to_have_text(replies[:3])
