"""Conversations as running text."""

from collections.abc import Iterator

from rejoinder.engine.step import RowStep
from rejoinder.rows.conversation import learnable
from rejoinder.rows.records import Drop, Row, turns, with_tags, without


class Flatten(RowStep):
    """Write conversations as plain text, for pretraining or annealing.

    Each turn is a paragraph in quotation marks, as a novel would print it. The `form` is "exchanges".
    A reply that is not to be learnt, such as a repair's loop, is left out with what it answers.
    """

    takes = "conversations"
    gives = "documents"
    adds = ("form",)

    def has_tagged(self, row: Row) -> bool:
        return row.get("form") in ("prose", "play", "ocr")

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        said = (turn["content"].strip() for turn in turns(row | {"messages": learnable(row)}))
        if speeches := [_quoted(text) for text in said if text]:
            text = with_tags(without(row, "messages", "matches", "rejected"), content="\n\n".join(speeches))
            yield text | {"title": row.get("title", ""), "form": "exchanges"}
        else:
            yield Drop(row["id"], "empty")


def _quoted(speech: str) -> str:
    """A speech opens again at each paragraph and closes once, and what it quotes takes single marks."""
    inner = speech.replace("“", "‘").replace("”", "’").replace('"', "'")
    return "“" + inner.replace("\n\n", "\n\n“") + "”"
