"""Turn one input file into rows, accounting for every part of it that is not a row."""

import io
import os
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from rejoinder.errors import RejoinderError
from rejoinder.formats import ocr
from rejoinder.formats.cards import is_card
from rejoinder.formats.gathering import gathered
from rejoinder.formats.json_values import WHOLE_FILE, Values, read_json
from rejoinder.formats.limits import MB, Omissions, TooLarge, Unreadable
from rejoinder.formats.parquet import read_parquet
from rejoinder.formats.prose import read_prose, read_whole
from rejoinder.formats.recognition import JSON_START, PROSE, format_by_content, format_of, has_no_extension
from rejoinder.formats.shaping import Place, to_row, unreadable
from rejoinder.formats.sources import EARLIER_OUTPUT, NO_PERMISSION, InputFile
from rejoinder.formats.tables import read_csv
from rejoinder.formats.unpacking import Allowance, open_member, unpacked
from rejoinder.rows.records import Drop, Json, Kind, Row

NOT_DATA = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|[.~].*|(readme|licen[cs]e|copying|index|manifest|changelog|dataset_infos?"
    r"|metadata|catalog(ue)?)(\.\w+)+|([^/]*\.)?dropped\.jsonl"
    r"|(users?|message_feedback|model_comparisons|shared_conversations|projects|memories)\.json)"
)
EMPTY, BROKEN_LINK = "empty", "a broken link"  # skipped, though the user may well miss them
NOT_READ, NOT_A_CHAT = "not a type of file that Rejoinder reads", "prose, not a chat log"
BOOKS = ("epub", "html", "docx", "pdf")


@dataclass(frozen=True)
class Skipped:
    """A file that gave no rows."""

    name: str
    why: str
    is_bad: bool = False  # it should have, and the ledger has its fault


class BadFile(RejoinderError):
    """Nothing in a file can be used, not even the rows that it has given."""

    def __init__(self, name: str, why: str, is_too_large: bool = False) -> None:
        mend = f"Nothing is readable in {name}: {why}. Mend it or leave it out."
        super().__init__(f"{name} is too large: {why}." if is_too_large else mend)
        self.name, self.why, self.is_too_large = name, why, is_too_large


@dataclass(frozen=True)
class _FileReading:
    """What holds for a file, and for all the files in it."""

    kind: Kind
    encoding: str | None
    allowance: Allowance
    omitted: Omissions


Item = Row | Drop | Skipped


def why_skipped(file: InputFile, kind: Kind) -> str | None:
    """A file that the user named is read, whatever it seems to be."""
    if why := file.passed_over or (None if file.named else _why_skip(file.name, kind)):
        return why
    if file.size and not file.url and not os.access(file.path, os.R_OK):
        return NO_PERMISSION
    return None if file.named or file.size else BROKEN_LINK if file.size is None else EMPTY


def read_file(file: InputFile, kind: Kind, omitted: Omissions | None = None) -> Iterator[Item]:
    """Raises BadFile if nothing in the file is readable, or if it is past a limit."""
    if why := why_skipped(file, kind):
        yield Skipped(file.name, why)
        return
    how = _FileReading(
        kind, file.encoding, Allowance(file.size or 0), Omissions() if omitted is None else omitted
    )
    stream: io.BufferedReader = io.BufferedReader(io.FileIO(file.fetched()), MB)
    try:
        with stream:
            yield from _read(file.name, stream, how, file.named)
    except TooLarge as error:
        raise BadFile(file.name, str(error), is_too_large=True) from None


def _why_skip(name: str, kind: Kind) -> str | None:
    if NOT_DATA.fullmatch(name):
        return "not data, by its name"
    if format_of(name) is None and not has_no_extension(name):
        return NOT_READ
    return NOT_A_CHAT if kind == "conversations" and format_of(name) in (*BOOKS, "xml", "fountain") else None


def _read(name: str, stream: io.BufferedReader, how: _FileReading, named: bool) -> Iterator[Item]:
    rows, number, line, first_fault = 0, 0, 0, None
    try:
        stream = unpacked(stream, how.allowance)
        if format_of(name) == "zip":
            yield from _read_zip(name, _open_zip(_seekable(stream)), how)
            return
        if why := None if named else _why_skip_by_content(name, stream.peek()):
            yield Skipped(name, why)
            return
        for number, (line, value) in enumerate(_values(name, stream, how), 1):
            if not rows and not named and (why := _why_skip_by_value(value, how.kind)):
                yield Skipped(name, why)
                return
            item = to_row(Place(name, line, number), value, how.kind, how.omitted)
            if isinstance(item, Drop):
                first_fault = first_fault or (f"line {line}: " if line else "") + item.detail["why"]
            else:
                rows += 1
            yield item
    except (Unreadable, UnicodeError) as error:
        first_fault = first_fault or str(error)
        place = Place(name, line + 1, number + 1) if number else Place(name)
        yield unreadable(place, f"{error}; the rest of the file was not read" if number else str(error))
    if not (rows or first_fault or named):
        yield Skipped(name, EMPTY)
    elif not rows:
        raise BadFile(name, first_fault or "it is empty")


