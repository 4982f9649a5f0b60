"""Give each speech of a book its speaker."""

from itertools import groupby

from rejoinder.books.book import Book, Part
from rejoinder.books.speakers.speech import Person, Speech


def attribute(book: Book) -> list[Speech]:
    pair, speeches, turn = (Person(), Person()), list[Speech](), 0
    spoken = (q for outer in book.quotations for q in outer.nested or [outer] if q.kind == "speech")
    for _, group in groupby(spoken, lambda q: q.paragraph):
        found = list(group)
        turn += not found[0].continues
        near = bool(speeches) and found[0].start - speeches[-1].end < 300
        parts = tuple(Part(*q.inner, "speech") for q in found)
        speeches.append(Speech(found[0].start, found[-1].end, parts, pair[turn % 2], 0.5, float(near)))
    return speeches
