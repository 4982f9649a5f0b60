"""Comparing training runs, and sweeps."""

import json
import random
from pathlib import Path

import pytest

from rejoinder import RejoinderError
from rejoinder.pipeline.evaluation.run_comparison import compare_runs, loss_difference, seed_margin
from rejoinder.pipeline.training.training_record import Fingerprints, Loss, Point, TrainingRecord
from rejoinder.workflows.variants import trials

RECIPE = """
[options]
seed = 0

[[step]]
use = "split"
by = "id"
share = 0.2

[[step]]
name = "first"
use = "train"
base = "{base}"
val = "@split.val"
epochs = 1
validations = 1

[[step]]
use = "train"
input = "@split.train"
base = "@first"
val = "@split.val"
validations = 2
seed = "$seed"

[[step]]
use = "sample"
checkpoint = ["@train"]
prompt = ["<b>Well?</b>"]
seeds = 1

[[step]]
use = "battery"
checkpoint = "@train"
built_in = false
episodes = ["episodes.toml"]
repeats = 1
max_tokens = 16
"""
EPISODES = "".join(
    f'[[episode]]\nname = "{name}"\nsystem = "Talk."\nturns = ["{name}?", "Go on.", "Go on."]\n'
    for name in "AB"
)


def record(losses, context=96, **fingerprints):
    """`losses` holds a source and a loss for each passage of ten tokens."""
    return TrainingRecord(
        settings={"method": "finetune", "context": context, "val_tokens": 1000},
        objective="next token",
        fingerprints=Fingerprints(**dict.fromkeys(Fingerprints.model_fields, "same") | fingerprints),
        parameters=1,
        tokens=1,
        curve=[Point(step=0, train=None, val=9), Point(step=1, train=1, val=1)],
        kept_step=1,
        train_loss=1,
        losses=[Loss(row=str(n), source=s, total=10 * loss, weight=10) for n, (s, loss) in enumerate(losses)],
    )


def saved(name, run):
    Path(name).mkdir()
    run.write(Path(name))
    return Path(name)


def test_pairing_finds_a_small_gain_among_unlike_books():
    books = [(f"book{n}", 2 + n) for n in range(6)]
    shifts = {"base": [0] * 6, "gain": [-0.1, -0.12] * 3, "loss": [0.1, 0.12] * 3, "same": [0.1, -0.12] * 3}
    runs = [
        saved(name, record([(book, loss + step) for (book, loss), step in zip(books, shift, strict=True)]))
        for name, shift in shifts.items()
    ]
    _, differences, _ = compare_runs(runs)
    assert "6 sources" in differences.title
    assert [row["verdict"] for row in differences.rows] == ["better", "worse", "within noise"]
    assert differences.rows[0]["difference"] == pytest.approx(-0.11)


def test_the_command_compares_folders_or_their_records(cli):
    for name, loss in [("a", 2), ("b", 1)]:
        saved(name, record([(f"book{n}", loss + n * loss / 100) for n in range(6)]))
    shown = cli("compare", Path("a").absolute(), "b/training.json").stdout
    assert "Validation loss against a" in shown and shown.split()[-1] == "better"
    assert "Try a or b" in cli("compare", ".", "a", status=1).stderr


def test_intervals_hold_their_level_when_a_books_passages_move_together():
    luck, alarms = random.Random(0), 0
    before = record([(str(book), 3) for book in range(6) for _ in range(10)])
    for _ in range(400):
        shifts = [luck.gauss(0, 0.1) for _ in range(6)]
        after = record(
            [(str(n), 3 + s + luck.gauss(0, 0.05)) for n, s in enumerate(shifts) for _ in range(10)]
        )
        alarms += loss_difference([before], [after]).row()["verdict"] != "within noise"
    assert 8 <= alarms <= 34


def test_too_little_to_tell_from_is_unknown():
    assert loss_difference([record([("a", 1)])], [record([("a", 2)])]).row()["verdict"] == "unknown"
    assert seed_margin([[1.0], [2.0]]) is None
    assert seed_margin([[1.0, 1.2], [2.0, 2.2]]) == pytest.approx(4.303 * 0.1414, rel=0.001)


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"validation": "other"}, "validation set"),
        ({"tokenizer": "other"}, "tokenizer"),
        ({"scored": "other", "context": 48}, r"context \(96 and 48\)"),
    ],
)
def test_unlike_losses_are_not_ranked(other, named):
    with pytest.raises(RejoinderError, match=f"differ in {named}"):
        compare_runs([saved("a", record([("a", 1)])), saved("b", record([("a", 1)], **other))])


