"""Plain text and Markdown."""

import codecs
import re
from dataclasses import dataclass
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
UTF8, WINDOWS = "utf-8-sig", ("cp1252", "cp1251")
# The confidence that a guess needs in prose of so many bytes, and elsewhere. Sound books have 0.37 or more.
SURE, SURE_FROM, LEAST_SURE = 0.24, 5000, 0.1
TIED = 0.8  # a few accents among ids and numbers fit any code page, and Windows-1252 is the commonest
STRAY_BYTE = "a byte that does not fit; name the file's --encoding (utf-8, if it is only a stray byte)"
FRONT_MATTER = re.compile(r"---[ \t\r]*\n((?:\w[\w -]*:.*\n(?:[ \t#].*\n|- .*\n|\r?\n)*+)++)---\s*\n")
TITLE = re.compile(r"^title:(.*)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class TextCodec:
    """How a file's bytes become text."""

    name: str
    is_guess: bool = False

    def mended(self, text: str) -> str:
        """UTF-8 with a stray byte passes for a Windows code page, and then shows `itâ€™s` for `it’s`."""
        if text.isascii() or not (self.is_guess and self.name in WINDOWS):
            return text
        from ftfy import fix_encoding

        return "\n".join(line if line.isascii() else fix_encoding(line) for line in text.split("\n"))


def codec_of(raw: bytes, named: str | None = None, is_prose: bool = True) -> TextCodec:
    """Text is UTF-8, unless the user names another encoding or chardet is sure of one."""
    if named:
        return TextCodec(_skipping_mark(named))
    import chardet  # JSON, the commonest input, has no need of it

    guesses = chardet.detect_all(
        raw,
        ignore_threshold=True,
        include_encodings=ENCODINGS,
        max_bytes=len(raw) + 1,
        no_match_encoding="utf-8",
    )
    if not guesses[0]["encoding"]:
        raise Unreadable("it is not text; if it is, name its --encoding")
    scores = {_skipping_mark(one["encoding"]): one["confidence"] for one in guesses if one["encoding"]}
    best, score = next(iter(scores.items()))
    is_long = is_prose and len(raw) >= SURE_FROM
    if score < (SURE if is_long else LEAST_SURE):
        best = "cp1252" if not is_long and scores.get("cp1252", 0) > TIED * score else UTF8
    return TextCodec(best, is_guess=True)


def _skipping_mark(name: str) -> str:
    name = codecs.lookup(name).name
    return UTF8 if name in ("utf-8", "ascii") else name


def decoded(raw: bytes, encoding: str | None = None) -> str:
    """A named encoding is taken on trust, and a byte that does not fit it becomes U+FFFD."""
    codec = codec_of(raw, encoding)
    try:
        return codec.mended(raw.decode(codec.name, "strict" if codec.is_guess else "replace"))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} has {STRAY_BYTE}") from None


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
