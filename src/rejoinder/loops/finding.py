"""The settings that say what counts as a loop. Every step that looks for loops has them."""

import re
from typing import Literal

from pydantic import Field, field_validator

from rejoinder.engine.settings import Names
from rejoinder.engine.step import Settings
from rejoinder.errors import choices
from rejoinder.records import Message
from rejoinder.text.repetition.detector import DEFAULT_KINDS, KINDS, THRESHOLD, find_by_jaccard, find_loops
from rejoinder.text.repetition.turn import Hit


class FindsLoops(Settings):
    rule: Literal["default", "jaccard"] = "default"
    """"jaccard" is the published rule alone: a word set that overlaps an earlier assistant turn's."""
    kinds: Names = DEFAULT_KINDS
    """What the default rule looks for: retread, stutter, sentence, run, parrot, opener, closer."""
    threshold: float = Field(THRESHOLD, gt=0, lt=1)
    """The Jaccard similarity above which a turn is a retread."""
    ignore: tuple[re.Pattern[str], ...] = ()
    """A regular expression for text that your chats repeat by design. The default rule leaves it alone."""

    @field_validator("kinds")
    @classmethod
    def _known(cls, kinds: tuple[str, ...]) -> tuple[str, ...]:
        for kind in kinds or ("",):
            if kind not in KINDS:
                raise ValueError(f'no kind "{kind}". {choices(kind, KINDS)}')
        return kinds

    def hits(self, messages: list[Message]) -> list[Hit]:
        if self.rule == "jaccard":
            return list(find_by_jaccard(messages, self.threshold))
        return find_loops(messages, self.kinds, self.threshold, self.ignore)


class FindsSites(FindsLoops):
    max_sites: int = Field(3, ge=1)
    """The most sites to take from one conversation. The first are taken, since a loop begins there."""
