"""What each round came to, and which round's model to hand over."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rejoinder.engine.result import Result
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.evaluation.battery_comparison import MUCH_SHORTER, compare_batteries
from rejoinder.pipeline.evaluation.rates import RATES
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Json

WORDS = "words in a reply"


@dataclass(frozen=True)
class Standing:
    """A model's battery, beside the original's. The original is round 0."""

    number: int
    pairs: int
    saved: Json
    changes: list[Json]

    @classmethod
    def of(cls, number: int, pairs: int, before: Result, after: Result, sensing: Sensing) -> "Standing":
        notes = compare_batteries(_file(before), _file(after), sensing) if number else []
        changes = [line for note in notes if isinstance(note, Table) for line in note.rows]
        return cls(number, pairs, json.loads(_file(after).read_bytes()), changes)

    @property
    def passes(self) -> bool:
        return bool(self.saved["verdict"] == "pass")

    @property
    def loop_rate(self) -> float:
        return float(self.saved["rates"]["loop"]["value"] or 0)

    @property
    def harms(self) -> list[str]:
        """The ways in which it is worse than the original."""
        return [
            f"{line['measure']} went from {line['before']:.3g} to {line['after']:.3g}"
            for line in self.changes
            if _is_harm(line)
        ]

    def row(self) -> Json:
        names = {"loops": "loop", "sense": "sense", "words": "reply_words"}
        rates = {name: self.saved["rates"][key]["value"] for name, key in names.items()}
        judged = {"battery": self.saved["verdict"], "worse": "yes" if self.harms else None}
        return {"round": self.number, "pairs": self.pairs or None} | rates | judged


def best_of(standings: Sequence[Standing]) -> Standing:
    """Of the trained models. The original, if there is none."""
    ranked = sorted(standings[1:], key=lambda one: (bool(one.harms), not one.passes, one.loop_rate))
    return (ranked or standings)[0]


def account(standings: Sequence[Standing], kept: Standing) -> Iterator[Note]:
    yield Table("Rounds", [one.row() | {"kept": "yes" if one is kept else None} for one in standings])
    yield Table("After against before, with 95% intervals over episodes", kept.changes)
    if kept.harms:
        yield Finding(
            f"The model in model/ is worse than the original: {'; '.join(kept.harms)}.",
            "Keep the original. Try a lower --learning-rate, or a stronger model as the rewriter.",
            fails=True,
        )
    elif not kept.number and kept.passes:
        yield Finding(
            "The model passes the battery as it is, so nothing was trained.",
            "If it loops for you, give the --temperature and the --card that you use.",
        )
    elif not kept.number:
        yield Finding(
            "Fewer than two chats gave a pair, so nothing was trained.",
            "dropped.jsonl says why. Try more --episodes, or a stronger model as the rewriter.",
            fails=True,
        )
    elif not kept.passes:
        yield Finding(
            f"The new model does not pass the battery. {' '.join(kept.saved['reasons'])}",
            "More --rounds carry on from here. If replies were cut off, raise --max-tokens instead.",
        )


def _is_harm(line: Json) -> bool:
    """Any rise in loops counts, even within noise. Replies that run longer are no harm."""
    if line["measure"] == WORDS:
        return bool(line["after"] < MUCH_SHORTER * line["before"])
    if line["measure"] == RATES["loop"]:
        return bool(line["after"] > line["before"])
    return bool(line["verdict"] == "worse" and line["measure"] != RATES["cut_off"])


def _file(battery: Result) -> Path:
    return battery.folder / "battery.json"
