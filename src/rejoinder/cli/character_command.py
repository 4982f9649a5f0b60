"""The command that makes a character out of books."""

from typing import Any

import click

from rejoinder.cli.flags import run_options
from rejoinder.cli.late_flags import LateFlags


@click.command(cls=LateFlags, settings=["rejoinder.workflows.portrayal:Portrayal"])
@click.argument("books", nargs=-1, required=True, metavar="BOOK...")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@run_options
def character(books: tuple[str, ...], output: str, **flags: Any) -> None:
    """Make one character's training rows and card from their books.

    It writes train.jsonl, val.jsonl, card.json, card.png, cast.toml and report.html. If someone in
    cast.toml is wrong, correct the file and run again. No model is needed; given one, the card
    gains a summary.

    \b
      rejoinder character novels/ --name Holmes -o holmes
    """
    from rejoinder.cli.printing import run_and_print
    from rejoinder.cli.steps import given
    from rejoinder.workflows.portrayal import Portrayal

    how = {name: value for name, value in flags.items() if name not in Portrayal.fields()}
    run_and_print(Portrayal(**given(Portrayal, flags)).recipe(output), books, output, **how)
