"""Run a job for each row, many at once, and give their results in order.

A job is a generator. It yields a Request, is sent the Reply, and in the end returns its result:

    def title(row: Row) -> Job[Row]:
        reply = yield Request([{"role": "user", "content": f"Name this: {row['content']}"}], Sampling())
        return row | {"title": reply.text}

Jobs all run in one thread and never wait, so the same job serves an endpoint, a checkpoint that
wants its requests in batches, a dry run, and a replay from the journal.
"""

import threading
from collections import deque
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

from rejoinder.models.budget import Budget
from rejoinder.models.journal import Journal, Key, key_of
from rejoinder.models.model import Model, Outcome, Reply, Request, Usage
from rejoinder.rows.records import Drop

T = TypeVar("T")
Job: TypeAlias = Generator[Request, Reply, T]
Calls: TypeAlias = dict[Key, Request]

UNFINISHED = "unfinished"
LOOKAHEAD = 32  # rows held for each call in flight, so that a slow row does not hold up the rest
GRACE = 10  # seconds that a stopped run waits for the next of the replies that it has paid for


def insist(request: Request, on: tuple[Outcome, ...] = ("empty", "cut_off"), tries: int = 3) -> Job[Reply]:
    """Ask again after an empty or cut-off reply: `reply = yield from insist(request)`."""
    for again in range(tries):
        seed = None if request.seed is None else request.seed + again
        reply = yield replace(request, repeat=request.repeat + again, seed=seed)
        if reply.outcome not in on:
            break
    return reply


@dataclass
class Task(Generic[T]):
    """One row's job, and how far it has got."""

    row: Any
    job: Job[T]
    replies: list[Reply] = field(default_factory=list)
    result: T | Drop | None = None
    stored: Key | None = None  # its latest request, while all its replies have come from the journal
    redo: Key | None = None  # a request to send again, though the journal has it
    shown: int = 0  # how much of it the progress bar has counted
    missing: Request | None = None  # the request at which it was left unfinished


@dataclass
class Scheduler(Generic[T]):
    job: Callable[[Any], Job[T]]
    model: Model
    journal: Journal
    scope: str
    budget: Budget
    concurrency: int
    spare: int  # further calls kept ready, so that a caller that comes free need not wait for this thread
    calling: bool  # if not, a job gets only as far as the journal takes it
    retry: Callable[[T], bool]  # whether a result from the journal should have its last call made again
    moved: Callable[[Task[T]], None]  # hears whenever a job gets further
    fresh: Container[Key] = ()  # what this run has had answered in batches, and will not ask again
    capped: bool = False

    def __post_init__(self) -> None:
        self._waiting: dict[Key, list[Task[T]]] = {}  # equal requests share one call
        self._unsent: Calls = {}
        self._redone: set[Key] = set()
        self._ready: SimpleQueue[Calls | None] = SimpleQueue()  # None sends a caller home
        self._arrivals: SimpleQueue[tuple[Calls, list[Reply], bool] | Exception] = SimpleQueue()
        self._due = self._callers = 0  # arrivals to come, and threads that make calls

    def run(self, rows: Iterable[Any]) -> Iterator[Task[T]]:
        window, unread = deque[Task[T]](), iter(rows)
        most_calls, most_rows = self.concurrency + self.spare, LOOKAHEAD * self.concurrency
        while True:
            room = len(self._waiting) < most_calls and len(window) < most_rows
            if window and window[0].result is not None:
                yield window.popleft()
            elif room and (row := next(unread, None)) is not None:
                window.append(Task(row, self.job(row)))
                self._advance(window[-1], None)
                self.moved(window[-1])
            elif window:
                self._dispatch()
                self._receive()
            else:
                return

    def _advance(self, task: Task[T], reply: Reply | None) -> None:
        """Take a job as far as it goes without a new call."""
        while True:
            task.replies += [reply] if reply else []
            try:
                request = task.job.send(reply) if reply else next(task.job)
            except StopIteration as end:
                if task.stored and not task.redo and self.retry(end.value):
                    task.job, task.replies, task.redo, reply = self.job(task.row), [], task.stored, None
                    continue
                task.result = Drop(task.row["id"], "no_output") if end.value is None else end.value
                return
            key = key_of(request, self.scope)
            if key == task.redo:
                self._redone.add(key)
            if key == task.redo or not (reply := self._answered(key)):
                task.stored = None
                self._enqueue(task, key, request)
                return
            task.stored = None if key in self.fresh else key

    def _answered(self, key: Key) -> Reply | None:
        """A call that failed is no answer, so the next run makes it again."""
        reply = self.journal.get(key)
        return reply if reply and (reply.outcome != "failed" or key in self.fresh) else None

    def _enqueue(self, task: Task[T], key: Key, request: Request) -> None:
        if not self.calling:
            task.result, task.missing = Drop(task.row["id"], UNFINISHED), request
        elif key in self._waiting:
            self._waiting[key].append(task)
        else:
            self._waiting[key], self._unsent[key] = [task], request

    def _dispatch(self) -> None:
        ready: Calls = {}
        for key, request in list(self._unsent.items()):
            if not self.budget.reserve(request):
                break
            ready[key] = self._unsent.pop(key)
        if not ready and not self._due:
            self._give_up()
        elif self.model.batched:
            self._call(ready)  # in this thread, where Ctrl-C reaches it
            self._due += 1
        else:
            for key, request in ready.items():
                self._ready.put({key: request})
                self._due += 1
            while self._callers < min(self._due, self.concurrency):
                self._callers += 1
                # An executor's threads would keep the process alive for as long as a server hangs.
                threading.Thread(target=self._keep_calling, daemon=True).start()

    def _give_up(self) -> None:
        """The cap leaves no room for the next call."""
        self.capped, self.calling = True, False
        while self._unsent:
            key, request = self._unsent.popitem()
            for task in self._waiting.pop(key):
                self._enqueue(task, key, request)

    def _keep_calling(self) -> None:
        while calls := self._ready.get():
            self._call(calls)

    def _call(self, calls: Calls) -> None:
        try:
            self._arrivals.put((calls, *self._replies(calls)))
        except Exception as error:
            self._arrivals.put(error)
            self.model.stop()  # before this caller takes a spare call

    def _replies(self, calls: Calls) -> tuple[list[Reply], bool]:
        """And whether this run paid for them. Another may have done so since they were asked for."""
        key = next(iter(calls))
        with nullcontext() if self.model.batched else self.journal.claim(key):
            if len(calls) == 1 and key not in self._redone and (reply := self._answered(key)):
                return [reply], False
            replies = self.model.answer(list(calls.values()))
            for key, reply in zip(calls, replies, strict=True):
                self.journal.put(key, reply)
        return replies, True

    def _receive(self) -> None:
        if not self._due:
            return
        arrival = self._arrivals.get()
        self._due -= 1
        if isinstance(arrival, Exception):
            raise arrival
        calls, replies, paid = arrival
        for (key, request), reply in zip(calls.items(), replies, strict=True):
            self.budget.settle(self.budget.most(request), reply.usage if paid else Usage())
            for task in self._waiting.pop(key):
                self._advance(task, reply)
                self.moved(task)

    def drain(self) -> None:
        """Once the model is stopped, give the calls in flight time to reach the journal."""
        for _ in range(self._callers):
            self._ready.put(None)
        with suppress(Empty):
            for _ in range(self._due):
                self._arrivals.get(timeout=GRACE)
