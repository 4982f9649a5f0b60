"""Results of the repetition battery, side by side: their rates, and every transcript, the worst first."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, zip_longest
from math import inf

from rejoinder.measures.screening.screen import passes
from rejoinder.pages.marking import cut, repeated_spans
from rejoinder.pages.report.blocks import PALETTE, Chart, Exhibit, Quoted, Section, Series, percent
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, parts_of
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Json, Message
from rejoinder.text.passage import Passage

MOST_EPISODES = 60  # in the chart
STOCK_PHRASES = "Stock phrases (they do not decide the verdict)"
# A reply's faults, by their flags, and the colour of each.
RATES = {
    "loop": "looping",
    "stalled": "stalled",
    "empty": "empty",
    "garbled": "not language",
    "senseless": "beside the point",
}
TONES = ("bad", "aside", "faint", "violet", "teal")
NAMES = RATES | {
    "jaccard": "looping, by the Jaccard rule",
    "truncated": "context truncated",
    "first_loop_turn": "turn of the first loop",
    "reply_words": "words in a reply",
    "sense": "sense, from 0 to 1",
}
UNSHOWN = {"loop", "jaccard"}  # a loop has a flag for its kind too
PLAIN_NUMBERS = {"first_loop_turn": "{:.1f}".format, "reply_words": "{:.1f}".format, "sense": "{:.2f}".format}


@dataclass(frozen=True)
class Tested:
    """One battery's result, as its file has it."""

    name: str
    saved: Json

    def plays(self, episode: str) -> list[Json]:
        return [one for one in self.saved["transcripts"] if one["episode"] == episode]

    def rate(self, episode: str, flag: str) -> float | None:
        """None where there is nothing to go by: a reply that is empty or missing does not loop, or stall."""
        replies = [turn for one in self.plays(episode) for turn in one["turns"]]
        if flag == "senseless":
            replies = [turn for turn in replies if turn.get("sense") is not None]
        measured = any(flag == "empty" or "empty" not in turn["flags"] for turn in replies)
        return sum(flag in turn["flags"] for turn in replies) / len(replies) if measured else None


def batteries(evidence: Evidence) -> Iterator[Section]:
    results = [
        r for r in evidence.results("battery") if "played" in r.facts or (r.folder / "battery.json").exists()
    ]
    tests = [
        Tested(r.name, r.facts.get("played") or json.loads((r.folder / "battery.json").read_bytes()))
        for r in results
        if not (evidence.run.recipe == "cure" and r.name.startswith("after-"))  # of an earlier round
    ]
    if not tests:
        return
    names = list(dict.fromkeys(episode["name"] for test in tests for episode in test.saved["episodes"]))
    names.sort(key=lambda name: [-_badness(test, name) for test in reversed(tests)])
    charted = names[:MOST_EPISODES]
    yield Section(
        f"Battery: {' and '.join(test.name for test in tests) if tests[1:] else tests[0].saved['verdict']}",
        " ".join(f"{test.name}: " * (len(tests) > 1) + _conditions(test) for test in tests)
        + " The worst come first. Marked words repeat what was said before.",
        Chart("bars", charted, _series(tests, charted), "share of replies", shares=True, absent="no reply"),
        {name: shown for name in names if (shown := _transcripts(tests, name))},
        tables=[table for table in _tables(tests, names) if table.rows],
        steps=tuple(result.label for result in results),
        replaces=(Known.EPISODES, Known.REPLIES, Known.VERDICT, STOCK_PHRASES),
        wide=True,
    )


def _badness(test: Tested, episode: str) -> float:
    return inf if test.rate(episode, "loop") is None else sum(test.rate(episode, flag) or 0 for flag in RATES)


def _conditions(test: Tested) -> str:
    settings, finished = test.saved["settings"], sum(not one["fault"] for one in test.saved["transcripts"])
    planned = len(test.saved["episodes"]) * settings["repeats"]
    played = f"{clip(settings['model'], 120)} finished {finished:,} of {planned:,} conversations"
    return f"{played}, and the verdict is {test.saved['verdict']}."


def _series(tests: list[Tested], names: list[str]) -> list[Series]:
    """A test's loops, and any other fault that it has. For several, the loops alone."""
    if tests[1:]:
        return [
            Series(f"{test.name}: looping", [test.rate(name, "loop") for name in names], tone)
            for test, tone in zip(tests, cycle(PALETTE))
        ]
    series = [
        Series(label, [tests[0].rate(name, flag) for name in names], tone)
        for (flag, label), tone in zip(RATES.items(), TONES, strict=True)
    ]
    return [series[0], *(one for one in series[1:] if any(one.values))]


