"""What to report on: the run that wrote a place, or else what can be read there."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Feed, Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.sources import InputFile, file_digest, find_files
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.report.evidence import Evidence, by_importance, is_cached
from rejoinder.screening.screen import Screen

MANIFEST, SWEEP = "manifest.json", "sweep.json"
FORMAT = 1  # the newest of either that can be read here


def subject(place: str, recalled: Sequence[Run], runner: Runner) -> tuple[Run, list[str]]:
    """A run, and the files that were read for it. `recalled` holds any that last wrote the place."""
    path = Path(place).expanduser()
    path = path.parent if path.name in (MANIFEST, SWEEP) and path.is_file() else path
    whole = [run for run in recalled if all(map(is_cached, run.results))]
    if (path / SWEEP).is_file():
        return _sweep(path / SWEEP), []
    if (path / MANIFEST).is_file() and (listed := _listed(path / MANIFEST)):
        run, outputs = listed
        same = (other for other in whole if _account(other) == _account(run))
        return next(same, None) or _with_outputs(run, path, outputs, runner), []
    if whole and path.is_file() and _gave(whole[0].results[-1], file_digest(path)):
        return whole[0], [place]
    files = find_files([place], runner.cache.folder / "downloads")
    name = files[0].name if len(files) == 1 else path.resolve().name
    return Run(recipe=name, results=[_read(files, runner).model_copy(update={"name": "read"})]), [
        file.origin for file in files
    ]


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
        return Run(recipe="sweep", results=[Result.model_validate(saved | {"name": "sweep", "use": "sweep"})])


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
        if Evidence(run).screens:  # a manifest does not tell whether this file came before or after it
            result = runner.run(Screen(), Feed.of(result))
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
