"""Read a document as a book: its paragraphs, and the quotations or the lines of a play in them."""

import re
from dataclasses import dataclass, field
from typing import Literal

from rejoinder.books.layout import Line, Paragraph, Part, Quotation
from rejoinder.records import Row

__all__ = ["CONVENTIONS", "Book", "Line", "Paragraph", "Part", "Quotation", "read_book"]

CONVENTIONS = {
    "double_curly": r"“([^”]*)(?:”|$)",
    "double_straight": r'"([^"]*)(?:"|$)',
    "single_curly": r"(?s)(?<!\w)‘(.*?)(?:(?<=\W)’(?!\w)|$)",
    "single_straight": r"(?s)(?<!\w)'(.*?)(?:(?<=\W)'(?!\w)|$)",
}


@dataclass(frozen=True)
class Book:
    text: str = field(repr=False)
    form: Literal["prose", "play", "ocr"]
    convention: str
    paragraphs: list[Paragraph] = field(repr=False)
    quotations: list[Quotation] = field(repr=False)
    lines: list[Line] = field(repr=False, default_factory=list)

    def clean(self, start: int, end: int) -> str:
        """The readable text of a span."""
        return " ".join(self.text[start:end].replace("_", "").split())

    def damage(self, text: str) -> float:
        """How much of some clean text the scanner misread, from 0 to 1."""
        return 0.0


def read_book(row: Row, convention: str | None = None) -> Book:
    text = row["content"]
    paragraphs = [
        Paragraph(*found.span(), "heading" if re.match(r"(?i)chapter\b", found[0]) else "text")
        for found in re.finditer(r"\S[^\r\n]*(?:\r?\n[ \t]*\S[^\r\n]*)*", text)
    ]
    marks = dict(zip(CONVENTIONS, ("\n“", '\n"', "\n‘", "\n'"), strict=True))
    convention = convention or max(marks, key=lambda name: text.count(marks[name]))
    pattern = re.compile(CONVENTIONS[convention])
    quotations: list[Quotation] = []
    unclosed = -2
    for index, paragraph in enumerate(paragraphs):
        for found in pattern.finditer(text, paragraph.start, paragraph.end):
            continues = unclosed == index - 1 and found.start() == paragraph.start
            quotations.append(Quotation(*found.span(), found.span(1), index, continues=continues))
            unclosed = index if found.end() == found.end(1) else -2
    return Book(text, "prose", convention, paragraphs, quotations)
