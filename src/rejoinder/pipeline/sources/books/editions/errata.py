"""A transcriber's notes, whose lists of misprints quote the book and would pass for dialogue."""

import re
from collections.abc import Iterator

from rejoinder.pipeline.sources.books.editions.paragraphs import BLANK_LINES, CHAPTER, RULE
from rejoinder.pipeline.sources.books.editions.searching import places
from rejoinder.pipeline.sources.books.layout import Span

HEADING = re.compile(r"[ \t|*\[_+]*+(?:Transcriber['’]?s?['’]? notes?\b|.{0,60} transcriber:)", re.I)
OPENS_A_LIST = re.compile(r"(?i)\b(?:follow(?:s|ing)|below|these|list)\b(?![^.]*\bat the end\b)|:\W*$")
THE_END = re.compile(r"\n\W*(?:THE END|The End|FINIS)\W*\n")
LAST_WITHIN = 12_000  # characters from the end of the book, and the most that a list may hold
LONGEST_NOTE = 2500


def transcribers_notes(text: str, start: int, end: int) -> Iterator[Span]:
    """A note near the end of the book runs to the end. Another ends with its paragraph, or with its list."""
    at = start
    for name in places(("ranscriber", "RANSCRIBER"), text):
        line = max(text.rfind("\n", max(name - 80, 0), name) + 1, start)
        if not at <= line < end or name - line > 80 or not (heading := HEADING.match(text, line, end)):
            continue
        is_over = THE_END.search(text, max(line - 300, start), line)
        if line >= end - min(LAST_WITHIN, LAST_WITHIN if is_over else (end - start) // 10):
            yield line, end
            return
        if "[" not in heading[0]:  # one in brackets goes with the other notes
            yield line, (at := _end_of_note(text, heading.end(), end, is_late=2 * line > start + end))


def _end_of_note(text: str, at: int, end: int, is_late: bool) -> int:
    limit = min(at + LAST_WITHIN, end)
    gaps = list(BLANK_LINES.finditer(text, at, limit))
    if gaps and not text[at : gaps[0].start()].strip(" :._*"):  # the heading stands alone
        del gaps[0]
    own_end = gaps[0].start() if gaps else limit
    if own_end - at > LONGEST_NOTE:  # no blank lines bound it
        return at + len(text[at:limit].partition("\n")[0])
    if not OPENS_A_LIST.search(text, at, own_end) and not is_late:
        return own_end
    for gap, following in zip(gaps, [*(gap.start() for gap in gaps[1:]), limit], strict=False):
        words = text[gap.end() : following].strip()
        is_title = words.isupper() and words[0].isalpha() and len(words) < 80
        if gap[0].count("\n") > 3 or is_title or CHAPTER.match(words) or RULE.fullmatch(words):
            return gap.start()
    return end if limit == end and is_late else own_end
