"""Whether the encoders can read an exchange. They know English alone."""

import re
from collections.abc import Sequence

from rejoinder.measures.language_identifier import identifier

# Common in English and rare elsewhere. They settle most exchanges without loading the language model.
_PLAIN = (
    "the and that with you she his him they them their this which what have has been were would could should "
    "from not but it its there when who your our about into out then how if just like know did does any some "
    "very only more because can my of had yes why where are shall don't i'm it's that's i'll you're"
)
PLAIN = frozenset(_PLAIN.split())
WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
SAMPLE = 400
DOUBT = 100  # how many times likelier than English another language must be
FEWEST_LETTERS = 12  # in bytes. With fewer there is no telling


def is_english(said: str, reply: str) -> bool:
    """True unless the exchange, or one long side of it, is plainly in another language."""
    sides = said[-SAMPLE:], reply[:SAMPLE]
    unsure = [side for side in sides if not _plainly_english(side)]
    if len(unsure) < 2:
        return not any(
            len(side.encode(errors="replace")) >= 5 * FEWEST_LETTERS and _foreign(side) for side in unsure
        )
    return not _foreign(" ".join(sides))


def is_english_talk(turns: Sequence[str]) -> bool:
    whole = " ".join(turns)[: 2 * SAMPLE]
    return _plainly_english(whole) or not _foreign(whole)


def _plainly_english(text: str) -> bool:
    words = WORD.findall(text.lower().replace("’", "'"))
    return 7 * sum(word in PLAIN for word in words) >= max(len(words), len(text) / 12, 1)


def _foreign(text: str) -> bool:
    if len("".join(filter(str.isalpha, text)).encode()) < FEWEST_LETTERS:
        return False
    chances = dict(identifier().rank(text.encode(errors="replace").decode()))
    return bool(max(chances.values()) > DOUBT * chances["en"])
