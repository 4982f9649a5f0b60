"""Read a document as a book: its paragraphs, and the quotations or the lines of a play in them."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.limits import Omissions
from rejoinder.pipeline.sources.books.editions import readable, scans
from rejoinder.pipeline.sources.books.editions.paragraphs import classified, find_paragraphs
from rejoinder.pipeline.sources.books.editions.spelling import Spelling
from rejoinder.pipeline.sources.books.editions.wrapper import without_wrapper
from rejoinder.pipeline.sources.books.layout import Line, Paragraph, Part, Quotation, Span
from rejoinder.pipeline.sources.books.plays.labels import find_labels
from rejoinder.pipeline.sources.books.plays.lines import find_lines
from rejoinder.pipeline.sources.books.plays.screenplays import read_screenplay
from rejoinder.pipeline.sources.books.quotations.conventions import CONVENTIONS, detect_convention, marks_of
from rejoinder.pipeline.sources.books.quotations.finding import find_quotations
from rejoinder.pipeline.sources.books.quotations.recovery import recover_paragraphs
from rejoinder.rows.records import Row

__all__ = ["CONVENTIONS", "DAMAGED", "Book", "Line", "Paragraph", "Part", "Quotation", "read_book"]

DAMAGED = 0.04  # the damage above which a turn is better left out


@dataclass(frozen=True)
class Book:
    """`text` is as long as the decoded file, with white space in place of all that is not the book."""

    text: str = field(repr=False)
    form: Literal["prose", "play", "ocr"]
    convention: str
    paragraphs: list[Paragraph] = field(repr=False)
    lines: list[Line] = field(repr=False, default_factory=list)
    spelling: Spelling | None = field(repr=False, default=None)  # of a scanned book
    left_out: Omissions = field(default_factory=Omissions)  # what was not read as the book, and how often

    @cached_property
    def quotations(self) -> list[Quotation]:
        if self.form != "play":
            return find_quotations(self.text, self.paragraphs, marks_of(self.convention))
        spans = [
            (part.start, part.end) for line in self.lines for part in line.parts if part.kind == "speech"
        ]
        return [Quotation(*span, span, bisect(self.paragraph_starts, span[0]) - 1) for span in spans]

    @cached_property
    def paragraph_starts(self) -> list[int]:
        return [paragraph.start for paragraph in self.paragraphs]

    def frame_at(self, place: int) -> Span | None:
        """The story that someone is telling at a place, if any. Its people are not those who listen to it."""
        index = bisect(self._frames, (place, len(self.text))) - 1
        return self._frames[index] if index >= 0 and place < self._frames[index][1] else None

    @cached_property
    def _frames(self) -> list[Span]:
        frames: list[Span] = []
        for told in (quotation for quotation in self.quotations if quotation.kind == "frame"):
            frames.append((frames.pop()[0] if told.continues and frames else told.start, told.end))
        return frames

    def clean(self, start: int, end: int) -> str:
        """The readable text of a span."""
        words = readable.readable(self.text[start:end])
        return self.spelling.corrected(words) if self.spelling else words

    def damage(self, text: str) -> float:
        """How much of some clean text the scanner misread, from 0 to 1."""
        return self.spelling.damage(text) if self.spelling else 0.0


def read_book(row: Row, convention: str | None = None) -> Book:
    """A named convention is taken on trust, and the book is then never read as a play."""
    if convention and convention not in CONVENTIONS:
        raise RejoinderError(f'There is no convention "{convention}". {choices(convention, CONVENTIONS)}')
    omitted = Omissions()
    return replace(_read(row, convention, omitted), left_out=+omitted)


def _read(row: Row, convention: str | None, omitted: Omissions) -> Book:
    text = readable.without_aozora(
        without_wrapper(readable.with_plain_lines(row["content"]), omitted), omitted
    )
    if row.get("format") == "markdown":
        text = readable.without_markdown(text)
    text = readable.without_pictures(text, omitted)
    if not convention and (lines := read_screenplay(text, row.get("format") == "fountain")):
        return Book(text, "play", "labels", find_paragraphs(text), lines)
    spelling = Spelling(text) if row.get("format") == "ocr" or scans.looks_scanned(text) else None
    if spelling and scans.has_no_lines(text):
        return _read_stream(text, spelling, convention)
    if spelling:
        text = spelling.with_hyphens_mended(scans.without_heads(scans.with_marks_restored(text)))
    paragraphs = find_paragraphs(text)
    if not convention and (labels := find_labels(text, paragraphs)):
        return Book(text, "play", "labels", paragraphs, find_lines(text, labels, paragraphs), spelling)
    if (bare := readable.without_notes(text, omitted)) != text:
        text, paragraphs = bare, find_paragraphs(bare)
    return _read_prose(text, paragraphs, convention, spelling)


def _read_prose(
    text: str, paragraphs: list[Paragraph], convention: str | None, spelling: Spelling | None
) -> Book:
    convention = convention or detect_convention(text, paragraphs)
    return Book(text, "ocr" if spelling else "prose", convention, paragraphs, [], spelling)


def _read_stream(text: str, spelling: Spelling, convention: str | None) -> Book:
    text = scans.as_one_stream(scans.with_marks_restored(text))
    text = spelling.with_halves_joined(spelling.with_hyphens_mended(text))
    convention = convention or detect_convention(text, [])
    paragraphs = classified(text, recover_paragraphs(text, marks_of(convention).outer))
    return _read_prose(text, paragraphs, convention, spelling)
