"""No call is paid for twice or outside a cap, no key is stored or sent on, and servers are read rightly."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, SAMPLE, chat, read, write
from servers import answer, error, serve

import rejoinder

KEY = "sk-" + "made0up1for2tests3" * 2


def tales(count):
    return write("in.jsonl", [{"id": n, "text": f"Tale {n}."} for n in range(count)])


def test_two_runs_at_once_share_their_calls():
    with serve(lambda _: time.sleep(0.05) or "4") as server:
        command = [*COMMAND, "rate", tales(120), *server.flags, "-q", "--concurrency"]
        runs = [subprocess.Popen([*command, n, "-o", f"{n}.jsonl"]) for n in ("3", "4")]
        assert [run.wait() for run in runs] == [0, 0]
    assert len(server.requests) == 120 and read("3.jsonl") == read("4.jsonl")


def test_billed_tries_that_fail_count_against_the_cap(cli):
    with serve(lambda request: answer(request, "4", "error", prompt_tokens=300)) as server:
        cli("rate", tales(50), *server.flags, "--token-cap", 1000, status=1)
    assert 0 < len(server.requests) * 301 <= 1000


def test_thinking_that_is_counted_only_in_the_total_counts_against_the_cap(cli):
    def thinker(request):
        status, body, headers = answer(request, "4", prompt_tokens=9)
        return status, body | {"usage": body["usage"] | {"total_tokens": 1000}}, headers

    with serve(thinker) as server:
        cli("rate", tales(50), *server.flags, "--token-cap", 5000, status=1)
    assert 0 < len(server.requests) <= 5


@pytest.mark.parametrize("finish", ["eos", "eos_token", "end_turn", "STOP"])
def test_other_words_for_a_finished_reply_are_not_bought_again(cli, finish):
    with serve(lambda request: answer(request, "4", finish)) as server:
        cli("rate", tales(1), *server.flags)
    assert len(server.requests) == 1


def test_a_full_shared_cache_is_a_passing_fault_and_no_overflow(cli):
    replies = iter([error(500, "Context size has been exceeded."), "4"])
    with serve(lambda _: next(replies)) as server:
        assert json.loads(cli("rate", tales(1), *server.flags).stdout)["rating"] == 4


BATTERY = ("battery", "--repeats", 1, "--turns", 2, "--no-gate", "-o", "out.json")


def test_the_battery_turns_penalties_off_or_says_that_it_cannot(cli):
    def ollama(request):
        status, body, headers = answer(request, "Good evening to you.")
        return status, body | {"system_fingerprint": "fp_ollama"}, headers

    with serve(ollama) as server:
        assert "does not take repetition_penalty" in cli(*BATTERY, *server.flags).stderr
    assert {(r["repetition_penalty"], r["repeat_penalty"]) for r in server.requests} == {(1, 1)}


def test_a_model_that_thinks_first_is_given_room(cli):
    with serve(lambda r: "Good evening." if r["max_tokens"] > 1000 else answer(r, None, "length")) as server:
        cli(*BATTERY, *server.flags)
    result = json.loads(Path("out.json").read_text())
    assert result["rates"]["empty"]["value"] == 0 and len(server.requests) == 3 * len(result["transcripts"])


def test_a_cards_macros_are_filled(cli):
    text = "<CHAR> likes {{random:tea,tea}} and {{pick::rain::rain}}.{{// a note}}{{comment: b}} {{roll:d1}}"
    card = {"name": "Wren", "description": text, "mes_example": "<start>\n{{char}}: {{reverse:iH}}"}
    Path("card.json").write_text(json.dumps(card))
    cli("convert", write("in.jsonl", [chat("Hi.", "Hello.")]), "--card", "card.json", "-o", "out.jsonl")
    system = read("out.jsonl")[0]["messages"][0]["content"]
    assert system.endswith("Wren likes tea and rain. 1\n\nExample dialogue:\nWren: Hi")


def test_a_log_that_names_its_speakers_has_its_macros_filled(cli):
    log = [
        {"name": "Wren", "is_user": False, "mes": "I am {{char}}, {{user}}."},
        {"name": "Pim", "is_user": True, "mes": "Hi."},
    ]
    assert "I am Wren, Pim." in cli("convert", write("log.jsonl", log)).stdout


def holders(secret):
    return [
        str(path) for path in Path().rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize(
    ("secret", "path", "extra"),
    [
        ("opensesame", "", '{"headers": {"Authorization": "Bearer opensesame"}}'),
        ("opensesame", "", "x_token=opensesame"),
        (KEY, "", f"user={KEY}"),
        ("f81d4fae7dec11d0a765", "/f81d4fae7dec11d0a765", "min_p=0.1"),
    ],
)
def test_a_key_in_the_settings_is_sent_and_never_stored(cli, secret, path, extra):
    def script(request):
        return error(400, f"No, {secret}.") if "Tale 1" in json.dumps(request) else "4"

    with serve(script) as server:
        model = ("--endpoint", server.url + path, "--model", "m")
        said = cli(
            "run",
            "stories",
            tales(9),
            "-o",
            "out",
            *model,
            "--threshold",
            100,
            "--rate.extra",
            extra,
            status=1,
        ).stderr
        cli(*BATTERY, *model, "--extra", extra)
    assert holders(secret) == [] and secret not in said and (path or secret in json.dumps(server.requests))


@pytest.fixture
def pasted():
    rows = [chat(f"Here:\n{KEY}", "Do not paste that.", id="leaky"), *read(SAMPLE / "chats.jsonl")]
    return write("in.jsonl", rows)


@pytest.mark.parametrize("step", ["convert", "loops", "dedup", "split"])
def test_a_step_that_keeps_text_as_it_is_says_that_it_saw_a_key(cli, pasted, step):
    said = cli(step, pasted, "-o", "out.jsonl").stderr
    assert "An API key stands in 1 of the rows that were read: leaky" in said and KEY not in said


@pytest.mark.parametrize("step", ["flatten", "alternate", "blend"])
def test_a_step_that_makes_training_rows_writes_no_key(cli, pasted, step):
    cli(step, pasted, "-o", "out.jsonl")
    assert read("out.jsonl") and KEY not in Path("out.jsonl").read_text()


def test_a_recipe_with_no_screen_writes_no_key(cli, pasted):
    Path("r.toml").write_text('[[step]]\nuse = "convert"\n[[step]]\nuse = "split"\nby = "id"')
    cli("run", "r.toml", pasted, "-o", "out")
    assert not [path for path in holders(KEY) if path.startswith("out")]
    assert [row["id"] for row in read("out/dropped.jsonl")] == ["leaky"]


class Echo(rejoinder.ModelStep):
    def run(self, rows, work):
        return self.ask(self.one, rows, work)

    def one(self, row):
        yield rejoinder.Request(row["messages"], rejoinder.Sampling())
        return row


def test_a_step_of_the_users_own_sends_no_key(pasted):
    with serve(lambda _: "Yes.") as server:
        rejoinder.run(Echo(**server.settings), pasted)
    assert len(server.requests) == 6 and KEY not in json.dumps(server.requests)
