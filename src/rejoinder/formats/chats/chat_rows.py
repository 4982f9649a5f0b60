"""A row in any chat layout, as a conversation."""

from collections.abc import Iterable
from typing import Any

from rejoinder.formats.cards import Card, fill_names
from rejoinder.formats.chats.apps import exports_like
from rejoinder.formats.chats.branches import best_path
from rejoinder.formats.chats.chat_fields import (
    ANSWER_FIELDS,
    LIST_FIELDS,
    QUESTION_FIELDS,
    REPLY_FIELDS,
    is_message,
    role_of,
    speaker_of,
)
from rejoinder.formats.chats.chat_messages import SIDES, as_messages, name_the_voices, plain_text
from rejoinder.formats.chats.printed_lists import parsed
from rejoinder.formats.chats.rendered import templated, transcript, under_names
from rejoinder.formats.documents import CONTENT_FIELDS, fields_named, find_field
from rejoinder.formats.limits import NothingSaid, Omissions, Unreadable
from rejoinder.rows.records import Json

WEBUI_GREETING = "<|BEGIN-VISIBLE-CHAT|>"
SIGNS = (*LIST_FIELDS, *REPLY_FIELDS, *QUESTION_FIELDS, "thread", "transcript")
SYSTEM_FIELDS = ("system", "system_prompt", "system_instruction")
TRANSCRIPT_FIELDS = ("chosen", *LIST_FIELDS, *CONTENT_FIELDS, "transcript")


def as_conversation(saved: Json, omitted: Omissions, expected: bool = True) -> Json | None:
    """The row with `messages` and its other fields, or None if it is in no chat layout.

    Unless a chat is `expected`, a row that may as well be a story is left to be one.
    """
    row = next(filter(None, (app.read(saved, omitted) for app in exports_like(saved))), None)
    if not row and (fields_named(saved, SIGNS) or _may_hold_a_transcript(saved, expected)):
        row = _by_fields(dict(saved), omitted, expected)
    if row:
        name_the_voices(row["messages"])
        _fill_macros(row["messages"], row)
    return row


def _may_hold_a_transcript(row: Json, expected: bool) -> bool:
    """This spares a story the search through every layout."""
    return expected or any(
        str(row[field]).startswith(("<", "[", "{{")) for field in fields_named(row, CONTENT_FIELDS)
    )


def _by_fields(row: Json, omitted: Omissions, expected: bool) -> Json | None:
    """Each layout takes out of the row the fields that it reads."""
    system = _pippa_card(row) if "bot_name" in row else None
    strings = expected or not find_field(row, CONTENT_FIELDS)
    found = (
        _tree(row, omitted)
        or _webui(row)
        or _listed(row, strings)
        or _exchange(row)
        or _in_text(row, expected)
    )
    if not found:
        if expected and row.get("messages") == []:
            raise NothingSaid("the chat has no messages")
        return None
    messages = as_messages(found, omitted)
    if expected and not any(message["content"] or "tool_calls" in message for message in messages):
        raise NothingSaid("the chat has no messages with words in them")
    if len(messages) == 2 and messages[0]["role"] == "user" and messages[0]["content"].endswith((":", ": ")):
        messages[:1] = as_messages(_chat_so_far(messages[0]["content"]) or messages[:1], omitted)
    if messages[0]["role"] != "system" and (field := find_field(row, SYSTEM_FIELDS)):
        system = row.pop(field)
    if system and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": plain_text(system)})
    if "non_preferred_output" in row:
        row["rejected"] = row.pop("non_preferred_output")
    row.pop("messages", None)
    return {"messages": messages, **row}


def _fill_macros(messages: list[Json], row: Json) -> None:
    """Front ends save {{char}} and its kind unfilled. A log is theirs if it names its character."""
    names = {message["role"]: message["name"] for message in reversed(messages) if "name" in message}
    if character := row.get("bot_name") or names.get("assistant") or row.get("character_name"):
        user = names.get("user") or row.get("user_name") or "User"
        for message in messages:
            if "{{" in message["content"] or "<" in message["content"]:
                own = message.get("name") if message["role"] == "assistant" else None
                message["content"] = fill_names(message["content"], str(own or character), str(user))


