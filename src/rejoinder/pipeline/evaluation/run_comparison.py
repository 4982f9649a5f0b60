"""Whether one training run is better than another, or only differs by chance."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from rejoinder.errors import RejoinderError
from rejoinder.measures.intervals import t_value
from rejoinder.pipeline.training.training_record import Loss, TrainingRecord
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Json

FEWEST_UNITS = 5
ONE_SEED = Finding(
    "Each interval covers the choice of validation rows, but not the luck of the seed.",
    "To measure that too, give `rejoinder sweep` two seeds or more.",
)


@dataclass(frozen=True)
class Difference:
    """With half the width of its 95% interval, or None if there is too little to tell that from."""

    value: float
    margin: float | None

    def row(self, lower: str = "better", higher: str = "worse") -> Json:
        value, margin = self.value, self.margin
        if margin is None:
            return {"difference": value, "low": None, "high": None, "verdict": "unknown"}
        verdict = "within noise" if abs(value) <= margin else lower if value < 0 else higher
        return {"difference": value, "low": value - margin, "high": value + margin, "verdict": verdict}


def compare_runs(folders: Sequence[Path]) -> list[Note]:
    """Each checkpoint's validation loss against the first one's, on the same passages."""
    # Named from the folder that holds them all, since a table cuts long paths off before they differ.
    around = os.path.commonpath([os.path.abspath(folder) for folder in folders])
    records = {os.path.relpath(folder, around): TrainingRecord.read(folder) for folder in folders}
    if len(records) < 2:
        raise RejoinderError("Give two different training runs, or more.")
    check_comparable(records)
    (first, baseline), *others = records.items()
    unit, keys = units_of(baseline.losses)
    differences = [{"run": name, **loss_difference([baseline], [record]).row()} for name, record in others]
    return [
        Table("Runs", [{"run": name, **record.summary()} for name, record in records.items()]),
        Table(
            f"Validation loss against {first}, with 95% intervals over {len(set(keys))} {unit}", differences
        ),
        ONE_SEED,
    ]


def check_comparable(records: Mapping[str, TrainingRecord]) -> None:
    (first, baseline), *others = records.items()
    for name, record in others:
        if differences := _differences(baseline, record):
            raise RejoinderError(
                f"The losses of {first} and {name} cannot be ranked: they differ in "
                f"{' and in '.join(differences)}. "
                "Train both from one tokenizer with the same `val`, or compare their batteries."
            )


def loss_difference(
    before: Sequence[TrainingRecord], after: Sequence[TrainingRecord], seed_margin: float = 0
) -> Difference:
    """Paired by passage, and averaged over each side's seeds. Passages of one book count as one witness."""
    losses = before[0].losses
    changes: dict[str, float] = defaultdict(float)
    weights: dict[str, int] = defaultdict(int)
    for n, unit in enumerate(units_of(losses)[1]):
        changes[unit] += fmean(r.losses[n].total for r in after) - fmean(r.losses[n].total for r in before)
        weights[unit] += losses[n].weight
    count, weight = len(weights), sum(weights.values())
    value = sum(changes.values()) / weight
    if count < 2:
        return Difference(value, None)
    squares = sum((changes[unit] - value * weights[unit]) ** 2 for unit in weights)
    error = math.sqrt(squares * count / (count - 1)) / weight
    return Difference(value, math.hypot(t_value(count - 1) * error, seed_margin))


def seed_margin(variants: Sequence[Sequence[float]]) -> float | None:
    """How far two variants' means may differ by the luck of their seeds, which is pooled over them all."""
    if not (freedom := sum(len(values) - 1 for values in variants)):
        return None
    squares = sum((value - fmean(values)) ** 2 for values in variants for value in values)
    return t_value(freedom) * math.sqrt(squares / freedom * 2 / min(map(len, variants)))


def units_of(losses: Sequence[Loss]) -> tuple[str, list[str]]:
    """The largest unit of which there are enough for an interval, and the one that each loss belongs to."""
    kinds = {"sources": [loss.source for loss in losses], "rows": [loss.row for loss in losses]}
    enough = ((unit, keys) for unit, keys in kinds.items() if len(set(keys)) >= FEWEST_UNITS)
    return next(enough, ("passages", [str(n) for n in range(len(losses))]))


def _differences(first: TrainingRecord, second: TrainingRecord) -> list[str]:
    def differing(aspects: Mapping[str, Callable[[TrainingRecord], object]]) -> list[str]:
        return [
            f"{name} ({of(first)} and {of(second)})"
            for name, of in aspects.items()
            if of(first) != of(second)
        ]

    causes = differing(
        {
            "validation set": lambda record: record.fingerprints.validation[:12],
            "tokenizer or chat template": lambda record: record.fingerprints.tokenizer[:12],
            "kind of loss": lambda record: record.objective,
        }
    )
    if causes or first.fingerprints.scored == second.fingerprints.scored:
        return causes
    settings = {"context": lambda r: r.settings["context"], "val_tokens": lambda r: r.settings["val_tokens"]}
    return differing(settings) or ["the validation tokens that were scored"]
