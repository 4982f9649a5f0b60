"""Common words and the weights of the score, which scripts/fit_score.py learns from public-domain novels."""

import json
from functools import cache
from pathlib import Path

WORDS = Path(__file__).with_name("common_words.txt")
WEIGHTS = Path(__file__).with_name("weights.json")


@cache
def common_words() -> dict[str, int]:
    """Each word with its rank, from 0 for the most frequent."""
    return {word: rank for rank, word in enumerate(WORDS.read_text(encoding="utf-8").split())}


@cache
def weights() -> dict[str, float]:
    saved: dict[str, float] = json.loads(WEIGHTS.read_bytes())
    return saved
