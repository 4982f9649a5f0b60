"""From shared fingerprints to pairs of rows that are worth comparing.

A pair is one number: the later row, then the earlier. A hit is a pair, then the region of the later
row in which they share a fingerprint, then whether that fingerprint is a rare one.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.filters.duplicates.buckets import Dealt, read_bucket
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers
from rejoinder.pipeline.filters.duplicates.fingerprints import MOST_ROWS, POSITIONS, ROW_BITS, unpack

Lengths = NDArray[np.floating]

NEIGHBOURS = 4  # a fingerprint is rare while it has no more earlier holders than this
REGION_BITS = 4
POSITION_SLACK = 0.06  # positions are rounded, and counted in letters where the ratio counts characters

# The evidence needed, from each length of text: a region counts 2 if it holds a rare fingerprint, else 1.
EVIDENCE = {0: 2, 100: 3, 250: 4, 800: 6, 4_000: 8}
MOST_CANDIDATES = 32


def pack(later: Numbers, earlier: Numbers) -> Numbers:
    return later << ROW_BITS | earlier


def rows_of(pairs: Numbers) -> tuple[Numbers, Numbers]:
    """The later rows, and the earlier ones."""
    return pairs >> ROW_BITS, pairs & MOST_ROWS - 1


def find_hits(corpus: Corpus, threshold: float, buckets: int, bucket: Path) -> Dealt:
    """From a bucket of fingerprints, the hits, dealt by their later row."""
    hashes, rows, positions = unpack(read_bucket(bucket))
    places = corpus.places()
    wanted = np.flatnonzero((_starts(hashes) | _starts(rows)) & (places["first"][rows] == rows))
    hashes, rows, positions = hashes[wanted], rows[wanted], positions[wanted]
    lengths = places["length"][rows].astype(np.float32)
    heads = lengths * positions.astype(np.float32) / POSITIONS
    tails = lengths - heads
    holders_before = np.arange(len(hashes)) - np.maximum.accumulate(np.arange(len(hashes)) * _starts(hashes))
    hits = []
    for later, earlier in _links(holders_before, lengths):
        fit = np.flatnonzero(
            _could_align(heads[later], tails[later], heads[earlier], tails[earlier], threshold)
        )
        later, earlier = later[fit], earlier[fit]
        region = (positions[later] << REGION_BITS) // POSITIONS
        hits.append(
            (pack(rows[later], rows[earlier]) << REGION_BITS | region) << 1
            | (holders_before[later] <= NEIGHBOURS)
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


def _links(holders_before: Numbers, lengths: Lengths) -> Iterator[tuple[Numbers, Numbers]]:
    """Pair each holder of a fingerprint with a few earlier ones, so work grows only as the input does.

    The holders of one fingerprint stand together, in the order of their rows.
    """
    for gap in range(1, NEIGHBOURS + 1):
        later = np.flatnonzero(holders_before >= gap)
        yield later, later - gap
    crowded = np.flatnonzero(holders_before > NEIGHBOURS)
    yield crowded, crowded - holders_before[crowded]  # the first: a story posted 200 times finds its original
    # Of rows that are mostly one template, such as chats with a long greeting, the shortest is most like all.
    yield crowded, _shortest_so_far(lengths, is_first=holders_before == 0)[crowded - 1]


def _shortest_so_far(lengths: Lengths, is_first: NDArray[np.bool_]) -> Numbers:
    """For each holder, the place of its fingerprint's shortest holder up to there."""
    # Each fingerprint is set far below the last, so that one running minimum starts afresh at each.
    stepped = lengths.astype(np.int64) - (np.cumsum(is_first) << 32)
    is_shortest_yet = stepped == np.minimum.accumulate(stepped)
    return np.maximum.accumulate(np.arange(len(lengths)) * is_shortest_yet)


def _strongest(pairs: Numbers, evidence: Numbers) -> Numbers:
    later, _ = rows_of(pairs)
    rank = np.arange(len(pairs)) - np.searchsorted(later, later)
    return pairs[np.lexsort((-evidence, later))][rank < MOST_CANDIDATES]


def _could_align(
    head: Lengths, tail: Lengths, other_head: Lengths, other_tail: Lengths, threshold: float
) -> NDArray[np.bool_]:
    """Whether the edits that the threshold allows can even up the text before a place, and after it."""
    edits = np.abs(head - other_head) + np.abs(tail - other_tail)
    allowed = (1 - threshold / 100 + POSITION_SLACK) * (head + tail + other_head + other_tail)
    return np.asarray(edits <= allowed)


def _starts(values: Numbers) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
