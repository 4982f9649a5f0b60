import re
import shutil
import sqlite3
import subprocess
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from batch_server import EXPIRED, provide
from helpers import COMMAND, SAMPLE, read, write
from servers import error, serve

from rejoinder.models.journal import Batch, Journal, merge_journals
from rejoinder.models.model import Usage

both = pytest.mark.parametrize("api", ["openai", "anthropic"])
RATE = ("rate", "in.jsonl", "-o", "out.jsonl", "--workers", "1")
RIGHT = {str(n): n % 5 + 1 for n in range(12)}


@pytest.fixture(autouse=True)
def _tales(monkeypatch, _own_folder):
    monkeypatch.setattr("rejoinder.models.batches.FIRST_POLL", 0.01)
    monkeypatch.setattr("rejoinder.models.endpoint.FIRST_WAIT", 0.01)
    write("in.jsonl", [{"id": name, "content": f"Tale {name}. Él\u2028fin."} for name in RIGHT])


def tale(body):
    return re.search(r"Tale (\d+)", str(body["messages"]))[1]


def judge(**faults):
    """Each of `faults`, such as t3, lists what that tale's first calls get."""
    seen = Counter()

    def script(body):
        seen[name := tale(body)] += 1
        return [*faults.get(f"t{name}", []), *[str(RIGHT[name])] * 9][seen[name] - 1]

    return script


def ratings():
    return {row["id"]: row["rating"] for row in read("out.jsonl")}


@both
def test_results_in_any_order_reach_their_rows_and_the_journal(cli, api, monkeypatch):
    monkeypatch.setenv("MY_KEY", "stand-in-key-0123456789")
    monkeypatch.setattr("rejoinder.models.batches.MOST_CALLS", 8)
    with provide(judge(), api) as provider:
        cli(*RATE, *provider.flags, "--key-variable", "MY_KEY")
        assert list(ratings().items()) == list(RIGHT.items())
        cli(*RATE, *provider.flags)
        cli(*RATE, *provider.flags[:4])
    assert (len(provider.plain), provider.sizes) == (1, [8, 3])
    assert all(key.endswith("stand-in-key-0123456789") for key in provider.keys)
    assert not any(
        b"Tale" in p.read_bytes() or b"stand-in" in p.read_bytes() for p in Path(".rejoinder").glob("jo*")
    )


@both
def test_only_what_a_batch_left_undone_is_sent_again(cli, api):
    faults = {
        "t1": [EXPIRED],
        "t2": [error(500)],
        "t3": ["6"],
        "t4": [EXPIRED] * 3,
        "t5": [error(400, "Bad")],
    }
    faults["t6"] = [error(400, "prompt is too long")]
    with provide(judge(**faults), api) as provider:
        assert "Run again to finish" in cli(*RATE, *provider.flags, status=1).stderr
        assert provider.sizes == [11, 4, 1]
        assert {d["id"]: d["reason"] for d in read("out.dropped.jsonl")} == {
            "4": "failed",
            "5": "failed",
            "6": "overflow",
        }
        cli(*RATE, *provider.flags, "--retry-failed")
    assert ratings() == RIGHT and provider.sizes[3:] == [2]


@both
@pytest.mark.parametrize("moment", ["submitting", "waiting"])
def test_a_killed_run_submits_nothing_twice(cli, api, moment):
    reached, killed = threading.Event(), threading.Event()
    with provide(judge(), api) as provider:
        if moment == "submitting":
            provider.created = lambda batch: reached.set() or (killed.wait(60) and None)
        else:
            told = provider.told
            provider.told = lambda batch: (batch["polls"] and reached.set()) or told(batch)
        provider.is_held = True
        with subprocess.Popen([*COMMAND, *RATE, *provider.flags], stderr=subprocess.DEVNULL) as first:
            assert reached.wait(120)
            first.kill()
        killed.set()
        provider.is_held, provider.created = False, lambda batch: None
        provider.create({"other": {}}, metadata=None)  # somebody else's, which is listed first
        # Even a run that wants no batches collects those that are paid for.
        cli(*RATE, *provider.flags[: 4 if moment == "waiting" else None])
    assert ratings() == RIGHT and (len(provider.plain), provider.sizes) == (1, [11, 1])


@both
def test_a_batch_whose_receipt_was_lost_is_found_and_not_sent_again(cli, api):
    with provide(judge(), api) as provider:
        provider.created = lambda batch: ({"error": "Bad gateway"}, 502)
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and provider.sizes == [11]


