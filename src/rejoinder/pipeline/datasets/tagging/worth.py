"""The score: from a conversation's traits and the sense of its replies to how good a row it makes."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.english import TRAITS, weights
from rejoinder.pipeline.datasets.tagging.traits import Look, standing_traits

REAL = 30  # the odds, before it is read, that a turn in a conversation is a real reply
BIAS = "(bias)"


class Worth(NamedTuple):
    answers: float  # the chance that even the weakest reply is a real one
    stands_alone: float

    @property
    def score(self) -> float:
        return self.answers * self.stands_alone


def all_traits(looks: Sequence[Look], senses: Sequence[float]) -> dict[str, float]:
    """Talk whose replies plainly belong to it has a plain subject, so sense counts here too."""
    return standing_traits(looks) | {"sense": fmean(senses), "first_sense": senses[0], BIAS: 1}


def judged(looks: Sequence[Look], senses: Sequence[float]) -> Worth:
    if not senses:
        return Worth(0, 0)
    weakest = min(senses)
    odds = _weighed(all_traits(looks, senses))
    return Worth(REAL * weakest / (REAL * weakest + 1 - weakest), 0.5 + 0.5 * math.tanh(odds / 2))


def opening_odds(look: Look) -> float:
    """What a turn adds to the odds of a stretch that starts with it."""
    return _weighed(look.as_opening)


def _weighed(traits: Mapping[str, float]) -> float:
    weight = weights(TRAITS)
    return sum([weight[name] * value for name, value in traits.items()])
