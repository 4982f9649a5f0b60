"""The runs that a recipe's [sweep] table asks for."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.remote import public
from rejoinder.formats.toml import read_toml
from rejoinder.text.api_keys import redacted
from rejoinder.workflows.recipes.parsing import load_recipe, locate
from rejoinder.workflows.recipes.recipe import Recipe
from rejoinder.workflows.recipes.wiring import blame, check

SECTIONS = ("grid", "variants")


@dataclass(frozen=True)
class Trial:
    """One run of a sweep. The trials of a variant differ in their seeds alone."""

    name: str
    variant: str
    changes: dict[str, Any]  # as they may be shown
    recipe: Recipe

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w=.-]+", "_", self.name).strip("._")


def trials(recipe: str | Path, grid: Mapping[str, Any], options: Mapping[str, Any]) -> list[Trial]:
    """Every named variant at every point of the grid, each checked before any is run.

    `grid` adds to the recipe's own. `options` apply to all, and take what they name out of the grid.
    """
    path = locate(recipe)
    load_recipe(path, options)  # a fault in the recipe itself is not the sweep's
    saved = read_toml(path)
    with blame(f"{path.name}, [sweep]"):
        named, axes = _read(saved.get("sweep", {}), saved.get("options", {}))
        axes = {key: values for key, values in axes.items() if key not in options} | _flat(grid, ())
        _check_axes(axes, named, options)
    found = []
    for (title, own), *values in product(named.items() or [("", {})], *axes.values()):
        point = dict(zip(axes, values, strict=True))
        name = _name(title, point)
        variant = _name(title, {key: value for key, value in point.items() if not _is_seed(key)})
        with blame(f'Variant "{name}"'):
            changes = own | point
            found.append(Trial(name, variant, _shown(changes), load_recipe(path, {**options, **changes})))
            check(found[-1].recipe)
    folders = [trial.folder.casefold() for trial in found]
    if twin := next((trial for trial in found if folders.count(trial.folder.casefold()) > 1), None):
        raise RejoinderError(
            f'Two runs would both be written to "{twin.folder}". Give each value or name once.'
        )
    return found


def _read(
    table: dict[str, Any], declared: Collection[str]
) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
    for key, value in table.items():
        if key not in SECTIONS or not isinstance(value, dict):
            raise RejoinderError(
                f'"{key}" belongs under [sweep.grid] or [sweep.variants.NAME]. {choices(key, SECTIONS)}'
            )
    named = table.get("variants", {})
    if loose := [name for name, changes in named.items() if not isinstance(changes, dict)]:
        raise RejoinderError(f'"{loose[0]}" belongs to a variant with a name, under [sweep.variants.NAME].')
    variants = {name: _flat(changes, declared) for name, changes in named.items()}
    return variants, _flat(table.get("grid", {}), declared)


def _flat(changes: Mapping[str, Any], declared: Collection[str]) -> dict[str, Any]:
    """TOML reads `step.setting` without quotes as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in changes.items():
        nested = isinstance(value, dict) and "." not in key and key not in declared
        flat |= {f"{key}.{inner}": given for inner, given in value.items()} if nested else {key: value}
    return {re.sub(r"-(?=[^.]*$)", "_", key): value for key, value in flat.items()}


def _check_axes(
    axes: Mapping[str, Any], named: Mapping[str, Mapping[str, Any]], options: Collection[str]
) -> None:
    if not axes and not named:
        raise RejoinderError("there is nothing to vary. Add [sweep.grid], or give one as in: --grid seed=0,1")
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise RejoinderError(f'"{key}" must be a list of the values to try, as in: {key} = [1, 2]')
    for name, changes in named.items():
        if twice := [key for key in changes if key in axes or key in options]:
            raise RejoinderError(
                f'"{twice[0]}" is set by the variant "{name}", so it cannot also be set for all.'
            )


def _is_seed(key: str) -> bool:
    return key.rpartition(".")[2] == "seed"


def _shown(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Without credentials, since names and changes are printed and saved."""
    return redacted(
        {key: public(value) if isinstance(value, str) else value for key, value in changes.items()}
    )


def _name(title: str, point: Mapping[str, Any]) -> str:
    settings = [key.rpartition(".")[2] for key in point]
    keys = [short if settings.count(short) == 1 else key for short, key in zip(settings, point, strict=True)]
    values = [value if isinstance(value, str) else json.dumps(value) for value in _shown(point).values()]
    return " ".join([title, *map("{}={}".format, keys, values)]).strip() or "all"
