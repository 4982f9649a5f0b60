"""Rows by number, read from disk when they are needed."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.formats.jsonl import Rows, decode
from rejoinder.formats.remote import open_place
from rejoinder.pipeline.filters.duplicates.likeness import compared_text

Numbers = NDArray[np.int64]
Address = tuple[str, int]  # a shard's name, and where a line starts in it

BUSY, MOST_HELD = 16, 48  # reads from one shard, and shards

# For each row: where its line lies, its text's length and digest, and the first row with the very same text.
PLACE = np.dtype([("shard", "u4"), ("offset", "i4"), ("length", "i4"), ("digest", "S16"), ("first", "i8")])


@dataclass(frozen=True)
class Corpus:
    """Only paths, so it is cheap to send to a worker."""

    store: str
    folder: Path

    def save(self, rows: Rows, places: NDArray[np.void]) -> None:
        np.save(self.folder / "shards.npy", [shard.name for shard in rows.shards])
        np.save(self.folder / "places.npy", places)

    def places(self) -> NDArray[np.void]:
        return np.asarray(np.load(self.folder / "places.npy", mmap_mode="r"))

    def reader(self) -> "Reader":
        return Reader(self.store, np.load(self.folder / "shards.npy", mmap_mode="r"), self.places())


@dataclass(frozen=True)
class Reader:
    store: str
    shards: NDArray[np.str_]
    places: NDArray[np.void]
    _held: dict[int, bytes] = field(default_factory=dict)
    _reads: Counter[int] = field(default_factory=Counter)

    def address(self, number: int) -> Address:
        shard, offset, *_ = self.places.item(number)
        return str(self.shards[shard]), offset

    def text(self, number: int) -> str:
        """Opening a file for each short row costs more than comparing it, so a busy shard is held whole."""
        shard, offset, *_ = self.places.item(number)
        if (data := self._held.get(shard)) is None:
            self._reads[shard] += 1
            if self._reads[shard] < BUSY or len(self._held) >= MOST_HELD:
                return compared_text(decode(line_at(self.store, self.address(number))))
            with open_place(f"{self.store}/{self.shards[shard]}") as file:
                data = self._held[shard] = file.read()
        return compared_text(decode(data[offset : data.index(b"\n", offset)]))


def line_at(store: str, address: Address) -> bytes:
    with open_place(f"{store}/{address[0]}") as file:
        file.seek(address[1])
        return file.readline()
