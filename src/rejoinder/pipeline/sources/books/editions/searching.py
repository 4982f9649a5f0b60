"""Search a whole book for something rare. `str.find` passes over text many times faster than a pattern."""

import re
from collections.abc import Iterable, Iterator
from heapq import merge


def places(words: Iterable[str], text: str) -> Iterable[int]:
    """Everywhere that one of the words starts, in order."""

    def places_of(word: str) -> Iterator[int]:
        at = -1
        while (at := text.find(word, at + 1)) >= 0:
            yield at

    return merge(*map(places_of, words))


def matches(pattern: re.Pattern[str], initials: str, text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, for a pattern that starts with one of the initials."""
    end = 0
    for at in places(initials, text):
        if at >= end and (found := pattern.match(text, at)):
            yield found
            end = found.end()
