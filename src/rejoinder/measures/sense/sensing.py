"""The settings of any step that asks whether text makes sense."""

from functools import lru_cache
from pathlib import Path

from rejoinder.engine.settings import Pretrained, Settings
from rejoinder.measures.sense.sense_model import SenseModel


class Sensing(Settings):
    """The model of sense"""

    sense: bool = True
    """Use a small pretrained encoder, downloaded on first use. Without it, only words are compared."""
    encoder: Pretrained | None = None
    """A folder with a copy of the encoder, for a machine with no network."""

    def model(self) -> SenseModel | None:
        """None with --no-sense. Each process loads it once."""
        return _shared(self.encoder and Path(self.encoder).resolve()) if self.sense else None

    def check(self) -> None:
        """Find the encoder before any work, so that it is downloaded once and with a progress bar."""
        if model := self.model():
            model.find()


_shared = lru_cache(maxsize=2)(SenseModel)
