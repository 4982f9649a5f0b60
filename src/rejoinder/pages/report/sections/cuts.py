"""What `tidy` cut from stories, with the largest cuts of each kind."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest

from rejoinder.formats.jsonl import id_in
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Chart, Exhibit, Quoted, Section, Series
from rejoinder.pages.report.differences import difference
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, shorten
from rejoinder.rows.records import Json, Row, is_text

TABLE = "Tidied"
EACH, LENGTH = 5, 900
TAG = re.compile(rb'"tidied": (\{[^{}]*\})')


def tidied(evidence: Evidence) -> Iterator[Section]:
    for result in evidence.results("tidy"):
        if not (counts := result.tables.get(TABLE)):
            continue
        cuts: dict[str, dict[str, Json]] = defaultdict(dict)  # for each kind, the tag of each story
        for line in result.rows().lines() if result.is_cached else ():
            for kind in (tag := json.loads(found[1]) if (found := TAG.search(line)) else {}):
                cuts[kind][id_in(line)] = tag
        largest = {kind: _largest(kind, tags) for kind, tags in cuts.items()}
        ids = [name for stories in largest.values() for name, _ in stories]
        before, after = evidence.find(ids, result.fed), evidence.find(ids, result.rows())
        kinds = [count["what"] for count in counts]
        examples = {
            kind: [_cut(before.get(name, Row(id="")), after[name], tag) for name, tag in largest[kind]]
            for kind in kinds
            if kind in largest
        }
        chart = Chart("bars", kinds, [Series("stories", [count["stories"] for count in counts])], "stories")
        lead = "What was cut or mended, the largest cuts first. Check that none of it was story."
        yield Section(TABLE, lead, chart, examples, steps=(result.label,), replaces=(TABLE,))


def _largest(kind: str, tags: dict[str, Json]) -> list[tuple[str, Json]]:
    return nlargest(EACH, tags.items(), lambda story: story[1][kind])


def _cut(before: Row, after: Row, tag: Json) -> Exhibit:
    if not passes(before, after):
        return WITHHELD
    old, new = (row["content"] for row in (before if is_text(before) else after, after))
    name, about, parts = clip(after["id"], 120), ", ".join(tag), difference(old, new)
    if old != new and not any(change for _, change in parts):  # only its lines were joined
        sides = {"before": old, "after": new}.items()
        return Exhibit(
            name, about, [Quoted(side, [(clip(text, LENGTH // 2), "")]) for side, text in sides], 0
        )
    return Exhibit(
        name, about, [Quoted(clip(str(after.get("title") or ""), 120), shorten(parts, LENGTH), "story")]
    )
