"""Turns in the order that every chat template accepts."""

from collections.abc import Iterator
from itertools import dropwhile, groupby

from rejoinder.engine.step import RowStep
from rejoinder.records import Drop, Message, Row, trained, turns
from rejoinder.text.conversation import alternating


class Alternate(RowStep):
    """Make conversations alternate user and assistant, and end on the assistant.

    Neighbouring turns of one role are joined. Turns before the user's first, and after the
    assistant's last, are cut. An opening system message stays. Where some replies are not
    trained on, as in a repair, none is joined or cut: the user says "[Continue]" before it instead.
    """

    takes = "conversations"

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        spoken = [turn for turn in turns(row) if turn["content"].strip()]
        if sum(trained(row)) < sum(message["role"] == "assistant" for message in row["messages"]):
            spoken = alternating(spoken)
        opened = dropwhile(lambda turn: turn["role"] != "user", spoken)
        joined = [_join(list(run)) for _, run in groupby(opened, lambda turn: turn["role"])]
        if whole := joined[: len(joined) // 2 * 2]:
            system = [message for message in row["messages"][:1] if message["role"] == "system"]
            yield row | {"messages": [*system, *whole]}
        else:
            yield Drop(row["id"], "no_reply")


def _join(run: list[Message]) -> Message:
    joined = run[0].copy()
    joined["content"] = "\n\n".join(turn["content"] for turn in run)
    if "end" in run[-1]:
        joined["end"] = run[-1]["end"]
    return joined
