"""Build a recipe's steps from their tables, and point each at its rows and files."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, get_origin

from rejoinder.engine.settings import Pointer, Pretrained, map_pointers
from rejoinder.engine.step import Step
from rejoinder.workflows.recipes.catalogue import find_step
from rejoinder.workflows.recipes.recipe import INPUT, Node, reference

WIRING_KEYS = ("use", "name", "input", "when")


class Builder:
    """Give it each step in order, and then read its `nodes`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder  # the recipe's
        self.nodes: list[Node] = []
        self.off: dict[str, tuple[str, ...]] = {}  # steps that are switched off, and the input each hands on
        self._previous = INPUT

    def add(self, name: str, table: dict[str, Any], typed: Collection[str]) -> None:
        """Paths start at the recipe's folder, but those of `typed` keys at the current one."""
        folders = {key: Path() if key in typed else self.folder for key in ["input", *table]}
        inputs = self._places(table.get("input", self._previous), folders["input"])
        self._previous = f"@{name}"
        if not _is_on(table["when"]):
            self.off[name] = inputs
            return
        settings = {key: value for key, value in table.items() if key not in WIRING_KEYS}
        step = _step(find_step(table["use"], self.folder), self._without_gone(settings))
        anchored = {
            key: self._anchored(value, folders.get(key.rstrip("_"), self.folder))
            for key, value in step.given().items()
        }
        takes_rows = "input" in table or step.takes != "nothing"
        self.nodes.append(Node(name, step.changed(anchored), inputs if takes_rows else ()))

    def _places(self, given: Any, folder: Path) -> tuple[str, ...]:
        """Where some inputs really lie."""
        places: list[str] = []
        for one in map(str, given if isinstance(given, list | tuple) else [given]):
            if (ref := reference(one)) and ref.step in self.off:
                places += [] if ref.output else self.off[ref.step]
            elif one[:1] in "@-" or "://" in one:
                places.append(one)
            else:
                places.append(str(folder / Path(one).expanduser()))
        return tuple(places)

    def _without_gone(self, value: Any) -> Any:
        """Leave out what names a step that is switched off and has nothing to hand on."""

        def stays(inner: Any) -> bool:
            return not reference(inner) or bool(self._places(inner, self.folder))

        if isinstance(value, dict):
            return {key: self._without_gone(inner) for key, inner in value.items() if stays(inner)}
        return list(filter(stays, value)) if isinstance(value, list) else value

    def _anchored(self, value: Any, folder: Path) -> Any:
        def anchor(pointer: Pointer) -> Pointer:
            (place, *_) = self._places(pointer, folder) or [str(pointer)]
            on_hub = isinstance(pointer, Pretrained) and place[0] != "@" and not Path(place).exists()
            return pointer if on_hub else type(pointer)(place)

        return map_pointers(value, anchor)


def _is_on(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_on, value))
    return bool(value) and str(value).lower() not in ("false", "no", "off", "0")


def _step(kind: type[Step], settings: dict[str, Any]) -> Step:
    """A setting that is a table may be typed as "greeting=400,money=100"."""
    for key, field in kind.fields().items():
        if get_origin(field.annotation) is dict and isinstance(text := settings.get(key), str):
            pairs = [part.partition("=") for part in text.split(",")]
            if all(equals for _, equals, _ in pairs):
                settings[key] = {name.strip(): value.strip() for name, _, value in pairs}
    return kind(**settings)
