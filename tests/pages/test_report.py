import json
import re
from pathlib import Path

import pytest
from helpers import chat, write

import rejoinder
from rejoinder.engine.result import Result, Run
from rejoinder.records import Finding
from rejoinder.report import evidence
from rejoinder.report.page import render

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


def open_report(visit, path="out/report.html"):
    return visit(Path(path).resolve().as_uri())


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=re.compile(f"^{title}")))


def titles(path="report.html"):
    return re.findall(r"<h2>(.*?)</h2>", Path(path).read_text(encoding="utf-8"))


def test_a_books_run_leads_with_findings_and_has_charts_with_examples(cli, visit):
    cli("run", "books", SAMPLE / "books", "-o", "out", "--workers", 1)
    page = open_report(visit)
    expect(page.locator("section").first).to_contain_text("on-hedges.txt")
    expect(section(page, "Books").locator("th")).to_contain_text(["convention", "cast", "yield"])
    for title in ("Funnel", "Lengths", "Intent coverage", "Topics"):
        assert section(page, title).locator("canvas").evaluate("c => Chart.getChart(c).data.labels.length")
        assert section(page, title).locator("article").count()

    coverage = section(page, "Intent coverage")
    label = coverage.locator("option").last.inner_text()
    middle = """(canvas, label) => {
        const chart = Chart.getChart(canvas);
        return {x: chart.chartArea.left + 5, y: chart.scales.y.getPixelForValue(label)};
    }"""
    coverage.locator("canvas").click(position=coverage.locator("canvas").evaluate(middle, label))
    expect(coverage.locator("select")).to_have_value(label)
    expect(coverage.locator(".group").last.locator("mark").first).to_be_visible()

    ink = "Chart.getChart(document.querySelector('canvas')).data.datasets[0].backgroundColor"
    light = page.evaluate(ink)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_timeout(500)
    assert page.evaluate(ink) != light
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    first = Path("out/report.html").read_bytes()
    cli("run", "books", SAMPLE / "books", "-o", "out", "--workers", 2)
    cli("report", "out")
    assert Path("out/report.html").read_bytes() == Path("report.html").read_bytes() == first
    cli("clear-cache")
    cli("report", "out")
    assert {"Needs attention", "Funnel", "Books", "Lengths", "Intent coverage"} <= set(titles())


def test_duplicates_are_shown_as_differences(cli, visit):
    rows = [
        {"id": word, "content": STORY.format(word) + STORY.format("old") * 5} for word in ("brass", "iron")
    ]
    cli("dedup", write("stories.jsonl", rows), "-o", "unique.jsonl")
    cli("report", "unique.jsonl")
    duplicates = section(open_report(visit, "report.html"), "Duplicates")
    expect(duplicates.locator("del")).to_have_text("brass")
    expect(duplicates.locator("ins")).to_have_text("iron")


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
    assert page.evaluate("window.ran") is None


def test_a_sweep_has_curves_and_samples_side_by_side(visit):
    points = [{"step": 0, "train": None, "val": 5.0}, {"step": 10, "train": 3.5, "val": 4.0}]
    facts = {
        "curves": [{"name": name, "variant": name, "points": points} for name in "ab"],
        "samples": [{"name": name, "prompt": "Hello?", "seed": 0, "reply": f"I am {name}."} for name in "ab"],
    }
    run = Run(recipe="sweep", results=[Result(name="sweep", use="sweep", facts=facts)])
    Path("report.html").write_text(render(run), encoding="utf-8")
    page = open_report(visit, "report.html")
    assert page.locator("canvas").evaluate("c => Chart.getChart(c).data.datasets.length") == 4
    expect(section(page, "Samples").locator(".abreast p")).to_have_text(["I am a.", "I am b."])


@pytest.mark.parametrize("screen", ["screen", "clean"])
def test_no_text_is_shown_that_has_not_passed_the_screen(cli, screen):
    rows = [
        {"id": "keyed", "content": f"WITHHELD {STORY} {KEY}"},
        {"id": "early", "content": "WITHHELD " + STORY * 3},
        {"id": "copy", "content": "WITHHELD " + STORY * 3},
        {
            "id": "fine",
            "content": "SHOWN: a fox crossed the yard at dawn, and the hens said nothing about it.",
        },
    ]
    Path("own.py").write_text(
        "from rejoinder.engine.step import RowStep\n"
        "from rejoinder.records import Drop\n"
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


def test_many_rows_are_sampled_and_long_tables_are_cut(cli, monkeypatch):
    monkeypatch.setattr(evidence, "SAMPLE_ROWS", 20)
    rows = [chat(f"Lot {n}?", "Sold.", id=str(n), intents=["thanks"]) for n in range(1000)]
    cli("report", write("lots.jsonl", rows))
    page = Path("report.html").read_text(encoding="utf-8")
    assert "a sample of 200 of the 1,000 rows" in page
    assert '"values": [1000]' in page

    tables = {f"Table {n}": [{"text": '"長"' * 100}] * 5000 for n in range(4)}
    page = render(Run(recipe="large", results=[Result(name="own", use="own", tables=tables)]))
    assert len(page.encode()) < 3_000_000
    assert "more rows are in manifest.json" in page


def test_mistakes_are_named(cli):
    assert "Found no file" in cli("report", "absent", status=1).stderr
    assert (
        "an HTML page" in cli("report", write("a.jsonl", [chat("A", "B")]), "-o", "a.jsonl", status=2).stderr
    )
    Path("out").mkdir()
    Path("out/manifest.json").write_text(json.dumps({"rejoinder": "9", "format": 99}))
    assert "newer Rejoinder" in cli("report", "out", status=1).stderr
