import hashlib
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, chat, read, write

import rejoinder

OWN_STEPS = """
import os, time
from pathlib import Path
from rejoinder import Drop, RowStep, Step

class Measure(RowStep):
    adds = ("length",)
    takes = "documents"

    def apply(self, row):
        if os.path.exists("hang") and row["id"] == "7":
            Path("hanging").write_text(str(os.getpid()))
            time.sleep(60)
        yield row | {"length": len(row["content"])}

class Longer(RowStep):
    needs = ("length",)
    than: int = 0

    def apply(self, row):
        yield row if row["length"] > self.than else Drop(row["id"], "short")

class Leaky(Step):
    def run(self, rows, work):
        return list(rows)[1:]
"""
RECIPE = """
[options]
than = 3
[[step]]
use = "steps.py:Measure"
[[step]]
use = "steps.py:Longer"
than = "$than"
"""
RUN = ("run", "recipe.toml", "in.jsonl", "-o", "out")


@pytest.fixture(autouse=True)
def project(_own_folder):
    Path("steps.py").write_text(OWN_STEPS)
    Path("recipe.toml").write_text(RECIPE)
    write("in.jsonl", ({"id": n, "text": "x" * n} for n in range(10)))


@pytest.fixture
def large():
    """Enough for several workers."""
    write("in.jsonl", ({"id": n, "text": "x" * n * 100_000} for n in range(10)))


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_run_accounts_for_every_row(cli):
    cli(*RUN)
    assert [row["id"] for row in read("out/train.jsonl")] == list("456789")
    assert read("out/dropped.jsonl")[0] == {"id": "0", "reason": "short", "step": "longer"}
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["inputs"][0]["name"] == "in.jsonl" and manifest["outputs"]["train.jsonl"]["rows"] == 6
    assert manifest["steps"][-1]["settings"] == {"than": 3} and manifest["steps"][-1]["dropped"] == {
        "short": 4
    }
    assert "dropped as short" in cli("why", "2").stdout
    assert "train.jsonl" in cli("why", "5").stdout
    assert "saw a row" in cli("why", "55", status=1).stderr


def test_a_change_reruns_only_what_follows_it():
    def reused(**options):
        return [result.reused for result in rejoinder.run("recipe.toml", "in.jsonl", options=options).results]

    assert reused() == [False, False, False]
    assert reused() == [True, True, True]
    assert reused(than=5) == [True, True, False]
    Path("steps.py").write_text(OWN_STEPS.replace('len(row["content"])', "99"))
    assert reused() == [True, False, False]
    write("in.jsonl", [{"text": "new"}])
    assert reused() == [False, False, False]


def test_flags_set_options_and_any_steps_settings(cli):
    cli(*RUN, "--than", 7)
    assert len(read("out/train.jsonl")) == 2
    cli(*RUN, "--longer.than=8")
    assert len(read("out/train.jsonl")) == 1
    assert 'Did you mean "than"' in cli(*RUN, "--thann", 7, status=1).stderr
    refused = cli("run", "deloop", "chats.jsonl", "-o", "out", "--finished-only", status=1)
    assert "--rewrite.finished-only" in refused.stderr


def test_a_step_that_is_switched_off_hands_its_input_on(cli):
    Path("recipe.toml").write_text(RECIPE.replace("than = 3", 'than = ""') + 'when = "$than"\n')
    cli(*RUN)
    assert len(read("out/train.jsonl")) == 10


def test_paths_in_a_recipe_start_at_its_folder(cli):
    write("sub/chats.jsonl", [chat("Hello.", "Good day.")])
    Path("sub/card.json").write_text('{"name": "Wren"}')
    Path("sub/r.toml").write_text('[[step]]\nuse = "convert"\ninput = "chats.jsonl"\ncard = "card.json"')
    cli("run", "sub/r.toml", "-o", "out")
    Path("sub/card.json").write_text('{"name": "Juno"}')
    cli("run", "sub/r.toml", "-o", "out")
    assert read("out/train.jsonl")[0]["messages"][0]["content"] == "You are Juno."


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("than = 3", "than = = 3", "line 3"),
        ('than = "$than"', "thann = 3", 'step "longer": no setting "thann". Did you mean "than"?'),
        ('"$than"', '"many"', "than = 'many': it should be a valid integer"),
        ('"$than"', '"$then"', 'no option "then"'),
        ("steps.py:Longer", "dedupe", 'Did you mean "dedup"?'),
        ("steps.py:Longer", "steps.py:Long", 'Did you mean "Longer"?'),
        ('than = "$than"', 'input = "@measur"', 'Did you mean "measure"?'),
        ('than = "$than"', 'input = "@measure.val"', 'no output "val"'),
        ('than = "$than"', 'input = "gone.jsonl"', "Found no file at gone.jsonl"),
        ("[options]", "[option]", 'no section "option"'),
        ("[options]", "version = 2\n[options]", "Upgrade"),
        ("[options]", '[output]\n"../x.jsonl" = "@longer"\n[options]', "inside the output folder"),
        ("than = 3", 'than = 3\n[[step]]\nuse = "convert"', "takes documents, but is given conversations"),
        ("than = 3", 'than = 3\n[[step]]\nuse = "steps.py:Longer"\nname = "a"', 'Put "measure" before it'),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, old, new, said):
    Path("recipe.toml").write_text(RECIPE.replace(old, new))
    assert said in cli(*RUN, status=1).stderr
    assert not Path(".rejoinder/cache").exists() and not Path("out").exists()


