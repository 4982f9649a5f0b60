"""Tell the same thing in other words from a new thing on the same subject.

Vectors for whole texts cannot: two replies about one booking are nearer than a speech and its restatement.
But a restatement pairs off word for word, "steeple" for "church", where a new thing shares only its topic.
"""

from typing import NamedTuple

import numpy as np

from rejoinder.measures.repetition.gist import Gist
from rejoinder.text.passage import Span

FEWEST_WORDS = 6  # that carry meaning, in each text
RELATED = 0.4  # the least cosine of the two as wholes
UNLIKE, ALIKE = 0.3, 0.5  # the cosines at which two words begin to be counterparts, and fully are
STEM = 4  # letters: words that begin alike are one word
KEPT = 0.3  # what a word that is kept counts for, beside one that is swapped
ASKED = 0.1  # a reply that is near the user's message has a reason to cover old ground
DOUBT = 6  # words added to each length, since a short text pairs off by chance
LEAST_SWAPS, ENOUGH = 2, 0.165


class Restatement(NamedTuple):
    share: float  # of the words that have a counterpart
    places: list[Span]
    earlier_places: list[Span]


def restatement(gist: Gist, earlier: Gist, asked: Gist | None) -> Restatement | None:
    """How a reply says an earlier one again, if it does. `asked` is the message that it answers."""
    if min(len(gist.words), len(earlier.words)) < FEWEST_WORDS or gist.whole @ earlier.whole < RELATED:
        return None
    near = gist.vectors @ earlier.vectors.T
    best = (near == near.max(axis=0)) & (near == near.max(axis=1, keepdims=True)) & (near > UNLIKE)
    pairs = np.argwhere(best).tolist()
    weights = np.minimum((near[best] - UNLIKE) / (ALIKE - UNLIKE), 1)
    swaps = weights @ [gist.words[own][:STEM] != earlier.words[theirs][:STEM] for own, theirs in pairs]
    score = (swaps + KEPT * (weights.sum() - swaps)) / (max(near.shape) + DOUBT)
    score -= ASKED * float(gist.whole @ asked.whole) if asked else 0
    if swaps < LEAST_SWAPS or score < ENOUGH:
        return None
    places = [gist.places[own] for own, _ in pairs], sorted(earlier.places[theirs] for _, theirs in pairs)
    return Restatement(len(pairs) / len(gist.words), *places)
