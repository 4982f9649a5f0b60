"""The settings that say what counts as a loop. Every step that looks for loops has them."""

import re
from functools import cached_property
from pathlib import Path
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
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.sources.chats.marked_sites import Marks, read_marks, with_marks
from rejoinder.rows.records import Message, Row


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class FindsLoops(Settings):
    sensing: Sensing
    rule: Literal["default", "jaccard"] = "default"
    """"jaccard" is the published rule alone: a word set that overlaps an earlier assistant turn's."""
    kinds: Names = DEFAULT_KINDS
    """What the default rule looks for."""
    threshold: float = Field(THRESHOLD, gt=0, lt=1)
    """The Jaccard similarity above which a turn is a retread."""
    ignore: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    """A regular expression for text that your chats repeat by design. The default rule leaves it alone."""
    marks: Path | None = None
    """A file of sites that you have marked yourself, one to a line, as CONVERSATION:TURN."""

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

    @cached_property
    def marked(self) -> Marks:
        return read_marks(self.marks) if self.marks else {}

    def hits_in(self, row: Row) -> list[Hit]:
        """With the turns that the user has marked."""
        return with_marks(self.hits(row["messages"]), row, self.marked.get(row["id"], ()))

    def hits(self, messages: list[Message]) -> list[Hit]:
        if self.rule == "jaccard":
            return list(find_by_jaccard(messages, self.threshold))
        return find_loops(messages, self.kinds, self.threshold, self.ignored, self.sensing.model())


class FindsSites(FindsLoops):
    max_sites: int = Field(3, ge=1)
    """The most sites to take from one conversation. The worst are taken, or with --rule jaccard the first."""
    min_severity: float = Field(0, ge=0, le=1)
    """Take no site that is milder than this. Severity is about the share of the turn that is at fault."""

    def sites(self, row: Row) -> tuple[list[Hit], list[Hit]]:
        """The hits to take, worst first, and the rest. All that the user has marked are taken."""
        hits, marked = self.hits_in(row), self.marked.get(row["id"], ())
        hits.sort(key=lambda hit: (hit.turn not in marked, 0 if self.rule == "jaccard" else -hit.severity))
        taken = [hit for hit in hits if hit.severity >= self.min_severity][: max(self.max_sites, len(marked))]
        turns = {hit.turn for hit in taken}
        return taken, [hit for hit in hits if hit.turn not in turns]
