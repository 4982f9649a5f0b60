"""How a reply is built, whatever its words, and whether several in a row are built alike."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

from rejoinder.measures.repetition.voices import Voiced
from rejoinder.text.passage import WORD, Span

Trait: TypeAlias = tuple[object, ...]
Traits: TypeAlias = dict[Trait, tuple[float, Span]]  # how much each trait tells, and where it shows

ENOUGH = {4: 4.0, 3: 5.0}  # the weight of traits that so many replies in a row must share
QUESTION = re.compile(r"[?？]\W*\Z")
TRAILS_OFF = re.compile(r"(?:\.\.\.|…|~)\W*\Z")
# So many sentences open with these that to share one says little.
USUAL = frozenset(
    ["i", "you", "he", "she", "it", "we", "they", "the", "a", "that", "this", "my", "yes", "no"]
)
FIGURES = {
    "either-or": re.compile(r"\bor\b[^.!?]{0,80}\?"),
    "not-but": re.compile(
        r"(?:\bnot|n['’]t)\b[^.!?]{1,50}(?:, but\b|[.;,—] ?(?:it|they)['’](?:s|re)\b)", re.I
    ),
    "simile": re.compile(r"\b(?<!\bI )(?<!you )(?<!would )(?<!'d )like an? \w+"),
    "trailing": re.compile(r"\w, (?:his|her|their) \w+ \w+"),
}
HINT = re.compile(r"\bor\b|not\b|n['’]t|like a|, (?:his|her|their) ")


def shape_of(parts: Sequence[Voiced]) -> Traits:
    return {trait: (weight, place.span) for trait, weight, place in _traits(parts)} if parts else {}


def _traits(parts: Sequence[Voiced]) -> Iterator[tuple[Trait, float, Voiced]]:
    sentences = [sentence for part in parts for sentence in part.sentences()]
    voices = [voice for voice, _ in groupby(part.voice for part in parts)]
    first, last = sentences[0], sentences[-1]
    # A gesture and then a line is how role-play is written. It takes more than that to make a mould.
    if len(voices) > 1:
        yield ("opens", *voices[:2]), 1.5, first
        yield ("voices", *voices), min(len(voices) - 1.5, 2), first
    if len(sentences) > 2:
        yield ("sentences", len(sentences)), 1.0, last
    if QUESTION.search(last.text):
        yield ("asks",), 2.0 if len(sentences) > 2 else 1.0, last
        if len(voices) > 1:
            yield ("asks", voices[0]), 0.5, last
    elif TRAILS_OFF.search(last.text):
        yield ("trails off",), 1.0, last
    places = dict(enumerate(sentences[:-1][:3])) | ({-1: last} if len(sentences) > 1 else {})
    is_narrated = voices[0] == "action" or voices[:2] == ["bare", "quoted"]
    for place, sentence in places.items():
        words = [word.lower() for word in WORD.findall(sentence.text)]
        is_named = sentence is first and is_narrated and sentence.text.lstrip("*")[:1].isupper()
        is_usual = words[0] in USUAL or is_named
        yield ("begins", place, words[0]), 0.5 if is_usual else 1.5, sentence
        if len(words) > 1:
            yield ("begins", place, *words[:2]), 0.5, sentence
        if len(words) <= 2 and len(sentences) > 2:
            yield ("clipped", place), 1.0, sentence
        else:
            yield ("ends", place, words[-1]), 1.0, sentence
    for part in parts:
        for name, figure in FIGURES.items() if HINT.search(part.text) else ():
            if found := figure.search(part.text):
                yield ("figure", name), 1.0, Voiced(part.voice, part.start + found.start(), found[0])


def mould(shapes: Sequence[Traits]) -> list[Trait]:
    """The traits that the first reply shares with the last few, which follow it, if they are enough."""
    for count, enough in ENOUGH.items():
        if len(shapes) >= count:
            shared = [trait for trait in shapes[0] if all(trait in other for other in shapes[1:count])]
            if sum(min(one[trait][0] for one in shapes[:count]) for trait in shared) >= enough:
                return shared
    return []
