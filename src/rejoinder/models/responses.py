"""What a server's response amounts to: a reply, or a fault of some kind."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from rejoinder.models.model import Outcome, Reply, Token, Usage, estimate_tokens
from rejoinder.text.reasoning import strip_reasoning

OVERFLOW = re.compile(
    r"context[_ ](?:length|size|window)|maximum model length|(?:prompt|input) is too long", re.IGNORECASE
)
REFUSAL = re.compile(
    r"content[_ ](?:filter|policy|management|exists risk)|moderation|flagged|guardrail", re.IGNORECASE
)
FINISHES: dict[str, Outcome] = {
    **dict.fromkeys(["stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"], "ok"),
    **dict.fromkeys(
        ["length", "max_tokens", "model_length", "token_limit", "model_context_window_exceeded"], "cut_off"
    ),
    **dict.fromkeys(["content_filter", "content_filtered", "guardrail_intervened", "refusal"], "refused"),
}
PASSING_FINISHES = ("error", "aborted", "insufficient_system_resource")
CACHE_FULL = "Context size has been exceeded"  # llama.cpp, to all the requests that share its cache
OLLAMA = "fp_ollama"  # it applies the model's own penalty, and has no field to say otherwise
LOGPROB_TOKENS = 16  # the end of a reply is enough for a score, and keeps the journal small


@dataclass(frozen=True)
class Fault:
    kind: Literal["passing", "slow", "odd", "unreachable", "invalid", "key", "money", "address"]
    message: str
    wait: float | None = None  # what Retry-After asked for
    billed: Usage = Usage()  # noqa: RUF009


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A reply that has been paid for is not thrown away for an odd detail."""
    try:
        return validate(value)
    except ValidationError:
        return None


class _Candidate(BaseModel):
    token: str
    logprob: Annotated[FiniteFloat | None, WrapValidator(_or_none)] = None


class _Position(_Candidate):
    top_logprobs: list[_Candidate] | None = None


class _Logprobs(BaseModel):
    content: list[_Position] | None = None


class _ContentPart(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: Annotated[_Logprobs | None, WrapValidator(_or_none)] = None
    error: Any = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None  # Gemini counts its thinking here alone

    def of(self, most: Usage, written: int) -> Usage:
        prompt = self.prompt_tokens or most.input_tokens
        reply = max(self.completion_tokens or written, (self.total_tokens or 0) - prompt)
        return Usage(prompt, reply, estimated=not self.prompt_tokens)


class _Billing(BaseModel):
    usage: Annotated[_Usage | None, WrapValidator(_or_none)] = None


class _Completion(_Billing):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    system_fingerprint: Any = None
    error: Any = None


def interpret(most: Usage, status: int, body: str, wait: float | None) -> Reply | Fault:
    """`most` is the request's estimate, for a server that counts no tokens.

    A fault is taken to be billed if it counts its tokens, or if it came after the server had begun.
    """
    if isinstance(result := _interpret(most, status, body, wait), Reply) and result.usage.total:
        return result
    counted = None
    with suppress(ValueError):
        counted = _Billing.model_validate_json(body).usage
    if isinstance(result, Reply):
        return replace(result, usage=counted.of(most, 0)) if counted else result
    return replace(result, billed=counted.of(most, 0) if counted else most if status == 200 else Usage())


def _interpret(most: Usage, status: int, body: str, wait: float | None) -> Reply | Fault:
    if status != 200:
        return _error(status, body, wait)
    try:
        completion = _Completion.model_validate(json.loads(body))
    except (ValueError, RecursionError):
        return _error(status, body, wait)
    choice = completion.choices[0]
    if error := completion.error or choice.error:
        return _error(status, json.dumps({"error": error}), wait)
    if (finish := str(choice.finish_reason).lower()) not in FINISHES:
        return Fault(
            "passing" if finish in PASSING_FINISHES else "odd",
            f'the reply ended with the reason "{choice.finish_reason}"',
        )
    return _reply(most, completion)


def _reply(most: Usage, completion: _Completion) -> Reply:
    choice, counted = completion.choices[0], completion.usage or _Usage()
    content = choice.message.content or ""
    written = content if isinstance(content, str) else "".join(part.text for part in content)
    text = strip_reasoning(written).strip()
    outcome = "refused" if choice.message.refusal else FINISHES[str(choice.finish_reason).lower()]
    usage = counted.of(most, estimate_tokens(written))
    positions = (choice.logprobs and choice.logprobs.content) or []
    tokens = tuple(
        Token(place.token, {c.token: c.logprob for c in place.top_logprobs or [] if c.logprob is not None})
        for place in positions[-LOGPROB_TOKENS:]
    )
    outcome = "empty" if outcome == "ok" and not text else outcome
    unsent = ("repetition_penalty",) if completion.system_fingerprint == OLLAMA else ()
    return Reply(text, outcome, completion.model or "", usage, tokens, choice.message.refusal or "", unsent)


def fault_in(status: int, body: str, wait: float | None) -> Fault:
    """For a request that asks for no reply, such as one about a batch."""
    found = _error(status, body, wait)
    return found if isinstance(found, Fault) else Fault("invalid", found.error)


def _error(status: int, body: str, wait: float | None) -> Reply | Fault:
    """The status alone is not enough: errors come inside a 200, and an overflow as a 500."""
    code, said = _complaint(body)
    message = f"{status}: {said}"
    status = code if status == 200 and code in (401, 402, 403) else status
    if "insufficient_quota" in body or (status == 402 and wait is None):
        return Fault("money", message)
    if status == 401:
        return Fault("key", message)
    if status != 429 and CACHE_FULL not in body and OVERFLOW.search(body):
        return Reply("", "overflow", error=message)
    if status in (200, 400, 403, 451) and REFUSAL.search(body):
        return Reply("", "refused", error=message)
    if status == 400 and "output limit was reached" in body:  # OpenAI, when reasoning took every token
        return Reply("", "cut_off", error=message)
    if status == 413:
        return Reply("", "overflow", error=message)
    if status in (404, 405) or 300 <= status < 400:
        return Fault("address", message)
    if status in (200, 402, 408, 409, 429) or status >= 500:
        return Fault("passing", message, wait)
    return Fault("invalid", message)


def _complaint(body: str) -> tuple[Any, str]:
    """The code and the words of an error, wherever this server puts them."""
    try:
        parsed = json.loads(body)
        error = parsed.get("error") or parsed.get("detail") or parsed
    except (ValueError, AttributeError, RecursionError):
        error = body
    code, said = (error.get("code"), error.get("message") or error) if isinstance(error, dict) else (0, error)
    return code, " ".join(str(said).split())[:400] or "no message"
