"""The latest run for each output, and what happened to a row in it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rejoinder.engine.batch import DROPPED
from rejoinder.engine.keys import digest
from rejoinder.engine.result import Run
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.writer import atomic
from rejoinder.records import Row, kind_of, text_of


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
    for run in runs:
        if (trail := _trail(run, row_id)).events:
            return trail
    where = (
        f"None of the {len(runs)} latest runs in {state} saw"
        if runs
        else f"No run is recorded in {state}, so none saw"
    )
    raise RejoinderError(
        f'{where} a row "{row_id}". Give an id as it stands in an output or in dropped.jsonl.'
    )


def _trail(run: Run, row_id: str) -> Trail:
    events, text, screened = [], "", False
    for result in run.results:
        for output in [*result.kept, DROPPED]:
            found = list(_find(result.rows(output), row_id))
            own = [row for row in found if row.get("id") == row_id]
            if output == DROPPED:
                for drop in own:
                    screened = screened or drop["reason"] == "screened"
                    detail = ", ".join(f"{k}: {v}" for k, v in drop.items() if k not in ("id", "reason"))
                    events.append(
                        (result.label, f"dropped as {drop['reason']}" + (detail and f" ({detail})"))
                    )
                continue
            place = f" in {output}" if len(result.kept) > 1 else ""
            if own:
                events.append((result.label, f"kept{place}"))
                text = text_of(own[0]) if kind_of(own[0]) != "raw" else text
                events += [
                    (name, "written")
                    for name, path in run.outputs.items()
                    if path == result.rows(output).path
                ]
            if made := len(found) - len(own):
                events.append((result.label, f"{made} rows from it{place}, such as {found[-1]['id']}"))
    return Trail(run.recipe, events, "" if screened else text)


def _find(rows: Rows, row_id: str) -> Iterator[Row]:
    """The row, and rows that were made from it: their ids hold its id between colons."""
    needle = json.dumps(row_id, ensure_ascii=False)[1:-1].encode()
    for row in (json.loads(line) for _, line in rows.lines() if needle in line):
        found = str(row.get("id"))
        if found.partition("#")[0] == row_id or f":{found}:".startswith(
            (f":{row_id}:", f":repremover:{row_id}:")
        ):
            yield row
