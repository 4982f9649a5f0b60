"""Scanned volumes: the British Library's JSON and JSONL pages, and ALTO. A volume is one document.

Pages that have no lines are a line each, with a blank line between them. ALTO keeps its lines, and a
blank line marks each paragraph.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from rejoinder.formats.json_values import Values
from rejoinder.formats.limits import Broken, Unreadable, check_length
from rejoinder.rows.records import Json

ALTO_START = re.compile(rb"<(?:\w+:)?alto[\s>]", re.I)
INDENT = 0.025  # of the width of a line


def is_alto(head: bytes) -> bool:
    return bool(ALTO_START.search(head[:2000]))


def is_numbered_page(value: Any) -> bool:
    """[scan number, text]"""
    return (
        isinstance(value, list)
        and len(value) == 2
        and type(value[0]) is int
        and isinstance(value[1], str | None)
    )


def is_page_record(value: Any) -> bool:
    return isinstance(value, dict) and {"record_id", "pg", "text"} <= value.keys()


def volume(title: str, pages: Iterable[str], between: str = "") -> Json:
    kept, size = [], 0
    for page in filter(str.strip, pages):
        kept.append(page)
        check_length(size := size + len(page))
    return {"title": title, "content": between.join(kept).strip(), "format": "ocr"}


def read_pages(values: Values, title: str) -> Values:
    """Gather pages into volumes. One file of JSONL may hold several, each starting again at page 1."""
    faults: list[tuple[int, Broken]] = []
    for (_, name), pages in groupby(_pages(values, title, faults), key=lambda page: page[0]):
        _, lines, texts = zip(*pages, strict=True)
        yield lines[0], volume(name, texts, "\n\n")
    yield from faults


def _pages(
    values: Values, title: str, faults: list[tuple[int, Broken]]
) -> Iterator[tuple[tuple[int, str], int, str]]:
    """Each page's volume (a count and a title), its line in the file, and its text."""
    count, last = 0, (None, 0)
    for line, value in values:
        if is_numbered_page(value):
            value = {"record_id": None, "pg": value[0], "text": value[1]}
        if not is_page_record(value):
            faults.append((line, value if isinstance(value, Broken) else Broken("not a page of the volume")))
            continue
        number = value["pg"] if isinstance(value["pg"], int) else last[1]
        count += value["record_id"] != last[0] or number < last[1]
        last = value["record_id"], number
        yield (count, str(value.get("title") or title)), line, " ".join(str(value["text"] or "").split())


def parse_xml(markup: bytes) -> Any:
    """Raises SyntaxError. Entities, which could name other files, are not expanded."""
    from lxml import etree

    return etree.fromstring(markup, etree.XMLParser(resolve_entities=False))


def mods_title(markup: bytes) -> str:
    """The title in a volume's METS or MODS record, if that is what this is."""
    try:
        return (parse_xml(markup).findtext(".//{*}titleInfo/{*}title") or "").strip()
    except SyntaxError:
        return ""


def alto_text(markup: bytes) -> str:
    """The print space of each page, which leaves out the running heads in its margins."""
    try:
        spaces = parse_xml(markup).iterfind(".//{*}PrintSpace")
        return "".join(line for space in spaces for line in _lines(space.findall(".//{*}TextLine")))
    except (SyntaxError, ValueError) as error:
        raise Unreadable(f"it is not whole ALTO ({error})") from None


def _lines(lines: list[Any]) -> Iterator[str]:
    lefts = [float(line.get("HPOS", 0)) for line in lines]
    width = max((float(line.get("WIDTH", 0)) for line in lines), default=0)
    for index, line in enumerate(lines):
        # A page may lie askew, so the margin is judged from the lines close by.
        near = sorted(lefts[max(index - 4, 0) : index + 5])
        indented = lefts[index] - near[len(near) // 6] > INDENT * width
        words = " ".join(word.get("CONTENT", "") for word in line.iterfind("{*}String"))
        hyphen = line.find("{*}HYP") is not None and not words.endswith("-")
        yield "\n" * (1 + indented) + words + "-" * hyphen
