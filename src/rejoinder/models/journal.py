"""Every reply that a model has given, stored as it arrives, so that none is paid for twice."""

import json
import sqlite3
import threading
from enum import IntEnum
from pathlib import Path
from typing import Any

from filelock import FileLock

from rejoinder.engine.keys import digest
from rejoinder.errors import RejoinderError
from rejoinder.models.model import Reply, Request, Token, Usage

FORMAT = 1
SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (request TEXT, repeat INTEGER, reply TEXT, PRIMARY KEY (request, repeat));
CREATE TABLE IF NOT EXISTS rounds (name TEXT PRIMARY KEY, number INTEGER, finished INTEGER);
PRAGMA user_version = {FORMAT};
"""

Key = tuple[str, int]


class Round(IntEnum):
    """How far a run got, of work that must not reuse an earlier run's replies."""

    UNFINISHED = 0
    WITH_FAILURES = 1
    WHOLE = 2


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
        with FileLock(state / "journal.lock"):  # SQLite does not wait its turn to switch to WAL
            if (found := self._run("PRAGMA user_version")[0]) > FORMAT:
                raise RejoinderError(
                    f"{self.path} has format {found}, and this Rejoinder reads {FORMAT}. Upgrade Rejoinder."
                )
            for statement in SCHEMA.split(";"):
                self._run(statement)

    def close(self) -> None:
        with self._lock:
            self._db.close()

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

    def _run(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._db.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise RejoinderError(
                f"Cannot use the call journal {self.path}: {error}. Check the disk's free space. "
                "If the file is damaged, restore it from a backup, or move it away to start a new one."
            ) from None
