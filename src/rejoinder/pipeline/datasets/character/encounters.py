"""Cut a book's talk into the scenes of one character."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from pydantic import Field

from rejoinder.measures.screening.slurs import SlurSettings
from rejoinder.pipeline.datasets.character.gestures import in_third_person, with_own_actions, words_said
from rejoinder.pipeline.datasets.character.surroundings import lead_in
from rejoinder.pipeline.datasets.character.telling import Telling
from rejoinder.pipeline.sources.books.book import DAMAGED
from rejoinder.pipeline.sources.books.conversations import Turn, turns_of
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech

MAX_GAP = 600  # characters of narration within a scene
PAUSE = 250  # and within one turn of the character's, who has by then moved on to something else
SURE = 0.9  # of two speakers, for their speeches to be one talk though the link between them is in doubt
OTHERS_LEAST = 0.3  # below this, what seems another's speech may well be the character's
PRESENCE = 12_000  # characters before a speech in which the narration must name the character
HEARD = 2000  # characters of the others' talk that come before one reply
LONE_WORDS = 20  # in a speech that is worth a scene though nobody else speaks
FEWEST_WORDS = 6  # that the character says in a whole scene
READ_OUT = re.compile(r"\b(?:read|ran (?:thus|as|in)|wrote|letter|note|telegram)\b[^.!?]{0,80}:[\s—-]*$")


@dataclass(frozen=True)
class Volley:
    """What the others say, which at the opening of a scene may be nothing, and the character's reply."""

    heard: list[Turn]
    reply: Turn

    @property
    def start(self) -> int:
        return [*self.heard, self.reply][0].speech.start

    @property
    def onset(self) -> int:
        """An action may come before the first words."""
        return min(self.start, [*self.heard, self.reply][0].speech.parts[0].start)

    @property
    def size(self) -> int:
        return min(sum(len(turn.content) for turn in self.heard), HEARD) + len(self.reply.content)


@dataclass(frozen=True)
class Unused:
    turn: Turn
    reason: str


class Staging(SlurSettings):
    """Scenes"""

    actions: bool = False
    """Add what each speaker does, from the narration, as *actions* in the third person."""
    min_confidence: float = Field(0.8, ge=0, le=1)
    """Leave out a speech that is less surely the character's than this."""
    scene_chars: int = Field(6000, ge=200)
    """A longer talk goes on in a new row. A longer speech is left out."""

    def scenes(
        self, telling: Telling, speeches: list[Speech], who: Person
    ) -> Iterator[list[Volley] | Unused]:
        """Each of the character's turns is in one scene, or else unused."""
        if self.actions:
            speeches = [with_own_actions(telling, speech) for speech in speeches]
        for talk in turns_of(telling.book, _linked(telling, speeches, who), MAX_GAP):
            turns = [in_third_person(telling, turn) for turn in talk] if self.actions else talk
            for fault, run in groupby(turns, lambda turn: self._fault(telling, turn, who)):
                if fault:
                    yield from (Unused(turn, fault) for turn in run if turn.speech.speaker is who)
                else:
                    yield from self._divided(telling, list(_exchanges(list(run), who)))

    def has_slur(self, text: str) -> bool:
        return bool(self.slur_in({"id": "", "content": text}))

    def _fault(self, telling: Telling, turn: Turn, who: Person) -> str | None:
        speech = turn.speech
        if telling.book.damage(turn.content) > DAMAGED:
            return "damaged"
        if self.has_slur(turn.content):
            return "slur"
        if speech.speaker is not who:
            is_doubtful = speech.speaker.name and speech.confidence < min(OTHERS_LEAST, self.min_confidence)
            return "low_confidence" if is_doubtful else None
        if len(turn.content) > self.scene_chars:
            return "too_long"
        is_there = speech.confidence == 1 or telling.shows(
            who, speech.start - PRESENCE, speech.end + PRESENCE // 4
        )
        is_sure = speech.confidence >= self.min_confidence and (is_there or not self.min_confidence)
        return None if is_sure else "low_confidence"

    def _divided(self, telling: Telling, exchanges: list[Volley]) -> Iterator[list[Volley] | Unused]:
        if exchanges and not exchanges[0].heard:
            opening = exchanges[0]
            if not exchanges[1:] and words_said(opening.reply.content) < LONE_WORDS:
                yield Unused(exchanges.pop(0).reply, "unanswered")
            elif telling.speech_before(opening.start) and not lead_in(telling, opening.start):
                yield Unused(exchanges.pop(0).reply, "answers_a_gap")
        if sum(words_said(exchange.reply.content) for exchange in exchanges) < FEWEST_WORDS:
            yield from (Unused(exchange.reply, "too_short") for exchange in exchanges)
            return
        left = sum(exchange.size for exchange in exchanges)
        scene, size = list[Volley](), 0
        even = left / (left // self.scene_chars + 1)  # so that the last row is no scrap
        for exchange in exchanges:
            if scene and (size >= even or size + exchange.size > self.scene_chars):
                yield scene
                scene, size = [], 0
            scene.append(exchange)
            size += exchange.size
        yield from [scene] * bool(scene)


def _linked(telling: Telling, speeches: list[Speech], who: Person) -> list[Speech]:
    """A scene needs only to know who speaks, and so lasts through a change of partner."""
    if telling.book.form == "play":
        return speeches
    linked = speeches[:1]
    for last, speech in pairwise(speeches):
        between = telling.book.text[last.end : speech.start]
        if READ_OUT.search(between[-200:]):
            speech = replace(speech, confidence=0)
        is_resumed = speech.speaker is last.speaker is who and len(between) > PAUSE
        if is_resumed or telling.section_start(speech.start) > last.start:
            speech = replace(speech, follows=0)
        elif min(last.confidence, speech.confidence) >= SURE and speech.follows > 0:
            speech = replace(speech, follows=1)
        linked.append(speech)
    return linked


def _exchanges(turns: list[Turn], who: Person) -> Iterator[Volley]:
    heard: list[Turn] = []
    for turn in turns:
        if turn.speech.speaker is who:
            yield Volley(heard, turn)
            heard = []
        else:
            heard.append(turn)
