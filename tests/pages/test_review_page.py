from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import chat, read, write
from reviewing import STATE, fill, grades, press, settled, shows

from rejoinder.formats.grade_store import store_path

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b> &amp;'
ROWS = [
    chat(
        "Good morning!",
        "Is it?",
        "The sun is up.",
        "So is the rent.",
        id="a",
        intents=["greeting"],
        score=0.9,
    ),
    chat("Whose lamp is that?", "The ferryman’s.", id="b", source="quay", topics=["travel"], score=0.2),
    chat("Good evening.", "Wipe your boots.", id="c", intents=["greeting"], score=0.5),
]


@pytest.fixture
def address(serve):
    return serve(write("pool.jsonl", ROWS))[1]


def test_every_decision_can_be_made_by_keyboard(visit, address):
    page = visit(address)
    press(page, "4", "s", "[", "]", "ArrowDown")
    fill(page, "e", "The sun is out.")
    fill(page, "n", "keep; it is brisk")
    press(page, "k", "r")
    kept = grades()["a"]
    assert (kept.status, kept.grade, kept.note) == ("keep", 4, "keep; it is brisk")
    assert kept.edited["messages"] == chat("Is it?", "The sun is out.")["messages"]
    assert kept.shown["messages"] == ROWS[0]["messages"]
    assert grades()["b"].status == "reject"

    press(page, "u")
    shows(page, "b")
    assert list(grades()) == ["a"]
    press(page, "ArrowLeft", "o")
    assert grades()["a"].edited == kept.shown
    press(page, "u", "u", "u")
    expect(page.locator("#status")).to_have_text("Undecided · grade 4")
    expect(page.locator("#note")).to_have_value("")
    expect(page.locator(".text")).to_have_text(["Is it?", "The sun is out."])


def test_filters_search_and_progress(visit, address):
    page = visit(address)
    press(page, "l", "k")
    shows(page, "c")
    expect(page.locator(".label")).to_have_text(["greeting1 / 2", "travel0 / 1"])
    press(page, "r")
    expect(page.locator("#empty-title")).to_have_text("All decided")
    press(page, "Shift+L", "f", "ArrowDown", "ArrowDown", "Enter")
    shows(page, "c")
    press(page, "f", "ArrowDown", "Enter")
    fill(page, "/", "FERRYMAN's")
    shows(page, "b")
    page.reload()
    expect(page.locator("#whole")).to_have_text("1 kept · 1 rejected · 1 to go · 1 match")


def test_keys_that_outrun_the_server_keep_their_meaning(visit, address):
    page = settled(visit(address))
    page.keyboard.type("3nrisky\nk")
    shows(page, "b")
    assert [(one.status, one.grade, one.note) for one in grades().values()] == [("keep", 3, "risky")]


def test_typing_is_saved_when_the_mouse_moves_on(visit, address):
    page = visit(address)
    press(page, "n")
    page.keyboard.insert_text("unsent")
    page.click("button.keep")
    shows(page, "b")
    assert grades()["a"].note == "unsent"


def test_a_killed_server_loses_nothing_and_the_tab_carries_on(visit, serve):
    server, address = serve(write("pool.jsonl", ROWS))
    page = visit(address)
    press(page, "k")
    server.kill()
    server.wait()
    press(page, "r")
    expect(page.locator("#alert")).to_contain_text("Not saved.")
    shows(page, "b")
    assert list(grades()) == ["a"]

    assert serve("pool.jsonl", port=urlsplit(address).port)[1] == address
    press(page, "Enter")
    shows(page, "c")
    expect(page.locator("#alert")).to_be_hidden()
    assert grades()["b"].status == "reject"


def test_a_save_that_the_disk_refuses_is_shown(visit, address):
    page = settled(visit(address))
    store_path(STATE).mkdir()
    fill(page, "e", "Typed with care.")
    expect(page.locator("#alert")).to_contain_text("Not saved. Cannot use the grades")
    expect(page.locator("#editor")).to_have_value("Typed with care.")
    store_path(STATE).rmdir()
    press(page, "k")
    assert grades()["a"].edited["messages"][0]["content"] == "Typed with care."


