"""What to report on: the run that wrote a place, or else what can be read there."""

import json
from collections.abc import Sequence
from pathlib import Path

from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Feed, Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.sources import InputFile, file_digest, find_files
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.report.evidence import Evidence, is_cached
from rejoinder.screening.screen import Screen

MANIFEST, MANIFEST_FORMAT = "manifest.json", 1


def subject(place: str, recalled: Sequence[Run], runner: Runner) -> tuple[Run, list[str]]:
    """A run, and the files that were read for it. `recalled` holds any that last wrote the place."""
    path = Path(place).expanduser()
    whole = [run for run in recalled if all(map(is_cached, run.results))]
    if (path / MANIFEST).is_file() and (listed := _listed(path / MANIFEST)):
        run, outputs = listed
        same = (other for other in whole if _account(other) == _account(run))
        return next(same, None) or _with_outputs(run, path, outputs, runner), []
    if whole and path.is_file() and _gave(whole[0].results[-1], file_digest(path)):
        return whole[0], [place]
    files = find_files([place], runner.cache.folder / "downloads")
    name = files[0].name if len(files) == 1 else path.resolve().name
    return Run(recipe=name, results=[_read(files, runner)]), [file.origin for file in files]


def _gave(result: Result, digest: str) -> bool:
    """False if the file has been changed since the step wrote it."""
    files = (file for file in result.folder.iterdir() if file.is_file())
    return digest in result.digests.values() or digest in map(file_digest, files)


def _account(run: Run) -> list[object]:
    return [
        result.model_dump(include={"name", "use", "settings", "kept", "dropped"}) for result in run.results
    ]


def _listed(path: Path) -> tuple[Run, list[str]] | None:
    """The run as a manifest tells it, and the names of its outputs. None for another program's manifest."""
    try:
        manifest = json.loads(path.read_bytes())
        if not isinstance(manifest, dict) or "rejoinder" not in manifest:
            return None
        if manifest["format"] > MANIFEST_FORMAT:
            raise RejoinderError(f"{path} was written by a newer Rejoinder. Upgrade to report on it.")
        run = Run(recipe=manifest["recipe"], results=manifest["steps"])
        for result in run.results[:1]:
            result.facts["inputs"] = manifest["inputs"]
        return run, list(manifest["outputs"])
    except (ValueError, LookupError, TypeError):
        raise RejoinderError(
            f"{path} is damaged. Run the recipe again, or name a file in the folder."
        ) from None


def _with_outputs(run: Run, folder: Path, names: list[str], runner: Runner) -> Run:
    """With the cache gone, examples come from the first file of text that the run wrote."""
    run.outputs = {name: folder / name for name in names if ROW_SUFFIX.search(name) and ".." not in name}
    for name, path in run.outputs.items():
        try:
            result = runner.read([InputFile(name, path, name, named=True)], "any")
        except (RejoinderError, FileNotFoundError):
            continue
        if Evidence(run).screens:  # a manifest does not tell whether this file came before or after it
            result = runner.run(Screen(), Feed.of(result))
        run.results.append(Result(name=name, use="output", kept=result.kept, entry=result.entry))
        break
    return run


def _read(files: list[InputFile], runner: Runner) -> Result:
    """As conversations and documents, or else as they are: sites of loops, or a battery's result."""
    try:
        result = runner.read(files, "any")
    except RejoinderError:
        result = runner.read(files, "raw")
    return result.model_copy(update={"name": "read"})
