"""The screen that rows pass before any model or output sees them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from rejoinder.engine.recording import Item
from rejoinder.engine.step import RowStep, Step
from rejoinder.formats.prose import read_text
from rejoinder.measures.screening.signs import sexualises_a_minor, shows_a_sign
from rejoinder.rows.lineage import lineage
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop, Message, Row, is_text
from rejoinder.text.api_keys import holds_key

LONGEST_LABEL = 10_000  # a field longer than this, beside a story, is a text in its own right
AGE_FIELD = re.compile(r"(?i:(?<![a-z])ages?)$|Ages?$")
DECIMALS = re.compile(r"(?<=\d)\.\d+$")  # a table with gaps saves its numbers so
FLAGS = {True, "true", "True", "TRUE", "yes", "Yes", "YES", "1", "1.0"}  # 1 equals True
ADVICE = 'The ledger lists them as "screened". Put the ids of false alarms in a file for --false-alarms.'
MINORS = Finding("Rows with signs of sexual content involving minors were dropped.", ADVICE)
KEYS = Finding("Rows that hold API keys were dropped. Revoke any key that is yours.", ADVICE)


class Screened(Step):
    """A step whose rows are screened first."""

    false_alarms: Path | None = None
    """A file of ids, one to a line, of screened rows that you have checked and found harmless."""

    def stages(self) -> list[Step]:
        return [Screen(false_alarms=self.false_alarms), self]


class Screen(RowStep, Screened):
    """Drop rows with signs of sexual content involving minors, or with API keys.

    It looks for a stated age under 18 or a description of a child, together with explicit sexual
    vocabulary, in English. It is a heuristic whose recall is unmeasured. Other adult content passes.
    """

    def stages(self) -> list[Step]:
        return [self]

    @cached_property
    def _cleared(self) -> frozenset[str]:
        lines = read_text(self.false_alarms).splitlines() if self.false_alarms else []
        return frozenset(line.strip() for line in lines)

    def apply(self, row: Row) -> Iterator[Item]:
        if finding := self.objection(row):
            yield Drop(row["id"], "screened")
            yield finding
        else:
            yield row

    def objection(self, row: Row) -> Finding | None:
        finding = _objection(row)
        return finding if finding and self._cleared.isdisjoint(lineage(row)) else None


def passes(*rows: Mapping[str, Any]) -> bool:
    """Whether the screen lets rows by. Nothing else is quoted, whatever steps the rows have seen."""
    shaped = (row if is_text(row) else {"fields": row} for row in rows)
    return not any(map(_objection, shaped))


def screens_out(draft: str, before: Mapping[str, Any], after: Row) -> bool:
    """Whether new text must go, given a row before and after it is put in.

    A row that trips the screen already is one that the user has cleared. They have not read the draft,
    so there it may add no sign of its own.
    """
    return bool(_objection(after)) and (not _objection(before) or shows_a_sign(draft) or holds_key(draft))


def _objection(row: Mapping[str, Any]) -> Finding | None:
    messages = row.get("messages", [])
    tags = list(_texts({key: row[key] for key in row if key not in ("content", "messages")}))
    # Beside a conversation, a long field is likely to be a card.
    labels = [tag for tag in tags if messages or len(tag) <= LONGEST_LABEL]
    # A log without a system message has its card or scenario in the first turn.
    labels += [text for n, m in enumerate(messages) if m["role"] == "system" or n == 0 for text in _said(m)]
    passages = [tag for tag in tags if not messages and len(tag) > LONGEST_LABEL]
    passages += _texts(row.get("content"))
    passages.append("\n".join(text for m in messages if m["role"] != "system" for text in _said(m)))
    label = "\n".join(labels)
    if sexualises_a_minor(label, [passage for passage in passages if passage], one_cast=bool(messages)):
        return MINORS
    return KEYS if holds_key("\n".join([label, *passages])) else None


def _said(message: Message) -> Iterator[str]:
    return _texts({key: value for key, value in message.items() if key != "role"})


def _texts(value: object, name: str = "") -> Iterator[str]:
    """Every string in a value. A field's name counts too where it carries the sense: a flag, or an age."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, name)
    elif AGE_FIELD.search(name):
        yield f"age {DECIMALS.sub('', str(value))}"
    elif value in FLAGS:
        yield name
    elif isinstance(value, str):
        yield value
