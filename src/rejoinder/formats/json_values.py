"""Stream the values of a user's JSON file, be it lines, an array or indented objects."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any, TextIO

import msgspec

from rejoinder.formats.limits import MAX_NESTING, MAX_ROW, TOO_DEEP, TOO_LONG, Broken

Values = Iterator[tuple[int, Any]]  # a line number, and the value there or a Broken
WHOLE_FILE = 0  # in place of a line number, for a value that is all of its file

DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
LINE_OF_ARRAYS = re.compile(r"\[.*\][ \t\r]*\n\s*\[")
INDENTED_OBJECT = re.compile(r"\{(?:.*[,\[{:])?[ \t\r]*\n\s*[^{\s]|\{\s*\n|\{.*\[[ \t\r]*\n")
SECOND_LINE = re.compile(r".*+\s*+(\{.*+)\s*+(?:\{|\Z)")
BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
FIRST_KEY = re.compile(r'\{\s*("[^"\\]{0,80}")')
STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
NESTED = frozenset([dict, list])
CHUNK, INDENT = 1 << 20, 200  # characters
NOT_UNICODE = Broken("the text is not UTF-8; save the file as UTF-8, or name its --encoding")


def read_json(stream: io.BufferedReader, encoding: str | None = None) -> Values:
    head = stream.peek()
    encoding = encoding or json.detect_encoding(head[:4])
    start = head.decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
    is_array = start.startswith("[") and not LINE_OF_ARRAYS.match(start)
    if (is_array or INDENTED_OBJECT.match(start)) and not _goes_on_in_lines(start):
        return _spread(io.TextIOWrapper(stream, encoding, "surrogateescape"), is_array)
    is_usual = encoding == "utf-8" and (b"\n" in head or b"\r" not in head)  # old Macs end lines in CR
    return read_lines(stream if is_usual else io.TextIOWrapper(stream, encoding, "surrogateescape"))


def _goes_on_in_lines(start: str) -> bool:
    """A broken first line may look like the opening of a long value, but no comma follows the second."""
    second = SECOND_LINE.match(start)
    try:
        return second is not None and isinstance(DECODER.decode(second[1]), dict)
    except (ValueError, RecursionError):
        return False


def read_lines(lines: IO[Any]) -> Values:
    """From text, or more quickly from the bytes of UTF-8."""
    number = 0
    while line := lines.readline(MAX_ROW):
        number += 1
        if len(line) == MAX_ROW:
            while line and line[-1:] not in ("\n", b"\n"):
                line = lines.readline(MAX_ROW)
            yield number, TOO_LONG
        elif (row := _sound_row(line)) is not None:
            yield number, row
        else:
            text = line if isinstance(line, str) else line.decode(errors="surrogateescape")
            yield from ((number, value) for value in _values_in(text))


def _sound_row(line: str | bytes) -> Any:
    """Nearly every line is one sound object, which a strict parser reads in half the time."""
    try:
        row = msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return None
    return row if type(row) is dict and not _too_deep(row) else None


def _values_in(line: str) -> Iterator[Any]:
    """Files joined with `cat` leave byte order marks, and two values on a line."""
    at = _skip(line, 0)
    while at < len(line):
        try:
            value, at = _decode(line, at)
        except ValueError as error:
            yield Broken(f"not JSON: {getattr(error, 'msg', error)}")
            return
        yield value
        at = _skip(line, at)


def _spread(text: TextIO, in_array: bool) -> Values:
    """Values that may span lines."""
    buffer, number = text.read(CHUNK), 1
    counted, at = 0, buffer.index("[") + 1 if in_array else 0

    def read_on(keep_from: int) -> bool:
        nonlocal buffer, number, counted, at
        if more := text.read(max(len(buffer) - keep_from, CHUNK)):
            number += buffer.count("\n", counted, keep_from)
            buffer, at, counted = buffer[keep_from:] + more, max(at - keep_from, 0), 0
        return bool(more)

    while True:
        at = _skip(buffer, at)
        number, counted = number + buffer.count("\n", counted, at), at
        if buffer[at : at + 1] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, at = _decode(buffer, at)
        except ValueError as error:
            pending, place = len(buffer) - at, getattr(error, "pos", at)
            may_go_on = place > len(buffer) - 10 or str(error).startswith("Unterminated")
            if may_go_on and pending < MAX_ROW and read_on(max(at - INDENT, 0)):
                continue
            if not pending and not in_array:
                return
            fault = TOO_LONG if pending >= MAX_ROW else Broken(f"not JSON ({getattr(error, 'msg', error)})")
            line, opening = number + buffer.count("\n", at, place), _next_opening(buffer, at)
            while not (found := opening.search(buffer, at + 1)) and read_on(max(at, len(buffer) - INDENT)):
                pass
            yield line, fault if found else Broken(f"{fault.why}, and no row follows it")
            if not found:
                return
            at = found.end()
            continue
        yield number, value


def _next_opening(text: str, start: int) -> re.Pattern[str]:
    """The row after a broken one opens as that did: at the same indent, or else with the same key."""
    _, newline, indent = text[max(start - INDENT, 0) : start].rpartition("\n")
    if (newline or start == 0) and not indent.strip():
        return re.compile(rf"\n{indent}(?=[{{\[])")
    key = FIRST_KEY.match(text, start)
    return re.compile(rf",\s*(?=\{{\s*{re.escape(key[1]) if key else ''})")


def _end_of_deep(text: str, start: int) -> int:
    """Where a value ends that is too deep for the decoder."""
    depth = 0
    for token in STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    raise json.JSONDecodeError("Unterminated nesting", text, start)


def _skip(text: str, at: int) -> int:
    gap = BETWEEN_VALUES.match(text, at)
    return gap.end() if gap else at


def _decode(text: str, at: int) -> tuple[Any, int]:
    try:
        value, end = DECODER.raw_decode(text, at)
    except RecursionError:
        return TOO_DEEP, _end_of_deep(text, at)
    if end - at > MAX_ROW:
        return TOO_LONG, end
    saved = text[at:end]
    if not is_unicode(saved):
        return NOT_UNICODE, end
    if saved.count("[") + saved.count("{") > MAX_NESTING and _too_deep(value):
        return TOO_DEEP, end
    return value, end


def is_unicode(text: str) -> bool:
    """False if bytes had to be escaped when the text was decoded."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def _too_deep(value: Any) -> bool:
    level = [value] if type(value) in NESTED else []
    for _ in range(MAX_NESTING):
        level = [
            v for box in level for v in (box.values() if type(box) is dict else box) if type(v) in NESTED
        ]
        if not level:
            return False
    return True
