"""How a book uses each name: the evidence for telling its people apart."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from rejoinder.books.speakers.lexicon import GIVEN_NAMES
from rejoinder.books.speakers.names import Mention, Name
from rejoinder.books.speakers.narration import SENTENCE_BREAK, Narration
from rejoinder.books.speakers.utterances import Utterance

# "Him" and a bare "her" are left out: just after a name, they mostly mean someone else.
PRONOUN = re.compile(
    r"\b(?:([Hh](?:e|is|imself))|[Ss]he|herself|[Hh]er(?=\s+(?!to|and|in|with|a\b|the|that)\w))\b"
)
CLOSE = 200  # characters between two speeches, of which one surely answers the other


class Usage:
    def __init__(self, narration: Narration, utterances: list[Utterance]) -> None:
        self.count = Counter(mention.name for mention in narration.mentions.all)
        self.narrated = Counter[Name]()
        self.tagged = Counter[Name]()
        self.maleness = defaultdict[Name, float](float)  # pronouns for a man, less those for a woman
        self.pronouns = Counter[Name]()
        self.answers_to = defaultdict[Name, Counter[Name]](Counter)  # who speaks when a name is called
        self.apart = defaultdict[Name, Counter[Name]](Counter)  # signs that two names are two people
        edges = [0, *(edge for u in utterances for edge in (u.start, u.end)), len(narration.text)]
        gaps = [*zip(edges[::2], edges[1::2], strict=True)]
        gaps += ((a.end, b.start) for u in utterances for a, b in pairwise(u.quotations))
        for start, end in gaps:
            self._read_narration(narration.text, narration.mentions.between(start, end), end)
        self._read_talk(utterances)

    def gender(self, names: list[Name]) -> str | None:
        """By title, or else by the pronouns that follow the names, starting from a guess by given name."""
        stated = Counter[str]()
        for name in names:
            if name.stated_gender:
                stated[name.stated_gender] += self.count[name]
        if stated:
            return stated.most_common(1)[0][0]
        guesses = [GIVEN_NAMES.get(name.words[0]) for name in names if name.words]
        lean = sum(self.maleness[name] for name in names) + 3 * (("M" in guesses) - ("F" in guesses))
        least = max(1, 0.15 * sum(self.pronouns[name] for name in names))
        return None if abs(lean) < least else "M" if lean > 0 else "F"

    def _read_narration(self, text: str, mentions: list[Mention], end: int) -> None:
        for index, mention in enumerate(mentions, 1):
            following = mentions[index] if index < len(mentions) else None
            self.narrated[mention.name] += 1
            stop = min(following.start if following else end, mention.end + 100)
            is_object = text[max(mention.start - 5, 0) : mention.start].endswith(
                (" to ", " at ", " of ", "with ")
            )
            if not is_object and (pronoun := PRONOUN.search(text, mention.end, stop)):
                self.maleness[mention.name] += 1 if pronoun[1] else -1
                self.pronouns[mention.name] += 1
            if (
                following
                and stop == following.start
                and not SENTENCE_BREAK.search(text, mention.end, stop + 1)
            ):
                self._set_apart(mention.name, following.name, 1)

    def _read_talk(self, utterances: list[Utterance]) -> None:
        for utterance in utterances:
            if (speaker := _speaker(utterance)) is not None:
                self.tagged[speaker] += 1
                self.count[speaker] += speaker.kind != "name"
                for name in dict.fromkeys(utterance.addressed + utterance.discussed):
                    self._set_apart(speaker, name, 1)
        for first, second in pairwise(utterances):
            step = second.quotations[0].paragraph - first.quotations[-1].paragraph
            if step != 1 or second.start - first.end > CLOSE:
                continue
            one, other = _speaker(first), _speaker(second)
            if one and other:
                self._set_apart(one, other, 2)
            for called, speaker in ((first.addressed, other), (second.addressed, one)):
                if called and speaker:
                    self.answers_to[called[0]][speaker] += 1

    def _set_apart(self, one: Name, other: Name, weight: int) -> None:
        if one != other:
            self.apart[one][other] += weight
            self.apart[other][one] += weight


def _speaker(utterance: Utterance) -> Name | None:
    tag = utterance.tag
    return tag.subject.name if tag and tag.subject.name.kind != "pronoun" else None
