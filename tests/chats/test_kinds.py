"""Paraphrase, shape and impersonation; severity; and sites that users mark."""

import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from hypothesis import given
from hypothesis import strategies as st

import rejoinder
from rejoinder.measures.repetition.detector import find_loops
from rejoinder.measures.repetition.voices import voiced
from rejoinder.pipeline.sources.chats.loops import Loops
from rejoinder.pipeline.sources.chats.replay import Replay

WARNING = (
    "The ferry stopped running when the river froze, and the ice is too thin to carry a horse. "
    "You had better wait in the village until the thaw."
)
RESTATED = (
    "No boat has crossed since the water turned solid, and the surface would crack under a pony. "
    "Stay in town until the weather warms."
)
SAME_SUBJECT = (
    "My brother tried the river last winter with a sledge of turnips. We got the turnips back in April, "
    "and he still will not speak of the ferry."
)
MOULDED = [
    "*wipes a mug* The roads are bad tonight. Have you come far?",
    "*stokes the fire* Most people turn back at the bridge. What drives you on?",
    "*counts some coins* A bed costs less than a coffin. Will you stay?",
    "*glances outside* Snow is coming over the ridge. Did anyone follow you?",
]


def played(*replies, card="You are Marta, an innkeeper.", said="And then?"):
    turns = chat(*(text for reply in replies for text in (said, reply)))["messages"]
    return [{"role": "system", "content": card}, *turns]


def sites(messages, **settings):
    path = write("in.jsonl", [{"id": "c", "messages": messages}])
    return list(rejoinder.run(Loops(**settings), path, workers=1).rows())


def test_a_restatement_is_a_paraphrase_and_a_new_remark_on_its_subject_is_not():
    (site,) = sites(played(WARNING, SAME_SUBJECT, RESTATED))
    assert (site["kind"], site["turn"], site["earlier"]) == ("paraphrase", 6, 2)
    assert "pony" in [RESTATED[start:end].split()[-1] for start, end in site["spans"]]
    assert not sites(played(WARNING, SAME_SUBJECT, RESTATED), sense=False)


def test_replies_built_alike_are_a_shape_but_a_gesture_and_a_line_are_not():
    assert [(hit.turn, hit.kind) for hit in find_loops(played(*MOULDED))][-1] == (8, "shape")
    assert not find_loops(
        played(
            *(reply.rpartition(". ")[0] + " for once, I think." * (n % 2) for n, reply in enumerate(MOULDED))
        )
    )
    assert not find_loops(played(*MOULDED[:2], WARNING, *MOULDED[2:]))


@pytest.mark.parametrize(
    ("card", "reply", "taken"),
    [
        (
            "The user is Pim.",
            "Sit down by the fire and get warm.\nPim: Thank you, I will.",
            "Pim: Thank you, I will",
        ),
        (
            "You serve Pim at the inn.",
            "Sit down by the fire and get warm.\n**Pim:** Thank you.",
            "Pim:** Thank you",
        ),
        ("", "sit down by the fire and get warm\nUser: thanks i will", "User: thanks i will"),
        ("", '"Sit down by the fire," she says. "Thank you," you reply.', "you reply"),
        ("", "*pours the ale* Drink up, now. *You drain the mug and pay.*", "You drain the mug and pay"),
        (
            "{{user}} is a smuggler named Pim.",
            '"Sit down," says Marta. Pim takes the best chair.',
            "Pim takes the best chair",
        ),
        (
            "You are the narrator.",
            "The troll names its price. You agree, and hand it the ring.",
            "You agree, and hand it the ring",
        ),
    ],
)
def test_the_users_words_and_deeds(card, reply, taken):
    (hit,) = find_loops(played(reply, card=card))
    assert hit.kind == "impersonation" and [reply[start:end] for start, end in hit.spans] == [taken]


