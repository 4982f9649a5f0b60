"""The repetition battery."""

from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from rejoinder.engine.keys import digest
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.cards import read_card
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.models.character import Character
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, Episode, read_episodes
from rejoinder.pipeline.evaluation.played import Conditions, Played
from rejoinder.pipeline.evaluation.player import Play, Player, Transcript
from rejoinder.pipeline.evaluation.scorecard import Scorecard
from rejoinder.pipeline.evaluation.verdict import LEAST_REPEATS, MAX_LOOP_RATE
from rejoinder.rows.notes import Finding, Note
from rejoinder.rows.records import Drop


class Battery(Player):
    """Test whether a model loops or rambles, with scripted episodes that tempt it to.

    It writes transcripts, settings, rates and a verdict as JSON, and the exit status is 0 only for a
    pass. Each run generates afresh, unless the last one was interrupted.
    """

    gives = "file"

    sensing: Sensing
    repeats: int = Field(LEAST_REPEATS, ge=1, le=1000)
    """Times to play each episode. Fewer than 6 can never pass."""
    episodes: tuple[Path, ...] = ()
    """TOML files of further [[episode]] tables."""
    built_in: bool = True
    """Play the built-in episodes."""
    card: Path | None = None
    """A character card, JSON or PNG, to play in every episode."""
    max_loop_rate: float = Field(MAX_LOOP_RATE, ge=0.001, lt=1)
    """The share of replies that may loop in a pass."""
    transcripts: Path | None = None
    """An earlier result, to score again without generating."""
    gate: bool = True
    """Make the exit status 1 unless the model passes."""

    @model_validator(mode="after")
    def _has_something_to_score(self) -> Self:
        if self.transcripts and (
            self.connection.endpoint or self.connection.checkpoint or self.episodes or self.card
        ):
            raise ValueError("--transcripts scores what was played. Give no model, episodes or card with it")
        if not self.built_in and not self.episodes:
            raise ValueError("Without the built-in episodes, give your own with --episodes")
        return self

    def needs_model(self) -> bool:
        return not self.transcripts

    def check(self, earlier: Sequence[Step]) -> None:
        if (model := self.sensing.model()) and not self.spending.dry_run:
            model.find()

    def run(self, rows: Rows, work: Work) -> Iterator[Note]:
        record = Played.read(self.transcripts) if self.transcripts else (yield from self._generate(work))
        if self.spending.dry_run and not self.transcripts:
            return
        card = Scorecard(record, self.max_loop_rate, self.sensing.model())
        (work.folder / "battery.json").write_text(card.as_json(), encoding="utf-8")
        yield from card.notes()
        for first in card.reasons[:1]:
            yield Finding(f"The verdict is {card.verdict}. {first.problem}", first.advice, fails=self.gate)
        yield from card.reasons[1:]

    def _generate(self, work: Work) -> Generator[Note, None, Played]:
        episodes, transcripts = self._episodes(), []
        self.screen(episodes)
        plays: list[Play] = [
            {"id": f"{episode.name}:{repeat}", "episode": episode, "repeat": repeat}
            for episode in episodes
            for repeat in range(self.repeats)
        ]
        name = digest([episode.model_dump() for episode in episodes], self.sampling, self.seed, self.repeats)
        for item in self.ask(self.play, plays, work, failed=lambda one: bool(one.fault), afresh=name):
            if isinstance(item, Transcript):
                transcripts.append(item)
            elif not isinstance(item, Drop):
                yield item
        settings = Conditions(
            model=self.connection.name,
            fingerprint=Checkpoint(local).fingerprint if (local := self.connection.checkpoint) else None,
            sampling=self.sampling,
            extra=self.connection.shown()["extra"],
            repeats=self.repeats,
            seed=self.seed,
        )
        return Played(settings=settings, episodes=episodes, transcripts=transcripts)

    def _episodes(self) -> list[Episode]:
        episodes = read_episodes([BUILT_IN / "episodes.toml"] * self.built_in + list(self.episodes))
        if self.card:
            character = Character.of(read_card(self.card))
            episodes = [episode.with_character(character) for episode in episodes]
        return [episode.model_copy(update={"turns": episode.turns[: self.turns]}) for episode in episodes]
