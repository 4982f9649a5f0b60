"""Find the turns in which a model repeats itself.

`find_loops` reads a whole conversation, and `History.check` tests one draft against what came before.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq

from rejoinder.records import Message
from rejoinder.text.repetition.by_design import ASKS_AGAIN, demanded_phrases, without_fixtures
from rejoinder.text.repetition.overlap import WordSets
from rejoinder.text.repetition.passage import GRAM, Passage, Run, Span, joined
from rejoinder.text.words import words

# A turn that is several of these is given the first.
KINDS = {
    "retread": "says an earlier turn again, in mostly the same words",
    "stutter": "repeats itself within the turn",
    "sentence": "copies a sentence from an earlier turn",
    "run": "copies a long run of words from an earlier turn",
    "parrot": "says the user's words back",
    "opener": "opens as recent turns did",
    "closer": "ends as recent turns did",
}
DEFAULT_KINDS = tuple(KINDS)

THRESHOLD = 0.45  # the published rule's Jaccard similarity

# Lengths, in words.
RETREAD = 16
LONG_RUN = 14
PARROTED = 12
STUTTERED = 12
EDGE = 4  # of an opener or closer

HABIT, RECENT = 2, 5  # an opener or closer is a habit once 2 of the last 5 turns had it too
SPEAKER = re.compile(r"\W{0,4}\w[^\n.!?。「:：]{0,23}[「:：]")


@dataclass(frozen=True)
class Hit:
    """One looping turn. `turn` and `earlier` are indexes in the messages, and equal for a stutter."""

    turn: int
    kind: str
    earlier: int
    passages: tuple[Passage, Passage]
    runs: tuple[list[Run], list[Run]]

    @cached_property
    def spans(self) -> list[Span]:
        """The repeated stretches, as characters of the turn."""
        return self.passages[0].spans(self.runs[0])

    @cached_property
    def earlier_spans(self) -> list[Span]:
        """The stretches that they repeat, as characters of the earlier turn."""
        return self.passages[1].spans(self.runs[1])


class Turn(Passage):
    __slots__ = ("closer", "index", "opener", "opens_at", "words")

    def __init__(self, index: int, text: str) -> None:
        super().__init__(text)
        self.index = index
        self.words = self.vocabulary()
        label = SPEAKER.match(text)
        self.opens_at = len(Passage(label[0]).units) if label else 0
        size = self.size(EDGE)
        whole = len(self.units) >= self.opens_at + size
        self.opener = self.units[self.opens_at : self.opens_at + size] if whole else None
        self.closer = self.units[-size:] if whole else None


class History:
    """What a conversation has said so far, indexed so that testing the next turn is quick."""

    def __init__(
        self,
        messages: Iterable[Message] = (),
        kinds: Collection[str] = DEFAULT_KINDS,
        threshold: float = THRESHOLD,
        ignore: Iterable[re.Pattern[str]] = (),
    ) -> None:
        self._tests = [getattr(self, f"_{kind}") for kind in KINDS if kind in kinds]
        self._threshold, self._ignore = threshold, list(ignore)
        self._count = 0
        self._turns: dict[int, Turn] = {}
        self._recent: list[Turn] = []
        self._word_sets = WordSets()
        self._last_use: dict[int, int] = {}  # the latest turn that holds each gram
        self._prompt = (0, "")  # the user's message that the next turn answers
        for message in messages:
            self.add(message)

    def add(self, message: Message) -> None:
        if message["role"] == "assistant":
            return self._keep(self._read(message["content"]))
        if message["role"] == "user":
            self._prompt = (self._count, message["content"])
        elif message["role"] == "system":
            self._ignore += demanded_phrases(message["content"])
        self._count += 1
        return None

    def check(self, draft: str) -> Hit | None:
        """How the draft would loop, if the assistant said it next."""
        return self._test(self._read(draft))

    def check_and_add(self, text: str) -> Hit | None:
        turn = self._read(text)
        hit = self._test(turn)
        self._keep(turn)
        return hit

    def overlap(self, draft: str) -> tuple[float, int]:
        """The draft's highest Jaccard similarity with an earlier assistant turn, and which turn that is."""
        return self._word_sets.closest(self._read(draft).words)

    def _read(self, text: str) -> Turn:
        return Turn(self._count, without_fixtures(text, self._ignore))

    def _keep(self, turn: Turn) -> None:
        self._turns[turn.index] = turn
        self._recent = [turn, *self._recent[: RECENT - 1]]
        self._word_sets.add(turn.index, turn.words)
        if turn.length >= GRAM:
            self._last_use.update(dict.fromkeys(turn.grams(), turn.index))
        self._count += 1

    def _test(self, turn: Turn) -> Hit | None:
        hit: Hit | None = None
        if turn.length >= GRAM:
            hit = next(filter(None, (test(turn) for test in self._tests)), None)
        elif self._retread in self._tests:
            hit = self._stuck(turn)
        return None if hit and hit.kind != "stutter" and ASKS_AGAIN.search(self._prompt[1]) else hit

    def _stuck(self, turn: Turn) -> Hit | None:
        """A short turn loops only when it is all that the assistant has said three times running."""
        if turn.units and [other.units for other in self._recent[:HABIT]] == [turn.units] * HABIT:
            whole = [(0, len(turn.units))]
            return Hit(turn.index, "retread", self._recent[0].index, (turn, self._recent[0]), (whole, whole))
        return None

    def _retread(self, turn: Turn) -> Hit | None:
        if turn.length < RETREAD:
            return None
        similarity, earlier = self._word_sets.closest(turn.words)
        return (
            _shared("retread", turn, earlier, self._turns[earlier], 3)
            if similarity > self._threshold
            else None
        )

    def _stutter(self, turn: Turn) -> Hit | None:
        grams = turn.grams()
        if len(set(grams)) == len(grams):
            return None
        first = {gram: at for at, gram in reversed(list(enumerate(grams)))}
        again = joined(turn.runs(first[gram] != at for at, gram in enumerate(grams)))
        repeated = sum(end - start for start, end in again)
        if repeated < turn.size(STUTTERED) or repeated < len(turn.units) / 4:
            return None
        uses = Counter(grams)
        original = turn.runs(first[gram] == at and uses[gram] > 1 for at, gram in enumerate(grams))
        return Hit(turn.index, "stutter", turn.index, (turn, turn), (again, original))

    def _sentence(self, turn: Turn) -> Hit | None:
        runs = self._copied(turn)
        breaks = turn.sentence_breaks() if runs else []
        for start, end in runs:
            inside = breaks[bisect_left(breaks, start) : bisect_right(breaks, end)]
            if inside and inside[-1] - inside[0] >= turn.size(GRAM):
                return self._from_source("sentence", turn, (inside[0], inside[-1]))
        return None

    def _run(self, turn: Turn) -> Hit | None:
        long = (run for run in self._copied(turn) if run[1] - run[0] >= turn.size(LONG_RUN))
        return next((self._from_source("run", turn, run) for run in long), None)

    def _copied(self, turn: Turn) -> list[Run]:
        if self._last_use.keys().isdisjoint(turn.grams()):
            return []
        return turn.runs(map(self._last_use.__contains__, turn.grams()))

    def _from_source(self, kind: str, turn: Turn, run: Run) -> Hit:
        grams = turn.grams()[run[0] : run[1] - turn.size(GRAM) + 1]
        ((earlier, _),) = Counter(self._last_use[gram] for gram in grams).most_common(1)
        return _shared(kind, turn, earlier, self._turns[earlier], GRAM)

    def _parrot(self, turn: Turn) -> Hit | None:
        if turn.length < PARROTED:
            return None
        earlier, prompt = self._prompt[0], Passage(without_fixtures(self._prompt[1]))
        if set(prompt.grams()).isdisjoint(turn.grams()):
            return None
        echoed = sum(end - start for start, end in joined(turn.runs_shared_with(prompt)))
        enough = echoed >= turn.size(PARROTED) and echoed >= len(turn.units) / 2
        return _shared("parrot", turn, earlier, prompt, GRAM) if enough else None

    def _opener(self, turn: Turn) -> Hit | None:
        alike = [other for other in self._recent if other.opener == turn.opener]
        if len(alike) < HABIT or not turn.opener:
            return None
        pair = (turn, alike[0])
        size = _agreeing(*(one.units[one.opens_at :] for one in pair))
        own, theirs = ([(one.opens_at, one.opens_at + size)] for one in pair)
        return Hit(turn.index, "opener", alike[0].index, pair, (own, theirs))

    def _closer(self, turn: Turn) -> Hit | None:
        alike = [other for other in self._recent if other.closer == turn.closer]
        if len(alike) < HABIT or not turn.closer:
            return None
        pair = (turn, alike[0])
        size = _agreeing(*(one.units[::-1] for one in pair))
        own, theirs = ([(len(one.units) - size, len(one.units))] for one in pair)
        return Hit(turn.index, "closer", alike[0].index, pair, (own, theirs))


