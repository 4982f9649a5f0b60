"""Which rows belong together: what each was made from, and which names are volumes of one work."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rejoinder.rows.records import REPAIR_LANE, Row
from rejoinder.text.words import words

# Version 1 datasets have no `made_from`. They tell it by these ids, and by `cut_from` and `repeat_of`.
_VERSION_1_ID = re.compile(rf"{REPAIR_LANE}:(.+):\d+|(.+):(?:(?:part|use)\d+|turned)", re.DOTALL)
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


def is_repeat(row: Row) -> bool:
    """Whether it has the id that `use_id` gives to its parent."""
    own, *forebears = lineage(row)
    return bool(forebears) and own.startswith(f"{forebears[0]}:use")


def lineage(row: Mapping[str, Any]) -> list[str]:
    """A row's id, then that of the row which it was made from, and so on back."""
    if isinstance(row.get("made_from"), list):
        return [row["id"], *map(str, row["made_from"])]
    ids = [row["id"]]
    for link in (row.get("repeat_of"), row.get("cut_from"), None):
        while derived := _VERSION_1_ID.fullmatch(ids[-1]):
            ids.append(derived[1] or derived[2])
        ids += [link] if isinstance(link, str) and link not in ids else []
    return ids


def derived(row: Row, new_id: str) -> Row:
    """The row under another id, linked to what it was."""
    return row if new_id == row["id"] else row | {"id": new_id, "made_from": lineage(row)}


def renumbered(ids: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The place of each id that came before, and a new one for it: "a#2", "a#3" and so on."""
    uses: dict[str, int] = {}
    for place, given in enumerate(ids):
        name = given
        while name in uses:
            uses[given] += 1
            name = f"{given}#{uses[given]}"
        uses[name] = 1
        if name != given:
            yield place, name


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
