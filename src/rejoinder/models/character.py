"""Who the model is told to be."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from rejoinder.engine.settings import Settings
from rejoinder.formats.cards import Card, read_card
from rejoinder.rows.records import Message

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Named(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Text


class Character(Named):
    system: str = ""
    greeting: str = ""

    @classmethod
    def of(cls, card: Card) -> "Character":
        return Character(name=card.name, system=card.system_message(), greeting=card.greeting())

    def opening(self) -> list[Message]:
        parts = {"system": self.system.strip(), "assistant": self.greeting.strip()}
        return [{"role": role, "content": text} for role, text in parts.items() if text]


class CharacterSettings(Settings):
    system: str | None = None
    """A system message."""
    card: Path | None = None
    """A character card, JSON or PNG. Its text comes first in the system message."""

    def opening(self) -> list[Message]:
        """Without a greeting, since the user speaks first."""
        parts = [Character.of(read_card(self.card)).system if self.card else None, self.system]
        return Character(name="given", system="\n\n".join(filter(None, parts))).opening()
