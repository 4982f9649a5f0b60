"""Options that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=".rejoinder",
    envvar="REJOINDER_STATE",
    show_default=True,
    help="The folder for the cache, the call journal and grades.",
)
RUN_OPTIONS = [
    click.option(
        "--workers",
        type=click.IntRange(1),
        envvar="REJOINDER_WORKERS",
        help="Processes to use.  [default: every core]",
    ),
    click.option(
        "--encoding", metavar="NAME", help="That of the input's text, such as cp1251.  [default: detected]"
    ),
    state_option,
    click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster."),
    click.option(
        "--store",
        metavar="URL",
        envvar="REJOINDER_STORE",
        help="Keep the cache's rows here, such as in s3://bucket/cache.",
    ),
    click.option(
        "--cache-size",
        metavar="GB",
        type=click.FloatRange(0),
        default=20,
        envvar="REJOINDER_CACHE_SIZE",
        help="Past this, the cache drops what was used longest ago.  [default: 20]",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Print only what needs attention."),
]


def run_options(command: Any) -> Any:
    """How input is decoded, and where and how steps run."""
    # On a function, click lists options from the outermost decorator inwards.
    for option in RUN_OPTIONS if isinstance(command, click.Command) else reversed(RUN_OPTIONS):
        command = option(command)
    return command


def typed(text: str) -> Any:
    """A value from the command line: JSON if it is that, and otherwise text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def pairs(given: Iterable[str], flag: str) -> dict[str, Any]:
    """The table that some KEY=VALUE arguments, or JSON objects, make."""
    table: dict[str, Any] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if isinstance(whole := typed(text), dict):
            table |= whole
        elif equals:
            table[key.strip()] = typed(value)
        else:
            raise click.UsageError(f'{flag} takes KEY=VALUE, not "{text}".')
    return table
