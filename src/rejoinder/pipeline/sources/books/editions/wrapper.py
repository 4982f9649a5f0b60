"""Find the book inside Project Gutenberg's header, credits and licence."""

import re

from rejoinder.formats.limits import Omissions
from rejoinder.pipeline.sources.books.editions.errata import transcribers_notes
from rejoinder.pipeline.sources.books.editions.readable import without
from rejoinder.pipeline.sources.books.layout import Span

NAMES = ("Gutenberg", "GUTENBERG", "SMALL PRINT")  # each is found far faster alone than by one pattern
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
SMALL_PRINT = re.compile(r"\W*START\W*THE SMALL PRINT", re.I)
FIELD = re.compile(r"^(?:Title|Author|Release Date|Edition|Language|Character set encoding): .*", re.M)
BLANK_LINE = re.compile(r"\n[ \t]*\n")
CREDITS_WITHIN = 600  # characters from the start of the book
FIELDS_WITHIN = 8000  # characters from the start of the file
LONGEST_NOTICE = 2500


def without_wrapper(text: str, omitted: Omissions) -> str:
    lines = _lines_that_name_it(text)
    start, end = _body(text, lines)
    notices = [line for line in lines if start <= line[0] < end and OWN_WORDS.search(text, *line)]
    if start and (credit := CREDIT.search(text, start, start + CREDITS_WITHIN)):
        notices.append(credit.span())
    spans = {(0, start), *(_notice(text, line) for line in notices), (end, len(text))}
    notes = list(transcribers_notes(text, start, end))
    omitted["Project Gutenberg's notices"] += sum(first < last for first, last in spans)
    omitted["transcribers' notes"] += len(notes)
    return without(text, sorted([*spans, *notes]))


def _lines_that_name_it(text: str) -> list[Span]:
    lines = set[Span]()
    for name in NAMES:
        at = 0
        while (found := text.find(name, at)) >= 0:
            end = text.find("\n", found)
            at = len(text) if end < 0 else end
            lines.add((text.rfind("\n", 0, found) + 1, at))
    return sorted(lines)


def _body(text: str, lines: list[Span]) -> Span:
    """Old files have no START line and put the small print first; some newer ones put it last."""
    starts = [_marker_end(text, line) for line in lines if START.match(text, *line)]
    ends = [line[0] for line in lines if END.match(text, *line) or LICENCE.match(text, *line)]
    if not starts:
        small_print = [line[1] for line in lines if OLD_START.match(text, *line)]
        starts = [end for end in small_print if _book_follows(text, end, ends)]
        if small_print and not starts:
            ends = sorted(ends + [line[0] for line in lines if SMALL_PRINT.match(text, *line)])
            starts = [field.end() for field in FIELD.finditer(text, 0, min([*ends, FIELDS_WITHIN]))][-1:]
    last_start = max((start for start in starts if not ends or start < ends[-1]), default=0)
    return min(starts[0], last_start) if starts else 0, next((e for e in ends if e > last_start), len(text))


def _book_follows(text: str, at: int, ends: list[int]) -> bool:
    """After the last small print there is at most a line that names the book."""
    if ends and ends[-1] < at:
        return False
    return bool(text[at : min(next((end for end in ends if end >= at), len(text)), at + 2000)].strip())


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
