"""One self-contained HTML page about a run: what needs attention, then charts with example rows."""

import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rejoinder.engine.result import Result, Run
from rejoinder.formats.jsonl import whole
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import Section
from rejoinder.pages.report.drawing import draw
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import clip, spread
from rejoinder.pages.report.exhibits import card
from rejoinder.pages.report.grids import cell_text, fit
from rejoinder.pages.report.sections import curves, cuts, distributions, label_charts, loop_sites, portrait
from rejoinder.pages.report.sections.duplicates import duplicates
from rejoinder.pages.report.sections.faults import faults
from rejoinder.pages.report.sections.funnel import funnel
from rejoinder.pages.report.sections.transcripts import batteries
from rejoinder.rows.notes import Finding, Known, Table
from rejoinder.text.api_keys import without_keys

# Each gives the sections that it has something to say in, and they stand in this order.
SECTIONS = (
    batteries,
    portrait.character,
    faults,
    funnel,
    cuts.tidied,
    label_charts.books,
    loop_sites.loops,
    loop_sites.repairs,
    distributions.lengths,
    label_charts.intents,
    label_charts.topics,
    distributions.senses,
    distributions.scores,
    distributions.ratings,
    label_charts.sources,
    duplicates,
    curves.curves,
    curves.samples,
)
# Tables that come before their step's others.
CHIEF = (Known.SWEEP, Known.VERDICT, Known.REPLIES)
# Tables that sum up a whole run, and so open the page.
LEADING = ("Rounds",)
# Tables that start shut, since a chart says the same.
CHARTED = (Known.COUNTS, Known.LABEL_COVERAGE, Known.TOPIC_SHARES, Known.RATINGS, Known.EPISODES)


def render(*runs: Run) -> str:
    """The same runs give the same text."""
    sections, findings, closing, totals = (
        list[Section](),
        list[Finding](),
        list[Table](),
        dict[str, int | None](),
    )
    for run in runs:
        evidence, prefix = Evidence(run), f"{run.recipe} · " * (len(runs) > 1)
        own, inputs = _sections(evidence), _inputs(run)
        found = [*run.findings, *(finding for section in own for finding in section.findings)]
        findings += [replace(finding, problem=prefix + finding.problem) for finding in found]
        sections += [replace(section, title=prefix + section.title) for section in own]
        closing += [
            Table(prefix + table.title, table.rows) for table in (_settings(run), inputs) if table.rows
        ]
        totals |= {prefix + name: count for name, count in _totals(evidence, inputs).items()}
    script = (files(__package__) / "assets" / "report.js").read_text("utf-8")
    grids = fit([*closing, *(table for section in sections for table in section.tables)])
    page = _templates().get_template("report/assets/report.html")
    html = page.render(
        title=", ".join(run.recipe for run in runs),
        totals=totals,
        has_manifest=all(run.outputs for run in runs),
        findings=sorted(findings, key=lambda finding: not finding.fails),
        sections=sections,
        charted=CHARTED,
        closing=closing,
        grid=lambda table: grids[id(table)],
        script=Markup(script),
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return without_keys(whole(html))


def _sections(evidence: Evidence) -> list[Section]:
    sections = [section for make in SECTIONS for section in make(evidence)]
    if evidence.plain.rows and not sections:
        lead = "These are neither conversations nor documents, so here is a sample of them as they are."
        rows = [dict(row) for row in spread(evidence.plain.rows, 500) if passes(row)]
        sections.append(Section("Rows", lead, tables=[Table("Rows", rows)] if rows else []))
    for result in evidence.run.results:
        _house_tables(result, sections)
    return sections


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("rejoinder.pages", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"clip": clip, "draw": draw, "number": "{:,}".format, "with_code": _with_code}
    templates.filters["card"] = card
    templates.tests["narrow"] = lambda table: table.title in CHARTED or len(table.rows[0]) <= 6
    return templates


def _with_code(text: str) -> Markup:
    """Findings name commands between backticks, as they stand in the terminal."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _house_tables(result: Result, sections: list[Section]) -> None:
    """Put each of a step's tables in the section about it, or else in a new one."""
    replaced = {title for section in sections for title in section.replaces}
    tables = [Table(title, rows) for title, rows in result.tables.items() if rows and title not in replaced]
    tables.sort(key=lambda table: table.title not in CHIEF)
    for table in tables:
        claims = (
            *(section for section in sections if section.houses == table.title),
            *(section for section in sections if {result.use, result.label} & set(section.steps)),
            *(section for section in sections if section.title == table.title),
        )
        if not (section := next(iter(claims), None)):
            section = Section(table.title, steps=(result.label,))
            sections.insert(0 if table.title in LEADING else len(sections), section)
        is_taken = any(other.title == table.title for other in section.tables)
        section.tables.append(Table(f"{table.title}: {result.name}", table.rows) if is_taken else table)


def _inputs(run: Run) -> Table:
    reads = [result for result in run.results if result.use == "read"]
    read = {(file["name"], file["sha256"]): file for one in reads for file in one.facts.get("inputs", [])}
    return Table("Inputs", list(read.values()))


def _totals(evidence: Evidence, inputs: Table) -> dict[str, int | None]:
    """What was read, and every file that was written, with its rows if it holds any."""
    files, rows = len(inputs.rows), sum(file["rows"] for file in inputs.rows)
    totals: dict[str, int | None] = {"files read": files} if files > 1 else {}
    totals |= {"rows read": rows} if rows > files else {}  # a book is one row
    others = (
        name.partition("/")[0] + "/" * ("/" in name) for name in evidence.run.outputs if name != "report.html"
    )
    return totals | dict.fromkeys(name for name in others if name not in evidence.files) | evidence.files


def _settings(run: Run) -> Table:
    """With each step's facts, unless they are too long to be a line of text."""
    steps: dict[str, dict[str, Any]] = {}
    for result in run.results:
        facts = {name: value for name, value in result.facts.items() if len(str(value)) <= 200}
        facts.pop("inputs", None)
        steps.setdefault(result.name, {}).update(result.settings | facts)
    rows = [
        {"step": step, "setting": name, "value": cell_text(value)}
        for step, settings in steps.items()
        for name, value in settings.items()
        if cell_text(value)
    ]
    return Table("Settings", rows)
