"""When two texts count as the same."""

from typing import AnyStr

from rapidfuzz import fuzz
from rapidfuzz.distance import Hamming

from rejoinder.rows.records import Row, text_of, turns

LONG = 4_000
AFTER_GREETING = "\x1e"
NARROW_CUTOFFS = (99.5, 97)  # rapidfuzz's time grows with the edits allowed, and most copies have few
RECASED = 0.05  # texts whose shares of capitals differ by more than this are also compared in lower case
SHORTEST_PART = 500  # characters: a shorter text inside another may be a mere quotation
LONGER = 1.5  # how many times the length of a part its container must be


def compared_text(row: Row) -> str:
    """The row's text, marked where a character's greeting ends."""
    said = turns(row) if "messages" in row else []
    if len(said) < 2 or said[0]["role"] != "assistant":
        return text_of(row)
    return said[0]["content"] + AFTER_GREETING + "\n".join(turn["content"] for turn in said[1:])


def ratio(text: AnyStr, other: AnyStr, threshold: float) -> float:
    """`fuzz.ratio` if it reaches the threshold, and otherwise 0."""
    for cutoff in (*(NARROW_CUTOFFS if len(text) > LONG else ()), threshold - 0.01):
        if found := fuzz.ratio(text, other, score_cutoff=cutoff):
            return found if found >= threshold else 0
    return 0


def similarity(text: str, other: str, threshold: float) -> float:
    """Every chat with one character opens with its greeting, so one that they share does not count."""
    if (opening := text.find(AFTER_GREETING) + 1) and other.startswith(text[:opening]):
        text, other = text[opening:], other[opening:]
    if found := ratio(text, other, threshold):
        return found
    is_recased = abs(_capitals(text) - _capitals(other)) > RECASED
    return ratio(text.lower(), other.lower(), threshold) if is_recased else 0


def _capitals(text: str) -> float:
    sample = text[:: len(text) // 1_000 + 1]
    return Hamming.distance(sample, sample.lower()) / max(len(sample), 1)


def may_match(text: str, other: str, threshold: float) -> bool:
    """False only if neither copies the other, and neither is long enough to contain the other."""
    shorter, longer = sorted([len(text), len(other)])
    may_contain = shorter >= SHORTEST_PART and longer >= LONGER * shorter
    return may_contain or similarity(text, other, threshold) > 0
