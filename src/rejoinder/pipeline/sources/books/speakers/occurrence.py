"""Which of some words a book has. NumPy finds that several times faster than a set of all its words does."""

from collections.abc import Collection
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from rejoinder.text.grams import eights_of

PIECE = 200_000  # characters read at once, which bounds the memory that their numbers take
ODD = np.uint64(0x9E3779B97F4A7C15)  # mixes the parts of a word's number


def occurring(words: Collection[str], text: str) -> set[str]:
    """Those of the words that stand between spaces somewhere in the text."""
    wanted, is_found, at = _numbered(" ".join(words)), np.zeros(len(words), bool), 0
    while words and at < len(text):
        end = text.find(" ", at + PIECE) + 1 or len(text)
        numbers = np.sort(_numbered(text[at:end]))
        is_found |= numbers.take(numbers.searchsorted(wanted), mode="clip") == wanted
        at = end
    return set(compress(words, is_found))


def _numbered(text: str) -> NDArray[np.uint64]:
    """A number for each word, made of its length and its first and last eight bytes."""
    data = f" {text} ".replace("\xa0", " ").encode(errors="replace")
    spaces = np.flatnonzero(np.frombuffer(data, np.uint8) <= ord(" "))
    starts, lengths = spaces[:-1] + 1, np.diff(spaces) - 1
    eights = eights_of(data + bytes(7))
    surplus = lengths - 8
    first = eights[starts] << (8 * np.maximum(-surplus, 0)).astype(np.uint64)
    last = eights[starts + np.maximum(surplus, 0)] * (surplus > 0)
    numbers: NDArray[np.uint64] = first + (last * ODD + lengths.astype(np.uint64)) * ODD
    return numbers
