"""Keep a repair on the same side of the split as its conversation."""

from collections.abc import Iterator

from rejoinder.engine.batch import Item
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.records import REPAIR_LANE, Aside


class Follow(Step):
    """Set aside the repairs that were made from validation conversations, and no others."""

    takes = "conversations"
    outputs = ("train", "val")

    val: Source
    """The conversations that were set aside before rewriting."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        set_aside = {f"{REPAIR_LANE}:{row['id']}" for row in self.val.rows()}
        for row in rows:
            yield Aside("val", row) if row["id"].rpartition(":")[0] in set_aside else row
