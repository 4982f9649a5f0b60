"""A scene as messages: who, where and with whom, and then the talk."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from rejoinder.pipeline.datasets.character.address import calls, is_apposition, kin_called
from rejoinder.pipeline.datasets.character.encounters import HEARD, Volley
from rejoinder.pipeline.datasets.character.identity import name_words, untitled
from rejoinder.pipeline.datasets.character.surroundings import ending, last_whereabouts, lead_in, place_of
from rejoinder.pipeline.datasets.character.telling import Telling
from rejoinder.pipeline.sources.books.conversations import Turn
from rejoinder.pipeline.sources.books.speakers.speech import Person
from rejoinder.rows.records import Json, Message

CUE = "[Start the scene.]"  # chat templates want the user first, so this stands in where nothing else can
NEAR = 2500  # characters before a scene in which the narration must name a partner
NAMED = 0.85  # the confidence that one of someone's speeches must reach, for the scene to name them
STRANGERS = {"F": "a woman", "M": "a man", None: "someone"}
VAGUE = re.compile(r"\b(?:first|second|third|fourth|last|latter|former|other|one|same|speaker|voice)$")
FEWEST_LAST_WORDS = 3


def listed(names: Iterable[str], joint: str = "and") -> str:
    *first, last = names
    return f"{', '.join(first)} {joint} {last}" if first else last


class Briefing:
    def __init__(self, telling: Telling, scene: list[Volley], name: str) -> None:
        self._telling, self._name, self._who = telling, name, scene[0].reply.speech.speaker
        self._scene = [replace(exchange, heard=_latest(exchange.heard)) for exchange in scene]
        self._start, self._is_shortened = self._scene[0].start, self._scene[0].heard != scene[0].heard
        self.place = place_of(telling, self._start)
        self._called = list(dict.fromkeys(call for one in scene for call in self._calls(one.reply)))
        self.partners = self._partners([turn for exchange in self._scene for turn in exchange.heard])

    def messages(self, work: str) -> list[Message]:
        """`work` is the book, in words that can follow "in"."""
        opening = self._scene[0]
        before = "" if self._is_shortened else lead_in(self._telling, opening.onset)
        lines = [
            f"You are {self._name}, in {work}." if work else f"You are {self._name}.",
            (title := self._telling.chapter_title(self._start)) and f"Chapter: {title}",
            f"Place: {self.place}." if self.place else self._earlier(before),
            *self._company(),
            self._so_far(before) if opening.heard else "",
        ]
        messages: list[Message] = [{"role": "system", "content": "\n".join(filter(None, lines))}]
        for exchange in self._scene:
            narrated: Message = {"role": "user", "content": f"*{before}*" if before else CUE}
            messages.append(self._heard(exchange.heard) if exchange.heard else narrated)
            messages.append(_message("assistant", exchange.reply, self._name))
        return messages

    def _calls(self, turn: Turn) -> list[str]:
        names = (found["name"] for found in calls(turn.content, self._telling.people))
        return [name for name in names if untitled(name) and self._bearer(name) is not self._who]

    def _bearer(self, name: str) -> Person | None:
        return self._telling.people.get(name_words(name))

    def _partners(self, heard: list[Turn]) -> dict[Person, str]:
        """A voice in doubt goes to the one sure partner it fits, or whoever is called, or stays nameless."""
        likely = {turn.speech.speaker for turn in heard if turn.speech.confidence >= NAMED}
        span = self._start - NEAR, self._scene[-1].reply.speech.end + NEAR // 10
        sure = {person for person in likely if self._telling.shows(person, *span)}
        people = dict.fromkeys(turn.speech.speaker for turn in heard)
        spare = [name for name in self._called if self._bearer(name) not in sure]
        labels: dict[Person, str] = {}
        for person in people:
            is_sure = person in sure or person in map(self._bearer, self._called)
            if is_sure and (name := self._telling.name(person, self._start)) and not VAGUE.search(name):
                labels[person] = name
        kin = {word for one in self._scene for word in kin_called(one.reply.content)}
        if len(people) == len(kin) == 1 and all(label.islower() for label in labels.values()):  # "the lady"
            return dict.fromkeys(people, f"{self._telling.name(self._who, self._start)}'s {kin.pop()}")
        doubtful = [person for person in people if person not in labels]
        genders = {person.gender for person in doubtful}
        alike = [label for person, label in labels.items() if genders <= {None, person.gender}]
        if len(alike) == 1 and not spare:
            label = alike[0]
        else:
            label = spare[0] if len(spare) == 1 else STRANGERS[genders.pop() if len(genders) == 1 else None]
        return {person: labels.get(person, label) for person in people}

    def _company(self) -> list[str]:
        """Every name by which the character calls someone is given here."""
        partners = self.partners or self._listener()
        roles = {label: list[str]() for label in partners.values()}
        others: list[str] = []
        for name in self._called:
            label = partners.get(self._bearer(name) or Person())
            if label and not set(name_words(name)) <= set(name_words(label)):
                roles[label].append(name)
            elif not label and name not in roles:
                others.append(name)
        played = [label + f" (called {' or '.join(also)})" * bool(also) for label, also in roles.items()]
        how = ", and puts the speaker’s name before each speech" * (len(played) > 1)
        return [
            f"The user plays {listed(played)}{how}." if played else "The user sets the scene.",
            f"Also present or spoken of: {listed(others)}." if others else "",
        ]

    def _listener(self) -> dict[Person, str]:
        """Where nobody else speaks, the one person whom the character calls by name."""
        found = calls(self._scene[0].reply.content, self._telling.people)
        names = [call["name"] for call in found if call["name"] in self._called and not is_apposition(call)]
        if len({self._bearer(name) or name for name in names}) != 1:
            return {}
        return {self._bearer(names[0]) or Person(): names[0]}

    def _earlier(self, before: str) -> str:
        told = last_whereabouts(self._telling, self._scene[0].onset)
        return "" if told in before else f"Earlier: {told}"

    def _so_far(self, before: str) -> str:
        if before:
            return f"Just before: {before}"
        last = self._telling.speech_before(self._start)
        if not last or self._is_shortened:
            return "The talk is under way." * self._is_shortened
        spoken = (self._telling.book.clean(p.start, p.end) for p in last.parts if p.kind == "speech")
        words = ending(" ".join(spoken)).rstrip(",; ")
        is_telling = len(words.split()) >= FEWEST_LAST_WORDS
        return "The talk is under way." + f" The last words were: “{words}”" * is_telling

    def _heard(self, turns: list[Turn]) -> Message:
        labels = [self.partners[turn.speech.speaker] for turn in turns]
        is_crowd = len(set(self.partners.values())) > 1
        said = [
            f"{label[0].upper()}{label[1:]}: " * (is_crowd and label != last) + turn.content
            for last, label, turn in zip(["", *labels], labels, turns, strict=False)
        ]
        speech = replace(
            turns[0].speech,
            end=turns[-1].speech.end,
            speaker=turns[0].speech.speaker if len(set(labels)) == 1 else Person(),
            confidence=min(turn.speech.confidence for turn in turns),
        )
        return _message("user", Turn(speech, "\n\n".join(said)), listed(dict.fromkeys(labels)))


def _latest(heard: list[Turn]) -> list[Turn]:
    """Of a long story or a long talk among the others, the end that the character answers."""
    kept, room = list[Turn](), HEARD
    for turn in reversed(heard):
        if len(turn.content) > room:
            return kept or [replace(turn, content=ending(turn.content, HEARD // 2))]
        kept.insert(0, turn)
        room -= len(turn.content)
    return kept


def _message(role: str, turn: Turn, name: str) -> Message:
    speech = turn.speech
    message: Json = {"role": role, "content": turn.content, "name": name, "gender": speech.speaker.gender}
    message |= {"start": speech.start, "end": speech.end, "confidence": round(speech.confidence, 3)}
    return cast(Message, {key: value for key, value in message.items() if value is not None})
