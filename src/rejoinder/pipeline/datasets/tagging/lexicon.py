"""The TOML file of intents, topics and dialect words. `lexicon.toml` is the built-in one."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.toml import read_toml
from rejoinder.formats.versions import check_version

VERSION = 1
BUILT_IN = Path(__file__).with_suffix(".toml")
CLOSERS = {"(": ")", "[": "]"}
LETTER = re.compile(r"[^\W_]")
MAX_WORDINGS = 20_000


def wordings(pattern: str) -> list[str]:
    """Every text that a pattern stands for: (a|b) is a choice, and [a|b] may also be left out."""
    parts = iter(re.split(r"([][()|])", pattern))

    def options(closer: str) -> list[str]:
        found, current = list[str](), [""]
        for part in parts:
            if part in (")", "]"):
                break
            if part == "|":
                found, current = found + current, [""]
                continue
            endings = options(CLOSERS[part]) if part in CLOSERS else [part]
            if len(current) * len(endings) > MAX_WORDINGS:
                raise ValueError(f'"{pattern:.60}" has too many choices; divide it into several')
            current = [start + ending for start in current for ending in endings]
        else:
            part = ""
        if part != closer:
            raise ValueError(f'the brackets in "{pattern:.60}" do not match')
        return found + current + [""] * (closer == "]")

    return options("")


def _checked(pattern: str) -> str:
    if not all(map(LETTER.search, wordings(pattern))):
        raise ValueError(f'"{pattern:.60}" needs a word that cannot be left out')
    return pattern


Patterns = list[Annotated[str, StringConstraints(max_length=500), AfterValidator(_checked)]]
Label = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Intent(_Section):
    phrases: Patterns = []
    unless: Patterns = []
    opening: bool = False  # it counts only at the start of a conversation
    anywhere: Patterns = []  # further phrases, which count wherever they stand
    replies: Patterns = []  # if there are any, the next turn must hold one, or say the same back


class Topic(_Section):
    terms: Patterns = []
    hints: Patterns = []
    unless: Patterns = []


class Lexicon(_Section):
    version: int = VERSION
    replace: bool = False
    padding: list[str] = []
    dialect: list[str] = []
    intents: dict[Label, Intent] = {}
    topics: dict[Label, Topic] = {}

    @property
    def kinds(self) -> dict[str, str]:
        """Every label, and whether it is an intent or a topic."""
        return dict.fromkeys(self.intents, "intent") | dict.fromkeys(self.topics, "topic")


def read_lexicon(path: Path | None = None) -> Lexicon:
    """The built-in lexicon, extended or replaced by the user's."""
    saved = read_toml(BUILT_IN)
    if path is None:
        return _validated(saved, BUILT_IN)
    own = read_toml(path)
    check_version(path, own.get("version", VERSION), VERSION)
    if _validated(own, path).replace:
        return _validated({"padding": saved["padding"], "dialect": saved["dialect"]} | own, path)
    return _validated(_extended(saved, own), path)


def check_labels(labels: Iterable[str], known: Collection[str]) -> None:
    for label in labels:
        if label not in known:
            raise RejoinderError(f'No intent or topic is named "{label}". {choices(label, known)}')


def _extended(base: Any, more: Any) -> Any:
    if isinstance(base, dict):
        return base | {key: _extended(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) else more


def _validated(saved: dict[str, Any], path: Path) -> Lexicon:
    try:
        lexicon = Lexicon.model_validate(saved)
    except ValidationError as error:
        raise RejoinderError(f"{path}: {_explained(error)}") from None
    if both := sorted(lexicon.intents.keys() & lexicon.topics.keys()):
        raise RejoinderError(f'{path}: "{both[0]}" is both an intent and a topic. Rename one of them.')
    return lexicon


def _explained(error: ValidationError) -> str:
    fault = error.errors()[0]
    keys = [part for part in fault["loc"] if isinstance(part, str) and part != "[key]"]
    place = ".".join(keys)
    if fault["type"] == "extra_forbidden":
        sections: dict[str, type[_Section]] = {"intents": Intent, "topics": Topic}
        section = sections.get(keys[0], Lexicon)
        return f'no key "{place}". {choices(keys[-1], section.model_fields)}'
    if fault["type"] == "string_pattern_mismatch":
        return f'{place}: write a label in snake_case, such as "bad_news".'
    if fault["type"] == "model_type":
        key = "phrases" if keys[0] == "intents" else "terms"
        return f'write "{place}" as a section [{place}], with {key} = ["...", "..."] under it.'
    return f"{place}: {fault['msg'].removeprefix('Value error, ').replace('Input should', 'it should')}."
