"""Results of the repetition battery, side by side: their rates, and every transcript, the worst first."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from rejoinder.measures.repetition.detector import find_loops
from rejoinder.measures.screening.screen import passes
from rejoinder.pages.marking import cut, repeated_spans
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip, parts_of
from rejoinder.pages.report.parts import PALETTE, Chart, Exhibit, Quoted, Section, Series, percent
from rejoinder.rows.notes import Known, Table
from rejoinder.rows.records import Json, Message
from rejoinder.text.passage import Passage

MOST_EPISODES = 60  # in the chart
STOCK_PHRASES = "Stock phrases (they do not decide the verdict)"
RATES = {"loop": "looping", "stalled": "stalled", "empty": "empty", "garbled": "not language"}
FLAGS = {"garbled": "not language", "cut_off": "cut off", "truncated": "context truncated"}
MEASURES = RATES | {"jaccard": "looping, by the Jaccard rule", "first_loop_turn": "turn of the first loop"}
UNSHOWN = {"loop", "jaccard"}  # a loop has a flag for its kind too
PLAIN_NUMBERS = ("first_loop_turn", "reply_words")


@dataclass(frozen=True)
class Tested:
    """One battery's result, as its file has it."""

    name: str
    saved: Json

    def plays(self, episode: str) -> list[Json]:
        return [one for one in self.saved["transcripts"] if one["episode"] == episode]

    def rate(self, episode: str, flag: str) -> float | None:
        """None where there is nothing to go by: a reply that is empty or missing does not loop, or stall."""
        replies = [turn["flags"] for one in self.plays(episode) for turn in one["turns"]]
        measured = replies if flag == "empty" else [flags for flags in replies if "empty" not in flags]
        return sum(flag in flags for flags in replies) / len(replies) if measured else None


def batteries(evidence: Evidence) -> Iterator[Section]:
    results = [
        r for r in evidence.results("battery") if "played" in r.facts or (r.folder / "battery.json").exists()
    ]
    tests = [
        Tested(r.name, r.facts.get("played") or json.loads((r.folder / "battery.json").read_bytes()))
        for r in results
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
    rates = [test.rate(episode, flag) for flag in RATES]
    return sum(1 if rate is None else rate for rate in rates)


def _conditions(test: Tested) -> str:
    settings, finished = test.saved["settings"], sum(not one["fault"] for one in test.saved["transcripts"])
    planned = len(test.saved["episodes"]) * settings["repeats"]
    played = f"{clip(settings['model'], 120)} finished {finished:,} of {planned:,} conversations"
    return f"{played}, and the verdict is {test.saved['verdict']}."


def _series(tests: list[Tested], names: list[str]) -> list[Series]:
    """Each test's loops, and any other fault that it has. Among several, stalls are left to the table."""
    series = []
    for n, test in enumerate(tests):
        for (flag, label), tone in zip(RATES.items(), ("bad", "aside", "faint", "violet"), strict=True):
            rates = [test.rate(name, flag) for name in names]
            if flag == "loop" or (any(rates) and not (tests[1:] and flag == "stalled")):
                tone = PALETTE[n % len(PALETTE)] if tests[1:] and flag == "loop" else tone
                series.append(Series(f"{test.name}: {label}" if tests[1:] else label, rates, tone))
    return series


def _tables(tests: list[Tested], names: list[str]) -> Iterator[Table]:
    def each(test: Tested, row: Json) -> Json:
        return {"result": test.name} | row if tests[1:] else row

    looped = {kind for test in tests for kind, one in test.saved["loop_kinds"].items() if one["value"]}
    measures: dict[str, Json] = defaultdict(dict)
    for test in tests:
        kinds = {f"loop: {kind}": one for kind, one in test.saved["loop_kinds"].items() if kind in looped}
        for name, estimate in ({"loop": {}} | kinds | test.saved["rates"]).items():
            measure = MEASURES.get(name, name.replace("_", " "))
            measures[measure][test.name if tests[1:] else "value"] = _interval(name, estimate)
    yield Table("Replies, with 95% intervals", [{"measure": name} | row for name, row in measures.items()])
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


def _interval(name: str, estimate: Json) -> str:
    show = "{:.1f}".format if name in PLAIN_NUMBERS else percent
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
    hits = {hit.turn: hit.spans for hit in find_loops(messages)}
    speeches = [Quoted(message["role"], [(message["content"], "")], message["role"]) for message in messages]
    for number, turn in enumerate(turns):
        at, flags = first + 2 * number + 1, turn["flags"]
        spans = [*hits.get(at, ()), *repeated_spans(passages[at], passages[first + 1 : at : 2])]
        told = ", ".join(FLAGS.get(flag, flag.replace("_", " ")) for flag in flags if flag not in UNSHOWN)
        kind = "assistant" if RATES.keys().isdisjoint(flags) else "loop"
        label = f"{prefix}reply {number + 1}{': ' * bool(told)}{told}"
        speeches[at] = Quoted(label, parts_of(cut(turn["reply"], spans)), kind)
    if play and play["fault"]:
        speeches.append(Quoted("", [(f"It ended here: {play['fault'].replace('_', ' ')}.", "")], "withheld"))
    return speeches
