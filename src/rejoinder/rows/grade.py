"""A grade, and how it finds its row again in a pool that was rebuilt or changed.

An id proves nothing alone, since two datasets may both have a row "1". A grade belongs to a row
with the same text under any id, or else to one with the same id and source and mostly the same words.
A conversation is also the same once it is turned round and trimmed, as it may be in train.jsonl.
A row that was exported for a trainer has no id, and may hold only part of its conversation. Its grade
belongs to the conversation that teaches its last exchange.
What is cut from a book's conversation is rejected with it, unless it has a grade of its own.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, count, pairwise
from typing import Literal, cast

from rejoinder.rows.conversation import alternating, exchanges
from rejoinder.rows.lineage import lineage
from rejoinder.rows.merging import Merge
from rejoinder.rows.records import OTHER, Message, Row, has_fixed_roles, is_repair, kind_of, trained, turns
from rejoinder.text.words import jaccard, words

Status = Literal["keep", "reject"]
SAME_ROW = 0.5  # the overlap in word pairs from which a changed row counts as the one that was graded
DISTINCT = 12  # words; a shorter exchange may stand in any chat


@dataclass(frozen=True)
class Grade:
    key: str  # names the row in the store: the fingerprint that it had when it was first graded
    shown: Row  # as the pool had it
    edited: Row  # as the person left it, which is `shown` if they changed nothing
    status: Status | None = None  # None while it has only a note or an edit, or after an undo
    grade: int | None = None  # 1 to 5
    note: str = ""
    version: int = 0  # its place among all the decisions in the store
    first: Row | None = None  # as it was shown for its first decision, if that was otherwise

    @property
    def seen(self) -> list[Row]:
        """Once an edited row has been through a recipe, only `first` holds the text that was corrected."""
        return [self.first, self.shown] if self.first else [self.shown]


def fingerprint(row: Row) -> str:
    """The same for rows that say the same in the same roles, whatever their ids and tags.

    Stores hold these as keys, so it must never change.
    """
    messages = row["messages"] if "messages" in row else [{"role": "", "content": row["content"]}]
    text = "\0".join(f"{message['role']}\0{message['content']}" for message in messages)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def forms(row: Row) -> set[str]:
    """The fingerprints that a row may have further on in a recipe: trimmed, and turned round."""
    return set(map(fingerprint, (row, _alternated(row), _alternated(_turned(row)))))


class Grades:
    """One grade for each graded row, oldest first."""

    def __init__(self, grades: Iterable[Grade] = ()) -> None:
        self._by_key: dict[str, Grade] = {}
        self._by_text: dict[str, str] = {}
        self._by_edited_text: dict[str, str] = {}
        self._by_id: dict[tuple[str, str], list[tuple[Row, str]]] = defaultdict(list)
        self._by_reply: dict[str, list[tuple[Row, str]]] = defaultdict(list)  # of exported rows
        for grade in grades:
            self.add(grade)

    def add(self, grade: Grade) -> None:
        """It takes the place of an earlier grade of its row."""
        self._by_key[grade.key] = grade
        for row in grade.seen:
            self._by_text[fingerprint(row)] = grade.key
            self._by_id[_name(row)].append((row, grade.key))
            if _is_exported(row):
                self._by_reply[row["messages"][-1]["content"].strip()].append((row, grade.key))
        for row in (grade.edited, _alternated(grade.edited)):
            self._by_edited_text[fingerprint(row)] = grade.key

    def __iter__(self) -> Iterator[Grade]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def find(self, row: Row) -> Grade | None:
        """The grade that belongs to a document or a conversation, if it has one.

        The grades of the rows that were exported from a conversation come as one. It is rejected unless
        one of them was kept, and then only the rejected replies are no longer trained on.
        """
        own = self.own(row) or self._rejected_whole(row)
        if not self._by_reply or "messages" not in row:
            return own
        whole = own if own and (_name(own.shown) == _name(row) or not _is_exported(own.shown)) else None
        graded = row | {"messages": whole.edited["messages"]} if whole else row
        parts = [part for part in self._parts(graded) if not whole or part[0].version > whole.version]
        return _together(row, graded["messages"], parts) if parts else own

    def own(self, row: Row) -> Grade | None:
        """The grade that was given to the row itself."""
        if not self._by_key:
            return None
        text = fingerprint(row)
        namesakes = reversed(self._by_id.get(_name(row), ()))
        key = (
            self._by_text.get(text)
            or self._by_edited_text.get(text)
            or self._by_text.get(fingerprint(_alternated(row)))
            or self._by_text.get(fingerprint(_alternated(_turned(row))))
            or next((key for graded, key in namesakes if _alike(row, graded)), "")
        )
        return self._by_key.get(key)

    def _rejected_whole(self, row: Row) -> Grade | None:
        """The rejection of the longer conversation that a book's row was cut from."""
        if not self._by_key or not any("start" in message for message in row.get("messages", ())):
            return None
        for origin in lineage(row):
            for whole, key in self._by_id.get((str(row.get("source")), str(origin)), ()):
                said, grade = _word_pairs(_judged(row)), self._by_key[key]
                if len(said & _word_pairs(_judged(whole))) > SAME_ROW * len(said):
                    return grade if grade.status == "reject" else None
        return None

    def _parts(self, row: Row) -> Iterator[tuple[Grade, Row, int]]:
        """The grades of what was exported from a row, each with the row that it saw and its reply's place."""
        messages = row["messages"]
        for n in compress(count(), trained(row)):
            for seen, key in self._by_reply.get(messages[n]["content"].strip(), ()):
                if self._by_key[key].status and _ending(seen["messages"]) == _ending(messages[: n + 1]):
                    yield self._by_key[key], seen, n


