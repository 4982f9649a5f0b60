"""Settings that point at data. The engine finds that data, and keys the cache on its content.

A setting may be a `Path`, a `Source` or a `Pretrained`, alone or in a list or table.
In a recipe, each may also name an earlier step's output: "@split.val".
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError
from pydantic_core import core_schema

from rejoinder.errors import choices
from rejoinder.formats.jsonl import Rows


class _Text(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        text = core_schema.no_info_after_validator_function(cls, core_schema.str_schema(min_length=1))
        return core_schema.no_info_before_validator_function(
            lambda v: str(v) if isinstance(v, Path) else v, text
        )


class Source(_Text):
    """Further rows for a step, in any form that an input may have."""

    def rows(self) -> Rows:
        """For use while the step runs, by which time the engine has read them."""
        return Rows(Path(self))


class Pretrained(_Text):
    """A model or tokenizer: a folder, or else a name on the Hugging Face Hub."""


def _split(value: Any) -> Any:
    parts = value if isinstance(value, list | tuple) else [value]
    return [name.strip() for part in parts for name in str(part).split(",") if name.strip()]


# A list of names, which may also be typed as "gothic,crime".
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]

Pointer = Path | Source | Pretrained


def map_pointers(value: Any, change: Callable[[Pointer], Any]) -> Any:
    """A copy of a setting's value, with `change` applied to everything in it that points at data."""
    if isinstance(value, Path | Source | Pretrained):
        return change(value)
    if isinstance(value, dict):
        return {key: map_pointers(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_pointers(inner, change) for inner in value)
    return value


def explain(error: ValidationError, valid: list[str]) -> str:
    """What is wrong with some settings, in the user's terms."""
    faults = []
    for fault in error.errors():
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            faults.append(f'no setting "{key}". {choices(key, valid)}')
        elif fault["type"] == "missing":
            faults.append(f'"{key}" must be given.')
        else:
            why = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
            shown = fault["type"] != "value_error"  # a step's own check may be guarding a secret
            faults.append((f"{key} = {fault['input']!r:.80}: " if shown else key and f"{key}: ") + f"{why}.")
    return " ".join(faults)