@pytest.mark.parametrize(("text", "message"), [('{"version": 2}', "Upgrade"), ("{", "damaged")])
def test_an_unreadable_record(text, message):
    Path("training.json").write_text(text)
    with pytest.raises(RejoinderError, match=message):
        TrainingRecord.read(Path())


def recipe(sweep, base="none"):
    Path("episodes.toml").write_text(EPISODES)
    Path("recipe.toml").write_text(RECIPE.format(base=base) + sweep)
    return "recipe.toml"


def test_variants_are_crossed_with_the_grid():
    table = """
        [sweep.grid]
        train.batch-size = [2, 4]
        seed = [0, 1]
        [sweep.variants.plain]
        [sweep.variants.adapters]
        "train.lora" = 4
    """
    planned = trials(recipe(table), {}, {})
    assert [trial.name for trial in planned[:2]] == ["plain batch_size=2 seed=0", "plain batch_size=2 seed=1"]
    assert len({trial.variant for trial in planned}) == 4
    assert planned[-1].changes == {"train.lora": 4, "train.batch_size": 4, "seed": 1}
    assert len(trials("recipe.toml", {"train.batch-size": [8]}, {"seed": 5})) == 2


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "nothing to vary"),
        ("[sweep]\nseed = [0, 1]", "belongs under [sweep.grid]"),
        ("[sweep.grid]\nseed = 1", "must be a list"),
        ("[sweep.grid]\nseed = [1, 1]", "Give each value or name once"),
        ("[sweep.grid]\ntrain.epochs = [1, -1]", 'Variant "epochs=-1"'),
        ("[sweep.grid]\nsplit.seed = [0, 1]", 'different validation sets: they differ in step "split"'),
    ],
)
def test_a_faulty_sweep_stops_before_any_work(cli, table, message):
    assert message in cli("sweep", recipe(table), "rows.jsonl", "-o", "out", status=1).stderr
    assert not Path(".rejoinder").exists()


def test_a_urls_password_names_no_run():
    grid = {"sample.prompts": ["http://me:hidden@localhost/a.txt", "http://localhost/b.txt?sign=hidden"]}
    planned = trials(recipe(""), grid, {})
    assert "hidden" not in str([(trial.name, trial.variant, trial.changes) for trial in planned])
    assert "hidden" in str(planned[0].recipe.nodes)


def test_a_dry_run_ends_a_sweep(tiny, cli):
    flags = ["--grid", "seed=0,1", "--first.show-mask", "1", "--workers", 1]
    assert "⟦" in cli("sweep", recipe("", tiny.model), tiny.chats, "-o", "out", *flags).stderr
    assert not Path("out").exists()


def test_the_example_recipe_is_wired_for_eight_runs():
    assert len(trials(Path(__file__).parents[2] / "examples/character.toml", {}, {})) == 8


def test_a_sweep_ends_in_one_table(tiny, cli):
    table = "[sweep.grid]\ntrain.learning_rate = [1e-6, 0.01]"
    cli("sweep", recipe(table, tiny.model), tiny.chats, "-o", "out", "--grid", "seed=0,1", "--workers", 1)
    assert len(list(Path(".rejoinder").glob("cache/*/files/training.json"))) == 1 + 4

    whole = json.loads(Path("out/sweep.json").read_bytes())
    assert whole["recipe"] == "sweep of recipe.toml"
    idle, taught = whole["tables"]["Sweep"]
    assert taught["variant"] == "learning_rate=0.01"
    assert taught["best_loss"] < idle["best_loss"]
    assert taught["verdict"] == "better"
    assert taught["seed_noise"] > 0
    assert taught["reply_words"] > 0
    assert taught["loop_rate"] is not None
    assert len(whole["facts"]["curves"]) == len(whole["facts"]["samples"]) == 4
    assert all(Path("out", run["folder"], "manifest.json").exists() for run in whole["runs"])
    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;Well?" in page
    assert "learning_rate=0.01 seed=1" in page
