"""Conversations as tokens. Training, chat and the battery all go through `Renderer.render`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import SURROGATE
from rejoinder.rows.conversation import trimmed
from rejoinder.rows.records import Message

# For models that come with no template of their own.
PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for message in messages %}"
    "{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' else '' }}{{ '\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}"
)


@dataclass
class Rendered:
    """Tokens, and whether each is learnt from."""

    ids: list[int]
    mask: list[bool]


class TooLong(RejoinderError):
    """The card and the last turns alone overflow the context."""


class Renderer:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        controls = {n: token.content for n, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._control_ids = set(controls)
        self._controls = re.compile("|".join(map(re.escape, controls.values())) or "(?!)")

    def render(self, history: Sequence[Message], reply: str | None = None) -> Rendered:
        """The prompt that asks for the next reply, and then that reply, if it is given.

        The prompt's tokens are the same either way, so a model is asked exactly as it was taught.
        """
        # A word's token holds the space before it. After "Assistant: " a model could only give rare tokens.
        prompt = self.text(history, asking=True).rstrip(" ")
        ids = self._encode(prompt)
        if reply is None:
            return Rendered(ids, [False] * len(ids))
        whole = self.text([*history, {"role": "assistant", "content": reply}], asking=False).rstrip()
        if not whole.startswith(prompt):  # some templates show a past turn otherwise than a new one
            whole = prompt + self._as_text(reply)
        joined = self._encode(whole)
        target = joined[len(ids) :] if joined[: len(ids)] == ids else self._encode(whole[len(prompt) :])
        if not target or target[-1] not in self._control_ids:
            target.append(self.tokenizer.eos_token_id)
        return Rendered(ids + target, [False] * len(ids) + [True] * len(target))

    def fit(
        self, history: Sequence[Message], limit: int, reply: str | None = None, keeping: str | None = None
    ) -> list[Message]:
        """The history without as few of its oldest turns as will bring it within `limit` tokens."""
        fitted = trimmed(history, limit, lambda kept: len(self.render(kept, reply).ids), keeping)
        if fitted is None:
            raise TooLong(f"The card and the last turn alone take more than the {limit:,} tokens that fit.")
        return fitted

    def examples(
        self, messages: Sequence[Message], trained: Sequence[bool], limit: int
    ) -> Iterator[Rendered | None]:
        """Sequences that hold each trained turn once, latest first, and None for a turn that cannot fit.

        That is one sequence, unless the conversation is too long or the template rewrites past turns.
        """
        targets = [n for n in range(1, len(messages)) if trained[n]]
        while targets:
            last = targets.pop()
            try:
                history = self.fit(messages[:last], limit, messages[last]["content"])
            except TooLong:
                yield None
                continue
            example, lost = self.render(history, messages[last]["content"]), last - len(history)
            while targets and (place := targets[-1] - lost) > 0 and history[place] is messages[targets[-1]]:
                earlier = self.render(history[:place], history[place]["content"])
                if example.ids[: len(earlier.ids)] != earlier.ids:
                    break
                example.mask[: len(earlier.mask)] = earlier.mask
                targets.pop()
            yield example

    def document(self, text: str) -> list[int]:
        start = [] if self.tokenizer.bos_token_id is None else [self.tokenizer.bos_token_id]
        return [*start, *self._encode(self._as_text(text)), self.tokenizer.eos_token_id]

    def stops(self, listed: int | list[int] | None) -> set[int]:
        """The tokens that end a reply: those that the model lists, and the one that training teaches."""
        others = [listed] if isinstance(listed, int) else listed or []
        return {self.end_of_turn, self.tokenizer.eos_token_id, *others}

    @property
    def end_of_turn(self) -> int:
        return self.render([{"role": "user", "content": "Well?"}], "Yes.").ids[-1]

    def text(self, messages: Sequence[Message], asking: bool) -> str:
        plain = [{"role": m["role"], "content": self._as_text(m["content"])} for m in messages]
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    plain, tokenize=False, add_generation_prompt=asking, enable_thinking=False
                )
            )
        except TemplateError as error:
            raise RejoinderError(
                f"The model's chat template refuses this conversation: {str(error).rstrip('.')}. "
                "`rejoinder alternate` makes turns alternate."
            ) from None

    def _as_text(self, text: str) -> str:
        """A control token that someone typed stays text: a zero-width space breaks it up."""
        text = SURROGATE.sub("\ufffd", text)
        return self._controls.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))
