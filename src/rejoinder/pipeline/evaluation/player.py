"""Play scripted conversations against an endpoint or a checkpoint."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, model_validator

from rejoinder.engine.keys import digest
from rejoinder.engine.settings import Pretrained
from rejoinder.engine.step import Step
from rejoinder.errors import RejoinderError
from rejoinder.measures.screening.screen import Screen, Screened
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.jobs import Job
from rejoinder.models.local import Local
from rejoinder.models.model import BYTES_PER_TOKEN, Model, Outcome, Reply, Request
from rejoinder.models.model_step import ModelStep
from rejoinder.models.sampling import SamplingSettings
from rejoinder.pipeline.evaluation.episodes import Episode
from rejoinder.rows.records import Drop, Message, Row

SILENCE = "…"  # stands for an empty reply in later prompts, since some servers reject an empty message


class Exchange(BaseModel):
    user: str
    reply: str
    outcome: Outcome = "ok"
    prompt_tokens: int | None = None  # if the server counted them


class Transcript(BaseModel):
    episode: str
    repeat: int
    turns: list[Exchange] = []
    fault: Outcome | None = None  # why it ended early
    answered_by: list[str] = []
    unsent: list[str] = []  # sampling settings that the server did not take

    def messages(self, episode: Episode) -> list[Message]:
        messages = episode.opening()
        for turn in self.turns:
            messages.append({"role": "user", "content": turn.user})
            messages.append({"role": "assistant", "content": turn.reply or SILENCE})
        return messages

    def add(self, user: str, reply: Reply) -> None:
        counted = None if reply.usage.estimated else reply.usage.input_tokens
        self.turns.append(Exchange(user=user, reply=reply.text, outcome=reply.outcome, prompt_tokens=counted))
        self.answered_by = sorted({*self.answered_by, reply.model} - {""})
        self.unsent = sorted({*self.unsent, *reply.unsent})


class Player(SamplingSettings, ModelStep, Screened):
    """A step that plays episodes. The rows that it asks about hold an `episode` and a `repeat` number."""

    takes = "nothing"
    one_to_one = False

    checkpoint: Pretrained | None = None
    """A model to run on this machine, in the place of --endpoint and --model."""
    max_tokens: int = Field(256, ge=1)
    """The most tokens in a reply."""
    turns: int | None = Field(None, ge=1)
    """Play only this many turns of each conversation."""
    seed: int = 0
    """Another seed gives other replies."""

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if self.checkpoint and (self.endpoint or self.model or self.extra):
            raise ValueError("--checkpoint takes the place of --endpoint, --model and --extra. Give one kind")
        return self

    @cached_property
    def model_name(self) -> str:
        """It names no folder of this machine, though a local server may be asked for one."""
        name = Checkpoint(self.checkpoint).label if self.checkpoint else str(self.model)
        return Path(name).name if Path(name).is_absolute() else name

    def stages(self) -> list[Step]:
        return [self]

    def screen(self, episodes: Iterable[Episode]) -> None:
        """A user's characters and scripts pass the same screen as rows do, before a model sees them."""
        screen = Screen(false_alarms=self.false_alarms)
        for episode in episodes:
            messages = [*episode.opening(), *({"role": "user", "content": text} for text in episode.turns)]
            if any(
                isinstance(item, Drop) for item in screen.apply({"id": episode.name, "messages": messages})
            ):
                raise RejoinderError(
                    f'"{episode.name}" holds an API key, or signs of sexual content involving minors. '
                    "If that is a false alarm, put its name in a file for --false-alarms."
                )

    def needs_endpoint(self) -> bool:
        return not self.checkpoint

    def connect(self) -> Model:
        return Local(Checkpoint(self.checkpoint), self.model_name) if self.checkpoint else super().connect()

    def usual_calls(self, row: Row) -> int:
        return len(row["episode"].turns[: self.turns])

    def stand_in(self, request: Request) -> Reply:
        return Reply("." * round(self.max_tokens * BYTES_PER_TOKEN))

    def play(self, row: Row) -> Job[Transcript]:
        episode, repeat = row["episode"], row["repeat"]
        transcript = Transcript(episode=episode.name, repeat=repeat)
        for number, text in enumerate(episode.turns[: self.turns]):
            # One seed for a whole conversation would make each turn's draws the same, and so invite loops.
            seed = int(digest(self.seed, episode.name, repeat, number)[:7], 16)
            messages: list[Message] = [*transcript.messages(episode), {"role": "user", "content": text}]
            reply = yield from self.respond(Request(messages, self.sampling, repeat, seed))
            if not self.goes_on(reply):
                transcript.fault = reply.outcome
                break
            transcript.add(text, reply)
        return transcript

    def respond(self, request: Request) -> Job[Reply]:
        return (yield request)

    def goes_on(self, reply: Reply) -> bool:
        return reply.outcome in ("ok", "empty", "cut_off")
