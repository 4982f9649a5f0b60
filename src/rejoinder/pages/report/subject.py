"""What to report on: the runs that wrote some places, or else what can be read there."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from rejoinder.engine.recording import MAIN, Recording
from rejoinder.engine.result import Result, Run, Written
from rejoinder.engine.runner import Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import file_digest
from rejoinder.formats.sources import MANIFEST, InputFile, find_files
from rejoinder.formats.versions import check_version
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.pages.battery_files import played_in
from rejoinder.pages.report.evidence import LEDGER, by_importance
from rejoinder.pages.report.sections.duplicates import REASONS
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop

SWEEP = "sweep.json"
FORMAT = 1  # the newest manifest or sweep that can be read here
BATTERY_ADVICE = "Read the transcripts below. `rejoinder compare` tells whether another model does better."

Recall = Callable[[Path], list[Run]]  # the run that last wrote a place, if any


def subjects(places: Sequence[str], recall: Recall, runner: Runner) -> tuple[list[Run], list[str]]:
    """The runs, and the files that were read. Battery results make one run, and so do files of rows."""
    runs, tests, others = list[Run](), list[Result](), list[str]()
    for place in dict.fromkeys(places):
        path = Path(place).expanduser()
        if run := _folders_run(path.parent if path.name in (MANIFEST, SWEEP) else path, recall, runner):
            runs.append(run.model_copy(update={"recipe": place}) if places[1:] else run)
        elif test := _battery(path, path.stem if _names(places).count(path.stem) == 1 else place):
            for run in (run for run in recall(path) if _is_as_written(path, run.sha256)):
                test.findings, test.tables = run.findings, run.results[-1].tables
            tests.append(test)
        else:
            others.append(place)
    if tests:
        runs.append(Run(recipe=", ".join(test.name for test in tests), results=_told_apart(tests)))
    files = find_files(others, runner.cache.downloads) if others else []
    if others:
        runs.append(_files_run(others, files, recall, runner))
    return runs, [file.origin for file in files]


def _names(places: Sequence[str]) -> list[str]:
    return [Path(place).stem for place in places]


def _folders_run(folder: Path, recall: Recall, runner: Runner) -> Run | None:
    if (folder / SWEEP).is_file():
        return _sweep(folder / SWEEP)
    if not (folder / MANIFEST).is_file() or not (run := _listed(folder / MANIFEST)):
        return None
    changed = [name for name, one in by_importance(run.outputs) if not _is_as_written(one.path, one.sha256)]
    same = (
        other
        for other in recall(folder)
        if (_account(other), _digests(other)) == (_account(run), _digests(run))
    )
    return (None if changed else next(same, None)) or _with_outputs(run, changed, runner)


def _files_run(places: list[str], files: list[InputFile], recall: Recall, runner: Runner) -> Run:
    path = Path(places[0]).expanduser()
    if places[1:] or not path.is_file():
        name = path.resolve().name if files[1:] and not places[1:] else files[0].name if files else places[0]
        return Run(
            recipe=name + f" and {len(places) - 1:,} more" * (len(places) > 1), results=[_read(files, runner)]
        )
    ledger = path.with_name(f"{ROW_SUFFIX.sub('', path.name)}.dropped.jsonl")
    if run := next((run for run in recall(path) if _is_as_written(path, run.sha256)), None):
        results, beside = run.results, ledger.name
    elif steps := _deduplications(path, recall(path.parent)):
        results, beside = [*steps, _read(files, runner)], "dropped.jsonl"
    else:
        results, beside = [_with_ledger(ledger, _read(files, runner), runner)], ledger.name
    if path.with_name(beside).is_file():
        results[-1].facts[LEDGER] = beside
    return Run(recipe=path.name, results=results)


def _is_as_written(path: Path, sha256: str | None) -> bool:
    return path.is_file() and file_digest(path) == sha256


def _battery(path: Path, name: str) -> Result | None:
    """With the findings that the step gave. None for any other file."""
    if not played_in(path):
        return None
    with _reading(path):
        saved = json.loads(path.read_bytes())
        findings = [Finding(reason, BATTERY_ADVICE) for reason in saved["reasons"]]
        return Result(name=name, use="battery", facts={"played": saved}, findings=findings)


def _told_apart(tests: list[Result]) -> list[Result]:
    for test in tests if tests[1:] else ():
        test.findings = [replace(one, problem=f"{test.name}: {one.problem}") for one in test.findings]
    return tests


def _deduplications(path: Path, runs: list[Run]) -> list[Result]:
    """For a file in a recipe's folder: the steps of the recipe that dropped duplicates."""
    runs = [run for run in runs if _is_as_written(path, _digests(run).get(path.name))]
    return [result for run in runs for result in run.results if not result.dropped.keys().isdisjoint(REASONS)]


def _with_ledger(ledger: Path, read: Result, runner: Runner) -> Result:
    """`read` has a file's rows. Given a ledger, it is a step that kept those and dropped the ledger's."""
    drops = []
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


def _digests(run: Run) -> dict[str, str]:
    return {name: written.sha256 for name, written in run.outputs.items() if written.sha256}


def _listed(path: Path) -> Run | None:
    """The run as a manifest tells it. None for another program's manifest."""
    with _reading(path):
        manifest = json.loads(path.read_bytes())
        if not isinstance(manifest, dict) or "rejoinder" not in manifest:
            return None
        check_version(path, manifest["format"], FORMAT)
        run = Run(recipe=manifest["recipe"], results=manifest["steps"])
        for result in run.results[:1]:
            result.facts["inputs"] = manifest["inputs"]
        listed = {name: about for name, about in manifest["outputs"].items() if ".." not in name}
        run.outputs = {name: Written(path=path.parent / name, **about) for name, about in listed.items()}
        return run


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
    except (ValueError, LookupError, TypeError, AttributeError):
        raise RejoinderError(f"{path} is damaged. Run its command again, or name a file of rows.") from None


def _with_outputs(run: Run, changed: list[str], runner: Runner) -> Run:
    """With the cache gone or out of date, figures come from the chief file of text, and any that changed."""
    has_text = False
    for name, written in by_importance(run.outputs):
        if has_text and name not in changed:
            continue
        written.rows = None if name in changed else written.rows
        with suppress(RejoinderError, FileNotFoundError):
            read = runner.read([InputFile(name, written.path, name, named=True)], "any")
            run.results.append(
                Result(name=name, use="output", **read.model_dump(include={"kept", "store", "shards"}))
            )
            written.step, written.output, written.rows = run.results[-1].label, read.main, read.rows().count
            has_text = True
    for name in changed:
        problem = f"{name} has changed or gone since the run."
        run.results[-1].note(
            Finding(problem, "Its figures here are of the file as it is, and the steps' are of the run.")
        )
    tests = (_battery(written.path, written.path.stem) for written in run.outputs.values())
    if found := list(filter(None, tests)):
        run.results = [result for result in run.results if result.use != "battery"] + _told_apart(found)
    return run


def _read(files: list[InputFile], runner: Runner) -> Result:
    """As conversations and documents, or else as they are, such as sites of loops."""
    with suppress(RejoinderError):
        result = runner.read(files, "any")
        if "earlier_spans" not in next(iter(result.rows())):  # a site has a `text`, but is no document
            return result
    return runner.read(files, "raw")
