"""Fill a folder with the books that are wanted."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from rejoinder.engine.keys import digest
from rejoinder.engine.settings import Settings
from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import TooLarge
from rejoinder.formats.remote import is_remote, public
from rejoinder.formats.writer import atomic
from rejoinder.pipeline.sources.books.gutenberg.listings import Listing, Wanted, read_listings
from rejoinder.pipeline.sources.books.gutenberg.mirror import Downloader, paths_of

MAIN_SITE, USUAL_MIRROR = "https://www.gutenberg.org", "https://gutenberg.pglaf.org"
CATALOGUE = "cache/epub/feeds/pg_catalog.csv.gz"  # which the main site lets programs fetch
WEEK = 7 * 24 * 3600  # the catalogue is rebuilt so often
NUMBERED = re.compile(r"(?:pg)?(\d+)(?:-.*)?\.(?:txt|epub)(?:\.gz)?")
COPYRIGHTED = re.compile(rb"copyrighted\s+project\s+gutenberg", re.IGNORECASE)
HEADER = 4000  # bytes


@dataclass(frozen=True)
class Fetched:
    listing: Listing
    outcome: Literal["fetched", "already there", "not on the mirror", "too large"]
    in_copyright: bool = False


class Fetch(Settings):
    """Fetch books from a mirror of Project Gutenberg, chosen from its catalogue."""

    wanted: Wanted

    mirror: str = USUAL_MIRROR
    """The mirror's base URL. Project Gutenberg lists them in MIRRORS.ALL."""
    catalogue: str | None = None
    """A file or URL of pg_catalog.csv. By default it comes from the main site, or from your --mirror."""
    pause: float = Field(2, ge=0)
    """Seconds between requests. Lower it only for a mirror of your own."""

    @field_validator("mirror")
    @classmethod
    def _is_a_mirror(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"give a URL such as {USUAL_MIRROR}")
        if parts.hostname.rstrip(".").removeprefix("www.") == "gutenberg.org":
            raise ValueError(f"the main site blocks programs. Give a mirror from {MAIN_SITE}/MIRRORS.ALL")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _wants_something(self) -> Self:
        if not (self.wanted.number or self.wanted.is_search):
            raise ValueError("Say which books: give numbers, or --author, --title, --subject or --language")
        return self

    def find(self, state: str | os.PathLike[str] = ".rejoinder") -> list[Listing]:
        """The books that are wanted. A catalogue that is downloaded stays in `state` for a week."""
        site = MAIN_SITE if self.mirror == USUAL_MIRROR else self.mirror
        origin = self.catalogue or f"{site}/{CATALOGUE}"
        path = self._copy_of(origin, Path(state)) if is_remote(origin) else Path(origin).expanduser()
        try:
            listings = list(read_listings(path, public(origin)))
        except RejoinderError:
            if is_remote(origin):
                path.unlink()
            raise
        if not (found := self.wanted.among(listings)):
            raise RejoinderError(
                "No book in the catalogue fits. Every word must occur whole: try fewer, or --language any."
            )
        return found

    def download(self, listings: list[Listing], folder: str | os.PathLike[str]) -> Iterator[Fetched]:
        """Each book as it arrives. A file that starts with a book's number is taken to be that book."""
        target = Path(folder).expanduser()
        if target.is_file():
            raise RejoinderError(f"{target} is a file, and this writes a folder. Give another name with -o.")
        there = {int(found[1]) for path in target.glob("*") if (found := NUMBERED.fullmatch(path.name))}
        with closing(Downloader(self.pause)) as downloader:
            for listing in listings:
                is_there = listing.number in there
                yield (
                    Fetched(listing, "already there") if is_there else self._one(listing, target, downloader)
                )

    def _one(self, listing: Listing, folder: Path, downloader: Downloader) -> Fetched:
        bodies = (downloader.get(f"{self.mirror}/{path}") for path in paths_of(listing.number))
        try:
            body = next(filter(None, bodies), None)
        except TooLarge:
            return Fetched(listing, "too large")
        if body is None:
            return Fetched(listing, "not on the mirror")
        with atomic(folder / listing.file_name) as file:
            file.write(body)
        return Fetched(listing, "fetched", bool(COPYRIGHTED.search(body, 0, HEADER)))

    def _copy_of(self, url: str, state: Path) -> Path:
        copy = state / "catalogues" / digest(public(url))[:16]
        if not copy.exists() or time.time() - copy.stat().st_mtime > WEEK:
            with closing(Downloader(self.pause)) as downloader:
                try:
                    body = downloader.get(url)
                except TooLarge as error:
                    raise RejoinderError(f"Cannot use {public(url)}: {error}. Check --catalogue.") from None
            if body is None:
                raise RejoinderError(
                    f"There is no catalogue at {public(url)}. Give --catalogue {MAIN_SITE}/{CATALOGUE}"
                )
            with atomic(copy) as file:
                file.write(body)
        return copy
