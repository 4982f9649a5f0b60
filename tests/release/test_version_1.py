"""What users stored with the release at 5be95a4 opens whole, and what its docs showed still runs."""

import json
import shutil
from pathlib import Path

import click
import pytest
from helpers import read, run_examples

import rejoinder
from rejoinder.cli.main import main

STORED = Path(__file__).parent / "v1"
DOCUMENTED = json.loads((STORED / "documented.json").read_text())
MODEL = ("--endpoint", "http://127.0.0.1:48731/v1", "--model", "m")


@pytest.fixture
def project(monkeypatch):
    """The user's folder as that release left it. Nothing can be sent to a model."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    Path("state").rename(".rejoinder")
    monkeypatch.setattr("httpx2.Client.post", lambda *_, **__: pytest.fail("a call was paid for again"))


def said(path):
    return [(row["id"], row.get("messages") or row["text"]) for row in read(path)]


def test_ratings_are_not_paid_for_again_and_the_folder_is_taken_up(cli, project):
    settings = ("--min-rating", 2, "--split.share", 0.3)
    cli("run", "stories.toml", "sample/stories.jsonl", "-o", "stories", *MODEL, *settings)
    assert said("stories/train.jsonl") == said(STORED / "stories/train.jsonl")


def test_repairs_are_not_paid_for_again(cli, project):
    cli("run", "deloop.toml", "sample/chats.jsonl", "-o", "deloop", *MODEL, "--rewrite.sense", "false")
    assert said("deloop/repairs.jsonl") == said(STORED / "deloop/repairs.jsonl")


def test_collected_chats_are_not_paid_for_again(cli, project):
    cli("collect", *MODEL, "--chats", 2, "--turns", 2, "-o", "collected.jsonl")
    assert said("collected.jsonl") == said(STORED / "collected.jsonl")


def test_grades_and_edits_still_apply(cli, project):
    kept, rejected, *_ = read("books/train.jsonl")
    cli("run", "books.toml", "sample/books", "-o", "books")
    rows = read("books/train.jsonl")
    gold = [row for row in rows if row["chosen_by"] == "gold"]
    assert [row["messages"][-1]["content"] for row in gold] == ["Quite so."] * 2
    assert gold[0]["id"].startswith(kept["id"]) and rejected["id"] not in [row["id"] for row in rows]


@pytest.mark.parametrize("name", ["books/train.jsonl", "books/review.jsonl", "deloop/repairs.jsonl"])
def test_datasets_are_read_whole(cli, project, name):
    cli("convert", name, "-o", "again.jsonl")
    assert read("again.jsonl") == read(name)


def test_stored_rows_keep_to_the_side_of_what_they_were_made_from(cli, project):
    cli("split", "deloop/repairs.jsonl", "sample/chats.jsonl", "--by", "id", "--share", 0.5, "-o", "sides")
    for side in ("train", "val"):
        ids = [row["id"] for row in read(f"sides/{side}.jsonl")]
        repaired = {
            name.split(":", 1)[1].rpartition(":")[0] for name in ids if name.startswith("repremover:")
        }
        assert ids and repaired <= set(ids)


@pytest.mark.parametrize("place", ["books", "stories", "deloop", "battery.json"])
def test_a_report_is_made_without_the_cache(cli, project, place):
    cli("report", place, "-o", "page.html")
    assert ("Battery" if place == "battery.json" else "Funnel") in Path("page.html").read_text()


def test_a_battery_is_scored_again_and_compared(cli, project):
    cli("battery", "--transcripts", "battery.json", "--no-gate", "-o", "again.json")
    old, new = (json.loads(Path(name).read_text())["transcripts"] for name in ("battery.json", "again.json"))
    replies = [[turn["reply"] for one in played for turn in one["turns"]] for played in (old, new)]
    assert replies[0] == replies[1] != []
    assert "within noise" in cli("compare", "battery.json", "again.json").stdout


def test_a_backup_is_restored(cli, project):
    shutil.rmtree(".rejoinder")
    Path("stories.toml").unlink()
    cli("backup", "backup", "--restore")
    cli("backup", "backup", "--verify")
    assert Path("stories.toml").read_bytes() == (STORED / "stories.toml").read_bytes()
    cli("collect", *MODEL, "--chats", 2, "--turns", 2, "-o", "again.jsonl")
    cli("apply-grades", "books/train.jsonl", "--only-gold", "-o", "gold.jsonl")
    assert [row["grade"] for row in read("gold.jsonl")] == [5]


def test_a_checkpoint_answers_and_trains_further(cli, project):
    pytest.importorskip("trl")
    cli("sample", "--checkpoint", "model", "--prompt", "Well?", "--max-tokens", 4, "-o", "replies.jsonl")
    assert len(read("replies.jsonl")) == 3
    cli("train", "books/train.jsonl", "--val", "books/val.jsonl", "--base", "model", "-o", "further")
    assert "further" in cli("compare", "model", "further").stdout


@pytest.mark.parametrize("page", DOCUMENTED["examples"])
def test_the_examples_in_its_docs_run(page):
    shutil.copytree(STORED / "sample", "sample")
    run_examples(DOCUMENTED["examples"][page])


@pytest.mark.parametrize("name", DOCUMENTED["flags"])
def test_every_command_has_its_flags(name):
    context = click.Context(main)
    options = main.get_command(context, name).get_params(context)
    assert set(DOCUMENTED["flags"][name].split()) <= {f for p in options for f in p.opts + p.secondary_opts}


def test_every_python_name_is_there():
    assert [name for name in DOCUMENTED["names"] if not hasattr(rejoinder, name)] == []
