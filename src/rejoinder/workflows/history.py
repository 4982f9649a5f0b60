"""The latest run for each output, and what happened to a row in it."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from rejoinder.engine.cache import HISTORY, Cache
from rejoinder.engine.keys import digest
from rejoinder.engine.result import Run
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import passes
from rejoinder.rows.lineage import lineage
from rejoinder.rows.records import Json, Row, is_text, text_of
from rejoinder.workflows.recipes.catalogue import STEPS, find_step


def _record(state: Path, output: Path | None) -> Path:
    return state / "cache" / HISTORY / f"{digest(output and output.resolve())[:16]}.json"


def remember(run: Run, cache: Cache, output: Path | None) -> None:
    (aside := cache.temporary / HISTORY).write_text(run.model_dump_json(), encoding="utf-8")
    (path := _record(cache.state, output)).parent.mkdir(parents=True, exist_ok=True)
    aside.replace(path)


def recall(state: Path, output: Path | None = None) -> list[Run]:
    """The run that wrote `output`, or all runs, newest first. Only those that the cache still holds."""
    records = [_record(state, output)] if output else _record(state, None).parent.glob("*.json")
    newest = sorted(filter(Path.exists, records), key=lambda path: -path.stat().st_mtime_ns)
    runs = (Run.model_validate_json(path.read_bytes()) for path in newest)
    return [run for run in runs if all(result.is_cached for result in run.results)]


@dataclass(frozen=True)
class Trail:
    recipe: str
    events: list[tuple[str, str]]  # a step, and what it did with the row
    text: str


def why(row_id: str, state: Path, output: Path | None = None) -> Trail:
    """What happened to a row, in the newest run that saw it."""
    runs = recall(state, output)
    for run, name in product(runs, _spellings(row_id)):
        if (trail := _trail(run, name)).events:
            return trail
    where = (
        f"None of the {len(runs)} latest runs in {state} saw"
        if runs
        else f"No run is recorded in {state}, so none saw"
    )
    raise RejoinderError(
        f'{where} a row "{row_id}". Give an id as it stands in an output or in dropped.jsonl.'
    )


def _spellings(row_id: str) -> list[str]:
    """A book may be given by its path, of which its id is the end."""
    parts = Path(row_id).parts if os.path.isfile(row_id) else ()
    return [row_id, *("/".join(parts[n:]) for n in range(1, len(parts)))]


def _trail(run: Run, row_id: str) -> Trail:
    events, text, screened, kin = [], "", False, {row_id}
    for result in run.results:
        for output in result.kept:
            own, made = _own_and_made(result.rows(output), row_id, kin)
            place = f" in {output}" if len(result.kept) > 1 else ""
            if own:
                events.append((result.label, _did(result.use, own[0]) + place))
                text = text_of(own[0]) if is_text(own[0]) else text
                screened = screened or not passes(own[0])
            if made:
                events.append((result.label, f"{_rows(len(made))} from it{place}, such as {made[0]['id']}"))
            if own or made:
                files = (
                    n for n, one in run.outputs.items() if (one.step, one.output) == (result.label, output)
                )
                events += [(name, "written") for name in files]
        own, made = _own_and_made(result.ledger, row_id, kin)
        events += [(result.label, _dropped(drop)) for drop in own]
        reasons = Counter(drop["reason"] for drop in made)
        events += [(result.label, f"{_rows(n)} from it dropped as {reason}") for reason, n in reasons.items()]
        screened = screened or any(drop["reason"] == "screened" for drop in [*own, *made])
    return Trail(run.recipe, events, "" if screened else text)


def _did(use: str, row: Row) -> str:
    return find_step(use).did(row) if use in STEPS else "kept"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _dropped(drop: Json) -> str:
    detail = ", ".join(
        f"{key}: {value}" for key, value in drop.items() if key not in ("id", "reason", "made_from")
    )
    return f"dropped as {drop['reason']}" + (detail and f" ({detail})")


def _own_and_made(rows: Rows, row_id: str, kin: set[str]) -> tuple[list[Any], list[Any]]:
    """The row, and the rows that were made from it or from its `kin`, to which they are added."""
    needle = json.dumps(row_id, ensure_ascii=False)[1:-1].encode()
    named = (json.loads(line) for line in rows.lines() if needle in line)
    found = [
        row for row in named if "id" in row and (not kin.isdisjoint(lineage(row)) or _is_from(row, row_id))
    ]
    kin.update(row["id"] for row in found)
    return [row for row in found if row["id"] == row_id], [row for row in found if row["id"] != row_id]


def _is_from(row: Row, book: str) -> bool:
    return f":{row.get('source')}".endswith(f":{book}")
