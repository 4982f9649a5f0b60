"""How many rows each step took, kept and dropped, with examples of each reason."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from rejoinder.engine.result import Result
from rejoinder.records import Row, Table
from rejoinder.report.evidence import Evidence, is_cached, is_text
from rejoinder.report.examples import EACH, clip, example, spread
from rejoinder.report.parts import Chart, Example, Section, Series, Speech
from rejoinder.report.tables import cell_text

MOST_REASONS = 8  # with examples, for each step
REASON = re.compile(rb'"reason": ("(?:[^"\\]|\\.)*")')
NEVER_TEXT = ("file", "line", "language", "tokens", "duplicate_of", "similarity")  # details of a drop
UNSCREENED = Speech("", [("Text is shown only once it has passed the screen.", "")], "withheld")


def funnel(evidence: Evidence) -> Iterator[Section]:
    steps = [r for r in evidence.run.results if r.use != "output" and (r.taken or any(r.kept.values()))]
    if len(steps) < 2 and not any(result.dropped for result in steps):
        return
    results = list(filter(_is_charted, steps))
    kept = [next(iter(result.kept.values()), 0) for result in results]
    series = [
        Series("kept", kept),
        Series("set aside", [sum(r.kept.values()) - n for r, n in zip(results, kept, strict=True)], "aside"),
        Series("dropped", [sum(result.dropped.values()) for result in results], "bad"),
    ]
    groups = [group for result in results for group in _dropped(evidence, result)]
    readable = [(count, name) for name, count, shown in groups if UNSCREENED not in shown[0].speeches]
    yield Section(
        "Funnel",
        "Rows after each step. dropped.jsonl gives the reason for every dropped row, "
        "and `rejoinder why ID` follows one through the run.",
        Chart("stacked", [result.label for result in results], [s for s in series if any(s.values)], "rows"),
        {name: shown for name, _, shown in groups},
        opens_on=max(readable, default=(0, ""))[1],
        tables=[Table("Counts", [_counts(result) for result in steps])],
    )


def drawn_drops(result: Result, reasons: list[str], each: int = EACH) -> list[Row]:
    """A few entries for each reason, from across a step's ledger."""
    wanted = {
        (json.dumps(reason, ensure_ascii=False).encode(), n)
        for reason in reasons
        for n in spread(range(result.dropped[reason]), each)
    }
    seen, drops = Counter[bytes](), []
    for _, line in result.ledger.lines() if is_cached(result) else ():
        reason = found[1] if (found := REASON.search(line)) else b""
        if (reason, seen[reason]) in wanted:
            drops.append(json.loads(line))
        seen[reason] += 1
    return drops


def _is_charted(result: Result) -> bool:
    """Not a step that gave files, nor another step's screen that let everything by."""
    is_guard = result.use == "screen" and result.name != "screen"
    return bool(result.dropped) or (any(result.kept.values()) and not is_guard)


def _counts(result: Result) -> Row:
    kept = list(result.kept.items())
    return {
        "step": result.label,
        "in": result.taken,
        "kept": kept[0][1] if kept else 0,
        "set aside": ", ".join(f"{name} {count:,}" for name, count in kept[1:]) or None,
        "dropped": ", ".join(f"{reason} {count:,}" for reason, count in result.dropped.items()) or None,
    }


def _dropped(evidence: Evidence, result: Result) -> Iterator[tuple[str, int, list[Example]]]:
    """For each reason: a name, how many rows it dropped, and examples."""
    drops = drawn_drops(result, list(result.dropped)[:MOST_REASONS])
    readable = evidence.may_show_drops(result)
    rows = evidence.find([drop["id"] for drop in drops], result.inputs) if readable else {}

    def shown(drop: Row) -> Example:
        keys = [key for key in drop if key not in ("id", "reason") and (readable or key in NEVER_TEXT)]
        about = clip(" · ".join(f"{key} {cell_text(drop[key])}" for key in keys), 300)
        row = rows.get(drop["id"], {})
        if is_text(row):
            return example(row, about)
        return Example(clip(drop["id"], 120), about, [] if readable else [UNSCREENED])

    for reason, count in result.dropped.items():
        if examples := [shown(drop) for drop in drops if drop["reason"] == reason]:
            yield f"{result.label} · {reason} ({count:,})", count, examples
