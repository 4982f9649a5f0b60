"""No edit is lost: to another tab, a failed save, a rebuilt file or a rerun."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import servers
from helpers import SAMPLE, chat, read, write
from reviewing import STATE, expect, fill, grades, press, settled, shows

from rejoinder.formats.grade_store import save, store_path
from rejoinder.rows.grade import Grade, fingerprint

SAID = ["Good morning!", "Is it?", "The sun is up.", "So is the rent."]
ROWS = [chat(*SAID, id="a"), chat("Whose lamp is that?", "The ferryman’s.", id="b")]
STORY = {"id": "story", "content": "\n\n".join(f"On day {n} the keeper wound the clock." for n in range(80))}


def reads(page, *texts):
    expect(page.locator("p.text")).to_have_text(list(texts))


@pytest.fixture
def tabs(visit, serve):
    address = serve(write("pool.jsonl", ROWS))[1]
    return settled(visit(address)), settled(visit(address))


def test_edits_in_two_tabs_both_survive_and_undo_takes_back_only_its_own(tabs):
    first, second = tabs
    fill(first, "e", "Morning.")
    press(second, "ArrowDown", "ArrowDown")
    fill(second, "e", "The sun is out.")
    reads(second, "Morning.", SAID[1], "The sun is out.", SAID[3])
    press(first, "u")
    reads(first, *SAID[:2], "The sun is out.", SAID[3])

    press(first, "[", "s")  # the turn that the other tab edits next moves, and changes its role
    fill(second, "e", "The sun is in.")
    reads(second, SAID[1], "The sun is in.", SAID[3])
    expect(second.locator(".assistant .text")).to_have_text(["The sun is in."])
    press(first, "u", "u")
    reads(first, *SAID[:2], "The sun is in.", SAID[3])


def test_two_tabs_edit_different_paragraphs_of_a_story(visit, serve):
    address = serve(write("pool.jsonl", [STORY]))[1]
    first, second = settled(visit(address)), settled(visit(address))
    fill(first, "e", STORY["content"].replace("day 3 ", "night 3 "), save="Control+Enter")
    fill(second, "e", STORY["content"].replace("day 70 ", "night 70 "), save="Control+Enter")
    assert second.locator("p.text").text_content().count("night") == 2


def test_the_user_chooses_when_two_tabs_change_one_thing(tabs):
    first, second = tabs
    fill(first, "e", "Morning.")
    fill(second, "e", "Good day.")
    expect(second.locator("#alert")).to_contain_text("Another tab changed this text to “Morning.”")
    expect(second.locator("#editor")).to_have_value("Good day.")
    press(second, "m")
    reads(second, "Good day.", *SAID[1:])
    press(first, "u")
    expect(first.locator("#alert")).to_contain_text("“Good day.”")
    press(first, "t", "k")
    press(second, "r")
    expect(second.locator("#alert")).to_contain_text("decision to “keep”")
    assert (grades()["a"].status, grades()["a"].edited["messages"][0]["content"]) == ("keep", "Good day.")


def test_typing_outlasts_dismiss_and_cancel(visit, serve):
    page = settled(visit(serve(write("pool.jsonl", ROWS))[1]))
    store_path(STATE).mkdir()
    fill(page, "e", "Typed with care.")
    page.click("#dismiss")
    expect(page.locator("#alert")).to_be_hidden()
    expect(page.locator("#editor")).to_have_value("Typed with care.")
    store_path(STATE).rmdir()
    press(page, "Escape")
    reads(page, *SAID)
    press(page, "u", "Enter")
    reads(page, "Typed with care.", *SAID[1:])


def test_typing_goes_to_its_own_row_when_the_rows_have_shifted(visit, serve):
    server, address = serve(write("pool.jsonl", ROWS))
    page = settled(visit(address))
    server.kill()
    server.wait()
    serve(write("pool.jsonl", ROWS[::-1]), port=urlsplit(address).port)
    fill(page, "e", "Typed with care.")
    reads(page, "Typed with care.", *SAID[1:])
    press(page, "k")
    assert list(grades()) == ["a"]


def test_a_story_is_edited_in_place_with_new_lines_and_is_not_kept_empty(visit, serve):
    page = settled(visit(serve(write("pool.jsonl", [STORY]))[1]))
    main = page.locator("main")
    main.evaluate("main => main.scrollTo(0, 2000)")
    page.keyboard.type("eA rook.\nRooks.")
    assert main.evaluate("main => main.scrollTop") == pytest.approx(2000, abs=60)
    press(page, "Control+Enter")
    expect(page.locator("#status")).to_have_text("Undecided")
    assert 1000 < page.locator("p.text").text_content().index("A rook.\nRooks.") < 2000

    fill(page, "e", " ", save="Control+Enter")
    press(page, "k")
    expect(page.locator("#alert")).to_contain_text("nothing to train on")
    assert not grades()


def test_the_original_comes_back_after_a_rerun_and_repeats_count_once(visit, serve, cli):
    def rerun():
        cli("apply-grades", "raw.jsonl", "-o", "pool.jsonl")
        rows = read("pool.jsonl")
        page = visit(serve(write("twice.jsonl", [*rows, rows[0] | {"id": "a:use2"}]))[1])
        press(page, "ArrowLeft")
        shows(page, "a")
        return page

    page = visit(serve(write("raw.jsonl", ROWS))[1])
    fill(page, "e", "Morning.")
    press(page, "k")
    page = rerun()
    expect(page.locator("#whole")).to_have_text("1 kept · 0 rejected · 1 to go")
    fill(page, "e", "Good day.")
    page = rerun()
    expect(page.locator("#notice")).to_have_text("Edited. O brings back the original.")
    press(page, "o")
    reads(page, *SAID)
    expect(page.locator("#notice")).to_be_hidden()


def test_a_review_from_inside_the_output_folder_reaches_the_next_run(visit, serve, cli):
    run = ("run", "stories", SAMPLE / "stories.jsonl", "-o", "out", "--split.share", 0.3)
    cli(*run)
    rejected = read("out/val.jsonl")[0]["id"]
    Path("out/.rejoinder").mkdir()
    press(visit(serve("val.jsonl", cwd="out")[1]), "r")
    cli(*run)
    assert rejected not in [row["id"] for row in read("out/val.jsonl")]


def test_grades_of_a_trainers_rows_reach_their_conversations(visit, serve, cli):
    long = chat(
        "Any room?", "In the loft.", "Is it dry?", "When it does not rain.", "How much?", "Two.", id="a"
    )
    write("chats.jsonl", [long, chat(*SAID, id="b"), ROWS[1] | {"id": "c"}])
    export = ("--for", "trl", "-o", "out")
    cli("export", "chats.jsonl", *export)
    page = visit(serve("out/train.jsonl")[1])
    press(page, "ArrowDown")
    fill(page, "e", "In the attic.")
    press(page, "k", "r", "k", "r")
    cli("apply-grades", "chats.jsonl", "-o", "graded.jsonl")
    cli("export", "graded.jsonl", *export)
    rows = read("out/train.jsonl")
    assert [row["completion"][0]["content"] for row in rows] == ["In the attic.", "Two.", "The ferryman’s."]
    assert rows[1]["prompt"][1]["content"] == "In the attic."


def test_a_speaker_is_corrected_and_a_turn_is_split(visit, serve):
    row = chat("Is the ferry in?", "Not yet. Then I shall wait.", "Sit down.", id="a")
    for n, (message, name) in enumerate(zip(row["messages"], ["Martha", "Tom", "Tom"], strict=True)):
        message |= {"name": name, "start": 40 * n, "end": 40 * n + 30}
    row["messages"][2]["role"] = "assistant"
    page = visit(serve(write("pool.jsonl", [row]))[1])
    press(page, "ArrowDown", "w")
    page.keyboard.insert_text("Tom Reed")
    page.get_by_label("Gender").select_option("M")
    page.get_by_label("in all their turns").check()
    press(page, "Enter")
    expect(page.locator(".fate")).to_have_text(["joined to the turn above"])
    press(page, "e", *["ArrowLeft"] * len("Then I shall wait."), "Alt+Enter", "k")
    tom = {"role": "assistant", "name": "Tom Reed", "gender": "M"}
    assert grades()["a"].edited["messages"][1:] == [
        tom | {"content": "Not yet.", "start": 40, "end": 70},
        {"role": "user", "name": "Martha", "content": "Then I shall wait."},
        tom | {"content": "Sit down.", "start": 80, "end": 110},
    ]


def test_a_corrected_name_reaches_the_cast(visit, serve, cli):
    Path("quay.txt").write_text(
        "“Is the ferry in?” asked Martha.\n\n“Not yet,” said Tom.\n", encoding="utf-8"
    )
    cli("extract", "quay.txt", "-o", "pool.jsonl")
    page = visit(serve("pool.jsonl")[1])
    press(page, "w")
    page.keyboard.insert_text("Martha Reed")
    press(page, "Enter")
    cli("extract", "quay.txt", "-o", "pool.jsonl")
    assert [turn["name"] for turn in read("pool.jsonl")[0]["messages"]] == ["Martha Reed", "Tom"]


def test_the_line_that_sets_the_scene_follows_the_speakers(visit, serve):
    row = chat(*SAID, id="a")
    for n, message in enumerate(row["messages"]):
        message["name"] = ("Dr. Pell", "Pell")[n % 2]
    row["messages"].insert(0, {"role": "system", "content": "You are Pell, talking with Dr. Pell."})
    page = visit(serve(write("pool.jsonl", [row]))[1])
    press(page, "s")
    expect(page.locator(".system .text")).to_have_text("You are Dr. Pell, talking with Pell.")
    press(page, "ArrowDown", "w")
    page.keyboard.insert_text("Ada")
    page.get_by_label("in all their turns").check()
    press(page, "Enter")
    expect(page.locator(".system .text")).to_have_text("You are Dr. Pell, talking with Ada.")


def test_grades_reach_the_validation_rows_of_books(visit, serve, cli):
    run = ("run", "books", SAMPLE / "books", "-o", "out", "--split.share", 0.4, "--no-sense")
    cli(*run)
    rejected, kept, *_ = read("out/val.jsonl")
    page = visit(serve("out/val.jsonl")[1])
    press(page, "r")
    fill(page, "e", "Typed with care.")
    press(page, "k")
    cli(*run)
    rows = {row["id"]: row for row in read("out/val.jsonl")}
    assert rejected["id"] not in rows and rows[kept["id"]]["messages"][1]["content"] == "Typed with care."


def test_a_rejected_replay_row_of_deloop_is_gone_after_a_rerun(visit, serve, cli, writer):
    chats = [chat("Well?", writer.text(24), *["And?", writer.text(24)] * 2, id=str(n)) for n in range(8)]
    with servers.serve(lambda _: writer.text(24)) as server:
        run = (
            "run",
            "deloop",
            write("chats.jsonl", chats),
            "-o",
            "out",
            "--no-sense",
            "--blend",
            *server.flags,
        )
        cli(*run)
        reply = next(row for row in read("out/blend/train.jsonl") if len(row["prompt"]) == 1)["completion"]
        page = visit(serve("out/blend/train.jsonl")[1])
        shows(page, "train.jsonl:1")
        while page.locator("p.text").last.text_content() != reply[0]["content"]:
            press(page, "ArrowRight")
        press(page, "r")
        cli(*run)
    assert reply not in [row["completion"] for row in read("out/blend/train.jsonl")]


def test_a_rejected_pair_of_deloop_is_gone_after_a_rerun(visit, serve, cli, writer):
    chats = [chat("Well?", loop := writer.text(24), "And?", loop, id=str(n)) for n in range(8)]
    with servers.serve(lambda _: writer.text(24)) as server:
        run = ("run", "deloop", write("chats.jsonl", chats), "-o", "out", "--no-sense", *server.flags)
        cli(*run)
        before = read("out/pairs.jsonl")
        page = visit(serve("out/pairs.jsonl")[1])
        shows(page, "pairs.jsonl:1")
        press(page, "r")
        cli(*run)
    assert read("out/pairs.jsonl") == before[1:] and len(read("out/repairs.jsonl")) == 7


@pytest.mark.parametrize(("file", "folder"), [("train.jsonl", "out"), ("out/train.jsonl", ".")])
def test_grades_left_in_the_output_folder_are_taken_in_once(serve, cli, capfd, file, folder):
    run = ("run", "stories", SAMPLE / "stories.jsonl", "-o", "out")
    cli(*run)
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    del manifest["complete"]  # as the first release left a project
    Path("out/manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(STATE / "written")
    row = read("out/train.jsonl")[0] | {"id": "1", "title": ""}
    row["content"] = row.pop("text", None) or row["content"]
    save("out" / STATE, Grade(fingerprint(row), row, row, "reject", note="dull"))
    capfd.readouterr()
    serve(file, cwd=folder)
    serve(file, cwd=folder)
    said = capfd.readouterr().err
    assert said.count("Copied 1 decision from") == 1 and "No run" not in said
    assert [(grade.note, grade.version) for grade in grades().values()] == [("dull", 1)]
    cli(*run)
    assert "rejected" in [drop["reason"] for drop in read("out/dropped.jsonl")]


def test_the_grades_of_a_project_in_a_folder_below_stay_its_own(serve):
    save("other" / STATE, Grade(fingerprint(ROWS[0]), ROWS[0], ROWS[0], "keep"))
    assert serve(write("other/pool.jsonl", ROWS))[1]
    assert not grades()


def test_a_rejected_conversation_stays_out_of_validation_when_it_is_cut_into_parts(cli):
    run = ("run", "books", SAMPLE / "books", "-o", "out", "--no-sense")
    cli(*run)
    origin = next(row["made_from"][0] for row in read("out/val.jsonl") if ":part" in row["id"])
    cli("extract", SAMPLE / "books", "-o", "pool.jsonl")
    whole = next(row for row in read("pool.jsonl") if row["id"] == origin)
    save(STATE, Grade(fingerprint(whole), whole, whole, "reject"))
    cli(*run)
    assert not [row for row in read("out/val.jsonl") if row["id"].startswith(origin)]
