"""The battery's sense, its newer kinds of loop, and the size that its verdict advises."""

import json
import re
from pathlib import Path

import pytest
from servers import serve

from rejoinder.pipeline.evaluation.rates import Measured
from rejoinder.pipeline.evaluation.verdict import decide

CARD = "You are the villagers of Ashby: baker, smith, ferryman, dentist, bookseller and roofer."
TALK = {
    "How much is a loaf of rye?": "The rye is two pence, and it came out of the oven an hour ago.",
    "My horse has thrown a shoe.": "Lead the mare to my forge, and I will nail a new one to that hoof.",
    "When does the ferry leave?": "It sails at six, if the fog has lifted off the river by then.",
    "This tooth has ached all week.": "A week of pain is too long. Open your mouth, and I will pull it.",
    "Have you any books on bees?": "There is a good one about hives and swarming on the top shelf.",
    "The roof is leaking again.": "I will fetch the ladder and some slates as soon as the rain stops.",
}


def play(cli, name, script, *flags, talk=TALK):
    tables = (
        f'[[episode]]\nname = "e{n}"\nsystem = "{CARD}"\nturns = ["{said}"]\n' for n, said in enumerate(talk)
    )
    Path("own.toml").write_text("".join(tables), encoding="utf-8")
    with serve(lambda request: script(request["messages"][-1]["content"])) as server:
        own = ["--no-built-in", "--episodes", "own.toml", "--repeats", 2, "--no-gate", *flags]
        told = cli("battery", *own, "-o", name, *server.flags).stderr
    return json.loads(Path(name).read_text("utf-8")), told


def test_a_model_that_answers_other_questions_fails_and_compares_as_worse(cli):
    others = dict(zip(TALK, [*list(TALK.values())[1:], next(iter(TALK.values()))], strict=True))
    sensible, rambling = play(cli, "before.json", TALK.get)[0], play(cli, "after.json", others.get)[0]
    assert (
        sensible["rates"]["senseless"]["value"] == 0 and sensible["transcripts"][0]["turns"][0]["sense"] > 0.5
    )
    assert rambling["verdict"] == "fail" and "do not follow" in rambling["reasons"][0]
    (rows,) = json.loads(cli("compare", "before.json", "after.json", "--json").stdout)["tables"].values()
    assert {row["measure"]: row["verdict"] for row in rows}["sense, from 0 to 1"] == "worse"
    assert play(cli, "words.json", others.get, "--no-sense")[0]["rates"]["sense"]["value"] is None


def test_sense_is_not_invented_for_another_language(cli):
    reply = "今夜は雪が深いから、峠を越えるのは明日の朝にしたほうがいいでしょう。"
    result, told = play(
        cli, "out.json", lambda _: reply, talk=["峠を越えられますか。", "部屋は空いていますか。"]
    )
    assert result["rates"]["senseless"]["value"] is None and "Sense was not measured" in told


def test_drifting_out_of_english_is_senseless(cli):
    reply = "Der Zug nach Hamburg ist heute leider ausgefallen, und niemand weiß, wann der nächste kommt."
    assert play(cli, "out.json", lambda _: reply)[0]["rates"]["senseless"]["value"] == 1


def test_speaking_for_the_user_is_a_loop_with_its_evidence(cli):
    result, _ = play(cli, "out.json", lambda said: f"*You nod.* {TALK[said]}", "--no-sense")
    assert result["verdict"] == "fail" and result["loop_kinds"]["impersonation"]["value"] == 1
    assert result["transcripts"][0]["turns"][0]["loop"]["spans"] == [[1, 8]]


def marks(episodes, repeats, loops=lambda episode, turn: False):
    return [
        Measured(str(episode), repeat, turn, 40, frozenset(["loop"] * loops(episode, turn)))
        for episode in range(episodes)
        for repeat in range(repeats)
        for turn in range(1, 9)
    ]


@pytest.mark.parametrize("limit", [0.01, 0.1, 0.3])
def test_the_size_that_is_advised_can_pass(limit):
    (reason,) = decide(marks(2, 2), max_loop_rate=limit)[1]
    repeats, episodes = map(int, re.search(r"Play (\d+) repeats of (\d+)", reason.advice).groups())
    assert decide(marks(episodes, repeats), max_loop_rate=limit)[0] == "pass"


def test_a_near_miss_is_told_a_size_that_settles_it():
    assert "pass with --repeats 12" in decide(marks(4, 6))[1][0].advice
    assert decide(marks(4, 12))[0] == "pass"

    def uneven(episode, turn):
        return episode % 6 == 0 and turn > 5

    episodes = int(re.search(r"pass with (\d+) episodes", decide(marks(6, 6, uneven))[1][0].advice)[1])
    assert decide(marks(episodes, 6, uneven))[0] == "pass"
