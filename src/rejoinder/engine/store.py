"""Where workers leave their results: shards of rows, and what was worked out for each piece."""

import os
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from rejoinder.engine.keys import code_digest, digest
from rejoinder.formats.jsonl import Rows, Shard
from rejoinder.formats.remote import is_remote, open_place, open_remote, remote_errors, size_of

R = TypeVar("R")


@dataclass(frozen=True)
class Store:
    """A file is whole or absent, and two workers that write one name write the same, so it needs no lock."""

    folder: str  # a path, or any URL that fsspec serves
    temporary: Path  # on the same disk as a local folder

    def rows(self, shards: Iterable[Shard]) -> Rows:
        return Rows(self.folder, tuple(shards))

    def add(self, lines: list[bytes]) -> Shard:
        """Rows that pass a step unchanged take no more room."""
        data = b"".join(lines)
        shard = Shard(f"{xxh3_128_hexdigest(data)}.jsonl", len(data), len(lines))
        if not self.holds([shard]):
            self._put(shard.name, data)
        return shard

    def holds(self, shards: Iterable[Shard]) -> bool:
        return all(self.use(shard.name) == shard.size for shard in shards)

    def use(self, name: str) -> int | None:
        """A file's size, if it is there. It then counts as recently used."""
        with suppress(OSError):
            os.utime(f"{self.folder}/{name}")
        return size_of(f"{self.folder}/{name}")

    def remembered(
        self, key: str, make: Callable[[], R], is_whole: Callable[[R], bool] = lambda _: True
    ) -> R:
        # A power cut may have left it short.
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), self._open(key) as file:
            if is_whole(stored := pickle.load(file)):
                return stored  # type: ignore[no-any-return]
        serving = _serving.set(self)
        try:
            made = make()
        finally:
            _serving.reset(serving)
        self._put(key, pickle.dumps(made))
        return made

    def _open(self, name: str) -> Any:
        if self.use(name) is None:
            raise FileNotFoundError(name)
        return open_place(f"{self.folder}/{name}")

    def _put(self, name: str, data: bytes) -> None:
        if is_remote(self.folder):
            with remote_errors(self.folder):
                store, root = open_remote(self.folder)
                store.pipe_file(f"{root}/{name}", data)
            return
        os.makedirs(self.folder, exist_ok=True)
        (aside := self.temporary / os.urandom(8).hex()).write_bytes(data)
        aside.replace(Path(self.folder, name))


_serving = ContextVar[Store | None]("store", default=None)


def shared(make: Callable[[], R], *given: Any) -> R:
    """What `make` gives, worked out once for all steps. It must depend on its module and on `given` alone."""
    if (store := _serving.get()) is None:
        return make()
    return store.remembered(digest(code_digest(make.__module__), make.__qualname__, given)[:32], make)
