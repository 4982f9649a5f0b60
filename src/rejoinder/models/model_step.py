"""The settings and the machinery that every step which calls a model inherits."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Self, TypeVar

from pydantic import model_validator
from tqdm import tqdm

from rejoinder.engine.keys import digest
from rejoinder.engine.work import Work
from rejoinder.measures.screening.screen import Screened
from rejoinder.models.accounts import Account, Estimate
from rejoinder.models.budget import Budget
from rejoinder.models.connection import Connection, Spending
from rejoinder.models.jobs import Job, Scheduler, T, Task
from rejoinder.models.journal import Journal, Round
from rejoinder.models.model import Model, Reply, Request
from rejoinder.rows.notes import Note
from rejoinder.rows.records import Drop

Case = TypeVar("Case", bound=Mapping[str, Any])  # a row, or anything else that has an id
STOPPING = (
    "Storing the replies in flight. To write out the rows that are done, add --finished-only, "
    "or in a recipe --STEP.finished-only."
)
BATCH = 128  # requests handed to a checkpoint at once, which it sorts into batches by length


class ModelStep(Screened):
    """A step that calls a model. Its `run` hands `ask` a job for each row: see `jobs`."""

    cached = False  # the journal makes a rerun free

    connection: Connection
    spending: Spending

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if self.needs_model() and not self.connection.is_given:
            raise ValueError(
                "Give --endpoint, the URL of an OpenAI-compatible server, and --model, or else --checkpoint. "
                "There is no default"
            )
        return self

    def needs_model(self) -> bool:
        return True

    def usual_calls(self, row: Any) -> int:
        """For the progress bar."""
        return 1

    def stand_in(self, request: Request) -> Reply | None:
        """A likely reply, with which a dry run follows a job to its next call. None: one call is usual."""
        return None

    def ask(
        self,
        job: Callable[[Case], Job[T]],
        rows: Iterable[Case],
        work: Work,
        failed: Callable[[T], bool] = lambda result: isinstance(result, Drop),
        afresh: str = "",
        budget: Budget | None = None,
    ) -> Iterator[T | Drop | Note]:
        """Each row's result, in order, and then notes on the calls. A row left unfinished gives a Drop.

        `failed` tells the results that --retry-failed is for. Work that must never reuse a finished
        run's replies gives a name for itself as `afresh`. A step that asks several times passes each
        the same `budget`, so that a cap holds for them all.
        """
        model = self.connection.open(budget := budget or self.spending.budget(self.connection))
        account = Estimate(budget, self.stand_in) if self.spending.dry_run else Account(budget)
        calling = not (self.spending.dry_run or self.spending.finished_only)
        lengths = Counter(map(self.usual_calls, rows))
        total, failures = sum(lengths.elements()), 0

        def has_failed(result: T | Drop) -> bool:
            return isinstance(result, Drop) or failed(result)

        with closing(Journal(work.state)) as journal, work.progress(total, unit=" calls") as bar:

            def show(task: Task[T]) -> None:
                nonlocal failures
                failures += task.result is not None and not task.missing and has_failed(task.result)
                usual = self.usual_calls(task.row)
                done = min(len(task.replies), usual) if task.result is None else usual
                bar.set_postfix_str(f"{budget.describe(budget.spent)}, {failures:,} failed", refresh=False)
                bar.update(done - task.shown)
                task.shown = done

            name = digest(model.identity, afresh)
            number = journal.round(name, self._reopens())
            if afresh and calling:
                journal.mark_round(name, number, Round.UNFINISHED)
            scheduler = Scheduler(
                job,
                model,
                journal,
                scope=f"{name}:{number}",
                budget=budget,
                concurrency=max(self.connection.concurrency, BATCH * model.batched),
                spare=self._spare(model, max(lengths, default=0)),
                calling=calling,
                retry=lambda result: (
                    self.spending.retry_failed and not self.spending.finished_only and failed(result)
                ),
                moved=show,
            )
            if calling and (
                self.connection.batch or any(batch.calls for batch in journal.batches(scheduler.scope))
            ):
                from rejoinder.models.batches import through_batches  # it imports the HTTP library

                scheduler = through_batches(scheduler, rows, self.connection.batching, work)
            reached, ends = Round.WHOLE, list[Reply]()
            with _winding_down(scheduler, bar):
                for task in scheduler.run(rows):
                    account.add(task)
                    assert task.result is not None
                    if afresh and has_failed(task.result):
                        reached, ends = Round.WITH_FAILURES, ends + task.replies[-1:]
                    yield task.result
            if afresh and calling and not scheduler.capped and not any(r.outcome == "failed" for r in ends):
                journal.mark_round(name, number, reached)
        yield from account.notes(scheduler.capped)

    def _reopens(self) -> Round:
        if self.spending.finished_only:
            return Round.WHOLE
        return Round.WITH_FAILURES if self.spending.retry_failed else Round.UNFINISHED

    def _spare(self, model: Model, most_calls: int) -> int:
        """None for conversations: a new one would push one that is under way out of the server's cache."""
        return 0 if model.batched or most_calls > 1 else self.connection.concurrency


@contextmanager
def _winding_down(scheduler: Scheduler[T], bar: "tqdm[Any]") -> Iterator[None]:
    try:
        try:
            yield
        finally:
            scheduler.model.stop()
    except KeyboardInterrupt:
        bar.write(STOPPING, file=sys.stderr)
        raise
    finally:
        scheduler.drain()
