"""Sentences of a book that are about a character, whether the narrator, another or they themselves say so."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rejoinder.pipeline.datasets.character.identity import name_words, names_of_their_own, untitled
from rejoinder.pipeline.datasets.character.telling import WHOLE, Telling, sentences
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.vocabulary import GIVEN_NAMES, PERSON_NOUNS, TITLES, any_of

EARLY = 70  # characters into a sentence
SURE = 0.9  # of a speaker, for their words to be quoted as theirs
LEANS_BACK = re.compile(r"(?:But|And|Yet|So|For|Then|Now|Still|Besides|However|Well|No|Yes|Oh|Why)\b[,;!]? ")
OF_ONESELF = re.compile(
    r"(?:[^,;]{0,30}, )?(?:I (?:am|was|have (?:an?|always|never|no)|always|never|love|like|hate|dislike"
    r"|prefer"
    r"|dearly|used to|cannot bear)|[Mm]y (?:\w+ )?(?:name|mind|nature|temper|courage|life|profession"
    r"|habits?|\w+ always)|It (?:is|was) (?:always )?my)\b"
)
OF_OTHERS = re.compile(r"(?i)\b(?:he|him|his|she|her|they|them|their|you|your)\b")
DESCRIBED = re.compile(
    rf"\b(?i:the|his|her|my|our|that|this|whose|['’]s) (?:[a-z-]+ )?({any_of(PERSON_NOUNS)})"
)
ABOUT_A_THING = re.compile(r"^(?:It|There|This|That|Here|Partly)\b|\bw(?:as|ere) |;")
ONLOOKING = re.compile(
    r",? (?:\w+ ){0,2}(?:thought|saw|seen|found|fancied|observed|noticed|admired|understood|heard|looked at"
    r"|struck)\b"
)
CAPITALS = re.compile(r"[A-Z][\w-]+\.?(?: [A-Z][\w-]+)*")
PRONOUNS = {"F": ("She", "her", "Her"), "M": ("He", "him", "His")}


class Remark(NamedTuple):
    at: int
    text: str
    by: str | None  # who says it, unless a narrator who is nobody in the story
    unnamed: str  # with a pronoun for the name, which would outweigh all else for an encoder
    others: int = 0  # further people in it, of whom it may really tell


class Remarks:
    def __init__(self, telling: Telling, who: Person) -> None:
        self._telling, self._who, self._short = telling, who, telling.name(who, 0) or ""
        self._he, him, self._his = PRONOUNS[who.gender or "M"]
        self._pronoun = re.compile(rf"(?i)\b(?:{self._he}|{him}|{self._his})\b")
        own = (name for name in names_of_their_own(who) if set(untitled(name)) & set(untitled(self._short)))
        names = {self._short, *own}
        bare = "".join(rf"(?<!{title} )" for title in (r"Mr\.", r"Mrs\.", "Miss", "Lady", "Sir"))
        either = "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))
        self._name = re.compile(rf"{bare}\b(?:{either})\b(?! [A-Z])(['’]s)?")

    def narrated(self) -> Iterator[Remark]:
        """A pronoun stands for the character from where they are named until someone like them comes up."""
        whole = self._telling.narration(0, len(self._telling.book.text))
        whole = (sentence for sentence in whole if self._telling.is_story(sentence.paragraph))
        for at, paragraph in groupby(whole, lambda sentence: sentence.paragraph):
            narrator, is_about = self._telling.narrator(at), False
            by = self._telling.name(narrator, at) if narrator else None
            for text in (_standing_alone(sentence.text) for sentence in paragraph):
                if narrator is self._who:
                    yield from self._own(at, text, by)
                    continue
                is_named = bool(self._name.search(text))
                if not (is_named or is_about):
                    continue
                others = self._others(text)
                is_about = bool(self._who.gender) and self._who.gender not in others
                if WHOLE.fullmatch(text) and (is_named or is_about) and self._is_topic(text, is_named):
                    yield Remark(at, self._named(text, is_named), by, self._unnamed(text), len(others))

    def spoken(self, speeches: list[Speech]) -> Iterator[Remark]:
        for speech in (one for one in speeches if one.confidence >= SURE):
            parts = (self._telling.book.clean(p.start, p.end) for p in speech.parts if p.kind == "speech")
            at, by = speech.start, self._telling.name(speech.speaker, speech.start)
            for text in (_standing_alone(sentence) for part in parts for sentence in sentences(part)):
                if speech.speaker is self._who:
                    yield from self._own(at, text, by)
                elif (
                    (found := self._name.match(text))
                    and text[found.end() :][:1] == " "
                    and WHOLE.fullmatch(text)
                ):
                    yield Remark(at, text, by, self._unnamed(text), len(self._others(text)))

    def _own(self, at: int, text: str, by: str | None) -> Iterator[Remark]:
        if OF_ONESELF.match(text) and WHOLE.fullmatch(text) and not self._others(text):
            yield Remark(at, text, by, text, len(OF_OTHERS.findall(text)))

    def _is_topic(self, text: str, is_named: bool) -> bool:
        """Whether they come early in a sentence, before anyone else, and as more than an onlooker."""
        found = (self._name if is_named else self._pronoun).search(text)
        if not found or found.start() > EARLY or ONLOOKING.match(text, found.end()):
            return False
        before = text[: found.start()]
        return not (self._others(before) or OF_OTHERS.search(before) or ABOUT_A_THING.search(before))

    def _others(self, text: str) -> list[str | None]:
        """The gender of each other person in a sentence."""
        text = self._name.sub("", re.sub(r"\b[Mm]y (?:friend|companion)\b", "", text))
        genders = [PERSON_NOUNS[noun] for noun in DESCRIBED.findall(text)]
        for name in CAPITALS.findall(text):
            person, words = self._telling.people.get(name_words(name)), name.replace(".", "").split()
            stated = [table[word] for word in words for table in (TITLES, GIVEN_NAMES) if word in table]
            genders += stated[:1] or [person.gender or self._who.gender] if person else stated[:1]
        return genders

    def _named(self, text: str, is_named: bool) -> str:
        found = None if is_named else re.match(rf"({self._he}|{self._his}) ", text)
        return (
            _capital(self._short) + "’s" * (found[1] == self._his) + text[found.end(1) :] if found else text
        )

    def _unnamed(self, text: str) -> str:
        return self._name.sub(lambda found: self._his if found[1] else self._he, text)


def _standing_alone(text: str) -> str:
    found = LEANS_BACK.match(text)
    return _capital(text[found.end() :]) if found else text


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
