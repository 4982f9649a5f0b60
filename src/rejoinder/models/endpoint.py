"""An OpenAI-compatible server, and the patience that it takes to get replies from one."""

import json
import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any

import httpx2

from rejoinder.engine.keys import digest
from rejoinder.errors import RejoinderError
from rejoinder.models.budget import Budget, Pace
from rejoinder.models.dialect import Dialect
from rejoinder.models.model import Reply, Request, Usage
from rejoinder.models.providers import find_key, may_use_proxy, provider_of, without_key
from rejoinder.models.responses import Fault, fault_in, interpret
from rejoinder.rows.records import Message
from rejoinder.text.api_keys import redacted, secrets_in

FIRST_WAIT, LONGEST_WAIT = 0.5, 30  # seconds between tries; each wait is twice the last
LONGEST_RETRY_AFTER = 600
CONNECT_TIMEOUT = 5
BEARER = ("Authorization", "Bearer ")  # the header that carries the key, and what stands before it
JSON = {"Content-Type": "application/json"}
PROBE: Sequence[Message] = [{"role": "user", "content": "Hello."}]
OF_ONE_ROW = ("passing", "slow", "odd", "invalid")  # faults that one request may bring on itself
CARRY_ON = "Finished calls are kept: run the same command again to carry on."
ADVICE = {
    "key": "Check the key, and that --key-variable names the variable that holds it.",
    "money": "Add credit to the account.",
    "address": "Check --model, and that --endpoint is the base URL, which usually ends in /v1.",
    "unreachable": "Check --endpoint, and that the server is running.",
    "invalid": "Check --model, --extra and what your key may use.",
    "odd": "Check that the server speaks OpenAI's chat completions.",
    "slow": "Lower --concurrency, or raise --timeout.",
    "passing": "Wait for the server to recover, or lower --concurrency or --requests-per-minute.",
}


