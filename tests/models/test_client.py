"""The client, through the smallest step that calls a model."""

import json
import sqlite3
import threading
from collections import Counter
from email.utils import formatdate
from pathlib import Path

import pytest
from helpers import read, write
from servers import answer, error, free_port, serve

import rejoinder
from rejoinder import Drop, RejoinderError
from rejoinder.models.budget import Pace
from rejoinder.models.dialect import Dialect
from rejoinder.models.jobs import LOOKAHEAD, insist
from rejoinder.models.model import Request, Sampling
from rejoinder.models.model_step import ModelStep
from rejoinder.models.providers import base_url, find_key, may_use_proxy, provider_of

KEY = "stand-in-key-0123456789"


class Echo(ModelStep):
    def run(self, rows, work):
        return self.ask(self.job, rows, work)

    def job(self, row):
        request = Request([{"role": "user", "content": row["content"]}], Sampling(max_tokens=10), seed=1)
        reply = yield from insist(request)
        if reply.outcome != "ok":
            return Drop(row["id"], reply.outcome)
        return {"id": row["id"], "reply": reply.text, "model": reply.model, "unsent": reply.unsent}


def ask(server, count=3, texts=None, **settings):
    texts = texts or [f"row {n}" for n in range(count)]
    write("in.jsonl", [{"id": str(n), "content": text} for n, text in enumerate(texts)])
    return rejoinder.run(Echo(**server.settings | settings), "in.jsonl", "out.jsonl", workers=1, quiet=True)


def said(request):
    return request["messages"][-1]["content"]


def outcomes():
    return {row["id"]: row["reason"] for row in read("out.dropped.jsonl")}


def once(fault):
    """A script that meets each prompt's first call with a fault."""
    seen = Counter()

    def script(request):
        seen[said(request)] += 1
        return fault(request) if seen[said(request)] == 1 else said(request)

    return script


def test_replies_keep_the_order_of_rows_and_a_rerun_is_free():
    last_came = threading.Event()

    def script(request):
        if said(request) == "row 0":
            assert last_came.wait(30)
        if said(request) == "row 39":
            last_came.set()
        return said(request)

    with serve(script) as server:
        first = ask(server, 40, concurrency=4)
        again = ask(server, 40, concurrency=9)
    assert [(row["reply"], row["model"]) for row in read("out.jsonl")] == [
        (f"row {n}", "m-v2") for n in range(40)
    ]
    assert len(server.requests) == 40
    assert first.results[-1].tables == again.results[-1].tables


def test_calls_fill_the_concurrency_and_never_exceed_it():
    together, live = threading.Barrier(5), Counter()

    def script(request):
        live[said(request)] = 1
        most.append(live.total())
        together.wait(30)
        live[said(request)] = 0
        return "fine"

    most = []
    with serve(script) as server:
        ask(server, 15, concurrency=5)
    assert max(most) == 5


def test_a_stuck_row_limits_how_far_ahead_rows_are_read():
    window, full = 2 * LOOKAHEAD, threading.Event()

    def script(request):
        if said(request) == "row 0":
            assert full.wait(30)
            threading.Event().wait(0.2)
            return str(len(server.requests))
        if len(server.requests) == window:
            full.set()
        return "fine"

    with serve(script) as server:
        ask(server, window + 20, concurrency=2)
    assert read("out.jsonl")[0]["reply"] == str(window)


def test_a_job_that_returns_nothing_is_accounted_for():
    class Forgetful(Echo):
        def job(self, row):
            yield from super().job(row)

    with serve(said) as server:
        done = rejoinder.run(Forgetful(**server.settings), write("in.jsonl", [{"content": "Hi"}]), workers=1)
    assert done.results[-1].dropped == {"no_output": 1}


