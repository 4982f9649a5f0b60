"""The trainers' config files, set so that every turn that should be learnt is, and no other."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rejoinder.models import preference_recipe as recipe
from rejoinder.pipeline.datasets.exporting.card import PAIRS

TOP_UP = 8  # a top-up runs at this fraction of the main run's peak learning rate
USUAL_SIZE = 8_000_000_000  # parameters, where the model is not named
HELD = PAIRS["val"]
PLACEHOLDER = "YOUR-MODEL"
# A row is a whole chat, and the trainers' own eight at once need eight times the memory.
ONE_ROW_AT_ONCE = {
    "per_device_train_batch_size": 1,
    "per_device_eval_batch_size": 1,
    "gradient_accumulation_steps": 8,
}
PAIRS_AT_ONCE = {"gradient_accumulation_steps": recipe.PAIRS_IN_A_STEP, "adam_beta2": 0.95}
ALPHA, LOSSES, LOSS_WEIGHTS = recipe.SCALE * recipe.RANK, ["sigmoid", "sft"], [1.0, recipe.CHOSEN_WEIGHT]
LLAMA_FACTORY_TAGS = {
    "role_tag": "role",
    "content_tag": "content",
    "user_tag": "user",
    "assistant_tag": "assistant",
    "system_tag": "system",
}


@dataclass(frozen=True)
class TrainerSetup:
    """What a config has to know about the export."""

    model: str | None
    files: dict[str, str]  # "train", "val" and their pairs, where they have rows
    longest: int  # tokens
    main_learning_rate: float
    repairs: bool
    last_turn_only: bool
    parameters: int | None  # about how many the model has

    def learning_rate(self, method: str) -> float:
        if method == "dpo":
            return float(f"{recipe.rate_for_size(recipe.DPO_RATE, self.parameters or USUAL_SIZE, True):.1e}")
        return self.main_learning_rate / TOP_UP if self.repairs else self.main_learning_rate

    @property
    def loader(self) -> str:
        """The `datasets` library's name for this type of file."""
        return "parquet" if any(file.endswith(".parquet") for file in self.files.values()) else "json"

    def config(self, method: str, command: str, settings: dict[str, Any]) -> dict[str, str]:
        """The file for "sft" or "dpo". Each method saves its model apart, so that the two can be compared."""
        notes = [
            f"Run in this folder: {command}",
            f"The limit of {self.longest} tokens is the longest row's, or the most that the model can see.",
        ]
        if method == "dpo":
            billions = (self.parameters or USUAL_SIZE) / 1e9
            notes += [
                "These are the settings of `rejoinder cure`, but only that holds the length of replies.",
                "Judge the result with `rejoinder battery`.",
                f"The learning rate suits a model of about {billions:.2g}B parameters.",
            ]
        elif self.repairs:
            notes += [
                "To cure loops, train on the pairs instead, which `export --only-pairs` writes.",
                "Fine-tuning on a blend did not reduce them in Rejoinder's study.",
                "These rows top up a trained model: one epoch, at an eighth of the main run's peak",
                f"learning rate, which is taken here to be {self.main_learning_rate:g}.",
            ]
        if not self.model:
            notes.append(f"Replace {PLACEHOLDER} with a folder or a name on the Hugging Face Hub.")
        settings = settings | {"learning_rate": self.learning_rate(method), "output_dir": f"{method}-model"}
        header = "".join(f"# {note}\n" for note in notes)
        return {f"{method}.yaml": header + yaml.safe_dump(settings, sort_keys=False)}


def rough_parameters(model: str) -> int | None:
    """A decoder's size, within a quarter or so, if its config gives its shape."""
    from huggingface_hub import errors, hf_hub_download

    try:
        found = Path(model, "config.json") if Path(model).exists() else hf_hub_download(model, "config.json")
        shape = (whole := json.loads(Path(found).read_bytes())).get("text_config") or whole
        return int(14 * shape["num_hidden_layers"] * shape["hidden_size"] ** 2)
    except (OSError, ValueError, KeyError, errors.EntryNotFoundError):
        return None


