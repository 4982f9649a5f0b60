"""Which state folder a command uses when it is about what an earlier run wrote."""

from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from rejoinder.cli.printing import say
from rejoinder.engine.cache import Cache
from rejoinder.errors import RejoinderError
from rejoinder.formats.grade_store import store_path, take_back
from rejoinder.formats.sources import MANIFEST
from rejoinder.workflows.outputs.ownership import Folder, Register


def state_for(outputs: Sequence[Path], state: Path) -> Path:
    """That of the run which wrote the outputs, from here or from a folder above, unless the user named one.

    Failing that, a user who stands in an output folder means the nearest one above it.
    """
    if click.get_current_context().get_parameter_source("state") is not ParameterSource.DEFAULT:
        return state
    here, places = Path.cwd(), [path.resolve() for path in outputs[:1]]
    folders = [here, *(folder for place in places for folder in place.parents), *here.parents]
    states = [folder / state for folder in folders if (folder / state).is_dir()]
    writers = [one for one in states if any(has_written(one, place) for place in places)]
    above = [folder / state for folder in here.parents if (here / MANIFEST).is_file()]
    return next(filter(Path.is_dir, [*writers, *above]), state)


def gather_grades(outputs: Sequence[Path], state: Path) -> None:
    """Take in the grades that lie in a state folder beside a project's outputs, where no run looks."""
    project, places = state.resolve().parent, [path.resolve() for path in outputs]
    folders = {folder: place for place in places for folder in (place, *place.parents)}
    for folder, place in folders.items():
        if project not in folder.parents or not (stray := store_path(folder / state.name)).is_file():
            continue
        if (folder / MANIFEST).is_file() or has_written(state, place):  # or else it is another project
            state.mkdir(exist_ok=True)
            if count := take_back(store_path(state), stray):
                say(f"Copied {count:,} decision{'s' * (count > 1)} from {stray}, where no run looks.")


def is_foreign(state: Path, file: Path) -> bool:
    """Whether a run with another state folder wrote a file. A run of the first release left no note."""
    try:
        is_noted = "complete" in Folder(str(file.parent)).manifest
    except RejoinderError:  # another program's manifest
        return False
    return is_noted and not has_written(state, file)


def has_written(state: Path, place: Path) -> bool:
    return bool(Register(Cache(state)).of(str(place / MANIFEST if place.is_dir() else place)))
