"""Cut a large JSONL file into ranges of whole lines, so that every worker can read some of it."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xxhash import xxh3_128_hexdigest

from rejoinder.formats.gathering import is_row
from rejoinder.formats.json_values import read_lines
from rejoinder.formats.limits import MAX_ROW, MB, Omissions
from rejoinder.formats.reader import Item, read_file, why_skipped
from rejoinder.formats.recognition import format_of
from rejoinder.formats.shaping import Place, to_row
from rejoinder.formats.sources import InputFile
from rejoinder.rows.records import Kind

SIZE = 8 * MB
Bounds = tuple[str, int, int, int, int]  # a LineRange without its file


@dataclass(frozen=True)
class LineRange:
    file: InputFile
    digest: str = ""  # of its own bytes
    start: int = 0
    end: int | None = None  # None: the whole file, in whatever format
    lines_before: int = 0
    values_before: int = 0

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides its rows."""
        place = self.end, self.lines_before, self.values_before
        return self.file.name, self.file.named, self.file.encoding, self.digest, *place

    def read(self, kind: Kind, omitted: Omissions) -> Iterator[Item]:
        if self.end is None:
            yield from read_file(self.file, kind, omitted)
            return
        with self.file.fetched().open("rb") as file:
            file.seek(self.start)
            lines = io.BytesIO(file.read(self.end - self.start))
        for number, (line, value) in enumerate(read_lines(lines), self.values_before + 1):
            yield to_row(Place(self.file.name, self.lines_before + line, number), value, kind, omitted)


def is_divisible(file: InputFile, kind: Kind) -> bool:
    is_large = (file.size or 0) >= 2 * SIZE and format_of(file.name) == "json"
    return is_large and not file.encoding and not why_skipped(file, kind)


def line_ranges(file: InputFile, kind: Kind) -> list[Bounds]:
    """None, unless it has a row on each line."""
    found: list[Bounds] = []
    with file.fetched().open("rb", MB) as stream:
        if not all(
            _holds_a_row(line, kind) for line in islice(iter(lambda: stream.readline(MAX_ROW), b""), 3)
        ):
            return []
        start = lines = values = stream.seek(0)
        while data := stream.read(SIZE):
            data += (rest := stream.readline(MAX_ROW))
            if len(rest) == MAX_ROW:  # only the streaming reader can pass over it in bounded memory
                return []
            found.append((xxh3_128_hexdigest(data), start, start + len(data), lines, values))
            blank = [line.isspace() for line in io.BytesIO(data)]
            start, lines, values = start + len(data), lines + len(blank), values + blank.count(False)
    return found


def _holds_a_row(line: bytes, kind: Kind) -> bool:
    try:
        value = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return False
    return is_row(value, kind) and isinstance(to_row(Place(""), value, kind, Omissions()), dict)
