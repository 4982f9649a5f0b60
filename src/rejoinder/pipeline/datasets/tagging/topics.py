"""What a conversation is about. One term is usually a metaphor, so a topic needs two."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import compress, count, pairwise
from typing import NamedTuple

from rejoinder.pipeline.datasets.tagging.lexicon import Lexicon, wordings
from rejoinder.pipeline.datasets.tagging.wording import Wording, split, straighten

Words = tuple[str, ...]
SIMILES = {("like", "a"), ("like", "an"), ("as", "if")}


class Term(NamedTuple):
    topic: str
    name: Words  # the same for all the forms of a word
    vague: bool


class TermHit(NamedTuple):
    term: Term
    words: list[str]
    turn: int
    place: int  # in words from the start of the conversation


class TopicFinder:
    def __init__(self, lexicon: Lexicon, common: dict[str, int], window: int) -> None:
        self._window = window
        # A term is filed under its rarest word, and an exception under each, with the word's place in it.
        self._terms: dict[str, list[tuple[list[str], int, Term]]] = defaultdict(list)
        self._unless: dict[tuple[str, str], list[tuple[list[str], int]]] = defaultdict(list)
        for label, topic in lexicon.topics.items():
            for form, term in _terms(label, topic.terms, topic.hints).items():
                rarest = max(form, key=lambda word: common.get(word, len(common)))
                self._terms[rarest].append((list(form), form.index(rarest), term))
            for phrase in (phrase for pattern in topic.unless for phrase in _phrases(pattern)):
                for place, word in enumerate(phrase):
                    self._unless[label, word].append((list(phrase), place))
        self._keys = frozenset(self._terms)

    def find(self, speeches: list[Wording]) -> Iterator[tuple[TermHit, TermHit]]:
        """Pairs of distinct terms of one topic within the window. A topic's pairs share no turn."""
        recent: dict[str, deque[TermHit]] = defaultdict(deque)
        paired: dict[str, int] = {}
        for mention in self._mentions(speeches):
            topic = mention.term.topic
            if mention.turn <= paired.get(topic, -1):
                continue
            near = recent[topic]
            while near and mention.place - near[0].place > self._window:
                near.popleft()
            for earlier in reversed(near):
                if _pair_up(earlier, mention):
                    yield earlier, mention
                    paired[topic] = mention.turn
                    near.clear()
                    break
            else:
                near.append(mention)

    def _mentions(self, speeches: list[Wording]) -> Iterator[TermHit]:
        before = 0
        for turn, (_, words, distinct) in enumerate(speeches):
            if present := self._keys & distinct:
                for at in compress(count(), map(present.__contains__, words)):
                    for form, place, term in self._terms[words[at]]:
                        if _stands(form, words, at - place) and not self._excepted(term, words, at):
                            yield TermHit(term, form, turn, before + at - place)
            before += len(words)

    def _excepted(self, term: Term, words: list[str], at: int) -> bool:
        if not SIMILES.isdisjoint(pairwise(words[max(at - 3, 0) : at])):
            return True
        exceptions = self._unless.get((term.topic, words[at]))
        return exceptions is not None and any(_stands(phrase, words, at - n) for phrase, n in exceptions)


def _pair_up(earlier: TermHit, later: TermHit) -> bool:
    """Two terms, not both vague, and not one word twice as in "class" and "middle class"."""
    distinct = earlier.term.name != later.term.name and earlier.words[-1] != later.words[-1]
    apart = earlier.place + len(earlier.words) <= later.place
    return distinct and apart and not (earlier.term.vague and later.term.vague)


def _stands(phrase: list[str], words: list[str], start: int) -> bool:
    return start >= 0 and words[start : start + len(phrase)] == phrase


def _phrases(pattern: str) -> list[Words]:
    return [words for text in wordings(pattern) if (words := tuple(split(straighten(text))))]


def _terms(label: str, terms: list[str], hints: list[str]) -> dict[Words, Term]:
    """Each form of each term. Entries that share a form, as "haunt" and "haunted" do, are one term."""
    found: dict[Words, Term] = {}
    for pattern in [*hints, *terms]:
        forms = [(*words[:-1], form) for words in _phrases(pattern) for form in _inflections(words[-1])]
        kin = {found[form].name for form in forms if form in found}
        name = min(kin or forms, default=())
        found = {form: term._replace(name=name) if term.name in kin else term for form, term in found.items()}
        found |= dict.fromkeys(forms, Term(label, name, vague=pattern not in terms))
    return found


def _inflections(word: str) -> list[str]:
    """The regular forms. It does no harm that some of them are not English."""
    consonant_y = len(word) > 2 and word[-1] == "y" and word[-2] not in "aeiou"
    if consonant_y:
        endings = [word[:-1] + "ies", word[:-1] + "ied", word + "ing"]
    else:
        stems = [word[:-1]] if word.endswith("e") else [word, word + word[-1]]
        plural = word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
        endings = [plural, *(stem + ending for stem in stems for ending in ("ed", "ing"))]
    return [word, word + "'s", *endings]
