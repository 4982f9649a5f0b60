"""`rejoinder report`: one HTML page about a run or a dataset."""

from pathlib import Path

import click
from click.core import ParameterSource

from rejoinder.cli.flags import state_option


@click.command()
@click.argument("place", metavar="RUN_OR_FILE")
@click.option("-o", "--output", default="report.html", show_default=True, help="The page to write.")
@state_option
def report(place: str, output: str, state: Path) -> None:
    """Write a page of findings, charts and examples about a run's folder or a dataset."""
    from rejoinder.cli.printing import say
    from rejoinder.engine.runner import Runner
    from rejoinder.formats.remote import public
    from rejoinder.pages.report.page import render
    from rejoinder.pages.report.subject import subject
    from rejoinder.workflows.history import recall
    from rejoinder.workflows.outputs.ownership import Register, protect_inputs, spare_others
    from rejoinder.workflows.outputs.publishing import STDOUT, publish

    if output != STDOUT and not output.lower().endswith((".html", ".htm")):
        raise click.UsageError(
            f"The report is an HTML page. Give -o a name such as {Path(output).stem}.html."
        )
    with Runner(state) as runner:
        if click.get_current_context().get_parameter_source("output") is ParameterSource.DEFAULT:
            spare_others([output], Register(runner.cache))
        run, origins = subject(place, lambda path: recall(state, path), runner)
        protect_inputs([output], origins)
        publish({output: render(run).encode()}, runner.cache)
    if output != STDOUT:
        say(f"Wrote {public(output)}")
