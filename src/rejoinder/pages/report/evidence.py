"""The report's one way to a run's rows: samples of bounded size, and single rows by their ids."""

import json
import random
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from rejoinder.engine.result import Result, Run, Written
from rejoinder.formats.documents import CONTENT_FIELDS, TITLE_FIELDS, as_document, find_content, find_field
from rejoinder.formats.jsonl import Rows, id_in
from rejoinder.formats.limits import MB
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.rows.records import Json, Row, is_text

SAMPLE_ROWS, SAMPLE_BYTES = 4000, 8 * MB
PLAIN_EFFORT = 10  # times as many of a plain dataset: no run is waiting for that report
WHOLE_ROWS, WHOLE_BYTES = 30_000, 40 * MB  # of what was written, up to which figures come from every row
LEDGER = "ledger"  # the fact that names the file of dropped rows, where a report is about one file
FEWEST = 12  # even of rows as long as books


@dataclass(frozen=True)
class Drawn:
    rows: list[Row]
    total: int

    @cached_property
    def texts(self) -> list[Row]:
        """Those that are conversations or documents."""
        return list(filter(is_text, self.rows))

    @property
    def scale(self) -> float:
        """How many rows each of these stands for."""
        return self.total / len(self.rows) if self.rows else 0

    @property
    def caveat(self) -> str:
        whole = len(self.rows) == self.total
        return "" if whole else f" Measured on a sample of {len(self.rows):,} of the {self.total:,} rows."


class Evidence:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._is_plain = not run.outputs  # the report is about one file, and not a recipe's folder
        self._cached = [result for result in run.results if result.is_cached]
        self._samples: dict[Rows, Drawn] = {}

    def results(self, *uses: str) -> list[Result]:
        return [result for result in self.run.results if result.use in uses]

    def table(self, use: str, title: str) -> list[Json]:
        """That of the first step of one kind."""
        return next((result.tables.get(title, []) for result in self.results(use)), [])

    def rows_of(self, use: str) -> Rows:
        """What the steps of one kind gave, as far as the cache holds it."""
        return sum((result.rows() for result in self._cached if result.use == use), Rows())

    def sample(self, rows: Rows) -> Drawn:
        """Rows drawn evenly, the same ones each time, and in their order."""
        if rows not in self._samples:
            effort, total = PLAIN_EFFORT if self._is_plain else 1, rows.count
            affordable = max(total * SAMPLE_BYTES * effort // max(rows.size, 1), FEWEST)
            chosen = set(random.Random(0).sample(range(total), min(total, SAMPLE_ROWS * effort, affordable)))
            drawn = [json.loads(line) for n, line in enumerate(rows.lines()) if n in chosen]
            self._samples[rows] = Drawn(drawn, total)
        return self._samples[rows]

    def find(self, ids: Collection[str], rows: Rows) -> dict[str, Row]:
        """Those of the rows that have some ids."""
        wanted, found, lines = set(ids), {}, rows.lines()
        while wanted and (line := next(lines, None)):
            if (name := id_in(line)) in wanted:
                wanted.remove(name)
                found[name] = _as_story(json.loads(line))
        return found

    @property
    def ledger(self) -> str | None:
        """The name of the file that lists the dropped rows, if there is one."""
        return "dropped.jsonl" if self.run.outputs else self.run.results[-1].facts.get(LEDGER)

    @property
    def files(self) -> dict[str, int]:
        """How many rows each file that was written holds. Only an export knows that of its Parquet."""
        tables = (table for result in self.results("export") for table in result.tables.values())
        exported = {line["file"]: line["rows"] for table in tables for line in table if "file" in line}
        counts = {
            name: exported.get(name) if one.rows is None else one.rows
            for name, one in by_importance(self.run.outputs)
        }
        return {name: count for name, count in counts.items() if count is not None}

    @property
    def dataset(self) -> Rows:
        """The rows of the files that the report is about. Of a recipe's folder, none."""
        last = self.run.results[-1]
        return last.rows() if self._is_plain and last.kept else Rows()

    @cached_property
    def written(self) -> Drawn:
        """The rows that the run is for: all of them, unless they are very many."""
        rows = self.product[1]
        if rows.count <= WHOLE_ROWS and rows.size <= WHOLE_BYTES and rows not in self._samples:
            self._samples[rows] = Drawn(list(rows), rows.count)
        return self.sample(rows)

    @cached_property
    def plain(self) -> Drawn:
        return self.sample(self.dataset)

    @cached_property
    def product(self) -> tuple[str, Rows]:
        """The rows that the run is for, and their name: those that it wrote or exported, or else its last."""
        steps = {result.label: result for result in self._cached}
        written = [
            (name, steps[one.step].rows(one.output)) if one.output else _exported(name, one, steps[one.step])
            for name, one in by_importance(self.run.outputs)
            if one.step in steps
        ]
        made = [(f"the rows after {last.label}", last.rows()) for last in reversed(self._cached) if last.kept]
        for name, rows in [*written, *made]:
            if is_text(next(iter(rows), {})):
                return "the dataset" if self._is_plain else name, rows
        return "", Rows()


def _exported(name: str, written: Written, step: Result) -> tuple[str, Rows]:
    """A trainer's rows have no tags, so the rows that they were made from stand for them."""
    return name if written.rows == step.fed.count else f"the rows exported to {name}", step.fed


def _as_story(row: Row) -> Row:
    """A row that was read as it is has its text under any name."""
    if not is_text(row) and (field := find_content(row, CONTENT_FIELDS)) and isinstance(row.get(field), str):
        return cast(Row, as_document(row, field, find_field(row, TITLE_FIELDS)))
    return row


def by_importance(outputs: dict[str, Written]) -> list[tuple[str, Written]]:
    """A run's files of rows, those for training first."""
    files = [(name, one) for name, one in outputs.items() if ROW_SUFFIX.search(name)]
    return sorted(files, key=lambda file: [not file[0].startswith(name) for name in ("train.", "val.")])
