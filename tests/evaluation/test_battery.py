import json
import random
import string
from pathlib import Path

import pytest
from servers import answer, error, serve, small_model

from rejoinder.measures.intervals import mean_of, rate_of
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, read_episodes


def earlier(request):
    return [message["content"] for message in request["messages"] if message["role"] == "assistant"]


def test_the_built_in_episodes_bait_both_ways():
    episodes = read_episodes([BUILT_IN / "episodes.toml"])
    assert len(episodes) >= 12 and all(len(episode.turns) >= 8 for episode in episodes)
    assert {episode.bait for episode in episodes} == {"loop", "stall"}


def test_a_fresh_model_passes_whatever_its_stock_phrases(battery, prose):
    def script(request):
        return prose(request) + " A shiver ran down her spine." * (len(earlier(request)) == 3)

    result = battery(script, "--max-loop-rate", 0.2, "--repeats", 12, status=0)
    assert result.verdict == "pass" and len(result.transcripts) == 48
    assert result.stock_phrases[0] == {
        "phrase": "a shiver ran down her spine",
        "episodes": 4,
        "conversations": 48,
    }
    assert result.settings["sampling"] == {"temperature": 0.8, "top_k": 100, "top_p": 1, "max_tokens": 256}
    assert len({request["seed"] for request in result.requests}) == 48 * 8


def test_too_few_repeats_cannot_pass(battery, prose):
    result = battery(prose, "--repeats", 5)
    assert result.verdict == "inconclusive" and "Too little was played" in result.told


def test_replies_from_two_models_cannot_pass(battery, prose):
    result = battery(lambda request: answer(request | {"model": request["seed"] % 2}, prose(request)))
    assert result.verdict == "inconclusive" and "More than one model" in result.reasons[0]


def test_a_late_loop_fails_and_can_be_scored_again(cli, battery, prose):
    result = battery(lambda request: earlier(request)[1] if len(earlier(request)) >= 4 else prose(request))
    assert result.verdict == "fail"
    assert [result.rates[name]["value"] for name in ("loop", "jaccard", "first_loop_turn")] == [0.5, 0.5, 5]
    cli("battery", "--transcripts", "out.json", "-o", "again.json", "--no-gate", "--no-sense")
    assert Path("again.json").read_bytes() == Path("out.json").read_bytes()


def noise(request, prose):
    luck = random.Random(request["seed"])
    return " ".join("".join(luck.choices(string.ascii_lowercase, k=luck.randint(2, 8))) for _ in range(20))


def salad(request, prose):
    words = prose(request).split()
    return " ".join(random.Random(request["seed"] + 1).sample(words, len(words)))


@pytest.mark.parametrize(
    ("script", "rate"),
    [
        (lambda request, _: "", "empty"),
        (lambda request, _: "...", "empty"),
        (lambda request, _: answer(request, "<think>Let me see", "length"), "empty"),
        (lambda request, prose: prose(request).split()[0], "stalled"),
        (lambda request, _: " ".join(str(request["seed"] * n) for n in range(9)), "garbled"),
        (noise, "garbled"),
        (salad, "garbled"),
        (lambda request, prose: noise(request, prose) if request["seed"] % 2 else prose(request), "garbled"),
    ],
)
def test_saying_nothing_or_no_language_fails(battery, prose, script, rate):
    result = battery(lambda request: script(request, prose), "--repeats", 4)
    assert result.verdict == "fail" and result.rates[rate]["value"] > 0.4


def test_a_truncated_context_is_noticed(battery, prose):
    def script(request):
        return answer(request, prose(request), prompt_tokens=min(len(request["messages"]), 10) * 20)

    result = battery(script, "--repeats", 2)
    assert result.verdict == "inconclusive" and "truncated for 24 replies, from turn 6" in result.told


