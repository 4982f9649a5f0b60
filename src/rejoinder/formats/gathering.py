"""Most files hold a row in each value. Some hold many rows in one value, or one row in many."""

from itertools import chain, islice
from typing import Any

from rejoinder.formats import ocr
from rejoinder.formats.cards import is_card
from rejoinder.formats.chats.apps import APPS, exports_like
from rejoinder.formats.chats.chat_fields import CHAT_FIELDS, LIST_FIELDS, QUESTION_FIELDS
from rejoinder.formats.chats.lone_messages import is_lone_message, with_chats
from rejoinder.formats.documents import CONTENT_FIELDS, find_field
from rejoinder.formats.json_values import Values
from rejoinder.formats.limits import Omissions
from rejoinder.formats.shaping import is_list_of_turns
from rejoinder.rows.records import Json, Kind

WRAPPERS = ("data", "rows", "items", "records", "stories", "chats")
HOLDERS = {app.within.partition(".")[0] for app in APPS if app.within}


def gathered(values: Values, title: str, kind: Kind, omitted: Omissions) -> Values:
    """A value for each row."""
    first = list(islice(values, 3))
    values = chain(first, values)
    if any(_is_page(value) for _, value in first):
        return ocr.read_pages(values, title)
    if len(first) == 1 and (wrapped := _exported(first[0][1]) or _wrapped(first[0][1])):
        values = enumerate(wrapped, 1)
    return with_chats(_unlisted(values, kind), kind, omitted)


def is_row(value: Any, kind: Kind) -> bool:
    """Whether a value is a row in itself, not a part of one."""
    return isinstance(value, dict) and not (is_lone_message(value, kind) or _is_page(value) or is_card(value))


def _is_page(value: Any) -> bool:
    return ocr.is_numbered_page(value) or ocr.is_page_record(value)


def _exported(value: Any) -> list[Any] | None:
    """The chats in an application's export of several."""
    if not isinstance(value, dict) or HOLDERS.isdisjoint(value):
        return None
    return next(filter(None, (app.chats(value) for app in APPS)), None)


def _wrapped(value: Any) -> list[Any] | None:
    """The rows in an object that does no more than hold them."""
    if not isinstance(value, dict) or exports_like(value):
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
    # A list that stands alone is paragraphs, and lists of objects or of bare turns are one chat.
    if len(table) < 2 or len(sizes) > 1 or 0 in sizes or _is_list_of_objects(table[field]):
        return None
    if field in LIST_FIELDS and field not in QUESTION_FIELDS and isinstance(table[field][0], str):
        return None
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def _unlisted(values: Values, kind: Kind) -> Values:
    """Arrays that were joined into one file each stand on a line, and so may whole exports."""
    for line, value in values:
        if isinstance(value, list) and value and is_row(value[0], kind) and not is_list_of_turns(value, kind):
            yield from ((line, row) for row in value)
        elif chats := _exported(value):
            yield from ((line, chat) for chat in chats)
        else:
            yield line, value
