"""The cast as a file that people correct, and the corrections that they make in review."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rejoinder.errors import RejoinderError
from rejoinder.formats.grade_store import latest
from rejoinder.formats.prose import read_text
from rejoinder.formats.versions import check_version
from rejoinder.pipeline.sources.books.speakers.corrections import Amendment, Corrections, Credit, Member
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR
from rejoinder.pipeline.sources.books.speakers.speech import plain_name
from rejoinder.rows.records import Message

VERSION = 1
OPENING_WORDS = 4
HEADER = f"""\
# Who is who in some books. Correct it, and give it to any command that reads books with --cast.
#
#   rename    change `name`
#   merge     give two people the same `name`
#   split     move some of `names` to a new [[person]]
#   gender    "F" or "M"
#   narrator  add "I" to their `names`
#   one line  add a [[line]] with `book`, `start` and `speaker`
#
# A person with no `book` is in every book.
version = {VERSION}
"""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, str_strip_whitespace=True)


class _PersonEntry(_Entry):
    book: str | None = None
    name: str = Field(min_length=1)
    gender: Literal["F", "M"] | None = None
    names: tuple[str, ...] = ()


class _LineEntry(_Entry):
    book: str
    start: int = Field(ge=0)
    end: int | None = None
    speaker: str = Field(min_length=1)
    opens: str = ""
    by: str | None = None


class _CastFile(_Entry):
    version: int
    person: list[_PersonEntry] = []
    line: list[_LineEntry] = []


def read_cast(path: Path) -> Corrections:
    try:
        saved = tomllib.loads(read_text(path))
        check_version(path, saved.get("version"), VERSION)
        file = _CastFile.model_validate(saved)
    except tomllib.TOMLDecodeError as error:
        raise RejoinderError(
            f"{path} is not valid TOML: {error}. `rejoinder cast` writes one to edit."
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        raise RejoinderError(
            f"{path}, {place}: {fault['msg']}. `rejoinder cast` writes one to edit."
        ) from None
    members = tuple(Member(**dict(person)) for person in file.person)
    _check_one_owner(path, members)
    return Corrections(members, tuple(Credit(**dict(line)) for line in file.line))


def _check_one_owner(path: Path, members: Iterable[Member]) -> None:
    owners: dict[object, str] = {}
    for member in members:
        for name in member.names:
            if (owner := owners.setdefault((member.book, plain_name(name)), member.name)) != member.name:
                raise RejoinderError(
                    f'{path} gives the name "{name}" to both {owner} and {member.name}. Take it from one.'
                )


def cast_text(cast: Corrections, speeches: Mapping[Member, int] = {}) -> str:
    """A file's content. How often each person speaks is written beside them, as a comment."""
    counts = {one: f"  # {count:,} speech{'es' * (count != 1)}" for one, count in speeches.items()}
    people = (_table(f"[[person]]{counts.get(one, '')}", one, _PersonEntry) for one in cast.members)
    return "\n".join([HEADER, *people, *(_table("[[line]]", one, _LineEntry) for one in cast.credits)])


def _table(head: str, entry: Member | Credit, kind: type[_Entry]) -> str:
    values = {key: getattr(entry, key) for key in kind.model_fields}
    lines = (f"{key} = {_toml(value)}\n" for key, value in values.items() if value not in (None, "", ()))
    return f"{head}\n{''.join(lines)}"


def _toml(value: Any) -> str:
    """TOML reads strings, numbers and lists as JSON writes them, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def opening(words: str) -> str:
    """Enough of a speech to know it by. It stops at the first mark, where a tag may come in."""
    plain = "".join(char if char.isalnum() or char in " '’" else "\n" for char in words)
    return " ".join(plain.strip().partition("\n")[0].split()[:OPENING_WORDS])


def from_review(state: Path) -> Corrections:
    """The names and genders that were changed on the review page."""
    found: list[Amendment | Credit] = []
    for grade in latest(state):
        first = grade.seen[0]
        before = {message.get("start"): message for message in first.get("messages", ())}
        for now in grade.edited.get("messages", ()):
            if isinstance(now.get("start"), int) and (shown := before.get(now["start"])):
                found += _changes(str(first.get("source")), shown, now)
    credits = tuple(one for one in found if isinstance(one, Credit))
    return Corrections((), credits, tuple(one for one in found if isinstance(one, Amendment)))


def _changes(book: str, shown: Message, now: Message) -> Iterator[Amendment | Credit]:
    old, new = shown.get("name"), str(now.get("name") or "").strip()
    if new and new != old:
        words, their_words = set(plain_name(new)), set(plain_name(old or ""))
        titles = {"mr", "mrs", "miss", "lady", "sir"}  # "Mrs. Hale" for "Hale" is another person
        if old and (old == str(NARRATOR) or (their_words < words and not titles & (words - their_words))):
            yield Amendment(book, old, new)
        else:
            spoken = shown["content"] if not shown["content"].startswith("*") else ""
            yield Credit(book, shown["start"], new, shown.get("end"), opening(spoken))
    if new and (gender := now.get("gender")) in ("F", "M") and gender != shown.get("gender"):
        yield Amendment(book, new, new, gender)
