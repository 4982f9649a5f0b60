"""Read the user's files, side by side, into one stream of rows with unique ids."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any

from rejoinder.engine.keys import digest
from rejoinder.engine.recording import MAIN, SMALLEST, Item, Recording, Subtotal, is_boundary, record
from rejoinder.engine.store import Store
from rejoinder.engine.work import Work
from rejoinder.engine.workers import Workers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, decode, encode
from rejoinder.formats.limits import MB, Omissions
from rejoinder.formats.ranges import LineRange, is_divisible, line_ranges
from rejoinder.formats.reader import BROKEN_LINK, EMPTY, BadFile, Skipped, why_skipped
from rejoinder.formats.remote import file_digest
from rejoinder.formats.shaping import Place, unreadable
from rejoinder.formats.sources import NO_PERMISSION, InputFile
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
    faults: dict[str, list[Any]] = field(default_factory=dict)  # by file: how many, and the first
    omitted: Omissions = field(default_factory=Omissions)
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
    parts = list(
        work.watched(work.cached(partial(_recorded, work.store), tasks), [1] * len(tasks), unit="piece")
    )
    found: list[_Found] = [one for part in parts for one in part.subtotals]
    _check_readable(found)
    ids, rows = (
        work.store.rows(s for part in parts for s in part.shards.pop(name, ())) for name in (IDS, MAIN)
    )
    yield from parts
    skipped = [file for one in found for file in one.skipped]
    yield from _about_unreadable(found, skipped)
    yield from _with_unique_ids(rows, ids, work)

    counts = Counter[str]()
    for one in found:
        counts[one.name] += one.rows
    listed = ((file, sha256) for file, sha256 in zip(files, digests, strict=True) if counts[file.name])
    yield Fact(
        "inputs", [{"name": f.name, "bytes": f.size, "sha256": s, "rows": counts[f.name]} for f, s in listed]
    )
    yield from _about_skipped(skipped)
    yield from _about_omitted(found)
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


def _recorded(store: Store, kind: Kind, group: Sequence[LineRange]) -> Recording:
    """A file may prove too large after it has given rows. Then its group is read again without it."""
    spoilt: dict[str, BadFile] = {}
    while True:
        try:
            return record(
                (item for one in group for item in _read(one, kind, spoilt.get(one.file.name))), store
            )
        except BadFile as bad:
            spoilt[bad.name] = bad


def _read(one: LineRange, kind: Kind, bad: BadFile | None) -> Iterator[Item]:
    found = _Found(one.file.name)
    try:
        for item in () if bad else one.read(kind, found.omitted):
            if isinstance(item, dict):
                found.rows += 1
                yield (line := encode(item))
                yield Aside(IDS, {"id": item["id"]})
                if line_holds_key(line):
                    found.with_keys.append(item["id"])
            elif isinstance(item, Skipped):
                found.skipped.append(item)
            else:
                found.drops += 1
                if item.reason == "unreadable":
                    found.faults.setdefault(item.detail["file"], [0, item.detail])[0] += 1
                yield item
    except BadFile as error:
        if error.is_too_large:
            raise
        bad = error
    if bad:
        found.error = str(bad)
        found.skipped.append(Skipped(bad.name, bad.why, is_bad=True))
        yield from [] if found.drops else [unreadable(Place(bad.name), bad.why)]
    yield Subtotal(found)


def _check_readable(found: list[_Found]) -> None:
    if any(one.rows for one in found):
        return
    skipped = [file for one in found for file in one.skipped]
    own = {one.name: one.error for one in found if one.error}
    if errors := [own.get(file.name) or str(BadFile(file.name, file.why)) for file in skipped if file.is_bad]:
        more = [f"{len(errors) - SHOWN} more files cannot be read."] if len(errors) > SHOWN else []
        raise RejoinderError("\n".join(errors[:SHOWN] + more))
    seen = "; ".join(f"{file.name} is {file.why}" for file in skipped[:SHOWN]) or "it holds no files"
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
    for place, name in renumbered(row["id"] for row in ids):
        while place >= starts[shard + 1]:
            shard += 1
        changes.setdefault(shard, {})[place - starts[shard]] = name
    return changes


def _renamed(piece: Rows, names: dict[int, str]) -> Iterator[Item]:
    return (decode(line) | {"id": names[n]} if n in names else line for n, line in enumerate(piece.lines()))


def _about_unreadable(found: list[_Found], skipped: list[Skipped]) -> Iterator[Finding]:
    """The files that were read in part."""
    counts, first = Counter[str](), dict[str, Json]()
    for name, (count, detail) in (fault for one in found for fault in one.faults.items()):
        counts[name] += count
        first.setdefault(name, detail)
    bad = {file.name for file in skipped if file.is_bad}
    for name in (name for name in counts if name not in bad):
        yield Finding(
            "{file}: {} unreadable, first at line {line}: {why}.".format(counts[name], **first[name]),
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
    closed = [file for file in skipped if file.why == NO_PERMISSION]
    yield from (unreadable(Place(file.name), file.why) for file in closed)
    if bad := [f"{file.name} was not read: {file.why}." for file in skipped if file.is_bad or file in closed]:
        more = f" Nor were {len(bad) - SHOWN} more files." if len(bad) > SHOWN else ""
        yield Finding(
            " ".join(bad[:SHOWN]) + more,
            "The other files were read, and the ledger lists these. Mend any that you need, and run again.",
        )


def _about_omitted(found: list[_Found]) -> Iterator[Table]:
    counts, files = Counter[str](), defaultdict[str, dict[str, None]](dict)
    for one in (one for one in found if one.rows):
        counts += one.omitted
        for what in +one.omitted:
            files[what][one.name] = None
    if counts:
        rows = [
            {"what": what, "count": count, "files": len(files[what]), "first in": next(iter(files[what]))}
            for what, count in counts.most_common()
        ]
        yield Table("Left out in reading", rows)


def _about_keys(ids: list[str]) -> Iterator[Note]:
    if ids:
        yield Fact(KEYS_SEEN, len(ids))
        yield Finding(
            f"An API key stands in {len(ids):,} of the rows that were read: {', '.join(ids[:SHOWN])}.",
            "Revoke any key that is yours. A single step may keep such a row as it is; "
            "a recipe, `export`, `train` and every step that calls a model leave it out.",
        )
