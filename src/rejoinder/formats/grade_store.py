"""The grades that people gave: one SQLite file, to which decisions are only ever added."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import encode
from rejoinder.formats.versions import check_version
from rejoinder.rows.grade import Grade, Grades
from rejoinder.rows.records import Row

FORMAT = 1
COLUMNS = "time, key, status, grade, note, shown, edited"
SCHEMA = (
    """CREATE TABLE decisions (
        version INTEGER PRIMARY KEY,
        time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
        key TEXT NOT NULL,
        status TEXT CHECK (status IN ('keep', 'reject')),
        grade INTEGER,
        note TEXT NOT NULL,
        shown TEXT NOT NULL,
        edited TEXT NOT NULL)""",
    "CREATE INDEX by_key ON decisions (key, version)",
    "CREATE TRIGGER no_update BEFORE UPDATE ON decisions BEGIN SELECT RAISE(ABORT, 'append-only'); END",
    "CREATE TRIGGER no_delete BEFORE DELETE ON decisions BEGIN SELECT RAISE(ABORT, 'append-only'); END",
    f"PRAGMA user_version = {FORMAT}",
)


class Conflict(RejoinderError):
    """The row was graded elsewhere since it was shown."""


def store_path(state: Path) -> Path:
    return state / "grades.sqlite"


def current_grades(state: Path) -> Grades:
    """The rows that stand kept or rejected. With no store there are none, and nothing is created."""
    return Grades(grade for grade in latest(state) if grade.status)


def latest(state: Path, after: int = 0) -> list[Grade]:
    """The last decision about each row, oldest first, among those newer than version `after`."""
    if not store_path(state).exists():
        return []
    with _connect(store_path(state)) as store:
        if not _format(store):
            return []
        found = store.execute(
            """SELECT key, shown, edited, status, grade, note, version,
                (SELECT coalesce(nullif(shown, last.shown), 'null') FROM decisions
                WHERE key = last.key ORDER BY version LIMIT 1)
            FROM decisions AS last
            WHERE version IN (SELECT max(version) FROM decisions WHERE version > ? GROUP BY +key)
            ORDER BY version""",
            [after],
        )
        return [
            Grade(key, json.loads(shown), json.loads(edited), status, grade, note, version, json.loads(first))
            for key, shown, edited, status, grade, note, version, first in found
        ]


def texts(state: Path, key: str) -> list[tuple[Row, Row]]:
    """A graded row as it was shown and as it was left at each decision, oldest first."""
    with _connect(store_path(state)) as store:
        found = store.execute("SELECT shown, edited FROM decisions WHERE key = ? ORDER BY version", [key])
        return [(json.loads(shown), json.loads(edited)) for shown, edited in found]


def save(state: Path, grade: Grade) -> Grade:
    """Add a decision, and return it with its new version once it is on disk.

    `grade.version` is that of the decision which it follows, or 0 for the first about its row.
    """
    state.mkdir(parents=True, exist_ok=True)
    with _writing(store_path(state)) as store:
        (newest,) = store.execute("SELECT max(version) FROM decisions WHERE key = ?", [grade.key]).fetchone()
        if (newest or 0) != grade.version:
            raise Conflict("This row was graded in another tab or window since it was shown here.")
        shown, edited = (encode(row).decode().rstrip() for row in (grade.shown, grade.edited))
        added = store.execute(
            "INSERT INTO decisions (key, status, grade, note, shown, edited) VALUES (?, ?, ?, ?, ?, ?)",
            [grade.key, grade.status, grade.grade, grade.note, shown, edited],
        )
    return replace(grade, version=added.lastrowid or 0)


def lacking(path: Path, copy: Path) -> list[tuple[Any, ...]]:
    """The decisions in a copy that are later than the store's about their rows, as when it was lost."""
    newest = dict(sorted(_decisions(path, "key, time")))
    return [decision for decision in _decisions(copy, COLUMNS) if decision[0] > newest.get(decision[1], "")]


def take_back(path: Path, copy: Path) -> int:
    """Add the decisions that the store is `lacking`, and count them."""
    if decisions := lacking(path, copy):
        with _writing(path) as store:
            store.executemany(f"INSERT INTO decisions ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", decisions)
    return len(decisions)


def _decisions(path: Path, columns: str) -> Iterator[tuple[Any, ...]]:
    with _connect(path) as store:
        if _format(store):
            yield from store.execute(f"SELECT {columns} FROM decisions ORDER BY version")


@contextmanager
def _writing(path: Path) -> Iterator[sqlite3.Connection]:
    with _connect(path) as store:
        store.execute("BEGIN IMMEDIATE")
        for statement in () if _format(store) else SCHEMA:
            store.execute(statement)
        yield store
        store.execute("COMMIT")


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    """There is no write-ahead log, so the one file holds every decision, to be copied or hashed."""
    try:
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as store:
            store.execute("PRAGMA synchronous = EXTRA")
            check_version(path, _format(store), FORMAT)
            yield store
    except sqlite3.Error as error:
        raise RejoinderError(
            f"Cannot use the grades in {path}: {error}. Check the disk's space and the file's permissions, "
            "or restore the file from a backup."
        ) from None


def _format(store: sqlite3.Connection) -> int:
    return int(store.execute("PRAGMA user_version").fetchone()[0])
