"""Read the user's files, side by side, into one stream of rows with unique ids."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, groupby

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import MAIN, SMALLEST, Item, Recording, Subtotal, is_boundary
from rejoinder.engine.work import Work
from rejoinder.engine.workers import Workers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, encode
from rejoinder.formats.limits import MB
from rejoinder.formats.ranges import LineRange, is_divisible, line_ranges
from rejoinder.formats.reader import BROKEN_LINK, EMPTY, Skipped, why_skipped
from rejoinder.formats.remote import file_digest
from rejoinder.formats.sources import InputFile
from rejoinder.rows.lineage import renumbered
from rejoinder.rows.notes import Fact, Finding, Note, Table
from rejoinder.rows.records import Aside, Drop, Json, Kind
from rejoinder.text.api_keys import line_holds_key

SHOWN = 5
IDS = "ids"  # an output with a line for each row, from which repeats are found without reading any text
FILE_COST = 2000  # what opening a file costs, in bytes
QUICK_TO_HASH = 256 * MB  # sooner than processes would start
KEYS_SEEN = "rows_with_keys"


@dataclass
class _Found:
    """What a file, or a range of one, held."""

    name: str
    rows: int = 0
    drops: int = 0
    first_drop: Json = field(default_factory=dict)
    with_keys: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    error: str = ""


def digests_of(files: list[InputFile], kind: Kind, workers: Workers) -> list[str]:
    """Each file's SHA-256, or why it is skipped."""
    quick = workers.is_local and sum(file.size or 0 for file in files) < QUICK_TO_HASH
    groups = _grouped([LineRange(file) for file in files])
    return [one for some in (map if quick else workers.map)(partial(_digests, kind), groups) for one in some]


def _digests(kind: Kind, group: Sequence[LineRange]) -> list[str]:
    return [why_skipped(one.file, kind) or file_digest(one.file.fetched()) for one in group]


def load(files: list[InputFile], digests: list[str], kind: Kind, work: Work) -> Iterator[Item]:
    groups = list(_grouped(list(_ranges(files, digests, kind, work))))
    tasks = [(digest([one.identity for one in group]), (kind, group)) for group in groups]
    parts: list[Recording] = []
    with work.progress(len(tasks), unit="piece") as bar:
        for part in work.cached(work.recorder(_read), tasks):
            parts.append(part)
            bar.update()
    found: list[_Found] = [one for part in parts for one in part.subtotals]
    _check_readable(found)
    ids, rows = (
        work.store.rows(s for part in parts for s in part.shards.pop(name, ())) for name in (IDS, MAIN)
    )
    yield from parts
    yield from _with_unique_ids(rows, ids, work)

    counts = Counter[str]()
    for one in found:
        counts[one.name] += one.rows
    listed = ((file, sha256) for file, sha256 in zip(files, digests, strict=True) if counts[file.name])
    yield Fact(
        "inputs", [{"name": f.name, "bytes": f.size, "sha256": s, "rows": counts[f.name]} for f, s in listed]
    )
    yield from _about_unreadable(found)
    yield from _about_skipped([file for one in found for file in one.skipped])
    yield from _about_keys([name for one in found for name in one.with_keys])


def _ranges(files: list[InputFile], digests: list[str], kind: Kind, work: Work) -> Iterator[LineRange]:
    large = [
        (digest("ranges", s), (f, kind)) for f, s in zip(files, digests, strict=True) if is_divisible(f, kind)
    ]
    divided = work.cached(line_ranges, large)
    for file, sha256 in zip(files, digests, strict=True):
        spans = next(divided) if is_divisible(file, kind) else []
        yield from [LineRange(file, *span) for span in spans] or [LineRange(file, sha256)]


def _grouped(ranges: list[LineRange]) -> Iterator[Sequence[LineRange]]:
    """A book is a piece of its own. Small files go together."""
    start = 0
    for end, one in enumerate(ranges, 1):
        if end == len(ranges) or is_boundary(
            one.file.name.encode(), (one.file.size or 0) + FILE_COST, SMALLEST
        ):
            yield ranges[start:end]
            start = end


