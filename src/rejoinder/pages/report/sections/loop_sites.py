"""Where the chats loop, with the shared text marked, and the rewrites beside what they replace."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from rejoinder.measures.repetition.detector import KINDS, find_loops
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.marking import Marked, cut, repair_of
from rejoinder.pages.report.blocks import Chart, Exhibit, Quoted, Section, Series, is_number, percent
from rejoinder.pages.report.evidence import Drawn, Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, parts_of, shorten, spread
from rejoinder.pipeline.sources.chats.loops import site_of
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import LoopSite, Row, is_repair
from rejoinder.text.passage import count_words
from rejoinder.text.sentences import SENTENCE_BREAK

Kinded = TypeVar("Kinded", Row, LoopSite)
EACH, LENGTH = 20, 600
SCANNED = 2_500_000  # characters of a plain dataset in which the report looks for loops itself
WORRYING = 0.05  # of assistant turns
SAME = 0.2  # of repairs, from which a sentence that they share is a fault
ADVICE = "Loops in the data teach a model to loop. `rejoinder run deloop` with a --model rewrites them."
SITE_FIELDS = {"kind", "text", "spans", "earlier_text", "earlier_spans"}


def loops(evidence: Evidence) -> Iterator[Section]:
    """The chart counts every looping turn, as the step's tables do, and not just those taken as sites."""
    sample = evidence.sample(evidence.rows_of("loops")) if evidence.results("loops") else evidence.plain
    sites = [cast(LoopSite, row) for row in sample.rows if row.keys() >= SITE_FIELDS]
    if exact := {line["kind"]: line["turns"] for line in evidence.table("loops", "Loops by kind")}:
        taken = sum(evidence.results("loops")[0].kept.values())
        found = f"{sum(exact.values()):,} turns loop, and {taken:,} of them were taken as sites"
        section = _by_kind(sites, f"{found}.", Counter(exact))
    elif sites:
        found = f"{sample.total:,} looping turns were taken as sites"
        section = _by_kind(sites, f"{found}.{sample.caveat}", scale=sample.scale)
    else:
        yield from _scanned(evidence.plain)
        return
    if not evidence.results("rewrite"):
        section.findings.append(Finding(f"{found}. None has been rewritten.", ADVICE))
    yield section


def repairs(evidence: Evidence) -> Iterator[Section]:
    sample = evidence.sample(made) if (made := evidence.rows_of("rewrite")) else evidence.written
    rows = [row for row in sample.texts if is_repair(row) and "messages" in row]
    findings = list(_sameness(rows))
    if (examples := _grouped([row for row in rows if row.get("rejected")], _repair)) or findings:
        lead = "Each rewrite beside the loop that it replaces. Marked text repeats what was said before."
        yield Section("Repairs", lead, examples=examples, steps=("rewrite",), findings=findings)


def _sameness(repairs: list[Row]) -> Iterator[Finding]:
    sayers = defaultdict(list)
    for row in repairs:
        sentences = SENTENCE_BREAK.split(row["messages"][-1]["content"].strip())
        for sentence in dict.fromkeys(one.strip().rstrip(".!?") for one in sentences):
            if count_words(sentence) >= 4 or len(sentences) == 1:
                sayers[sentence].append(row)
    sentence, rows = max(sayers.items(), key=lambda said: len(said[1]), default=("", []))
    if len(rows) >= max(SAME * len(repairs), min(len(repairs), 3), 2):
        quoted = f": “{clip(sentence, 200)}”." if passes(rows[0]) else "."
        yield Finding(
            f"{len(rows):,} of {len(repairs):,} repairs say the same sentence{quoted}",
            "A model would learn it as its next loop. Use another rewriter, or a higher --temperature.",
        )


