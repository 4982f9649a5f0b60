"""Find the book inside Project Gutenberg's header, credits and licence."""

import re

from rejoinder.pipeline.sources.books.editions.readable import without
from rejoinder.pipeline.sources.books.layout import Span

NAME = re.compile(r"G(?:utenberg|UTENBERG)|SMALL PRINT")
START = re.compile(r"\W*START OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG", re.I)
OLD_START = re.compile(r"\W*END\W*THE SMALL PRINT", re.I)
END = re.compile(r"\W*(?:THE )?END OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG", re.I)
LICENCE = re.compile(r"\W*(?:START\W+)?THE FULL PROJECT GUTENBERG", re.I)
OWN_WORDS = re.compile(r"project\s+gutenberg|gutenberg\.(?:org|net)", re.I)
CREDIT = re.compile(
    r"^[ \t]*(?:(?:This )?e-?(?:text|book) (?:was )?)?"
    r"(?:originally )?(?:Produced|Prepared|Transcribed|Scanned) (?:by|from)\b",
    re.I | re.M,
)
ERRATA = re.compile(r"^[ \t|*\[_]*+(?:Transcriber['’]?s? notes?\b|.{0,60} transcriber:)", re.I | re.M)
BLANK_LINE = re.compile(r"\n[ \t]*\n")
CREDITS_WITHIN = 600  # characters from the start of the book
ERRATA_WITHIN = 12_000  # characters from its end
LONGEST_NOTICE = 2500


def without_wrapper(text: str) -> str:
    lines = _lines_that_name_it(text)
    if not lines:
        return text
    start, end = _body(text, lines)
    if errata := ERRATA.search(text, max(end - ERRATA_WITHIN, end - (end - start) // 10), end):
        end = errata.start()
    notices = [line for line in lines if start <= line[0] < end and OWN_WORDS.search(text, *line)]
    if start and (credit := CREDIT.search(text, start, start + CREDITS_WITHIN)):
        notices.append(credit.span())
    return without(text, [(0, start), *sorted(_notice(text, line) for line in notices), (end, len(text))])


def _lines_that_name_it(text: str) -> list[Span]:
    lines, at = [], 0
    while found := NAME.search(text, at):
        end = text.find("\n", found.end())
        at = len(text) if end < 0 else end
        lines.append((text.rfind("\n", 0, found.start()) + 1, at))
    return lines


def _body(text: str, lines: list[Span]) -> Span:
    """Old files have no START line and put the small print first; some newer ones put it last."""
    starts = [_marker_end(text, line) for line in lines if START.match(text, *line)]
    if not starts:
        small_print = [line[1] for line in lines if OLD_START.match(text, *line)]
        starts = [end for end in small_print if text[end : end + 2000].strip()]
    ends = [line[0] for line in lines if END.match(text, *line) or LICENCE.match(text, *line)]
    last_start = max((start for start in starts if not ends or start < ends[-1]), default=0)
    return min(starts[0], last_start) if starts else 0, next((e for e in ends if e > last_start), len(text))


def _marker_end(text: str, line: Span) -> int:
    """A long title wraps the START line, which then ends with the stars on the next one."""
    rest = re.compile(r"\n[^\n*]+\*\*\*").match(text, line[1])
    return rest.end() if rest and not text[line[0] : line[1]].rstrip().endswith("*") else line[1]


def _notice(text: str, line: Span) -> Span:
    """The paragraph around a line, or the line alone where no blank lines bound one."""
    before = [found.end() for found in BLANK_LINE.finditer(text, max(line[0] - LONGEST_NOTICE, 0), line[0])]
    after = BLANK_LINE.search(text, line[1], line[1] + LONGEST_NOTICE)
    if after:
        return before[-1] if before else line[0], after.start()
    return line if line[1] - line[0] < LONGEST_NOTICE else (line[0], line[0])
