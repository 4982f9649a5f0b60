"""The `sweep` command."""

from typing import Any

import click

from rejoinder.cli.flags import run_options, typed
from rejoinder.cli.recipes import split_arguments


def _axis(text: str) -> tuple[str, list[Any]]:
    key, equals, values = text.partition("=")
    if not equals:
        raise click.UsageError(f'--grid takes KEY=VALUE,VALUE, as in "seed=0,1", not "{text}".')
    listed = typed(values if values.startswith("[") else f"[{values}]")
    return key.strip(), listed if isinstance(listed, list) else [typed(v.strip()) for v in values.split(",")]


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("recipe")
@click.argument("arguments", nargs=-1, metavar="[INPUT]... [--OPTION VALUE]...")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@click.option(
    "--grid", multiple=True, metavar="KEY=VALUE,...", help="An option or STEP.SETTING, and values to try."
)
@run_options
def sweep(recipe: str, arguments: tuple[str, ...], output: str, grid: tuple[str, ...], **how: Any) -> None:
    """Run a recipe over a grid or named variants, and compare the models.

    The variants come from the recipe's [sweep] table and from --grid. Shared steps run once.
    Other flags are the recipe's, as for `rejoinder run`.

    \b
      rejoinder sweep recipe.toml novels/ -o out --grid select.min-reply-words=1,6 --grid seed=0,1
    """
    from rejoinder.cli.printing import print_counts, print_findings, print_tables, say
    from rejoinder.workflows import sweep as sweeping
    from rejoinder.workflows.recipes.parsing import switches

    inputs, options = split_arguments(arguments, switches(recipe))
    if not how["quiet"]:
        how["started"] = lambda title: say(f"\n{title}")
        how["finished"] = lambda result: None if result.reused else print_counts(result)
    done = sweeping.sweep(recipe, inputs, output, grid=dict(map(_axis, grid)), options=options, **how)
    print_findings(done.findings)
    if not how["quiet"]:
        print_tables(done)
    if done.outputs and not how["quiet"]:
        say(f"\nWrote {output}: {', '.join(done.outputs)}, and a folder for each run")
    if not done.ok:
        click.get_current_context().exit(1)
