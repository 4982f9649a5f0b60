"""A repair never teaches its loop, and a pair always shows what was repeated."""

import json
from pathlib import Path

import pytest
import yaml
from helpers import chat, read, write

LOOP = "The tide waits for nobody, and neither do I."


def repair(name="r", between=2, loop=LOOP):
    filler = [
        text for n in range(between) for text in (f"Question {n}?", f"Answer {n}. " + "So it goes. " * 9)
    ]
    row = chat("Well?", loop, *filler, "And now?", "Take the oars.", id=name, lane="repremover", earlier=1)
    return row | {"rejected": [{"role": "assistant", "content": loop}]}


@pytest.fixture
def base(monkeypatch):
    """A model that sees 600 tokens, of a letter each."""
    monkeypatch.setattr(
        "rejoinder.pipeline.datasets.exporting.export.count_tokens", lambda _, text: len(text)
    )
    Path("base").mkdir()
    Path("base/config.json").write_text('{"max_position_embeddings": 600}')
    return ("--base", "base")


@pytest.mark.parametrize(
    "command", ["flatten -o out/train.jsonl", *(f"export --for {f} -o out" for f in ("text", "sharegpt"))]
)
def test_a_layout_that_learns_every_turn_gets_no_loop(cli, command):
    cli(*command.split(), write("in.jsonl", [repair()]))
    written = Path("out/train.jsonl").read_text()
    assert "And now?" in written and "Take the oars." in written and LOOP not in written


def test_a_trimmed_pair_keeps_the_turn_that_was_repeated(cli, base):
    cli("export", write("in.jsonl", [repair(between=30)]), "--for", "trl", "--pairs", *base, "-o", "out")
    prompt = [message["content"] for message in read("out/pairs.jsonl")[0]["prompt"]]
    assert prompt[:2] == ["Well?", LOOP] and prompt[-3:-2] == ["Question 29?"] and len(prompt) < 10
    assert yaml.safe_load(Path("out/dpo.yaml").read_text())["max_length"] <= 600


def test_a_pair_that_cannot_fit_is_in_the_ledger(cli, base):
    write("in.jsonl", [repair("short"), repair("long", loop=LOOP * 8)])
    cli("export", "in.jsonl", "--for", "trl", "--pairs", *base, "-o", "out")
    assert len(read("out/train.jsonl")) == 2 and len(read("out/pairs.jsonl")) == 1
    assert "dropped as pair_too_long" in cli("why", "long").stdout


@pytest.mark.parametrize("trainer", ["trl", "axolotl", "llama-factory"])
def test_the_config_for_pairs_validates_on_the_held_out_ones(cli, trainer):
    val = write("val.jsonl", [repair("v")])
    cli("export", write("in.jsonl", [repair()]), "--val", val, "--for", trainer, "--pairs", "-o", "out")
    config = yaml.safe_load(Path("out/dpo.yaml").read_text())
    if trainer == "trl":
        loaded = pytest.importorskip("datasets").load_dataset(
            str(Path("out").resolve()), config["dataset_config"]
        )
        assert len(loaded[config["dataset_test_split"]]) == 1 and config["eval_strategy"] == "epoch"
    else:
        assert "held-pairs" in json.dumps(config)