def test_a_step_cannot_lose_rows_silently(cli):
    Path("recipe.toml").write_text('[[step]]\nuse = "steps.py:Leaky"')
    assert "took 10 rows but accounts for 9" in cli(*RUN, status=1).stderr


def test_an_input_is_never_overwritten(cli):
    before = Path(write("out/train.jsonl", [chat("Hello.", "Good day.", text="x")])).read_bytes()
    os.link("out/train.jsonl", "link.jsonl")
    for arguments in (
        ("convert", "out/train.jsonl", "-o", "out/../out/train.jsonl"),
        ("convert", "out", "-o", "link.jsonl"),
        ("run", "recipe.toml", "out/train.jsonl", "-o", "out"),
    ):
        assert "would overwrite an input" in cli(*arguments, status=1).stderr
    assert files("out") == {"train.jsonl": before}


def test_the_output_folder_may_lie_in_the_input_folder(cli):
    for _ in range(2):
        cli("run", "recipe.toml", ".", "-o", "out")
        assert len(read("out/train.jsonl")) == 6


def test_the_output_folder_may_not_be_an_input_folder(cli):
    before = Path(write("dump/chats.jsonl", [chat("Hello.", "Good day.", text="x")])).read_bytes()
    assert "is an input" in cli("run", "recipe.toml", "dump/", "-o", "./dump", status=1).stderr
    assert files("dump") == {"chats.jsonl": before}


def test_any_number_of_workers_gives_the_same_bytes(cli, large):
    cli(*RUN, "--workers", 1)
    cli(*RUN[:-1], "other", "--workers", 3, "--state", "other-state")
    assert files("out") == files("other")


def test_two_runs_in_one_folder_leave_one_whole_result(large):
    runs = [subprocess.Popen([*COMMAND, *RUN, "--than", than]) for than in ("1", "500000")]
    assert [run.wait() for run in runs] == [0, 0]
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert len(read("out/train.jsonl")) == manifest["outputs"]["train.jsonl"]["rows"] in (9, 4)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_and_the_next_carries_on(cli, large, stop):
    Path("hang").touch()
    run = subprocess.Popen(
        [*COMMAND, *RUN, "--workers", "2"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: Path("hanging").exists() and Path("hanging").read_text())
    assert "A run is using the cache" in cli("clear-cache", status=1).stderr
    run.send_signal(stop)
    assert b"Traceback" not in run.communicate()[1] and not Path("out").exists()
    wait_for(lambda: not is_running(Path("hanging").read_text()))
    Path("hang").unlink()
    assert "(cached)" in cli(*RUN).stderr
    assert len(read("out/train.jsonl")) == 9


def test_a_full_disk_leaves_the_last_output_whole(cli):
    cli(*RUN)
    before = files("out")
    write("in.jsonl", ({"id": n, "text": "x" * 100_000} for n in range(10)))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))  # noqa: E731
    full = subprocess.run([*COMMAND, *RUN], capture_output=True, text=True, preexec_fn=limit)
    assert full.returncode == 1 and "The disk is full" in full.stderr and files("out") == before
    cli(*RUN)
    assert len(read("out/train.jsonl")) == 10


def test_clearing_the_cache_spares_the_rest_of_the_state(cli):
    cli(*RUN)
    Path(".rejoinder/grades.sqlite").write_text("precious")
    cli("clear-cache")
    assert (
        not Path(".rejoinder/cache").exists() and Path(".rejoinder/grades.sqlite").read_text() == "precious"
    )


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.jsonl.zst", "a.json", "a.parquet"])
def test_the_manifest_holds_the_checksum_of_the_file_as_written(cli, name):
    Path("recipe.toml").write_text(f'{RECIPE}[output]\n"{name}" = "@longer"\n')
    cli(*RUN)
    listed = json.loads(Path("out/manifest.json").read_text())["outputs"][name]
    assert listed["sha256"] == hashlib.sha256(Path("out", name).read_bytes()).hexdigest()
