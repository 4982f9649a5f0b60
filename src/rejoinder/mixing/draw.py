"""Choosing among candidates: quotas first, then the fill."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rejoinder.mixing.candidates import Candidate, Side

ALL = math.inf  # the quota of a label that is taken whole
FILL, GOLD = "fill", "gold"


class Choice(NamedTuple):
    by: str  # a label, FILL or GOLD
    side: Side


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


@dataclass
class Draw:
    book_cap: float = math.inf
    chosen: dict[Candidate, Choice] = field(default_factory=dict)
    labels: Counter[str] = field(default_factory=Counter)
    books: Counter[str] = field(default_factory=Counter)

    def take(self, candidate: Candidate, by: str, side: Side) -> None:
        self.chosen[candidate] = Choice(by, side)
        self.labels.update(side.labels)
        self.books[candidate.source] += 1

    def is_capped(self, candidate: Candidate) -> bool:
        return self.books[candidate.source] >= self.book_cap

    def is_open(self, candidate: Candidate) -> bool:
        return candidate not in self.chosen and not self.is_capped(candidate)

    def meet_quotas(self, ranked: list[Candidate], quotas: Mapping[str, float]) -> None:
        """The rarest label draws first, so it decides which way round a row with several labels goes."""
        holders = defaultdict(list)
        for candidate in ranked:
            for label in candidate.labels:
                holders[label].append(candidate)
        for label in sorted(quotas, key=lambda label: (len(holders[label]), label)):
            for candidate in holders[label]:
                if self.labels[label] >= quotas[label]:
                    break
                if self.is_open(candidate):
                    turned = None if label in candidate.straight.labels else candidate.turned
                    self.take(candidate, label, turned or candidate.straight)

    def fill(self, ranked: list[Candidate], total: int, median: int | None) -> None:
        """Take the best rows. To aim at a median, keep as many replies above it as below it.

        A row that would tip the balance further waits for one that tips it back, so the fill ends
        early if those run out.
        """
        balance = sum(_lean(choice.side, median) for choice in self.chosen.values())
        queues: dict[int, deque[tuple[int, Candidate]]] = {-1: deque(), 0: deque(), 1: deque()}
        for rank, candidate in enumerate(ranked):
            lean = _lean(candidate.straight, median)
            queues[(lean > 0) - (lean < 0)].append((rank, candidate))
        while len(self.chosen) < total:
            allowed = [queue for way, queue in queues.items() if queue and way * balance <= 0]
            if not allowed:
                break
            _, candidate = min(allowed, key=lambda queue: queue[0][0]).popleft()
            if self.is_open(candidate):
                self.take(candidate, FILL, candidate.straight)
                balance += _lean(candidate.straight, median)


def _lean(side: Side, median: int | None) -> int:
    """How many more of its replies are above the median than below it."""
    return sum((words > median) - (words < median) for words in side.replies) if median else 0
