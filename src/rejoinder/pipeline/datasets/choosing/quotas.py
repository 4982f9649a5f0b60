"""The settings that say how many rows each label gets."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, NonNegativeInt

from rejoinder.engine.settings import Names, Settings
from rejoinder.pipeline.datasets.choosing.candidates import Candidate
from rejoinder.pipeline.datasets.choosing.draw import ALL
from rejoinder.pipeline.datasets.tagging.lexicon import check_labels, read_lexicon


class Quotas(Settings):
    quota: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """The rows for one intent or topic, as in greeting=400."""
    take_all: Names = ()
    """Labels whose rows are all taken, as in gothic,crime,dreams."""
    lexicon: Path | None = None
    """The TOML file of your own intents and topics, so that one with no rows is reported too."""

    def _check_labels(self, labels: Iterable[str], lexicons: Iterable[Path | None]) -> None:
        """Before any work. A lexicon that an earlier step will write cannot be read yet."""
        paths = {self.lexicon, *lexicons}
        named = [*labels, *self.quota, *self.take_all]
        if named and all(path is None or path.is_file() for path in paths):
            check_labels(named, {label for path in paths for label in read_lexicon(path).kinds})

    def _kinds(self, candidates: list[Candidate]) -> dict[str, str]:
        """Every label in the lexicon or on a row, and whether it is an intent or a topic."""
        intents = {label: "intent" for candidate in candidates for label in candidate.intents}
        topics = {label: "topic" for candidate in candidates for label in candidate.topics}
        return read_lexicon(self.lexicon).kinds | dict(sorted((intents | topics).items()))

    def _quotas(self, usual: dict[str, int]) -> dict[str, float]:
        """What is asked of every label, given what each gets when no setting names it."""
        check_labels([*self.quota, *self.take_all], usual)
        return {**usual, **self.quota, **dict.fromkeys(self.take_all, ALL)}