def _scanned(sample: Drawn) -> Iterator[Section]:
    """The loops in a dataset that no step has searched. A repair's history is meant to hold some."""
    chats = [row for row in sample.texts if "messages" in row and not is_repair(row)]
    size = sum(len(message["content"]) for row in chats for message in row["messages"])
    chats = spread(chats, max(len(chats) * SCANNED // max(size, 1), 1))
    replies = sum(message["role"] == "assistant" for row in chats for message in row["messages"])
    if sites := [site for row in chats for site in _sites_in(row)]:
        rate = f"{percent(len(sites) / replies)} of assistant turns loop"
        among = f"{'a sample of ' * (size > SCANNED or sample.scale > 1)}{len(chats):,} conversations"
        section = _by_kind(sites, f"{rate}: {len(sites):,} of {replies:,}, in {among}.")
        if len(sites) / replies >= WORRYING:
            section.findings.append(Finding(f"{rate}.", ADVICE))
        yield section


def _sites_in(row: Row) -> list[LoopSite]:
    """Those of a conversation that the screen objects to are counted, but hold no text."""
    sites = [site_of(row, hit) for hit in find_loops(row["messages"])]
    return [site | {"text": ""} for site in sites] if sites and not passes(row) else sites


def _by_kind(
    sites: list[LoopSite], lead: str, counts: Counter[str] | None = None, scale: float = 1
) -> Section:
    ranked = (counts or Counter(str(site["kind"]) for site in sites)).most_common()
    series = Series("turns", [round(count * scale) for _, count in ranked])
    chart = Chart("bars", [kind for kind, _ in ranked], [series], "turns")
    return Section("Loops", f"{lead} The worst come first.", chart, _grouped(sites, _site), steps=("loops",))


def _grouped(rows: list[Kinded], show: Callable[[Kinded], Exhibit | None]) -> dict[str, list[Exhibit]]:
    kinds = defaultdict(list)
    for row in sorted(rows, key=lambda row: -_severity(row)):
        kinds[str(row.get("kind", "all"))].append(row)
    commonest = sorted(kinds, key=lambda kind: -len(kinds[kind]))[:12]
    groups = {kind: list(filter(None, map(show, kinds[kind][:EACH]))) for kind in commonest}
    return {
        f"{kind} · {KINDS[kind]}" if kind in KINDS else kind: group for kind, group in groups.items() if group
    }


def _severity(row: Mapping[str, Any]) -> float:
    """Where none was recorded, the share of the turn that is marked."""
    if is_number(severity := row.get("severity")):
        return severity
    return (
        sum(end - start for start, end in row["spans"]) / len(row["text"])
        if row.keys() >= SITE_FIELDS and row["text"]
        else 0
    )


def _about(row: Mapping[str, Any]) -> str:
    severity = is_number(row.get("severity")) and f"severity {row['severity']:.2f}"
    attempt = isinstance(row.get("attempts"), int) and f"attempt {row['attempts']}"
    return " · ".join(filter(None, [clip(str(row.get("model") or ""), 80), severity or "", attempt or ""]))


def _speech(label: str, marked: Marked, kind: str) -> Quoted:
    return Quoted(label, shorten(parts_of(marked), LENGTH), kind)


def _site(site: LoopSite) -> Exhibit:
    if not site["text"] or not passes(site):
        return WITHHELD
    speeches = [_speech(f"turn {site.get('turn')}", cut(site["text"], site["spans"]), "loop")]
    if site.get("earlier") != site.get("turn"):
        earlier = cut(site["earlier_text"], site["earlier_spans"])
        speeches.insert(0, _speech(f"turn {site.get('earlier')}", earlier, "user"))
    return Exhibit(clip(str(site.get("conversation", site["id"])), 120), _about(site), speeches, abreast=0)


def _repair(row: Row) -> Exhibit | None:
    if (repair := repair_of(row)) is None:
        return None
    if not passes(row):
        return WITHHELD
    speeches = [_speech("the loop", repair.loop, "loop"), _speech("the rewrite", repair.rewrite, "rewrite")]
    return Exhibit(clip(row["id"], 120), _about(row), speeches, abreast=0)
