import random
from pathlib import Path

import numpy as np
import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz import fuzz

import rejoinder
from rejoinder import Dedup
from rejoinder.pipeline.filters.duplicates import matching
from rejoinder.text.grams import gram_hashes, hashes_at, letters


@pytest.fixture
def fingerprints_alone(monkeypatch):
    """Small inputs are otherwise compared in full."""
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.AFFORDABLE", 0)
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.dedup.HANDFUL", 0)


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
    assert set(drops(texts, contained=False)) == by_definition(texts) != set()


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
    assert set(drops(texts, contained=False)) == by_definition(texts) == {32}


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
    if size >= 8:
        hashes = hashes_at(data, np.arange(len(runs)), size).tolist()
        assert len(set(zip(runs, hashes, strict=True))) == len(set(runs)) == len(set(hashes))


def test_a_long_row_is_not_compared_with_itself(writer, monkeypatch):
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.process", None)
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.dedup.HANDFUL", 0)
    write("in.jsonl", [{"content": writer.text(200)}])
    assert len(list(rejoinder.run(Dedup(), "in.jsonl", workers=1).rows())) == 1


def ledger(texts, **settings):
    write("in.jsonl", [{"id": name, "content": text} for name, text in texts.items()])
    found = rejoinder.run(Dedup(**settings), "in.jsonl", workers=1)["dedup"].ledger
    return {drop["id"]: (drop["reason"], drop["duplicate_of"]) for drop in found}


@pytest.mark.parametrize("budget", [0, 2e10])
def test_letter_case_hides_no_copy(writer, monkeypatch, budget):
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.AFFORDABLE", budget)
    story = writer.text(200)
    russian = writer.text(200).translate({ord("a") + n: 0x430 + n for n in range(26)})
    texts = {"story": story, "upper": story.upper(), "title": writer.misread(story, 0.05).title()}
    assert ledger(texts | {"russian": russian, "RUSSIAN": russian.upper()}) == {
        "upper": ("duplicate", "story"),
        "title": ("near_duplicate", "story"),
        "RUSSIAN": ("duplicate", "russian"),
    }


def test_chapters_go_in_favour_of_their_compilation_wherever_they_stand(writer):
    chapters = [writer.text(words) for words in (150, 400, 1500, 300, 9000, 9000)]
    book = "\n\nChapter\n\n".join(chapters)
    texts = {
        "before": chapters[0],
        "its copy": chapters[0] + " Fin.",
        "volume": "\n".join(chapters[:3]),
        "book": book,
        "reprint": book + " The end.",
        "edited": writer.misread(chapters[2][:3000], 0.02).upper(),
        "quotation": chapters[3][:200],
        "half its own": chapters[3] + writer.text(300),
    }
    contained = dict.fromkeys(["before", "its copy", "volume", "edited"], ("contained", "book"))
    assert ledger(texts) == contained | {"reprint": ("near_duplicate", "book")}
    assert ledger(texts, contained=False).keys() == {"its copy", "reprint"}


def test_a_conversation_is_not_dropped_for_opening_a_longer_one(writer):
    turns = [writer.text(200) for _ in range(6)]
    write("in.jsonl", [chat(*turns[:2]), chat(*turns)])
    assert rejoinder.run(Dedup(), "in.jsonl").rows().count == 2


def test_neither_a_part_nor_a_holder_of_a_held_out_story_stays(writer):
    story = writer.text(600)
    write("eval.jsonl", [{"id": "held", "content": story}])
    texts = {"part": story[:1500], "own": writer.text(600)}
    texts |= {name: writer.text(words) + story for name, words in {"holder": 900, "anthology": 4000}.items()}
    assert ledger(texts, against="eval.jsonl") == {
        "part": ("contained", "held"),
        "holder": ("contains", "held"),
        "anthology": ("contains", "held"),
    }


def test_an_added_file_has_only_its_own_pairs_verified(writer, monkeypatch):
    rows, compared = writer.dump(60, 1200), []
    write("dump/b.jsonl", rows)
    rejoinder.run(Dedup(), "dump", workers=1)
    write("dump/a.jsonl", [row | {"id": f"new{row['id']}"} for row in writer.dump(40, 1500)])
    monkeypatch.setattr("rejoinder.pipeline.filters.duplicates.all_pairs.AFFORDABLE", 0)
    whole = matching.similarity
    monkeypatch.setattr(matching, "similarity", lambda *pair: compared.append(pair[0]) or whole(*pair))
    warm = rejoinder.run(Dedup(), "dump", workers=1)
    assert compared and not {row["content"] for row in rows}.intersection(compared)
    cold = rejoinder.run(Dedup(), "dump", workers=1, state="cold")
    assert list(warm["dedup"].ledger) == list(cold["dedup"].ledger)


def test_chats_are_not_copies_for_sharing_a_long_greeting(writer):
    greeting = {"role": "assistant", "content": writer.text(200)}
    rows = [chat(writer.text(6), writer.text(12), id=str(n)) for n in range(3)]
    rows = [row | {"messages": [greeting, *row["messages"]]} for row in [*rows, rows[0] | {"id": "copy"}]]
    assert [row["id"] for row in rejoinder.run(Dedup(), write("in.jsonl", rows)).rows()] == ["0", "1", "2"]


def test_different_openings_tell_chats_apart_whatever_follows(writer):
    header, ending = writer.text(30), chat("Thanks!", "You are welcome.")["messages"]
    rows = [
        {"messages": [{"role": "assistant", "content": header + writer.text(300)}, *ending]} for _ in "123"
    ]
    assert len(list(rejoinder.run(Dedup(), write("in.jsonl", rows)).rows())) == 3
