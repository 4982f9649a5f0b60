"""Rows as examples: short enough to read at a glance, with what matters marked."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rejoinder.measures.screening.screen import passes
from rejoinder.pages.marking import Marked, tagged
from rejoinder.pages.report.blocks import Exhibit, Part, Quoted
from rejoinder.rows.records import Match, Message, Row, turns

T = TypeVar("T")

EACH = 3  # examples in a group
TURNS = 4
TURN_LENGTH, STORY_LENGTH = 320, 700  # in characters
CONTEXT = 90  # on each side of a mark
BLANK_LINES = re.compile(r"\r?\n\s*\n")  # what indents the next line stays
WITHHELD = Exhibit("withheld", "The screen objects to this row, so it is not quoted.")


def spread(items: Sequence[T], count: int = EACH) -> list[T]:
    """A few from across a list, since neighbours tend to share a source."""
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def clip(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    space = text.rfind(" ", length - 30, length)
    return text[: space if space > 0 else length].rstrip() + "…"


def example(
    row: Row, about: str = "", at: int | None = None, matches: Sequence[Match] = (), most: int = TURNS
) -> Exhibit:
    """A story's opening, or a few turns: the first, or else those around message number `at`."""
    if not passes(row):
        return WITHHELD
    name = clip(str(row.get("id", "")), 120)
    if "messages" not in row:
        story = parts_of([(clip(str(row["content"]).lstrip("\r\n").rstrip(), STORY_LENGTH), False)])
        return Exhibit(name, about, [Quoted(clip(str(row.get("title") or ""), 120), story, "story")])
    numbered = [(n, message) for n, message in enumerate(row["messages"]) if message["role"] != "system"]
    shown = [(n, message) for n, message in numbered if n >= (at or 0) - 1][:most]
    scene = [(0, message) for message in row["messages"][:1] if message["role"] == "system" and at is None]
    speeches = [
        Quoted(
            clip(_speaker(message), 40),
            shorten(parts_of(tagged(message["content"], n, matches)), TURN_LENGTH),
            message["role"],
        )
        for n, message in scene + shown
    ]
    more = f"{len(shown)} of {len(turns(row)):,} turns" if len(shown) < len(turns(row)) else ""
    return Exhibit(name, " · ".join(filter(None, [about, more])), speeches)


def _speaker(message: Message) -> str:
    """Its name, unless the text opens with that."""
    name = str(message.get("name") or "")
    return name if name and not message["content"].startswith(f"{name}:") else message["role"]


def parts_of(marked: Marked) -> list[Part]:
    return [(BLANK_LINES.sub("\n", text), "mark" if on else "") for text, on in marked]


def shorten(parts: Iterable[Part], length: int) -> list[Part]:
    """At most about `length` characters. What is far from every mark goes first."""
    parts = [(BLANK_LINES.sub("\n", text), tag) for text, tag in parts]
    if sum(len(text) for text, _ in parts) <= length:
        return parts
    short: list[Part] = []
    for n, (text, tag) in enumerate(parts):
        if not tag and n + 1 < len(parts) and len(text) > CONTEXT * (3 if n else 1.5):
            before = text[-CONTEXT:]
            text = (clip(text, CONTEXT) + " …" if n else "…") + before[before.find(" ", 0, 30) + 1 :]
        elif tag in ("del", "ins") and n + 2 < len(parts):  # so that it leaves room for the next change
            text = clip(text, 3 * CONTEXT)
        short.append((clip(text, max(length, 40)).replace("… …", " … "), tag))
        if (length := length - len(text)) <= 0:
            return short if short[-1][0].endswith("…") or n + 1 == len(parts) else [*short, ("…", "")]
    return short
