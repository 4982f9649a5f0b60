"""The destination: files stored under their checksums, and a list of them for each backup.

Nothing in it is ever deleted, so backing up a damaged file cannot cost the good copy.
"""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import file_digest
from rejoinder.formats.versions import check_version
from rejoinder.formats.writer import atomic, sync
from rejoinder.models.journal import merge_journals

FORMAT = 1
ATTEMPTS = 5
Stored = TypeVar("Stored", bound=BaseModel)


class Copy(BaseModel):
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")  # of the stored file
    content: str  # see `content_of`


class Snapshot(BaseModel):
    format: int = FORMAT
    files: dict[str, Copy] = {}
    included: list[str] = []  # the names of the folders that the user added


class Vault:
    def __init__(self, folder: Path) -> None:
        self.objects, self.snapshots, self.lock = folder / "objects", folder / "snapshots", folder / ".lock"

    def exists(self) -> bool:
        return self.snapshots.is_dir() or self.objects.is_dir()

    def holds(self, path: Path) -> bool:
        return path.parent in (self.objects, self.snapshots) or path == self.lock

    def latest(self) -> Snapshot | None:
        path = self._newest()
        return load(Snapshot, path, "Move it away to use the backup before it.") if path else None

    def commit(self, snapshot: Snapshot) -> None:
        """Lists are numbered, so the newest is last even if the clock was wrong."""
        number = int(newest.name[:6]) + 1 if (newest := self._newest()) else 1
        save(snapshot, self.snapshots / f"{number:06}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.json")

    def _newest(self) -> Path | None:
        return max(self.snapshots.glob("[0-9]" * 6 + "-*.json"), default=None)

    def fault(self, copy: Copy) -> str | None:
        stored = self.objects / copy.sha256
        return (
            "missing" if not stored.is_file() else "changed" if file_digest(stored) != copy.sha256 else None
        )

    def store(self, path: Path, with_replies_of: Path | None = None) -> Copy:
        """A journal that was lost and started afresh is stored with all that its earlier copy holds."""
        self.objects.mkdir(parents=True, exist_ok=True)
        partial = self.objects / ".partial"
        for left in [*self.objects.glob(".partial*"), *self.snapshots.glob(".*.partial")]:
            left.unlink()
        try:
            (_copy_database if _is_database(path) else _copy_at_rest)(path, partial)
            content = content_of(partial)
            if with_replies_of:
                merge_journals(partial, with_replies_of)
            with partial.open("ab") as file:
                sync(file)
            copy = Copy(sha256=file_digest(partial), content=content)
            partial.replace(self.objects / copy.sha256)
            return copy
        finally:
            partial.unlink(missing_ok=True)


def load(kind: type[Stored], path: Path, advice: str) -> Stored:
    try:
        saved = json.loads(path.read_bytes())
        check_version(path, saved["format"], FORMAT)
        return kind.model_validate(saved)
    except (ValueError, LookupError, TypeError):
        raise RejoinderError(f"{path} is damaged. {advice}") from None


def save(stored: BaseModel, path: Path) -> None:
    with atomic(path) as file:  # `json` escapes the names of files that are not valid Unicode
        file.write(json.dumps(stored.model_dump(), indent=1).encode())


def content_of(path: Path) -> str:
    """A digest that a file shares with its copy. A database's bytes differ in a copy, but not its rows."""
    if not _is_database(path):
        return file_digest(path)
    digest = hashlib.sha256()
    with _opened(path) as database:
        database.execute("BEGIN")
        for statement in database.iterdump():
            digest.update(statement.encode(errors="replace"))
    return digest.hexdigest()


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            yield database
    except sqlite3.OperationalError:  # a full disk or a lock, which is no fault of the file
        raise
    except sqlite3.DatabaseError as error:
        raise RejoinderError(f"it is damaged ({error}); move it away, then restore it") from None


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _copy_database(path: Path, target: Path) -> None:
    with _opened(path) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


def _copy_at_rest(path: Path, target: Path) -> None:
    for _ in range(ATTEMPTS):
        before = path.stat()
        shutil.copyfile(path, target)
        after = path.stat()
        if (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size):
            return
    raise RejoinderError("it keeps changing; try again when it is at rest")
