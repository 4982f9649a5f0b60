"""Plain text and Markdown."""

import codecs
import re
from pathlib import Path
from typing import IO, Any

from rejoinder.errors import RejoinderError
from rejoinder.formats.limits import MAX_ROW, MB, TooLarge, Unreadable, check_length

# With Windows-1251 or other alphabets among these, some English texts in Windows-1252 are misread.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030", "big5", "cp932", "cp949"]
FRONT_MATTER = re.compile(r"---[ \t\r]*\n((?:\w[\w -]*:.*\n(?:[ \t#].*\n|- .*\n|\r?\n)*+)++)---\s*\n")
TITLE = re.compile(r"^title:(.*)", re.IGNORECASE | re.MULTILINE)


def _detect(raw: bytes) -> Any:
    import charset_normalizer  # JSON, the commonest input, has no need of it

    if (match := charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS).best()) is None:
        raise Unreadable(
            "it is not text, or it has stray bytes or a rare encoding; if it is text, name its --encoding"
        )
    return match


def decoded(raw: bytes, encoding: str | None = None) -> str:
    """A named encoding is taken on trust, and a byte that does not fit it becomes U+FFFD."""
    return raw.decode(encoding_of(b"", encoding), "replace") if encoding else str(_detect(raw))


def encoding_of(head: bytes, named: str | None = None) -> str:
    """For a stream, from the whole lines that it opens with."""
    name = named or _detect(head[: (head.rfind(b"\n") + 1) // 2 * 2 if len(head) >= MB else None]).encoding
    return "utf-8-sig" if codecs.lookup(name).name in ("utf-8", "ascii") else name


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
