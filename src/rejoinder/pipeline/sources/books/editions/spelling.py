"""The words of a scanned book: join those split at line ends, read garbled ones, score the rest."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from rejoinder.pipeline.sources.books.editions.readable import GAP

LEXICON = Path(__file__).with_name("lexicon.txt")
WORD = re.compile(r"[^\W\d_]++(?:['’][^\W\d_]++)*+")
HYPHENATED = re.compile(rf"(?<![^\W\d_])([^\W\d_]++)[-¬](?=[ {GAP}]*[\n{GAP}])\s++([a-zà-ÿ][^\W\d_]*+)")
# What the scanner read, and what may have been printed.
MISREADINGS = {
    **{"U": ("ll", "li", "il", "lf", "if"), "H": ("li", "ll"), "I": ("l",), "J": ("l",), "E": ("R",)},
    **{
        "b": ("h",),
        "h": ("b", "li"),
        "c": ("e",),
        "e": ("c",),
        "n": ("ir", "u"),
        "u": ("n",),
        "m": ("in", "rn"),
    },
    **{"li": ("h",), "ii": ("u", "n"), "rn": ("m",), "ni": ("in", "m"), "hi": ("in",)},
}
MISREADINGS |= {"Av": ("w",), "AT": ("v",), "AV": ("W", "w"), "AA": ("W", "w"), "AY": ("W", "w")}
# The spaces that old printers set before stops and around dashes, and figures that stand for letters.
MISSET = {
    re.compile(r" (?:(?=[;:?!,—]|['’](?:s|ll|11|ve|re)\b)|(?<=— )|(?<=\w['’] )(?=s\b))"): "",
    re.compile(r"11(?<=\w['’]11)\b"): "ll",
    re.compile(
        r"1(?<![\d£$,.\w-]1)(?= (?:am|was|have|had|shall|will|[cw]ould|should|can|do|did|think|know)\b)"
    ): "I",
    re.compile(r" 1(?<=[a-z] 1)$"): "?",
}
NEVER_PRINTED = re.compile(
    r"[\^\\|<>~■•«»{}*=#@_►▪]|[a-z](?:\d|[(),;.?!][a-z]{2})|\d(?!(?:st|nd|rd|th|[dsl])\b)[a-z]|[b-np-z01](?=\s)(?<!\S.)|\""
)
MIXED_CASE = re.compile(r"(?<!^Mc)(?<!^Mac)(?<=[a-z])[A-Z]|^[A-Z]{2}[a-z]")
AFFIX = re.compile("^un|(?:s|ed|ing|ly|ness)$")
UNKNOWN_WORD = 0.35  # the damage in a word that may only be rare; a surely garbled one counts 1


@cache
def lexicon() -> frozenset[str]:
    return frozenset(LEXICON.read_text(encoding="utf-8").splitlines())


class Spelling:
    """What counts as a word in one book: those of the language, and its own names and dialect."""

    def __init__(self, text: str) -> None:
        self.counts = Counter[str]()
        for token, count in Counter(_plain(text).split()).items():  # so each is searched once
            for word in WORD.findall(token):
                self.counts[word] += count
        listed = sum(count for word, count in self.counts.items() if word in lexicon())
        self.english = listed > 0.7 * self.counts.total()
        self.readings: dict[str, str] = {}
        self.doubts: dict[str, float] = {}

    def with_hyphens_mended(self, text: str) -> str:
        return HYPHENATED.sub(self._unhyphenated, text)

    def _unhyphenated(self, split: re.Match[str]) -> str:
        first, second = split[1].lower(), split[2].lower()
        compound = not self._known(first + second) and self._listed(first) and self._listed(second)
        return (split[1] + "-" * compound + split[2]).rjust(len(split[0]), GAP)

    def with_halves_joined(self, text: str) -> str:
        """For pages that have lost their line ends and the hyphens with them: "indi vidual"."""
        pieces: list[str] = []
        at = 0
        for first, second in pairwise(WORD.finditer(text)):
            start = first.start()
            if (
                start >= at
                and self._are_halves(first[0], second[0])
                and text[first.end() : second.start()].isspace()
            ):
                pieces += text[at:start], (first[0] + second[0]).rjust(second.end() - start, GAP)
                at = second.end()
        return "".join([*pieces, text[at:]])

    def _are_halves(self, first: str, second: str) -> bool:
        whole = (first + second).lower()
        if not (self._known(whole) and len(first) > 1 and len(second) > 1 and second[0].islower()):
            return False
        if not self.english:
            return self.counts[whole] > min(self.counts[first.lower()], self.counts[second])
        two_words = self._listed(first.lower()) and self._listed(second)
        return f"{first} {second}".lower() not in lexicon() and (self._listed(whole) or not two_words)

    def _listed(self, word: str) -> bool:
        return self.english and word.removesuffix("'s") in lexicon()

    def _known(self, word: str) -> bool:
        return self.counts[word] > 1 or self._listed(word)

    def corrected(self, text: str) -> str:
        """The text with each non-word put right that one usual misreading explains: "tbe", "weU"."""
        if not self.english:
            return text
        for misset, meant in MISSET.items():
            text = misset.sub(meant, text)
        return WORD.sub(lambda word: self._reading(word[0]), text)

    def _reading(self, word: str) -> str:
        if word not in self.readings:
            self.readings[word] = self._best_reading(word)
        return self.readings[word]

    def _best_reading(self, word: str) -> str:
        mixed = bool(MIXED_CASE.search(word))
        if (self._listed(_plain(word)) and not mixed) or word.isupper() or len(word) > 30:
            return word
        # A name or a word of dialect is no error, so the book itself must prefer the other reading.
        least = 0 if mixed else 1 if word.startswith("Av") else 5 * self.counts[_plain(word)]
        readings: dict[str, str] = {}
        for other in _other_readings(word):
            if self._listed(_plain(other)) and not MIXED_CASE.search(other):
                readings.setdefault(_plain(other), other)
        ranked = sorted(readings, key=lambda plain: -self.counts[plain])
        first, second = [*(self.counts[plain] for plain in ranked), -1, -1][:2]
        return readings[ranked[0]] if first >= least and first > 4 * second else word

    def damage(self, text: str) -> float:
        """The share of the words that seem misread."""
        words = WORD.findall(text)
        self.doubts |= {word: self._doubt(word) for word in words if word not in self.doubts}
        garbled = len(NEVER_PRINTED.findall(text)) + sum(map(self.doubts.__getitem__, words))
        return min(garbled / max(len(words), 1), 1.0)

    def _doubt(self, word: str) -> float:
        plain = _plain(word)
        if MIXED_CASE.search(word):
            return 1
        if not self.english or self._listed(plain) or any(map(self._listed, _stems(plain))):
            return 0
        if word[0].isupper() and self.counts[plain] > 1:
            return 0
        return 1 if len(word) < 5 and self.counts[plain] < 3 else UNKNOWN_WORD


def _plain(word: str) -> str:
    return word.lower().replace("’", "'")


def _stems(word: str) -> list[str]:
    stem = AFFIX.sub("", word)
    return [stem, stem + "e"] if len(stem) > 3 else []


def _other_readings(word: str) -> Iterator[str]:
    for seen, printed in MISREADINGS.items():
        at = -1
        while (at := word.find(seen, at + 1)) >= 0:
            yield from (word[:at] + letters + word[at + len(seen) :] for letters in printed)
