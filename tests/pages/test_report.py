import json
import re
from pathlib import Path

import pytest
from helpers import chat, write
from reporting import open_report, section, titles
from servers import serve

import rejoinder
from rejoinder.engine.result import Result, Run
from rejoinder.pages.report import evidence
from rejoinder.pages.report.page import render
from rejoinder.rows.notes import Finding

expect = pytest.importorskip("playwright.sync_api").expect

SAMPLE = Path(rejoinder.__file__).parent / "sample"
MARKUP = '</script><img src=x onerror="window.ran=1"><script>window.ran=1</script>'
KEY = "sk-proj-" + "a1B2c3D4e5F6g7H8i9J0" * 3  # the screen drops a row that holds an API key
LOOP = "The lamp is lit and the kettle is on, so sit yourself down by the fire, friend."
STORY = "The keeper climbed the stairs each night to wind the {} clock, and counted the ships in the bay. "


def recipe(*steps, output):
    Path("recipe.toml").write_text(
        "version = 1\n"
        + "".join(f"[[step]]\n{step}\n" for step in steps)
        + "[output]\n"
        + "".join(f'"{name}" = "{target}"\n' for name, target in output.items())
    )
    return "recipe.toml"


def test_a_books_run_leads_with_findings_and_has_charts_with_examples(cli, visit):
    cli("run", "books", SAMPLE / "books", "-o", "out", "--workers", 1)
    page = open_report(visit)
    expect(page.locator("section").first).to_contain_text("on-hedges.txt")
    expect(section(page, "Books").locator("th")).to_contain_text(["convention", "cast", "yield"])
    for title in ("Funnel", "Lengths", "Intent coverage", "Topics"):
        assert section(page, title).locator(".marks i[style*='--main']").count()
        assert section(page, title).locator("article").count()

    expect(section(page, "Funnel").locator(".plot .label").first).to_have_text("read")
    coverage = section(page, "Intent coverage")
    label = coverage.locator("option").last.inner_text()
    coverage.locator(".plot").get_by_role("button", name=label).click()
    expect(coverage.locator("select")).to_have_value(label)
    expect(coverage.locator(".group").last.locator("mark").first).to_be_visible()

    bar = page.locator(".marks i").first
    light = bar.evaluate("bar => getComputedStyle(bar).backgroundColor")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    assert bar.evaluate("bar => getComputedStyle(bar).backgroundColor") != light
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    first = Path("out/report.html").read_bytes()
    cli("run", "books", SAMPLE / "books", "-o", "out", "--workers", 2)
    cli("report", "out")
    assert Path("out/report.html").read_bytes() == Path("report.html").read_bytes() == first
    cli("clear-cache")
    cli("report", "out")
    assert {"Needs attention", "Funnel", "Books", "Lengths", "Intent coverage"} <= set(titles())


def story(word, **fields):
    return {"id": word, "content": STORY.format(word) + STORY.format("old") * 5} | fields


def differences(path="report.html"):
    return re.findall(r"<del>(.*?)</del> <ins>(.*?)</ins>", Path(path).read_text(encoding="utf-8"))


def test_duplicates_are_shown_as_differences_and_without_the_cache_by_name(cli):
    cli("dedup", write("data/stories.jsonl", [story("brass"), story("iron")]), "-o", "data/unique.jsonl")
    cli("report", "data/unique.jsonl")
    assert differences() == [("brass", "iron")]
    cli("clear-cache")
    cli("report", "data/unique.jsonl")
    assert not differences()
    assert "copies brass" in Path("report.html").read_text(encoding="utf-8")


def test_a_file_in_a_recipes_folder_shows_its_duplicates(cli):
    steps = recipe('use = "dedup"', output={"train.jsonl": "@dedup"})
    cli("run", steps, write("stories.jsonl", [story("brass"), story("iron")]), "-o", "out", "--workers", 1)
    cli("report", "out/train.jsonl")
    assert differences() == differences("out/report.html") == [("brass", "iron")]


