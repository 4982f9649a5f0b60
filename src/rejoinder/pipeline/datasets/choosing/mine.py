"""Mining joins steps from three folders that do not import each other, so it stands above them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.pipeline.datasets.choosing.set_aside import SetAside
from rejoinder.pipeline.datasets.tagging.tag import TAGS
from rejoinder.pipeline.datasets.tagging.windows import Windows
from rejoinder.pipeline.sources.books.book import DAMAGED
from rejoinder.pipeline.sources.books.extract import Extract
from rejoinder.rows.records import Row, kind_of


class Talk(Extract):
    """Extract conversations from books, and pass on those that were extracted already."""

    takes = "any"  # type: ignore[assignment]

    def apply(self, row: Row) -> Iterator[Item]:
        return iter([row]) if kind_of(row) == "conversations" else super().apply(row)


class Mine(SetAside, Windows):
    """Search books or conversations for short exchanges around intents and topics.

    Each hit is widened over the clean turns around it, and windows that overlap are merged. The best
    of each label go to the output `review`, for grading, and the others to `rows`.
    """

    takes = "any"  # type: ignore[assignment]
    gives = "conversations"
    adds = TAGS

    lexicon: Path | None = None
    """A TOML file of intents and topics that extends or replaces the built-in ones."""
    max_damage: float = Field(DAMAGED, ge=0, le=1)
    """A turn with more OCR damage than this is not clean."""

    def check(self, earlier: Sequence[Step]) -> None:
        self._check_labels(self.labels, [])

    def stages(self) -> list[Step]:
        wanted = (*self.labels, *self.quota, *self.take_all) if self.labels else ()
        settings = self.values() | {"labels": tuple(dict.fromkeys(wanted))}
        steps: tuple[type[Step], ...] = (Talk, Windows, SetAside)
        return [step(**{k: v for k, v in settings.items() if k in step.fields()}) for step in steps]
