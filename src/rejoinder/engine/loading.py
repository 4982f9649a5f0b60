"""Read the user's files, side by side, into one stream of rows with unique ids."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

from rejoinder.engine.batch import MAIN, Batch, Item
from rejoinder.engine.work import PIECE, Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, encode
from rejoinder.formats.ranges import LineRange, stretches
from rejoinder.formats.reader import BROKEN_LINK, EMPTY, Skipped
from rejoinder.formats.sources import InputFile
from rejoinder.rows.records import Drop, Fact, Finding, Kind, Row, Table

SHOWN = 5


@dataclass
class _Part:
    """One stretch's rows, waiting in the scratch folder to be joined to the others."""

    file: InputFile
    path: Path
    ids: list[str] = field(default_factory=list)
    drops: list[Drop] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    error: str = ""


def _read_part(kind: Kind, scratch: Path, stretch: LineRange) -> _Part:
    part = _Part(stretch.file, scratch / f"{os.urandom(8).hex()}.jsonl")
    with part.path.open("wb", PIECE) as out:
        try:
            for item in stretch.read(kind):
                if isinstance(item, dict):
                    part.ids.append(item["id"])
                    out.write(encode(item))
                elif isinstance(item, Drop):
                    part.drops.append(item)
                else:
                    part.skipped.append(item)
        except RejoinderError as error:
            return _Part(part.file, part.path, error=str(error))
    return part


def load(files: list[InputFile], digests: list[str], kind: Kind, work: Work) -> Iterator[Item | Batch]:
    uses: dict[str, int] = {}
    inputs: list[Row] = []
    errors: list[str] = []
    skipped: list[Skipped] = []
    pieces = (stretch for file in files for stretch in stretches(file, kind))
    by_file = groupby(work.map(partial(_read_part, kind, work.scratch), pieces), lambda part: part.file)
    with work.progress(len(files), unit="file") as bar:
        for (file, parts), sha256 in zip(by_file, digests, strict=True):
            rows, drops = 0, list[Drop]()
            for part in parts:
                yield from _with_unique_ids(part, uses)
                part.path.unlink()
                rows += len(part.ids)
                drops += part.drops
                skipped += part.skipped
                errors += [part.error] if part.error else []
            if rows:
                inputs.append(
                    {"name": file.name, "bytes": file.path.stat().st_size, "sha256": sha256, "rows": rows}
                )
            if drops:
                yield from drops
                yield _some_unreadable(drops)
            bar.update()
    if errors:
        more = [f"{len(errors) - SHOWN} more files cannot be read."] if len(errors) > SHOWN else []
        raise RejoinderError("\n".join(errors[:SHOWN] + more))
    if not inputs:
        seen = "; ".join(f"{file.name} is {file.why}" for file in skipped[:SHOWN]) or "it holds no files"
        raise RejoinderError(f"The input holds no data: {seen}. Name a file to have it read regardless.")
    yield Fact("inputs", inputs)
    yield from _about_skipped(skipped)
    yield from _about_repeats(uses)


def _about_skipped(skipped: list[Skipped]) -> Iterator[Table | Drop | Finding]:
    if skipped:
        yield Table("Skipped files", [{"file": file.name, "why": file.why} for file in skipped])
    lost = [file for file in skipped if file.why in (EMPTY, BROKEN_LINK)]
    yield from (Drop(file.name, "empty", {"file": file.name, "why": file.why}) for file in lost)
    if missed := [f"{file.name} is {file.why}" for file in lost]:
        more = f", and {len(missed) - SHOWN} more hold nothing" if len(missed) > SHOWN else ""
        yield Finding(f"{', '.join(missed[:SHOWN])}{more}.", "If a download or an export failed, repeat it.")


def _about_repeats(uses: dict[str, int]) -> Iterator[Finding]:
    if repeats := sum(uses.values()) - len(uses):
        example = next(name for name, count in uses.items() if count > 1)
        yield Finding(
            f'{repeats} rows repeat an earlier id, such as "{example}".',
            f'They were kept, and numbered: "{example}#2".',
        )


def _some_unreadable(drops: list[Drop]) -> Finding:
    first = drops[0].detail
    return Finding(
        f"{first['file']}: {len(drops)} unreadable, first at line {first['line']}: {first['why']}.",
        "The ledger of dropped rows lists each. Mend them and run again.",
    )


def _with_unique_ids(part: _Part, uses: dict[str, int]) -> Iterator[Batch]:
    ids = iter(part.ids)
    for piece in Rows(part.path).pieces(PIECE):
        batch = Batch()
        for (_, line), given in zip(piece.lines(), ids, strict=False):
            name = given
            while name in uses:
                uses[given] += 1
                name = f"{given}#{uses[given]}"
            uses[name] = 1
            batch.lines[MAIN].append(line if name == given else encode(json.loads(line) | {"id": name}))
        yield batch
