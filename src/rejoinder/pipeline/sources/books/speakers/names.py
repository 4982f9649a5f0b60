"""Find where a book names people."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cached_property
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from rejoinder.pipeline.sources.books.speakers.occurrence import occurring
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    ABBREVIATIONS,
    GIVEN_NAMES,
    NOT_NAMES,
    PAST_VERB,
    PERSON_NOUNS,
    PLACES,
    RELATIONS,
    SPEECH_VERBS,
    SPELT_OUT,
    TITLES,
    any_of,
)

_SPACE = r"(?:[ \xa0]{1,3}|[ ]?\r?\n[ ]{0,8})"  # a line may wrap, but a name never crosses a blank line
_STOP = "|".join(rf"(?<=\b{word})" for word in sorted(ABBREVIATIONS))
_LETTERS = r"[a-zß-ÿ][^\W\d_]{0,24}+(?:['’](?!ll|ve|re)[a-z]{2,9}|)(?:-[^\W\d_]{2,24}){0,2}+"
# Of a word, after its capital. "(?:x|)" is quicker than "(?:x)?".
_REST = rf"(?:['’][A-Z]|)(?:{_LETTERS}|(?<=M)(?=\.))(?:(?=\.)(?:{_STOP})\.|)"
_PARTICLE = rf"(?:(?:de|des|du|van|von|da|di|la|le){_SPACE}|)"
CAPITALS = re.compile(rf"[A-ZÀ-ÖØ-Þ](?<!\w.){_REST}(?:{_SPACE}{_PARTICLE}[A-ZÀ-ÖØ-Þ]{_REST}){{0,5}}+")
TOKEN = re.compile(r"[^\s.]+")
SAID_BEFORE = re.compile(rf"[,?!'\"’”—-]\s+{any_of(SPEECH_VERBS - {'told', 'called', 'put'})}\s+(?:the\s+)?$")
ACTS_AFTER = re.compile(rf"\s+(?:({any_of(SPEECH_VERBS)})|{PAST_VERB}|[a-z]{{3,}}s\b)")
IN_SENTENCE = re.compile(r"[a-z,;]\s+\Z")
CALLED_AFTER = re.compile(r"[?!]|[.,]['\"’”]")

Runs = dict[str, list[int]]  # each run of capitalised words, and the places where it starts


class Name(Struct, frozen=True, order=True, cache_hash=True, dict=True):
    """One way in which a book refers to someone."""

    words: tuple[str, ...]
    title: str = ""
    kind: Literal["name", "narrator", "description", "pronoun"] = "name"

    @cached_property
    def stated_gender(self) -> str | None:
        """The gender that the words themselves give away."""
        if self.kind == "pronoun":
            return "F" if self == SHE else "M"
        if self.title:
            return TITLES[self.title]
        nouns = self.words if self.kind == "description" or self.is_role else ()
        return next(filter(None, (PERSON_NOUNS.get(noun.lower()) for noun in nouns)), None)

    @property
    def is_role(self) -> bool:
        """Whether only a capital makes it a name: the Colonel, Papa."""
        if self.title:
            return not self.words
        return self.kind == "name" and not self.words[1:] and self.words[0].lower() in RELATIONS

    @cached_property
    def is_vague(self) -> bool:
        """Whether it may mean a new person in each scene, as "the girl" and "her father" do."""
        if self.kind != "description" or self.words[-1] not in RELATIONS or not self.words[1:]:
            return False
        if "-" in self.words[-2]:  # there is only one "red-haired girl"
            return False
        return not (self.words[0] == "my" and self.stated_gender)  # and a narrator has only one "my father"

    @property
    def parts(self) -> set[str]:
        """Its words, and the pieces of those with hyphens."""
        return {*self.words, *(part for word in self.words for part in word.split("-") if part.istitle())}

    def __str__(self) -> str:
        if self == Name((), "Dr"):
            return "Doctor"
        title = f"{self.title}." if self.title in ABBREVIATIONS else self.title
        return " ".join(filter(None, (title, *self.words)))


NARRATOR = Name(("Narrator",), kind="narrator")
HE, SHE = Name(("he",), kind="pronoun"), Name(("she",), kind="pronoun")


class Mention(Struct, frozen=True, order=True, gc=False):
    start: int
    end: int
    name: Name


class Mentions:
    """Every place where a text names a person, in order."""

    def __init__(self, text: str) -> None:
        runs: Runs = defaultdict(list)
        for found in CAPITALS.finditer(text):
            if (run := found[0]) not in NOT_NAMES:
                runs[run].append(found.start())
        common = occurring({word.lower() for run in (*runs, *GIVEN_NAMES) for word in _words(run)}, text)
        known = _name_words(text, runs, common)
        parts = known | _rare_words(text, runs, common)
        named: dict[int, tuple[int, Name]] = {}  # by its start, a mention's length and name
        for run, starts in runs.items():
            if parsed := _parse(run, known, parts):
                offset, name = parsed
                named |= dict.fromkeys([start + offset for start in starts], (len(run) - offset, name))
        self.keep([Mention(start, start + named[start][0], named[start][1]) for start in sorted(named)])

    def keep(self, mentions: list[Mention]) -> None:
        self.all, self._starts = mentions, [mention.start for mention in mentions]

    def between(self, start: int, end: int) -> list[Mention]:
        return self.all[bisect_left(self._starts, start) : bisect_left(self._starts, end)]


def _words(run: str) -> list[str]:
    return run.replace(".", " ").split()


def _name_words(text: str, runs: Runs, common: set[str]) -> set[str]:
    """The words that name people: those that follow a title, speak, or keep acting or being called."""
    known, acts, uses = set[str](), Counter[str](), Counter[str]()
    for run, starts in runs.items():
        uses[run.rpartition(" ")[2]] += len(starts)
        words = _words(run)
        if titled := [index for index, word in enumerate(words[:-1]) if word in TITLES]:
            known.update(words[titled[-1] + 1 :][:2])
            continue
        last = words[-1]
        rare = last.lower() not in common
        for start in starts:
            if known.issuperset(words):
                break
            if SAID_BEFORE.search(text, start - 24, start):
                known.update(words)
            elif rare and last in GIVEN_NAMES:
                known.add(last)
            elif act := ACTS_AFTER.match(text, start + len(run)):
                before = text[max(start - 6, 0) : start].rstrip()[-1:]
                if act[1] and before in "'\"’”" and not last.endswith("ly"):
                    known.add(last)
                elif rare and not before.isalpha():
                    acts[last] += 1
            elif rare and text[start - 2 : start - 1] == "," and CALLED_AFTER.match(text, start + len(run)):
                acts[last] += 1
    known |= {word for word, count in acts.items() if count >= 2}
    plurals = {f"{word}s" for word in known if uses[word] > uses[f"{word}s"]}  # the Bennets
    return known - (plurals - GIVEN_NAMES.keys()) - NOT_NAMES


def _rare_words(text: str, runs: Runs, common: set[str]) -> set[str]:
    """Words that may be part of a name. One that only ever opens a sentence is not: "Meanwhile Anna"."""
    rare = {word for word in GIVEN_NAMES if word.lower() not in common}
    for run, starts in runs.items():
        first, *rest = _words(run)
        rare.update(word for word in rest if word.lower() not in common)
        if first.lower() not in common and any(IN_SENTENCE.search(text, at - 3, at) for at in starts):
            rare.add(first)
    return rare - NOT_NAMES


def _parse(run: str, known: set[str], parts: set[str]) -> tuple[int, Name] | None:
    """The name that ends a run of capitalised words, and where in the run it starts."""

    def belongs(word: str) -> bool:
        return word in parts or word in TITLES or word.islower()

    *before, last = _words(run)
    is_place = last in PLACES and before and before[-1] not in TITLES and before[-1] not in GIVEN_NAMES
    if is_place or not belongs(last):
        return None
    tokens = list(takewhile(lambda token: belongs(token[0]), reversed(list(TOKEN.finditer(run)))))[::-1]
    # Words before a title are no part of the name, unless the title comes last: the Red Queen.
    first = next((index for index, token in enumerate(tokens[:-1]) if token[0] in TITLES), 0)
    name = _named([token[0] for token in tokens[first:]], known)
    return (tokens[first].start(), name) if name else None


def _named(words: list[str], known: set[str]) -> Name | None:
    titles = [index for index, word in enumerate(words[:-1]) if word in TITLES]
    if titles:
        title, rest = words[titles[-1]], tuple(words[titles[-1] + 1 :])
        return None if known.isdisjoint(rest) else Name(rest, SPELT_OUT.get(title, title))
    if len(words) == 1 and words[0] in TITLES:  # the Colonel
        return None if words[0] in ABBREVIATIONS else Name((), SPELT_OUT.get(words[0], words[0]))
    if known.isdisjoint(words):
        return None
    return Name(tuple(words))
