"""Sampling, as the settings of a step or a command."""

from pydantic import Field

from rejoinder.engine.settings import Settings
from rejoinder.models.model import Sampling


class SamplingSettings(Settings):
    temperature: float = Field(Sampling.temperature, ge=0)
    """Cooler sampling removes character. 0 always takes the likeliest token."""
    top_k: int = Field(Sampling.top_k, ge=0)
    """Draw from this many of the likeliest tokens. 0 sets no limit."""
    top_p: float = Field(Sampling.top_p, gt=0, le=1)
    """Draw from the likeliest tokens that together have this probability."""
    max_tokens: int = Field(Sampling.max_tokens, ge=1)
    """The most new tokens in a reply."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_k, self.top_p, self.max_tokens)
