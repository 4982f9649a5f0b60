"""What people's grades mean for a pool: rows that stay out, and gold on the training side of the split."""

from collections.abc import Hashable, Iterable, Iterator
from pathlib import PurePosixPath

from rejoinder.grades.grade import Grade, Grades
from rejoinder.records import Message, Row, turns
from rejoinder.text.words import words

LONG_TURN = 15  # words; two rows that share so long a turn hold the same passage


def marks(row: Row) -> set[Hashable]:
    """A name for each turn that stays the same when its conversation is cut, turned round or moved."""
    return {_mark(row, turn) for turn in turns(row)}


def _mark(row: Row, turn: Message) -> Hashable:
    if isinstance(turn.get("start"), int):
        return _book(row), turn["start"]
    origin = row.get("cut_from") or row.get("repeat_of") or row.get("id")
    return _book(row), str(origin), turn["content"]


def in_place_of(row: Row, gold: Row) -> Row:
    """The same few words may have been graded in another book, even one that is now for validation."""
    return gold | {key: row[key] for key in ("id", "source") if key in row}


def _book(row: Row) -> str:
    return PurePosixPath(str(row.get("source"))).name


def _is_from_a_book(row: Row) -> bool:
    return any("start" in turn for turn in turns(row))


def _long_turns(row: Row) -> set[str]:
    return {" ".join(said) for turn in turns(row) if len(said := words(turn["content"])) >= LONG_TURN}


def _disowned(grade: Grade) -> set[Hashable]:
    """The turns of a rejected row, or those of a kept one that were changed or removed."""
    left = {turn["content"] for turn in turns(grade.edited)} if grade.status == "keep" else set()
    return {_mark(grade.shown, turn) for turn in turns(grade.shown) if turn["content"] not in left}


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
        self._met: set[str] = set()
        self._sources: set[str] = set()

    def meet(self, row: Row) -> Grade | str | None:
        """The grade that makes a row gold, or the reason that it stays out, if there is either."""
        self._sources.add(str(row.get("source")))
        if not self._grades and not self._barred:
            return None
        own = marks(row)
        self._unmet -= own
        if grade := self._grades.find(row):
            self._met.add(grade.key)
            return grade if grade.status == "keep" else "rejected"
        return max((self._barred[mark] for mark in own if mark in self._barred), default=None)

    def gold(self, val: Iterable[Row] | None) -> tuple[list[Grade], int]:
        """The kept rows that may be trained on, and how many more cannot be placed without `val`.

        The store also holds the grades of other datasets, so a row from outside the pool must come from
        a book or from one of the pool's sources.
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
            safe = list(self._apart_from(val, outside)) if outside else []
        keys = self._met | {grade.key for grade in safe}
        unplaced = len(outside) - len(safe) if val is None else 0
        return [grade for grade in self._kept if grade.key in keys], unplaced

    def _has_source(self, row: Row) -> bool:
        return str(row.get("source")) in self._sources

    def _is_surely_training(self, row: Row) -> bool:
        """It was cut from the pool, or its book is there. A lone book may have been split, though."""
        whole_book = _is_from_a_book(row) and self._has_source(row) and len(self._sources) > 1
        return whole_book or self._unmet.isdisjoint(marks(row))

    def _apart_from(self, val: Iterable[Row], grades: list[Grade]) -> Iterator[Grade]:
        books, passages = set[str](), set[Hashable]()
        for row in val:
            books.add(_book(row))
            passages |= marks(row) | _long_turns(row) if "messages" in row else set()
        for grade in grades:
            row = grade.shown
            in_val_book = _book(row) in books and not self._has_source(row)
            own = marks(row) | _long_turns(row) | _long_turns(grade.edited)
            if not in_val_book and passages.isdisjoint(own):
                yield grade
