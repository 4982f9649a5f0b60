"""Reduce the rows of a story dump to documents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from pydantic import PrivateAttr

from rejoinder.engine.batch import Batch, Item
from rejoinder.engine.settings import Names
from rejoinder.engine.step import RowStep
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.documents import (
    CONTENT_FIELDS,
    TITLE_FIELDS,
    as_document,
    find_content,
    find_field,
    value_of,
)
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import Unreadable
from rejoinder.formats.shaping import as_name
from rejoinder.measures.screening.screen import Screen
from rejoinder.rows.records import Drop, Row

INVISIBLE = "\ufeff\u200b\0"


class Prune(Screen):
    """Keep only each story's id, source, title and content, and drop empty stories.

    It screens each row first, while the row still has its tags.
    """

    takes = "raw"
    gives = "documents"

    content_field: str | None = None
    """The field that holds the story. By default: content, text, story, body or another usual name."""
    title_field: str | None = None
    """The field that holds the title. By default: title, name or story_title."""
    id_field: str | None = None
    """The field that holds the id. By default: id, or else the file's name and the line's number."""
    keep_fields: Names = ()
    """Further fields to keep, such as author,tags."""

    # For each row whose own id repeats, a new one, under the id that it was read with.
    _renumbered: dict[str, str] = PrivateAttr({})

    def run(self, rows: Rows, work: Work) -> Iterable[Item | Batch]:
        self._check_fields(rows)
        step = self.model_copy()
        step._renumbered = dict(self._repeated_ids(rows)) if self.id_field else {}
        return RowStep.run(step, rows, work)

    def apply(self, row: Row) -> Iterator[Item]:
        own_id = self._renumbered.get(row["id"]) or self._own_id(row)
        content = find_content(row, _names(self.content_field) or CONTENT_FIELDS)
        title = find_field(row, _names(self.title_field) or TITLE_FIELDS)
        try:
            whole = as_document(row, content, title) | {"id": own_id}
        except Unreadable as error:
            yield Drop(own_id, "unreadable", {"why": str(error)})
            return
        if not whole["content"].strip().strip(INVISIBLE).strip():
            yield Drop(own_id, "empty")
            return
        for item in Screen.apply(self, whole):  # now, since no later step will see the tags
            yield self._pruned(whole, row) if item is whole else item

    def _pruned(self, whole: Row, saved: Row) -> Row:
        document = {key: whole.get(key, "") for key in ("id", "source", "title", "content")}
        for name in self.keep_fields:
            if field := find_field(saved, _names(name)):
                document.setdefault("original_messages" if name == "messages" else name, saved[field])
        return document

    def _own_id(self, row: Row) -> str:
        return as_name(value_of(row, _names(self.id_field))) or row["id"]

    def _repeated_ids(self, rows: Rows) -> Iterator[tuple[str, str]]:
        uses = Counter[str]()
        for row in rows:
            name = own_id = self._own_id(row)
            while name in uses:
                uses[own_id] += 1
                name = f"{own_id}#{uses[own_id]}"
            uses[name] = 1
            if name != own_id:
                yield row["id"], name

    def _check_fields(self, rows: Rows) -> None:
        """A misspelt field would otherwise empty the whole dump."""
        for name in filter(None, (self.content_field, self.title_field, self.id_field, *self.keep_fields)):
            if _lacks(rows, _names(name)):
                raise RejoinderError(f'No row has a field "{name}". {choices(name, _fields(rows))}')
        if not self.content_field and _lacks(rows, CONTENT_FIELDS):
            raise RejoinderError(
                f"No story text among the fields {', '.join(_fields(rows))}. Name its field with "
                "--content-field. For chat logs, use `rejoinder dedup` and `rejoinder language`."
            )


def _names(field: str | None) -> tuple[str, ...]:
    return (field,) if field else ()


def _lacks(rows: Rows, names: tuple[str, ...]) -> bool:
    return rows.size > 0 and not any(find_field(row, names) for row in rows)


def _fields(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in islice(rows, 100) for key in row))[:30]
