"""What a step says about its rows, for the terminal, the manifest and the report."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

from rejoinder.rows.records import Json


@dataclass(frozen=True)
class Finding:
    """Something that needs the user's attention. One that `fails` makes the exit status 1."""

    problem: str
    advice: str
    fails: bool = False
    incomplete: bool = False  # rows are missing that another run can bring, so no whole result is replaced


@dataclass(frozen=True)
class Table:
    """Figures. Tables of one title are joined."""

    title: str
    rows: list[Json]


class Known(StrEnum):
    """The tables that the report draws from or gives a place of their own. Any other follows its step."""

    BOOKS = "Books"
    COUNTS = "Counts"
    EPISODES = "Episodes"
    LABEL_COVERAGE = "Label coverage"
    RATINGS = "Ratings"
    REPLIES = "Replies"
    REPLY_LENGTHS = "Reply length in words"
    SWEEP = "Sweep"
    TOPIC_SHARES = "Topic shares"
    VERDICT = "Verdict"


@dataclass(frozen=True)
class Fact:
    """One named value for the manifest, such as the validation set's fingerprint."""

    name: str
    value: Any


@dataclass(frozen=True)
class Preview:
    """What a step would do, as a dry run tells it. The run ends there, and writes nothing."""

    text: str


Note: TypeAlias = Finding | Table | Fact | Preview
