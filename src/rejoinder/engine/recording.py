"""What a step yields, and how that becomes shards and counts."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rejoinder.engine.store import Store
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Shard, encode
from rejoinder.formats.limits import MB
from rejoinder.rows.notes import Note
from rejoinder.rows.records import Aside, Drop, Json, LoopSite, Row

MAIN, DROPPED = "", "dropped"
SMALLEST, USUAL, LARGEST = MB // 4, MB, 2 * MB  # of a shard
LINES = (bytes, dict, Aside, Drop)  # the items that are written


@dataclass(frozen=True)
class Added:
    """So many of the rows and drops that were yielded are beyond one for each row taken."""

    count: int


@dataclass(frozen=True)
class Subtotal:
    """Something that a worker counted in its piece, for the step to add up."""

    value: Any


@dataclass
class Recording:
    """What some rows became. It holds names and counts, and no text."""

    shards: dict[str, list[Shard]] = field(default_factory=dict)  # by output
    reasons: Counter[str] = field(default_factory=Counter)
    added: int = 0
    notes: list[Note] = field(default_factory=list)
    subtotals: list[Any] = field(default_factory=list)

    def is_in(self, store: Store) -> bool:
        return all(map(store.holds, self.shards.values()))


# Bytes are a line of `Rows.lines()`, kept as it is.
Item: TypeAlias = Row | LoopSite | Json | bytes | Aside | Drop | Note | Added | Subtotal | Recording


def record(items: Iterable[Item], store: Store) -> Recording:
    made = Recording()
    waiting, sizes = defaultdict[str, list[bytes]](list), Counter[str]()

    def flush(*outputs: str) -> None:
        for output in outputs:
            made.shards.setdefault(output, []).append(store.add(waiting.pop(output)))
            del sizes[output]

    for item in items:
        if isinstance(item, LINES):
            output, line = _route(item)
            waiting[output].append(line)
            sizes[output] += len(line)
            if isinstance(item, Drop):
                made.reasons[item.reason] += 1
            if sizes[output] >= LARGEST or (sizes[output] >= SMALLEST and is_boundary(line[:80], len(line))):
                flush(output)
        elif isinstance(item, Recording):
            flush(*waiting)
            for output, shards in item.shards.items():
                made.shards.setdefault(output, []).extend(shards)
            made.reasons += item.reasons
            made.added += item.added
            made.notes += item.notes
        elif isinstance(item, Added):
            made.added += item.count
        elif isinstance(item, Subtotal):
            made.subtotals.append(item.value)
        elif isinstance(item, Note):
            made.notes.append(item)
        else:
            raise RejoinderError(
                f"A step gave {item!r:.60}, which is not a row. Use `yield row`, not `return row`."
            )
    flush(*waiting)
    return made


def is_boundary(name: bytes, size: int, usual: int = USUAL) -> bool:
    """Whether a piece ends after something. Its own name decides, so a change elsewhere moves no boundary."""
    return zlib.crc32(name) % usual < size


def _route(item: bytes | Mapping[str, object] | Aside | Drop) -> tuple[str, bytes]:
    """The output that an item belongs in, and its line there."""
    match item:
        case bytes():
            return MAIN, item
        case Aside():
            return item.output, item.row if isinstance(item.row, bytes) else encode(item.row)
        case Drop():
            return DROPPED, encode({"id": item.id, "reason": item.reason, **item.detail})
    return MAIN, encode(item)
