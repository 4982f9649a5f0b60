import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import chat, write

import rejoinder
from rejoinder.errors import RejoinderError
from rejoinder.formats.grade_store import Conflict, current_grades, save, store_path
from rejoinder.pipeline.datasets.choosing.apply_grades import ApplyGrades
from rejoinder.rows.grade import Grade, Grades, fingerprint

STATE = Path("state")
ROW = chat("Is the ferry running today?", "Not until the fog lifts off the water.", id="1", source="a.jsonl")
KEY = "e9f5b115f76fc0a6c82a2eb352ae44e0"


def give(row, status="keep", **fields):
    return save(STATE, Grade(fingerprint(row), row, fields.pop("edited", row), status, **fields))


def test_reading_creates_nothing():
    assert list(current_grades(STATE)) == []
    assert not STATE.exists()


def test_the_last_decision_stands_and_all_are_kept():
    first = give(ROW, grade=4, note="brisk")
    second = save(STATE, replace(first, status="reject"))
    assert list(current_grades(STATE)) == [second]
    save(STATE, replace(second, status=None))
    assert current_grades(STATE).find(ROW) is None
    with closing(sqlite3.connect(store_path(STATE))) as store:
        assert store.execute("SELECT status FROM decisions").fetchall() == [("keep",), ("reject",), (None,)]
        for change in ("DELETE FROM decisions", "UPDATE decisions SET note = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                store.execute(change)


def test_every_decision_changes_the_one_file():
    first = give(ROW)
    before = store_path(STATE).read_bytes()
    save(STATE, replace(first, status="reject"))
    assert store_path(STATE).read_bytes() != before
    assert list(STATE.iterdir()) == [store_path(STATE)]


def test_a_decision_cannot_replace_one_that_it_never_saw():
    give(ROW)
    with pytest.raises(Conflict):
        give(ROW, "reject")
    assert current_grades(STATE).find(ROW).status == "keep"


def test_a_grade_follows_its_row_into_a_rebuilt_pool():
    edited = chat("Any ferry?", "No.", id="1", source="a.jsonl")
    grade = give(ROW, edited=edited)
    reparsed = ROW | chat("Is the ferry running today?", "Not until the fog lifts off the water, sir.")
    for row in (ROW | {"id": "77", "source": "b.jsonl", "score": 0.5}, reparsed, edited):
        assert current_grades(STATE).find(row) == grade


def test_a_conversation_is_the_same_before_and_after_alternate():
    speech = "and then a speech so long that it has far more words than all the rest of the row put together"
    before = chat("Sir?", "Any ferry?", "No.", "None.", f"Well, {speech}", id="1")
    for message, role in zip(before["messages"], "auaau", strict=True):
        message["role"] = {"u": "user", "a": "assistant"}[role]
    (after,) = rejoinder.run(rejoinder.Alternate(), write("in.jsonl", [before]), state=STATE).rows()
    for graded, other in ((before, after), (after, before)):
        assert Grades([Grade("key", graded, graded)]).find(other | {"id": "2"})


def test_a_store_of_the_first_format_is_read():
    """Its key and columns are spelt out, since they must outlast any change to the code."""
    STATE.mkdir()
    row = json.dumps(ROW)
    with closing(sqlite3.connect(store_path(STATE))) as store, store:
        store.execute("PRAGMA user_version = 1")
        store.execute("CREATE TABLE decisions (version, time, key, status, grade, note, shown, edited)")
        store.execute("INSERT INTO decisions VALUES (1, '', ?, 'keep', 4, 'brisk', ?, ?)", [KEY, row, row])
    assert fingerprint(ROW) == KEY
    assert current_grades(STATE).find(ROW) == Grade(KEY, ROW, ROW, "keep", 4, "brisk", version=1)


def test_a_grade_never_attaches_to_a_namesake():
    give(ROW)
    assert current_grades(STATE).find(ROW | chat("Is the shop open?", "Not on a Sunday.")) is None


def test_a_new_answer_to_the_same_prompt_is_not_graded():
    prompt = "You keep the last inn before the pass, and a stranger comes in at night asking for a bed."
    give(chat(prompt, "We are full.", id="1"), "reject")
    assert current_grades(STATE).find(chat(prompt, "Take the loft.", id="1")) is None


def test_another_repair_of_the_same_loop_is_not_graded():
    history = ["Tell me about the old mill and all who ever worked in it.", "It burned long ago.", "Go on."]
    give(chat(*history, "It burned.", id="r", lane="repremover"), "reject")
    assert current_grades(STATE).find(chat(*history, "Come and see.", id="r", lane="repremover")) is None


def test_a_newer_or_damaged_store_is_refused():
    give(ROW)
    with closing(sqlite3.connect(store_path(STATE))) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(RejoinderError, match="newer Rejoinder"):
        current_grades(STATE)
    store_path(STATE).write_text("not a database, but long enough to be read as one")
    with pytest.raises(RejoinderError, match="restore the file"):
        current_grades(STATE)


def test_grades_take_effect_on_stories_as_soon_as_they_are_given():
    stories = [
        {"id": name, "title": "", "content": f"The tale of the {name}."} for name in ("ox", "owl", "eel")
    ]

    def applied(**settings):
        return list(rejoinder.run(ApplyGrades(**settings), write("in.jsonl", stories), state=STATE).rows())

    assert len(applied()) == 3
    give(stories[0], "reject")
    give(stories[1], grade=5, edited=stories[1] | {"content": "Hoo."})
    assert [row["id"] for row in applied()] == ["owl", "eel"]
    assert [(row["content"], row["gold"], row["grade"]) for row in applied(only_gold=True)] == [
        ("Hoo.", True, 5)
    ]
