"""Adapters, precision, QLoRA and several processes."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import chat

import rejoinder
from rejoinder import RejoinderError, Train
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.model import Sampling


def train(tiny, base, output="out", **settings):
    step = Train(**{"base": base, "val": tiny.chats_val, "epochs": 1, "validations": 1} | settings)
    rejoinder.run(step, tiny.chats, output, workers=1)
    return json.loads(Path(output, "training.json").read_bytes())


def weights(folder, name="model"):
    from safetensors.torch import load_file

    return load_file(Path(folder, f"{name}.safetensors"))


def applied(base, adapter):
    """The base's weights plus the adapter's, in float32, by LoRA's own arithmetic."""
    config = json.loads(Path(adapter, "adapter_config.json").read_text())
    result, parts = {name: w.float() for name, w in weights(base).items()}, weights(adapter, "adapter_model")
    for name in (name for name in parts if ".lora_A" in name):
        change = parts[name.replace("lora_A", "lora_B")] @ parts[name] * config["lora_alpha"] / config["r"]
        result[name.removeprefix("base_model.model.").replace(".lora_A", "")] += change
    return result


def assert_close(first, second, tolerance):
    assert first.keys() == second.keys()
    assert max((first[name].float() - second[name].float()).abs().max() for name in first) <= tolerance


@pytest.mark.parametrize("qlora", [False, True])
def test_the_adapter_is_saved_and_merged_in_float32_into_the_whole_base(tiny, rounded, qlora):
    pytest.importorskip("bitsandbytes")
    train(tiny, rounded, lora=4, qlora=qlora, learning_rate=1e-5)
    merged, base, name = weights("out"), weights(rounded), "model.layers.0.mlp.up_proj.weight"
    assert_close(merged, applied(rounded, "out/adapter"), 1e-7)
    assert (merged[name] != base[name]).float().mean() > 0.9
    assert (merged[name].bfloat16() != base[name]).float().mean() < 0.5  # what rounding would have left
    assert "quantization_config" not in json.loads(Path("out/config.json").read_text())
    assert not any(str(rounded.parent).encode() in f.read_bytes() for f in Path("out/adapter").iterdir())


@pytest.mark.filterwarnings("error:.*autograd kernel was not registered")
def test_qlora_learns_on_a_quantised_base(tiny, rounded):
    pytest.importorskip("bitsandbytes")
    whole, small = (train(tiny, rounded, str(q), lora=8, qlora=q)["curve"] for q in (False, True))
    assert small[0]["val"] != whole[0]["val"]
    assert small[0]["val"] - small[-1]["val"] > 0.8 * (whole[0]["val"] - whole[-1]["val"]) > 0


def test_keep_dtype_rounds_once(tiny, rounded):
    train(tiny, rounded, lora=4, keep_dtype=True)
    assert_close(weights("out"), {n: w.bfloat16() for n, w in applied(rounded, "out/adapter").items()}, 0)


def test_stacked_adapters_do_what_both_did(tiny):
    from rejoinder.pipeline.training.adapters import stack_adapters

    train(tiny, tiny.model, "one", lora=4)
    train(tiny, "one", "two", lora=4)
    stack_adapters([Path("one/adapter"), Path("two/adapter")], Path("both"))
    assert_close(weights("two"), applied(tiny.model, "both"), 1e-6)


@pytest.mark.parametrize(("stored", "loaded"), [("tiny", "float32"), ("rounded", "bfloat16")])
def test_a_checkpoint_is_loaded_as_it_is_stored(tiny, rounded, stored, loaded, monkeypatch):
    from rejoinder.models import checkpoint, pretrained

    seen = []
    monkeypatch.setattr(checkpoint, "has_fast_bf16", lambda: True)
    monkeypatch.setattr(
        checkpoint, "load_model", lambda *a, **k: seen.append(pretrained.load_model(*a, **k)) or seen[-1]
    )
    model = Checkpoint(tiny.model if stored == "tiny" else rounded)
    model.generate([chat("Well?")["messages"]], Sampling(max_tokens=2), [0])
    assert str(seen[0].dtype) == f"torch.{loaded}"


def test_the_bases_repetition_penalty_is_not_passed_on(tiny):
    shutil.copytree(tiny.model, "base")
    Path("base/generation_config.json").write_text('{"repetition_penalty": 1.1, "no_repeat_ngram_size": 3}')
    train(tiny, "base", epochs=0.2)
    saved = json.loads(Path("out/generation_config.json").read_text())
    assert (saved.get("repetition_penalty", 1), saved.get("no_repeat_ngram_size", 0)) == (1, 0)


def test_two_processes_learn_what_one_does(tiny):
    one, two = (
        train(tiny, tiny.model, str(n), lora=4, gpus=n, precision="fp32", tokens=600, epochs=None)
        for n in (1, 2)
    )
    assert two["curve"][-1]["val"] < two["curve"][0]["val"] - 0.05
    assert two["curve"][-1]["val"] == pytest.approx(one["curve"][-1]["val"], abs=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"qlora": True}, "rank as `lora`"), ({"gpus": 3}, "cannot share"), ({"method": "onset"}, "`sites`")],
)
def test_settings_that_lack_another(settings, message):
    with pytest.raises(RejoinderError, match=message):
        Train(base="base", val="val.jsonl", **settings)
