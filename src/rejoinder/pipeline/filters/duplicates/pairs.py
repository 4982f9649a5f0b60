"""From shared fingerprints to pairs of rows that are worth comparing.

A pair is one number: the later row, then the earlier. A hit is a pair, then the region of the later
row in which they share a fingerprint, then whether that fingerprint is a rare one.

A pair that has the bit PART is of another kind: a story, and then a longer one that may contain it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.filters.duplicates.buckets import Dealt, read_bucket
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers
from rejoinder.pipeline.filters.duplicates.fingerprints import (
    HASH_SHIFT,
    MARK,
    MOST_ROWS,
    POSITIONS,
    ROW_BITS,
    unpack,
)
from rejoinder.pipeline.filters.duplicates.likeness import LONGER
from rejoinder.text.grams import Hashes

Lengths = NDArray[np.floating]

NEIGHBOURS = 4  # a fingerprint is rare while it has no more earlier holders than this
REGION_BITS = 4
PART = 1 << 2 * ROW_BITS
POSITION_SLACK = 0.06  # positions are rounded, and counted in letters where the ratio counts characters

# The evidence needed, from each length of text: a region counts 2 if it holds a rare fingerprint, else 1.
EVIDENCE = {0: 2, 100: 3, 250: 4, 800: 6, 4_000: 8}
MOST_CANDIDATES = 32


def pack(later: Numbers, earlier: Numbers) -> Numbers:
    return later << ROW_BITS | earlier


def rows_of(pairs: Numbers) -> tuple[Numbers, Numbers]:
    """The later rows, and the earlier ones."""
    return pairs >> ROW_BITS & MOST_ROWS - 1, pairs & MOST_ROWS - 1


def distinct(values: Numbers) -> Numbers:
    """Sorted. `np.unique` hashes them first, which is slower."""
    values = np.sort(values)
    return values[_starts(values)]


def find_hits(corpus: Corpus, threshold: float, buckets: int, bucket: Path) -> Dealt:
    """From a bucket of fingerprints, the hits, dealt by their later row."""
    values, places = read_bucket(bucket), corpus.places()
    alone = _starts((values >> HASH_SHIFT).view(np.int64))
    alone[:-1] &= alone[1:].copy()
    values = values[~alone]
    prints, marks = (_Holders.of(part, places) for part in np.split(values, [np.searchsorted(values, MARK)]))
    found = np.concatenate([*prints.of_copies(threshold), *marks.of_parts()])
    return Dealt.of(found.view(np.uint64), found >> ROW_BITS + REGION_BITS + 1, buckets)


@dataclass(frozen=True)
class _Holders:
    """The rows that hold each fingerprint. Those of one stand together, in the order of their rows."""

    rows: Numbers
    positions: Numbers
    lengths: Lengths
    before: Numbers  # how many earlier rows hold the same

    @classmethod
    def of(cls, values: Hashes, places: NDArray[np.void]) -> "_Holders":
        hashes, rows, positions = unpack(values)
        wanted = np.flatnonzero((_starts(hashes) | _starts(rows)) & (places["first"][rows] == rows))
        hashes, rows, each = hashes[wanted], rows[wanted], np.arange(len(wanted))
        before = each - np.maximum.accumulate(each * _starts(hashes))
        return cls(rows, positions[wanted], places["length"][rows].astype(np.float32), before)

    def of_copies(self, threshold: float) -> Iterator[Numbers]:
        heads = self.lengths * self.positions.astype(np.float32) / POSITIONS
        tails = self.lengths - heads
        for later, earlier in _links(self.before, self.lengths):
            fit = _could_align(heads[later], tails[later], heads[earlier], tails[earlier], threshold)
            yield self._hits(later[fit], earlier[fit]) | (self.before[later[fit]] <= NEIGHBOURS)

    def of_parts(self) -> Iterator[Numbers]:
        """Try each holder as part of the longest, and both ways with the first, which may be held out."""
        each, is_first = np.arange(len(self.rows)), self.before == 0
        lasts = np.flatnonzero(np.roll(is_first, -1))
        longest = _shortest_so_far(-self.lengths, is_first)[lasts][np.cumsum(is_first) - 1]
        for part, whole in (each, longest), (each, each - self.before), (each - self.before, each):
            fit = self.lengths[whole] >= LONGER * self.lengths[part]
            yield self._hits(part[fit], whole[fit]) | 1 | PART << REGION_BITS + 1

    def _hits(self, these: Numbers, those: Numbers) -> Numbers:
        region = (self.positions[these] << REGION_BITS) // POSITIONS
        return np.asarray((pack(self.rows[these], self.rows[those]) << REGION_BITS | region) << 1)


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
    """Pair each holder of a fingerprint with a few earlier ones, so work grows only as the input does."""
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
    later = pairs >> ROW_BITS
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
