"""Run steps through the cache."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rejoinder.engine import loading
from rejoinder.engine.accounting import unaccounted
from rejoinder.engine.cache import USUAL_SIZE, Cache
from rejoinder.engine.keys import code_digest, content_digest, digest, hub_commit
from rejoinder.engine.recording import DROPPED, MAIN, Item, Recording, record
from rejoinder.engine.result import Result
from rejoinder.engine.settings import Pointer, Pretrained, Source, map_pointers
from rejoinder.engine.step import Step
from rejoinder.engine.step_keys import step_digest
from rejoinder.engine.work import Work
from rejoinder.engine.workers import Processes, Workers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.sources import InputFile
from rejoinder.rows.records import Kind, kind_of

ROWS = ("rows",)


class Runner:
    """A state folder and the workers that serve it, for the length of a `with` block."""

    def __init__(
        self,
        state: Path,
        workers: int | None = None,
        ray: str | None = None,
        quiet: bool = False,
        store: str | None = None,
        cache_size: float = USUAL_SIZE,
    ) -> None:
        self.state, self.quiet = state.absolute(), quiet
        self.cache = Cache(self.state, store)
        self._workers, self._ray, self._cache_size, self._has_grown = workers, ray, cache_size, False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.cache.in_use())
            if self._ray:
                from rejoinder.engine.cluster import Cluster
            self.workers: Workers = Cluster(self._ray) if self._ray else Processes(self._workers)
            stack.callback(lambda: self.cache.trim(self._cache_size) if self._has_grown else None)
            stack.callback(self.workers.close)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def read(self, files: list[InputFile], kind: Kind) -> Result:
        digests = loading.digests_of(files, kind, self.workers)

        def make(work: Work) -> Result:
            result = self._result(record(loading.load(files, digests, kind, work), work.store), ROWS)
            result.taken = result.kept["rows"] + sum(result.dropped.values())
            return result

        given = [(file.name, file.named, file.encoding) for file in files], digests
        return self._fetch("read", digest(code_digest(loading.__name__), kind), given, make)

    def run(self, step: Step, rows: Rows) -> Result:
        """Run one stage, whose Source settings have been read already."""
        _check_fit(step, rows)

        def make(work: Work) -> Result:
            made = self._balanced(step, rows, record(step.run(rows, work), work.store))
            result = self._result(made, step.outputs)
            result.taken = rows.count
            for note in step.summarize(rows, {output: result.rows(output) for output in step.outputs}):
                result.note(note)
            return result

        settings = map_pointers(step.values(), _identity)
        also = [content_digest(path) for path in step.reads(self.state)]
        key = digest(step.use(), step_digest(type(step)), settings, also, step.cites())
        return self._fetch(step.use(), key, rows.digest, make, step.cached, step.resumes)

    def keep(self, items: Iterable[Item]) -> Result:
        """Rows and drops that no step gave, as a result."""
        return self._result(record(items, self.cache.store), ROWS)

    def _fetch(
        self,
        name: str,
        key: str,
        given: object,
        make: Callable[[Work], Result],
        reuse: bool = True,
        resumes: bool = False,
    ) -> Result:
        whole = digest(key, given)
        scratch = (self.cache.folder if resumes else self.cache.temporary) / f"{whole[:32]}.scratch"

        def made(folder: Path) -> Result:
            self._has_grown = True
            scratch.mkdir(parents=True, exist_ok=True)
            work = Work(name, key, self.workers, self.cache.store, self.state, folder, scratch, self.quiet)
            result = make(work).model_copy(update={"pieces": work.used, "store": ""})
            shutil.rmtree(scratch, ignore_errors=True)
            return result

        return self.cache.fetch(whole, made, reuse).model_copy(update={"use": name})

    def _balanced(self, step: Step, rows: Rows, made: Recording) -> Recording:
        """A step that is not one to one is checked row by row, through the lineage of what it gave."""
        store = self.cache.store
        given = store.rows(shard for shards in made.shards.values() for shard in shards)
        if step.one_to_one and step.takes != "nothing":
            if given.count != rows.count + made.added:
                raise RejoinderError(
                    f'Step "{step.use()}" took {rows.count} rows but accounts for {given.count - made.added}.'
                    " It must yield a row or a Drop for each, or else set `one_to_one = False`."
                )
            return made
        lost = list(unaccounted(rows, given)) if rows.count else []
        made = record([made, *lost], store)
        made.added = given.count + len(lost) - rows.count
        return made

    def _result(self, made: Recording, outputs: tuple[str, ...]) -> Result:
        if strays := made.shards.keys() - {MAIN, DROPPED, *outputs[1:]}:
            raise RejoinderError(
                f'A step set a row aside for "{min(strays)}", which is not in its `outputs`.'
            )
        shards = {outputs[0] if name == MAIN else name: each for name, each in made.shards.items()}
        result = Result(store=self.cache.store.folder, shards=shards, added=made.added)
        result.kept = {name: result.rows(name).count for name in outputs}
        result.dropped = dict(made.reasons.most_common())
        for note in made.notes:
            result.note(note)
        return result


def _identity(pointer: Pointer) -> str:
    if isinstance(pointer, Source):
        return pointer.rows().digest
    if isinstance(pointer, Pretrained) and not Path(pointer).exists():
        return f"{pointer} {hub_commit(pointer)}"
    return content_digest(Path(pointer))


def _check_fit(step: Step, rows: Rows) -> None:
    """What the wiring could not know, because it depends on the user's files."""
    wants_kind = step.takes in ("documents", "conversations")
    if not (wants_kind or step.needs) or (first := next(iter(rows), None)) is None:
        return
    if wants_kind and kind_of(first) != step.takes:
        raise RejoinderError(f'Step "{step.use()}" takes {step.takes}, and row "{first["id"]}" is not one.')
    if missing := [tag for tag in step.needs if not any(tag in row for row in rows)]:
        raise RejoinderError(
            f'Step "{step.use()}" needs the tag "{missing[0]}", and row "{first["id"]}" has only: '
            f"{', '.join(first)}. First run the step that adds it."
        )
