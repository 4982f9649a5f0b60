"""Find the turns in which a model repeats itself.

`find_loops` reads a whole conversation, and `History.check` tests one draft against what came before.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from operator import eq

from rejoinder.measures.repetition.by_design import ASKS_AGAIN, demanded_phrases, without_fixtures
from rejoinder.measures.repetition.gist import gist_of
from rejoinder.measures.repetition.impersonation import UserPart
from rejoinder.measures.repetition.overlap import WordSets
from rejoinder.measures.repetition.paraphrase import restatement
from rejoinder.measures.repetition.shape import mould
from rejoinder.measures.repetition.turn import AssistantTurn, Hit
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.rows.records import Message
from rejoinder.text.passage import GRAM, Passage, Run, covered, joined
from rejoinder.text.words import words

# A turn that is several of these is given the first.
WORD_FOR_WORD = {
    "retread": "says an earlier turn again, in mostly the same words",
    "stutter": "repeats itself within the turn",
    "sentence": "copies a sentence from an earlier turn",
    "run": "copies a long run of words from an earlier turn",
    "parrot": "says the user's words back",
    "opener": "opens as recent turns did",
    "closer": "ends as recent turns did",
}
KINDS = WORD_FOR_WORD | {
    "impersonation": "writes the user's words or deeds",
    "paraphrase": "says an earlier turn again, in other words",
    "shape": "is built as the last few turns were",
}
DEFAULT_KINDS = tuple(KINDS)

THRESHOLD = 0.45  # the published rule's Jaccard similarity

# Lengths, in words.
RETREAD = 20  # below this, common words alone can reach the threshold
SURE_RETREAD = 30  # below this, so can a few facts stated again
LONG_RUN = 16
PARROTED = 12
STUTTERED = 12
PARAPHRASED = 12
PAIR = 2  # by which an opener is compared with the question that it answers
PHRASE = 3  # the shortest stretch that is shown as evidence of a retread

HABIT, RECENT = 2, 5  # an opener or closer is a habit once 2 of the last 5 turns had it too
REMEMBERED, NEAREST = 20, 2  # a paraphrase is sought in the nearest 2 of the last 20 turns
IMPERSONATION, SHAPE = 0.5, 0.3  # their least severity, since a few words show them and spoil the whole turn


class History:
    """What a conversation has said so far, indexed so that testing the next turn is quick."""

    def __init__(
        self,
        messages: Iterable[Message] = (),
        kinds: Collection[str] = DEFAULT_KINDS,
        threshold: float = THRESHOLD,
        ignore: Iterable[re.Pattern[str]] = (),
        sense: SenseModel | None = None,
    ) -> None:
        """Without a model of `sense`, no paraphrase is found."""
        # Not bound methods: that cycle would keep every history until the next garbage collection.
        self._tests = [getattr(History, f"_{kind}") for kind in KINDS if kind in kinds]
        self._short_tests = [History._stuck] if "retread" in kinds else []
        self._threshold, self._ignore, self._sense = threshold, dict.fromkeys(ignore), sense
        self._user = UserPart() if "impersonation" in kinds else None
        self._count = 0
        self._turns: dict[int, AssistantTurn] = {}
        self._recent: list[AssistantTurn] = []
        self._word_sets = WordSets()
        self._last_use: dict[int, int] = {}  # the latest turn that holds each gram
        self._prompt = (0, "")  # the user's message that the next turn answers
        for message in messages:
            self.add(message)

    def add(self, message: Message) -> None:
        if self._user:
            self._user.learn(message)
        if message["role"] == "assistant":
            self._keep(self._read(message["content"]))
            return
        if message["role"] == "user":
            self._prompt = (self._count, message["content"])
        elif message["role"] == "system":
            self._ignore |= dict.fromkeys(demanded_phrases(message["content"]))
        self._count += 1

    def check(self, draft: str) -> Hit | None:
        """How the draft would loop, if the assistant said it next."""
        return self._test(self._read(draft))

    def check_and_add(self, message: Message) -> Hit | None:
        turn = self._read(message["content"])
        hit = self._test(turn)
        if self._user:
            self._user.learn(message)
        self._keep(turn)
        return hit

    def overlap(self, draft: str) -> tuple[float, int]:
        """The draft's highest Jaccard similarity with an earlier assistant turn, and which turn that is."""
        return self._word_sets.closest(self._read(draft).words)

    def _read(self, text: str) -> AssistantTurn:
        return AssistantTurn(self._count, without_fixtures(text, self._ignore))

    def _keep(self, turn: AssistantTurn) -> None:
        self._turns[turn.index] = turn
        self._recent = [turn, *self._recent[: RECENT - 1]]
        self._word_sets.add(turn.index, turn.words)
        self._last_use |= turn.uses
        self._count += 1

    def _test(self, turn: AssistantTurn) -> Hit | None:
        for test in self._tests if turn.length >= GRAM else self._short_tests:
            hit = test(self, turn)
            if hit and (hit.kind in ("stutter", "impersonation") or not ASKS_AGAIN.search(self._prompt[1])):
                return hit
        return None

    def _stuck(self, turn: AssistantTurn) -> Hit | None:
        """A short turn loops only when it is all that the assistant has said three times running."""
        if turn.units and [other.units for other in self._recent[:HABIT]] == [turn.units] * HABIT:
            whole = [(0, len(turn.units))]
            return Hit(turn.index, "retread", self._recent[0].index, (turn, self._recent[0]), (whole, whole))
        return None

    def _retread(self, turn: AssistantTurn) -> Hit | None:
        if turn.length < RETREAD:
            return None
        similarity, earlier = self._word_sets.closest(turn.words)
        if similarity <= self._threshold:
            return None
        if turn.length < SURE_RETREAD and turn.states_facts([(0, len(turn.units))]):
            return None
        return Hit.sharing("retread", turn, earlier, self._turns[earlier], PHRASE, similarity)

    def _stutter(self, turn: AssistantTurn) -> Hit | None:
        grams = turn.grams()
        if len(turn.uses) == len(grams):
            return None
        first = {gram: at for at, gram in reversed(list(enumerate(grams)))}
        again = joined(turn.runs(first[gram] != at for at, gram in enumerate(grams)))
        share = covered(again) / len(turn.units)
        back_to_back = any(start - first[grams[start]] <= end - start for start, end in again)
        if covered(again) < turn.size(STUTTERED) or not (back_to_back or share >= 1 / 3):
            return None
        if share < 1 / 2 and turn.states_facts(again):
            return None
        uses = Counter(grams)
        original = turn.runs(first[gram] == at and uses[gram] > 1 for at, gram in enumerate(grams))
        return Hit(turn.index, "stutter", turn.index, (turn, turn), (again, original))

    def _sentence(self, turn: AssistantTurn) -> Hit | None:
        sentences = turn.sentences_within(self._copied(turn), GRAM)
        return self._from_source("sentence", turn, sentences[0]) if sentences else None

    def _run(self, turn: AssistantTurn) -> Hit | None:
        long = [(start, end) for start, end in self._copied(turn) if end - start >= turn.size(LONG_RUN)]
        return self._from_source("run", turn, long[0]) if long and not turn.states_facts(long) else None

    def _copied(self, turn: AssistantTurn) -> list[Run]:
        if self._last_use.keys().isdisjoint(turn.uses.keys()):
            return []
        return turn.runs(map(self._last_use.__contains__, turn.grams()))

    def _from_source(self, kind: str, turn: AssistantTurn, run: Run) -> Hit:
        grams = turn.grams()[run[0] : run[1] - turn.size(GRAM) + 1]
        ((earlier, _),) = Counter(self._last_use[gram] for gram in grams).most_common(1)
        return Hit.sharing(kind, turn, earlier, self._turns[earlier], GRAM)

    def _parrot(self, turn: AssistantTurn) -> Hit | None:
        if turn.length < PARROTED:
            return None
        earlier, prompt = self._prompt[0], Passage(without_fixtures(self._prompt[1]))
        step = prompt.size(PARROTED) - prompt.size(GRAM) + 1  # a run of that length holds one of these grams
        if turn.uses.keys().isdisjoint(prompt.spaced_grams(GRAM, step)):
            return None
        echoed = joined(turn.runs_shared_with(prompt))
        prominent = echoed[0][0] <= turn.opens_at or covered(echoed) >= len(turn.units) / 2
        whole = prompt.sentences_within(prompt.runs_shared_with(turn), PARROTED)
        if prominent and whole and not turn.states_facts(echoed):
            return Hit.sharing("parrot", turn, earlier, prompt, GRAM)
        return None

    def _opener(self, turn: AssistantTurn) -> Hit | None:
        alike = [other for other in self._recent if other.opener == turn.opener]
        if len(alike) < HABIT or not turn.opener:
            return None
        pair = (turn, alike[0])
        size = _agreeing(*(one.units[one.opens_at :] for one in pair))
        own, theirs = ([(one.opens_at, one.opens_at + size)] for one in pair)
        if self._answers_in_kind(turn, own[0]):
            return None
        return Hit(turn.index, "opener", alike[0].index, pair, (own, theirs))

    def _closer(self, turn: AssistantTurn) -> Hit | None:
        alike = [other for other in self._recent if other.closer == turn.closer]
        if len(alike) < HABIT or not turn.closer:
            return None
        pair = (turn, alike[0])
        size = _agreeing(*(one.units[::-1] for one in pair))
        own, theirs = ([(len(one.units) - size, len(one.units))] for one in pair)
        if self._answers_in_kind(turn, own[0]):
            return None
        return Hit(turn.index, "closer", alike[0].index, pair, (own, theirs))

    def _impersonation(self, turn: AssistantTurn) -> Hit | None:
        if self._user and (spans := self._user.taken_by(turn.text)):
            runs = (turn.runs_within(spans), list[Run]())
            return Hit(turn.index, "impersonation", turn.index, (turn, turn), runs, IMPERSONATION)
        return None

    def _paraphrase(self, turn: AssistantTurn) -> Hit | None:
        if not (self._sense and self._turns and turn.length >= PARAPHRASED):
            return None
        if turn.states_facts([(0, len(turn.units))]) or not (gist := gist_of(turn.text, self._sense)):
            return None
        earlier = islice(reversed(self._turns.values()), REMEMBERED)
        read = ((other, gist_of(other.text, self._sense)) for other in earlier if other.length >= PARAPHRASED)
        known = [(other, theirs) for other, theirs in read if theirs]
        for other, theirs in sorted(known, key=lambda one: -float(one[1].whole @ gist.whole))[:NEAREST]:
            # The user's message is read only if it has to be.
            if restatement(gist, theirs, None) and (
                found := restatement(gist, theirs, gist_of(self._prompt[1], self._sense))
            ):
                runs = (turn.runs_within(found.places), other.runs_within(found.earlier_places))
                return Hit(turn.index, "paraphrase", other.index, (turn, other), runs, found.share)
        return None

    def _shape(self, turn: AssistantTurn) -> Hit | None:
        if len(self._recent) < HABIT or not (traits := mould([one.shape for one in [turn, *self._recent]])):
            return None
        pair = (turn, self._recent[0])
        own, theirs = (one.runs_within(one.shape[trait][1] for trait in traits) for one in pair)
        return Hit(turn.index, "shape", pair[1].index, pair, (own, theirs), SHAPE)

    def _answers_in_kind(self, turn: AssistantTurn, run: Run) -> bool:
        """Whether most of the run is the user's words, as in "My favourite thing about it is"."""
        asked = set(Passage(self._prompt[1]).grams(PAIR))
        pairs = turn.grams(PAIR)[run[0] : run[1] - turn.size(PAIR) + 1]
        return "?" in self._prompt[1] and 2 * sum(pair in asked for pair in pairs) >= len(pairs)


def _agreeing(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def find_loops(
    messages: Iterable[Message],
    kinds: Collection[str] = DEFAULT_KINDS,
    threshold: float = THRESHOLD,
    ignore: Iterable[re.Pattern[str]] = (),
    sense: SenseModel | None = None,
) -> list[Hit]:
    """A hit for each assistant turn that loops. Text that matches a pattern in `ignore` is left alone."""
    history, hits = History((), kinds, threshold, ignore, sense), []
    for message in messages:
        if message["role"] != "assistant":
            history.add(message)
        elif hit := history.check_and_add(message):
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
                turn = AssistantTurn(index, texts[index])
                yield Hit.sharing("jaccard", turn, earlier, Passage(texts[earlier]), PHRASE, similarity)
            earlier_sets.add(index, own)
