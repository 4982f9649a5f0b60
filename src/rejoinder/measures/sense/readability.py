"""Whether the encoders can read an exchange. They know English alone."""

from collections.abc import Sequence

from rejoinder.measures.language_identifier import identifier, is_plainly_english

SAMPLE = 400
DOUBT = 100  # how many times likelier than English another language must be
FEWEST_LETTERS = 12  # in bytes. With fewer there is no telling


def is_english(said: str, reply: str) -> bool:
    """True unless the exchange, or one long side of it, is plainly in another language."""
    sides = said[-SAMPLE:], reply[:SAMPLE]
    unsure = [side for side in sides if not is_plainly_english(side)]
    if len(unsure) < 2:
        return not any(
            len(side.encode(errors="replace")) >= 5 * FEWEST_LETTERS and _foreign(side) for side in unsure
        )
    return not _foreign(" ".join(sides))


def is_english_talk(turns: Sequence[str]) -> bool:
    whole = " ".join(turns)[: 2 * SAMPLE]
    return is_plainly_english(whole) or not _foreign(whole)


def _foreign(text: str) -> bool:
    if len("".join(filter(str.isalpha, text)).encode()) < FEWEST_LETTERS:
        return False
    chances = dict(identifier().rank(text.encode(errors="replace").decode()))
    return bool(max(chances.values()) > DOUBT * chances["en"])