class Endpoint:
    batched = False

    def __init__(
        self,
        url: str,
        model: str,
        *,
        key_variable: str | None,
        extra: dict[str, Any],
        retries: int,
        timeout: float,
        pace: Pace,
        budget: Budget,
    ) -> None:
        self._budget, self._secrets = budget, list(secrets_in({"endpoint": url, "extra": extra}))
        self._shown = redacted({"endpoint": url})["endpoint"]
        self.identity = digest(url, model, sorted(extra.items()))
        self._url, self._key_variable, self._retries, self._pace = url, key_variable, retries, pace
        self._timeout = httpx2.Timeout(timeout, connect=CONNECT_TIMEOUT)
        self.dialect = Dialect(model, provider_of(url), extra)
        self._stopped, self._answers = threading.Event(), 0
        # One client for each call in flight: a shared one spends quadratic time on its pool of connections.
        self._idle: list[httpx2.Client] = []
        try:
            self._trust = httpx2.create_ssl_context()
        except OSError as error:
            raise RejoinderError(f"Cannot read the certificates: {error}. Check SSL_CERT_FILE.") from None

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._answer(request) for request in requests]

    def stop(self) -> None:
        self._stopped.set()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def fetch(
        self,
        path: str,
        key_header: tuple[str, str],
        headers: dict[str, str],
        went_through: Callable[[], str | None] = lambda: None,
        **sent: Any,
    ) -> str | Fault:
        """What another path of the API says. `went_through` spares a second try at what must happen once."""
        for tried in count(1):
            said = self._exchange(path, key_header, headers, Usage(), **sent)
            if not isinstance(said, Fault) and 200 <= said[0] < 300:
                self._answers += 1
                return said[1]
            fault = said if isinstance(said, Fault) else fault_in(*said)
            if tried >= self._tries(fault):
                break
            self._back_off(fault, tried)
            if found := went_through():
                return found
        return fault

    def _answer(self, request: Request) -> Reply:
        for tried in count(1):
            answers = self._answers
            result = self._send(request)
            if isinstance(result, Reply):
                return result
            if result.billed.total and not self._budget.has_room():
                return Reply("", "failed", error=f"{result.message}; the cap leaves no room for another try")
            if tried >= self._tries(result):
                break
            self._back_off(result, tried)
        assert isinstance(result, Fault)
        if result.kind in OF_ONE_ROW and (self._answers > answers or self._is_well(request)):
            # A request that the server will not take is as final as one that the model declines.
            return Reply("", "refused" if result.kind == "invalid" else "failed", error=result.message)
        raise self.fatal(result)

    def _tries(self, fault: Fault) -> int:
        most = self._retries + 1
        match fault.kind:
            case "unreachable" if not self._answers:
                return min(most, 3)  # a server that has never answered is probably not there
            case "slow" | "odd":
                return min(most, 2)  # each try may be charged for, and is likely to end the same way
            case "passing" | "unreachable":
                return most
        return 1

    def _is_well(self, request: Request) -> bool:
        """Whether a trivial request gets through. If not, the row is not to blame, and is not marked."""
        sampling = replace(request.sampling, max_tokens=min(request.sampling.max_tokens, 16))
        if isinstance(probed := self._send(replace(request, messages=PROBE, sampling=sampling)), Reply):
            self._budget.waste(probed.usage)
        return isinstance(probed, Reply)

    def _back_off(self, fault: Fault, tried: int) -> None:
        if fault.wait is not None:
            if fault.wait > LONGEST_RETRY_AFTER:
                raise self.fatal(fault, f"It asks for a wait of {fault.wait / 60:,.0f} minutes.")
            self._pace.hold(fault.wait)
        self._stopped.wait(min(FIRST_WAIT * 2 ** min(tried - 1, 10), LONGEST_WAIT) * random.uniform(1, 1.3))

    def _send(self, request: Request) -> Reply | Fault:
        """One try, sent again at once for as long as leaving a field out may mend it."""
        while True:
            self._pace.wait(request.most_usage.total, self._stopped)
            if self._stopped.is_set():
                raise RejoinderError("The run has stopped.")
            body = self.dialect.body(request)
            result = self._post(request, body)
            if isinstance(result, Reply):
                self._answers += 1
                if result.text:
                    self.dialect.accept(body)
                return replace(result, unsent=(*self.dialect.unsent(request, body), *result.unsent))
            self._budget.waste(result.billed)
            if result.kind != "invalid":
                return result
            probing = request.messages is PROBE
            self.dialect.adapt(body, result.message, guess=probing and not self._answers)
            if self.dialect.body(request) == body and not (probing or self._answers):
                self._is_well(request)  # which finds out by trial what this server takes
            if self.dialect.body(request) == body:
                return result

    def _post(self, request: Request, body: dict[str, Any]) -> Reply | Fault:
        said = self._exchange(
            "/chat/completions", BEARER, JSON, self._budget.most(request), content=json.dumps(body)
        )
        return said if isinstance(said, Fault) else interpret(request.most_usage, *said)

    def _exchange(
        self, path: str, key_header: tuple[str, str], headers: dict[str, str], most: Usage, **sent: Any
    ) -> tuple[int, str, float | None] | Fault:
        """A POST, or with nothing to send a GET: its status, its text and the wait that it asks for."""
        key = find_key(self._url, self._key_variable)  # only now, so a run that calls nothing needs none
        headers = headers | ({key_header[0]: key_header[1] + key} if key else {})
        client = self._client()
        try:
            response = (client.post if sent else client.get)(self._url + path, headers=headers, **sent)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            return Fault("unreachable", f"no connection ({error})")
        except httpx2.TimeoutException:
            return Fault(
                "slow", f"no reply within the --timeout of {self._timeout.read:g} seconds", billed=most
            )
        except httpx2.RequestError as error:
            return Fault("passing", f"the connection broke ({type(error).__name__})", billed=most)
        finally:
            self._idle.append(client)
        text = response.text
        if response.has_redirect_location:
            text = f"it redirects to {response.headers['Location']}, and no redirect is followed"
        for secret in [key, *self._secrets]:
            if len(secret) >= (12 if response.is_success else 4):  # a short one may be a word of the reply
                text = without_key(text, secret)
        return response.status_code, text, _seconds(response.headers.get("Retry-After"))

    def _client(self) -> httpx2.Client:
        """It follows no redirect, so text goes only where it is sent."""
        with suppress(IndexError):
            return self._idle.pop()
        try:
            proxied = may_use_proxy(self._url)
            return httpx2.Client(timeout=self._timeout, verify=self._trust, trust_env=proxied)
        except (ValueError, ImportError, httpx2.InvalidURL):  # their words may hold the proxy's password
            raise RejoinderError(
                "The proxy settings cannot be used. Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. "
                "A socks5:// proxy needs: pip install socksio"
            ) from None

    def fatal(self, fault: Fault, advice: str = "") -> RejoinderError:
        message = fault.message.rstrip(".")
        return RejoinderError(f"{self._shown} failed: {message}. {advice or ADVICE[fault.kind]} {CARRY_ON}")


def _seconds(retry_after: str | None) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if retry_after is not None:
        with suppress(ValueError):
            return max(0.0, float(retry_after))
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
