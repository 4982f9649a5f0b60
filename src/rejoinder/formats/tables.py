"""CSV and TSV, a row at a time."""

import csv
import io
import re
from itertools import chain, islice
from typing import Any

from rejoinder.formats.chats.chat_fields import ANSWER_FIELDS, CHAT_FIELDS, CHAT_IDS
from rejoinder.formats.documents import CONTENT_FIELDS, bare_name
from rejoinder.formats.json_values import NOT_UNICODE, Values, is_unicode
from rejoinder.formats.limits import MAX_ROW, Broken, Unreadable
from rejoinder.formats.prose import codec_of

TEXT_COLUMNS = set(map(bare_name, (*CONTENT_FIELDS, *CHAT_FIELDS, "utterance", "message")))
KNOWN_COLUMNS = {"id", *TEXT_COLUMNS, *map(bare_name, CHAT_IDS)}
COLUMN_NAME = re.compile(r"(?![\d.]+$).{0,60}")  # a number or a sentence is a cell of data
BARE_HEADER = re.compile(r"\w*(?: \w+)?(?:[,;\t|]\w+(?: \w+)?)+(?=[\r\n])")
SAMPLE_LINES = 200
TITLE_LINES = 10  # a spreadsheet may have a title above its header


def opens_a_table(head: bytes) -> bool:
    """Whether the first line could be nothing but a header, whatever the file is called."""
    header = BARE_HEADER.match(head[:1000].translate(None, b'\0"').decode("ascii", "ignore"))
    return header is not None and _has(re.split(r"[,;\t|]", header[0]), TEXT_COLUMNS)


def read_csv(stream: io.BufferedReader, encoding: str | None = None) -> Values:
    codec = codec_of(stream.peek(), encoding, is_prose=False)
    lines = map(codec.mended, io.TextIOWrapper(stream, codec.name, "surrogateescape", newline=""))
    top = list(islice(lines, SAMPLE_LINES))
    skipped, delimiter = _find_header(top[:TITLE_LINES])
    csv.field_size_limit(MAX_ROW)
    reader = csv.reader(chain(top[skipped:], lines), **_dialect(top[skipped:], delimiter))
    header: list[str] = []
    has_extras = _spells_commas(top)
    while True:
        number = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield number, Broken(f"not CSV: {error}, up to line {skipped + reader.line_num}")
            continue
        if not any(cell.strip() for cell in cells):
            continue
        if not header:
            header = _columns(cells)
        elif cells != header:
            yield number, _row(header, cells[: len(header)] if has_extras else cells, delimiter)


def _find_header(lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and what parts its cells."""

    def cells(line: str, delimiter: str) -> list[str]:
        return [bare_name(cell.strip(' "\r\n')) for cell in line.split(delimiter)]

    def fit(guess: tuple[int, str]) -> tuple[bool, int, int]:
        names = cells(lines[guess[0]], guess[1])
        is_header = not KNOWN_COLUMNS.isdisjoint(names) and all(map(COLUMN_NAME.fullmatch, names))
        return is_header, bool(lines[guess[0]].strip()) * 99 - guess[0], len(names)

    return max(((n, d) for n in range(len(lines)) for d in ",;\t|"), key=fit, default=(0, ","))


def _spells_commas(lines: list[str]) -> bool:
    """EmpatheticDialogues does, and so quotes nothing. Some of its rows end in a cell of other replies."""
    return "utterance_idx" in "".join(lines[:1]) and any("_comma_" in line for line in lines)


def _dialect(lines: list[str], delimiter: str) -> dict[str, Any]:
    """Spreadsheets quote a TSV's cells. Scripts do not, and then the quotation marks are the story's."""
    spaced = f"{delimiter} " in "".join(lines[:1])
    dialect: dict[str, Any] = {"delimiter": delimiter, "strict": True, "skipinitialspace": spaced}
    try:
        list(csv.reader(lines if delimiter == "\t" or _spells_commas(lines) else [], **dialect))
    except csv.Error as error:
        if "end of data" not in str(error) or len(lines) < SAMPLE_LINES - TITLE_LINES:
            dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _columns(cells: list[str]) -> list[str]:
    names = [cell.strip() for cell in cells]
    while not names[-1]:
        names.pop()
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise Unreadable(f'two columns are named "{repeated[0]}"; rename one')
    return names


def _row(header: list[str], cells: list[str], delimiter: str) -> dict[str, str] | Broken:
    if any(cells[len(header) :]):
        return Broken(f"more cells than columns; put quotes around text that holds {delimiter!r}")
    short = (TEXT_COLUMNS, set(ANSWER_FIELDS)) if len(cells) < len(header) else ()
    if any(_has(header, wanted) > _has(header[: len(cells)], wanted) for wanted in short):
        return Broken("too few cells; put quotes around text that holds a line break")
    if not all(map(is_unicode, cells)):
        return NOT_UNICODE
    return {name: cell for name, cell in zip(header, chain(cells, [""] * len(header)), strict=False) if name}


def _has(columns: list[str], wanted: set[str]) -> bool:
    return any(bare_name(name) in wanted for name in columns)
