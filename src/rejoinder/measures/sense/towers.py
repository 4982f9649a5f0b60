"""Whether a reply fits, from a sentence encoder that has read each turn alone.

One small network sums up how a turn ends, and another how a reply begins. They fit if the two sums agree,
and if both turns are about one thing without saying the same.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rejoinder.measures.sense.encoder import Bert, Tokens
from rejoinder.measures.sense.graph import Floats

READ = 80  # tokens of a turn, half from each end
STOPS = (999, 1012, 1029)  # the tokens for ! . ?
SAME = 0.8  # beyond this cosine, a reply only says it back


class View(NamedTuple):
    """Of a turn. The vectors have unit length."""

    whole: Floats
    start: Floats
    end: Floats
    first: list[int]  # its first three tokens
    last: list[int]  # its last two, and the first two of its last sentence


def tokens_of(text: str, encoder: Bert) -> Tokens:
    ids = encoder.start_of(text, READ + 1)
    return encoder.one(ids if len(ids) <= READ else ids[: READ // 2] + encoder.end_of(text, READ // 2))


def view(states: Floats, text: Tokens) -> View:
    ids = text.ids[1:-1]
    lead = max((n + 1 for n, token in enumerate(ids[:-2]) if token in STOPS), default=0)
    whole, start, end = (_unit(part.mean(axis=0)) for part in (states, states[1:5], states[-7:-1]))
    return View(whole, start, end, [*ids, 0, 0, 0][:3], [*ids[::-1], 0, 0][:2] + [*ids[lead:], 0, 0][:2])


def fit(said: View, reply: View, weights: Mapping[str, Floats]) -> float:
    """The log of the odds."""
    ending = _tower("said", np.concatenate([said.whole, said.end]), said.last, weights)
    beginning = _tower("reply", np.concatenate([reply.whole, reply.start]), reply.first, weights)
    one, other = (_unit(turn.whole + turn.whole @ weights["subject"]) for turn in (said, reply))
    echo = np.maximum(said.whole @ reply.whole - SAME, 0)
    cosines = np.array([one @ other, said.end @ other, one @ reply.start, echo])
    return float(ending[1:] @ beginning[1:] + ending[0] + beginning[0] + weights["cosines"] @ cosines)


def _tower(name: str, vectors: Floats, tokens: list[int], weights: Mapping[str, Floats]) -> Floats:
    listed = weights["listed"][tokens].astype(int)  # each common token's row. The others share row 0
    hidden = weights[f"{name}.inner.weight"] @ vectors + weights[f"{name}.inner.bias"]
    hidden += weights[f"{name}.tokens"][np.arange(len(tokens)), listed].sum(axis=0)
    return np.asarray(weights[f"{name}.outer.weight"] @ np.maximum(hidden, 0) + weights[f"{name}.outer.bias"])


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))
