"""The published measure: how far a turn's set of words overlaps an earlier turn's."""

from array import array
from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from rejoinder.text.passage import Vocabulary
from rejoinder.text.words import jaccard

FEW = 24  # up to this many sets, comparing each pair is quicker than keeping an index


class WordSets:
    """The word sets of earlier turns."""

    def __init__(self) -> None:
        self._turns: list[int] = []
        self._sets: list[Vocabulary] = []
        self._sizes = array("i")  # of the sets that are in the index
        self._holders: defaultdict[Hashable, array[int]] = defaultdict(lambda: array("i"))

    def add(self, turn: int, words: Vocabulary) -> None:
        self._turns.append(turn)
        self._sets.append(words)

    def closest(self, words: Vocabulary) -> tuple[float, int]:
        """The highest Jaccard similarity with any of them, and the latest turn that has it."""
        if len(self._sets) <= FEW:
            scores = [jaccard(words, other) for other in self._sets]
            return max(zip(scores, self._turns, strict=True), default=(0.0, -1))
        self._index()
        holders = b"".join([self._holders[word] for word in words if word in self._holders])
        shared = np.bincount(np.frombuffer(holders, np.intc), minlength=len(self._sets))
        similarity = shared / np.maximum(np.array(self._sizes) + len(words) - shared, 1)
        best = len(similarity) - 1 - int(similarity[::-1].argmax())
        return float(similarity[best]), self._turns[best]

    def _index(self) -> None:
        for place in range(len(self._sizes), len(self._sets)):
            self._sizes.append(len(self._sets[place]))
            for word in self._sets[place]:
                self._holders[word].append(place)
