"""All of a conversation's tags."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from rejoinder.engine.keys import content_digest
from rejoinder.pipeline.datasets.tagging.answering import by_words
from rejoinder.pipeline.datasets.tagging.english import common_words
from rejoinder.pipeline.datasets.tagging.intents import IntentFinder
from rejoinder.pipeline.datasets.tagging.lexicon import Lexicon, read_lexicon
from rejoinder.pipeline.datasets.tagging.oddities import OddityFinder
from rejoinder.pipeline.datasets.tagging.topics import TopicFinder
from rejoinder.pipeline.datasets.tagging.traits import Look
from rejoinder.pipeline.datasets.tagging.wording import Wording
from rejoinder.pipeline.datasets.tagging.worth import judged
from rejoinder.rows.records import Match, Message, Row

WINDOW = 40
UNREAD = "other_language"  # a part of the score where the encoder could read no reply


class Tagger:
    def __init__(self, lexicon: Lexicon, window: int) -> None:
        self._intents = IntentFinder(lexicon, common_words())
        self._topics = TopicFinder(lexicon, common_words(), window)
        self._oddities = OddityFinder(lexicon, common_words())

    def matches(self, row: Row) -> list[Match]:
        """Each intent and topic that is found, with its turn and who says it."""
        places = _places(row)
        return self._matches(row, places, [Wording.of(row["messages"][n]["content"]) for n in places])

    def intents(self, speech: Wording, reply: Wording, turn: int = 0) -> dict[str, str]:
        """Those that the reply takes up, each with the words that show it."""
        found = self._intents.find(speech, turn)
        return {label: text for label, text in found.items() if self._intents.is_taken_up(label, reply)}

    def looks(self, turns: Sequence[Message]) -> list[Look]:
        speeches = [Wording.of(turn["content"]) for turn in turns]
        return [
            Look(turn, before, speech, self._oddities.count(speech), bool(self._intents.find(speech, 0)))
            for turn, before, speech in zip(turns, [None, *turns], speeches, strict=False)
        ]

    def tagged(
        self, row: Row, senses: Mapping[int, float | None] | None = None, matches: list[Match] | None = None
    ) -> Row:
        """The row with its tags, given the encoder's `senses` of its `replies`, if there are any.

        Give `matches` for a row that was cut from one whose matches are known.
        """
        places = _places(row)
        messages = [row["messages"][n] for n in places]
        looks = self.looks(messages)
        speeches = [look.speech for look in looks]
        if matches is None:
            matches = self._matches(row, places, speeches)
        oddities, heavy = self._oddities.find(messages, speeches)
        known = {n: sense for n, sense in (senses or {}).items() if sense is not None}
        worth = judged(looks, [known[n] if n in known else by_words(*one) for n, one in replies(row).items()])
        tags = row | {
            "score": round(worth.score, 4),
            "score_parts": {
                name: round(part, 3) for name, part in (worth._asdict() | oddities._asdict()).items()
            },
            "intents": list(dict.fromkeys([m["label"] for m in matches if m["kind"] == "intent"])),
            "topics": list(dict.fromkeys([m["label"] for m in matches if m["kind"] == "topic"])),
            "dialect": heavy,
            "matches": matches,
        }
        if senses and not known:
            tags["score_parts"][UNREAD] = 1
        if senses is not None:
            tags = tags | {"sense": round(fmean(known.values()), 4)} if known else tags
            tags["messages"] = [
                m | {"sense": known[n]} if n in known else m for n, m in enumerate(row["messages"])
            ]
        return tags

    def _matches(self, row: Row, places: list[int], speeches: list[Wording]) -> list[Match]:
        found = [
            _match(row, label, "intent", places[turn], text)
            for turn, (speech, reply) in enumerate(pairwise([*speeches, Wording.of("")]))
            for label, text in self.intents(speech, reply, turn).items()
        ]
        for one, other in self._topics.find(speeches):
            terms = f"{' '.join(one.words)}, {' '.join(other.words)}"
            match = _match(row, one.term.topic, "topic", places[one.turn], terms)
            found.append(match | {"last_turn": places[other.turn]})
        return found


def replies(row: Row) -> dict[int, tuple[str, str]]:
    """What the user last said and the assistant's reply, by that reply's place among the messages."""
    found, said = {}, None
    for n, message in enumerate(row["messages"]):
        if message["role"] == "user":
            said = message["content"]
        elif message["role"] == "assistant" and said is not None and message["content"].strip():
            found[n] = said, message["content"]
    return found


def _places(row: Row) -> list[int]:
    """Of the turns, among the messages."""
    return [n for n, message in enumerate(row["messages"]) if message["role"] in ("user", "assistant")]


def _match(row: Row, label: str, kind: str, turn: int, text: str) -> Match:
    message = row["messages"][turn]
    match: Match = {"label": label, "kind": kind, "turn": turn, "role": message["role"], "text": text}
    return match | {"name": message["name"]} if "name" in message else match


def shared_tagger(lexicon: Path | None, window: int = WINDOW) -> Tagger:
    """A step reaches its worker afresh with each piece, so each process keeps its tagger here."""
    return _built(lexicon, lexicon and content_digest(lexicon), window)


@lru_cache(maxsize=4)
def _built(lexicon: Path | None, _content: str | None, window: int) -> Tagger:
    return Tagger(read_lexicon(lexicon), window)