def _tree(row: Json, omitted: Omissions) -> list[Json] | None:
    """OpenAssistant: a prompt with its replies nested in it, or one thread of them."""
    if isinstance(prompt := row.get("prompt"), dict) and "role" in prompt and "text" in prompt:
        if "message_tree_id" in row:
            row.setdefault("id", row.pop("message_tree_id"))
        return best_path(row.pop("prompt"), omitted)
    return _take_list(row, ["thread"]) if "thread_id" in row else None


def _listed(row: Json, strings: bool) -> list[Any] | None:
    """A list of messages, and perhaps the reply apart."""
    history, reply = _take_list(row, LIST_FIELDS, strings), _take_list(row, REPLY_FIELDS)
    if reply and role_of(reply[0]) in ("user", "system") and history[:1] in ([], reply[:1]):
        return reply  # it repeats the history
    if reply and not history and find_field(row, QUESTION_FIELDS):
        history = _take_question(row)
    if history and not reply and (answered := find_field(row, ANSWER_FIELDS)) and row[answered]:
        if isinstance(history[-1], str):
            return [*history, plain_text(row.pop(answered))]
        if isinstance(history[-1], dict) and role_of(history[-1]) == "user":
            reply = [{"role": "assistant", "content": row.pop(answered)}]
    return [*map(_as_context, history), *reply] if reply else history


def _as_context(message: Any) -> Any:
    """Where the reply stands apart, it alone is to be learnt: the history may hold the loop that it mends."""
    is_reply = isinstance(message, dict) and role_of(message) == "assistant"
    return {"train": False} | message if is_reply else message


def _take_list(row: Json, names: Iterable[str], strings: bool = False) -> list[Any]:
    """Take out the first of these fields that holds messages, or with `strings`, bare turns."""
    for field in fields_named(row, names):
        listed = _unpack(row[field])
        if not isinstance(listed, list) or not listed:
            continue
        if (
            isinstance(listed[0], dict)
            and not _is_part(listed[0])
            and (field != "data" or role_of(listed[0]))
        ):
            del row[field]
            return listed
        if strings and not find_field({field: 1}, QUESTION_FIELDS) and (turns := _bare_turns(listed)):
            del row[field]
            return turns
    return []


def _bare_turns(listed: list[Any]) -> list[Any]:
    """Strings, which may open with their speakers' labels, or pairs of them."""
    if len(listed) < 2 or not all(isinstance(said, str) for said in listed):
        return _pairs(listed)
    text = "\n".join(said.strip() for said in listed)
    labelled = transcript(text) or under_names(text)
    return labelled if len(labelled) == len(listed) else listed


def _is_part(value: Json) -> bool:
    """A piece of one message's content, as in {"type": "text", "text": ...}."""
    return value.get("type") == "text" and not speaker_of(value)


def _unpack(listed: Any) -> Any:
    """Undo what is done to a list of messages: printed in a cell, wrapped, or made a list for each key."""
    if isinstance(listed, str):
        listed = parsed(listed)
    if not isinstance(listed, dict) or not listed:
        return listed
    if is_message(listed) and role_of(listed):
        return [listed]
    if isinstance(listed.get("messages"), list):
        return listed["messages"]
    if not all(isinstance(column, list) for column in listed.values()):
        return listed
    if len({len(column) for column in listed.values()}) > 1:
        raise Unreadable("the lists of speakers and texts differ in length")
    return [dict(zip(listed, values, strict=True)) for values in zip(*listed.values(), strict=True)]


def _pairs(pairs: Any) -> list[Json]:
    if not isinstance(pairs, list) or not all(isinstance(p, list) and len(p) == 2 for p in pairs):
        return []
    if all(role_of({"role": first}) for first, _ in pairs):
        return [{"role": role, "content": text} for role, text in pairs]
    return [
        {"role": role, "content": text}
        for pair in pairs
        for role, text in zip(SIDES, pair, strict=True)
        if text and text != WEBUI_GREETING
    ]


def _webui(row: Json) -> list[Json] | None:
    messages = _pairs(row.get("internal", row.get("data")))
    if messages:
        for field in ("internal", "visible", "data", "data_visible", "metadata"):
            row.pop(field, None)
    return messages


