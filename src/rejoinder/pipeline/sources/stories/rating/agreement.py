"""How well a judge ranks stories as people do, beside how well their length alone does."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Row

FEWEST = 10
RESAMPLES = 1000


def number(value: object) -> float | None:
    """A rating as a file may hold it: a number, a spreadsheet's text, or a list with one for each person."""
    if isinstance(value, list):
        each = [found for inner in value if (found := number(inner)) is not None]
        return fmean(each) if each else None
    with suppress(ValueError):
        found = float(str(value).replace(",", "."))
        return found if math.isfinite(found) else None
    return None


def rank_key(row: Row) -> tuple[float, float] | None:
    """A rated row's rating, and then its expected rating to break ties."""
    if (rating := number(row.get("rating"))) is None:
        return None
    expected = number(row.get("expected_rating"))
    return rating, rating if expected is None else expected


def agreement(
    people: Sequence[float], judge: Sequence[tuple[float, float]], lengths: Sequence[int]
) -> Iterator[Note]:
    """Spearman's correlation of each with people's ratings, with 95% intervals from resampling the rows."""
    if len(people) < FEWEST or len(set(people)) == 1:
        yield Finding(
            f"Only {len(people)} rated rows have a rating by people, or those ratings are all the same.",
            "To measure the judge, rate about 100 stories of mixed quality yourself.",
        )
        return
    places = {key: place for place, key in enumerate(sorted(set(judge)))}
    columns = np.array([people, [places[key] for key in judge], lengths], dtype=float)
    random = np.random.default_rng(0)
    draws = [
        _correlations(columns[:, random.integers(len(people), size=len(people))]) for _ in range(RESAMPLES)
    ]
    values, (lows, highs) = _correlations(columns), np.percentile(draws, [2.5, 97.5], axis=0)
    names = ["the judge", "length alone", "the judge less length"]
    yield Table(
        "Rank correlation with people's ratings",
        [
            {"ranked by": name, "rows": len(people), "correlation": value, "low": low, "high": high}
            for name, (value, low, high) in zip(
                names, np.round([values, lows, highs], 3).T.tolist(), strict=True
            )
        ],
    )
    if highs[2] < 0 or lows[0] <= 0:
        yield Finding(
            "This judge is worse than length alone."
            if highs[2] < 0
            else "This judge may be no better than chance.",
            "Try a stronger model or another rubric before you rate the rest.",
        )
    elif lows[2] <= 0:
        yield Finding(
            "This judge is not clearly better than length alone.",
            "Test it on more stories, or try a stronger model, before you rate the rest.",
        )


def _correlations(columns: NDArray[np.float64]) -> list[float]:
    """The judge's, length's, and their difference. A column of one value ranks nothing, and gets 0."""
    from scipy.stats import rankdata  # slow to import, and most runs never need it

    ranks = rankdata(columns, axis=1) - (columns.shape[1] + 1) / 2
    people, judge, length = ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-9)
    return [people @ judge, people @ length, people @ (judge - length)]
