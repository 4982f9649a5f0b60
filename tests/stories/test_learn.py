import random
import re
from pathlib import Path
from statistics import fmean

import pytest
from helpers import SAMPLE, read, write
from servers import serve

import rejoinder
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.pipeline.sources.stories.rating.features import LOOKS, features

COUNT = 900
RATE = ("rate", "in.jsonl", "-o", "out.jsonl", "--learn", "--no-sense", "--workers", 1)


@pytest.fixture
def merits(writer):
    """Each story's share of a few fine words, which is what a learnable judge likes."""
    rng = random.Random(1)
    found = [rng.betavariate(0.6, 0.6) for _ in range(COUNT)]
    words = (
        (rng.choice(writer.words[:9] if rng.random() < merit else writer.words[9:40]) for _ in range(80))
        for merit in found
    )
    write(
        "in.jsonl", [{"id": str(n), "content": f"Tale {n}. {' '.join(each)}"} for n, each in enumerate(words)]
    )
    return found


def judging(ratings):
    return serve(lambda request: str(ratings[int(re.search(r"Tale (\d+)", str(request))[1])]))


def test_a_learnable_judge_is_asked_little_and_a_rerun_is_free(cli, merits):
    truth = [1 + int(4.999 * merit) for merit in merits]
    with judging(truth) as server:
        assert "With --learn" in cli(*RATE, *server.flags, "--dry-run").output and not server.requests
        assert "Agreement with the judge" in cli(*RATE, *server.flags).stderr
        calls, first = len(server.requests), Path("out.jsonl").read_bytes()
        cli(*RATE, *server.flags)
    assert (len(server.requests), Path("out.jsonl").read_bytes()) == (calls, first)
    rows = read("out.jsonl")
    asked = [row for row in rows if row["rating_from"] == "asked"]
    assert [row["id"] for row in rows] == [str(n) for n in range(COUNT)]
    assert len(asked) == calls <= 0.35 * COUNT and all(r["rating"] == truth[int(r["id"])] for r in asked)
    assert {(row["rating_from"], row["rating"]) for row in rows} >= {("predicted", 1), ("predicted", 5)}
    assert fmean((row["rating"] >= 4) == (own >= 4) for row, own in zip(rows, truth, strict=True)) >= 0.95


@pytest.mark.parametrize("share_kept", [0.5, 0.03, 0])
def test_a_judge_that_cannot_be_learnt_rates_everything(cli, merits, share_kept):
    rng = random.Random(2)
    with judging(truth := [5 if rng.random() < share_kept else 2 for _ in merits]) as server:
        assert "not learnable" in cli(*RATE, *server.flags).stderr
    assert [(row["rating"], row["rating_from"]) for row in read("out.jsonl")] == [(t, "asked") for t in truth]
    assert len(server.requests) == COUNT


def test_an_audit_catches_a_student_that_is_too_sure(cli, merits, monkeypatch):
    monkeypatch.setattr("rejoinder.pipeline.sources.stories.rating.student._odds", lambda *_: [1e6, -3.5e6])
    rng = random.Random(2)
    with judging([rng.choice([2, 5]) for _ in merits]) as server:
        said = cli(*RATE, *server.flags).stderr
    assert "audit" in said and "not learnable" in said and len(server.requests) == COUNT


def test_ratings_that_were_paid_for_are_not_replaced_by_predictions(cli, merits):
    with judging(truth := [1 + int(4.999 * merit) for merit in merits]) as server:
        cli("rate", write("last.jsonl", read("in.jsonl")[-100:]), "-o", "first.jsonl", *server.flags)
        cli(*RATE, *server.flags)
    rows = read("out.jsonl")
    assert [(row["rating"], row["rating_from"]) for row in rows[-100:]] == [
        (t, "asked") for t in truth[-100:]
    ]
    assert sum(row["rating_from"] == "asked" for row in rows) == len(server.requests) < COUNT / 2


def test_stories_that_the_judge_will_not_rate_count_against_the_agreement(cli, merits):
    truth = ["No." if n % 3 == 0 and m > 0.6 else 1 + int(4.999 * m) for n, m in enumerate(merits)]
    with judging(truth) as server:
        cli(*RATE, *server.flags, "--attempts", 1)
    kept = {int(row["id"]) for row in read("out.jsonl") if row["rating"] >= 4}
    assert fmean((n in kept) == (own in (4, 5)) for n, own in enumerate(truth)) >= 0.95


def test_one_cap_holds_for_all_rounds_and_nothing_unchecked_is_predicted(cli, merits):
    with judging([1 + int(4.999 * merit) for merit in merits]) as server:
        assert "cap was reached" in cli(*RATE, *server.flags, "--token-cap", 80_000, status=1).stderr
    assert 150 < len(server.requests) == len(read("out.jsonl"))
    assert sum(len(str(request["messages"])) // 4 for request in server.requests) <= 80_000


def test_few_stories_are_all_rated_and_the_recipe_holds_learning_to_its_bar(cli):
    command = ("run", "stories", SAMPLE / "stories.jsonl", "-o", "out", "--learn", "true")
    with serve(lambda request: "4") as server:
        assert "no --top" in cli(*command, *server.flags, "--top", 3, status=1).stderr
        assert "divides the scale" in cli(*command, *server.flags, "--min-rating", 1, status=1).stderr
        assert "saves nothing" in cli(*command, *server.flags, "--min-rating", 3).stderr
    assert {row["rating_from"] for row in read("out/rated.jsonl")} == {"asked"}


def test_the_encoder_reads_the_middle_and_end_of_a_story():
    sea, bread = "The boat sailed out to sea. " * 22, "She baked the bread in the oven. " * 19
    rows = [{"content": text} for text in (sea * 3, sea + bread * 2, bread * 3)]
    (piece,) = rejoinder.run(rejoinder.Prune(), write("in.jsonl", rows)).rows().pieces()
    at_sea, mixed, baking = features(piece, Sensing())[:, :-LOOKS].astype(float)
    assert mixed @ baking > mixed @ at_sea > baking @ at_sea
