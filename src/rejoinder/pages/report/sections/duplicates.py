"""Dropped duplicates, each shown as its difference from the row that was kept."""

import re
from collections.abc import Iterator
from typing import Literal

from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, shorten
from rejoinder.pages.report.parts import Exhibit, Part, Quoted, Section
from rejoinder.pages.report.sections.funnel import drawn_drops
from rejoinder.rows.records import LedgerEntry, Row, is_text, text_of

PAIRS = 6  # for each reason
COMPARED = 40_000  # characters from the start of each text
LENGTH = 900
TOKEN = re.compile(r"[\u3040-\u9fff]\s*|[^\s\u3040-\u9fff]+\s*")  # a word, or a letter where none is spaced


def duplicates(evidence: Evidence) -> Iterator[Section]:
    groups: dict[str, list[Exhibit]] = {}
    count = 0
    for result in evidence.run.results:
        reasons = sorted((reason for reason in result.dropped if "duplicate" in reason), reverse=True)
        if not reasons:
            continue
        count += sum(result.dropped[reason] for reason in reasons)
        drops = [drop for drop in drawn_drops(result, reasons, PAIRS) if "duplicate_of" in drop]
        ids = [str(drop[field]) for drop in drops for field in ("id", "duplicate_of")]
        rows, held_out = evidence.find(ids, result.fed), evidence.find(ids, result.further)  # --against
        for drop in sorted(drops, key=lambda drop: reasons.index(drop["reason"])):
            name = f"{result.label} · {drop['reason']} ({result.dropped[drop['reason']]:,})"
            kept = (held_out if drop.get("against") else rows).get(str(drop["duplicate_of"]), Row(id=""))
            groups.setdefault(name, []).append(_pair(drop, rows.get(drop["id"], Row(id="")), kept))
    if groups:
        lead = (
            f"{count:,} dropped. Words that are struck out are only in the row that was kept, "
            "and those that are underlined are only in the copy."
        )
        yield Section("Duplicates", lead, examples=groups, steps=("dedup",))


def _pair(drop: LedgerEntry, copy: Row, kept: Row) -> Exhibit:
    name, about = clip(drop["id"], 120), f"copies {clip(str(drop['duplicate_of']), 120)}"
    if isinstance(drop.get("similarity"), int | float):
        about += f" · similarity {drop['similarity']:.3g}"
    if not (is_text(copy) and is_text(kept)):
        return Exhibit(name, f"{about} · the cache no longer holds their text")
    if not passes(copy, kept):
        return WITHHELD
    parts = difference(text_of(kept)[:COMPARED], text_of(copy)[:COMPARED])
    about += "" if any(tag for _, tag in parts) else " · the same words"
    return Exhibit(
        name, about, [Quoted(clip(str(copy.get("title") or ""), 120), shorten(parts, LENGTH), "story")]
    )


def difference(kept: str, copy: str) -> list[Part]:
    """Word by word. How the lines are wrapped is no difference."""
    from rapidfuzz.distance import Levenshtein  # only runs with duplicates pay for the import

    old, new = TOKEN.findall(kept), TOKEN.findall(copy)
    parts: list[Part] = []
    for change in Levenshtein.opcodes([word.strip() for word in old], [word.strip() for word in new]):
        gone = "".join(old[change.src_start : change.src_end])
        come = "".join(new[change.dest_start : change.dest_end])
        parts += [(come, "")] if change.tag == "equal" else [*_changed(gone, "del"), *_changed(come, "ins")]
    return [(re.sub(r"\s+", " ", text), tag) for text, tag in parts if text]


def _changed(words: str, tag: Literal["del", "ins"]) -> list[Part]:
    return [(words.rstrip(), tag), (" ", "")] if words else []
