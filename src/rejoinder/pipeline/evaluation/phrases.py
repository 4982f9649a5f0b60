"""Stock phrases: what a model says whatever it is asked."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from pydantic import BaseModel

from rejoinder.pipeline.evaluation.episodes import Episode
from rejoinder.pipeline.evaluation.player import Transcript
from rejoinder.text.passage import Passage
from rejoinder.text.sentences import SENTENCE_BREAK
from rejoinder.text.words import words

SHORTEST, LONGEST = 4, 12  # words
LEAST_EPISODES = 3
LEAST_SHARE = 0.08  # of conversations: ordinary idioms, such as "at the same time", stay below this
SHOWN = 10

Gram = tuple[str, ...]
Users = set[tuple[str, int]]  # conversations, by episode and repeat


class Phrase(BaseModel):
    phrase: str
    episodes: int
    conversations: int


def stock_phrases(transcripts: Sequence[Transcript], episodes: Sequence[Episode]) -> list[Phrase]:
    """The runs of words that recur in several episodes, and that no script put in the model's mouth."""
    # Only a stock run can begin a longer one, which spares counting nearly all of the long runs.
    users = _stock(transcripts, _stock(transcripts, None))
    given = {
        gram for e in episodes for text in (e.system, e.greeting, *e.turns) for gram in _grams(text, users)
    }
    stock = users.keys() - given
    phrases: list[Phrase] = []
    covered: set[Gram] = set()
    for gram in sorted(stock, key=lambda gram: (-len(gram) * len(users[gram]), gram)):
        pieces = set(zip(gram, gram[1:], gram[2:], strict=False))
        if covered.isdisjoint(pieces):
            text = "".join(gram).strip()
            phrases.append(Phrase(phrase=text, episodes=_spread(users[gram]), conversations=len(users[gram])))
        covered |= pieces
    return phrases[:SHOWN]


def _stock(transcripts: Sequence[Transcript], openings: Container[Gram] | None) -> dict[Gram, Users]:
    users = defaultdict[Gram, Users](set)
    for transcript in transcripts:
        for gram in (gram for turn in transcript.turns for gram in _grams(turn.reply, openings)):
            users[gram].add((transcript.episode, transcript.repeat))
    least = LEAST_SHARE * len(transcripts)
    return {
        gram: used for gram, used in users.items() if len(used) >= least and _spread(used) >= LEAST_EPISODES
    }


def _spread(users: Users) -> int:
    return len({episode for episode, _ in users})


def _grams(text: str, openings: Container[Gram] | None) -> Iterator[Gram]:
    """The shortest runs within sentences, or given some `openings`, runs of each length that begin so."""
    for sentence in SENTENCE_BREAK.split(text):
        passage = Passage(sentence)
        units = tuple(passage.units) if passage.scale > 1 else tuple(f"{word} " for word in words(sentence))
        shortest, longest = passage.size(SHORTEST), passage.size(LONGEST)
        for start in range(len(units) - shortest + 1):
            if openings is None:
                yield units[start : start + shortest]
            elif units[start : start + shortest] in openings:
                ends = range(start + shortest, min(start + longest, len(units)) + 1)
                yield from (units[start:end] for end in ends)
