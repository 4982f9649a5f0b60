import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, chat, read, write
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.measures.sense.encoder import Bert
from rejoinder.measures.sense.sense_model import EMBEDDER, JUDGE
from rejoinder.measures.sense.sensing import Sensing

EXCHANGES = [
    ("Why did you sell the horse?", "Because he was lame, and I could not afford his keep."),
    ("What time does the last train leave?", "At a quarter past eleven, from the other platform."),
    ("Could you recommend a laptop for video editing?", "Sure! Look for a fast processor and 32 GB of RAM."),
    ("I'm so nervous about my exam tomorrow.", "You've studied for weeks. Get some sleep and you'll pass."),
]


@pytest.fixture(scope="module")
def model():
    return Sensing().model()


def test_each_real_reply_beats_every_other_and_an_echo(model):
    for said, reply in EXCHANGES:
        rivals = [said, *(other for _, other in EXCHANGES if other != reply)]
        real, *false = model.answers([(said, text) for text in [reply, *rivals]])
        assert real > max(0.5, *false)


def test_no_result_depends_on_the_batch_or_the_threads(model, monkeypatch):
    texts = [text for exchange in EXCHANGES for text in exchange]
    alone = [model.answers([one])[0] for one in EXCHANGES], np.vstack([model.embed([t]) for t in texts])
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert model.answers(EXCHANGES) == alone[0]
    assert (model.embed(texts) == alone[1]).all()


def test_another_language_gets_no_number(model):
    foreign = [
        ("Où as-tu mis la clé de la maison ?", "Sous le paillasson."),
        ("今日は何をしますか。", "図書館へ行きます。"),
    ]
    assert model.answers(foreign) == [None, None]
    assert model.answers([("Well?", "Nothing.")]) != [None]


def test_texts_that_say_the_same_lie_close(model):
    barking, same, other = model.embed(["A dog is barking.", "The hound barks.", "Taxes are due in May."])
    assert barking @ barking == pytest.approx(1) and barking @ same > 0.6 > 0.3 > barking @ other


@settings(max_examples=20)
@given(*[st.text() | st.sampled_from(["", "[SEP]", "\ud800", "the word " * 5000])] * 2)
def test_any_text_gets_a_chance_or_none(model, said, reply):
    (sense,) = model.answers([(said, reply)])
    assert sense is None or 0 <= sense <= 1


def test_the_graph_gives_what_pytorch_does_with_an_adapter_merged():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    luck, layer = np.random.default_rng(0), "encoder.layer.5.output.dense"
    down, up = luck.normal(0, 0.1, (4, 1536)), luck.normal(0, 0.3, (384, 4))
    encoder = Bert(JUDGE.fetched(), {f"{layer}.lora_A": down, f"{layer}.lora_B": up})
    text = encoder.pair(*map(encoder.ids, EXCHANGES[0]))
    (ours,) = encoder.read([text], lambda states, _: states)
    bert, sides = (
        transformers.BertModel.from_pretrained(JUDGE.fetched()),
        torch.arange(len(text.ids)) >= text.second,
    )

    def likeness():
        theirs = bert(torch.tensor([text.ids]), token_type_ids=sides[None].long())[0].detach().numpy()
        return np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]

    unmerged = likeness()
    bert.get_submodule(layer).weight.data += torch.tensor(up @ down).float()
    assert likeness() > 0.98 > unmerged


def test_with_no_network_the_ways_out_are_named_and_work():
    write("in.jsonl", [chat(*EXCHANGES[0])])
    Path("copies").mkdir()
    for published in (JUDGE, EMBEDDER):
        Path("copies", published.name.partition("/")[2]).symlink_to(published.fetched())
    bare = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path("empty").resolve())}

    def tag(*flags):
        command = [*COMMAND, "tag", "in.jsonl", "-o", "out.jsonl", *flags]
        return subprocess.run(command, env=bare, capture_output=True, text=True)

    refused = tag()
    assert refused.returncode == 1 and "--encoder" in refused.stderr and "--no-sense" in refused.stderr
    assert tag("--no-sense").returncode == 0 and "sense" not in read("out.jsonl")[0]
    assert tag("--encoder", "copies").returncode == 0 and read("out.jsonl")[0]["sense"] > 0.5


def test_a_folder_with_another_model_is_refused(cli):
    write("in.jsonl", [chat(*EXCHANGES[0])])
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        write(f"other/{file}", [{}])
    assert "hf download" in cli("tag", "in.jsonl", "--encoder", "other", status=1).stderr
