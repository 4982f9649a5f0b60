"""What a turn does. Its phrase must be the point of the turn, not something said along the way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.lexicon import Lexicon, wordings
from rejoinder.pipeline.datasets.tagging.wording import Wording, split, straighten
from rejoinder.text.sentences import unless_after

MAX_WORDS = 30  # a longer turn is about more than any set phrase
MAX_WORDS_AFTER = 16  # with more after the phrase, the reply answers those
UPTAKE = 12  # the words of a reply within which it must take an intent up
OPENING_TURNS = 2
CLAUSE_END = re.compile("[.!?;:…]" + unless_after("Mr", "Mrs", "Dr", "St"))
DASH = re.compile("[—–]|--+")  # it ends a clause as a comma does, but what follows it is an aside
TOKEN = re.compile(r"[^\W_]+(?:'\w+)*|,")


class _Sense(NamedTuple):
    label: str
    opening: bool  # it counts only at the start of a conversation


@dataclass
class _Node:
    """A place in the tree of phrases, reached by their first few words."""

    next: dict[str, "_Node"] = field(default_factory=dict)
    ends: dict[_Sense, bool] = field(default_factory=dict)  # what ends here, and whether it may run on


class IntentFinder:
    def __init__(self, lexicon: Lexicon, common: dict[str, int]) -> None:
        self._common = common
        self._padding = {",", *(straighten(word).lower() for word in lexicon.padding)}
        self._root = _Node()
        self._keys: set[str] = set()  # a rare word of each phrase; most turns hold none of them
        self._unless: dict[str, list[str]] = {}
        self._replies: dict[str, list[str]] = {}
        for label, intent in lexicon.intents.items():
            self._replies[label] = [_spaced(text) for pattern in intent.replies for text in wordings(pattern)]
            self._unless[label] = [_spaced(text) for pattern in intent.unless for text in wordings(pattern)]
            for patterns, opening in ((intent.phrases, intent.opening), (intent.anywhere, False)):
                for text in (text for pattern in patterns for text in wordings(pattern)):
                    self._add(_Sense(label, opening), text)

    def _add(self, sense: _Sense, text: str) -> None:
        words = [token for token in TOKEN.findall(straighten(text).lower()) if token != ","]
        node = self._root
        for word in words:
            node = node.next.get(word) or node.next.setdefault(word, _Node())
        node.ends[sense] = node.ends.get(sense, False) or text.rstrip().endswith(("...", "…"))
        if self._keys.isdisjoint(words):
            self._keys.add(max(words, key=lambda word: self._common.get(word, len(self._common)), default=""))

    def find(self, speech: Wording, turn: int) -> dict[str, str]:
        """The intents of a conversation's turn, each with the words that show it."""
        if len(speech.words) > MAX_WORDS or self._keys.isdisjoint(speech.distinct):
            return {}
        found: dict[str, str] = {}
        opening, left = turn < OPENING_TURNS, len(speech.words)
        for sentence in CLAUSE_END.split(DASH.sub(",", speech.text)):
            tokens = TOKEN.findall(sentence)
            promising = not self._keys.isdisjoint(map(str.lower, tokens))
            for (label, must_open), start, end in self._phrases(tokens) if promising else ():
                after = left - end + tokens[:end].count(",")
                in_place = opening if must_open else after <= MAX_WORDS_AFTER
                if in_place and not self._excluded(label, speech):
                    found.setdefault(label, " ".join(tokens[start:end]).replace(" ,", ","))
            left -= len(tokens) - tokens.count(",")
            opening = opening and all(self._is_padding(tokens, at) for at in range(len(tokens)))
        return found

    def is_taken_up(self, label: str, reply: Wording) -> bool:
        """Whether the next turn begins as an answer to this intent does, or says the same back."""
        if not self._replies[label]:
            return True
        start = f" {' '.join(reply.words[:UPTAKE])} "
        return any(phrase in start for phrase in self._replies[label]) or label in self.find(reply, 0)

    def _phrases(self, tokens: list[str]) -> Iterator[tuple[_Sense, int, int]]:
        """The phrases that open a sentence, with nothing but padding before and between them."""
        start = 0
        while start < len(tokens):
            senses, end = self._longest(tokens, start)
            if not senses and not self._is_padding(tokens, start):
                return
            for sense in senses:
                yield sense, start, end
            start = end

    def _longest(self, tokens: list[str], start: int) -> tuple[list[_Sense], int]:
        node, best = self._root, (list[_Sense](), start + 1)
        for end in range(start + 1, len(tokens) + 1):
            if (following := node.next.get(tokens[end - 1].lower())) is None:
                if tokens[end - 1] == "," and node is not self._root and not best[0]:
                    continue
                break
            node = following
            if senses := [
                sense for sense, runs_on in node.ends.items() if runs_on or self._closes(tokens, end)
            ]:
                best = senses, end
        return best

    def _closes(self, tokens: list[str], end: int) -> bool:
        """Whether the clause holds only padding from here on."""
        for at in range(end, len(tokens)):
            if tokens[at] in (",", "and"):
                break
            if not self._is_padding(tokens, at):
                return False
        return True

    def _is_padding(self, tokens: list[str], at: int) -> bool:
        word = tokens[at].lower()
        if word in self._padding:
            return True
        could_be_name = word not in self._common if at == 0 else word != "i"
        return could_be_name and tokens[at].istitle()

    def _excluded(self, label: str, speech: Wording) -> bool:
        said = _spaced(speech.text)
        return any(phrase in said for phrase in self._unless[label])


def _spaced(text: str) -> str:
    return f" {' '.join(split(straighten(text)))} "
