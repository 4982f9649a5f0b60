"""The manifest: a run's inputs, settings and counts. It holds no times, so equal runs give equal bytes."""

import json
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from rejoinder.engine.result import Run
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.sources import file_digest
from rejoinder.formats.writer import write_rows

FORMAT = 1
STEP_FIELDS = {"name", "use", "settings", "taken", "kept", "dropped", "facts", "tables", "findings"}


def manifest(run: Run, outputs: Mapping[str, Rows | Path]) -> bytes:
    steps = [result.model_dump(mode="json", include=STEP_FIELDS) for result in run.results]
    inputs = [file for step in steps for file in step["facts"].pop("inputs", [])]
    fingerprints = [step["facts"].get("validation_fingerprint") for step in steps]
    content = {
        "format": FORMAT,
        "rejoinder": version("rejoinder"),
        "recipe": run.recipe,
        "validation_fingerprint": next(filter(None, fingerprints), None),
        "inputs": inputs,
        "steps": steps,
        "outputs": {name: _describe(name, content) for name, content in outputs.items()},
    }
    return json.dumps(content, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def _describe(name: str, content: Rows | Path) -> dict[str, object]:
    if isinstance(content, Path):
        return {"sha256": file_digest(content)}
    return {"sha256": _digest_as_written(name, content), "rows": sum(1 for _ in content.lines())}


def _digest_as_written(name: str, rows: Rows) -> str:
    if name.endswith(".jsonl"):  # a plain copy of the cached rows
        return file_digest(rows.path)
    with tempfile.TemporaryDirectory(dir=rows.path.parent.parent) as scratch:
        with (path := Path(scratch, "rows")).open("wb") as file:
            write_rows(rows, name, file)
        return file_digest(path)
