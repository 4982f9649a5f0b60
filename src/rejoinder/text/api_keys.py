"""API keys, known by the prefixes that their issuers give them."""

import re
import string

_KEY = re.compile(
    rb"""(?<![\w-])(?:
        (?:sk|pk|xai|pplx|nvapi|csk|glpat)-(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20}
        | (?:hf|gsk|r8|gh[pousr]|[sr]k_live)_[A-Za-z0-9]{24}
        | github_pat_\w{22}
        | pst-[A-Za-z0-9]{40}
        | AIza[\w-]{35}
        | (?:AKIA|ASIA)[A-Z2-7]{16}\b
        | xox[abprs]-\d{8,14}-[\w-]{10}
    )""",
    re.VERBOSE,
)
_KEY_CHARACTERS = bytes(chr(byte) in string.ascii_letters + string.digits + "_-" for byte in range(256))
_SHORTEST = b"\1" * 20


def holds_key(text: str) -> bool:
    # Prose seldom runs 20 characters without a break, and finding such runs is far faster than the pattern.
    raw = text.encode("ascii", "replace")
    runs = raw.translate(_KEY_CHARACTERS) + b"\0"
    end = 0
    while (start := runs.find(_SHORTEST, end)) >= 0:
        end = runs.index(0, start)
        if _KEY.search(raw[start:end].strip(b"_-")):
            return True
    return False
