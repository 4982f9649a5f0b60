"""DPO beside TRL's, and the loss on the tokens at which loops start."""

import json
from pathlib import Path

import pytest
from helpers import chat, read, write

import rejoinder
from rejoinder import Train
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.pretrained import load_model
from rejoinder.pipeline.training.examples import Encoder

LOOP = "The miller sold a boat at dawn."


def pair(*texts, worse=LOOP, **fields):
    return chat(
        *texts, id="p", lane="repremover", rejected=[{"role": "assistant", "content": worse}], **fields
    )


def test_dpo_has_the_loss_of_trls_trainer(tiny, tuned):
    from datasets import Dataset
    from trl import DPOConfig, DPOTrainer

    from rejoinder.pipeline.training.losses import Preference

    model, reference, renderer = (
        load_model(str(tuned), False),
        load_model(str(tiny.model), False),
        Checkpoint(tuned).renderer,
    )
    (example,) = Encoder(renderer, 96, pairs=True).encode(pair("Well?", "My aunt lost a map."))
    ours = Preference(model.device, False, reference, 0.1, 0.2, hold_length=False).losses(model, [example])
    texts = {
        "prompt": "<|start|>User: Well?\nAssistant:",
        "chosen": " My aunt lost a map.",
        "rejected": f" {LOOP}",
    }
    losses = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, 0.2]}
    config = DPOConfig("unused", use_cpu=True, bf16=False, report_to="none", **losses)
    rows = Dataset.from_list([texts])
    trainer = DPOTrainer(model, reference, config, train_dataset=rows, processing_class=renderer.tokenizer)
    assert ours.item() == pytest.approx(trainer.evaluate(rows)["eval_loss"], rel=1e-3)


def test_a_model_gains_nothing_by_stopping_sooner_when_length_is_held(tiny):
    import torch

    from rejoinder.pipeline.training.losses import Preference

    model, renderer = load_model(str(tiny.model), False), Checkpoint(tiny.model).renderer
    (example,) = Encoder(renderer, 96, pairs=True).encode(pair("Well?", "No.", worse=f"{LOOP} {LOOP}"))

    def hasty(**inputs):
        output = model(**inputs)
        output.logits[..., example.ids[-1]] += 3
        return output

    def change(hold_length):
        objective = Preference(model.device, False, model, 0.1, 0, hold_length)
        return (objective.losses(hasty, [example]) - objective.losses(model, [example])).item()

    assert change(hold_length=False) < 0 < change(hold_length=True)
    with torch.no_grad():  # validation has the preference alone
        assert change(hold_length=True) == pytest.approx(0, abs=1e-4)


def test_a_trimmed_pair_keeps_the_turn_that_its_loop_repeats(tiny, cli):
    filler = [text for n in range(8) for text in ("And then?", f"A sailor found a letter {n}.")]
    rows = write("rows.jsonl", [pair("Well?", LOOP, *filler, "Go on.", "My aunt lost a map.", earlier=1)])
    shown = cli("train", rows, "--base", tiny.model, "--method", "dpo", "--show-mask", 1, "-o", "out").stderr
    chosen = shown.partition("Rejected")[0]
    assert LOOP in chosen and "letter 7" in chosen and "letter 0" not in chosen


@pytest.mark.parametrize("exchanges", [0, 8])
def test_onsets_are_the_first_tokens_of_repeated_words_however_a_chat_is_cut(tiny, exchanges):
    filler = ["And then?", "A sailor found a letter."] * exchanges
    row = chat("Well?", "No.", "So?", f" Ah. {LOOP}", *filler, "Go on.", "My aunt lost a map.", id="c")
    renderer = Checkpoint(tiny.model).renderer
    examples = Encoder(renderer, 96, sites={"c": {3: [(5, 20)]}}).encode(row)
    starts = [renderer.tokenizer.decode([token]) for e in examples for token in e.ids[e.onsets]]
    assert len(examples) > bool(exchanges)
    assert len(starts) == 3
    assert all(word.startswith(s) for word, s in zip([" The", " miller", " sold"], starts, strict=True))


def test_onset_training_moves_a_model_off_its_loop(tiny, tuned):
    from rejoinder.models.model import Sampling

    rows = read(tiny.chats) + read(tiny.chats_val)
    sites = write("sites.jsonl", [{"conversation": row["id"], "turn": 1, "spans": [[0, 6]]} for row in rows])
    step = Train(base=tuned, val=tiny.chats_val, method="onset", sites=sites, epochs=4, validations=1)
    rejoinder.run(step, tiny.chats, "out", workers=1)
    start, end = json.loads(Path("out/training.json").read_bytes())["curve"]
    assert end["val"] < start["val"] / 2
    asked = [row["messages"][:1] for row in rows[-6:]]
    before, after = (
        Checkpoint(m).generate(asked, Sampling(0, max_tokens=12), range(6)) for m in (tuned, "out")
    )
    assert all(reply.text.startswith("Indeed") for reply in before)
    assert not any(reply.text.startswith("Indeed") for reply in after)


def test_sites_of_other_chats_are_refused(tiny, cli):
    sites = write("sites.jsonl", [{"conversation": "other", "turn": 1, "spans": [[0, 6]]}])
    flags = ["--base", tiny.model, "--val", tiny.chats_val, "--method", "onset", "-o", "out"]
    assert "None of the `sites`" in cli("train", tiny.chats, *flags, "--sites", sites, status=1).stderr
    assert "is not a site" in cli("train", tiny.chats, *flags, "--sites", tiny.prose, status=1).stderr
