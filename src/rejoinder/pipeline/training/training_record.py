"""training.json: what a checkpoint learnt from, and how well. It holds no times and no paths."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rejoinder.errors import RejoinderError
from rejoinder.formats.versions import check_version
from rejoinder.pipeline.training.plan import METHODS
from rejoinder.rows.notes import Finding
from rejoinder.rows.records import Json

FILE, VERSION = "training.json", 1
FEWEST_STEPS = 100


class Loss(BaseModel):
    """One example's loss, summed over `weight` tokens. A preference pair weighs 1."""

    row: str
    source: str
    total: float
    weight: int


def mean_loss(losses: Iterable[Loss]) -> float:
    totals, weights = zip(*((loss.total, loss.weight) for loss in losses), strict=True)
    return float(round(sum(totals) / sum(weights), 5))


class Point(BaseModel):
    step: int
    train: float | None  # the mean since the last point
    val: float


class Fingerprints(BaseModel):
    base: str | None
    data: str
    validation: str  # the rows
    scored: str  # the tokens that were cut from them
    tokenizer: str


class TrainingRecord(BaseModel):
    version: int = VERSION
    settings: dict[str, Any]
    objective: str
    fingerprints: Fingerprints
    parameters: int
    tokens: int
    curve: list[Point]
    kept_step: int
    train_loss: float  # of the kept weights, on a sample of the training rows
    losses: list[Loss]  # of the kept weights, on the validation rows

    @property
    def best(self) -> Point:
        return min(self.curve[1:], key=lambda point: point.val)

    @property
    def val_loss(self) -> float:
        return mean_loss(self.losses)

    def summary(self) -> Json:
        return {
            "method": self.settings["method"],
            "parameters": self.parameters,
            "tokens": self.tokens,
            "steps": self.curve[-1].step,
            "start_loss": self.curve[0].val,
            "best_loss": self.best.val,
            "best_step": self.best.step,
            "train_loss": self.train_loss,
            "gap": round(self.val_loss - self.train_loss, 5),
        }

    def findings(self) -> Iterator[Finding]:
        start, best, last = self.curve[0], self.best, self.curve[-1]
        if best.val >= start.val:
            yield Finding(
                f"Validation loss never fell below the {start.val:.3f} at which it started.",
                "Lower `learning_rate`, or see whether the validation rows resemble the training rows.",
            )
        elif best.step <= last.step / 2:
            yield Finding(
                f"Validation loss was lowest at step {best.step} of {last.step}, and rose after that.",
                "The rest of the run learnt the rows by heart. Use fewer `epochs`, or more data.",
            )
        elif METHODS[self.settings["method"]].packed and last.step < FEWEST_STEPS:
            yield Finding(
                f"{self.tokens:,} tokens made only {last.step} steps.",
                "Too few tokens hurt more than a poor mix does. Raise `tokens`, or add text.",
            )

    def chart(self, name: str) -> Json:
        return {
            "name": name,
            "points": [point.model_dump() for point in self.curve],
            "best_step": self.best.step,
        }

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "TrainingRecord":
        if not (folder / FILE).is_file():
            inside = [str(path.parent) for path in sorted(folder.glob(f"*/{FILE}"))]
            hint = f"Try {' or '.join(inside)}." if inside else "Give a folder that `rejoinder train` wrote."
            raise RejoinderError(f"{folder} is not a training run: it holds no {FILE}. {hint}")
        try:
            saved = json.loads((folder / FILE).read_bytes())
            check_version(folder / FILE, saved["version"], VERSION)
            return cls.model_validate(saved)
        except (ValueError, LookupError, TypeError):
            raise RejoinderError(
                f"{folder / FILE} is damaged. Run `rejoinder train` again to restore it."
            ) from None
