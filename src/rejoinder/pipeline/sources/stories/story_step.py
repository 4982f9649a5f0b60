"""What the steps that read a story dump share: finding each row's story, title and id."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import cast

from rejoinder.engine.recording import MAIN, Item, Recording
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
from rejoinder.rows.records import Drop, Row

INVISIBLE = "\ufeff\u200b\0"


class StoryStep(Screen):
    """A step that takes the rows of a dump as they were saved."""

    takes = "raw"
    gives = "documents"

    content_field: str | None = None
    """The field that holds the story. By default: content, text, story, body or another usual name."""
    title_field: str | None = None
    """The field that holds the title. By default: title, name or story_title."""
    id_field: str | None = None
    """The field that holds the id. By default: id, or else the file's name and the line's number."""

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        return self.under_own_ids(self, rows, work)

    def under_own_ids(self, step: RowStep, rows: Rows, work: Work) -> Iterator[Recording]:
        """Run a step, once the rows have the ids that the user named."""
        self._check_fields(rows)
        if self.id_field:
            ids = list(work.measure(self._own_ids, rows))
            repeats, places = dict(renumbered(chain(*ids))), count()
            unique = [[repeats.get(next(places), name) for name in piece] for piece in ids]
            renamed = work.record(_with_ids, rows, unique)
            rows = work.store.rows(shard for part in renamed for shard in part.shards[MAIN])
        return step.recordings(rows, work)

    def story(self, row: Row) -> Row | Drop:
        """The row as a document, with all its tags."""
        content = find_content(row, _names(self.content_field) or CONTENT_FIELDS)
        title = find_field(row, _names(self.title_field) or TITLE_FIELDS)
        try:
            whole = cast(Row, as_document(row, content, title))
        except Unreadable as error:
            return Drop(row["id"], "unreadable", {"why": str(error)})
        return whole if whole["content"].strip().strip(INVISIBLE).strip() else Drop(row["id"], "empty")

    def named_fields(self) -> list[str]:
        return list(filter(None, (self.content_field, self.title_field, self.id_field)))

    def _own_ids(self, piece: Rows) -> list[str]:
        return [as_name(value_of(row, _names(self.id_field))) or row["id"] for row in piece]

    def _check_fields(self, rows: Rows) -> None:
        """A misspelt field would otherwise empty the whole dump."""
        for name in self.named_fields():
            if _lacks(rows, (name,)):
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
