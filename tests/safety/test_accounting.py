"""Every row is accounted for, keeps its own fields, and stays on the side of what it was made from."""

import io
import json
import resource
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from helpers import COMMAND, SAMPLE, chat, read, write
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import serve

import rejoinder
from rejoinder import Alternate, Blend, Flatten, Mine, RowStep, Select, Split, Step, Tag

BAD = {
    "deep": '{"text": ' + "[" * 1000 + "]" * 1000 + "}",
    "unquoted": '{"text": oops}',
    "unclosed": '{"text": "oops}',
    "no brace": '{"text": "oops"',
}


@pytest.mark.parametrize("between", [", ", ",\n  "])
@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_a_bad_row_in_an_array_costs_that_row_alone(monkeypatch, bad, between, chunk):
    monkeypatch.setattr("rejoinder.formats.json_values.CHUNK", chunk)
    rows = [json.dumps({"text": f"Story {n}."}) for n in range(100)]
    Path("in.json").write_text(f"[{between[1:]}" + between.join([rows[0], BAD[bad], *rows[1:]]) + "]")
    reading, screened = rejoinder.run(rejoinder.Screen(), "in.json").results
    assert (reading.taken, reading.dropped) == (101, {"unreadable": 1})
    assert [row["content"] for row in screened.rows()] == [f"Story {n}." for n in range(100)]


def balances(run):
    return all(r.taken + r.added == sum(r.kept.values()) + sum(r.dropped.values()) for r in run.results)


def test_every_step_of_every_recipe_balances():
    with serve(lambda request: "4" if "<story>" in json.dumps(request) else "Ah.") as server:
        runs = [
            rejoinder.run("books", SAMPLE / "books", options={"mine": True, "narrative": True}),
            rejoinder.run("stories", SAMPLE / "stories.jsonl", options=server.settings),
            rejoinder.run("deloop", SAMPLE / "chats.jsonl", options=server.settings),
        ]
    assert all(map(balances, runs)) and runs[0]["extract"].added > 0
    assert not any("no_output" in result.dropped for run in runs for result in run.results)


class Halve(RowStep):
    adds = ("mood",)

    def apply(self, row):
        return (
            row | {"id": f"half {n} of {len(row['id'])}{row['id'][::-1]}", "mood": "calm"} for n in (1, 2)
        )


class FirstOnly(Step):
    one_to_one = False

    def run(self, rows, work):
        return list(rows)[:1]


def test_a_step_that_is_not_one_to_one_is_held_to_account_too():
    run = rejoinder.run([Halve(), FirstOnly()], write("in.jsonl", [{"text": "One."}, {"text": "Two."}]))
    assert balances(run) and run["halve"].added == 2 and run["first-only"].dropped == {"no_output": 3}


