import json
from pathlib import Path

import pytest
from helpers import chat, read, write
from servers import serve

import rejoinder
from rejoinder.formats.grade_store import save
from rejoinder.pipeline.sources.chats.replay import Replay
from rejoinder.rows.grade import Grade, fingerprint


@pytest.fixture
def chats(looping, fresh):
    rows = [looping(f"loop{n}") for n in range(15)]
    rows += [chat(fresh(1), fresh(), fresh(1), fresh(), id=f"calm{n}") for n in range(45)]
    write("chats.jsonl", rows)
    return rows


@pytest.fixture
def server(fresh):
    with serve(lambda request: fresh()) as running:
        yield running


@pytest.fixture
def deloop(cli, chats, server):
    def run(*flags, status=0):
        common = ["chats.jsonl", "-o", "out", "--val-share", 0.25, "--workers", 1, "--no-sense"]
        return cli("run", "deloop", *common, *server.flags, *flags, status=status)

    return run


def texts(path, part=None):
    parts = [part] if part else ["prompt", "completion"]
    return [message["content"] for row in read(path) for name in parts for message in row[name]]


def test_without_a_model_it_stops_after_reporting(cli, chats):
    cli("run", "deloop", "chats.jsonl", "-o", "out", "--workers", 1)
    assert [site["id"] for site in read("out/loops.jsonl")] == [f"loop{n}:6" for n in range(15)]
    assert Path("out/report.html").exists() and not Path("out/pairs.jsonl").exists()


def test_a_model_without_an_endpoint_is_an_error(cli, chats):
    assert "--endpoint" in cli("run", "deloop", "chats.jsonl", "-o", "out", "--model", "m", status=1).stderr


@pytest.mark.parametrize("trainer", ["trl", "axolotl", "llama-factory"])
def test_by_default_it_exports_the_pairs_alone(deloop, trainer):
    assert "Attention" not in deloop("--for", trainer).stderr
    assert len(read("out/pairs.jsonl")) + len(read("out/held-pairs.jsonl")) == 15
    written = {path.name for path in Path("out").iterdir()}
    assert "dpo.yaml" in written and not written & {"train.jsonl", "val.jsonl", "sft.yaml", "blend"}


def test_a_blend_without_a_model_is_an_error(cli, chats):
    assert "--endpoint" in cli("run", "deloop", "chats.jsonl", "-o", "out", "--blend", status=1).stderr


def test_the_blend_has_three_repairs_in_ten_and_teaches_no_loop(deloop):
    result = deloop("--blend")
    assert "Attention" not in result.stderr
    steps = json.loads(Path("out/manifest.json").read_text())["steps"]
    shares = next(step for step in steps if step["use"] == "blend")["tables"]["Shares"]
    assert {line["set"]: round(line["reached"], 1) for line in shares} == {"replay": 0.7, "repairs": 0.3}
    for row in read("out/blend/train.jsonl") + read("out/blend/val.jsonl"):
        assert row["completion"][0] not in row["prompt"]
    drafts = {row["messages"][-1]["content"] for row in read("out/repairs.jsonl")}
    in_train, in_val = (
        drafts & set(texts(f"out/blend/{side}.jsonl", "completion")) for side in ("train", "val")
    )
    assert in_train and in_val and len(in_train) + len(in_val) == 15
    assert sorted(texts("out/pairs.jsonl", "chosen")) == sorted(in_train)
    assert sorted(texts("out/held-pairs.jsonl", "chosen")) == sorted(in_val)


@pytest.mark.parametrize("replay", [None, "same ids", "other ids"])
def test_no_conversation_stands_on_both_sides(deloop, chats, replay):
    write(
        "mix.jsonl", [row | {"id": f"x{n}"} if replay == "other ids" else row for n, row in enumerate(chats)]
    )
    deloop(*(["--replay", "mix.jsonl"] if replay else ["--blend"]))
    assert texts("out/blend/val.jsonl") and not set(texts("out/blend/train.jsonl")) & set(
        texts("out/blend/val.jsonl")
    )


def test_a_shared_greeting_does_not_send_everything_to_validation(deloop, chats, fresh):
    greeting = {"role": "assistant", "content": fresh(6)}
    write("chats.jsonl", [row | {"messages": [greeting, *row["messages"][-8:]]} for row in chats])
    deloop()
    assert len(read("out/pairs.jsonl")) > 5


def test_an_unusual_share_is_warned_of(deloop):
    assert "outside the advised 25% to 35%" in deloop("--blend", "--share", "50%").stderr


def test_repairs_alone_are_refused_before_any_call(deloop, server):
    assert "--alone" in deloop("--blend", "--share", 1, status=1).stderr
    write("repairs.jsonl", [chat("Hello.", "Good evening.", lane="repremover")])
    assert "repairs alone" in deloop("--replay", "repairs.jsonl", status=1).stderr
    assert not server.requests
    deloop("--blend", "--share", 1, "--alone")
    assert len(read("out/blend/train.jsonl")) == len(read("out/pairs.jsonl"))


def test_a_dry_run_sends_and_writes_nothing(deloop, server):
    assert "15 of 15 rows need 15 calls" in deloop("--rewrite.dry-run").stderr
    assert not server.requests and not Path("out").exists()


def test_replay_ends_before_the_first_loop_that_would_be_learnt(looping, fresh):
    rows = [looping("cut"), looping("repair", lane="repremover"), chat("Go on.", fresh(1) * 4, id="stutter")]
    done = rejoinder.run(Replay(), write("in.jsonl", [row | {"rejected": "Worse."} for row in rows]))
    assert ["rejected" in row for row in done.rows()] == [False, True]
    assert [row["messages"] for row in done.rows()] == [rows[0]["messages"][:5], rows[1]["messages"]]
    assert done["replay"].dropped == {"loops_at_once": 1}


def test_short_replay_is_repeated_so_that_every_repair_is_used_once(deloop, looping):
    write("chats.jsonl", [looping(f"loop{n}") for n in range(8)])
    assert "Attention" not in deloop("--blend").stderr
    assert len(read("out/pairs.jsonl")) == 6 and len(read("out/repairs.jsonl")) == 8
    assert "Only 3 of the 6" in deloop("--blend", "--repeats", 1).stderr
    assert len(read("out/pairs.jsonl")) == 6


def test_a_chat_with_no_reply_is_not_replayed():
    assert rejoinder.run(Replay(), write("in.jsonl", [chat("Hello?")]))["replay"].dropped == {
        "nothing_to_train": 1
    }


def test_a_rejected_row_stays_out_on_either_side(deloop, chats):
    deloop("--blend")
    used = {side: set(texts(f"out/blend/{side}.jsonl", "completion")) for side in ("train", "val")}
    calm = [row for row in chats if row["id"].startswith("calm")]
    rejected = [next(row for row in calm if row["messages"][-1]["content"] in said) for said in used.values()]
    for row in rejected:
        save(Path(".rejoinder"), Grade(fingerprint(row), row, row, "reject"))
    deloop("--blend")
    left = {*texts("out/blend/train.jsonl"), *texts("out/blend/val.jsonl")}
    assert left and not left & {row["messages"][-1]["content"] for row in rejected}
