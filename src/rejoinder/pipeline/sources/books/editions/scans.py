"""Scanned pages: know them, take out their running heads, and restore misread quotation marks."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from rejoinder.pipeline.sources.books.editions.paragraphs import CHAPTER, ENDINGS, OPENERS
from rejoinder.pipeline.sources.books.editions.readable import GAP, without
from rejoinder.pipeline.sources.books.layout import Span

SPLIT_WORD = re.compile(r"[-¬](?<=[a-z].) {0,2}\n\s{0,3}[a-z]")
EVEN_PAGE = re.compile(
    r"\n(?:(?<=[a-z,]\n)|(?<=[a-z,] \n))\s*+\d{0,3}[02468] +([A-Z][A-Z ]{4,20})"
)  # its head, in mid-sentence
SHORT_LINE = re.compile(r"^[ \t]*+(\S[^\n]{0,70}+)$", re.M)
CAPITALS = re.compile("[A-Z]{4}")
SMALL_WORD = re.compile(r"\b[a-z]{2,}\b")
NUMBERED_HEAD = re.compile(r"\d{1,4}\W*\s+[^a-z\d]{4,}|[^a-z\d]{4,}\s\d{1,4}\W{0,2}")
# A page number alone, a printer's signature such as "VOL. II. F" or "B 2", or a speck.
FOOT = re.compile(
    r"[\[(]?\s?\d{1,4}\s?[\])*]?|[VY]OL[.,]? ?[IVXTl1n]+[.,]?(?: +\w{1,2})?|[A-Z] ?\d|[B-HJ-UW-Za-z^•■'.,-]"
)
FOOTNOTE = re.compile(r"\n ?\n[1*^†] [A-Z][^\n]*+(?:\n[^\n]{2,}+){0,12}+\s*+$")
# In a page with no lines: a head in capitals, a head in any type, and a foot.
TOP_OF_PAGE = re.compile(
    r"(?:(?:[A-Z][A-Z\d'’-]++[a-z]{0,2}[A-Z]*+|[A-Z][a-z][A-Z]++"
    r"|[AI](?= [A-Z]{2})|\d{1,4}|[—-](?= [A-Z]{2}))"
    r"[.,:;!?]*+ ){1,14}"
)
TITLED_TOP = re.compile(r"(?:\d{1,4} )?(\D{4,50}?)(?:\.? \d{1,4}|\.) ")
FOOT_OF_PAGE = re.compile(
    r" (?:(?i:vol)[.,] ?[IVXivl1nHU]+[.,]?(?: \w{1,2})?|[B-HK-U](?: ?\d)?|\d{1,3}(?: ?— ?\d)?)$"
)
PAGE = re.compile(r"\S[^\n]*")
LEAST_REPEATS = 4

# Each is replaced by as many characters, so that offsets hold. }" is a y, and no mark at all.
STROKE = "[*'^•’‘`]"
MISREAD_MARKS = [
    (re.compile(r"\}(?<=[a-z].)[\"'^]"), "y" + GAP),
    (re.compile(rf"{STROKE}(?<![\"*'^•’‘`].){STROKE}(?!{STROKE}|\")"), '"' + GAP),
    (re.compile(r" V(?<=[a-z] V)(?= (?:\"|[a-z]|[A-Z][a-z])| *\n)"), '?"'),
    (re.compile(r"Mile\.(?=\s+(?:de |(?!The|He|She|It)[A-Z]))"), "Mlle."),
    (re.compile(r"[«„](?<!\S.)(?= ?[A-Za-z])"), '"'),
]


def looks_scanned(text: str) -> bool:
    """Typists join the words that a printer split at line ends, and leave out running heads."""
    middle = max(len(text) // 2 - 100_000, 0), len(text) // 2 + 100_000
    if len(SPLIT_WORD.findall(text, *middle)) > max(text.count("\n", *middle) / 60, 3):
        return True
    heads = EVEN_PAGE.findall(text, len(text) // 2, len(text) // 2 + 40_000)
    return max(Counter(heads).values(), default=0) > LEAST_REPEATS


def with_marks_restored(text: str) -> str:
    """In a book of double quotes, ** and *' stand for " and a lone V for ?"."""
    if text.count('"') + text.count("“") < max(text.count("«") + text.count("„"), text.count(" '") / 2, 1):
        return text
    for misread, printed in MISREAD_MARKS:
        text = misread.sub(printed, text)
    return text


