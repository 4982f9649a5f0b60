from pathlib import Path

from helpers import read

import rejoinder
from rejoinder.formats.grade_store import save
from rejoinder.rows.grade import Grade, fingerprint

BOOKS = Path(rejoinder.__file__).parent / "sample" / "books"
MINING = (
    "--mine",
    "--mine.labels",
    "thanks,farewell,money",
    "--mine.review-quota",
    0,
    "--mine.quota",
    '{"farewell": 1}',
)


def sources(name):
    return {row["source"] for row in read(f"out/{name}.jsonl")}


def turns(name):
    rows = read(f"out/{name}.jsonl")
    return {(row["source"], m["start"]) for row in rows for m in row["messages"] if "start" in m}


def test_it_writes_alternating_rows_and_selection_never_changes_validation(cli):
    cli("run", "books", BOOKS, "-o", "out", "--workers", 1)
    assert sorted(path.name for path in Path("out").glob("*.jsonl")) == [
        "dropped.jsonl",
        "train.jsonl",
        "val.jsonl",
    ]
    train, val = read("out/train.jsonl"), read("out/val.jsonl")
    assert train and val and sources("train").isdisjoint(sources("val"))
    for row in train + val:
        roles = [m["role"] for m in row["messages"] if m["role"] != "system"]
        assert roles == ["user", "assistant"] * (len(roles) // 2)
    cli(
        "run", "books", BOOKS, "-o", "out", "--fill-to", 2, "--select.intent-quota", 0, "--take-all", "gothic"
    )
    assert len(read("out/train.jsonl")) < len(train)
    assert read("out/val.jsonl") == val


def test_narrative_and_mined_text_leave_out_the_validation_books(cli):
    cli("run", "books", BOOKS, "-o", "out", "--narrative", *MINING)
    for name in ("narrative", "mined", "review"):
        assert sources(name) and sources(name).isdisjoint(sources("val"))
    assert all(row["content"].startswith("“") for row in read("out/mined.jsonl"))


def test_the_review_pool_is_trained_on_only_once_it_is_kept(cli):
    cli("run", "books", BOOKS, "-o", "out", *MINING)
    assert turns("review").isdisjoint(turns("train"))
    (waiting,), val = read("out/review.jsonl"), read("out/val.jsonl")
    for row in (waiting, val[0]):
        save(Path(".rejoinder"), Grade(fingerprint(row), row, row, "keep"))
    cli("run", "books", BOOKS, "-o", "out", *MINING)
    gold = [row["id"] for row in read("out/train.jsonl") if row["chosen_by"] == "gold"]
    assert len(gold) == 2 and gold[1] == f"{gold[0]}:use2"
    assert sources("train").isdisjoint(sources("val"))
    assert read("out/val.jsonl") == [val[0] | {"gold": True}, *val[1:]]


def test_books_in_which_nobody_speaks_are_a_failure(cli):
    shown = cli("run", "books", BOOKS / "on-hedges.txt", "-o", "out", status=1).stderr
    assert "no conversation to select from" in shown


def test_a_misspelt_label_is_named_before_any_work(cli):
    for flags in (
        ["--take-all", "gothik"],
        ["--select.quota", "war=1,gothik=2"],
        ["--mine", "--mine.labels", "gothik"],
    ):
        assert 'Did you mean "gothic"' in cli("run", "books", BOOKS, "-o", "out", *flags, status=1).stderr
    assert not Path(".rejoinder/cache").exists()


def test_a_single_book_leaves_no_narrative_and_why_tells_its_story(cli):
    book = BOOKS / "the-tide-clock.txt"
    assert "narrative.jsonl (empty)" in cli("run", "books", book, "-o", "out", "--narrative").stderr
    told = cli("why", book).stdout
    assert "rows from it in train" in told and "train.jsonl" in told
    assert "written" in cli("why", read("out/train.jsonl")[0]["id"]).stdout


def test_a_row_rejected_from_validation_is_gone_after_a_rerun(cli):
    cli("run", "books", BOOKS, "-o", "out")
    rejected, *rest = read("out/val.jsonl")
    save(Path(".rejoinder"), Grade(fingerprint(rejected), rejected, rejected, "reject"))
    cli("run", "books", BOOKS, "-o", "out")
    assert read("out/val.jsonl") == rest


def test_the_chosen_assistant_answers_in_every_row(cli):
    cli("run", "books", BOOKS, "-o", "out", "--assistant", "women", "--no-sense")
    rows = read("out/train.jsonl") + read("out/val.jsonl")
    assert {m["gender"] for row in rows for m in row["messages"] if m["role"] == "assistant"} == {"F"}
    assert "--assistant" in cli("run", "books", BOOKS, "-o", "out", "--assistant", "Nobdy", status=1).stderr
    assert read("out/train.jsonl") + read("out/val.jsonl") == rows
