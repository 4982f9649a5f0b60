"""Books to conversations."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, cast

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.sources.books.book import DAMAGED, Book, Paragraph
from rejoinder.pipeline.sources.books.conversations import SURE_PAIR, Turn, turns_of, two_party
from rejoinder.pipeline.sources.books.reading import BookStep, source_of, with_author
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech, bearer
from rejoinder.rows.notes import Finding, Known, Table
from rejoinder.rows.records import Drop, Json, Message, Row, without

THIN = 0.02  # novels yield 0.1 to 0.6; below this, the marks were misread or the book is not dialogue
CHIEF = 4  # names shown for each book
NAMED = 12  # books named in a finding
MARGIN, LONGEST_PASSAGE = 400, 6000  # characters


class Extract(BookStep):
    """Turn novels, plays and OCR into conversations between two people.

    Each role is one person throughout, and the user speaks first. A message holds the speech alone,
    with its speaker's `name` and `gender`, a `confidence`, and its `start` and `end` in the book.
    """

    gives = "conversations"
    adds = ("form", "passage", "fixed_roles")

    gender: Literal["F", "M"] | None = None
    """Keep only conversations in which both speakers are women (F) or men (M)."""
    assistant: str | None = None
    """Keep only conversations with this character, as the assistant. Any of their names will do."""
    min_confidence: float = Field(0, ge=0, le=1)
    """Cut a conversation at a turn whose speaker is less certain than this."""
    same_pair: float = Field(SURE_PAIR, gt=0, le=1)
    """Cut a conversation once it is less certain than this that no third person has come in."""
    beats: bool = False
    """Add the speaker's nearby actions, and a play's stage directions, as *action beats*."""
    max_gap: int = Field(600, ge=0)
    """The most characters of narration between two speeches of one conversation."""
    max_damage: float = Field(DAMAGED, ge=0, le=1)
    """Cut a conversation at a turn with more OCR damage than this."""
    passage: bool = False
    """Add `passage`, the book's text around each conversation, for the review page."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        books: list[Json] = []
        for part in self.recordings(rows, work):
            books += (book for note in part.notes if _is_books(note) for book in cast(Table, note).rows)
            yield part
        yield from _quiet_books(books)
        if self.assistant and not any(book["conversations"] for book in books):
            yield Finding(
                f'No conversation has "{self.assistant}" as the assistant.',
                "Give a name as the book spells it. `rejoinder quotes` lists every speaker.",
            )

    def apply(self, row: Row) -> Iterator[Item]:
        book, speeches = self.hearing.of(row, self.beats)
        row = with_author(row)
        talks = list(turns_of(book, speeches, self.max_gap, fewest=2))
        cast = [person for person, _ in Counter(speech.speaker for speech in speeches).most_common()]
        assistant = bearer(self.assistant, cast) if self.assistant else None
        shared = without(row, "title", "content", "made_from") | {"source": source_of(row), "form": book.form}
        items = [item for talk in talks for item in self._conversations(shared, book, talk, assistant)]
        yield from items or [Drop(row["id"], "no_conversations" if speeches else "no_speech")]
        kept = sum(not isinstance(item, Drop) for item in items)
        yield Table(Known.BOOKS, [_account(row, book, speeches, talks, kept)])
        if book.left_out:
            omitted = book.left_out.most_common()
            yield Table("Left out of books", [{"book": row["id"], "what": w, "count": n} for w, n in omitted])

    def _conversations(
        self, row: Row, book: Book, talk: list[Turn], assistant: Person | None
    ) -> Iterator[Row | Drop]:
        """`row` has the fields that all of the book's conversations share."""
        sound: list[list[Turn]] = [[]]
        for turn in talk:
            if fault := self._fault(book, turn):
                yield Drop(_id(row, turn), fault, {"text": turn.content[:200]})
                sound.append([])
            else:
                sound[-1].append(turn)
        for stretch in sound:
            yield from (
                self._chosen(row, book, turns, assistant) for turns in two_party(stretch, self.same_pair)
            )

    def _fault(self, book: Book, turn: Turn) -> str | None:
        if book.form == "ocr" and book.damage(turn.content) > self.max_damage:
            return "damaged"
        return "low_confidence" if turn.speech.confidence < self.min_confidence else None

    def _chosen(self, row: Row, book: Book, turns: list[Turn], assistant: Person | None) -> Row | Drop:
        opening, pair = _id(row, turns[0]), [turn.speech.speaker for turn in turns[:2]]
        if self.gender and any(person.gender != self.gender for person in pair):
            return Drop(opening, "gender")
        if self.assistant and pair[-1] is not assistant:
            if pair[0] is not assistant:
                return Drop(opening, "other_speakers")
            turns = turns[1:]
        if len(turns) < 2:
            return Drop(opening, "unanswered")
        messages = [_message(book, turn, ("user", "assistant")[n % 2]) for n, turn in enumerate(turns)]
        conversation = row | {"id": _id(row, turns[0]), "messages": messages}
        if self.assistant:
            conversation["fixed_roles"] = True  # so that no later step swaps them
        if self.passage:
            conversation["passage"] = _passage(book, turns)
        return conversation


