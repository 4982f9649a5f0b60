"""Cut a role-play turn into what is said and what is done."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from rejoinder.text.passage import LETTER, Span
from rejoinder.text.sentences import CLOSER, FULL_WIDTH_STOP, STOP, unless_after

# Bare text is speech beside actions, narration beside quotations, and either where it stands alone.
Voice: TypeAlias = Literal["action", "quoted", "bare"]

MARKED_OFF = re.compile(
    r"""(?P<action>(?<![*\w])\*(?![\s*])[^*]{2,1500}?(?<!\s)\*(?!\*)|（[^（）\n]{2,600}）)
      | (?P<quoted>"[^"\n]{1,1500}"|“[^“”\n]{1,1500}”|「[^「」]{1,1500}」)""",
    re.VERBOSE,
)
IN_MID_SENTENCE = re.compile(r"\w \Z")
BREAK = re.compile(
    rf"{STOP}{unless_after('Mr', 'Mrs', 'Ms', 'Dr', 'St')}{CLOSER}{{0,3}}(?=\s)|{FULL_WIDTH_STOP}|\n"
)
TRIMMED = re.compile(r"\S(?:.*\S)?", re.DOTALL)


class Voiced(NamedTuple):
    voice: Voice
    start: int
    text: str

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)

    def sentences(self) -> list["Voiced"]:
        ends = [0, *(found.end() for found in BREAK.finditer(self.text)), len(self.text)]
        pieces = (_piece(self.voice, self.text, *pair) for pair in pairwise(ends))
        return [piece._replace(start=self.start + piece.start) for piece in pieces if piece]


def voiced(text: str) -> list[Voiced]:
    """In order. A *stressed* word or a "quoted term" is part of the sentence that it stands in."""
    found, at = [], 0
    for marked in MARKED_OFF.finditer(text):
        inside = IN_MID_SENTENCE.search(text, max(marked.start() - 2, 0), marked.start())
        if not inside or (marked["action"] and marked[0].count(" ") > 1):
            voice: Voice = "action" if marked["action"] else "quoted"
            found += [_piece("bare", text, at, marked.start()), _piece(voice, text, *marked.span())]
            at = marked.end()
    return [piece for piece in [*found, _piece("bare", text, at, len(text))] if piece]


def _piece(voice: Voice, text: str, start: int, end: int) -> Voiced | None:
    trimmed = TRIMMED.search(text, start, end)
    return Voiced(voice, trimmed.start(), trimmed[0]) if trimmed and LETTER.search(trimmed[0]) else None
