"""Read a TOML recipe, fill in its options, and build its steps."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rejoinder.engine.settings import Pointer, Pretrained, map_pointers
from rejoinder.engine.step import Step
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.toml import read_toml
from rejoinder.recipes.catalogue import find_step
from rejoinder.recipes.recipe import INPUT, NAME, Node, Recipe, default_outputs, reference
from rejoinder.recipes.wiring import blame

VERSION = 1
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}
SECTIONS = {"version": int, "options": dict, "step": list, "output": dict, "sweep": dict}
WIRING_KEYS = ("use", "name", "input", "when")
UNSET = ""  # TOML has no null


def locate(recipe: str | Path) -> Path:
    path = BUILT_IN.get(str(recipe), Path(recipe))
    if not path.is_file():
        raise RejoinderError(
            f'No recipe "{recipe}". Give a TOML file or a built-in one. {choices(str(recipe), BUILT_IN)}'
        )
    return path


def load_recipe(recipe: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """`changes` holds values for the recipe's options, and for settings as "step.setting"."""
    path, changes = locate(recipe), dict(changes or {})
    saved = read_toml(path)
    with blame(path.name):
        _check_sections(saved)
        tables = _named(saved["step"])
        options = _options(saved.get("options", {}), changes, tables)
    nodes: list[Node] = []
    skipped: dict[str, tuple[str, ...]] = {}  # a step that is switched off hands its input on
    previous: tuple[str, ...] = (INPUT,)
    for name, table in tables.items():
        own = {key.partition(".")[2]: value for key, value in changes.items() if key.startswith(f"{name}.")}
        with blame(f'{path.name}, step "{name}"'):
            filled = _fill(table, options) | own
            inputs = _inputs(
                filled.get("input", previous), skipped, _folder("input", table, changes, own, path)
            )
            if "when" in table | own and not _is_on(filled.get("when")):
                skipped[name] = inputs
            else:
                step = _build({k: v for k, v in filled.items() if not _is_gone(v, skipped)}, path.parent)
                step = step.model_copy(
                    update={
                        key: _anchored(value, _folder(key, table, changes, own, path), skipped)
                        for key, value in step.values().items()
                        if key in step.model_fields_set
                    }
                )
                nodes.append(Node(name, step, inputs if "input" in filled or step.takes != "nothing" else ()))
        previous = (f"@{name}",)
    if not nodes:
        raise RejoinderError(f"{path.name}: every step is switched off by its `when`.")
    outputs = {
        file: str(target)
        for file, target in saved.get("output", default_outputs(nodes)).items()
        if not ((ref := reference(target)) and ref.step in skipped)
    }
    return Recipe(path.stem if path in BUILT_IN.values() else path.name, tuple(nodes), outputs)


def _check_sections(saved: dict[str, Any]) -> None:
    for key, value in saved.items():
        if key not in SECTIONS:
            raise RejoinderError(f'no section "{key}". {choices(key, SECTIONS)}')
        if not isinstance(value, SECTIONS[key]):
            form = {"version": f"version = {VERSION}", "step": "[[step]]"}.get(key, f"[{key}]")
            raise RejoinderError(f'write "{key}" as {form}.')
    if saved.get("version", VERSION) != VERSION:
        raise RejoinderError(
            f"it is version {saved['version']}, and this Rejoinder reads {VERSION}. Upgrade it."
        )
    if not saved.get("step"):
        raise RejoinderError("it has no [[step]]. `rejoinder init` writes a recipe to start from.")


def _named(tables: list[Any]) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for number, table in enumerate(tables, 1):
        if not isinstance(table, dict) or not isinstance(table.get("use"), str):
            raise RejoinderError(f'step {number} must say which step it is, as in: use = "dedup".')
        name = str(table.get("name", table["use"].rpartition(":")[2].lower()))
        if name in named or name == "input" or not NAME.fullmatch(name):
            raise RejoinderError(
                f'step {number} cannot be named "{name}". Give it a one-word `name` of its own.'
            )
        named[name] = {key.replace("-", "_"): value for key, value in table.items()}
    return named


def _options(
    declared: dict[str, Any], changes: dict[str, Any], steps: Mapping[str, object]
) -> dict[str, Any]:
    for key in changes:
        step, dot, _ = key.partition(".")
        if dot and step not in steps:
            raise RejoinderError(f'"{key}" names no step. {choices(step, steps)}')
        if not dot and key not in declared:
            raise RejoinderError(
                f'no option "{key}". {choices(key, declared)} Set a step\'s own as STEP.SETTING.'
            )
    return declared | changes


def _option_in(value: Any) -> str | None:
    return value[1:] if isinstance(value, str) and value[:1] == "$" and value[1:].isidentifier() else None


def _fill(value: Any, options: dict[str, Any]) -> Any:
    """Put each option in place of "$option". A setting whose option is unset keeps its default."""

    def is_set(inner: Any) -> bool:
        return options.get(_option_in(inner) or "") != UNSET

    if isinstance(value, dict):
        return {key: _fill(inner, options) for key, inner in value.items() if is_set(inner)}
    if isinstance(value, list):
        return [_fill(inner, options) for inner in value if is_set(inner)]
    if (option := _option_in(value)) is None:
        return value
    if option not in options:
        raise RejoinderError(f'no option "{option}" in [options]. {choices(option, options)}')
    return options[option]


def _is_on(value: Any) -> bool:
    return bool(value) and str(value).lower() not in ("false", "no", "off", "0")


def _folder(
    key: str, table: dict[str, Any], changes: dict[str, Any], own: dict[str, Any], recipe: Path
) -> Path:
    """Paths in a recipe start at its folder, and paths on the command line at the current one."""
    value = table.get(key)
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    typed = key in own or any(_option_in(part) in changes for part in parts)
    return Path() if typed else recipe.parent


def _inputs(given: Any, skipped: dict[str, tuple[str, ...]], folder: Path) -> tuple[str, ...]:
    inputs: list[str] = []
    for one in map(str, given if isinstance(given, list | tuple) else [given]):
        if (ref := reference(one)) and ref.step in skipped:
            inputs += [] if ref.output else skipped[ref.step]
        else:
            inputs.append(_from(folder, one))
    return tuple(inputs)


def _is_gone(value: Any, skipped: dict[str, tuple[str, ...]]) -> bool:
    """Whether a setting names only steps that are switched off and have nothing to hand on."""
    return bool(reference(value)) and not _inputs(value, skipped, Path())


def _from(folder: Path, spec: str) -> str:
    return spec if spec[:1] in "@-" or "://" in spec else str(folder / Path(spec).expanduser())


def _anchored(value: Any, folder: Path, skipped: dict[str, tuple[str, ...]]) -> Any:
    def anchor(pointer: Pointer) -> Pointer:
        (place, *_) = _inputs(pointer, skipped, folder) or [str(pointer)]
        on_hub = isinstance(pointer, Pretrained) and not place.startswith("@") and not Path(place).exists()
        return pointer if on_hub else type(pointer)(place)

    if isinstance(value, dict):
        value = {key: inner for key, inner in value.items() if not _is_gone(inner, skipped)}
    elif isinstance(value, list | tuple):
        value = type(value)(inner for inner in value if not _is_gone(inner, skipped))
    return map_pointers(value, anchor)


def _build(table: dict[str, Any], folder: Path) -> Step:
    settings = {key: value for key, value in table.items() if key not in WIRING_KEYS}
    return find_step(table["use"], folder)(**settings)
