"""Make a command from a step's definition: a flag for each setting."""

import inspect
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

from rejoinder.cli.flags import pairs, run_options
from rejoinder.cli.printing import run_and_print
from rejoinder.engine.settings import Pretrained, Settings, Source
from rejoinder.engine.step import Step
from rejoinder.workflows.recipes.catalogue import find_step

METAVARS = {int: "N", float: "X", Path: "FILE", Source: "ROWS", Pretrained: "NAME|FOLDER"}


class _StepCommand(click.Command):
    """Its help shows the step's own settings, then each group of them, then where and how it runs."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        step, sections = find_step(str(self.name)), dict[str, list[tuple[str, str]]]()
        titles = dict.fromkeys(["output", *step.fields()], "Options")
        for group in step.groups().values():
            titles |= dict.fromkeys(
                group.fields(), group.use().title() if issubclass(group, Step) else str(group.__doc__)
            )
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (line := option.get_help_record(ctx)):
                sections.setdefault(titles.get(str(option.name), "Running"), []).append(line)
        for title, lines in sections.items():
            with formatter.section(title):
                formatter.write_dl(lines)


def step_command(use: str) -> click.Command:
    step = find_step(use)

    def call(output: str, inputs: Any = (), **flags: Any) -> None:
        how = {name: value for name, value in flags.items() if name not in step.fields()}
        if (chosen := step(**given(step, flags))).reads(how["state"]):  # the grades, which go with the input
            from rejoinder.cli.locating import state_for

            how["state"] = state_for(list(map(Path, inputs)), how["state"])
        run_and_print(chosen, inputs, output, **how)

    if step.gives == "folder" or (len(step.outputs) > 1 and step.gives != "file"):
        where = click.Option(["-o", "--output"], required=True, metavar="DIR", help="The folder to write.")
    else:
        where = click.Option(
            ["-o", "--output"],
            default="-",
            metavar="FILE",
            help="The file to write.  [default: standard output]",
        )
    inputs = (
        []
        if step.takes == "nothing"
        else [click.Argument(["inputs"], nargs=-1, required=True, metavar="INPUT...")]
    )
    params = [*inputs, where, *flags_for(step)]
    command: click.Command = run_options(_StepCommand(use, callback=call, params=params, help=step.__doc__))
    return command


class _Flag(click.Option):
    """Its help is the string under its setting. Reading source is slow, so that waits until help is shown."""

    settings: type[Settings]

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        field = self.settings.fields()[str(self.name)]
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = ",".join(map(str, default)) if isinstance(default, list | tuple) else default
        self.help = " ".join(_described(self.settings).get(str(self.name), "").split())
        if shown not in (None, "", {}) and shown is not False:
            self.help += f"  [default: {'on' if shown is True else shown}]"
        return super().get_help_record(ctx)


@cache
def _described(settings: type[Settings]) -> dict[str, str]:
    import ast

    found: dict[str, str] = {}
    for other in (*settings.groups().values(), *settings.__bases__):
        found |= _described(other) if issubclass(other, Settings) else {}
    [definition] = cast(list[ast.ClassDef], ast.parse(inspect.getsource(settings)).body)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found


def flags_for(settings: type[Settings]) -> list[click.Option]:
    flags = [_flag(name, field) for name, field in settings.fields().items()]
    for flag in flags:
        flag.settings = settings
    return list(flags)


def given(settings: type[Settings], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user typed. The step itself validates them and supplies the rest."""
    context, values = click.get_current_context(), {}
    for name, field in settings.fields().items():
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            is_table = get_origin(_bare(field.annotation)) is dict
            values[name] = pairs(flags[name], _spelling(name)) if is_table else flags[name]
    return values


def _spelling(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def _bare(annotation: Any) -> Any:
    """A type without its `| None` and its constraints."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return _bare(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation


def _flag(name: str, field: FieldInfo) -> _Flag:
    flag, kind = _spelling(name), _bare(field.annotation)
    if kind is bool:
        return _Flag([flag if field.default is False else f"{flag}/--no-{flag[2:]}", name], is_flag=True)
    many = get_origin(kind) in (list, tuple, dict)
    if get_origin(kind) is dict:
        metavar = "KEY=VALUE"
    else:
        one = _bare(get_args(kind)[0]) if many else kind
        metavar = (
            "|".join(map(str, get_args(one))) if get_origin(one) is Literal else METAVARS.get(one, "TEXT")
        )
    return _Flag([flag, name], metavar=metavar + "..." * many, multiple=many, required=field.is_required())