def _why_skip_by_content(name: str, head: bytes) -> str | None:
    if format_of(name) == "xml" and not ocr.is_alto(head):
        return "XML, but not ALTO"
    if format_of(name) == "html" and b"Rejoinder report</title>" in head:
        return EARLIER_OUTPUT
    return NOT_READ if format_of(name) is None and not JSON_START.match(head) else None


def _why_skip_by_value(value: object, kind: Kind) -> str | None:
    if not isinstance(value, dict):
        return None
    if kind == "conversations" and "content" in value and value.get("format") in (*PROSE, *BOOKS):
        return NOT_A_CHAT
    # A chat may carry its card's fields.
    if is_card(value) and not isinstance(to_row(Place(""), value, "any", Omissions()), dict):
        return "a character card; attach it with --card"
    return None


def _seekable(stream: io.BufferedReader) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(read_whole(stream))


def _open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        raise Unreadable("it is not a whole zip archive") from None


def _read_zip(name: str, archive: zipfile.ZipFile, how: _FileReading) -> Iterator[Item]:
    members = sorted({entry for entry in archive.namelist() if not entry.endswith("/")})
    if how.kind != "conversations":
        pages = {
            member for member in members if format_of(member) == "xml" and not NOT_DATA.fullmatch(member)
        }
        members = [member for member in members if member not in pages]
        yield from _read_alto_zip(name, archive, sorted(pages), how.allowance)
    for member in members:
        inner = f"{name}/{member}"
        if why := "an archive in an archive" if format_of(member) == "zip" else _why_skip(inner, how.kind):
            yield Skipped(inner, why)
            continue
        try:
            yield from _read(inner, open_member(archive, member, how.allowance), how, named=False)
        except BadFile as bad:
            yield Skipped(inner, bad.why, is_bad=True)
        except Unreadable as error:
            yield from (unreadable(Place(inner), str(error)), Skipped(inner, str(error), is_bad=True))


def _read_alto_zip(
    name: str, archive: zipfile.ZipFile, members: list[str], allowance: Allowance
) -> Iterator[Item]:
    """The ALTO pages in each folder of an archive are one volume."""
    title, folders = "", defaultdict[str, list[str]](list)
    for member in sorted(members, key=_in_number_order):
        markup = read_whole(open_member(archive, member, allowance))
        if ocr.is_alto(markup):
            try:
                folders[posixpath.dirname(member)].append(ocr.alto_text(markup))
            except Unreadable as error:
                yield unreadable(Place(f"{name}/{member}"), str(error))
        elif found := ocr.mods_title(markup):
            title = found
        else:
            yield Skipped(f"{name}/{member}", "XML, but not ALTO")
    for folder, pages in folders.items():
        place = Place(name if len(folders) == 1 else f"{name}/{folder}")
        named = title if title and len(folders) == 1 else _title(place.file)
        yield to_row(place, ocr.volume(named, pages), "documents", Omissions())


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _title(name: str) -> str:
    return re.sub(
        r"(?i)(\.(txt|text|md|markdown|fountain|x?html?|docx|pdf|epub|jsonl?|xml|zip|gz|zstd?))+$",
        "",
        PurePosixPath(name).name,
    )


def _values(name: str, stream: io.BufferedReader, how: _FileReading) -> Values:
    if not (head := stream.peek()):
        return
    form, title = format_of(name), _title(name)
    if form in (None, "text"):
        form = format_by_content(head) or "text"
    if form in PROSE:
        from rejoinder.formats.texts.typed import read_typed

        yield from read_typed(stream, str(form), title, how.kind, how.encoding, how.omitted)
    elif form in BOOKS:
        if (book := _book(str(form), stream, how))["content"]:
            yield WHOLE_FILE, book | {"title": book["title"] or title}
    elif form == "xml":
        if not ocr.is_alto(head):
            raise Unreadable("it is XML, but not ALTO")
        yield WHOLE_FILE, ocr.volume(title, [ocr.alto_text(read_whole(stream))])
    elif form == "parquet":
        yield from gathered(read_parquet(_seekable(stream), how.allowance), title, how.kind, how.omitted)
    else:
        values = (read_json if form == "json" else read_csv)(stream, how.encoding)
        yield from gathered(values, title, how.kind, how.omitted)


def _book(form: str, stream: io.BufferedReader, how: _FileReading) -> Json:
    """Most runs need none of these readers, so each is imported late."""
    if form == "pdf":
        from rejoinder.formats.texts.pdf import read_pdf

        return read_pdf(_seekable(stream), how.omitted)
    from rejoinder.formats.texts.epub import read_epub
    from rejoinder.formats.texts.manuscripts import read_docx
    from rejoinder.formats.texts.web_pages import Pages

    pages = Pages(how.omitted, keeps_notes=how.kind != "documents")
    if form == "html":
        pages.add(read_prose(stream, how.encoding))
        return pages.row(form)
    archive = _open_zip(_seekable(stream))
    if form == "docx":
        return read_docx(archive, how.allowance, pages)
    return read_epub(
        lambda name: read_whole(open_member(archive, name, how.allowance)), archive.namelist(), pages
    )
