"""From shared fingerprints to pairs of rows that are worth comparing.

A pair is one number: the later row, then the earlier. A hit is a pair, then the region of the later
row in which they share a fingerprint, then whether that fingerprint is a rare one.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.cleaning.buckets import Dealt, read_bucket
from rejoinder.cleaning.corpus import Corpus, Numbers
from rejoinder.cleaning.fingerprints import MOST_ROWS, POSITIONS, ROW_BITS, shortest_match, unpack

# Each holder of a fingerprint is paired with the few before it, and with the first of all. So the
# work grows no faster than the input, and a story posted 200 times still finds its original.
NEIGHBOURS = 4
REGION_BITS = 4
POSITION_SLACK = 0.06  # positions are rounded, and counted in letters where the ratio counts characters

# The evidence needed, from each length of text: a region counts 2 if it holds a rare fingerprint, else 1.
EVIDENCE = {0: 3, 250: 4, 800: 6, 4_000: 8}
MOST_CANDIDATES = 32


def pack(later: Numbers, earlier: Numbers) -> Numbers:
    return later << ROW_BITS | earlier


def rows_of(pairs: Numbers) -> tuple[Numbers, Numbers]:
    """The later rows, and the earlier ones."""
    return pairs >> ROW_BITS, pairs & MOST_ROWS - 1


def find_hits(corpus: Corpus, threshold: float, buckets: int, bucket: Path) -> Dealt:
    """From a bucket of fingerprints, the hits, dealt by their later row."""
    hashes, rows, positions = unpack(read_bucket(bucket))
    places = corpus.places()[rows]
    wanted = (_starts(hashes) | _starts(rows)) & (places["first"] == rows)
    hashes, rows, positions, lengths = (
        column[wanted] for column in (hashes, rows, positions, places["length"])
    )
    firsts = np.flatnonzero(_starts(hashes))
    first = np.repeat(firsts, np.diff(firsts, append=len(hashes)))
    before = np.arange(len(hashes)) - first
    hits = []
    for gap in range(1, NEIGHBOURS + 2):
        later = np.flatnonzero(before >= gap)
        earlier = later - gap if gap <= NEIGHBOURS else first[later]
        fit = _could_align(lengths[later], positions[later], lengths[earlier], positions[earlier], threshold)
        later, earlier = later[fit], earlier[fit]
        region = (positions[later] << REGION_BITS) // POSITIONS
        hits.append(
            (pack(rows[later], rows[earlier]) << REGION_BITS | region) << 1 | (before[later] <= NEIGHBOURS)
        )
    found = np.concatenate(hits)
    return Dealt.of(found.view(np.uint64), found >> ROW_BITS + REGION_BITS + 1, buckets)


def choose_pairs(corpus: Corpus, bucket: Path) -> Numbers:
    """From a bucket of hits, the pairs that share fingerprints in several regions."""
    hits = read_bucket(bucket).view(np.int64)
    hits = hits[_starts(hits[::-1] >> 1)[::-1]]  # a region's last hit is its rare one, if it has any
    pairs = hits >> REGION_BITS + 1
    starts = np.flatnonzero(_starts(pairs))
    pairs, evidence = pairs[starts], np.add.reduceat(1 + (hits & 1), starts)
    likely = evidence >= min(EVIDENCE.values())
    pairs, evidence = pairs[likely], evidence[likely]
    later, earlier = rows_of(pairs)
    lengths = corpus.places()["length"]
    tier = np.searchsorted(list(EVIDENCE), np.minimum(lengths[later], lengths[earlier]), "right") - 1
    enough = evidence >= np.array(list(EVIDENCE.values()))[tier]
    return _strongest(pairs[enough], evidence[enough])


def _strongest(pairs: Numbers, evidence: Numbers) -> Numbers:
    later, _ = rows_of(pairs)
    rank = np.arange(len(pairs)) - np.searchsorted(later, later)
    return pairs[np.lexsort((-evidence, later))][rank < MOST_CANDIDATES]


def _could_align(
    length: Numbers, position: Numbers, other_length: Numbers, other_position: Numbers, threshold: float
) -> NDArray[np.bool_]:
    """Whether the insertions and deletions that the threshold allows can bring two places together."""
    shift = (position * length.astype(float) - other_position * other_length.astype(float)) / POSITIONS
    edits = np.abs(shift) + np.abs(length - other_length - shift)
    alike = np.minimum(length, other_length) >= shortest_match(threshold) * np.maximum(length, other_length)
    return alike & (edits <= (1 - threshold / 100 + POSITION_SLACK) * (length + other_length))


def _starts(values: Numbers) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
