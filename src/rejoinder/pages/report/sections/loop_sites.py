"""Where the chats loop, with the shared text marked, and the rewrites beside what they replace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from rejoinder.measures.repetition.detector import KINDS, find_loops
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.marking import Marked, cut, repair_of
from rejoinder.pages.report.evidence import Drawn, Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, parts_of, shorten, spread
from rejoinder.pages.report.parts import Chart, Exhibit, Quoted, Section, Series
from rejoinder.pipeline.sources.chats.loops import site_of
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import LoopSite, Row, is_repair, is_text

Kinded = TypeVar("Kinded", Row, LoopSite)
EACH, LENGTH = 4, 600
SCANNED = 10_000_000  # characters of a plain dataset in which the report looks for loops itself
WORRYING = 0.05  # of assistant turns
ADVICE = "Loops in the data teach a model to loop. `rejoinder run deloop` with a --model rewrites them."
SITE_FIELDS = {"kind", "text", "spans", "earlier_text", "earlier_spans"}


def loops(evidence: Evidence) -> Iterator[Section]:
    sample = evidence.sample(evidence.rows_of("loops")) if evidence.results("loops") else evidence.plain
    if sites := [cast(LoopSite, row) for row in sample.rows if row.keys() >= SITE_FIELDS]:
        found = f"{sample.total:,} looping turns were taken as sites"
        section = _by_kind(sites, sample.scale, f"{found}.{sample.caveat}")
        if not evidence.results("rewrite"):
            section.findings.append(Finding(f"{found}, and none has been rewritten.", ADVICE))
        yield section
    else:
        yield from _scanned(evidence.plain)


def repairs(evidence: Evidence) -> Iterator[Section]:
    rows = list(filter(is_repair, evidence.sample(evidence.rows_of("rewrite") or evidence.product[1]).rows))
    if examples := _grouped([row for row in rows if row.get("rejected") and is_text(row)], _repair):
        lead = "Each rewrite beside the loop that it replaces. Marked text repeats what was said before."
        yield Section("Repairs", lead, examples=examples, steps=("rewrite",))


def _scanned(sample: Drawn) -> Iterator[Section]:
    """The loops in a dataset that no step has searched. A repair's history is meant to hold some."""
    chats = [row for row in sample.rows if "messages" in row and is_text(row)]
    chats = [row for row in chats if not is_repair(row)]
    size = sum(len(message["content"]) for row in chats for message in row["messages"])
    chats = spread(chats, max(len(chats) * SCANNED // max(size, 1), 1))
    replies = sum(message["role"] == "assistant" for row in chats for message in row["messages"])
    if sites := [site for row in chats for site in sites_in(row)]:
        rate = f"{len(sites) / replies:.1%} of assistant turns loop"
        among = f"{'a sample of ' * (size > SCANNED or sample.scale > 1)}{len(chats):,} conversations"
        section = _by_kind(sites, 1, f"{rate}: {len(sites):,} of {replies:,}, in {among}.")
        if len(sites) / replies >= WORRYING:
            section.findings.append(Finding(f"{rate}.", ADVICE))
        yield section


def sites_in(row: Row) -> list[LoopSite]:
    """Those of a conversation that the screen objects to are counted, but hold no text."""
    sites = [site_of(row, hit) for hit in find_loops(row["messages"])]
    return [site | {"text": ""} for site in sites] if sites and not passes(row) else sites


def _by_kind(sites: list[LoopSite], scale: float, lead: str) -> Section:
    counts = Counter(str(site["kind"]) for site in sites).most_common()
    series = Series("turns", [round(count * scale) for _, count in counts])
    chart = Chart("bars", [kind for kind, _ in counts], [series], "turns")
    return Section("Loops", lead, chart, _grouped(sites, site_example), steps=("loops",))


def _grouped(rows: list[Kinded], show: Callable[[Kinded], Exhibit | None]) -> dict[str, list[Exhibit]]:
    kinds = defaultdict(list)
    for row in rows:
        kinds[str(row.get("kind", "all"))].append(row)
    commonest = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:12]
    groups = {kind: list(filter(None, map(show, spread(kinds[kind], EACH)))) for kind in commonest}
    return {
        f"{kind} · {KINDS[kind]}" if kind in KINDS else kind: group for kind, group in groups.items() if group
    }


def _speech(label: str, marked: Marked, kind: str) -> Quoted:
    return Quoted(label, shorten(parts_of(marked), LENGTH), kind)


def site_example(site: LoopSite, about: str = "") -> Exhibit:
    if not site["text"] or not passes(site):
        return WITHHELD
    speeches = [_speech(f"turn {site.get('turn')}", cut(site["text"], site["spans"]), "loop")]
    if site.get("earlier") != site.get("turn"):
        earlier = cut(site["earlier_text"], site["earlier_spans"])
        speeches.insert(0, _speech(f"turn {site.get('earlier')}", earlier, "user"))
    return Exhibit(
        clip(str(site.get("conversation", site["id"])), 120),
        clip(str(site.get("model") or about), 80),
        speeches,
        abreast=True,
    )


def _repair(row: Row) -> Exhibit | None:
    if (repair := repair_of(row)) is None:
        return None
    if not passes(row):
        return WITHHELD
    speeches = [_speech("the loop", repair.loop, "loop"), _speech("the rewrite", repair.rewrite, "rewrite")]
    about = f"attempt {row['attempts']}" if isinstance(row.get("attempts"), int) else ""
    return Exhibit(clip(row["id"], 120), about, speeches, abreast=True)
