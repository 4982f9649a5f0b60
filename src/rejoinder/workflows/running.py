"""Run steps or a recipe from start to finish: the one way in, for Python and the command line."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rejoinder.engine.cache import USUAL_SIZE
from rejoinder.engine.keys import digest
from rejoinder.engine.locks import locked
from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Runner
from rejoinder.engine.step import Step
from rejoinder.errors import RejoinderError
from rejoinder.formats.remote import public
from rejoinder.formats.writer import ROW_SUFFIX
from rejoinder.rows.notes import Finding
from rejoinder.workflows import history
from rejoinder.workflows.execution import Execution
from rejoinder.workflows.outputs.destinations import Destination, FileDestination, FolderDestination
from rejoinder.workflows.outputs.publishing import STDOUT
from rejoinder.workflows.recipes.parsing import load_recipe
from rejoinder.workflows.recipes.recipe import Recipe

Place = str | os.PathLike[str]


def run(
    what: Step | Sequence[Step] | Recipe | Place,
    inputs: Place | Sequence[Place] = (),
    output: Place | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    state: Place = ".rejoinder",
    encoding: str | None = None,
    store: str | None = None,
    cache_size: float = USUAL_SIZE,
    quiet: bool = False,
    finished: Callable[[Result], None] = lambda _: None,
) -> Run:
    """Run a step, a list of steps, or a recipe given by its name or file, and account for every row.

    `options` changes a recipe's options, or its settings as "step.setting". Without `output`, the
    results stay in the cache, and `Run.rows()` reads them. `finished` hears of each step as it ends.
    `encoding` is that of the input's text files, where it cannot be told from them.
    """
    recipe = _recipe(what, options)
    specs = [os.fspath(place) for place in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    target = None if output is None else os.path.expanduser(output)
    where = None if target is None else Path(target).resolve()
    with Runner(Path(state), workers, ray, quiet, store, cache_size) as runner:
        execution, alone = Execution(recipe, specs, runner, where, finished, encoding), isinstance(what, Step)
        destination = None if target is None else _destination(execution, target, alone)
        done = execution.execute()
        if destination and not done.is_preview:
            is_verbatim = isinstance(what, Step) and what.verbatim
            execution.screen(() if is_verbatim else destination.outputs.values())
            with locked(runner.state, f"output-{digest(where)[:16]}"):
                if done.complete or not destination.holds_complete_result():
                    destination.write()
                else:
                    done.results[-1].note(_withheld(public(str(target))))
                    where = None
        history.remember(done, runner.cache, where)
    return done


def _withheld(target: str) -> Finding:
    return Finding(
        f"This result is incomplete, so nothing was written. {target} is left as it was.",
        "Run again to finish it. For the rows that are done so far, give another place with -o.",
        fails=True,
        incomplete=True,
    )


def _recipe(what: Step | Sequence[Step] | Recipe | Place, options: Mapping[str, Any] | None) -> Recipe:
    if isinstance(what, str | os.PathLike):
        return load_recipe(os.fspath(what), options)
    if options:
        raise RejoinderError(
            "`options` are for recipes. Give a step its settings, as in Dedup(threshold=90)."
        )
    if isinstance(what, Recipe):
        return what
    steps: list[Any] = list(what) if isinstance(what, Sequence) else [what]
    if not steps or not all(isinstance(step, Step) for step in steps):
        raise RejoinderError("Give a recipe, a step such as Dedup(), with its brackets, or a list of steps.")
    return Recipe.of(steps)


def _destination(execution: Execution, target: str, alone: bool) -> Destination:
    """Rows go to a file, and recipes to a folder. So does a step with several outputs, given a bare name."""
    step = execution.recipe.nodes[-1].step
    named_file = target == STDOUT or bool(ROW_SUFFIX.search(target))
    if step.gives != "folder" and (
        named_file or (alone and (len(step.outputs) == 1 or step.gives == "file"))
    ):
        if not alone and len(execution.recipe.outputs) > len(step.outputs):
            raise RejoinderError(f"This writes {', '.join(execution.recipe.outputs)}. Give a folder with -o.")
        return FileDestination(execution, target)
    if target == STDOUT:
        raise RejoinderError("This writes a folder, which cannot go to standard output. Give one with -o.")
    return FolderDestination(execution, target, alone)
