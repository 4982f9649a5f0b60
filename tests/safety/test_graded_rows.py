from pathlib import Path

from helpers import SAMPLE, chat, read, write

from rejoinder.formats.grade_store import save
from rejoinder.rows.grade import Grade, fingerprint


def test_a_row_that_was_graded_turned_round_appears_twice_and_not_three_times(cli):
    said = ["Is the night ferry still running, do you think?", "Not since the flood.", "Then we walk."]
    pool = chat(*said, "We walk.", id="a:0", source="a", score=0.5, intents=[], topics=[])
    turned = chat(*said[1:], id="a:0:turned", source="a", turned_round=True)
    save(Path(".rejoinder"), Grade(fingerprint(turned), turned, turned, "keep"))
    val = write("val.jsonl", [chat("Who is there?", "Only the wind.", id="b:0", source="b")])
    cli("select", write("pool.jsonl", [pool]), "--val", val, "--gold-weight", 2, "-o", "chosen.jsonl")
    assert sum("flood" in str(row["messages"]) for row in read("chosen.jsonl")) == 2


def test_grades_apply_from_inside_the_output_folder(cli, monkeypatch):
    cli("run", "stories", SAMPLE / "stories.jsonl", "-o", "out")
    first, *rest = read("out/deduplicated.jsonl")
    save(Path(".rejoinder"), Grade(fingerprint(first), first, first, "reject"))
    monkeypatch.chdir("out")
    cli("apply-grades", "deduplicated.jsonl", "-o", "graded.jsonl")
    assert read("graded.jsonl") == rest
