"""Where an endpoint is, which key it may be sent, and what the hosted providers need said."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from rejoinder.errors import RejoinderError
from rejoinder.text.api_keys import redacted

BatchApiName = Literal["openai", "anthropic"]

CONSTRAINTS = ("grammar", "structured_outputs")  # llama.cpp's and vLLM's
# Unless told, llama.cpp applies its own setting, and vLLM the model's. Either would hide loops.
NO_PENALTY = {"repeat_penalty": 1.0, "repetition_penalty": 1.0}


@dataclass(frozen=True)
class Provider:
    key_variable: str = ""
    lacks: tuple[str, ...] = ()  # fields that it is known not to take
    extra: dict[str, Any] = field(default_factory=dict)
    batch_api: BatchApiName | None = "openai"  # which any unknown server that has one is likely to copy


PROVIDERS = {
    "api.openai.com": Provider("OPENAI_API_KEY", (*CONSTRAINTS, *NO_PENALTY, "top_k", "max_tokens")),
    "api.anthropic.com": Provider(
        "ANTHROPIC_API_KEY",
        (*CONSTRAINTS, *NO_PENALTY, "top_k", "seed", "logprobs"),
        batch_api="anthropic",
    ),
    # While DeepSeek thinks, it ignores the temperature.
    "api.deepseek.com": Provider(
        "DEEPSEEK_API_KEY",
        (*CONSTRAINTS, *NO_PENALTY, "top_k", "seed"),
        {"thinking": {"type": "disabled"}},
        batch_api=None,
    ),
    # Left to itself, OpenRouter cuts the middle out of a prompt that is too long for a small model.
    "openrouter.ai": Provider(
        "OPENROUTER_API_KEY",
        (*CONSTRAINTS, "repeat_penalty"),
        {"plugins": [{"id": "context-compression", "enabled": False}]},
        batch_api=None,
    ),
}


def base_url(typed: str) -> str:
    """The endpoint in one spelling, however it was pasted. No message repeats it: it may hold a key."""
    try:
        parts = urlsplit(typed.strip())
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # which quotes what it took for the port, and that may be a password
        is_url = False
    if not is_url or re.search(r"\s", typed.strip()):
        raise ValueError("it should be a URL, such as http://127.0.0.1:8080/v1")
    if parts.username is not None or parts.query or parts.fragment:
        raise ValueError(
            "it should have no password and no query. Put a key in an environment variable, "
            "and name that with --key-variable"
        )
    if parts.hostname in PROVIDERS and parts.scheme != "https":
        raise ValueError("it should start with https://, or your key would travel unencrypted")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc.lower()}{path or '/v1'}"


def provider_of(url: str) -> Provider:
    return PROVIDERS.get(urlsplit(url).hostname or "", Provider())


def may_use_proxy(url: str) -> bool:
    """Only with https, since a proxy could read the key and the text, and never to this machine."""
    parts = urlsplit(url)
    try:
        address = ipaddress.ip_address(parts.hostname or "")
        local = address.is_loopback or address.is_unspecified
    except ValueError:
        local = parts.hostname == "localhost"
    return parts.scheme == "https" and not local


def variable_name(typed: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", typed):
        raise ValueError("it should be the name of an environment variable, in capitals, not the key itself")
    return typed


def find_key(url: str, variable: str | None) -> str:
    """The key for an endpoint, or "" if it has none. A provider's key goes to that provider alone."""
    own, url = provider_of(url).key_variable, redacted({"endpoint": url})["endpoint"]
    for host, provider in PROVIDERS.items():
        if variable == provider.key_variable != own:
            raise RejoinderError(
                f"{variable} is only ever sent to {host}. Put the key for {url} in a variable of its own."
            )
    if not (variable := variable or own):
        return ""
    key = os.environ.get(variable, "").strip().strip("\"'")
    if not key:
        raise RejoinderError(f"{url} needs a key, and {variable} is not set. Run: export {variable}=...")
    if not re.fullmatch(r"[!-~]+", key):
        raise RejoinderError(f"{variable} holds a space or a character that no key has. Copy the key again.")
    return key


def without_key(text: str, key: str) -> str:
    """Servers quote a key that they reject, and some escape the signs in it, as JSON allows."""
    signs = (c if c.isalnum() else rf"(?:\\?{re.escape(c)}|\\u(?i:{ord(c):04x}))" for c in key)
    return re.sub("".join(signs), "[key]", text)
