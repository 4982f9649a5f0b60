"""Every quoted stretch of a book, and who says it."""

from collections.abc import Iterator

from rejoinder.pipeline.sources.books.book import Book, Quotation
from rejoinder.pipeline.sources.books.reading import BookStep, source_of
from rejoinder.pipeline.sources.books.speakers.speech import Speech
from rejoinder.rows.records import Drop, Json, Row


class Quotes(BookStep):
    """List each quoted stretch of a book, with its kind, speaker and confidence.

    `start` and `end` count characters of the decoded file. Only speech has a speaker.
    The dialogue inside a quoted frame story is listed under the frame's `nested`.
    """

    gives = "quotes"

    def apply(self, row: Row) -> Iterator[Json | Drop]:
        book, speeches = self.hearing.of(row)
        speech_at = {part.start: speech for speech in speeches for part in speech.parts}
        if not book.quotations:
            yield Drop(row["id"], "no_quotations")
        for quotation in book.quotations:
            place = {"id": f"{row['id']}:{quotation.start}", "source": source_of(row)}
            yield place | _described(book, quotation, speech_at)


def _described(book: Book, quotation: Quotation, speech_at: dict[int, Speech]) -> Json:
    speech = None if quotation.kind == "frame" else speech_at.get(quotation.inner[0])
    nested = [_described(book, inner, speech_at) for inner in quotation.nested if quotation.kind == "frame"]
    return {
        "start": quotation.start,
        "end": quotation.end,
        "text": book.clean(*quotation.inner),
        "kind": quotation.kind,
        "speaker": speech and speech.speaker.name,
        "gender": speech and speech.speaker.gender,
        "confidence": round(speech.confidence, 4) if speech and speech.speaker.name else 0.0,
        **({"nested": nested} if nested else {}),
    }
