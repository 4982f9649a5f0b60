"""`rejoinder report`: one HTML page about a run or a dataset."""

from pathlib import Path

import click
from click.core import ParameterSource

from rejoinder.cli.flags import state_option


@click.command()
@click.argument("places", metavar="RUN_OR_FILE...", nargs=-1, required=True)
@click.option("-o", "--output", default="report.html", show_default=True, help="The page to write.")
@state_option
def report(places: tuple[str, ...], output: str, state: Path) -> None:
    """Write a page of findings, charts and examples about a run's folder or a dataset.

    Several files of rows are read as one dataset, and several battery results stand side by side.
    """
    from rejoinder.cli.locating import state_for
    from rejoinder.cli.printing import say
    from rejoinder.engine.runner import Runner
    from rejoinder.formats.remote import public
    from rejoinder.pages.report.page import render
    from rejoinder.pages.report.subject import subjects
    from rejoinder.workflows.history import recall
    from rejoinder.workflows.outputs.ownership import Register, protect_inputs, spare_others
    from rejoinder.workflows.outputs.publishing import STDOUT, publish

    if output != STDOUT and not output.lower().endswith((".html", ".htm")):
        raise click.UsageError(
            f"The report is an HTML page. Give -o a name such as {Path(output).stem}.html."
        )
    state = state_for([Path(place).expanduser() for place in places], state)
    with Runner(state) as runner:
        if click.get_current_context().get_parameter_source("output") is ParameterSource.DEFAULT:
            spare_others([output], Register(runner.cache))
        runs, origins = subjects(places, lambda path: recall(state, path), runner)
        protect_inputs([output], origins)
        publish({output: render(*runs).encode()}, runner.cache)
    if output != STDOUT:
        say(f"Wrote {public(output)}")
