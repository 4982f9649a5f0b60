"""Plain text and Markdown: one work, many with separators between them, or typed chats."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

from rejoinder.formats.chats.rendered import chats_in, transcript, under_names
from rejoinder.formats.json_values import NOT_UNICODE, WHOLE_FILE, Values, is_unicode
from rejoinder.formats.limits import MB, Omissions, check_length
from rejoinder.formats.prose import codec_of, front_matter, read_prose
from rejoinder.formats.texts.aozora import aozora_markup
from rejoinder.rows.records import Json, Kind

SEPARATOR = re.compile(r"<(?:\|(?:(?:start|end)oftext|(?:begin|end)_of_text)\|>|(?<![^\n]<)/?s>(?![^\r\n]))")
OPENING = 20_000  # characters, within which a chat has both of its sides
TITLE_LINE = re.compile(r"\A\s*# .*\n")


def read_typed(
    stream: io.BufferedReader, form: str, title: str, kind: Kind, encoding: str | None, omitted: Omissions
) -> Values:
    if SEPARATOR.search(stream.peek().decode("latin-1")):  # such a file may be of any size
        codec = codec_of(stream.peek(), encoding)
        text = io.TextIOWrapper(
            stream, codec.name, "surrogateescape" if codec.is_guess else "replace", newline=""
        )
        parts = _parts(iter(partial(text.read, MB), ""), omitted)
        parts = ((line, codec.mended(part)) for line, part in parts)
    else:
        parts = _parts([read_prose(stream, encoding)], omitted)
    values: Values = (
        (line, value)
        for line, part in parts
        for value in (_values(part, form, kind, omitted) if is_unicode(part) else [NOT_UNICODE])
    )
    first = list(islice(values, 2))
    if len(first) == 1 and first[0][1] is not NOT_UNICODE:
        value = first[0][1]
        yield WHOLE_FILE, value if "messages" in value else value | {"title": value["title"] or title}
    else:
        yield from chain(first, values)


def _parts(chunks: Iterable[str], omitted: Omissions) -> Iterator[tuple[int, str]]:
    """What stands between separators, with the line that it starts on. Without any, the text as it is."""
    line, rest, is_divided = 1, "", False
    for chunk in chunks:
        *parts, rest = SEPARATOR.split(rest + chunk)
        check_length(len(rest))
        for part in parts:
            omitted["separators"] += 1
            is_divided = True
            if part.strip():
                yield line, part.strip()
            line += part.count("\n")
    if rest.strip():
        yield line, rest.strip() if is_divided else rest


def _values(text: str, form: str, kind: Kind, omitted: Omissions) -> list[Json]:
    title, body = front_matter(text) if form == "markdown" else ("", text)
    if kind in ("conversations", "any") and (chats := _chats(body, kind)):
        return chats
    row = {"title": title, "content": text}
    if matter := text.removesuffix(body):  # it may hold tags, which the screen must see
        row["front_matter"] = matter
    # A story is trained on as it stands. A book stays whole, since its speeches cite places in the file.
    if kind == "raw":
        row["content"] = _without_aozora(body, omitted)
    return [row | {"format": form}]


def _chats(text: str, kind: Kind) -> list[Json]:
    """None unless the text opens as a chat. A later part that is none stays, to be named as unreadable."""
    text = TITLE_LINE.sub("", re.sub("\r\n?", "\n", text), 1)
    if kind == "any" and not transcript(text[:OPENING]):
        return []
    chats: list[Json] = []
    for part in chats_in(text):
        messages = transcript(part) or (under_names(part) if kind == "conversations" else [])
        if not messages and not chats:
            return []
        said = [message for message in messages if message["content"]]
        chats.append({"messages": said} if said else {"title": "", "content": part})
    return chats


def _without_aozora(text: str, omitted: Omissions) -> str:
    pieces, at = [], 0
    for start, end, what in aozora_markup(text):
        omitted.update([what] if what else [])
        pieces.append(text[at:start])
        at = end
    return "".join([*pieces, text[at:]])
