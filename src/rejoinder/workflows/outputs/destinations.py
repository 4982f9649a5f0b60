"""The files that a run leaves: a file of rows with its ledger beside it, or a folder with a manifest."""

import glob
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from rejoinder.engine.result import Run, Written
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.limits import MB
from rejoinder.formats.remote import file_digest, size_of
from rejoinder.formats.sources import MANIFEST
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.workflows.execution import Execution
from rejoinder.workflows.outputs.manifest import manifest
from rejoinder.workflows.outputs.ownership import Folder, Register, protect_inputs, spare_others
from rejoinder.workflows.outputs.publishing import STDOUT, Content, publish
from rejoinder.workflows.recipes.recipe import reference

LEDGER, REPORT, TRAIN, VAL = "dropped.jsonl", "report.html", "train.jsonl", "val.jsonl"
READ_ONLY_SUFFIXES = (".csv", ".tsv", ".txt", ".md", ".epub", ".zip", ".xlsx")


class Destination(Protocol):
    """Building one refuses a place where an input or a file of the user's own would be replaced."""

    outputs: dict[str, str]  # each file, and a reference to its content

    def holds_complete_result(self) -> bool: ...

    def write(self) -> None: ...


class FileDestination:
    def __init__(self, execution: Execution, target: str) -> None:
        self.execution, self.target, self.register = execution, target, Register(execution.runner.cache)
        node = execution.recipe.nodes[-1]
        if target.lower().endswith(READ_ONLY_SUFFIXES) and node.step.gives != "file":
            raise RejoinderError(f"Cannot write rows to {target}. Use .jsonl, .jsonl.gz, .json or .parquet.")
        stem, lone = ROW_SUFFIX.sub("", target), target == STDOUT or target.startswith("/dev/")
        asides = {
            f"{stem}.{name}.jsonl": f"@{node.name}.{name}" for name in node.step.outputs[1:] if not lone
        }
        self.outputs = asides | {target: f"@{node.name}"}
        self.ledger = [] if lone or node.step.gives == "file" else [f"{stem}.dropped.jsonl"]
        self._replaceable = set() if node.step.user_edits else {target}
        self._check()

    def holds_complete_result(self) -> bool:
        return bool(size_of(self.target)) and self.register.of(self.target).get(
            file_digest(self.target), True
        )

    def write(self) -> None:
        run = self.execution.run
        self._check()
        files: dict[str, Content] = {name: _ledger(run) for name in self.ledger}
        files |= {name: self.execution.content(ref) for name, ref in self.outputs.items()}
        run.sha256 = publish(files, self.execution.runner.cache, complete=run.complete)[self.target]

    def _check(self) -> None:
        protect_inputs(places := [*self.outputs, *self.ledger], self.execution.origins)
        sides = [name for name in self.outputs if name != self.target]
        intact = [name for name in sides if self.register.may_adopt(name, self.ledger[0])]
        spare_others(set(places) - self._replaceable - set(intact), self.register)


class FolderDestination:
    def __init__(self, execution: Execution, target: str, alone: bool) -> None:
        self.execution, self.place, self.register = (
            execution,
            target.rstrip("/"),
            Register(execution.runner.cache),
        )
        node = execution.recipe.nodes[-1]
        self.outputs = execution.recipe.outputs
        if alone and node.step.gives == "folder":
            self.outputs = {"": f"@{node.name}"}
        elif alone:
            self.outputs = {f"{name}.jsonl": f"@{node.name}.{name}" for name in node.step.outputs}
        self.own = [LEDGER, MANIFEST] if alone else [LEDGER, REPORT, MANIFEST]
        self._checked(self._names())

    def holds_complete_result(self) -> bool:
        manifest = Folder(self.place).manifest
        return bool(manifest and manifest.get("complete", True))

    def write(self) -> None:
        run, contents = self.execution.run, dict(self._contents())
        folder = self._checked(map(glob.escape, contents))
        files: dict[str, Content] = {**contents, LEDGER: _ledger(run)}
        if REPORT in self.own:
            from rejoinder.pages.report.page import render  # slow to import, and single steps never need it

            files[REPORT] = render(run).encode()
        files[MANIFEST] = self._manifest
        places = {f"{self.place}/{name}": content for name, content in files.items()}
        publish(places, self.execution.runner.cache, self._stale(folder, places), run.complete)
        run.outputs |= {REPORT: Written(path=Path(self.place, REPORT))} if REPORT in files else {}

    def _names(self) -> Iterator[str]:
        """Patterns for what will be written, as far as it is known before the steps run."""
        for name, target in self.outputs.items():
            ref = reference(target)
            assert ref is not None
            step = self.execution.recipe.node(ref.step).step
            is_folder = step.gives == "folder" and not (ref.output or ref.file)
            yield from (
                (Path(name, inner).as_posix() for inner in step.leaves())
                if is_folder
                else [glob.escape(name)]
            )

    def _checked(self, names: Iterable[str]) -> Folder:
        folder = Folder(self.place)
        places = [place for place in folder.matching([*names, *self.own]) if not os.path.isdir(place)]
        protect_inputs(places, self.execution.origins)
        spare_others(places, self.register, folder.listed)
        return folder

    def _contents(self) -> Iterator[tuple[str, Rows | Path]]:
        """Each file, which is noted in the run's `outputs` on the way."""
        for given, ref in self.outputs.items():
            (result, output), content = self.execution.origin(ref), self.execution.content(ref)
            files = {given: content}
            if isinstance(content, Path) and content.is_dir():
                inside = sorted(filter(Path.is_file, content.rglob("*")))
                files = {Path(given, path.relative_to(content)).as_posix(): path for path in inside}
            for name, one in files.items():
                count = one.count if isinstance(one, Rows) else _lines_in(one)
                written = Written(path=Path(self.place, name), step=result.label, output=output, rows=count)
                self.execution.run.outputs[name] = written
                yield name, one

    def _manifest(self, digests: Mapping[str, str]) -> bytes:
        for name, written in self.execution.run.outputs.items():
            written.sha256 = digests[f"{self.place}/{name}"]
        return manifest(self.execution.run)

    def _stale(self, folder: Folder, places: Collection[str]) -> list[str]:
        """Files that the same recipe wrote here before, that are unchanged since, and that are no input.

        Another recipe's validation rows go too, once its training rows do: the new ones may hold them.
        """
        listed = folder.listed
        if folder.manifest.get("recipe") != self.execution.run.recipe:
            val = {place.removesuffix(TRAIN) + VAL for place in places if place.endswith(f"/{TRAIN}")}
            listed = {place: sha256 for place, sha256 in listed.items() if place in val}
        inputs = set(map(os.path.realpath, self.execution.origins))
        left = (
            p for p in listed if p not in places and os.path.isfile(p) and os.path.realpath(p) not in inputs
        )
        return [place for place in left if file_digest(place) == listed[place]]


def _lines_in(path: Path) -> int | None:
    if path.suffix != ".jsonl":
        return None
    with path.open("rb", MB) as file:
        return sum(1 for _ in file)


def _ledger(run: Run) -> Iterator[bytes]:
    """Every step's dropped rows, each with the name of its step."""
    for result in run.results:
        end = f', "step": {json.dumps(result.label)}}}\n'.encode()
        yield from (b"".join(line[:-2] + end for line in piece.lines()) for piece in result.ledger.pieces())
