"""Clean a story dump: one pass over the rows, then dedup."""

from collections.abc import Iterable, Iterator
from typing import cast

from rejoinder.engine.recording import Item
from rejoinder.engine.step import RowStep, Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.filters.duplicates.dedup import Dedup
from rejoinder.pipeline.filters.language import Language
from rejoinder.pipeline.sources.stories.limit import Limit
from rejoinder.pipeline.sources.stories.prune import Prune
from rejoinder.rows.records import Row


class Sift(RowStep):
    """Prune, screen, language and limit in one pass, so that a row is decoded and written once."""

    takes = "raw"
    gives = "documents"

    prune: Prune
    language: Language
    limit: Limit

    def run(self, rows: Rows, work: Work) -> Iterable[Item]:
        ready = self.model_copy(update={"limit": self.limit.for_workers(work)})
        return self.prune.under_own_ids(ready, rows, work)

    def apply(self, row: Row) -> Iterator[Item]:
        for item in self.prune.apply(row):
            if not isinstance(item, dict):
                yield item
            elif foreign := self.language.foreign(story := cast(Row, item)):
                yield foreign
            else:
                yield from self.limit.apply(story)


class Clean(Step):
    """Clean a story dump: prune, screen, keep a language, limit length, drop duplicates.

    The content of the stories that stay is unchanged.
    """

    takes = "raw"
    gives = "documents"

    prune: Prune
    language: Language
    limit: Limit
    dedup: Dedup

    def stages(self) -> list[Step]:
        if self.limit.too_long == "drop":
            return [Sift(prune=self.prune, language=self.language, limit=self.limit), self.dedup]
        # Two copies of a story may be cut at different places, so they are compared while whole.
        return [Sift(prune=self.prune, language=self.language, limit=Limit()), self.dedup, self.limit]
