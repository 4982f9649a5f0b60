"""Measure conversations, so that a later step can choose among them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import Field

from rejoinder.engine.settings import Settings
from rejoinder.engine.step import RowStep, Step
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.datasets.tagging.lexicon import read_lexicon
from rejoinder.pipeline.datasets.tagging.tagger import UNREAD, WINDOW, Tagger, replies, shared_tagger
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Row

TAGS = ("score", "score_parts", "intents", "topics", "dialect", "matches")
UNMEASURED = Finding(
    "Sense was not measured for conversations in a language other than English.",
    "They have no `sense`, and their `score` means little, so `select` holds them to no lowest score.",
)


def is_tagged(row: Row) -> bool:
    """By Rejoinder, and not by a program that has a `score` or `topics` of its own."""
    return isinstance(parts := row.get("score_parts"), dict) and "stands_alone" in parts


class Tagging(Settings):
    """The settings of any step that tags."""

    lexicon: Path | None = None
    """A TOML file of intents and topics that extends or replaces the built-in ones."""
    window: int = Field(WINDOW, ge=1)
    """The most words from one of a topic's two terms to the other."""

    @cached_property
    def _tagger(self) -> Tagger:
        return shared_tagger(self.lexicon, self.window)


class Tag(RowStep, Tagging):
    """Add sense, a score, intents, topics and a dialect flag to conversations, dropping none.

    `sense` is how surely the assistant's turns answer what came before them, by a small encoder. `score`
    joins that with whether the row stands alone. `matches` tells which turn earned each label.
    """

    takes = "conversations"
    adds = ("sense", *TAGS)

    remeasure: bool = True
    """Measure every reply, even one that has a `sense` from `polish`. An edit may have outdated that."""
    sensing: Sensing

    def check(self, earlier: Sequence[Step]) -> None:
        if self.lexicon and self.lexicon.is_file():
            read_lexicon(self.lexicon)
        self.sensing.check()

    def has_tagged(self, row: Row) -> bool:
        return is_tagged(row)

    def apply(self, row: Row) -> Iterable[Row | Finding]:
        (items,) = self.apply_batch([row])
        return items

    def apply_batch(self, rows: list[Row]) -> Iterator[Sequence[Row | Finding]]:
        if (model := self.sensing.model()) is None:
            yield from ([self._tagger.tagged(row)] for row in rows)
            return
        known = [self._known(row) for row in rows]
        asked = [
            one
            for row, own in zip(rows, known, strict=True)
            for n, one in replies(row).items()
            if n not in own
        ]
        measured = dict(zip(asked, model.answers(asked), strict=True))
        for row, own in zip(rows, known, strict=True):
            senses = {n: own[n] if n in own else measured[one] for n, one in replies(row).items()}
            tagged = self._tagger.tagged(row, senses)
            yield [tagged, UNMEASURED] if UNREAD in tagged["score_parts"] else [tagged]

    def _known(self, row: Row) -> dict[int, float]:
        given = {} if self.remeasure else {n: m.get("sense") for n, m in enumerate(row["messages"])}
        return {n: sense for n, sense in given.items() if isinstance(sense, int | float) and 0 <= sense <= 1}
