"""A turn's words, split quickly and with the apostrophes that tell dialect from standard speech."""

import re
import string
from typing import NamedTuple

_PUNCTUATION = string.punctuation.replace("'", "").encode()
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_WIDE_MARKS = re.compile("[\u2010-\u2027«»¡¿\ud800-\udfff]")


class Wording(NamedTuple):
    text: str
    words: list[str]
    distinct: set[str]

    @classmethod
    def of(cls, text: str) -> "Wording":
        text = straighten(text)
        words = split(text)
        return cls(text, words, set(words))


def straighten(text: str) -> str:
    return text.replace("’", "'").replace("‘", "'")


def split(text: str) -> list[str]:
    """Words in lower case. Translating bytes is several times quicker than a regular expression."""
    if not text.isascii():
        text = _WIDE_MARKS.sub(" ", text)
    return text.lower().encode().translate(_TO_SPACES).decode().split()
