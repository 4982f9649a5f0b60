"""The turns at which models loop, and how often they do."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from rejoinder.engine.accounting import accounted
from rejoinder.engine.recording import Item, Subtotal
from rejoinder.engine.step import Step
from rejoinder.engine.work import Work
from rejoinder.formats.jsonl import Rows
from rejoinder.measures.repetition.detector import KINDS
from rejoinder.measures.repetition.turn import Hit
from rejoinder.pipeline.sources.chats.loop_settings import FindsSites
from rejoinder.pipeline.sources.chats.marked_sites import MARKED, unmatched
from rejoinder.rows.lineage import lineage
from rejoinder.rows.notes import Table
from rejoinder.rows.records import Drop, Json, LoopSite, Row

GROUPED_BY = ("model", "source")
GROUPS_SHOWN = 100

# Counts for each value of a field, such as ("model", "kimi-k2").
Tallies: TypeAlias = defaultdict[tuple[str, str], Counter[str]]


class Loops(FindsSites, Step):
    """Find the turns at which a model repeats itself or speaks for the user, with the evidence.

    A site names its conversation and turn, the kind of loop and its severity, the earlier turn, and the
    spans that the two share. Short turns, and what a chat repeats by design, are left alone.
    """

    takes = "conversations"
    verbatim = True
    gives = "sites"

    def run(self, rows: Rows, work: Work) -> Iterator[Item]:
        tallies: Tallies = defaultdict(Counter)
        for part in work.record(self._search, rows):
            yield part
            for group, counts in part.subtotals[0].items():
                tallies[group].update(counts)
        yield from _tables(tallies)
        yield from unmatched(self.marked, rows)

    def _search(self, piece: Rows) -> Iterator[Item]:
        tallies: Tallies = defaultdict(Counter)
        for row in piece:
            taken, rest = self.sites(row)
            hits = taken + rest
            sites: list[Item] = [site_of(row, hit) for hit in taken]
            yield from accounted(row["id"], sites or [Drop(row["id"], "too_mild" if hits else "no_loop")])
            turns = sum(message["role"] == "assistant" for message in row["messages"])
            counts = Counter(hit.kind for hit in hits)
            counts.update(chats=1, looping_chats=bool(hits), turns=turns, looping_turns=len(hits))
            for field in GROUPED_BY:
                tallies[field, str(row.get(field) or "unknown")].update(counts)
        yield Subtotal(tallies)


def site_of(row: Row, hit: Hit) -> LoopSite:
    site: LoopSite = {
        "id": f"{row['id']}:{hit.turn}",
        "made_from": lineage(row),
        "conversation": row["id"],
        "turn": hit.turn,
        "kind": hit.kind,
        "severity": hit.severity,
        "earlier": hit.earlier,
        "source": row.get("source", ""),
        "spans": hit.spans,
        "earlier_spans": hit.earlier_spans,
        "text": row["messages"][hit.turn]["content"],
        "earlier_text": row["messages"][hit.earlier]["content"],
    }
    return site | {"model": row["model"]} if "model" in row else site


def _tables(tallies: Tallies) -> Iterator[Table]:
    """Rates count every looping turn, including those beyond `max_sites`."""
    total = sum((counts for (field, _), counts in tallies.items() if field == "source"), Counter[str]())
    meanings = KINDS | {
        "jaccard": "overlaps an earlier turn's set of words",
        MARKED: "is one that you marked",
    }
    yield Table(
        "Loops by kind",
        [
            {"kind": kind, "turns": total[kind], "the turn": meanings[kind]}
            for kind in meanings
            if total[kind]
        ],
    )
    for field in GROUPED_BY:
        groups = {name: counts for (by, name), counts in tallies.items() if by == field}
        largest = sorted(groups, key=lambda name: -groups[name]["turns"])[:GROUPS_SHOWN]
        rates = [{field: name, **_rates(groups[name])} for name in largest]
        if list(groups) != ["unknown"]:
            cut = f" (the largest {GROUPS_SHOWN})" if len(groups) > GROUPS_SHOWN else ""
            yield Table(f"Loops by {field}{cut}", sorted(rates, key=lambda rate: -rate["rate"]))


def _rates(counts: Counter[str]) -> Json:
    return {
        "chats": counts["chats"],
        "looping chats": counts["looping_chats"],
        "turns": counts["turns"],
        "looping turns": counts["looping_turns"],
        "rate": round(counts["looping_turns"] / max(counts["turns"], 1), 4),
    }
