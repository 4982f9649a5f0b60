from dataclasses import replace
from pathlib import Path

from helpers import chat, write

import rejoinder
from rejoinder import Select
from rejoinder.formats.grade_store import save
from rejoinder.rows.grade import Grade, fingerprint

LONG = "This is a turn of more than fifteen words, which no two books would ever share by mere chance."


def passage(book, start, turns=2, text="Turn"):
    texts = [f"{text} {n} of {book}." for n in range(start, start + turns)]
    row = chat(*texts, id=f"{book}:{start}", source=book, score=0.5, intents=[], topics=[])
    for n, message in enumerate(row["messages"], start):
        message["start"] = n
    return row


def grade(row, status="keep", edited=None):
    return save(Path(".rejoinder"), Grade(fingerprint(row), row, edited or row, status))


def select(pool, **settings):
    files = {key: write(f"{key}.jsonl", settings[key]) for key in ("val", "hold") if key in settings}
    step = Select(**{"intent_quota": 0} | settings | files)
    return rejoinder.run(step, write("pool.jsonl", pool), workers=1).results[-1]


def ids(result):
    return [row["id"] for row in result.rows()]


def test_gold_is_repeated_as_edited_and_its_share_is_reported():
    pool = [passage("a", 0), passage("a", 10), passage("b", 0), passage("b", 10)]
    assert ids(select(pool)) == ["a:0", "a:10", "b:0", "b:10"]
    grade(pool[1], edited=passage("a", 10, text="Mended"))
    result = select(pool, gold_weight=3)
    assert ids(result) == ["a:0", "a:10", "b:0", "b:10", "a:10:use2", "a:10:use3"]
    assert sum("Mended" in row["messages"][0]["content"] for row in result.rows()) == 3
    assert result.tables["Gold"] == [
        {"conversations": 1, "weight": 3, "share of rows": 0.5, "share of unique conversations": 0.25}
    ]
    assert "Lower --gold-weight" in result.findings[0].advice


def test_gold_passes_every_floor_and_outlives_its_place_in_the_pool():
    grade(passage("a", 0))
    grade(passage("a", 50))
    assert ids(select([passage("a", 0), passage("b", 0)], min_score=0.9)) == [
        "a:0",
        "a:50",
        "a:0:use2",
        "a:50:use2",
    ]


def test_gold_never_crosses_the_split():
    copied = passage("edition", 0)
    copied["messages"][0]["content"] = LONG
    val = passage("v", 0)
    val["messages"][1]["content"] = LONG.upper()
    for row in (passage("v", 70), passage("moved/v", 80), copied, passage("elsewhere", 0)):
        grade(row)
    pool = [passage("a", 0), passage("b", 0)]
    assert ids(select(pool, val=[val], gold_weight=1)) == ["a:0", "b:0", "elsewhere:0"]
    blind = select(pool)
    assert ids(blind) == ["a:0", "b:0"]
    assert "--val" in blind.findings[0].advice


def test_gold_stays_out_when_its_book_is_for_validation_under_another_name():
    quoted, val = passage("old", 0), passage("new", 500)
    quoted["messages"][0]["content"], quoted["messages"][1]["content"] = LONG.split(", ")
    val["messages"][1]["content"] = f"Well; {LONG}"
    for row in (quoted, passage("old", 10), passage("Fen, vol. 1.txt", 0)):
        grade(row)
    result = select([passage("a", 0)], val=[val, passage("Fen, vol. 2.txt", 0)])
    assert ids(result) == ["a:0"]
    assert "3 gold conversations from validation" in result.findings[0].problem


def test_gold_keeps_to_its_side_of_a_single_book():
    grade(passage("a", 21))
    grade(passage("a", 40))
    assert ids(select([passage("a", 0)], val=[passage("a", 20, 4)], gold_weight=1)) == ["a:0", "a:40"]
    assert ids(select([passage("a", 0)])) == ["a:0"]


def test_the_grades_of_other_datasets_are_not_gold():
    grade({"id": "1", "source": "stories", "content": "Once."})
    grade(chat("A", "B", id="1", source="chats"))
    assert ids(select([passage("a", 0)], val=[passage("v", 0)])) == ["a:0"]


