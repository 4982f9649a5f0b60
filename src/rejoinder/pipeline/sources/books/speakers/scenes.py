"""Cut a book's utterances into scenes, and find who may be present in each."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

import numpy as np

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.cast import Cast, build_cast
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
FIRST_PERSON = 0.08  # the share of tags that say "I", above which the narrator is always at hand
LOOK_BACK = 3000  # characters before a speech in which its speaker is looked for


class Novel:
    """A book's utterances and its cast. A frame story is one utterance, and has its own within it."""

    def __init__(self, book: Book, corrections: Corrections) -> None:
        self.book, self.narration = book, Narration(book.text)
        self.utterances = find_utterances(book, self.narration, book.quotations)
        frames = [utterance for utterance in self.utterances if utterance.is_frame]
        self.inside = {frame.start: self._dialogue_in(frame) for frame in frames}
        spoken = [utterance for utterance in self.utterances if not utterance.is_frame]
        spoken = sorted(chain(spoken, *self.inside.values()), key=lambda utterance: utterance.start)
        usage = NameUsage(self.narration, spoken, unframed_quotations(book))
        self.cast = corrections.recast(build_cast(usage, book.form == "ocr"), usage.count)
        people, self._casts = dict.fromkeys(self.cast.values()), dict[Person, Cast]()
        # Speakers that are given, by where their utterances start, with the odds that they are right.
        self.credited = dict(self._tellers(frames, usage))
        for index, (person, is_sure) in corrections.placed(book, spoken, people).items():
            self.credited[spoken[index].start] = person, odds.CORRECTED if is_sure else odds.SAID_BY_A_MODEL
        self._narrator = corrections.called(corrections.narrator, people) if corrections.narrator else None
        self.is_first_person = usage.tagged[NARRATOR] > FIRST_PERSON * usage.tagged.total()
        self._narrators = Narrators(book, usage, self.cast, frames)

    def _dialogue_in(self, frame: Utterance) -> list[Utterance]:
        nested = [inner for quotation in frame.quotations for inner in quotation.nested]
        return find_utterances(self.book, self.narration, [one for one in nested if one.kind == "speech"])

    def _tellers(
        self, frames: list[Utterance], usage: NameUsage
    ) -> Iterator[tuple[int, tuple[Person, float]]]:
        """Within a story, "I" answers to its teller's name."""
        calls = [
            (at, self.cast[n])
            for n, places in usage.narrator_called.items()
            if n in self.cast
            for at in places
        ]
        calls.sort(key=itemgetter(0))
        for frame in frames:
            first, last = (bisect_left(calls, at, key=itemgetter(0)) for at in (frame.start, frame.end))
            called = Counter(person for _, person in calls[first:last])
            for person, count in called.most_common(1):
                yield frame.start, (person, odds.ANSWERS_IN_STORY ** min(count, 3))

    def cast_told_by(self, narrator: Person | None) -> Cast:
        if narrator and narrator not in self._casts:
            self._casts[narrator] = self.cast | {NARRATOR: narrator}
        return self._casts[narrator] if narrator else self.cast

    def scenes(self) -> Iterator["Scene"]:
        for utterances, span in self._cut(self.utterances, 0, len(self.book.text)):
            narrator = self._narrator or self._narrators.at(utterances[0].start, utterances[-1].end)
            yield Scene(self, utterances, span, narrator or self.cast.get(NARRATOR))

    def scenes_in(self, frame: Utterance, teller: Person) -> Iterator["Scene"]:
        for utterances, span in self._cut(self.inside[frame.start], frame.start, frame.end):
            yield Scene(self, utterances, span, teller)

    def _cut(
        self, utterances: list[Utterance], opens: int, closes: int
    ) -> Iterator[tuple[list[Utterance], tuple[int, int]]]:
        """A scene ends at a heading, a break or a change of narrator."""
        first, tagged = 0, set[Name]()
        for index, utterance in enumerate(utterances, 1):
            following = utterances[index] if index < len(utterances) else None
            if utterance.tag:
                tagged.add(utterance.tag.subject.name)
            length = utterance.end - utterances[first].start
            is_full = index - first >= MOST_UTTERANCES or len(tagged) >= MOST_TAGGED or length >= LONGEST
            if following is None or is_full or self._is_broken(utterance, following):
                start = max(
                    utterances[first - 1].end if first else opens, utterances[first].start - LOOK_BACK
                )
                end = min(following.start if following else closes, utterance.end + REACH)
                yield utterances[first:index], (start, end)
                first, tagged = index, set()

    def _is_broken(self, before: Utterance, after: Utterance) -> bool:
        between = self.book.paragraphs[before.quotations[-1].paragraph + 1 : after.quotations[0].paragraph]
        return bool(between) and (
            self._narrators.part(before.start) != self._narrators.part(after.start)
            or any(paragraph.kind != "text" for paragraph in between)
        )


