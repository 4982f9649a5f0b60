"""`cure`, on a tiny model that has been taught to say one thing."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import chat, read, write
from made_up import Writer
from servers import serve

import rejoinder
from rejoinder.pipeline.evaluation.episodes import BUILT_IN, read_episodes
from rejoinder.workflows.cure.rounds import Standing, account, best_of

EPISODES = read_episodes([BUILT_IN / "episodes.toml"])
SMALL = ["--episodes", 8, "--turns", 4, "--repeats", 1, "--max-tokens", 10, "--temperature", 0, "--no-sense"]


@pytest.fixture(scope="session")
def stuck(tiny):
    """It answers "The miller sold a boat." however long the chat is."""
    base = shutil.copytree(tiny.model, tiny.model.with_name("long"))
    config = json.loads((base / "config.json").read_text()) | {"max_position_embeddings": 1024}
    (base / "config.json").write_text(json.dumps(config))
    turns = (
        [text for user in one.turns[:4] for text in (user, "The miller sold a boat.")] for one in EPISODES
    )
    rows = write(base / "rows.jsonl", [chat(*texts) for texts in turns])
    step = rejoinder.Train(base=base, val=rows, epochs=8, batch_size=2, learning_rate=0.005, validations=1)
    rejoinder.run(step, rows, base.with_name("stuck"), state=base.with_name("state"), workers=1)
    return base.with_name("stuck")


@pytest.fixture
def rewriter():
    words = iter(Writer().words)
    with serve(lambda _: f"Sell {next(words)} {next(words)}.") as server:
        yield server


def standing(number, loop, verdict="fail", **changes):
    rates = {name: {"value": loop} for name in ("loop", "sense", "reply_words")}
    lines = [
        {"measure": measure, "before": before, "after": after, "verdict": judged}
        for measure, (before, after, judged) in changes.items()
    ]
    return Standing(number, 9, {"verdict": verdict, "rates": rates, "reasons": []}, lines)


def test_it_writes_a_model_with_its_evidence_and_resumes_from_what_is_finished(
    stuck, rewriter, cli, monkeypatch
):
    from rejoinder.pipeline.training import trainers

    monkeypatch.setattr(Standing, "harms", [])
    test = chat(*(text for user in EPISODES[0].turns for text in (user, "Quite so, sir.")), id="test")
    logs = write("logs.jsonl", [chat(*["Well?", "Quite so, sir."] * 3, id="mine"), test])
    command = ["cure", logs, "--checkpoint", stuck, *SMALL, *rewriter.flags, "-o", "out", "--workers", 1]
    command += ["--learning-rate", 1e-4]  # so that it still loops in the second round
    told = cli(*command, "--rounds", 1).stderr
    assert told.index("if every round is needed") < told.index("Round 1 of 1")
    first = read("out/pairs.jsonl")
    assert "repremover:mine:5" in {pair["id"] for pair in first}
    assert ("test", "in_battery") in {(drop["id"], drop["reason"]) for drop in read("out/dropped.jsonl")}
    assert all(pair["chosen"][0]["content"].startswith("Sell") and pair["prompt"] for pair in first)
    assert not {m["content"] for pair in first for m in pair["prompt"]} & {one.turns[0] for one in EPISODES}
    before, after = (
        json.loads(Path(f"out/{name}.json").read_text())["settings"] for name in ("before", "after")
    )
    assert after["fingerprint"] == rejoinder.models.checkpoint.Checkpoint("out/model").fingerprint
    assert after["fingerprint"] != before["fingerprint"]
    assert "After against before" in Path("out/report.html").read_text()

    fits, fit = [], trainers.fit
    monkeypatch.setattr(trainers, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    monkeypatch.setattr("rejoinder.workflows.cure.curing.best_of", lambda standings: standings[-1])
    again = cli(*command, "--rounds", 2).stderr
    assert "(cached)" in next(line for line in again.splitlines() if line.startswith("before"))
    assert len(fits) == 1
    assert read("out/pairs.jsonl")[: len(first)] == first != read("out/pairs.jsonl")
    adapter = json.loads(Path("out/model/adapter/adapter_config.json").read_text())
    assert (adapter["r"], adapter["base_model_name_or_path"]) == (32, "stuck")


def test_a_model_that_is_made_worse_is_said_to_be(stuck, rewriter, cli):
    flags = [*SMALL, *rewriter.flags, "--learning-rate", 1]
    told = cli("cure", "--checkpoint", stuck, *flags, "-o", "out", status=1).stderr
    assert "is worse than the original" in told and "Round 2" not in told
    assert "is worse than the original" in Path("out/report.html").read_text()


def test_with_no_pair_it_hands_over_no_model(stuck, cli):
    told = cli(
        "cure", "--checkpoint", stuck, *SMALL, "--top-k", 1, "--turns", 2, "-o", "out", status=1
    ).stderr
    assert "nothing was trained" in told
    assert Path("out/before.json").exists() and not Path("out/model").exists()


def test_a_file_of_the_users_own_is_found_before_any_work(cli):
    write("out/pairs.jsonl", [chat("Mine.", "Yours.")])
    told = cli("cure", "--checkpoint", "./absent", "--no-sense", "-o", "out", status=1).stderr
    assert "pairs.jsonl is not Rejoinder's" in told


@pytest.mark.parametrize(
    ("measure", "change", "fails"),
    [
        ("words in a reply", (50, 39, "within noise"), True),
        ("words in a reply", (50, 45, "shorter"), False),
        ("loops, by the default detector", (0.5, 0.51, "within noise"), True),
        ("sense, from 0 to 1", (0.7, 0.6, "worse"), True),
        ("cut off", (0.1, 0.4, "worse"), False),
    ],
)
def test_what_counts_as_worse(measure, change, fails):
    rounds = [standing(0, 0.6), standing(1, 0.3), standing(2, 0.1, **{measure: change})]
    assert best_of(rounds) is rounds[1 if fails else 2]
    assert any(getattr(note, "fails", False) for note in account(rounds, rounds[2])) == fails
