import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, SAMPLE, chat, read, write

import rejoinder

RECIPE = """
[options]
flat = false  # write "text", # and all
name = "User"
[[step]]
use = "convert"
user_name = "$name"
[[step]]
use = "flatten"
when = "$flat"
[[step]]
use = "alternate"
when = false
[output]
"train.jsonl" = "@convert"
"text.jsonl" = "@flatten"
"""


@pytest.fixture(autouse=True)
def project(_own_folder):
    Path("r.toml").write_text(RECIPE)
    for name in "ab":
        write(f"{name}.jsonl", [chat("Hello, {{user}}.", "Good day.", id=name)])


def test_help_lists_the_named_recipes_options(cli):
    assert 'write "text", # and all' in cli("run", "r.toml", "--help").stdout
    assert "--fill-to VALUE" in cli("run", "books", "--help").stdout
    for command in ("run", "convert"):
        shown = cli(command, "--help").stdout
        assert (
            shown.index("--workers") < shown.index("--state") < shown.index("--ray") < shown.index("--quiet")
        )


def test_a_switch_does_not_swallow_the_input_after_it(cli):
    said = cli("run", "r.toml", "--flat", "a.jsonl", "b.jsonl", "-o", "out").stderr
    assert len(read("out/text.jsonl")) == 2 and said.startswith("read ")
    for off in (["--flat", "false"], ["--no-flat"]):
        cli("run", "r.toml", *off, "a.jsonl", "-o", "out")
        assert not Path("out/text.jsonl").exists()


def test_a_steps_switch_is_turned_off_as_on_its_own_command(cli):
    cli("run", "stories", "--clean.no-contained", SAMPLE / "stories.jsonl", "-o", "out")
    assert '"contained": false' in Path("out/manifest.json").read_text()


def test_no_flag_is_changed_or_ignored_in_silence(cli):
    Path("card.json").write_text('{"name": "Wren"}')
    run = ("run", "r.toml", "a.jsonl", "-o", "out")
    said = cli(*run, "--name", "3.10", "--convert.card", "card.json", "--flatten.x", 1).stderr
    assert read("out/train.jsonl")[0]["messages"][1]["content"] == "Hello, 3.10."
    assert "Attention: --flatten.x had no effect" in said
    assert "given twice" in cli(*run, "--name", "Al", "--name", "Bo", status=2).stderr


def test_a_closed_pipe_is_quiet():
    command = [*COMMAND, "convert", "a.jsonl", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.close()
        assert run.stderr.read() == b""


def test_the_users_readme_is_not_replaced(cli):
    Path("README.md").write_text("Mine.")
    assert "would be replaced" in cli("export", "a.jsonl", "--for", "trl", "-o", ".", status=1).stderr
    assert Path("README.md").read_text() == "Mine."


def test_why_follows_a_conversation_into_its_repairs(cli):
    class Repair(rejoinder.RowStep):
        one_to_one = False

        def apply(self, row):
            yield row | {"id": f"repremover:{row['id']}:1"}
            yield rejoinder.Drop(f"repremover:{row['id']}:3", "still_loops")

    rejoinder.run([Repair()], "a.jsonl", "out")
    told = cli("why", "a").stdout
    assert "1 row from it, such as repremover:a:1" in told and "from it dropped as still_loops" in told
    assert "train.jsonl" in cli("why", "repremover:a:1").stdout


def test_editing_any_method_of_a_step_or_a_module_beside_it_runs_it_again():
    step = "from rejoinder import Convert\nclass Own(Convert):\n    def summarize(self, *_): return ()\n"
    Path("r.toml").write_text('[[step]]\nuse = "own.py:Own"')
    for name, text in [("own.py", step), ("own.py", step.replace("()\n", "[]\n")), ("late.py", "")]:
        Path(name).write_text(text)
        assert [rejoinder.run("r.toml", "a.jsonl").results[-1].reused for _ in "12"] == [False, True]
