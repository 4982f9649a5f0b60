"""The trained tier: two small networks that amend the odds which the rules give.

One scores each person as the speaker, the hearer and a newcomer at each utterance. The other scores the
ways in which the word may pass. scripts/train_speakers.py makes their weights.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from rejoinder.pipeline.sources.books.speakers.turns import Array, Clues

WEIGHTS = Path(__file__).with_name("network.npz")


@cache
def _weights() -> Mapping[str, Array]:
    with np.load(WEIGHTS) as saved:
        return {name: saved[name].astype(np.float32) for name in saved}


def amended(clues: Clues, people: Array, turns: Array) -> Clues:
    """`people` and `turns` describe the scene, as signs.py does."""
    weights = _weights()

    def layer(name: str, values: Array) -> Array:
        flat = values.reshape(-1, values.shape[-1]) @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return flat.reshape(*values.shape[:-1], -1)

    hidden = np.maximum(layer("person", people) + layer("context", turns)[:, None], 0)
    speaks, hears, present = np.exp(layer("roles", np.maximum(layer("deeper", hidden), 0))).transpose(2, 0, 1)
    moves = clues.moves * np.exp(layer("moves", np.maximum(layer("turn", turns), 0)))
    present = clues.present * present
    present /= present.sum(axis=1, keepdims=True)
    return Clues(moves, clues.at_once, present, clues.speaks * speaks, clues.hears * hears)
