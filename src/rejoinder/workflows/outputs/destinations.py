"""The files that a run leaves: a file of rows with its ledger beside it, or a folder with a manifest."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.sources import MANIFEST
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.workflows.execution import Execution
from rejoinder.workflows.outputs.manifest import manifest
from rejoinder.workflows.outputs.publishing import STDOUT, Content, earlier_outputs, protect, publish, spare

READ_ONLY_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".epub", ".zip", ".xlsx")


class Destination(Protocol):
    """Building one refuses a place that would overwrite an input."""

    def write(self) -> None: ...


class FileDestination:
    def __init__(self, execution: Execution, target: str) -> None:
        self.execution, self.target = execution, target
        node = execution.recipe.nodes[-1]
        if target.lower().endswith(READ_ONLY_SUFFIXES) and node.step.gives != "file":
            raise RejoinderError(f"Cannot write rows to {target}. Use .jsonl, .jsonl.gz, .json or .parquet.")
        self.main = f"@{node.name}"
        stem, lone = ROW_SUFFIX.sub("", target), target == STDOUT or target.startswith("/dev/")
        self.asides = {
            f"{stem}.{name}.jsonl": f"{self.main}.{name}" for name in node.step.outputs[1:] if not lone
        }
        self.ledger = None if lone or node.step.gives == "file" else f"{stem}.dropped.jsonl"
        protect([target, *self.asides, *filter(None, [self.ledger])], execution.origins)

    def write(self) -> None:
        files: dict[str, Content] = {name: self.execution.content(ref) for name, ref in self.asides.items()}
        with _ledger(self.execution) as ledger:
            files |= {self.ledger: ledger} if self.ledger else {}
            publish(files | {self.target: self.execution.content(self.main)})


class FolderDestination:
    def __init__(self, execution: Execution, target: str, alone: bool) -> None:
        self.execution, self.folder, self.report = execution, target.rstrip("/"), not alone
        node = execution.recipe.nodes[-1]
        self.outputs = execution.recipe.outputs
        if alone and node.step.gives == "folder":
            self.outputs = {"": f"@{node.name}"}
        elif alone:
            self.outputs = {f"{name}.jsonl": f"@{node.name}.{name}" for name in node.step.outputs}
        known = [name for name in self.outputs if ROW_SUFFIX.search(name)]
        protect([f"{self.folder}/{name}" for name in [*known, "dropped.jsonl", MANIFEST]], execution.origins)
        earlier_outputs(Path(self.folder), execution.recipe.name)

    def write(self) -> None:
        run, outputs = self.execution.run, dict(self._contents())
        spare(Path(self.folder), outputs)
        run.outputs = {name: c.path if isinstance(c, Rows) else c for name, c in outputs.items()}
        with _ledger(self.execution) as ledger:
            files: dict[str, Content] = {**outputs, "dropped.jsonl": ledger}
            if self.report:
                from rejoinder.pages.report.page import (
                    render,  # slow to import, and single steps never need it
                )

                files["report.html"] = render(run).encode()
            files[MANIFEST] = manifest(run, outputs)
            files = {f"{self.folder}/{name}": content for name, content in files.items()}
            protect(files, self.execution.origins)
            inputs = {Path(origin).resolve() for origin in self.execution.origins}
            stale = [
                path
                for path in earlier_outputs(Path(self.folder), run.recipe)
                if path.resolve() not in inputs
            ]
            publish(files, stale)
        if self.report:
            run.outputs["report.html"] = Path(self.folder, "report.html")

    def _contents(self) -> Iterator[tuple[str, Rows | Path]]:
        for name, ref in self.outputs.items():
            content = self.execution.content(ref)
            if isinstance(content, Path) and content.is_dir():
                files = sorted(path for path in content.rglob("*") if path.is_file())
                yield from ((Path(name, path.relative_to(content)).as_posix(), path) for path in files)
            else:
                yield name, content


@contextmanager
def _ledger(execution: Execution) -> Iterator[Path]:
    """Every step's dropped rows in one file, each with the name of its step."""
    with tempfile.TemporaryDirectory(dir=execution.runner.cache.folder) as scratch:
        with (path := Path(scratch, "dropped.jsonl")).open("wb") as out:
            for result in execution.run.results:
                end = f', "step": {json.dumps(result.label)}}}\n'.encode()
                out.writelines(line[:-2] + end for _, line in result.ledger.lines())
        yield path
