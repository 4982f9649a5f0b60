"""The stated limits on input, and the two ways in which reading can go wrong."""

from dataclasses import dataclass

MB = 1 << 20
MAX_ROW = 64 * MB  # one row, or one book
MAX_NESTING = 64
# A packed file may unpack to the larger of these. Text seldom packs better than 10 to 1.
MAX_UNPACKED, MAX_PACKING = 256 * MB, 200


class Unreadable(Exception):
    """A file, or one value in it, cannot be read. Whoever catches this knows which."""


class TooLarge(Exception):
    """A file is past a limit, and none of it is used."""


@dataclass(frozen=True)
class Broken:
    """Stands in for a value that could not be read, so that reading can go on."""

    why: str


TOO_LONG = Broken(f"the row is over the limit of {MAX_ROW // MB} MB")
TOO_DEEP = Broken(f"the row is nested deeper than the limit of {MAX_NESTING} levels")
