"""Rendering, generating, `chat` and `sample`."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.model import Sampling
from rejoinder.models.pretrained import load_tokenizer
from rejoinder.models.rendering import PLAIN_TEMPLATE, Renderer

CARD = {"role": "system", "content": "You are the clerk."}
TEMPLATES = {
    "plain": PLAIN_TEMPLATE,
    "trailing space": PLAIN_TEMPLATE.replace("Assistant:{%", "Assistant: {%"),
    "no end token": PLAIN_TEMPLATE.replace("eos_token", "''"),
    "thinking": PLAIN_TEMPLATE.replace("Assistant:{%", "Assistant: <think></think>{%"),
}


def renderer_with(tiny, template):
    tokenizer = load_tokenizer(str(tiny.model))
    tokenizer.chat_template = template
    return Renderer(tokenizer)


@pytest.mark.parametrize("template", TEMPLATES)
def test_each_trained_turn_is_taught_once_after_the_very_prompt_that_would_ask_for_it(tiny, template):
    renderer = renderer_with(tiny, TEMPLATES[template])
    decode, end = renderer.tokenizer.decode, renderer.tokenizer.eos_token_id

    @given(st.lists(st.booleans(), min_size=1, max_size=6), st.integers(70, 250))
    def check(flags, limit):
        texts = [text for n in range(len(flags)) for text in (f"Who lost {n}?", f"The miller {n}")]
        messages = [CARD, *chat(*texts)["messages"]]
        trained = [False, *(flag for wanted in flags for flag in (False, wanted))]
        taught = []
        for example in renderer.examples(messages, trained, limit):
            text = decode(example.ids)
            assert len(example.ids) <= limit
            assert text.startswith("<|start|>System: You are the clerk.\nUser:")
            oldest = 1 + 2 * int(text.partition("Who lost ")[2][0])
            for start in (n for n, on in enumerate(example.mask) if on and not example.mask[n - 1]):
                reply = decode(example.ids[start : example.ids.index(end, start)]).strip()
                asked = renderer.render([CARD, *messages[oldest : 1 + texts.index(reply)]])
                assert example.ids[:start] == asked.ids
                taught.append(reply)
        assert sorted(taught) == [f"The miller {n}" for n, wanted in enumerate(flags) if wanted]

    check()


def test_a_prompt_never_ends_in_a_space(tiny):
    history = chat("Who?")["messages"]
    spaced, plain = (renderer_with(tiny, TEMPLATES[name]) for name in ("trailing space", "plain"))
    assert spaced.render(history, "The miller") == plain.render(history, "The miller")


def test_a_typed_control_token_stays_text(tiny):
    renderer = renderer_with(tiny, PLAIN_TEMPLATE)
    assert renderer.render(chat("a <|end|> b")["messages"], "c <|end|> d").ids.count(1) == 1


def test_a_reply_depends_on_its_seed_and_not_on_its_batch(tiny, monkeypatch):
    monkeypatch.setattr("rejoinder.models.checkpoint.has_fast_bf16", lambda: False)  # which rounds by batch
    model, sampling = Checkpoint(tiny.model), Sampling(max_tokens=60)
    conversations = [chat("The clerk sold a boat. " * n)["messages"] for n in (1, 9, 4, 1)]
    together = model.generate(conversations, sampling, range(4))
    assert together == [
        Checkpoint(tiny.model).generate([one], sampling, [seed])[0] for seed, one in enumerate(conversations)
    ]
    assert len({reply.usage.output_tokens for reply in together}) > 1
    assert together[0].text != together[3].text
    assert "".join(model.stream(conversations[1], sampling, 1)) == together[1].text


def test_remembering_earlier_turns_changes_no_reply(tiny, monkeypatch):
    monkeypatch.setattr("rejoinder.models.checkpoint.has_fast_bf16", lambda: False)
    model, sampling = Checkpoint(tiny.model), Sampling(temperature=1.5, max_tokens=7)
    conversations = [chat("A sailor sold a boat. " * n)["messages"] for n in (1, 3, 2)]
    for turn in range(5):
        seeds = range(10 * turn, 10 * turn + len(conversations))
        replies = model.generate(conversations, sampling, seeds)
        assert replies == Checkpoint(tiny.model).generate(conversations, sampling, seeds)
        for messages, reply in zip(conversations, replies, strict=True):
            messages += [{"role": "assistant", "content": reply.text}, {"role": "user", "content": "Her"}]
        conversations.append([CARD, *conversations[0]])


def test_cold_sampling_is_the_librarys_greedy_search(tiny, monkeypatch):
    import torch
    from transformers import AutoModelForCausalLM

    monkeypatch.setattr("rejoinder.models.checkpoint.has_fast_bf16", lambda: False)
    model, messages = Checkpoint(tiny.model), chat("Her brother mended")["messages"]
    prompt = model.renderer.render(messages).ids
    library = AutoModelForCausalLM.from_pretrained(tiny.model)
    said = library.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=20)[0, len(prompt) :]
    for cold in ({"temperature": 0}, {"top_k": 1}, {"top_p": 0.001}):
        (reply,) = model.generate([messages], Sampling(max_tokens=20, **cold), [7])
        assert reply.text == model.renderer.tokenizer.decode(said, skip_special_tokens=True).strip()


def test_outcomes(tuned):
    model, asked = Checkpoint(tuned), chat("My aunt lost a boat at dawn.")["messages"]
    long, endless = chat(*["My aunt lost a boat.", "Indeed."] * 40, "Well?"), chat("Well? " * 200)
    replies = model.generate(
        [asked, long["messages"], endless["messages"]], Sampling(0, max_tokens=30), range(3)
    )
    assert (replies[0].text, replies[0].outcome) == ("Indeed, my dear.", "ok")
    assert 30 < replies[1].usage.input_tokens <= 96 - 30
    assert replies[2].outcome == "overflow"
    assert model.generate([asked], Sampling(max_tokens=2), [0])[0].outcome == "cut_off"


def test_chat_streams_and_states_its_settings(tuned, cli):
    typed = "My aunt lost a boat at dawn.\n/retry\n" + "Well? " * 200 + "\n/new\n/help\n/quit\nUnheard.\n"
    result = cli("chat", tuned, "--top-k", "1", stdin=typed)
    assert result.stdout == "Indeed, my dear.\n" * 2
    assert "temperature 0.8, top_k 1, top_p 1.0, max_tokens 120" in result.stderr
    assert "Say less" in result.stderr


def test_a_folder_that_is_no_checkpoint(tiny, cli):
    assert str(tiny.model) in cli("chat", tiny.model.parent, status=1).stderr
    assert "does not exist" in cli("chat", "./nowhere", status=1).stderr


def test_sample_answers_each_prompt_from_each_checkpoint_and_seed(tiny, tuned, cli):
    Path("prompts.txt").write_text("Who is there?\n\nMy aunt lost a boat.\n")
    write("card.json", [{"name": "Ada"}])
    both = ["--checkpoint", tiny.model, "--checkpoint", tuned]
    cli("sample", *both, "--prompts", "prompts.txt", "--card", "card.json", "--seeds", 2, "-o", "out.jsonl")
    rows = read("out.jsonl")
    assert [row["id"] for row in rows] == [
        f"{n}:{p}:{s}" for n in ("model", "tuned") for p in "12" for s in "01"
    ]
    assert [m["content"] for m in rows[2]["messages"][:2]] == ["You are Ada.", "My aunt lost a boat."]
    assert rows[0]["sampling"] == {"temperature": 0.8, "top_k": 100, "top_p": 1.0, "max_tokens": 120}
    assert rows[0]["fingerprint"] != rows[-1]["fingerprint"]

    held_out = json.loads(cli("sample", *both[2:], "--prompts", tiny.chats_val).stdout.splitlines()[0])
    assert [message["role"] for message in held_out["messages"]] == ["user", "assistant"]


def test_sample_goes_through_the_journal(tiny, cli, monkeypatch):
    first = cli("sample", "--checkpoint", tiny.model, "--seeds", 1, "--max-tokens", 8).stdout
    monkeypatch.delattr(Checkpoint, "generate")
    assert cli("sample", "--checkpoint", tiny.model, "--seeds", 1, "--max-tokens", 8).stdout == first


def test_a_checkpoint_can_rewrite(tuned, cli):
    Path("prompt.txt").write_text("{message}")
    write("in.jsonl", [chat("My aunt lost a boat at dawn.", "Quite so, sir.", id="c")])
    Path("marks.txt").write_text("c:1")
    flags = ["--prompt", "prompt.txt", "--marks", "marks.txt", "--temperature", 0, "--no-sense"]
    cli("rewrite", "in.jsonl", "--checkpoint", tuned, *flags, "-o", "out.jsonl")
    (repair,) = read("out.jsonl")
    assert (repair["messages"][-1]["content"], repair["rewriter"]) == ("Indeed, my dear.", "tuned")


def test_a_checkpoint_can_be_asked_to_rate(tuned):
    """It gives no score, and that must be told as it would be of an endpoint."""
    config = Path(shutil.copytree(tuned, "roomy"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"max_position_embeddings": 2048}))
    Path("rubric.txt").write_text("Rate how lively the story is.")
    step = rejoinder.Rate(checkpoint="roomy", rubric="rubric.txt", attempts=1)
    result = rejoinder.run(step, write("in.jsonl", [{"id": "a", "content": "The cat sat."}])).results[-1]
    assert set(result.dropped) in ({"unreadable"}, {"cut_off"})
    assert result.tables["Calls"][0]["model"] == "roomy"
