"""Measure conversations, so that a later step can choose among them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pydantic import Field

from rejoinder.engine.settings import Settings
from rejoinder.engine.step import RowStep, Step
from rejoinder.pipeline.datasets.tagging.lexicon import read_lexicon
from rejoinder.pipeline.datasets.tagging.tagger import Tagger, shared_tagger
from rejoinder.rows.records import Row

TAGS = ("score", "score_parts", "intents", "topics", "dialect", "matches")


def is_tagged(row: Row) -> bool:
    """By Rejoinder, and not by a program that has a `score` or `topics` of its own."""
    return isinstance(parts := row.get("score_parts"), dict) and "stands_alone" in parts


class Tagging(Settings):
    """The settings of any step that tags."""

    lexicon: Path | None = None
    """A TOML file of intents and topics that extends or replaces the built-in ones."""
    window: int = Field(40, ge=1)
    """The most words from one of a topic's two terms to the other."""

    @cached_property
    def _tagger(self) -> Tagger:
        return shared_tagger(self.lexicon, self.window)


class Tag(RowStep, Tagging):
    """Add a score, intents, topics and a dialect flag to conversations, dropping none.

    `score` is the product of two of `score_parts`: whether replies answer what was said, and whether
    the exchange stands alone. `matches` tells which turn earned each label, and who says it.
    """

    takes = "conversations"
    adds = TAGS

    def check(self, earlier: Sequence[Step]) -> None:
        if self.lexicon and self.lexicon.is_file():
            read_lexicon(self.lexicon)

    def has_tagged(self, row: Row) -> bool:
        return is_tagged(row)

    def apply(self, row: Row) -> Iterator[Row]:
        yield self._tagger.tagged(row)
