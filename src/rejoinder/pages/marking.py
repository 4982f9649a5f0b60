"""Text with stretches marked, as the review page and the report show it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from rejoinder.rows.conversation import rejected_text
from rejoinder.rows.records import Match, Row, is_repair
from rejoinder.text.passage import WORD, Passage, Span, joined

Marked: TypeAlias = list[tuple[str, bool]]  # a text in parts, each with whether it is marked
RECENT = 80  # turns with which a loop and its rewrite are compared
SHARED = 5  # words in a row


def cut(text: str, spans: Iterable[Sequence[int]]) -> Marked:
    """The text, with some spans marked. They may overlap, and come in any order."""
    parts, at = [], 0
    for start, end in joined(sorted((max(start, 0), end) for start, end in spans if end > max(start, 0))):
        parts += [(text[at:start], False), (text[start:end], True)]
        at = end
    return [part for part in [*parts, (text[at:], False)] if part[0]]


def tagged(text: str, turn: int, matches: Iterable[Match]) -> Marked:
    """A turn, with the words marked that gave it its labels."""
    here = [m for m in matches if m["turn"] <= turn <= m.get("last_turn", m["turn"])]
    phrases = [r"\W+".join(WORD.findall(term)) for match in here for term in str(match["text"]).split(",")]
    found = (hit for phrase in filter(None, phrases) for hit in re.finditer(rf"(?i)\b{phrase}\b", text))
    return cut(text, [hit.span() for hit in found])


@dataclass(frozen=True)
class MarkedRepair:
    """A rewrite and the loop that it replaces, each marked where it repeats what came before it."""

    rewrite: Marked
    loop: Marked
    earlier: int | None = None  # the turn of which the loop repeats the most
    earlier_text: Marked = field(default_factory=list)


def repair_of(row: Row) -> MarkedRepair | None:
    """None unless the row carries the turn that its last one replaces."""
    loop = rejected_text(row)
    if not is_repair(row) or "messages" not in row or loop is None:
        return None
    first = max(len(row["messages"]) - RECENT, 0)
    *before, rewrite = (Passage(message["content"]) for message in row["messages"][first:])
    old = Passage(loop)
    sizes = [sum(end - start for start, end in old.runs_shared_with(turn, SHARED)) for turn in before]
    most = max(reversed(range(len(before))), key=sizes.__getitem__) if any(sizes) else None
    marked = _shared(rewrite, [*before, old]), _shared(old, before)
    return (
        MarkedRepair(*marked)
        if most is None
        else MarkedRepair(*marked, first + most, _shared(before[most], [old]))
    )


def _shared(passage: Passage, others: list[Passage]) -> Marked:
    return cut(passage.text, repeated_spans(passage, others))


def repeated_spans(passage: Passage, others: list[Passage]) -> list[Span]:
    return passage.spans(sorted(run for other in others for run in passage.runs_shared_with(other, SHARED)))
