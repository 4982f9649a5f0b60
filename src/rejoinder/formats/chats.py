"""Chat logs in the layouts that users bring, as conversations."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from rejoinder.formats.cards import Card, fill_names
from rejoinder.formats.documents import bare_name, find_field, value_of
from rejoinder.formats.limits import Unreadable
from rejoinder.rows.records import Json
from rejoinder.text.reasoning import strip_reasoning

LIST_FIELDS = ("messages", "conversations", "conversation", "chat", "dialogue", "turns", "prompt", "input")
CHAT_FIELDS = (*LIST_FIELDS, "instruction", "question")
REPLY_FIELDS = ("completion", "chosen")
# In rows that hold one exchange: what was asked and what was answered.
QUESTION_FIELDS = ("instruction", "prompt", "question", "input")
ANSWER_FIELDS = (*REPLY_FIELDS, "output", "response", "answer")
SPEAKER_FIELDS = ("role", "from", "speaker")
TEXT_FIELDS = ("content", "value", "text", "message", "parts")
MESSAGE_PAIRS = (("role", "content"), ("from", "value"), ("is_user", "mes"))
ROLES = {
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["assistant", "gpt", "bot", "model", "ai", "chatgpt", "char", "character"], "assistant"),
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
TEXT_PARTS = ("text", "input_text", "output_text")
WEBUI_GREETING = "<|BEGIN-VISIBLE-CHAT|>"


def as_conversation(saved: Json) -> Json | None:
    """The row with `messages` and its other fields, or None if it is in no chat layout."""
    row = dict(saved)  # each layout takes out the fields that it reads
    system = _pippa_card(row) if "bot_name" in row else None
    found = _listed(row) or _webui(row) or _exchange(row)
    if found is None:
        return None
    messages = _messages(found)
    if messages[0]["role"] != "system" and (field := find_field(row, ("system", "system_prompt"))):
        system = row.pop(field)
    if system and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": _text(system)})
    _fill_macros(messages, row)
    return {"messages": messages, **{key: value for key, value in row.items() if key != "messages"}}


def _fill_macros(messages: list[Json], row: Json) -> None:
    """Front ends save {{char}} and its kind unfilled. A log is theirs if it names its character."""
    names = {message["role"]: message["name"] for message in reversed(messages) if "name" in message}
    if character := row.get("bot_name") or names.get("assistant") or row.get("character_name"):
        user = names.get("user") or row.get("user_name") or "User"
        for message in messages:
            own = message.get("name") if message["role"] == "assistant" else None
            message["content"] = fill_names(message["content"], str(own or character), str(user))


def is_message(value: Any) -> bool:
    """Whether this is one message, as in a file that holds a single chat."""
    return isinstance(value, dict) and _names_a_message(tuple(value))


@lru_cache(1024)  # this is asked of every row
def _names_a_message(fields: tuple[str, ...]) -> bool:
    return any(set(map(bare_name, fields)) >= set(map(bare_name, pair)) for pair in MESSAGE_PAIRS)


def is_set(flag: Any) -> bool:
    """A table saves a flag as text."""
    return bool(flag) and str(flag).strip().lower() not in ("false", "no", "0", "0.0")


def role_of(message: Json) -> str | None:
    return ROLES.get(_speaker(message).lower())


def _speaker(message: Json) -> str:
    if "is_human" in message:
        return "user" if is_set(message["is_human"]) else "assistant"
    return str(value_of(message, SPEAKER_FIELDS) or "").strip()


def _listed(row: Json) -> list[Any] | None:
    """OpenAI, ShareGPT, PIPPA and TRL: a list of messages, and perhaps the reply apart."""
    history, reply = _take_list(row, LIST_FIELDS), _take_list(row, REPLY_FIELDS)
    if reply and role_of(reply[0]) in ("user", "system") and history[:1] in ([], reply[:1]):
        return reply  # it repeats the history
    if reply and not history and find_field(row, QUESTION_FIELDS):
        history = [_take_question(row)]
    unanswered = history and not reply and isinstance(history[-1], dict) and role_of(history[-1]) == "user"
    if unanswered and (answered := find_field(row, ANSWER_FIELDS)) and row[answered]:
        reply = [{"role": "assistant", "content": row.pop(answered)}]
    return [*(map(_as_context, history) if reply else history), *reply] or None


def _as_context(message: Any) -> Any:
    """Where the reply stands apart, it alone is to be learnt: the history may hold the loop that it mends."""
    is_reply = isinstance(message, dict) and role_of(message) == "assistant"
    return {"train": False} | message if is_reply else message


def _take_list(row: Json, names: Iterable[str]) -> list[Any]:
    """Take out the first of these fields that holds messages."""
    for field in filter(None, (find_field(row, [name]) for name in names)):
        listed = [row[field]] if _is_one_message(row[field]) else _unpack(row[field])
        if isinstance(listed, list) and listed and isinstance(listed[0], dict) and not _is_part(listed[0]):
            del row[field]
            return listed
    return []


def _is_one_message(value: Any) -> bool:
    return is_message(value) and role_of(value) is not None


def _is_part(value: Json) -> bool:
    """A piece of one message's content, as in {"type": "text", "text": ...}."""
    return value.get("type") == "text" and not _speaker(value)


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


