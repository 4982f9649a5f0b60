"""Keep the rows that are in chosen languages."""

import string
from collections.abc import Iterator
from itertools import islice
from statistics import mode

from pydantic import field_validator

from rejoinder.engine.recording import Item
from rejoinder.engine.settings import Names
from rejoinder.engine.step import RowStep
from rejoinder.errors import choices
from rejoinder.measures.language_identifier import identifier
from rejoinder.rows.records import Drop, Row, text_of

# Where a text is sampled, as shares of its length. The samples vote, so a header, a licence or a
# quoted poem is outvoted.
PLACES = (0.55, 0.25, 0.85, 0.4, 0.7)
SHORTEST_SAMPLE, LONGEST_SAMPLE = 160, 400
DOUBT = 10  # a sample is foreign only if its language is this many times likelier than any chosen one
FEWEST_LETTERS = 20  # below this there is no telling

# Common in English and rare elsewhere. They settle most English samples without loading the model.
ENGLISH = frozenset(
    b"the and that with you she his him they them their this which what have has been were would could "
    b"should from not but it its there when who your our about into out said than then how if just "
    b"like know did does any some very only more because can my to of he had was".split()
)
SURELY_ENGLISH = 9  # so many different ones settle it, however few of the words they are
_LETTERS = bytes(b if b > 127 or chr(b) in string.ascii_letters else 32 for b in range(256)).lower()


class Language(RowStep):
    """Keep the documents or conversations that are in chosen languages.

    Five samples from inside the text vote. A text too short to tell is kept.
    """

    languages: Names = ("en",)
    """The languages to keep, as ISO 639 codes such as en,fr,ja, or "any"."""

    @field_validator("languages")
    @classmethod
    def _known(cls, languages: tuple[str, ...]) -> tuple[str, ...]:
        codes = tuple(code.lower() for code in languages)
        for code in codes or ("",):
            if code not in ("en", "any") and code not in identifier().labels:
                raise ValueError(f'no language "{code}". {choices(code, [*identifier().labels, "any"])}')
        return codes

    def apply(self, row: Row) -> Iterator[Item]:
        yield self.foreign(row) or row

    def foreign(self, row: Row) -> Drop | None:
        """A Drop, if most of the row's samples are in none of the chosen languages."""
        if "any" in self.languages:
            return None
        samples = _samples(text_of(row))
        majority = len(samples) // 2 + 1
        if len(list(islice(filter(_plainly_english, samples), majority))) == majority:
            votes = [] if "en" in self.languages else ["en"] * majority
        else:
            votes = list(islice(filter(None, map(self._vote, samples)), majority))
        return Drop(row["id"], "language", {"language": mode(votes)}) if len(votes) == majority else None

    def _vote(self, sample: str) -> str | None:
        """The sample's language, if it is plainly not a chosen one."""
        if "en" in self.languages and _plainly_english(sample):
            return None
        if len("".join(filter(str.isalpha, sample)).encode()) < FEWEST_LETTERS:
            return None
        ranked: list[tuple[str, float]] = identifier().rank(sample)
        best, likelihood = ranked[0]
        chosen = next(chance for language, chance in ranked if language in self.languages)
        return best if likelihood > DOUBT * chosen else None


def _samples(text: str) -> list[str]:
    size = min(max(len(text) // 4, SHORTEST_SAMPLE), LONGEST_SAMPLE)
    if len(text) <= size:
        return [text]
    starts = (int((len(text) - size) * place) for place in PLACES)
    return [text[start : start + size] for start in starts]


def _plainly_english(sample: str) -> bool:
    words = sample.encode(errors="replace").translate(_LETTERS).split()
    if (kinds := len(ENGLISH.intersection(words))) < 4 or len(words) * 10 < len(sample):
        return False
    return kinds >= SURELY_ENGLISH or 5 * sum(map(ENGLISH.__contains__, words)) >= len(words)
