"""The account of a finished step, and of a run of them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rejoinder.engine.recording import DROPPED
from rejoinder.formats.jsonl import Rows, Shard
from rejoinder.formats.remote import size_of
from rejoinder.rows.notes import Fact, Finding, Note, Preview, Table
from rejoinder.rows.records import Json

FILES = "files"


class Result(BaseModel, defer_build=True):
    """Rows taken + rows added = rows kept + rows dropped."""

    name: str = ""  # the step's name in its recipe
    use: str = ""  # what ran: the step itself, one of its stages, or "read"
    settings: dict[str, Any] = {}
    taken: int = 0
    added: int = 0  # by cutting one row into several, by using one again, or from a setting's rows
    kept: dict[str, int] = {}  # rows in each output; the first is the main one
    dropped: dict[str, int] = {}  # rows for each reason
    facts: dict[str, Any] = {}
    tables: dict[str, list[Json]] = {}
    findings: list[Finding] = []
    preview: str | None = None  # what it would have done, if it was only asked that

    store: str = ""  # where its shards lie
    shards: dict[str, list[Shard]] = {}  # of each output, and of the ledger
    pieces: list[str] = []  # the keys under which the store has what each piece became
    entry: Path = Path()  # its folder in the cache
    fed: Rows = Rows()  # the rows that it took
    further: Rows = Rows()  # those that its settings name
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

    @property
    def is_cached(self) -> bool:
        """False for a step that is known only from a manifest, or that the cache has dropped."""
        shards = (shard for each in self.shards.values() for shard in each)
        return bool(self.store) and all(size_of(f"{self.store}/{s.name}") == s.size for s in shards)

    def rows(self, output: str | None = None) -> Rows:
        return Rows(self.store, tuple(self.shards.get(output or self.main, ())))

    def note(self, note: Note) -> None:
        match note:
            case Table():
                self.tables.setdefault(note.title, []).extend(note.rows)
            case Fact():
                self.facts[note.name] = note.value
            case Preview():
                self.preview = note.text
            case Finding() if note not in self.findings:
                self.findings.append(note)


class Written(BaseModel, defer_build=True):
    """A file that a run wrote."""

    path: Path
    step: str = ""  # the label of the step that gave it
    output: str | None = None  # which of that step's rows it holds, unless it is one of its files
    rows: int | None = None
    sha256: str = ""


class Run(BaseModel, defer_build=True):
    """The steps of one command or recipe, in the order in which they ran."""

    recipe: str
    results: list[Result] = []
    outputs: dict[str, Written] = {}  # by their names in the output folder
    sha256: str = ""  # of its output, if that is one file

    def __getitem__(self, name: str) -> Result:
        """The result of a step: that of its last stage."""
        return {result.name: result for result in self.results}[name]

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(finding for result in self.results for finding in result.findings))

    @property
    def complete(self) -> bool:
        return not any(finding.incomplete for finding in self.findings)

    @property
    def ok(self) -> bool:
        return self.complete and not any(finding.fails for finding in self.findings)

    @property
    def is_preview(self) -> bool:
        return self.results[-1].preview is not None

    def rows(self, output: str | None = None) -> Rows:
        """The rows of the last step."""
        return self.results[-1].rows(output)
