"""Read the user's files, side by side, into one stream of rows with unique ids."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rejoinder.engine.batch import MAIN, Batch, Item
from rejoinder.engine.work import PIECE, Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows, encode
from rejoinder.formats.reader import Skipped, read_file
from rejoinder.formats.sources import InputFile
from rejoinder.records import Drop, Fact, Finding, Kind, Table

SHOWN = 5


@dataclass
class _Part:
    """One file's rows, waiting in the scratch folder to be joined to the others."""

    path: Path
    ids: list[str] = field(default_factory=list)
    drops: list[Drop] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    error: str = ""


def _read_part(kind: Kind, scratch: Path, numbered: tuple[int, InputFile]) -> _Part:
    number, file = numbered
    part = _Part(scratch / f"{number}-{os.urandom(4).hex()}.jsonl")
    with part.path.open("wb", PIECE) as out:
        try:
            for item in read_file(file, kind):
                if isinstance(item, dict):
                    part.ids.append(item["id"])
                    out.write(encode(item))
                elif isinstance(item, Drop):
                    part.drops.append(item)
                else:
                    part.skipped.append(item)
        except RejoinderError as error:
            return _Part(part.path, error=str(error))
    return part


def load(files: list[InputFile], digests: list[str], kind: Kind, work: Work) -> Iterator[Item | Batch]:
    uses: dict[str, int] = {}
    inputs, errors, skipped = [], [], []
    with work.progress(len(files), unit="file") as bar:
        parts = work.map(partial(_read_part, kind, work.scratch), enumerate(files))
        for file, sha256, part in zip(files, digests, parts, strict=True):
            yield from _with_unique_ids(part, uses)
            yield from part.drops
            part.path.unlink()
            errors += [part.error] if part.error else []
            skipped += part.skipped
            if part.ids:
                size = file.path.stat().st_size
                inputs.append({"name": file.name, "bytes": size, "sha256": sha256, "rows": len(part.ids)})
            if part.drops:
                first = part.drops[0].detail
                yield Finding(
                    f"{first['file']}: {len(part.drops)} unreadable, "
                    f"first at line {first['line']}: {first['why']}.",
                    "The ledger of dropped rows lists each. Mend them and run again.",
                )
            bar.update()
    if errors:
        more = [f"{len(errors) - SHOWN} more files cannot be read."] if len(errors) > SHOWN else []
        raise RejoinderError("\n".join(errors[:SHOWN] + more))
    if not inputs:
        seen = "; ".join(f"{file.name} is {file.why}" for file in skipped[:SHOWN]) or "it holds no files"
        raise RejoinderError(f"The input holds no data: {seen}. Name a file to have it read regardless.")
    yield Fact("inputs", inputs)
    if skipped:
        yield Table("Skipped files", [{"file": file.name, "why": file.why} for file in skipped])
    if repeats := sum(uses.values()) - len(uses):
        example = next(name for name, count in uses.items() if count > 1)
        yield Finding(
            f'{repeats} rows repeat an earlier id, such as "{example}".',
            f'They were kept, and numbered: "{example}#2".',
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
