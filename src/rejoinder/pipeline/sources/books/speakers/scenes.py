"""Cut a book's utterances into scenes, and find who may be present in each."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.cast import build_cast
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR, Name
from rejoinder.pipeline.sources.books.speakers.narration import REACH, Narration
from rejoinder.pipeline.sources.books.speakers.narrators import Narrators
from rejoinder.pipeline.sources.books.speakers.speech import Person
from rejoinder.pipeline.sources.books.speakers.turns import Array
from rejoinder.pipeline.sources.books.speakers.usage import NameUsage
from rejoinder.pipeline.sources.books.speakers.utterances import (
    Utterance,
    find_utterances,
    unframed_quotations,
)

MOST_PEOPLE = 14  # in a scene, beside those whom a tag names
MOST_UTTERANCES, MOST_TAGGED, LONGEST = 400, 30, 150_000  # these bound the memory that a scene takes
LOOK_BACK = 3000  # characters before a speech in which its speaker is looked for


class Scene:
    """Consecutive utterances, the narration around them, and the people who may be making them."""

    def __init__(
        self,
        book: Book,
        narration: Narration,
        cast: Mapping[Name, Person],
        utterances: list[Utterance],
        span: tuple[int, int],
        credited: dict[int, tuple[Person, bool]],
    ) -> None:
        self.credited = credited  # speakers that are given, by utterance, and whether surely
        self.book, self.narration, self.cast, self.utterances = book, narration, cast, utterances
        # Gap i is the narration before utterance i, and the last gap follows the scene.
        starts, ends = [span[0], *(u.end for u in utterances)], [*(u.start for u in utterances), span[1]]
        self.gaps = list(zip(starts, ends, strict=True))
        self.actors = [
            narration.main_actors(max(a, b - LOOK_BACK), b) if b - a > 6 else [] for a, b in self.gaps
        ]
        appearances = [
            (at, person, weight if person.is_heard else weight * odds.NEVER_HEARD)
            for at, name, weight in self._appearances()
            if (person := cast.get(name))
        ]
        self.people = self._candidates(appearances)
        self._columns = {person: column for column, person in enumerate(self.people)}
        self.present = self._presence(appearances)

    def column(self, name: Name) -> int | None:
        """Where the bearer of a name stands among the scene's people."""
        person = self.cast.get(name)
        return self._columns.get(person) if person else None

    def _appearances(self) -> Iterator[tuple[int, Name, float]]:
        for (start, end), actors in zip(self.gaps, self.actors, strict=True):
            for mention in self.narration.mentions.between(max(start, end - LOOK_BACK), end):
                yield mention.start, mention.name, odds.PRESENCE["narrated"]
            for actor in actors:
                if not actor.name.is_vague:
                    yield actor.start, actor.name, odds.PRESENCE["acts"]
        for utterance in self.utterances:
            if utterance.tag:
                name = utterance.tag.subject.name
                yield utterance.start, name, odds.PRESENCE["described" if name.is_vague else "tagged"]
            for name in dict.fromkeys(utterance.addressed):
                yield utterance.start, name, odds.PRESENCE["addressed"]

    def _candidates(self, appearances: list[tuple[int, Person, float]]) -> list[Person]:
        """The people who appear most, those whom tags name, and last two strangers."""
        weights = defaultdict[Person, float](float)
        for _, person, weight in appearances:
            weights[person] += weight
        chief = sorted(weights, key=lambda person: -weights[person])[:MOST_PEOPLE]
        tagged = [self.cast.get(u.tag.subject.name) for u in self.utterances if u.tag]
        tagged += [person for person, _ in self.credited.values()]
        return [*dict.fromkeys(filter(None, chief + tagged)), Person(), Person()]

    def _presence(self, appearances: list[tuple[int, Person, float]]) -> Array:
        """For each utterance, the chance that someone who joins the talk there is each person."""
        known = [(at, self._columns[who], weight) for at, who, weight in appearances if who in self._columns]
        places, columns, weights = np.array(known).reshape(-1, 3).T
        since = np.array([u.start for u in self.utterances])[:, None] - places
        fading = np.where(since >= 0, since / odds.FADES_AFTER, -since / odds.FADES_BEFORE)
        by_person = weights[:, None] * (columns[:, None] == np.arange(len(self.people)))
        present: Array = (1 / (1 + fading) ** 2) @ by_person
        present[:, -2:] = odds.STRANGER
        for index, (person, _) in self.credited.items():
            present[:, self._columns[person]] += 1 / (1 + np.abs(np.arange(len(present)) - index)) ** 2
        present /= present.sum(axis=1, keepdims=True)
        return present


def find_scenes(book: Book, corrections: Corrections) -> Iterator[Scene]:
    """A scene ends at a heading, a break or a change of narrator."""
    narration = Narration(book.text)
    utterances = find_utterances(book, narration)
    usage = NameUsage(narration, utterances, unframed_quotations(book))
    cast = corrections.recast(build_cast(usage, book.form == "ocr"), usage.count)
    people = dict.fromkeys(cast.values())
    credited = corrections.placed(book, utterances, people)
    teller = corrections.called(corrections.narrator, people) if corrections.narrator else None
    narrators = Narrators(book, usage, cast)
    first, tagged = 0, set[Name]()
    for index, utterance in enumerate(utterances, 1):
        following = utterances[index] if index < len(utterances) else None
        if utterance.tag:
            tagged.add(utterance.tag.subject.name)
        length = utterance.end - utterances[first].start
        is_full = index - first >= MOST_UTTERANCES or len(tagged) >= MOST_TAGGED or length >= LONGEST
        if following is None or is_full or _is_broken(book, narrators, utterance, following):
            start = max(utterances[first - 1].end if first else 0, utterances[first].start - LOOK_BACK)
            end = min(following.start if following else len(book.text), utterance.end + REACH)
            narrator = teller or narrators.at(utterances[first].start, utterance.end)
            local = ChainMap({NARRATOR: narrator}, cast) if narrator else cast
            given = {at - first: credited[at] for at in range(first, index) if at in credited}
            yield Scene(book, narration, local, utterances[first:index], (start, end), given)
            first, tagged = index, set()


def _is_broken(book: Book, narrators: Narrators, before: Utterance, after: Utterance) -> bool:
    between = book.paragraphs[before.quotations[-1].paragraph : after.quotations[0].paragraph]
    is_new_part = narrators.part(before.start) != narrators.part(after.start)
    return is_new_part or any(paragraph.kind != "text" for paragraph in between)
