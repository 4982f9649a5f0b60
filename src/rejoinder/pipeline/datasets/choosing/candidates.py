"""What choosing needs to know of a row, which is little enough to hold for a whole pool."""

import math
import sys
from dataclasses import dataclass
from statistics import fmean

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.datasets.choosing.sides import labels, taught, turned_round
from rejoinder.pipeline.datasets.tagging.tag import is_tagged
from rejoinder.pipeline.datasets.tagging.tagger import UNREAD
from rejoinder.rows.matches import are_matches
from rejoinder.rows.records import Row


@dataclass(frozen=True, slots=True)
class Side:
    """A conversation with one of its speakers as the assistant."""

    labels: frozenset[str]
    replies: tuple[int, ...]  # their lengths in words

    @classmethod
    def of(cls, row: Row) -> "Side":
        lengths = [len(m["content"].split()) for m in row["messages"] if m["role"] == "assistant"]
        return cls(taught(row) or NO_LABELS, tuple(lengths))

    @property
    def mean_reply(self) -> float:
        return fmean(self.replies or [0])


NO_LABELS = frozenset[str]()  # shared, since most rows have none


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    source: str
    score: float
    is_measured: bool  # its score means something, which it does not in a language that `tag` cannot read
    dialect: bool
    intents: tuple[str, ...]
    topics: tuple[str, ...]
    straight: Side
    turned: Side | None

    @classmethod
    def of(cls, row: Row, may_turn: bool) -> "Candidate":
        other = turned_round(row) if may_turn and row.get("matches") else None
        return cls(
            sys.intern(str(row.get("source"))),
            row.get("score") or 0,
            not (is_tagged(row) and UNREAD in row["score_parts"]),
            bool(row.get("dialect")),
            tuple(row.get("intents") or ()),
            tuple(row.get("topics") or ()),
            Side.of(row),
            Side.of(other) if other else None,
        )

    @property
    def labels(self) -> frozenset[str]:
        """Those that it can teach, one way round or the other."""
        return self.straight.labels | self.turned.labels if self.turned else self.straight.labels


def check_tags(row: Row) -> None:
    """Tags may have been written or edited by other programs."""
    score, matches = row.get("score"), row.get("matches") or []
    if not isinstance(score, int | float) or not math.isfinite(score):
        fault = '"score" must be a number'
    elif not all(isinstance(row.get(key), list) for key in ("intents", "topics")) or not all(
        isinstance(label, str) for label in labels(row)
    ):
        fault = '"intents" and "topics" must be lists of names'
    elif not are_matches(matches):
        fault = '"matches" must be as `tag` writes it'
    else:
        return
    raise RejoinderError(f'In row "{row["id"]}", {fault}. Run `rejoinder tag` on the rows first.')
