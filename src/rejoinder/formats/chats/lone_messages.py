"""Gather the messages that a file holds one to a row into chats."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rejoinder.formats.chats.branches import as_trees, best_path
from rejoinder.formats.chats.chat_fields import (
    ANSWER_FIELDS,
    CHAT_FIELDS,
    CHAT_IDS,
    LIST_FIELDS,
    MESSAGE_TAGS,
    NAME_FIELDS,
    PLACES,
    QUESTION_FIELDS,
    SPEAKER_FIELDS,
    TEXT_FIELDS,
    USER_FLAGS,
    is_message,
    is_set,
    role_of,
)
from rejoinder.formats.documents import as_name, bare_name, fields_named, find_field, value_of
from rejoinder.formats.json_values import WHOLE_FILE, Values
from rejoinder.formats.limits import Omissions
from rejoinder.rows.records import Json, Kind

OWN_COLUMNS = set(map(bare_name, (*SPEAKER_FIELDS, *USER_FLAGS, *TEXT_FIELDS, *MESSAGE_TAGS, "weight", "id")))
TAVERN_HEADER = {"user_name", "character_name", "create_date"}
DISCORD_COLUMNS = {"AuthorID", "Author", "Date", "Content"}
LONGEST_ID = 40
PARENTS, OWN_IDS = ("parent_id", "parent_message_id"), ("message_id", "id")
WHOLE_CHATS = tuple(name for name in LIST_FIELDS if name not in ("prompt", "input", "data", "internal"))


def with_chats(values: Values, kind: Kind, omitted: Omissions) -> Values:
    """The other values, then a chat for each chat id, or after each SillyTavern header."""
    headers: list[Json] = [{}]
    lone: list[tuple[int, int, Json]] = []
    for line, value in values:
        if is_lone_message(value, kind):
            lone.append((len(headers) - 1, line, value))
        elif _is_header(value):
            headers.append(value)
        else:
            yield line, value
    # A plain `id` is each message's own, unless the first two share it.
    first_ids = {as_name(value_of(value, ["id"])) for _, _, value in lone[:2]}
    names = (*CHAT_IDS, "id") if len(first_ids) == 1 else CHAT_IDS
    groups = defaultdict[tuple[int, str], list[tuple[int, Json]]](list)
    chat = (0, "")
    for header, line, value in lone:
        # A spreadsheet with merged cells gives a chat's id only in its first row.
        name = as_name(value_of(value, names)).strip()
        chat = (header, name) if name or header != chat[0] else chat
        groups[chat].append((line, value))
    chats = [
        (saved[0][0], headers[header] | _chat(messages) | {"id": name})
        for (header, name), saved in groups.items()
        for messages in _threads([value for _, value in saved], omitted)
    ]
    yield from ((line if len(chats) > 1 else WHOLE_FILE, chat) for line, chat in chats)


def is_lone_message(value: Any, kind: Kind) -> bool:
    """A story may have a `role` or an `author` too, but then no chat has that role, and it is in no chat."""
    if not isinstance(value, dict):
        return False
    if (certain := _is_certain(tuple(value), kind)) is False or _holds_a_chat(value):
        return False
    if certain:
        return True
    if role_of(value) is not None:
        return is_message(value) or not find_field(value, ["title"])
    return is_message(value) and not find_field(value, ("id", "title"))


def _holds_a_chat(row: Json) -> bool:
    """A column such as `conversation` may hold a chat's id, or the chat itself."""
    held = (row[field] for field in fields_named(row, WHOLE_CHATS))
    return isinstance(row.get("message"), list) or any(
        isinstance(value, list | dict) or len(str(value)) > LONGEST_ID for value in held
    )


@lru_cache(1024)  # this is asked of every row
def _is_certain(fields: tuple[str, ...], kind: Kind) -> bool | None:
    """Whether the columns alone make a row a message. None if that depends on who speaks."""

    def has(*names: str) -> bool:
        return bool(fields_named(dict.fromkeys(fields), names))

    if not has(*TEXT_FIELDS):
        return False
    speaks, named, in_a_chat = has(*SPEAKER_FIELDS), has(*NAME_FIELDS), has(*CHAT_IDS)
    if has(*USER_FLAGS) or DISCORD_COLUMNS.issubset(fields):
        return True
    if has(*ANSWER_FIELDS):
        return None if speaks else False
    if in_a_chat and (speaks or has(*PLACES)):
        return True
    if kind == "conversations" and not has("title", *QUESTION_FIELDS):
        is_said = has("message", "msg", "utterance", "line")
        if speaks or named + in_a_chat + is_said > 1:
            return True
        return None if named else False
    return None if speaks or (named and in_a_chat) else False


def _is_header(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    return value.keys() <= TAVERN_HEADER or ("chat_metadata" in value and not find_field(value, CHAT_FIELDS))


def _threads(saved: list[Json], omitted: Omissions) -> Iterator[list[Json]]:
    """The messages of one chat in order. Replies to the same message never share a thread."""
    ids, parents = ([as_name(value_of(value, names)) for value in saved] for names in (OWN_IDS, PARENTS))
    # In a forum only some messages name a parent. In a tree, all but the roots do.
    if all(ids) and len(set(ids)) == len(ids) and 2 * sum(map(bool, parents)) >= len(ids):
        yield from (best_path(root, omitted) for root in as_trees(saved, ids, parents))
        return
    places = [as_name(value_of(value, PLACES)).strip() for value in saved]
    if all(map(str.isdecimal, places)):
        saved = [value for _, value in sorted(zip(places, saved, strict=True), key=lambda one: float(one[0]))]
    if hidden := sum(map(_is_hidden, saved)):
        omitted["hidden turns"] += hidden
    yield [
        _from_tavern(value) if "mes" in value else _unescaped(value)
        for value in saved
        if not _is_hidden(value)
    ]


def _chat(messages: list[Json]) -> Json:
    """A column with one value throughout, such as a title or tags, belongs to the whole chat."""
    first = messages[0] if messages else {}
    columns = (key for key in first if bare_name(key) not in OWN_COLUMNS and key != "replies")
    shared = {key: first[key] for key in columns if all(other.get(key) == first[key] for other in messages)}
    return shared | {"messages": [{k: v for k, v in one.items() if k != "replies"} for one in messages]}


def _is_hidden(saved: Json) -> bool:
    """SillyTavern's `is_system` marks a turn that was hidden from the model."""
    return "mes" in saved and is_set(value_of(saved, ["is_system"]))


def _from_tavern(saved: Json) -> Json:
    extra = saved.get("extra")
    narrator = isinstance(extra, dict) and extra.get("type") == "narrator"
    role = "system" if narrator else "user" if is_set(value_of(saved, ["is_user"])) else "assistant"
    return {"role": role, "content": saved["mes"], "name": saved.get("name")}


def _unescaped(saved: Json) -> Json:
    """EmpatheticDialogues spells out its commas."""
    said = saved.get("utterance")
    return saved | {"utterance": said.replace("_comma_", ",")} if isinstance(said, str) else saved
