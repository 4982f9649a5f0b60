"""Turn what a scene says into evidence on who speaks and who is addressed."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from math import prod

import numpy as np

from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR, Mention, Name
from rejoinder.pipeline.sources.books.speakers.narration import REACH
from rejoinder.pipeline.sources.books.speakers.scenes import Scene
from rejoinder.pipeline.sources.books.speakers.tags import SpeechTag
from rejoinder.pipeline.sources.books.speakers.turns import Array, Clues, Moves
from rejoinder.pipeline.sources.books.speakers.utterances import WORD
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    ANSWERING,
    ELDERS,
    JUNIORS,
    REPLYING,
    RESUMING,
    whole_word,
)

ANSWER = re.compile(r"(?:Yes|No|Oh|Ah|Why|Nay|Certainly|Indeed)\b[,.!;]")
SILENCE = re.compile(r"not?\s+(?:answer|reply|speak)|said\s+nothing|was\s+silent|remained\s+silent")

SAID_TO = re.compile(r" (?:to|at|towards?|upon|asked|told) (me|him|her)(?=[,.;:]| (?:with|in|and)\b)")
PAUSE = re.compile(whole_word("pause", "silence", "presently", "again", r"at\s+l(?:ast|ength)"))
WORDLESS_ANSWER = re.compile(whole_word(*ANSWERING, r"shook\s+h\w+\s+head"))

UNSUITED = {True: JUNIORS, False: ELDERS, None: frozenset[str]()}  # by whether someone is an elder
KINDS = {kind: number for number, kind in enumerate(odds.MOVES)}
MOVES = np.array(list(odds.MOVES.values()))
GOING_ON = [Moves._fields.index(move) for move in ("resume", "turn")]


def weigh(scene: Scene) -> Clues:
    fits = cache(partial(_fit, scene))
    speaks, hears = np.ones_like(scene.present), np.ones_like(scene.present)
    kinds, going_on = [], []
    for index, rows in enumerate(zip(speaks, hears, strict=True)):
        cues = Cues(scene, index, fits, *rows)
        cues.weigh_words()
        cues.weigh_tag()
        cues.weigh_action()
        kinds.append(KINDS[cues.between])
        going_on.append(cues.going_on())
    moves = MOVES[kinds, [int(utterance.tag is not None) for utterance in scene.utterances]]
    moves[:, GOING_ON] *= np.array(going_on)[:, None]
    at_once = np.array(kinds) == KINDS["next_paragraph"]
    return Clues(moves.astype(np.float32), at_once, scene.present, speaks, hears)


def _fit(scene: Scene, word: str | None, least: float = 0) -> Array:
    """The odds on each person's being of a gender, or as old as a word such as "mother" implies."""
    if word in ("F", "M"):
        by_gender = {None: odds.UNKNOWN_GENDER, word: 1.0}
        return np.maximum([by_gender.get(p.gender, odds.WRONG_GENDER) for p in scene.people], least)
    return np.array([odds.WRONG_AGE if word in UNSUITED[p.is_elder] else 1.0 for p in scene.people])


def between(scene: Scene, index: int) -> str:
    """What lies between an utterance and the one before, as a key of `odds.MOVES`."""
    (start, end), paragraph = scene.gaps[index], scene.utterances[index].quotations[0].paragraph
    if end - start > 700:
        return "long_narration"
    step = paragraph - scene.utterances[index - 1 if index else 0].quotations[-1].paragraph
    if step == 0:
        return "same_paragraph" if WORD.search(scene.book.text, start, end) else "back_to_back"
    if step > 1:
        return "short_narration"
    if end - start > 200 or WORD.search(scene.book.text, scene.book.paragraphs[paragraph].start, end):
        return "after_action"
    return "next_paragraph"