def without_heads(text: str) -> str:
    """For a text that keeps its lines. A paragraph that a page's end cut in two is whole again."""
    spans = []
    for start, end in _page_ends(text):
        if note := FOOTNOTE.search(text, max(start - 900, 0), start):
            start = note.start()
        before, after = text[max(start - 200, 0) : start], text[end : end + 200]
        if _runs_over(before.rstrip(), after.lstrip()):
            start -= len(before) - len(before.rstrip())
            end += len(after) - len(after.lstrip()) - 1
        spans.append((start, end))
    return without(text, spans)


def _page_ends(text: str) -> Iterator[Span]:
    """Each run of lines that are feet, page numbers and heads."""
    lines = [(found.start(1), found[1].rstrip()) for found in SHORT_LINE.finditer(text)]
    heads = _usual_heads([line for _, line in lines])
    run: Span | None = None
    for start, line in lines:
        if FOOT.fullmatch(line) or _is_head(line, heads):
            if run and text[run[1] : start].strip():
                yield run
                run = None
            run = run[0] if run else start, start + len(line)
    if run:
        yield run


def _usual_heads(lines: list[str]) -> list[str]:
    """The titles that recur, and mostly beside a page number, as a speaker's label does not."""
    numbered = Counter(
        _title(line)
        for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False)
        if _is_numbered(line) or (line.isupper() and (above.isdigit() or below.isdigit()))
    )
    in_capitals = Counter(_title(line) for line in lines if line.isupper())
    recurring = [(title, count) for title, count in numbered.most_common(100) if count >= LEAST_REPEATS]
    return [title for title, count in recurring if len(title) > 3 and 2 * count > in_capitals[title]]


def _is_head(line: str, heads: list[str]) -> bool:
    """A head is misread like any other line, so it need only be close to one that recurs."""
    if not (_is_numbered(line) or CAPITALS.search(line)) or line.startswith(('"', "“")):
        return False
    if NUMBERED_HEAD.fullmatch(line) and not re.match("CHAP|BOOK|PART|ACT|SCENE", line):
        return True
    likely = heads if _is_numbered(line) else heads[:3]
    in_text = not _is_numbered(line) and SMALL_WORD.search(line)
    return not (in_text or CHAPTER.match(line)) and bool(get_close_matches(_title(line), likely, 1, 0.75))


def _is_numbered(line: str) -> bool:
    return line[0].isdecimal() or line[-1].isdecimal()


def _title(line: str) -> str:
    return "".join(re.findall(r"[^\W\d_]{3,}", line)).upper()


def _runs_over(before: str, after: str) -> bool:
    lines = before.split("\n")
    if len(lines) < 2 or lines[-1].isupper() or after[:7].isupper():
        return False
    if not before.endswith(ENDINGS) or after[:1].islower():
        return True
    full_line = len(lines[-1].strip()) >= len(lines[-2].strip()) - 3
    return full_line and not after.startswith(OPENERS) and not before.endswith(('"', "”", "'", "’"))


def has_no_lines(text: str) -> bool:
    """Whether each page is one run of words, as in the British Library's JSON."""
    return not re.search(r"\S ?\n ?\S", text)


def as_one_stream(text: str) -> str:
    """Pages with no lines, run together without their heads and feet."""
    pages = [found.span() for found in PAGE.finditer(text)]
    titles = Counter(top[1] for page in pages if (top := TITLED_TOP.match(text, *page)))
    spans = []
    for start, end in pages:
        titled = TITLED_TOP.match(text, start, end)
        if titled and titles[titled[1]] >= LEAST_REPEATS and not titled[1].isupper() and " " in titled[1]:
            spans.append(titled.span())
        elif (top := TOP_OF_PAGE.match(text, start, end)) and not CHAPTER.match(top[0]):
            spans.append((start, start + _head_length(top[0])))
        if foot := FOOT_OF_PAGE.search(text, max(start, end - 20), end):
            spans.append(foot.span())
    return without(text, spans).replace("\n\n", GAP + " ").replace("\n", " ")


def _head_length(capitals: str) -> int:
    """A head ends at its last full stop or number; any capitals after that start the text."""
    head = re.match(r".*[.\d?!,] ", capitals)
    return head.end() if head else 0
