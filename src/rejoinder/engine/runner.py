"""Run steps through the cache."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rejoinder.engine.cache import Cache, record
from rejoinder.engine.keys import code_digest, content_digest, digest, package_digest
from rejoinder.engine.loading import load
from rejoinder.engine.result import FILES, Result
from rejoinder.engine.settings import Pointer, Pretrained, map_pointers
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.engine.workers import Processes, Workers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.reader import why_skipped
from rejoinder.formats.sources import InputFile, file_digest
from rejoinder.rows.records import Kind, kind_of


@dataclass(frozen=True)
class Feed:
    """Rows ready for a step, with what is already known about them."""

    rows: Rows = Rows()  # noqa: RUF009
    count: int = 0
    digest: str = ""

    @classmethod
    def of(cls, result: Result, output: str | None = None) -> "Feed":
        output = output or result.main
        return cls(result.rows(output), result.kept[output], result.digests[output])


class Runner:
    """A state folder and the workers that serve it, for the length of a `with` block."""

    def __init__(self, state: Path, workers: int | None = None, ray: str | None = None, quiet: bool = False):
        self.state, self.quiet = state.absolute(), quiet
        self.cache = Cache(self.state)
        self._workers, self._ray = workers, ray

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            in_use = stack.enter_context(self.cache.lock(f"run-{os.urandom(8).hex()}"))
            stack.callback(Path(in_use.lock_file).unlink, missing_ok=True)
            if self._ray:
                from rejoinder.engine.cluster import Cluster
            self.workers: Workers = Cluster(self._ray) if self._ray else Processes(self._workers)
            stack.callback(self.workers.close)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def read(self, files: list[InputFile], kind: Kind) -> Result:
        digests = [why_skipped(file, kind) or file_digest(file.path) for file in files]

        def make(entry: Path, scratch: Path) -> Result:
            result = record(load(files, digests, kind, self._work("read", entry, scratch)), ("rows",), entry)
            result.taken = result.kept["rows"] + sum(result.dropped.values())
            return result

        key = digest(package_digest(), kind, [(file.name, file.named) for file in files], digests)
        return self.cache.fetch(key, make).model_copy(update={"use": "read"})

    def join(self, feeds: Sequence[Feed]) -> Feed:
        """The rows of several feeds, one after another."""
        if len(feeds) < 2:
            return feeds[0] if feeds else Feed()
        lines = (line for feed in feeds for _, line in feed.rows.lines())
        key = digest("join", [feed.digest for feed in feeds])
        return Feed.of(self.cache.fetch(key, lambda entry, _: record(lines, ("rows",), entry)))

    def run(self, step: Step, feed: Feed) -> Result:
        """Run one stage, whose Source settings have been read already."""
        _check_fit(step, feed.rows)

        def make(entry: Path, scratch: Path) -> Result:
            result = record(step.run(feed.rows, self._work(step.use(), entry, scratch)), step.outputs, entry)
            result.taken = feed.count
            given = sum(result.kept.values()) + sum(result.dropped.values())
            if step.one_to_one and given != feed.count:
                raise RejoinderError(
                    f'Step "{step.use()}" took {feed.count} rows but accounts for {given}. '
                    "It must yield a row or a Drop for each, or else set `one_to_one = False`."
                )
            for note in step.summarize(feed.rows, {output: result.rows(output) for output in step.outputs}):
                result.note(note)
            return Result.model_validate(json.loads(result.model_dump_json()))  # as a rerun will see it

        settings = map_pointers(step.values(), _identity)
        also = [content_digest(path) for path in step.reads(self.state)]
        key = digest(step.use(), code_digest(type(step)), settings, also, step.cites(), feed.digest)
        return self.cache.fetch(key, make, step.cached).model_copy(update={"use": step.use()})

    def _work(self, name: str, entry: Path, scratch: Path) -> Work:
        return Work(name, self.workers, self.state, entry / FILES, scratch, self.quiet)


def _identity(pointer: Pointer) -> str:
    on_hub = isinstance(pointer, Pretrained) and not Path(pointer).exists()
    return str(pointer) if on_hub else content_digest(Path(pointer))


def _check_fit(step: Step, rows: Rows) -> None:
    """What the wiring could not know, because it depends on the user's files."""
    if (first := next(iter(rows), None)) is None:
        return
    if step.takes in ("documents", "conversations") and kind_of(first) != step.takes:
        raise RejoinderError(f'Step "{step.use()}" takes {step.takes}, and row "{first["id"]}" is not one.')
    if missing := [tag for tag in step.needs if tag not in first]:
        raise RejoinderError(
            f'Step "{step.use()}" needs the tag "{missing[0]}", and row "{first["id"]}" has only: '
            f"{', '.join(first)}. First run the step that adds it."
        )