def _read(kind: Kind, group: Sequence[LineRange]) -> Iterator[Item]:
    for one in group:
        found = _Found(one.file.name)
        try:
            for item in one.read(kind):
                if isinstance(item, Skipped):
                    found.skipped.append(item)
                elif isinstance(item, Drop):
                    found.drops, found.first_drop = found.drops + 1, found.first_drop or item.detail
                    yield item
                else:
                    found.rows += 1
                    yield (line := encode(item))
                    yield Aside(IDS, f"{json.dumps(item['id'])}\n".encode())
                    found.with_keys += [item["id"]] * line_holds_key(line)
        except RejoinderError as error:
            found.error = str(error)
        yield Subtotal(found)


def _check_readable(found: list[_Found]) -> None:
    if errors := [one.error for one in found if one.error]:
        more = [f"{len(errors) - SHOWN} more files cannot be read."] if len(errors) > SHOWN else []
        raise RejoinderError("\n".join(errors[:SHOWN] + more))
    if not any(one.rows for one in found):
        skipped = [f"{file.name} is {file.why}" for one in found for file in one.skipped]
        seen = "; ".join(skipped[:SHOWN]) or "it holds no files"
        raise RejoinderError(f"The input holds no data: {seen}. Name a file to have it read regardless.")


def _with_unique_ids(rows: Rows, ids: Rows, work: Work) -> Iterator[Item]:
    (changes,) = work.map(partial(_new_ids, [shard.rows for shard in rows.shards]), [ids])
    touched = work.store.rows(rows.shards[number] for number in changes)
    mended = work.record(_renamed, touched, changes.values())
    for number, shard in enumerate(rows.shards):
        yield next(mended) if number in changes else Recording({MAIN: [shard]})
    if names := [name for each in changes.values() for name in each.values()]:
        yield Finding(
            f'{len(names)} rows repeat an earlier id, such as "{names[0].rpartition("#")[0]}".',
            f'They were kept, and numbered: "{names[0]}".',
        )


def _new_ids(sizes: list[int], ids: Rows) -> dict[int, dict[int, str]]:
    """For each shard that has repeats, a new id for each of those lines."""
    changes: dict[int, dict[int, str]] = {}
    shard, starts = 0, [0, *accumulate(sizes)]
    for place, name in renumbered(map(json.loads, ids.lines())):
        while place >= starts[shard + 1]:
            shard += 1
        changes.setdefault(shard, {})[place - starts[shard]] = name
    return changes


def _renamed(piece: Rows, names: dict[int, str]) -> Iterator[Item]:
    return (
        json.loads(line) | {"id": names[n]} if n in names else line for n, line in enumerate(piece.lines())
    )


def _about_unreadable(found: list[_Found]) -> Iterator[Finding]:
    for _, ranges in groupby((one for one in found if one.drops), lambda one: one.name):
        first, *_ = parts = list(ranges)
        yield Finding(
            "{file}: {} unreadable, first at line {line}: {why}.".format(
                sum(p.drops for p in parts), **first.first_drop
            ),
            "The ledger of dropped rows lists each. Mend them and run again.",
        )


def _about_skipped(skipped: list[Skipped]) -> Iterator[Table | Drop | Finding]:
    if skipped:
        yield Table("Skipped files", [{"file": file.name, "why": file.why} for file in skipped])
    lost = [file for file in skipped if file.why in (EMPTY, BROKEN_LINK)]
    yield from (Drop(file.name, "empty", {"file": file.name, "why": file.why}) for file in lost)
    if missed := [f"{file.name} is {file.why}" for file in lost]:
        more = f", and {len(missed) - SHOWN} more hold nothing" if len(missed) > SHOWN else ""
        yield Finding(f"{', '.join(missed[:SHOWN])}{more}.", "If a download or an export failed, repeat it.")


def _about_keys(ids: list[str]) -> Iterator[Note]:
    if ids:
        yield Fact(KEYS_SEEN, len(ids))
        yield Finding(
            f"An API key stands in {len(ids):,} of the rows that were read: {', '.join(ids[:SHOWN])}.",
            "Revoke any key that is yours. A single step may keep such a row as it is; "
            "a recipe, `export`, `train` and every step that calls a model leave it out.",
        )
