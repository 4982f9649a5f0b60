"""Which state folder a command uses when it is about what an earlier run wrote."""

from collections.abc import Sequence
from pathlib import Path

import click
from click.core import ParameterSource

from rejoinder.engine.cache import Cache
from rejoinder.formats.sources import MANIFEST
from rejoinder.workflows.outputs.ownership import Register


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


def has_written(state: Path, place: Path) -> bool:
    return bool(Register(Cache(state)).of(str(place / MANIFEST if place.is_dir() else place)))