def _agreeing(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def _shared(kind: str, turn: Turn, earlier: int, other: Passage, length: int) -> Hit:
    """A hit whose evidence is the shared runs of `length` words, or failing those, the shared words."""
    length = length if turn.runs_shared_with(other, length) else 1
    runs = (turn.runs_shared_with(other, length), other.runs_shared_with(turn, length))
    return Hit(turn.index, kind, earlier, (turn, other), runs)


def find_loops(
    messages: Iterable[Message],
    kinds: Collection[str] = DEFAULT_KINDS,
    threshold: float = THRESHOLD,
    ignore: Iterable[re.Pattern[str]] = (),
) -> list[Hit]:
    """A hit for each assistant turn that loops. Text that matches a pattern in `ignore` is left alone."""
    history, hits = History((), kinds, threshold, ignore), []
    for message in messages:
        if message["role"] != "assistant":
            history.add(message)
        elif hit := history.check_and_add(message["content"]):
            hits.append(hit)
    return hits


def find_by_jaccard(messages: Iterable[Message], threshold: float = THRESHOLD) -> Iterator[Hit]:
    """The published rule and nothing else: word sets that overlap by more than the threshold."""
    earlier_sets, texts = WordSets(), {}
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            texts[index] = message["content"]
            own = frozenset(words(texts[index]))
            similarity, earlier = earlier_sets.closest(own)
            if similarity > threshold:
                yield _shared("jaccard", Turn(index, texts[index]), earlier, Passage(texts[earlier]), 3)
            earlier_sets.add(index, own)
