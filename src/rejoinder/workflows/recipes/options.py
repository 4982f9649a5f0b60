"""A recipe's options, and the changes that the user makes to them and to its steps' settings."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rejoinder.errors import RejoinderError, choices

Table = Mapping[str, Any]
UNSET = ""  # TOML has no null


@dataclass(frozen=True)
class Options:
    declared: Table
    changes: Table  # by an option's name, or as "step.setting"

    def check(self, steps: Collection[str], settings: Callable[[str], Collection[str]]) -> None:
        """`settings` names those of a step. It is asked only after a mistake, since it loads the step."""
        for key in self.changes:
            step, dot, _ = key.partition(".")
            if dot and step not in steps:
                raise RejoinderError(f'"{key}" names no step. {choices(step, steps)}')
            if not dot and key not in self.declared:
                own = [f"--{name}.{key.replace('_', '-')}" for name in steps if key in settings(name)]
                advice = f"Set a step's own as {' or '.join(own) or '--STEP.SETTING'}."
                raise RejoinderError(f'no option "{key}". {advice} {choices(key, self.declared)}')

    def fill(self, step: str, table: Table) -> dict[str, Any]:
        """A step's table as it will run. A setting whose option is unset keeps its default."""
        filled: dict[str, Any] = {"when": "when" not in table} | self._filled(table)
        return filled | self._own(step)

    def typed(self, step: str, table: Table) -> set[str]:
        """The keys of a step whose values come from the user, not from the recipe's file."""
        changed = {key for key, value in table.items() if self.changes.keys() & _options_in(value)}
        return changed | self._own(step).keys()

    def unused(self, tables: Mapping[str, Table], off: Collection[str]) -> list[str]:
        """The changes that reach no step but those that are switched off."""
        used: set[str] = set()
        for step, table in tables.items():
            used |= {f"{step}.when", *_options_in(table.get("when") if step in off else table)}
            used |= set() if step in off else {f"{step}.{key}" for key in self._own(step)}
        return [key for key, value in self.changes.items() if key not in used and value != UNSET]

    def _own(self, step: str) -> dict[str, Any]:
        prefix = f"{step}."
        return {k.removeprefix(prefix): v for k, v in self.changes.items() if k.startswith(prefix)}

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(inner) for key, inner in value.items() if self._is_set(inner)}
        if isinstance(value, list):
            return [self._filled(inner) for inner in value if self._is_set(inner)]
        if (option := _option(value)) is None:
            return value
        if option not in self.declared:
            raise RejoinderError(f'no option "{option}" in [options]. {choices(option, self.declared)}')
        return self.changes.get(option, self.declared[option])

    def _is_set(self, value: Any) -> bool:
        return _option(value) is None or self._filled(value) != UNSET


def _option(value: Any) -> str | None:
    """The option that "$option" stands for."""
    return value[1:] if isinstance(value, str) and value[:1] == "$" and value[1:].isidentifier() else None


def _options_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _options_in(inner)
    elif option := _option(value):
        yield option
