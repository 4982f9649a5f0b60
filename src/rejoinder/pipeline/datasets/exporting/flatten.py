"""Conversations as running text."""

from collections.abc import Iterator

from rejoinder.engine.step import RowStep
from rejoinder.rows.records import Drop, Row, turns


class Flatten(RowStep):
    """Write conversations as plain text, for pretraining or annealing.

    Each turn is a paragraph in quotation marks, as a novel would print it. The `form` is "exchanges".
    """

    takes = "conversations"
    gives = "documents"
    adds = ("form",)

    def apply(self, row: Row) -> Iterator[Row | Drop]:
        speeches = [_quoted(turn["content"].strip()) for turn in turns(row) if turn["content"].strip()]
        if not speeches:
            yield Drop(row["id"], "empty")
            return
        tags = {key: value for key, value in row.items() if key not in ("messages", "matches")}
        yield tags | {"title": "", "content": "\n\n".join(speeches), "form": "exchanges"}


def _quoted(speech: str) -> str:
    """A speech opens again at each paragraph and closes once, and what it quotes takes single marks."""
    inner = speech.replace("“", "‘").replace("”", "’").replace('"', "'")
    return "“" + inner.replace("\n\n", "\n\n“") + "”"
