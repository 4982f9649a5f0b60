"""From books to one character: their scenes, split for training, and their card."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from rejoinder.engine.result import Run
from rejoinder.engine.settings import Settings
from rejoinder.engine.step import Step
from rejoinder.formats.remote import file_digest, is_remote
from rejoinder.measures.screening.screen import Screen
from rejoinder.models.connection import Connection, Spending
from rejoinder.pipeline.datasets.character.portray import Portray
from rejoinder.pipeline.datasets.character.roleplay import Roleplay
from rejoinder.pipeline.datasets.choosing.apply_grades import ApplyGrades
from rejoinder.pipeline.datasets.splitting.split import Split
from rejoinder.pipeline.filters.duplicates.dedup import Dedup
from rejoinder.pipeline.sources.books.casting import Cast
from rejoinder.workflows.outputs.ownership import Folder
from rejoinder.workflows.recipes.recipe import INPUT, Node, Recipe
from rejoinder.workflows.running import Place, run

CAST = "cast.toml"


class Portrayal(Settings):
    roleplay: Roleplay
    connection: Connection
    spending: Spending

    share: float = Field(0.05, ge=0, le=0.5)
    """About how much of the scenes to set aside for validation."""
    picture: Path | None = None
    """An image for card.png. Without one, it is a plain cover with the name."""
    false_alarms: Path | None = None
    """A file of ids, one to a line, of screened rows that you have checked and found harmless."""

    def recipe(self, output: Place | None = None) -> Recipe:
        """A cast file that the user has edited in `output` is read, and so is never written again."""
        cast = self.roleplay.hearing.cast or (output and _edited_cast(os.path.expanduser(output))) or None
        roleplay, screen = self.roleplay.changed({"cast": cast}), Screen(false_alarms=self.false_alarms)
        portray = Portray(
            sketches="@screen-sketches",
            picture=self.picture,
            false_alarms=self.false_alarms,
            connection=self.connection,
            spending=self.spending,
        )
        steps: dict[str, tuple[Step, str]] = {
            "roleplay": (roleplay, INPUT),
            "screen": (screen, "@roleplay"),
            "dedup": (Dedup(), "@screen"),
            "split": (Split(share=self.share), "@dedup"),
            "val": (ApplyGrades(), "@split.val"),
            "train": (ApplyGrades(), "@split.train"),
            "screen-sketches": (screen, "@roleplay.sketches"),
            "portray": (portray, "@train"),
        }
        outputs = {"train.jsonl": "@train", "val.jsonl": "@val"}
        outputs |= {name: f"@portray/{name}" for name in portray.leaves()}
        if not cast:
            steps["cast"], outputs[CAST] = (Cast(**roleplay.hearing.given()), INPUT), "@cast"
        nodes = tuple(Node(name, step, (rows,)) for name, (step, rows) in steps.items())
        return Recipe("character", nodes, outputs)


def character(books: Place | Sequence[Place], output: Place | None = None, **settings: Any) -> Run:
    """Make one character's training rows and card from books: `character("novels", "out", name="Holmes")`.

    It takes the settings of `rejoinder character`, and those of `run`, such as `workers`.
    """
    own = {key: settings.pop(key) for key in Portrayal.fields() if key in settings}
    return run(Portrayal(**own).recipe(output), books, output, **settings)


def _edited_cast(folder: str) -> Path | None:
    path = f"{folder.rstrip('/')}/{CAST}"
    if is_remote(folder) or not os.path.isfile(path):
        return None
    return None if Folder(folder.rstrip("/")).listed.get(path) == file_digest(path) else Path(path)
