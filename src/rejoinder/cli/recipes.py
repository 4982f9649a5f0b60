"""Commands for recipes: run one, start one, or see them at work."""

import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from rejoinder.cli.flags import run_options, typed
from rejoinder.errors import RejoinderError

SAMPLE = Path(__file__).parent.parent / "sample"
# Each recipe in the demo, its part of the sample, and the folder that it writes within the output.
DEMOS = [("books", "books", ""), ("stories", "stories.jsonl", "stories"), ("deloop", "chats.jsonl", "loops")]
YES_OR_NO = ("true", "false", "yes", "no", "on", "off", "1", "0")


def split_arguments(
    arguments: tuple[str, ...], switches: Collection[str] = ()
) -> tuple[list[str], dict[str, Any]]:
    """The inputs, and the flags that only the recipe can know: --option VALUE or --step.setting VALUE.

    `switches` are the options that need no value, so that an input may follow one.
    """
    inputs, options, rest = list[str](), dict[str, Any](), list(arguments)
    while rest:
        if not (argument := rest.pop(0)).startswith("--"):
            inputs.append(argument)
            continue
        flag, equals, value = argument[2:].partition("=")
        step, dot, name = flag.rpartition(".")
        key = step + dot + name.replace("-", "_")
        if name.startswith("no-") and (step or key[3:] in switches) and not equals:
            key, value = key.replace(f"{dot}no_", dot, 1), "false"
        elif not equals:
            follows = rest and (rest[0].lower() in YES_OR_NO if key in switches else rest[0][:2] != "--")
            value = rest.pop(0) if follows else "true"
        if options.setdefault(key, _value(value)) != _value(value):
            raise click.UsageError(f"--{flag} is given twice. Give it once, with commas between any values.")
    return inputs, options


def _value(text: str) -> Any:
    """A number that would be written otherwise stays text, since 3.10 may be a model's name."""
    value = typed(text)
    return text if isinstance(value, float) and str(value) != text else value


class RecipeCommand(click.Command):
    """Its help lists the options of the recipe that is named."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from rejoinder.workflows.recipes.parsing import BUILT_IN, declared_options

        named = (word for word in ctx.meta.get("arguments", ()) if word in BUILT_IN or word.endswith(".toml"))
        recipe = next(named, None)
        with suppress(RejoinderError):  # help is still wanted for a recipe that is broken
            if recipe and (options := declared_options(recipe)):
                with formatter.section(f"Options of {recipe}"):
                    formatter.write_dl([_help_line(name, *about) for name, about in options.items()])


def _help_line(name: str, default: Any, comment: str) -> tuple[str, str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(default, bool):
        return f"{flag} / --no-{flag[2:]}" if default else flag, comment + "  [default: on]" * default
    shown = default if isinstance(default, str) else json.dumps(default, default=str)
    return f"{flag} VALUE", comment + (f"  [default: {shown}]" if shown else "")


@click.command(cls=RecipeCommand, context_settings={"ignore_unknown_options": True})
@click.argument("recipe")
@click.argument("arguments", nargs=-1, metavar="[INPUT]... [--OPTION VALUE]...")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@run_options
def run(recipe: str, arguments: tuple[str, ...], output: str, **how: Any) -> None:
    """Run a recipe: books, stories, deloop or a TOML file.

    Give a recipe's own options as flags, and any step's setting as --STEP.SETTING.
    `rejoinder run books --help` lists that recipe's options.

    \b
      rejoinder run books novels/ -o out
      rejoinder run books novels/ -o out --fill-to 5000 --select.min-reply-words 12
    """
    from rejoinder.cli.locating import gather_grades
    from rejoinder.cli.printing import run_and_print
    from rejoinder.workflows.recipes.parsing import switches

    inputs, options = split_arguments(arguments, switches(recipe))
    gather_grades([Path(output)], how["state"])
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
        options = {} if recipe == "stories" else {"sense": False}  # the encoder is a download
        if not how["quiet"]:
            flags = f"-o {Path(output, folder)}" + " --no-sense" * bool(options)
            say(f"\n$ rejoinder run {recipe} {sample / part} {flags}")
        run_and_print(recipe, [str(sample / part)], str(Path(output, folder)), options=options, **how)
    say(f"\nOpen {Path(output, 'report.html')} in a browser.")


@click.command()
@click.argument("recipe", default="books")
@click.option(
    "-o", "--output", default="recipe.toml", show_default=True, metavar="FILE", help="Or - to print it."
)
def init(recipe: str, output: str) -> None:
    """Write a commented recipe to edit: books (the default), stories or deloop."""
    from rejoinder.workflows.recipes.parsing import locate

    text = locate(recipe).read_bytes()
    if output == "-":
        click.echo(text, nl=False)
    elif Path(output).exists():
        raise click.ClickException(f"{output} exists already. Give another name with -o.")
    else:
        Path(output).write_bytes(text)
        click.echo(f"Wrote {output}. Edit it, then: rejoinder run {output} INPUT -o out", err=True)
