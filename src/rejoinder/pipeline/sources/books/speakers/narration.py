"""Read the narration around speeches: its sentences, and who acts in them.

There is no parser here. A few patterns find the subject of most clauses, at a small part of the cost.
"""

import re
from functools import lru_cache
from itertools import starmap

from rejoinder.pipeline.sources.books.layout import Span
from rejoinder.pipeline.sources.books.speakers.names import HE, NARRATOR, SHE, Mention, Mentions, Name
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    ABBREVIATIONS,
    LINKING,
    PAST_VERB,
    PERSON_NOUNS,
    SPEECH_VERBS,
    any_of,
)
from rejoinder.text.sentences import unless_after

REACH = 700  # characters of narration that are read on each side of a speech

_NOT_SHORTENED = rf"(?:(?<=[a-z]{{4}}.)|{unless_after(*sorted(ABBREVIATIONS))})"  # the first test is quick
SENTENCE_BREAK = re.compile(rf"[.!?]{_NOT_SHORTENED}[)'\"’”]?\s++(?=[^a-z])")

PRONOUNS = {"he": HE, "his": HE, "she": SHE, "her": SHE, "i": NARRATOR, "my": NARRATOR}
PRONOUN = re.compile(r"(?:[Ss]he|[Hh]e|I)\b")
POSSESSIVE = re.compile(r"['’]s?(?=\s)(?!\s+voice)")

_ARTICLE = r"(?:[Tt]he|[Aa](?:nother|n|)|[Mm]y)\s++"
_DETERMINER = r"(?:[Tt]h(?:e|at|is|eir)|[Aa](?:nother|n|)|[Mm]y|[Hh](?:is|er)|[Oo]ur)\s++"
_LINKING = rf"(?:{any_of(LINKING)}|[a-z-]+ly\b|\w+ing\b)"
_WORD = r"[a-zß-ÿ]++(?:-[a-zß-ÿ]++)*+"
_EPITHETS = r"(?:(?i:poor|little|old|young)\s+)*"
# "her old nurse", "the happily deceived aunt", "a loud, hoarse voice"
DESCRIPTION = re.compile(
    rf"({_DETERMINER})(?=(?:[a-zß-ÿ,-]++\s++){{0,4}}?{any_of(PERSON_NOUNS)})"  # most fail here, at less cost
    rf"((?:[a-z]+ly\s+|)(?:(?!{_LINKING}|{_DETERMINER}){_WORD},?\s++){{0,3}}"
    rf"{any_of(PERSON_NOUNS)})(?!['’]|-\w)"
)
# "the mariner": beside a verb of speech, any noun is a person
ANY_DESCRIPTION = re.compile(
    rf"({_ARTICLE})({_WORD}(?:(?:\s+(?!{_LINKING}|{PAST_VERB}|{any_of(SPEECH_VERBS)}){_WORD}){{1,3}}"
    rf"(?=[,.;:]|\s+{_LINKING}))?)"
)
# "one of the sailors", "somebody"
UNNAMED = re.compile(
    r"(?:[Oo]ne|[Aa]nother)\s+of\s+the\s+[a-z]+|[Ss]ome(?:body|\s?one)\b|[Ee]very(?:body|\s?one)\b|[Tt]hey\b"
)
# "the man with the black beard"
DISTINCTION = re.compile(
    r"\s+(?:in|with)\s+the\s+(?!same|\w+st\b)[a-z-]+\s+(?!tone|voice|manner)[a-z]+(?=[,.;:])"
)
# "his cousin Anna", "the voice of poor Tom", "the more candid Mrs. Hale", "dour Captain Rudd"
BEFORE_NAME = re.compile(
    rf"(?:{_DETERMINER}(?:(?:\w+\s+)?voice\s+of\s+(?:the\s+)?"
    rf"|(?:(?:more|most|less|still|very|much|ever|now)\s+)?(?!voice)[A-Za-z-]+\s+)?"
    rf"|(?!{_LINKING}|{PAST_VERB}|{any_of(SPEECH_VERBS)}){_EPITHETS}[a-z-]{{4,}}\s+(?=[A-Z]))?{_EPITHETS}"
)

