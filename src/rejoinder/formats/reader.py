"""Turn one input file into rows, accounting for every part of it that is not a row."""

import io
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
from rejoinder.formats.epub import read_epub
from rejoinder.formats.gathering import gathered
from rejoinder.formats.json_values import Values, read_json
from rejoinder.formats.limits import MB, TooLarge, Unreadable
from rejoinder.formats.parquet import read_parquet
from rejoinder.formats.prose import front_matter, read_prose, read_whole
from rejoinder.formats.recognition import format_by_content, format_of
from rejoinder.formats.shaping import WHOLE_FILE, Place, to_row, unreadable
from rejoinder.formats.sources import InputFile
from rejoinder.formats.tables import read_csv
from rejoinder.formats.unpacking import Allowance, open_member, unpacked
from rejoinder.rows.records import Drop, Kind, Row

NOT_DATA = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|[.~].*|(readme|licen[cs]e|copying|index|manifest|changelog|dataset_infos?"
    r"|metadata|catalog(ue)?)(\.\w+)+|([^/]*\.)?dropped\.jsonl)"
)
EMPTY, BROKEN_LINK = "empty", "a broken link"  # skipped, though the user may well miss them


@dataclass(frozen=True)
class Skipped:
    """A file that is plainly not data."""

    name: str
    why: str


Item = Row | Drop | Skipped


def why_skipped(file: InputFile, kind: Kind) -> str | None:
    """A file that the user named is read, whatever it seems to be."""
    if file.named:
        return None
    if why := "an earlier output" if file.is_output else _why_skip(file.name, kind):
        return why
    return BROKEN_LINK if file.size is None else None if file.size else EMPTY


def read_file(file: InputFile, kind: Kind) -> Iterator[Item]:
    """Raises RejoinderError if nothing in the file is readable, or if it is past a limit."""
    if why := why_skipped(file, kind):
        yield Skipped(file.name, why)
        return
    stream: io.BufferedReader = io.BufferedReader(io.FileIO(file.fetched()), MB)
    with stream:
        yield from _read(file.name, stream, kind, Allowance(file.size or 0), file.named)


def _why_skip(name: str, kind: Kind) -> str | None:
    if NOT_DATA.fullmatch(name):
        return "not data, by its name"
    if format_of(name) is None:
        return "not a type of file that Rejoinder reads"
    if kind == "conversations" and format_of(name) in ("text", "markdown", "epub", "xml"):
        return "prose, not a chat log"
    return None


def _read(
    name: str, stream: io.BufferedReader, kind: Kind, allowance: Allowance, named: bool
) -> Iterator[Item]:
    rows, number, line, first_fault = 0, 0, 0, None
    try:
        stream = unpacked(stream, allowance)
        if format_of(name) == "zip":
            yield from _read_zip(name, _open_zip(stream), kind, allowance)
            return
        if format_of(name) == "xml" and not ocr.is_alto(stream.peek()) and not named:
            yield Skipped(name, "XML, but not ALTO")
            return
        for number, (line, value) in enumerate(_values(name, stream, kind, allowance), 1):
            if is_card(value) and not named and not rows and not _is_text(value):
                yield Skipped(name, "a character card; attach it with --card")
                return
            item = to_row(Place(name, line, number), value, kind)
            if isinstance(item, Drop):
                first_fault = first_fault or (f"line {line}: " if line else "") + item.detail["why"]
            else:
                rows += 1
            yield item
    except TooLarge as error:
        raise RejoinderError(f"{name} is too large: {error}.") from None
    except (Unreadable, UnicodeError) as error:
        first_fault = first_fault or str(error)
        yield unreadable(Place(name, line + 1, number + 1), f"{error}; the rest of the file was not read")
    if not (rows or first_fault or named):
        yield Skipped(name, EMPTY)
    elif not rows:
        raise RejoinderError(
            f"Nothing is readable in {name}: {first_fault or 'it is empty'}. Mend it or leave it out."
        )


def _is_text(value: Row) -> bool:
    """A chat may carry its card's fields."""
    return isinstance(to_row(Place(""), value, "any"), dict)


def _seekable(stream: io.BufferedReader) -> IO[bytes]:
    return stream if stream.seekable() else io.BytesIO(read_whole(stream))


def _open_zip(stream: io.BufferedReader) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(_seekable(stream))
    except zipfile.BadZipFile:
        raise Unreadable("it is not a whole zip archive") from None


def _read_zip(name: str, archive: zipfile.ZipFile, kind: Kind, allowance: Allowance) -> Iterator[Item]:
    members = sorted(entry for entry in archive.namelist() if not entry.endswith("/"))
    if kind != "conversations":
        pages = {
            member for member in members if format_of(member) == "xml" and not NOT_DATA.fullmatch(member)
        }
        members = [member for member in members if member not in pages]
        yield from _read_alto_zip(name, archive, sorted(pages), allowance)
    for member in members:
        inner = f"{name}/{member}"
        if why := "an archive in an archive" if format_of(member) == "zip" else _why_skip(inner, kind):
            yield Skipped(inner, why)
        else:
            yield from _read(inner, open_member(archive, member, allowance), kind, allowance, named=False)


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
        yield to_row(place, ocr.volume(named, pages), "documents")


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _title(name: str) -> str:
    return re.sub(r"(?i)(\.(txt|text|md|markdown|jsonl?|xml|zip|gz|zstd?))+$", "", PurePosixPath(name).name)


def _values(name: str, stream: io.BufferedReader, kind: Kind, allowance: Allowance) -> Values:
    if not (head := stream.peek()):
        return
    form = format_of(name)
    if form in (None, "text"):
        form = format_by_content(head) or form
    if form == "json":
        yield from gathered(read_json(stream), _title(name))
    elif form == "csv":
        yield from gathered(read_csv(stream), _title(name))
    elif form == "parquet":
        yield from gathered(read_parquet(_seekable(stream), allowance), _title(name))
    elif form == "epub":
        archive = _open_zip(stream)
        yield WHOLE_FILE, read_epub(lambda member: read_whole(open_member(archive, member, allowance)))
    elif form == "xml":
        if not ocr.is_alto(stream.peek()):
            raise Unreadable("it is XML, but not ALTO")
        yield WHOLE_FILE, ocr.volume(_title(name), [ocr.alto_text(read_whole(stream))])
    elif (content := read_prose(stream)).strip():
        title, body = front_matter(content) if form == "markdown" else ("", content)
        # A story is trained on as it stands. A book stays whole, since its speeches cite places in the file.
        row = {"title": title or _title(name), "content": body if kind == "raw" else content}
        if matter := content.removesuffix(body):  # it may hold tags, which the screen must see
            row["front_matter"] = matter
        yield WHOLE_FILE, row | {"format": form or "text"}