def test_rejected_and_corrected_turns_stay_out_wherever_they_are():
    pool = [passage("a", start, 8) for start in (0, 10, 20, 30)]
    grade(pool[0], "reject")
    grade(passage("a", 13), "reject")
    grade(passage("a", 23), edited=passage("a", 23, text="Mended"))
    result = select([*pool, passage("a", 4)], gold_weight=1)
    assert ids(result) == ["a:30", "a:23"]
    assert result.dropped == {"rejected": 3, "corrected": 1}


def test_a_rejected_window_stays_out_when_its_book_is_saved_again():
    whole, window = passage("a", 0, 8), passage("a", 3)
    for message in window["messages"]:
        message["start"] += 100
    grade(window, "reject")
    assert select([whole, passage("b", 0)]).dropped == {"rejected": 1}


def test_a_grade_says_nothing_of_the_same_offset_in_another_book_of_the_file():
    pool = [passage("dump", 0, text=name) | {"id": f"dump:{name}:0"} for name in ("Emma", "Kim", "She")]
    grade(pool[0], "reject")
    assert ids(select(pool, hold=[pool[1]])) == ["dump:She:0"]


def test_a_correction_stands_when_the_corrected_row_is_graded_again():
    mended = passage("a", 3, text="Mended")
    first = grade(passage("a", 3), edited=mended)
    save(Path(".rejoinder"), replace(first, shown=mended, grade=5))
    assert ids(select([passage("a", 0, 8), passage("b", 0)], val=[passage("v", 0)], gold_weight=1)) == [
        "b:0",
        "a:3",
    ]


def test_gold_has_the_pools_labels_for_the_turns_that_are_left():
    row = passage("a", 0, 6)
    grade(row, edited=row | {"messages": row["messages"][2:]})
    found = {"greeting": 0, "thanks": 4}
    matches = [{"label": label, "kind": "intent", "turn": n, "role": "user"} for label, n in found.items()]
    result = select([row | {"intents": list(found), "matches": matches}], gold_weight=1)
    (gold,) = result.rows()
    assert (gold["intents"], gold["matches"]) == (["thanks"], [matches[1] | {"turn": 2}])
    assert [line["label"] for line in result.tables["Label coverage"] if line["taken"]] == ["thanks"]


def test_rows_that_overlap_the_review_pool_wait_until_it_is_graded():
    pool, window = [passage("a", 0, 8), passage("b", 0)], passage("a", 3)
    assert select(pool, hold=[window]).dropped == {"in_review": 1}
    grade(window)
    assert ids(select(pool, hold=[window])) == ["a:0", "b:0", "a:3", "a:3:use2"]


def test_the_same_words_graded_in_a_validation_book_bring_in_nothing_of_that_book():
    row = passage("a", 0)
    spoken = [message | {"name": "Vera"} for message in row["messages"]]
    grade(twin := row | {"id": "v:0", "source": "v", "messages": spoken})
    assert list(select([row], val=[twin], gold_weight=1).rows()) == [row | {"chosen_by": "gold"}]


def test_gold_is_screened_as_edited_and_wherever_it_comes_from():
    key = "sk-" + "Qx7r" * 5 + "T3BlbkFJ" + "m2Zp" * 5
    pool = [passage("a", 0), passage("b", 0)]
    grade(pool[0], edited=passage("a", 0, text=key))
    grade(passage("a", 50, text=key))
    result = select(pool)
    assert ids(result) == ["b:0"] and result.dropped == {"screened": 2}
    Path("cleared.txt").write_text("a:50")
    assert ids(select(pool, false_alarms="cleared.txt", gold_weight=1)) == ["b:0", "a:50"]


def test_a_chosen_assistant_is_never_turned_into_the_user():
    match = {"label": "thanks", "kind": "intent", "turn": 1, "role": "assistant"}
    row = passage("a", 0, 4) | {"intents": ["thanks"], "matches": [match]}
    for fixed in (False, True):
        (chosen,) = select([row | {"fixed_roles": fixed}], intent_quota=1).rows()
        assert ("turned_round" not in chosen) == fixed
