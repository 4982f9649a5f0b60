"""Map a function over pieces of work, in order: in this process, in a pool, or as Ray tasks."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from rejoinder.errors import RejoinderError

T = TypeVar("T")
R = TypeVar("R")

# The pool already uses every core, so libraries inside it should not start threads of their own.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class Workers(Protocol):
    is_local: bool

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]: ...

    def close(self) -> None: ...


def in_order(submit: Callable[[T], Callable[[], R]], pieces: Iterable[T], ahead: int) -> Iterator[R]:
    """Keep `ahead` pieces under way and no more, so that memory does not grow with the input."""
    waiting: deque[Callable[[], R]] = deque()
    for piece in pieces:
        waiting.append(submit(piece))
        if len(waiting) >= ahead:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


class Processes:
    """Processes on this machine, started only when there is more than one piece to share."""

    is_local = True

    def __init__(self, count: int | None = None) -> None:
        self._count = count
        self._executor: Any = None

    @property
    def count(self) -> int:
        if not self._count:
            import loky  # slow to import, and a small input never needs it

            self._count = int(loky.cpu_count())
        return self._count

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        rest = iter(pieces)
        first = list(islice(rest, 2))
        if len(first) < 2 or self.count == 1:
            yield from map(function, chain(first, rest))
            return
        import loky

        self._executor = self._executor or loky.ProcessPoolExecutor(
            self.count, initializer=_follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
        )
        try:
            yield from in_order(
                lambda piece: self._executor.submit(function, piece).result,
                chain(first, rest),
                4 * self.count,
            )
        except BrokenExecutor:
            raise RejoinderError(
                "A worker was killed, most likely for lack of memory. Run again with fewer --workers; "
                "finished steps are kept."
            ) from None

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
