"""The exports of chat applications, and the layouts of public data sets."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy
import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.formats.chats.printed_lists import parsed
from rejoinder.formats.chats.rendered import transcript
from rejoinder.formats.reader import read_file
from rejoinder.formats.sources import InputFile
from rejoinder.text.reasoning import strip_reasoning

A, B, C, D = SAID = ["Is the bridge open?", "*nods* Until dusk, yes.", "And the ford?", "Too deep: it’s May."]
TURNS = list(zip(["user", "assistant"] * 2, SAID, strict=True))
ROOT = Path(__file__).parents[2]


def rows_of(name, content, kind="conversations"):
    path = Path(name)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return [item for item in read_file(InputFile(name, path, name, named=True), kind) if type(item) is dict]


def turns(row):
    return [(message["role"], message["content"]) for message in row["messages"]]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def node(name, parent, role, *parts, **more):
    content = {"content_type": more.pop("content_type", "text"), "parts": list(parts)}
    return {
        name: {
            "id": name,
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, **more},
        }
    }


def claude(name, parent, sender, *content):
    return {"uuid": name, "parent_message_uuid": parent, "sender": sender, "text": "", "content": content}


def discord(name, content, kind="Default"):
    return {"type": kind, "content": content, "author": {"name": name, "isBot": name == "Warden"}}


def telegram(name, text, **more):
    return {"id": 1, "type": "message", "date": "2024-05-01T10:00:00", "from": name, "text": text, **more}


def text(words):
    return {"type": "text", "text": words}


CHATGPT = {
    "title": "Bridge",
    "current_node": "d",
    "mapping": {
        "root": {"id": "root", "parent": None, "message": None},
        **node("s", "root", "system", "Be kind.", metadata={"is_visually_hidden_from_conversation": True}),
        **node("a", "s", "user", {"content_type": "image_asset_pointer"}, A),
        **node("t", "a", "assistant", content_type="thoughts"),
        **node("q", "t", "assistant", "search('bridge')", recipient="web"),
        **node("r", "q", "tool", "Open."),
        **node("b", "r", "assistant", f"{B} \ue200cite\ue202turn0search1\ue201", recipient="all"),
        **node("c", "b", "user", C),
        **node("d", "c", "assistant", D.replace("May", '\ue200entity\ue202["month","May",0]\ue201')),
        **node("later", "c", "assistant", "Dry."),
    },
}
WEBUI = {
    "models": ["small"],
    "history": {
        "currentId": "3",
        "messages": {
            **{
                str(n): {"id": str(n), "parentId": str(n - 1) if n else None, "role": role, "content": said}
                for n, (role, said) in enumerate(TURNS)
            },
            "9": {"id": "9", "parentId": "0", "role": "assistant", "content": "Shut."},
        },
    },
}
RISU = {"message": [{"role": role.replace("assistant", "char"), "data": said} for role, said in TURNS]}
TELEGRAM = {
    "name": "Bo",
    "type": "personal_chat",
    "messages": [
        {"id": 0, "type": "service", "date": "2024-05-01T09:00:00", "action": "phone_call", "text": ""},
        telegram("Al", A),
        telegram("Bo", ["*nods* ", {"type": "bold", "text": "Until"}, " dusk, yes."]),
        telegram("Al", "", photo="a.jpg"),
        telegram("Al", "Sale!", forwarded_from="Shop"),
        telegram("Al", C),
        telegram("Bo", D),
    ],
}
TREE = [
    {"message_id": "a", "parent_id": None, "role": "prompter", "text": A},
    {"message_id": "x", "parent_id": "a", "role": "assistant", "text": "Shut.", "rank": 1},
    {"message_id": "y", "parent_id": "a", "role": "assistant", "text": "Gone.", "rank": 0, "deleted": True},
    {"message_id": "b", "parent_id": "a", "role": "assistant", "text": B, "rank": 0},
    {"message_id": "c", "parent_id": "b", "role": "prompter", "text": C},
    {"message_id": "d", "parent_id": "c", "role": "assistant", "text": D},
]


def nested(message):
    return message | {"replies": [nested(one) for one in TREE if one["parent_id"] == message["message_id"]]}


def table(header, *rows):
    return "\n".join([header, *(",".join(f'"{cell}"' for cell in row) for row in rows)])


SO_FAR = f"Human: {A}\nAssistant: {B}\nHuman: {C}\nAssistant:"
FILES = {
    "chatgpt.json": [CHATGPT],
    "one chatgpt.json": CHATGPT,
    "claude.json": [
        {
            "uuid": "k",
            "chat_messages": [
                claude("a", "0000", "human", text(A)),
                claude("x", "a", "assistant", text("Shut.")),
                claude("b", "a", "assistant", {"type": "thinking", "thinking": "Hm."}, text(B)),
                claude("c", "b", "human") | {"text": C},
                claude("d", "c", "assistant", {"type": "tool_use", "name": "search"}, text(D)),
            ],
        }
    ],
    "webui.json": [{"id": "w", "chat": WEBUI}],
    "bare webui.json": [WEBUI],
    "Studio prompt": {
        "chunkedPrompt": {
            "chunks": [
                {"role": "user", "driveImage": {"id": "1"}},
                {"role": "user", "text": A},
                {"role": "model", "text": "Hm.", "isThought": True},
                *({"role": role.replace("assistant", "model"), "text": said} for role, said in TURNS[1:]),
            ]
        }
    },
    "gemini.json": {"contents": [{"role": role, "parts": [{"text": said}]} for role, said in TURNS]},
    "agnai.json": {
        "greeting": "",
        "messages": [
            {"msg": said, "userId" if role == "user" else "characterId": "1"} for role, said in TURNS
        ],
    },
    "risu.json": {"type": "risuChat", "ver": 2, "data": RISU, "folders": []},
    "all risu.json": {"type": "risuAllChats", "data": [RISU | {"name": "Chat 1"}, {"message": []}]},
    "kobold.json": {
        "gamestarted": True,
        "prompt": "{{[INPUT]}}" + A + "{{[INPUT_END]}}{{[OUTPUT]}}",
        "actions": [B[:9], B[9:], "\n{{[INPUT]}}\n" + C + "\n{{[OUTPUT]}}\n", D, "{{[INPUT]}}"],
    },
    "kobold chat.json": {
        "gamestarted": True,
        "prompt": f"Al: {A}",
        "actions": [f"\nBo: {B}", f"\nAl: {C}\nBo:", f" {D}"],
        "savedsettings": {"chatname": "Al", "chatopponent": "Bo||$||Cy"},
    },
    "cai.json": {
        "histories": {
            "histories": [
                {"msgs": []},
                {"msgs": [{"text": said, "src": {"is_human": role == "user"}} for role, said in TURNS]},
            ]
        }
    },
    "chub.jsonl": lines(*({"is_user": role == "user", "mes": {"message": said}} for role, said in TURNS)),
    "discord.json": {
        "channel": {"name": "inn"},
        "messages": [
            discord("Al", "", "GuildMemberJoin"),
            *(
                discord(name, said, "Reply")
                for name, said in zip(["Al", "Warden", "Cy", "Warden"], SAID, strict=True)
            ),
            discord("Al", "Pinned a message.", "ChannelPinnedMessage"),
        ],
    },
    "discord.csv": table(
        "AuthorID,Author,Date,Content,Attachments,Reactions",
        (2, "bo", "2024", "Pinned a message.", "", ""),
        *((n % 2, ["al", "bo"][n % 2], "2024", said, "", "") for n, said in enumerate(SAID)),
    ),
    "telegram.json": TELEGRAM,
    "account.json": {"about": "", "chats": {"about": "", "list": [TELEGRAM]}},
    "hh.jsonl": lines({"chosen": f"\n\n{SO_FAR} {D}", "rejected": f"\n\n{SO_FAR} Dry."}),
    "ultrachat.jsonl": lines({"id": "0", "data": SAID}),
    "dailydialog.jsonl": lines({"dialog": [f" {said} " for said in SAID], "act": [1] * 4}),
    "dailydialog.txt": "".join(f"{said} __eou__ " for said in SAID) + "\n",
    "numpy.csv": table("dialog,act", (str(numpy.array(SAID)), "[1 1 1 1]")),
    "python.csv": table("id,messages", (1, chat(*SAID)["messages"])),
    "objects.csv": table("id,messages", (1, numpy.array(chat(*SAID)["messages"]))),
    "labelled turns.jsonl": lines({"dialogue": [f"{'AB'[n % 2]}: {said}" for n, said in enumerate(SAID)]}),
    "trees.jsonl": lines({"message_tree_id": "a", "prompt": nested(TREE[0])}),
    "tree rows.jsonl": lines(*(message | {"message_tree_id": "a"} for message in TREE)),
    "tree rows without a tree.jsonl": lines(*TREE),
    "two names.jsonl": lines(
        {"conversations": [{"from": "AB"[n % 2], "value": s} for n, s in enumerate(SAID)]}
    ),
    "no roles.jsonl": lines({"messages": [{"text": said} for said in SAID]}),
    "empathetic.csv": table(
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance",
        *(("hit:0", n, "calm", "A trip.", n % 2, s.replace(",", "_comma_")) for n, s in enumerate(SAID)),
    ),
    "out of order.csv": table(
        "conversation_id,turn,sender,text",
        *(("c1" + " " * (n % 2), n + 8, *TURNS[n]) for n in (2, 0, 3, 1)),
    ),
    "authors.jsonl": lines(*({"chat_id": 1, "author": role, "message": said} for role, said in TURNS)),
    "in a prompt.jsonl": lines({"instruction": SO_FAR, "input": "", "output": D}),
    "in a message.jsonl": lines(chat(SO_FAR, D)),
    "names.csv": table("Name,Message", *(("AB"[n % 2], said) for n, said in enumerate(SAID))),
    "in an input.jsonl": lines({"prompt": SO_FAR.removesuffix("Assistant:"), "output": f"Assistant: {D}"}),
    "rounds.jsonl": lines(
        {"prompt": f"[Round 0]\n问：{A}\n答：{B}\n[Round 1]\n问：{C}\n答：", "response": D}
    ),
    **{
        f"history {n}.jsonl": lines({"instruction": C, "output": D, "history": history})
        for n, history in enumerate(
            [[A, B], str([(A, B)]), f"User: {A}\nAssistant: {B}", [{"user": A, "bot": B}], [[A, B]]]
        )
    },
    "typed.txt": "".join(f"{role.title()}: {said}\r\n" for role, said in TURNS),
    "typed.md": "# The bridge\n\n" + "".join(f"**{role.title()}:** {said}\n\n" for role, said in TURNS),
    "names.txt": "".join(f"{['You', 'Bo'][n % 2]}: {said}\n" for n, said in enumerate(SAID)),
}
TEMPLATES = {
    "chatml": ("<|im_start|>user\n{}<|im_end|>\n", "<|im_start|>assistant\n{}<|im_end|>\n"),
    "llama 3": (
        "<|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\n{}<|eot_id|>",
    ),
    "gemma": ("<start_of_turn>user\n{}<end_of_turn>\n", "<start_of_turn>model\n{}<end_of_turn>\n"),
    "mistral": ("<s>[INST] {} [/INST]", " {}</s>"),
    "zephyr": ("<|user|>\n{}</s>\n", "<|assistant|>\n{}</s>\n"),
    "deepseek": ("<｜User｜>{}", "<｜Assistant｜>{}<｜end▁of▁sentence｜>"),
    "guanaco": ("### Human: {}", "### Assistant: {}"),
    "alpaca": ("### Instruction:\n{}\n\n", "### Response:\n{}\n\n"),
    "vicuna": ("USER: {} ", "ASSISTANT: {}</s>"),
    "gpt-oss": (
        "<|start|>user<|message|>{}<|end|>",
        "<|start|>assistant<|channel|>analysis<|message|>Hm.<|end|>"
        "<|start|>assistant<|channel|>final<|message|>{}<|return|>",
    ),
}


def rendered(template, said):
    return "".join(TEMPLATES[template][n % 2].format(words) for n, words in enumerate(said))


@pytest.mark.parametrize("name", FILES)
def test_every_export_gives_the_same_conversation(name):
    assert list(map(turns, rows_of(name, FILES[name]))) == [TURNS]


@pytest.mark.parametrize("name", [name for name in FILES if not isinstance(FILES[name], str)])
def test_an_export_reads_the_same_on_one_line_and_for_any_step(name):
    assert list(map(turns, rows_of(name, json.dumps(FILES[name]), "any"))) == [TURNS]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_rendered_chat_is_taken_apart(template):
    assert list(map(turns, rows_of("a.jsonl", lines({"text": rendered(template, SAID)})))) == [TURNS]


def test_a_rendered_system_message_is_kept():
    (row,) = rows_of(
        "a.jsonl", lines({"text": f"<s>[INST] <<SYS>>\nBe brief.\n<</SYS>>\n\n{A} [/INST] {B} </s>"})
    )
    assert turns(row) == [("system", "Be brief."), *TURNS[:2]]


WORDS = st.text("abc é“.,\n*'\"\\", min_size=1).map(str.strip).filter(bool)


@given(st.sampled_from(sorted(set(TEMPLATES) - {"gpt-oss"})), st.lists(WORDS, min_size=2, max_size=6))
def test_any_turns_survive_any_template(template, said):
    messages = transcript(rendered(template, said))
    assert [message["content"] for message in messages if message["content"]] == said


@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8")), min_size=1, max_size=5))
def test_any_turns_survive_being_printed(said):
    messages = chat(*said)["messages"]
    assert parsed(str(messages)) == parsed(str(numpy.array(messages))) == messages
    assert (
        parsed(repr(numpy.array(said, dtype=object))) == parsed(str(numpy.array(said, dtype=object))) == said
    )


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "a", "user"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "id"]), inner),
    max_leaves=3,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@given(st.sampled_from([name for name in FILES if not isinstance(FILES[name], str)]), st.data())
def test_an_export_with_any_part_changed_is_read_or_refused(name, data):
    value = json.loads(json.dumps(FILES[name]))
    holder, key = data.draw(st.sampled_from(list(places(value))))
    holder[key] = data.draw(JSON)
    with suppress(rejoinder.RejoinderError):
        for row in rows_of(name, value):
            assert row["messages"] and all(isinstance(said, str) for _, said in turns(row))


@pytest.mark.parametrize(
    "reply",
    [
        f'<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm.\n</details>\n{B}',
        f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{B}<|return|>",
        f"analysisWe must answer.assistantfinal{B}",
        f"<thought>\nHm.\n</thought>\n\n{B}",
        f"<|channel>thought\nHm.\n<channel|>{B}",
        f"[THINK]Hm.[/THINK]{B}",
        f"<|begin_of_thought|>Hm.<|end_of_thought|><|begin_of_solution|>\n{B}\n<|end_of_solution|>",
    ],
)
def test_reasoning_of_every_make_is_removed(reply):
    assert strip_reasoning(reply) == B


@pytest.mark.parametrize(
    "reply", ["<details><summary>Notice</summary>Shut.</details>", "analysis shows it.", "finally, yes."]
)
def test_what_only_looks_like_reasoning_stays(reply):
    assert strip_reasoning(reply) == reply


def test_each_character_of_a_group_is_named_once(cli):
    said = [("Al", A), ("Bo", B), ("Cy", "Not so."), ("Al", C), ("Cy", D)]
    write("in.jsonl", [{"name": name, "is_user": name == "Al", "mes": words} for name, words in said])
    cli("convert", "in.jsonl", "-o", "once.jsonl")
    cli("convert", "once.jsonl", "-o", "twice.jsonl")
    expected = [words if name == "Al" else f"{name}: {words}" for name, words in said]
    assert [message["content"] for message in read("twice.jsonl")[0]["messages"]] == expected


@pytest.mark.parametrize(
    "header", ["session,role,message", "conversation,author,content", "conv,sender,text"]
)
def test_a_table_keeps_its_chats_apart_whatever_its_columns_are_called(header):
    saved = table(header, *((number, *turn) for number in (1, 2) for turn in TURNS))
    assert list(map(turns, rows_of("a.csv", saved))) == [TURNS] * 2


def test_a_burst_of_messages_is_one_turn():
    export = TELEGRAM | {"messages": [telegram("Al", A), telegram("Al", C), telegram("Bo", B)]}
    assert turns(rows_of("a.json", export)[0]) == [("user", f"{A}\n{C}"), ("assistant", B)]


def test_a_prompt_that_only_quotes_a_chat_stays_whole():
    prompt = f"Sum this up.\nUser: {A}\nAssistant: {B}\nUser: {C}"
    (row,) = rows_of("a.jsonl", lines({"instruction": prompt, "output": D}))
    assert turns(row) == [("user", prompt), ("assistant", D)]


def test_only_the_last_turn_of_a_rejected_transcript_is_rejected():
    assert rows_of("a.jsonl", FILES["hh.jsonl"])[0]["rejected"] == [{"role": "assistant", "content": "Dry."}]


def test_chats_on_lines_or_set_well_apart_are_not_merged():
    typed = f"User: {A}\nAssistant: {B}\n\nUser: {C}\nAssistant: {D}\n"
    assert list(map(turns, rows_of("a.txt", f"{typed}\n\n{typed}\n---\n{typed}"))) == [TURNS] * 3
    assert (
        list(map(turns, rows_of("a.jsonl", lines(*[[{"text": said} for said in SAID]] * 2)))) == [TURNS] * 2
    )


def test_stories_are_not_taken_for_messages_nor_messages_for_stories(cli):
    posts = [{"thread_id": 1, "author": name, "text": said} for name, said in zip("ABAB", SAID, strict=True)]
    assert [row["text"] for row in rows_of("a.jsonl", lines(*posts), "raw")] == SAID
    judged = [{"author": "human", "text": A}, {"author": "gpt", "text": B}]
    assert [row["text"] for row in rows_of("a.jsonl", lines(*judged), "raw")] == [A, B]
    Path("a.csv").write_text(FILES["out of order.csv"])
    assert "For chat logs" in cli("clean", "a.csv", status=1).stderr


def test_what_was_left_out_of_chats_is_counted():
    Path("a.json").write_text(json.dumps([CHATGPT, CHATGPT | {"mapping": {}}]))
    reading = rejoinder.run(rejoinder.Convert(), "a.json").results[0]
    counts = {row["what"]: row["count"] for row in reading.tables["Left out in reading"]}
    assert counts == {"tool use": 2, "messages on other branches": 1, "hidden turns": 1, "reasoning": 1}
    assert reading.taken == 2 and not reading.findings


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
@pytest.mark.parametrize("trainer", ["trl", "axolotl", "llama-factory", "openai", "sharegpt"])
def test_whatever_is_exported_reads_back(cli, trainer, form):
    write("in.jsonl", [chat(*SAID, lane="repremover", rejected=[{"role": "assistant", "content": B}])])
    form = "jsonl" if trainer == "openai" else form
    cli("export", "in.jsonl", "--for", trainer, "--pairs", "--format", form, "-o", "out")
    cli("convert", f"out/train.{form}", f"out/pairs.{form}", "-o", "back.jsonl")
    row, pair = read("back.jsonl")
    assert turns(row)[-2:] == TURNS[-2:] and turns(pair) == TURNS
    cli("export", write("pair.jsonl", [pair]), "--for", "trl", "--pairs", "-o", "again")
    assert read("again/pairs.jsonl")[0]["rejected"] == [{"role": "assistant", "content": B}]


def test_the_manuals_table_is_current():
    table = subprocess.check_output([sys.executable, ROOT / "scripts/chat_layouts.py"], text=True)
    assert table in (ROOT / "docs/formats.md").read_text(), "paste in what scripts/chat_layouts.py prints"


def test_a_chat_id_in_merged_cells_holds_for_the_rows_below():
    saved = "conversation_id,role,content\n1,user,a\n,assistant,b\n2,user,c\n,assistant,d\n"
    assert [[said for _, said in turns(row)] for row in rows_of("a.csv", saved)] == [["a", "b"], ["c", "d"]]


def test_a_picture_with_no_words_keeps_the_replies_around_it_apart(cli):
    said = ["Hello.", "Hello.", {"content_type": "image_asset_pointer"}, "A fine hedge."]
    mapping = {
        str(n): {
            "id": str(n),
            "parent": str(n - 1) if n else None,
            "message": {"author": {"role": ("user", "assistant")[n % 2]}, "content": {"parts": [part]}},
        }
        for n, part in enumerate(said)
    }
    cli("convert", write("in.jsonl", [{"mapping": mapping, "current_node": "3"}]), "-o", "out.jsonl")
    assert [m["content"] for m in read("out.jsonl")[0]["messages"][2:]] == ["[picture]", "A fine hedge."]
