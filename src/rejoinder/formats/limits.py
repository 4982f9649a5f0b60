"""The stated limits on input, and the ways in which reading can fall short."""

from collections import Counter
from dataclasses import dataclass
from typing import TypeAlias

MB = 1 << 20
MAX_ROW = 64 * MB  # one row, or one book
MAX_NESTING = 64
MAX_ELEMENTS = 1_000_000  # in one work's markup. Each takes up to a kilobyte of memory.
# A packed file may unpack to the larger of these. Text seldom packs better than 10 to 1.
MAX_UNPACKED, MAX_PACKING = 256 * MB, 200

Omissions: TypeAlias = Counter[str]  # how often reading left out each thing, such as "page numbers"


class Unreadable(Exception):
    """A file, or one value in it, cannot be read. Whoever catches this knows which."""


class NothingSaid(Unreadable):
    """A chat is sound, but has no words in it."""


class TooLarge(Exception):
    """A file is past a limit, and none of it is used."""


@dataclass(frozen=True)
class Broken:
    """Stands in for a value that could not be read, so that reading can go on."""

    why: str


TOO_LONG = Broken(f"the row is over the limit of {MAX_ROW // MB} MB")
TOO_DEEP = Broken(f"the row is nested deeper than the limit of {MAX_NESTING} levels")


def check_elements(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise TooLarge(f"its markup may hold at most {MAX_ELEMENTS:,} elements; save it as text")


def check_length(size: int) -> None:
    if size > MAX_ROW:
        raise TooLarge(f"one text may hold at most {MAX_ROW // MB} MB")
