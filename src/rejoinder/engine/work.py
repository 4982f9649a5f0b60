"""What a running step may use: workers, the store, folders and a progress bar."""

import hashlib
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import Item, Recording, record
from rejoinder.engine.store import Store
from rejoinder.engine.workers import R, T, Workers
from rejoinder.formats.jsonl import Rows

if TYPE_CHECKING:
    from tqdm import tqdm

_DRAWING = threading.RLock()
Task = tuple[str, tuple[Any, ...]]  # a key in the store, and a function's arguments


@dataclass(frozen=True)
class Work:
    name: str
    key: str  # all that the step's result depends on, but for its rows
    workers: Workers
    store: Store
    state: Path  # holds what outlives the cache: the call journal and the grades
    folder: Path  # for the files that the step gives
    scratch: Path
    quiet: bool = False
    used: list[str] = field(default_factory=list)  # the keys of its pieces

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        """Results in order. The function may run elsewhere, and again if its worker dies."""
        return self.workers.map(function, pieces)

    def measure(self, function: Callable[..., R], rows: Rows, *arguments: Iterable[Any]) -> Iterator[R]:
        """`function(piece, ...)` for each piece, with further arguments as for the built-in `map`.

        Results are cached by piece, so it must depend on nothing but those and the step's settings.
        """
        return self._over_pieces(function, function, rows, arguments)

    def record(
        self, function: Callable[..., Iterable[Item]], rows: Rows, *arguments: Iterable[Any]
    ) -> Iterator[Recording]:
        """As `measure`, for a function that yields rows. Its worker writes them to the store."""
        return self._over_pieces(function, self.recorder(function), rows, arguments)

    def recorder(self, function: Callable[..., Iterable[Item]]) -> Callable[..., Recording]:
        return partial(_recorded, self.store, function)

    def cached(self, function: Callable[..., R], tasks: Sequence[Task]) -> Iterator[R]:
        """Only the tasks whose results are not in the store go to the workers."""
        tasks = [(digest(self.key, key)[:32], arguments) for key, arguments in tasks]
        self.used.extend(key for key, _ in tasks)
        do = partial(_remembered, self.store, function)
        absent = [self.store.use(key) is None for key, _ in tasks]
        made = self.map(do, [task for task, is_absent in zip(tasks, absent, strict=True) if is_absent])
        return (next(made) if is_absent else do(task) for task, is_absent in zip(tasks, absent, strict=True))

    def _over_pieces(
        self, named: Callable[..., Any], function: Callable[..., R], rows: Rows, arguments: Sequence[Any]
    ) -> Iterator[R]:
        name = getattr(named, "func", named).__qualname__
        tasks = [
            (digest(name, piece.digest, hashlib.sha256(pickle.dumps(rest)).hexdigest()), (piece, *rest))
            for piece, *rest in zip(rows.pieces(), *arguments, strict=False)
        ]
        sizes = [shard.size for shard in rows.shards]
        return self.watched(self.cached(function, tasks), sizes, unit="B", unit_scale=True)

    def watched(self, results: Iterable[R], sizes: Sequence[int], **style: Any) -> Iterator[R]:
        """The results, with a bar that each one moves by its size."""
        if len(sizes) < 2:  # there is no progress to show
            yield from results
            return
        with self.progress(sum(sizes), **style) as bar:
            for size, result in zip(sizes, results, strict=True):
                bar.update(size)
                yield result

    def progress(self, total: float | None, **style: Any) -> "tqdm[Any]":
        """A tqdm bar on standard error. In a log it is written twice a minute."""
        from tqdm import tqdm

        tqdm.set_lock(_DRAWING)  # its own is shared between processes, and is slow to make
        pause = 0.3 if sys.stderr.isatty() else 30
        style = {"leave": False, "delay": pause, "mininterval": pause, "disable": self.quiet} | style
        return tqdm(desc=self.name, total=total, **style)


def _recorded(store: Store, function: Callable[..., Iterable[Item]], *arguments: Any) -> Recording:
    return record(function(*arguments), store)


def _remembered(store: Store, function: Callable[..., R], task: Task) -> R:
    def is_whole(result: R) -> bool:
        return not isinstance(result, Recording) or result.is_in(store)

    return store.remembered(task[0], partial(function, *task[1]), is_whole)
