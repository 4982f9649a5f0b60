"""Plain text and Markdown."""

from pathlib import Path
from typing import IO

import charset_normalizer

from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MAX_ROW, MB, TooLarge, Unreadable


def detect(raw: bytes) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
    return match


def read_whole(stream: IO[bytes]) -> bytes:
    raw = stream.read(MAX_ROW + 1)
    if len(raw) > MAX_ROW:
        raise TooLarge(f"one text may hold at most {MAX_ROW // MB} MB")
    return raw


def read_prose(stream: IO[bytes]) -> str:
    return str(detect(read_whole(stream)))


def read_text(path: Path) -> str:
    """A small file that the user typed, such as a recipe or a prompt, with its lines ending in LF."""
    try:
        with path.open("rb") as stream:
            return read_prose(stream).replace("\r\n", "\n")
    except (Unreadable, TooLarge) as error:
        raise RejoinderError(f"Cannot read {path}: {error}.") from None
