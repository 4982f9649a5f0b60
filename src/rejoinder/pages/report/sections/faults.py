"""Faults in a plain dataset, for which there are no steps to speak."""

from collections.abc import Iterator

from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import example, spread
from rejoinder.pages.report.parts import Section
from rejoinder.rows.grade import fingerprint
from rejoinder.rows.lineage import is_repeat
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Row, as_messages, is_text

HEAVY_GOLD = 0.25  # of the rows
REPEATED = 0.6  # of gold rows are repeats only at a weight above the default
ADVICE = {
    "repeat an earlier row word for word": "Repeats get learnt by heart. `rejoinder dedup` drops them.",
    "have no text, or an empty reply": "They teach a model to say nothing. Mend them or leave them out.",
    "do not end on the assistant": "A turn with no reply teaches nothing. `rejoinder alternate` trims it.",
    "are gold": "A small model learns repeated rows by heart. Lower --gold-weight, or add other rows.",
}


def faults(evidence: Evidence) -> Iterator[Section]:
    sample = evidence.plain
    rows = list(filter(is_text, sample.rows))
    chats = [row for row in rows if "messages" in row]
    found: list[list[tuple[Row, int]]] = [  # rows, each with the turn to show
        [(row, 0) for row in _repeats(rows)],
        [(row, at) for row in rows if (at := _empty_place(row)) is not None],
        [(row, len(row["messages"]) - 1) for row in chats if row["messages"][-1]["role"] != "assistant"],
        [(row, 0) for row in _heavy_gold(rows)],
    ]
    section, among = Section("Faults"), f"{len(rows):,} {'sampled ' * (sample.scale > 1)}rows"
    for (fault, advice), group in zip(ADVICE.items(), found, strict=True):
        if group:
            section.findings.append(Finding(f"{len(group):,} of {among} {fault}.", advice))
            section.examples[f"rows that {fault}"] = [
                example(row, at=at, most=2) for row, at in spread(group)
            ]
    if section.findings:
        yield section


def _repeats(rows: list[Row]) -> Iterator[Row]:
    """Gold's repeats are meant."""
    seen = set()
    for row in rows:
        text = fingerprint(row)
        if text in seen and not is_repeat(row):
            yield row
        seen.add(text)


def _empty_place(row: Row) -> int | None:
    for n, message in enumerate(as_messages(row)):
        if message["role"] == "assistant" and "tool_calls" not in message and not message["content"].strip():
            return n
    return None


def _heavy_gold(rows: list[Row]) -> list[Row]:
    gold = [row for row in rows if row.get("chosen_by") == "gold"]
    repeats = sum(map(is_repeat, gold))
    return gold if len(gold) > HEAVY_GOLD * len(rows) and repeats > REPEATED * len(gold) else []
