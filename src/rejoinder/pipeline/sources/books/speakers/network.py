"""The trained tier: two small networks that amend the odds which the rules give.

One scores each person as the speaker, the hearer and a newcomer at each utterance. The other scores the
ways in which the word may pass. scripts/train_speakers.py makes their weights.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.turns import Array, Clues

WEIGHTS = Path(__file__).with_name("network.npz")


@cache
def _weights() -> Mapping[str, Array]:
    with np.load(WEIGHTS) as saved:
        return {name: saved[name].astype(np.float32) for name in saved}


def amended(clues: Clues, people: Array, turns: Array) -> Clues:
    """`people` and `turns` describe the scene, as describing.py does."""
    weights = _weights()

    def layer(name: str, values: Array) -> Array:
        flat = values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return flat.reshape(*values.shape[:-1], -1)

    hidden = np.maximum(layer("person", people) + layer("context", turns)[:, None], 0)
    roles = layer("roles", np.maximum(layer("deeper", hidden), 0))
    moves = layer("moves", np.maximum(layer("turn", turns), 0))
    is_plain = _has_plain_cue(clues)
    roles[is_plain], moves[is_plain] = 0, 0
    speaks, hears, present = np.exp(roles).transpose(2, 0, 1)
    present = clues.present * present
    present /= present.sum(axis=1, keepdims=True)
    return Clues(
        clues.moves * np.exp(moves), clues.at_once, present, clues.speaks * speaks, clues.hears * hears
    )


def _has_plain_cue(clues: Clues) -> NDArray[np.bool_]:
    """Whether someone acts in a speech's paragraph, or its tag shows that the last speaker goes on.

    A tag gives a name just where such cues would mislead, so hidden names teach the wrong lesson about them.
    """
    best, (reply, resume) = clues.speaks.max(axis=1), clues.moves.T[:2]
    is_pointed_out = (best >= odds.ACTS_IN_PARAGRAPH) & (best <= odds.ANTECEDENT_IN_PARAGRAPH)
    return np.asarray(is_pointed_out | (clues.at_once & (resume > reply)))
