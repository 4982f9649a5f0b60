import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from servers import answer, error, serve

import rejoinder
from rejoinder.errors import RejoinderError
from rejoinder.measures.screening.signs import Terms
from rejoinder.pipeline.sources.chats.rewriting.rewrite import Rewrite
from rejoinder.pipeline.sources.chats.rewriting.style import has_beats, out_of_character


def rewrite(rows, *drafts, **settings):
    """Run against a server that gives these drafts in turn, and then the last again."""

    def script(request):
        draft = drafts[min(len(server.requests), len(drafts)) - 1]
        return draft(request) if callable(draft) else draft

    with serve(script) as server:
        done = rejoinder.run(
            Rewrite(**server.settings, **{"sense": False} | settings), write("in.jsonl", rows), workers=1
        )
    return done, [request["messages"] for request in server.requests]


def test_a_repair_has_the_published_schema(cli, looping, fresh):
    row, draft = looping("a", source="someone/inn-chats.jsonl.gz"), fresh()
    with serve(lambda request: draft) as server:
        for _ in range(2):
            result = cli("rewrite", write("in.jsonl", [row]), "-o", "out.jsonl", "--no-sense", *server.flags)
    (repair,), (request,) = read("out.jsonl"), server.requests
    assert (repair["id"], repair["lane"]) == ("repremover:a:6", "repremover")
    assert (repair["family"], repair["source"]) == ("inn-chats", "repremover:someone/inn-chats.jsonl.gz")
    assert repair["messages"] == [*row["messages"][:6], {"role": "assistant", "content": draft}]
    assert repair["rejected"] == [row["messages"][6]]
    assert request["temperature"] == 0.7 and request["messages"][:5] == row["messages"][:5]
    assert "about 30 words" in request["messages"][-1]["content"]
    assert all(title in result.stderr for title in ("Acceptance by attempt", "with beats"))


@pytest.mark.parametrize(
    ("bad", "gate", "told"),
    [
        ("Marta: {good}", "style", 'the label "Marta:"'),
        ("{good} Move the scene forward with something new.", "style", "repeated these instructions"),
        ("今夜は雪が深いから、峠を越えるのは明日の朝にしたほうがいいでしょう。", "style", "wrong language"),
        ("Very well.", "length", "too short, at 2 words"),
        ("{long}", "length", "too long, at 80 words"),
        ("{good} {sentence}.", "overlap", 'copies a sentence from an earlier turn: "{sentence}"'),
        ("{shuffled}", "overlap", "It shared 40% of its words"),
        ("*sighs* {good}", "beats", "Leave them out"),
        ("", "empty", "It was empty"),
    ],
)
def test_a_rejected_draft_is_retried_with_the_reason(looping, fresh, bad, gate, told):
    row, good = looping(), fresh()
    earlier = row["messages"][4]["content"]
    parts = {"good": good, "long": fresh(8), "sentence": earlier.partition(".")[0]}
    parts["shuffled"] = " ".join([*earlier.split()[:20][::-1], fresh(2)])
    done, sent = rewrite([row], bad.format(**parts), good)
    assert [(r["messages"][-1]["content"], r["attempts"]) for r in done.rows()] == [(good, 2)]
    assert told.format(**parts) in sent[1][-1]["content"] and "rejected" not in sent[0][-1]["content"]
    tables = done["rewrite"].tables
    assert [line["gate"] for line in tables["Rejections by gate"]] == [gate]
    assert [line["accepted"] for line in tables["Acceptance by attempt"]] == [0, 1, 1]


def test_a_short_draft_may_not_echo_the_user():
    row = chat(*["Go on.", "I do not know."] * 2, "I love all of those bands.", "I do not know.")
    done, sent = rewrite([row], "I love all of those bands.", "Which one played here last?")
    assert "user's words back" in sent[1][-1]["content"] and next(iter(done.rows()))["attempts"] == 2


def test_each_gate_can_be_opened(looping):
    row = looping()
    draft = f"Marta: *sighs* {row['messages'][2]['content'] * 3}"
    opened = {"style": False, "max_length": 4, "max_overlap": 2, "detect": False, "beats": "any"}
    assert len(list(rewrite([row], draft, **opened)[0].rows())) == 1


def test_a_cut_off_draft_is_never_kept(looping, fresh):
    done, sent = rewrite([looping()], lambda request: answer(request, fresh(), finish="length"))
    assert len(sent) == 3 and done["rewrite"].dropped == {"cut_off": 1}
    assert "--max-tokens" in done.findings[0].advice


