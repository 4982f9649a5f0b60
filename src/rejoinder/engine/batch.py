"""What a step yields, and the encoded form in which workers hand it back."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import encode
from rejoinder.rows.records import Aside, Drop, Note, Row

Item: TypeAlias = Row | bytes | Aside | Drop | Note  # bytes: a line of `Rows.lines()`, kept as it is
MAIN, DROPPED = "", "dropped"


@dataclass
class Batch:
    lines: defaultdict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    reasons: Counter[str] = field(default_factory=Counter)
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(cls, items: Iterable[Item]) -> "Batch":
        batch = cls()
        for item in items:
            if isinstance(item, Note):
                batch.notes.append(item)
                continue
            output, line = _route(item)
            batch.lines[output].append(line)
            if isinstance(item, Drop):
                batch.reasons[item.reason] += 1
        return batch


def _route(item: object) -> tuple[str, bytes]:
    """The output that an item belongs in, and its line there."""
    match item:
        case bytes():
            return MAIN, item
        case dict():
            return MAIN, encode(item)
        case Aside():
            return item.output, encode(item.row)
        case Drop():
            return DROPPED, encode({"id": item.id, "reason": item.reason, **item.detail})
    raise RejoinderError(f"A step gave {item!r:.60}, which is not a row. Use `yield row`, not `return row`.")
