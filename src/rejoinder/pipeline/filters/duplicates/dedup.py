"""Drop the rows that copy others."""

from collections.abc import Iterator
from itertools import combinations

from pydantic import Field

from rejoinder.engine.recording import MAIN, Item, Recording
from rejoinder.engine.settings import Source
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.filters.duplicates.likeness import compared_text, may_match
from rejoinder.rows.notes import Finding

LOWEST_SURE_THRESHOLD = 80
HANDFUL, HANDFUL_SIZE = 20, 50_000  # rows and bytes that are compared in less time than NumPy takes to load


class Dedup(Step):
    """Drop each story or conversation that is the same, or nearly, as an earlier one.

    In input order, a row goes when its `rapidfuzz.fuzz.ratio` with an earlier kept row reaches the
    threshold, whatever their letter case. A story also goes when a longer one contains it. Every drop
    is verified, and names its match and the similarity.
    """

    verbatim = True

    threshold: float = Field(85, ge=50, le=100)
    """The similarity at which a row goes. 100 drops exact duplicates only."""
    exhaustive: bool = False
    """Compare all pairs, not only those that share fingerprints. It misses nothing, and is very slow."""
    against: Source | None = None
    """Further rows, such as an evaluation set. A row that matches one of them goes too."""
    contained: bool = True
    """Drop a story that stands inside one at least half as long again, as a chapter does in its book."""

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        held_out = self.against.rows() if self.against else Rows()
        if not rows.size or self._plainly_distinct(held_out + rows):
            yield Recording({MAIN: list(rows.shards)})
            return
        from rejoinder.pipeline.filters.duplicates.search import without_duplicates

        yield from without_duplicates(rows, held_out, self.threshold, self.exhaustive, self.contained, work)
        if not self.exhaustive and self.threshold < LOWEST_SURE_THRESHOLD:
            yield Finding(
                f"Below a threshold of {LOWEST_SURE_THRESHOLD}, fingerprints miss some duplicates.",
                "Use --exhaustive to find them all.",
            )

    def _plainly_distinct(self, rows: Rows) -> bool:
        if rows.count > HANDFUL or rows.size > HANDFUL_SIZE:
            return False
        return not any(may_match(*pair, self.threshold) for pair in combinations(map(compared_text, rows), 2))
