"""Replies from a model on this machine. It is loaded on first use."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rejoinder.engine.result import FILES
from rejoinder.models.model import Outcome, Reply, Sampling, Usage
from rejoinder.models.pretrained import (
    context_of,
    device,
    has_fast_bf16,
    is_stored_in_bf16,
    load_model,
    load_tokenizer,
    weights_fingerprint,
)
from rejoinder.models.rendering import Renderer, TooLong
from rejoinder.rows.records import Message
from rejoinder.text.reasoning import strip_reasoning

if TYPE_CHECKING:
    from rejoinder.models.decoding import Decoder

BATCH_ROWS, BATCH_TOKENS = 36, 30_000  # the tokens bound the memory that a batch takes


class Checkpoint:
    """A Hugging Face folder or hub name. A conversation that outgrows its context loses its oldest turns."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)

    @cached_property
    def fingerprint(self) -> str:
        return weights_fingerprint(self.name)

    @cached_property
    def label(self) -> str:
        """As the user gave it, but without this machine's folders. An earlier step's has only its weights."""
        path = Path(self.name)
        if not path.is_absolute():
            return self.name
        return self.fingerprint[:12] if path.name == FILES else path.name

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(load_tokenizer(self.name))

    @cached_property
    def context(self) -> int:
        return context_of(self.name)

    def visible(self, messages: Sequence[Message], sampling: Sampling) -> list[Message]:
        """The messages that the model will see, once there is room for its reply."""
        try:
            return self.renderer.fit(messages, self.context - min(sampling.max_tokens, self.context // 2))
        except TooLong:  # a short reply may fit yet
            return self.renderer.fit(messages, self.context - 1)

    def generate(
        self, conversations: Sequence[Sequence[Message]], sampling: Sampling, seeds: Sequence[int]
    ) -> list[Reply]:
        """The next reply in each conversation, drawn with its own seed."""
        prompts, replies = {}, {}
        for n, messages in enumerate(conversations):
            try:
                prompts[n] = self._prompt(messages, sampling)
            except TooLong as error:
                replies[n] = Reply("", "overflow", error=str(error))
        for batch in _batches(prompts, sampling.max_tokens):
            said: list[list[int]] = [[] for _ in batch]
            for row, token in self._decoder.tokens(
                [prompts[n] for n in batch], sampling, [seeds[n] for n in batch]
            ):
                said[row].append(token)
            replies |= {n: self._reply(prompts[n], tokens) for n, tokens in zip(batch, said, strict=True)}
        return [replies[n] for n in range(len(conversations))]

    def stream(self, messages: Sequence[Message], sampling: Sampling, seed: int) -> Iterator[str]:
        """The next reply, a piece at a time."""
        tokens, shown = [], 0
        for _, token in self._decoder.tokens([self._prompt(messages, sampling)], sampling, [seed]):
            tokens.append(token)
            text = self._text(tokens).rstrip("\ufffd")  # a character may span several tokens
            yield text[shown:]
            shown = max(shown, len(text))

    @cached_property
    def _decoder(self) -> "Decoder":
        bf16 = has_fast_bf16() and is_stored_in_bf16(self.name)
        model = load_model(self.name, bf16, place="auto" if device() == "cuda" else None)
        from rejoinder.models.decoding import Decoder  # it imports torch

        return Decoder(model, self.renderer.stops(model.generation_config.eos_token_id), self.context)

    def _prompt(self, messages: Sequence[Message], sampling: Sampling) -> list[int]:
        return self.renderer.render(self.visible(messages, sampling)).ids

    def _text(self, tokens: list[int]) -> str:
        return str(self.renderer.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _reply(self, prompt: list[int], tokens: list[int]) -> Reply:
        text = strip_reasoning(self._text(tokens))
        outcome: Outcome = "cut_off" if tokens[-1] not in self._decoder.stops else "ok" if text else "empty"
        return Reply(text, outcome, usage=Usage(len(prompt), len(tokens)))


def _batches(prompts: dict[int, list[int]], max_tokens: int) -> Iterator[list[int]]:
    """Prompts of like length go together, so that little is padding."""
    waiting = sorted(prompts, key=lambda n: -len(prompts[n]))
    while waiting:
        count = max(1, min(BATCH_ROWS, BATCH_TOKENS // (len(prompts[waiting[0]]) + max_tokens)))
        yield waiting[:count]
        del waiting[:count]
