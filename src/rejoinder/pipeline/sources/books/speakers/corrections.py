"""What a person, or a model that they asked, says about a book's speakers."""

from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Protocol, TypeVar

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.speakers.speech import Person, bearer, plain_name

Key = TypeVar("Key")
FIRST_PERSON = "I"  # among someone's names, it makes them the narrator throughout


class Stretch(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


@dataclass(frozen=True)
class Member:
    """One entry of a cast. Entries with one `name` are one person."""

    name: str
    gender: Literal["F", "M"] | None = None
    names: tuple[str, ...] = ()  # as the book spells them
    book: str | None = None  # None: every book
    is_renaming: bool = False  # whether `names` are what earlier entries call people, whose own names follow


@dataclass(frozen=True)
class Credit:
    """Who makes the speech that covers `start`, and any further ones before `end`."""

    book: str
    start: int
    speaker: str
    end: int | None = None
    opens: str = ""  # its first words, by which another edition is noticed
    by: str | None = None  # the model that said so, which may be wrong


@dataclass(frozen=True)
class Corrections:
    """Where two disagree, the later one holds."""

    members: tuple[Member, ...] = ()
    credits: tuple[Credit, ...] = ()

    def __add__(self, later: "Corrections") -> "Corrections":
        return Corrections(self.members + later.members, self.credits + later.credits)

    def about(self, *book: str) -> "Corrections":
        """Those for a book that goes by any of these names. They no longer depend on its name."""
        members = (replace(one, book=None) for one in self.members if one.book is None or one.book in book)
        credits = (replace(one, book="") for one in self.credits if one.book in book)
        return Corrections(tuple(members), tuple(credits))

    @property
    def narrator(self) -> str | None:
        return next((one.name for one in reversed(self.members) if FIRST_PERSON in one.names), None)

    def recast(self, cast: Mapping[Key, Person], uses: Mapping[Key, int]) -> dict[Key, Person]:
        """A name goes to the entry that lists it, or else with its bearer's commonest listed name."""
        if not self.members:
            return dict(cast)
        owners = self._owners()
        listed = {key: owner for key in cast if (owner := owners.get(plain_name(str(key))))}
        by_use = sorted(listed, key=lambda key: uses.get(key, 0))
        usual = {cast[key]: listed[key] for key in by_use}
        names: dict[str, list[Key]] = {}
        for key, person in cast.items():
            if owner := listed.get(key) or usual.get(person):
                names.setdefault(owner, []).append(key)
        people = {
            name: self._person(name, {key: cast[key] for key in keys}, uses) for name, keys in names.items()
        }
        return {**cast, **{key: people[name] for name, keys in names.items() for key in keys}}

    def called(self, name: str, people: dict[Person, None]) -> Person:
        """Whoever goes by a name, or else someone new, who joins the people."""
        name = self._owners().get(plain_name(name), name)
        person = next((one for one in people if one.name == name), None) or bearer(name, list(people), True)
        people.setdefault(person := person or Person(name, self._gender(name)))
        return person

    def placed(
        self, book: Book, speeches: Sequence[Stretch], people: dict[Person, None]
    ) -> dict[int, tuple[Person, bool]]:
        """The speaker of each credited speech, by its index, and whether a person said so."""
        found: dict[int, tuple[Person, bool]] = {}
        called = cache(lambda name: self.called(name, people))
        for credit in sorted(self.credits, key=lambda credit: credit.by is None):
            first = bisect(speeches, credit.start, key=lambda speech: speech.end)
            last = bisect_left(speeches, credit.end or credit.start + 1, key=lambda speech: speech.start)
            if first < last and _letters(credit.opens) in _letters(
                book.clean(speeches[first].start, speeches[first].end)
            ):
                found |= dict.fromkeys(range(first, last), (called(credit.speaker), credit.by is None))
        return found

    def _owners(self) -> dict[tuple[str, ...], str]:
        owners = {plain_name(one.name): one.name for one in self.members}
        for one in self.members:
            taken = set(map(plain_name, one.names))
            if taken and one.is_renaming:
                owners |= {name: one.name for name, owner in owners.items() if plain_name(owner) in taken}
            owners |= dict.fromkeys(taken, one.name)
        return owners

    def _person(self, name: str, before: Mapping[Key, Person], uses: Mapping[Key, int]) -> Person:
        genders = Counter[str]()
        for key, person in before.items():
            genders.update({person.gender: 1 + uses.get(key, 0)} if person.gender else {})
        gender = self._gender(name) or max(genders, key=genders.__getitem__, default=None)
        return Person(name, gender, tuple(map(str, before)), any(one.is_heard for one in before.values()))

    def _gender(self, name: str) -> str | None:
        return next((one.gender for one in reversed(self.members) if one.name == name and one.gender), None)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
