"""What is asked of a model, and what comes back, whether from an endpoint or a checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from rejoinder.rows.records import Message

# Only "ok" is an answer. "cut_off" keeps the text that there was room for.
Outcome: TypeAlias = Literal["ok", "empty", "cut_off", "refused", "overflow", "failed"]

BYTES_PER_TOKEN = 3.5  # English prose takes about 4, so estimates err on the high side
TOKENS_PER_MESSAGE = 5
ROOM_TO_REASON = 4096  # further tokens, for a model that spent its own on thinking


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.8
    top_k: int = 100  # 0: no limit
    top_p: float = 1.0
    max_tokens: int = 120


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False  # the server did not count them

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True)
class Token:
    """One token of a reply, with the log probabilities of the likeliest tokens in its place."""

    text: str
    top: dict[str, float]


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning
    outcome: Outcome = "ok"
    model: str = ""  # the one that really answered
    usage: Usage = Usage()
    logprobs: tuple[Token, ...] = ()
    error: str = ""  # what the server said, if it gave no text
    unsent: tuple[str, ...] = ()  # sampling settings that the server does not take


@dataclass(frozen=True)
class Request:
    """One call. Equal requests get the same reply from the journal, so number any repeats."""

    messages: Sequence[Message]
    sampling: Sampling
    repeat: int = 0
    seed: int | None = None
    logprobs: bool = False  # wanted, where the server gives them
    choices: tuple[str, ...] = ()  # the only replies wanted, where the server can enforce that

    @property
    def chat(self) -> list[dict[str, str]]:
        """All that the model is sent of the messages."""
        return [{"role": message["role"], "content": message["content"]} for message in self.messages]

    @property
    def most_usage(self) -> Usage:
        """An estimate of its prompt, and the longest reply that it allows."""
        prompt = sum(estimate_tokens(message["content"]) + TOKENS_PER_MESSAGE for message in self.messages)
        return Usage(prompt, self.sampling.max_tokens, estimated=True)


class Model(Protocol):
    identity: str  # tells its replies from other models' in the journal
    batched: bool  # whether it wants many requests in one call, or one each from many threads

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        """A reply to each. A fault that no other request would escape raises RejoinderError."""

    def stop(self) -> None:
        """Send nothing more. Calls in flight may finish."""


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)
