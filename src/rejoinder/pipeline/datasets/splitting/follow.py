"""Keep a repair on the same side of the split as its conversation."""

from collections.abc import Iterator

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.lineage import lineage
from rejoinder.rows.records import Aside


class Follow(Step):
    """Set aside the repairs that were made from validation conversations, and no others."""

    takes = "conversations"
    outputs = ("train", "val")

    val: Source
    """The conversations that were set aside before rewriting."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        set_aside = {lineage(row)[-1] for row in self.val.rows()}
        for row in rows:
            yield Aside("val", row) if lineage(row)[-1] in set_aside else row
