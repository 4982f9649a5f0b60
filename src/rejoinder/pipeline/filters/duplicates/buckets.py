"""More numbers than memory holds, dealt into files that can each be sorted alone."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.formats.limits import MB
from rejoinder.text.grams import Hashes

HELD = 32 * MB
MOST_BUCKETS = 8_192  # beyond this, buckets grow instead, or writing them would cost more than the work


@dataclass(frozen=True)
class Dealt:
    """Values in the order of their buckets, and where each bucket starts."""

    values: Hashes
    bounds: list[int]

    @classmethod
    def of(cls, values: Hashes, keys: NDArray[np.integer], count: int) -> "Dealt":
        buckets = (keys % count).astype(np.uint16)  # which numpy sorts in linear time
        bounds = np.cumsum(np.bincount(buckets, minlength=count))
        return cls(values[np.argsort(buckets, kind="stable")], [0, *bounds.tolist()])


def bucket_count(size: int) -> int:
    """For an input of this many bytes. It seldom changes, so cached fingerprints still serve."""
    return min(1 << (size // (3 * MB)).bit_length(), MOST_BUCKETS)


def write_buckets(hands: Iterable[Dealt], folder: Path) -> list[Path]:
    """Workers deal and one process writes, so a task that runs twice adds nothing twice."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    held: list[Dealt] = []
    size = 0
    for hand in hands:
        held.append(hand)
        size += hand.values.nbytes + 40 * len(hand.bounds)
        if size > HELD:
            _append(held, folder)
            held, size = [], 0
    _append(held, folder)
    return sorted(folder.iterdir())


def read_bucket(path: Path) -> Hashes:
    values = np.fromfile(path, np.uint64)
    values.sort()
    return values


def _append(hands: list[Dealt], folder: Path) -> None:
    for bucket in range(len(hands[0].bounds) - 1 if hands else 0):
        with (folder / str(bucket)).open("ab") as file:
            file.writelines(hand.values[hand.bounds[bucket] : hand.bounds[bucket + 1]].data for hand in hands)
