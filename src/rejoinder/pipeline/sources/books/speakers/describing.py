"""Describe a scene in numbers, for the trained model. A change here needs new weights."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.cues import PAUSE, SILENCE, WORDLESS_ANSWER, between
from rejoinder.pipeline.sources.books.speakers.habits import Habits, callings_in, words_in
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR, Mention, Name
from rejoinder.pipeline.sources.books.speakers.narration import POSSESSIVE, PREPOSITION
from rejoinder.pipeline.sources.books.speakers.scenes import LOOK_BACK, MOST_UTTERANCES, Scene
from rejoinder.pipeline.sources.books.speakers.speech import Person
from rejoinder.pipeline.sources.books.speakers.turns import Array, Clues, Verdicts
from rejoinder.pipeline.sources.books.speakers.vocabulary import REPLYING, RESUMING, THINKING, whole_word

OPENINGS = {
    word: kind
    for kind, words in enumerate(
        (
            "yes no nay aye ay certainly indeed quite exactly never perhaps possibly nothing none true",
            "oh ah o eh ha good very thank thanks",
            "and or besides for because",
            "but then so yet",
            "well now come look here listen",
            "what why how who where when which",
            "do did are is have will would can shall was",
            "i i'm i’m i'll i’ll my",
            "you your you're you’re",
            "he she it they that",
        )
    )
    for word in words.split()
}
GAPS = tuple(odds.MOVES)
KINDS = ("name", "narrator", "description", "pronoun")
INTERRUPTING = ("interrupted", "interposed", "put", "broke", "chimed", "joined")
VERBS = (REPLYING, RESUMING, THINKING, INTERRUPTING, ("asked", "inquired"))
ARRIVAL = re.compile(
    whole_word(
        "entered",
        "came",
        "appeared",
        "arrived",
        "opened",
        "approached",
        "joined",
        "met",
        "left",
        "went",
        "gone",
    )
)
SPEAKING = re.compile(
    whole_word(
        r"went\s+on", "continued", "added", "resumed", "spoke", "speak", "said", "asked", "voice", "words?"
    )
)
FADING = (0.6, 0.92)  # by each utterance


class Sign:
    """What may be true of a person at an utterance. Those up to ACTS are also counted in its neighbours."""

    TAGGED = 0
    ADDRESSED = 1
    DISCUSSED = 2
    NARRATED = 3
    ACTS = 4
    DESCRIBED = 5
    BESIDE_TAG = 6
    LAST_SUBJECT = 7  # of their gender, before the tag or the speech
    LAST_NAMED = 8
    LAST_SUBJECT_OF_ALL = 9
    LAST_IN_GAP = 10
    OWNER = 11
    OBJECT = 12
    NAMED_IN_PARAGRAPH = 13
    NAMED_NEXT = 14
    ACTS_FIRST_IN_GAP = 15
    # Each of these has three columns: for a name, a pronoun that seems to mean them, and its gender.
    OPENS_PARAGRAPH = 16
    ACTS_JUST_BEFORE = 19
    ACTS_ABOVE = 22
    ACTS_JUST_AFTER = 25
    ACTS_BELOW = 28
    TAG_GENDER = 31
    ADDRESSED_GENDER = 32
    COUNT = 33


class Describer:
    """It holds what a first reading, by the rules, found in the whole book."""

    def __init__(self, first: Mapping[Scene, Verdicts]) -> None:
        self._words, callings = (
            {scene: [terms(scene.book.text, one) for one in scene.utterances] for scene in first}
            for terms in (words_in, callings_in)
        )
        self._habits = Habits(first, self._words, doubt=2000), Habits(first, callings, doubt=10)
        self._tagged, self._addressed, self._acting = Counter[object](), Counter[object](), Counter[object]()
        self._names: dict[Person, Name] = {}
        for scene in first:
            for utterance in scene.utterances:
                self._addressed.update(map(scene.cast.get, utterance.addressed))
                if utterance.tag and (person := scene.cast.get(name := utterance.tag.subject.name)):
                    self._tagged[person] += 1
                    self._names[person] = name if name.kind == "name" else self._names.get(person, name)
            self._acting.update(scene.cast.get(actor.name) for actors in scene.actors for actor in actors)

    def people(self, scene: Scene, clues: Clues, first: Verdicts) -> Array:
        """For each utterance and each person, what connects the two."""
        signs = _Describer(scene).table
        counted = np.dstack((np.minimum(signs[:, :, : Sign.ACTS + 1], 2), first.speaks, first.hears))
        size, padded = len(signs), _padded(counted[:, :, : Sign.NARRATED], 2)
        near = [padded[2 - step :][:size] for step in (1, 2, -1, -2)]
        faded = (side for fading in FADING for side in _faded(fading)[:2, :size, :size])
        far = [np.log1p(spread @ counted.reshape(size, -1)).reshape(counted.shape) for spread in faded]
        standing = np.array([self._standing(scene, person) for person in scene.people], float)
        whole = np.hstack((np.log1p(standing[:, :3]) / 3, standing[:, 3:], np.log1p(counted.sum(axis=0)) / 2))
        ruled = np.log([clues.speaks, clues.hears, clues.present]) / 4
        columns = (
            np.clip(signs, -1, 2),
            *near,
            *far,
            np.broadcast_to(whole, (size, *whole.shape)),
            *ruled,
            *(np.clip(fit, -3, 3) for habits in self._habits for fit in habits.fit(scene)),
        )
        return np.concatenate(np.atleast_3d(*columns), axis=2, dtype=np.float32)

    def turns(self, scene: Scene, first: Verdicts) -> Array:
        """For each utterance, what it is like, what the ones beside it are like, and what lies between."""
        words = self._words[scene]
        own = np.array([_manner(scene, index, some) for index, some in enumerate(words)], np.float32)
        padded = _padded(own, 1)
        rare = [{word for word in some if len(word) > 4} for some in words]
        echoes = [
            [len(some & rare[i - n]) if i >= n else 0 for n in (1, 2, 3)] for i, some in enumerate(rare)
        ]
        company = []
        for fading in FADING:
            shares = _faded(fading)[2, : len(own), : len(own)] @ first.speaks
            company.append(np.sort(shares / shares.sum(axis=1, keepdims=True), axis=1)[:, :-2].sum(axis=1))
        return np.column_stack((own, padded[:-2], padded[2:], np.log1p(echoes), *company)).astype(np.float32)

    def _standing(self, scene: Scene, person: Person) -> list[float]:
        name = self._names.get(person, NARRATOR)
        counts = (self._tagged[person], self._addressed[person], self._acting[person])
        kinds = (person is scene.narrator, not person.name, not person.gender, name.kind == "description")
        return [
            *counts,
            *kinds,
            name.is_vague,
            person.is_elder is True,
            person.is_elder is False,
        ]


class _Describer:
    """Reads a scene from first to last, and keeps track of whom "he" and "she" are likely to mean."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.table = np.zeros((*scene.present.shape, Sign.COUNT), np.float32)
        self._genders = [person.gender for person in scene.people]
        self._agrees = {
            gender: np.array([0 if not own else 1 if own == gender else -1 for own in self._genders])
            for gender in "FM"
        }
        self._subjects: dict[str | None, int] = {}  # by gender, and under None whoever was last
        self._named: dict[str | None, int] = {}
        self._marks: list[int] = []  # the row, the column and the sign of each
        for index in range(len(scene.gaps)):
            self._read_gap(index)
            if index < len(scene.utterances):
                self._read_utterance(index)
        np.add.at(self.table, tuple(np.array(self._marks, int).reshape(-1, 3).T), np.float32(1))

    def _mark(self, index: int, sign: int, column: int | None) -> None:
        if column is not None and 0 <= index < len(self.table):
            self._marks += index, column, sign

    def _meant(self, name: Name) -> int | None:
        if name.kind == "pronoun" or name.is_vague:
            return self._subjects.get(name.stated_gender, self._named.get(name.stated_gender))
        return self.scene.column(name)

    def _remember(self, latest: dict[str | None, int], column: int | None) -> None:
        if column is not None and self.scene.people[column] is not self.scene.narrator:
            for gender in (None, *(self._genders[column] or "FM")):
                latest[gender] = column

    def _read_gap(self, index: int) -> None:
        scene, (start, end) = self.scene, self.scene.gaps[index]
        if end - start <= 3:
            return
        text, paragraphs = scene.book.text, scene.book.paragraphs
        before, after = scene.utterances[max(index - 1, 0) : index], scene.utterances[index : index + 1]
        closed = paragraphs[before[0].quotations[-1].paragraph].end if before else start
        opens = paragraphs[after[0].quotations[0].paragraph].start if after else end
        tagged = before[0].tags[-1].end if before and before[0].tags else start
        mentions = scene.narration.mentions.between(max(start, tagged, end - LOOK_BACK), end)
        actors = [actor for actor in scene.actors[index] if actor.start >= tagged]
        own_tag = after[0].tag.subject if after and after[0].tag else None
        in_paragraph = [actor for actor in actors if actor.start >= opens and actor != own_tag]
        above = [actor for actor in actors if actor.start < opens]
        below = [actor for actor in actors if closed <= actor.start < closed + 200]
        roles = (
            (index, Sign.OPENS_PARAGRAPH, in_paragraph[:1]),
            (index, Sign.ACTS_JUST_BEFORE, in_paragraph[-1:]),
            (index, Sign.ACTS_ABOVE, above[-1:]),
            (index - 1, Sign.ACTS_JUST_AFTER, [actor for actor in actors[:1] if actor.start < closed]),
            (index - 1, Sign.ACTS_BELOW, below[:1]),
        )
        for mention in sorted({*mentions, *actors} - {own_tag}):
            column = self._meant(mention.name)
            if mention in actors:
                self._mark(index, Sign.ACTS, column)
                self._mark(index, Sign.ACTS_FIRST_IN_GAP, column if mention == actors[0] else None)
                for at, sign, chosen in roles:
                    if mention in chosen:
                        self._mark_actor(at, sign, mention, column)
                self._remember(self._subjects, column)
            if mention.name.kind == "name":
                self._mark(index, Sign.NARRATED, column)
                self._mark(index, Sign.NAMED_IN_PARAGRAPH, column if mention.start >= opens else None)
                self._mark(index - 1, Sign.NAMED_NEXT, column if mention.start < start + 200 else None)
                self._remember(self._named, column)
        for mention in mentions[-1:]:
            self._mark(index, Sign.LAST_IN_GAP, column := scene.column(mention.name))
            if POSSESSIVE.match(text, mention.end):
                self._mark(index, Sign.OWNER, column)
            elif PREPOSITION.search(text, max(mention.start - 14, 0), mention.start):
                self._mark(index, Sign.OBJECT, column)

    def _mark_actor(self, index: int, sign: int, actor: Mention, column: int | None) -> None:
        is_guess = actor.name.kind == "pronoun" or actor.name.is_vague
        self._mark(index, sign + is_guess, column)
        if is_guess:
            self._mark_gender(index, sign + 2, actor.name.stated_gender)

    def _mark_gender(self, index: int, sign: int, gender: str | None) -> None:
        if gender and 0 <= index < len(self.table):
            self.table[index, :, sign] = self._agrees[gender]

    def _read_utterance(self, index: int) -> None:
        scene, utterance = self.scene, self.scene.utterances[index]
        for sign, names in ((Sign.ADDRESSED, utterance.addressed), (Sign.DISCUSSED, utterance.discussed)):
            for name in names:
                self._mark(index, sign, scene.column(name))
        self._mark_gender(index, Sign.ADDRESSED_GENDER, utterance.addressed_gender)
        self._mark(index, Sign.LAST_SUBJECT_OF_ALL, self._subjects.get(None))
        for gender in "FM":
            self._mark(index, Sign.LAST_SUBJECT, self._subjects.get(gender))
            self._mark(index, Sign.LAST_NAMED, self._named.get(gender))
        if not (tag := utterance.tag):
            return
        name = tag.subject.name
        self._mark(index, Sign.DESCRIBED if name.is_vague else Sign.TAGGED, scene.column(name))
        if name.kind in ("pronoun", "description"):
            self._mark_gender(index, Sign.TAG_GENDER, name.stated_gender)
        self._remember(self._subjects, self._meant(name))
        for mention in scene.narration.mentions.between(tag.subject.end, tag.end)[:2]:
            self._mark(index, Sign.BESIDE_TAG, column := scene.column(mention.name))
            self._remember(self._named, column)


