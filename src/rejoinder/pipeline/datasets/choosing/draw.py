"""Choosing among candidates: quotas first, then the fill."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rejoinder.pipeline.datasets.choosing.candidates import Candidate, Side
from rejoinder.pipeline.datasets.choosing.sides import turned_round
from rejoinder.rows.lineage import derived
from rejoinder.rows.records import Row, with_tags

ALL = math.inf  # the quota of a label that is taken whole
FILL, GOLD = "fill", "gold"


class Choice(NamedTuple):
    by: str  # a label, FILL or GOLD
    side: Side


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


@dataclass
class Draw:
    """A conversation is chosen twice, once each way round, if both its speakers have a quota to meet."""

    book_cap: float = math.inf
    chosen: dict[Candidate, list[Choice]] = field(default_factory=dict)
    total: int = 0
    labels: Counter[str] = field(default_factory=Counter)  # how many conversations teach each
    books: Counter[str] = field(default_factory=Counter)

    def take(self, candidate: Candidate, by: str, side: Side) -> None:
        self.labels.update(side.labels - self._taught(candidate))
        self.chosen.setdefault(candidate, []).append(Choice(by, side))
        self.books[candidate.source] += 1
        self.total += 1

    def _taught(self, candidate: Candidate) -> set[str]:
        return {label for choice in self.chosen.get(candidate, ()) for label in choice.side.labels}

    def sides(self) -> list[Side]:
        return [choice.side for choices in self.chosen.values() for choice in choices]

    def rows(self, row: Row, candidate: Candidate) -> Iterator[Row]:
        """A candidate's row in each way that it was chosen. The first keeps its id."""
        choices = sorted(self.chosen.get(candidate, ()), key=lambda choice: choice.side is candidate.turned)
        for name, (by, side) in zip([row["id"], f"{row['id']}:turned"], choices, strict=False):
            turned = turned_round(row) if side is candidate.turned else None
            yield with_tags(derived(turned or row, name), chosen_by=by)

    def is_capped(self, candidate: Candidate) -> bool:
        return self.books[candidate.source] >= self.book_cap

    def is_open(self, candidate: Candidate) -> bool:
        return candidate not in self.chosen and not self.is_capped(candidate)

    def meet_quotas(self, ranked: list[Candidate], quotas: Mapping[str, float]) -> None:
        """The rarest label draws first. A row counts for every label that it teaches."""
        holders = defaultdict(list)
        for candidate in ranked:
            for label in candidate.labels:
                holders[label].append(candidate)
        for label in sorted(quotas, key=lambda label: (len(holders[label]), label)):
            for candidate in holders[label]:
                if self.labels[label] >= quotas[label]:
                    break
                if label not in self._taught(candidate) and not self.is_capped(candidate):
                    turned = None if label in candidate.straight.labels else candidate.turned
                    self.take(candidate, label, turned or candidate.straight)

    def fill(self, ranked: list[Candidate], total: int, median: int | None) -> None:
        """Take the best rows. To aim at a median, keep as many replies above it as below it.

        A row that would tip the balance further waits for one that tips it back, so the fill ends
        early if those run out.
        """
        balance = sum(_lean(side, median) for side in self.sides())
        queues: dict[int, deque[tuple[int, Candidate]]] = {-1: deque(), 0: deque(), 1: deque()}
        for rank, candidate in enumerate(ranked):
            lean = _lean(candidate.straight, median)
            queues[(lean > 0) - (lean < 0)].append((rank, candidate))
        while self.total < total:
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
