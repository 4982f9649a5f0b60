"""What to report on: the run that wrote a place, or else what can be read there."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.engine.recording import MAIN, Recording
from rejoinder.engine.result import Result, Run, Written
from rejoinder.engine.runner import Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import file_digest
from rejoinder.formats.sources import MANIFEST, InputFile, find_files
from rejoinder.formats.versions import check_version
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.pages.report.evidence import by_importance
from rejoinder.rows.records import Drop, Json

SWEEP = "sweep.json"
FORMAT = 1  # the newest of either that can be read here


def subject(place: str, recall: Callable[[Path], list[Run]], runner: Runner) -> tuple[Run, list[str]]:
    """A run, and the files that were read for it. `recall` gives the run that last wrote a place, if any."""

    path = Path(place).expanduser()
    path = path.parent if path.name in (MANIFEST, SWEEP) and path.is_file() else path
    if (path / SWEEP).is_file():
        return _sweep(path / SWEEP), []
    if (path / MANIFEST).is_file() and (listed := _listed(path / MANIFEST)):
        run, outputs = listed
        same = (other for other in recall(path) if _account(other) == _account(run))
        return next(same, None) or _with_outputs(run, path, outputs, runner), []
    for run in recall(path) if path.is_file() else ():
        if run.sha256 == file_digest(path):
            return Run(recipe=path.name, results=run.results), [place]
    files = find_files([place], runner.cache.downloads)
    results = [_read(files, runner)]
    if path.is_file():
        results = [*_deduplications(path, recall(path.parent)), _with_ledger(path, results[0], runner)]
    name = files[0].name if len(files) == 1 else path.resolve().name
    return Run(recipe=name, results=results), [file.origin for file in files]


def _deduplications(path: Path, runs: list[Run]) -> list[Result]:
    """For a file in a recipe's folder: the steps of the recipe that dropped duplicates."""
    steps = [result for run in runs if path.name in run.outputs for result in run.results]
    return [result for result in steps if any("duplicate" in reason for reason in result.dropped)]


def _with_ledger(path: Path, read: Result, runner: Runner) -> Result:
    """`read` has a file's rows. Given a ledger, it is a step that kept those and dropped the ledger's."""
    ledger, drops = path.with_name(f"{ROW_SUFFIX.sub('', path.name)}.dropped.jsonl"), []
    for line in ledger.read_bytes().splitlines() if ledger.is_file() else ():
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # it is not a ledger's
            entry = json.loads(line)
            drops.append(Drop(str(entry.pop("id")), str(entry.pop("reason")), entry))
    if not drops:
        return read
    step = runner.keep([Recording({MAIN: list(read.rows().shards)}), *drops])
    return step.model_copy(
        update={"name": "ledger", "use": "ledger", "taken": read.rows().count + len(drops)}
    )


def _account(run: Run) -> list[object]:
    return [
        result.model_dump(include={"name", "use", "settings", "kept", "dropped"}) for result in run.results
    ]


def _listed(path: Path) -> tuple[Run, Json] | None:
    """The run as a manifest tells it, and the names of its outputs. None for another program's manifest."""
    with _reading(path):
        manifest = json.loads(path.read_bytes())
        if not isinstance(manifest, dict) or "rejoinder" not in manifest:
            return None
        check_version(path, manifest["format"], FORMAT)
        run = Run(recipe=manifest["recipe"], results=manifest["steps"])
        for result in run.results[:1]:
            result.facts["inputs"] = manifest["inputs"]
        return run, dict(manifest["outputs"])


def _sweep(path: Path) -> Run:
    with _reading(path):
        saved = json.loads(path.read_bytes())
        check_version(path, saved["version"], FORMAT)
        result = Result.model_validate(saved | {"name": "sweep", "use": "sweep"})
        return Run(recipe=str(saved.get("recipe", "sweep")), results=[result])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError):
        raise RejoinderError(f"{path} is damaged. Run its command again, or name a file of rows.") from None


def _with_outputs(run: Run, folder: Path, listed: Json, runner: Runner) -> Run:
    """With the cache gone, examples come from the chief file of text that the run wrote."""
    names = (name for name in listed if ROW_SUFFIX.search(name) and ".." not in name)
    run.outputs = {name: Written(path=folder / name, rows=listed[name].get("rows")) for name in names}
    for name, written in by_importance(run.outputs):
        try:
            result = runner.read([InputFile(name, written.path, name, named=True)], "any")
        except (RejoinderError, FileNotFoundError):
            continue
        run.results.append(
            Result(name=name, use="output", **result.model_dump(include={"kept", "store", "shards"}))
        )
        written.step, written.output = run.results[-1].label, result.main
        break
    return run


def _read(files: list[InputFile], runner: Runner) -> Result:
    """As conversations and documents, or else as they are: sites of loops, or a battery's result."""
    with suppress(RejoinderError):
        result = runner.read(files, "any")
        if "earlier_spans" not in next(iter(result.rows())):  # a site has a `text`, but is no document
            return result
    return runner.read(files, "raw")
