import json
import shlex
from pathlib import Path

import pytest
import yaml
from helpers import chat, read, write

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CARD = {"role": "system", "content": "You are Marta."}
LOOP = {"role": "assistant", "content": "looping"}


@pytest.fixture
def blend():
    repair = chat("one", "looping", "two", "repaired", id="r", lane="repremover", rejected=[LOOP])
    replay = chat("three", "first", "four", "second", "unanswered", id="p")
    greeting = {
        "id": "g",
        "messages": [{"role": "assistant", "content": "welcome"}, *chat("five", "third")["messages"]],
    }
    for row in (repair, replay, greeting):
        row["messages"].insert(0, CARD)
    return write("blend.jsonl", [repair, replay, greeting])


WANTED = ["repaired", "first", "second", "welcome", "third"]
LEARNT = {
    "trl": lambda row: row["completion"],
    "axolotl": lambda row: [m for m in row["messages"] if m["train"]],
    "llama-factory": lambda row: row["messages"][-1:],
    "openai": lambda row: [m for m in row["messages"] if m.get("weight")],
}


@pytest.mark.parametrize("trainer", LEARNT)
def test_the_repair_and_all_replay_are_learnt_and_the_loop_is_not(cli, blend, trainer):
    cli("export", blend, "--for", trainer, "--pairs", "-o", "out")
    assert [m["content"] for row in read("out/train.jsonl") for m in LEARNT[trainer](row)] == WANTED
    (pair,) = map(json.dumps, read("out/pairs.jsonl"))
    assert pair.index("repaired") < pair.rindex("looping")
    assert '"blend.jsonl": 3' in Path("out/README.md").read_text()


