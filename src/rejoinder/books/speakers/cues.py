"""Turn what a scene says into evidence on who speaks and who is addressed."""

import numpy as np

from rejoinder.books.speakers import odds
from rejoinder.books.speakers.cast import is_vague
from rejoinder.books.speakers.lexicon import REPLYING, RESUMING
from rejoinder.books.speakers.names import NARRATOR, Mention, Name
from rejoinder.books.speakers.narration import REACH
from rejoinder.books.speakers.scenes import Scene
from rejoinder.books.speakers.turns import Array, Evidence, Moves
from rejoinder.books.speakers.utterances import WORD


def weigh(scene: Scene) -> Evidence:
    fits = {gender: _fit(scene, gender) for gender in ("F", "M", None)}
    speaks, hears = np.ones_like(scene.present), np.ones_like(scene.present)
    moves = []
    for index in range(len(scene.utterances)):
        cues = Cues(scene, index, fits, speaks[index], hears[index])
        cues.weigh_words()
        cues.weigh_tag()
        cues.weigh_action()
        moves.append(cues.moves())
    return Evidence(moves, scene.present, speaks, hears)


def _fit(scene: Scene, gender: str | None) -> Array:
    """The odds on each person's being a "he" or a "she"."""
    by_gender = {None: odds.UNKNOWN_GENDER, gender: 1.0}
    return np.array([by_gender.get(p.gender, odds.WRONG_GENDER) if gender else 1.0 for p in scene.people])


class Cues:
    """One utterance's cues. Each multiplies the odds in `speaks` or `hears`, which have a place for each person."""

    def __init__(
        self, scene: Scene, index: int, fits: dict[str | None, Array], speaks: Array, hears: Array
    ) -> None:
        self.scene, self.index, self.fits, self.speaks, self.hears = scene, index, fits, speaks, hears
        self.utterance = utterance = scene.utterances[index]
        self.opens = scene.book.paragraphs[utterance.quotations[0].paragraph].start
        self.closes = scene.book.paragraphs[utterance.quotations[-1].paragraph].end

    def moves(self) -> Moves:
        tag = self.utterance.tag
        moves = odds.MOVES[self._between()][tag is not None]
        if tag and (tag.verb in REPLYING or tag.verb in RESUMING):
            factor = odds.REPLYING_VERB if tag.verb in REPLYING else odds.RESUMING_VERB
            return moves._replace(resume=moves.resume * factor, turn=moves.turn * factor)
        return moves

    def _between(self) -> str:
        start, end = self.scene.gaps[self.index]
        previous = self.scene.utterances[max(self.index - 1, 0)]
        step = self.utterance.quotations[0].paragraph - previous.quotations[-1].paragraph
        if end - start > 700:
            return "long_narration"
        if step != 1:
            return "short_narration" if step else "same_paragraph"
        if end - start > 200 or WORD.search(self.scene.book.text, self.opens, end):
            return "after_action"
        return "next_paragraph"

    def weigh_words(self) -> None:
        """People address others by name, and speak of those who are neither speaker nor hearer."""
        named = dict.fromkeys(map(self.scene.column, self.utterance.discussed), odds.HEARS_OWN_NAME)
        named |= dict.fromkeys(map(self.scene.column, self.utterance.addressed), odds.ADDRESSED)
        for column, factor in named.items():
            if column is not None:
                self.speaks[column] *= odds.SPEAKS_OWN_NAME
                self.hears[column] *= factor
        if gender := self.utterance.addressed_gender:
            self.hears *= np.maximum(self.fits[gender], odds.WRONG_FORM_OF_ADDRESS)

    def weigh_tag(self) -> None:
        if (tag := self.utterance.tag) is None:
            return
        name = tag.subject.name
        if name.kind in ("name", "narrator"):
            leads_in = tag.start < self.utterance.start
            self._favour(self.speaks, name, odds.NAMED_BEFORE if leads_in else odds.NAMED_IN_TAG)
        else:
            self.speaks *= self.fits[name.stated_gender]
            self._favour(self.speaks, NARRATOR, odds.NARRATOR_AS_OTHER)
            self._favour(self.speaks, name, odds.VAGUE_IN_TAG if is_vague(name) else odds.CALLING_IN_TAG)
            self._favour(self.speaks, self._antecedent(self.index, tag.subject), odds.ANTECEDENT)
        for mention in self.scene.narration.mentions.between(tag.subject.end, tag.end)[:1]:
            self._favour(self.hears, mention.name, odds.NAMED_BESIDE_TAG)
            self._favour(self.speaks, mention.name, odds.SPEAKS_OWN_NAME)

    def weigh_action(self) -> None:
        """Whoever acts in a speech's paragraph is likely to make it, and whoever acts just below to hear it."""
        before, after = self.scene.actors[self.index][-1:], self.scene.actors[self.index + 1]
        if not self.utterance.tag:
            for actor in before:
                factor = odds.ACTS_IN_PARAGRAPH if actor.start >= self.opens else odds.ACTS_ABOVE
                self._credit(self.speaks, self.index, actor, factor)
            if after and after[0].start < self.closes:
                self._credit(self.speaks, self.index + 1, after[0], odds.ACTS_IN_PARAGRAPH)
        for actor in [actor for actor in after if self.closes <= actor.start < self.closes + 60][:1]:
            self._credit(self.hears, self.index + 1, actor, odds.ACTS_BELOW)

    def _credit(self, row: Array, gap: int, actor: Mention, factor: float) -> None:
        name = actor.name
        if name.kind == "pronoun" or is_vague(name):
            row *= np.maximum(self.fits[name.stated_gender], 1 / factor)
            self._favour(row, NARRATOR, 1 / factor)
            self._favour(row, self._antecedent(gap, actor), factor**0.7)
        else:
            self._favour(row, name, factor)

    def _antecedent(self, gap: int, mention: Mention) -> Name | None:
        """The last person of the right gender who acts, or failing that is named, in the narration before."""
        scene, gender = self.scene, mention.name.stated_gender
        start, end = scene.gaps[gap][0], min(scene.gaps[gap][1], mention.start)
        named = scene.narration.mentions.between(max(start, end - REACH), end)
        for earlier in reversed(named + scene.actors[gap]):
            person = scene.cast.get(earlier.name)
            if earlier.start >= end or not person or earlier.name == NARRATOR or is_vague(earlier.name):
                continue
            if gender is None or person.gender in (gender, None):
                return earlier.name
        return None

    def _favour(self, row: Array, name: Name | None, factor: float) -> None:
        if (column := self.scene.column(name)) is not None:
            row[column] *= factor
