"""The destination: files stored under their checksums, and a list of them for each backup.

Nothing in it is ever deleted, so backing up a damaged file cannot cost the good copy.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rejoinder.errors import RejoinderError
from rejoinder.formats.sources import file_digest
from rejoinder.formats.writer import atomic, sync

FORMAT = 1
ATTEMPTS = 5


class Copy(BaseModel):
    sha256: str  # of the stored file
    content: str  # see `content_of`


class Snapshot(BaseModel):
    format: int = FORMAT
    files: dict[str, Copy] = {}


class Vault:
    def __init__(self, folder: Path) -> None:
        self.folder, self.objects, self.snapshots = folder, folder / "objects", folder / "snapshots"

    def exists(self) -> bool:
        return self.snapshots.is_dir() or self.objects.is_dir()

    def latest(self) -> Snapshot | None:
        if (path := max(self.snapshots.glob("[0-9]*.json"), default=None)) is None:
            return None
        try:
            snapshot = Snapshot.model_validate_json(path.read_bytes())
        except ValidationError:
            raise RejoinderError(f"{path} is damaged. Move it away to use the backup before it.") from None
        if snapshot.format > FORMAT:
            raise RejoinderError(f"{path} was written by a newer Rejoinder. Upgrade to read it.")
        return snapshot

    def commit(self, snapshot: Snapshot) -> None:
        with atomic(self.snapshots / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.json") as file:
            file.write(snapshot.model_dump_json(indent=1).encode())

    def fault(self, copy: Copy) -> str | None:
        stored = self.objects / copy.sha256
        return (
            "missing" if not stored.is_file() else "changed" if file_digest(stored) != copy.sha256 else None
        )

    def store(self, path: Path) -> Copy:
        self.objects.mkdir(parents=True, exist_ok=True)
        partial = self.objects / ".partial"
        partial.unlink(missing_ok=True)
        try:
            (_copy_database if _is_database(path) else _copy_at_rest)(path, partial)
            with partial.open("ab") as file:
                sync(file)
            copy = Copy(sha256=file_digest(partial), content=content_of(partial))
            partial.replace(self.objects / copy.sha256)
            return copy
        finally:
            partial.unlink(missing_ok=True)


def content_of(path: Path) -> str:
    """A digest that a file shares with its copy. A database's bytes differ in a copy, but not its rows."""
    if not _is_database(path):
        return file_digest(path)
    digest = hashlib.sha256()
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("BEGIN")
            for statement in database.iterdump():
                digest.update(statement.encode(errors="replace"))
    except sqlite3.DatabaseError as error:
        raise RejoinderError(f"{path} is damaged ({error}). Move it away, then restore it.") from None
    return digest.hexdigest()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _copy_database(path: Path, target: Path) -> None:
    with closing(sqlite3.connect(path, timeout=60)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


def _copy_at_rest(path: Path, target: Path) -> None:
    for _ in range(ATTEMPTS):
        before = path.stat()
        shutil.copyfile(path, target)
        after = path.stat()
        if (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size):
            return
    raise RejoinderError(f"{path} keeps changing while it is copied. Try again when it is at rest.")
