"""Commands on the state folder: what happened to a row, and emptying the cache."""

import textwrap
from pathlib import Path

import click

from rejoinder.cli.flags import state_option


@click.command()
@click.argument("row_id", metavar="ID")
@click.option(
    "--run",
    "output",
    type=click.Path(path_type=Path),
    help="The output of the run to ask.  [default: the latest that saw the row]",
)
@state_option
def why(row_id: str, output: Path | None, state: Path) -> None:
    """Tell what happened to a row, or to a book, step by step."""
    from rejoinder.cli.locating import state_for
    from rejoinder.cli.printing import printable
    from rejoinder.workflows import history

    trail = history.why(row_id, state_for([output] if output else [], state), output)
    lines = [f"{row_id}, in {trail.recipe}", *(f"  {step:<24} {event}" for step, event in trail.events)]
    if trail.text:
        lines += ["", textwrap.shorten(trail.text[:2000], 400, placeholder=" …")]
    click.echo(printable("\n".join(lines)))


@click.command("clear-cache")
@state_option
def clear_cache(state: Path) -> None:
    """Delete cached results. Grades and the call journal stay."""
    from rejoinder.engine.cache import Cache

    click.echo(f"Freed {Cache(state).clear() / 1e6:,.1f} MB.", err=True)
