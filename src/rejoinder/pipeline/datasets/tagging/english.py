"""Common words and the weights of the score, which scripts/fit_score.py learns from public-domain novels."""

import json
from functools import cache
from pathlib import Path

WORDS = Path(__file__).with_name("common_words.txt")
WEIGHTS = Path(__file__).with_name("weights.json")  # of the words that show a reply
OPENINGS = Path(__file__).with_name("openings.json")  # of those that start a scene
TRAITS = Path(__file__).with_name("traits.json")  # of a conversation's traits


@cache
def common_words() -> dict[str, int]:
    """Each word with its rank, from 0 for the most frequent."""
    return {word: rank for rank, word in enumerate(WORDS.read_text(encoding="utf-8").split())}


@cache
def weights(path: Path = WEIGHTS) -> dict[str, float]:
    saved: dict[str, float] = json.loads(path.read_bytes())
    return saved
