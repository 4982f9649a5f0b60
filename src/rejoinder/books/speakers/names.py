"""Find where a book names people."""

import re
from bisect import bisect_left
from collections import Counter
from typing import Literal, NamedTuple

from rejoinder.books.speakers.lexicon import (
    ABBREVIATIONS,
    GIVEN_NAMES,
    NOT_NAMES,
    PERSON_NOUNS,
    RELATIONS,
    SPEECH_VERBS,
    SPELT_OUT,
    TITLES,
    any_of,
)

_SPACE = r"(?:[ \xa0]{1,3}|[ ]?\r?\n[ ]{0,8})"  # a line may wrap, but a name never crosses a blank line
_STOP = "|".join(rf"(?<=\b{word})" for word in sorted(ABBREVIATIONS))
_REST = rf"(?:['’][A-Z])?(?:[a-zß-ÿ][^\W\d_]{{0,24}}(?:-[^\W\d_]{{2,24}}){{0,2}}|(?<=M)(?=\.))(?:(?=\.)(?:{_STOP})\.)?"
_PARTICLE = rf"(?:(?:de|des|du|van|von|da|di|la|le){_SPACE})?"
CAPITALS = re.compile(rf"[A-ZÀ-Þ](?<!\w.){_REST}(?:{_SPACE}{_PARTICLE}[A-ZÀ-Þ]{_REST}){{0,5}}")
SAID_BEFORE = re.compile(rf"[,?!'\"’”—-]\s+{any_of(SPEECH_VERBS - {'told', 'called', 'put'})}\s+(?:the\s+)?$")
ACTS_AFTER = re.compile(
    rf"\s+(?:({any_of(SPEECH_VERBS)})|[a-z]{{3,}}ed\b|(?:took|sat|stood|shook|gave|came)\b)"
)
CALLED_AFTER = re.compile(r"[?!]|[.,]['\"’”]")


class Name(NamedTuple):
    """One way in which a book refers to someone."""

    words: tuple[str, ...]
    title: str = ""
    kind: Literal["name", "narrator", "description", "pronoun"] = "name"

    @property
    def stated_gender(self) -> str | None:
        """The gender that the words themselves give away."""
        if self.kind == "pronoun":
            return "F" if self == SHE else "M"
        if self.title:
            return TITLES[self.title]
        return (
            next(filter(None, map(PERSON_NOUNS.get, self.words)), None)
            if self.kind == "description"
            else None
        )

    @property
    def parts(self) -> set[str]:
        """Its words, and the pieces of those with hyphens."""
        return {*self.words, *(part for word in self.words for part in word.split("-") if part.istitle())}

    def __str__(self) -> str:
        title = f"{self.title}." if self.title in ABBREVIATIONS else self.title
        return " ".join(filter(None, (title, *self.words)))


NARRATOR = Name(("Narrator",), kind="narrator")
HE, SHE = Name(("he",), kind="pronoun"), Name(("she",), kind="pronoun")


class Mention(NamedTuple):
    start: int
    end: int
    name: Name


class Mentions:
    """Every place where a text names a person, in order."""

    def __init__(self, text: str) -> None:
        runs = [(found.start(), found[0]) for found in CAPITALS.finditer(text) if found[0] not in NOT_NAMES]
        common = set(text.split())
        known = _name_words(text, runs, common)
        parsed = {run: _parse(run, known, common) for run in {run for _, run in runs}}
        self.all = [
            Mention(start + found[0], start + len(run), found[1])
            for start, run in runs
            if (found := parsed[run])
        ]
        self._starts = [mention.start for mention in self.all]

    def between(self, start: int, end: int) -> list[Mention]:
        return self.all[bisect_left(self._starts, start) : bisect_left(self._starts, end)]


def _name_words(text: str, runs: list[tuple[int, str]], common: set[str]) -> set[str]:
    """The words that name people: those that follow a title, speak, or keep acting or being called."""
    known, acts = set[str](), Counter[str]()
    for start, run in runs:
        words = run.replace(".", " ").split()
        if words[-1] in known:
            continue
        titled = [index for index, word in enumerate(words[:-1]) if word in TITLES]
        rare = words[-1].lower() not in common
        if titled:
            known.update(words[titled[-1] + 1 :][:2])
        elif SAID_BEFORE.search(text, max(start - 24, 0), start):
            known.update(words)
        elif rare and words[-1] in GIVEN_NAMES:
            known.add(words[-1])
        elif act := ACTS_AFTER.match(text, start + len(run)):
            before = text[max(start - 6, 0) : start].rstrip()[-1:]
            if act[1] and before in "'\"’”" and not words[-1].endswith("ly"):
                known.add(words[-1])
            elif rare and not before.isalpha():
                acts[words[-1]] += 1
        elif rare and text[start - 2 : start - 1] == "," and CALLED_AFTER.match(text, start + len(run)):
            acts[words[-1]] += 1
    known |= {word for word, count in acts.items() if count >= 2}
    uses = Counter(run.rpartition(" ")[2] for _, run in runs)
    families = {
        f"{word}s" for word in known if uses[word] > uses[f"{word}s"]
    } - GIVEN_NAMES.keys()  # the Bennets
    return known - families - NOT_NAMES


def _parse(run: str, known: set[str], common: set[str]) -> tuple[int, Name] | None:
    """The name that ends a run of capitalised words, and where in the run it starts."""

    def belongs(word: str) -> bool:
        return word in known or word in TITLES or (word not in NOT_NAMES and word.lower() not in common)

    found = list(re.finditer(r"[^\s.]+", run))
    words = [word[0] for word in found]
    first = len(words)
    while first and (belongs(words[first - 1]) or words[first - 1].islower()):
        first -= 1
    titles = [index for index in range(first, len(words)) if words[index] in TITLES]
    if titles:
        title, rest = words[titles[-1]], words[titles[-1] + 1 :]
        if not rest and len(titles) > 1:  # Mr. King
            return found[titles[0]].start(), Name((title,), SPELT_OUT.get(words[-2], words[titles[-2]]))
        if known.isdisjoint(rest) if rest else title in ABBREVIATIONS:
            return None
        return found[titles[0]].start(), Name(tuple(rest), SPELT_OUT.get(title, title))
    if len(words) == first + 1 and words[first] in known and words[first].lower() in RELATIONS:  # the Voice
        return found[first].start(), Name(("the", words[first].lower()), kind="description")
    return None if known.isdisjoint(words[first:]) else (found[first].start(), Name(tuple(words[first:])))