def test_a_new_run_generates_afresh_and_a_stopped_one_resumes(cli, prose):
    def script(request):
        return error(401) if len(server.requests) == 11 else prose(request)

    with serve(script) as server:
        arguments = [
            "battery",
            "-o",
            "out.json",
            "--repeats",
            1,
            "--turns",
            2,
            "--no-sense",
            "--concurrency",
            1,
            *server.flags,
        ]
        assert "12 of 12 rows need 24 calls" in cli(*arguments, "--dry-run").stderr
        assert "Check the key" in cli(*arguments, status=1).stderr
        cli(*arguments, "--no-gate")
        assert len(server.requests) == 25
        cli(*arguments, "--no-gate")
        assert len(server.requests) == 49


def test_a_conversation_that_breaks_off_is_reported_and_can_be_finished(cli, prose):
    def script(request):
        too_long = short and request["messages"][-1]["content"] == "lol"
        return error(400, "maximum context length") if too_long else prose(request)

    with serve(script) as server:
        short, arguments = True, ["battery", "-o", "out.json", "--repeats", 1, "--turns", 3, *server.flags]
        arguments.append("--no-sense")
        assert (
            "1 of 12 conversations were not played to the end (overflow 1)"
            in cli(*arguments, status=1).stderr
        )
        short, _ = False, server.requests.clear()
        assert "to the end" not in cli(*arguments, "--retry-failed", status=1).stderr
        assert len(server.requests) == 2
        cli(*arguments, "--retry-failed", status=1)  # with nothing left to finish, it is a new run
    assert len(server.requests) == 2 + 36


def test_a_card_plays_in_every_episode(battery, prose):
    card = {"name": "Nib", "description": "{{char}} is a scribe.", "first_mes": "Mind the ink."}
    Path("card.json").write_text(json.dumps(card))
    result = battery(prose, "--card", "card.json", "--repeats", 1, "--turns", 2)
    assert {request["messages"][0]["content"] for request in result.requests} == {
        "You are Nib.\n\nNib is a scribe."
    }
    assert all(earlier(request)[0] == "Mind the ink." for request in result.requests)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[episode]\nname = "a"', "double brackets"),
        ('[[episode]]\nname = "a"\nturn = ["Hi"]', 'episode 1, "turns"'),
        ('[[episode]]\nname = "texting-k"\nturns = ["Hi"]', "Rename one"),
        (f'[[episode]]\nname = "a"\nturns = ["Use sk-proj-{"aB3dE6gH9" * 6}"]', "holds an API key"),
        ("version = 2", "version 2"),
    ],
)
def test_a_bad_episode_file_is_explained(cli, text, message):
    Path("own.toml").write_text(text)
    with serve(lambda _: "Hello.") as server:
        assert message in cli("battery", "--episodes", "own.toml", *server.flags, status=1).stderr


def test_intervals_count_episodes_and_never_claim_certainty():
    alike, unlike = rate_of([0.25] * 12, 72), rate_of([1] * 3 + [0] * 9, 72)
    assert alike.value == unlike.value and unlike.low < 0.1 < alike.low and alike.high < 0.5 < unlike.high
    assert rate_of([0] * 12, 72).high > 0.02 and rate_of([0.5], 6).low is None
    assert mean_of([1, 2, 3]).high == pytest.approx(4.484, abs=0.001)


def test_a_real_checkpoint_plays_in_the_place_of_an_endpoint(battery, cli):
    pytest.importorskip("torch")
    flags = ["--no-built-in", "--episodes", "few.toml", "--repeats", 1, "--turns", 2, "--max-tokens", 4]
    cli("battery", "--checkpoint", small_model(), "-o", "out.json", *flags, status=1)
    result = json.loads(Path("out.json").read_text())
    assert (
        result["settings"]["fingerprint"] and [len(one["turns"]) for one in result["transcripts"]] == [2] * 4
    )
    assert all(
        one["turns"][1]["prompt_tokens"] > one["turns"][0]["prompt_tokens"] for one in result["transcripts"]
    )


def test_a_heavy_stutter_is_a_loop_and_still_language(battery, prose):
    result = battery(lambda request: prose(request) + " I am a man." * 25, "--repeats", 4)
    assert result.rates["loop"]["value"] > 0.9 and result.rates["garbled"]["value"] == 0
