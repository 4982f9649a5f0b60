"""The cache works by piece, is keyed on what a step really uses, and is bounded."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SAMPLE, read, write

import rejoinder
from rejoinder import Extract, Mine, Quotes, RowStep


class Noting(RowStep):
    """It leaves a line in a file for each call."""

    def set_up(self):
        self._note("set up")

    def apply_batch(self, rows):
        self._note(*(row["id"] for row in rows))
        return ([row | {"batch": len(rows)}] for row in rows)

    def _note(self, *lines):
        with open("calls", "a") as calls:
            calls.writelines(f"{line}\n" for line in lines)


def calls():
    lines = Path("calls").read_text().splitlines() if Path("calls").exists() else []
    Path("calls").unlink(missing_ok=True)
    return lines


def test_only_the_file_that_changed_is_worked_on_again(writer):
    def run(**how):
        return list(rejoinder.run([Noting(), rejoinder.Dedup()], "books", workers=1, **how).rows())

    Path("books").mkdir()
    for name in "abd":
        Path(f"books/{name}.txt").write_text(writer.text(60_000))
    run()
    assert calls() == ["set up", "a.txt", "b.txt", "d.txt"]
    Path("books/c.txt").write_text(writer.text(60_000))
    Path("books/a.txt").unlink()
    grown = run()
    assert calls() == ["set up", "c.txt"] and grown == run(state="cold")


def test_rows_added_to_a_large_file_cost_only_its_end(monkeypatch):
    monkeypatch.setattr("rejoinder.formats.ranges.SIZE", 300_000)
    rows = [{"id": n, "text": "x" * 100_000} for n in range(32)]
    rejoinder.run(Noting(), write("in.jsonl", rows[:30]), workers=1)
    calls()
    assert rejoinder.run(Noting(), write("in.jsonl", rows), workers=1).rows().count == 32
    assert calls() == ["set up", "30", "31"]


def test_ids_are_unique_across_pieces():
    for name in "ab":
        write(f"in/{name}.jsonl", [{"id": n, "text": name * 200_000} for n in range(3)])
    ids = [row["id"] for row in rejoinder.run(rejoinder.Screen(), "in", workers=1).rows()]
    assert ids == ["0", "1", "2", "0#2", "1#2", "2#2"]


def test_speakers_are_worked_out_once_for_quotes_extract_and_mine(monkeypatch):
    assert rejoinder.run(Quotes(), SAMPLE / "books", workers=1).rows()
    monkeypatch.setattr("rejoinder.pipeline.sources.books.hearing.attribute", None)
    for step in (Extract(min_confidence=0.5), Mine(review_quota=0)):
        assert rejoinder.run(step, SAMPLE / "books", workers=1).rows()


@pytest.fixture
def installed():
    """A copy of Rejoinder to edit, and a way to ask which of its steps' keys have changed."""
    shutil.copytree(Path(rejoinder.__file__).parent, "site/rejoinder")
    script = (
        "import json, rejoinder; from rejoinder.engine.step_keys import step_digest; "
        "print(json.dumps({n: step_digest(getattr(rejoinder, n)) for n in ('Extract', 'Tag', 'Train')}))"
    )

    def keys():
        return json.loads(
            subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": "site"})
        )

    before = keys()
    return lambda: {name for name, key in keys().items() if key != before[name]}


@pytest.mark.parametrize(
    ("file", "steps"),
    [
        ("pages.css", set()),
        ("odds.py", {"Extract"}),
        ("lexicon.toml", {"Tag"}),
        ("trainers.py", {"Train"}),
        ("records.py", {"Extract", "Tag", "Train"}),
    ],
)
def test_a_key_covers_the_files_that_its_step_uses_and_no_others(installed, file, steps):
    (path,) = Path("site").rglob(file)
    path.write_text(path.read_text() + "\n")
    assert installed() == steps


