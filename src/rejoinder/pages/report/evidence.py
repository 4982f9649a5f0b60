"""The report's one way to a run's rows: samples of bounded size, and single rows by their ids."""

import json
import random
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from rejoinder.engine.result import Result, Run
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.rows.records import Row, is_text

SAMPLE_ROWS, SAMPLE_BYTES = 4000, 8 * MB
PLAIN_EFFORT = 10  # times as many of a plain dataset: no run is waiting for that report
FEWEST = 12  # even of rows as long as books
LEADING_ID = re.compile(rb'\{"id": "([^"\\]*)"')


@dataclass(frozen=True)
class Drawn:
    rows: list[Row]
    total: int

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
        self._counts = {
            result.rows(output).path: count
            for result in run.results
            if is_cached(result)
            for output, count in result.kept.items()
        }
        self._samples: dict[Path, Drawn] = {}

    def results(self, *uses: str) -> list[Result]:
        return [result for result in self.run.results if result.use in uses]

    def sample(self, *paths: Path) -> Drawn:
        """Rows drawn evenly from some files, the same ones each time, and in the files' order."""
        samples = [self._sample(path) for path in paths if path in self._counts]
        scale = max((sample.scale for sample in samples), default=0) or 1
        rows = [row for sample in samples for row in _drawn(sample.rows, round(sample.total / scale))]
        return Drawn(rows, sum(sample.total for sample in samples))

    def find(self, ids: Collection[str], paths: Collection[Path]) -> dict[str, Row]:
        """Those of the rows with some ids that are in the files."""
        wanted, found = {name.encode(errors="replace") for name in ids}, {}
        lines = (line for path in paths if path.is_file() for _, line in Rows(path).lines())
        while wanted and (line := next(lines, None)):
            start = LEADING_ID.match(line)
            name = start[1] if start else str(json.loads(line).get("id")).encode()
            if name in wanted:
                wanted.remove(name)
                found[name.decode()] = json.loads(line)
        return found

    def fed(self, result: Result) -> list[Path]:
        """A step's input, without the further rows that its settings name."""
        sums = accumulate((self._counts.get(path, 0) for path in result.inputs), initial=0)
        return [path for path, before in zip(result.inputs, sums, strict=False) if before < result.taken]

    @cached_property
    def plain(self) -> Drawn:
        """The rows of the file that the report is about. Of a recipe's folder, none."""
        last = self.run.results[-1:] if self._is_plain else []
        return self.sample(*(result.rows().path for result in last if result.kept))

    @cached_property
    def product(self) -> tuple[str, list[Path]]:
        """The rows that the run is for, and their name: those that it wrote or exported, or else its last."""
        exported = {result.folder: self.fed(result) for result in self.run.results}
        written = [
            (name, exported.get(path.parent, [path])) for name, path in by_importance(self.run.outputs)
        ]
        made = [(_rows_name(last), [last.rows().path]) for last in reversed(self.run.results) if last.kept]
        for name, paths in [*written, *made]:
            if paths and self._counts.keys() >= set(paths) and is_text(next(iter(Rows(paths[0])), {})):
                return "the dataset" if self._is_plain else name, paths
        return "", []

    def _sample(self, path: Path) -> Drawn:
        if path not in self._samples:
            rows, total = Rows(path), self._counts[path]
            effort = PLAIN_EFFORT if self._is_plain else 1
            affordable = max(total * SAMPLE_BYTES * effort // max(rows.size, 1), FEWEST)
            count = min(total, SAMPLE_ROWS * effort, affordable)
            chosen = set(random.Random(0).sample(range(total), count))
            drawn = (json.loads(line) for n, (_, line) in enumerate(rows.lines()) if n in chosen)
            self._samples[path] = Drawn(list(drawn), total)
        return self._samples[path]


def by_importance(outputs: dict[str, Path]) -> list[tuple[str, Path]]:
    """A run's files of rows, those for training first."""
    files = [(name, path) for name, path in outputs.items() if ROW_SUFFIX.search(name)]
    return sorted(files, key=lambda file: not file[0].startswith("train."))


def is_cached(result: Result) -> bool:
    """False for a step that is known only from a manifest, or that has no rows, such as a sweep."""
    return result.entry != Path() and result.ledger.path.exists()


def _rows_name(result: Result) -> str:
    return result.name if result.use == "output" else f"the rows after {result.label}"


def _drawn(rows: list[Row], count: int) -> list[Row]:
    return rows if count >= len(rows) else [rows[n * len(rows) // count] for n in range(count)]
