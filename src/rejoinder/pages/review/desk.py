"""A pool with its grades: which row comes next, how far the work has got, and saving a decision."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import BaseModel, ConfigDict, Field

from rejoinder.formats import grade_store
from rejoinder.formats.sources import InputFile
from rejoinder.pages.review.pool import Entry, Pool
from rejoinder.rows.grade import Grade, Grades, Status, fingerprint
from rejoinder.rows.records import Message, Row

Move = Literal["here", "next", "previous"]


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str = ""
    source: str = ""
    min_score: float | None = None
    max_score: float | None = None
    search: str = ""
    status: Literal["all", "undecided", "keep", "reject"] = "all"

    def admits(self, entry: Entry) -> bool:
        """By what the row is, which never changes. Its text and its status are asked elsewhere."""
        score = entry.score
        return (
            (not self.label or self.label in entry.labels)
            and (not self.source or self.source == entry.source)
            and (self.min_score is None or (score is not None and score >= self.min_score))
            and (self.max_score is None or (score is not None and score <= self.max_score))
        )


class EditedTurn(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "user", "assistant", "tool"]
    content: str


class Decision(BaseModel):
    """All that a person says of a row. `fingerprint` and `version` tell what they were looking at."""

    fingerprint: str
    version: int
    status: Status | None
    grade: int | None = Field(ge=1, le=5)
    note: str
    turns: list[EditedTurn] = Field(min_length=1)  # a story is one turn

    def applied_to(self, row: Row) -> Row:
        if "messages" not in row:
            return row | {"content": self.turns[0].content}
        return row | {"messages": [cast(Message, turn.model_dump()) for turn in self.turns]}


class Desk:
    def __init__(self, files: list[InputFile], state: Path) -> None:
        self.state = state
        earlier = grade_store.latest(state)
        self.pool = Pool(files, Grades(earlier))
        self._grades = {grade.key: grade for grade in earlier}
        self._version = earlier[-1].version if earlier else 0
        self._matches: tuple[Filter, int, list[int]] = (Filter(), 0, [])  # of so many rows, those that pass

    def grade(self, place: int) -> Grade | None:
        with self.pool.lock:
            self._catch_up()
            return self._grades.get(self.pool.entries[place].key)

    def find(self, wanted: Filter, place: int, move: Move) -> int | None:
        """The nearest row in that direction that passes the filter. The ends join up."""
        with self.pool.lock:
            self._catch_up()
            places = self._matching(wanted)
            at = (bisect_right if move == "next" else bisect_left)(places, place)
            order = chain(range(at, len(places)), range(at))
            if move == "previous":
                order = chain(reversed(range(at)), reversed(range(at, len(places))))
            # Going back is for a second look at what was just decided.
            status = "all" if (move, wanted.status) == ("previous", "undecided") else wanted.status
            found = (places[n] for n in order if status in ("all", self._status(places[n])))
            return next(found, None)

    def decide(self, place: int, decision: Decision) -> Grade:
        """Returns once the decision is on disk."""
        row = self.pool.row(place) if place < len(self.pool.entries) else None
        if row is None or fingerprint(row) != decision.fingerprint:
            raise grade_store.Conflict("The server now holds other rows than when this one was shown.")
        said = decision.model_dump(include={"status", "grade", "note", "version"})
        return grade_store.save(
            self.state, Grade(self.pool.entries[place].key, row, decision.applied_to(row), **said)
        )

    def progress(self, wanted: Filter) -> dict[str, Any]:
        """How many rows there are, and how many are kept and rejected: in all, in view and by label."""
        with self.pool.lock:
            pool, places = self.pool, self._matching(wanted)
            whole, in_view = Counter(total=len(pool.entries)), Counter(total=len(places))
            labels = {label: Counter(total=count) for label, count in sorted(pool.labels.items())}
            for place, status in self._decided().items():
                at = bisect_left(places, place)
                whole[status] += 1
                in_view[status] += at < len(places) and places[at] == place
                for label in pool.entries[place].labels:
                    labels[label][status] += 1
            return {
                "whole": whole,
                "in_view": in_view,
                "labels": [{"name": label, **counts} for label, counts in labels.items()],
                "sources": len(pool.sources),
                "reading": pool.reading,
                "faults": len(pool.faults),
                "first_fault": next(iter(pool.faults), None),
            }

    def _decided(self) -> dict[int, Status]:
        grades, places = self._grades.values(), self.pool.places
        return {place: one.status for one in grades if one.status for place in places.get(one.key, ())}

    def _status(self, place: int) -> str:
        grade = self._grades.get(self.pool.entries[place].key)
        return (grade and grade.status) or "undecided"

    def _catch_up(self) -> None:
        """Grades come from the store alone, so those of another window count as this one's do."""
        for grade in grade_store.latest(self.state, after=self._version):
            self._grades[grade.key], self._version = grade, grade.version

    def _matching(self, wanted: Filter) -> list[int]:
        """The places of the rows that pass a filter, whatever their status. No row is tested twice."""
        wanted, entries = wanted.model_copy(update={"status": "all"}), self.pool.entries
        _, tested, places = self._matches if self._matches[0] == wanted else (wanted, 0, [])
        new = self.pool.search(wanted.search, tested) if wanted.search else range(tested, len(entries))
        places += [place for place in new if wanted.admits(entries[place])]
        self._matches = (wanted, len(entries), places)
        return places
