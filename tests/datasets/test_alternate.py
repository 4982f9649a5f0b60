from helpers import chat
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import Alternate, Drop
from rejoinder.rows.records import trained

ROLES = st.lists(st.sampled_from(["system", "user", "assistant"]), min_size=1, max_size=9)


@given(ROLES)
def test_rows_alternate_and_keep_every_answered_turn(roles):
    row = {"id": "a", "messages": [{"role": role, "content": f"<{n}>"} for n, role in enumerate(roles)]}
    (result,) = Alternate().apply(row)
    answered = [
        f"<{n}>"
        for n, role in enumerate(roles)
        if role != "system" and "user" in roles[: n + 1] and "assistant" in roles[n:]
    ]
    if not answered:
        assert result == Drop("a", "no_reply")
        return
    turns = [message for message in result["messages"] if message["role"] != "system"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2)
    assert " ".join(turn["content"] for turn in turns).split() == answered


def test_a_loop_just_before_its_repair_is_not_joined_to_it():
    row = chat("one", "looping", id="r", lane="repremover")
    row["messages"].append({"role": "assistant", "content": "repaired"})
    (result,) = Alternate().apply(row)
    assert result["messages"] == chat("one", "looping", "[Continue]", "repaired")["messages"]
    assert trained(result) == [False, False, False, True]


def test_labels_follow_their_turns_and_go_with_those_that_are_cut():
    def match(label, turn):
        return {"label": label, "kind": "intent", "turn": turn, "role": "user"}

    row = chat("Good morning!", "Good morning.", "Good-bye!", id="a", intents=["greeting", "farewell"])
    row["messages"].insert(0, {"role": "assistant", "content": "Who is there?"})
    (result,) = Alternate().apply(row | {"matches": [match("greeting", 1), match("farewell", 3)]})
    assert (result["intents"], result["matches"]) == (["greeting"], [match("greeting", 0)])
    (result,) = Alternate().apply(row | {"matches": ["another program's"]})
    assert (result["intents"], result["matches"]) == (row["intents"], ["another program's"])
