"""Let the decisions made in review take effect on rows of any kind."""

from collections.abc import Iterator
from pathlib import Path

from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.grade_store import current_grades, store_path
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.records import Drop, Row, with_tags


class ApplyGrades(Step):
    """Drop the rows that were rejected in review, and mark the kept ones as gold.

    A kept row gets the text as it was graded, edits included, with `gold` and any `grade`. This is
    for stories and repairs: `select` does the same for the conversations that it chooses among.
    """

    only_gold: bool = False
    """Also drop the rows that nobody has decided on."""

    def reads(self, state: Path) -> list[Path]:
        return [store_path(state)]

    def run(self, rows: Rows, work: Work) -> Iterator[Row | Drop]:
        grades = current_grades(work.state)
        for row in rows:
            if (grade := grades.find(row)) is None:
                yield Drop(row["id"], "undecided") if self.only_gold else row
            elif grade.status == "reject":
                yield Drop(row["id"], "rejected")
            else:
                edited, given = grade.edited, {"grade": grade.grade} if grade.grade else {}
                row |= (
                    {"messages": edited["messages"]} if "messages" in row else {"content": edited["content"]}
                )
                yield with_tags(row, gold=True, **given)