def test_llama_factory_gets_alternating_rows_and_masks_history_only_when_it_must(cli, blend):
    cli("export", blend, "--for", "llama-factory", "--main-learning-rate", "8e-5", "-o", "out")
    for row in read("out/train.jsonl"):
        roles = [message["role"] for message in row["messages"]]
        assert roles == ["system", *["user", "assistant"] * (len(roles) // 2)]
    config = yaml.safe_load(Path("out/sft.yaml").read_text())
    assert (config["mask_history"], config["learning_rate"], config["num_train_epochs"]) == (True, 1e-5, 1)
    cli("export", write("replay.jsonl", read(blend)[1:]), "--for", "llama-factory", "-o", "out")
    assert (
        len(read("out/train.jsonl")) == 2
        and not yaml.safe_load(Path("out/sft.yaml").read_text())["mask_history"]
    )


@pytest.mark.parametrize("trainer", ["trl", "axolotl", "llama-factory"])
def test_both_configs_follow_the_advice_and_save_their_models_apart(cli, blend, trainer):
    cli("export", blend, "--for", trainer, "--pairs", "--main-learning-rate", "8e-6", "-o", "out")
    sft, dpo = (yaml.safe_load(Path(f"out/{method}.yaml").read_text()) for method in ("sft", "dpo"))
    assert sft["learning_rate"] == 1e-6 and sft["output_dir"] != dpo["output_dir"]
    assert (dpo["learning_rate"], dpo["lora_alpha"], dpo["gradient_accumulation_steps"]) == (5.1e-5, 32, 2)


def test_the_pairs_learning_rate_follows_the_models_size(cli, blend):
    cli("export", blend, "--for", "trl", "--pairs", "--base", MODEL, "-o", "out")
    assert yaml.safe_load(Path("out/dpo.yaml").read_text())["learning_rate"] == pytest.approx(4e-4, rel=0.05)


def test_every_line_of_text_has_a_title_and_rating_if_any_has(cli):
    rated = {"title": "Rain", "rating": 4, "rated_by": "m", "rating_from": "judge"}
    write("in.jsonl", [{"id": "a", "content": "It rained.", **rated}, {"id": "b", "content": "It cleared."}])
    cli("export", "in.jsonl", "--for", "text", "-o", "out")
    assert [(row["title"], row["rating"]) for row in read("out/train.jsonl")] == [("Rain", 4), ("", 0)]


def test_openai_gets_rows_and_no_job_for_its_closed_service(cli, blend):
    cli("export", blend, "--for", "openai", "--val", blend, "--pairs", "-o", "out")
    assert read("out/pairs.jsonl") and not list(Path("out").glob("*job*"))


def test_sharegpt_ends_on_the_repair(cli, blend):
    cli("export", blend, "--for", "sharegpt", "-o", "out")
    assert read("out/train.jsonl")[0]["conversations"][-1] == {"from": "gpt", "value": "repaired"}


def test_a_loop_just_before_its_repair_is_not_joined_to_it(cli):
    row = chat("one", "looping", lane="repremover")
    row["messages"].append({"role": "assistant", "content": "repaired"})
    cli("export", write("in.jsonl", [row]), "--for", "trl", "-o", "out")
    assert [row["completion"][0]["content"] for row in read("out/train.jsonl")] == ["repaired"]


def test_validation_rows_are_screened_and_unusable_rows_have_reasons(cli, blend):
    key = "sk-" + "Qx7r" * 5 + "T3BlbkFJ" + "m2Zp" * 5
    write(
        "val.jsonl", [chat("a", f"It is {key}", id="k"), chat("unanswered", id="u"), chat("a", "b", id="v")]
    )
    cli("export", blend, "--val", "val.jsonl", "--for", "trl", "-o", "out")
    assert {row["id"]: row["reason"] for row in read("out/dropped.jsonl")} == {
        "k": "screened",
        "u": "nothing_to_train",
    }
    assert len(read("out/val.jsonl")) == 1
    assert all(key not in path.read_text() for path in Path("out").iterdir())


def test_stories_are_exported_as_text(cli):
    write("in.jsonl", [{"id": "s", "content": "Once."}])
    assert "--for text" in cli("export", "in.jsonl", "--for", "trl", "-o", "out", status=1).stderr
    cli("export", "in.jsonl", "--for", "text", "-o", "out")
    assert read("out/train.jsonl") == [{"id": "s", "source": "in.jsonl", "text": "Once."}]


def long_repair():
    history = [f"turn {n} " + "of many words " * 60 for n in range(15)]
    row = chat(*history, "mended", id="long", lane="repremover")
    return row | {"messages": [CARD, *row["messages"]]}


def test_trimming_takes_the_oldest_turns_and_keeps_the_card(cli):
    write("in.jsonl", [long_repair()])
    cli("export", "in.jsonl", "--for", "trl", "--base", MODEL, "--max-tokens", 800, "-o", "out")
    (row,) = read("out/train.jsonl")
    assert row["prompt"][0] == CARD and row["prompt"][1:] == long_repair()["messages"][-4:-1]
    assert yaml.safe_load(Path("out/sft.yaml").read_text())["max_length"] <= 800


@pytest.mark.parametrize(("trainer", "rows"), [("axolotl", 1 + 8), ("sharegpt", 2)])
def test_a_limit_never_makes_a_turn_count_twice(cli, trainer, rows):
    write("in.jsonl", [chat("a", "b", "c", "d"), {"messages": long_repair()["messages"]}])
    cli("export", "in.jsonl", "--for", trainer, "--base", MODEL, "--max-tokens", 800, "-o", "out")
    assert len(read("out/train.jsonl")) == rows


def test_the_config_follows_a_model_that_has_moved(cli, blend, monkeypatch):
    monkeypatch.setattr(
        "rejoinder.pipeline.datasets.exporting.export.count_tokens", lambda _, text: len(text)
    )
    for folder in (Path("here"), Path("there")):
        folder.mkdir()
        cli("export", blend, "--for", "trl", "--base", folder, "-o", "out")
        assert yaml.safe_load(Path("out/sft.yaml").read_text())["model_name_or_path"] == str(folder.resolve())


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_in_the_real_trl_only_the_right_tokens_carry_loss(cli, blend, monkeypatch, form, tmp_path):
    trl = pytest.importorskip("trl", reason="the train extra is not installed")
    import datasets
    import transformers

    write(blend, [*read(blend), long_repair()])  # far past TRL's default length
    cli("export", blend, "--for", "trl", "--val", blend, "--pairs", "--format", form, "-o", "out")
    monkeypatch.chdir("out")
    write("old/train.jsonl", [{"prompt": [CARD], "completion": [LOOP]}])  # no business of the config's
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)  # both libraries report home
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **shape))
    model.save_pretrained(tmp_path / "tiny")

    def load(config, kind):
        """As `trl sft --config` and `trl dpo --config` do."""
        parser = trl.TrlParser((trl.ScriptArguments, kind, trl.ModelConfig, trl.DatasetMixtureConfig))
        command = Path(config).read_text().splitlines()[0].replace("$PWD", str(Path.cwd()))
        flags = shlex.split(command[command.index("--config") :])
        script, args, models, mix = parser.parse_args_and_config([*flags, "--use_cpu", "--bf16", "false"])
        return (
            script,
            args,
            trl.get_peft_config(models),
            trl.get_dataset(mix)
            if mix.datasets
            else datasets.load_dataset(script.dataset_name, script.dataset_config),
        )

    script, args, _, data = load("sft.yaml", trl.SFTConfig)
    val = data[script.dataset_test_split]
    trainer = trl.SFTTrainer(
        model, args, train_dataset=data["train"], eval_dataset=val, processing_class=tokenizer
    )
    labels = [trainer.data_collator([row])["labels"][0] for row in trainer.train_dataset]
    learnt = [tokenizer.decode(row[row != -100]).strip() for row in labels]
    assert learnt == [f"{text}<|im_end|>" for text in [*WANTED, "mended"]]

    _, args, adapter, data = load("dpo.yaml", trl.DPOConfig)
    trainer = trl.DPOTrainer(
        str(tmp_path / "tiny"),
        args=args,
        peft_config=adapter,
        train_dataset=data["train"],
        eval_dataset=data["validation"],
        processing_class=tokenizer,
    )
    (pair,) = trainer.train_dataset
    assert tokenizer.decode(pair["chosen_ids"]).startswith("repaired")
    assert tokenizer.decode(pair["rejected_ids"]).startswith("looping")
    assert trainer.train().global_step == 1


def test_a_trl_export_read_back_still_spares_the_loop(cli, blend):
    cli("export", blend, "--for", "trl", "-o", "out")
    cli("export", "out/train.jsonl", "--for", "openai", "-o", "again")
    assert [m["content"] for row in read("again/train.jsonl") for m in LEARNT["openai"](row)] == WANTED
