"""What to report on: the run that wrote a place, or else what can be read there."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.sources import InputFile, file_digest, find_files
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.pages.report.evidence import by_importance, is_cached
from rejoinder.pages.report.ledger import with_ledger

MANIFEST, SWEEP = "manifest.json", "sweep.json"
FORMAT = 1  # the newest of either that can be read here


def subject(place: str, recall: Callable[[Path], list[Run]], runner: Runner) -> tuple[Run, list[str]]:
    """A run, and the files that were read for it. `recall` gives the run that last wrote a place, if any."""

    def remembered(path: Path) -> list[Run]:
        return [run for run in recall(path) if all(map(is_cached, run.results))]

    path = Path(place).expanduser()
    path = path.parent if path.name in (MANIFEST, SWEEP) and path.is_file() else path
    if (path / SWEEP).is_file():
        return _sweep(path / SWEEP), []
    if (path / MANIFEST).is_file() and (listed := _listed(path / MANIFEST)):
        run, outputs = listed
        same = (other for other in remembered(path) if _account(other) == _account(run))
        return next(same, None) or _with_outputs(run, path, outputs, runner), []
    for run in remembered(path) if path.is_file() else ():
        if _gave(run.results[-1], file_digest(path)):
            return Run(recipe=path.name, results=run.results), [place]
    files = find_files([place], runner.cache.folder / "downloads")
    results = [_read(files, runner)]
    if path.is_file():
        results = [*_deduplications(path, remembered(path.parent)), *with_ledger(path, results[0], runner)]
    name = files[0].name if len(files) == 1 else path.resolve().name
    return Run(recipe=name, results=results), [file.origin for file in files]


def _deduplications(path: Path, runs: list[Run]) -> list[Result]:
    """For a file in a recipe's folder: the steps of the recipe that dropped duplicates."""
    steps = [result for run in runs if path.name in run.outputs for result in run.results]
    return [result for result in steps if any("duplicate" in reason for reason in result.dropped)]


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
    with _reading(path):
        manifest = json.loads(path.read_bytes())
        if not isinstance(manifest, dict) or "rejoinder" not in manifest:
            return None
        _check_format(path, manifest["format"])
        run = Run(recipe=manifest["recipe"], results=manifest["steps"])
        for result in run.results[:1]:
            result.facts["inputs"] = manifest["inputs"]
        return run, list(manifest["outputs"])


def _sweep(path: Path) -> Run:
    with _reading(path):
        saved = json.loads(path.read_bytes())
        _check_format(path, saved["version"])
        result = Result.model_validate(saved | {"name": "sweep", "use": "sweep"})
        return Run(recipe=str(saved.get("recipe", "sweep")), results=[result])


def _check_format(path: Path, given: int) -> None:
    if given > FORMAT:
        raise RejoinderError(f"{path} was written by a newer Rejoinder. Upgrade to report on it.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError):
        raise RejoinderError(f"{path} is damaged. Run its command again, or name a file of rows.") from None


def _with_outputs(run: Run, folder: Path, names: list[str], runner: Runner) -> Run:
    """With the cache gone, examples come from the chief file of text that the run wrote."""
    run.outputs = {name: folder / name for name in names if ROW_SUFFIX.search(name) and ".." not in name}
    for name, path in by_importance(run.outputs):
        try:
            result = runner.read([InputFile(name, path, name, named=True)], "any")
        except (RejoinderError, FileNotFoundError):
            continue
        run.results.append(Result(name=name, use="output", kept=result.kept, entry=result.entry))
        break
    return run


def _read(files: list[InputFile], runner: Runner) -> Result:
    """As conversations and documents, or else as they are: sites of loops, or a battery's result."""
    with suppress(RejoinderError):
        result = runner.read(files, "any")
        if "earlier_spans" not in next(iter(result.rows())):  # a site has a `text`, but is no document
            return result
    return runner.read(files, "raw")