def _padded(rows: Array, count: int) -> Array:
    """With so many rows of zeros above and below. np.pad is slow on small arrays."""
    margin = np.zeros((count, *rows.shape[1:]), np.float32)
    return np.concatenate((margin, rows, margin))


@cache
def _faded(fading: float) -> Array:
    """At each utterance, how much the earlier ones count, the later ones, and all."""
    places = np.arange(MOST_UTTERANCES, dtype=np.float32)
    weights = fading ** np.abs(places[:, None] - places)
    weights[weights < 1e-20] = 0  # arithmetic on the tiniest numbers is slow
    return np.array((np.tril(weights, -1), np.triu(weights, 1), weights))


def _manner(scene: Scene, index: int, words: list[str]) -> list[float]:
    text, utterance, (start, end) = scene.book.text, scene.utterances[index], scene.gaps[index]
    tag, earlier = utterance.tag, scene.utterances[index - 1].tag if index else None
    kind, verb = (tag.subject.name.kind, tag.verb) if tag else (None, "")
    last = text[max(utterance.quotations[-1].inner[1] - 1, 0) : utterance.quotations[-1].inner[1]]
    told = text[max(start, end - 200) : end] if end - start > 12 else ""
    return [
        *_which(between(scene, index), GAPS),
        (end - start + 1).bit_length() / 6,
        (utterance.end - utterance.start).bit_length() / 6,
        *_which(kind, KINDS),
        *[verb in verbs for verbs in VERBS],
        bool(tag) and not verb,
        bool(tag and tag.start < utterance.start),
        len(utterance.quotations) > 1,
        bool(tag and PAUSE.search(text, tag.start, tag.end)),
        bool(tag and earlier and tag.subject.name == earlier.subject.name),
        *_which(OPENINGS.get(words[0]) if words else None, range(10)),
        *(last == "?", last == "!", last not in ".,?!", "?" in words, "you" in words, "i" in words),
        bool(utterance.addressed),
        bool(utterance.addressed_gender),
        text[utterance.start + 1].islower(),
        *[bool(told and cue.search(told)) for cue in (SILENCE, WORDLESS_ANSWER, PAUSE, ARRIVAL, SPEAKING)],
        told.rstrip().endswith((":", ",", "-", "—")),
    ]


@cache
def _which(value: object, choices: Sequence[object]) -> tuple[float, ...]:
    return tuple(float(value == choice) for choice in choices)