@pytest.mark.parametrize(
    ("card", "said", "reply"),
    [
        ("", "Which way?", "You take the left road, and you follow it as far as the mill."),
        ("", "Hello.", '*She looks you over.* "You walk like a sailor, and you smell like one."'),
        ("", "Hello.", "*You hear a crash from the cellar.* That will be the cat again."),
        ("", "I sit by the fire.", "*You sit, and she brings a bowl.* Eat it while it is hot."),
        ("You are the narrator.", "Onward.", "You step into a hall of mirrors, and you see nobody in them."),
        (
            "You are Marta. Wren is your cook.",
            "Hello.",
            "Marta: Come in out of the rain.\nWren: Wipe your feet!",
        ),
        ("The user is Pim.", "Hello.", "*She hands Pim a towel.* Pim, you are soaked to the skin."),
    ],
)
def test_what_is_not_the_users_to_write(card, said, reply):
    assert not find_loops(played(reply, card=card, said=said))


def test_replay_stops_before_each_new_kind():
    chats = [
        played(WARNING, RESTATED),
        played(*MOULDED),
        played(WARNING, "*You nod and pay her for a week in advance.*"),
    ]
    done = rejoinder.run(Replay(), write("in.jsonl", [{"messages": m} for m in chats]), workers=1)
    assert [len(row["messages"]) < len(m) for row, m in zip(done.rows(), chats, strict=True)] == [True] * 3


def test_the_worst_sites_are_taken_first_but_the_published_rule_takes_the_first(fresh):
    line, whole = fresh(1), fresh()
    messages = played(line, f"{fresh(9)} {line}", whole, f"{whole} {fresh(1)}", whole)
    found = sites(messages, sense=False)
    assert [(site["turn"], site["severity"]) for site in found] == [(10, 1), (8, 0.75), (4, 0.1)]
    assert [site["turn"] for site in sites(messages, sense=False, min_severity=0.5)] == [10, 8]
    assert [site["turn"] for site in sites(messages, rule="jaccard", max_sites=1)] == [8]


def test_a_marked_turn_is_a_site_and_is_not_replayed(cli, fresh):
    write("in.jsonl", [{"id": "a:b", "messages": played(fresh(), fresh(), fresh())}])
    Path("marks.txt").write_text("a:b:4\n\n" + json.dumps({"conversation": "gone", "turn": 2}))
    flags = ["in.jsonl", "--marks", "marks.txt", "--no-sense", "-o"]
    assert 'such as "gone"' in cli("loops", *flags, "sites.jsonl").stderr
    assert [(s["id"], s["kind"], s["severity"]) for s in read("sites.jsonl")] == [("a:b:4", "marked", 1)]
    cli("replay", *flags, "replay.jsonl")
    assert len(read("replay.jsonl")[0]["messages"]) == 3


@pytest.mark.parametrize(
    ("mark", "told"), [("c", "line 1"), ("{", "line 1"), ("c:1", "message 1"), ("c:9", "message 9")]
)
def test_a_bad_mark_is_explained(cli, fresh, mark, told):
    Path("marks.txt").write_text(mark)
    write("in.jsonl", [{"id": "c", "messages": played(fresh())}])
    assert told in cli("loops", "in.jsonl", "--marks", "marks.txt", "--no-sense", status=1).stderr


PIECES = [
    *MOULDED,
    "*",
    '"',
    "“",
    "”",
    "\n",
    "You nod. ",
    "Pim: ",
    "User: so be it ",
    "（a）",
    "「",
    "」",
    "? ",
    "_",
]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), min_size=4, max_size=6))
def test_parts_and_evidence_lie_where_they_say(replies):
    for text in replies:
        for part in (one for whole in voiced(text) for one in [whole, *whole.sentences()]):
            assert text[slice(*part.span)] == part.text
    messages = played(*replies, card="The user is Pim.")
    for hit in find_loops(messages):
        assert 0 <= hit.severity <= 1
        assert all(0 <= start < end <= len(messages[hit.turn]["content"]) for start, end in hit.spans)
