"""Cut a large JSONL file into stretches of whole lines, so that every worker can read some of it."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rejoinder.formats.gathering import is_row
from rejoinder.formats.json_values import read_lines
from rejoinder.formats.limits import MAX_ROW, MB
from rejoinder.formats.reader import Item, read_file, why_skipped
from rejoinder.formats.recognition import format_of
from rejoinder.formats.shaping import Place, to_row
from rejoinder.formats.sources import InputFile
from rejoinder.rows.records import Kind

SIZE = 8 * MB


@dataclass(frozen=True)
class LineRange:
    file: InputFile
    start: int = 0
    end: int | None = None  # None: the whole file, in whatever format
    lines_before: int = 0
    values_before: int = 0

    def read(self, kind: Kind) -> Iterator[Item]:
        if self.end is None:
            yield from read_file(self.file, kind)
            return
        with self.file.path.open("rb") as file:
            file.seek(self.start)
            text = io.TextIOWrapper(io.BytesIO(file.read(self.end - self.start)), "utf-8", "surrogateescape")
        for number, (line, value) in enumerate(read_lines(text), self.values_before + 1):
            yield to_row(Place(self.file.name, self.lines_before + line, number), value, kind)


def stretches(file: InputFile, kind: Kind) -> list[LineRange]:
    if why_skipped(file, kind) or format_of(file.name) != "json" or file.path.stat().st_size < 2 * SIZE:
        return [LineRange(file)]
    found: list[LineRange] = []
    with file.path.open("rb", MB) as stream:
        lines = iter(lambda: stream.readline(MAX_ROW), b"")
        if not all(_holds_a_row(line, kind) for line in islice(lines, 3)):
            return [LineRange(file)]
        stream.seek(0)
        start, end, values, before = 0, 0, 0, (0, 0)
        for count, line in enumerate(iter(lambda: stream.readline(MAX_ROW), b""), 1):
            if len(line) == MAX_ROW:  # only the streaming reader can pass over it in bounded memory
                return [LineRange(file)]
            end, values = end + len(line), values + (not line.isspace())
            if end - start >= SIZE:
                found.append(LineRange(file, start, end, *before))
                start, before = end, (count, values)
    return [*found, LineRange(file, start, end, *before)]


def _holds_a_row(line: bytes, kind: Kind) -> bool:
    try:
        value = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return False
    return is_row(value) and isinstance(to_row(Place(""), value, kind), dict)
