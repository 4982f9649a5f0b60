import base64
import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin

from rejoinder.text.reasoning import strip_reasoning

SAID = ["Who’s there?", "*peers out* Only Zoë."]
EXPECTED = chat(*SAID)["messages"]
LAYOUTS = {
    "openai": [chat(*SAID)],
    "parts": [chat(SAID[0], [{"type": "reasoning", "value": "hm"}, {"type": "text", "value": SAID[1]}])],
    "sharegpt": [{"conversations": [{"from": "Human", "value": SAID[0]}, {"from": "gpt", "value": SAID[1]}]}],
    "preference": [{"conversations": EXPECTED[:1], "chosen": EXPECTED[1]}],
    "trl": [{"prompt": EXPECTED[:1], "completion": EXPECTED[1:]}],
    "alpaca": [{"instruction": SAID[0], "input": "", "response": SAID[1]}],
    "pippa": [{"conversation": {"message": SAID, "is_human": [True, False]}}],
    "webui": [{"internal": [[SAID[0], ""], ["", SAID[1]]], "visible": []}],
    "bare list": [EXPECTED, EXPECTED][:1],
    "a message a line": EXPECTED,
    "in a wrapper": [{"data": [chat(*SAID)]}],
    "tavern": [
        {"user_name": "unused"},
        {"is_user": True, "mes": SAID[0]},
        {"is_user": False, "is_system": True, "mes": "hidden"},
        {"is_user": False, "mes": SAID[1], "swipes": ["No.", SAID[1]]},
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_conversation(cli, layout):
    cli("convert", write("in.jsonl", LAYOUTS[layout]), "-o", "out.jsonl")
    assert [row["messages"] for row in read("out.jsonl")] == [EXPECTED]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>a</think>\n\nYes.", "Yes."),
        ("a\n</think>\nYes.", "Yes."),
        ("<think>cut off", ""),
        ("<think></think><THINK>b</THINK> Yes.", "Yes."),
        (" Write <think> and </think> around it. ", " Write <think> and </think> around it. "),
    ],
)
def test_reasoning_is_removed(reply, answer):
    assert strip_reasoning(reply) == answer


@given(st.text().filter(lambda text: "<" not in text))
def test_a_reply_without_reasoning_is_unchanged(text):
    assert strip_reasoning(text) == text


def test_an_unknown_speaker_is_recorded_not_guessed(cli):
    write("in.jsonl", [chat(*SAID), {"messages": [{"role": "Marta", "content": "Hello."}]}])
    cli("convert", "in.jsonl", "-o", "out.jsonl")
    (drop,) = read("out.dropped.jsonl")
    assert (drop["file"], drop["line"]) == ("in.jsonl", 2) and "Marta" in drop["why"]


@pytest.mark.parametrize("name", ["card.json", "card.png"])
def test_a_card_becomes_the_system_message(cli, name):
    card = json.dumps(
        {"spec": "chara_card_v2", "data": {"name": "Wren", "description": "{{Char}} helps <USER>."}}
    )
    Path("card.json").write_text(card)
    info = PngImagePlugin.PngInfo()
    info.add_text("chara", base64.b64encode(card.encode()).decode())
    Image.new("L", (1, 1)).save("card.png", pnginfo=info)
    cli("convert", write("in.jsonl", [chat(*SAID)]), "--card", name, "--user-name", "Al", "-o", "out.jsonl")
    system, *rest = read("out.jsonl")[0]["messages"]
    assert system == {"role": "system", "content": "You are Wren.\n\nWren helps Al."} and rest == EXPECTED


def test_a_picture_without_a_card_is_named(cli):
    Image.new("L", (1, 1)).save("plain.png")
    said = cli("convert", write("in.jsonl", [chat(*SAID)]), "--card", "plain.png", status=1).stderr
    assert "plain.png is not a character card" in said


def test_real_layouts_are_all_read(cli, data):
    cli("convert", data / "formats", "--card", data / "formats/card_v2_seraphina.png", "-o", "out.jsonl")
    rows = read("out.jsonl")
    assert len(rows) > 20 and not read("out.dropped.jsonl")
    assert all("Seraphina" in row["messages"][0]["content"] and len(row["messages"]) > 1 for row in rows)
