"""Sites that the user has marked, in a file."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.formats.prose import read_text
from rejoinder.measures.repetition.turn import Hit
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Row
from rejoinder.text.passage import Passage

Marks: TypeAlias = Mapping[str, Collection[int]]  # turns, by conversation
MARKED = "marked"


def read_marks(path: Path) -> Marks:
    marks = defaultdict[str, set[int]](set)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                conversation, turn = _parsed(line.strip())
                marks[conversation].add(int(turn))
            except (ValueError, KeyError, RecursionError):
                raise RejoinderError(
                    f"{path}, line {number}: this is no site. Write a conversation's id, a colon and the "
                    'index of a message, from 0, as in "innkeeper:6", or a line from the output of `loops`.'
                ) from None
    return dict(marks)


def _parsed(line: str) -> tuple[str, str]:
    if line.startswith("{"):
        site = json.loads(line)
        return str(site["conversation"]), str(site["turn"])
    conversation, turn = line.rsplit(":", 1)
    return conversation, turn


def with_marks(hits: list[Hit], row: Row, turns: Collection[int]) -> list[Hit]:
    """A marked turn is as severe as can be. If the detector found it too, it keeps its kind and evidence."""
    found = {hit.turn: hit for hit in hits}
    for turn in turns:
        if not 0 <= turn < len(row["messages"]) or row["messages"][turn]["role"] != "assistant":
            raise RejoinderError(
                f'--marks: message {turn} of "{row["id"]}" is not one of the assistant\'s. '
                "Count from 0, and count the system message too."
            )
        whole = Passage(row["messages"][turn]["content"])
        own = Hit(turn, MARKED, turn, (whole, whole), ([(0, len(whole.units))] if whole.units else [], []))
        found[turn] = replace(found.get(turn, own), least=1)
    return [found[turn] for turn in sorted(found)]


def unmatched(marks: Marks, rows: Rows) -> Iterator[Finding]:
    if marks and (missing := sorted(marks.keys() - map(id_in, rows.lines()))):
        yield Finding(
            f'{len(missing):,} of the marked conversations are not in the input, such as "{missing[0]}".',
            "`rejoinder convert` shows each conversation's id. The ledger lists any that were screened.",
        )
