"""Clean a story dump: one pass over the rows, then dedup."""

from collections.abc import Iterator
from typing import Any, TypeVar

from rejoinder.engine.batch import Item
from rejoinder.engine.step import Step
from rejoinder.pipeline.filters.duplicates.dedup import Dedup
from rejoinder.pipeline.filters.language import Language
from rejoinder.pipeline.sources.stories.limit import Limit
from rejoinder.pipeline.sources.stories.prune import Prune
from rejoinder.rows.records import Row

S = TypeVar("S", bound=Step)


class Sift(Limit, Language, Prune):
    """Prune, screen, language and limit in one pass, so that a row is decoded and written once."""

    takes = "raw"
    gives = "documents"
    one_to_one = True

    def apply(self, row: Row) -> Iterator[Item]:
        for item in Prune.apply(self, row):
            if not isinstance(item, dict):
                yield item
            elif foreign := self.foreign(item):
                yield foreign
            else:
                yield from Limit.apply(self, item)


class Clean(Dedup, Sift):
    """Clean a story dump: prune, screen, keep a language, limit length, drop duplicates.

    The content of the stories that stay is unchanged.
    """

    def stages(self) -> list[Step]:
        if self.too_long == "drop":
            return [self._stage(Sift), self._stage(Dedup)]
        # Two copies of a story may be cut at different places, so they are compared while whole.
        sift = self._stage(Sift, tokenizer=None, max_tokens=None, too_long="drop")
        return [sift, self._stage(Dedup), self._stage(Limit)]

    def _stage(self, step: type[S], **changes: Any) -> S:
        return step(**{name: getattr(self, name) for name in step.model_fields} | changes)
