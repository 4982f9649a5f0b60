"""The arithmetic of a blend: how much each set gives, and which of its rows."""

import random
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple


class Portion(NamedTuple):
    """A row, without its text."""

    id: str
    place: tuple[int, int]  # its shard, and its offset there
    family: str
    size: int  # 1, or its tokens
    turns: int  # that are trained on. A document counts as one
    words: int  # in those


@dataclass(frozen=True)
class Supply:
    """A set's rows, and the weight of each family among them."""

    entries: list[Portion]
    weights: Mapping[str, float]

    def by_weight(self) -> dict[float, list[Portion]]:
        """Weights are scaled so that the heaviest is 1."""
        heaviest = max(self.weights.values(), default=0)
        groups = defaultdict(list)
        for entry in self.entries:
            if self.weights[entry.family] and entry.size:
                groups[self.weights[entry.family] / heaviest].append(entry)
        return groups

    def capacity(self) -> float:
        """The most that it can give, with its families in proportion and no row used twice."""
        return sum(weight * size(group) for weight, group in self.by_weight().items())

    def draw(self, amount: float, repeats: int, rng: random.Random) -> list[Portion]:
        """About that amount. No row of a family is used again until all of them have been."""
        drawn, owed, capacity = [], 0.0, self.capacity()
        for weight, group in self.by_weight().items():
            owed += amount * weight * size(group) / capacity
            for entry in chain.from_iterable(repeat(rng.sample(group, len(group)), repeats)):
                if owed < entry.size / 2:
                    break
                drawn.append(entry)
                owed -= entry.size
        return drawn


def size(entries: list[Portion]) -> int:
    return sum(entry.size for entry in entries)


def all_shares(given: Mapping[str, float], capacities: Mapping[str, float]) -> dict[str, float]:
    """Sets with no share divide what is left, by their sizes. An empty set's share goes to the others."""
    left = max(0.0, 1 - sum(given.values()))
    unassigned = sum(capacity for name, capacity in capacities.items() if name not in given)
    shares = {
        name: (given[name] if name in given else left * capacity / unassigned) if capacity else 0.0
        for name, capacity in capacities.items()
    }
    return {name: share and share / sum(shares.values()) for name, share in shares.items()}
