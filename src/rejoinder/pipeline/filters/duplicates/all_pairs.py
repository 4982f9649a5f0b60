"""Compare every pair of rows whose lengths allow a match."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from rapidfuzz import fuzz, process

from rejoinder.engine.work import Work
from rejoinder.pipeline.filters.duplicates.corpus import Corpus, Numbers
from rejoinder.pipeline.filters.duplicates.fingerprints import shortest_match
from rejoinder.pipeline.filters.duplicates.pairs import pack

BLOCK = 1 << 17  # characters
ROW_COST = 100  # what a row costs beyond its characters
AFFORDABLE = 2e10  # pairs of characters: about a third of a second
SHORT = 800  # characters, under which fingerprints may miss a copy


def all_pairs(corpus: Corpus, threshold: float, work: Work, only_cheap: bool) -> Iterator[Numbers]:
    """Pairs that match in lower case. In a large input `only_cheap` stops at the shortest rows."""
    places = corpus.places()
    rows = np.flatnonzero(places["first"] == np.arange(len(places)))
    rows = rows[np.argsort(places["length"][rows], kind="stable")]
    lengths = places["length"][rows].astype(np.int64)
    sizes = np.cumsum(lengths + ROW_COST)
    nearest = np.searchsorted(lengths, lengths * shortest_match(threshold))
    costs = np.cumsum((sizes - sizes[nearest]) * (lengths + float(ROW_COST)))
    count = len(rows)
    if only_cheap and costs[-1] > AFFORDABLE:
        count = int(min(np.searchsorted(costs, AFFORDABLE), np.searchsorted(lengths, SHORT)))
    if count < 2:
        return
    starts = np.unique(sizes[:count] // BLOCK, return_index=True)[1]
    blocks = np.split(rows[:count], starts[1:])
    reach = np.searchsorted(starts, nearest[starts], "right") - 1
    tasks = ((blocks[n], other) for n, first in enumerate(reach) for other in blocks[first : n + 1])
    with work.progress(int((np.arange(len(reach)) + 1 - reach).sum()), unit="block") as bar:
        for pairs in work.map(partial(_compare, corpus, threshold), tasks):
            bar.update()
            yield pairs


def _compare(corpus: Corpus, threshold: float, blocks: tuple[Numbers, Numbers]) -> Numbers:
    same = blocks[0][0] == blocks[1][0]
    if same and len(blocks[0]) == 1:  # comparing a long row with itself takes quadratic time
        return np.zeros(0, np.int64)
    reader = corpus.reader()
    texts = [reader.text(row).lower() for row in blocks[0]]
    others = texts if same else [reader.text(row).lower() for row in blocks[1]]
    these, those = np.nonzero(process.cdist(texts, others, scorer=fuzz.ratio, score_cutoff=threshold - 0.01))
    these, those = blocks[0][these], blocks[1][those]
    these, those = these[these != those], those[these != those]
    return pack(np.maximum(these, those), np.minimum(these, those))
