"""Every dropped duplicate, as its difference from the row that was kept. The least alike come first."""

import json
from collections.abc import Iterator

from rejoinder.engine.result import Result
from rejoinder.formats.limits import MB
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Exhibit, Quoted, Section, is_number
from rejoinder.pages.report.differences import difference, first_difference
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, shorten
from rejoinder.rows.records import LedgerEntry, Row, is_text, text_of

REASONS = ("near_duplicate", "contained", "contains", "duplicate")
IN_FULL = 20  # pairs for each reason. The rest show their first difference
QUOTED = 64 * MB  # of rows for each step. The pairs beyond are named
LENGTH = 900


def duplicates(evidence: Evidence) -> Iterator[Section]:
    groups = {name: pairs for result in evidence.run.results for name, pairs in _groups(evidence, result)}
    if groups:
        lead = (
            f"{sum(map(len, groups.values())):,} dropped, the least alike first. Words that are struck out "
            "are only in the row that was kept, and those that are underlined are only in the copy."
        )
        yield Section("Duplicates", lead, examples=groups, steps=("dedup",))


def _groups(evidence: Evidence, result: Result) -> Iterator[tuple[str, list[Exhibit]]]:
    if result.dropped.keys().isdisjoint(REASONS):
        return
    drops = [json.loads(line) for line in result.ledger.lines() if b'"duplicate_of"' in line]
    drops.sort(key=lambda drop: drop["similarity"] if is_number(drop.get("similarity")) else 100)
    affordable = max(QUOTED * result.fed.count // max(2 * result.fed.size, 1), IN_FULL)
    ids = [str(drop[field]) for drop in drops[:affordable] for field in ("id", "duplicate_of")]
    rows, held_out = evidence.find(ids, result.fed), evidence.find(ids, result.further)  # --against
    for reason in REASONS:
        pairs: list[Exhibit] = []
        for drop in (drop for drop in drops if drop["reason"] == reason):
            kept = (held_out if drop.get("against") else rows).get(str(drop["duplicate_of"]), Row(id=""))
            pairs.append(_pair(drop, rows.get(drop["id"], Row(id="")), kept, len(pairs) < IN_FULL))
        if pairs:
            yield f"{result.label} · {reason} ({len(pairs):,})", pairs


def _pair(drop: LedgerEntry, copy: Row, kept: Row, in_full: bool) -> Exhibit:
    verb = {"contained": "is part of", "contains": "holds"}.get(drop["reason"], "copies")
    name, about = clip(drop["id"], 120), f"{verb} {clip(str(drop['duplicate_of']), 120)}"
    if is_number(drop.get("similarity")):
        about += f" · similarity {drop['similarity']:g}"
    if not (is_text(copy) and is_text(kept)):
        return Exhibit(name, about)
    if not passes(copy, kept):
        return WITHHELD
    old, new = text_of(kept), text_of(copy)
    parts = shorten(difference(old, new), LENGTH) if in_full else first_difference(old, new)
    about += "" if any(tag for _, tag in parts) else " · the same words"
    return Exhibit(name, about, [Quoted(clip(str(copy.get("title") or ""), 120), parts, "story")])
