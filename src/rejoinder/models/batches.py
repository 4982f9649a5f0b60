"""Fill the journal through a provider's batch API, so that a step's jobs then find their replies there.

Each wave replays every job as far as the journal takes it, submits the requests at which they stop,
and waits for those. A job that asks again, as for a second draft, does so in the next wave.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MB
from rejoinder.models.batch_apis import BATCH_APIS, BatchApi, BatchFault, BatchStatus
from rejoinder.models.budget import Budget
from rejoinder.models.endpoint import Endpoint
from rejoinder.models.jobs import Scheduler, T
from rejoinder.models.journal import Batch, Journal, Key, key_of
from rejoinder.models.model import Reply, Request, Usage
from rejoinder.models.responses import Fault, interpret

MOST_CALLS, MOST_BYTES = 10_000, 90 * MB  # of one batch: within both providers' limits, and memory
TRIES = 3  # batches that one call may be part of, if it expires or meets a passing fault
FIRST_POLL, LONGEST_POLL = 2.0, 60.0  # seconds
QUEUE_FULL = "token_limit_exceeded"
KEPT_FOR = 29 * 86_400
WAITING = "The batches go on at the provider. Run the same command again to collect them."


def through_batches(
    scheduler: Scheduler[T], rows: Iterable[Any], api: str | None, work: Work
) -> Scheduler[T]:
    """The scheduler to finish with. Without an `api`, only what an earlier run submitted is waited for."""
    endpoint = scheduler.model
    assert isinstance(endpoint, Endpoint)
    waves = Waves(endpoint, api, scheduler.journal, scheduler.scope, scheduler.budget, work)

    def wanted() -> Iterator[Request]:
        replay = replace(scheduler, calling=False, fresh=waves.fresh, moved=lambda _: None)
        return (task.missing for task in replay.run(rows) if task.missing)

    try:
        waves.fill(wanted)
    except BaseException:
        endpoint.stop()
        raise
    return replace(scheduler, calling=not api, fresh=waves.fresh, capped=waves.capped)


@dataclass
class Waves:
    endpoint: Endpoint
    api: str | None
    journal: Journal
    scope: str
    budget: Budget
    work: Work
    capped: bool = False
    fresh: set[Key] = field(default_factory=set)
    _tries: Counter[Key] = field(default_factory=Counter)
    _most_calls: int = field(default_factory=lambda: MOST_CALLS)
    _has_called: bool = False

    def fill(self, wanted: Callable[[], Iterator[Request]]) -> None:
        while not self.capped:
            before = len(self.fresh)
            # Another run that wants the same replies then finds these batches, and waits for them too.
            with self.journal.claim((self.scope, -1)), self._explained():
                awaited = self._submit(wanted())
            if not awaited and len(self.fresh) == before:
                return
            self._wait(awaited)

    def _submit(self, requests: Iterator[Request]) -> list[Batch]:
        """The batches that hold these requests, new or from an earlier run."""
        held = {key: batch for batch in self._open() for key, _ in batch.calls}
        awaited: dict[str, Batch] = {}
        entries: dict[Key, tuple[str, Usage]] = {}
        seen, size = set[Key](), 0

        def send() -> None:
            if entries:
                batch = self._create(entries)
                awaited[batch.name] = batch
            entries.clear()

        for request in requests:
            if (key := key_of(request, self.scope)) in seen:
                continue
            seen.add(key)
            if batch := held.get(key):
                if batch.name not in awaited:
                    awaited[batch.name] = batch
                    self.budget.promise(sum((most for _, most in batch.calls), Usage()))
            elif entry := self._entry(key, request):
                if len(entries) >= self._most_calls or size + len(entry[0]) > MOST_BYTES:
                    send()
                    size = 0
                entries[key], size = entry, size + len(entry[0])
        send()
        return list(awaited.values())

    def _entry(self, key: Key, request: Request) -> tuple[str, Usage] | None:
        """A request as it will stand in a batch, if it is to, with what is set aside for it."""
        if not self.api or self.capped:
            return None
        most = self.budget.most(request)
        if not self.budget.fits(most if self._has_called else most + most):
            self.capped = True
            return None
        self.budget.promise(most)
        if self._has_called:
            entry = self._api(self.api).entry(_call_id(key), self.endpoint.dialect.body(request))
            return json.dumps(entry), most
        # The first goes alone and at once, at the full price. It shows in seconds, not after a day, whether
        # the key and the model are right, which fields the model takes, and how it counts tokens.
        (reply,) = self.endpoint.answer([request])
        self._store(key, reply)
        self.budget.settle(most, reply.usage)
        self.budget.waste(reply.usage)  # the other half of its price
        self._has_called = True
        return None

    def _open(self) -> Iterator[Batch]:
        """Those not yet collected. A run that died while it submitted one left it without an id."""
        for batch in self.journal.batches(self.scope):
            if batch.calls and not batch.id:
                try:
                    batch.id = self._api(batch.api).find(batch, self._known()) or ""
                except BatchFault as error:
                    if error.fault.kind != "address":  # which means that there is no batch API
                        raise
                batch.calls = batch.calls if batch.id else []
                self.journal.put_batch(self.scope, batch)
            yield batch

    def _known(self) -> set[str]:
        return {batch.id for batch in self.journal.batches(self.scope)}

    def _create(self, entries: dict[Key, tuple[str, Usage]]) -> Batch:
        calls = [(key, most) for key, (_, most) in entries.items()]
        batch = Batch(f"rejoinder-{os.urandom(12).hex()}", str(self.api), time.time(), calls)
        self.journal.put_batch(self.scope, batch)
        batch.id = self._api(batch.api).create(batch, [entry for entry, _ in entries.values()], self._known())
        self.journal.put_batch(self.scope, batch)
        return batch

    def _wait(self, batches: list[Batch]) -> None:
        done, pause, turned_away = Counter[str](), FIRST_POLL, list[int]()
        waiting = list(batches)
        with self.work.progress(sum(len(batch.calls) for batch in batches), unit=" calls") as bar:
            bar.set_postfix_str("in batches, which may take a day", refresh=False)
            try:
                while waiting:
                    for batch in list(waiting):
                        with self._explained(batch):
                            standing = self._api(batch.api).standing(batch)
                            done[batch.name] = standing.done
                            if standing.ended:
                                turned_away += [len(batch.calls)] * (QUEUE_FULL in standing.rejection)
                                waiting.remove(batch)
                                self._collect(batch, standing)
                    bar.update(done.total() - bar.n)
                    time.sleep(pause if waiting else 0)
                    pause = min(1.5 * pause, LONGEST_POLL)
            except KeyboardInterrupt:
                bar.write(WAITING, file=sys.stderr)
                raise
        if turned_away and len(turned_away) == len(batches):  # not even one fits in the account's queue
            self._most_calls = min(turned_away) // 2
            if not self._most_calls:
                raise self.endpoint.fatal(Fault("passing", QUEUE_FULL), "Wait for your other batches to end.")

    def _collect(self, batch: Batch, standing: BatchStatus) -> None:
        """Store every reply before raising for anything, and only then forget the batch."""
        results = {call_id: rest for call_id, *rest in self._api(batch.api).results(standing)}
        if standing.answered and not results:
            raise BatchFault(Fault("odd", f"{batch.id} has ended, but its results cannot be read"))
        if results and results.keys().isdisjoint(_call_id(key) for key, _ in batch.calls):
            self._disown(batch)
            return
        lost = (
            Fault("invalid", "its batch was cancelled")
            if standing.cancelled
            else Fault("passing", "its batch expired")
        )
        is_put_off = QUEUE_FULL in standing.rejection
        fatal = Fault("invalid", standing.rejection) if standing.rejection and not is_put_off else None
        for key, most in batch.calls:
            found: Any = results.get(_call_id(key))
            result = interpret(most, found[0], json.dumps(found[1]), None) if found else lost
            self.budget.settle(most, result.usage if isinstance(result, Reply) else result.billed)
            if isinstance(result, Reply):
                self._store(key, result)
            elif result.kind in ("key", "money", "address"):
                fatal = result
            elif not standing.rejection:
                self._fail(key, result)
        self.journal.put_batch(self.scope, replace(batch, calls=[]))
        if fatal:
            raise self.endpoint.fatal(fatal)

    def _disown(self, batch: Batch) -> None:
        """Another's batch of the same size was taken for this one, which the next wave looks for again."""
        self.journal.put_batch(self.scope, replace(batch, name=batch.id, calls=[]))
        self.journal.put_batch(self.scope, replace(batch, id=""))
        for _, most in batch.calls:
            self.budget.settle(most, Usage())

    def _fail(self, key: Key, fault: Fault) -> None:
        """A call that is not marked as failed goes into the next wave."""
        self._tries[key] += 1
        if self.api and (fault.kind != "passing" or self._tries[key] >= TRIES):
            self._store(key, self.journal.get(key) or Reply("", "failed", error=fault.message))

    def _store(self, key: Key, reply: Reply) -> None:
        self.journal.put(key, reply)
        self.fresh.add(key)

    def _api(self, name: str) -> BatchApi:
        return BATCH_APIS[name](self.endpoint)

    @contextmanager
    def _explained(self, batch: Batch | None = None) -> Iterator[None]:
        try:
            yield
        except BatchFault as error:
            raise self._explanation(error.fault, batch) from None

    def _explanation(self, fault: Fault, batch: Batch | None) -> RejoinderError:
        if fault.kind not in ("address", "odd"):
            return self.endpoint.fatal(fault)
        if not batch:
            return self.endpoint.fatal(
                fault, "It seems to have no batch API. Check --batch-api, or leave out --batch."
            )
        if time.time() - batch.created < KEPT_FOR:
            advice = f"Check that the key is of the project that made {batch.id}, or try later."
            return self.endpoint.fatal(fault, advice)
        self.journal.put_batch(self.scope, replace(batch, calls=[]))
        return self.endpoint.fatal(fault, f"The results of {batch.id} were kept for a month, and are gone.")


def _call_id(key: Key) -> str:
    """Anthropic allows 64 characters."""
    return f"{key[0][:48]}-{key[1]}"
