"""Does a reply answer what was said? A logistic model that tells real replies from shuffled ones.

It weighs the words that two turns share, and how the reply's opening fits the other turn's ending:
"Because" follows "Why…?". Shared words are scaled by the turns' sizes, so neither length gains.
"""

import math
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.english import weights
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


def by_words(what_was_said: str, the_reply: str) -> float:
    """The chance that this is the real reply, given even odds before. It stands in for the encoder's."""
    said, reply = (Outline.of(Wording.of(text)) for text in (what_was_said, the_reply))
    weight, scale = weights(), said.scale * reply.scale
    echo = sum(weight.get(word, weight[UNLISTED]) for word in sorted(said.distinct & reply.distinct)) / scale
    odds = echo + sum(weight.get(cue, 0) for cue in cues(said, reply)) + weight[SIZE] * scale + weight[BIAS]
    return 0.5 + 0.5 * math.tanh(odds / 2)