def _trl(plan: TrainerSetup) -> dict[str, str]:
    def dataset(name: str) -> dict[str, Any]:
        return {"datasets": [{"path": plan.loader, "data_files": plan.files[name]}]}

    shared = {
        "model_name_or_path": plan.model or PLACEHOLDER,
        "max_length": plan.longest,
        "num_train_epochs": 1,
        "report_to": "none",
        **ONE_ROW_AT_ONCE,
    }
    validated = {"dataset_name": plan.loader, "dataset_test_split": "validation", "eval_strategy": "epoch"}
    files: dict[str, str] = {}
    if "train" in plan.files:
        command, data = "trl sft --config sft.yaml", dataset("train")
        if "val" in plan.files:
            # A list of datasets has no place for it. The loader takes every file below the folder whose name
            # fits, but given the folder's own path it takes only the two that the dataset card lists.
            command += ' --dataset_name "$PWD"'
            data = validated
        files |= plan.config("sft", command, shared | data)
    if "pairs" in plan.files:
        losses = {"beta": recipe.BETA, "loss_type": LOSSES, "loss_weights": LOSS_WEIGHTS}
        lora = {"use_peft": True, "lora_r": recipe.RANK, "lora_alpha": ALPHA, "lora_dropout": 0.0}
        layers = {"lora_target_modules": ["all-linear"]}
        command, data = "trl dpo --config dpo.yaml", dataset("pairs")
        if HELD in plan.files:
            command += f' --dataset_name "$PWD"\n# The subset "pairs" validates on {plan.files[HELD]}.'
            data = validated | {"dataset_config": "pairs"}
        files |= plan.config("dpo", command, shared | data | losses | lora | layers | PAIRS_AT_ONCE)
    return files


def _axolotl(plan: TrainerSetup) -> dict[str, str]:
    def dataset(name: str, **layout: Any) -> list[dict[str, Any]]:
        return [{"path": plan.files[name], "ds_type": plan.loader, "split": "train", **layout}]

    def chats(name: str) -> list[dict[str, Any]]:
        return dataset(
            name, type="chat_template", roles_to_train=[], train_on_eos="turn", message_field_training="train"
        )

    shared = {
        "base_model": plan.model or PLACEHOLDER,
        "chat_template": "tokenizer_default",
        "sequence_len": plan.longest,
        "pad_to_sequence_len": False,
        "num_epochs": 1,
        "micro_batch_size": 1,
        "gradient_accumulation_steps": 8,
    }
    files: dict[str, str] = {}
    if "train" in plan.files:
        sft = shared | {"excess_length_strategy": "raise", "datasets": chats("train")}
        if "val" in plan.files:
            sft["test_datasets"] = chats("val")
        files |= plan.config("sft", "axolotl train sft.yaml", sft)
    if "pairs" in plan.files:
        splits = {
            key: name for key, name in (("datasets", "pairs"), ("test_datasets", HELD)) if name in plan.files
        }
        pairs = {
            k: dataset(n, type="chat_template.default", field_messages="messages") for k, n in splits.items()
        }
        dpo = {"rl": "dpo", "rl_beta": recipe.BETA, "dpo_loss_type": LOSSES, "dpo_loss_weights": LOSS_WEIGHTS}
        dpo |= {"adapter": "lora", "lora_r": recipe.RANK, "lora_alpha": ALPHA, "lora_target_linear": True}
        dpo |= {"lr_scheduler": "linear", **PAIRS_AT_ONCE}
        files |= plan.config("dpo", "axolotl train dpo.yaml", shared | dpo | pairs)
    return files


def _llama_factory(plan: TrainerSetup) -> dict[str, str]:
    info: dict[str, Any] = {
        name: {
            "file_name": file,
            "formatting": "sharegpt",
            "columns": {"messages": "messages"},
            "tags": LLAMA_FACTORY_TAGS,
        }
        for name, file in plan.files.items()
    }
    shared = {
        "model_name_or_path": plan.model or PLACEHOLDER,
        "template": "YOUR-MODELS-TEMPLATE",
        "do_train": True,
        "finetuning_type": "full",
        "dataset_dir": ".",
        "cutoff_len": plan.longest,
        "num_train_epochs": 1,
        "report_to": "none",
        **ONE_ROW_AT_ONCE,
    }
    files: dict[str, str] = {}
    if "train" in plan.files:
        sft = shared | {"stage": "sft", "dataset": "train", "mask_history": plan.last_turn_only}
        if "val" in plan.files:
            sft |= {"eval_dataset": "val", "eval_strategy": "epoch"}
        files |= plan.config("sft", "llamafactory-cli train sft.yaml (set `template` first)", sft)
    for name in info.keys() & PAIRS.values():
        info[name]["ranking"] = True
        info[name]["columns"] |= {"chosen": "chosen", "rejected": "rejected"}
    if "pairs" in plan.files:
        dpo = shared | {"stage": "dpo", "dataset": "pairs", **PAIRS_AT_ONCE}
        dpo |= {"pref_beta": recipe.BETA, "pref_ftx": recipe.CHOSEN_WEIGHT, "finetuning_type": "lora"}
        dpo |= {"lora_rank": recipe.RANK, "lora_alpha": ALPHA, "lora_target": "all"}
        if HELD in plan.files:
            dpo |= {"eval_dataset": HELD, "eval_strategy": "epoch"}
        files |= plan.config("dpo", "llamafactory-cli train dpo.yaml (set `template` first)", dpo)
    return files | {"dataset_info.json": json.dumps(info, indent=2) + "\n"}


CONFIGS: dict[str, Callable[[TrainerSetup], dict[str, str]]] = {
    "trl": _trl,
    "text": _trl,
    "axolotl": _axolotl,
    "llama-factory": _llama_factory,
}
