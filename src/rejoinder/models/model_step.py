"""The settings and the machinery that every step which calls a model inherits."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator
from tqdm import tqdm

from rejoinder.engine.keys import digest
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.models.accounts import Account, Estimate
from rejoinder.models.budget import Budget, Pace
from rejoinder.models.jobs import Job, Scheduler, T, Task
from rejoinder.models.journal import Journal, Round
from rejoinder.models.model import Model, Reply, Request
from rejoinder.models.providers import base_url, variable_name
from rejoinder.rows.records import Drop, Note, Row

RESERVED = ("model", "messages", "stream", "n", "api_key")
STOPPING = (
    "Storing the replies in flight. To write out the rows that are done, add --finished-only, "
    "or in a recipe --STEP.finished-only."
)
BATCH = 128  # requests handed to a checkpoint at once, which it sorts into batches by length


class ModelStep(Step):
    """A step that calls a model. Its `run` hands `ask` a job for each row: see `jobs`."""

    cached = False  # the journal makes a rerun free

    endpoint: Annotated[str, AfterValidator(base_url)] | None = None
    """The base URL of an OpenAI-compatible server, such as http://127.0.0.1:8080/v1."""
    model: str | None = None
    """The model's name at that endpoint."""
    key_variable: Annotated[str, AfterValidator(variable_name)] | None = None
    """The environment variable that holds the key. OpenAI's, DeepSeek's and OpenRouter's are known."""
    extra: dict[str, Any] = Field(default_factory=dict)
    """Further fields for each request, such as min_p=0.1. A value of null leaves a field out."""
    concurrency: int = Field(16, ge=1, le=1024)
    """Calls in flight at once."""
    requests_per_minute: float | None = Field(None, gt=0)
    """Start no more calls than this."""
    tokens_per_minute: float | None = Field(None, gt=0)
    """Ask for no more tokens than this, prompts and replies together."""
    retries: int = Field(6, ge=0)
    """Further tries after a passing fault, such as a 429 or a dropped connection."""
    timeout: float = Field(600, gt=0)
    """Seconds to wait for a reply."""
    input_price: float | None = Field(None, ge=0)
    """Dollars for a million tokens of prompt."""
    output_price: float | None = Field(None, ge=0)
    """Dollars for a million tokens of reply."""
    cost_cap: float | None = Field(None, ge=0)
    """Stop before this run spends more dollars than this, and write what is finished."""
    token_cap: int | None = Field(None, ge=0)
    """Stop before this run uses more tokens than this, and write what is finished."""
    dry_run: bool = False
    """Show the first prompt and estimate calls, tokens and cost. Send nothing."""
    finished_only: bool = False
    """Write the rows that the journal has finished, as after Ctrl-C. Send nothing."""
    retry_failed: bool = False
    """Try again the rows that failed in an earlier run."""

    @field_validator("extra")
    @classmethod
    def _leaves_the_call_alone(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in RESERVED if name in extra]:
            raise ValueError(f'it cannot set "{taken[0]}"')
        return extra

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.needs_endpoint() and not (self.endpoint and self.model):
            raise ValueError(
                "Give --endpoint, the URL of an OpenAI-compatible server, and --model. There is no default"
            )
        prices = [self.input_price, self.output_price]
        if None in prices and (self.cost_cap is not None or prices != [None, None]):
            raise ValueError("To count the cost, give both --input-price and --output-price")
        return self

    def needs_endpoint(self) -> bool:
        return True

    def connect(self) -> Model:
        from rejoinder.models.endpoint import Endpoint  # its HTTP library is slow to import

        assert self.endpoint and self.model
        return Endpoint(
            self.endpoint,
            self.model,
            key_variable=self.key_variable,
            extra=self.extra,
            retries=self.retries,
            timeout=self.timeout,
            pace=Pace(self.requests_per_minute, self.tokens_per_minute),
        )

    def usual_calls(self, row: Row) -> int:
        """For the progress bar."""
        return 1

    def stand_in(self, request: Request) -> Reply | None:
        """A likely reply, with which a dry run follows a job to its next call. None: one call is usual."""
        return None

    def ask(
        self,
        job: Callable[[Row], Job[T]],
        rows: Rows | Sequence[Row],
        work: Work,
        failed: Callable[[T], bool] = lambda result: isinstance(result, Drop),
        afresh: str = "",
    ) -> Iterator[T | Drop | Note]:
        """Each row's result, in order, and then notes on the calls. A row left unfinished gives a Drop.

        `failed` tells the results that --retry-failed is for. Work that must never reuse a finished
        run's replies gives a name for itself as `afresh`.
        """
        model, budget = self.connect(), self._budget()
        account = Estimate(budget, self.stand_in) if self.dry_run else Account(budget)
        calling = not (self.dry_run or self.finished_only)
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
                concurrency=max(self.concurrency, BATCH * model.batched),
                spare=self._spare(model, max(lengths, default=0)),
                calling=calling,
                retry=lambda result: self.retry_failed and not self.finished_only and failed(result),
                moved=show,
            )
            reached = Round.WHOLE
            with _winding_down(scheduler, bar):
                for task in scheduler.run(rows):
                    account.add(task)
                    assert task.result is not None
                    if afresh and has_failed(task.result):
                        reached = Round.WITH_FAILURES
                    yield task.result
            if afresh and scheduler.calling:
                journal.mark_round(name, number, reached)
        yield from account.notes(scheduler.capped)

    def _budget(self) -> Budget:
        lengths = (self.extra.get(name) for name in ("max_tokens", "max_completion_tokens"))
        longest = max((length for length in lengths if isinstance(length, int) and length > 0), default=0)
        return Budget(self.input_price, self.output_price, self.cost_cap, self.token_cap, longest)

    def _reopens(self) -> Round:
        if self.finished_only:
            return Round.WHOLE
        return Round.WITH_FAILURES if self.retry_failed else Round.UNFINISHED

    def _spare(self, model: Model, most_calls: int) -> int:
        """None for conversations: a new one would push one that is under way out of the server's cache."""
        return 0 if model.batched or most_calls > 1 else self.concurrency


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
