"""Who the model is told to be."""

from pathlib import Path

from rejoinder.engine.step import Settings
from rejoinder.formats.cards import read_card
from rejoinder.rows.records import Message


class CharacterSettings(Settings):
    system: str | None = None
    """A system message."""
    card: Path | None = None
    """A character card, JSON or PNG. Its text comes first in the system message."""

    def opening(self) -> list[Message]:
        parts = [read_card(self.card).system_message() if self.card else None, self.system]
        return [{"role": "system", "content": "\n\n".join(filter(None, parts))}] if any(parts) else []
