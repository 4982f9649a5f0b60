"""A story as numbers to learn from: what the encoder makes of it, and the look of its text."""

import math
import re
import zlib
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rejoinder.engine.store import shared
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.rows.records import text_of

Features: TypeAlias = NDArray[np.float16]

PASSAGE = 600  # characters, which is about what the encoder reads
SAMPLE = 6_000  # characters whose words and marks are counted
WORD_SLOTS = 384
MARKS = ('["“]', ",", "[;:—]", "[.]", "[!?]", "\n", r"\d", "[A-Z]", r"""[^\w\s.,;:!?"“”'’—-]""", r"\b[a-z]")
LOOKS = len(MARKS) + 2


def features(piece: Rows, sensing: Sensing) -> Features:
    """A line for each row, ending in its looks. They are worked out once, whatever the judge or rubric."""

    def make() -> Features:
        texts = list(map(text_of, piece))
        if model := sensing.model():
            passages = list(map(_passages, texts))
            vectors = model.embed([passage for each in passages for passage in each])
            ends = np.cumsum(list(map(len, passages)))
            meaning = [each.mean(axis=0) for each in np.split(vectors, ends[:-1])]
        else:
            meaning = list(map(_words, texts))
        return np.hstack([meaning, list(map(_looks, texts))]).astype(np.float16)

    return shared(make, piece.digest, sensing.sense)


def _passages(text: str) -> list[str]:
    """Its opening, middle and end, which the judge is shown too."""
    count, last = min(3, max(1, round(len(text) / PASSAGE))), max(0, len(text) - PASSAGE)
    return [text[start : start + PASSAGE] for start in np.linspace(0, last, count).astype(int).tolist()]


def _words(text: str) -> NDArray[np.float64]:
    slots = [zlib.crc32(word.encode()) % WORD_SLOTS for word in re.findall(r"\w+", text[:SAMPLE].lower())]
    return np.sqrt(np.bincount(slots, minlength=WORD_SLOTS) / max(len(slots), 1))


def _looks(text: str) -> list[float]:
    sample = text[:SAMPLE]
    words = sample.lower().split()[:200]
    rates = [math.sqrt(len(re.findall(mark, sample)) / max(len(sample), 1)) for mark in MARKS]
    return [math.log1p(len(text)), len(set(words)) / max(len(words), 1), *rates]