def _is_books(note: object) -> bool:
    return isinstance(note, Table) and note.title == Known.BOOKS


def _id(row: Row, turn: Turn) -> str:
    return f"{row['id']}:{turn.speech.start}"


def _message(book: Book, turn: Turn, role: str) -> Message:
    speech = turn.speech
    message: Message = {"role": role, "content": turn.content}
    if speech.speaker.name is not None:
        message["name"] = speech.speaker.name
    if speech.speaker.gender:
        message["gender"] = speech.speaker.gender
    message["start"], message["end"] = speech.start, speech.end
    message["confidence"] = round(speech.confidence, 3)
    if book.form == "ocr":
        message["damage"] = round(book.damage(turn.content), 3)
    return message


def _passage(book: Book, turns: list[Turn]) -> str:
    start = max(turns[0].speech.start - MARGIN, 0)
    end = min(turns[-1].speech.end + MARGIN, start + LONGEST_PASSAGE)
    start, end = start and _word_end(book.text, start), _word_end(book.text, end)
    spans = ((max(p.start, start), min(p.end, end)) for p in _paragraphs_between(book, start, end))
    return "\n\n".join(filter(None, (book.clean(*span) for span in spans)))


def _word_end(text: str, at: int) -> int:
    return at + len(re.split(r"\s", text[at : at + 30], maxsplit=1)[0])


def _paragraphs_between(book: Book, start: int, end: int) -> list[Paragraph]:
    first = bisect_right(book.paragraphs, start, key=lambda paragraph: paragraph.end)
    return book.paragraphs[first : bisect_left(book.paragraphs, end, key=lambda paragraph: paragraph.start)]


def _account(row: Row, book: Book, speeches: list[Speech], talks: list[list[Turn]], kept: int) -> Json:
    """A book's line in the report. Its yield is the share of its text that is talk, before any choosing."""
    voices = Counter(speech.speaker.name for speech in speeches if speech.speaker.name)
    body = sum(paragraph.end - paragraph.start for paragraph in book.paragraphs)
    talk = sum(len(turn.content) for turns in talks for turn in turns)
    return {
        "book": row["id"],
        "convention": book.convention,
        "cast": ", ".join(name for name, _ in voices.most_common(CHIEF)),
        "speeches": len(speeches),
        "conversations": kept,
        "yield": round(talk / max(body, 1), 3),
    }


def _quiet_books(books: list[Json]) -> Iterable[Finding]:
    thin = [book for book in books if book["yield"] < THIN]
    groups = {
        "No conversation was found in": [book["book"] for book in thin if not book["yield"]],
        f"Under {THIN:.0%} of the text is conversation in": [book["book"] for book in thin if book["yield"]],
    }
    if thin:
        yield Finding(
            " ".join(f"{words} {_listed(names)}." for words, names in groups.items() if names),
            "Essays and novels in letters have little dialogue. For any other book, see which marks "
            "`rejoinder quotes` finds, and set `convention` if they are the wrong ones.",
        )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMED} more (see the table of books)" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
