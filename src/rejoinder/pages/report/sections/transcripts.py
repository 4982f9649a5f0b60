"""A repetition battery's result: how often each episode loops, and replies that did."""

import json
from collections.abc import Iterator

from rejoinder.formats.versions import check_version
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, spread
from rejoinder.pages.report.parts import Chart, Exhibit, Quoted, Section, Series
from rejoinder.pages.report.sections.loop_sites import site_example, sites_in
from rejoinder.rows.notes import Finding, Known, Table
from rejoinder.rows.records import Json, Message, Row

FORMAT = 1
FIELDS = {"format", "verdict", "reasons", "rates", "by_episode", "stock_phrases", "settings", "transcripts"}
MOST_EPISODES = 60
ADVICE = "Read the replies below. `rejoinder compare` tells whether another model does better."


def batteries(evidence: Evidence) -> Iterator[Section]:
    for result in evidence.results("battery"):
        if (path := result.folder / "battery.json").exists():
            section = _section(json.loads(path.read_bytes()))
            section.steps = (result.label,)
            yield section
    for saved in evidence.plain.rows:
        if saved.keys() >= FIELDS:
            yield _from_file(dict(saved))


def _from_file(saved: Json) -> Section:
    """With the tables and findings that the step would have given."""
    check_version(saved["source"], saved["format"], FORMAT)
    section, settings = _section(saved), saved["settings"]
    section.findings = [Finding(reason, ADVICE) for reason in saved["reasons"]]
    tables = {
        "Measures, with 95% intervals": [_measure(name, rate) for name, rate in saved["rates"].items()],
        Known.EPISODES: saved["by_episode"],
        "Stock phrases": saved["stock_phrases"],
        "Sampling": [{"repeats": settings["repeats"]} | settings["sampling"]],
    }
    section.tables = [Table(title, rows) for title, rows in tables.items() if rows]
    return section


def _measure(name: str, estimate: Json) -> Json:
    style = ".1f" if name in ("first_loop_turn", "reply_words") else ".1%"
    figures = {key: estimate[key] for key in ("value", "low", "high")}
    return {"measure": name.replace("_", " ")} | {
        key: None if figure is None else format(figure, style) for key, figure in figures.items()
    }


def _section(saved: Json) -> Section:
    episodes = saved["by_episode"][:MOST_EPISODES]
    names = [episode["episode"] for episode in episodes]
    series = [
        Series("looping", [episode["loop"] for episode in episodes], "bad"),
        Series("stalled", [episode["stalled"] for episode in episodes], "aside"),
    ]
    played = {name: [one for one in saved["transcripts"] if one["episode"] == name] for name in names}
    return Section(
        f"Battery: {saved['verdict']}",
        f"{clip(saved['settings']['model'], 120)} played each episode {saved['settings']['repeats']} times.",
        Chart("bars", names, series, "share of replies", shares=True),
        {name: [_example(one) for one in spread(played[name]) if one["turns"]] for name in names},
        opens_on=max(((one["loop"] or 0, one["episode"]) for one in episodes), default=(0, ""))[1],
    )


def _example(transcript: Json) -> Exhibit:
    """The first loop in a conversation, or else its last exchange."""
    name = f"{transcript['episode']}, repeat {transcript['repeat'] + 1}"
    messages: list[Message] = []
    for turn in transcript["turns"]:
        messages += [
            {"role": "user", "content": turn["user"]},
            {"role": "assistant", "content": turn["reply"]},
        ]
    chat: Row = {"id": name, "messages": messages}
    if not passes(chat):
        return WITHHELD
    for site in sites_in(chat):
        turn, earlier = site["turn"] // 2 + 1, site["earlier"] // 2 + 1  # the battery counts exchanges
        return site_example(site | {"turn": turn, "earlier": earlier}, about=site["kind"])
    speeches = [Quoted(m["role"], [(clip(m["content"], 400), "")], m["role"]) for m in messages[-2:]]
    return Exhibit(name, "no loop; its last exchange", speeches)
