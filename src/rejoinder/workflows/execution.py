"""Run a recipe's steps in order, handing each the results that it refers to."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Feed, Runner
from rejoinder.engine.settings import Pointer, Source, map_pointers
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.remote import public
from rejoinder.formats.sources import find_files
from rejoinder.rows.records import Kind
from rejoinder.workflows.recipes import wiring
from rejoinder.workflows.recipes.recipe import INPUT, Node, Recipe, reference


class Execution:
    """Building one checks the wiring and finds every input, so that mistakes show before any work."""

    def __init__(
        self,
        recipe: Recipe,
        inputs: Sequence[str],
        runner: Runner,
        output: Path | None,
        finished: Callable[[Result], None],
    ) -> None:
        self.recipe, self.runner, self._finished = recipe, runner, finished
        self.run = Run(recipe=recipe.name)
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
        downloads = runner.cache.folder / "downloads"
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
        self._files = {specs: find_files(given, downloads, ours) for specs, given in places.items()}
        self.origins = [file.origin for files in self._files.values() for file in files]
        self.origins += [str(pointer) for pointer in pointers if not isinstance(pointer, Source)]

    def execute(self) -> Run:
        for node in self.recipe.nodes:
            given = self._feeds(node.name, node.inputs, self._reads[node.name])
            further: list[Feed] = []
            settings = map_pointers(node.step.values(), partial(self._resolve, node.name, further))
            for stage in node.step.model_copy(update=settings).stages():
                result = self.runner.run(stage, self.runner.join(given))
                used = [feed for feed in further if Source(feed.rows.path) in stage.pointers()]
                inputs = [feed.rows.path for feed in [*given, *used]]
                self._add(result, name=node.name, settings=_shown(node), inputs=inputs)
                if "dry_run" in result.facts:
                    return self.run
                given = [Feed.of(result)]
        for finding in self.recipe.findings:
            self.run.results[-1].note(finding)
        return self.run

    def content(self, target: str) -> Rows | Path:
        """The rows, file or folder that a reference stands for."""
        ref = reference(target)
        assert ref is not None
        result = self.run[ref.step]
        gives = next(node.step.gives for node in self.recipe.nodes if node.name == ref.step)
        if ref.file and not (result.folder / ref.file).exists():
            held = ", ".join(sorted(path.name for path in result.folder.iterdir())) or "no files"
            raise RejoinderError(f'"{target}" does not exist. The step gave: {held}.')
        if ref.file or (gives == "folder" and not ref.output):
            return result.folder / (ref.file or "")
        return (
            next(result.folder.iterdir()) if gives == "file" and not ref.output else result.rows(ref.output)
        )

    def _add(self, result: Result, **about: object) -> None:
        self.run.results.append(result.model_copy(update=about))
        self._finished(self.run.results[-1])

    def _feeds(self, name: str, inputs: tuple[str, ...], kind: Kind) -> list[Feed]:
        feeds = [Feed.of(self.run[ref.step], ref.output) for i in inputs if (ref := reference(i))]
        if specs := tuple(i for i in inputs if not reference(i)):
            result = self.runner.read(self._files[specs], kind)
            if all(result.entry != earlier.entry for earlier in self.run.results):
                self._add(result, name=name if len(self._files) > 1 else result.use)
            feeds.append(Feed.of(result))
        return feeds

    def _resolve(self, name: str, further: list[Feed], pointer: Pointer) -> Pointer:
        """Where a setting's data lies now. Rows that it points at are added to `further`."""
        if isinstance(pointer, Source):
            further += self._feeds(name, (str(pointer),), "any")
            return Source(further[-1].rows.path)
        if not reference(pointer):
            return pointer.expanduser() if isinstance(pointer, Path) else pointer
        found = self.content(str(pointer))
        return type(pointer)(found.path if isinstance(found, Rows) else found)


def _resolved(place: str) -> Path:
    return Path(place).expanduser().resolve()


def _shown(node: Node) -> dict[str, object]:
    """Settings as the manifest records them: no credentials, and none of this machine's folders."""

    def plain(pointer: Pointer) -> Pointer:
        return type(pointer)(Path(pointer).name if Path(pointer).is_absolute() else public(str(pointer)))

    return node.step.model_copy(update=map_pointers(node.step.values(), plain)).model_dump(mode="json")
