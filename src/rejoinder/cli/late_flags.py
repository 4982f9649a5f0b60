"""A command whose flags come from settings. Those are slow to import, so they wait until they are needed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rejoinder.engine.settings import Settings


class LateFlags(click.Command):
    def __init__(self, *, settings: "Callable[[], list[type[Settings]]]", **others: Any) -> None:
        super().__init__(**others)
        self._waiting = [settings]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from rejoinder.cli.steps import flags_for

        while self._waiting:
            self.params[:0] = [flag for settings in self._waiting.pop()() for flag in flags_for(settings)]
        return super().get_params(ctx)
