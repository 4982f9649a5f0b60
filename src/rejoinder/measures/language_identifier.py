"""Tell a text's language. The model is slow to load, so plain English is told without it."""

import string
from functools import cache
from typing import Any

# Common in English and rare elsewhere.
PLAIN = frozenset(
    b"the and that with you she his him they them their this which what have has been were would could "
    b"should from not but it its there when who your our about into out then how if just like know did "
    b"does any some very only more because can my of had yes why where are shall said than too here well "
    b"good great think thank thanks hello please sorry really sure don't i'm it's that's i'll i've you're "
    b"what's".split()
)
_WORDS = bytes(b if b > 127 or chr(b) in string.ascii_letters + "'" else 32 for b in range(256)).lower()


def is_plainly_english(text: str, kinds: int = 1) -> bool:
    """Whether one word in seven is plain, of so many `kinds`. If not, it may be English all the same."""
    spelt = text.replace("’", "'").replace("“", " ").encode(errors="replace").translate(_WORDS).split()
    plain = list(filter(PLAIN.__contains__, spelt))
    return len(set(plain)) >= kinds and 7 * len(plain) >= max(len(spelt), len(text) / 12)


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
