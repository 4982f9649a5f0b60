"""The account of a finished step, and of a run of them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rejoinder.engine.batch import DROPPED
from rejoinder.formats.jsonl import Rows
from rejoinder.rows.records import Fact, Finding, Note, Row, Table

FILES = "files"


class Result(BaseModel):
    name: str = ""  # the step's name in its recipe
    use: str = ""  # what ran: the step itself, one of its stages, or "read"
    settings: dict[str, Any] = {}
    taken: int = 0
    kept: dict[str, int] = {}  # rows in each output; the first is the main one
    dropped: dict[str, int] = {}  # rows for each reason
    digests: dict[str, str] = {}  # SHA-256 of each output
    facts: dict[str, Any] = {}
    tables: dict[str, list[Row]] = {}
    findings: list[Finding] = []
    entry: Path = Path()  # its folder in the cache
    inputs: list[Path] = []  # the rows of earlier results that it was given
    reused: bool = False

    @property
    def label(self) -> str:
        return self.name if self.name == self.use else f"{self.name}: {self.use}"

    @property
    def main(self) -> str:
        return next(iter(self.kept))

    @property
    def folder(self) -> Path:
        """The files that the step gave, if it gives files."""
        return self.entry / FILES

    @property
    def ledger(self) -> Rows:
        return self.rows(DROPPED)

    def rows(self, output: str | None = None) -> Rows:
        return Rows(self.entry / f"{output or self.main}.jsonl")

    def note(self, note: Note) -> None:
        match note:
            case Table():
                self.tables.setdefault(note.title, []).extend(note.rows)
            case Fact():
                self.facts[note.name] = note.value
            case Finding() if note not in self.findings:
                self.findings.append(note)


class Run(BaseModel):
    """The steps of one command or recipe, in the order in which they ran."""

    recipe: str
    results: list[Result] = []
    outputs: dict[str, Path] = {}  # what was written, and where its content lies in the cache

    def __getitem__(self, name: str) -> Result:
        """The result of a step: that of its last stage."""
        return {result.name: result for result in self.results}[name]

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(finding for result in self.results for finding in result.findings))

    @property
    def ok(self) -> bool:
        return not any(finding.fails for finding in self.findings)

    def rows(self, output: str | None = None) -> Rows:
        """The rows of the last step."""
        return self.results[-1].rows(output)
