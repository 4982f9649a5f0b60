import random
from collections import Counter
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.errors import RejoinderError
from rejoinder.pipeline.datasets.blending.blend import Blend
from rejoinder.pipeline.datasets.blending.portions import Portion, Supply, size
from rejoinder.rows.lineage import lineage


def stories(name, count, words=10, **fields):
    rows = [{"id": f"{name}{n}", "content": "word " * words, "from": name, **fields} for n in range(count)]
    return write(f"{name}.jsonl", rows)


def blend(main, **settings):
    return rejoinder.run(Blend(**settings), main, workers=1)


def counts(rows, field="from"):
    return Counter(row[field] for row in rows)


def test_the_largest_blend_that_reaches_the_shares(cli):
    flags = [stories("a", 200), "--add", f"new={stories('b', 30)}", "--share", "new=30%"]
    result = cli("blend", *flags, "-o", "out.jsonl")
    rows = read("out.jsonl")
    assert counts(rows) == {"a": 70, "b": 30} and len(counts(rows[:20])) == 2
    assert len(read("out.dropped.jsonl")) == 130
    assert "reached" in result.stderr and "Attention" not in result.stderr
    cli("blend", *flags, "-o", "again.jsonl", "--state", "other")
    cli("blend", *flags, "-o", "seeded.jsonl", "--seed", 1)
    assert (
        Path("out.jsonl").read_bytes()
        == Path("again.jsonl").read_bytes()
        != Path("seeded.jsonl").read_bytes()
    )


def test_shares_of_tokens():
    done = blend(stories("a", 100, 70), add={"b": stories("b", 300, 7)}, share={"b": 0.5}, by="tokens")
    assert counts(done.rows()) == {"a": 30, "b": 300}
    assert [line["reached"] for line in done["blend"].tables["Shares"]] == [0.5, 0.5]


def test_trained_tokens_leave_out_a_repairs_history():
    turns = ["Go on.", "word " * 7] * 5
    write("main.jsonl", [chat(*turns, lane="main") for _ in range(20)])
    write("repairs.jsonl", [chat(*turns, lane="repremover") for _ in range(20)])
    done = blend("main.jsonl", add={"r": "repairs.jsonl"}, share={"r": 0.5}, by="trained-tokens")
    assert counts(done.rows(), "lane") == {"main": 4, "repremover": 20}


def test_it_reports_the_share_of_what_is_learnt():
    turns = ["Go on.", "word " * 7] * 4
    write("main.jsonl", [chat(*turns) for _ in range(5)])
    write("repairs.jsonl", [chat(*turns[:-1], "word " * 28, lane="repremover") for _ in range(5)])
    line = blend("main.jsonl", add={"r": "repairs.jsonl"}, share={"r": 0.5})["blend"].tables["Shares"][1]
    assert (line["reached"], line["of trained turns"], line["of trained words"]) == (0.5, 0.2, 0.5)


def test_sets_without_a_share_divide_the_rest_by_size():
    add = {"b": stories("b", 100), "c": stories("c", 100)}
    done = blend(stories("a", 300), add=add, share={"c": 0.2}, total=100)
    assert counts(done.rows()) == {"a": 60, "b": 20, "c": 20}


def test_families_are_weighted_within_their_set():
    main = [stories(name, 90, family=name) for name in "abc"]
    done = blend(
        main, add={"d": stories("d", 500, family="a")}, share={"d": 0.5}, weight={"main.a": 3, "c": 0}
    )
    assert counts(done.rows()) == {"a": 90, "b": 30, "d": 120}
    assert done["blend"].tables["Families"][0]["share of set"] == 0.75


def test_a_set_that_runs_out_is_reported_and_may_be_repeated():
    settings = {"add": {"b": stories("b", 30)}, "share": {"b": 0.3}}
    assert 'Only 15 of the 30 rows of "b" fit' in blend(stories("a", 35), **settings).findings[0].problem
    assert "ran out at 50 of the 80 rows" in blend("a.jsonl", total=80, **settings).findings[0].problem
    done = blend("a.jsonl", repeats=3, **settings)
    assert counts(done.rows()) == {"a": 70, "b": 30} and not done.findings
    assert len(counts(done.rows(), "id")) == 100


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"share": {"bb": 0.3}}, 'Did you mean "b"'),
        ({"share": {"b": 30}}, "Write 0.3 or 30%"),
        ({"share": {"b": 0.3, "main": 0.3}}, "come to 60%"),
        ({"share": {"b": 1}}, "--alone"),
        ({"weight": {"gothic": 2}}, 'family "gothic"'),
        ({"weight": {"a.jsonl": 0}}, "--alone"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(RejoinderError, match=message):
        blend(stories("a", 5), add={"b": stories("b", 5)}, **settings)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=40), st.floats(0, 1), st.floats(0.1, 1))
def test_a_draw_is_within_a_row_of_its_amount_and_repeats_nothing(sizes, part, weight):
    pool = Supply(
        [Portion(str(n), n, "ab"[n % 2], one, 1, 1) for n, one in enumerate(sizes)], {"a": 1, "b": weight}
    )
    drawn = pool.draw(part * pool.capacity(), 1, random.Random(0))
    assert abs(size(drawn) - part * pool.capacity()) <= max(sizes) and len(set(drawn)) == len(drawn)


@pytest.mark.parametrize("main", [500, 20])
def test_the_set_that_sizes_the_blend_is_used_once(main):
    done = blend(stories("a", main), add={"b": stories("b", 30)}, share={"b": 0.3}, sized_by="b", repeats=4)
    assert counts(done.rows()) == {"a": 70, "b": 30} and not done.findings
    assert len({lineage(row)[-1] for row in done.rows()}) == 30 + min(main, 70)