OPENING_PRONOUN = re.compile(r"(?:She|He|I|His|Her|My)(?=[ \n])")
# The lookahead passes quickly over the words that can start neither.
ACTOR = re.compile(rf"\b(?=[SsHhIMmTtAaOo])(?:([Ss]he|[Hh]e|I|His|Her|My)\b|{DESCRIPTION.pattern})")
_OPENERS = r"(?i:and|but|when|as|while|then|till|until|before|so|now|here|last|presently|suddenly)"
CLAUSE_START = re.compile(rf"(?:[^\w\s]|\n\s*\n|\b{_OPENERS})\s*(?:(?i:the)\s+(?:[A-Z]\w+\s+)?)?{_EPITHETS}$")
_FINITE_VERB = rf"(?:{any_of(SPEECH_VERBS)}|{PAST_VERB}|(?:had|was|could|would|did)\b)"
PREDICATE = re.compile(rf"\s+(?:(?:thus|then|now|[a-z]+ly)\s+)?{_FINITE_VERB}|,\s+(?:who|[a-z]+ing)\b")
PREPOSITION = re.compile(
    r"\b(?:to|at|of|on|by|(?<![,;:]\s)(?<![-—])for|with|from|upon|towards?)\s+(?:the\s+)?$"
)


class Narration:
    def __init__(self, text: str) -> None:
        self.text, self.mentions = text, Mentions(text)

    def sentences(self, start: int, end: int) -> list[Span]:
        spans = []
        while found := SENTENCE_BREAK.search(self.text, start, end):
            spans.append((start, found.start() + 1))
            start = found.end()
        spans.append((start, end))
        return spans

    def actors(self, start: int, end: int) -> list[Mention]:
        """The people who seem to be the subject of a clause, in order."""
        found = [mention for mention in self.mentions.between(start, end) if self._acts(mention, start)]
        at = start
        while actor := self._unnamed_actor(start, at, end):
            found.append(actor)
            at = actor.end
        return sorted(found)

    def main_actors(self, start: int, end: int) -> list[Mention]:
        """The first actor of each sentence that has one."""
        return [*filter(None, starmap(self._first_actor, self.sentences(start, end)))]

    def _first_actor(self, start: int, end: int) -> Mention | None:
        if opener := OPENING_PRONOUN.match(self.text, start, end):  # as a third of all sentences have
            return Mention(start, opener.end(), PRONOUNS[opener[0].lower()])
        for named in self.mentions.between(start, end):
            if self._acts(named, start):
                unnamed = named.start - start > 1 and self._unnamed_actor(
                    start, start, min(named.end + 40, end)
                )
                return unnamed if unnamed and unnamed < named else named
        return self._unnamed_actor(start, start, end)

    def _unnamed_actor(self, start: int, at: int, end: int) -> Mention | None:
        """The next one from `at` on, in the narration that opens at `start`."""
        while actor := ACTOR.search(self.text, at, end):
            first, at = actor.span()
            if actor[1]:
                return Mention(first, at, PRONOUNS[actor[1].lower()])
            if self._acts(mention := Mention(first, at, _described(actor[2], actor[3])), start):
                return mention
        return None

    def person_at(self, start: int, end: int) -> Mention | None:
        """Whoever is referred to at exactly this place."""
        text = self.text
        if pronoun := PRONOUN.match(text, start, end):
            return Mention(*pronoun.span(), PRONOUNS[pronoun[0].lower()])
        for mention in self.mentions.between(start, skip(BEFORE_NAME, text, start, end) + 1):
            if not POSSESSIVE.match(text, mention.end):
                return mention
        if found := UNNAMED.match(text, start, end):
            return Mention(*found.span(), Name(tuple(found[0].lower().split()), kind="description"))
        if found := DESCRIPTION.match(text, start, end) or ANY_DESCRIPTION.match(text, start, end):
            end = skip(DISTINCTION, text, found.end(), end)
            return Mention(start, end, _described(found[1], text[found.start(2) : end]))
        return None

    def _acts(self, mention: Mention, start: int) -> bool:
        if mention.start == start:
            return True
        before = self.text[max(start, mention.start - 22) : mention.start]
        if not (last := before.rstrip()[-1:]) or not (last.isalnum() or last == "_"):
            return True
        if PREDICATE.match(self.text, mention.end) and not PREPOSITION.search(before):
            return True
        return bool(CLAUSE_START.search(before))


def skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    """The place after whatever the pattern matches at `start`."""
    found = pattern.match(text, start, end)
    return found.end() if found else start


@lru_cache(maxsize=4096)  # a name remembers what was asked of it
def _described(determiner: str, words: str) -> Name:
    """Any article is read as "the", so that "a stranger" is later "the stranger"."""
    determiner = determiner.strip().lower()
    return Name(
        (determiner if determiner in PRONOUNS else "the", *words.replace(",", "").split()), kind="description"
    )