@pytest.mark.parametrize("begun", [None, "<think>She would", "Well, I"])
def test_a_model_that_reasons_first_is_given_room(looping, fresh, begun):
    def draft(request):
        return fresh() if request["max_tokens"] > 2000 else answer(request, begun, finish="length")

    assert [row["attempts"] for row in rewrite([looping()], draft)[0].rows()] == [2]
    assert rewrite([looping()], draft, max_tokens=500)[0]["rewrite"].dropped == {"cut_off": 1}


def test_a_chat_that_has_moved_is_not_paid_for_again(cli, looping, fresh):
    old, new = ({"messages": looping(name)["messages"]} for name in "ab")
    with serve(lambda request: fresh()) as server:
        cli("rewrite", write("first.jsonl", [old]), "-o", "out.jsonl", "--no-sense", *server.flags)
        cli("rewrite", write("both.jsonl", [new, old]), "-o", "out.jsonl", "--no-sense", *server.flags)
    assert len(server.requests) == len(read("out.jsonl")) == 2


def test_every_site_without_a_row_is_in_the_ledger(fresh):
    rows = [chat(*["Go on.", fresh()] * 4, id="stuck"), chat("Hello.", fresh(), id="calm")]
    rows.append({"id": "greeting", "messages": [{"role": "assistant", "content": f"{fresh(1)} " * 4}]})
    done, _ = rewrite(rows, "No.", max_sites=2)
    assert {drop["id"]: drop["reason"] for drop in done["rewrite"].ledger} == {
        "calm": "no_loop",
        "repremover:greeting:0": "no_user_turn",
        "repremover:stuck:3": "length",
        "repremover:stuck:5": "length",
        "repremover:stuck:7": "max_sites",
    }


def test_a_chat_with_beats_needs_them(looping, fresh):
    good = f"*bars the door* {fresh()}"
    done, sent = rewrite([looping(loop=f"*wipes a cup* {fresh()}")], fresh(), good)
    assert "between asterisks" in sent[0][-1]["content"]
    assert [(row["messages"][-1]["content"], row["beats"]) for row in done.rows()] == [(good, True)]


def test_the_share_with_beats_can_be_rebalanced(looping, fresh):
    rows = [looping(f"c{n}", loop=f"*nods* {fresh()}" if n < 2 else None) for n in range(8)]

    def draft(request):
        return ("*bows* " if "*nods*" in json.dumps(request) else "") + fresh()

    done, _ = rewrite(rows, draft, beat_share=0.5)
    assert sorted(row["beats"] for row in done.rows()) == [False, False, True, True]
    assert done["rewrite"].dropped == {"beat_share": 4}


@pytest.mark.parametrize("settings", [{}, {"max_prompt_tokens": 60}])
def test_a_shortened_prompt_keeps_the_card_and_the_row_keeps_everything(looping, fresh, settings):
    row = looping()

    def draft(request):
        return fresh() if len(request["messages"]) < 4 else error(400, "maximum context length exceeded")

    done, sent = rewrite([row], draft, attempts=1, **settings)
    assert sent[-1][0] == row["messages"][0] and sent[-1][1]["content"].endswith(
        row["messages"][5]["content"]
    )
    assert next(iter(done.rows()))["messages"][:6] == row["messages"][:6]
    assert (len(sent) == 1) == bool(settings)


def test_a_greeting_is_sent_in_an_order_that_strict_templates_take(fresh):
    greeting = {"role": "assistant", "content": fresh(), "name": "Marta", "train": True}
    row = {"messages": [greeting, {"role": "user", "content": "Oh?"}, greeting]}
    done, (sent,) = rewrite([row], fresh())
    assert [message["role"] for message in sent] == ["user", "assistant", "user"]
    (repair,) = done.rows()
    assert (
        rejoinder.rows.records.trained(repair) == [False, False, True]
        and repair["messages"][2]["name"] == "Marta"
    )


def test_a_note_within_the_chat_is_sent_in_its_place(looping, fresh):
    row = looping()
    row["messages"].insert(5, {"role": "system", "content": "Night falls."})
    _, (sent,) = rewrite([row], fresh())
    assert sent[:-1] == row["messages"][:5]
    assert sent[-1]["content"].endswith(f"Night falls.\n\n{row['messages'][6]['content']}")


def test_a_stutter_is_replaced_at_its_length_without_the_loop(fresh):
    _, sent = rewrite([chat("Go on.", fresh(2) + f" {fresh(1)}" * 40)], fresh())
    assert len(sent) == 1 and "about 30 words" in sent[0][-1]["content"]


