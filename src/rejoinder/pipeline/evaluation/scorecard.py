"""Score a battery's record, for the file and for the reader."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from rejoinder.formats.jsonl import SURROGATE
from rejoinder.measures.intervals import Interval
from rejoinder.measures.repetition.detector import DEFAULT_KINDS
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.pipeline.evaluation.phrases import stock_phrases
from rejoinder.pipeline.evaluation.played import FORMAT, Played
from rejoinder.pipeline.evaluation.rates import (
    RATES,
    Measured,
    by_episode,
    first_loops,
    lengths,
    rate,
    senses,
    shares,
    summarize,
)
from rejoinder.pipeline.evaluation.verdict import decide
from rejoinder.rows.notes import Fact, Finding, Known, Note, Table
from rejoinder.rows.records import Json


class Scorecard:
    def __init__(self, record: Played, max_loop_rate: float, sense: SenseModel | None) -> None:
        self._record, self._limit, self._marks = record, max_loop_rate, record.measured(sense)
        self._sensed = sense is not None
        self.verdict, self.reasons = decide(self._marks, list(record.doubts()), max_loop_rate)
        self._rates = summarize(self._marks)
        self._kinds = {kind: rate(self._marks, kind) for kind in DEFAULT_KINDS}
        self._kinds |= {} if sense else {"paraphrase": Interval()}
        self._phrases = [phrase.model_dump() for phrase in stock_phrases(record.transcripts, record.episodes)]

    def as_json(self) -> str:
        saved = self._record.model_dump()
        marks = {(mark.episode, mark.repeat, mark.turn): mark for mark in self._marks}
        for transcript in saved["transcripts"]:
            for number, turn in enumerate(transcript["turns"], 1):
                turn |= _of_a_reply(marks[transcript["episode"], transcript["repeat"], number])
        whole = {
            "format": FORMAT,
            "verdict": self.verdict,
            "reasons": [reason.problem for reason in self.reasons],
            "max_loop_rate": self._limit,
            "rates": {name: estimate.model_dump() for name, estimate in self._rates.items()},
            "loop_kinds": {name: estimate.model_dump() for name, estimate in self._kinds.items()},
            "by_episode": self._episodes(),
            "stock_phrases": self._phrases,
        }
        return SURROGATE.sub("\ufffd", json.dumps(whole | saved, indent=1, ensure_ascii=False)) + "\n"

    def notes(self) -> Iterator[Note]:
        record, rates = self._record, self._rates
        yield Table(Known.EPISODES, self._episodes())
        yield Table("Stock phrases (they do not decide the verdict)", self._phrases)
        lines = [_line(label, rates[name], ".1%") for name, label in RATES.items()]
        lines[1:1] = [
            _line(f"loops: {kind}", share, ".1%") for kind, share in self._kinds.items() if share.value
        ]
        lines.append(_line("sense, from 0 to 1", rates["sense"], ".2f"))
        lines.append(_line("turn of the first loop, if any", rates["first_loop_turn"], ".1f"))
        yield Table(Known.REPLIES, [*lines, _line("words in a reply", rates["reply_words"], ".1f")])
        sampling = {k: v for k, v in asdict(record.settings.sampling).items() if k not in record.unsent}
        model = record.answered_by or record.settings.model
        yield Table(
            Known.VERDICT,
            [{"verdict": self.verdict, "model": model, "repeats": record.settings.repeats} | sampling],
        )
        yield Fact(
            "behaviour",
            {
                "loop_rate": rates["loop"].value,
                "reply_words": rates["reply_words"].value,
                "sense": rates["sense"].value,
                "stock_phrases": [phrase["phrase"] for phrase in self._phrases],
                "verdict": self.verdict,
            },
        )
        yield from self._cautions()

    def _cautions(self) -> Iterator[Finding]:
        record = self._record
        spoken = [mark for mark in self._marks if "empty" not in mark.flags]
        if self._sensed and (unread := sum(mark.sense is None for mark in spoken)) > len(spoken) / 2:
            yield Finding(
                f"Sense was not measured in {unread:,} of {len(spoken):,} replies, which are not in English.",
                "Read some transcripts, since fluent nonsense would go unnoticed.",
            )
        if record.unsent:
            yield Finding(
                f"The server does not take {' or '.join(record.unsent)}, so its own setting applied.",
                "Compare this result only with others from the same kind of server.",
            )
        if any(turn.prompt_tokens is None for one in record.transcripts for turn in one.turns):
            yield Finding(
                "The server does not count tokens, so a truncated context would go unnoticed.",
                "Check that its context holds a whole episode.",
            )

    def _episodes(self) -> list[Json]:
        columns = {name: shares(self._marks, name) for name in ("loop", "jaccard", "stalled")}
        columns["first_loop_turn"] = by_episode(first_loops(self._marks), lambda mark: mark.turn)
        columns["reply_words"] = lengths(self._marks)
        columns["sense"] = senses(self._marks)
        return [
            {"episode": episode.name, "bait": episode.bait}
            | {name: _rounded(column.get(episode.name)) for name, column in columns.items()}
            for episode in self._record.episodes
        ]


def _of_a_reply(mark: Measured) -> Json:
    """A loop's `earlier` counts replies as `turn` does, so that a greeting is 0."""
    found: Json = {"flags": sorted(mark.flags), "sense": mark.sense}
    if hit := mark.hit:
        found["loop"] = {
            "kind": hit.kind,
            "severity": hit.severity,
            "earlier": mark.turn - (hit.turn - hit.earlier) // 2,
            "spans": hit.spans,
            "earlier_spans": hit.earlier_spans,
        }
    return found


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)


def _interval(estimate: Interval, style: str) -> str:
    return "unknown" if estimate.low is None else f"{estimate.low:{style}} to {estimate.high:{style}}"


def _line(label: str, estimate: Interval, style: str) -> Json:
    value = None if estimate.value is None else format(estimate.value, style)
    return {"measure": label, "value": value, "95% interval": value and _interval(estimate, style)}
