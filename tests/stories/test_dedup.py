import random
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import fuzz

import rejoinder
from rejoinder import Dedup
from rejoinder.text.grams import gram_hashes, letters


@pytest.fixture
def fingerprints_alone(monkeypatch):
    """Small inputs are otherwise compared in full."""
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.AFFORDABLE", 0)


def drops(texts, **settings):
    write("in.jsonl", [{"id": str(n), "content": text} for n, text in enumerate(texts)])
    run = rejoinder.run(Dedup(**settings), "in.jsonl", workers=1)
    kept = {int(row["id"]) for row in run.rows()}
    found = {int(drop["id"]): drop for drop in run["dedup"].ledger}
    for number, drop in found.items():
        match = int(drop["duplicate_of"])
        assert match in kept and match < number
        assert drop["similarity"] == round(fuzz.ratio(texts[number], texts[match]), 2)
    return found


def by_definition(texts, threshold=85):
    kept, dropped = [], set()
    for number, text in enumerate(texts):
        if any(fuzz.ratio(text, other) >= threshold for other in kept):
            dropped.add(number)
        else:
            kept.append(text)
    return dropped


@pytest.mark.parametrize("words", [14, 40, 160, 800, 2400])
def test_fingerprints_find_what_all_pairs_would(fingerprints_alone, writer, words):
    texts = [writer.text(words) for _ in range(8)]
    for text in texts[:4]:
        fifth = len(text) // 5
        texts += [writer.misread(text, 0.1), writer.misread(text, 0.25), text[fifth:], text[: 3 * fifth]]
    texts += [texts[4].replace(" ", "\n", words // 3), f"{writer.text(words // 5)} {texts[5]}"]
    assert set(drops(texts)) == by_definition(texts) != set()


def test_a_story_posted_200_times_stays_once(fingerprints_alone, writer):
    story = writer.text(200)
    found = drops([story, *(writer.misread(story, 0.1) for _ in range(200))])
    assert [drop["duplicate_of"] for drop in found.values()] == ["0"] * 200


def test_matches_never_chain(fingerprints_alone, writer):
    texts = [writer.text(200)]
    for _ in range(120):
        texts.append(writer.misread(texts[-1], 0.04))
    assert set(drops(texts)) == by_definition(texts)
    random.Random(0).shuffle(texts)
    assert set(drops(texts)) == by_definition(texts)


def test_rows_that_are_mostly_one_template(fingerprints_alone, writer):
    greeting = writer.text(200)
    texts = [greeting + writer.text(words) for words in [150, 2, *[150] * 30, 60]]
    assert set(drops(texts)) == by_definition(texts) == {32}


def test_short_rows_among_many_that_share_their_syllables(fingerprints_alone):
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcd", k=60)) for _ in range(3000)]
    assert set(drops([*texts, *(text[3:] for text in texts[1000:1050])])) == set(range(3000, 3050))


def test_other_scripts(fingerprints_alone):
    rng = random.Random(0)
    texts = ["".join(chr(rng.randrange(first, first + 32)) for _ in range(900)) for first in (0x430, 0x3042)]
    assert set(drops([*texts, *(text[40:] for text in texts)])) == {2, 3}


def test_exhaustive_finds_what_defeats_fingerprints(fingerprints_alone, writer, monkeypatch):
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.BLOCK", 3000)
    texts = [letters(writer.text(words)).decode() for words in range(200, 400, 20)]
    texts += ["".join("k" if n % 8 == 0 else c for n, c in enumerate(text)) for text in texts]
    assert not drops(texts)
    assert set(drops(texts, exhaustive=True)) == set(range(10, 20))


@given(st.lists(st.text("ab é\n", max_size=14), min_size=1, max_size=12), st.sampled_from([60, 85, 100]))
def test_small_inputs_follow_the_definition_exactly(texts, threshold):
    assert set(drops(texts, threshold=threshold)) == by_definition(texts, threshold)


def test_an_exact_copy_of_a_dropped_row_names_the_kept_one(writer):
    story = writer.text(100)
    found = drops([story, story + "!", story + "!", story])
    assert [drop["reason"] for drop in found.values()] == ["near_duplicate", "near_duplicate", "duplicate"]


def test_conversations_against_an_evaluation_set(cli, writer):
    question, answer = writer.text(30), writer.text(60)
    write("eval.jsonl", [chat(question, answer, id="e1"), chat(question, answer + "!", id="e2")])
    write(
        "in.jsonl", [chat(question, answer + " Yes.", id="leak"), chat("Hello.", writer.text(60), id="own")]
    )
    cli("dedup", "in.jsonl", "-o", "out.jsonl", "--against", "eval.jsonl")
    assert [row["id"] for row in read("out.jsonl")] == ["own"]
    (drop,) = read("out.dropped.jsonl")
    assert (drop["id"], drop["duplicate_of"], drop["against"]) == ("leak", "e1", True)


def test_any_number_of_workers_gives_the_same_bytes(cli, writer):
    write("in.jsonl", writer.dump(400, 1000))
    for workers in (1, 2):
        cli("dedup", "in.jsonl", "-o", f"{workers}.jsonl", "--workers", workers, "--state", f"state{workers}")
    assert len(read("2.dropped.jsonl")) == 40
    for name in ("jsonl", "dropped.jsonl"):
        assert Path(f"1.{name}").read_bytes() == Path(f"2.{name}").read_bytes()


@given(st.binary(max_size=60), st.integers(1, 24))
def test_hashes_are_equal_just_where_runs_are(data, size):
    data += data
    runs = [data[at : at + size] for at in range(len(data) - size + 1)]
    hashes = gram_hashes(data, size).tolist()
    assert len(set(zip(runs, hashes, strict=True))) == len(set(runs)) == len(set(hashes))


def test_a_long_row_is_not_compared_with_itself(writer, monkeypatch):
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.process", None)
    write("in.jsonl", [{"content": writer.text(200)}])
    assert len(list(rejoinder.run(Dedup(), "in.jsonl", workers=1).rows())) == 1
