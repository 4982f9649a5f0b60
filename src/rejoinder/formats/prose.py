"""Plain text and Markdown."""

import re
from pathlib import Path
from typing import IO

import charset_normalizer

from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MAX_ROW, MB, TooLarge, Unreadable

FRONT_MATTER = re.compile(r"---[ \t\r]*\n((?:\w[\w -]*:.*\n(?:[ \t#].*\n|- .*\n|\r?\n)*+)++)---\s*\n")
TITLE = re.compile(r"^title:(.*)", re.IGNORECASE | re.MULTILINE)


def detect(raw: bytes) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
    return match


def encoding_of(head: bytes) -> str:
    """For a stream, from the whole lines that it opens with."""
    match = detect(head[: head.rfind(b"\n") // 2 * 2 if len(head) >= MB else None])
    return {"utf_8": "utf_8_sig", "ascii": "utf_8"}.get(match.encoding, match.encoding)


def read_whole(stream: IO[bytes]) -> bytes:
    raw = stream.read(MAX_ROW + 1)
    if len(raw) > MAX_ROW:
        raise TooLarge(f"one text may hold at most {MAX_ROW // MB} MB")
    return raw


def read_prose(stream: IO[bytes]) -> str:
    return str(detect(read_whole(stream)))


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
