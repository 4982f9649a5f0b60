"""What the steps that read books have in common."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from rejoinder.engine.recording import Recording
from rejoinder.engine.step import RowStep
from rejoinder.engine.work import Work
from rejoinder.formats.grade_store import store_path
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.sources.books.cast_file import from_review
from rejoinder.pipeline.sources.books.hearing import Hearing, names_of, source_of
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections, Credit, Member
from rejoinder.rows.notes import Finding, Note
from rejoinder.rows.records import Row

__all__ = ["BookStep", "source_of", "with_author"]

TITLE_PAGE = 2500  # characters
_NAME = r"((?:[A-ZÀ-Þ][\w.'’-]{0,30}[ ]){0,4}?(?:(?:de|du|la|le|van|von)[ ]){0,2}[A-ZÀ-Þ][\w'’-]{1,30})"
BYLINES = (
    re.compile(r"^Author:[ \t]*(\S.{0,79}?)\s*$", re.M),
    re.compile(rf"Project Gutenberg.{{1,150}},?\s+by\s{{1,4}}{_NAME}[ *\r]*$", re.M),
    re.compile(rf"(?:\A|\n\r?\n)[ \t_*#]*(?:by|By|BY):?\s{{1,40}}{_NAME}[._* \r]*\n\r?\n"),
)


class BookStep(RowStep):
    takes = "documents"
    links = False  # the book is their `source`

    hearing: Hearing

    def reads(self, state: Path) -> list[Path]:
        """Grades that correct no speaker leave the result as it is."""
        return [store_path(state)] if from_review(state) != Corrections() else []

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        """A cast file knows books by name, so it does nothing for one that has been renamed or moved."""
        given = self.hearing.corrections
        entries: list[Member | Credit] = [*given.members, *given.credits]
        named = {entry.book for entry in entries if entry.book}
        if named and named.isdisjoint(name for row in rows for name in names_of(row)):
            yield Finding(
                f'The cast file is for other books, such as "{min(named)}".',
                "Make each `book` in it the name that `rejoinder cast` now gives, or leave `book` out.",
            )

    def recordings(self, rows: Rows, work: Work) -> Iterator[Recording]:
        informed = self.model_copy(update={"hearing": self.hearing.reviewed(work.state)})
        return RowStep.recordings(informed, rows, work)


def with_author(book: Row) -> Row:
    """The book with the `author` that its wrapper or title page gives, unless it has one."""
    found = next(filter(None, (line.search(book["content"], 0, TITLE_PAGE) for line in BYLINES)), None)
    if not found or "author" in book:
        return book
    return {**book, "author": found[1].title() if found[1].isupper() else found[1]}
