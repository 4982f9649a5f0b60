"""A conversation made ready for a trainer: plain turns, each marked as learnt from or not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from rejoinder.records import Row, trained

MESSAGE_OVERHEAD = 16  # tokens that a chat template may put around a message
TEMPLATE_OVERHEAD = 64  # and before them all, such as a default system message


@dataclass(frozen=True)
class Turn:
    role: str
    content: str
    train: bool = False

    @property
    def message(self) -> Row:
        return {"role": self.role, "content": self.content}


Dialogue = list[Turn]


def dialogue(row: Row) -> Dialogue:
    """The row's turns up to the last that is learnt from. Empty if none is."""
    marked = zip(row["messages"], trained(row), strict=True)
    turns = [Turn(m["role"], m["content"], train) for m, train in marked if m["content"].strip()]
    while turns and not turns[-1].train:
        turns.pop()
    return turns


def alternating(turns: Dialogue, filler: str) -> Dialogue:
    """At most one system message, then user and assistant in turn, as strict templates demand.

    The user says `filler` before a greeting and between two assistant turns. Joining those
    instead would train on a loop along with its repair.
    """
    result: Dialogue = []
    for turn in turns:
        last = result[-1].role if result else "system"
        role = "user" if turn.role == "system" and last != "system" else turn.role
        if role == "assistant":
            result += [turn] if last == "user" else [Turn("user", filler), turn]
        elif result and role == last:
            result[-1] = Turn(role, f"{result[-1].content}\n\n{turn.content}")
        else:
            result.append(Turn(role, turn.content))
    return result


def prefixes(turns: Dialogue) -> Iterator[Dialogue]:
    """A dialogue for each turn that is learnt from, ending there and learnt from only there."""
    history = [Turn(turn.role, turn.content) for turn in turns]
    return ([*history[:n], turn] for n, turn in enumerate(turns) if turn.train)


def length(turns: Dialogue, count: Callable[[str], int]) -> int:
    return TEMPLATE_OVERHEAD + sum(count(turn.content) + MESSAGE_OVERHEAD for turn in turns)


def trimmed(turns: Dialogue, limit: int, count: Callable[[str], int]) -> Dialogue:
    """The card and the newest exchanges that fit. Empty if not even the last exchange does."""
    card = [turn for turn in turns[:1] if turn.role == "system"]
    rest = turns[len(card) :]
    room = limit - length(card, count)
    sizes = accumulate(count(turn.content) + MESSAGE_OVERHEAD for turn in reversed(rest))
    start = len(rest) - sum(size <= room for size in sizes)
    while 0 < start < len(rest) and rest[start].role != "user":
        start += 1
    return card + rest[start:] if start < len(rest) else []
