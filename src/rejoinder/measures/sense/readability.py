"""Whether the encoders can read an exchange. They know English alone."""

import string
from collections.abc import Sequence

from rejoinder.measures.language_identifier import identifier

# Common in English and rare elsewhere.
PLAIN = frozenset(
    b"the and that with you she his him they them their this which what have has been were would could "
    b"should from not but it its there when who your our about into out then how if just like know did "
    b"does any some very only more because can my of had yes why where are shall said than too here well "
    b"good great think thank thanks hello please sorry really sure don't i'm it's that's i'll i've you're "
    b"what's".split()
)
_WORDS = bytes(b if b > 127 or chr(b) in string.ascii_letters + "'" else 32 for b in range(256)).lower()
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
    """Whether one word in seven is plain. If not, it may be English all the same."""
    spelt = text.replace("’", "'").replace("“", " ").encode(errors="replace").translate(_WORDS).split()
    return 7 * sum(map(PLAIN.__contains__, spelt)) >= max(len(spelt), len(text) / 12, 1)


def _foreign(text: str) -> bool:
    if len("".join(filter(str.isalpha, text)).encode()) < FEWEST_LETTERS:
        return False
    chances = dict(identifier().rank(text.encode(errors="replace").decode()))
    return bool(max(chances.values()) > DOUBT * chances["en"])
