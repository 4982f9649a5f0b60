"""Under default settings nothing of the user's is replaced, and no whole result gives way to a part."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import SAMPLE, chat, read, write
from servers import error, serve

STORIES = ("run", "stories", SAMPLE / "stories.jsonl", "-o", "data")


def mine(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text('{"my": "only copy"}\n')


@pytest.mark.parametrize(
    ("command", "own"),
    [
        *((STORIES, f"data/{name}") for name in ("train.jsonl", "val.jsonl", "report.html", "dropped.jsonl")),
        (("export", SAMPLE / "chats.jsonl", "--for", "trl", "-o", "data"), "data/sft.yaml"),
        (("export", SAMPLE / "chats.jsonl", "--for", "trl", "-o", "data"), "data/train.jsonl"),
        (("split", SAMPLE / "chats.jsonl", "-o", "sides.jsonl"), "sides.val.jsonl"),
        (("dedup", SAMPLE / "chats.jsonl", "-o", "few.jsonl"), "few.dropped.jsonl"),
        (
            ("train", SAMPLE / "chats.jsonl", "--val", SAMPLE / "chats.jsonl", "-o", "m"),
            "m/model.safetensors",
        ),
        (("report", SAMPLE / "chats.jsonl"), "report.html"),
    ],
)
def test_a_file_of_the_users_own_is_named_before_any_work(cli, command, own):
    mine(own)
    assert f"{own} is not Rejoinder's" in cli(*command, status=1).stderr
    assert read(own) == [{"my": "only copy"}] and not Path(".rejoinder/cache").exists()


def test_a_file_that_the_user_names_is_replaced(cli):
    mine("few.jsonl")
    cli("dedup", SAMPLE / "chats.jsonl", "-o", "few.jsonl")
    assert len(read("few.jsonl")) == 6


def test_an_output_that_was_edited_is_not_replaced(cli):
    cli(*STORIES)
    cli(*STORIES, "--state", "elsewhere")
    mine("data/train.jsonl")
    assert "train.jsonl has been changed since" in cli(*STORIES, status=1).stderr


def test_a_manifest_does_not_vouch_for_a_file_that_it_does_not_list(cli):
    cli("run", "deloop", SAMPLE / "chats.jsonl", "-o", "data")
    mine("data/train.jsonl")
    assert "train.jsonl is not Rejoinder's" in cli(*STORIES, status=1).stderr


@pytest.fixture
def rated(cli, writer):
    """A whole rated set, and a way to rate again with another model."""
    write("dump.jsonl", writer.dump(40, 80)[:40])

    def rate(script, *flags, output="data", status=0):
        with serve(script) as server:
            command = ["rate"] if output.endswith(".jsonl") else ["run", "stories"]
            return cli(*command, "dump.jsonl", "-o", output, *server.flags, *flags, status=status)

    return rate


@pytest.mark.parametrize(
    ("output", "flag"), [("data", "--rate.token-cap"), ("data/train.jsonl", "--token-cap")]
)
def test_a_capped_run_leaves_a_complete_result_alone(rated, output, flag):
    rated(lambda _: "5", output=output)
    before = {path: path.read_bytes() for path in Path("data").iterdir()}
    said = rated(lambda _: "4", flag, 3000, output=output, status=1).stderr
    assert "are unfinished" in said and "Run again" in said and "nothing was written" in said
    assert {path: path.read_bytes() for path in Path("data").iterdir()} == before


def test_an_incomplete_result_says_so_and_may_be_replaced(rated):
    for cap in (3000, 6000):
        rated(lambda _: "4", "--rate.token-cap", cap, status=1)
        manifest = json.loads(Path("data/manifest.json").read_text())
        assert not manifest["complete"] and manifest["steps"][4]["settings"]["token_cap"] == cap


def test_failed_calls_fail_the_run_and_running_again_finishes_it(cli, writer):
    write("dump.jsonl", [{"content": f"Tale {n}. {writer.text(20)}"} for n in range(20)])
    down = ["Tale 3.", "Tale 7."]
    with serve(lambda r: error(500) if any(t in json.dumps(r) for t in down) else "4") as server:
        command = ("rate", "dump.jsonl", "-o", "rated.jsonl", *server.flags, "--retries", 0)
        assert '2 of 20 rows ended as "failed"' in cli(*command, status=1).stderr
        down.clear()
        server.requests.clear()
        cli(*command)
    assert len(server.requests) == 2 and len(read("rated.jsonl")) == 20


def test_a_restarted_journal_does_not_cost_the_backup_its_replies(cli):
    Path("disk").mkdir()
    with serve(lambda _: "4") as server:
        for name in "ab":
            shutil.rmtree(".rejoinder/cache", ignore_errors=True)
            Path(".rejoinder/journal.sqlite").unlink(missing_ok=True)
            cli("rate", write(f"{name}.jsonl", [{"text": f"Story {name}."}]), *server.flags)
            cli("backup", "disk/project")
        cli("backup", "disk/project", "--verify")
        cli("backup", "disk/project", "--restore")
        cli("rate", "a.jsonl", "b.jsonl", *server.flags)
    assert len(server.requests) == 2


def test_a_switch_does_not_swallow_a_sweeps_input(cli, monkeypatch):
    seen = {}
    monkeypatch.setattr("rejoinder.workflows.sweep.sweep", lambda *a, **k: sys.exit(seen.update(k, given=a)))
    cli("sweep", "books", "--mine", "novels/", "-o", "out", "--grid", "fill_to=1,2")
    assert seen["given"][1] == ["novels/"] and seen["options"] == {"mine": True}


DYING = """
import os, signal, sys
from rejoinder.cli.main import main

