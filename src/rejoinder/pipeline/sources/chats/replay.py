"""Rows to train on beside the repairs, with no loop left in them to learn."""

from collections.abc import Iterator, Mapping

from pydantic import Field

from rejoinder.engine.step import RowStep
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.screening.screen import Screened
from rejoinder.pipeline.sources.chats.loop_settings import FindsLoops
from rejoinder.rows.notes import Fact, Note
from rejoinder.rows.records import Drop, Row, is_repair, trained, with_tags, without


class Replay(FindsLoops, Screened, RowStep):
    """Cut each conversation before its first loop, so that it is safe to train on.

    A loop in a turn that is not trained on, such as one in a repair's history, is left where it is.
    """

    takes = "conversations"

    min_rows: int = Field(0, ge=0)
    """Stop the run unless this many rows remain, not counting repairs."""

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        learnt = trained(row)
        first = next((hit.turn for hit in self.hits_in(row) if learnt[hit.turn]), None)
        if not any(learnt):  # it would fill replay's share of a blend, and teach nothing
            yield Drop(row["id"], "nothing_to_train")
        elif first is None:
            yield row
        elif before := [turn for turn in range(first) if learnt[turn]]:
            kept = without(row, "rejected")  # it was for the last turn
            yield with_tags(kept | {"messages": row["messages"][: before[-1] + 1]}, cut_at=first)
        else:
            yield Drop(row["id"], "loops_at_once")

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        remaining = cut = 0
        for row in outputs["rows"]:
            remaining += not is_repair(row)
            cut += "cut_at" in row
        if remaining < self.min_rows:
            raise RejoinderError(
                f"Only {remaining} rows are left to replay, and a model that is trained on repairs alone "
                "forgets the rest. Give rows from your main training mix, other than the validation chats."
            )
        yield Fact("cut_before_a_loop", cut)
