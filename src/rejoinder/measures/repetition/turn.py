"""A turn as the detector sees it, and what it reports about one."""

import re
from dataclasses import dataclass
from functools import cached_property

from rejoinder.measures.repetition.shape import Traits, shape_of
from rejoinder.measures.repetition.voices import voiced
from rejoinder.text.passage import GRAM, WORD, Passage, Run, Span, covered, joined

EDGE = 4  # words in an opener or a closer
CLITICS = frozenset(["s", "t", "m", "d", "re", "ll", "ve"])  # "that's" is two units, but one word
# A speaker's label, or a Japanese name, is long enough to pass for an opener by itself.
NAMING = re.compile(r"(?:\W{0,4}\w[^\n.!?。「:：]{0,23}[「:：])?(?:\W{0,4}\w{0,4}?[ァ-ヿ]{3,24})?")
# Figures and [filled slots] are facts, and to state a fact again is no loop.
FACT = re.compile(r"\[[^\[\]\n]{1,80}\]?|\d+")


class AssistantTurn(Passage):
    """One of the assistant's turns, and its index in the messages."""

    def __init__(self, index: int, text: str) -> None:
        super().__init__(text)
        self.index = index
        self.words = self.vocabulary()
        self.uses = dict.fromkeys(self.grams(), index) if self.length >= GRAM else {}  # of each gram
        naming = NAMING.match(text)
        self.opens_at = self.count_units(naming[0]) if naming and naming[0] else 0
        size = self.size(EDGE)
        size += len(CLITICS.intersection(self.units[self.opens_at : self.opens_at + size]))
        is_long_enough = len(self.units) >= self.opens_at + size
        self.opener = self.units[self.opens_at : self.opens_at + size] if is_long_enough else None
        self.closer = self.units[-self.size(EDGE) :] if is_long_enough else None

    @cached_property
    def shape(self) -> Traits:
        """Empty for Japanese and its like, where a fixed order of name, speech and action is the format."""
        return shape_of(voiced(self.text)) if self.length >= GRAM and self.scale == 1 else {}

    def states_facts(self, runs: list[Run]) -> bool:
        """Whether figures and filled slots make up more than a tenth of the words in some runs."""
        if not FACT.search(self.text):
            return False
        text = " ".join(self.text[start:end] for start, end in self.spans(runs))
        facts = WORD.findall(" ".join(FACT.findall(text)))
        return 10 * len(facts) > self.count_units(text) / self.scale


@dataclass(frozen=True)
class Hit:
    """One looping turn. `turn` and `earlier` index the messages, and are equal if none is repeated."""

    turn: int
    kind: str
    earlier: int
    passages: tuple[Passage, Passage]
    runs: tuple[list[Run], list[Run]]
    least: float = 0  # its severity, however few words show it

    @classmethod
    def sharing(
        cls, kind: str, turn: AssistantTurn, earlier: int, other: Passage, length: int, least: float = 0
    ) -> "Hit":
        """Its evidence is the shared runs of `length` words, or failing those, the shared words."""
        length = length if turn.runs_shared_with(other, length) else 1
        runs = (turn.runs_shared_with(other, length), other.runs_shared_with(turn, length))
        return cls(turn.index, kind, earlier, (turn, other), runs, least)

    @cached_property
    def severity(self) -> float:
        """From 0 to 1: the share of the turn that is at fault."""
        share = covered(joined(self.runs[0])) / max(len(self.passages[0].units), 1)
        return round(min(max(share, self.least), 1), 2)

    @cached_property
    def spans(self) -> list[Span]:
        """The repeated stretches, as characters of the turn."""
        return self.passages[0].spans(self.runs[0])

    @cached_property
    def earlier_spans(self) -> list[Span]:
        """The stretches that they repeat, as characters of the earlier turn."""
        return self.passages[1].spans(self.runs[1])
