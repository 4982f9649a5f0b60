"""Stories in rows, under the field names that dumps use."""

from collections.abc import Iterable
from functools import lru_cache

from rejoinder.formats.limits import Unreadable
from rejoinder.records import Row

CONTENT_FIELDS = ("content", "text", "story", "body", "story_text", "selftext", "document")
TITLE_FIELDS = ("title", "name", "story_title")


def find_field(row: Row, names: Iterable[str]) -> str | None:
    """The row's own spelling of the first of `names` that it fills, or else that it has at all."""
    present = _spellings(tuple(row), tuple(names))
    for key in present:
        if row[key]:
            return key
    return present[0] if present else None


@lru_cache(1024)  # a file's rows nearly all have the same fields
def _spellings(fields: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    spelt = {field.strip().lower(): field for field in fields}
    return [spelt[name] for name in names if name in spelt]


def as_text(value: object) -> str:
    """A field as text: a list is paragraphs or chapters, and null is empty."""
    if isinstance(value, list):
        return "\n\n".join(map(as_text, value))
    if isinstance(value, dict):
        if (field := find_field(value, CONTENT_FIELDS)) is None:
            raise Unreadable("the content is an object, not text")
        return as_text(value[field])
    return "" if value is None else str(value)


def as_document(row: Row) -> Row | None:
    """The row with `title` and `content`, or None if it has no field for content."""
    if (content := find_field(row, CONTENT_FIELDS)) is None:
        return None
    title = find_field(row, TITLE_FIELDS)
    tags = {key: value for key, value in row.items() if key not in (content, title, "title", "content")}
    if "messages" in tags:  # under that name it would make the story pass for a conversation
        tags["original_messages"] = tags.pop("messages")
    return {"title": str(row[title] or "") if title else "", "content": as_text(row[content]), **tags}
