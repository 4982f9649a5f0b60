"""95% intervals in which the episode is the unit: its turns and repeats rise and fall together."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

from pydantic import BaseModel


class Interval(BaseModel):
    """With fewer than two episodes the interval is unknown."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def mean_of(values: Sequence[float]) -> Interval:
    """Student's interval for the mean of one value from each episode."""
    if len(values) < 2:
        return Interval(value=values[0] if values else None)
    mean, margin = fmean(values), t_value(len(values) - 1) * math.sqrt(variance(values) / len(values))
    return _rounded(mean, mean - margin, mean + margin)


def rate_of(rates: Sequence[float], conversations: int) -> Interval:
    """Wilson's interval, for as many independent trials as would vary as much as the episodes do.

    Unlike Student's it stays between 0 and 1, and does not shrink to nothing when no episode loops.
    The trials are never taken to be more than two for each conversation, however alike the episodes.
    """
    if len(rates) < 2:
        return mean_of(rates)
    rate, spread, most = fmean(rates), variance(rates) / len(rates), 2 * conversations
    trials = min(rate * (1 - rate) / spread, most) if spread else most
    pull = t_value(len(rates) - 1) ** 2 / trials
    centre, margin = rate + pull / 2, math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return _rounded(rate, max(0, centre - margin) / (1 + pull), (centre + margin) / (1 + pull))


def t_value(freedom: int) -> float:
    """How many standard errors a 95% interval reaches on each side."""
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(freedom, 0.975))


def _rounded(value: float, low: float, high: float) -> Interval:
    return Interval(value=round(value, 4), low=round(low, 4), high=round(high, 4))
