"""The `cure` command."""

from typing import Any

import click

from rejoinder.cli.flags import run_options
from rejoinder.cli.late_flags import LateFlags


@click.command(cls=LateFlags, settings=["rejoinder.workflows.cure.treatment:Treatment"])
@click.argument("logs", nargs=-1, metavar="[CHATS]...")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@run_options
def cure(logs: tuple[str, ...], output: str, quiet: bool, **flags: Any) -> None:
    """Train a model out of its loops, and test that it still makes sense.

    It plays scenes with the model, finds better replies where it loops, trains on those preferences,
    and runs the battery, round after round. Chat logs are used too, if you give any. The exit status
    is 1 if the new model is worse than the original. If it is stopped, run it again to carry on.

    \b
      rejoinder cure --checkpoint my-model -o cured
    """
    from rejoinder.cli.printing import format_table, print_counts, print_findings, say
    from rejoinder.cli.steps import given
    from rejoinder.workflows.cure import curing
    from rejoinder.workflows.cure.treatment import Treatment

    how = {name: value for name, value in flags.items() if name not in Treatment.fields()}
    how |= {} if quiet else {"finished": print_counts, "tell": say}
    done = curing.cure(Treatment(**given(Treatment, flags)), output, logs, quiet=quiet, **how)
    for title, rows in done.results[-1].tables.items():
        if rows and not quiet:
            say(f"\n{title}\n{format_table(rows)}")
    print_findings(done.findings)
    if not quiet:
        say(f"\nWrote {output}: {', '.join(dict.fromkeys(name.partition('/')[0] for name in done.outputs))}")
    if not done.ok:
        click.get_current_context().exit(1)
