"""The libraries' trainers, set to take our examples, report our losses and resume after a kill."""

import json
import math
import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from rejoinder.errors import RejoinderError
from rejoinder.pipeline.training.examples import Example
from rejoinder.pipeline.training.losses import Scorer, collate, summed_losses
from rejoinder.pipeline.training.training_record import Point, mean_loss


class _Validating(Trainer):
    """The stock figure is a mean of batch means, which changes with the batch size. This one does not."""

    scorer: Scorer

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        metrics = {"eval_loss": mean_loss(self.scorer())}
        if not math.isfinite(metrics["eval_loss"]):
            raise RejoinderError(
                f"Training diverged by step {self.state.global_step}. Lower `learning_rate`."
            )
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics


class _NextToken(_Validating):
    """TRL's SFTTrainer learns the same, but takes 1.4 to 2.2 times as long on a CPU."""

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        return summed_losses(model, **inputs).sum() / num_items_in_batch


def with_adapters(model: Any, rank: int) -> Any:
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    return get_peft_model(model, config)


def _on_one_gpu(config: Any) -> Any:
    """Left alone, a trainer copies the model to every GPU at each step, which neither loss here allows."""
    config._n_gpu = min(1, config.n_gpu)
    return config


def next_token_trainer(model: Any, order: Sequence[Example], arguments: dict[str, Any]) -> Any:
    trainer = _NextToken(
        model,
        _on_one_gpu(TrainingArguments(**arguments)),
        collate,
        train_dataset=order,
        eval_dataset=order[:1],
    )
    trainer.model_accepts_loss_kwargs = True  # so that every token in a step weighs the same
    return trainer


def preference_trainer(
    model: Any, tokenizer: Any, order: Sequence[Example], arguments: dict[str, Any]
) -> Any:
    from datasets import Dataset
    from trl.trainer.dpo_config import DPOConfig
    from trl.trainer.dpo_trainer import DPOTrainer

    class Preferring(_Validating, DPOTrainer):
        def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
            return dataset  # it was rendered as for chat and the battery

    pairs = Dataset.from_list(
        [
            {
                "prompt_ids": e.ids[~e.mask],
                "chosen_ids": e.ids[e.mask],
                "rejected_ids": e.rejected.ids[e.rejected.mask],
            }
            for e in order
            if e.rejected
        ]
    )
    config = _on_one_gpu(DPOConfig(**arguments, max_length=None))
    # TRL would load the reference again, spread over every GPU. With adapters it just switches them off.
    reference = None if hasattr(model, "peft_config") else deepcopy(model)
    return Preferring(
        model, reference, args=config, train_dataset=pairs, eval_dataset=pairs, processing_class=tokenizer
    )


class _Progress(TrainerCallback):
    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)
        control.should_log |= state.global_step == state.max_steps

    def on_evaluate(self, args: Any, state: Any, control: Any, **told: Any) -> None:
        self.bar.set_postfix(val=f"{told['metrics']['eval_loss']:.3f}", refresh=False)


def fit(trainer: Any, scorer: Scorer, bar: Any) -> list[Point]:
    """Train, from the last saved state if there is one, and return the curve."""
    trainer.scorer = scorer
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Progress(bar))
    try:
        trainer.train(resume_from_checkpoint=_last_whole_state(Path(trainer.args.output_dir)))
    except torch.OutOfMemoryError:
        raise RejoinderError("The GPU is out of memory. Try `lora`, or a lower `context`.") from None
    history = trainer.state.log_history
    train = {entry["step"]: round(entry["loss"], 5) for entry in history if "loss" in entry}
    val = {entry["step"]: entry["eval_loss"] for entry in history if "eval_loss" in entry}
    return [Point(step=step, train=train.get(step), val=loss) for step, loss in val.items()]


def _last_whole_state(scratch: Path) -> str | None:
    """The trainer writes trainer_state.json last, so a state without a whole one was cut short."""
    for folder in sorted(scratch.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())
            return str(folder)
        except (OSError, ValueError):
            shutil.rmtree(folder)
    return None
