"""Messages as they were saved, each given a role and plain text."""

from itertools import cycle
from typing import Any

from rejoinder.formats.chats.chat_fields import MESSAGE_TAGS, ROLES, TEXT_FIELDS, is_set, role_of, speaker_of
from rejoinder.formats.documents import find_field
from rejoinder.formats.limits import Omissions, Unreadable
from rejoinder.rows.records import Json
from rejoinder.text.reasoning import strip_reasoning

TEXT_PARTS = ("text", "input_text", "output_text")
SIDES = ("user", "assistant")


def as_messages(found: list[Any], omitted: Omissions) -> list[Json]:
    if not (messages := _plain(found)):
        found = [{"content": saved.strip()} if isinstance(saved, str) else saved for saved in found]
        if not all(isinstance(saved, dict) for saved in found):
            raise Unreadable("a message is not an object")
        messages = [_message(saved, *who) for saved, who in zip(found, _speakers(found), strict=True)]
    for message in messages:
        if (
            message["role"] == "assistant"
            and (reply := strip_reasoning(message["content"])) != message["content"]
        ):
            message["content"] = reply
            omitted["reasoning"] += 1
    return messages


def _plain(found: list[Any]) -> list[Json] | None:
    """A short cut for messages that hold a known role, their text and no more, as most do."""
    speaker, said = (
        ("from", "value") if type(found[0]) is dict and "from" in found[0] else ("role", "content")
    )
    try:
        messages = [
            {"role": ROLES[saved[speaker]], "content": saved[said]}
            for saved in found
            if len(saved) == 2 and type(saved[said]) is str
        ]
    except (KeyError, TypeError):
        return None
    return messages if len(messages) == len(found) else None


def _speakers(found: list[Json]) -> list[tuple[str, str]]:
    """Each message's role, and its speaker's name if that is all that was saved."""
    roles = list(map(role_of, found))
    names = ["" if role else speaker_of(saved) for saved, role in zip(found, roles, strict=True)]
    if not any(roles) and not any(names):
        return [(role, "") for role, _ in zip(cycle(SIDES), found, strict=False)]
    if not all(role or name for role, name in zip(roles, names, strict=True)):
        raise Unreadable("a message has no `role` or `from` to say whose it is")
    cast = _cast(list(dict.fromkeys(filter(None, names))), [side for side in SIDES if side not in roles])
    return [(role or cast[name], name) for role, name in zip(roles, names, strict=True)]


def _cast(names: list[str], free: list[str]) -> dict[str, str]:
    """Those who go by name take the side that is free. If both are, the first to speak is the user."""
    if not names:
        return {}
    if len(free) == 1:
        return dict.fromkeys(names, free[0])
    if not free or len(names) == 1:
        raise Unreadable(
            f'there is no telling whether "{names[0][:40]}" is the user or the assistant; '
            "say which in `role`, and put the name in `name`"
        )
    user = next((name for name in names if name.lower() in ("you", "me")), names[0])
    return {name: SIDES[name != user] for name in names}


def _message(saved: Json, role: str, name: str) -> Json:
    field = find_field(saved, TEXT_FIELDS)
    if field is None and "tool_calls" not in saved:
        raise Unreadable(f"a message has no content, only {', '.join(saved)}")
    message: Json = {"role": role, "content": plain_text(saved[field]) if field else ""}
    if name:
        message["name"] = name
    if saved.get("weight") in (0, "0", "0.0"):
        message["train"] = False
    message |= {tag: saved[tag] for tag in MESSAGE_TAGS if saved.get(tag) not in (None, "")}
    return message | {"train": is_set(message["train"])} if "train" in message else message


def plain_text(content: Any) -> str:
    """Content as text. Of a list of parts, pictures and reasoning are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(plain_text, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    if content.keys().isdisjoint(("type", "content_type", "text", "message", "parts")):
        raise Unreadable("a message's content is an object, not text")
    if content.get("type", "text") not in TEXT_PARTS or content.get("thought"):
        return ""
    return plain_text(next((content[k] for k in ("text", "value", "message", "parts") if k in content), ""))


def name_the_voices(messages: list[Json]) -> None:
    """Trainers ignore `name`, so where several characters reply, each reply opens with its speaker's."""
    replies = [m for m in messages if "name" in m and m["role"] == "assistant" and "start" not in m]
    if len({str(reply["name"]) for reply in replies}) > 1:
        for reply in replies:
            if reply["content"].strip() and not reply["content"].startswith(f"{reply['name']}:"):
                reply["content"] = f"{reply['name']}: {reply['content']}"
