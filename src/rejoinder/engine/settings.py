"""Settings, and the kinds of setting that point at data. The engine finds that, and keys on its content.

A setting may be a `Path`, a `Source` or a `Pretrained`, alone or in a list or table.
In a recipe, each may also name an earlier step's output: "@split.val".
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import core_schema

from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.jsonl import Rows
from rejoinder.text.api_keys import redacted, without_keys


class _Text(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        def validate(value: Any, as_text: Callable[[Any], str]) -> Any:
            return (
                value
                if isinstance(value, cls)
                else cls(as_text(str(value) if isinstance(value, Path) else value))
            )

        return core_schema.no_info_wrap_validator_function(validate, core_schema.str_schema(min_length=1))


class Source(_Text):
    """Further rows for a step, in any form that an input may have."""

    _rows: Rows

    def holding(self, rows: Rows) -> "Source":
        found = Source(self)
        found._rows = rows
        return found

    def rows(self) -> Rows:
        """For use while the step runs, by which time the engine has read them."""
        return self._rows


class Pretrained(_Text):
    """A model or tokenizer: a folder, or else a name on the Hugging Face Hub."""


def _split(value: Any) -> Any:
    parts = value if isinstance(value, list | tuple) else [value]
    return [name.strip() for part in parts for name in str(part).split(",") if name.strip()]


# A list of names, which may also be typed as "gothic,crime".
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Pointer = Path | Source | Pretrained


class Settings(BaseModel):
    """Each field is a setting. The string under it is its help, in Python, recipes and flags alike.

    A field that is itself Settings is a group. Users give a group's settings by their own names, as in
    `Rate(cost_cap=5)`, and code reads them through it, as in `self.spending.cost_cap`.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        alias_generator=lambda name: name.rstrip("_"),  # `for_` in Python is `for` elsewhere
        validate_by_name=True,
    )

    def __init__(self, **settings: Any) -> None:
        for name, group in self.groups().items():
            own = {key: settings.pop(key) for key in group.fields() if key in settings}
            if own or not isinstance(settings.get(name), group):
                settings.setdefault(name, group(**own))
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise RejoinderError(_explained(error, [name.rstrip("_") for name in self.fields()])) from None

    @classmethod
    def groups(cls) -> "dict[str, type[Settings]]":
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {name: kind for name, kind in kinds.items() if type(kind) is type(Settings)}

    @classmethod
    def fields(cls) -> dict[str, FieldInfo]:
        """Every setting that a user can give: its own, and then those of each group."""
        groups = cls.groups()
        own = {name: field for name, field in cls.model_fields.items() if name not in groups}
        return own | {name: field for group in groups.values() for name, field in group.fields().items()}

    def values(self) -> dict[str, Any]:
        return self._flat(lambda one, own: {name: getattr(one, name) for name in own})

    def given(self) -> dict[str, Any]:
        """The values that are not there by default."""
        return self._flat(
            lambda one, own: {name: getattr(one, name) for name in own if name in one.model_fields_set}
        )

    def shown(self) -> dict[str, Any]:
        """As JSON, with no credentials."""
        return self._flat(lambda one, own: redacted(one.model_dump(mode="json", include=set(own))))

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values, which are taken on trust."""
        groups = {name: getattr(self, name).changed(values) for name in self.groups()}
        own = {name: values[name] for name in type(self).model_fields if name in values}
        return self.model_copy(update=own | groups)

    def pointers(self) -> list[Pointer]:
        """Everything that the settings point at."""
        found: list[Pointer] = []
        map_pointers(self.values(), found.append)
        return found

    def _flat(self, of: "Callable[[Settings, list[str]], dict[str, Any]]") -> dict[str, Any]:
        groups = self.groups()
        found = of(self, [name for name in type(self).model_fields if name not in groups])
        return found | {key: value for name in groups for key, value in getattr(self, name)._flat(of).items()}


def map_pointers(value: Any, change: Callable[[Pointer], Any]) -> Any:
    """A copy of a setting's value, with `change` applied to everything in it that points at data."""
    if isinstance(value, Path | Source | Pretrained):
        return change(value)
    if isinstance(value, dict):
        return {key: map_pointers(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map_pointers(inner, change) for inner in value)
    return value


def _explained(error: ValidationError, valid: list[str]) -> str:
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
            shown = fault["type"] not in ("value_error", "dict_type")  # either may be about a secret
            faults.append((f"{key} = {fault['input']!r:.80}: " if shown else key and f"{key}: ") + f"{why}.")
    return without_keys(" ".join(faults))
