"""The library's trainer, set to take our examples and losses, and to resume after a kill."""

import json
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.training.examples import Example
from rejoinder.pipeline.training.losses import NextToken, Scorer
from rejoinder.pipeline.training.training_record import Point, mean_loss


class _OneGpuEach(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """Left alone, a process copies the model to every GPU at each step, which no loss here allows."""
        return min(1, int(super().n_gpu))


class _Fitting(Trainer):
    """TRL's trainers would tokenise the rows again, and otherwise than chat and the battery do."""

    scorer: Scorer

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        return self.scorer.objective.losses(model, inputs["examples"]) @ inputs["scales"]

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        """The stock figure is a mean of batch means, which changes with the batch size. This one does not."""
        metrics = {"eval_loss": mean_loss(self.scorer())}
        if not math.isfinite(metrics["eval_loss"]):
            raise RejoinderError(
                f"Training diverged by step {self.state.global_step}. Lower `learning_rate`."
            )
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics


class _Progress(TrainerCallback):
    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)
        control.should_log |= state.global_step == state.max_steps

    def on_evaluate(self, args: Any, state: Any, control: Any, **told: Any) -> None:
        self.bar.set_postfix(val=f"{told['metrics']['eval_loss']:.3f}", refresh=False)


def fit(scorer: Scorer, order: Sequence[Example], arguments: dict[str, Any], bar: Any) -> list[Point]:
    """Train the scorer's model, from the last saved state if there is one, and return the curve."""
    settings = _OneGpuEach(**arguments)
    scaled: Any = list(_scaled(order, scorer.objective, settings))
    trainer = _Fitting(scorer.model, settings, _collate, train_dataset=scaled, eval_dataset=scaled[:1])
    trainer.scorer = scorer
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Progress(bar))
    with settings.main_process_first():
        state = _last_whole_state(Path(arguments["output_dir"]))
    try:
        trainer.train(resume_from_checkpoint=state)
    except torch.OutOfMemoryError:
        raise RejoinderError("The GPU is out of memory. Try `lora`, `qlora`, or a lower `context`.") from None
    history = trainer.state.log_history
    train = {entry["step"]: round(entry["loss"], 5) for entry in history if "loss" in entry}
    val = {entry["step"]: entry["eval_loss"] for entry in history if "eval_loss" in entry}
    return [Point(step=step, train=train.get(step), val=loss) for step, loss in val.items()]


def _scaled(order: Sequence[Example], objective: NextToken, settings: Any) -> Iterator[tuple[Example, float]]:
    """The trainer takes the mean of a step's passes. These scales make every token in it weigh the same."""
    at_once = settings.per_device_train_batch_size
    size = at_once * settings.gradient_accumulation_steps * settings.world_size
    for step in (order[start : start + size] for start in range(0, len(order), size)):
        scale = math.ceil(len(step) / at_once) / sum(map(objective.weight, step))
        yield from ((example, scale) for example in step)


def _collate(items: Sequence[tuple[Example, float]]) -> dict[str, Any]:
    examples, scales = zip(*items, strict=True)
    return {"examples": examples, "scales": torch.tensor(scales)}


def _last_whole_state(scratch: Path) -> str | None:
    """The trainer writes trainer_state.json last, so a state without a whole one was cut short."""
    for folder in sorted(scratch.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())
            return str(folder)
        except (OSError, ValueError):
            shutil.rmtree(folder)
    return None
