"""Plain text and Markdown."""

import codecs
import re
from pathlib import Path
from typing import IO

from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MAX_ROW, TooLarge, Unreadable, check_length

# With every encoding to choose from, short texts in Windows-1252 are misread.
ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "cp1252",
    "cp1251",
    "gb18030",
    "big5",
    "cp932",
    "euc_jp",
    "cp949",
)
# The confidence that a guess needs grows with the text, up to so many bytes. Sound books have 0.37 or more.
LEAST_SURE, SURE, SURE_FROM = 0.01, 0.24, 5000
FRONT_MATTER = re.compile(r"---[ \t\r]*\n((?:\w[\w -]*:.*\n(?:[ \t#].*\n|- .*\n|\r?\n)*+)++)---\s*\n")
TITLE = re.compile(r"^title:(.*)", re.IGNORECASE | re.MULTILINE)


def _detect(raw: bytes) -> str:
    import chardet  # JSON, the commonest input, has no need of it

    guess = chardet.detect(raw, include_encodings=ENCODINGS, max_bytes=len(raw) + 1, no_match_encoding=None)
    if not guess["encoding"] or guess["confidence"] < SURE * min(len(raw) / SURE_FROM, 1) + LEAST_SURE:
        raise Unreadable(
            "it is not text, or it has stray bytes or a rare encoding; if it is text, name its --encoding"
        )
    return guess["encoding"]


def _codec(name: str) -> str:
    return "utf-8-sig" if codecs.lookup(name).name in ("utf-8", "ascii") else name


def decoded(raw: bytes, encoding: str | None = None) -> str:
    """A named encoding is taken on trust, and a byte that does not fit it becomes U+FFFD."""
    return raw.decode(_codec(encoding or _detect(raw)), "replace")


def encoding_of(head: bytes, named: str | None = None) -> str:
    """For a stream, from the bytes that it opens with."""
    return _codec(named or _detect(head))


def read_whole(stream: IO[bytes]) -> bytes:
    raw = stream.read(MAX_ROW + 1)
    check_length(len(raw))
    return raw


def read_prose(stream: IO[bytes], encoding: str | None = None) -> str:
    return decoded(read_whole(stream), encoding)


def front_matter(markdown: str) -> tuple[str, str]:
    """The title in a file's front matter, if it has one, and the text after that."""
    if not (found := FRONT_MATTER.match(markdown)):
        return "", markdown
    title = TITLE.search(found[1])
    return title[1].strip().strip("\"'") if title else "", markdown[found.end() :]


def read_text(path: Path) -> str:
    """A small file that the user typed, such as a recipe or a prompt, with its lines ending in LF."""
    try:
        with path.open("rb") as stream:
            return re.sub("\r\n?", "\n", read_prose(stream))
    except (Unreadable, TooLarge) as error:
        raise RejoinderError(f"Cannot read {path}: {error}.") from None
