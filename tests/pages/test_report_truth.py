"""The report's figures are those of the files, and all of its evidence can be read."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import SAMPLE, chat, read, write
from reporting import bars, open_report, section
from servers import error, serve

from rejoinder.engine.result import Result, Run
from rejoinder.pages.report.page import render

expect = pytest.importorskip("playwright.sync_api").expect

LOOP = "The lamp is lit and the kettle is on, so sit yourself down by the fire, friend."
FRENCH = "Le vieux gardien montait chaque soir les marches du phare pour compter les navires dans la baie. "


def header(page):
    names, counts = (page.locator(f"header {part}").all_text_contents() for part in ("dt", "dd"))
    return dict(zip(names, counts, strict=True))


def assert_files_are_counted(page, folder="out"):
    lines = {path.name: f"{len(read(path)):,}" for path in Path(folder).glob("*.jsonl")}
    del lines["dropped.jsonl"]
    assert lines.items() <= header(page).items()
    assert {name: bars(section(page, "Funnel"))[name][0] for name in lines} == lines


def test_a_books_report_agrees_with_its_files_after_each_change(cli, visit):
    shutil.copytree(SAMPLE / "books", "books")
    Path("books/phare.txt").write_text(FRENCH * 30, encoding="utf-8")

    def check(path):
        page, rows = open_report(visit, path), read("out/train.jsonl")
        assert_files_are_counted(page)
        topics = Counter(topic for row in rows for topic in row["topics"])
        shares = {topic: figures[-1] for topic, figures in bars(section(page, "Topics")).items()}
        assert topics and shares == {topic: f"{topics[topic] / len(rows):.1%}" for topic in shares}
        return page

    cli("run", "books", "books", "-o", "out")
    page = check("out/report.html")
    expect(page.locator("#attention")).to_contain_text("dropped for their language: phare.txt (fr)")
    Path("books/the-umbrella.txt").unlink()
    cli("run", "books", "books", "-o", "out")
    check("out/report.html")
    write("out/train.jsonl", read("out/train.jsonl")[1:])
    cli("report", "out")
    expect(check("report.html").locator("#attention")).to_contain_text("train.jsonl has changed")


def test_turned_rows_and_repeats_are_in_the_funnel(cli, visit):
    turned = chat("Yes?", "Thank you.", id="a:turned", made_from=["a"], turned_round=True)
    write("rows.jsonl", [turned, turned | {"id": "a:turned:use2", "made_from": ["a:turned", "a"]}])
    Path("own.toml").write_text(
        'version = 1\n[[step]]\nuse = "alternate"\n[output]\n"train.jsonl" = "@alternate"\n'
    )
    cli("run", "own.toml", "rows.jsonl", "-o", "out")
    expect(section(open_report(visit), "Funnel")).to_contain_text("turned round: 2; repeats: 1")


def test_a_deloop_report_counts_every_loop_and_every_exported_row(cli, visit, writer):
    chats = [
        chat(*["Hello?", writer.text(24)], *["Go on.", writer.text(24)] * 7, id=str(n)) for n in range(6)
    ]
    cli("run", "deloop", write("chats.jsonl", chats), "-o", "found")
    loops = section(open_report(visit, "found/report.html"), "Loops")
    assert sum(int(figures[0]) for figures in bars(loops).values()) == 36
    expect(loops).to_contain_text("36 turns loop, and 18 of them were taken as sites")

    cli("export", "chats.jsonl", "--for", "trl", "-o", "out")
    cli("report", "out")
    page = open_report(visit, "report.html")
    assert header(page)["train.jsonl"] == bars(section(page, "Funnel"))["train.jsonl"][0] == "48"
    expect(page.locator("header")).to_contain_text("README.md")


def test_heavy_loss_needs_attention_and_the_right_ledger_is_named(cli, visit, writer):
    rows = [{"content": f"{FRENCH * 3} {n}"} for n in range(9)] + [{"content": writer.text(60)}]
    cli("language", write("stories.jsonl", rows), "-o", "english.jsonl")
    cli("report", "english.jsonl")
    page = open_report(visit, "report.html")
    expect(page.locator("#attention")).to_contain_text("dropped 9 of 10 rows (90.0%): language 9")
    expect(section(page, "Funnel").locator(".lead")).to_contain_text("english.dropped.jsonl gives")


def test_repairs_that_all_say_one_thing_need_attention(cli, visit, writer):
    repairs = [
        chat(
            "Well?",
            writer.text(20),
            "And?",
            f"{writer.text(8)} A shiver ran down her spine.",
            lane="repremover",
        )
        for _ in range(4)
    ]
    cli("report", write("repairs.jsonl", repairs))
    expect(open_report(visit, "report.html").locator("#attention")).to_contain_text(
        "4 of 4 repairs say the same"
    )


def test_every_duplicate_can_be_read_with_its_difference_however_far_in(cli, visit, writer):
    long, short = writer.text(12_000), [writer.text(80) for _ in range(24)]
    rows = [{"id": f"kept-{n}", "content": f"{text} Dawn."} for n, text in enumerate([long, *short])]
    rows += [{"id": f"copy-{n}.", "content": f"{text} Dusk."} for n, text in enumerate([long, *short])]
    cli("dedup", write("stories.jsonl", rows), "-o", "unique.jsonl")
    cli("report", "unique.jsonl")
    pairs, seen = section(open_report(visit, "report.html"), "Duplicates"), []
    for place in ("1–10", "11–20", "21–25"):
        expect(pairs.locator("output")).to_have_text(f"{place} of 25")
        seen += pairs.locator("ins").all_text_contents()
        pairs.get_by_label("Next page").dispatch_event("click")
    assert seen == ["Dusk."] * 25
    pairs.get_by_role("searchbox").fill("copy-0.")
    expect(pairs.locator("article del")).to_have_text(["Dawn."])


def play(cli, name, script):
    episodes = "".join(
        f'[[episode]]\nname = "{place}"\nsystem = "The {place}."\nturns = ["Hello?", "Go on.", "And?"]\n'
        for place in ("mill", "well", "gate", "inn")
    )
    Path("episodes.toml").write_text(episodes)
    with serve(lambda request: script(request["messages"][0]["content"])) as server:
        flags = ["--no-built-in", "--episodes", "episodes.toml", "--repeats", 2, *server.flags]
        cli("battery", *flags, "-o", name, "--no-gate")


def test_a_battery_shows_the_worst_first_and_what_was_not_measured(cli, visit, writer):
    faulty = {"The inn.": LOOP, "The well.": "", "The gate.": error(400, "maximum context length exceeded")}
    play(cli, "before.json", lambda place: faulty.get(place, writer.text(20)))
    play(cli, "after.json", lambda place: writer.text(20))
    cli("report", "before.json")
    battery = section(open_report(visit, "report.html"), "Battery")
    looping = [(name, figures[0]) for name, figures in bars(battery).items()]
    assert sorted(looping[:2]) == [("gate", "no reply"), ("well", "no reply")]
    assert looping[2:] == [("inn", "66.7%"), ("mill", "0.0%")]

    cli("report", "before.json", "after.json")
    battery = section(open_report(visit, "report.html"), "Battery: before")
    battery.locator("select").select_option("inn")
    before, after = (
        battery.locator(".speech:visible", has_text=f"{name} · reply 2").first for name in ("before", "after")
    )
    expect(before.locator("mark")).to_have_text(LOOP[:-1])
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    played = json.loads(Path("after.json").read_text())["transcripts"]
    assert all(turn["reply"] in Path("report.html").read_text() for one in played for turn in one["turns"])


def test_several_files_are_one_dataset_with_its_sense_and_indentation(cli, visit):
    verse = "The tide came in,\n    and the tide went out."
    write("a.jsonl", [chat("A verse?", verse, sense=0.95)])
    write("b.jsonl", [chat("Who rang?", "Tuesday.", sense=0.15), chat("Qui?", "Moi.")])
    cli("report", "a.jsonl", "b.jsonl")
    page = open_report(visit, "report.html")
    assert header(page) == {"files read": "2", "rows read": "3"}
    sense = section(page, "Sense")
    expect(sense).to_contain_text("not measured for 33.3%")
    sense.locator("select").select_option("0.9–1.0")
    assert sense.locator(".assistant p:visible").inner_text() == verse


def test_what_tidy_cut_is_shown_without_addresses(cli, visit, writer):
    mail = f"From: ann@example.org\nSubject: A tale\nDate: Mon, 1 Jan 1996 10:00:00 GMT\n\n{writer.text(200)}"
    cli("tidy", write("dump.jsonl", [{"id": "a", "text": mail}]), "-o", "tidy.jsonl")
    cli("report", "tidy.jsonl")
    cuts = section(open_report(visit, "report.html"), "Tidied")
    assert bars(cuts) == {"header": ["1"]}
    expect(cuts.locator("del")).to_contain_text("From: [address]")
    assert "ann@" not in Path("report.html").read_text()


def test_a_characters_card_is_shown(visit):
    card = {"name": "Hesper", "description": "{{char}} keeps an inn.", "alternate_greetings": ["Wet out?"]}
    Path("report.html").write_text(render(Run(recipe="character", results=[Result(facts={"card": card})])))
    shown = section(open_report(visit, "report.html"), "Card: Hesper")
    expect(shown.locator(".speech p")).to_have_text(["Hesper keeps an inn.", "Wet out?"])


def test_the_demos_figures_are_those_of_its_manifests_and_files(cli, visit):
    cli("demo")
    steps = json.loads(Path("demo/manifest.json").read_bytes())["steps"]
    table = next(step for step in steps if step["use"] == "select")["tables"]["Reply length in words"]
    shown = section(open_report(visit, "demo/report.html"), "Lengths").locator("tbody tr").last
    expect(shown.locator("td")).to_have_text(["train.jsonl", *(str(line["selection"]) for line in table)])
    expect(
        section(open_report(visit, "demo/stories/report.html"), "Funnel").locator(".gained")
    ).to_have_count(0)


@pytest.mark.parametrize(("kept", "is_flagged"), [(12, True), (30, False)])
def test_light_losses_that_add_up_need_attention(kept, is_flagged):
    steps = [("read", 100, 100), ("sift", 100, 72), ("dedup", 72, 52), ("keep", 52, kept)]
    results = [
        Result(name=use, use=use, taken=taken, kept={"main": left}, dropped={"poor": taken - left})
        for use, taken, left in steps
    ]
    page = render(Run(recipe="stories", results=results))
    assert ("together dropped 88 of 100 rows" in page) == is_flagged != ("Nothing needs attention" in page)
