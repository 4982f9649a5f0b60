"""Locks between processes. The system frees one when its holder dies, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(state: Path, name: str, wait: bool = True) -> Iterator[None]:
    """Its file goes with it. Whoever was waiting on that file sees so, and takes a new one."""
    path = state / "locks" / f"{name}.lock"
    with FileLock(path, blocking=wait):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def held_locks(state: Path) -> set[str]:
    """The names of those that are in use. Files that killed runs left are removed on the way."""
    held = set()
    for path in (state / "locks").glob("*.lock"):
        try:
            with locked(state, path.stem, wait=False):
                pass
        except Timeout:
            held.add(path.stem)
    return held
