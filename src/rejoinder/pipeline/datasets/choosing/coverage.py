"""Tables and findings that set a selection beside its pool."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from rejoinder.pipeline.datasets.choosing.candidates import Candidate, Side
from rejoinder.pipeline.datasets.choosing.draw import ALL, Draw
from rejoinder.rows.notes import Finding, Known, Note, Table

PERCENTILES = (10, 25, 50, 75, 90)
HEAVY_GOLD, HEAVY_WEIGHT = 0.25, 4


def account(
    pool: list[Candidate], draw: Draw, kinds: Mapping[str, str], quotas: Mapping[str, float], in_review: int
) -> Iterator[Note]:
    labels = label_coverage(Known.LABEL_COVERAGE, pool, draw, kinds, quotas)
    yield from (labels, _topic_shares(pool, draw, kinds), _reply_lengths(pool, draw))
    yield from _shortfalls(labels, len(pool), in_review)


def label_coverage(
    title: str, pool: list[Candidate], draw: Draw, kinds: Mapping[str, str], quotas: Mapping[str, float]
) -> Table:
    exists = Counter(label for candidate in pool for label in candidate.labels)
    tagged = Counter(label for candidate in pool for label in {*candidate.intents, *candidate.topics})
    rows = [
        {
            "label": label,
            "kind": kind,
            "exists": exists[label],
            "asked": "all" if quotas[label] == ALL else quotas[label],
            "taken": draw.labels[label],
            "unanswered": tagged[label] - exists[label],
        }
        for label, kind in kinds.items()
    ]
    return Table(title, rows)


def _shortfalls(coverage: Table, pool_size: int, in_review: int) -> Iterator[Finding]:
    wanted = [
        (row, max(row["exists"], 1) if row["asked"] == "all" else row["asked"]) for row in coverage.rows
    ]
    short = [(row, asked) for row, asked in wanted if row["taken"] < asked]
    advice = "A model answers well only what its data covers. Add books, or phrases to a --lexicon."
    if in_review:
        advice += f" {in_review:,} rows are not counted until the pool set aside for review is graded."
    if short and all(asked > pool_size for _, asked in short):
        yield Finding(f"The pool has {pool_size:,} rows, too few for the quotas.", advice)
    elif short:
        listed = ", ".join(f"{row['label']} {row['taken']} of {row['asked']}" for row, _ in short)
        yield Finding(f"Quotas not met: {listed}.", advice)


def _topic_shares(pool: list[Candidate], draw: Draw, kinds: Mapping[str, str]) -> Table:
    before = Counter(label for candidate in pool for label in candidate.topics)
    after = Counter(label for candidate in draw.chosen for label in candidate.topics)
    rows = [
        {
            "topic": label,
            "pool": round(before[label] / max(len(pool), 1), 4),
            "selection": round(after[label] / max(len(draw.chosen), 1), 4),
        }
        for label, kind in kinds.items()
        if kind == "topic"
    ]
    return Table(Known.TOPIC_SHARES, rows)


def _reply_lengths(pool: list[Candidate], draw: Draw) -> Table:
    before = _percentiles([candidate.straight for candidate in pool])
    after = _percentiles(draw.sides())
    rows = [{"percentile": p, "pool": before[p], "selection": after[p]} for p in PERCENTILES]
    return Table(Known.REPLY_LENGTHS, rows)


def _percentiles(sides: list[Side]) -> dict[int, int]:
    lengths = [words for side in sides for words in side.replies] or [0]
    return {
        p: round(value) for p, value in zip(PERCENTILES, np.percentile(lengths, PERCENTILES), strict=True)
    }


def gold_share(gold: int, draw: Draw, weight: int) -> Iterator[Note]:
    unique = len(draw.chosen)
    of_rows = gold * weight / (draw.total + gold * (weight - 1))
    shares = {"share of rows": round(of_rows, 4), "share of unique conversations": round(gold / unique, 4)}
    yield Table("Gold", [{"conversations": gold, "weight": weight, **shares}])
    if weight > HEAVY_WEIGHT or (weight > 2 and of_rows > HEAVY_GOLD):
        yield Finding(
            f"{gold:,} gold conversations, {weight} times each, make up {of_rows:.0%} of the rows.",
            "A small model learns repeated rows by heart. Lower --gold-weight, or grade more.",
        )
