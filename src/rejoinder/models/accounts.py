"""What to tell the user about a step's calls: those that were made, or those that would be."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from rejoinder.models.budget import Budget
from rejoinder.models.jobs import Task
from rejoinder.models.model import Reply, Request, Usage
from rejoinder.rows.notes import Finding, Note, Preview, Table

REMEDIES = {
    "failed": "Run again to finish them. No other call is repeated.",
    "refused": "Use another model for them, or run again with --retry-failed.",
    "overflow": "Send less text, or give the server a longer context and run again with --retry-failed.",
}


class Account:
    """The replies behind a result, new or from the journal, so that a rerun tells the same story."""

    def __init__(self, budget: Budget) -> None:
        self.rows = self.unfinished = 0
        self._budget = budget
        self._calls = Counter[tuple[str, str]]()
        self._usage = defaultdict[tuple[str, str], Usage](Usage)
        self._lost = Counter[str]()
        self._errors: dict[str, str] = {}

    def add(self, task: Task[Any]) -> None:
        self.rows += 1
        self.unfinished += task.missing is not None
        for reply in task.replies:
            self._calls[reply.model, reply.outcome] += 1
            self._usage[reply.model, reply.outcome] += reply.usage
        if task.replies and not task.missing and (last := task.replies[-1]).outcome in REMEDIES:
            self._lost[last.outcome] += 1
            self._errors.setdefault(last.outcome, last.error)

    def notes(self, capped: bool) -> Iterator[Note]:
        yield Table("Calls", [self._line(*group) for group in sorted(self._calls)])
        for outcome, count in self._lost.items():
            said = f' The server said: "{self._errors[outcome]}"' if self._errors[outcome] else ""
            problem = f'{count:,} of {self.rows:,} rows ended as "{outcome}".{said}'
            lacking = outcome == "failed" or self._lost.total() > self.rows / 2
            yield Finding(problem, REMEDIES[outcome], fails=lacking, incomplete=lacking)
        if self.unfinished:
            cause = f"The cap was reached after {self._budget.describe(self._budget.spent)}: " * capped
            how = "" if capped else " without --finished-only"
            if capped and not self._budget.spent.total:
                how = " with a higher cap"
            yield Finding(
                f"{cause}{self.unfinished:,} of {self.rows:,} rows are unfinished, and were left out.",
                f"Run again{how} to finish them. No call is repeated.",
                fails=True,
                incomplete=True,
            )

    def _line(self, model: str, outcome: str) -> dict[str, Any]:
        usage = self._usage[model, outcome]
        line = {"model": model, "outcome": outcome, "calls": self._calls[model, outcome]}
        line |= {"tokens in": usage.input_tokens, "tokens out": usage.output_tokens}
        return line if (cost := self._budget.cost(usage)) is None else line | {"cost": round(cost, 4)}


class Estimate:
    """The calls that the journal cannot answer."""

    def __init__(self, budget: Budget, stand_in: Callable[[Request], Reply | None]) -> None:
        self._budget, self._stand_in = budget, stand_in
        self._first: Request | None = None
        self._rows = self._unfinished = self._calls = 0
        self._usage = Usage()

    def add(self, task: Task[Any]) -> None:
        self._rows += 1
        if (request := task.missing) is None:
            return
        self._first = self._first or request
        self._unfinished += 1
        with suppress(StopIteration):
            while request:
                self._calls += 1
                self._usage += self._budget.most(request)
                reply = self._stand_in(request)
                request = task.job.send(reply) if reply else None

    def notes(self, capped: bool) -> Iterator[Note]:
        if self._first is None:
            yield Preview(f"None of the {self._rows:,} rows needs a new call.")
            return
        prompt = "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in self._first.messages)
        cost = self._budget.cost(self._usage)
        price = "Give --input-price and --output-price to see the cost." if cost is None else ""
        price = price or ("That is at half the prices, for --batch." if self._budget.price_share < 1 else "")
        yield Preview(
            f"The first prompt:\n\n{prompt}\n\n"
            f"{self._unfinished:,} of {self._rows:,} rows need {self._calls:,} calls, and more if any is "
            f"asked again: about {self._budget.describe(self._usage)} ({self._usage.input_tokens:,} in, "
            f"at most {self._usage.output_tokens:,} out). {price}".rstrip(),
        )
