"""Who "I" is. A book may pass from one narrator to another, so this is settled scene by scene."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.editions.readable import readable
from rejoinder.pipeline.sources.books.speakers.cast import Cast
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR
from rejoinder.pipeline.sources.books.speakers.speech import Person, bearer
from rejoinder.pipeline.sources.books.speakers.usage import NameUsage
from rejoinder.pipeline.sources.books.speakers.utterances import Utterance

MOST_NARRATORS = 12
CALLS_FADE, MENTIONS_FADE = 20_000, 5_000  # characters
NEAREST = 40  # places counted on each side
LONGEST_BYLINE, MOST_SIGNERS = 200, 200  # characters; people who are considered

_WRITING = r"(?i:diary|journal|narrative|memorandum|statement|letter|report)"
_NAME = r"((?:[A-Z][\w-]*+\.?\s++){0,3}[A-Z][\w-]+)"
# "Dr. Hale's Diary", "Letter from Ida to Tom", "The Story Continued by Ida Hale"
BYLINE = re.compile(
    rf"{_NAME}['’][Ss]\s+(?:\w+\s+)?{_WRITING}\b"
    rf"|(?:\b{_WRITING}(?:,|\s+(?i:of|from))|\b(?i:(?:contributed|continued|related|resumed|told|begun)\s+by))"
    rf"\s+(?:[a-z-]+\s+){{0,2}}{_NAME}"
)


class Narrators:
    """The narrator has a byline or answers to their name, and is not named in the narration nearby."""

    def __init__(self, book: Book, usage: NameUsage, cast: Cast, frames: list[Utterance]) -> None:
        self.bylines = list(_bylines(book, usage, cast))
        if len({person for _, person in self.bylines}) < 3:  # one letter does not take over a novel
            self.bylines = []
        self.calls, self.mentions = defaultdict[Person, list[int]](list), defaultdict[Person, list[int]](list)
        for places, by_name in ((self.calls, usage.narrator_called), (self.mentions, usage.narrated)):
            for name in filter(cast.__contains__, by_name):
                places[cast[name]] += by_name[name]
            for found in places.values():
                found.sort()
        for person, calls in self.calls.items():  # "I" was only standing by, if the narration names them
            own = (at for at in calls if not _is_within(frames, at))
            calls[:] = [at for at in own if _nearness(self.mentions[person], at, at, MENTIONS_FADE) < 2]
        counts = Counter({person: len(places) for person, places in self.calls.items()})
        # Now and then "I" happens to speak just after someone else is called.
        chance = 0.01 * usage.tagged[NARRATOR]
        self.candidates = [
            person
            for person, count in counts.most_common(MOST_NARRATORS)
            if count > max(chance, len(self.mentions[person]) / 80, 2 * bool(self.mentions[person]))
        ]
        total = sum(counts[person] for person in self.candidates)
        self.sole = next((person for person in self.candidates if counts[person] > 0.65 * total), None)
        # Someone whom the narration never names must be telling all of it that nobody else claims.
        unnamed = (person for person in self.candidates[:1] if len(self.mentions[person]) < counts[person])
        self.usual = next(unnamed, cast.get(NARRATOR))

    def part(self, at: int) -> int:
        """How many bylines come before a place."""
        return bisect(self.bylines, at, key=lambda byline: byline[0])

    def at(self, start: int, end: int) -> Person | None:
        """Who tells the stretch from one speech to another."""
        if part := self.part(start):
            signed, signer = self.bylines[part - 1]
            places = self.mentions[signer]
            named = bisect(places, end) - bisect(places, signed + LONGEST_BYLINE)
            if named <= 2 + (end - signed) / CALLS_FADE:
                return signer
        scores = {person: self._score(person, start, end) for person in self.candidates}
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] > 0.25 else self.usual

    def _score(self, person: Person, start: int, end: int) -> float:
        calls, mentions = self.calls[person], self.mentions[person]
        called = _nearness(calls, start, end, CALLS_FADE) + (
            2 + len(calls) / 50 if person is self.sole else 0
        )
        named_here = _nearness(mentions, start, end, MENTIONS_FADE)
        named_around = _nearness(mentions, start, end, 10 * MENTIONS_FADE)
        return called / (1 + named_here) ** 2 / (1 + named_around / 5)


def _bylines(book: Book, usage: NameUsage, cast: Cast) -> Iterator[tuple[int, Person]]:
    """Lines that say who wrote what follows. One in plain type must say nothing else."""
    people = [*dict.fromkeys(cast[name] for name, _ in usage.count.most_common(MOST_SIGNERS) if name in cast)]
    signer = cache(lambda name: bearer(name, people))
    for paragraph in book.paragraphs:
        if paragraph.end - paragraph.start > LONGEST_BYLINE:
            continue
        line = book.text[paragraph.start : paragraph.end]
        is_set_off = paragraph.kind == "heading" or line.startswith("_")
        if not (is_set_off or line[:1].isalpha()):
            continue
        found = BYLINE.search(readable(line)) if is_set_off else BYLINE.fullmatch(line.rstrip("."))
        if found and (person := signer(found[1] or found[2])):
            yield paragraph.start, person


def _is_within(frames: list[Utterance], at: int) -> bool:
    index = bisect(frames, at, key=lambda frame: frame.end)
    return index < len(frames) and frames[index].start <= at


def _nearness(places: list[int], start: int, end: int, fade: int) -> float:
    middle = bisect(places, (start + end) // 2)
    near = places[max(middle - NEAREST, 0) : middle + NEAREST]
    return sum(1 / (1 + max(start - place, place - end, 0) / fade) ** 2 for place in near)
