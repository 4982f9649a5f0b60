"""Every reply that a model has given, stored as it arrives, so that none is paid for twice."""

import json
import sqlite3
import threading
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from rejoinder.engine.keys import digest
from rejoinder.engine.locks import locked
from rejoinder.errors import RejoinderError
from rejoinder.formats.versions import check_version
from rejoinder.models.model import Reply, Request, Token, Usage

FORMAT = 1
# A journal may lack this table. It needs no new version, since the others are read the same without it.
BATCHES = "CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, scope TEXT, batch TEXT)"
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (request TEXT, repeat INTEGER, reply TEXT, PRIMARY KEY (request, repeat));
CREATE TABLE IF NOT EXISTS rounds (name TEXT PRIMARY KEY, number INTEGER, finished INTEGER);
{BATCHES};
PRAGMA user_version = {FORMAT};
"""

Key = tuple[str, int]


class Round(IntEnum):
    """How far a run got, of work that must not reuse an earlier run's replies."""

    UNFINISHED = 0
    WITH_FAILURES = 1
    WHOLE = 2


@dataclass
class Batch:
    """Calls that were handed to a provider. It is stored before they are, so that none is lost track of."""

    name: str
    api: str
    created: float
    calls: list[tuple[Key, Usage]]  # with the most that each may use; none once they are collected
    id: str = ""  # the provider's, once it has answered


def key_of(request: Request, scope: str) -> Key:
    """A hash stands for the request, so the journal holds no prompt, address or credential."""
    wanted = vars(request.sampling), request.seed, request.logprobs, request.choices
    return digest(scope, request.chat, wanted), request.repeat


class Journal:
    """Threads and processes may share one."""

    def __init__(self, state: Path) -> None:
        self.path, self._lock = state / "journal.sqlite", threading.Lock()
        state.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        with locked(state, "journal"):  # SQLite does not wait its turn to switch to WAL
            check_version(self.path, self._run("PRAGMA user_version")[0], FORMAT)
            for statement in SCHEMA.split(";"):
                self._run(statement)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def claim(self, key: Key) -> AbstractContextManager[None]:
        """Held while a call is made, so that another run which wants the same reply waits for this one."""
        return locked(self.path.parent, f"call-{key[0][:32]}-{key[1]}")

    def get(self, key: Key) -> Reply | None:
        found = self._run("SELECT reply FROM replies WHERE request = ? AND repeat = ?", *key)
        if found is None:
            return None
        fields = json.loads(found[0])
        fields["usage"], fields["unsent"] = Usage(**fields["usage"]), tuple(fields["unsent"])
        fields["logprobs"] = tuple(Token(**token) for token in fields["logprobs"])
        return Reply(**fields)

    def put(self, key: Key, reply: Reply) -> None:
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", *key, json.dumps(reply, default=vars))

    def round(self, name: str, reopen: Round) -> int:
        """The number of the last round, if it got no further than `reopen`, and else of the next."""
        number, reached = self._run("SELECT number, finished FROM rounds WHERE name = ?", name) or (0, 0)
        return int(number + (reached > reopen))

    def mark_round(self, name: str, number: int, reached: Round) -> None:
        self._run("INSERT OR REPLACE INTO rounds VALUES (?, ?, ?)", name, number, reached.value)

    def batches(self, scope: str) -> list[Batch]:
        stored = self._all("SELECT batch FROM batches WHERE scope = ? ORDER BY rowid", scope)
        batches = [Batch(**json.loads(fields)) for (fields,) in stored]
        for batch in batches:
            calls: list[Any] = batch.calls
            batch.calls = [(tuple(key), Usage(**most)) for key, most in calls]
        return batches

    def put_batch(self, scope: str, batch: Batch) -> None:
        stored = json.dumps(batch, default=vars)
        self._run("INSERT OR REPLACE INTO batches VALUES (?, ?, ?)", batch.name, scope, stored)

    def _run(self, statement: str, *values: object) -> Any:
        return next(iter(self._all(statement, *values)), None)

    def _all(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise RejoinderError(
                f"Cannot use the call journal {self.path}: {error}. Check the disk's free space. "
                "If the file is damaged, restore it from a backup, or move it away to start a new one."
            ) from None


def merge_journals(path: Path, other: Path) -> int:
    """Add the replies that only the other journal has, and count them."""
    with closing(sqlite3.connect(path, timeout=60)) as journal, journal:
        journal.execute("ATTACH ? AS other", [str(other)])
        if journal.execute("SELECT 1 FROM other.sqlite_master WHERE name = 'batches'").fetchone():
            journal.execute(BATCHES)
            journal.execute("INSERT OR IGNORE INTO batches SELECT * FROM other.batches")
        journal.execute("INSERT OR IGNORE INTO rounds SELECT * FROM other.rounds")
        return journal.execute("INSERT OR IGNORE INTO replies SELECT * FROM other.replies").rowcount
