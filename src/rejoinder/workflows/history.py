"""The latest run for each output, and what happened to a row in it."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from rejoinder.engine.keys import digest
from rejoinder.engine.result import Run
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.writer import atomic
from rejoinder.measures.screening.screen import passes
from rejoinder.rows.records import REPAIR_LANE, Row, is_text, text_of


def _record(state: Path, output: Path | None) -> Path:
    return state / "cache" / "runs" / f"{digest(output and output.resolve())[:16]}.json"


def remember(run: Run, state: Path, output: Path | None) -> None:
    with atomic(_record(state, output)) as file:
        file.write(run.model_dump_json().encode())


def recall(state: Path, output: Path | None = None) -> list[Run]:
    """The run that wrote `output`, or all runs, newest first."""
    records = [_record(state, output)] if output else _record(state, None).parent.glob("*.json")
    newest = sorted(filter(Path.exists, records), key=lambda path: -path.stat().st_mtime_ns)
    return [Run.model_validate_json(path.read_bytes()) for path in newest]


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
    events, text, screened = [], "", False
    for result in run.results:
        for output in result.kept:
            own, made = _own_and_made(result.rows(output), row_id)
            place = f" in {output}" if len(result.kept) > 1 else ""
            if own:
                events.append((result.label, f"kept{place}"))
                text = text_of(own[0]) if is_text(own[0]) else text
                screened = screened or not passes(own[0])
            if made:
                events.append((result.label, f"{_rows(len(made))} from it{place}, such as {made[0]['id']}"))
            if own or made:
                files = (name for name, path in run.outputs.items() if path == result.rows(output).path)
                events += [(name, "written") for name in files]
        own, made = _own_and_made(result.ledger, row_id)
        events += [(result.label, _dropped(drop)) for drop in own]
        reasons = Counter(drop["reason"] for drop in made)
        events += [(result.label, f"{_rows(n)} from it dropped as {reason}") for reason, n in reasons.items()]
        screened = screened or any(drop["reason"] == "screened" for drop in [*own, *made])
    return Trail(run.recipe, events, "" if screened else text)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _dropped(drop: Row) -> str:
    detail = ", ".join(f"{key}: {value}" for key, value in drop.items() if key not in ("id", "reason"))
    return f"dropped as {drop['reason']}" + (detail and f" ({detail})")


def _own_and_made(rows: Rows, row_id: str) -> tuple[list[Row], list[Row]]:
    found = list(_find(rows, row_id))
    return [row for row in found if row["id"] == row_id], [row for row in found if row["id"] != row_id]


def _find(rows: Rows, row_id: str) -> Iterator[Row]:
    """The row, and rows that were made from it: their ids start with its id."""
    needle = json.dumps(row_id, ensure_ascii=False)[1:-1].encode()
    for row in (json.loads(line) for _, line in rows.lines() if needle in line):
        found = f"{row.get('id', '')}:"
        if "id" in row and found.startswith((f"{row_id}:", f"{row_id}#", f"{REPAIR_LANE}:{row_id}:")):
            yield row
