"""A text as a row of units, so that one measure serves scripts with spaces and scripts without."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from rejoinder.text.sentences import SENTENCE_BREAK
from rejoinder.text.words import words

Span: TypeAlias = tuple[int, int]  # start and end, in characters
Run: TypeAlias = tuple[int, int]  # start and end, in units
Vocabulary: TypeAlias = frozenset[Any]  # words, or hashes of letter trigrams

GRAM = 8  # words: shorter runs are mostly shared by chance

# `\w` omits combining marks, and so would cut an Indic word at each vowel sign.
WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]+")
MULTIPLIERS = np.cumprod(np.full(256, 0x1E3779B97F4A7C15))  # of a polynomial hash, which wraps at 64 bits
ASCII_WORDS = bytes(code if WORD.match(chr(code)) else ord(" ") for code in range(256)).lower()
LETTER = re.compile(r"\w")

# Scripts without spaces, and about how many of their letters make a word.
UNSPACED = {
    re.compile("[\u3040-\u30ff\u3400-\u9fff]+"): 2.5,  # Japanese, Chinese
    re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"): 4.0,  # Thai, Lao, Burmese, Khmer
}


def letters_per_word(text: str) -> float | None:
    """None for a text that is written with spaces."""
    if not text.isascii():
        for script, letters in UNSPACED.items():
            if sum(map(len, script.findall(text, 0, 300))) > text.count(" ", 0, 300):
                return letters
    return None


def count_words(text: str) -> int:
    """The length of a text in words, estimated from its letters where it has no spaces."""
    letters = letters_per_word(text)
    return round(len(LETTER.findall(text)) / letters) if letters else len(words(text))


def _split(text: str) -> list[str]:
    if text.isascii():  # the same words, in a third of the time
        return text.encode().translate(ASCII_WORDS).decode().split()
    return WORD.findall(text.replace("İ", "I").lower())  # İ alone would grow, and shift every offset


def _letter_grams(letters: str, size: int) -> list[int]:
    if len(letters) < size:
        return []
    codes = np.frombuffer(letters.encode("utf-32-le"), np.uint32).astype(np.int64)
    hashes: list[int] = (np.correlate(codes, MULTIPLIERS[:size]) >> 8).tolist()
    return hashes


class Passage:
    """Its units are words, cut at apostrophes, or else single letters. Case and punctuation are ignored."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.scale = letters_per_word(text) or 1.0  # units in a word
        found = _split(text)
        self.units: Sequence[str] = found if self.scale == 1 else "".join(found)
        self.length = len(self.units) / self.scale
        self._grams: dict[int, list[int]] = {}

    def size(self, length: float) -> int:
        """A number of words, in units."""
        return round(length * self.scale)

    def grams(self, length: int = GRAM) -> list[int]:
        """For each unit, a hash of the `length` words that start there."""
        if length not in self._grams:
            self._grams[length] = self.spaced_grams(length, 1)
        return self._grams[length]

    def spaced_grams(self, length: int, step: int) -> list[int]:
        """The grams that start at every `step`-th unit."""
        units, size = self.units, self.size(length)
        if isinstance(units, str):
            return _letter_grams(units, size)[::step]
        return list(map(hash, zip(*[units[n::step] for n in range(size)], strict=False)))

    def vocabulary(self) -> Vocabulary:
        """Its set of words. Without spaces a "word" is a whole clause, so letter trigrams stand in."""
        units = self.units
        if isinstance(units, str):
            return frozenset(_letter_grams(units, 3))
        return frozenset(units if self.text.isascii() and "'" not in self.text else words(self.text))

    def runs(self, marked: Iterable[bool], length: int = GRAM) -> list[Run]:
        """The stretches covered by those of its grams that are marked."""
        size = self.size(length)
        found = re.finditer(b"\x01+", bytes(marked))
        return [(stretch.start(), stretch.end() - 1 + size) for stretch in found]

    def runs_shared_with(self, other: "Passage", length: int = GRAM) -> list[Run]:
        return self.runs(map(set(other.grams(length)).__contains__, self.grams(length)), length)

    def count_units(self, part: str) -> int:
        found = _split(part)
        return len(found) if self.scale == 1 else sum(map(len, found))

    def sentences_within(self, runs: list[Run], length: int) -> list[Run]:
        """The part of each run that is whole sentences, where that comes to `length` words."""
        if not runs:
            return []
        breaks = list(accumulate(map(self.count_units, SENTENCE_BREAK.split(self.text)), initial=0))
        inside = (breaks[bisect_left(breaks, start) : bisect_right(breaks, end)] for start, end in runs)
        return [(at[0], at[-1]) for at in inside if at and at[-1] - at[0] >= self.size(length)]

    def spans(self, runs: Iterable[Run]) -> list[Span]:
        """Where some runs, given in order, lie in the text. Those that touch are joined."""
        places = self._places()
        return [(places[start][0], places[end - 1][1]) for start, end in joined(runs)]

    def runs_within(self, spans: Iterable[Span]) -> list[Run]:
        """The units that start within some stretches of the text."""
        starts = [start for start, _ in self._places()]
        runs = sorted((bisect_left(starts, start), bisect_left(starts, end)) for start, end in spans)
        return joined((start, end) for start, end in runs if start < end)

    def _places(self) -> list[Span]:
        places = [word.span() for word in WORD.finditer(self.text)]
        return places if self.scale == 1 else [(at, at + 1) for span in places for at in range(*span)]


def joined(runs: Iterable[Run]) -> list[Run]:
    merged: list[Run] = []
    for start, end in runs:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def covered(runs: Iterable[Run]) -> int:
    return sum(end - start for start, end in runs)


def shared_spans(text: str, other: str, min_words: int = 4) -> list[Span]:
    """The stretches of a text, `min_words` long or more, that stand in the other too."""
    passage = Passage(text)
    return passage.spans(passage.runs_shared_with(Passage(other), min_words))
