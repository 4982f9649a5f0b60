"""How a book uses each name: the evidence for telling its people apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise, repeat, zip_longest

from rejoinder.pipeline.sources.books.book import Quotation
from rejoinder.pipeline.sources.books.speakers.names import NARRATOR, Mention, Name
from rejoinder.pipeline.sources.books.speakers.narration import SENTENCE_BREAK, Narration
from rejoinder.pipeline.sources.books.speakers.utterances import Utterance
from rejoinder.pipeline.sources.books.speakers.vocabulary import GIVEN_NAMES

# "Him" and a bare "her" are left out: just after a name, they mostly mean someone else.
PRONOUN = re.compile(
    r"[HhSsi](?<!\w.)(?:(?P<M>(?<=[Hh])(?:e|is|imself))|(?P<thing>(?<=i)ts(?:elf)?)"
    r"|(?P<F>(?<=[Ss])he|(?<=h)erself|(?<=[Hh])er(?=\s+(?!to|and|in|with|a\b|the|that)\w)))\b"
)
# "Mr. Hale, the harbour master of the town," but not "Mr. Hale, the doctor, and Ida"
APPOSITION = re.compile(
    r",?\s+(?:the|our|their|his|her|my)\s+(?:[\w-]+\s+){0,2}?([\w-]+)"
    r"(?=\s+of\b|[.;]|,(?!\s+(?:and|the|[A-Z]\w+)\b))"
)
PREPOSITIONS = (" to ", " at ", " of ", " on ", " by ", " for ", "with ", "from ")
CLOSE = 200  # characters between two speeches, of which one surely answers the other

Group = list[Name]  # the names of one person
Pairs = defaultdict[Name, defaultdict[Name, int]]  # a Counter is slow to make, and at each missing key


class NameUsage:
    def __init__(
        self, narration: Narration, utterances: list[Utterance], quotations: list[Quotation]
    ) -> None:
        self.count = Counter([mention.name for mention in narration.mentions.all])
        self.places = defaultdict[Name, list[int]](list)  # where each name is used
        self.tagged = Counter[Name]()
        self.addressed = Counter(name for utterance in utterances for name in utterance.addressed)
        self.pronouns = defaultdict[Name, Counter[str | None]](Counter)  # those that follow each name
        self.narrated = defaultdict[Name, list[int]](list)  # where each name is used outside quotations
        self.narrator_called = defaultdict[Name, list[int]](list)  # where "I" answers to each name
        self.alike = Pairs(lambda: defaultdict(int))  # signs that two names are one person
        self.apart = Pairs(lambda: defaultdict(int))  # signs that they are two
        self.called_the = defaultdict[str, set[Name]](set)  # who is introduced as "the doctor"
        self.after_article = Counter[Name]()
        self._genders: dict[tuple[Name, ...], str | None] = {}
        for mention in narration.mentions.all:
            self.places[mention.name].append(mention.start)
            if narration.text.endswith(("the ", "The "), 0, mention.start):
                self.after_article[mention.name] += 1
            if found := APPOSITION.match(narration.text, mention.end, mention.end + 80):
                self.called_the[found[1].lower()].add(mention.name)
        starts, ends = (
            [0, *[one.end for one in quotations]],
            [*[one.start for one in quotations], len(narration.text)],
        )
        for start, end in zip(starts, ends, strict=True):
            if end - start > 4 and (mentions := narration.mentions.between(start, end)):
                self._read_narration(narration.text, mentions, end)
        for utterance in utterances:
            self._read_utterance(utterance)
        for exchange in _exchanges(utterances):
            if len(exchange) > 1:
                self._read_exchange(exchange)

    def gender(self, names: Group) -> str | None:
        """`guess_gender`, worked out once for each group."""
        if (key := tuple(names)) not in self._genders:
            self._genders[key] = self.guess_gender(names)
        return self._genders[key]

    def guess_gender(self, names: Group) -> str | None:
        """By title, or else by a given name and the pronouns that follow it."""
        stated, votes = Counter[str | None](), Counter[str | None]()
        for name in names:
            stated[name.stated_gender] += self.count[name] + 1
        if stated["F"] != stated["M"]:
            return "F" if stated["F"] > stated["M"] else "M"
        given = (Name(name.words[:1]) for name in names if name.kind == "name" and name.words[1:])
        for name in {*names, *given}:  # a full name is rare, so its first word speaks for it
            votes.update(self.pronouns[name])
        guesses = {GIVEN_NAMES.get(name.words[0]) for name in names if name.words} - {None}
        votes.update(dict.fromkeys(guesses, 3 + votes.total() // 2))
        votes["M"] += 2 * any(name.title for name in names)  # in older books, doctors and judges are men
        firsts = [name.words[0] for name in names if name.kind == "name" and name.words]
        votes["F"] += max((4 if word.endswith("ia") else word.endswith("a") for word in firsts), default=0)
        lean = votes["F"] - votes["M"]
        return None if abs(lean) < max(1, 0.2 * votes.total()) else "F" if lean > 0 else "M"

    def _read_narration(self, text: str, mentions: list[Mention], end: int) -> None:
        for mention, following in zip_longest(mentions, mentions[1:]):
            self.narrated[mention.name].append(mention.start)
            stop = min(following.start if following else end, mention.end + 100)
            is_object = text.endswith(PREPOSITIONS, 0, mention.start)
            if not is_object and (pronoun := PRONOUN.search(text, mention.end, stop)):
                self.pronouns[mention.name][pronoun.lastgroup] += 1
            if (
                following
                and stop == following.start
                and not SENTENCE_BREAK.search(text, mention.end, stop + 1)
            ):
                _note(self.apart, mention.name, following.name)

    def _read_utterance(self, utterance: Utterance) -> None:
        if speaker := _speaker(utterance):
            self.tagged[speaker] += 1
            self.count[speaker] += speaker.kind != "name"
            for name in dict.fromkeys(utterance.addressed + utterance.discussed):
                if name.title or not name.words[1:]:  # people do give their own names in full
                    _note(self.apart, speaker, name)

    def _read_exchange(self, exchange: list[Utterance]) -> None:
        """Neighbours are two people, and the speaker next but one is often the same."""
        speakers = [_speaker(utterance) for utterance in exchange]
        for (first, one), (second, other) in pairwise(zip(exchange, speakers, strict=True)):
            _note(self.apart, one, other, 2)
            if other:
                self._read_address(first, other)
            if one:
                self._read_address(second, one)
        for one, other in zip(speakers, speakers[2:], strict=False):
            _note(self.alike, one, other)

    def _read_address(self, utterance: Utterance, hearer: Name) -> None:
        """Whoever answers to a name, or to "sir", is likely to be so called."""
        if utterance.addressed_gender:
            self.pronouns[hearer][utterance.addressed_gender] += 1
        for name in utterance.addressed[:1]:
            _note(self.alike, hearer, name)
            if hearer == NARRATOR:
                self.narrator_called[name].append(utterance.start)


def total(counts: Mapping[Name, int], group: Group) -> int:
    return sum(map(counts.get, group, repeat(0)))


def places_of(places: dict[Name, list[int]], group: Group) -> int:
    return sum(len(places.get(name, ())) for name in group)


def between(pairs: Pairs, first: Group, second: Group) -> int:
    return sum([total(pairs[one], second) for one in first])


def _exchanges(utterances: list[Utterance]) -> Iterator[list[Utterance]]:
    """Runs of utterances in consecutive paragraphs."""
    run = utterances[:1]
    for first, second in pairwise(utterances):
        step = second.quotations[0].paragraph - first.quotations[-1].paragraph
        if step != 1 or second.start - first.end > CLOSE:
            yield run
            run = []
        run.append(second)
    yield run


def _speaker(utterance: Utterance) -> Name | None:
    tag = utterance.tag
    return tag.subject.name if tag and tag.subject.name.kind != "pronoun" else None


def _note(pairs: Pairs, one: Name | None, other: Name | None, weight: int = 1) -> None:
    if one and other:
        pairs[one][other] += weight
        pairs[other][one] += weight * (one != other)
