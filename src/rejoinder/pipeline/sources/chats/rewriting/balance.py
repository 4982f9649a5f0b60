"""The share of repairs that have action beats."""

import random
from collections.abc import Iterator, Mapping

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Drop


class Balance(Step):
    """Drop as few repairs as it takes to bring those with beats to a share."""

    takes = "conversations"
    needs = ("beats",)

    beat_share: float = Field(ge=0, le=1)
    seed: int = 0

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        flags = [row["beats"] for row in rows]
        sides = {side: [n for n, flag in enumerate(flags) if flag == side] for side in (True, False)}
        shares = {True: self.beat_share, False: 1 - self.beat_share}
        total = min(len(sides[side]) / share for side, share in shares.items() if share)
        if flags and not total:
            yield Finding(
                f"No share of {self.beat_share:.0%} with beats can be reached, so every repair was kept.",
                "Add chats in the missing style, or leave out --beat-share.",
            )
            yield from rows
            return
        rng = random.Random(self.seed)
        kept = {n for side in sides for n in rng.sample(sides[side], round(total * shares[side]))}
        for n, row in enumerate(rows):
            yield row if n in kept else Drop(row["id"], "beat_share")

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Note]:
        yield beats_table("Beats after balancing", outputs["rows"])


def beats_table(title: str, repairs: Rows) -> Table:
    flags = [row["beats"] for row in repairs]
    share = round(sum(flags) / max(len(flags), 1), 4)
    return Table(title, [{"repairs": len(flags), "with beats": sum(flags), "share": share}] if flags else [])
