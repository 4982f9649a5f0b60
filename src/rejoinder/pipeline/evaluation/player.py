"""Play scripted conversations against an endpoint or a checkpoint."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NotRequired, TypedDict

from pydantic import BaseModel, Field

from rejoinder.engine.keys import digest
from rejoinder.engine.step import Step
from rejoinder.errors import RejoinderError
from rejoinder.measures.screening.screen import Screen
from rejoinder.models.jobs import Job
from rejoinder.models.model import BYTES_PER_TOKEN, ROOM_TO_REASON, Outcome, Reply, Request
from rejoinder.models.model_step import ModelStep
from rejoinder.models.sampling import SamplingSettings
from rejoinder.pipeline.evaluation.episodes import Episode
from rejoinder.rows.records import Drop, Message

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


class Play(TypedDict):
    """One time through an episode."""

    id: str
    episode: Episode
    repeat: int
    tags: NotRequired[dict[str, str]]


class Player(SamplingSettings, ModelStep):
    """A step that plays episodes."""

    takes = "nothing"

    max_tokens: int = Field(256, ge=1)
    """The most tokens in a reply."""
    turns: int | None = Field(None, ge=1)
    """Play only this many turns of each conversation."""
    seed: int = 0
    """Another seed gives other replies."""

    def stages(self) -> list[Step]:
        return [self]

    def screen(self, episodes: Iterable[Episode]) -> None:
        """A user's characters and scripts pass the same screen as rows do, before a model sees them."""
        screen = Screen(false_alarms=self.false_alarms)
        for episode in episodes:
            messages = [*episode.opening(), *(Message(role="user", content=text) for text in episode.turns)]
            if any(
                isinstance(item, Drop) for item in screen.apply({"id": episode.name, "messages": messages})
            ):
                raise RejoinderError(
                    f'"{episode.name}" holds an API key, or signs of sexual content involving minors. '
                    "If that is a false alarm, put its name in a file for --false-alarms."
                )

    def usual_calls(self, row: Play) -> int:
        return len(row["episode"].turns[: self.turns])

    def stand_in(self, request: Request) -> Reply:
        return Reply("." * round(self.max_tokens * BYTES_PER_TOKEN))

    def play(self, row: Play) -> Job[Transcript]:
        episode, repeat = row["episode"], row["repeat"]
        transcript = Transcript(episode=episode.name, repeat=repeat)
        sampling = self.sampling
        for number, text in enumerate(episode.turns[: self.turns]):
            # One seed for a whole conversation would make each turn's draws the same, and so invite loops.
            seed = int(digest(self.seed, episode.name, repeat, number)[:7], 16)
            messages: list[Message] = [*transcript.messages(episode), {"role": "user", "content": text}]
            reply = yield from self.respond(Request(messages, sampling, repeat, seed))
            if reply.outcome == "cut_off" and not reply.text and sampling == self.sampling:  # it thinks first
                sampling = replace(sampling, max_tokens=sampling.max_tokens + ROOM_TO_REASON)
                reply = yield from self.respond(Request(messages, sampling, repeat, seed))
            if not self.goes_on(reply):
                transcript.fault = reply.outcome
                break
            transcript.add(text, reply)
        return transcript

    def respond(self, request: Request) -> Job[Reply]:
        return (yield request)

    def goes_on(self, reply: Reply) -> bool:
        return reply.outcome in ("ok", "empty", "cut_off")
