"""Where to start and end, so that a conversation's best stretches become rows."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from rejoinder.pipeline.datasets.polishing.scene import has_third_party
from rejoinder.pipeline.datasets.tagging.tagger import Tagger
from rejoinder.pipeline.datasets.tagging.traits import Look
from rejoinder.pipeline.datasets.tagging.worth import judged, opening_odds
from rejoinder.rows.records import Message
from rejoinder.text.sentences import unless_after
from rejoinder.text.words import words

Exchange = tuple[str, str]
LONGEST = 16  # turns
FEWEST_WORDS = 5  # of the reply in a single exchange
ECHO = 0.6  # the share of a reply's words that may stand in the turn before it
HOPED_SENSE = 0.74  # taken for a reply that has not been measured yet. Two in five have more
HOPELESS = -1.2  # no stretch recovers from an opening with such odds
SINGLE = 0.05  # by how much more a single exchange must pass the floor. They are plentiful, and teach least
SLACK = 0.15  # added to each margin, so that one long stretch wins over its best part
TRIMMING = 0.3  # what it costs, in odds, to leave out words that the reply may answer
BOUNDARY = re.compile(rf"[.!?]{unless_after('Mr', 'Mrs', 'Dr', 'St')} (?=[A-Z])|\n\n")
LINK = re.compile(r"(?:(?:And|But|So|Then|Well|Now|Besides|However|then|now),? )+(?=\w+ \w)")


class Cutting(NamedTuple):
    start: int
    looks: list[Look]
    score: float

    @property
    def exchanges(self) -> list[Exchange]:
        return _exchanges(self.looks)


class Cutter:
    """For one conversation, whose turns alternate between two people."""

    def __init__(
        self, turns: Sequence[Message], tagger: Tagger, may_start: Callable[[int], bool], may_name: bool
    ) -> None:
        self._tagger, self._may_start, self._may_name = tagger, may_start, may_name
        self._looks = tagger.looks(turns)

    def best(
        self, floor: float, senses: Mapping[Exchange, float], within: Cutting | None = None
    ) -> list[Cutting]:
        """The stretches, sharing no turn, that are worth most together. Each scores above the floor."""
        first, last = (within.start, within.start + len(within.looks)) if within else (0, len(self._looks))
        best: dict[int, tuple[float, list[Cutting]]] = {last: (0, []), last - 1: (0, [])}
        for start in range(last - 2, first - 1, -1):
            best[start] = best[start + 1]
            if within and (start - first) % 2:
                continue
            for stretch in self._from(start, last, senses):
                rest, later = best[start + len(stretch.looks)]
                margin = stretch.score - floor - self._handicap(stretch.looks)
                worth = (margin + SLACK) * (len(stretch.looks) - 1.5) + rest
                if margin >= 0 and worth > best[start][0]:
                    best[start] = worth, [stretch, *later]
        return best[first][1]

    def _handicap(self, looks: list[Look]) -> float:
        """A greeting that is returned is whole in one exchange, and scarce."""
        return SINGLE * (len(looks) == 2 and not self._tagger.intents(looks[0].speech, looks[1].speech))

    def _is_echo(self, said: Look, reply: Look) -> bool:
        """A greeting is rightly said back, with a word of one's own."""
        own, heard = (set(words(look.speech.text)) for look in (reply, said))
        greets = (
            said.has_intent and own - heard and "greeting" in self._tagger.intents(said.speech, reply.speech)
        )
        return len(own & heard) > ECHO * len(own) and not greets

    def _from(self, start: int, last: int, senses: Mapping[Exchange, float]) -> Iterator[Cutting]:
        if (opening := self._openings[start]) is None:
            return
        for end in range(start + 2, min(last, start + LONGEST) + 1, 2):
            looks = [opening, *self._looks[start + 1 : end]]
            if (
                self._is_echo(*looks[-2:])
                or has_third_party(looks)
                or (looks[-1].addresses and not self._may_name)
            ):
                return
            is_bare = len(looks) == 2 and looks[1].size < FEWEST_WORDS and not opening.has_intent
            if is_bare or looks[-1].message["content"].rstrip("\"' ").endswith("—"):
                continue
            sense = [senses.get(exchange, HOPED_SENSE) for exchange in _exchanges(looks)]
            yield Cutting(start, looks, judged(looks, sense).score)

    @cached_property
    def _openings(self) -> list[Look | None]:
        return [
            self._opening(look) if self._may_start(n) else None for n, look in enumerate(self._looks[:-1])
        ]

    def _opening(self, look: Look) -> Look | None:
        """A turn often ends one subject and raises the next. Its last words then make the better start."""
        odds = {look: opening_odds(look)}
        for text in _endings(look.message["content"]):
            (shorter,) = self._tagger.looks([look.message | {"content": text}])
            odds[shorter] = opening_odds(shorter) - TRIMMING
        best = max(odds, key=odds.__getitem__)
        return best if odds[best] > HOPELESS else None


def _endings(text: str) -> Iterator[str]:
    """Its last paragraph, or last sentences if they ask something, without a leading "And"."""
    asks = text.endswith("?")
    starts = [found.end() for found in BOUNDARY.finditer(text) if asks or found[0] == "\n\n"]
    for start in [0, *starts[-3:]]:
        link = LINK.match(text, start) if asks else None
        ending = text[link.end() if link else start :]
        if ending != text and ending.count(" ") >= 3 and ending.count('"') % 2 == 0:
            yield ending[0].upper() + ending[1:]


def _exchanges(looks: Sequence[Look]) -> list[Exchange]:
    texts = [look.message["content"] for look in looks]
    return list(zip(texts[::2], texts[1::2], strict=True))
