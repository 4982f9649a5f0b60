"""Words, as every overlap measure defines them."""

import re

WORD = re.compile(r"\w+(?:'\w+)*")


def words(text: str) -> list[str]:
    """The words of a text in lower case, with a curly apostrophe read as a straight one."""
    return WORD.findall(text.lower().replace("’", "'"))


def jaccard(first: set[str] | frozenset[str], second: set[str] | frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0
