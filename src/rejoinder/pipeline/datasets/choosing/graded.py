"""What people's grades mean for a pool: rows that stay out, and gold on the training side of the split."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from rejoinder.pipeline.datasets.choosing.sides import as_edited
from rejoinder.pipeline.datasets.tagging.typography import typeset
from rejoinder.rows.grade import Grade, Grades
from rejoinder.rows.lineage import lineage, work_of
from rejoinder.rows.records import Row, text_of, turns
from rejoinder.text.words import words

TELLING = 12  # words; rows that share so many in a row hold the same passage, whatever their books are called


def marks(row: Row) -> set[Hashable]:
    """Names for what a row says, which stay the same when its conversation is cut, turned or typeset.

    A book's turns go by their text, since offsets shift when a file is saved again, and recur in a file
    of many books. A short turn, which anyone might say, counts only with a neighbour.
    """
    said, book = [typeset(turn["content"]) for turn in turns(row)], _book(row)
    if not _is_from_a_book(row):  # where many chats may open with one prompt
        origin = lineage(row)[-1]
        return {(book, origin, text) for text in said}
    pairs = map("\n".join, pairwise(said))
    return {*filter(_is_telling, said), *(pair if _is_telling(pair) else (book, pair) for pair in pairs)}


def _is_telling(text: str) -> bool:
    return len(text.split(maxsplit=TELLING)) >= TELLING


def _runs(row: Row) -> Iterator[Hashable]:
    """These outlast another edition's punctuation, and turns that are parted differently."""
    said = words(text_of(row))
    return zip(*(said[n:] for n in range(TELLING)), strict=False)


def _book(row: Row) -> str:
    """Its name without its folder. A work's volumes share one."""
    name = PurePosixPath(str(row.get("source"))).name
    return work_of(name) or name


def _is_from_a_book(row: Row) -> bool:
    return any("start" in turn for turn in turns(row))


def _disowned(grade: Grade) -> set[Hashable]:
    """The turns of a rejected row, or those of a kept one that were changed or removed."""
    seen = {mark for row in grade.seen for mark in marks(row)}
    return seen - marks(grade.edited) if grade.status == "keep" else seen


class Graded:
    """Show it each row of the pool with `meet`, and then ask for the `gold`."""

    def __init__(self, grades: Grades, held: Iterable[Row] = ()) -> None:
        self._grades = Grades(grade for grade in grades if "messages" in grade.shown)
        self._kept = [grade for grade in self._grades if grade.status == "keep"]
        self._barred = {
            mark: "in_review"
            for row in held
            if "messages" in row and not self._grades.find(row)
            for mark in marks(row)
        }
        for grade in self._grades:
            reason = "rejected" if grade.status == "reject" else "corrected"
            self._barred |= dict.fromkeys(_disowned(grade), reason)
        self._unmet = {mark for grade in self._kept for mark in marks(grade.shown)}
        self._met: dict[str, Row] = {}  # the first row of the pool that each kept grade belongs to
        self._sources: set[str] = set()

    def meet(self, row: Row) -> Grade | str | None:
        """The grade that makes a row gold, or the reason that it stays out, if there is either."""
        self._sources.add(str(row.get("source")))
        if not self._grades and not self._barred:
            return None
        own = marks(row)
        self._unmet -= own
        if (grade := self._grades.find(row)) is None:
            return max((self._barred[mark] for mark in own if mark in self._barred), default=None)
        if grade.status == "reject":
            return "rejected"
        self._met.setdefault(grade.key, row)
        return grade

    def gold(self, val: Iterable[Row] | None) -> tuple[dict[str, Row], int]:
        """By their keys, the kept rows that may be trained on, and how many more may be validation data.

        Gold that is in the pool has its id, source and tags from there. The store also holds the grades
        of other datasets, so a row from outside must come from a book or from one of the pool's sources.
        """
        outside = [
            grade
            for grade in self._kept
            if grade.key not in self._met
            and "lane" not in grade.shown
            and (_is_from_a_book(grade.shown) or self._has_source(grade.shown))
        ]
        if val is None:
            safe = [grade for grade in outside if self._is_surely_training(grade.shown)]
        else:
            safe = self._apart_from(val, outside) if outside else []
        rows = self._met | {grade.key: grade.shown for grade in safe}
        kept = (grade for grade in self._kept if grade.key in rows)
        gold = {grade.key: as_edited(rows[grade.key], grade) for grade in kept}
        return gold, len(outside) - len(safe)

    def _has_source(self, row: Row) -> bool:
        return str(row.get("source")) in self._sources

    def _is_surely_training(self, row: Row) -> bool:
        """It was cut from the pool, or its book is there. A lone book may have been split, though."""
        whole_book = _is_from_a_book(row) and self._has_source(row) and len(self._sources) > 1
        return whole_book or self._unmet.isdisjoint(marks(row))

    def _apart_from(self, val: Iterable[Row], grades: list[Grade]) -> list[Grade]:
        """A book that has left the pool and shares a passage with validation is there under another name."""
        passages = {grade.key: _passages(*grade.seen, grade.edited) for grade in grades}
        sought, shared, books = set[Hashable]().union(*passages.values()), set[Hashable](), set[str]()
        for row in val:
            books.add(_book(row))
            shared |= sought.intersection(_passages(row)) if "messages" in row else set()
        leaks = {key for key, own in passages.items() if not shared.isdisjoint(own)}
        books.update(_book(grade.shown) for grade in grades if grade.key in leaks)
        return [
            grade
            for grade in grades
            if grade.key not in leaks and (self._has_source(grade.shown) or _book(grade.shown) not in books)
        ]


def _passages(*rows: Row) -> set[Hashable]:
    return {passage for row in rows for passage in (*marks(row), *_runs(row))}
