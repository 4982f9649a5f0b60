"""Rows taken + rows added = rows kept + rows dropped, for every step."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rejoinder.engine.recording import Added, Item
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.rows.lineage import lineage
from rejoinder.rows.records import Aside, Drop

NO_OUTPUT = "no_output"


def accounted(row_id: str, items: Iterable[Item]) -> Iterator[Item]:
    """All that one row became. If that is nothing, it is dropped, and if it is several, they are counted."""
    count = 0
    for item in items:
        count += isinstance(item, dict | bytes | Drop | Aside)
        if isinstance(item, Drop) and item.id != row_id:
            item = replace(item, detail={"made_from": [row_id]} | item.detail)
        yield item
    if count != 1:
        yield Added(count - 1) if count else Drop(row_id, NO_OUTPUT)


def unaccounted(taken: Rows, given: Rows) -> Iterator[Drop]:
    """The rows from which nothing came. Each row or drop that was given answers for its nearest forebear."""
    waiting = dict.fromkeys(map(id_in, taken.lines()))
    known = set(waiting)
    for row in given:
        waiting.pop(next((name for name in lineage(row) if name in known), ""), None)
    return (Drop(name, NO_OUTPUT) for name in waiting)
