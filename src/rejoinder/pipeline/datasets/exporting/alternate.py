"""Turns in the order that every chat template accepts."""

from collections.abc import Iterator

from rejoinder.engine.step import RowStep
from rejoinder.rows.conversation import exchanges
from rejoinder.rows.matches import rearranged
from rejoinder.rows.records import Drop, Row


class Alternate(RowStep):
    """Make conversations alternate user and assistant, and end on the assistant.

    Neighbouring turns of one role are joined. Turns before the user's first, and after the
    assistant's last, are cut, with any label that only they earned. An opening system message stays.
    Where some replies are not trained on, as in a repair, none is joined or cut: the user says
    "[Continue]" before it instead.
    """

    takes = "conversations"

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        messages, places = exchanges(row)
        yield rearranged(row, messages, places) if places else Drop(row["id"], "no_reply")
