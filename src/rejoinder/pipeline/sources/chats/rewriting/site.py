"""A conversation cut at a loop: what a draft must follow, and what it must be like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rejoinder.measures.repetition.by_design import demanded_phrases, without_fixtures
from rejoinder.measures.repetition.detector import History
from rejoinder.pipeline.sources.chats.rewriting.style import has_beats
from rejoinder.rows.records import Message
from rejoinder.text.passage import count_words, letters_per_word

USES_BEATS = 1 / 4  # of the assistant's turns; fewer are slips, and not the chat's style


@dataclass(frozen=True)
class Site:
    history: list[Message]
    replaced: Message
    ignored: Sequence[re.Pattern[str]] = ()  # what the user says that the chat repeats by design

    @cached_property
    def words(self) -> int:
        """The length to ask for: the replaced turn's, less any stutter that has swollen it."""
        text = self.replaced["content"]
        stutter = History(kinds=["stutter"]).check(text)
        swelling = sum(count_words(text[start:end]) for start, end in stutter.spans) if stutter else 0
        return max(1, count_words(text) - swelling)

    @cached_property
    def letters_per_word(self) -> float | None:
        return letters_per_word(self.replaced["content"])

    @cached_property
    def card(self) -> str:
        return "\n".join(message["content"] for message in self.history if message["role"] == "system")

    @cached_property
    def answers(self) -> str:
        """What the user said last."""
        return next((m["content"] for m in reversed(self.history) if m["role"] == "user"), "")

    @cached_property
    def uses_beats(self) -> bool:
        said = [m["content"] for m in [*self.history, self.replaced] if m["role"] == "assistant"]
        return sum(map(has_beats, said)) >= USES_BEATS * len(said)

    def spoken(self, text: str) -> str:
        """A reply with its status block and its standing phrases blanked out."""
        return without_fixtures(text, [*self.ignored, *demanded_phrases(self.card)])

    def length(self, words: int) -> str:
        """A length as the model is told it."""
        letters = f" ({round(words * self.letters_per_word)} characters)" if self.letters_per_word else ""
        return f"{words} words{letters}"