def die(event, given):
    if event == "os.rename" and sys.argv[1] in str(given[1]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
main(sys.argv[2:])
"""


@pytest.mark.parametrize("moment", ["cache", "train.jsonl"])
def test_the_next_run_clears_up_after_a_killed_one(cli, moment):
    killed = subprocess.run([sys.executable, "-B", "-c", DYING, moment, *STORIES], capture_output=True)
    assert killed.returncode == -9
    cli("convert", write("other.jsonl", [chat("Hello.", "Good day.")]))
    left = [p for p in Path().rglob("*") if p.suffix in (".lock", ".partial", ".scratch") or "run-" in p.name]
    assert left == []


def test_another_recipes_validation_rows_do_not_outlive_its_training_rows(cli):
    cli("run", "stories", SAMPLE / "stories.jsonl", "-o", "set")
    cli("export", "set/deduplicated.jsonl", "--for", "text", "-o", "set")
    assert Path("set/deduplicated.jsonl").exists() and not Path("set/val.jsonl").exists()


@pytest.mark.parametrize("state", [".rejoinder", "another"])
def test_its_own_files_are_known_after_a_move_and_under_another_state(cli, monkeypatch, tmp_path, state):
    split = ("split", SAMPLE / "chats.jsonl", "--by", "id", "-o", "x.jsonl")
    (tmp_path / "old").mkdir()
    monkeypatch.chdir(tmp_path / "old")
    cli(*split)
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    if state == ".rejoinder":
        written = Path("x.val.jsonl").read_text()
        Path("x.val.jsonl").write_text(written + "\n")
        assert "has been changed" in cli(*split, status=1).stderr
        Path("x.val.jsonl").write_text(written)
    cli(*split, "--state", state, "--share", 0.5)
    assert len(read("x.val.jsonl")) == 3


def test_an_edited_side_file_is_not_replaced_under_another_state(cli):
    split = ("split", SAMPLE / "chats.jsonl", "--by", "id", "-o", "x.jsonl")
    cli(*split)
    mine("x.val.jsonl")
    os.utime("x.val.jsonl", (later := time.time() + 30, later))
    edited = Path("x.val.jsonl").read_bytes()
    assert "x.val.jsonl is not Rejoinder's" in cli(*split, "--state", "another", status=1).stderr
    assert Path("x.val.jsonl").read_bytes() == edited


def test_clearing_the_cache_spares_what_the_user_keeps_there(cli):
    write("mine/cache/notes.jsonl", [{"a": 1}])
    cli("convert", SAMPLE / "chats.jsonl", "-o", "x.jsonl", "--state", "mine", "--cache-size", 0)
    cli("clear-cache", "--state", "mine")
    assert [path.name for path in Path("mine/cache").iterdir()] == ["notes.jsonl"]
