"""A PDF's text layer as paragraphs, without running heads and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median
from typing import IO, Any, NamedTuple

from rejoinder.formats.limits import Omissions, Unreadable, check_length
from rejoinder.rows.records import Json

LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
SPLIT_WORD = re.compile(r"(\w*)[\x02\ufffe](\w*)")  # PDFium's mark for a hyphen at the end of a line
# A screenplay's "12." is one. A paragraph's last line, such as "ill." or "1984.", is not.
PAGE_NUMBER = re.compile(
    r"(?i)[^\w\"'“‘«]*(?:page )?"
    r"(?:\d{1,4}(?: (?:of|/) \d+)?|(?-i:(?=[ivxl])(?:xl|l?x{0,3})(?:i[xv]|v?i{0,3})))"
    r"[^\w.?!\"'”’»]*|\d{1,3}\."
)
ENDINGS = tuple(".?!:…—\"'”’»」。")
INDENT, SHORT, SPACED = 0.015, 0.12, 1.3  # of a line's width, of the same, and of the usual leading
LEAST_REPEATS = 3
RISE = 20  # points; more than a raised letter


class PrintedLine(NamedTuple):
    text: str
    left: float
    right: float
    top: float  # the baselines of its first and last letters, which differ if a word was split
    bottom: float


def read_pdf(stream: IO[bytes], omitted: Omissions) -> Json:
    import pypdfium2

    pages, size = [], 0
    try:
        with closing(pypdfium2.PdfDocument(stream)) as document:
            for page in document:
                with closing(page):
                    pages.append(list(_lines(page.get_textpage())))
                check_length(size := size + sum(len(line.text) for line in pages[-1]))
    except pypdfium2.PdfiumError as error:
        raise Unreadable(f"it is damaged, or needs a password ({error})") from None
    columns = [column for page in _without_heads(pages, omitted) for column in _columns(page)]
    text = "".join(_paragraphs(columns)).strip()
    if not text:
        raise Unreadable("it has no text layer, only pictures; put it through OCR first")
    if blank := sum(not page for page in pages):
        omitted["PDF pages without text"] += blank
    compounds = set(re.findall(r"\b\w++-\w+", text))
    text = SPLIT_WORD.sub(lambda w: f"{w[1]}-{w[2]}" if f"{w[1]}-{w[2]}" in compounds else w[1] + w[2], text)
    return {"title": "", "content": text, "format": "pdf"}


def _lines(layer: Any) -> Iterator[PrintedLine]:
    from pypdfium2 import raw

    text = layer.get_text_range()
    units = at = 0  # PDFium counts in UTF-16
    for line in LINE.finditer(text):
        units += len(text[at : line.start()].encode("utf-16-le")) // 2
        places = units, units + len(line[0].encode("utf-16-le")) // 2 - 1
        at = line.start()
        indexes = (max(raw.FPDFText_GetCharIndexFromTextIndex(layer, place), 0) for place in places)
        first, last = (layer.get_charbox(index, loose=True) for index in indexes)
        yield PrintedLine(line[0], first[0], last[2], first[1], last[1])


def _without_heads(pages: list[list[PrintedLine]], omitted: Omissions) -> list[list[PrintedLine]]:
    """A head is a page's highest or lowest line that recurs at the same height, but for its number."""

    def edges(page: list[PrintedLine]) -> set[PrintedLine]:
        heights = [line.top for line in page]
        extremes = (max(heights), min(heights)) if page else ()
        return {line for line in page if any(abs(line.top - height) < 2 for height in extremes)}

    def pattern(line: PrintedLine) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text).strip(), round(line.top / 4)

    repeats = Counter(pattern(line) for page in pages for line in edges(page))
    least = min(LEAST_REPEATS, max(len(pages), 2))

    def is_head(line: PrintedLine) -> bool:
        is_text = line.text.endswith(ENDINGS[1:]) or re.match(r"(?i)chapter \w+$", line.text)
        return bool(PAGE_NUMBER.fullmatch(line.text)) or (repeats[pattern(line)] >= least and not is_text)

    heads = [set(filter(is_head, edges(page))) for page in pages]
    omitted["running heads and page numbers"] += sum(map(len, heads))
    return [[line for line in page if line not in some] for page, some in zip(pages, heads, strict=True)]


def _columns(page: list[PrintedLine]) -> list[list[PrintedLine]]:
    """A new column starts higher up, and to the right. It has its own margin, as a page has."""
    turns = [n for n, (a, b) in enumerate(pairwise(page), 1) if b.top > a.top + RISE and b.left > a.right]
    return [page[start:end] for start, end in pairwise([0, *turns, len(page)])]


def _paragraphs(pages: list[list[PrintedLine]]) -> Iterator[str]:
    """A paragraph opens with an indent, after a space, or after a line that stops short."""
    steps = [round(a.bottom - b.top) for page in pages for a, b in pairwise(page) if a.bottom > b.top]
    leading = sorted(steps)[len(steps) // 5] if steps else 0
    widths = [max(x.right for x in page) - min(x.left for x in page) for page in pages if page]
    width = median(widths) if widths else 0
    above, stopped = None, False
    for page in filter(None, pages):
        margin = min(line.left for line in page)
        for number, line in enumerate(page):
            if above:
                spaced = number > 0 and above.bottom - line.top > SPACED * leading + 1
                shifted = line.left - (above.left if number else margin) > INDENT * width
                indented = line.left - margin > INDENT * width and (shifted or above.text.endswith(ENDINGS))
                opens = spaced or (not line.text[0].islower() and (stopped or indented))
                yield "\n\n" if opens else "" if above.text.endswith(("-", "—", "\x02", "\ufffe")) else " "
            yield line.text
            short = (margin + width - line.right) / (width or 1)
            above, stopped = line, short > (SHORT if line.text.endswith(ENDINGS) else 3 * SHORT)
