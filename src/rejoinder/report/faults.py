"""Faults in a plain dataset, for which there are no steps to speak."""

from collections.abc import Iterator

from rejoinder.grades.grade import fingerprint
from rejoinder.records import Finding, Row, turns
from rejoinder.report.evidence import Evidence, is_text
from rejoinder.report.examples import example, spread
from rejoinder.report.parts import Section

HEAVY_GOLD = 0.25  # of the rows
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
    found = [
        list(_repeats(rows)),
        list(filter(_is_empty, rows)),
        [row for row in chats if row["messages"][-1]["role"] != "assistant"],
        _heavy_gold(rows),
    ]
    faulty = {fault: group for fault, group in zip(ADVICE, found, strict=True) if group}
    if faulty:
        among = f"{len(rows):,} {'sampled ' * (sample.scale > 1)}rows"
        yield Section(
            "Faults",
            examples={f"rows that {fault}": list(map(example, spread(faulty[fault]))) for fault in faulty},
            findings=[Finding(f"{len(faulty[f]):,} of {among} {f}.", ADVICE[f]) for f in faulty],
        )


def _repeats(rows: list[Row]) -> Iterator[Row]:
    """Gold's repeats are meant."""
    seen = set()
    for row in rows:
        text = fingerprint(row)
        if text in seen and "repeat_of" not in row:
            yield row
        seen.add(text)


def _is_empty(row: Row) -> bool:
    if "messages" not in row:
        return not row["content"].strip()
    replies = (turn for turn in turns(row) if turn["role"] == "assistant" and "tool_calls" not in turn)
    return any(not reply["content"].strip() for reply in replies)


def _heavy_gold(rows: list[Row]) -> list[Row]:
    gold = [row for row in rows if row.get("chosen_by") == "gold"]
    repeats = sum("repeat_of" in row for row in gold)
    return gold if len(gold) > HEAVY_GOLD * len(rows) and repeats > 0.6 * len(gold) else []
