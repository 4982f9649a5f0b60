"""How many rows each step took, kept and dropped, with examples of each reason."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from rejoinder.engine.result import Result
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Chart, Exhibit, Section, Series
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import STORY_LENGTH, WITHHELD, clip, example, spread
from rejoinder.pages.report.grids import cell_text
from rejoinder.pages.report.sections.heavy_losses import SPARE, losses
from rejoinder.rows.lineage import is_repeat
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Json, LedgerEntry, Row, is_text

MOST_REASONS = 8  # with examples, for each step
REASON = re.compile(rb'"reason": ("(?:[^"\\]|\\.)*")')


def funnel(evidence: Evidence) -> Iterator[Section]:
    steps = [r for r in evidence.run.results if r.use != "output" and (r.taken or any(r.kept.values()))]
    if len(steps) < 2 and not any(result.dropped for result in steps):
        return
    results, files = list(filter(_is_charted, steps)), evidence.files
    kept = [next(iter(result.kept.values()), 0) for result in results]
    aside = [sum(result.kept.values()) - n for result, n in zip(results, kept, strict=True)]
    no_file, no_step = [0] * len(files), [0] * len(results)
    series = [
        Series("kept", kept + no_file),
        Series("written", no_step + list(files.values()), "good"),
        Series("set aside", aside + no_file, "aside"),
        Series("dropped", [sum(result.dropped.values()) for result in results] + no_file, "bad"),
    ]
    labels = [_label(evidence, result) for result in results] + list(files)
    added = [_added(result) for result in results] + no_file
    groups = [group for result in results for group in _dropped(evidence, result)]
    readable = [(count, name) for name, count, shown in groups if shown[0].speeches]
    yield Section(
        "Funnel",
        " ".join(_lead(evidence)),
        Chart("stacked", labels, series[:1] + [s for s in series[1:] if any(s.values)], "rows", added=added),
        {name: shown for name, _, shown in groups},
        opens_on=max(readable, default=(0, ""))[1],
        tables=[Table(Known.COUNTS, [{"step": _label(evidence, r)} | _counts(r) for r in steps])],
        findings=list(losses(evidence)),
    )


def _lead(evidence: Evidence) -> Iterator[str]:
    yield "The rows that each step kept, and how many it added (+) and dropped (−) on the way."
    written = evidence.written
    kinds = {"turned round": sum(bool(row.get("turned_round")) for row in written.rows)}
    kinds["repeats"] = sum(map(is_repeat, written.rows))
    if any(kinds.values()) and not written.caveat:
        told = "; ".join(f"{kind}: {count:,}" for kind, count in kinds.items() if count)
        yield f"Among the {written.total:,} in {evidence.product[0]}, {told}."
    if exports := evidence.results("export"):
        is_plain = all(one.settings.get("for_", one.settings.get("for")) == "text" for one in exports)
        each = "" if is_plain else ", and may write a line for each reply"
        yield f"The export takes training and validation rows{each}."
    if evidence.ledger:
        yield f"{evidence.ledger} gives the reason for every dropped row, and `rejoinder why ID` follows one."


def _drawn_drops(result: Result, reasons: list[str]) -> list[LedgerEntry]:
    """A few entries for each reason, from across a step's ledger."""
    wanted = {
        (json.dumps(reason, ensure_ascii=False).encode(), n)
        for reason in reasons
        for n in spread(range(result.dropped[reason]))
    }
    seen, drops = Counter[bytes](), []
    for line in result.ledger.lines():
        reason = found[1] if (found := REASON.search(line)) else b""
        if (reason, seen[reason]) in wanted:
            drops.append(json.loads(line))
        seen[reason] += 1
    return drops


def _label(evidence: Evidence, result: Result) -> str:
    """The first reading is of the run's input. Any other is for the step that it is named after."""
    if result.use != "read":
        return result.label
    return "read" if result is evidence.results("read")[0] else f"read for {result.name}"


def _added(result: Result) -> int:
    """A reading makes no rows, and an export only writes out those of two steps."""
    return 0 if result.use in ("read", "export") else result.added


def _is_charted(result: Result) -> bool:
    """Not a step that gave files, nor another step's screen that let everything by."""
    is_guard = result.use == "screen" and result.name != "screen"
    return bool(result.dropped) or (any(result.kept.values()) and not is_guard)


def _counts(result: Result) -> Json:
    kept = list(result.kept.items())
    return {
        "in": result.taken,
        "added": result.added or None,
        "kept": kept[0][1] if kept else 0,
        "set aside": ", ".join(f"{name} {count:,}" for name, count in kept[1:]) or None,
        "dropped": ", ".join(f"{reason} {count:,}" for reason, count in result.dropped.items()) or None,
    }


def _dropped(evidence: Evidence, result: Result) -> Iterator[tuple[str, int, list[Exhibit]]]:
    """For each reason: a name, how many rows it lost, and examples."""
    drops = _drawn_drops(result, list(result.dropped)[:MOST_REASONS])
    rows = evidence.find(
        [drop["id"] for drop in drops if drop["reason"] != "screened"], result.fed + result.further
    )

    def shown(drop: LedgerEntry) -> Exhibit:
        name, row = clip(drop["id"], 120), rows.get(drop["id"], Row(id=""))
        if not passes(drop, row):
            return WITHHELD
        if drop["reason"] == "screened":
            return Exhibit(name, WITHHELD.about)
        if drop["reason"] == "slur":
            return Exhibit(name, "It holds a slur, so it is not quoted.")
        details = (
            f"{key} {cell_text(value)}"
            for key, value in drop.items()
            if key not in ("id", "reason", "made_from")
        )
        about = clip(" · ".join(details), 300)
        if drop["reason"] == "language" and len(text := row.get("content", "")) > STORY_LENGTH:
            row = row | {"content": "…" + text[len(text) // 2 :]}  # a header may be in English
        return example(row, about) if is_text(row) else Exhibit(name, about)

    for reason, count in result.dropped.items():
        if examples := [shown(drop) for drop in drops if drop["reason"] == reason]:
            yield (
                f"{_label(evidence, result)} · {reason} ({count:,})",
                count * (reason not in SPARE),
                examples,
            )
