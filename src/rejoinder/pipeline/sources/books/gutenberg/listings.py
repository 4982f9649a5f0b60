"""Project Gutenberg's catalogue, and the search of it."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, PositiveInt

from rejoinder.engine.settings import Names, Settings
from rejoinder.errors import RejoinderError

ROLE = re.compile(r"\[.*\]\s*$")  # after the name of an editor, translator or illustrator
YEARS = re.compile(r",[^,]*\d[^,]*$")
LONGEST_NAME = 60  # characters of a title that go into a file's name


@dataclass(frozen=True)
class Listing:
    number: int
    title: str
    authors: tuple[str, ...]
    languages: tuple[str, ...]
    subjects: tuple[str, ...]  # and bookshelves

    @property
    def file_name(self) -> str:
        title = "-".join(re.findall("[a-z0-9]+", _folded(self.title)))
        return f"{self.number}-{title[:LONGEST_NAME].strip('-') or 'book'}.txt"


class Wanted(Settings):
    """Which books"""

    number: tuple[PositiveInt, ...] = ()
    """A book's number at Project Gutenberg, such as 1661. It is fetched whatever else is asked for."""
    author: tuple[str, ...] = ()
    """Words of an author's name, in any order, such as "conan doyle"."""
    title: tuple[str, ...] = ()
    """Words of a title."""
    subject: tuple[str, ...] = ()
    """Words of a subject or bookshelf, such as "detective fiction"."""
    language: Names = ()
    """ISO 639 codes such as "en,fr", or "any". Without it, a search is for books in English."""
    limit: int | None = Field(None, ge=1)
    """Take at most this many books, lowest numbers first."""

    @property
    def is_search(self) -> bool:
        return bool(self.author or self.title or self.subject or self.language)

    def among(self, listings: Iterable[Listing]) -> list[Listing]:
        numbers = set(self.number)
        found = [one for one in listings if one.number in numbers or (self.is_search and self._fits(one))]
        if unknown := numbers - {one.number for one in found}:
            raise RejoinderError(
                f"The catalogue has no text numbered {', '.join(map(str, sorted(unknown)))}. "
                "Check the number, or search by --title. The catalogue is rebuilt weekly."
            )
        return sorted(found, key=lambda one: (one.number not in numbers, one.number))[: self.limit]

    def _fits(self, listing: Listing) -> bool:
        languages = {code.lower() for code in self.language} or {"en"}
        return (
            ("any" in languages or not languages.isdisjoint(listing.languages))
            and _holds(listing.authors, self.author)
            and _holds([listing.title], self.title)
            and _holds(listing.subjects, self.subject)
        )


def read_listings(path: Path, origin: str) -> Iterator[Listing]:
    """The texts in a catalogue, which is packed if its `origin` ends in .gz. Recordings are left out."""
    try:
        with (gzip.open if origin.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file, restval=""):
                if row["Type"] == "Text":
                    yield Listing(
                        int(row["Text#"]),
                        " ".join(row["Title"].split()),
                        tuple(YEARS.sub("", one) for one in _listed(row["Authors"]) if not ROLE.search(one)),
                        _listed(row["Language"]),
                        _listed(row["Subjects"]) + _listed(row["Bookshelves"]),
                    )
    except (KeyError, ValueError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error):
        raise RejoinderError(
            f"{origin} is not Project Gutenberg's catalogue, or is cut short. "
            "Give pg_catalog.csv or pg_catalog.csv.gz as --catalogue."
        ) from None


def _listed(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split(";"))))


def _holds(values: Iterable[str], queries: tuple[str, ...]) -> bool:
    """Whether one value has every word of one query, if there are any."""
    return not queries or any(
        (wanted := _terms(query)) and wanted <= _terms(value) for value in values for query in queries
    )


def _terms(text: str) -> set[str]:
    return set(re.findall(r"\w+", _folded(text)))


def _folded(text: str) -> str:
    """So that "bronte" finds Brontë."""
    return re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text.casefold()))
