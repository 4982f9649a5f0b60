"""What a running step may use: workers, folders and a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rejoinder.engine.workers import R, T, Workers
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB

PIECE = MB  # the same for any number of workers, so that results never depend on that number


@dataclass(frozen=True)
class Work:
    name: str
    workers: Workers
    state: Path  # holds what outlives the cache: the call journal and the grades
    folder: Path  # for the files that the step gives
    scratch: Path  # kept if the step is interrupted, and removed when it finishes
    quiet: bool = False

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        """Results in order. The function may run elsewhere, and again if its worker dies."""
        return self.workers.map(function, pieces)

    def map_pieces(self, function: Callable[[Rows], R], rows: Rows, size: int = PIECE) -> Iterator[R]:
        """`map` over consecutive ranges of the rows, showing progress."""
        pieces = list(rows.pieces(size))
        with self.progress(rows.size, unit="B", unit_scale=True) as bar:
            for piece, result in zip(pieces, self.map(function, pieces), strict=True):
                bar.update(piece.size)
                yield result

    def progress(self, total: float | None, **style: Any) -> "tqdm[Any]":
        """A tqdm bar on standard error. In a log it is written twice a minute."""
        pause = 0.3 if sys.stderr.isatty() else 30
        return tqdm(
            desc=self.name,
            total=total,
            leave=False,
            delay=pause,
            mininterval=pause,
            disable=self.quiet,
            **style,
        )
