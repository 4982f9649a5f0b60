"""Losses that are too large to pass without a word."""

import json
from collections.abc import Iterator
from itertools import islice

from rejoinder.engine.result import Result
from rejoinder.pages.report.blocks import percent
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import clip
from rejoinder.rows.notes import Finding

HEAVY = 0.3  # of a step's rows
HEAVY_CHOICE = 0.8  # where the step is there to choose
CHOOSERS = ("select", "keep", "polish", "roleplay", "apply-grades")
# Nothing is wrong with these rows. They were not looked for, or not needed.
SPARE = {
    "no_loop",
    "no_hit",
    "max_sites",
    "surplus",
    "over_share",
    "not_top",
    "other_speakers",
    "gender",
    "undecided",
}
READ_BOOKS = ("extract", "roleplay", "narrative")
NAMED = 5


def losses(evidence: Evidence) -> Iterator[Finding]:
    yield from list(_of_each_step(evidence)) or _in_all(evidence.run.results)


def _in_all(results: list[Result]) -> Iterator[Finding]:
    """Light losses add up. They compare with what was read only if no step makes several rows of one."""
    if any(result.added for result in results if result.use not in ("read", "export")):
        return
    lost = {r.label: sum(n for reason, n in r.dropped.items() if reason not in SPARE) for r in results}
    count, total = sum(lost.values()), sum(result.taken for result in results if result.use == "read")
    if total and count >= total * HEAVY_CHOICE:
        steps = ", ".join(f"{label} {n:,}" for label, n in lost.items() if n)
        yield Finding(
            f"The steps together dropped {count:,} of {total:,} rows ({percent(count / total)}): {steps}.",
            "The funnel shows some. If they are good rows, change those steps' settings.",
        )


def _of_each_step(evidence: Evidence) -> Iterator[Finding]:
    where = f"{evidence.ledger} lists them, and the" if evidence.ledger else "The"
    for result in evidence.run.results:
        lost = {reason: count for reason, count in result.dropped.items() if reason not in SPARE}
        count, total = sum(lost.values()), sum(result.kept.values()) + sum(lost.values())
        if "language" in lost and result.use == "language" and evidence.results(*READ_BOOKS):
            yield _foreign_books(result)
        elif count and count >= total * (HEAVY_CHOICE if result.use in CHOOSERS else HEAVY):
            reasons = ", ".join(
                f"{reason} {lost[reason]:,}" for reason in sorted(lost, key=lambda r: -lost[r])
            )
            yield Finding(
                f"{result.label} dropped {count:,} of {total:,} rows ({percent(count / total)}): {reasons}.",
                f"{where} funnel shows some. If they are good rows, change that step's settings.",
            )


def _foreign_books(result: Result) -> Finding:
    count, drops = result.dropped["language"], map(json.loads, islice(result.ledger.lines(), NAMED))
    names = [f"{clip(drop['id'], 120)} ({drop.get('language')})" for drop in drops]
    return Finding(
        f"{count:,} of {result.taken:,} books were dropped for their language"
        f"{': ' * bool(names)}{', '.join(names)}{' and others' * (0 < len(names) < count)}.",
        "To keep them, add their codes to --languages, as in en,fr.",
    )
