"""What attribution gives: speeches, each with the person who makes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from rejoinder.pipeline.sources.books.book import Part
from rejoinder.pipeline.sources.books.speakers.vocabulary import GIVEN_NAMES, MATRONS_TITLES, TITLES


@dataclass(frozen=True, eq=False)
class Person:
    """One member of a cast. Someone whom the book leaves unnamed is still told apart from the others."""

    name: str | None = None
    gender: str | None = None  # F or M
    aliases: tuple[str, ...] = ()
    is_heard: bool = True  # some tag names them, or someone addresses them; otherwise they may be a town

    @cached_property
    def is_elder(self) -> bool | None:
        """Whether their names suit a parent or a child, if they show it."""
        firsts = [alias.split()[0].rstrip(".") for alias in (self.name, *self.aliases) if alias]
        if not firsts or firsts[0].islower() or not self.gender:
            return None
        if self.gender == "F":
            return not MATRONS_TITLES.isdisjoint(firsts)
        return False if firsts[0] in GIVEN_NAMES or "Master" in firsts else firsts[0] in TITLES or None


def bearer(name: str, people: Sequence[Person], exactly: bool = False) -> Person | None:
    """The first person who goes by a name, or failing that by a fuller one: Sherlock is Sherlock Holmes."""
    words = plain_name(name)
    names = [(one, plain_name(alias)) for one in people for alias in (one.name or "", *one.aliases)]
    exact = (person for person, alias in names if alias == words)
    fuller = (person for person, alias in names if not exactly and set(words) < set(alias))
    return next(chain(exact, fuller), None) if words else None


def plain_name(name: str) -> tuple[str, ...]:
    return tuple(name.casefold().replace(".", " ").replace("’", "'").split())


@dataclass(slots=True)
class Speech:
    """What one person says at a stretch, however often a tag interrupts it."""

    start: int
    end: int
    parts: tuple[Part, ...]  # the words, and as directions the speaker's actions around them
    speaker: Person
    confidence: float  # the chance that the speaker is right
    follows: float  # the chance that it carries on from the speech before, as a reply or in the same voice
    steady: float = 1  # the chance that it is between the same two people as the speech before
    narrator: Person | None = None  # who "I" is in the narration around it
