"""Reduce the rows of a story dump to documents."""

from collections.abc import Iterator
from typing import cast

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Names
from rejoinder.formats.documents import find_field
from rejoinder.measures.screening.screen import Screen
from rejoinder.pipeline.sources.stories.story_step import StoryStep
from rejoinder.rows.records import Drop, Json, Row


class Prune(StoryStep):
    """Keep only each story's id, source, title and content, and drop empty stories.

    It screens each row first, while the row still has its tags.
    """

    keep_fields: Names = ()
    """Further fields to keep, such as author,tags."""

    def named_fields(self) -> list[str]:
        return [*super().named_fields(), *self.keep_fields]

    def apply(self, row: Row) -> Iterator[Item]:
        if isinstance(whole := self.story(row), Drop):
            yield whole
            return
        for item in Screen.apply(self, whole):  # now, since no later step will see the tags
            yield self._pruned(whole, row) if item is whole else item

    def _pruned(self, whole: Row, saved: Row) -> Row:
        document: Json = {key: whole.get(key, "") for key in ("id", "source", "title", "content")}
        for name in ("made_from", *self.keep_fields):
            if field := find_field(saved, (name,)):
                document.setdefault("original_messages" if name == "messages" else name, saved.get(field))
        return cast(Row, document)
