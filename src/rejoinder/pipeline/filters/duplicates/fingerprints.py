"""Fingerprints: a sample of a text's runs of letters, chosen by hash so that copies choose alike.

Each is one 64-bit number, which sorts by hash and then by row: 30 bits of hash, 28 of row number
and 6 of position in the text. The bucket that it is dealt into stands for further bits of hash.

A text has about as many fingerprints however long it is, so a chapter shares few with its book. Stories
therefore also have marks, which are fingerprints of longer runs taken at a fixed rate.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.filters.duplicates.buckets import Dealt
from rejoinder.pipeline.filters.duplicates.corpus import Numbers
from rejoinder.pipeline.filters.duplicates.likeness import SHORTEST_PART
from rejoinder.text.grams import CHUNK, Hashes, anchors, hashes_at, letters

ROW_BITS, POSITION_BITS = 28, 6
POSITIONS = 1 << POSITION_BITS
MOST_ROWS = 1 << ROW_BITS
HASH_SHIFT = np.uint64(ROW_BITS + POSITION_BITS)
MARK = np.uint64(1 << 63)  # the first bit of the hash, so marks sort last

# From which length of text each size of run is used. Short runs survive more damage, which short
# texts need. Long runs are seldom shared by chance: among a million short rows, every run of 6 is
# common, and a twentieth of the copies were missed. Each tier's runs are hashed apart.
RUNS = {0: 8, 100: 8, 250: 9, 800: 11, 4_000: 14}
# For each tier, the fingerprints that a copy should keep when it is damaged evenly, down to the threshold.
# Few long runs are crowded out by chance holders, so fewer do.
SURVIVORS = (28, 28, 28, 24, 18)
MOST_FINGERPRINTS = 4_096
CHARACTERS_PER_LETTER = 1.22

MARK_RUN, MARK_RATE = 24, 1 / 56


@dataclass(frozen=True)
class Sampler:
    threshold: float
    buckets: int
    marks: bool

    def fingerprints(self, texts: list[bytes], lengths: Numbers, is_story: NDArray[np.bool_]) -> Dealt:
        """Of texts in UTF-8, whose `lengths` are in characters."""
        parts = list(map(letters, texts))
        data, sizes = b"".join(parts), np.array(list(map(len, parts)), np.int64)
        runs, limits = [*RUNS.values(), MARK_RUN], self._limits(lengths, sizes, is_story)
        ends = np.cumsum(sizes)
        places, drawn = _drawn(data, ends, limits.max(axis=0))
        counts = np.diff(np.searchsorted(places, ends), prepend=0)
        rows, room = np.repeat(np.arange(len(texts)), counts), np.repeat(ends, counts) - places
        positions = (
            POSITIONS - 1 - ((room - 1) * np.repeat(POSITIONS / np.maximum(sizes, 1), counts)).astype(int)
        )
        labels = (rows << POSITION_BITS | positions).view(np.uint64)
        values, keys = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint16)]
        for tier in np.flatnonzero(limits.any(axis=1)).tolist():
            chosen = np.flatnonzero((drawn < np.repeat(limits[tier], counts)) & (room >= runs[tier]))
            hashes = hashes_at(data, places[chosen], runs[tier]) + np.uint64(tier << 40)
            named = hashes >> HASH_SHIFT << HASH_SHIFT | labels[chosen]
            values.append(named | MARK if tier == len(RUNS) else named & ~MARK)
            keys.append(hashes.astype(np.uint16))
        return Dealt.of(np.concatenate(values), np.concatenate(keys), self.buckets)

    def _limits(self, lengths: Numbers, sizes: Numbers, is_story: NDArray[np.bool_]) -> Hashes:
        """For each tier and then for marks, and for each text, the anchor under which a run is taken."""
        # A pair is found in the tier of its shorter text, so a text joins those of its shorter matches too.
        highest = np.searchsorted(list(RUNS), lengths, "right") - 1
        lowest = np.searchsorted(list(RUNS), lengths * shortest_match(self.threshold), "right") - 1
        rates = []
        for tier, size in enumerate(RUNS.values()):
            survival = (min(self.threshold, 85) / 101) ** (CHARACTERS_PER_LETTER * size)
            wanted = min(SURVIVORS[tier] / survival, MOST_FINGERPRINTS)
            rates.append(wanted / np.maximum(sizes, 1) * ((lowest <= tier) & (tier <= highest)))
        rates.append(MARK_RATE * (is_story & (lengths >= SHORTEST_PART) & self.marks))
        return np.asarray(np.minimum(rates, 0.999) * 2.0**64).astype(np.uint64)


def _drawn(data: bytes, ends: Numbers, limits: Hashes) -> tuple[Numbers, Hashes]:
    """The places whose anchors are under the limit of their text or of one near it, and those anchors."""
    places, drawn = [np.zeros(0, np.int64)], [np.zeros(0, np.uint64)]
    starts = np.arange(0, len(data), CHUNK)
    reach = np.searchsorted(ends, [starts, starts + CHUNK], "right").tolist()
    for start, first, last in zip(starts.tolist(), *reach, strict=True):
        chunk = anchors(data[start : start + CHUNK + 7])
        (at,) = (chunk < limits[first : last + 1].max()).nonzero()
        places.append(at + start)
        drawn.append(chunk[at])
    return np.concatenate(places), np.concatenate(drawn)


def shortest_match(threshold: float) -> float:
    """The least share of a text's length that another must have to reach the threshold."""
    return threshold / (200 - threshold) - 1e-9


def unpack(fingerprints: Hashes) -> tuple[Numbers, Numbers, Numbers]:
    """Their hashes, rows and positions."""
    signed = fingerprints.view(np.int64)
    return signed >> ROW_BITS + POSITION_BITS, signed >> POSITION_BITS & MOST_ROWS - 1, signed & POSITIONS - 1
