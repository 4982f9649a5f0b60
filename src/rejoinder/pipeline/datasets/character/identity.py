"""Find the one person whom a name means, in each of several books."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.vocabulary import GIVEN_NAMES, TITLES

DWARFS = 10  # someone who speaks this many times as often as a namesake is the one who is meant
LISTED = 25  # people in an error
USUAL = 3  # uses of a full name, before it is taken for more than a misreading
_TITLES = {title.casefold() for title in TITLES}

Words = tuple[str, ...]


def name_words(name: str) -> Words:
    return tuple(re.findall(r"[^\s.]+", name.casefold().replace("’", "'").removeprefix("the ")))


def untitled(name: str) -> Words:
    return tuple(word for word in name_words(name) if word not in _TITLES)


def names_of_their_own(person: Person) -> list[str]:
    """Their name first. A full name with no word in common with the others is likely to be a stranger's."""
    names = [person.name, *(name for name in person.aliases if name != person.name)] if person.name else []
    own = _linked(names[:1], names)
    full = [name for name in names if name not in own and name[:1].isupper() and untitled(name)[1:]]
    strangers = _linked(full, names) if any(untitled(name) for name in own if name[:1].isupper()) else set()
    return [name for name in names if name not in strangers]


def _linked(some: list[str], names: list[str]) -> set[str]:
    found = set(some)
    while True:
        known = {word for name in found for word in untitled(name)}
        if not (more := {name for name in names if known.intersection(untitled(name))} - found):
            return found
        found |= more


@dataclass(frozen=True)
class Billing:
    """One speaker of one book."""

    book: str
    author: str
    name: str
    gender: str | None
    uses: dict[str, int]  # of each of their own names, in the text
    aliases: tuple[str, ...]  # every name that the cast gives them
    speeches: int

    @property
    def full_names(self) -> set[Words]:
        return {words for name in self.uses if name[:1].isupper() and (words := untitled(name))[1:]}

    def may_be(self, other: "Billing") -> bool:
        if self.book == other.book or {self.gender, other.gender} == {"F", "M"}:
            return False
        if self.full_names and other.full_names:
            return not self.full_names.isdisjoint(other.full_names)
        return len({name_words(one.author)[-1] for one in (self, other) if name_words(one.author)}) < 2


def billings(book: str, author: str, text: str, speeches: Iterable[Speech]) -> list[Billing]:
    counts = Counter(speech.speaker for speech in speeches if speech.speaker.name)
    flat = " ".join(text.split())
    return [
        Billing(
            book,
            author,
            str(person.name),
            person.gender,
            {name: flat.count(name) for name in names_of_their_own(person)},
            person.aliases,
            count,
        )
        for person, count in counts.most_common()
    ]


@dataclass(frozen=True)
class Identity:
    name: str  # as the rows and the card give it
    in_book: dict[str, str]  # what the cast of each book calls them


def identify(name: str, casts: Sequence[Sequence[Billing]]) -> Identity:
    """Raises, with the cast and how much each speaks, if the name is nobody's or several people's."""
    everyone = [one for cast in casts for one in cast]
    people: list[list[Billing]] = []  # each as their billings
    bearers = [one for cast in casts for one in _bearers(name, cast)]
    bearers = bearers or [one for one in everyone if _is_short_for(one, name)]
    for one in sorted(bearers, key=lambda one: -one.speeches):
        same = next((person for person in people if all(map(one.may_be, person))), None)
        if same is None:
            people.append(same := [])
        same.append(one)
    if not everyone:
        raise RejoinderError(
            "No speaker has a name in these books. Speakers are found only in English prose and in plays. "
            "`rejoinder quotes` shows what was read."
        )
    if not people:
        raise RejoinderError(f'Nobody called "{name}" speaks in these books.{_listing(everyone)}')
    chief, *others = sorted(people, key=_speeches, reverse=True)
    if rivals := [person for person in others if DWARFS * _speeches(person) > _speeches(chief)]:
        meant = [one for person in (chief, *rivals) for one in person]
        raise RejoinderError(f'"{name}" may mean more than one person.{_listing(meant)}')
    for cast in casts:  # "Sherlock" is only "Holmes" in another book
        known = {name_words(one.name) for one in chief}
        chief += [one for one in cast if name_words(one.name) in known and all(map(one.may_be, chief))][:1]
    return Identity(_display(name, chief), {one.book: one.name for one in chief})


def _speeches(person: list[Billing]) -> int:
    return sum(one.speeches for one in person)


def _bearers(name: str, cast: Sequence[Billing]) -> list[Billing]:
    """Those of one book who have the best claim to a name."""
    words = name_words(name)
    spelt = [one for one in cast if set(words) <= {word for own in one.uses for word in name_words(own)}]
    most = max((one.speeches for one in spelt), default=0)
    chief = [one for one in spelt if DWARFS * one.speeches >= most]
    claims = (
        [one for one in chief if name_words(one.name) == words],
        [one for one in spelt if (words[1:] or not untitled(name)) and words in map(name_words, one.uses)],
        [one for one in chief if words in map(name_words, one.uses)],
        spelt,
        [one for one in cast if words in map(name_words, one.aliases)],
    )
    return next(filter(None, claims), []) if words else []


def _is_short_for(one: Billing, name: str) -> bool:
    """The book may never give the whole of a name: its Watson is John Watson, but not Mary Watson."""
    words = set(name_words(name))
    stated = {(TITLES | GIVEN_NAMES).get(word.title()) for word in name_words(name)[:1]}
    is_part = any(set(name_words(own)) < words for own in one.uses)
    return (
        is_part
        and all(set(full) <= words for full in one.full_names)
        and not {"F", "M"} <= {*stated, one.gender}
    )


def _display(name: str, person: list[Billing]) -> str:
    """The name that was asked for, as the books spell it, and in full if they often give it so."""
    uses = sum((Counter(one.uses) for one in person), Counter[str]())
    words, common = name_words(name), [own for own, count in uses.most_common() if count >= USUAL]
    fuller = (own for own in common if not words[1:] and name_words(own) == untitled(own))
    full = (own for own in fuller if own[0].isupper() and set(words) < set(name_words(own)))
    spelt = (own for own in [*uses, *(one.name for one in person)] if name_words(own) == words)
    return next(full, None) or next(spelt, " ".join(name.split()))


def _listing(people: list[Billing]) -> str:
    several = len({one.book for one in people}) > 1
    lines = []
    for one in sorted(people, key=lambda one: -one.speeches)[:LISTED]:
        others = sorted(set(one.uses) - {one.name}, key=lambda name: (-one.uses[name], name))[:3]
        also = f" ({', '.join(others)})" * bool(others)
        lines.append(f"{one.speeches:>8,}  {one.name}{also}" + f", in {one.book}" * several)
    lines += [f"{'':10}and {len(people) - LISTED:,} more"] * (len(people) > LISTED)
    advice = "Give one of these names. If someone is wrong, correct what `rejoinder cast` writes, for --cast."
    return "\n".join(["", "", "   lines  speaker", *lines, "", advice])
