"""Run a recipe's steps in order, handing each the results that it refers to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from rejoinder.engine.loading import KEYS_SEEN
from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Runner
from rejoinder.engine.settings import Pointer, Source, map_pointers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.remote import public
from rejoinder.formats.sources import find_files
from rejoinder.formats.writer import write_rows
from rejoinder.measures.screening.screen import Screen
from rejoinder.rows.records import Kind
from rejoinder.workflows.recipes import wiring
from rejoinder.workflows.recipes.recipe import INPUT, Node, Recipe, reference
from rejoinder.workflows.recipes.wiring import FILE_KINDS


class Execution:
    """Building one checks the wiring and finds every input, so that mistakes show before any work."""

    def __init__(
        self,
        recipe: Recipe,
        inputs: Sequence[str],
        runner: Runner,
        output: Path | None,
        finished: Callable[[Result], None],
        encoding: str | None = None,
    ) -> None:
        self.recipe, self.runner, self._finished = recipe, runner, finished
        self.run = Run(recipe=recipe.name)
        self._screened: dict[str, Result] = {}  # by the reference that each stands in for
        self._reads = wiring.check(recipe)
        wanted = [tuple(i for i in node.inputs if not reference(i)) for node in recipe.nodes]
        pointers = [p for node in recipe.nodes for p in node.step.pointers() if not reference(p)]
        wanted += [(str(pointer),) for pointer in pointers if isinstance(pointer, Source)]
        if any(INPUT in specs for specs in wanted) != bool(inputs):
            raise RejoinderError(
                f'"{recipe.name}" takes no input from the command line; remove {public(inputs[0])}.'
                if inputs
                else f'"{recipe.name}" needs input. Give a file, a folder or a URL.'
            )
        ours = [folder.resolve() for folder in (output, runner.state) if folder]
        places = {
            specs: [place for spec in specs for place in (inputs if spec == INPUT else [spec])]
            for specs in filter(None, wanted)
        }
        if output and output.is_dir() and output in map(_resolved, chain(*places.values())):
            raise RejoinderError(
                f"{output} is an input, and the next run would read these results as part of it. "
                f"Give another place with -o, such as {output / 'out'}."
            )
        self._files = {
            specs: find_files(given, runner.cache.downloads, ours) for specs, given in places.items()
        }
        if encoding:
            _check_encoding(encoding)
            self._files = {k: [replace(f, encoding=encoding) for f in v] for k, v in self._files.items()}
        self.origins = [file.origin for files in self._files.values() for file in files]
        self.origins += [str(pointer) for pointer in pointers if not isinstance(pointer, Source)]

    def execute(self, nodes: Iterable[Node] | None = None) -> Run:
        """Run the recipe's steps, or the next few of them."""
        for node in self.recipe.nodes if nodes is None else nodes:
            rows = self._rows(node.name, node.inputs, self._reads[node.name])
            step = node.step.changed(map_pointers(node.step.values(), partial(self._resolve, node.name)))
            for stage in step.stages():
                further = sum((p.rows() for p in stage.pointers() if isinstance(p, Source)), Rows())
                result = self.runner.run(stage, rows)
                rows = self._add(
                    result, name=node.name, settings=_shown(node), fed=rows, further=further
                ).rows()
                if self.run.is_preview:
                    return self.run
        for finding in self.recipe.findings:
            self.run.results[-1].note(finding)
        return self.run

    def screen(self, targets: Iterable[str]) -> None:
        """If the input holds keys, keep them out of these outputs, whether or not the recipe has a screen."""
        if not any(KEYS_SEEN in result.facts for result in self.run.results):
            return
        cleared = (node.step.values().get("false_alarms") for node in self.recipe.nodes)
        screen = Screen(false_alarms=next(filter(None, cleared), None))
        for target in targets:
            if (
                isinstance(rows := self.content(target), Rows)
                and (result := self.runner.run(screen, rows)).dropped
            ):
                self._screened[target] = self._add(result, name=f"{target[1:]} output", fed=rows)

    def origin(self, target: str) -> tuple[Result, str | None]:
        """The result that a reference stands for, and which of its rows, unless it is a file or folder."""
        ref = reference(target)
        assert ref is not None
        if target in self._screened:
            return self._screened[target], self._screened[target].main
        gives = self.recipe.node(ref.step).step.gives
        is_rows = not ref.file and (ref.output or gives not in FILE_KINDS)
        return self.run[ref.step], (ref.output or self.run[ref.step].main) if is_rows else None

    def content(self, target: str) -> Rows | Path:
        """The rows, file or folder that a reference stands for."""
        (result, output), ref = self.origin(target), reference(target)
        assert ref is not None
        if output:
            return result.rows(output)
        if ref.file and not (result.folder / ref.file).exists():
            held = ", ".join(sorted(path.name for path in result.folder.iterdir())) or "no files"
            raise RejoinderError(f'"{target}" does not exist. The step gave: {held}.')
        if ref.file or self.recipe.node(ref.step).step.gives == "folder":
            return result.folder / (ref.file or "")
        return next(result.folder.iterdir())

    def _add(self, result: Result, **about: object) -> Result:
        self.run.results.append(result.model_copy(update=about))
        self._finished(self.run.results[-1])
        return self.run.results[-1]

    def _rows(self, name: str, inputs: tuple[str, ...], kind: Kind) -> Rows:
        rows = sum((self.run[ref.step].rows(ref.output) for i in inputs if (ref := reference(i))), Rows())
        if specs := tuple(i for i in inputs if not reference(i)):
            result = self.runner.read(self._files[specs], kind)
            if all(result.entry != earlier.entry for earlier in self.run.results):
                self._add(result, name=name if len(self._files) > 1 else result.use)
            rows += result.rows()
        return rows

    def _resolve(self, name: str, pointer: Pointer) -> Pointer:
        """Where a setting's data lies now."""
        if isinstance(pointer, Source):
            return pointer.holding(self._rows(name, (str(pointer),), "any"))
        if not reference(pointer):
            return pointer.expanduser() if isinstance(pointer, Path) else pointer
        if isinstance(found := self.content(str(pointer)), Rows):
            with (path := self.runner.cache.temporary / f"{found.digest}.jsonl").open("wb") as file:
                write_rows(found, path.name, file)
            return type(pointer)(path)
        return type(pointer)(found)


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except LookupError:
        raise RejoinderError(
            f'There is no encoding "{name}". Give one such as utf-8, cp1251 or shift_jis.'
        ) from None


def _resolved(place: str) -> Path:
    return Path(place).expanduser().resolve()


def _shown(node: Node) -> dict[str, object]:
    """Settings as the manifest records them: no credentials, and none of this machine's folders."""

    def plain(pointer: Pointer) -> Pointer:
        return type(pointer)(Path(pointer).name if Path(pointer).is_absolute() else public(str(pointer)))

    return node.step.changed(map_pointers(node.step.values(), plain)).shown()
