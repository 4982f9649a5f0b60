"""Stories in rows, under the field names that dumps use."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from rejoinder.formats.jsonl import whole
from rejoinder.formats.limits import Unreadable
from rejoinder.rows.records import Json

CONTENT_FIELDS = ("content", "text", "story", "body", "story_text", "selftext", "document")
TITLE_FIELDS = ("title", "name", "story_title")
WORD_GAP = re.compile(r"(?<=[^\W_])[ _-](?=[^\W_])")
# Under its own name, such a tag would be taken for the story's text, or make the story a conversation.
RENAMED = {name: f"original_{name}" for name in ("title", "content", "messages")}


def find_field(row: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """The row's own spelling of the first of `names` that it fills, or else that it has at all."""
    present = _spellings(tuple(row), tuple(names))
    for key in present:
        if row[key]:
            return key
    return present[0] if present else None


def fields_named(row: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """The row's own spellings of all the `names` that it has, in their order."""
    return _spellings(tuple(row), tuple(names))


def find_content(row: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """As `find_field`, but a flag or a number, such as {"story": 17}, gives way to text."""
    for key in fields_named(row, names):
        if row[key] and not isinstance(row[key], int | float):
            return key
    return find_field(row, names)


def value_of(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    field = find_field(row, names)
    return None if field is None else row[field]


@lru_cache(1024)  # a file's rows nearly all have the same fields
def _spellings(fields: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    ordered = sorted(fields, key=lambda field: field not in names)  # an exact spelling comes first
    return [field for name in names for field in ordered if bare_name(field) == bare_name(name)]


@lru_cache(1024)
def bare_name(field: str) -> str:
    """`story_text`, `storyText` and `Story Text` are one name."""
    return WORD_GAP.sub("", field.strip()).lower()


def as_name(value: object) -> str:
    """An id or a source as text. A table with gaps saves 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else whole(str(value))


def as_text(value: object, others: list[Json]) -> str:
    """A field as text: a list is paragraphs or chapters, and null is empty.

    What stands beside the text in an object, such as a chapter's title and tags, is added to `others`.
    """
    if isinstance(value, list):
        return "\n\n".join(as_text(inner, others) for inner in value)
    if isinstance(value, dict):
        if (field := find_field(value, CONTENT_FIELDS)) is None:
            raise Unreadable("the content is an object, not text")
        if len(value) > 1:
            others.append({key: inner for key, inner in value.items() if key != field})
        return as_text(value[field], others)
    return "" if value is None else str(value)


def as_document(row: Mapping[str, Any], content: str | None, title: str | None) -> Json:
    """The row with these fields as `content` and `title`. Nothing is lost, so the screen sees it all."""
    nested: list[Json] = []
    text = as_text(row[content], nested) if content else ""
    tags = {RENAMED.get(key, key): value for key, value in row.items() if key not in (content, title)}
    document = {"title": str(row[title] or "") if title else "", "content": text, **tags}
    return document | {"content_fields": nested} if nested else document
