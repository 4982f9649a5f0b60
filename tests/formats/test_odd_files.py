"""Files that could be taken for something else."""

import json
import os
import tarfile
import threading
from pathlib import Path

import pytest
from helpers import chat, read, write

import rejoinder

ROW = chat("Hello.", "Good day.")
ASKED, ANSWERED = ROW["messages"]
LINE = json.dumps(ROW) + "\n"


class Same(rejoinder.RowStep):
    def apply(self, row):
        yield row


def load(*inputs, **how):
    return rejoinder.run(Same(), inputs, workers=1, **how)


def chats(*inputs):
    return [row["messages"] for row in load(*inputs).rows()]


@pytest.mark.parametrize("first", ['{"messages": [', "{", "[INFO] export started", "```json"])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_broken_first_line_costs_only_itself(first, rows):
    Path("in.jsonl").write_text(f"{first}\n{LINE * rows}")
    result = load("in.jsonl").results[0]
    assert result.kept == {"rows": rows} and [drop["line"] for drop in result.ledger] == [1]


TAVERN = [
    {"user_name": "Al", "chat_metadata": {}},
    {"is_user": True, "mes": "Hello.", "title": ""},
    {"is_user": False, "mes": "Good day.", "title": ""},
]
TWO_CHATS = {
    "joined logs": TAVERN * 2,
    "joined arrays": [[ROW], [ROW]],
    "a log and a row": [*TAVERN, ROW],
    "a message a row": [m | {"id": n, "chat_id": n % 2} for n, m in enumerate([ASKED] * 2 + [ANSWERED] * 2)],
    "a reply as text": [{"prompt": [ASKED], "completion": "Good day."}] * 2,
    "whole chats as chosen": [
        {"prompt": "Hello.", "chosen": ROW["messages"]},
        {"prompt": "Hello.", "chosen": ROW["messages"], **ROW},
    ],
    "a prompt as text": [{"prompt": "Hello.", "chosen": [ANSWERED]}] * 2,
}


@pytest.mark.parametrize("name", TWO_CHATS)
def test_chats_are_neither_merged_nor_lost(name):
    assert chats(write("in.jsonl", TWO_CHATS[name])) == [ROW["messages"]] * 2


def test_a_table_of_messages_is_a_chat():
    Path("in.csv").write_text("id,role,content\n1,user,Hello.\n2,assistant,Good day.\n")
    assert chats("in.csv") == [ROW["messages"]]


def test_one_row_with_a_list_of_its_own_is_not_a_wrapper():
    assert chats(write("in.jsonl", [ROW | {"items": [{"name": "lamp"}]}])) == [ROW["messages"]]


def test_a_named_speaker_is_read_only_where_the_role_is_certain():
    def spoken(*speakers):
        return {"conversations": [{"from": speaker, "value": "Hm."} for speaker in speakers]}

    run = load(write("in.jsonl", [spoken("human", "Wren"), spoken("human", "gpt", "Wren")]))
    (row,), (drop,) = run.rows(), run.results[0].ledger
    assert row["messages"][1] == {"role": "assistant", "content": "Hm.", "name": "Wren"}
    assert drop["line"] == 2 and "`role`" in drop["why"]


@pytest.mark.parametrize(
    ("name", "text", "content"),
    [
        ("in.tsv", 'id\ttext\n1\t"Go," she said.\n', '"Go," she said.'),
        ("in.tsv", 'id\ttext\n1\t"""Go,"" she said."\n', '"Go," she said.'),
        ("in.csv", 'id, text\n1, "Go, she said."\n', "Go, she said."),
        ("in.csv", "```\nid,text\n1,Go.\n```\n", "Go."),
        ("in.txt", "[[1]] Go.", "[[1]] Go."),
    ],
)
def test_marks_in_a_story_are_kept(name, text, content):
    Path(name).write_text(text)
    assert [row["content"] for row in load(name).rows()] == [content]


def test_front_matter_is_not_part_of_a_story():
    Path("a.md").write_text(
        '---\r\ntitle: "The Ferry"\r\ntags:\r\n- sea\r\n---\r\n\r\nOnce.\n\n---\n\nTwice.'
    )
    (row,) = rejoinder.run(rejoinder.Prune(), "a.md").rows()
    assert (row["title"], row["content"]) == ("The Ferry", "Once.\n\n---\n\nTwice.")


def test_an_empty_file_or_broken_link_in_a_folder_is_named_and_passed_over():
    write("in/a.jsonl", [ROW])
    Path("in/b.jsonl").touch()
    Path("in/c.jsonl").symlink_to("gone")
    run = load("in")
    assert [drop["id"] for drop in run.results[0].ledger] == ["b.jsonl", "c.jsonl"]
    (finding,) = run.findings
    assert finding.problem == "b.jsonl is empty, c.jsonl is a broken link."


@pytest.mark.parametrize(
    ("name", "text"), [("b.txt", "\ufeff\r\n"), ("b.json", "[]"), ("b.csv", "id,text\n")]
)
def test_a_file_with_no_rows_in_a_folder_is_as_good_as_empty(name, text):
    write("in/a.jsonl", [ROW])
    Path("in", name).write_text(text)
    assert {"file": name, "why": "empty"} in load("in").results[0].tables["Skipped files"]


def test_earlier_outputs_and_the_state_are_not_read_again():
    write("in/a.jsonl", [ROW])
    for output in ("in/first", "in/second"):
        run = rejoinder.run([Same()], "in", output, state="in/state")
        assert len(read(f"{output}/train.jsonl")) == 1
    assert {"file": "first/train.jsonl", "why": "an earlier output"} in run.results[0].tables["Skipped files"]
    assert len(chats("in/first")) == 1


