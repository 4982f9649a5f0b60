"""How OpenAI and Anthropic take a batch, tell how far it has got, and hand back its results."""

import json
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import quote

from rejoinder.models.dialect import OPTIONAL
from rejoinder.models.endpoint import BEARER, JSON, Endpoint
from rejoinder.models.journal import Batch
from rejoinder.models.responses import Fault
from rejoinder.rows.records import Json

Result = tuple[str, int, Json]  # a call's id, and the status and body that a plain call would have had

CLOCK_SKEW = 900  # seconds by which the provider's clock may be behind this machine's


class BatchFault(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BatchFault(Fault("odd", "what it says of a batch is not in the documented form")) from None


@dataclass(frozen=True)
class BatchStatus:
    ended: bool
    done: int
    results: tuple[str, ...] = ()  # the paths to read them from
    cancelled: bool = False
    rejection: str = ""  # why none of it was run
    answered: int = 0  # calls that were billed


class BatchApi:
    path: ClassVar[str]
    cursor: ClassVar[str]  # the parameter that asks for the next page of a list
    key_header: ClassVar[tuple[str, str]] = BEARER
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def entry(self, call_id: str, body: Json) -> Json:
        """A chat completion's body, as one request of a batch."""
        raise NotImplementedError

    @_understood()
    def create(self, batch: Batch, entries: list[str], known: Container[str]) -> str:
        """Its id. After a try that may have gone through, it is looked for before it is sent again."""

        def went_through() -> str | None:
            return (found := self.find(batch, known)) and json.dumps({"id": found})

        made = self._fetch(self.path, JSON, went_through, content=self._order(batch, entries))
        return str(json.loads(made)["id"])

    @_understood()
    def find(self, batch: Batch, known: Container[str]) -> str | None:
        """The id of a batch that the provider may have taken without our hearing so."""
        found, after = None, ""
        while True:  # newest first
            page = json.loads(self._fetch(f"{self.path}?limit=100{after}"))
            for listed in page["data"]:
                if _time(listed["created_at"]) < batch.created - CLOCK_SKEW:
                    return found
                found = listed["id"] if listed["id"] not in known and self._is(listed, batch) else found
            if not (page.get("has_more") and page["data"]):
                return found
            after = f"&{self.cursor}={quote(page['data'][-1]['id'], safe='')}"

    @_understood()
    def standing(self, batch: Batch) -> BatchStatus:
        path = f"{self.path}/{quote(batch.id, safe='')}"
        return self._standing(json.loads(self._fetch(path)), path)

    def results(self, standing: BatchStatus) -> Iterator[Result]:
        """In any order. A call that expired or was cancelled has none."""
        for path in standing.results:
            for line in self._fetch(path).split("\n"):
                with suppress(
                    ValueError, LookupError, TypeError, AttributeError
                ):  # it spares the other lines
                    yield from self._result(json.loads(line))

    def _fetch(
        self,
        path: str,
        headers: dict[str, str] | None = None,
        went_through: Callable[[], str | None] = lambda: None,
        **sent: Any,
    ) -> str:
        said = self._endpoint.fetch(
            path, self.key_header, self.headers | (headers or {}), went_through, **sent
        )
        if isinstance(said, Fault):
            raise BatchFault(said)
        return said

    def _order(self, batch: Batch, entries: list[str]) -> str:
        raise NotImplementedError

    def _is(self, listed: Json, batch: Batch) -> bool:
        raise NotImplementedError

    def _standing(self, told: Json, path: str) -> BatchStatus:
        raise NotImplementedError

    def _result(self, line: Json) -> Iterator[Result]:
        raise NotImplementedError


class OpenAiBatches(BatchApi):
    path, cursor = "/batches", "after"
    CALLS = "/v1/chat/completions"

    def entry(self, call_id: str, body: Json) -> Json:
        return {"custom_id": call_id, "method": "POST", "url": self.CALLS, "body": body}

    def _order(self, batch: Batch, entries: list[str]) -> str:
        file = (f"{batch.name}.jsonl", "\n".join([*entries, ""]).encode(), "application/jsonl")
        uploaded = json.loads(self._fetch("/files", data={"purpose": "batch"}, files={"file": file}))
        order = {"input_file_id": uploaded["id"], "endpoint": self.CALLS, "completion_window": "24h"}
        return json.dumps(order | {"metadata": {"name": batch.name}})

    def _is(self, listed: Json, batch: Batch) -> bool:
        return bool((listed.get("metadata") or {}).get("name") == batch.name)

    def _standing(self, told: Json, path: str) -> BatchStatus:
        status, counts = told["status"], told.get("request_counts") or {}
        files = filter(None, (told.get("output_file_id"), told.get("error_file_id")))
        errors = (told.get("errors") or {}).get("data") or [{"message": "no reason given"}]
        return BatchStatus(
            ended=status in ("completed", "failed", "expired", "cancelled"),
            done=counts.get("completed", 0) + counts.get("failed", 0),
            results=tuple(f"/files/{quote(file, safe='')}/content" for file in files),
            cancelled=status == "cancelled",
            rejection=f"{errors[0].get('message')} ({errors[0].get('code')})" if status == "failed" else "",
            answered=counts.get("completed", 0),
        )

    def _result(self, line: Json) -> Iterator[Result]:
        if response := line.get("response"):
            yield line["custom_id"], response["status_code"], response["body"]
        elif line["error"].get("code") not in ("batch_expired", "batch_cancelled"):
            yield line["custom_id"], 500, {"error": line["error"]}


class AnthropicBatches(BatchApi):
    path, cursor, key_header = "/messages/batches", "after_id", ("x-api-key", "")
    headers: ClassVar[dict[str, str]] = {"anthropic-version": "2023-06-01"}
    UNKNOWN: ClassVar[set[str]] = {*OPTIONAL, "top_logprobs"} - {"temperature", "top_p", "top_k"}
    STATUSES: ClassVar[dict[str, int]] = {
        "invalid_request_error": 400,
        "authentication_error": 401,
        "billing_error": 402,
        "permission_error": 403,
        "not_found_error": 404,
    }

    def entry(self, call_id: str, body: Json) -> Json:
        params = {name: value for name, value in body.items() if name not in self.UNKNOWN}
        params["messages"] = [message for message in body["messages"] if message["role"] != "system"]
        if system := [message["content"] for message in body["messages"] if message["role"] == "system"]:
            params["system"] = "\n\n".join(system)
        if params.get("top_p") == 1:  # newer models refuse it beside a temperature
            del params["top_p"]
        if params.get("temperature", 0) > 1:  # as its chat completions do
            params["temperature"] = 1
        return {"custom_id": call_id, "params": params}

    def _order(self, batch: Batch, entries: list[str]) -> str:
        return f'{{"requests": [{",".join(entries)}]}}'

    def _is(self, listed: Json, batch: Batch) -> bool:
        """Its batches have no names, so the size must do, until the results show whose it is."""
        return bool(sum(listed["request_counts"].values()) == len(batch.calls))

    def _standing(self, told: Json, path: str) -> BatchStatus:
        counts = told["request_counts"]
        # Not `results_url`, which could take the key to another address.
        results, cancelled = (f"{path}/results",), bool(told.get("cancel_initiated_at"))
        done = sum(counts.values()) - counts["processing"]
        return BatchStatus(
            told["processing_status"] == "ended",
            done,
            results,
            cancelled,
            answered=counts.get("succeeded", 0),
        )

    def _result(self, line: Json) -> Iterator[Result]:
        result = line["result"]
        if result["type"] == "errored":
            error = result["error"].get("error") or result["error"]
            yield line["custom_id"], self.STATUSES.get(error.get("type"), 500), {"error": error}
        elif result["type"] == "succeeded":
            message, used = result["message"], result["message"].get("usage") or {}
            text = "".join(part["text"] for part in message["content"] if part["type"] == "text")
            choice = {"message": {"content": text}, "finish_reason": message["stop_reason"]}
            usage = {
                "prompt_tokens": used.get("input_tokens"),
                "completion_tokens": used.get("output_tokens"),
            }
            yield line["custom_id"], 200, {"model": message.get("model"), "choices": [choice], "usage": usage}


def _time(told: float | str) -> float:
    return datetime.fromisoformat(told).timestamp() if isinstance(told, str) else told


BATCH_APIS = {"openai": OpenAiBatches, "anthropic": AnthropicBatches}
