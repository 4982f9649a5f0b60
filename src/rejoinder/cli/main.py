"""The `rejoinder` command. A subcommand's module is imported only when it is needed."""

import errno
import os
import traceback
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

from rejoinder.errors import RejoinderError, choices
from rejoinder.workflows.recipes.catalogue import STEPS, summary

# Commands that are not steps, and the module of `cli` that holds each. Those import heavy things late.
COMMANDS = {
    "demo": "recipes",
    "run": "recipes",
    "character": "character_command",
    "cure": "cure_command",
    "fetch": "fetch_command",
    "init": "recipes",
    "why": "state",
    "clear-cache": "state",
    "report": "report",
    "review": "review",
    "backup": "backup",
    "sweep": "sweeping",
    "compare": "compare",
    "chat": "chat",
}
JOBS = [
    ("run books NOVELS -o DIR", "Make a dialogue set from novels and plays."),
    ("character NOVELS --name NAME -o DIR", "Make one character's rows and card."),
    ("run stories DUMP -o DIR", "Make a clean story set from a dump."),
    ("cure --checkpoint MODEL -o DIR", "Train a model out of its loops, and test it."),
    ("run deloop CHATS -o DIR", "Find the loops in chat logs, and repair those turns."),
]
# Steps are listed under the first of these that their module's name starts with.
STAGES = {
    "pipeline.sources.books": "books",
    "pipeline.sources.stories": "stories",
    "pipeline.sources.chats": "chats",
    "pipeline.datasets": "making a dataset",
    "pipeline.training": "training",
    "pipeline.evaluation": "judging a model",
    "": "any rows",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *STEPS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in STEPS:
            from rejoinder.cli.steps import step_command

            return step_command(cmd_name)
        if cmd_name not in COMMANDS:
            ctx.fail(f'No command "{cmd_name}". {choices(cmd_name, self.list_commands(ctx))}')
        command: click.Command = getattr(
            import_module(f"rejoinder.cli.{COMMANDS[cmd_name]}"), cmd_name.replace("-", "_")
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, lines in [("Jobs", JOBS), *self._groups(ctx)]:
            with formatter.section(title):
                formatter.write_dl(lines)

    def _groups(self, ctx: click.Context) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        others = [name for name in COMMANDS if name not in ("character", "cure")]
        yield (
            "Around a run",
            [(name, self.get_command(ctx, name).get_short_help_str(90)) for name in others],
        )
        for folder, title in STAGES.items():
            names = [name for name in STEPS if next(f for f in STAGES if STEPS[name].startswith(f)) == folder]
            yield f"Single steps: {title}", [(name, summary(name)) for name in names]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. Run the same command again to carry on.", err=True)
            ctx.exit(130)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("REJOINDER_DEBUG"):
                raise
            from rejoinder.cli.printing import printable

            raise click.ClickException(printable(_message(error))) from None


def _message(error: Exception) -> str:
    if isinstance(error, RejoinderError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer --workers; finished steps are kept."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space (see `rejoinder clear-cache`), then run again to carry on."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"{type(error).__name__}: {error} ({os.path.basename(frame.filename)}, line {frame.lineno}). "
        "Set REJOINDER_DEBUG=1 to see where it arose."
    )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="rejoinder")
def main() -> None:
    """Turn novels, story dumps and chat logs into training data, and test whether it helped.

    Start with: rejoinder demo
    """
