"""Does a reply answer what was said? A logistic model that tells real replies from shuffled ones.

It weighs the words that two turns share, and how the reply's opening fits the other turn's ending:
"Because" follows "Why…?". Shared words are scaled by the turns' sizes, so neither length gains.
"""

import math
from itertools import pairwise, repeat
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.wording import Wording

UNLISTED = "(any other word)"  # the weight of a shared word that has none of its own
SIZE = "(size)"  # offsets the words that long turns share by chance
BIAS = "(bias)"


class Outline(NamedTuple):
    """What the model sees of a turn."""

    distinct: set[str]
    scale: float
    first: str
    second: str
    last: str
    lead: str  # the first word of its last sentence
    mark: str  # the one that ends it
    persons: str

    @classmethod
    def of(cls, speech: Wording) -> "Outline":
        text, words, distinct = speech
        words = words if len(words) > 1 else [*words, "", ""]
        stop = max(text.rfind(". "), text.rfind("? "), text.rfind("! "))
        lead = text[stop + 2 : stop + 14].partition(" ")[0].lower() if stop > 0 else words[0]
        mark = text[-1:]
        return cls(
            distinct,
            (len(distinct) + 2) ** 0.25,
            words[0],
            words[1],
            words[-1],
            lead,
            mark if mark in "?!" else "-" if mark in "-—" else ".",
            ("i" if "i" in distinct else "") + ("u" if "you" in distinct else ""),
        )


def cues(said: Outline, reply: Outline) -> tuple[str, ...]:
    return (
        f"lead {said.lead}{said.mark} {reply.first}",
        f"mark {said.mark} {reply.first}",
        f"open {said.mark} {reply.first} {reply.second}",
        f"last {said.last} {reply.first}",
        f"first {said.first} {reply.first}",
        f"shape {said.persons}{said.mark} {reply.persons}{reply.mark}",
    )


def answers(speeches: list[Wording], weights: dict[str, float]) -> float:
    """The chance that a turn answers the one before it, as a mean over the conversation."""
    total, weight = 0.0, weights.get
    unlisted, nothing = repeat(weights[UNLISTED]), repeat(0.0)
    for said, reply in pairwise(map(Outline.of, speeches)):
        scale = said.scale * reply.scale
        echo = sum(map(weight, said.distinct & reply.distinct, unlisted)) / scale
        odds = echo + sum(map(weight, cues(said, reply), nothing)) + weights[SIZE] * scale + weights[BIAS]
        total += 0.5 + 0.5 * math.tanh(odds / 2)
    return total / max(len(speeches) - 1, 1)
