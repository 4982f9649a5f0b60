"""What the rows are like: their lengths, scores and ratings, for the pool beside the selection."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median, median_low
from typing import Any, TypeGuard

from rejoinder.pages.report.evidence import Drawn, Evidence
from rejoinder.pages.report.excerpts import example, spread
from rejoinder.pages.report.parts import Chart, Section, Series
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Row, is_repair, is_text
from rejoinder.text.passage import letters_per_word

# Each bin of lengths is about half as wide again as the last, so one set serves replies and novels.
LENGTHS = [0, 1, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 800, 1200, 2000, 3000, 5000, 8000]
LENGTHS += [12_000, 20_000, 50_000, 100_000, 200_000]
PERCENTILES = (10, 25, 50, 75, 90)

Readings = list[tuple[float, Row, int | None]]  # a value, its row, and the message that has it


def compared(evidence: Evidence) -> dict[str, Drawn]:
    """The pool and the selection, or else just the rows that the run gave."""
    samples = {evidence.product[0]: evidence.sample(evidence.product[1])}
    for select in (result for result in evidence.results("select")[:1] if result.is_cached):
        samples = {
            "the pool": evidence.sample(select.fed),
            "the selection": evidence.sample(select.rows()),
        }
    return {name: sample for name, sample in samples.items() if sample.rows}


def tones(samples: dict[str, Any]) -> dict[str, str]:
    return {name: "muted" if n + 1 < len(samples) else "main" for n, name in enumerate(samples)}


def caveat(samples: dict[str, Drawn]) -> str:
    return next((sample.caveat for sample in samples.values() if sample.caveat), "")


def lengths(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    measured = {name: [m for row in sample.rows for m in _lengths(row)] for name, sample in samples.items()}
    if not (measured := {name: values for name, values in measured.items() if values}):
        return
    *_, (name, last) = measured.items()
    one, many = ("reply", "replies") if "messages" in last[0][1] else ("text", "texts")
    names = [f"{low:,}–{high - 1:,}" if high - low > 1 else str(low) for low, high in pairwise(LENGTHS)]
    names.append(f"{LENGTHS[-1]:,}+")
    section = _histogram(
        measured, LENGTHS, names, f"words in a {one}", many, lambda n: f"{n:,} word{'s' * (n != 1)}"
    )
    section.title, section.houses = "Lengths", Known.REPLY_LENGTHS
    section.lead = f"The median {one} in {name} has {median(m[0] for m in last):,.0f} words.{caveat(samples)}"
    if not evidence.results("select"):  # which gives exact ones
        ordered = sorted(m[0] for m in last)
        section.tables = [
            Table("Percentiles", [{f"{p}%": ordered[len(ordered) * p // 100] for p in PERCENTILES}])
        ]
    yield section


def scores(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    measured = {name: _tagged(sample, "score") for name, sample in samples.items()}
    values = [m[0] for found in measured.values() for m in found]
    if values and all(measured.values()) and min(values) >= 0 and max(values) <= 1:
        edges = [n / 10 for n in range(10)]
        names = [f"{edge:.1f}–{edge + 0.1:.1f}" for edge in edges]
        section = _histogram(measured, edges, names, "score", "rows", lambda score: f"score {score:.2f}")
        section.title = "Scores"
        section.lead = f"Read a few rows at each level before you set a least score.{caveat(samples)}"
        yield section


def ratings(evidence: Evidence) -> Iterator[Section]:
    sample = evidence.sample(evidence.rows_of("rate") or evidence.product[1])
    rated = defaultdict(list)
    for rating, row, _ in _tagged(sample, "rating"):
        rated[round(rating)].append(row)
    if not rated or max(rated) - min(rated) > 100:
        return
    scale = range(min(rated), max(rated) + 1)
    counts = [round(len(rated[rating]) * sample.scale) for rating in scale]
    mean = sum(rating * len(rows) for rating, rows in rated.items()) / sum(map(len, rated.values()))
    yield Section(
        "Ratings",
        f"The mean rating is {mean:.2f}.{sample.caveat}",
        Chart("columns", [str(rating) for rating in scale], [Series("rows", counts)], "rating", "rows"),
        {
            str(n): [example(row, f"rated {n}") for row in spread(rated[n])]
            for n in scale[::-1][:12]
            if rated[n]
        },
        steps=("rate", "keep"),
    )


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _tagged(sample: Drawn, tag: str) -> Readings:
    return [(value, row, None) for row in sample.rows if is_number(value := row.get(tag)) and is_text(row)]


def _lengths(row: Row) -> Readings:
    if not is_text(row):
        return []
    if "messages" not in row:
        return [(_word_count(row["content"]), row, None)]
    replies = [(n, message) for n, message in enumerate(row["messages"]) if message["role"] == "assistant"]
    trained = replies[-1:] if is_repair(row) else replies
    return [(_word_count(message["content"]), row, n) for n, message in trained]


def _word_count(text: str) -> int:
    letters = letters_per_word(text)
    return round(len(text) / letters) if letters else len(text.split())


def _histogram(
    measured: dict[str, Readings],
    edges: list[int] | list[float],
    names: list[str],
    across: str,
    unit: str,
    describe: Callable[[float], str],
) -> Section:
    """Shares, since a pool is larger than its selection. Examples come from the last set that has any."""
    bins = {name: [bisect_right(edges, m[0]) - 1 for m in values] for name, values in measured.items()}
    counts = {name: Counter(found) for name, found in bins.items()}
    low, high = min(map(min, counts.values())), max(map(max, counts.values()))
    spare = 2 if high - low < 3 else 0  # a lone column needs neighbours to be read against
    used = range(len(edges))[max(low - spare, 0) : high + spare + 1]
    series = [
        Series(name, [round(counts[name][n] / len(bins[name]), 4) for n in used], tone)
        for name, tone in tones(measured).items()
    ]
    held: dict[int, Readings] = {}
    for name, values in measured.items():
        held |= {n: [m for m, at in zip(values, bins[name], strict=True) if at == n] for n in counts[name]}
    examples = {
        names[n]: [
            example(row, describe(value), at, most=2 if at else 4) for value, row, at in spread(held[n])
        ]
        for n in sorted(held)
    }
    labels, starts = [names[n] for n in used], [f"{edges[n]:,g}" for n in used]
    chart = Chart("columns", labels, series, across, f"share of {unit}", shares=True, edges=starts)
    return Section("", "", chart, examples, opens_on=names[median_low([*bins.values()][-1])])
