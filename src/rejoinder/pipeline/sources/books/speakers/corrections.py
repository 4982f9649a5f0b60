"""What a person, or a model that they asked, says about a book's speakers."""

from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol, TypeVar

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.speakers.speech import Person, bearer, plain_name

Key = TypeVar("Key")
FIRST_PERSON = "I"  # among someone's names, it makes them the narrator throughout


class Spoken(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


@dataclass(frozen=True)
class Member:
    """One entry of a cast. Entries with one `name` are one person."""

    name: str
    gender: str | None = None  # F or M
    names: tuple[str, ...] = ()  # as the book spells them
    book: str | None = None  # None: every book


@dataclass(frozen=True)
class Amendment:
    """A new name or gender for whoever a book's cast calls `was`."""

    book: str
    was: str
    name: str
    gender: str | None = None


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
    amendments: tuple[Amendment, ...] = ()

    def __add__(self, later: "Corrections") -> "Corrections":
        return Corrections(
            self.members + later.members, self.credits + later.credits, self.amendments + later.amendments
        )

    def about(self, *book: str) -> "Corrections":
        """Those for a book that goes by any of these names. They no longer depend on its name."""
        members = (replace(one, book=None) for one in self.members if one.book is None or one.book in book)
        credits = (replace(one, book="") for one in self.credits if one.book in book)
        amendments = (replace(one, book="") for one in self.amendments if one.book in book)
        return Corrections(tuple(members), tuple(credits), tuple(amendments))

    @property
    def narrator(self) -> str | None:
        return next((one.name for one in reversed(self.members) if FIRST_PERSON in one.names), None)

    def recast(self, cast: Mapping[Key, Person], uses: Mapping[Key, int]) -> dict[Key, Person]:
        """A cast, which gives the bearer of each name in a book, as it is once corrected."""
        cast = self._regrouped(cast, uses) if self.members else dict(cast)
        for change in self.amendments:
            people = list(dict.fromkeys(cast.values()))
            if old := next((one for one in people if one.name == change.was), None):
                other = bearer(change.name, people, exactly=True) or old
                aliases = tuple(dict.fromkeys(other.aliases + old.aliases))
                new = Person(change.name, change.gender or other.gender or old.gender, aliases)
                cast = {key: new if person in (old, other) else person for key, person in cast.items()}
        return cast

    def _regrouped(self, cast: Mapping[Key, Person], uses: Mapping[Key, int]) -> dict[Key, Person]:
        """A name goes to the entry that lists it, or else with its bearer's commonest listed name."""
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
        self, book: Book, speeches: Sequence[Spoken], people: dict[Person, None]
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
        return owners | {plain_name(name): one.name for one in self.members for name in one.names}

    def _person(self, name: str, before: Mapping[Key, Person], uses: Mapping[Key, int]) -> Person:
        genders = Counter[str]()
        for key, person in before.items():
            genders.update({person.gender: 1 + uses.get(key, 0)} if person.gender else {})
        gender = self._gender(name) or max(genders, key=genders.__getitem__, default=None)
        return Person(name, gender, tuple(map(str, before)), any(one.is_heard for one in before.values()))

    def _gender(self, name: str) -> str | None:
        entries: list[Member | Amendment] = [*self.members, *self.amendments]
        return next((one.gender for one in reversed(entries) if one.name == name and one.gender), None)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
