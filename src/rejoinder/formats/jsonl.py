"""Rejoinder's own JSONL: how a row is written, and a handle on rows that lie in shards."""

import hashlib
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, cast

import msgspec
from pydantic_core import to_jsonable_python

from rejoinder.formats.remote import open_place
from rejoinder.rows.records import Row

SURROGATE = re.compile("[\ud800-\udfff]")
LEADING_ID = re.compile(rb'\{"id": "([^"\\]*)"')


def whole(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no tokenizer or Parquet file accepts."""
    return SURROGATE.sub("\ufffd", text)


def encode(row: Mapping[str, object]) -> bytes:
    """One line, spaced as Python's `json` would have it."""
    try:
        return msgspec.json.format(msgspec.json.encode(row, enc_hook=_plain), indent=0) + b"\n"
    except UnicodeEncodeError:  # a lone surrogate
        return encode(json.loads(whole(json.dumps(row, ensure_ascii=False, default=_plain))))


def _plain(value: Any) -> object:
    """For what a step of the user's own may give. NumPy's numbers stay numbers."""
    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value, fallback=str)


def decode(line: bytes) -> Row:
    """Of a line that `encode` wrote."""
    return cast(Row, msgspec.json.decode(line))


def id_in(line: bytes) -> str:
    """A row's id, mostly without parsing the rest."""
    return found[1].decode() if (found := LEADING_ID.match(line)) else str(json.loads(line).get("id"))


class Shard(NamedTuple):
    """A file of about a megabyte of rows. It is named for its content, and so never changes."""

    name: str
    size: int
    rows: int


@dataclass(frozen=True)
class Rows:
    """Only names, so it is cheap to send to a worker, and can be read again."""

    folder: str = ""  # a path or a URL
    shards: tuple[Shard, ...] = ()

    @property
    def size(self) -> int:
        return sum(shard.size for shard in self.shards)

    @property
    def count(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(shard.name for shard in self.shards).encode()).hexdigest()

    def __bool__(self) -> bool:
        return bool(self.shards)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(self.folder or other.folder, self.shards + other.shards)

    def __iter__(self) -> Iterator[Row]:
        return map(decode, self.lines())

    def lines(self) -> Iterator[bytes]:
        for number in range(len(self.shards)):
            with self.open(number) as file:
                yield from io.BytesIO(file.read())  # a store would be asked for each line

    def open(self, shard: int) -> IO[bytes]:
        return open_place(f"{self.folder}/{self.shards[shard].name}")

    def line_at(self, shard: int, offset: int) -> bytes:
        with self.open(shard) as file:
            file.seek(offset)
            return file.readline()

    def pieces(self) -> list["Rows"]:
        """The units of work. They are the same for any number of workers, so results are too."""
        return [Rows(self.folder, (shard,)) for shard in self.shards]
