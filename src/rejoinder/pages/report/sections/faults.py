"""Faults in a plain dataset, for which there are no steps to speak. Every row is looked at."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from rejoinder.pages.report.blocks import Exhibit, Section, percent
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import example
from rejoinder.rows.grade import fingerprint
from rejoinder.rows.lineage import is_repeat
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Row, as_messages, is_text

EACH = 50  # examples
HEAVY_GOLD = 0.25  # of the rows
REPEATED = 0.6  # of gold rows are repeats only at a weight above the default
ADVICE = {
    "repeat an earlier row word for word": "Repeats get learnt by heart. `rejoinder dedup` drops them.",
    "have no text, or an empty reply": "They teach a model to say nothing. Mend them or leave them out.",
    "do not end on the assistant": "A turn with no reply teaches nothing. `rejoinder alternate` trims it.",
    "are gold": "A small model learns repeated rows by heart. Lower --gold-weight, or add other rows.",
}
REPEAT, EMPTY, UNANSWERED, GOLD = ADVICE


def faults(evidence: Evidence) -> Iterator[Section]:
    counts, seen, total, gold_repeats = Counter[str](), set[str](), 0, 0
    shown: dict[str, list[Exhibit]] = defaultdict(list)
    for row in filter(is_text, evidence.dataset):
        total += 1
        for fault, at in _faults(row, seen):
            counts[fault] += 1
            gold_repeats += fault == GOLD and is_repeat(row)
            if counts[fault] <= EACH:
                shown[fault].append(example(row, at=at, most=2))
    if counts[GOLD] <= HEAVY_GOLD * total or gold_repeats <= REPEATED * counts[GOLD]:
        del counts[GOLD]
    section = Section("Faults")
    for fault in filter(counts.get, ADVICE):
        problem = f"{counts[fault]:,} of {total:,} rows ({percent(counts[fault] / total)}) {fault}."
        section.findings.append(Finding(problem, ADVICE[fault]))
        section.examples[f"rows that {fault}"] = shown[fault]
    if section.findings:
        yield section


def _faults(row: Row, seen: set[str]) -> Iterator[tuple[str, int]]:
    """Each with the turn to show. Gold's repeats are meant."""
    text, messages = fingerprint(row), as_messages(row)
    if text in seen and not is_repeat(row):
        yield REPEAT, 0
    seen.add(text)
    replies = ((n, m) for n, m in enumerate(messages) if m["role"] == "assistant" and "tool_calls" not in m)
    if (at := next((n for n, reply in replies if not reply["content"].strip()), None)) is not None:
        yield EMPTY, at
    if messages[-1]["role"] != "assistant":
        yield UNANSWERED, len(messages) - 1
    if row.get("chosen_by") == "gold":
        yield GOLD, 0
