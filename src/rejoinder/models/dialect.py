"""The body of a request, in the fields that one server turns out to take."""

import json
import re
from typing import Any

from rejoinder.models.model import Request
from rejoinder.models.providers import CONSTRAINTS, NO_PENALTY, Provider

TOP_LOGPROBS = 20
SAMPLING = ("top_k", "top_p", "temperature")
# What a request can do without, in the order in which it is given up.
OPTIONAL = (*CONSTRAINTS, *NO_PENALTY, "logprobs", "seed", *SAMPLING)


class Dialect:
    def __init__(self, model: str, provider: Provider, extra: dict[str, Any]) -> None:
        self._model, self._extra, self._lacks = model, provider.extra | extra, set(provider.lacks)
        self._is_transformers = False
        self._accepted: set[tuple[str, str]] = set()  # sampling settings, with values that got a reply

    def body(self, request: Request) -> dict[str, Any]:
        sampling, choices = request.sampling, request.choices
        length = "max_completion_tokens" if "max_tokens" in self._lacks else "max_tokens"
        fields = {
            "model": self._model,
            "messages": request.chat,
            length: sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k if sampling.temperature else None,
            "seed": request.seed,
            "grammar": "root ::= " + " | ".join(map(json.dumps, choices)) if choices else None,
            "structured_outputs": {"choice": choices} if choices else None,
            **({} if request.logprobs else NO_PENALTY),
        }
        if request.logprobs and "logprobs" not in self._lacks:
            fields |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if self._is_transformers and sampling.temperature:  # it ignores the temperature unless told to sample
            settings = {"do_sample": True, "top_k": sampling.top_k, "repetition_penalty": 1.0}
            fields["generation_config"] = json.dumps(settings)
        fields = {name: value for name, value in fields.items() if name not in self._lacks} | self._extra
        return {name: value for name, value in fields.items() if value is not None}

    def unsent(self, request: Request, body: dict[str, Any]) -> tuple[str, ...]:
        sampling = request.sampling
        limits_k = sampling.top_k and sampling.temperature and "generation_config" not in body
        return tuple(name for name in SAMPLING if name not in body and (name != "top_k" or limits_k))

    def accept(self, body: dict[str, Any]) -> None:
        """These settings work. An error that merely quotes one row's request must not cost the rest them."""
        self._accepted.update((name, str(body.get(name))) for name in (*SAMPLING, *NO_PENALTY))

    def adapt(self, body: dict[str, Any], complaint: str, guess: bool) -> None:
        """Give up a field that the server complains of. If it names none, `guess` picks one."""
        self._is_transformers |= "Unexpected fields in the request" in complaint
        ours = [name for name in OPTIONAL if name in body and name not in self._extra]
        ours = [name for name in ours if (name, str(body[name])) not in self._accepted]
        blamed = [name for name in ours if re.search(rf"\b(?:top_)?{name}\b", complaint)]
        if "max_tokens" in body.keys() - self._extra.keys() and "max_completion_tokens" in complaint:
            blamed = ["max_tokens"]
        elif not blamed and guess:
            blamed = [name for name in ours if name not in SAMPLING]
        self._lacks.update(blamed[:1])
