"""LoRA: add an adapter, save it, and merge it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file

from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.preference_recipe import SCALE
from rejoinder.models.pretrained import load_model
from rejoinder.pipeline.training.losses import Forward

WEIGHTS = "adapter_model.safetensors"


def with_adapter(model: Any, rank: int) -> Any:
    config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=SCALE * rank, target_modules="all-linear")
    return get_peft_model(model, config)


def without_adapter(learner: Any) -> Forward:
    """The model as it was, at no cost in memory."""

    def forward(**inputs: Any) -> Any:
        with learner.disable_adapter():
            return learner(**inputs)

    return forward


def save_adapter(learner: Any, base: str, folder: Path) -> None:
    for config in learner.peft_config.values():
        config.base_model_name_or_path = Checkpoint(base).label
        config.target_modules = sorted(config.target_modules)
    learner.save_pretrained(folder, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # a blank form, with this machine's paths


def merged(base: str, adapter: Path, bf16: bool) -> Any:
    """The base is read afresh, since the one that was trained on may have been rounded or quantised.

    The sums are taken in float32. With `bf16`, each is then rounded once.
    """
    model = load_model(base, bf16, place="cpu")
    learner: Any = PeftModel.from_pretrained(model, adapter, torch_device="cpu")
    return learner.merge_and_unload()


def stack_adapters(folders: Sequence[Path], target: Path) -> None:
    """One adapter that does what these do, where each was trained after merging the last."""
    config: Any = LoraConfig.from_pretrained(str(folders[0]))
    parts = [load_file(folder / WEIGHTS) for folder in folders]
    joined = {name: torch.cat([p[name] for p in parts], dim=int("lora_B" in name)) for name in parts[0]}
    rank = next(len(weights) for name, weights in joined.items() if "lora_A" in name)
    config.r, config.lora_alpha, config.target_modules = rank, SCALE * rank, sorted(config.target_modules)
    config.save_pretrained(str(target))
    save_file(joined, target / WEIGHTS, {"format": "pt"})
