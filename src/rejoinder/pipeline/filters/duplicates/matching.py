"""Verify candidate pairs, and settle in input order which rows go."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from rejoinder.engine.work import Work
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers, Reader
from rejoinder.pipeline.filters.duplicates.pairs import rows_of

KEPT = -1
TASK = 1 << 20  # characters
LONG = 10_000
NARROW_CUTOFFS = (99.5, 97)  # rapidfuzz's time grows with the edits allowed, and most copies have few

Likeness = tuple[int, float]  # an earlier row, and the similarity to it


@dataclass(frozen=True)
class Matches:
    """For each row, the kept row that it duplicates (or KEPT), and their similarity."""

    rows: Numbers
    similarities: NDArray[np.float64]


def similarity(text: str, other: str, threshold: float) -> float:
    """`fuzz.ratio` if it reaches the threshold, and otherwise 0."""
    for cutoff in (*(NARROW_CUTOFFS if len(text) > LONG else ()), threshold - 0.01):
        if ratio := fuzz.ratio(text, other, score_cutoff=cutoff):
            return ratio if ratio >= threshold else 0
    return 0


def settle(corpus: Corpus, pairs: Numbers, threshold: float, work: Work) -> Matches:
    """Workers find each row's first match. Only here is it known whether that row was itself kept."""
    places = corpus.places()
    matches = Matches(np.full(len(places), KEPT), np.zeros(len(places)))
    tasks = _tasks(pairs, places["length"])
    reader = corpus.reader()
    with work.progress(len(pairs), unit="pair") as bar:
        for task, found in zip(tasks, work.map(partial(_verify, corpus, threshold), tasks), strict=True):
            for (row, candidates), match in zip(_by_row(task), found, strict=True):
                if not match or matches.rows[match[0]] != KEPT:
                    match = _first_match(reader, row, _untried(candidates, match, matches.rows), threshold)
                if match:
                    matches.rows[row], matches.similarities[row] = match
            bar.update(len(task))
    return matches


def _untried(candidates: list[int], match: Likeness | None, kept_as: Numbers) -> list[int]:
    """A dropped candidate is no match, since matches never chain, but the row that it copies may be."""
    tried = candidates[: candidates.index(match[0]) + 1] if match else candidates
    return sorted({row if kept_as[row] == KEPT else int(kept_as[row]) for row in candidates} - set(tried))


def _tasks(pairs: Numbers, lengths: Numbers) -> list[Numbers]:
    """Runs of the sorted pairs, of about equal work, that keep each later row's pairs together."""
    later, _ = rows_of(pairs)
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths[later], dtype=np.int64) // TASK))
    return [task for task in np.split(pairs, np.searchsorted(later, later[cuts + 1])) if len(task)]


def _by_row(pairs: Numbers) -> Iterator[tuple[int, list[int]]]:
    later, earlier = rows_of(pairs)
    for row, group in groupby(zip(later.tolist(), earlier.tolist(), strict=True), lambda pair: pair[0]):
        yield row, [candidate for _, candidate in group]


def _verify(corpus: Corpus, threshold: float, pairs: Numbers) -> list[Likeness | None]:
    reader = corpus.reader()
    return [_first_match(reader, row, candidates, threshold) for row, candidates in _by_row(pairs)]


def _first_match(reader: Reader, row: int, candidates: list[int], threshold: float) -> Likeness | None:
    text = reader.text(row) if candidates else ""
    for candidate in candidates:
        if ratio := similarity(text, reader.text(candidate), threshold):
            return candidate, ratio
    return None
