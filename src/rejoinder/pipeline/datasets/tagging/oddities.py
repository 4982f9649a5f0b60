"""Stray names, rare words, dialect and OCR damage."""

import re
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.lexicon import Lexicon
from rejoinder.pipeline.datasets.tagging.wording import Wording, split, straighten
from rejoinder.rows.records import Message

CAPITALISED = re.compile(r"[A-ZÀ-Þ]\w*")
CONTRACTED = ("", "s", "ll", "d", "ve", "re")
HEAVY, FEWEST_MARKS = 0.04, 2  # dialect is heavy from this share of a speaker's distinct words


class Oddities(NamedTuple):
    """Each is a share of the words, so that a long exchange is judged like a short one."""

    names: float
    rare: float
    dialect: float
    damage: float


class OddityFinder:
    def __init__(self, lexicon: Lexicon, common: dict[str, int]) -> None:
        self._dialect = {straighten(word).lower() for word in lexicon.dialect}
        self._common = common.keys() - self._dialect

    def find(self, messages: list[Message], speeches: list[Wording]) -> tuple[Oddities, bool]:
        """A conversation's oddities, and whether either speaker is heavy with dialect."""
        sides = [set[str]().union(*[speech.distinct for speech in speeches[n::2]]) for n in (0, 1)]
        unknown = (sides[0] - self._common) | (sides[1] - self._common)
        dialect = {word for word in unknown if self._is_dialect(word)}
        heavy = bool(dialect) and any(
            len(side & dialect) >= max(FEWEST_MARKS, HEAVY * len(side)) for side in sides
        )
        odd = {stem for word in unknown - dialect if (stem := _stem(word)) not in self._common and stem}
        names = odd & _capitalised(speeches) if odd else odd
        own = split(straighten(" ".join({str(message.get("name")) for message in messages}))) if names else ()
        size = max(sum([len(speech.words) for speech in speeches]), 1)
        counts = len(names.difference(own)), len(odd - names), len(dialect), _damage(messages, speeches)
        return Oddities(*[count / size for count in counts]), heavy

    def count(self, speech: Wording) -> tuple[int, int]:
        """A turn's words of dialect, and its other unknown words that are not names."""
        unknown = speech.distinct - self._common
        dialect = {word for word in unknown if self._is_dialect(word)}
        odd = {stem for word in unknown - dialect if (stem := _stem(word)) not in self._common and stem}
        return len(dialect), len(odd - _capitalised([speech])) if odd else 0

    def _is_dialect(self, word: str) -> bool:
        """Listed, or with an apostrophe for a dropped letter, as in goin' and 'ouse."""
        if word in self._dialect:
            return True
        if "'" not in word or word.strip("'") in self._common:
            return False
        restored = word[:-1] + "g" if word.endswith("in'") else "h" + word[1:] if word[0] == "'" else ""
        return restored in self._common


def _stem(word: str) -> str:
    """A word without quotation marks or an ending such as 's. A number is no word."""
    stem, _, ending = word.strip("'").partition("'")
    return "" if stem.isdigit() else stem if ending in CONTRACTED else word


def _capitalised(speeches: list[Wording]) -> set[str]:
    found = CAPITALISED.findall(" ".join([speech.text for speech in speeches]))
    return set(" ".join(found).lower().split())


def _damage(messages: list[Message], speeches: list[Wording]) -> float:
    """The number of damaged words, by the share that `extract` gave each turn of OCR."""
    shares = [message.get("damage") for message in messages]
    if not any(shares):
        return 0
    return sum(
        min(max(share, 0), 1) * len(speech.words)
        for share, speech in zip(shares, speeches, strict=True)
        if isinstance(share, int | float)
    )
