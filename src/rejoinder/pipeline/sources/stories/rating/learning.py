"""Choose which stories the judge rates, until a student can be trusted with the rest.

The judge rates a random sample, and then, in rounds, the stories of which the student is least sure.
Once the student expects few enough mistakes among the rest, a random audit of those has to bear it out.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rejoinder.pipeline.sources.stories.rating.features import Features
from rejoinder.pipeline.sources.stories.rating.student import Floats, Student
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Json

Places = NDArray[np.intp]
# For the rows at some places, in order: each one's rating and expected rating, which are NaN if it got
# none. None if the run cannot go on, as at a cap.
Judge = Callable[[Places], Floats | None]

FEWEST_ROWS = 500
SAMPLE = (0.08, 150, 3_000)  # a share of the stories, and the fewest and most
AUDIT = (0.07, 100, 2_000)
ROUND = 0.04  # the least share of the stories to ask about at once
MOST_TAUGHT = 20_000
WORTHWHILE = 0.3  # a student that can be left with a smaller share than this is not used
# Where a judge keeps few stories, or drops few, a student could agree with it by never doing so. Its
# mistakes are therefore also held to this share of the smaller side.
OF_SMALLER_SIDE = 0.3
AIM = 0.65  # the share of the allowed mistakes that it plans for, so that an audit is likely to pass
Z = 1.645  # one-sided, 95%


@dataclass
class Course:
    features: Features
    order: Places  # the rows in a random order
    cut: float
    agreement: float
    predicted: dict[int, tuple[float, bool]] = field(default_factory=dict)  # a rating, and whether it is kept
    _rounds: list[Json] = field(default_factory=list)
    _outcome: Note | None = None

    def __post_init__(self) -> None:
        self._count = len(self.order)
        self._asked = np.zeros(self._count, bool)
        self._ratings = np.full((self._count, 2), np.nan)

    def take(self, judge: Judge) -> None:
        """Afterwards `predicted` holds the rows that the judge need not see."""
        step, aim = "sample", AIM
        places = self.order[: self._size(*SAMPLE)]
        while self._ask(judge, step, places):
            taught = self.order[~np.isnan(self._ratings[self.order, 0])][:MOST_TAUGHT]
            is_kept = self._ratings[taught, 0] >= self.cut
            if len(set(is_kept)) < 2:
                return self._give_up(f"It put all of {len(taught):,} stories on one side of {self.cut:g}")
            student = Student.taught(self.features[taught], self._ratings[taught, 1], is_kept)
            rest = self.order[~self._asked[self.order]]
            ratings = student.ratings(self.features)
            chances = student.chances(ratings)
            kept = (self._ratings[:, 0] >= self.cut).sum() + chances[rest].sum()
            allowed = min((1 - self.agreement) * self._count, OF_SMALLER_SIDE * min(kept, self._count - kept))
            doubts = np.minimum(chances, 1 - chances)[rest]
            unsure = int((np.cumsum(np.sort(doubts)) > aim * allowed).sum())
            if unsure:
                size = max(min(unsure, self._size(ROUND, 1, self._count)), unsure // 3)
                step, places = "unsure", rest[np.argsort(-doubts, kind="stable")[:size]]
            else:
                step, places = "audit", rest[: self._size(*AUDIT)]
            if len(rest) - len(places) < WORTHWHILE * self._count:
                return self._give_up(f"It could not be predicted from its {len(taught):,} ratings")
            if step == "audit":
                if not self._ask(judge, step, places):
                    return None
                if self._passes(places, chances >= 0.5, allowed):
                    rest = rest[len(places) :].tolist()
                    self.predicted = {row: (float(ratings[row]), bool(chances[row] >= 0.5)) for row in rest}
                    return None
                aim, places = aim * 0.75, places[:0]
        return None

    def notes(self) -> Iterator[Note]:
        yield Table("Learning", self._rounds)
        if self._outcome:
            yield self._outcome

    def _size(self, share: float, fewest: int, most: int) -> int:
        return min(max(math.ceil(share * self._count), fewest), most)

    def _ask(self, judge: Judge, step: str, places: Places) -> bool:
        if not len(places):
            return True
        if (ratings := judge(places := np.sort(places))) is None:
            return False
        self._asked[places], self._ratings[places] = True, ratings
        self._rounds.append({"round": step, "asked": len(places), "disagreed": None})
        return True

    def _passes(self, audited: Places, keeps: NDArray[np.bool_], allowed: float) -> bool:
        """A story that the judge would not rate, as by refusing it, is one that it drops."""
        wrong = int((keeps[audited] != (self._ratings[audited, 0] >= self.cut)).sum())
        self._rounds[-1]["disagreed"] = wrong
        rest = int((~self._asked).sum())
        if (most := rest * _upper_bound(wrong, len(audited))) > allowed:
            return False
        line: Json = {"asked": self._count - rest, "predicted": rest}
        line |= {"agreement": round(1 - rest * wrong / len(audited) / self._count, 3)}
        self._outcome = Table(
            "Agreement with the judge", [line | {"at least": round(1 - most / self._count, 3)}]
        )
        return True

    def _give_up(self, why: str) -> None:
        self._outcome = Finding(
            f"This judge is not learnable here, so it rates every story. {why}.",
            "No call was wasted. A clearer rubric, or more stories, may make it learnable.",
        )


def _upper_bound(wrong: int, count: int) -> float:
    """Wilson's, on the share that is wrong."""
    return (wrong + Z**2 / 2 + Z * math.sqrt(wrong * (count - wrong) / count + Z**2 / 4)) / (count + Z**2)
