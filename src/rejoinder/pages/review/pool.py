"""The rows under review, each once. They are read in the background, so a file of any size opens at once."""

import json
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from rejoinder.errors import RejoinderError
from rejoinder.formats.jsonl import encode
from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile
from rejoinder.pages.battery_files import conversations, played_in
from rejoinder.rows.grade import Grade, Grades, fingerprint
from rejoinder.rows.records import Drop, Row, text_of

BATCH = 200
LABEL_TAGS = ("intents", "topics", "labels", "kind", "family")


@dataclass(frozen=True, slots=True)
class Entry:
    """What is held in memory of a row: enough to filter and count by."""

    key: str  # names its grade
    source: str
    labels: tuple[str, ...]
    score: float | None
    sense: float | None


class Pool:
    def __init__(self, files: list[InputFile], grades: Grades) -> None:
        self.entries: list[Entry] = []
        self.labels, self.sources = Counter[str](), Counter[str]()
        self.places: dict[str, int] = {}  # by key
        self.repeats = 0  # rows that are left out, since they share an earlier one's grade
        self.has_sense = False
        self.faults: list[str] = []  # what could not be read
        self.reading = True
        self.lock = threading.RLock()  # hold it to use any of the above
        self._grades = grades
        self._rows = sqlite3.connect("", check_same_thread=False)  # a file that goes when the process does
        self._rows.execute("CREATE TABLE rows (place INTEGER PRIMARY KEY, text TEXT, row BLOB)")
        rows = self._read(files)
        self._add(list(islice(rows, BATCH)))
        if not self.entries:
            raise RejoinderError(self.faults[0] if self.faults else "There are no rows to review there.")
        threading.Thread(target=self._add_the_rest, args=[rows], daemon=True).start()

    def row(self, place: int) -> Row:
        with self.lock:
            (line,) = self._rows.execute("SELECT row FROM rows WHERE place = ?", [place]).fetchone()
        row: Row = json.loads(line, parse_constant=lambda _: None)  # a browser reads no Infinity
        return row

    def search(self, phrase: str, start: int) -> list[int]:
        """The places, from `start` on, of the rows that hold a phrase."""
        query = "SELECT place FROM rows WHERE place >= ? AND instr(text, ?)"
        with self.lock:
            return [place for (place,) in self._rows.execute(query, [start, _folded(phrase)])]

    def reword(self, grade: Grade) -> None:
        """Have a row found by its text as it was edited."""
        with self.lock, self._rows:
            place = self.places.get(grade.key)
            self._rows.execute("UPDATE rows SET text = ? WHERE place = ?", [_searched(grade.edited), place])

    def _read(self, files: list[InputFile]) -> Iterator[Row]:
        for file in files:
            try:
                played = played_in(file.path)
                for item in conversations(played, file.name) if played else read_file(file, "any"):
                    if isinstance(item, dict):
                        yield item
                    elif isinstance(item, Drop):
                        self.faults.append("{file}, line {line}: {why}.".format(**item.detail))
            except (RejoinderError, OSError) as error:
                self.faults.insert(0, str(error))

    def _add_the_rest(self, rows: Iterator[Row]) -> None:
        try:
            while batch := list(islice(rows, BATCH)):
                self._add(batch)
        except sqlite3.Error as error:
            self.faults.insert(0, f"The rest was not read, for want of temporary space: {error}.")
        finally:
            self.reading = False

    def _add(self, rows: list[Row]) -> None:
        read = [self._prepared(row) for row in rows]
        with self.lock, self._rows:
            for entry, text, line in read:
                if self.places.setdefault(entry.key, len(self.entries)) < len(self.entries):
                    self.repeats += 1
                    continue
                self._rows.execute("INSERT INTO rows VALUES (?, ?, ?)", [len(self.entries), text, line])
                self.entries.append(entry)
                self.labels.update(entry.labels)
                self.sources[entry.source] += 1
                self.has_sense |= entry.sense is not None

    def _prepared(self, row: Row) -> tuple[Entry, str, bytes]:
        """Its entry, the text by which it is found, and its line."""
        grade = self._grades.own(row)
        score, sense = _number(row.get("score", row.get("rating"))), _number(row.get("sense"))
        entry = Entry(grade.key if grade else fingerprint(row), row["source"], labels_of(row), score, sense)
        return entry, _searched(grade.edited | {"id": row["id"]} if grade else row), encode(row)


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and value == value else None


def labels_of(row: Row) -> tuple[str, ...]:
    found = [label for tag in LABEL_TAGS if tag in row for label in _listed(row.get(tag))]
    if row.get("dialect") is True:
        found.append("dialect")
    if isinstance(row.get("rating"), int):
        found.append(f"rated {row['rating']}")
    return tuple(dict.fromkeys(label for label in found if label and isinstance(label, str)))


def _listed(value: object) -> Iterable[object]:
    return value if isinstance(value, list) else [value]


def _searched(row: Row) -> str:
    names = {str(message["name"]) for message in row.get("messages", ()) if "name" in message}
    return _folded("\n".join([row["id"], str(row.get("title", "")), *sorted(names), text_of(row)]))


def _folded(text: str) -> str:
    """As typed on a keyboard, in any case, and however it is spaced or wrapped."""
    return " ".join(text.casefold().replace("’", "'").split()).encode(errors="replace").decode()