def test_equal_rows_share_one_call():
    with serve(said) as server:
        ask(server, texts=["same"] * 5)
    assert len(server.requests) == 1 and len(read("out.jsonl")) == 5


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: error(429),
        lambda _: error(429, headers={"Retry-After": "0.01"}),
        lambda _: error(503, headers={"Retry-After": formatdate(0, usegmt=True)}),
        lambda _: error(402, headers={"Retry-After": "0"}),
        lambda _: error(408),
        lambda _: error(200, code=502),
        lambda _: None,
        lambda _: (502, b"<html>Bad gateway</html>", {}),
        lambda _: (200, {}, {}),
        lambda _: (200, b'{"choices": [', {"Content-Length": 500}),
        lambda request: answer(request, "half", error={"message": "provider fell over"}),
        lambda request: answer(request, "half", "insufficient_system_resource"),
        lambda request: answer(request, "   "),
        lambda request: answer(request, None, "length"),
        lambda request: answer(request, "half", "length"),
    ],
)
def test_a_passing_fault_is_retried(fault):
    with serve(once(fault)) as server:
        ask(server, 1)
    assert [row["reply"] for row in read("out.jsonl")] == ["row 0"]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (lambda _: error(500), "failed"),
        (lambda _: error(400, "something about this row"), "refused"),
        (lambda request: answer(request, ""), "empty"),
        (lambda request: answer(request, "half", "length"), "cut_off"),
        (lambda request: answer(request, None, "content_filter"), "refused"),
        (lambda _: error(403, "Input was flagged by moderation"), "refused"),
        (lambda _: error(400, "Too long", code="context_length_exceeded"), "overflow"),
        (lambda _: (400, {"message": "This model's maximum context length is 8"}, {}), "overflow"),
        (lambda _: error(500, "Too long", type="exceed_context_size_error"), "overflow"),
        (lambda _: error(200, "Too long", type="exceed_context_size_error"), "overflow"),
    ],
)
def test_a_lasting_fault_is_the_rows_outcome_until_it_is_retried(fault, outcome):
    mended = False
    with serve(
        lambda request: fault(request) if said(request) == "row 1" and not mended else "fine"
    ) as server:
        ask(server, retries=2, concurrency=1)
        assert outcomes() == {"1": outcome}
        assert sum(said(request) == "row 1" for request in server.requests) <= 3
        mended, _ = True, server.requests.clear()
        if outcome != "failed":  # which is no answer at all, so the next run asks again by itself
            ask(server)
            assert outcomes() == {"1": outcome} and not server.requests
        ask(server, retry_failed=outcome != "failed")
    assert list(map(said, server.requests)) == ["row 1"] and len(read("out.jsonl")) == 3


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (error(401, f"Incorrect key: {KEY}"), "Check the key"),
        (error(402), "Add credit"),
        (error(429, type="insufficient_quota"), "Add credit"),
        (error(200, code=402), "Add credit"),
        (error(404, "No such model"), "Check --model"),
        (error(400, "Model Not Exist"), "Model Not Exist"),
        (error(503), "recover"),
        (error(429, headers={"Retry-After": "7200"}), "120 minutes"),
    ],
)
def test_a_fault_of_the_whole_server_stops_the_run_and_marks_no_row(fault, advice, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    broken = True
    with serve(lambda _: fault if broken else "fine") as server:
        with pytest.raises(RejoinderError, match=advice) as stopped:
            ask(server, 30, concurrency=2, retries=1, key_variable="MY_KEY")
        assert set(map(said, server.requests)) <= {"row 0", "row 1", "Hello."}
        assert KEY not in str(stopped.value)
        broken = False
        ask(server, 30)
    assert len(read("out.jsonl")) == 30


def test_an_unreachable_server_stops_the_run():
    with serve(said) as server, pytest.raises(RejoinderError, match="server is running"):
        ask(server, endpoint=f"http://127.0.0.1:{free_port()}/v1")


def test_a_key_goes_only_where_it_is_meant_to(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MY_KEY", f"{KEY}\r\n")
    with serve(lambda request: error(400, f"flagged for {KEY}")) as server:
        ask(server, texts=["one"], key_variable="MY_KEY")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())
    with serve(said) as server:
        ask(server, texts=["two"])
        with pytest.raises(RejoinderError, match=r"only ever sent to api\.openai\.com"):
            ask(server, key_variable="OPENAI_API_KEY")
        with pytest.raises(RejoinderError, match="UNSET_KEY is not set"):
            ask(server, key_variable="UNSET_KEY")
    assert ["Authorization" in headers for headers in server.headers] == [False]
    assert find_key("https://api.openai.com/v1", None) == KEY
    assert find_key("https://api.openai.com.example/v1", None) == ""


def test_text_follows_no_redirect_and_no_proxy(monkeypatch):
    with serve(said) as other, serve(lambda _: error(307, headers={"Location": other.url})) as server:
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        monkeypatch.setenv("NO_PROXY", "")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(RejoinderError, match=f"307: it redirects to {other.url}"):
            ask(server)
    assert not other.requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"endpoint": None}, "no default"),
        ({"endpoint": "localhost:8080"}, "should be a URL"),
        ({"endpoint": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({"endpoint": f"http://me:{KEY}/x@localhost/v1"}, "should be a URL"),
        ({"endpoint": "http://api.openai.com/v1"}, "https"),
        ({"key_variable": KEY}, "not the key itself"),
        ({"cost_cap": 1}, "--input-price"),
        ({"extra": {"stream": True}}, "cannot set"),
    ],
)
def test_bad_settings_are_explained_without_their_secrets(settings, message):
    with pytest.raises(RejoinderError, match=message) as refused:
        Echo(**{"endpoint": "http://localhost/v1", "model": "m"} | settings)
    assert KEY not in str(refused.value)


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/ ", "/v1/chat/completions"])
def test_an_endpoint_is_the_same_however_it_is_pasted(tail):
    assert base_url(f"http://Localhost:8080{tail}") == "http://localhost:8080/v1"


