"""Books as plain running text, for pretraining."""

from collections.abc import Iterator

from pydantic import Field

from rejoinder.engine.step import RowStep
from rejoinder.measures.screening.slurs import SlurSettings
from rejoinder.pipeline.sources.books.book import Book, read_book
from rejoinder.pipeline.sources.books.reading import source_of, with_author
from rejoinder.rows.records import Drop, Row


class Narrative(RowStep, SlurSettings):
    """Turn books into passages of clean body text, for pretraining.

    A passage is whole paragraphs from one chapter, without headings, notes, line wraps or
    Project Gutenberg's wrapper. Its `form` is prose, play or ocr.
    """

    takes = "documents"
    links = False  # the book is their `source`
    adds = ("form",)

    passage_chars: int = Field(8000, ge=1)
    """A passage ends with the first paragraph that brings it to this many characters."""

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        book, row = read_book(row), with_author(row)
        passages = list(_passages(book, self.passage_chars))
        if not passages:
            yield Drop(row["id"], "empty")
        for start, content in passages:
            passage = row | {
                "id": f"{row['id']}:{start}",
                "source": source_of(row),
                "content": content,
                "form": book.form,
            }
            yield self.slur_in(passage) or passage


def _passages(book: Book, most: int) -> Iterator[tuple[int, str]]:
    start, size, texts = 0, 0, list[str]()
    for paragraph in book.paragraphs:
        if texts and (paragraph.kind == "heading" or size >= most):
            yield start, "\n\n".join(texts)
            size, texts = 0, []
        if paragraph.kind == "text" and (text := book.clean(paragraph.start, paragraph.end)):
            start = start if texts else paragraph.start
            texts.append(text)
            size += len(text)
    if texts:
        yield start, "\n\n".join(texts)
