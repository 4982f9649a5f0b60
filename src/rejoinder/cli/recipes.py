"""Commands for recipes: run one, start one, or see them at work."""

import shutil
from pathlib import Path
from typing import Any

import click

from rejoinder.cli.options import run_options, typed

SAMPLE = Path(__file__).parent.parent / "sample"
# Each recipe in the demo, its part of the sample, and the folder that it writes within the output.
DEMOS = [("books", "books", ""), ("stories", "stories.jsonl", "stories"), ("deloop", "chats.jsonl", "loops")]


def split_arguments(arguments: tuple[str, ...]) -> tuple[list[str], dict[str, Any]]:
    """The inputs, and the flags that only the recipe can know: --option VALUE or --step.setting VALUE."""
    inputs, options, rest = [], {}, list(arguments)
    while rest:
        argument = rest.pop(0)
        if not argument.startswith("--"):
            inputs.append(argument)
            continue
        flag, equals, value = argument[2:].partition("=")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
        step, dot, name = flag.rpartition(".")
        options[step + dot + name.replace("-", "_")] = typed(value)
    return inputs, options


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("recipe")
@click.argument("arguments", nargs=-1, metavar="[INPUT]... [--OPTION VALUE]...")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@run_options
def run(recipe: str, arguments: tuple[str, ...], output: str, **how: Any) -> None:
    """Run a recipe: books, stories, deloop or a TOML file.

    Give a recipe's own options as flags, and any step's setting as --STEP.SETTING.
    `rejoinder init books -o -` shows a recipe with its options.

    \b
      rejoinder run books novels/ -o out
      rejoinder run books novels/ -o out --select.fill-to 5000
    """
    from rejoinder.cli.printing import run_and_print

    inputs, options = split_arguments(arguments)
    run_and_print(recipe, inputs, output, options=options, **how)


@click.command()
@click.option("-o", "--output", default="demo", show_default=True, metavar="DIR", help="The folder to write.")
@run_options
def demo(output: str, **how: Any) -> None:
    """Run the three recipes offline, on a small model-written sample."""
    from rejoinder.cli.printing import run_and_print, say

    sample = Path(output, "sample")
    if not sample.exists():
        shutil.copytree(SAMPLE, sample)
    for recipe, part, folder in DEMOS:
        if not how["quiet"]:
            say(f"\n$ rejoinder run {recipe} {sample / part} -o {Path(output, folder)}")
        run_and_print(recipe, [str(sample / part)], str(Path(output, folder)), **how)
    say(f"\nOpen {Path(output, 'report.html')} in a browser.")


@click.command()
@click.argument("recipe", default="books")
@click.option(
    "-o", "--output", default="recipe.toml", show_default=True, metavar="FILE", help="Or - to print it."
)
def init(recipe: str, output: str) -> None:
    """Write a commented recipe to edit: books (the default), stories or deloop."""
    from rejoinder.recipes.parsing import locate

    text = locate(recipe).read_bytes()
    if output == "-":
        click.echo(text, nl=False)
    elif Path(output).exists():
        raise click.ClickException(f"{output} exists already. Give another name with -o.")
    else:
        Path(output).write_bytes(text)
        click.echo(f"Wrote {output}. Edit it, then: rejoinder run {output} INPUT -o out", err=True)
