"""Verify candidate pairs, and settle in input order which rows go."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rejoinder.engine.work import Work
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers, Reader
from rejoinder.pipeline.filters.duplicates.likeness import similarity
from rejoinder.pipeline.filters.duplicates.pairs import rows_of

KEPT = -1

R = TypeVar("R")
Likeness = tuple[int, float]  # a candidate's place among a row's candidates, and the similarity to it


class Cause(IntEnum):
    COPY = 0
    CONTAINED = 1
    CONTAINS = 2


@dataclass(frozen=True)
class Matches:
    """For each row, the kept row that it matches (or KEPT), their similarity, and how it matches."""

    rows: Numbers
    similarities: NDArray[np.float64]
    causes: NDArray[np.int8]

    def set(self, row: int, match: int, score: float, cause: Cause = Cause.COPY) -> None:
        self.rows[row], self.similarities[row], self.causes[row] = match, score, cause

    def follow(self, copies: Numbers, originals: Numbers) -> None:
        """Copies of rows that went are given the same match."""
        for column in (self.rows, self.similarities, self.causes):
            column[copies] = column[originals]


def settle(corpus: Corpus, pairs: Numbers, threshold: float, work: Work) -> Matches:
    """Workers find each row's first match. Only here is it known whether that row was itself kept."""
    reader, count = corpus.reader(), len(corpus.places())
    matches = Matches(np.full(count, KEPT), np.zeros(count), np.zeros(count, np.int8))
    for task, found in verified(corpus, pairs, partial(_verify, corpus, threshold), work):
        for (row, candidates), match in zip(by_row(task), found, strict=True):
            if not match or matches.rows[candidates[match[0]]] != KEPT:
                candidates = _untried(candidates, match, matches.rows)
                match = _first_match(reader, row, candidates, threshold)
            if match:
                matches.set(row, candidates[match[0]], match[1])
    return matches


def verified(corpus: Corpus, pairs: Numbers, verify: "partial[R]", work: Work) -> Iterator[tuple[Numbers, R]]:
    """The sorted pairs of each shard, and their result. It is cached by their texts, so it names no row."""
    places = corpus.places()
    shards = places["shard"][rows_of(pairs)[0]]
    tasks = [task for task in np.split(pairs, np.flatnonzero(np.diff(shards)) + 1) if len(task)]
    texts = (hashlib.sha256(places["digest"][np.concatenate(rows_of(task))].tobytes()) for task in tasks)
    keyed = [
        (verify.func.__name__ + key.hexdigest(), (task,)) for key, task in zip(texts, tasks, strict=True)
    ]
    with work.progress(len(pairs), unit="pair") as bar:
        for task, result in zip(tasks, work.cached(verify, keyed), strict=True):
            yield task, result
            bar.update(len(task))


def by_row(pairs: Numbers) -> Iterator[tuple[int, list[int]]]:
    later, earlier = rows_of(pairs)
    for row, group in groupby(zip(later.tolist(), earlier.tolist(), strict=True), lambda pair: pair[0]):
        yield row, [candidate for _, candidate in group]


def _untried(candidates: list[int], match: Likeness | None, kept_as: Numbers) -> list[int]:
    """A dropped candidate is no match, since matches never chain, but the row that it copies may be."""
    tried = candidates[: match[0] + 1] if match else candidates
    return sorted({row if kept_as[row] == KEPT else int(kept_as[row]) for row in candidates} - set(tried))


def _verify(corpus: Corpus, threshold: float, pairs: Numbers) -> list[Likeness | None]:
    reader = corpus.reader()
    return [_first_match(reader, row, candidates, threshold) for row, candidates in by_row(pairs)]


def _first_match(reader: Reader, row: int, candidates: list[int], threshold: float) -> Likeness | None:
    text = reader.text(row) if candidates else ""
    for place, candidate in enumerate(candidates):
        if found := similarity(text, reader.text(candidate), threshold):
            return place, found
    return None
