"""Make a row, with its id and source, of a value that was read from a file."""

from dataclasses import dataclass
from typing import Any, cast

from rejoinder.formats.chats import as_conversation, is_message
from rejoinder.formats.documents import CONTENT_FIELDS, TITLE_FIELDS, as_document, find_content, find_field
from rejoinder.formats.jsonl import whole
from rejoinder.formats.limits import Broken, Unreadable
from rejoinder.rows.records import Drop, Json, Kind, Row

WHOLE_FILE = 0  # in place of a line number, for a value that is all of its file


@dataclass(frozen=True)
class Place:
    """Where a value lies. Its id goes by its number, which stays the same if the file is reformatted."""

    file: str
    line: int = WHOLE_FILE
    number: int = 1

    @property
    def id(self) -> str:
        return self.file if self.line == WHOLE_FILE else f"{self.file}:{self.number}"


def to_row(place: Place, value: Any, kind: Kind) -> Row | Drop:
    if isinstance(value, list) and value and is_message(value[0]):
        value = {"messages": value}
    if not isinstance(value, dict):
        return unreadable(place, value.why if isinstance(value, Broken) else "not a JSON object")
    try:
        row = _shaped(value, kind)
    except Unreadable as error:
        return unreadable(place, str(error))
    own_id = row.pop(find_field(row, ["id"]) or "id", None)
    if isinstance(source := row.pop("source", None), dict | list):
        row["original_source"], source = source, None
    return cast(Row, {"id": as_name(own_id) or place.id, "source": as_name(source) or place.file, **row})


def as_name(value: object) -> str:
    """An id or a source as text. A table with gaps saves 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else whole(str(value))


def _shaped(value: Json, kind: Kind) -> Json:
    if kind == "raw":
        return value
    if kind != "documents" and (row := as_conversation(value)):
        return row
    if kind != "conversations" and (content := find_content(value, CONTENT_FIELDS)):
        return as_document(value, content, find_field(value, TITLE_FIELDS))
    if kind == "documents" and find_field(value, ("messages", "conversations")):
        raise Unreadable("it is a chat, and this reads books and stories (`run deloop` takes chats)")
    wanted = {"documents": "story text", "conversations": "chat messages"}.get(
        kind, "story text or chat messages"
    )
    hint = "" if kind == "conversations" else " (`rejoinder prune --content-field` takes any field)"
    raise Unreadable(f"no {wanted} among the fields {', '.join(list(value)[:12])[:200] or '(none)'}{hint}")


def unreadable(place: Place, why: str) -> Drop:
    return Drop(place.id, "unreadable", {"file": place.file, "line": place.line, "why": whole(why)})