def test_a_pipe_is_read_once():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[LINE], daemon=True).start()
    assert chats("pipe") == [ROW["messages"]]


def test_a_lone_surrogate_in_an_id_or_a_fault_harms_nothing():
    rows = [ROW | {"id": "\ud83d"}] * 2 + [{"\ud83d": 1}]
    assert [row["id"] for row in load(write("in.jsonl", rows)).rows()] == ["\ufffd", "\ufffd#2"]


@pytest.mark.parametrize(
    "header", ["Conversation Id,Role,Content", "conversationId,role,content", "id,from,value"]
)
def test_a_table_of_messages_keeps_its_chats_apart(header):
    lines = (f"{n},{message['role']},{message['content']}\n" for n in (1, 2) for message in ROW["messages"])
    Path("in.csv").write_text(f"{header}\n{''.join(lines)}")
    assert chats("in.csv") == [ROW["messages"]] * 2


def test_flags_saved_as_text():
    Path("log.csv").write_text("is_user,is_system,mes\nTrue,False,Hello.\nFalse,False,Good day.\n")
    assert chats("log.csv") == [ROW["messages"]]
    rows = [{"messages": [ASKED, ANSWERED | flag]} for flag in ({"weight": "0"}, {"train": "false"})]
    assert [messages[1]["train"] for messages in chats(write("in.jsonl", rows))] == [False, False]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"prompt": "A", "input": "", "output": "B"}, ["A", "B"]),
        ({"instruction": "A", "context": "C", "response": "B"}, ["A\n\nC", "B"]),
        ({"prompt": "A", "context": [1, 2], "response": "B"}, ["A", "B"]),
        ({"instruction": "A", "output": "B", "history": '[["C", "D"]]'}, ["C", "D", "A", "B"]),
        ({"instruction": "A", "output": "B", "history": chat("C", "D")["messages"]}, ["C", "D", "A", "B"]),
        (chat("A", [{"text": "hm", "thought": True}, {"text": "B"}]), ["A", "B"]),
        (chat("A", [{"type": "reasoning_text", "text": "hm"}, {"type": "output_text", "text": "B"}]), "AB"),
    ],
)
def test_all_that_is_said_is_read_and_nothing_else(row, said):
    assert chats(write("in.jsonl", [row])) == [chat(*said)["messages"]]


def test_a_line_that_ends_before_the_answer_is_not_an_exchange():
    Path("in.csv").write_text("instruction,output\nHello.,Good day.\nAnd more.\n")
    assert chats("in.csv") == [ROW["messages"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("columns.json", '{"id": [1, 2], "text": ["One.", "Two."]}'),
        (
            "months.jsonl",
            '{"id": 1.0, "mes": 3, "storyText": "One."}\n{"id": 2.0, "Text": "Two.", "text": ""}',
        ),
        ("pandas.json", '{"id": {"0": 1, "1": 2}, "text": {"0": "One.", "1": "Two."}}'),
        ("numbered.jsonl", '{"id": 1, "story": 17, "body": "One."}\n{"id": 2, "body": "Two."}'),
        ("from excel.txt", "ID\tStory Text\r\n1\tOne.\r\n2\tTwo.\r\n"),
        ("no ending", '"id","text"\n1,One.\n2,Two.\n'),
    ],
)
def test_stories_are_neither_merged_nor_lost(name, text):
    Path(name).write_text(text, encoding="utf-16")
    assert [(row["id"], row["content"]) for row in load(name).rows()] == [("1", "One."), ("2", "Two.")]


def test_a_cell_that_reads_like_a_column_name_does_not_make_a_header():
    Path("in.csv").write_text("key,kind,prose\n1,story,One.\n2,story,Two.\n")
    rows = rejoinder.run(rejoinder.Prune(content_field="prose"), "in.csv").rows()
    assert [row["content"] for row in rows] == ["One.", "Two."]


def test_a_numbered_source_is_kept():
    assert [row["source"] for row in load(write("in.jsonl", [ROW | {"source": 1342}])).rows()] == ["1342"]


def test_chats_that_carry_their_card_are_not_skipped_as_cards():
    write("in/a.jsonl", [ROW | {"name": "Wren", "first_mes": "Hello."}])
    assert chats("in") == [ROW["messages"]]


def test_a_tar_archive_is_not_taken_for_a_story():
    with tarfile.open("dump.tar.gz", "w:gz") as archive:
        archive.add(write("in.jsonl", [ROW]))
    with pytest.raises(rejoinder.RejoinderError, match="unpack it first"):
        load("dump.tar.gz")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", r"{\rtf1\ansi Once.}", "RTF"),
        ("a.txt", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_markup_is_not_taken_for_a_story(name, text, cause):
    Path(name).write_text(text)
    with pytest.raises(rejoinder.RejoinderError, match=cause):
        load(name)


def test_a_wrappers_other_lists_are_read_or_recorded(cli):
    wrapper = {"version": 2, "data": [ROW], "more": [chat("Well?", "No.")], "authors": [{"name": "Wren"}]}
    Path("in.json").write_text(json.dumps(wrapper))
    cli("convert", "in.json", "-o", "out.jsonl")
    assert [row["messages"][1]["content"] for row in read("out.jsonl")] == ["Good day.", "No."]
    assert [drop["reason"] for drop in read("out.dropped.jsonl")] == ["unreadable"]


def test_chats_given_as_books_are_called_chats(cli):
    assert "it is a chat" in cli("extract", write("in.jsonl", [ROW]), status=1).stderr
