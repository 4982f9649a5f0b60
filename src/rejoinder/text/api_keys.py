"""API keys. In text they are known by their issuers' prefixes, and in settings by where they stand too."""

import re
import string
from collections.abc import Iterator
from typing import Any

import stringzilla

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
_SHORTEST = b"\0" + b"\1" * 20  # a break, and the shortest key


HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(?i)key|token(?!s|iz|_cap|_id)|secret|auth(?!or\b)|passw|credential|signature")
_PLAIN_NAME = re.compile(r"[a-z]{1,16}(?:[-_.]?[\d.]{1,4}[a-z]{0,5}\d?)?(?:[-_][a-z\d]{1,12}){0,2}|")


def holds_key(text: str) -> bool:
    return any(_key_spans(text.encode("ascii", "replace")))


def line_holds_key(line: bytes) -> bool:
    """For a row as JSON, where a line break before a key ends in a letter."""
    return any(_key_spans(line, escaped=True))


def without_keys(text: str) -> str:
    for start, end in reversed(list(_key_spans(text.encode("ascii", "replace"), escaped=True))):
        text = text[:start] + HIDDEN + text[end:]
    return text


def _key_spans(raw: bytes, escaped: bool = False) -> Iterator[tuple[int, int]]:
    # Prose seldom runs 20 characters without a break, and finding such runs is far faster than the pattern.
    runs = stringzilla.translate(b" %b " % raw, _KEY_CHARACTERS)  # each place is one later than in `raw`
    end = 0
    while (start := stringzilla.find(runs, _SHORTEST, end)) >= 0:
        start, end = start + (escaped and raw[start - 1 : start] == b"\\"), runs.index(0, start + 1) - 1
        if _KEY.search(raw[start:end].strip(b"_-")):
            yield start, end


def secrets_in(settings: Any, name: str = "") -> Iterator[str]:
    """What may be a credential in some settings, by its name or by its place in an address."""
    if isinstance(settings, dict):
        for key, inner in settings.items():
            yield from secrets_in(inner, name if _is_secret(name) else str(key))
    elif isinstance(settings, list | tuple):
        for inner in settings:
            yield from secrets_in(inner, name)
    elif isinstance(settings, str) and _is_secret(name):
        yield from filter(None, [settings, *settings.split()[1:]])  # as in "Bearer ..."
    elif isinstance(settings, str) and settings.startswith(("http://", "https://")):
        path, _, query = settings.partition("://")[2].partition("/")[2].partition("?")
        yield from filter(None, (pair.partition("=")[2] for pair in query.split("&")))
        yield from (
            part for part in path.split("/") if name == "endpoint" and not _PLAIN_NAME.fullmatch(part)
        )


def _is_secret(name: str) -> bool:
    return name != "key_variable" and bool(_SECRET_NAME.search(name))


def redacted(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings as they may be stored and shown."""

    def hidden(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {
                key: hidden(inner, name if _is_secret(name) else str(key)) for key, inner in value.items()
            }
        if isinstance(value, list | tuple):
            return [hidden(inner, name) for inner in value]
        for secret in list(secrets_in(value, name)):
            value = re.sub(rf"(?:(?<=[/=])|^){re.escape(secret)}(?![^/?&])", HIDDEN, value)
        return without_keys(value) if isinstance(value, str) else value

    return {key: hidden(value, key.rpartition(".")[2]) for key, value in settings.items()}
