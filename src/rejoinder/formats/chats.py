"""Chat logs in the layouts that users bring, as conversations."""

import json
from collections.abc import Iterable
from typing import Any

from rejoinder.formats.cards import Card, fill_names
from rejoinder.formats.documents import find_field
from rejoinder.formats.limits import Unreadable
from rejoinder.records import Row
from rejoinder.text.reasoning import strip_reasoning

LIST_FIELDS = ("messages", "conversations", "conversation", "chat", "dialogue", "turns", "prompt", "input")
CHAT_FIELDS = (*LIST_FIELDS, "instruction")
# What was asked and what was answered, in rows that hold one exchange.
EXCHANGE_FIELDS = (
    ("instruction", ("output", "response")),
    ("prompt", ("completion", "response", "chosen")),
    ("question", ("answer", "response")),
    ("input", ("output",)),
)
ROLES = {
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["assistant", "gpt", "bot", "model", "ai", "chatgpt", "char"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function", "observation", "function_response", "ipython"], "tool"),
    **dict.fromkeys(["function_call", "tool_call"], "tool"),  # JSON for a machine, not a reply to learn
}
MESSAGE_TAGS = (
    "name",
    "gender",
    "start",
    "end",
    "train",
    "confidence",
    "damage",
    "tool_calls",
    "tool_call_id",
)
WEBUI_GREETING = "<|BEGIN-VISIBLE-CHAT|>"


def as_conversation(saved: Row) -> Row | None:
    """The row with `messages` and its other fields, or None if it is in no chat layout."""
    row = dict(saved)  # each layout takes out the fields that it reads
    system = _pippa_card(row) if "bot_name" in row else None
    found = _listed(row) or _webui(row) or _exchange(row)
    if found is None:
        return None
    if field := find_field(row, ("system", "system_prompt")):
        system = row.pop(field)
    messages = [_message(message) for message in found]
    if "bot_name" in row:
        for message in messages:
            message["content"] = fill_names(message["content"], str(row["bot_name"]))
    if system and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": _text(system)})
    return {"messages": messages, **{key: value for key, value in row.items() if key != "messages"}}


def is_message(value: Any) -> bool:
    """Whether this is one message, as in a file that holds a single chat."""
    return isinstance(value, dict) and (
        "mes" in value or ("role" in value and "content" in value) or ("from" in value and "value" in value)
    )


def single_chat(values: Iterable[Any]) -> Row:
    """A row from a file of messages, such as SillyTavern's. Its header and hidden turns are not chat."""
    messages = []
    for value in filter(is_message, values):
        if "mes" not in value:
            messages.append(value)
        elif not value.get("is_system"):
            extra = value.get("extra")
            narrator = isinstance(extra, dict) and extra.get("type") == "narrator"
            role = "system" if narrator else "user" if value.get("is_user") else "assistant"
            messages.append({"role": role, "content": value["mes"], "name": value.get("name")})
    return {"messages": messages}


def _listed(row: Row) -> list[Any] | None:
    """OpenAI, ShareGPT, PIPPA and TRL: a list of messages, and perhaps the reply apart."""
    for name in LIST_FIELDS:
        field = find_field(row, [name])
        listed = _unpack(row[field]) if field else None
        if field and isinstance(listed, list) and listed and isinstance(listed[0], dict):
            del row[field]
            reply = find_field(row, ("completion", "chosen"))
            if reply and isinstance(row[reply], dict | list):
                last = row.pop(reply)
                return [*listed, *(last if isinstance(last, list) else [last])]
            return listed
    return None


def _unpack(listed: Any) -> Any:
    """Undo what a table does to a list of messages: JSON in a cell, or a list for each key."""
    if isinstance(listed, str) and listed.lstrip().startswith("["):
        try:
            return json.loads(listed)
        except (ValueError, RecursionError):
            return None
    if isinstance(listed, dict) and listed and all(isinstance(v, list) for v in listed.values()):
        if len({len(column) for column in listed.values()}) > 1:
            raise Unreadable("the lists of speakers and texts differ in length")
        return [dict(zip(listed, values, strict=True)) for values in zip(*listed.values(), strict=True)]
    return listed


def _pairs(pairs: Any) -> list[Row]:
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        return []
    return [
        {"role": role, "content": text}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
        if text and text != WEBUI_GREETING
    ]


def _webui(row: Row) -> list[Row] | None:
    messages = _pairs(row.get("internal", row.get("data")))
    if messages:
        for field in ("internal", "visible", "data", "data_visible", "metadata"):
            row.pop(field, None)
    return messages or None


def _exchange(row: Row) -> list[Row] | None:
    """Alpaca and its relatives."""
    for question, answers in EXCHANGE_FIELDS:
        if (asked := find_field(row, [question])) and (answered := find_field(row, answers)):
            said = [row.pop(asked), row.pop(find_field(row, ["input"]) or "input", "")]
            return [
                *_pairs(row.pop("history", None)),
                {"role": "user", "content": "\n\n".join(_text(part) for part in said if part)},
                {"role": "assistant", "content": row.pop(answered)},
            ]
    return None


def _pippa_card(row: Row) -> str:
    row.pop("bot_greeting", None)  # it is also the first message
    about, examples = (_text(row.pop(field, "")) for field in ("bot_description", "bot_definitions"))
    return Card(name=str(row["bot_name"]), description=about, mes_example=examples).system_message()


def _message(saved: Any) -> Row:
    if not isinstance(saved, dict):
        raise Unreadable("a message is not an object")
    if "is_human" in saved:
        speaker = "user" if saved["is_human"] else "assistant"
    else:
        speaker = str(saved.get("role") or saved.get("from") or saved.get("speaker") or "")
    if (role := ROLES.get(speaker.strip().lower())) is None:
        raise Unreadable(f'a message is from "{speaker[:40]}", which is not user, assistant, system or tool')
    field = next((key for key in ("content", "value", "text", "message") if key in saved), None)
    if field is None and "tool_calls" not in saved:
        raise Unreadable(f"a message has no content, only {', '.join(saved)}")
    text = _text(saved.get(field))
    message: Row = {"role": role, "content": strip_reasoning(text) if role == "assistant" else text}
    if saved.get("weight") == 0:
        message["train"] = False
    return message | {tag: saved[tag] for tag in MESSAGE_TAGS if saved.get(tag) is not None}


def _text(content: Any) -> str:
    """Content as text. Of a list of parts, pictures and reasoning are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        if "type" not in content and "text" not in content:
            raise Unreadable("a message's content is an object, not text")
        is_text = str(content.get("type", "text")).endswith("text")
        return _text(content.get("text", content.get("value"))) if is_text else ""
    return "" if content is None else str(content)