@both
def test_results_that_cannot_be_read_are_fetched_later_and_not_bought_again(cli, api):
    with provide(judge(), api) as provider:
        provider.is_garbled = True
        assert "cannot be read" in cli(*RATE, *provider.flags, status=1).stderr
        provider.is_garbled = False
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and provider.sizes == [11]


def test_another_batch_of_the_same_size_does_not_stand_in_for_one_whose_receipt_was_lost(cli):
    with provide(lambda body: str(RIGHT[tale(body)]), "anthropic") as provider:
        provider.create({f"other{n}": {"messages": "Tale 0"} for n in range(11)})
        provider.created = lambda batch: ({"error": "Bad gateway"}, 502)
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and provider.sizes == [11, 11]


def test_the_cap_counts_a_batch_at_half_price_before_it_is_sent(cli):
    prices = ["--input-price", 1000, "--output-price", 1000]
    with provide(judge()) as provider:
        plain, halved = (
            float(re.search(r"\$([\d.]+\d)", cli(*RATE, *flags, *prices, "--dry-run").output)[1])
            for flags in (provider.flags[:4], provider.flags)
        )
        assert halved == pytest.approx(plain / 2, abs=0.01)
        assert (
            "cap was reached"
            in cli(*RATE, *provider.flags, *prices, "--cost-cap", halved / 2, status=1).stderr
        )
        assert provider.sizes == [4] and len(ratings()) == 5
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and len(provider.plain) + sum(provider.sizes) == 12


def test_batches_shrink_to_fit_the_queue_of_the_account(cli):
    with provide(judge()) as provider:
        provider.queue = 5
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and sum(len(batch["results"]) for batch in provider.batches) == 11


@both
def test_a_cancelled_batch_keeps_its_replies_and_is_not_sent_again(cli, api):
    with provide(judge(t7=[EXPIRED]), api) as provider:
        provider.is_cancelled = True
        assert "cancelled" in cli(*RATE, *provider.flags, status=1).stderr
    assert len(ratings()) == 11 and provider.sizes == [11]


@both
def test_an_empty_account_stops_the_run_with_the_rest_stored(cli, api):
    with provide(judge(t7=[error(402, "No credit")]), api) as provider:
        assert "Add credit" in cli(*RATE, *provider.flags, status=1).stderr
        cli(*RATE, *provider.flags)
    assert ratings() == RIGHT and (len(provider.plain), provider.sizes) == (2, [11])


def test_what_has_no_batch_api_is_told_so(cli):
    with provide(judge(), "anthropic") as provider:
        assert "no batch API" in cli(*RATE, *provider.flags[:5], status=1).stderr
        cli(*RATE, *provider.flags[:4])
    assert ratings() == RIGHT
    flags = ["--endpoint", "https://api.deepseek.com", "--model", "m", "--batch", "--dry-run"]
    assert "needs an endpoint with a batch API" in cli(*RATE, *flags, status=1).stderr


def test_rewrite_gives_the_same_rows_in_batches(cli):
    def script(body):
        return "Mind the third stair tonight, since somebody has left a basket of quinces there to ripen."

    command = ("rewrite", SAMPLE / "chats.jsonl", "--workers", 1)
    with provide(script) as provider, serve(script) as server:
        cli(*command, "-o", "batched.jsonl", *provider.flags)
        cli(*command, "-o", "plain.jsonl", *server.flags)
    assert len(provider.plain) + sum(provider.sizes) == len(server.requests) > len(provider.sizes) > 1
    for end in ("jsonl", "dropped.jsonl"):
        assert read(f"batched.{end}") == read(f"plain.{end}")


def test_a_journal_from_before_batches_opens_whole_and_merges_both_ways():
    for name in ("old", "new", "other"):
        shutil.copytree(Path(__file__).parents[1] / "release/v1/state", name)
    batch = Batch("b", "openai", 0, [(("request", 0), Usage(5, 1))], "batch_1")
    with closing(Journal(Path("new"))) as journal:
        journal.put_batch("scope", batch)
    assert merge_journals(Path("new/journal.sqlite"), Path("other/journal.sqlite")) == 0
    assert merge_journals(Path("old/journal.sqlite"), Path("new/journal.sqlite")) == 0
    with closing(Journal(Path("old"))) as journal:
        assert journal.batches("scope") == [batch]
    replies = [
        sqlite3.connect(f"{name}/journal.sqlite").execute("SELECT * FROM replies")
        for name in ("old", "other")
    ]
    assert list(replies[0]) == list(replies[1]) != []