@pytest.mark.parametrize(
    ("library", "steps"), [("peft", {"Train"}), ("safetensors", {"Tag", "Train"}), ("flask", set())]
)
def test_a_key_covers_the_versions_of_optional_libraries(installed, library, steps):
    Path(f"site/{library}-99.dist-info").mkdir()
    Path(f"site/{library}-99.dist-info/METADATA").write_text(f"Name: {library}\nVersion: 99\n")
    assert installed() == steps


class Modelled(RowStep):
    model: rejoinder.Pretrained = "someone/model"

    def apply(self, row):
        yield row


def test_a_new_commit_of_a_hub_model_is_not_served_old_rows(monkeypatch):
    def reused(commit):
        monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, file: f"snapshots/{commit}/{file}")
        return rejoinder.run(Modelled(model="someone/model"), SAMPLE / "chats.jsonl")["modelled"].reused

    assert [reused(commit) for commit in "aab"] == [False, True, False]


def test_past_its_size_the_cache_drops_what_was_used_longest_ago():
    def reused(name):
        return rejoinder.run(rejoinder.Screen(), f"{name}.jsonl", cache_size=0.0025)["read"].reused

    for name in "abc":
        write(f"{name}.jsonl", [{"text": name * 1_000_000}])
    precious = write(".rejoinder/grades.sqlite", ["old"])
    os.utime(precious, (0, 0))
    assert [reused(name) for name in "abacab"] == [False, False, True, False, True, False]
    assert read(precious) == ["old"]


def test_a_run_keeps_what_it_used_however_small_the_cache():
    assert len(list(rejoinder.run("stories", SAMPLE / "stories.jsonl", cache_size=0)["clean"].rows())) > 5


def test_a_shard_that_was_cut_short_is_made_again():
    before = list(rejoinder.run(Extract(), SAMPLE / "books").rows())
    for path in Path(".rejoinder/cache/pieces").iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert list(rejoinder.run(Extract(), SAMPLE / "books").rows()) == before


def test_a_project_that_has_moved_keeps_its_cache():
    rejoinder.run(Extract(), SAMPLE / "books")
    Path(".rejoinder").rename("moved")
    run = rejoinder.run(Extract(), SAMPLE / "books", state="moved")
    assert run["extract"].reused and list(run.rows())


OWN_STEP = """
import re, sys
from pathlib import Path
import rejoinder
ARGUMENT, READ, NAMED = sys.argv[1], Path("read.txt").read_text(), Path("named.txt")
class Own(rejoinder.RowStep):
    pattern: re.Pattern
    def apply(self, row):
        from lib import late
        yield row | {"all": [ARGUMENT, told(), NAMED.read_text(), late.WORD, self.pattern.pattern[-1]]}
def told():
    return [READ for _ in "1"][0]
run = rejoinder.run(Own(pattern="x" * 300 + sys.argv[2]), "in.jsonl")
print(*next(iter(run.rows()))["all"], run.results[-1].reused)
"""


def test_a_step_of_the_users_own_notices_all_that_it_takes_from_around_it():
    write("in.jsonl", [{"content": "A tale."}])
    Path("own.py").write_text(OWN_STEP)
    Path("lib").mkdir()
    for number, words in enumerate(["aaaaa", "aaaaa", "baaaa", "abaaa", "aabaa", "aaaba", "aaaab"]):
        Path("read.txt").write_text(words[1])
        Path("named.txt").write_text(words[2])
        Path("lib/late.py").write_text(f"WORD = '{words[3]}'")
        said = subprocess.check_output([sys.executable, "-B", "own.py", words[0], words[4]], text=True)
        assert said.split() == [*words, str(number == 1)]


class Marking(RowStep):
    cached = False

    marks: Path

    def apply(self, row):
        yield row | {"mark": self.marks.read_text()}


def test_the_pieces_of_a_step_that_is_not_cached_notice_a_changed_file():
    for mark in "ab":
        Path("marks").write_text(mark)
        run = rejoinder.run(Marking(marks="marks"), write("in.jsonl", [{"content": "A tale."}]))
        assert [row["mark"] for row in run.rows()] == [mark]
