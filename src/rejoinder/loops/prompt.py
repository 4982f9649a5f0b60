"""What the rewriter is sent: the conversation up to the site, and an instruction."""

import re
from itertools import groupby

from rejoinder.errors import RejoinderError, choices
from rejoinder.loops.site import Site
from rejoinder.models.model import estimate_tokens
from rejoinder.records import Message

TEMPLATE = """\
[Reply in character, in the same language and format as before. Move the scene forward with something \
new, and reuse no distinctive phrase from your earlier replies.{beats} Write about {length}.{feedback}]

{message}"""

PLACEHOLDERS = ("words", "length", "beats", "feedback", "message", "replaced")
PLACEHOLDER = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")  # {{char}} is a card's, and not ours
BEATS = {True: " Put actions between asterisks.", False: " Use no asterisks.", None: ""}
NOTHING_SAID = "(Go on.)"


def check_template(template: str) -> str:
    for name in PLACEHOLDER.findall(template):
        if name not in PLACEHOLDERS:
            raise RejoinderError(f"The prompt has no placeholder {{{name}}}. {choices(name, PLACEHOLDERS)}")
    if not template.strip():
        raise RejoinderError("The prompt is empty. Write the instruction in it, or leave out --prompt.")
    return template if "{message}" in template else f"{template.strip()}\n\n{{message}}"


def wording(template: str, site: Site, beats: bool | None, objections: list[str], message: str) -> str:
    """The last user message as it is sent. Nothing that is filled in is searched for placeholders again."""
    values = {
        "words": str(site.words),
        "length": site.length(site.words),
        "beats": BEATS[beats],
        "feedback": " ".join([" Your last draft was rejected.", *objections]) if objections else "",
        "message": message,
        "replaced": site.replaced["content"],
    }
    return PLACEHOLDER.sub(lambda name: values[name[1]], template)


def alternating(history: list[Message]) -> list[Message]:
    """The history in the order that every chat template takes: the card, then user first and user last."""
    card = "\n\n".join(message["content"] for message in history if message["role"] == "system")
    spoken = [message for message in history if message["role"] != "system" and message["content"].strip()]
    turns = [
        _message("assistant" if replies else "user", "\n\n".join(message["content"] for message in run))
        for replies, run in groupby(spoken, lambda message: message["role"] == "assistant")
    ]
    if turns and turns[0]["role"] != "user":
        turns.insert(0, _message("user", NOTHING_SAID))
    if not turns or turns[-1]["role"] != "user":
        turns.append(_message("user", NOTHING_SAID))
    return [_message("system", card), *turns] if card else turns


def shortened(messages: list[Message], tokens: int) -> list[Message]:
    """Without as many of the oldest exchanges as it takes to fit. The card and the last message stay."""
    first = start = int(messages[0]["role"] == "system")
    excess = _size(messages) - tokens
    while excess > 0 and start < len(messages) - 1:
        excess -= _size(messages[start : start + 2])
        start += 2
    return messages[:first] + messages[start:]


def halved(messages: list[Message]) -> list[Message]:
    return shortened(messages, _size(messages) // 2)


def _size(messages: list[Message]) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)


def _message(role: str, content: str) -> Message:
    return {"role": role, "content": content}
