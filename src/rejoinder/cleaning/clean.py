"""Clean a story dump: one pass over the rows, then dedup."""

from collections.abc import Iterator
from typing import Any, TypeVar

from rejoinder.cleaning.dedup import Dedup
from rejoinder.cleaning.language import Language
from rejoinder.cleaning.limit import Limit
from rejoinder.cleaning.prune import Prune
from rejoinder.engine.batch import Item
from rejoinder.engine.step import Step
from rejoinder.records import Drop, Row
from rejoinder.screening.screen import Screen

S = TypeVar("S", bound=Step)


class Sift(Screen, Limit, Language, Prune):
    """Prune, screen, language and limit in one pass, so that a row is decoded and written once."""

    takes = "raw"
    gives = "documents"
    one_to_one = True

    def apply(self, row: Row) -> Iterator[Item]:
        document, other_fields = self.prune(row)
        if isinstance(document, Drop):
            yield document
        elif objection := self.objection(document | {"fields": other_fields}):  # tags count, kept or not
            yield Drop(document["id"], "screened")
            yield objection
        elif foreign := self.foreign(document):
            yield foreign
        else:
            yield from Limit.apply(self, document)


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
