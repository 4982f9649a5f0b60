"""The speakers of a play, whose labels leave only gender to work out."""

import re
from collections import Counter, defaultdict

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.names import Name
from rejoinder.pipeline.sources.books.speakers.narration import Narration
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.usage import PRONOUN, NameUsage
from rejoinder.pipeline.sources.books.speakers.vocabulary import PERSON_NOUNS, TITLES

CHORUS = re.compile(r"(?i)\b(?:all|both|and|omnes|several|chorus|crowd|voices|children)\b")

TOUCHING = re.compile(r"(?i)\b(?:tak|seiz|kiss|press|grasp|hold|touch)\w*\s+h(?:is|er)\s+(?:hand|arm)")


def speeches_of_play(book: Book, beats: bool, corrections: Corrections) -> list[Speech]:
    cast = corrections.recast(_cast(book), Counter(line.speaker for line in book.lines))
    speeches, scene = [], None
    for line in book.lines:
        parts = tuple(part for part in line.parts if beats or part.kind == "speech")
        if any(part.kind == "speech" for part in parts):
            is_one_voice = not CHORUS.search(line.speaker)
            follows = is_one_voice and line.scene == scene
            speeches.append(Speech(line.start, line.end, parts, cast[line.speaker], 1, follows))
            scene = line.scene if is_one_voice else None
    return speeches


def _cast(book: Book) -> dict[str, Person]:
    usage = NameUsage(Narration(book.text), [], [])
    own = defaultdict[str, Counter[str | None]](Counter)
    for line in book.lines:
        # The direction that opens a line is about its speaker, unless it is like "[Taking his hand.]"
        opening = [part for part in line.parts[:1] if part.kind == "direction"]
        pronouns = (PRONOUN.search(TOUCHING.sub("", book.text[part.start : part.end])) for part in opening)
        own[line.speaker].update(pronoun.lastgroup for pronoun in pronouns if pronoun)
    return {label: Person(label, _gender(label, usage, pronouns)) for label, pronouns in own.items()}


def _gender(label: str, usage: NameUsage, pronouns: Counter[str | None]) -> str | None:
    words = tuple(re.findall(r"\w+", label.title())) or (label,)
    stated = (TITLES.get(word) or PERSON_NOUNS.get(word.lower()) for word in words)
    usage.pronouns[Name(words)].update([*pronouns.elements()] * 2)
    # The others may give the title that the label leaves out. A bare surname is then the man's.
    titled = {TITLES[title] for title in TITLES if usage.count[Name(words, title)]}
    by_title = "M" if "M" in titled else "F" if "F" in titled else None
    return next(filter(None, stated), None) or usage.guess_gender([Name(words)]) or by_title
