"""Every built-in step by name, and how a recipe names a step of the user's own."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.errors import RejoinderError, choices

if TYPE_CHECKING:
    from rejoinder.engine.step import Step

# The module that defines each step. None is imported until it is used, so `--help` is instant.
STEPS = {
    "convert": "pipeline.sources.chats.convert",
    "quotes": "pipeline.sources.books.quotes",
    "extract": "pipeline.sources.books.extract",
    "narrative": "pipeline.sources.books.narrative",
    "cast": "pipeline.sources.books.casting",
    "tidy": "pipeline.sources.stories.tidying.tidy",
    "prune": "pipeline.sources.stories.prune",
    "language": "pipeline.filters.language",
    "limit": "pipeline.sources.stories.limit",
    "screen": "measures.screening.screen",
    "dedup": "pipeline.filters.duplicates.dedup",
    "clean": "pipeline.sources.stories.clean",
    "split": "pipeline.datasets.splitting.split",
    "rate": "pipeline.sources.stories.rating.rate",
    "keep": "pipeline.sources.stories.rating.keep",
    "loops": "pipeline.sources.chats.loops",
    "rewrite": "pipeline.sources.chats.rewriting.rewrite",
    "replay": "pipeline.sources.chats.replay",
    "follow": "pipeline.datasets.splitting.follow",
    "tag": "pipeline.datasets.tagging.tag",
    "polish": "pipeline.datasets.polishing.polish",
    "roleplay": "pipeline.datasets.character.roleplay",
    "portray": "pipeline.datasets.character.portray",
    "mine": "pipeline.datasets.choosing.mine",
    "apply-grades": "pipeline.datasets.choosing.apply_grades",
    "select": "pipeline.datasets.choosing.select",
    "blend": "pipeline.datasets.blending.blend",
    "flatten": "pipeline.datasets.exporting.flatten",
    "alternate": "pipeline.datasets.exporting.alternate",
    "export": "pipeline.datasets.exporting.export",
    "train": "pipeline.training.train",
    "gguf": "pipeline.training.gguf",
    "collect": "pipeline.evaluation.collect",
    "battery": "pipeline.evaluation.battery",
    "sample": "pipeline.evaluation.sample",
}


def class_name(use: str) -> str:
    return use.title().replace("-", "")


def summary(use: str) -> str:
    """The first line of a step's docstring, read without importing the libraries that it uses."""
    import ast

    path = Path(__file__).parents[2].joinpath(*STEPS[use].split(".")).with_suffix(".py")
    module = ast.parse(path.read_bytes())
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    return (ast.get_docstring(classes[class_name(use)]) or "").partition("\n")[0]


def find_step(use: str, folder: Path = Path()) -> "type[Step]":
    """A built-in step, or one given as "file.py:Class" (relative to `folder`) or "module:Class"."""
    from rejoinder.engine.step import Step

    place, _, name = use.rpartition(":")
    if not place:
        if use not in STEPS:
            raise RejoinderError(f'no step "{use}". {choices(use, STEPS)} Name your own as "file.py:Class".')
        place, name = f"rejoinder.{STEPS[use]}", class_name(use)
    try:
        names = _run_file(folder / place) if place.endswith(".py") else vars(import_module(place))
    except (ImportError, OSError, SyntaxError) as error:
        raise RejoinderError(f'cannot load "{use}": {error}.') from None
    steps = {
        key: value for key, value in names.items() if isinstance(value, type) and issubclass(value, Step)
    }
    if name not in steps:
        raise RejoinderError(f'{place} has no step "{name}". {choices(name, steps)}')
    return steps[name]


def _run_file(path: Path) -> dict[str, object]:
    """Run as a script is, beside its own modules. Its classes then travel to workers by value."""
    import runpy

    sys.path.append(str(path.resolve().parent))
    return runpy.run_path(str(path.resolve()))