def _exchange(row: Json) -> list[Json] | None:
    """Alpaca and its relatives."""
    if not (find_field(row, QUESTION_FIELDS) and (answered := find_field(row, ANSWER_FIELDS))):
        return None
    history, asked = _take_history(row), _take_question(row)
    # The system message that a prompt opens with comes before the history.
    system = [asked.pop(0)] if asked[0]["role"] == "system" else []
    answer = row.pop(answered)
    if len(asked) > 1 and isinstance(answer, str):  # it goes on from a transcript
        answer = answer.strip().removeprefix("Assistant:").lstrip()
    return [*system, *history, *asked, {"role": "assistant", "content": answer}]


def _take_history(row: Json) -> list[Json]:
    saved = row.pop(find_field(row, ["history"]) or "", None)
    history = _unpack(saved)
    if isinstance(saved, str) and history is None:
        history = transcript(saved) or (
            saved if saved.strip().lower() not in ("", "nan", "none", "null") else []
        )
    if not history:
        return []
    if pairs := _pairs(history):
        return pairs
    if isinstance(history, list) and all(isinstance(said, dict) for said in history):
        return [turn for said in history for turn in _in_history(said)]
    if isinstance(history, list) and all(isinstance(said, str) for said in history):
        if (turns := _bare_turns(history)) and turns is not history:
            return turns
        # The last turn before a question is the assistant's.
        return [{"role": SIDES[(len(history) - n) % 2], "content": said} for n, said in enumerate(history)]
    raise Unreadable("its `history` is not pairs, turns, messages or a transcript")


def _in_history(said: Json) -> list[Json]:
    """A message, or a whole exchange such as {"user": ..., "assistant": ...}."""
    if len(said) == 2 and not is_message(said) and not role_of(said):
        return _pairs([list(said.values())])
    return [said]


def _take_question(row: Json) -> list[Json]:
    """One message, unless the question holds a transcript of the chat so far."""
    # Dolly calls an instruction's input its context. Beside a prompt, that name means other things.
    about = ("input", "context") if find_field(row, ["instruction"]) else ("input",)
    said = [plain_text(row.pop(find_field(row, names) or "", "")) for names in (QUESTION_FIELDS, about)]
    question = "\n\n".join(filter(None, said))
    if all(said) and transcript(said[1]) and (so_far := _chat_so_far(said[1])):
        return [{"role": "system", "content": said[0]}, *so_far]
    return _chat_so_far(question) or [{"role": "user", "content": question}]


def _chat_so_far(prompt: str) -> list[Json]:
    """A prompt that quotes a chat to ask about it neither opens with the chat nor waits for its next turn."""
    if not any(mark in prompt for mark in ":：<["):
        return []
    if (messages := transcript(prompt, preamble=True)) and not messages[-1]["content"]:
        return messages[:-1]
    return messages if messages and messages[-1].get("role") == "user" and transcript(prompt) else []


def _in_text(row: Json, expected: bool) -> list[Json] | None:
    """A whole chat in one field."""
    for field in fields_named(row, TRANSCRIPT_FIELDS):
        text = row[field]
        if not isinstance(text, str):
            continue
        surely = expected or field not in CONTENT_FIELDS
        if (
            messages := transcript(text, preamble=expected) or under_names(text)
            if surely
            else templated(text)
        ):
            del row[field]
            if field == "chosen" and isinstance(row.get("rejected"), str):
                _shorten_rejected(row, messages)
            return messages if messages[-1]["content"] else messages[:-1]
    return None


def _shorten_rejected(row: Json, chosen: list[Json]) -> None:
    """hh-rlhf saves the whole transcript again. It makes a pair only if just the last turn differs."""
    rejected = transcript(text := row.pop("rejected"), preamble=True)
    row |= {"rejected": rejected[-1:]} if rejected[:-1] == chosen[:-1] else {"original_rejected": text}


def _pippa_card(row: Json) -> str:
    row.pop("bot_greeting", None)  # it is also the first message
    about, examples = (plain_text(row.pop(field, "")) for field in ("bot_description", "bot_definitions"))
    return Card(name=str(row["bot_name"]), description=about, mes_example=examples).system_message()
