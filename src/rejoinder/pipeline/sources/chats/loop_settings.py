"""The settings that say what counts as a loop. Every step that looks for loops has them."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from rejoinder.engine.settings import Names, Settings
from rejoinder.errors import choices
from rejoinder.measures.repetition.detector import (
    DEFAULT_KINDS,
    KINDS,
    THRESHOLD,
    find_by_jaccard,
    find_loops,
)
from rejoinder.measures.repetition.turn import Hit
from rejoinder.rows.records import Message


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class FindsLoops(Settings):
    rule: Literal["default", "jaccard"] = "default"
    """"jaccard" is the published rule alone: a word set that overlaps an earlier assistant turn's."""
    kinds: Names = DEFAULT_KINDS
    """What the default rule looks for: retread, stutter, sentence, run, parrot, opener, closer."""
    threshold: float = Field(THRESHOLD, gt=0, lt=1)
    """The Jaccard similarity above which a turn is a retread."""
    ignore: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    """A regular expression for text that your chats repeat by design. The default rule leaves it alone."""

    @field_validator("kinds")
    @classmethod
    def _known(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        for kind in kinds or ("",):
            if kind not in KINDS:
                raise ValueError(f'no kind "{kind}". {choices(kind, KINDS)}')
        return kinds

    @field_validator("ignore")
    @classmethod
    def _compiles(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f'"{pattern}" is not a regular expression: {error}') from None
        return patterns

    @cached_property
    def ignored(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern, re.MULTILINE) for pattern in self.ignore]

    def hits(self, messages: list[Message]) -> list[Hit]:
        if self.rule == "jaccard":
            return list(find_by_jaccard(messages, self.threshold))
        return find_loops(messages, self.kinds, self.threshold, self.ignored)


class FindsSites(FindsLoops):
    max_sites: int = Field(3, ge=1)
    """The most sites to take from one conversation. The first are taken, since a loop begins there."""
