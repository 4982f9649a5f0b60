"""A book with its speakers, which are worked out once and shared by every step that reads it."""

import hashlib
from typing import Any

from rejoinder.engine.store import shared
from rejoinder.pipeline.sources.books.book import Book, Part, read_book
from rejoinder.pipeline.sources.books.speakers.attribution import attribute
from rejoinder.pipeline.sources.books.speakers.speech import Speech
from rejoinder.rows.records import Row


def heard(row: Row, convention: str | None = None, beats: bool = False) -> tuple[Book, list[Speech]]:
    book = read_book(row, convention)

    def speeches() -> list[tuple[Any, ...]]:
        """As plain tuples, which are stored many times faster."""
        return [
            (
                s.start,
                s.end,
                [(p.start, p.end, p.kind) for p in s.parts],
                s.speaker,
                s.confidence,
                s.follows,
                s.steady,
            )
            for s in attribute(book, beats)
        ]

    text = hashlib.sha256(row["content"].encode(errors="replace")).hexdigest()
    stored = shared(speeches, text, row.get("format"), convention, beats)
    return book, [Speech(a, b, tuple(Part(*p) for p in parts), *rest) for a, b, parts, *rest in stored]
