"""Stock phrases: what a model says whatever it is asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from rejoinder.judging.episodes import Episode
from rejoinder.judging.player import Transcript
from rejoinder.text.repetition.passage import SENTENCE_BREAK, Passage
from rejoinder.text.words import words

SHORTEST, LONGEST = 4, 12  # words
LEAST_EPISODES = 3
LEAST_SHARE = 0.08  # of conversations: ordinary idioms, such as "at the same time", stay below this
SHOWN = 10

Gram = tuple[str, ...]


class Phrase(BaseModel):
    phrase: str
    episodes: int
    conversations: int


def stock_phrases(transcripts: Sequence[Transcript], episodes: Sequence[Episode]) -> list[Phrase]:
    """The runs of words that recur in several episodes, and that no script put in the model's mouth."""
    users = defaultdict[Gram, set[tuple[str, int]]](set)
    for transcript in transcripts:
        for gram in (gram for turn in transcript.turns for gram in _grams(turn.reply)):
            users[gram].add((transcript.episode, transcript.repeat))
    given = {gram for e in episodes for text in (e.system, e.greeting, *e.turns) for gram in _grams(text)}
    least = max(LEAST_EPISODES, LEAST_SHARE * len(transcripts))
    spread = {gram: len({name for name, _ in used}) for gram, used in users.items() if len(used) >= least}
    stock = [gram for gram, count in spread.items() if count >= LEAST_EPISODES and gram not in given]
    phrases: list[Phrase] = []
    covered: set[Gram] = set()
    for gram in sorted(stock, key=lambda gram: (-len(gram) * len(users[gram]), gram)):
        pieces = set(zip(gram, gram[1:], gram[2:], strict=False))
        if covered.isdisjoint(pieces):
            text = "".join(gram).strip()
            phrases.append(Phrase(phrase=text, episodes=spread[gram], conversations=len(users[gram])))
        covered |= pieces
    return phrases[:SHOWN]


def _grams(text: str) -> Iterator[Gram]:
    for sentence in SENTENCE_BREAK.split(text):
        passage = Passage(sentence)
        units = tuple(passage.units) if passage.scale > 1 else tuple(f"{word} " for word in words(sentence))
        for size in range(passage.size(SHORTEST), passage.size(LONGEST) + 1):
            yield from (units[end - size : end] for end in range(size, len(units) + 1))
