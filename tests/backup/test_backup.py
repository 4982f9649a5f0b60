import os
import shutil
import sqlite3
from pathlib import Path

import pytest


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
    journal.executescript(
        "PRAGMA journal_mode=WAL; CREATE TABLE calls(reply); INSERT INTO calls VALUES ('paid')"
    )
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


def test_another_projects_backup_is_not_added_to(cli, project):
    cli("backup", "../disk/b")
    assert "another project" in cli("backup", "../disk/b", "--state", "elsewhere", status=1).stderr