def _pairs(pairs: Any) -> list[Json]:
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        return []
    return [
        {"role": role, "content": text}
        for pair in pairs
        for role, text in zip(("user", "assistant"), pair, strict=True)
        if text and text != WEBUI_GREETING
    ]


def _webui(row: Json) -> list[Json] | None:
    messages = _pairs(row.get("internal", row.get("data")))
    if messages:
        for field in ("internal", "visible", "data", "data_visible", "metadata"):
            row.pop(field, None)
    return messages or None


def _exchange(row: Json) -> list[Json] | None:
    """Alpaca and its relatives."""
    if not (find_field(row, QUESTION_FIELDS) and (answered := find_field(row, ANSWER_FIELDS))):
        return None
    history = _take_list(row, ["history"]) or _pairs(_unpack(row.pop("history", None)))
    return [*history, _take_question(row), {"role": "assistant", "content": row.pop(answered)}]


def _take_question(row: Json) -> Json:
    # Dolly calls an instruction's input its context. Beside a prompt, that name means other things.
    about = ("input", "context") if find_field(row, ["instruction"]) else ("input",)
    said = [row.pop(find_field(row, names) or "", "") for names in (QUESTION_FIELDS, about)]
    return {"role": "user", "content": "\n\n".join(_text(part) for part in said if part)}


def _pippa_card(row: Json) -> str:
    row.pop("bot_greeting", None)  # it is also the first message
    about, examples = (_text(row.pop(field, "")) for field in ("bot_description", "bot_definitions"))
    return Card(name=str(row["bot_name"]), description=about, mes_example=examples).system_message()


def _messages(found: list[Any]) -> list[Json]:
    """One who goes by name is whichever of user and assistant the other is not. Two could be either."""
    if not all(isinstance(saved, dict) for saved in found):
        raise Unreadable("a message is not an object")
    roles = [role_of(saved) for saved in found]
    names = sorted({_speaker(saved) for saved, role in zip(found, roles, strict=True) if role is None})
    free = {"user", "assistant"}.difference(roles)
    if not names:
        return [_message(saved, str(role)) for saved, role in zip(found, roles, strict=True)]
    if not names[0]:
        raise Unreadable("a message has no `role` or `from` to say whose it is")
    if len(names) > 1 or len(free) != 1:
        raise Unreadable(
            f'there is no telling whether "{names[0][:40]}" is the user or the assistant; '
            "say which in `role`, and put the name in `name`"
        )
    (other,) = free
    return [
        _message(saved, role) if role else _message({"name": names[0]} | saved, other)
        for saved, role in zip(found, roles, strict=True)
    ]


def _message(saved: Json, role: str) -> Json:
    field = find_field(saved, TEXT_FIELDS)
    if field is None and "tool_calls" not in saved:
        raise Unreadable(f"a message has no content, only {', '.join(saved)}")
    text = _text(saved[field]) if field else ""
    message: Json = {"role": role, "content": strip_reasoning(text) if role == "assistant" else text}
    if saved.get("weight") in (0, "0", "0.0"):
        message["train"] = False
    message |= {tag: saved[tag] for tag in MESSAGE_TAGS if saved.get(tag) not in (None, "")}
    return message | {"train": is_set(message["train"])} if "train" in message else message


def _text(content: Any) -> str:
    """Content as text. Of a list of parts, pictures and reasoning are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        if "type" not in content and "text" not in content:
            raise Unreadable("a message's content is an object, not text")
        is_text = content.get("type", "text") in TEXT_PARTS and not content.get("thought")
        return _text(content.get("text", content.get("value"))) if is_text else ""
    return "" if content is None else str(content)
