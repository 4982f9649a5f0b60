"""The manifest: a run's inputs, settings and counts. It holds no times, so equal runs give equal bytes."""

import json
from importlib.metadata import version

from rejoinder.engine.result import Run
from rejoinder.text.api_keys import without_keys

FORMAT = 1
STEP_FIELDS = {"name", "use", "settings", "taken", "added", "kept", "dropped", "facts", "tables", "findings"}


def manifest(run: Run) -> bytes:
    steps = [result.model_dump(mode="json", include=STEP_FIELDS) for result in run.results]
    inputs = [file for step in steps for file in step["facts"].pop("inputs", [])]
    fingerprints = [step["facts"].get("validation_fingerprint") for step in steps]
    content = {
        "format": FORMAT,
        "rejoinder": version("rejoinder"),
        "recipe": run.recipe,
        "complete": run.complete,
        "validation_fingerprint": next(filter(None, fingerprints), None),
        "inputs": inputs,
        "steps": steps,
        "outputs": {
            n: one.model_dump(include={"sha256", "rows"}, exclude_none=True) for n, one in run.outputs.items()
        },
    }
    return without_keys(json.dumps(content, indent=2, ensure_ascii=False)).encode(errors="replace") + b"\n"