def _is_exported(row: Row) -> bool:
    """Whether it may be: it is a conversation that goes by its line in a file, and is from no book."""
    is_numbered = str(row.get("id")).rpartition(":")[0] == row.get("source")
    return is_numbered and bool(row.get("messages")) and not any("start" in m for m in row["messages"])


def _ending(messages: list[Message]) -> list[str]:
    """The last exchange as an export writes it, or every turn if that is too short to tell by."""
    said = [message["content"].strip() for message in alternating(messages)]
    return said[-2:] if len(words(" ".join(said[-2:]))) >= DISTINCT else said


def _together(row: Row, messages: list[Message], parts: list[tuple[Grade, Row, int]]) -> Grade:
    parts.sort(key=lambda part: part[0].version)
    rejected = {n for grade, _, n in parts if grade.status == "reject"}
    if not (kept := [(grade, seen) for grade, seen, n in parts if n not in rejected]):
        return replace(parts[-1][0], shown=row, edited=row, status="reject", first=None)
    messages = [
        message | {"train": False} if n in rejected else message for n, message in enumerate(messages)
    ]
    for grade, seen in kept:
        messages = Merge("mine").turns(_unflagged(seen), _unflagged(grade.edited), messages)
    return replace(kept[-1][0], shown=row, edited=row | {"messages": messages}, first=None)


def _unflagged(row: Row) -> list[Message]:
    """An export's flags say how the trainer reads it, and are no part of the conversation."""
    return [cast(Message, {k: v for k, v in turn.items() if k != "train"}) for turn in row["messages"]]


def _alternated(row: Row) -> Row:
    """Its text as `alternate` would leave it."""
    messages, places = exchanges(row) if "messages" in row else ([], {})
    return row | {"messages": messages} if places else row


def _turned(row: Row) -> Row:
    """Its text as a quota would leave it, with the roles swapped."""
    if "messages" not in row or has_fixed_roles(row):
        return row
    return row | {"messages": [m | {"role": OTHER[m["role"]]} for m in row["messages"]]}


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
    judged = turns(row)[-1:] if is_repair(row) else turns(row)
    return [turn["content"] for turn in judged if role in (None, turn["role"])]


def _word_pairs(texts: list[str]) -> set[str]:
    return {f"{first} {second}" for text in texts for first, second in pairwise(["", *words(text)])}