def test_a_template_replaces_the_instruction_and_chat_text_stays_text(looping, fresh):
    row = looping()
    row["messages"][5]["content"] = "I pay {words} coins."
    Path("prompt.txt").write_text("Be {{char}}, in {words} words.\n", encoding="utf-16")
    _, (sent,) = rewrite([row], fresh(), prompt="prompt.txt")
    assert sent[-1]["content"] == "Be {{char}}, in 30 words.\n\nI pay {words} coins."
    Path("prompt.txt").write_text("Write {wrods} words.")
    with pytest.raises(RejoinderError, match='Did you mean "words"'):
        rewrite([row], fresh(), prompt="prompt.txt")


@pytest.fixture
def stand_ins(monkeypatch):
    terms = Terms(child=frozenset({b"wug"}), explicit=frozenset({b"blicket"}))
    monkeypatch.setattr("rejoinder.measures.screening.signs.TERMS", terms)


def test_a_draft_is_screened_with_what_the_repair_leaves_behind(stand_ins, looping, fresh):
    later = looping("later")
    later["messages"][-1]["content"] += " A wug."
    done, _ = rewrite([looping("tagged", tags=["wug"]), later, looping("fine")], f"A blicket. {fresh()}")
    assert [row["id"] for row in done.rows()] == ["repremover:fine:6"]
    assert done["rewrite"].dropped == {"screened": 2}


@pytest.mark.parametrize(("opening", "kept"), [("A lamp.", 1), ("A blicket.", 0)])
def test_a_false_alarm_does_not_clear_a_new_draft(stand_ins, looping, fresh, opening, kept):
    Path("checked.txt").write_text("c")
    row = looping("c", loop=f"A wug, a blicket. {fresh()}")
    done, sent = rewrite([row], f"{opening} {fresh()}", false_alarms="checked.txt")
    assert (len(sent), len(list(done.rows()))) == (1, kept)


def test_chats_and_drafts_are_screened(stand_ins, looping, fresh):
    rows = [looping("flagged", loop=f"A wug, a blicket. {fresh()}"), looping("fine")]
    done, sent = rewrite(rows, f"Some wug and blicket. {fresh()}")
    assert len(sent) == 1 and not list(done.rows())
    assert list(done["rewrite"].ledger) == [{"id": "repremover:fine:6", "reason": "screened"}]


@pytest.mark.parametrize(
    "draft",
    [
        "**Old Marta:** Sit down.",
        "{{char}}: Sit down.",
        "marta: sit down",
        "Thank you for the feedback! Sit down.",
        "Sit down. I'm sorry that my latest response was rejected.",
        "Sit down. I'm glad to be back in character.",
        "Sit down, to keep the scene going.",
        "Sit down. Your final draft was a bit too long.",
        "Certainly, here is the next turn:\n\nSit down.",
        "Sit down.\n\nLet me know if you want any changes!",
        "Sit down.\nUser: I sit.",
        "Sure! Here’s a fresh response:\n\nSit down.",
        "Sit down.\n\n(Word count: 2)",
        "Sit down. (42 words)",
        "Sit down.\n\nNote: I kept her voice.",
        "Sit down. (OOC: was that all right?)",
        "Okay, here you go:\n\nSit down.",
        "Here's a new take:\n\nSit down.",
        "I’m sorry, but I can’t help with that.",
        "I'm just an AI, so I keep no inn.",
        "I'm sorry, but I can't continue this roleplay.",
    ],
)
def test_drafts_that_leave_the_story(draft):
    assert out_of_character(draft, card="You are Marta.", replaced="Marta: Come in.")


@pytest.mark.parametrize(
    "draft",
    [
        "Here is your key. Mind the step.",
        "I will say it once: sit down.",
        "Here you go: one ale. I can't help with that mule, though.",
        "At 10:30 the gate shuts.",
        "I can't help you with the mules, I'm afraid.",
        "Place: the inn\nTime: dusk\n\nSit down.",
        "As an AI, I have kept this ship alive for ninety years.",
    ],
)
def test_drafts_that_stay_in_it(draft):
    replaced = "Place: the road\nTime: noon\n\nCome in."
    assert out_of_character(draft, card="You are the ship's AI.", replaced=replaced) is None


def test_beats_are_actions_and_not_emphasis():
    beats = ["*sighs* Fine.", '"Fine." *She turns away.*', "Well *shrugs* perhaps *taps the bar* not."]
    others = ["I *really* mean it.", "**Stop.**", "* rope\n* lamp", "2 * 3 * 4", "Read *Bleak House* now."]
    assert [has_beats(text) for text in beats + others] == [True] * len(beats) + [False] * len(others)
