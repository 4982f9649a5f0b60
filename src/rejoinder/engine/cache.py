"""The cache: an entry for each finished step, and the store of their pieces. All of it can be made again."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.engine.keys import content_digest, digest
from rejoinder.engine.locks import held_locks, locked
from rejoinder.engine.result import FILES, Result
from rejoinder.engine.store import Store
from rejoinder.errors import RejoinderError
from rejoinder.formats.sources import Downloads
from rejoinder.formats.writer import sync

ACCOUNT, LITTER = "result.json", "litter"
PIECES, DOWNLOADS, HISTORY = "pieces", "downloads", "history"
ENTRY = re.compile(rf"[0-9a-f]{{32}}(\.scratch)?|{PIECES}|{DOWNLOADS}|{HISTORY}|runs")
USUAL_SIZE = 20  # GB


class Cache:
    def __init__(self, state: Path, store: str | None = None) -> None:
        self.state, self.folder, self.running = state, state / "cache", state / "running"
        self.temporary = self.running / f"run-{os.urandom(8).hex()}"
        self.store = Store((store or str(self.folder / PIECES)).rstrip("/"), self.temporary)

    @property
    def downloads(self) -> Downloads:
        return Downloads(self.folder / DOWNLOADS, self.temporary)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For the length of a run, whose temporary files all lie in one folder or are listed there."""
        self._runs()
        with locked(self.state, self.temporary.name):
            self.temporary.mkdir(parents=True)
            try:
                yield
            finally:
                _clear_up(self.temporary, killed=False)

    def litter(self, path: Path) -> None:
        """Have a later run remove this file, should this one be killed."""
        with (self.temporary / LITTER).open("ab") as listed:
            listed.write(os.fsencode(path) + b"\0")

    def fetch(self, key: str, make: Callable[[Path], Result], reuse: bool = True) -> Result:
        """The result stored under `key`, or else that of `make`, which is given a folder for its files."""
        entry = self.folder / key[:32]
        with locked(self.state, entry.name):
            if reuse and (stored := self._stored(entry)):
                return stored
            aside = self.temporary / entry.name
            (aside / FILES).mkdir(parents=True)
            result = make(aside / FILES)
            (aside / ACCOUNT).write_text(result.model_dump_json(), encoding="utf-8")
            for path in filter(Path.is_file, aside.rglob("*")):
                with path.open("ab") as file:
                    sync(file)
            if not reuse:  # another run may be reading the last result, so it is never replaced
                entry = self.folder / digest(key, content_digest(aside))[:32]
            if not self._stored(entry):
                _remove(entry)
                self.folder.mkdir(exist_ok=True)
                aside.rename(entry)
            _remove(aside)
            return self._read(entry)  # as a rerun will see it

    def trim(self, gigabytes: float) -> None:
        """Past this size, drop what was used longest ago, but nothing that a run under way has used."""
        since = min((run.stat().st_mtime for run in self._runs()), default=float("inf"))
        with suppress(FileNotFoundError):  # another run is trimming too
            units = sorted((path.stat().st_mtime, _size(path), path) for path in self._units())
            excess = sum(size for _, size, _ in units) - gigabytes * 1e9
            for used, size, path in units:
                if excess <= 0 or used >= since:
                    break
                _remove(path)
                excess -= size

    def clear(self) -> int:
        """Empty the cache, and return the bytes freed. Nothing else in the state folder is touched."""
        if self._runs():
            raise RejoinderError("A run is using the cache. Try again when it has finished.")
        size = sum(map(_size, self._own()))
        for path in self._own():
            _remove(path)
        with suppress(OSError):
            self.folder.rmdir()
        return size

    def _own(self) -> list[Path]:
        """The state folder may be one of the user's, with a folder named `cache` in it already."""
        return [path for path in self.folder.glob("*") if ENTRY.fullmatch(path.name)]

    def _units(self) -> Iterator[Path]:
        for path in self._own():
            yield from path.iterdir() if path.name in (PIECES, DOWNLOADS, HISTORY) else [path]

    def _runs(self) -> list[Path]:
        """The locks of the runs under way, which date from their start. What killed runs left is removed."""
        folders = list(self.running.glob("run-*"))  # first, since a run has its lock before its folder
        held = held_locks(self.state)
        for folder in folders:
            if folder.name not in held:
                _clear_up(folder, killed=True)
        return [self.state / "locks" / f"{name}.lock" for name in held if name.startswith("run-")]

    def _read(self, entry: Path) -> Result:
        result = Result.model_validate_json((entry / ACCOUNT).read_bytes())
        return result.model_copy(update={"entry": entry, "store": self.store.folder})

    def _stored(self, entry: Path) -> Result | None:
        try:
            result = self._read(entry)
        except (FileNotFoundError, ValueError):
            return None
        os.utime(entry)
        for piece in result.pieces:
            self.store.use(piece)
        whole = all(map(self.store.holds, result.shards.values()))
        return result.model_copy(update={"reused": True}) if whole else None


def _clear_up(temporary: Path, killed: bool) -> None:
    with suppress(OSError):
        for name in (temporary / LITTER).read_bytes().split(b"\0")[:-1] if killed else ():
            Path(os.fsdecode(name)).unlink(missing_ok=True)
    _remove(temporary)


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