def test_extra_fields_pass_through_and_count_as_another_request():
    with serve(said) as server:
        ask(server, 1)
        ask(server, 1, extra={"min_p": 0.1, "seed": None})
    assert server.requests[1]["min_p"] == 0.1 and "seed" not in server.requests[1]


def test_fields_that_a_server_rejects_are_given_up_and_recorded():
    def script(request):
        if "max_tokens" in request:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return error(400, "Unknown parameter: 'top_k'") if "top_k" in request else "fine"

    with serve(script) as server:
        ask(server, concurrency=1)
    assert len(server.requests) == 5 and server.requests[-1]["max_completion_tokens"] == 10
    assert read("out.jsonl")[0]["unsent"] == ["top_k"]


def test_one_bad_row_does_not_cost_the_others_their_fields():
    with serve(lambda request: error(400, "No") if said(request) == "row 0" else "fine") as server:
        ask(server, concurrency=1)
    assert outcomes() == {"0": "refused"} and "seed" in server.requests[-1]


def test_a_server_that_will_not_say_what_it_dislikes_fails_no_row():
    with serve(lambda request: error(400, "No") if "seed" in request else "fine") as server:
        ask(server, 40)
    assert len(read("out.jsonl")) == 40


def test_a_server_that_hangs_stops_the_run():
    over = threading.Event()
    with serve(lambda _: over.wait(30) and None) as server:
        with pytest.raises(RejoinderError, match="raise --timeout"):
            ask(server, 1, timeout=0.05)
        over.set()


def test_transformers_serve_is_told_to_sample():
    rejection = 422, {"detail": "Unexpected fields in the request: {'top_k'}"}, {}
    with serve(lambda request: rejection if "top_k" in request else "fine") as server:
        ask(server, 1)
    assert json.loads(server.requests[-1]["generation_config"]) == {
        "do_sample": True,
        "top_k": 100,
        "repetition_penalty": 1,
    }
    assert read("out.jsonl")[0]["unsent"] == []


def test_hosted_providers_get_the_fields_that_they_need():
    def body(host):
        return Dialect("m", provider_of(f"https://{host}/v1"), {}).body(
            Request([], Sampling(), choices=("1",))
        )

    assert body("api.openai.com").keys() == {
        "model",
        "messages",
        "max_completion_tokens",
        "temperature",
        "top_p",
    }
    assert body("api.deepseek.com")["thinking"] == {"type": "disabled"}
    assert body("openrouter.ai")["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    "cap", [{"token_cap": 150}, {"cost_cap": 0.15, "input_price": 1000, "output_price": 1000}]
)
def test_a_cap_writes_what_is_finished_and_the_next_run_carries_on(cap):
    with serve(lambda request: answer(request, "one two three", prompt_tokens=7)) as server:
        done = ask(server, 40, **cap)
        paid = len(server.requests)
        assert 13 <= paid <= 15 and len(read("out.jsonl")) == paid
        assert set(outcomes().values()) == {"unfinished"} and not done.ok
        assert ask(server, 40).ok
    assert len(server.requests) == 40


def test_a_cap_holds_when_the_server_counts_far_more_than_was_estimated():
    with serve(lambda request: answer(request, "word " * 50, prompt_tokens=950)) as server:
        ask(server, 40, token_cap=5500)
    assert len(server.requests) == 5


def test_a_cap_too_low_for_one_call_says_so():
    with serve(said) as server:
        assert "higher cap" in ask(server, token_cap=5).findings[0].advice
    assert not server.requests


