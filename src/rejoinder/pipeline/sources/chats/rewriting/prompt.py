"""What the rewriter is sent: the conversation up to the site, and an instruction."""

import re

from rejoinder.errors import RejoinderError, choices
from rejoinder.models.model import estimate_tokens
from rejoinder.pipeline.sources.chats.rewriting.site import Site
from rejoinder.rows.conversation import alternating, trimmed
from rejoinder.rows.records import Message

TEMPLATE = """\
[Reply in character, in the same language and format as before. Move the scene forward with something \
new, and reuse no distinctive phrase from your earlier replies.{beats} Write about {length}.{feedback}]

{message}"""

PLACEHOLDERS = ("words", "length", "beats", "feedback", "message", "replaced")
PLACEHOLDER = re.compile(r"(?<!\{)\{(\w+)\}(?!\})")  # {{char}} is a card's, and not ours
BEATS = {True: " Put actions between asterisks.", False: " Use no asterisks.", None: ""}


def check_template(template: str) -> str:
    for name in PLACEHOLDER.findall(template):
        if name not in PLACEHOLDERS:
            raise RejoinderError(f"The prompt has no placeholder {{{name}}}. {choices(name, PLACEHOLDERS)}")
    if not template.strip():
        raise RejoinderError("The prompt is empty. Write the instruction in it, or leave out --prompt.")
    return template if "{message}" in template else f"{template.strip()}\n\n{{message}}"


def wording(template: str, site: Site, beats: bool | None, feedback: list[str], message: str) -> str:
    """The last user message as it is sent. Nothing that is filled in is searched for placeholders again."""
    values = {
        "words": str(site.words),
        "length": site.length(site.words),
        "beats": BEATS[beats],
        "feedback": "".join(f" {sentence}" for sentence in feedback),
        "message": message,
        "replaced": site.replaced["content"],
    }
    return PLACEHOLDER.sub(lambda name: values[name[1]], template)


def context(site: Site, tokens: int) -> list[Message]:
    """The history as an export will have it, which ends with the user, and within about so many tokens."""
    return _shortened(alternating([*site.history, site.replaced])[:-1], tokens)


def halved(messages: list[Message]) -> list[Message]:
    return _shortened(messages, _size(messages) // 2)


def _shortened(messages: list[Message], tokens: int) -> list[Message]:
    """The card and the last message stay whatever their size: the server may yet have room for them."""
    card = [message for message in messages[:1] if message["role"] == "system"]
    return trimmed(messages, tokens, _size) or [*card, messages[-1]]


def _size(messages: list[Message]) -> int:
    return sum(estimate_tokens(message["content"]) for message in messages)
