"""The speakers of a play, whose labels leave only gender to work out."""

from rejoinder.books.book import Book
from rejoinder.books.speakers.lexicon import PERSON_NOUNS, TITLES
from rejoinder.books.speakers.names import Mentions, Name
from rejoinder.books.speakers.narration import Narration
from rejoinder.books.speakers.speech import Person, Speech
from rejoinder.books.speakers.usage import Usage


def speeches_of_play(book: Book, beats: bool) -> list[Speech]:
    usage = Usage(Narration(book.text, Mentions(book.text)), [])
    cast = {label: Person(label, _gender(label, usage)) for label in {line.speaker for line in book.lines}}
    speeches, scene = [], None
    for line in book.lines:
        parts = tuple(part for part in line.parts if beats or part.kind == "speech")
        if any(part.kind == "speech" for part in parts):
            speeches.append(Speech(line.start, line.end, parts, cast[line.speaker], 1, line.scene == scene))
            scene = line.scene
    return speeches


def _gender(label: str, usage: Usage) -> str | None:
    words = label.replace(".", " ").title().split()
    stated = (TITLES.get(word) or PERSON_NOUNS.get(word.lower()) for word in words)
    return next(filter(None, stated), None) or usage.gender([Name(tuple(words))]) or _by_title(words, usage)


def _by_title(words: list[str], usage: Usage) -> str | None:
    """A bare surname is a man's if the others ever say "Mr." before it."""
    genders = {
        Name(tuple(words), title).stated_gender for title in TITLES if usage.count[Name(tuple(words), title)]
    }
    return "M" if "M" in genders else "F" if "F" in genders else None
