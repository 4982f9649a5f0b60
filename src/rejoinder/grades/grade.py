"""A grade, and how it finds its row again in a pool that was rebuilt or changed.

An id proves nothing alone, since two datasets may both have a row "1". A grade belongs to a row
with the same text under any id, or else to one with the same id and source and mostly the same words.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rejoinder.records import REPAIR_LANE, Row, kind_of, turns
from rejoinder.text.words import jaccard, words

Status = Literal["keep", "reject"]
SAME_ROW = 0.5  # the overlap in word pairs from which a changed row counts as the one that was graded


@dataclass(frozen=True)
class Grade:
    key: str  # names the row in the store: the fingerprint that it had when it was first graded
    shown: Row  # as the pool had it
    edited: Row  # as the person left it, which is `shown` if they changed nothing
    status: Status | None = None  # None while it has only a note or an edit, or after an undo
    grade: int | None = None  # 1 to 5
    note: str = ""
    version: int = 0  # its place among all the decisions in the store


def fingerprint(row: Row) -> str:
    """The same for rows that say the same in the same roles, whatever their ids and tags."""
    messages = row["messages"] if "messages" in row else [{"role": "", "content": row["content"]}]
    text = "\0".join(f"{message['role']}\0{message['content']}" for message in messages)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Grades:
    """One grade for each graded row, oldest first."""

    def __init__(self, grades: Iterable[Grade] = ()) -> None:
        self._by_key: dict[str, Grade] = {}
        self._by_text: dict[str, str] = {}
        self._by_edited_text: dict[str, str] = {}
        self._by_id: dict[tuple[str, str], list[str]] = defaultdict(list)
        for grade in grades:
            self.add(grade)

    def add(self, grade: Grade) -> None:
        """It takes the place of an earlier grade of its row."""
        self._by_key[grade.key] = grade
        self._by_text[grade.key] = self._by_text[fingerprint(grade.shown)] = grade.key
        self._by_edited_text[fingerprint(grade.edited)] = grade.key
        self._by_id[_name(grade.shown)].append(grade.key)

    def __iter__(self) -> Iterator[Grade]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def find(self, row: Row) -> Grade | None:
        """The grade that belongs to a document or a conversation, if it has one."""
        if not self._by_key:
            return None
        text = fingerprint(row)
        if key := self._by_text.get(text) or self._by_edited_text.get(text):
            return self._by_key[key]
        namesakes = (self._by_key[key] for key in reversed(self._by_id.get(_name(row), ())))
        return next((grade for grade in namesakes if _alike(row, grade.shown)), None)


def _name(row: Row) -> tuple[str, str]:
    return str(row.get("source")), str(row.get("id"))


def _alike(row: Row, graded: Row) -> bool:
    """A new answer to the same long prompt is another row, so the graded replies must be there too."""
    if kind_of(row) != kind_of(graded):
        return False
    now, replies = _word_pairs(_judged(row)), _word_pairs(_judged(graded, role="assistant"))
    overlap = jaccard(now, _word_pairs(_judged(graded)))
    return overlap >= SAME_ROW and len(replies & now) >= SAME_ROW * len(replies)


def _judged(row: Row, role: str | None = None) -> list[str]:
    """Two repairs of one loop share all but their last turn, so only that counts."""
    if "messages" not in row:
        return [row["content"]]
    judged = turns(row)[-1:] if row.get("lane") == REPAIR_LANE else turns(row)
    return [turn["content"] for turn in judged if role in (None, turn["role"])]


def _word_pairs(texts: list[str]) -> set[str]:
    return {f"{first} {second}" for text in texts for first, second in pairwise(["", *words(text)])}
