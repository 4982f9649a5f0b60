import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, chat, read, write

import rejoinder
from rejoinder import RejoinderError, Train


def record(folder):
    return json.loads(Path(folder, "training.json").read_bytes())


def train(inputs, output="out", **settings):
    return rejoinder.run(Train(**{"validations": 2} | settings), inputs, output, workers=1)


def test_pretraining_learns_and_leaves_an_ordinary_folder(tiny):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    curve = record(tiny.model)["curve"]
    assert curve[-1]["val"] < curve[0]["val"] / 3
    tokenizer, model = (
        AutoTokenizer.from_pretrained(tiny.model),
        AutoModelForCausalLM.from_pretrained(tiny.model),
    )
    assert tokenizer.decode(tokenizer.encode("Zoë 中文")) == "Zoë 中文"
    asked = tokenizer.apply_chat_template(
        chat("Hello")["messages"], tokenize=False, add_generation_prompt=True
    )
    assert asked.endswith("User: Hello\nAssistant:")
    sampling = model.generation_config
    assert (sampling.temperature, sampling.top_k, sampling.max_new_tokens) == (0.8, 100, 120)
    assert not any(str(tiny.model.parent).encode() in file.read_bytes() for file in tiny.model.iterdir())


def test_the_recorded_loss_is_what_the_library_computes(tiny):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = (
        AutoTokenizer.from_pretrained(tiny.model),
        AutoModelForCausalLM.from_pretrained(tiny.model),
    )
    ids = torch.tensor([tokenizer.encode("<|start|>" + read(tiny.prose_val)[0]["content"])[:96]])
    first = record(tiny.model)["losses"][0]
    assert first["total"] / first["weight"] == pytest.approx(model(ids, labels=ids).loss.item(), abs=0.01)


def test_an_anneal_spends_its_budget_by_the_mix(tiny):
    mix = {"prose": 1, "play": 2, "exchanges": 1}
    done = train(
        [tiny.prose, tiny.plays, tiny.chats], base=tiny.model, val=tiny.prose_val, mix=mix, tokens=4000
    )
    (summary,) = done["train"].tables["Training"]
    assert summary["method"] == "anneal"
    assert 4000 <= summary["tokens"] < 4300
    assert [part["share"] for part in done["train"].tables["Mix"]] == [0.25, 0.5, 0.25]
    problems = " ".join(finding.problem for finding in done.findings)
    assert "Plays are 50%" in problems
    assert record("out")["fingerprints"]["tokenizer"] == record(tiny.model)["fingerprints"]["tokenizer"]


def test_the_default_mix_keeps_plays_light_and_repeats_nothing_often(tiny):
    few = write("few.jsonl", read(tiny.chats)[:3])
    done = train([tiny.prose, tiny.plays, few], base=tiny.model, val=tiny.prose_val, tokens=8000)
    parts = {part["part"]: part for part in done["train"].tables["Mix"]}
    assert parts["play"]["share"] == pytest.approx(0.1)
    assert parts["exchanges"]["passes"] == 4


def test_a_misspelt_part_is_refused(tiny):
    with pytest.raises(RejoinderError, match='Did you mean "play"'):
        train([tiny.prose, tiny.plays], base=tiny.model, val=tiny.prose_val, mix={"plays": 1})


@pytest.mark.parametrize(("keep", "lora"), [("best", 0), ("last", 0), ("best", 64)])
def test_the_weights_that_are_kept(tiny, keep, lora):
    """Learning one reply by heart soon makes any other less likely."""
    val = write("val.jsonl", [chat("Well?", "The miller sold a boat at dawn. " * 3)])
    done = train(
        tiny.chats, base=tiny.model, val=val, validations=9, learning_rate=0.005, keep=keep, lora=lora
    )
    saved = record("out")
    early, late = min(saved["curve"][1:], key=lambda point: point["val"]), saved["curve"][-1]
    kept, (loss,) = early if keep == "best" else late, saved["losses"]
    assert early["val"] < late["val"] - 0.05
    assert saved["kept_step"] == kept["step"]
    assert loss["total"] / loss["weight"] == pytest.approx(kept["val"], abs=0.03)
    assert done["train"].tables["Training"][0]["gap"] == pytest.approx(
        kept["val"] - saved["train_loss"], abs=0.03
    )


def test_adapters_are_merged_into_an_ordinary_model(tiny):
    from safetensors.numpy import load_file

    train(tiny.chats, base=tiny.model, val=tiny.chats_val, lora=4, epochs=2)
    before, after = (load_file(Path(folder, "model.safetensors")) for folder in (tiny.model, "out"))
    assert before.keys() == after.keys()
    assert {name for name in before if (before[name] != after[name]).any()} == {
        n for n in before if "_proj" in n
    }