def test_unreadable_certificates_are_explained(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    with serve(said) as server, pytest.raises(RejoinderError, match="Check SSL_CERT_FILE"):
        ask(server)


def test_a_dry_run_sends_and_writes_nothing_and_counts_only_new_calls():
    with serve(said) as server:
        ask(server, 2)
        Path("out.jsonl").unlink()
        done = ask(server, 5, dry_run=True, input_price=1000, output_price=2000, key_variable="UNSET_KEY")
    text = done.results[-1].preview
    assert "[user]\nrow 2" in text and "3 of 5 rows need 3 calls" in text and "51 tokens, $0.0810" in text
    assert len(server.requests) == 2 and not Path("out.jsonl").exists()


def test_pace_spaces_calls_by_requests_tokens_and_retry_after(monkeypatch):
    class Clock:
        now = 0

        def is_set(self):
            return False

        def wait(self, seconds):
            self.now += seconds

    clock, pace, starts = Clock(), Pace(requests_per_minute=30, tokens_per_minute=600), []
    monkeypatch.setattr("rejoinder.models.budget.monotonic", lambda: clock.now)
    for tokens, hold in [(1, 0), (100, 0), (1, 0), (1, 7)]:
        pace.hold(hold)
        pace.wait(tokens, clock)
        starts.append(clock.now)
    assert starts == [0, 2, 12, 19]


def test_a_newer_or_damaged_journal_is_refused():
    journal = Path(".rejoinder/journal.sqlite")
    with serve(said) as server:
        ask(server)
        newer = sqlite3.connect(journal)
        newer.execute("PRAGMA user_version = 99")
        newer.close()
        with pytest.raises(RejoinderError, match="version 99"):
            ask(server)
        journal.write_text("not a database, though long enough to have its header read")
        with pytest.raises(RejoinderError, match="call journal"):
            ask(server)


def test_the_length_that_extra_sets_counts_against_a_cap():
    with serve(lambda request: answer(request, "word " * request["max_tokens"], prompt_tokens=7)) as server:
        ask(server, 20, token_cap=350, extra={"max_tokens": 100})
        assert len(server.requests) == 3
        done = ask(server, 5, dry_run=True, extra={"max_tokens": 100})
    assert "at most 200 out" in done.results[-1].preview


def test_a_free_caller_does_not_wait_for_the_jobs():
    third_came = threading.Event()

    class Slow(Echo):
        def job(self, row):
            result = yield from super().job(row)
            assert third_came.wait(30)
            return result

    def script(request):
        if said(request) == "row 2":
            third_came.set()
        return "fine"

    write("in.jsonl", [{"content": f"row {n}"} for n in range(4)])
    with serve(script) as server:
        rejoinder.run(Slow(**server.settings, concurrency=2), "in.jsonl", "out.jsonl", workers=1)
    assert len(read("out.jsonl")) == 4


def test_a_key_that_is_quoted_with_escapes_is_still_hidden(monkeypatch):
    monkeypatch.setenv("MY_KEY", "stand/in+key=")
    rejection = 401, rb'{"error": {"message": "Bad key stand\/in\u002Bkey\u003d"}}', {}
    with serve(lambda _: rejection) as server, pytest.raises(RejoinderError, match=r"Bad key \[key\]\."):
        ask(server, key_variable="MY_KEY")


def test_a_proxy_carries_only_what_it_cannot_read():
    urls = ["https://host.example", "http://host.example", "https://localhost", "https://[::1]:8080"]
    assert [may_use_proxy(url) for url in urls] == [True, False, False, False]


def test_an_unusable_proxy_is_explained_without_its_password(monkeypatch):
    monkeypatch.setattr("rejoinder.models.endpoint.may_use_proxy", lambda _: True)
    with serve(said) as server, pytest.raises(RejoinderError, match="Check HTTPS_PROXY") as refused:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", server.url.replace("http://", f"odd://{KEY}@"))
        ask(server)
    assert KEY not in str(refused.value)


def test_an_error_that_quotes_one_request_does_not_change_the_sampling_of_the_rest():
    with serve(lambda r: error(400, f"Bad input: {r}") if said(r) == "row 1" else "fine") as server:
        ask(server, concurrency=1)
    assert outcomes() == {"1": "refused"} and [row["unsent"] for row in read("out.jsonl")] == [[], []]


def test_a_reply_is_not_paid_for_again_because_of_an_odd_detail():
    def script(request):
        status, body, headers = answer(request, "fine", logprobs=[])
        return status, body | {"usage": {"prompt_tokens": "many"}}, headers

    with serve(script) as server:
        ask(server, 1)
    assert len(server.requests) == 1 and read("out.jsonl")[0]["reply"] == "fine"
