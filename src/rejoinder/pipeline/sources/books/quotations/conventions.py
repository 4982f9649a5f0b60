"""The ways of marking speech, and which of them a book follows."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rejoinder.pipeline.sources.books.layout import Paragraph

ELIDED = (  # words that an apostrophe may open
    r"em|tis|twas|twere|twill|twould|twon|tain|taint|tisn|twasn|twouldn|t|ee|un|uns|im|er|ere|e|ad"
    r"|ave|ow|ome|ouse|ead|ud|ull|ll|d|s|m|n|cause|cos|bout|fore|spect|specially|deed|pon|neath"
    r"|twixt|tween|gainst|til|prentices?|bus|varsity|ooman|stead|mongst|uz|nough|pears?|ithout|\d\ds?"
)


@dataclass(frozen=True)
class Marks:
    """A family of marks. Straight and curly ones are one family, since typists mix them."""

    opening: str
    closing: str
    either: str = ""
    shape: int = 2  # how far a mark's shape tells its role, against 4 for the spaces around it

    @cached_property
    def apostrophes(self) -> bool:
        return "'" in self.either

    @cached_property
    def openers(self) -> tuple[str, ...]:
        return tuple(self.opening + self.either)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"[{self._all}]{self._outside_a_word}")

    @cached_property
    def plain(self) -> re.Pattern[str]:
        """A speech that needs no weighing, as it opens on a letter and closes on a stop. Or else a mark."""
        words = f"[^{self._all}]*+"
        if self.apostrophes:
            words += rf"(?:['’](?<=[^\W_].)(?=[^\W_]){words})*+"
        opener, closer = f"[{self.opening}{self.either}]", f"[{self.closing}{self.either}]"
        first = rf"(?!(?i:{ELIDED})\b)[^\W_]" if self.apostrophes else r"[^\W_]"
        speech = rf"(?<!\S.)(?<={opener}){first}{words}(?<=[,.;!?]){closer}(?!\S)"
        return re.compile(rf"[{self._all}](?:{speech}|{self._outside_a_word})")

    def places(self, text: str, start: int, end: int) -> list[int]:
        """Where `pattern` matches in a long stretch."""
        return _places(self._all, self._outside_a_word, text, start, end)

    @property
    def _all(self) -> str:
        return self.opening + self.closing + self.either

    @property
    def _outside_a_word(self) -> str:
        return r"(?:(?<![^\W_].)|(?![^\W_]))" * self.apostrophes


@dataclass(frozen=True)
class Convention:
    outer: Marks
    inner: Marks
    dashes: bool = False  # a dash opens a turn, and tags stand inside the speech
    dashes_only: bool = False  # what stands in marks outside such a turn is a name, a phrase or a thought


DOUBLE, SINGLE = Marks("“", "”", '"'), Marks("‘`", "’", "'")
GUILLEMETS = Marks("«", "»", shape=7)

CONVENTIONS = {
    "double_curly": Convention(DOUBLE, SINGLE),
    "double_straight": Convention(DOUBLE, SINGLE),
    "single_curly": Convention(SINGLE, DOUBLE),
    "single_straight": Convention(SINGLE, DOUBLE),
    "backtick": Convention(SINGLE, DOUBLE),
    "guillemet": Convention(GUILLEMETS, DOUBLE, dashes=True),
    "dash": Convention(GUILLEMETS, DOUBLE, dashes=True),
    "dash_only": Convention(GUILLEMETS, DOUBLE, dashes=True, dashes_only=True),
    "german": Convention(Marks("„", "“”", '"', shape=5), Marks("‚", "‘", shape=5)),
    "german_guillemet": Convention(Marks("»", "«", shape=7), Marks("›", "‹", shape=7)),
    "corner": Convention(Marks("「", "」", shape=9), Marks("『", "』", shape=9)),
}
UNMARKED = "none"  # what is reported for a book with no marks at all

OPENERS = {
    **{"“": "double_curly", "”": "double_curly", '"': "double_straight"},
    **{"‘": "single_curly", "'": "single_straight", "`": "backtick"},
    **{"«": "guillemet", "„": "german", "»": "german_guillemet", "「": "corner"},
}
DASH = re.compile(r"[_*]?(?:[—―–‒−─]|--?(?!-))\s*+(?=[^\s\d—―–-])")
# Within a paragraph, only a mark between a pause and a capital is sure to open something.
OPENS_LATER = "(?:(?<=[,.:] .)(?= ?[A-Z])|(?<=[«„「]))"
RUSSIAN_OR_SPANISH = re.compile(r"\n[ \t]*+[—―–‒−─-]++\s*+[¿¡А-Я]")


def marks_of(name: str) -> Convention:
    return CONVENTIONS["double_curly" if name == UNMARKED else name]


def detect_convention(text: str, paragraphs: list[Paragraph]) -> str:
    """The outermost marks are those that open paragraphs, even where the dialogue is nested in them."""
    votes = Counter[str]()
    for paragraph in paragraphs:
        if name := OPENERS.get(text[paragraph.start]):
            votes[name] += 5
        elif DASH.match(text, paragraph.start, paragraph.end):
            votes["dash"] += 4
    votes.update(OPENERS[text[at]] for at in _places(OPENERS, OPENS_LATER, text, 0, len(text)))
    if votes["dash"] > max(votes.total() / 4, 4) and RUSSIAN_OR_SPANISH.search(text):
        return "dash_only"
    if _guillemets_point_inward(text):
        votes["german_guillemet"] += votes.pop("guillemet", 0)
    if votes["guillemet"] > votes["dash"] / 8:  # a guillemet opens an exchange, and dashes go on with it
        votes["guillemet"] += votes.pop("dash", 0)
    families = Counter[Convention]()
    for name, count in votes.items():
        families[CONVENTIONS[name]] += count
    return max(+votes, key=lambda name: (families[CONVENTIONS[name]], votes[name]), default=UNMARKED)


def _places(marks: Iterable[str], condition: str, text: str, start: int, end: int) -> list[int]:
    """Where any of the marks meets a condition. One character is sought many times faster than a set."""
    patterns = (re.compile(mark + condition) for mark in marks if text.find(mark, start, end) >= 0)
    return sorted(found.start() for pattern in patterns for found in pattern.finditer(text, start, end))


def _guillemets_point_inward(text: str) -> bool:
    return "»" in text and len(re.findall(r"»\w", text)) > len(re.findall(r"«\w", text))