@pytest.mark.parametrize("lora", [0, 4])
def test_dpo_comes_to_prefer_the_chosen_reply(tiny, lora):
    worse = {"lane": "repremover", "rejected": [{"role": "assistant", "content": "The clerk lost the gate."}]}
    pairs = write(
        "pairs.jsonl", [row | worse for row in read(tiny.chats)] + [chat("Yes?", "No.", id="replay")]
    )
    val = write("val.jsonl", [row | worse for row in read(tiny.chats_val)])
    train(pairs, base=tiny.model, val=val, method="dpo", lora=lora, learning_rate=0.003)
    start, *_, end = record("out")["curve"]
    assert start["val"] == pytest.approx(0.693, abs=0.001)
    assert end["val"] < 0.6
    assert [(drop["id"], drop["reason"]) for drop in read("out/dropped.jsonl")] == [("replay", "no_rejected")]


def test_rows_that_the_screen_objects_to_reach_no_model(tiny):
    leaky = chat("What is the key?", "It is sk-proj-" + "a1B2c3D4e5" * 4)
    rows = write("rows.jsonl", [*read(tiny.chats), leaky | {"id": "in-train"}])
    val = write("val.jsonl", [*read(tiny.chats_val), leaky | {"id": "in-val"}])
    train(rows, base=tiny.model, val=val, epochs=0.2)
    dropped = [(drop["id"], drop["reason"]) for drop in read("out/dropped.jsonl")]
    assert dropped == [("in-train", "screened"), ("in-val", "screened")]
    assert "in-val" not in {loss["row"] for loss in record("out")["losses"]}


def test_the_mask_follows_the_flags(tiny, cli):
    flagged = chat("One", "Two", "Three", "Four", id="flagged")
    flagged["messages"][3]["train"] = False
    rows = write("rows.jsonl", [flagged, chat("One", "Two", "Three", "Four", id="repair", lane="repremover")])
    shown = cli("train", rows, "--base", tiny.model, "--show-mask", "flagged", "-o", "out").stderr
    assert "Assistant:⟦ Two<|end|>⟧" in shown
    assert "Four" not in shown
    shown = cli("train", rows, "--base", tiny.model, "--show-mask", "2", "-o", "out").stderr
    assert "Assistant: Two<|end|>\nUser: Three\nAssistant:⟦ Four<|end|>⟧" in shown
    assert not Path("out").exists()


def test_a_launcher_of_several_processes_is_refused(cli, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    rows = write("rows.jsonl", [chat("One", "Two")])
    assert "without `accelerate launch`" in cli("train", rows, "--val", rows, "-o", "out", status=1).stderr


@pytest.mark.parametrize("change", [{"train": False}, {"content": " "}])
def test_a_row_with_nothing_to_learn_is_an_error(tiny, cli, change):
    mute = chat("One", "Two", id="mute")
    mute["messages"][1] |= change
    rows = write("rows.jsonl", [chat("One", "Two"), mute])
    result = cli("train", rows, "--base", tiny.model, "--val", tiny.chats_val, "-o", "out", status=1)
    assert 'Row "mute" has no token to train on' in result.stderr


def test_a_reply_that_cannot_fit_and_a_leak_are_reported(tiny):
    rows = write("rows.jsonl", [chat("Well?", "Quite so. " * 100, id="long"), *read(tiny.chats_val)])
    done = train(rows, base=tiny.model, val=tiny.chats_val, epochs=1)
    assert done["train"].dropped == {"too_long": 1}
    assert any("6 training rows" in finding.problem for finding in done.findings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"val": None}, "rejoinder split"),
        ({"lora": 8}, "needs a `base`"),
        ({"base": "x", "width": 64}, "shapes a new model"),
        ({"tokens": 5, "epochs": 1}, "not both"),
        ({"mix": {"prose": 0}}, "above 0"),
    ],
)
def test_settings_that_disagree(settings, message):
    with pytest.raises(RejoinderError, match=message):
        Train(**{"val": "val.jsonl"} | settings)


def test_a_killed_run_resumes_and_gives_the_same_bytes(tiny, cli):
    arguments = [
        "train",
        tiny.prose,
        "--base",
        tiny.model,
        "--val",
        tiny.prose_val,
        "--epochs",
        "4",
        "--workers",
        "1",
    ]
    process = subprocess.Popen([*COMMAND, *map(str, arguments), "-o", "resumed", "-q"])
    while not (saved := list(Path(".rejoinder").glob("cache/*.scratch/checkpoint-*/trainer_state.json")))[1:]:
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    scratch = saved[0].parent.parent
    (scratch / "checkpoint-999").mkdir()  # as a kill in the middle of a save leaves it
    shutil.copytree(".rejoinder", "marked")
    cli(*arguments, "-o", "resumed")
    cli(*arguments, "-o", "whole", "--state", "afresh")
    for file in Path("whole").iterdir():
        assert file.read_bytes() == Path("resumed", file.name).read_bytes(), file.name

    # A mark in the saved history shows that the earlier steps were not merely done again.
    for state in Path("marked").glob("cache/*.scratch/checkpoint-*/trainer_state.json"):
        state.write_text(state.read_text().replace('"loss": ', '"loss": 9', 1))
    cli(*arguments, "-o", "carried-on", "--state", "marked")
    assert record("carried-on")["curve"][1]["train"] > 90
