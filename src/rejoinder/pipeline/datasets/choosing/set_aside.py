"""A balanced pool for people to grade."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from pydantic import Field

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Names
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.grade_store import current_grades, store_path
from rejoinder.formats.jsonl import Rows
from rejoinder.pipeline.datasets.choosing.candidates import Candidate
from rejoinder.pipeline.datasets.choosing.coverage import label_coverage
from rejoinder.pipeline.datasets.choosing.draw import Draw, best_first
from rejoinder.pipeline.datasets.choosing.graded import Graded
from rejoinder.pipeline.datasets.choosing.quotas import Quotas
from rejoinder.pipeline.datasets.choosing.sides import as_edited
from rejoinder.pipeline.datasets.tagging.lexicon import check_labels
from rejoinder.rows.grade import Grade
from rejoinder.rows.records import Aside, Drop


class SetAside(Step, Quotas):
    """Set the best rows of each label aside for review, and keep what overlaps them out of the rest.

    Grades do not change which rows are set aside, so the pool stands still while people work through it.
    """

    takes = "conversations"
    outputs = ("rows", "review")
    one_to_one = False

    labels: Names = ()
    """The intents and topics to look for.  [default: all]"""
    review_quota: int = Field(20, ge=0)
    """The rows set aside for review for each label that has no quota of its own."""

    def reads(self, state: Path) -> list[Path]:
        return [store_path(state)]

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        pool = [Candidate.of(row, may_turn=True) for row in rows]
        kinds = self._kinds(pool)
        check_labels(self.labels, kinds)
        quotas = self._quotas(dict.fromkeys(self.labels or kinds, self.review_quota))
        draw = Draw()
        draw.meet_quotas(best_first(pool), quotas)
        held = {candidate: list(draw.rows(row, candidate)) for row, candidate in zip(rows, pool, strict=True)}
        graded = Graded(current_grades(work.state), chain.from_iterable(held.values()))
        for row, candidate in zip(rows, pool, strict=True):
            if held[candidate]:
                yield from (Aside("review", chosen) for chosen in held[candidate])
            elif isinstance(standing := graded.meet(row), Grade):
                yield as_edited(row, standing)
            else:
                yield Drop(row["id"], standing) if standing else row
        yield label_coverage(
            "Set aside for review", pool, draw, {label: kinds[label] for label in quotas}, quotas
        )
