"""Tell language from noise, in any language, by what a model's own replies have in common."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from rejoinder.text.passage import Passage

COMMON = 200  # so many of the commonest words make up about half of any prose
LEAST_COMMON_SHARE = 0.08
LEAST_LETTER_SHARE = 0.5
SHORT = 10  # words: a shorter reply may well have no common one
ENOUGH = 1500  # words in all, below which nothing can be told of their order
LONGEST_WORD = 40


class NoiseDetector:
    """Built from the replies of each conversation. Fluent nonsense is beyond it."""

    def __init__(self, conversations: Sequence[Sequence[str]]) -> None:
        said = [[Passage(text) for text in texts] for texts in conversations]
        uses = Counter(unit for texts in said for text in texts for unit in dict.fromkeys(text.units))
        self._common = {unit for unit, count in uses.most_common(COMMON) if count > 1}
        self._enough = sum(text.length for texts in said for text in texts) >= ENOUGH
        self._ordered = _has_word_order([[unit for text in texts for unit in text.units] for texts in said])

    def is_garbled(self, text: str) -> bool:
        passage = Passage(text)
        units, visible = passage.units, len("".join(text.split()))
        letters = sum(len(unit) for unit in units if not unit.isdigit() and len(unit) <= LONGEST_WORD)
        if visible >= 20 and letters < LEAST_LETTER_SHARE * visible:
            return True
        if not units or not self._enough:
            return False
        common = sum(unit in self._common for unit in units) / len(units)
        return not self._ordered or (passage.length >= SHORT and common < LEAST_COMMON_SHARE)


def _has_word_order(conversations: list[list[str]]) -> bool:
    """In language, runs of three words recur far more often than they do once the words are shuffled."""
    # A run counts once in a conversation, and so do its words, or a loop would flood the shuffled text.
    runs = [_runs(units) for units in conversations]
    pool = [run[0] for distinct in runs for run in distinct]
    random.Random(0).shuffle(pool)
    dealt = iter(pool)
    shuffled = (_runs([next(dealt) for _ in distinct]) for distinct in runs)
    return _coincidences(runs) > 2 * _coincidences(shuffled) + 5


def _runs(units: list[str]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(zip(units, units[1:], units[2:], strict=False)))


def _coincidences(conversations: Iterable[list[tuple[str, ...]]]) -> int:
    counts = Counter(run for runs in conversations for run in runs)
    return sum(count * (count - 1) // 2 for count in counts.values())
