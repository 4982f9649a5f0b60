"""Two sets of changes to one conversation, put together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal

from rejoinder.rows.records import Message
from rejoinder.text.words import jaccard, words

ABSENT = object()


@dataclass
class Merge:
    """What only one side changed is taken. Where both did, one is preferred, and the clash is noted."""

    prefer: Literal["mine", "theirs"]
    clashes: list[tuple[str, Any]] = field(default_factory=list)  # a field, and what they made of it

    def value(self, name: str, base: Any, mine: Any, theirs: Any) -> Any:
        if mine in (base, theirs):
            return theirs
        if theirs == base:
            return mine
        if name == "content" and len((texts := list(map(_paragraphs, (base, mine, theirs))))[0]) > 1:
            return "".join(paragraph["content"] for paragraph in self.turns(*texts))
        self.clashes.append((name, None if theirs is ABSENT else theirs))
        return mine if self.prefer == "mine" else theirs

    def turns(self, base: list[Message], mine: list[Message], theirs: list[Message]) -> list[Message]:
        if base in (mine, theirs):
            return theirs if mine == base else mine
        slots = zip(*(_slots(base, side) for side in (base, mine, theirs)), strict=True)
        return [turn for sides in slots for turn in self._slot(*sides)]

    def _slot(self, *sides: list[Message]) -> Any:
        if any(len(side) != 1 for side in sides):
            return self.value("turn", *sides)
        turns = [side[0] for side in sides]
        names = dict.fromkeys(name for turn in turns for name in turn)
        fields = {name: self.value(name, *(turn.get(name, ABSENT) for turn in turns)) for name in names}
        return [{name: value for name, value in fields.items() if value is not ABSENT}]


def _paragraphs(text: str) -> list[Message]:
    """Each as a turn, so that changes to different paragraphs are merged as those to different turns are."""
    return [{"role": "", "content": paragraph} for paragraph in re.split(r"(?<=\n)(?=[^\r\n])", text)]


def _slots(base: list[Message], side: list[Message]) -> list[list[Message]]:
    """What each turn of `base` became, at the odd places, and what was put between them, at the even."""
    slots: list[list[Message]] = [[] for _ in range(2 * len(base) + 1)]
    old, new = ([turn["content"] for turn in turns] for turns in (base, side))
    for _, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        at = start
        for n in range(first, last):
            at = start + n - first if end - start == last - first else _likest(new[n], old, range(at, end))
            slots[2 * at + 1 if end > start else 2 * start].append(side[n])
    return slots


def _likest(text: str, texts: list[str], among: Sequence[int]) -> int:
    said = set(words(text))
    return max(among, key=lambda n: jaccard(said, set(words(texts[n]))), default=len(texts))
