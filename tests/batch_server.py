"""A provider with OpenAI's and Anthropic's batch APIs, as their documents describe them."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from flask import Flask, request
from servers import answer
from werkzeug.serving import WSGIRequestHandler, make_server

EXPIRED = "expired"
MESSAGES_FIELDS = {"model", "messages", "system", "max_tokens", "temperature", "top_p", "top_k"}


class Provider:
    """`script(body)` gives text, an `error` or EXPIRED. It is called as a batch ends, or a call comes."""

    def __init__(self, script, api):
        self.script, self.api = script, api
        self.batches, self.files, self.plain, self.keys = [], {}, [], set()
        self.is_held = False  # while so, no batch ends
        self.is_cancelled = False
        self.is_garbled = False  # while so, results come as a proxy's page
        self.queue = None  # the most calls that may wait at once
        self.created = lambda batch: None  # may return a response to give in place of the batch

    @property
    def flags(self):
        return ["--endpoint", self.url, "--model", "m", "--batch", "--batch-api", self.api]

    @property
    def sizes(self):
        return [len(batch["calls"]) for batch in self.batches]

    def create(self, calls, **fields):
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in calls)
        waiting = sum(len(b["calls"]) for b in self.batches if b["results"] is None) + len(calls)
        is_full = self.queue is not None and waiting > self.queue
        batch = {"id": f"batch_{len(self.batches)}", "calls": calls, "at": time.time(), "polls": 0}
        self.batches.append(batch := batch | {"results": {} if is_full else None, "full": is_full} | fields)
        return self.created(batch) or self.told(batch)

    def poll(self, name):
        batch = next((batch for batch in self.batches if batch["id"] == name), None)
        if batch is None:
            return {"error": {"message": "No such batch"}}, 404
        batch["polls"] += 1
        if batch["results"] is None and batch["polls"] > 1 and not self.is_held:
            batch["results"] = {name: self.script(body) for name, body in reversed(batch["calls"].items())}
        return self.told(batch)

    def listed(self, after):
        """One to a page."""
        newest = self.batches[::-1]
        newest = newest[[batch["id"] for batch in newest].index(after) + 1 :] if after else newest
        return {"data": [self.told(batch) for batch in newest[:1]], "has_more": len(newest) > 1}

    def told(self, batch):
        ended, count, name = batch["results"] is not None, len(batch["calls"]), batch["id"]
        if self.api == "anthropic":
            results = (batch["results"] or {}).values()
            good = sum(isinstance(result, str) and result != EXPIRED for result in results)
            when = datetime.fromtimestamp(batch["at"], UTC).isoformat().replace("+00:00", "Z")
            return {
                "id": name,
                "created_at": when,
                "cancel_initiated_at": when if self.is_cancelled else None,
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": {
                    "processing": count * (not ended),
                    "succeeded": good,
                    "errored": len(results) - good,
                },
            }
        told = {
            "id": name,
            "created_at": int(batch["at"]),
            "metadata": batch["metadata"],
            "status": "in_progress",
        }
        if batch["full"]:
            errors = {"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]}
            return told | {"status": "failed", "errors": errors}
        if not ended:
            return told
        status = "expired" if EXPIRED in batch["results"].values() else "completed"
        files = {"output_file_id": f"{name}-out", "error_file_id": f"{name}-err"}
        told["request_counts"] = {"completed": sum(1 for _ in self.lines(name, "out"))}
        return told | files | {"status": "cancelled" if self.is_cancelled else status}

    def lines(self, name, kind=None):
        (batch,) = (batch for batch in self.batches if batch["id"] == name)
        for call, result in batch["results"].items():
            is_text = isinstance(result, str) and result != EXPIRED
            if kind is None:
                yield {"custom_id": call, "result": _message(result)}
            elif result == EXPIRED and kind == "err":
                yield {
                    "custom_id": call,
                    "response": None,
                    "error": {"code": "batch_expired", "message": "Late"},
                }
            elif result != EXPIRED and (kind == "out") == is_text:
                status, body, _ = answer(batch["calls"][call], result) if is_text else result
                yield {"custom_id": call, "response": {"status_code": status, "body": body}, "error": None}


def _message(result):
    if result == EXPIRED:
        return {"type": "expired"}
    if not isinstance(result, str):
        kind = {400: "invalid_request_error", 402: "billing_error"}.get(result[0], "api_error")
        return {"type": "errored", "error": {"type": "error", "error": result[1]["error"] | {"type": kind}}}
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": result}]
    usage = {"input_tokens": 200, "output_tokens": 1}
    message = {"model": "m-v2", "content": content, "stop_reason": "end_turn", "usage": usage}
    return {"type": "succeeded", "message": message}


def _application(provider):
    app = Flask(__name__)

    @app.before_request
    def _note_key():
        provider.keys.add(request.headers.get("x-api-key") or request.headers.get("Authorization"))

    @app.post("/v1/chat/completions")
    def _plain():
        provider.plain.append(request.json)
        result = provider.script(request.json)
        status, body, _ = answer(request.json, result) if isinstance(result, str) else result
        return body, status

    def as_lines(lines):
        if provider.is_garbled:
            return "<html>Down for maintenance</html>"
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    if provider.api == "openai":

        @app.post("/v1/files")
        def _upload():
            assert request.form["purpose"] == "batch"
            provider.files[name := f"file-{len(provider.files)}"] = request.files["file"].read()
            return {"id": name}

        @app.post("/v1/batches")
        def _create():
            order = request.json
            lines = list(map(json.loads, provider.files[order["input_file_id"]].splitlines()))
            assert {(line["method"], line["url"]) for line in lines} == {("POST", order["endpoint"])}
            assert order["completion_window"] == "24h" and len({line["custom_id"] for line in lines}) == len(
                lines
            )
            return provider.create(
                {line["custom_id"]: line["body"] for line in lines}, metadata=order["metadata"]
            )

        app.get("/v1/batches", endpoint="list")(lambda: provider.listed(request.args.get("after")))
        app.get("/v1/batches/<name>")(provider.poll)
        app.get("/v1/files/<name>-<kind>/content")(lambda name, kind: as_lines(provider.lines(name, kind)))
    else:

        @app.post("/v1/messages/batches")
        def _create_inline():
            calls = {call["custom_id"]: call["params"] for call in request.json["requests"]}
            assert request.headers["anthropic-version"] == "2023-06-01"
            assert all(params.keys() <= MESSAGES_FIELDS for params in calls.values())
            assert all(m["role"] != "system" for params in calls.values() for m in params["messages"])
            return provider.create(calls)

        app.get("/v1/messages/batches", endpoint="list")(
            lambda: provider.listed(request.args.get("after_id"))
        )
        app.get("/v1/messages/batches/<name>")(provider.poll)
        app.get("/v1/messages/batches/<name>/results")(lambda name: as_lines(provider.lines(name)))
    return app


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def provide(script, api="openai"):
    provider = Provider(script, api)
    server = make_server("127.0.0.1", 0, _application(provider), threaded=True, request_handler=_Quiet)
    provider.url = f"http://127.0.0.1:{server.port}/v1"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield provider
    finally:
        with suppress(OSError):
            server.shutdown()
