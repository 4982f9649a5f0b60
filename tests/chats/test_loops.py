from pathlib import Path

import pytest
from helpers import chat, read, write

import rejoinder
from rejoinder.pipeline.sources.chats.loops import Loops


def test_a_site_carries_its_evidence_and_a_calm_chat_is_in_the_ledger(cli, looping, fresh):
    row = looping("a", model="small", source="inn")
    write("in.jsonl", [row, chat("Hello.", fresh(), id="calm")])
    cli("loops", "in.jsonl", "-o", "sites.jsonl")
    text = row["messages"][6]["content"]
    place = {
        "id": "a:6",
        "made_from": ["a"],
        "conversation": "a",
        "turn": 6,
        "earlier": 2,
        "severity": 1,
        "model": "small",
        "source": "inn",
    }
    evidence = {"spans": [[0, len(text) - 1]], "earlier_spans": [[0, len(text) - 1]]}
    assert read("sites.jsonl") == [place | evidence | {"kind": "retread", "text": text, "earlier_text": text}]
    assert [(drop["id"], drop["reason"]) for drop in read("sites.dropped.jsonl")] == [("calm", "no_loop")]


def test_a_few_sites_are_kept_but_rates_count_every_loop(fresh):
    rows = [chat(*["Go on.", fresh()] * 10, model="stuck"), chat("Hello.", fresh(), model="lively")]
    done = rejoinder.run(Loops(), write("in.jsonl", rows))
    assert [site["turn"] for site in done.rows()] == [3, 5, 7]
    rates = done["loops"].tables["Loops by model"]
    assert [(line["model"], line["rate"]) for line in rates] == [("stuck", 0.9), ("lively", 0)]
    assert done["loops"].tables["Loops by source"][0]["looping chats"] == 1


@pytest.mark.parametrize(("settings", "turns"), [({}, []), ({"rule": "jaccard"}, [3])])
def test_only_the_published_rule_flags_short_turns(settings, turns):
    write("in.jsonl", [chat("Hi.", "What do you do for work?", "Nothing.", "What do you do for fun?")])
    assert [site["turn"] for site in rejoinder.run(Loops(**settings), "in.jsonl").rows()] == turns


def test_kinds_and_patterns_narrow_the_search(looping):
    write("in.jsonl", [looping()])
    assert [site["kind"] for site in rejoinder.run(Loops(kinds="sentence"), "in.jsonl").rows()] == [
        "sentence"
    ]
    assert not list(rejoinder.run(Loops(ignore=".+"), "in.jsonl").rows())


@pytest.mark.parametrize(
    ("flags", "message"), [(["--kinds", "stuter"], '"stutter"?'), (["--ignore", "("], "regular expression")]
)
def test_a_mistyped_setting_is_explained(cli, looping, flags, message):
    assert message in cli("loops", write("in.jsonl", [looping()]), *flags, status=1).stderr


def test_real_chats_give_the_same_bytes_with_any_number_of_workers(cli, data):
    for workers in (1, 2):
        flags = ["-o", f"{workers}.jsonl", "--workers", workers, "--state", f"state{workers}", "--no-sense"]
        cli("loops", data / "chats/spiral.jsonl.gz", *flags)
    assert Path("1.jsonl").read_bytes() == Path("2.jsonl").read_bytes() != b""
