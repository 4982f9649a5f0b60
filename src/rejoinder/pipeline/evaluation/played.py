"""A battery's result: what was played, which can be scored again, and what was made of it."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from rejoinder.errors import RejoinderError
from rejoinder.formats.versions import check_version
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.models.model import Sampling
from rejoinder.pipeline.evaluation.episodes import Episode
from rejoinder.pipeline.evaluation.player import Transcript
from rejoinder.pipeline.evaluation.rates import Measured, mark_all
from rejoinder.rows.notes import Finding

FORMAT = 1


class Conditions(BaseModel):
    model: str
    fingerprint: str | None = None  # of a checkpoint's weights
    sampling: Sampling
    extra: dict[str, Any] = {}
    repeats: int = Field(ge=1)
    seed: int


class Played(BaseModel):
    settings: Conditions
    episodes: list[Episode]
    transcripts: list[Transcript]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not {one.episode for one in self.transcripts} <= {episode.name for episode in self.episodes}:
            raise ValueError("a transcript is of an episode that is not listed")
        return self

    @classmethod
    def read(cls, path: Path) -> "Played":
        try:
            saved = json.loads(path.read_bytes())
            check_version(path, saved["format"], FORMAT)
            return cls.model_validate(saved)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise RejoinderError(
                f"{path} is not a whole battery result. Give the file that `rejoinder battery -o` wrote."
            ) from None

    def measured(self, sense: SenseModel | None) -> list[Measured]:
        return mark_all(self.transcripts, self.episodes, sense)

    @property
    def answered_by(self) -> list[str]:
        return sorted({name for transcript in self.transcripts for name in transcript.answered_by})

    @property
    def unsent(self) -> list[str]:
        return sorted({name for transcript in self.transcripts for name in transcript.unsent})

    def doubts(self) -> Iterator[Finding]:
        """Why it may not speak for one model over whole episodes."""
        if len(self.answered_by) > 1 and not self.settings.fingerprint:  # weights may go by two names
            yield Finding(
                f"More than one model answered: {', '.join(self.answered_by)}.",
                "Name one exact model, and run the battery again.",
            )
        planned = len(self.episodes) * self.settings.repeats
        faults = Counter[str](one.fault for one in self.transcripts if one.fault)
        faults += Counter(unfinished=planned - len(self.transcripts))
        if faults:
            causes = ", ".join(f"{fault} {count}" for fault, count in faults.items())
            yield Finding(
                f"{faults.total()} of {planned} conversations were not played to the end ({causes}).",
                "Run again to finish just those, with --retry-failed if the model refused or overflowed.",
            )