class Scene:
    """Consecutive utterances, the narration around them, and the people who may be making them."""

    def __init__(
        self, novel: Novel, utterances: list[Utterance], span: tuple[int, int], narrator: Person | None
    ) -> None:
        self.book, self.narration, self.utterances = novel.book, novel.narration, utterances
        self.narrator, self.cast = narrator, novel.cast_told_by(narrator)
        self.credited = {
            index: credit for index, one in enumerate(utterances) if (credit := novel.credited.get(one.start))
        }
        # Gap i is the narration before utterance i, and the last gap follows the scene.
        starts, ends = [span[0], *(u.end for u in utterances)], [*(u.start for u in utterances), span[1]]
        self.gaps = list(zip(starts, ends, strict=True))
        self.actors = [
            self.narration.main_actors(max(a, b - LOOK_BACK), b) if b - a > 6 else [] for a, b in self.gaps
        ]
        appearances = [
            (at, person, weight if person.is_heard else weight * odds.NEVER_HEARD)
            for at, name, weight in self._appearances()
            if (person := self.cast.get(name))
        ]
        always = {narrator: odds.NARRATOR_PRESENT} if narrator and novel.is_first_person else {}
        self.people = self._candidates(appearances, always)
        self.columns: dict[Person | None, int] = {person: at for at, person in enumerate(self.people)}
        self.present = self._presence(appearances, always)

    def column(self, name: Name) -> int | None:
        """Where the bearer of a name stands among the scene's people."""
        return self.columns.get(self.cast.get(name))

    def _appearances(self) -> Iterator[tuple[int, Name, float]]:
        for (start, end), actors in zip(self.gaps, self.actors, strict=True):
            if end - start <= 3:
                continue
            for mention in self.narration.mentions.between(max(start, end - LOOK_BACK), end):
                yield mention.start, mention.name, odds.PRESENCE["narrated"]
            for actor in actors:
                if not actor.name.is_vague:
                    yield actor.start, actor.name, odds.PRESENCE["acts"]
        for utterance in self.utterances:
            if utterance.tag:
                name = utterance.tag.subject.name
                yield utterance.start, name, odds.PRESENCE["described" if name.is_vague else "tagged"]
            if utterance.introduced:
                yield utterance.start, utterance.introduced, odds.PRESENCE["tagged"]
            for name in dict.fromkeys(utterance.addressed) if utterance.addressed else ():
                yield utterance.start, name, odds.PRESENCE["addressed"]

    def _candidates(
        self, appearances: list[tuple[int, Person, float]], always: dict[Person, float]
    ) -> list[Person]:
        """The people who appear most, those whom tags name, and last two strangers."""
        weights = defaultdict[Person, float](float)
        for _, person, weight in appearances:
            weights[person] += weight
        chief = sorted(weights, key=lambda person: -weights[person])[:MOST_PEOPLE]
        tagged = [self.cast.get(u.tag.subject.name) for u in self.utterances if u.tag]
        tagged += [person for person, _ in self.credited.values()]
        return [*dict.fromkeys(filter(None, (*chief, *tagged, *always))), Person(), Person()]

    def _presence(self, appearances: list[tuple[int, Person, float]], always: dict[Person, float]) -> Array:
        """For each utterance, the chance that someone who joins the talk there is each person."""
        known = [(at, self.columns[who], weight) for at, who, weight in appearances if who in self.columns]
        known += [(self.utterances[at].start, self.columns[who], 1) for at, (who, _) in self.credited.items()]
        places, columns, weights = np.fromiter(chain.from_iterable(known), float).reshape(-1, 3).T
        since = (np.array([u.start for u in self.utterances], float)[:, None] - places).astype(np.float32)
        fading = 1 + np.maximum(since / odds.FADES_AFTER, since / -odds.FADES_BEFORE)
        by_person = (weights[:, None] * (columns[:, None] == np.arange(len(self.people)))).astype(np.float32)
        present: Array = (1 / (fading * fading)) @ by_person
        present[:, [self.columns[person] for person in always]] += list(always.values())
        present[:, -2:] = odds.STRANGER
        present /= present.sum(axis=1, keepdims=True)
        return present
