"""What the rows are like: their lengths, scores and ratings, for the pool beside the selection."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import compress, pairwise
from statistics import median_low, quantiles
from typing import Any

from rejoinder.pages.report.blocks import Chart, Exhibit, Section, Series, is_number, percent
from rejoinder.pages.report.evidence import Drawn, Evidence
from rejoinder.pages.report.excerpts import example, spread
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Row, trained
from rejoinder.text.passage import letters_per_word

# Each bin of lengths is about half as wide again as the last, so one set serves replies and novels.
LENGTHS = [0, 1, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 800, 1200, 2000, 3000, 5000, 8000]
LENGTHS += [12_000, 20_000, 50_000, 100_000, 200_000]
PERCENTILES = (10, 25, 50, 75, 90)

Readings = list[tuple[float, Row, int | None]]  # a value, its row, and the message that has it


def compared(evidence: Evidence) -> dict[str, Drawn]:
    """The pool, if rows were selected from one, and then what was written."""
    pools = [select.fed for select in evidence.results("select")[:1] if select.is_cached]
    samples = {"the pool": evidence.sample(pools[0])} if pools else {}
    samples[evidence.product[0]] = evidence.written
    return {name: sample for name, sample in samples.items() if sample.rows}


def tones(samples: dict[str, Any]) -> dict[str, str]:
    return {name: "muted" if n + 1 < len(samples) else "main" for n, name in enumerate(samples)}


def caveat(samples: dict[str, Drawn]) -> str:
    drawn = [(name, len(one.rows), one.total) for name, one in samples.items() if one.caveat]
    return "".join(f" For {name}, a sample of {some:,} of the {total:,} rows." for name, some, total in drawn)


def lengths(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    measured = {name: [m for row in sample.texts for m in _lengths(row)] for name, sample in samples.items()}
    if not (measured := {name: values for name, values in measured.items() if values}):
        return
    *_, (name, last) = measured.items()
    one, many = ("reply", "replies") if "messages" in last[0][1] else ("text", "texts")
    names = [f"{low:,}–{high - 1:,}" if high - low > 1 else str(low) for low, high in pairwise(LENGTHS)]
    names.append(f"{LENGTHS[-1]:,}+")
    section = _histogram(
        measured, LENGTHS, names, f"words in a {one}", many, lambda n: f"{n:,} word{'s' * (n != 1)}"
    )
    section.title, section.replaces = "Lengths", (Known.REPLY_LENGTHS,)
    figures = {name: _percentiles([m[0] for m in values]) for name, values in measured.items()}
    section.lead = f"The median {one} in {name} has {figures[name]['median']:,} words.{caveat(samples)}"
    section.tables = [Table("Words, by percentile", [{"of": name} | row for name, row in figures.items()])]
    yield section


def scores(evidence: Evidence) -> Iterator[Section]:
    yield from _spread(
        evidence, "score", "Scores", "Read a few rows at each level before you set a least score."
    )


def senses(evidence: Evidence) -> Iterator[Section]:
    lead = "How surely a row's replies answer what comes before them. Review starts with those nearest 0.5."
    if unmeasured := sum(row.get("sense") is None for row in evidence.written.rows):
        share = percent(unmeasured / len(evidence.written.rows))
        lead += f" It was not measured for {share} of {evidence.product[0]}."
    yield from _spread(evidence, "sense", "Sense", lead)


def ratings(evidence: Evidence) -> Iterator[Section]:
    """The counts are those of the step that rated, if it is at hand."""
    sample = evidence.sample(rows) if (rows := evidence.rows_of("rate")) else evidence.written
    rated = defaultdict(list)
    for rating, row, _ in _tagged(sample, "rating"):
        rated[round(rating)].append(row)
    exact = {line["rating"]: line["rows"] for line in evidence.table("rate", Known.RATINGS)}
    counts = exact or {rating: round(len(rows) * sample.scale) for rating, rows in rated.items()}
    if not counts or max(counts) - min(counts) > 100:
        return
    scale, total = range(min(counts), max(counts) + 1), sum(counts.values())
    mean = sum(rating * count for rating, count in counts.items()) / total
    yield Section(
        "Ratings",
        f"The mean of {total:,} ratings is {mean:.2f}.{'' if exact else sample.caveat}",
        Chart(
            "columns",
            list(map(str, scale)),
            [Series("rows", [counts.get(n, 0) for n in scale])],
            "rating",
            "rows",
        ),
        {str(n): list(map(_rated, spread(rated[n]))) for n in scale[::-1][:12] if rated[n]},
        steps=("rate", "keep"),
    )


def _rated(row: Row) -> Exhibit:
    return example(
        row, f"{'predicted' if row.get('rating_from') == 'predicted' else 'rated'} {row['rating']}"
    )


def _spread(evidence: Evidence, tag: str, title: str, lead: str) -> Iterator[Section]:
    """Of a tag that runs from 0 to 1."""
    samples = compared(evidence)
    measured = {name: found for name, sample in samples.items() if (found := _tagged(sample, tag))}
    values = [m[0] for found in measured.values() for m in found]
    if values and min(values) >= 0 and max(values) <= 1:
        edges = [n / 10 for n in range(10)]
        names = [f"{edge:.1f}–{edge + 0.1:.1f}" for edge in edges]
        section = _histogram(measured, edges, names, tag, "rows", lambda value: f"{tag} {value:.2f}")
        section.title, section.lead = title, lead + caveat(samples)
        yield section


def _percentiles(values: list[float]) -> dict[str, float]:
    """Between neighbours, as `select` gives them in the terminal and the manifest."""
    cuts = quantiles(values, n=100, method="inclusive") if values[1:] else values * 99
    return {"median" if p == 50 else f"{p}%": round(cuts[p - 1]) for p in PERCENTILES}


def _tagged(sample: Drawn, tag: str) -> Readings:
    return [(value, row, None) for row in sample.texts if is_number(value := row.get(tag))]


def _lengths(row: Row) -> Readings:
    if "messages" not in row:
        return [(_word_count(row["content"]), row, None)]
    replies = compress(enumerate(row["messages"]), trained(row))
    return [(_word_count(message["content"]), row, n) for n, message in replies]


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
        Series(name, [counts[name][n] / len(bins[name]) for n in used], tone)
        for name, tone in tones(measured).items()
    ]
    held: dict[int, Readings] = {}
    for name, values in measured.items():
        held |= {n: [] for n in counts[name]}
        for reading, n in zip(values, bins[name], strict=True):
            held[n].append(reading)
    examples = {
        names[n]: [
            example(row, describe(value), at, most=2 if at else 4) for value, row, at in spread(held[n])
        ]
        for n in sorted(held)
    }
    labels, starts = [names[n] for n in used], [f"{edges[n]:,g}" for n in used]
    chart = Chart("columns", labels, series, across, f"share of {unit}", shares=True, edges=starts)
    return Section("", "", chart, examples, opens_on=names[median_low([*bins.values()][-1])])
