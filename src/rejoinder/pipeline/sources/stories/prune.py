"""Reduce the rows of a story dump to documents."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import cast

from rejoinder.engine.recording import MAIN, Item, Recording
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
from rejoinder.rows.lineage import renumbered
from rejoinder.rows.records import Drop, Json, Row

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

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        return self.pruning(self, rows, work)

    def pruning(self, step: RowStep, rows: Rows, work: Work) -> Iterator[Recording]:
        """Run a step that prunes, once the rows have their own ids."""
        self._check_fields(rows)
        if self.id_field:
            ids = list(work.measure(self._own_ids, rows))
            repeats, places = dict(renumbered(chain(*ids))), count()
            unique = [[repeats.get(next(places), name) for name in piece] for piece in ids]
            renamed = work.record(_with_ids, rows, unique)
            rows = work.store.rows(shard for part in renamed for shard in part.shards[MAIN])
        return step.recordings(rows, work)

    def apply(self, row: Row) -> Iterator[Item]:
        content = find_content(row, _names(self.content_field) or CONTENT_FIELDS)
        title = find_field(row, _names(self.title_field) or TITLE_FIELDS)
        try:
            whole = cast(Row, as_document(row, content, title))
        except Unreadable as error:
            yield Drop(row["id"], "unreadable", {"why": str(error)})
            return
        if not whole["content"].strip().strip(INVISIBLE).strip():
            yield Drop(row["id"], "empty")
            return
        for item in Screen.apply(self, whole):  # now, since no later step will see the tags
            yield self._pruned(whole, row) if item is whole else item

    def _pruned(self, whole: Row, saved: Row) -> Row:
        document: Json = {key: whole.get(key, "") for key in ("id", "source", "title", "content")}
        for name in ("made_from", *self.keep_fields):
            if field := find_field(saved, _names(name)):
                document.setdefault("original_messages" if name == "messages" else name, saved.get(field))
        return cast(Row, document)

    def _own_ids(self, piece: Rows) -> list[str]:
        return [as_name(value_of(row, _names(self.id_field))) or row["id"] for row in piece]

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


def _with_ids(piece: Rows, ids: list[str]) -> Iterator[Row]:
    return (row | {"id": name} for row, name in zip(piece, ids, strict=True))


def _names(field: str | None) -> tuple[str, ...]:
    return (field,) if field else ()


def _lacks(rows: Rows, names: tuple[str, ...]) -> bool:
    return rows.size > 0 and not any(find_field(row, names) for row in rows)


def _fields(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in islice(rows, 100) for key in row))[:30]
