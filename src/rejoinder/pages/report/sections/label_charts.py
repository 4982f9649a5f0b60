"""What the rows cover: intents, topics and sources, for the pool beside the selection."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Chart, Exhibit, Section, Series, is_number
from rejoinder.pages.report.evidence import Drawn, Evidence
from rejoinder.pages.report.excerpts import example, spread
from rejoinder.pages.report.sections.distributions import caveat, compared, tones
from rejoinder.rows.matches import matches_of
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Row

MOST_LABELS, MOST_SOURCES = 40, 12


def books(evidence: Evidence) -> Iterator[Section]:
    if any(Known.BOOKS in result.tables for result in evidence.results("extract")):
        lead = (
            "A book's yield is the share of its text that became conversation. Pick a heading to sort by it."
        )
        yield Section("Books", lead, steps=("extract",))


def intents(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    exact = [row for row in evidence.table("select", Known.LABEL_COVERAGE) if row["kind"] == "intent"][
        :MOST_LABELS
    ]
    if exact:
        labels = [row["label"] for row in exact]
        asked = [row["asked"] if is_number(row["asked"]) else None for row in exact]
        series = [
            Series("exists", [row["exists"] for row in exact], "muted"),
            Series("taken", [row["taken"] for row in exact]),
            Series("asked for", asked, "bad", "tick"),
        ]
        lead = (
            "A model answers well only what its data covers. A bar that stops short of its mark is starved. "
            "A conversation counts once, and only where the assistant is the one who answers."
        )
    elif labels := _commonest(samples, "intents", MOST_LABELS):
        series = _series(samples, "intents", labels, shares=False)
        lead = f"A model answers well only what its data covers.{caveat(samples)}"
    else:
        return
    chart, examples = Chart("bars", labels, series, "rows"), _examples(samples, "intents", labels)
    yield Section("Intent coverage", lead, chart, examples, houses=Known.LABEL_COVERAGE)


def topics(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    pool = {row["topic"]: row["pool"] for row in evidence.table("select", Known.TOPIC_SHARES)}
    labels = sorted(pool, key=lambda topic: -pool[topic])[:MOST_LABELS] or _commonest(
        samples, "topics", MOST_LABELS
    )
    if not labels:
        return
    if "the pool" in samples and not samples["the pool"].caveat:
        pool = {}  # every row of it is at hand
    counted = {name: sample for name, sample in samples.items() if not (pool and name == "the pool")}
    series = [Series("the pool", [pool[label] for label in labels], "muted")] if pool else []
    series += _series(counted, "topics", labels, shares=True)
    table = [{"topic": label} | {one.name: one.values[n] for one in series} for n, label in enumerate(labels)]
    yield Section(
        "Topics",
        f"The share of rows about each topic. A row may have several, or none.{caveat(counted)}",
        Chart("bars", labels, series, "share of rows", shares=True),
        _examples(samples, "topics", labels),
        tables=[Table(Known.TOPIC_SHARES, table)],
        replaces=(Known.TOPIC_SHARES,),
    )


def sources(evidence: Evidence) -> Iterator[Section]:
    samples = compared(evidence)
    labels = _commonest(samples, "source", MOST_SOURCES)
    if len(labels) > 1:
        lead = (
            "The sources that give the most rows."
            if len(labels) == MOST_SOURCES
            else "Where the rows are from."
        )
        chart = Chart("bars", labels, _series(samples, "source", labels, True), "share of rows", shares=True)
        yield Section("Sources", lead + caveat(samples), chart, _examples(samples, "source", labels))


def _labels(row: Row, tag: str) -> list[str]:
    found = row.get(tag)
    return [label for label in (found if isinstance(found, list) else [found]) if isinstance(label, str)]


def _count(sample: Drawn, tag: str) -> Counter[str]:
    return Counter(label for row in sample.rows for label in _labels(row, tag))


def _commonest(samples: dict[str, Drawn], tag: str, most: int) -> list[str]:
    counts = _count([*samples.values()][-1], tag) if samples else Counter()
    return [label for label, _ in counts.most_common(most) if passes({"label": label})]


def _series(samples: dict[str, Drawn], tag: str, labels: list[str], shares: bool) -> list[Series]:
    series = []
    for name, tone in tones(samples).items():
        sample, counts = samples[name], _count(samples[name], tag)
        values = [counts[label] * sample.scale for label in labels]
        series.append(Series(name, [v / sample.total if shares else round(v) for v in values], tone))
    return series


def _examples(samples: dict[str, Drawn], tag: str, labels: list[str]) -> dict[str, list[Exhibit]]:
    """From the selection, or from the pool for a label of which none was selected."""
    held: dict[str, list[Row]] = {}
    for sample in samples.values():
        found = defaultdict(list)
        for row in sample.texts:
            for label in _labels(row, tag):
                found[label].append(row)
        held |= found
    return {
        label: [_at_match(row, label) for row in spread(held[label])] for label in labels if label in held
    }


def _at_match(row: Row, label: str) -> Exhibit:
    matches = matches_of(row, label)
    return example(row, at=matches[0]["turn"] if matches else None, matches=matches)
