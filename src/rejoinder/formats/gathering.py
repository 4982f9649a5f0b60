"""Most files hold a row in each value. Some hold many rows in one value, or one row in many."""

from collections import defaultdict
from itertools import chain, islice
from typing import Any

from rejoinder.formats import ocr
from rejoinder.formats.cards import is_card
from rejoinder.formats.chats import (
    CHAT_FIELDS,
    MESSAGE_TAGS,
    SPEAKER_FIELDS,
    TEXT_FIELDS,
    is_message,
    is_set,
    role_of,
)
from rejoinder.formats.documents import CONTENT_FIELDS, bare_name, find_field, value_of
from rejoinder.formats.json_values import Values
from rejoinder.formats.shaping import WHOLE_FILE, as_name
from rejoinder.rows.records import Json

WRAPPERS = ("data", "rows", "items", "records", "stories", "chats")
CHAT_IDS = ("conversation_id", "conv_id", "chat_id", "session_id", "thread_id", "dialogue_id", "dialog_id")
OWN_COLUMNS = set(map(bare_name, (*SPEAKER_FIELDS, *TEXT_FIELDS, *MESSAGE_TAGS, "weight", "id")))
TAVERN_HEADER = {"user_name", "character_name", "create_date"}


def gathered(values: Values, title: str) -> Values:
    """A value for each row."""
    first = list(islice(values, 3))
    values = chain(first, values)
    if any(_is_page(value) for _, value in first):
        return ocr.read_pages(values, title)
    if len(first) == 1 and (wrapped := _wrapped(first[0][1])):
        values = enumerate(wrapped, 1)
    return _with_chats(_unlisted(values))


def is_row(value: Any) -> bool:
    """Whether a value is a row in itself, not a part of one."""
    return isinstance(value, dict) and not (_is_lone_message(value) or _is_page(value) or is_card(value))


def _is_page(value: Any) -> bool:
    return ocr.is_numbered_page(value) or ocr.is_page_record(value)


def _wrapped(value: Any) -> list[Any] | None:
    """The rows in an object that does no more than hold them."""
    if not isinstance(value, dict):
        return None
    if field := find_field(value, (*CHAT_FIELDS, *CONTENT_FIELDS)):
        return _from_columns(value, field)
    # A second list may be more rows. If it is not, the ledger says so.
    lists = {key: held for key, held in value.items() if _is_list_of_objects(held)}
    return list(chain(*lists.values())) if find_field(lists, WRAPPERS) else None


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _from_columns(table: Json, field: str) -> list[Json] | None:
    """The rows of {"id": [...], "text": [...]}, or of pandas' {"text": {"0": ..., "1": ...}}."""
    if all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in table.values()):
        return [{name: table[name].get(number) for name in table} for number in table[field]]
    sizes = {len(column) if isinstance(column, list) else 0 for column in table.values()}
    # A list that stands alone is paragraphs, and lists of objects are the messages of one chat.
    if len(table) < 2 or len(sizes) > 1 or 0 in sizes or _is_list_of_objects(table[field]):
        return None
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def _unlisted(values: Values) -> Values:
    """Arrays that were joined into one file each stand on a line."""
    for line, value in values:
        holds_rows = isinstance(value, list) and value and is_row(value[0]) and not is_message(value[0])
        yield from ((line, row) for row in (value if holds_rows else [value]))


def _with_chats(values: Values) -> Values:
    """Messages that stand alone become chats: one for each chat id, or after each SillyTavern header."""
    headers: list[Json] = [{}]
    lone: list[tuple[int, int, Json]] = []
    for line, value in values:
        if _is_lone_message(value):
            lone.append((len(headers) - 1, line, value))
        elif _is_header(value):
            headers.append(value)
        else:
            yield line, value
    # A plain `id` is each message's own, unless the first two share it.
    first_ids = {as_name(value_of(value, ["id"])) for _, _, value in lone[:2]}
    names = (*CHAT_IDS, "id") if len(first_ids) == 1 else CHAT_IDS
    chats = defaultdict[tuple[int, str], list[tuple[int, Json]]](list)
    for header, line, value in lone:
        chats[header, as_name(value_of(value, names))].append((line, value))
    for (header, name), saved in chats.items():
        line = saved[0][0] if len(chats) > 1 else WHOLE_FILE
        yield line, headers[header] | _chat([value for _, value in saved]) | {"id": name}


def _chat(saved: list[Json]) -> Json:
    """A column with one value throughout, such as a title or tags, belongs to the whole chat."""
    messages = list(filter(None, (_from_tavern(value) if "mes" in value else value for value in saved)))
    first = messages[0] if messages else {}
    columns = (key for key in first if bare_name(key) not in OWN_COLUMNS)
    shared = {key: first[key] for key in columns if all(other.get(key) == first[key] for other in messages)}
    return shared | {"messages": messages}


def _is_lone_message(value: Any) -> bool:
    """A story may have a `role` too, but then it has an id or a title, and no chat has that role."""
    if not is_message(value):
        return False
    return "mes" in value or role_of(value) is not None or not find_field(value, ("id", "title"))


def _is_header(value: Any) -> bool:
    if not isinstance(value, dict) or not value:
        return False
    return value.keys() <= TAVERN_HEADER or ("chat_metadata" in value and not find_field(value, CHAT_FIELDS))


def _from_tavern(saved: Json) -> Json | None:
    """SillyTavern's `is_system` marks a turn that was hidden from the model."""
    if is_set(value_of(saved, ["is_system"])):
        return None
    extra = saved.get("extra")
    narrator = isinstance(extra, dict) and extra.get("type") == "narrator"
    role = "system" if narrator else "user" if is_set(value_of(saved, ["is_user"])) else "assistant"
    return {"role": role, "content": saved["mes"], "name": saved.get("name")}
