"""Make a row, with its id and source, of a value that was read from a file."""

from dataclasses import dataclass, replace
from typing import Any, cast

from rejoinder.formats.chats.chat_fields import CHAT_FIELDS, TEXT_FIELDS, is_message, role_of
from rejoinder.formats.chats.chat_rows import as_conversation
from rejoinder.formats.chats.rendered import transcript
from rejoinder.formats.documents import (
    CONTENT_FIELDS,
    TITLE_FIELDS,
    as_document,
    as_name,
    find_content,
    find_field,
    value_of,
)
from rejoinder.formats.json_values import WHOLE_FILE
from rejoinder.formats.jsonl import whole
from rejoinder.formats.limits import Broken, NothingSaid, Omissions, Unreadable
from rejoinder.rows.records import Drop, Json, Kind, Row

__all__ = ["Place", "as_name", "is_list_of_turns", "to_row", "unreadable"]


@dataclass(frozen=True)
class Place:
    """Where a value lies. Its id goes by its number, which stays the same if the file is reformatted."""

    file: str
    line: int = WHOLE_FILE
    number: int = 1

    @property
    def id(self) -> str:
        return self.file if self.line == WHOLE_FILE else f"{self.file}:{self.number}"


def to_row(place: Place, value: Any, kind: Kind, omitted: Omissions) -> Row | Drop:
    if isinstance(value, list) and value and is_list_of_turns(value, kind):
        value = {"messages": value}
    if not isinstance(value, dict):
        return unreadable(place, value.why if isinstance(value, Broken) else "not a JSON object")
    try:
        row = _shaped(value, kind, omitted)
    except NothingSaid as error:
        return replace(unreadable(place, str(error)), reason="empty")
    except Unreadable as error:
        return unreadable(place, str(error))
    own_id = row.pop(find_field(row, ["id"]) or "id", None)
    if isinstance(source := row.pop("source", None), dict | list):
        row["original_source"], source = source, None
    return cast(
        Row, {"id": as_name(own_id).strip() or place.id, "source": as_name(source) or place.file, **row}
    )


def is_list_of_turns(value: list[Any], kind: Kind) -> bool:
    """Whether a list is one chat. Turns without roles could be stories, unless chats are expected."""
    if is_message(first := value[0]):
        return True
    if kind != "conversations":
        return isinstance(first, dict) and bool(role_of(first) and find_field(first, TEXT_FIELDS))
    if isinstance(first, dict):
        said = value_of(first, TEXT_FIELDS)
        return isinstance(said, str) and not find_field(first, CHAT_FIELDS) and not transcript(said)
    return len(value) > 1 and isinstance(first, str)


def _shaped(value: Json, kind: Kind, omitted: Omissions) -> Json:
    if kind == "raw":
        return value
    if kind != "documents" and (row := as_conversation(value, omitted, kind == "conversations")):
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
