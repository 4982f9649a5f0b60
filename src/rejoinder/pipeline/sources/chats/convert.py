"""Chat logs in one layout."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from rejoinder.engine.step import RowStep
from rejoinder.formats.cards import Card, fill_names, read_card
from rejoinder.rows.records import Row


class Convert(RowStep):
    """Read chat logs in any layout as conversations, without their reasoning blocks.

    It reads data sets such as OpenAI's messages, ShareGPT and Alpaca, exports from ChatGPT, Claude,
    Open WebUI, role-play front ends, Discord and Telegram, and chats typed or rendered as text.
    """

    takes = "conversations"
    verbatim = True
    adds = ("card_tags",)

    card: Path | None = None
    """A character card, JSON or PNG, to put first in the system message."""
    user_name: str = "User"
    """What {{user}} stands for, when a card is attached."""

    @cached_property
    def _card(self) -> Card | None:
        return read_card(self.card) if self.card else None

    def apply(self, row: Row) -> Iterator[Row]:
        if card := self._card:
            name = card.nickname or card.name
            messages = [
                m | {"content": fill_names(m["content"], name, self.user_name)} for m in row["messages"]
            ]
            system = [card.system_message(self.user_name)]
            if messages[0]["role"] == "system":
                system.append(messages.pop(0)["content"])
            row["messages"] = [{"role": "system", "content": "\n\n".join(system)}, *messages]
            if card.tags:  # the screen will want them
                row["card_tags"] = list(card.tags)
        yield row