def _tables(tests: list[Tested], names: list[str]) -> Iterator[Table]:
    def each(test: Tested, row: Json) -> Json:
        return {"result": test.name} | row if tests[1:] else row

    looped = {kind for test in tests for kind, one in test.saved["loop_kinds"].items() if one["value"]}
    measures: dict[str, Json] = defaultdict(dict)
    for test in tests:
        kinds = {f"loop: {kind}": one for kind, one in test.saved["loop_kinds"].items() if kind in looped}
        for name, estimate in ({"loop": {}} | kinds | test.saved["rates"]).items():
            measures[_named(name)][test.name if tests[1:] else "value"] = _interval(name, estimate)
    yield Table(
        "Replies, with 95% intervals",
        [{"measure": name} | row for name, row in measures.items() if any(row.values())],
    )
    episodes = [
        each(test, {"episode": name, "finished": sum(not one["fault"] for one in test.plays(name))})
        | {f"{label} rate": test.rate(name, flag) for flag, label in RATES.items()}
        for name in names
        for test in tests
    ]
    yield Table(Known.EPISODES, episodes)
    yield Table(
        STOCK_PHRASES,
        [each(test, one) for test in tests for one in test.saved["stock_phrases"] if passes(one)],
    )
    yield Table("Sampling", [each(test, _sampling(test.saved)) for test in tests])


def _sampling(saved: Json) -> Json:
    unsent = {name for one in saved["transcripts"] for name in one["unsent"]}
    return {
        name: "not sent" if name in unsent else value for name, value in saved["settings"]["sampling"].items()
    }


def _named(name: str) -> str:
    return NAMES.get(name, name.replace("_", " "))


def _interval(name: str, estimate: Json) -> str:
    show = PLAIN_NUMBERS.get(name, percent)
    value, low, high = (estimate[key] for key in ("value", "low", "high"))
    return (
        ""
        if value is None
        else show(value) + ("" if low is None else f" ({show(max(low, 0))} to {show(high)})")
    )


def _transcripts(tests: list[Tested], name: str) -> list[Exhibit]:
    plays = [{one["repeat"]: one for one in test.plays(name)} for test in tests]
    repeats = sorted({repeat for played in plays for repeat in played})
    repeats.sort(key=lambda repeat: [-_faulty(played.get(repeat)) for played in reversed(plays)])
    return [_abreast(tests, name, repeat, [played.get(repeat) for played in plays]) for repeat in repeats]


def _faulty(transcript: Json | None) -> int:
    """How many of its replies have a fault."""
    return (
        sum(not RATES.keys().isdisjoint(turn["flags"]) for turn in transcript["turns"]) if transcript else 0
    )


def _abreast(tests: list[Tested], name: str, repeat: int, plays: list[Json | None]) -> Exhibit:
    """One time through an episode, with a column for each test. What they were all told spans them all."""
    columns = []
    for test, play in zip(tests, plays, strict=True):
        episode: Json = next((one for one in test.saved["episodes"] if one["name"] == name), {})
        opening = [
            (role, episode.get(field)) for role, field in (("system", "system"), ("assistant", "greeting"))
        ]
        messages = [Message(role=role, content=text) for role, text in opening if text]
        for turn in play["turns"] if play else ():
            messages += [
                Message(role="user", content=turn["user"]),
                Message(role="assistant", content=turn["reply"]),
            ]
        if messages and not passes({"messages": messages}):
            return WITHHELD
        columns.append(_speeches(messages, play, f"{test.name} · " * (len(tests) > 1)))
    speeches: list[Quoted] = []
    for line in zip_longest(*columns, fillvalue=Quoted("", [], "gap")):
        is_shared = line[0].kind in ("system", "user") and all(one == line[0] for one in line)
        speeches += [Quoted(line[0].label, line[0].parts, f"{line[0].kind} across")] if is_shared else line
    counts = [f"{_faulty(play)} of {len(play['turns'])}" if play else "not played" for play in plays]
    return Exhibit(
        f"{name}, repeat {repeat + 1}", f"faulty replies: {' → '.join(counts)}", speeches, len(tests)
    )


def _speeches(messages: list[Message], play: Json | None, prefix: str) -> list[Quoted]:
    turns = play["turns"] if play else []
    first, passages = len(messages) - 2 * len(turns), [Passage(message["content"]) for message in messages]
    speeches = [Quoted(message["role"], [(message["content"], "")], message["role"]) for message in messages]
    for number, turn in enumerate(turns):
        at, flags = first + 2 * number + 1, turn["flags"]
        loop = turn.get("loop") or {}  # which a result of the first release does not have
        spans = [*loop.get("spans", ()), *repeated_spans(passages[at], passages[first + 1 : at : 2])]
        told = ", ".join(_named(flag) for flag in flags if flag not in UNSHOWN)
        kind = "assistant" if RATES.keys().isdisjoint(flags) else "loop"
        label = f"{prefix}reply {number + 1}{': ' * bool(told)}{told}"
        label += f" · like reply {loop['earlier']}" if loop.get("kind") in ("paraphrase", "shape") else ""
        speeches[at] = Quoted(label, parts_of(cut(turn["reply"], spans)), kind)
    if play and play["fault"]:
        speeches.append(Quoted("", [(f"It ended here: {play['fault'].replace('_', ' ')}.", "")], "withheld"))
    return speeches
