"""Fingerprints: a sample of a text's runs of letters, chosen by hash so that copies choose alike.

Each is one 64-bit number, which sorts by hash and then by row: 30 bits of hash, 28 of row number
and 6 of position in the text. The bucket that it is dealt into stands for further bits of hash.
"""

from dataclasses import dataclass

import numpy as np

from rejoinder.pipeline.filters.duplicates.buckets import Dealt
from rejoinder.pipeline.filters.duplicates.corpus import Numbers
from rejoinder.text.grams import Hashes, hashed_chunks, letters

ROW_BITS, POSITION_BITS = 28, 6
POSITIONS = 1 << POSITION_BITS
MOST_ROWS = 1 << ROW_BITS

# From which length of text each size of run is used. Short runs survive more damage, which short
# texts need. Long runs are seldom shared by chance: among a million short rows, every run of 6 is
# common, and a twentieth of the copies were missed. Each tier's runs are hashed apart.
RUNS = {0: 8, 100: 8, 250: 9, 800: 11, 4_000: 14}
SURVIVORS = 28  # fingerprints that a copy should keep when it is damaged evenly, down to the threshold
MOST_FINGERPRINTS = 4_096
CHARACTERS_PER_LETTER = 1.22


@dataclass(frozen=True)
class Sampler:
    threshold: float
    buckets: int

    def fingerprints(self, texts: list[str]) -> Dealt:
        lengths = np.array([len(text) for text in texts])
        tiers = list(RUNS)
        # A pair is found in the tier of its shorter text, so a text joins those of its shorter matches too.
        highest = np.searchsorted(tiers, lengths, "right") - 1
        lowest = np.searchsorted(tiers, lengths * shortest_match(self.threshold), "right") - 1
        data = [letters(text) for text in texts]
        hashes, places = [], []
        for tier, size in enumerate(RUNS.values()):
            rows = np.flatnonzero((lowest <= tier) & (tier <= highest))
            found, owners, positions = self._sample([data[row] for row in rows], size)
            hashes.append(found + np.uint64(tier << 40))
            places.append(rows[owners] << POSITION_BITS | positions)
        found, place = np.concatenate(hashes), np.concatenate(places).astype(np.uint64)
        # The top bits of a sampled hash are all low, so the middle ones name it and the lowest deal it.
        named = found >> np.uint64(16) << np.uint64(ROW_BITS + POSITION_BITS)
        return Dealt.of(named | place, found.astype(np.uint16), self.buckets)

    def _sample(self, data: list[bytes], size: int) -> tuple[Hashes, Numbers, Numbers]:
        """The sampled hashes, which text each is from, and its position there."""
        survival = (min(self.threshold, 85) / 101) ** (CHARACTERS_PER_LETTER * size)
        wanted = min(SURVIVORS / survival, MOST_FINGERPRINTS)
        lengths = np.array([len(text) for text in data], np.int64)
        ends = np.cumsum(lengths)
        limits = (np.minimum(wanted / np.maximum(lengths, 1), 0.999) * 2.0**64).astype(np.uint64)
        hashes, places = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)]
        for start, chunk in hashed_chunks(b"".join(data), size):
            first, last = np.searchsorted(ends, [start, start + len(chunk) - 1], "right")
            at = np.flatnonzero(chunk < limits[first : last + 1].max())
            hashes.append(chunk[at])
            places.append(at + start)
        found, place = np.concatenate(hashes), np.concatenate(places)
        owners = np.repeat(np.arange(len(data)), np.diff(np.searchsorted(place, ends), prepend=0))
        chosen = (found < limits[owners]) & (place + size <= ends[owners])
        found, place, owners = found[chosen], place[chosen], owners[chosen]
        return found, owners, (place - ends[owners] + lengths[owners]) * POSITIONS // lengths[owners]


def shortest_match(threshold: float) -> float:
    """The least share of a text's length that another must have to reach the threshold."""
    return threshold / (200 - threshold) - 1e-9


def unpack(fingerprints: Hashes) -> tuple[Numbers, Numbers, Numbers]:
    """Their hashes, rows and positions."""
    signed = fingerprints.view(np.int64)
    return signed >> ROW_BITS + POSITION_BITS, signed >> POSITION_BITS & MOST_ROWS - 1, signed & POSITIONS - 1
