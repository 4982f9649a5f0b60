"""A pool with its grades: which row comes next, how far the work has got, and saving a decision."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from rejoinder.formats import grade_store
from rejoinder.formats.sources import InputFile
from rejoinder.pages.review.decisions import Decision, Said
from rejoinder.pages.review.pool import Entry, Pool
from rejoinder.pages.review.view import view
from rejoinder.rows.grade import Grade, Grades, Status

Move = Literal["here", "next", "previous"]
Rank = tuple[float, int]  # where a row stands in an order. The last part is its place in the pool


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str = ""
    source: str = ""
    min_score: float | None = None
    max_score: float | None = None
    search: str = ""
    status: Literal["all", "undecided", "keep", "reject"] = "all"
    order: Literal["doubt", "sense", "file"] = "doubt"

    def admits(self, entry: Entry) -> bool:
        """By what the row is, which never changes. Its text and its status are asked elsewhere."""
        score = entry.score
        return (
            (not self.label or self.label in entry.labels)
            and (not self.source or self.source == entry.source)
            and (self.min_score is None or (score is not None and score >= self.min_score))
            and (self.max_score is None or (score is not None and score <= self.max_score))
        )

    def weight(self, entry: Entry) -> float:
        """The lightest come first. The model is least sure at a sense of one half."""
        if entry.sense is None or self.order == "file":
            return inf
        return abs(entry.sense - 0.5) if self.order == "doubt" else entry.sense


class Desk:
    def __init__(self, files: list[InputFile], state: Path) -> None:
        self.state = state
        earlier = grade_store.latest(state)
        self.pool = Pool(files, Grades(earlier))
        self._grades = {grade.key: grade for grade in earlier}
        self._version = earlier[-1].version if earlier else 0
        self._matches: tuple[Filter, int, list[Rank]] = (Filter(), 0, [])  # of so many rows, those that pass

    def view(self, place: int) -> dict[str, Any]:
        with self.pool.lock:
            self._catch_up()
            key = self.pool.entries[place].key
            grade = self._grades.get(key)
        texts = grade_store.texts(self.state, key) if grade else []
        return {"key": key, **view(self.pool.row(place), grade, texts)}

    def find(self, wanted: Filter, place: int | None, move: Move) -> int | None:
        """The nearest row in that direction that passes the filter, or else the first. The ends join up."""
        with self.pool.lock:
            self._catch_up()
            ranks, at = self._matching(wanted), 0
            if place is not None and 0 <= place < len(self.pool.entries):
                at = (bisect_right if move == "next" else bisect_left)(ranks, self._rank(wanted, place))
            order = chain(range(at, len(ranks)), range(at))
            if move == "previous":
                order = chain(reversed(range(at)), reversed(range(at, len(ranks))))
            # Going back is for a second look at what was just decided.
            status = "all" if (move, wanted.status) == ("previous", "undecided") else wanted.status
            places = (ranks[n][1] for n in order)
            return next((place for place in places if status in ("all", self._status(place))), None)

    def decide(self, decision: Decision) -> tuple[Said, Said]:
        """What stood before, and what stands now. It returns once that is on disk."""
        with self.pool.lock:
            self._catch_up()
            row, last = decision.row, self._grades.get(decision.key)
            before = Said.of(row, last)
            said = decision.upon(before)
            grade = Grade(decision.key, row, said.applied_to(row), said.status, said.grade, said.note)
            grade_store.save(self.state, replace(grade, version=last.version if last else 0))
        return before, said

    def progress(self, wanted: Filter) -> dict[str, Any]:
        """How many rows there are, and how many are kept and rejected: in all, in view and by label."""
        with self.pool.lock:
            pool, ranks = self.pool, self._matching(wanted)
            whole, in_view = Counter(total=len(pool.entries)), Counter(total=len(ranks))
            labels = {label: Counter(total=count) for label, count in sorted(pool.labels.items())}
            for place, status in self._decided().items():
                at = bisect_left(ranks, self._rank(wanted, place))
                whole[status] += 1
                in_view[status] += at < len(ranks) and ranks[at][1] == place
                for label in pool.entries[place].labels:
                    labels[label][status] += 1
            in_view["undecided"] = len(ranks) - in_view["keep"] - in_view["reject"]
            return {
                "whole": whole,
                "in_view": in_view,
                "matches": len(ranks) if wanted.status == "all" else in_view[wanted.status],
                "labels": [{"name": label, **counts} for label, counts in labels.items()],
                "sources": len(pool.sources),
                "has_sense": pool.has_sense,
                "repeats": pool.repeats,
                "reading": pool.reading,
                "faults": len(pool.faults),
                "first_fault": next(iter(pool.faults), None),
            }

    def _decided(self) -> dict[int, Status]:
        grades, places = self._grades.values(), self.pool.places
        return {places[one.key]: one.status for one in grades if one.status and one.key in places}

    def _status(self, place: int) -> str:
        grade = self._grades.get(self.pool.entries[place].key)
        return (grade and grade.status) or "undecided"

    def _rank(self, wanted: Filter, place: int) -> Rank:
        return wanted.weight(self.pool.entries[place]), place

    def _catch_up(self) -> None:
        """Grades come from the store alone, so those of another window count as this one's do."""
        for grade in grade_store.latest(self.state, after=self._version):
            earlier = self._grades.get(grade.key)
            self._grades[grade.key], self._version = grade, grade.version
            if grade.edited != (earlier.edited if earlier else grade.shown):
                self.pool.reword(grade)
                self._matches = (Filter(), 0, []) if self._matches[0].search else self._matches

    def _matching(self, wanted: Filter) -> list[Rank]:
        """The rows that pass a filter, in its order, whatever their status. No row is tested twice."""
        wanted, entries = wanted.model_copy(update={"status": "all"}), self.pool.entries
        _, tested, ranks = self._matches if self._matches[0] == wanted else (wanted, 0, [])
        new = self.pool.search(wanted.search, tested) if wanted.search else range(tested, len(entries))
        if new:
            ranks += [self._rank(wanted, place) for place in new if wanted.admits(entries[place])]
            ranks.sort()
        self._matches = (wanted, len(entries), ranks)
        return ranks
