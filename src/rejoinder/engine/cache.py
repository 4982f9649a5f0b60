"""Finished steps, each in a folder named for its key. A folder is written aside, then renamed."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from rejoinder.engine.batch import DROPPED, MAIN, Batch, Item
from rejoinder.engine.keys import content_digest, digest
from rejoinder.engine.result import FILES, Result
from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MB
from rejoinder.formats.writer import sync

ACCOUNT = "result.json"


class Cache:
    def __init__(self, state: Path) -> None:
        self.folder, self.locks = state / "cache", state / "locks"

    def lock(self, name: str) -> FileLock:
        """The system frees it when its holder dies, so no lock is ever stale."""
        self.locks.mkdir(parents=True, exist_ok=True)
        return FileLock(self.locks / f"{name}.lock")

    def fetch(self, key: str, make: Callable[[Path, Path], Result], reuse: bool = True) -> Result:
        """The result stored under `key`, or else that of `make(entry, scratch)`, which fills `entry`."""
        entry = self.folder / key[:32]
        with self.lock(entry.name):
            if reuse and (stored := _stored(entry)):
                return stored
            partial, scratch = entry.with_suffix(".partial"), entry.with_suffix(".scratch")
            shutil.rmtree(partial, ignore_errors=True)
            (partial / FILES).mkdir(parents=True)
            scratch.mkdir(exist_ok=True)
            try:
                result = make(partial, scratch)
                _seal(result)
                if not reuse:  # another run may be reading the last result, so it is never replaced
                    entry = self.folder / digest(key, result.digests)[:32]
                if not _stored(entry):
                    shutil.rmtree(entry, ignore_errors=True)
                    partial.rename(entry)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
            shutil.rmtree(scratch, ignore_errors=True)
            return result.model_copy(update={"entry": entry})

    def clear(self) -> int:
        """Empty the cache, and return the bytes freed. Nothing else in the state folder is touched."""
        with ExitStack() as held:
            for lock in self.locks.glob("run-*.lock"):
                try:
                    held.enter_context(FileLock(lock, blocking=False))
                except Timeout:
                    raise RejoinderError(
                        "A run is using the cache. Try again when it has finished."
                    ) from None
            size = sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file())
            shutil.rmtree(self.folder, ignore_errors=True)
            return size


def _stored(entry: Path) -> Result | None:
    try:
        result = Result.model_validate_json((entry / ACCOUNT).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    result = result.model_copy(update={"entry": entry, "reused": True})
    return result if all(result.rows(output).path.exists() for output in [*result.kept, DROPPED]) else None


def _seal(result: Result) -> None:
    result.digests[FILES] = content_digest(result.folder)
    (result.entry / ACCOUNT).write_text(result.model_dump_json(), encoding="utf-8")
    for path in result.entry.rglob("*"):
        if path.is_file():
            with path.open("ab") as file:
                sync(file)


def record(items: Iterable[Item | Batch], outputs: tuple[str, ...], entry: Path) -> Result:
    """Write what a step yields into its entry, and count it."""
    names = [*outputs, DROPPED]
    result, counts, reasons = Result(entry=entry), Counter[str](), Counter[str]()
    hashes = {name: hashlib.sha256() for name in names}
    with ExitStack() as stack:
        files = {name: stack.enter_context(result.rows(name).path.open("wb", MB)) for name in names}
        for item in items:
            batch = item if isinstance(item, Batch) else Batch.of([item])
            for output, lines in batch.lines.items():
                name, data = outputs[0] if output == MAIN else output, b"".join(lines)
                files[name].write(data)
                hashes[name].update(data)
                counts[name] += len(lines)
            if batch.reasons:
                reasons.update(batch.reasons)
            for note in batch.notes:
                result.note(note)
    result.kept = {name: counts[name] for name in outputs}
    result.dropped = dict(reasons.most_common())
    result.digests = {name: hashes[name].hexdigest() for name in names}
    return result
