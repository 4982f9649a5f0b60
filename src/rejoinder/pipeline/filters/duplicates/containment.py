"""Verify that a story stands inside a longer one, and settle which rows go for that."""

from functools import partial
from statistics import median_low

import numpy as np

from rejoinder.engine.work import Work
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers
from rejoinder.pipeline.filters.duplicates.likeness import LONGER, ratio
from rejoinder.pipeline.filters.duplicates.matching import KEPT, Cause, Matches, by_row, verified
from rejoinder.pipeline.filters.duplicates.pairs import distinct, pack, rows_of
from rejoinder.text.grams import letters

PROBES, PROBE_LENGTH = 24, 20
DRIFT = 0.15  # of the part's length: how far from the rest a probe may be found, and still belong


def settle_parts(
    corpus: Corpus, pairs: Numbers, matches: Matches, start: int, threshold: float, work: Work
) -> None:
    """Drop each part, wherever it stands. Rows before `start` are held out: what holds one of them goes."""
    lengths = corpus.places()["length"]
    parts, wholes = rows_of(pairs)
    wholes = np.where(matches.rows[wholes] == KEPT, wholes, matches.rows[wholes])
    wanted = (matches.rows[parts] == KEPT) & (lengths[wholes] >= LONGER * lengths[parts])
    pairs = distinct(pack(wholes, parts)[wanted & (np.maximum(parts, wholes) >= start)])
    found = [
        (whole, part, score)
        for task, scores in verified(corpus, pairs, partial(_verify_parts, corpus, threshold), work)
        for whole, part, score in zip(*(rows.tolist() for rows in rows_of(task)), scores, strict=True)
        if score
    ]
    # The longest first, so that no story goes in favour of one that itself goes later.
    for whole, part, score in sorted(found, key=lambda one: (one[1] >= start, -lengths[one[0]])):
        if matches.rows[whole] == KEPT == matches.rows[part]:
            if part < start:
                matches.set(whole, part, score, Cause.CONTAINS)
            else:
                matches.set(part, whole, score, Cause.CONTAINED)
    copies = np.flatnonzero((matches.rows != KEPT) & (matches.rows[matches.rows] != KEPT))
    matches.follow(copies, matches.rows[copies])


def _verify_parts(corpus: Corpus, threshold: float, pairs: Numbers) -> list[float]:
    reader, scores = corpus.reader(), list[float]()
    for row, parts in by_row(pairs):
        whole = letters(reader.text(row))
        scores += [_within(letters(reader.text(part)), whole, threshold) for part in parts]
    return scores


def _within(part: bytes, whole: bytes, threshold: float) -> float:
    """The part's ratio with the stretch of the whole where it lies, if that reaches the threshold."""
    starts = range(0, len(part) - PROBE_LENGTH, len(part) // PROBES + 1)
    shifts = [at - start for start in starts if (at := whole.find(part[start : start + PROBE_LENGTH])) >= 0]
    if len(shifts) < 2:
        return 0
    usual = median_low(shifts)
    shifts = [shift for shift in shifts if abs(shift - usual) <= DRIFT * len(part)]
    return ratio(part, whole[max(0, shifts[0]) : max(0, shifts[-1] + len(part))], threshold)
