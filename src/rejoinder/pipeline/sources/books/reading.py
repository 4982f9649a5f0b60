"""What the steps that read books have in common."""

from pydantic import field_validator

from rejoinder.engine.step import RowStep
from rejoinder.errors import choices
from rejoinder.formats.recognition import format_of
from rejoinder.pipeline.sources.books.book import CONVENTIONS
from rejoinder.rows.records import Row

WHOLE_BOOK = 60_000  # characters, more than a chapter has


class BookStep(RowStep):
    takes = "documents"
    links = False  # the book is their `source`

    convention: str | None = None
    """How speech is marked, such as single_curly. By default it is detected for each book."""

    @field_validator("convention")
    @classmethod
    def _is_known(cls, convention: str | None) -> str | None:
        if convention and convention not in CONVENTIONS:
            raise ValueError(f'no convention "{convention}". {choices(convention, CONVENTIONS)}')
        return convention


def source_of(book: Row) -> str:
    """A file of rows holds many books, and each is a source of its own. Chapters may share their book's."""
    name, source = book["id"], book["source"]
    is_shared = format_of(source) in ("json", "csv", "parquet") or len(book["content"]) >= WHOLE_BOOK
    return source if not is_shared else name if name.startswith(source) else f"{source}:{name}"