def test_a_match_in_another_set_is_compared_with_that_row_and_not_its_namesake(cli):
    rows = write("stories.jsonl", [{"id": "1", "content": LOOP}, story("iron", id="2")])
    cli("dedup", rows, "--against", write("test.jsonl", [story("brass", id="1")]), "-o", "unique.jsonl")
    cli("report", "unique.jsonl")
    assert differences() == [("brass", "iron")]


def test_loops_that_were_only_found_need_attention(cli):
    cli("run", "deloop", write("chats.jsonl", [chat("Hello?", LOOP, "Go on.", LOOP)]), "-o", "out")
    assert titles("out/report.html")[0] == "Needs attention"


def test_a_batterys_result_with_or_without_the_cache(cli):
    Path("one.toml").write_text(
        '[[episode]]\nname = "inn"\nsystem = "Talk."\nturns = ["Hello?", "Go on.", "And?"]\n'
    )
    with serve(lambda request: LOOP) as server:
        played = ["--no-built-in", "--episodes", "one.toml", "--repeats", 2, *server.flags]
        cli("battery", *played, "-o", "played.json", "--no-gate")
    for _ in ("remembered", "from the file"):
        cli("report", "played.json")
        page = Path("report.html").read_text(encoding="utf-8")
        assert titles()[0] == "Needs attention" and titles()[1].startswith("Battery: ")
        assert f"<mark>{LOOP[:-1]}" in page and "66.7%" in page
        cli("clear-cache")


def test_a_plain_dataset_is_examined_and_its_markup_stays_text(cli, visit):
    rows = [
        chat(MARKUP, LOOP, "Go on.", LOOP, id=MARKUP, source=MARKUP, intents=[MARKUP], rating=2),
        chat("Anyone in?", "", id="b", rating=5),
        chat("Well?", LOOP, "And?", "A knock.", lane="repremover", rejected=chat("", LOOP)["messages"][1:]),
    ]
    cli("report", write("chats.jsonl", rows))
    page = open_report(visit, "report.html")
    expect(page.locator(".findings b")).to_contain_text(["an empty reply", "of assistant turns loop"])
    expect(section(page, "Loops").locator(".loop mark")).to_have_text(LOOP[:-1])
    expect(section(page, "Repairs").locator(".speech p")).to_have_text([LOOP, "A knock."])
    expect(section(page, "Ratings").locator("option")).to_have_text(["5", "2"])
    expect(section(page, "Intent coverage").locator(".user p").first).to_have_text(MARKUP)
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0