def test_each_kind_of_row_is_shown_and_markup_stays_text(visit, serve):
    loop = "The tide comes in and the tide goes out, as ever."
    rows = [
        chat(
            MARKUP, "Quite.", id=MARKUP, source=MARKUP, intents=[MARKUP], passage=MARKUP, **{MARKUP: MARKUP}
        ),
        chat("Well?", loop, "And?", f"A gull! {MARKUP}", id="repair", lane="repremover")
        | {"rejected": [{"role": "assistant", "content": f"Well. {loop}"}]},
        {"id": "story", "title": MARKUP, "content": f"Once. {MARKUP}", "rating": 4},
    ]
    page = visit(serve(write("pool.jsonl", rows))[1])
    for place in ("#source", ".user .text", "#context-text", "#labels", "#tags"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    press(page, "ArrowRight")
    expect(page.locator(".pair .loop mark")).to_have_text(loop[:-1])
    expect(page.locator(".pair .rewrite .text")).to_have_text(f"A gull! {MARKUP}")
    press(page, "]")
    expect(page.locator("#saved")).to_contain_text("must end on its rewrite")
    press(page, "ArrowRight")
    expect(page.locator("#title")).to_have_text(MARKUP)
    expect(page.locator(".chip")).to_have_text("rated 4")
    fill(page, "e", "Twice.", save="Control+Enter")
    press(page, "k")
    assert grades()["story"].edited["content"] == "Twice."
    assert page.evaluate("window.ran") is None
    assert page.locator("body img, body script").count() == 0


def test_kept_rows_become_gold_and_rejected_ones_stay_out(visit, serve, cli):
    cli("tag", write("raw.jsonl", ROWS), "-o", "pool.jsonl", "--no-sense")
    press(visit(serve("pool.jsonl")[1]), "k", "r")
    cli("clear-cache")
    cli("select", "pool.jsonl", "-o", "chosen.jsonl")
    assert [row["id"] for row in read("chosen.jsonl")] == ["a", "c", "a:use2"]


def test_the_passage_comes_from_a_cached_run_or_a_named_folder(visit, serve, cli):
    Path("books").mkdir()
    Path("books/quay.txt").write_text(
        "The rain had not stopped\nsince Monday.\n\n“Is the ferry in?” asked Martha.\n\n"
        "“Not yet,” said Tom.\n\nThey waited under the eaves.\n",
        encoding="utf-8",
    )
    cli("extract", "books", "-o", "pool.jsonl")
    for where in ([], ["--books", "books", "--state", "elsewhere"]):
        page = visit(serve("pool.jsonl", *where)[1])
        expect(page.locator("#context-text")).to_contain_text("The rain had not stopped since Monday.")
        press(page, "ArrowDown")
        expect(page.locator("#context-text mark.selected")).to_contain_text("Not yet")


def test_the_turns_that_training_will_not_see_are_marked(visit, address):
    page = visit(address)
    press(page, "s")
    expect(page.locator(".cut .text")).to_have_text(["Good morning!", "So is the rent."])
    press(page, "]", "]")
    expect(page.locator("#notice")).to_contain_text("nothing to train on")


@pytest.mark.parametrize("width", [400, 900])
def test_the_passage_is_in_view_with_the_turn_in_a_narrow_window(visit, serve, width):
    row = chat(*(f"Speech {n}." for n in range(40)), passage="The rain had not stopped.")
    page = visit(serve(write("pool.jsonl", [row]))[1])
    page.set_viewport_size({"width": width, "height": 700})
    press(page, *["ArrowDown"] * 12)
    turn, passage = (page.locator(place).bounding_box() for place in (".turn.selected", "#context"))
    expect(page.locator("#context-text")).to_be_in_viewport(ratio=1)
    assert turn["x"] + turn["width"] <= passage["x"] or 0 < turn["y"] + turn["height"] <= passage["y"]


def test_search_finds_edited_text_and_counts_within_the_status(visit, address):
    page = visit(address)
    fill(page, "e", "Good day, ferryman.")
    fill(page, "/", "ferryman ")
    shows(page, "a")
    expect(page.locator("#whole")).to_contain_text("2 match")
    press(page, "k")
    expect(page.locator("#whole")).to_contain_text("1 match")


def test_the_rows_of_least_certain_sense_come_first(visit, serve):
    senses = {"sure": 0.95, "unmeasured": None, "bad": 0.1, "unsure": 0.52}
    rows = [chat(f"Is it {name}?", "Quite.", id=name, sense=sense) for name, sense in senses.items()]
    page = visit(serve(write("pool.jsonl", rows))[1])
    for name in ("unsure", "bad", "sure", "unmeasured"):
        shows(page, name)
        press(page, "ArrowRight")
    page.locator("#order select").select_option("sense")
    shows(page, "bad")
