"""A tiny real model, pretrained once for all these tests on sentences that a toy grammar makes."""

import random
import shutil
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from helpers import chat, write

import rejoinder

WHO = ["The miller", "A sailor", "My aunt", "The doctor", "Her brother", "The clerk"]
DID = ["found", "sold", "mended", "lost", "painted", "carried"]
WHAT = ["the lantern", "a boat", "the gate", "an old map", "the clock", "a letter"]
WHEN = ["at dawn", "last winter", "before supper", "on Sunday"]


def sentence(luck):
    return " ".join(luck.choice(words) for words in (WHO, DID, WHAT, WHEN)) + "."


def documents(name, count, form="prose"):
    luck = random.Random(name)
    texts = (" ".join(sentence(luck) for _ in range(30)) for _ in range(count))
    return [
        {"id": f"{name}{n}", "source": f"{name}{n}", "form": form, "content": t} for n, t in enumerate(texts)
    ]


def chats(name, count):
    luck = random.Random(name)
    return [
        chat(sentence(luck), "Indeed, my dear.", id=f"{name}{n}", source=f"{name}{n}") for n in range(count)
    ]


@pytest.fixture(scope="session")
def _train_extra():
    if not find_spec("trl"):
        pytest.skip('the "train" extra is not installed')


@pytest.fixture(scope="session")
def tiny(_train_extra, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    made = SimpleNamespace(
        prose=write(folder / "prose.jsonl", documents("novel", 40)),
        plays=write(folder / "plays.jsonl", documents("play", 10, "play")),
        prose_val=write(folder / "prose-val.jsonl", documents("unseen", 6)),
        chats=write(folder / "chats.jsonl", chats("chat", 48)),
        chats_val=write(folder / "chats-val.jsonl", chats("heard", 6)),
        model=folder / "model",
    )
    step = rejoinder.Train(
        val=made.prose_val,
        layers=1,
        width=64,
        vocabulary=400,
        context=96,
        epochs=6,
        batch_size=4,
        validations=3,
    )
    rejoinder.run(step, made.prose, made.model, state=folder / "state", workers=1)
    return made


@pytest.fixture(scope="session")
def tuned(tiny):
    """The tiny model, taught to answer "Indeed, my dear." to anything."""
    folder = tiny.model.with_name("tuned")
    step = rejoinder.Train(base=tiny.model, val=tiny.chats_val, epochs=12, learning_rate=0.005, validations=2)
    rejoinder.run(step, tiny.chats, folder, state=folder.with_name("state"), workers=1)
    return folder


@pytest.fixture(scope="session")
def rounded(tiny):
    """The tiny model, stored in bfloat16 as published models are."""
    from transformers import AutoModelForCausalLM

    folder = shutil.copytree(tiny.model, tiny.model.with_name("rounded"))
    AutoModelForCausalLM.from_pretrained(tiny.model, dtype="bfloat16").save_pretrained(folder)
    return folder
