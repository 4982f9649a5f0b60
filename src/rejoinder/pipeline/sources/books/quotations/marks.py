"""Weigh each mark by what stands beside it: does it open, close, or neither?"""

import re

from msgspec import Struct

from rejoinder.pipeline.sources.books.quotations.conventions import ELIDED, Marks
from rejoinder.pipeline.sources.books.quotations.inquits import SAID


class Mark(Struct, frozen=True, gc=False):
    """The costs say how surprising each role would be, from 0 for not at all."""

    at: int
    to_open: float
    to_close: float
    to_ignore: float
    after_word: bool  # no punctuation comes before it, as is usual for a title but not for a speech
    before_small_letter: bool
    before_stop: bool  # as where a printer sets the comma outside: 'Yes', he said


ELISION = re.compile(rf"(?i)(?:{ELIDED})\b")
CLIPPED = re.compile(
    r"(?i)(?:(?<!['’])[sn]|\b(?:o|wi|ol|kep|lef|i|t|th|a|ha|d|y|yo|tho|thro|fro|gi|ca|fu|wa|de|po|mo|fo|jus))$"
)
SAID_NEXT = re.compile(rf"{SAID}\b")
SEE_THROUGH = "_*\"'“”‘’`«»‹›„‚"
DASHES = "-—–―"
REACH = 16


def find_marks(text: str, start: int, end: int, family: Marks) -> list[Mark]:
    marks, words = [], text[start:end]
    for found in family.pattern.finditer(text, start, end):
        at = found.start() - start
        before, after = words[at - REACH if at > REACH else 0 : at], words[at + 1 : at + REACH]
        marks.append(_weighed(start + at, before, found[0], after, family))
    return marks


def _weighed(at: int, before: str, glyph: str, after: str, family: Marks) -> Mark:
    lean = _lean(before, after)
    lean += family.shape * ((glyph in family.opening) - (glyph in family.closing))
    to_open, to_close = 1.2 * (1 - lean) if lean < 1 else 0, 1.2 * (1 + lean) if lean > -1 else 0
    last, first = before.rstrip()[-1:], after[:1]
    in_sentence = last.isalnum() or (first.islower() and last in ("'", "’"))
    to_ignore = 1.0 if before[-1:].isdigit() else 5.0  # feet and inches
    if before[-1:] in (",", "?", "!") and SAID_NEXT.match(after):  # the space is missing: 'Yes,'said Tom
        to_open, to_close = 5, 0
    elif family.apostrophes and first.isalnum():
        elision = ELISION.match(after)
        to_close += 4 * (first.islower() or bool(elision))
        if glyph == "’" and (elision or in_sentence or not first.isupper()):
            to_open, to_ignore = to_open + 2.5, 0
        elif elision:
            to_open, to_ignore = to_open + 1, 0 if before else 3
        else:
            to_ignore = 2.5 if in_sentence or glyph == "’" else 3.5 if first.islower() else 4.5
    elif family.apostrophes and before[-1:].isalpha():
        to_close, to_ignore = (to_close + 1.5, 0) if CLIPPED.search(before[-5:]) else (to_close, 1.5)
    return Mark(at, to_open, to_close, to_ignore, in_sentence, first.islower(), first in (",", ".", ";", ":"))


def _lean(before: str, after: str) -> float:
    """Above 0 where the mark clings to what follows it, and below 0 where to what precedes it."""
    left, right = before.rstrip(SEE_THROUGH)[-1:], after.lstrip(SEE_THROUGH)[:1]
    if left.isspace() and right.isspace():
        return _lean_in_open_space(before.rstrip()[-1:], after.lstrip()[:1])
    from_left = 4 if not left else 2 if left.isspace() or left in "([" else 0 if left in DASHES else -2
    if not right:
        return from_left - 4
    if right in DASHES or after.startswith(("..", ". .", "…")):
        return from_left
    return from_left + (2 if right.isalnum() or right in "([¿¡$£" else -2)


def _lean_in_open_space(last: str, first: str) -> float:
    """Old printers put a space after an opening mark, and before a closing one that follows ? or !."""
    if first in '"“' or first in ",.;:)":
        return -3
    if last in '"”':
        return 3
    if last in "?!":
        return -2 if first.islower() else -0.5
    if last in ".,:;":
        return 2
    return 0.5