def test_a_users_own_fields_survive_steps_that_add_their_like():
    own = {"score": 917, "topics": "sea", "original_score": 3, "chosen_by": "editor", "mood": "grim"}
    write("in.jsonl", [chat("Where is the ferry?", "At the quay, as ever.", **own)])
    (row, _) = rejoinder.run([Tag(), Tag(window=5), Select(), Halve()], "in.jsonl").rows()
    assert (row["original_score"], row["original_original_score"], row["original_topics"]) == (917, 3, "sea")
    assert (row["original_chosen_by"], row["original_mood"], row["mood"]) == ("editor", "grim", "calm")


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Short turns, which nothing but their lineage keeps together. Both speakers have a quota to meet."""
    turns = ["Good morning, {}.", "Good morning. Thank you, {}.", "You are welcome, {}.", "Go home now, {}."]
    rows = [chat(*(t.format(f"friend{n}") for t in turns), id=f"c{n}", origin=n) for n in range(16)]
    return write(tmp_path_factory.mktemp("talk") / "talk.jsonl", rows)


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(["select", "mine", "halve", "blend", "alternate"]), min_size=1, max_size=3),
    st.booleans(),
    st.integers(0, 99),
)
def test_all_that_is_made_from_one_row_stays_on_one_side(talk, names, flat, seed):
    steps = {
        "select": [Tag(), Select()],
        "mine": [Mine(context=0, review_quota=0)],
        "halve": [Halve()],
        "blend": [Blend(add={"again": talk}, repeats=2, total=40)],
        "alternate": [Alternate()],
    }
    chosen = [step for name in names for step in steps[name]] + [Flatten()] * flat
    with tempfile.TemporaryDirectory() as state:
        run = rejoinder.run([*chosen, Split(by="id", share=0.4, seed=seed)], talk, state=state, workers=1)
        train, val = ({row["origin"] for row in run.rows(side)} for side in ("train", "val"))
    assert balances(run) and train and val and train.isdisjoint(val)


def test_each_book_in_a_file_of_books_is_a_source_of_its_own(cli):
    books = [{"id": n, "text": path.read_text()} for n, path in enumerate(sorted(SAMPLE.glob("books/*")))]
    said = cli("run", "books", write("books.jsonl", books), "-o", "out").stderr
    train, val = ({row["id"].partition(":")[0] for row in read(f"out/{s}.jsonl")} for s in ("train", "val"))
    assert val and train.isdisjoint(val) and "one source" not in said
    assert "from it" in cli("why", "2").stdout


def test_validation_stories_meet_the_same_bar(cli, writer):
    write(
        "dump.jsonl",
        [{"id": n, "text": f"{'Good' if n % 2 else 'Poor'} {writer.text(80)}"} for n in range(60)],
    )
    with serve(lambda request: "4" if "<story>\\nGood" in json.dumps(request) else "2") as server:
        cli("run", "stories", "dump.jsonl", "-o", "out", *server.flags, "--split.share", 0.3)
    assert {row["text"][:4] for row in read("out/val.jsonl")} == {"Good"}


@pytest.mark.parametrize("order", [1, -1])
def test_keep_does_not_mind_where_the_unrated_rows_stand(cli, order):
    write("in.jsonl", [{"id": "a", "text": "One."}, {"id": "b", "text": "Two.", "rating": 5}][::order])
    cli("keep", "in.jsonl", "-o", "out.jsonl")
    assert [row["id"] for row in read("out.jsonl")] == ["b"]


def parquet_bomb(path, nested):
    import pyarrow.parquet

    texts = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * 256), ["a" * (26 << 20)])
    column = pyarrow.ListArray.from_arrays([0, 256], texts) if nested else texts
    pyarrow.parquet.write_table(pyarrow.table({"text": column}), path, compression="zstd", store_schema=False)


def zip_bomb(path, method):
    with zipfile.ZipFile(path, "w", method) as archive, archive.open("rows.jsonl", "w") as member:
        for _ in range(280):
            member.write(b"a" * (1 << 20))


@pytest.mark.parametrize(
    ("name", "make", "how"),
    [
        ("a.parquet", parquet_bomb, False),
        ("a.parquet", parquet_bomb, True),
        ("a.zip", zip_bomb, zipfile.ZIP_BZIP2),
    ],
)
def test_a_bomb_is_refused_within_little_memory(name, make, how):
    make(name, how)
    cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20, 1500 << 20))  # noqa: E731
    done = subprocess.run([*COMMAND, "dedup", name], capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 1 and name in done.stderr and "is too large" in done.stderr


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_sound_zip_of_any_method_is_read(cli, method):
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        archive.writestr("a.jsonl", '{"text": "One."}\n' * 3000)
    assert len(cli("screen", "a.zip").stdout.splitlines()) == 3000


def test_the_rows_of_a_damaged_part_of_a_parquet_file_are_counted():
    import pyarrow.parquet

    table, saved = pyarrow.table({"text": [f"Story {n}." for n in range(30)]}), io.BytesIO()
    pyarrow.parquet.write_table(table, saved, row_group_size=10)
    at = pyarrow.parquet.read_metadata(saved).row_group(1).column(0).dictionary_page_offset
    Path("a.parquet").write_bytes(saved.getvalue()[:at] + b"\xff" * 20 + saved.getvalue()[at + 20 :])
    reading = rejoinder.run(rejoinder.Screen(), "a.parquet").results[0]
    assert (reading.kept, reading.dropped) == ({"rows": 20}, {"unreadable": 10})