class Cues:
    """One utterance's cues. Each multiplies some people's odds of speaking, or of being addressed."""

    def __init__(
        self, scene: Scene, index: int, fits: Callable[..., Array], speaks: Array, hears: Array
    ) -> None:
        self.scene, self.index, self.fits, self.speaks, self.hears = scene, index, fits, speaks, hears
        self.utterance = utterance = scene.utterances[index]
        self.previous = scene.utterances[index - 1] if index else utterance
        start, end = scene.gaps[index]
        self.is_unanswered = end - start > 12 and bool(
            SILENCE.search(scene.book.text, max(start, end - 150), end)
        )
        self.opens = scene.book.paragraphs[utterance.quotations[0].paragraph].start
        self.closes = scene.book.paragraphs[utterance.quotations[-1].paragraph].end
        self.between = between(scene, index)

    def going_on(self) -> float:
        """The odds that the last speaker has more to say."""
        tag = self.utterance.tag
        return prod(self._going_on_by_context()) * (prod(self._going_on_by_tag(tag)) if tag else 1)

    def _going_on_by_tag(self, tag: SpeechTag) -> Iterator[float]:
        name, earlier = tag.subject.name, self.previous.tag and self.previous.tag.subject.name
        if tag.verb in REPLYING:
            yield odds.REPLYING_VERB
        elif tag.verb in RESUMING:
            yield odds.RESUMING_VERB
        if PAUSE.search(self.scene.book.text, tag.start, tag.end):
            yield odds.AFTER_PAUSE
        if name.kind == "pronoun" and self.between in ("same_paragraph", "next_paragraph"):
            yield odds.PRONOUN_TAG
        if name == earlier and self.between != "long_narration":
            yield odds.SAME_SUBJECT
        elif name.kind == "description" and earlier and earlier.kind != "pronoun":
            yield odds.OTHER_SUBJECT

    def _going_on_by_context(self) -> Iterator[float]:
        text, (start, end) = self.scene.book.text, self.scene.gaps[self.index]
        first_word = self.utterance.quotations[0].inner[0]
        if self.between == "next_paragraph":
            if end - start > 8:
                yield odds.AFTER_CLOSING_TAG
            if text.endswith("?", *self.previous.quotations[-1].inner):
                yield odds.AFTER_QUESTION
        elif text.startswith("And ", first_word):
            yield odds.OPENS_AS_SEQUEL
        if ANSWER.match(text, first_word):
            yield odds.OPENS_AS_ANSWER
        if self.is_unanswered:
            yield odds.UNANSWERED
        elif self.between == "short_narration" and WORDLESS_ANSWER.search(text, start, self.opens):
            yield odds.ANSWERED_IN_NARRATION

    def weigh_words(self) -> None:
        """People address others by name, and speak of those who are neither speaker nor hearer."""
        named = {}
        for name in self.utterance.discussed:
            named[self.scene.column(name)] = odds.HEARS_OWN_NAME
        for name in self.utterance.addressed:
            named[self.scene.column(name)] = odds.ADDRESSED
        for column, factor in named.items():
            if column is not None:
                self.speaks[column] *= odds.SPEAKS_OWN_NAME
                self.hears[column] *= factor
        if self.utterance.introduced:
            self._favour(self.speaks, self.utterance.introduced, odds.INTRODUCED)
        if gender := self.utterance.addressed_gender:
            self.hears *= self.fits(gender, odds.WRONG_FORM_OF_ADDRESS)
            self.hears *= self.fits(self.utterance.form_of_address)

    def weigh_tag(self) -> None:
        if (tag := self.utterance.tag) is None:
            return
        name = tag.subject.name
        if name.kind in ("name", "narrator"):
            leading = odds.NAMED_BEFORE if tag.verb else odds.NAMED_WITHOUT_VERB
            is_after = tag.start >= self.utterance.start
            self._favour(self.speaks, name, odds.NAMED_IN_TAG if is_after else leading)
        else:
            self._weigh_unnamed(tag.subject)
        for mention in self.scene.narration.mentions.between(tag.subject.end, tag.end)[:1]:
            self._favour(self.hears, mention.name, odds.NAMED_BESIDE_TAG)
            self._favour(self.speaks, mention.name, odds.SPEAKS_OWN_NAME)
        if found := SAID_TO.search(self.scene.book.text, tag.subject.end, min(tag.end, tag.subject.end + 45)):
            if found[1] == "me":
                self._favour(self.hears, NARRATOR, odds.SAID_TO)
            else:
                self.hears *= self.fits("F" if found[1] == "her" else "M", 1 / odds.SAID_TO)

    def _weigh_unnamed(self, subject: Mention) -> None:
        """A tag's subject such as "she", "the girl" or "the waiter"."""
        name = subject.name
        self.speaks *= self.fits(name.stated_gender)
        self._favour(self.speaks, NARRATOR, odds.NARRATOR_AS_OTHER)
        if name.kind == "description" and not name.is_vague:
            self._favour(self.speaks, name, odds.CALLING_IN_TAG)
            return
        self._favour(self.speaks, name, odds.VAGUE_IN_TAG)
        for word in [word for word in name.words if word in ELDERS or word in JUNIORS][-1:]:
            self.speaks *= self.fits(word)
        if antecedent := self._antecedent(self.index, subject):
            if antecedent.start >= self.opens and antecedent in self.scene.actors[self.index]:
                self._favour(self.speaks, antecedent.name, odds.ANTECEDENT_IN_PARAGRAPH)
            elif name.kind == "pronoun":  # a description more often turns to someone else
                self._favour(self.speaks, antecedent.name, odds.ANTECEDENT)

    def weigh_action(self) -> None:
        """Whoever acts in a speech's paragraph is likely to make it, and whoever reacts below to hear it."""
        before, after = self.scene.actors[self.index][-1:], self.scene.actors[self.index + 1]
        if not self.utterance.tag:
            for actor in before if not self.is_unanswered else ():
                if actor.start >= self.opens:
                    self._credit(self.speaks, self.index, actor, odds.ACTS_IN_PARAGRAPH)
                elif actor.name != NARRATOR:  # who is always doing something
                    self._credit(self.speaks, self.index, actor, odds.ACTS_ABOVE)
            if after and after[0].start < self.closes:
                factor = odds.NAMED_AFTER if after[0].name.kind == "name" else odds.ACTS_IN_PARAGRAPH
                self._credit(self.speaks, self.index + 1, after[0], factor)
        for actor in after:
            if self.closes <= actor.start < self.closes + 60:
                self._credit(self.hears, self.index + 1, actor, odds.ACTS_BELOW)
                break

    def _credit(self, row: Array, gap: int, actor: Mention, factor: float) -> None:
        """A pronoun counts for less than a name, and a guess at its antecedent for less again."""
        name = actor.name
        if name.kind != "pronoun" and not name.is_vague:
            self._favour(row, name, factor)
            return
        row *= self.fits(name.stated_gender, factor**-0.7)
        self._favour(row, NARRATOR, factor**-0.7)
        if antecedent := self._antecedent(gap, actor):
            self._favour(row, antecedent.name, factor**0.5)

    def _antecedent(self, gap: int, mention: Mention) -> Mention | None:
        """The last person of the right gender who acts, or failing that is named, in the narration before."""
        scene, gender = self.scene, mention.name.stated_gender
        start, end = scene.gaps[gap][0], min(scene.gaps[gap][1], mention.start)
        named = scene.narration.mentions.between(max(start, end - REACH), end)
        for earlier in reversed(named + scene.actors[gap]):
            person = scene.cast.get(earlier.name)
            if earlier.start >= end or not person or earlier.name == NARRATOR or earlier.name.is_vague:
                continue
            if gender is None or person.gender in (gender, None):
                return earlier
        return None

    def _favour(self, row: Array, name: Name, factor: float) -> None:
        if (column := self.scene.column(name)) is not None:
            row[column] *= factor
