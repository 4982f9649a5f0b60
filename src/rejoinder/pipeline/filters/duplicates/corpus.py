"""Rows by number, read from disk when they are needed."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from rejoinder.rows.records import Row, text_of

Numbers = NDArray[np.int64]

# For each row: where its line lies, its text's length, and the first row that has the very same text.
PLACE = np.dtype([("file", "u1"), ("offset", "i8"), ("size", "i4"), ("length", "i4"), ("first", "i8")])


@dataclass(frozen=True)
class Corpus:
    """Only paths, so it is cheap to send to a worker."""

    files: tuple[Path, ...]
    index: Path

    def places(self) -> NDArray[np.void]:
        return np.asarray(np.load(self.index, mmap_mode="r"))

    @contextmanager
    def open(self) -> Iterator["Reader"]:
        with ExitStack() as stack:
            yield Reader([stack.enter_context(path.open("rb")) for path in self.files], self.places())


@dataclass(frozen=True)
class Reader:
    files: list[IO[bytes]]
    places: NDArray[np.void]

    def row(self, number: int) -> Row:
        which, offset, size, *_ = self.places.item(number)
        self.files[which].seek(offset)
        row: Row = json.loads(self.files[which].read(size))
        return row

    def text(self, number: int) -> str:
        return text_of(self.row(number))
