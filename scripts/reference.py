"""Print docs/reference.md, from the commands and steps themselves. Run it with `make reference`."""

import inspect

import click

from rejoinder.cli.flags import run_options
from rejoinder.cli.main import COMMANDS, main
from rejoinder.workflows.recipes.catalogue import STEPS, class_name, find_step

CONTEXT = click.Context(main, info_name="rejoinder")
SHARED = run_options(click.Command("shared")).params
HEAD = """# Reference

Generated from the code by `make reference`.

A step's flag `--min-score` is the key `min_score` in a recipe and the argument `min_score=` in
Python. A flag shown with `...` may be repeated. Every step, `run`, `sweep` and `demo` also take:
"""


def table(options: list[click.Parameter]) -> str:
    records = filter(
        None, (option.get_help_record(CONTEXT) for option in options if isinstance(option, click.Option))
    )
    rows = [
        f"| `{flag}` | {' '.join(text.split())} |"
        for flag, text in ((f.replace("|", "\\|"), t) for f, t in records)
    ]
    return "\n".join(["| option | meaning |", "|---|---|", *rows]) if rows else ""


def section(name: str) -> str:
    command = main.get_command(CONTEXT, name)
    usage = " ".join(command.collect_usage_pieces(click.Context(command)))
    parts = [f"### {name}", f"    rejoinder {name} {usage}"]
    parts.append(
        inspect.cleandoc(command.help or "")
        .replace("\b\n  ", "    ")
        .replace("\n  rejoinder", "\n    rejoinder")
    )
    shared = {option.name for option in SHARED} if "workers" in {p.name for p in command.params} else set()
    if name in STEPS:
        step = find_step(name)
        facts = {
            "takes": [step.takes],
            "gives": [step.gives or "the same"],
            "needs": step.needs,
            "adds": step.adds,
            "outputs": step.outputs if len(step.outputs) > 1 else (),
        }
        said = "; ".join(f"{verb}: {', '.join(values)}" for verb, values in facts.items() if values)
        parts.append(f"`rejoinder.{class_name(name)}`; {said}.")
    parts.append(table([option for option in command.params if option.name not in shared]))
    return "\n\n".join(filter(None, parts))


if __name__ == "__main__":
    print(HEAD, table(SHARED), sep="\n", end="\n\n")
    print("## Commands", *map(section, COMMANDS), "## Steps", *map(section, STEPS), sep="\n\n")
