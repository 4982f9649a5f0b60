"""What the ledger beside a file tells of it, when the command that wrote them is not remembered."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from rejoinder.engine.cache import record
from rejoinder.engine.keys import digest
from rejoinder.engine.result import Result
from rejoinder.engine.runner import Runner
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile, file_digest
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.rows.records import Drop, Row, is_text, text_of

MOST_NEIGHBOURS = 200


def with_ledger(path: Path, read: Result, runner: Runner) -> list[Result]:
    """`read` has a file's rows. Given a ledger, it is a step that kept those and dropped the ledger's."""
    ledger = path.with_name(f"{ROW_SUFFIX.sub('', path.name)}.dropped.jsonl")
    if not ledger.is_file() or not next(_drops(ledger), None):
        return [read]
    items: Iterator[bytes | Drop] = chain((line for _, line in read.rows().lines()), _drops(ledger))
    key = digest("ledger", read.digests, file_digest(ledger))
    step = runner.cache.fetch(key, lambda entry, _: record(items, ("rows",), entry))
    step.name = step.use = "ledger"
    step.taken = step.kept["rows"] + sum(step.dropped.values())
    given = _input(path, step, runner)
    step.inputs = [result.rows().path for result in given]
    return [*given, step]


def _drops(ledger: Path) -> Iterator[Drop]:
    """Lines that are not a ledger's are passed over."""
    for _, line in Rows(ledger).lines():
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            yield Drop(str(entry.pop("id")), str(entry.pop("reason")), entry)


def _input(path: Path, step: Result, runner: Runner) -> list[Result]:
    """A ledger holds no text, so the step's input is sought beside the file and in the current folder."""
    first, dropped = next(iter(step.rows())), {drop["id"] for drop in step.ledger}
    folders = dict.fromkeys([path.resolve().parent, Path.cwd()])
    near = [one for folder in folders for one in sorted(folder.iterdir()) if ROW_SUFFIX.search(one.name)]
    for other in near[:MOST_NEIGHBOURS] if is_text(first) else ():
        file = InputFile(other.name, other, str(other))
        with suppress(RejoinderError, OSError):
            if other != path.resolve() and _begins_with(file, first, dropped):
                found = runner.read([file], "any")
                if any(row["id"] in dropped for row in found.rows()):
                    return [found]
    return []


def _begins_with(file: InputFile, kept: Row, dropped: set[str]) -> bool:
    """Ids alone prove nothing, since any file may have a row "1"."""
    rows = (row for row in read_file(file, "any") if isinstance(row, dict) and row["id"] not in dropped)
    return any(row["id"] == kept["id"] and text_of(row) == text_of(kept) for row in islice(rows, 1))
