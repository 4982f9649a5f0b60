"""A command whose flags come from settings. Those are slow to import, so they wait until they are needed."""

from pkgutil import resolve_name
from typing import Any

import click


class LateFlags(click.Command):
    def __init__(self, *, settings: list[str], **others: Any) -> None:
        """Each of `settings` names a class, as "module:Class"."""
        super().__init__(**others)
        self._waiting = list(settings)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from rejoinder.cli.steps import flags_for

        while self._waiting:
            self.params[:0] = flags_for(resolve_name(self._waiting.pop()))
        return super().get_params(ctx)
