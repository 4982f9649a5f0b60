"""All of a conversation's tags."""

from functools import lru_cache
from pathlib import Path

from rejoinder.engine.keys import content_digest
from rejoinder.pipeline.datasets.tagging.answering import answers
from rejoinder.pipeline.datasets.tagging.english import common_words, weights
from rejoinder.pipeline.datasets.tagging.intents import IntentFinder
from rejoinder.pipeline.datasets.tagging.lexicon import Lexicon, read_lexicon
from rejoinder.pipeline.datasets.tagging.oddities import OddityFinder
from rejoinder.pipeline.datasets.tagging.topics import TopicFinder
from rejoinder.pipeline.datasets.tagging.wording import Wording
from rejoinder.rows.records import Match, Row


class Tagger:
    def __init__(self, lexicon: Lexicon, window: int) -> None:
        self._intents = IntentFinder(lexicon, common_words())
        self._topics = TopicFinder(lexicon, common_words(), window)
        self._oddities = OddityFinder(lexicon, common_words())

    def matches(self, row: Row) -> list[Match]:
        """Each intent and topic that is found, with its turn and who says it."""
        return self._matches(row, *_spoken(row))

    def tagged(self, row: Row, matches: list[Match] | None = None) -> Row:
        """The row with its tags. Give `matches` for a row that was cut from one whose matches are known."""
        places, speeches = _spoken(row)
        messages = [row["messages"][n] for n in places]
        if matches is None:
            matches = self._matches(row, places, speeches)
        oddities, heavy = self._oddities.find(messages, speeches)
        answering, alone = answers(speeches, weights()), oddities.stands_alone
        parts = {"answers": answering, "stands_alone": alone, **oddities._asdict()}
        return row | {
            "score": round(answering * alone, 4),
            "score_parts": {name: round(part, 3) for name, part in parts.items()},
            "intents": list(dict.fromkeys([m["label"] for m in matches if m["kind"] == "intent"])),
            "topics": list(dict.fromkeys([m["label"] for m in matches if m["kind"] == "topic"])),
            "dialect": heavy,
            "matches": matches,
        }

    def _matches(self, row: Row, places: list[int], speeches: list[Wording]) -> list[Match]:
        found = [
            _match(row, label, "intent", places[turn], text)
            for turn, speech in enumerate(speeches)
            for label, text in self._intents.find(speech, turn).items()
        ]
        for one, other in self._topics.find(speeches):
            terms = f"{' '.join(one.words)}, {' '.join(other.words)}"
            match = _match(row, one.term.topic, "topic", places[one.turn], terms)
            found.append(match | {"last_turn": places[other.turn]})
        return found


def _spoken(row: Row) -> tuple[list[int], list[Wording]]:
    """The turns, and their places among the messages."""
    places = [n for n, message in enumerate(row["messages"]) if message["role"] in ("user", "assistant")]
    return places, [Wording.of(row["messages"][n]["content"]) for n in places]


def _match(row: Row, label: str, kind: str, turn: int, text: str) -> Match:
    message = row["messages"][turn]
    match: Match = {"label": label, "kind": kind, "turn": turn, "role": message["role"], "text": text}
    return match | {"name": message["name"]} if "name" in message else match


def shared_tagger(lexicon: Path | None, window: int) -> Tagger:
    """A step reaches its worker afresh with each piece, so each process keeps its tagger here."""
    return _built(lexicon, lexicon and content_digest(lexicon), window)


@lru_cache(maxsize=4)
def _built(lexicon: Path | None, _content: str | None, window: int) -> Tagger:
    return Tagger(read_lexicon(lexicon), window)
