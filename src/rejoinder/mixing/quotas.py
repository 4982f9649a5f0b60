"""The settings that say how many rows each label gets."""

from pathlib import Path

from pydantic import Field, NonNegativeInt

from rejoinder.engine.settings import Names
from rejoinder.engine.step import Settings
from rejoinder.errors import RejoinderError, choices
from rejoinder.formats.lexicon import read_lexicon
from rejoinder.mixing.candidates import Candidate
from rejoinder.mixing.draw import ALL


class Quotas(Settings):
    quota: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """The rows for one intent or topic, as in greeting=400."""
    take_all: Names = ()
    """Labels whose rows are all taken, as in gothic,crime,dreams."""
    lexicon: Path | None = None
    """The TOML file of your own intents and topics, so that one with no rows is reported too."""

    def _kinds(self, candidates: list[Candidate]) -> dict[str, str]:
        """Every label in the lexicon or on a row, and whether it is an intent or a topic."""
        intents = {label: "intent" for candidate in candidates for label in candidate.intents}
        topics = {label: "topic" for candidate in candidates for label in candidate.topics}
        return read_lexicon(self.lexicon).kinds | dict(sorted((intents | topics).items()))

    def _quotas(self, usual: dict[str, int]) -> dict[str, float]:
        """What is asked of every label, given what each gets when no setting names it."""
        for label in [*self.quota, *self.take_all]:
            if label not in usual:
                raise RejoinderError(f'No intent or topic is named "{label}". {choices(label, usual)}')
        return {**usual, **self.quota, **dict.fromkeys(self.take_all, ALL)}
