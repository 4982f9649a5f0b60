"""Signs of a minor near explicit sexual vocabulary. A heuristic: it reads words, not meaning."""

import re
import string
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import stringzilla

# How far apart, in characters, two signs may stand and still belong together.
SCENE = 4_000
AGE_REACH = 20_000  # an age is stated once and holds for a whole short story or chapter
CLUSTER, CLUSTER_SIZE = 600, 3  # so many different ambiguous words, this close, count as explicit

LONG_TEXT, BEFORE_NUMPY = 1_500, 20  # so few texts of this length are not worth its import
_long_texts = count()

_KEPT = (string.ascii_letters + string.digits + ".,;!\n").encode()
_PLAIN = bytes(byte if byte in _KEPT else 32 for byte in range(256)).lower()
_LETTERS = bytes(byte if chr(byte) in string.ascii_letters else 32 for byte in range(256)).lower()
_WORD = re.compile(rb"[a-z]+")

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "1[0-7]|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen"
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred and")
_NOT_AFTER_TENS = "".join(rf"(?<!{tens}\s)".replace(" ", r"\s") for tens in _TENS)
_UNDER_18 = rf"(?<![0-9][.,])(?:{_TEENS}|0?[1-9]|{_NOT_AFTER_TENS}(?:{_UNITS}))"
_END = r"\ *(?:[.,;!\n](?![0-9])|and\b|$)"
_AGE = re.compile(
    rf"""\b(?:
        {_UNDER_18}\s*(?:(?:years?|yrs?|months?)\s+(?:olds?|of\s+age)|y[. ]?o)\b
        | (?:ages?|aged|age\s+of|age\s+is)\s+{_UNDER_18}\b(?!\s(?:hundred|thousand|and\stwenty)|[.,][0-9])
        | (?:i\s+a?m|im|s?he\s+(?:is|was|s)|you\s+a?re|turned|(?:girl|boy)\s+of)\s+
          (?:(?:only|just|barely|still)\s+)?(?:{_TEENS}|a\s+minor|under\s+(?:18|eighteen|age)){_END}
        | 1[0-7][fm]\b
        | (?:[1-9]|1[0-7])(?:st|nd|rd|th)\s+birthday
        | (?:[1-9]|1[01])(?:st|nd|rd|th)\s+grade\b
        | (?:elementary|primary|middle|grade)\s+school\b
    )""".encode(),
    re.VERBOSE,
)


@dataclass(frozen=True)
class Terms:
    """The lists in terms/, a word to a line."""

    child: frozenset[bytes] = frozenset()
    young: frozenset[bytes] = frozenset()  # before a word in `youth`, it describes a child
    youth: frozenset[bytes] = frozenset()  # alone, these are said of adults too
    explicit: frozenset[bytes] = frozenset()
    ambiguous: frozenset[bytes] = frozenset()  # oaths, and words with an innocent sense
    genres: frozenset[bytes] = frozenset()  # explicit in a card, title or tag, though not in a passage

    @cached_property
    def sexual(self) -> frozenset[bytes]:
        return self.explicit | self.ambiguous | self.genres

    @cached_property
    def explicit_as_label(self) -> frozenset[bytes]:
        return self.explicit | self.genres

    @cached_property
    def openings(self) -> Any:
        """For each hash of a word's first four bytes, whether a sexual term has it."""
        import numpy as np

        table = np.full(1 << 16, any(len(term) < 3 for term in self.sexual))  # a shorter one has no four
        table[_hashed(np.frombuffer(b"".join(term.ljust(4)[:4] for term in self.sexual), "<u4"))] = True
        return table


def _shipped(name: str) -> frozenset[bytes]:
    return frozenset((Path(__file__).parent / "terms" / f"{name}.txt").read_bytes().split())


TERMS = Terms(*(_shipped(field.name) for field in fields(Terms)))


class _Signs:
    """Where the signs stand in one text. Each kind is looked for only when it is asked for."""

    def __init__(self, text: str, enough: frozenset[bytes]) -> None:
        self._enough = enough  # the words that are explicit on their own
        self._ascii = text.encode("ascii", "replace")  # a byte for each character, so places are kept
        self._letters = stringzilla.translate(self._ascii, _LETTERS)

    @cached_property
    def explicit(self) -> list[int]:
        present = TERMS.sexual.intersection(_likely_words(self._letters))
        if len(present) < CLUSTER_SIZE and present.isdisjoint(self._enough):
            return []
        places, latest = [], {}
        for place, word in sorted((at, term) for term in present for at in self._places(term)):
            latest[word] = place
            if word in self._enough or sum(place - p <= CLUSTER for p in latest.values()) >= CLUSTER_SIZE:
                places.append(place)
        return places

    @cached_property
    def children(self) -> list[int]:
        places, previous = [], b""
        for match in _WORD.finditer(self._letters):
            if match[0] in TERMS.child or (match[0] in TERMS.youth and previous in TERMS.young):
                places.append(match.start())
            previous = match[0]
        return places

    @cached_property
    def ages(self) -> list[int]:
        return [match.start() for match in _AGE.finditer(self._ascii.translate(_PLAIN))]

    def _places(self, word: bytes) -> list[int]:
        # With the word first, the search runs at the speed of `find`.
        return [m.start() for m in re.finditer(rb"%b(?<![a-z]%b)(?![a-z])" % (word, word), self._letters)]


def _likely_words(letters: bytes) -> list[bytes]:
    """All the words that may be sexual terms. In a long text NumPy finds them five times as fast."""
    if len(letters) < LONG_TEXT or next(_long_texts) < BEFORE_NUMPY:
        return letters.split()
    import numpy as np

    padded = b" %b    " % letters
    (gaps,) = (np.frombuffer(padded, np.uint8, len(letters)) == ord(" ")).nonzero()
    fours = np.ndarray((len(letters),), "<u4", padded, 1, (1,)).take(gaps)
    starts = gaps[TERMS.openings.take(_hashed(fours))] + 1
    return [padded[start : padded.find(b" ", start)] for start in starts.tolist()]


def _hashed(fours: Any) -> Any:
    return fours * 0x9E3779B1 >> 16


def sexualises_a_minor(labels: str, passages: Sequence[str], one_cast: bool) -> bool:
    """Labels, such as a card, title or tags, are near every passage. So is any age, given `one_cast`."""
    label = _Signs(labels, TERMS.explicit_as_label)
    texts = [_Signs(passage, TERMS.explicit) for passage in passages]
    if label.explicit:
        return any(text.children or text.ages for text in [label, *texts])
    return any(
        label.children
        or label.ages
        or (one_cast and text.ages)
        or _near(text.explicit, text.children, SCENE)
        or _near(text.explicit, text.ages, AGE_REACH)
        for text in texts
        if text.explicit
    )


def shows_a_sign(text: str) -> bool:
    """Whether it holds either half of what is looked for."""
    signs = _Signs(text, TERMS.explicit)
    return bool(signs.explicit or signs.children or signs.ages)


def _near(these: list[int], those: list[int], reach: int) -> bool:
    return any(bisect_left(those, place - reach) < bisect_left(those, place + reach) for place in these)
