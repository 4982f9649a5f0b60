"""What one row becomes in an export: the lines that a trainer reads."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rejoinder.pipeline.datasets.exporting.layouts import Dialogue, Layout
from rejoinder.rows.conversation import alternating, learnable, rejected_text, repeated_text, trimmed
from rejoinder.rows.records import Drop, Json, Message, Row, text_of, trained

Count = Callable[[str], int]  # the tokens in a text

MESSAGE_OVERHEAD = 16  # tokens that a chat template may put around a message
TEMPLATE_OVERHEAD = 64  # and before them all, such as a default system message


@dataclass
class Examples:
    rows: list[Json]
    longest: int  # tokens
    pairs: list[Json] = field(default_factory=list)
    lost_pair: bool = False


def as_text(row: Row, count: Count, columns: Mapping[str, Any]) -> Examples | Drop:
    """Every line has the same columns, since `datasets` would refuse the file otherwise."""
    if not (text := text_of(row | {"messages": learnable(row)} if "messages" in row else row)).strip():
        return Drop(row["id"], "empty")
    line: Json = {"id": row["id"], "source": row.get("source"), "text": text}
    line |= {
        name: value if type(value := row.get(name)) is type(blank) else blank
        for name, blank in columns.items()
    }
    return Examples([line], count(text) + MESSAGE_OVERHEAD)


def dialogue(row: Row) -> Dialogue:
    """The row's turns up to the last that is learnt from. Empty if none is."""
    marked = zip(row["messages"], trained(row), strict=True)
    turns: Dialogue = [message | {"train": train} for message, train in marked if message["content"].strip()]
    while turns and not turns[-1]["train"]:
        turns.pop()
    return turns


def _prefixes(turns: Dialogue) -> Iterator[Dialogue]:
    """A dialogue for each turn that is learnt from, ending there and learnt from only there."""
    history = [Message(role=turn["role"], content=turn["content"]) for turn in turns]
    return ([*history[:n], turn] for n, turn in enumerate(turns) if turn.get("train"))


@dataclass(frozen=True)
class ChatWriter:
    layout: Layout
    last_turn_only: bool  # the trainer learns no other, so each turn that is to be learnt needs a row
    max_tokens: int | None
    filler: str
    pairs: bool
    count: Count

    def examples(self, row: Row) -> Examples | Drop:
        if any(message["role"] == "tool" or "tool_calls" in message for message in row["messages"]):
            return Drop(row["id"], "tool_use")
        if not (turns := dialogue(row)):
            return Drop(row["id"], "nothing_to_train")
        turns = alternating(turns, self.filler) if self.layout.strict else turns
        shown = turns if self.layout.marks_turns else learnable(row | {"messages": turns})
        fitted = list(map(self._fit, self._divided(shown)))
        if not all(fitted):
            return Drop(row["id"], "too_long")
        made = Examples(list(map(self.layout.row, fitted)), max(map(self.length, fitted)))
        if self.pairs and (loop := rejected_text(row)) and loop.strip():
            self._add_pair(made, turns, {"role": "assistant", "content": loop}, repeated_text(row))
        return made

    def _divided(self, turns: Dialogue) -> list[Dialogue]:
        """Trimming alone would lose the oldest replies, so each gets a row where the layout can mark it."""
        too_long = self.max_tokens and self.length(turns) > self.max_tokens
        divide = self.last_turn_only or (too_long and self.layout.marks_turns)
        return list(_prefixes(turns)) if divide else [turns]

    def _add_pair(self, made: Examples, turns: Dialogue, loop: Message, repeated: str | None) -> None:
        """Both replies follow one prompt, which leaves room for the longer and holds what was repeated."""
        *history, repair = turns
        longer = max(repair, loop, key=lambda turn: self.count(turn["content"]))
        made.lost_pair = not (fitted := self._fit([*history, longer], repeated))
        if fitted:
            made.pairs.append(self.layout.pair([*fitted[:-1], repair], loop))
            made.longest = max(made.longest, self.length(fitted))

    def _fit(self, turns: Dialogue, keeping: str | None = None) -> Dialogue:
        """Empty if not even the last exchange fits."""
        return (trimmed(turns, self.max_tokens, self.length, keeping) or []) if self.max_tokens else turns

    def length(self, turns: Dialogue) -> int:
        return TEMPLATE_OVERHEAD + sum(self.count(turn["content"]) + MESSAGE_OVERHEAD for turn in turns)
