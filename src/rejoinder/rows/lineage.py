"""What ids and names say about which rows belong together."""

import re

from rejoinder.rows.records import REPAIR_LANE
from rejoinder.text.words import words

_DERIVED = re.compile(rf"{REPAIR_LANE}:(.+):\d+|(.+):(?:part|use)\d+", re.DOTALL)
_NUMBER = r"(?:\d{1,3}|[ivx]{1,5}|one|two|three|four|five|six|seven|eight|nine|ten)"
_VOLUME = re.compile(rf"\b(?:vol|volume|tome|band|book|part|pt|chapter|ch) ?{_NUMBER}\b")
_LIBRARY_SCAN = re.compile(
    r"(?:^|_)(0\d{8})[_.]"  # the British Library's record number, which a book's volumes share
    r"|^([a-z]+)\d\d([a-z]+)_djvu"  # the Internet Archive's title, volume and author
)
_FILE_ENDING = re.compile(r"(?:\.[a-z]{2,8}){1,2}$")


def part_id(story: str, number: int) -> str:
    return f"{story}:part{number}"


def repair_id(conversation: str, turn: int) -> str:
    return f"{REPAIR_LANE}:{conversation}:{turn}"


def use_id(row_id: str, number: int) -> str:
    """For a row that a blend or a selection uses again."""
    return f"{row_id}:use{number}"


def lineage(row_id: str) -> list[str]:
    """The id, then that of the row which it is a part, repair or repeat of, and so on back."""
    ids = [row_id]
    while derived := _DERIVED.fullmatch(ids[-1]):
        ids.append(derived[1] or derived[2])
    return ids


def original_id(row_id: str) -> str:
    return lineage(row_id)[-1]


def work_of(name: str) -> str | None:
    """The work that a file name or title gives a volume or chapter of, if it does."""
    name = name.lower()[-300:]
    if scan := _LIBRARY_SCAN.search(name.rpartition("/")[2]):
        return " ".join(filter(None, scan.groups()))
    plain = plain_name(name)
    volume = _VOLUME.search(plain)
    return (plain[: volume.start()].strip() or None) if volume else None


def plain_name(name: str) -> str:
    """A file name or title as `work_of` spells it, without its folder, catalogue number or ending."""
    name = name.lower()[-300:]
    if _FILE_ENDING.search(name):
        name = _FILE_ENDING.sub("", name.rpartition("/")[2]).lstrip("0123456789")
    return " ".join(words(name.replace("_", " ")))
