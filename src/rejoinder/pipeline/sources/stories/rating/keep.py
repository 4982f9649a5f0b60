"""Choose rows by the ratings that they carry."""

import heapq
from collections.abc import Iterator, Mapping, Sequence

from pydantic import Field

from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.sources.stories.rating.agreement import rank_key
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Drop, Row

USUAL_LEAST = 4


class Keep(Step):
    """Keep the rows rated at least so high, or the best so many.

    It calls no model, so trying another threshold is instant. Rows stay in their order, and
    one graded gold stays whatever its rating.
    """

    needs = ("rating",)

    min_rating: float | None = None
    """The least rating to keep. It is 4 unless --top is given."""
    top: int | None = Field(None, ge=1)
    """Keep at most this many, the best. The expected rating breaks ties, and then the order."""
    like: Source | None = None
    """The rows that an earlier `keep` kept. Their least rating is the bar, as for validation rows."""

    def check(self, earlier: Sequence[Step]) -> None:
        for rate in (step for step in earlier if step.values().get("learn") and not self.like):
            if self.top or rate.values()["min_rating"] != (self.min_rating or USUAL_LEAST):
                raise RejoinderError(
                    "--learn checks only on which side of its own --min-rating a story falls. "
                    "Give `rate` and `keep` the same --min-rating, and no --top."
                )

    def run(self, rows: Rows, work: Work) -> Iterator[Row | Drop]:
        least = USUAL_LEAST if self.min_rating is None and not self.top else self.min_rating
        if self.like:
            ranks = (rank_key(row) for row in self.like.rows() if row.get("gold") is not True)
            least = min((key[0] for key in ranks if key), default=least)
        best = _best(rows, self.top) if self.top else None
        for place, row in enumerate(rows):
            if row.get("gold") is True:
                yield row
            elif (key := rank_key(row)) is None:
                yield Drop(row["id"], "unrated")
            elif least is not None and key[0] < least:
                yield Drop(row["id"], "low_rating", {"rating": row["rating"]})
            elif best is not None and place not in best:
                yield Drop(row["id"], "not_top", {"rating": row["rating"]})
            else:
                yield row

    def summarize(self, rows: Rows, outputs: Mapping[str, Rows]) -> Iterator[Finding]:
        if rows.size and not outputs["rows"].size and not self.like:
            yield Finding("No row is rated high enough to keep.", "Lower --min-rating, or use --top instead.")


def _best(rows: Rows, count: int) -> set[int]:
    ranked = (
        (row.get("gold") is True, key, -place) for place, row in enumerate(rows) if (key := rank_key(row))
    )
    return {-place for *_, place in heapq.nlargest(count, ranked)}
