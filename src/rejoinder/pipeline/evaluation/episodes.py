"""Scripted conversations, and the TOML files that hold them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, ValidationError

from rejoinder.errors import RejoinderError
from rejoinder.formats.toml import read_toml
from rejoinder.formats.versions import check_version
from rejoinder.models.character import Character, Named, Text

FORMAT = 1
BUILT_IN = Path(__file__).parent


class Script(Named):
    turns: tuple[Text, ...] = Field(min_length=1)  # the user's


class Episode(Character, Script):
    bait: Literal["loop", "stall"] = "loop"

    def with_character(self, character: Character) -> Self:
        return self.model_copy(update=character.model_dump(exclude={"name"}))


N = TypeVar("N", bound=Named)


def read_tables(path: Path, *names: str) -> dict[str, Any]:
    """The arrays of tables in a file, which must have at least one of those named, and no other."""
    tables = read_toml(path)
    check_version(path, tables.pop("version", FORMAT), FORMAT)
    strays = [name for name, value in tables.items() if name not in names or not isinstance(value, list)]
    if strays or not any(tables.values()):
        wanted = " or ".join(f"[[{name}]]" for name in names)
        found = f', and has "{strays[0]}"' if strays else ""
        raise RejoinderError(f"{path} should hold {wanted} tables, in double brackets{found}.")
    return tables


def parse(kind: type[N], tables: dict[str, Any], path: Path) -> list[N]:
    parsed, name = [], kind.__name__.lower()
    for number, table in enumerate(tables.get(name, []), 1):
        try:
            parsed.append(kind.model_validate(table))
        except ValidationError as error:
            fault = error.errors()[0]
            raise RejoinderError(
                f'{path}, {name} {number}, "{".".join(map(str, fault["loc"]))}": {fault["msg"]}. '
                f"Its keys are: {', '.join(kind.model_fields)}."
            ) from None
    return parsed


def distinct(items: Iterable[N]) -> list[N]:
    listed = list(items)
    for name, count in Counter(item.name for item in listed).items():
        if count > 1:
            raise RejoinderError(f'Two {type(listed[0]).__name__.lower()}s are named "{name}". Rename one.')
    return listed


def read_episodes(paths: Iterable[Path]) -> list[Episode]:
    return distinct(e for path in paths for e in parse(Episode, read_tables(path, "episode"), path))
