"""The trainers' config files, set so that every turn that should be learnt is, and no other."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

TOP_UP = 8  # a top-up runs at this fraction of the main run's peak learning rate
PAIRS_LEARNING_RATE = 1e-6
PLACEHOLDER = "YOUR-MODEL"
LLAMA_FACTORY_TAGS = {
    "role_tag": "role",
    "content_tag": "content",
    "user_tag": "user",
    "assistant_tag": "assistant",
    "system_tag": "system",
}


@dataclass(frozen=True)
class Plan:
    """What a config has to know about the export."""

    model: str | None
    files: dict[str, str]  # "train", "val" and "pairs", where they have rows
    longest: int  # tokens
    main_learning_rate: float
    repairs: bool
    last_turn_only: bool

    @property
    def learning_rate(self) -> float:
        return self.main_learning_rate / TOP_UP if self.repairs else self.main_learning_rate

    @property
    def loader(self) -> str:
        """The `datasets` library's name for this type of file."""
        return "parquet" if self.files["train"].endswith(".parquet") else "json"

    def config(self, command: str, settings: dict[str, Any]) -> str:
        notes = [
            f"Run in this folder: {command}",
            f"No row is longer than {self.longest} tokens. A lower limit cuts rows short.",
        ]
        if self.repairs:
            notes.append(
                "These rows top up a trained model. Run one short epoch, at about an eighth of the\n"
                f"# main run's peak learning rate, which is taken here to be {self.main_learning_rate:g}."
            )
        if not self.model:
            notes.append(f"Replace {PLACEHOLDER} with a folder or a name on the Hugging Face Hub.")
        return "".join(f"# {note}\n" for note in notes) + yaml.safe_dump(settings, sort_keys=False)


def _trl(plan: Plan) -> dict[str, str]:
    shared = {
        "model_name_or_path": plan.model or PLACEHOLDER,
        "max_length": plan.longest,
        "num_train_epochs": 1,
        "output_dir": "model",
        "report_to": "none",
    }
    sft = shared | {"learning_rate": plan.learning_rate}
    command = "trl sft --config sft.yaml"
    if "val" in plan.files:
        # A list of datasets has no place for it. The loader takes every file below the folder whose name
        # fits, but given the folder's own path it takes only the two that the dataset card lists.
        command += ' --dataset_name "$PWD"'
        sft |= {"dataset_name": plan.loader, "dataset_test_split": "validation", "eval_strategy": "epoch"}
    else:
        sft["datasets"] = [{"path": plan.loader, "data_files": plan.files["train"]}]
    files = {"sft.yaml": plan.config(command, sft)}
    if "pairs" in plan.files:
        pairs = [{"path": plan.loader, "data_files": plan.files["pairs"]}]
        dpo = shared | {"learning_rate": PAIRS_LEARNING_RATE, "datasets": pairs}
        files["dpo.yaml"] = plan.config("trl dpo --config dpo.yaml", dpo)
    return files


def _axolotl(plan: Plan) -> dict[str, str]:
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
        "output_dir": "model",
    }
    sft = shared | {
        "learning_rate": plan.learning_rate,
        "excess_length_strategy": "raise",
        "datasets": chats("train"),
    }
    if "val" in plan.files:
        sft["test_datasets"] = chats("val")
    files = {"sft.yaml": plan.config("axolotl train sft.yaml", sft)}
    if "pairs" in plan.files:
        pairs = dataset("pairs", type="chat_template.default", field_messages="messages")
        dpo = shared | {"learning_rate": PAIRS_LEARNING_RATE, "rl": "dpo", "datasets": pairs}
        files["dpo.yaml"] = plan.config("axolotl train dpo.yaml", dpo)
    return files


def _llama_factory(plan: Plan) -> dict[str, str]:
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
        "output_dir": "model",
        "report_to": "none",
    }
    sft = shared | {
        "stage": "sft",
        "dataset": "train",
        "mask_history": plan.last_turn_only,
        "learning_rate": plan.learning_rate,
    }
    if "val" in plan.files:
        sft |= {"eval_dataset": "val", "eval_strategy": "epoch"}
    files = {"sft.yaml": plan.config("llamafactory-cli train sft.yaml (set `template` first)", sft)}
    if "pairs" in plan.files:
        info["pairs"]["ranking"] = True
        info["pairs"]["columns"] |= {"chosen": "chosen", "rejected": "rejected"}
        dpo = shared | {"stage": "dpo", "dataset": "pairs", "learning_rate": PAIRS_LEARNING_RATE}
        files["dpo.yaml"] = plan.config("llamafactory-cli train dpo.yaml (set `template` first)", dpo)
    return files | {"dataset_info.json": json.dumps(info, indent=2) + "\n"}


def _openai(plan: Plan) -> dict[str, str]:
    """The body of a fine-tuning job. OpenAI takes a multiple of its own learning rate."""
    settings = {"n_epochs": 1, "learning_rate_multiplier": 1 / TOP_UP if plan.repairs else "auto"}
    job = {
        "model": plan.model or PLACEHOLDER,
        "training_file": "THE ID OF THE UPLOADED train.jsonl",
        "method": {"type": "supervised", "supervised": {"hyperparameters": settings}},
    }
    return {"job.json": json.dumps(job, indent=2) + "\n"}


CONFIGS: dict[str, Callable[[Plan], dict[str, str]]] = {
    "trl": _trl,
    "text": _trl,
    "axolotl": _axolotl,
    "llama-factory": _llama_factory,
    "openai": _openai,
    "sharegpt": lambda _: {},
}
