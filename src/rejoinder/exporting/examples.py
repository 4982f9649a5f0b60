"""What one row becomes in an export: the lines that a trainer reads."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rejoinder.exporting import dialogue
from rejoinder.exporting.dialogue import Dialogue, Turn
from rejoinder.exporting.layouts import Layout
from rejoinder.records import Drop, Row, text_of

Count = Callable[[str], int]  # the tokens in a text


@dataclass
class Examples:
    rows: list[Row]
    longest: int  # tokens
    pairs: list[Row] = field(default_factory=list)


def as_text(row: Row, count: Count) -> Examples | Drop:
    if not (text := text_of(row)).strip():
        return Drop(row["id"], "empty")
    line = {"id": row["id"], "source": row.get("source"), "text": text}
    return Examples([line], count(text) + dialogue.MESSAGE_OVERHEAD)


@dataclass(frozen=True)
class ChatWriter:
    layout: Layout
    last_turn_only: bool  # the trainer learns no other, so each turn that is to be learnt needs a row
    max_tokens: int | None
    filler: str
    pairs: bool

    def examples(self, row: Row, count: Count) -> Examples | Drop:
        if any(message["role"] == "tool" or "tool_calls" in message for message in row["messages"]):
            return Drop(row["id"], "tool_use")
        if not (turns := dialogue.dialogue(row)):
            return Drop(row["id"], "nothing_to_train")
        turns = dialogue.alternating(turns, self.filler) if self.layout.strict else turns
        fitted = [self._fit(one, count) for one in self._divided(turns, count)]
        if not all(fitted):
            return Drop(row["id"], "too_long")
        made = Examples(list(map(self.layout.row, fitted)), max(dialogue.length(f, count) for f in fitted))
        if self.pairs and (loop := _rejected(row)):
            self._add_pair(made, turns, loop, count)
        return made

    def _divided(self, turns: Dialogue, count: Count) -> list[Dialogue]:
        """Trimming alone would lose the oldest replies, so each gets a row where the layout can mark it."""
        too_long = self.max_tokens and dialogue.length(turns, count) > self.max_tokens
        divide = self.last_turn_only or (too_long and self.layout.marks_turns)
        return list(dialogue.prefixes(turns)) if divide else [turns]

    def _add_pair(self, made: Examples, turns: Dialogue, loop: Turn, count: Count) -> None:
        """Both replies follow one prompt, which must leave room for the longer."""
        *history, repair = turns
        longer = max(repair, loop, key=lambda turn: count(turn.content))
        if fitted := self._fit([*history, longer], count):
            made.pairs.append(self.layout.pair([*fitted[:-1], repair], loop))
            made.longest = max(made.longest, dialogue.length(fitted, count))

    def _fit(self, turns: Dialogue, count: Count) -> Dialogue:
        return dialogue.trimmed(turns, self.max_tokens, count) if self.max_tokens else turns


def _rejected(row: Row) -> Turn | None:
    match row.get("rejected"):
        case [*_, {"content": str(text)}] | {"content": str(text)} | {"value": str(text)} | str(text):
            return Turn("assistant", text) if text.strip() else None
    return None
