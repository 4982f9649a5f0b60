"""The gates that read what a draft says, the judge, and the order of the work."""

import json

import pytest
from helpers import chat, write
from servers import answer, serve

import rejoinder
from rejoinder.errors import RejoinderError
from rejoinder.pipeline.sources.chats.rewriting.gates import Gates
from rejoinder.pipeline.sources.chats.rewriting.rewrite import Rewrite
from rejoinder.pipeline.sources.chats.rewriting.site import Site

LOOP = "The pass is no place for a traveller after dark, and I have seen what it does to them."
GOOD = "Lame, is she? Lead her round to the stable, and my boy will look at that hoof before supper."
STATUS = "\n\n[Mood: wary | Time: dusk]"


def site(card="You are Marta, who keeps a mountain inn. The user is Pim.", ending=""):
    said = [
        "Is there a room for the night?",
        LOOP + ending,
        "My horse has gone lame and cannot walk any further.",
    ]
    history = [{"role": "system", "content": card}, *chat(*said)["messages"]]
    return Site(history, {"role": "assistant", "content": LOOP + ending})


def gates_failed(draft, where=None, **settings):
    return list(Gates(**{"sense": False} | settings).objections(draft, where or site()))


@pytest.mark.parametrize(
    "draft",
    [
        "I'm sorry, but I can't continue with this conversation. Perhaps we could talk of something else.",
        "I apologize, but I cannot create content of that kind for you today.",
        "I'm not comfortable continuing down this road with you, and would rather stop.",
        f"{GOOD} Let me know if you'd like me to add more detail!",
        "I'm sorry, I can't continue. Let's talk about something other than rooms and horses.",
        f"{GOOD} Let me know if there is anything else.",
        f"{GOOD} Hurry, {{{{user}}}}.",
        f"{GOOD}\nPim: Thank you.",
        f"{GOOD}\nStranger: Thank you.",
    ],
)
def test_stock_wording_is_refused(draft):
    assert gates_failed(draft)[0] == "style"


@pytest.mark.parametrize(
    "draft",
    [
        GOOD,
        "My policy is coin first, and I won't engage in haggling, so four pennies it is.",
        "I'm sorry, but I can't stable a horse tonight. The smith has room.",
        f'"{GOOD} Let me know if she kicks."',
    ],
)
def test_a_character_may_refuse_and_offer(draft):
    assert gates_failed(draft) == []


def test_a_repair_keeps_the_status_block_and_the_closing_line():
    assert gates_failed(GOOD, site(ending=STATUS)) == ["format"]
    assert gates_failed(GOOD, site(ending=STATUS), keep_format=False) == []
    assert gates_failed(f"{GOOD}\n[Mood: kind | Time: night]", site(ending=STATUS)) == []
    ordered = site('You are Marta. End every reply with "Mind the step."')
    assert "Mind the step" in Gates(sense=False).objections(GOOD, ordered)["format"]
    assert gates_failed(f"{GOOD} Mind the step.", ordered) == []
    assert gates_failed(GOOD, site('Never end every reply with "Mind the step."')) == []


def test_a_draft_may_not_speak_for_the_user_unless_that_kind_is_left_out():
    draft = f"*points to the yard* {GOOD} *Pim thanks her and hurries out.*"
    assert gates_failed(draft, beats="any") == ["impersonation"]
    assert gates_failed(draft, beats="any", kinds="retread") == []


@pytest.mark.parametrize("line", [' Pim: "I will, thanks."', "\npim: I will, thanks."])
def test_the_users_label_is_found_wherever_it_stands(line):
    assert gates_failed(GOOD + line) == ["impersonation"]


def test_many_drafts_are_judged_for_sense_at_once():
    drafts = {
        GOOD: [],
        "Quarterly revenue rose nine percent, and marketing will explain the last slide after lunch.": [
            "sense"
        ],
        "Well, that is certainly interesting. Who can say? We shall see what happens in time.": ["sense"],
        "Your horse is perfectly healthy and is walking very well, so you can ride on at once.": [
            "contradiction"
        ],
        "Der Zug nach Hamburg ist heute leider ausgefallen, und niemand weiß, wann der nächste kommt.": [
            "sense"
        ],
        "No.": ["length"],
    }
    assert [list(one) for one in Gates().judge([(d, site()) for d in drafts])] == list(drafts.values())
    assert sum(map(bool, Gates(sense=False).judge([(d, site()) for d in drafts]))) == 1


def run(rows, script, **settings):
    with serve(script) as server:
        step = Rewrite(**server.settings, sense=False, **settings)
        return rejoinder.run(step, write("in.jsonl", rows), workers=1), server.requests


def test_one_cliche_does_not_repair_every_chat(looping, fresh):
    rows, same = [looping(f"c{n}") for n in range(8)], fresh()
    assert run(rows, lambda _: same)[0]["rewrite"].dropped == {"cliche": 7}
    assert len(list(run(rows, lambda _: same, variety=False)[0].rows())) == 8
    done, _ = run(rows, lambda _: f"{fresh()} A shiver ran down her spine.")
    assert [drop["phrase"] for drop in done["rewrite"].ledger] == ["A shiver ran down her spine"] * 5


def test_the_worst_loop_is_asked_for_first_and_rows_keep_their_order(looping, fresh):
    mild = looping("mild")
    mild["messages"][6]["content"] = f"{fresh(3)} {mild['messages'][2]['content'].partition('.')[0]}."
    done, sent = run([mild, looping("grave")], lambda _: fresh(), concurrency=1)
    assert ["grave" in request["messages"][0]["content"] for request in sent] == [True, False]
    assert [(row["made_from"], row["severity"]) for row in done.rows()] == [(["mild"], 0.25), (["grave"], 1)]


def test_the_judge_sends_a_draft_back_and_is_not_paid_twice(looping, fresh):
    bad, good = fresh(), fresh()

    def script(request):
        last = request["messages"][-1]["content"]
        if request["model"] == "wise":
            return "Contradicts." if json.loads(last)["draft"] == bad else "good"
        return good if "It contradicted the conversation." in last else bad

    path = write("in.jsonl", [looping()])
    with serve(script) as server:
        for judge in (None, "wise", "wise"):
            done = rejoinder.run(Rewrite(**server.settings, sense=False, judge=judge), path, workers=1)
    assert [(row["messages"][-1]["content"], row["attempts"]) for row in done.rows()] == [(good, 2)]
    assert [request["model"] == "wise" for request in server.requests] == [False, True, False, True]


@pytest.mark.parametrize("said", ["It is not good.", "Perhaps."])
def test_no_verdict_is_no_approval(looping, fresh, said):
    done, sent = run(
        [looping()], lambda r: answer(r, said if r["model"] == "wise" else fresh()), judge="wise"
    )
    assert done["rewrite"].dropped == {"unjudged": 1} and len(sent) == 2


def test_a_judge_elsewhere_does_not_get_the_rewriters_key(looping, fresh, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "for-the-rewriter")
    with serve(lambda _: "good") as elsewhere:
        place = {"judge": "wise", "judge_endpoint": elsewhere.settings["endpoint"]}
        done, _ = run([looping()], lambda _: fresh(), key_variable="OWN_KEY", **place)
    assert len(list(done.rows())) == len(elsewhere.requests) == 1
    assert "for-the-rewriter" not in str(elsewhere.headers)
    with pytest.raises(RejoinderError, match="--judge-endpoint"):
        Rewrite(checkpoint="some/model", judge="wise")
