"""A book with its speakers, which are worked out once and shared by every step that reads it."""

import hashlib
from dataclasses import fields
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

from msgspec import msgpack
from pydantic import field_validator

from rejoinder.engine.settings import Settings
from rejoinder.engine.store import shared
from rejoinder.errors import choices
from rejoinder.formats.recognition import format_of
from rejoinder.pipeline.sources.books.book import CONVENTIONS, Book, Part, read_book
from rejoinder.pipeline.sources.books.cast_file import from_review, read_cast
from rejoinder.pipeline.sources.books.speakers.attribution import attribute
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.speech import Speech
from rejoinder.rows.records import Row

WHOLE_BOOK = 60_000  # characters, more than a chapter has
ALL_BUT_PARTS = attrgetter(*(field.name for field in fields(Speech) if field.name != "parts"))


class Hearing(Settings):
    """Who speaks"""

    convention: str | None = None
    """How speech is marked, such as single_curly. By default it is detected for each book."""
    speakers: Literal["best", "rules"] = "best"
    """How speakers are found: by a small trained model, or by rules alone, which is faster."""
    cast: Path | None = None
    """Your corrections to who is who, in a file that `rejoinder cast` writes."""

    @field_validator("convention")
    @classmethod
    def _is_known(cls, convention: str | None) -> str | None:
        if convention and convention not in CONVENTIONS:
            raise ValueError(f'no convention "{convention}". {choices(convention, CONVENTIONS)}')
        return convention

    @cached_property
    def corrections(self) -> Corrections:
        return read_cast(self.cast) if self.cast else Corrections()

    def reviewed(self, state: Path) -> Self:
        """A copy that holds the cast file and what was corrected in review, and so can go to any worker."""
        copy = self.model_copy()
        vars(copy)["corrections"] = self.corrections + from_review(state)
        return copy

    def of(self, row: Row, beats: bool = False) -> tuple[Book, list[Speech]]:
        """With `beats`, the parts of a speech include the speaker's actions."""
        book = read_book(row, self.convention)
        corrections, made = self.corrections.about(*names_of(row)), list[Speech]()

        def speeches() -> tuple[bytes, list[tuple[Any, ...]]]:
            """As bytes and plain tuples, which are stored many times faster."""
            made.extend(attribute(book, beats, self.speakers == "best", corrections))
            return msgpack.encode([speech.parts for speech in made]), list(map(ALL_BUT_PARTS, made))

        text = hashlib.sha256(row["content"].encode(errors="replace")).hexdigest()
        given = text, row.get("format"), self.convention, self.speakers, beats, corrections
        packed, rests = shared(speeches, *given)
        if not made:
            parts = msgpack.decode(packed, type=list[tuple[Part, ...]])
            made.extend(Speech(a, b, own, *rest) for own, (a, b, *rest) in zip(parts, rests, strict=True))
        return book, made


def source_of(book: Row) -> str:
    """A file of rows holds many books, and each is a source of its own. Chapters may share their book's."""
    name, source = book["id"], book["source"]
    is_shared = format_of(source) in ("json", "csv", "parquet") or len(book["content"]) >= WHOLE_BOOK
    return source if not is_shared else name if name.startswith(source) else f"{source}:{name}"


def names_of(book: Row) -> tuple[str, ...]:
    """What a correction may call a book."""
    return (book["id"], source_of(book)) if "source" in book else (book["id"],)
