"""A small model of a judge: ridge regression on stories' features, which knows how sure it is."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.sources.stories.rating.features import LOOKS, Features

Floats: TypeAlias = NDArray[np.float64]

PENALTIES = np.geomspace(0.03, 300, 9)
LOOKS_SPREAD = 0.15  # beside about 0.04 for each of the encoder's many numbers
BLOCK = 1 << 14  # rows widened at once


@dataclass(frozen=True)
class Student:
    weights: Floats
    bias: float
    odds: Floats  # the slope and intercept that turn a predicted rating into log odds of being kept

    @classmethod
    def taught(cls, features: Features, ratings: Floats, is_kept: NDArray[np.bool_]) -> "Student":
        """The penalty and the odds are fitted to what it predicts for each story when that is left out."""
        given = features.astype(float)
        centre, scale = given.mean(axis=0), np.ones(given.shape[1])
        scale[-LOOKS:] = LOOKS_SPREAD / np.maximum(given[:, -LOOKS:].std(axis=0), 0.01)
        left, sizes, right = np.linalg.svd((given - centre) * scale, full_matrices=False)
        wanted = ratings - ratings.mean()
        along = left.T @ wanted
        shrink = sizes[:, None] ** 2 / (sizes[:, None] ** 2 + PENALTIES)
        misses = (wanted[:, None] - left @ (shrink * along[:, None])) / (
            1 - 1 / len(given) - left**2 @ shrink
        )
        best = int(np.argmin((misses**2).sum(axis=0)))
        weights = right.T @ (along * sizes / (sizes**2 + PENALTIES[best])) * scale
        return cls(weights, ratings.mean() - centre @ weights, _odds(ratings - misses[:, best], is_kept))

    def ratings(self, features: Features) -> Floats:
        blocks = np.array_split(features, len(features) // BLOCK + 1)
        return np.concatenate([block @ self.weights + self.bias for block in blocks])

    def chances(self, ratings: Floats) -> Floats:
        """That the judge would keep each."""
        return _logistic(self.odds[0] * ratings + self.odds[1])


def _odds(predicted: Floats, is_kept: NDArray[np.bool_]) -> Floats:
    """Platt's scaling. Its softened targets keep a small sample from making it certain."""
    kept = int(is_kept.sum())
    targets = np.where(is_kept, (kept + 1) / (kept + 2), 1 / (len(is_kept) - kept + 2))
    inputs, odds = np.column_stack([predicted, np.ones(len(predicted))]), np.zeros(2)
    for _ in range(20):  # Newton's method
        chances = _logistic(inputs @ odds)
        curvature = inputs.T @ (inputs * (chances * (1 - chances))[:, None]) + 1e-6 * np.eye(2)
        odds += np.linalg.solve(curvature, inputs.T @ (targets - chances))
    return odds


def _logistic(values: Floats) -> Floats:
    return np.asarray((1 + np.tanh(values / 2)) / 2)
