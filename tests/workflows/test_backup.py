import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from helpers import chat

from rejoinder.formats.grade_store import current_grades, save, store_path
from rejoinder.models.journal import SCHEMA
from rejoinder.rows.grade import Grade, fingerprint


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project whose journal is open, with its newest row still in the write-ahead log."""
    (tmp_path / "disk").mkdir()
    (tmp_path / "project/.rejoinder/cache").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path(".rejoinder/cache/rows.jsonl").write_text("{}")
    Path("recipe.toml").write_text('[[step]]\nuse = "dedup"\n')
    Path("pyproject.toml").write_text("[project]\n")
    journal = sqlite3.connect(".rejoinder/journal.sqlite", isolation_level=None)
    journal.executescript(f"{SCHEMA} CREATE TABLE calls(reply); INSERT INTO calls VALUES ('paid')")
    yield journal
    journal.close()


def test_a_database_in_use_comes_back_with_its_committed_rows(cli, project):
    Path("notes").mkdir()
    Path("notes/ideas.txt").write_text("more ghosts")
    project.executescript("BEGIN; INSERT INTO calls VALUES ('half done')")
    cli("backup", "../disk/b", "--include", "notes")
    cli("backup", "../disk/b", "--restore", "--to", "../back")
    restored = sorted(p.relative_to("../back").as_posix() for p in Path("../back").rglob("*") if p.is_file())
    assert restored == [".rejoinder/journal.sqlite", "notes/ideas.txt", "recipe.toml"]
    assert sqlite3.connect("../back/.rejoinder/journal.sqlite").execute("SELECT * FROM calls").fetchall() == [
        ("paid",)
    ]


def test_verify_tells_three_cases_apart(cli, project):
    cli("backup", "../disk/b")
    cli("backup", "../disk/b", "--verify")
    project.execute("INSERT INTO calls VALUES ('newer')")
    Path("second.toml").write_text("[[step]]")
    said = cli("backup", "../disk/b", "--verify", status=5).stderr
    assert "second.toml: never backed up" in said and "journal.sqlite: its latest changes" in said
    cli("backup", "../disk/b")
    for stored in Path("../disk/b/objects").iterdir():
        stored.write_bytes(b"rot")
    assert "recipe.toml: changed in the backup" in cli("backup", "../disk/b", "--verify", status=4).stderr
    cli("backup", "../disk/b")
    cli("backup", "../disk/b", "--verify")
    shutil.rmtree("../disk/b")
    assert "plugged in" in cli("backup", "../disk/b", "--verify", status=3).stderr


def test_nothing_is_written_into_an_empty_mount_point(cli, project, monkeypatch, tmp_path):
    mounted = {Path("/"), tmp_path / "disk"}
    monkeypatch.setattr(os.path, "ismount", lambda path: Path(path) in mounted)
    cli("backup", "../disk/b")
    mounted.remove(tmp_path / "disk")
    shutil.rmtree("../disk/b")
    for destination in ("../disk/b", "../disk/other"):
        cli("backup", destination, status=3)
        cli("backup", destination, "--new", status=3)
    assert not os.listdir("../disk")


def test_restore_overwrites_nothing_and_a_lost_file_stays_in_the_backup(cli, project):
    Path("lost.toml").write_text("[[step]] # lost")
    cli("backup", "../disk/b")
    Path("lost.toml").unlink()
    project.execute("INSERT INTO calls VALUES ('newer')")
    cli("backup", "../disk/b")
    Path("recipe.toml").write_text("[[step]] # edited")
    cli("backup", "../disk/b", "--restore", status=5)
    assert Path("lost.toml").read_text() == "[[step]] # lost"
    assert Path("recipe.toml").read_text() == "[[step]] # edited"


def test_grades_that_were_lost_and_begun_again_are_joined_with_those_in_the_backup(cli, project):
    state = Path(".rejoinder")

    def give(status, *replies):
        for row in (chat("Well?", reply) for reply in replies):
            save(state, Grade(fingerprint(row), row, row, status))

    give("keep", "Old.", "Both.")
    cli("backup", "../disk/b")
    store_path(state).unlink()
    give("reject", "Both.", "New.")
    assert "--restore adds them" in cli("backup", "../disk/b", status=5).stderr
    cli("backup", "../disk/b", "--restore")
    standing = {grade.shown["messages"][1]["content"]: grade.status for grade in current_grades(state)}
    assert standing == {"Old.": "keep", "Both.": "reject", "New.": "reject"}
    cli("backup", "../disk/b")
    cli("backup", "../disk/b", "--verify")


def test_a_restored_or_moved_project_goes_on_keeping_its_folders(cli, project, monkeypatch, tmp_path):
    Path("notes").mkdir()
    Path("notes/ideas.txt").write_text("ghosts")
    cli("backup", "../disk/b", "--include", "notes")
    (tmp_path / "again").mkdir()
    monkeypatch.chdir(tmp_path / "again")
    cli("backup", "../disk/b", "--restore")
    monkeypatch.chdir((tmp_path / "again").rename(tmp_path / "moved"))
    Path("notes/later.txt").write_text("more ghosts")
    assert "notes/later.txt: never" in cli("backup", "../disk/b", "--verify", status=5).stderr


def test_own_steps_linked_folders_and_odd_names_are_kept_in_a_folder_above(cli, project):
    Path("recipe.toml").write_text('[[step]]\nuse = "own.py:Trim"\n')
    Path("own.py").write_text("# a step")
    Path("notes").mkdir()
    Path("../disk", os.fsdecode(b"caf\xe9.txt")).write_text("linked")
    Path("notes/linked").symlink_to("../../disk")
    Path("notes/circle").symlink_to(".")
    cli("backup", "..", "--include", "notes")
    cli("backup", "..", "--restore", "--to", "../back")
    assert sorted(os.listdir("../back")) == [".rejoinder", "notes", "own.py", "recipe.toml"]
    assert os.listdir(b"../back/notes/linked") == [b"caf\xe9.txt"]


def test_a_damaged_database_holds_up_nothing_and_never_replaces_its_copy(cli, project):
    cli("backup", "../disk/b")
    project.close()
    journal = Path(".rejoinder/journal.sqlite")
    journal.write_bytes(journal.read_bytes()[:100] + b"rot" * 3000)
    Path("second.toml").write_text("[[step]]")
    said = cli("backup", "../disk/b", status=5).stderr
    assert "Copied: 1 file." in said and "journal.sqlite: was not copied: it is damaged" in said
    journal.unlink()
    Path(f"{journal}-wal").write_bytes(b"stale")
    assert "first move away" in cli("backup", "../disk/b", "--restore", status=5).stderr
    Path(f"{journal}-wal").unlink()
    cli("backup", "../disk/b", "--restore")
    assert sqlite3.connect(journal).execute("SELECT * FROM calls").fetchall() == [("paid",)]


@pytest.mark.parametrize(("text", "message"), [('{"format": 2, "files": 7}', "newer"), ("{", "damaged")])
def test_a_newer_or_damaged_list_is_refused(cli, project, text, message):
    cli("backup", "../disk/b")
    for path in (*Path("../disk/b/snapshots").iterdir(), Path(".rejoinder/backups.json")):
        path.write_text(text)
        assert f"{path.name} " in (said := cli("backup", "../disk/b", status=1).stderr) and message in said


def test_another_projects_backup_is_not_added_to(cli, project):
    cli("backup", "../disk/b")
    assert "another project" in cli("backup", "../disk/b", "--state", "elsewhere", status=1).stderr


@pytest.mark.parametrize("text", ['[[person]]\nname = "Nora"', "[[episode]]", "[topics.ghosts]"])
def test_a_cast_episodes_or_a_lexicon_is_kept_unasked(cli, project, text):
    Path("mine.toml").write_text(text)
    cli("backup", "../disk/b")
    cli("backup", "../disk/b", "--restore", "--to", "../back")
    assert Path("../back/mine.toml").read_text() == text
