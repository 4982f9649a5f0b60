"""Find a TOML recipe and read it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.prose import read_text
from rejoinder.formats.toml import read_toml
from rejoinder.formats.versions import check_version
from rejoinder.rows.notes import Finding
from rejoinder.workflows.recipes.building import Builder
from rejoinder.workflows.recipes.catalogue import STEPS, find_step
from rejoinder.workflows.recipes.options import Options
from rejoinder.workflows.recipes.recipe import NAME, Recipe, default_outputs, reference
from rejoinder.workflows.recipes.wiring import blame

VERSION = 1
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
SECTIONS = {"version": int, "options": dict, "step": list, "output": dict, "sweep": dict}
COMMENTED = re.compile(r"""^(\w+) *=(?:"[^"\n]*"|'[^'\n]*'|[^"'#\n])*+(?:#(.*))?""", re.MULTILINE)


def locate(recipe: str | Path) -> Path:
    path = BUILT_IN.get(str(recipe), Path(recipe))
    if not path.is_file():
        raise RejoinderError(
            f'No recipe "{recipe}". Give a TOML file or a built-in one. {choices(str(recipe), BUILT_IN)}'
        )
    return path


def load_recipe(recipe: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """`changes` holds values for the recipe's options, and for settings as "step.setting"."""
    path = locate(recipe)
    saved = _read(path)
    options, builder = Options(saved.get("options", {}), changes or {}), Builder(path.parent)
    with blame(path.name):
        tables = _named(saved["step"])
        options.check(tables, lambda name: find_step(tables[name]["use"], path.parent).fields())
    for name, table in tables.items():
        with blame(f'{path.name}, step "{name}"'):
            builder.add(name, options.fill(name, table), options.typed(name, table))
    if not builder.nodes:
        raise RejoinderError(f"{path.name}: every step is switched off by its `when`.")
    name = path.stem if path in BUILT_IN.values() else path.name
    unused = options.unused(tables, builder.off)
    return Recipe(name, tuple(builder.nodes), _outputs(saved, builder), _no_effect(unused, recipe))


def declared_options(recipe: str | Path) -> dict[str, tuple[Any, str]]:
    """Each option's default, and the comment beside it."""
    path = locate(recipe)
    comments = dict(reversed(COMMENTED.findall(read_text(path).partition("[options]")[2])))
    options = _read(path).get("options", {})
    return {name: (default, comments.get(name, "").strip()) for name, default in options.items()}


def switches(recipe: str | Path) -> list[str]:
    """The options that are either on or off."""
    return [name for name, (default, _) in declared_options(recipe).items() if isinstance(default, bool)]


def _read(path: Path) -> dict[str, Any]:
    saved = read_toml(path)
    with blame(path.name):
        _check_sections(saved)
    return saved


def _check_sections(saved: dict[str, Any]) -> None:
    for key, value in saved.items():
        if key not in SECTIONS:
            raise RejoinderError(f'no section "{key}". {choices(key, SECTIONS)}')
        if not isinstance(value, SECTIONS[key]):
            form = {"version": f"version = {VERSION}", "step": "[[step]]"}.get(key, f"[{key}]")
            raise RejoinderError(f'write "{key}" as {form}.')
    check_version("it", saved.get("version", VERSION), VERSION)
    if not saved.get("step"):
        raise RejoinderError("it has no [[step]]. `rejoinder init` writes a recipe to start from.")


def _named(tables: list[Any]) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for number, table in enumerate(tables, 1):
        if not isinstance(table, dict) or not isinstance(table.get("use"), str):
            raise RejoinderError(f'step {number} must say which step it is, as in: use = "dedup".')
        name = str(table.get("name", table["use"].rpartition(":")[2].lower()))
        if "name" not in table and not NAME.fullmatch(name):
            raise RejoinderError(f'step {number}: no step "{table["use"]}". {choices(name, STEPS)}')
        if name in named or name == "input" or not NAME.fullmatch(name):
            raise RejoinderError(
                f'step {number} cannot be named "{name}". Give it a one-word `name` of its own.'
            )
        named[name] = {key.replace("-", "_"): value for key, value in table.items()}
    return named


def _outputs(saved: dict[str, Any], builder: Builder) -> dict[str, str]:
    return {
        file: str(target)
        for file, target in saved.get("output", default_outputs(builder.nodes)).items()
        if not ((ref := reference(target)) and ref.step in builder.off)
    }


def _no_effect(unused: list[str], recipe: str | Path) -> tuple[Finding, ...]:
    flags = ", ".join("--" + key.replace("_", "-") for key in unused)
    advice = f"Only steps that are switched off could use it. See `rejoinder run {Path(recipe).name} --help`."
    return (Finding(f"{flags} had no effect.", advice),) if unused else ()
