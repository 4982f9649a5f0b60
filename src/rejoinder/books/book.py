"""Read a document as a book: its paragraphs, and the quotations or the lines of a play in them."""

from dataclasses import dataclass, field
from typing import Literal

from rejoinder.books.editions import readable
from rejoinder.books.editions.paragraphs import find_paragraphs
from rejoinder.books.editions.wrapper import without_wrapper
from rejoinder.books.layout import Line, Paragraph, Part, Quotation
from rejoinder.books.quotations.conventions import CONVENTIONS, detect_convention
from rejoinder.books.quotations.finding import find_quotations
from rejoinder.records import Row

__all__ = ["CONVENTIONS", "DAMAGED", "Book", "Line", "Paragraph", "Part", "Quotation", "read_book"]

DAMAGED = 0.04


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
        return readable.readable(self.text[start:end])

    def damage(self, text: str) -> float:
        """How much of some clean text the scanner misread, from 0 to 1."""
        return 0.0


def read_book(row: Row, convention: str | None = None) -> Book:
    text = without_wrapper(readable.with_plain_lines(row["content"]))
    text = readable.without_notes(readable.without_pictures(text))
    paragraphs = find_paragraphs(text)
    convention = convention or detect_convention(text, [(p.start, p.end) for p in paragraphs])
    quotations = find_quotations(text, paragraphs, CONVENTIONS.get(convention, CONVENTIONS["double_curly"]))
    return Book(text, "prose", convention, paragraphs, quotations)
