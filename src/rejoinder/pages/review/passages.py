"""The stretch of a book that a conversation came from."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import PurePosixPath

from rejoinder.engine.result import Result
from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import Rows
from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile
from rejoinder.pages.marking import Marked, cut
from rejoinder.rows.records import Row, turns
from rejoinder.text.words import words

AROUND = 500  # characters on each side
LONGEST = 20_000
# The reader puts `id` and `source` first, so no book is parsed.
OPENING = re.compile(rb'\{"id": ("(?:[^"\\]|\\.)*"), "source": ("(?:[^"\\]|\\.)*")')
WRAP = re.compile(r"(?<=\S)[ \t]*\r?\n[ \t]*(?=\S)")
BREAK = re.compile(r"[ \t]*\r?\n\s*")


class Passages:
    """Looks in the books that the user named, then in those that earlier runs read."""

    def __init__(self, books: Sequence[InputFile] = (), reads: Sequence[Result] = ()) -> None:
        self._books, self._reads = books, reads
        self._texts = lru_cache(maxsize=8)(self._texts_of)
        self._lock = threading.Lock()

    def find(self, row: Row) -> Marked:
        """The passage with its speeches marked, or nothing if the book is not to hand."""
        spoken = [m for m in turns(row) if _placed(m)] if "messages" in row else []
        with self._lock:
            books = self._texts(row["source"]) if spoken else []
        for text in books:
            if all(_says(text[m["start"] : m["end"]], m["content"]) for m in spoken):
                return _passage(text, [(m["start"], m["end"]) for m in spoken])
        return [(row["passage"], False)] if isinstance(row.get("passage"), str) else []

    def _texts_of(self, source: str) -> list[str]:
        return list(self._named(source)) or list(dict.fromkeys(self._cached(source)))

    def _named(self, source: str) -> Iterator[str]:
        for file in self._books:
            if PurePosixPath(file.name).name in re.split("[/:]", source) or source == file.name:
                try:
                    rows = list(read_file(file, "documents"))
                except RejoinderError:
                    continue
                yield from (row["content"] for row in rows if isinstance(row, dict))

    def _cached(self, source: str) -> Iterator[str]:
        for read in self._reads:
            if (
                any(source.startswith(file["name"]) for file in read.facts.get("inputs", []))
                and read.is_cached
            ):
                found = (
                    json.loads(read.rows().line_at(*place)) for place in _places(read.rows()).get(source, ())
                )
                yield from (row["content"] for row in found if "content" in row)


@cache
def _places(rows: Rows) -> dict[str, list[tuple[int, int]]]:
    """The shard and offset of each book, by the `source` that its conversations may have."""
    places: dict[str, list[tuple[int, int]]] = {}
    for shard, piece in enumerate(rows.pieces()):
        offset = 0
        for line in piece.lines():
            if opening := OPENING.match(line):
                name, source = map(json.loads, opening.groups())
                for spelling in {name, source, f"{source}:{name}"}:
                    places.setdefault(spelling, []).append((shard, offset))
            offset += len(line)
    return places


def _placed(message: object) -> bool:
    return isinstance(message, dict) and all(isinstance(message.get(end), int) for end in ("start", "end"))


def _says(stretch: str, speech: str) -> bool:
    """Another edition may go by the same name, and its offsets would show the wrong passage."""
    said = set(words(speech))
    return 2 * len(said.intersection(words(stretch.replace("_", "")))) >= len(said)


def _passage(text: str, speeches: list[tuple[int, int]]) -> Marked:
    first, last = min(speeches)[0], max(speeches)[1]
    start, end = max(first - AROUND, 0), min(last + AROUND, first + LONGEST)
    start += text[start:first].find(" ") + 1 if start else 0
    end = max(text.rfind(" ", last, end), min(last, end)) if end < len(text) else end
    parts = cut(text[start:end], [(a - start, b - start) for a, b in speeches])
    parts = [("… " * bool(start), False), *parts, (" …" * (end < len(text)), False)]
    return [(BREAK.sub("\n\n", WRAP.sub(" ", part)), spoken) for part, spoken in parts if part]
