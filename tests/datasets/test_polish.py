from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.measures.screening import slurs
from rejoinder.pipeline.datasets.polishing.polish import Polish
from rejoinder.pipeline.datasets.tagging.tag import Tag
from rejoinder.pipeline.datasets.tagging.typography import typeset

TALK = [
    "Do you like your new lodgings by the river?",
    "Yes, very much. I have two rooms, and I can see the boats from my window.",
    "What rent do you pay for them?",
    "Only ten shillings a week, and my landlady gives me breakfast.",
]
CAST = [{"name": "Edith", "gender": "F"}, {"name": "Mr. Quill", "gender": "M"}]


def talk(*texts, confidence=0.98, **fields):
    row = chat(*texts, id="a", source="book", **fields)
    row["messages"] = [m | CAST[n % 2] | {"confidence": confidence} for n, m in enumerate(row["messages"])]
    return row


def polished(row, **settings):
    return list(Polish(**settings).apply(row))


def texts(row):
    return [message["content"] for message in row["messages"]]


def test_a_row_starts_where_a_stranger_could_follow_and_says_who_is_talking():
    (row,) = polished(talk("And so he did, after that.", *TALK, author="A. Writer"))
    assert texts(row) == ["You are Edith, talking with Mr. Quill, in a story by A. Writer.", *TALK]
    assert [m["role"] for m in row["messages"]] == ["system", *["user", "assistant"] * 2]


def test_an_opening_that_finishes_an_old_subject_is_cut_to_its_question():
    (row,) = polished(talk(f"No, he never sent it to them. But d{TALK[0][1:]}", *TALK[1:]))
    assert texts(row)[1:] == TALK


@pytest.mark.parametrize(
    "ending",
    [
        ["And will you stay there all winter?", "Stay there all winter?"],
        ["And will you stay there all winter?", "The regiment's artillery was outnumbered at Waterloo."],
        ["And will you stay there all winter?", "Yes, I mean to stay there, unless I can--"],
        ["And will you stay there all winter, Mrs. Ash?", "Yes, I mean to stay until the spring."],
    ],
    ids=["an echo", "no reply", "broken off", "a third person"],
)
def test_a_row_ends_before_a_fault(ending):
    assert [texts(row)[1:] for row in polished(talk(*TALK, *ending))] == [TALK]


def test_talk_that_needs_its_page_is_dropped_with_the_reason():
    (drop,) = polished(talk("But he did!", "Then she must have known it--"))
    assert drop.reason == "needs_context"


def test_the_scene_names_people_as_the_row_does_and_nobody_on_a_guess():
    calling = talk(*TALK[:3], "Only ten shillings a week, Miss Thorne, with breakfast.", confidence=0.5)
    assert texts(polished(calling)[0])[0] == "You are talking with Miss Thorne."
    assert texts(polished(talk(*TALK, confidence=0.5))[0]) == TALK
    assert all("Thorne" not in str(texts(row)) for row in polished(calling, scene=False, min_score=0.3))


def test_a_card_keeps_its_place_and_its_roles():
    row = talk(*TALK)
    row["messages"].insert(0, {"role": "system", "content": "You are a lodger."})
    assert texts(polished(row)[0]) == ["You are a lodger.", *TALK]


def test_tag_gives_the_sense_that_polish_found():
    (row,) = polished(talk(*TALK))
    assert list(Tag().apply(row)) == list(Tag(remeasure=False).apply(row))


def test_another_language_is_typeset_and_left_whole(cli):
    french = ["Et pourquoi n’es-tu pas venu hier soir ?", "Parce que j’étais malade--très malade, mon ami."]
    write("in.jsonl", [talk(*french)])
    cli("polish", "in.jsonl", "-o", "polished.jsonl")
    assert "Sense was not measured" in cli("tag", "polished.jsonl", "-o", "tagged.jsonl").stderr
    cli("select", "tagged.jsonl", "--min-score", 0.9, "-o", "out.jsonl")
    (row,) = read("out.jsonl")
    assert [drop.reason for drop in polished(talk(*french), languages="en")] == ["language"]
    assert "sense" not in row and texts(row)[1] == "Parce que j'étais malade—très malade, mon ami."


def test_a_slur_drops_the_row_unless_it_is_asked_for(monkeypatch):
    Path("terms.txt").write_text("blorky\n")
    monkeypatch.setattr(slurs, "TERMS", Path("terms.txt").resolve())
    row = talk(*TALK, "Who else lodges in your house?", "Only two Blorkies, and I seldom see my neighbours.")
    assert [drop.reason for drop in polished(row)] == ["slur"]
    assert isinstance(polished(row, keep_slurs=True)[0], dict)
    assert isinstance(polished(talk(*TALK, "Is it unblorky?", "It is."))[0], dict)


@pytest.mark.parametrize(
    ("assistant", "name"), [("men", "Mr. Quill"), ("Quill", "Mr. Quill"), ("women", "Edith")]
)
def test_the_assistant_is_whoever_was_chosen(assistant, name):
    rows = polished(talk(*TALK, "Hush!", *TALK), assistant=assistant, sense=False, min_score=0.3)
    assert {m["name"] for row in rows for m in row["messages"] if m["role"] == "assistant"} == {name}


def test_typography():
    printed = "“To-day, Mr Quill -- I said NEVER. . . . WHAT? It’s the U.S. or the BBC,—so there…”"
    assert (
        typeset(printed) == '"Today, Mr. Quill—I said never... What? It\'s the U.S. or the BBC—so there..."'
    )


MARKS = st.lists(st.sampled_from([*"-—–.,’“ \n…", "Mr", " A", "NOT", "to-day", "a"])).map("".join)


@given(MARKS | st.text())
def test_typesetting_leaves_one_kind_of_each_mark(text):
    assert not any(mark in typeset(text) for mark in [*"‘’“”…", "--"])


@given(st.lists(st.sampled_from(TALK) | MARKS | st.text(), min_size=1, max_size=8))
def test_any_talk_gives_whole_exchanges_or_a_reason(turns):
    for item in polished(talk(*turns), sense=False, min_score=0.2):
        if isinstance(item, dict) and item.get("fixed_roles"):
            roles = [m["role"] for m in item["messages"] if m["role"] != "system"]
            assert roles and roles == ["user", "assistant"] * (len(roles) // 2)
        else:
            assert isinstance(item, dict) or item.reason in ("needs_context", "low_sense", "no_reply")


def test_a_name_that_is_only_set_off_by_a_comma_does_not_replace_a_sure_speaker():
    (row,) = polished(talk(*TALK[:3], "Only ten shillings a week, and I pay it to my landlord, Hubbard."))
    assert texts(row)[0] == "You are Mr. Quill, talking with Edith."
