"""One typography for books from many printers: quotation marks as a keyboard has them, and one dash."""

import re

from rejoinder.pipeline.datasets.tagging.english import common_words

KEYBOARD = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "œ": "oe", "æ": "ae"})
QUOTES = {mark: plain for mark, plain in KEYBOARD.items() if not chr(mark).isalpha()}
DASH = re.compile(r",? *(?:(?:--+|[—―]+| – )[-—]* *)+")
DOTS = re.compile(r" ?\.(?: ?\.){2,}")
BARE_TITLE = re.compile(r"\b(Mrs?|Dr)(?= [A-Z])")
OLD_HYPHEN = re.compile(r"\b([Tt]o)-(?=(?:day|night|morrow)\b)")
CAPITALS = re.compile(r"\b[A-Z][A-Z']*[A-Z]\b")
SENTENCE_START = re.compile(r"(?:^|[.!?]\W*\s|[\n\"])\W*$")


def typeset(text: str, english: bool = True) -> str:
    """The words stay. In English, so does their spelling, but for "Mr" and "to-day"."""
    text = DOTS.sub("...", DASH.sub("—", text.translate(KEYBOARD if english else QUOTES)))
    return CAPITALS.sub(_lowered, OLD_HYPHEN.sub(r"\1", BARE_TITLE.sub(r"\1.", text))) if english else text


def _lowered(found: re.Match[str]) -> str:
    """Plain-text editions put capitals for italics, and for the first word of a chapter."""
    word, at = found[0].lower(), found.start()
    if common_words().get(word, 10_000) >= 5_000:
        return found[0]
    opens = SENTENCE_START.search(found.string[max(at - 8, 0) : at].rjust(min(at, 9), "x"))
    return word.capitalize() if opens or word.startswith("i'") else word
