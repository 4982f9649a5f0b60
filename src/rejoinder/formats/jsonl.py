"""Rejoinder's own JSONL: how a row is written, and a handle on a file of them."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rejoinder.rows.records import Row

SURROGATE = re.compile("[\ud800-\udfff]")
_dumps = json.JSONEncoder(ensure_ascii=False, default=str).encode


def whole(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no tokenizer or Parquet file accepts."""
    return SURROGATE.sub("\ufffd", text)


def encode(row: Row) -> bytes:
    """One line."""
    line = _dumps(row) + "\n"
    try:
        return line.encode()
    except UnicodeEncodeError:
        return whole(line).encode()


@dataclass(frozen=True)
class Rows:
    """The rows in a byte range of a JSONL file: cheap to send to a worker, and to read again."""

    path: Path = Path(os.devnull)
    start: int = 0
    end: int | None = None

    @property
    def size(self) -> int:
        return (self.path.stat().st_size if self.end is None else self.end) - self.start

    def __iter__(self) -> Iterator[Row]:
        return (json.loads(line) for _, line in self.lines())

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each row's offset in the file, and its undecoded line."""
        offset, end = self.start, self.start + self.size
        with self.path.open("rb", buffering=1 << 18) as file:
            file.seek(offset)
            while offset < end and (line := file.readline()):
                yield offset, line
                offset += len(line)

    def at(self, offset: int) -> Row:
        """The row whose line starts at `offset`."""
        return next(iter(Rows(self.path, offset)))

    def pieces(self, size: int) -> Iterator["Rows"]:
        """Consecutive ranges of whole rows, each of about `size` bytes."""
        start, end = self.start, self.start + self.size
        with self.path.open("rb") as file:
            while start < end:
                file.seek(min(start + size, end) - 1)
                file.readline()
                yield Rows(self.path, start, file.tell())
                start = file.tell()