def test_an_unknown_steps_tables_and_findings_are_shown(visit):
    rows = [{"word": f"w{n}", "uses": 1000 + n, "hit_rate": n / 100, "odd": None} for n in range(30)]
    own = Result(name="mine", use="mine", tables={MARKUP: [*rows, {"word": MARKUP, "odd": {"a": [1.5]}}]})
    own.findings = [Finding("Mild.", "Try `this`."), Finding(MARKUP, "Mend it.", fails=True)]
    Path("report.html").write_text(render(Run(recipe=MARKUP, results=[own])), encoding="utf-8")
    page = open_report(visit, "report.html")
    expect(page.locator(".findings b")).to_have_text([MARKUP, "Mild."])
    page.get_by_role("button", name="uses").dblclick()
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["w29", "1,029", "29.0%", ""])
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator("tbody tr:visible td")).to_have_text([MARKUP, "", "", "a 1.5"])
    page.get_by_role("searchbox").fill("w291,029")
    expect(page.locator("tbody tr:visible")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_a_sweep_has_curves_and_samples_side_by_side(cli, visit):
    points = [{"step": 0, "train": None, "val": 5.0}, {"step": 10, "train": 3.5, "val": 4.0}]
    points += [{"step": 20, "train": 3.0, "val": 4.2}, {"step": 30, "train": 3.0, "val": float("nan")}]
    facts = {
        "curves": [{"name": name, "variant": name, "points": points} for name in "ab"],
        "samples": [{"name": name, "prompt": "Hello?", "seed": 0, "reply": f"I am {name}."} for name in "ab"],
    }
    write("swept/sweep.json", [{"version": 1, "runs": [], "tables": {}, "facts": facts, "findings": []}])
    cli("report", "swept")
    page = open_report(visit, "report.html")
    expect(page.locator(".legend i")).to_have_count(2)
    expect(page.locator("svg .dashed")).to_have_count(2)
    expect(section(page, "Samples").locator(".abreast p")).to_have_text(["I am a.", "I am b."])


@pytest.mark.parametrize("screen", ["screen", "clean"])
def test_no_text_is_shown_that_has_not_passed_the_screen(cli, screen):
    rows = [
        {"id": "keyed", "content": f"WITHHELD {STORY} {KEY}"},
        {"id": "early", "content": f"WITHHELD {LOOP * 9} {KEY}"},
        {"id": "copy", "content": f"WITHHELD {LOOP * 9} {KEY}"},
        {
            "id": "fine",
            "content": "SHOWN: a fox crossed the yard at dawn, and the hens said nothing about it.",
        },
    ]
    Path("own.py").write_text(
        "from rejoinder.engine.step import RowStep\n"
        "from rejoinder.rows.records import Drop\n"
        "class Early(RowStep):\n"
        "    def apply(self, row):\n"
        "        yield Drop('early', 'odd', {'text': row['content']}) if row['id'] == 'early' else row\n"
    )
    steps = ['use = "dedup"', 'use = "own.py:Early"\nname = "own"', f'use = "{screen}"']
    steps.append('use = "dedup"\nname = "bypass"\ninput = "@own"')
    outputs = {"bypass.jsonl": "@bypass", "train.jsonl": f"@{screen}"}
    cli("run", recipe(*steps, output=outputs), write("stories.jsonl", rows), "-o", "out", "--workers", 1)
    cli("clear-cache")
    cli("report", "out")
    assert "screened" in Path("out/dropped.jsonl").read_text()
    for page in (Path(name).read_text(encoding="utf-8") for name in ("out/report.html", "report.html")):
        assert "SHOWN:" in page
        assert "WITHHELD" not in page


@pytest.mark.parametrize(
    "row",
    [
        {"content": f"WITHHELD {KEY}", "rating": 3},
        chat(KEY, f"WITHHELD {LOOP}", "Go on.", f"WITHHELD {LOOP}"),
        chat(KEY, "WITHHELD", lane="repremover", rejected=chat("", LOOP)["messages"][1:]),
        {"messages": [7], "secret": f"WITHHELD {KEY}"},
        chat("Well?", "WITHHELD", source=KEY, intents=[KEY]),
    ],
)
def test_a_plain_dataset_is_not_quoted_where_the_screen_objects(cli, row):
    cli("report", write("rows.jsonl", [row, row]))
    page = Path("report.html").read_text(encoding="utf-8")
    assert "WITHHELD" not in page and KEY not in page


def test_many_rows_are_sampled_and_long_tables_are_cut(cli, monkeypatch):
    monkeypatch.setattr(evidence, "SAMPLE_ROWS", 20)
    monkeypatch.setattr(evidence, "WHOLE_ROWS", 20)
    rows = [chat(f"Lot {n % 500}?", "Sold.", id=str(n), intents=["thanks"]) for n in range(1000)]
    cli("report", write("lots.jsonl", rows))
    page = Path("report.html").read_text(encoding="utf-8")
    assert "a sample of 200 of the 1,000 rows" in page
    assert "thanks: the dataset 1,000" in page
    assert "500 of 1,000 rows (50.0%) repeat" in page

    tables = {f"Table {n}": [{"text": '"長"' * 100}] * 5000 for n in range(4)}
    page = render(Run(recipe="large", results=[Result(name="own", use="own", tables=tables)]))
    assert len(page.encode()) < 3_000_000
    assert "more rows are left out" in page


def test_mistakes_are_named(cli):
    assert "Found no file" in cli("report", "absent", status=1).stderr
    assert (
        "an HTML page" in cli("report", write("a.jsonl", [chat("A", "B")]), "-o", "a.jsonl", status=2).stderr
    )
    Path("out").mkdir()
    Path("out/manifest.json").write_text(json.dumps({"rejoinder": "9", "format": 99}))
    assert "newer Rejoinder" in cli("report", "out", status=1).stderr
