"""Take a model's reasoning out of its reply."""

import re

NAMES = "think|thinking|thought|reasoning|seed:think"
OPENING = rf"<(?:{NAMES})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
CLOSING = rf"</(?:{NAMES})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
TAG = re.compile(rf"{OPENING}|({CLOSING})", re.IGNORECASE)
AROUND_ANSWER = re.compile(r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>")
# Open WebUI folds these into the reply, before it or between its parts.
FOLDED = re.compile(
    r"""<details\s[^<>]*?\btype=["'](?:reasoning|tool_calls|code_interpreter)["'].*?(?:</details>\s*|\Z)""",
    re.DOTALL,
)
# gpt-oss speaks in channels, of which only the final one is for the user.
CHANNEL = re.compile(r"\s*(?:<\|start\|>)?(?:assistant)?<\|channel\|>")
FINAL = re.compile(r"<\|channel\|>final[^<]*<\|message\|>(.*?)(?:<\|(?:end|return)\|>|\Z)", re.DOTALL)
BARE_CHANNEL = re.compile(
    r"\s*(?:assistant)?(?:(?:analysis|commentary)(?=[A-Z]|.*assistantfinal)|(final)(?=[A-Z*\"“]))", re.DOTALL
)


def strip_reasoning(text: str) -> str:
    """The reply without its reasoning; a reply with none comes back unchanged."""
    if bare := BARE_CHANNEL.match(text):  # the server dropped the special tokens
        return (text[bare.end() :] if bare[1] else text.partition("assistantfinal")[2]).strip()
    if "<" not in text and "THINK]" not in text and "◁" not in text:
        return text
    if (final := FINAL.search(text)) and "`" not in text[: final.start()][-1:]:
        return final[1].strip()
    if CHANNEL.match(text):
        return ""
    if "<details" in text and (unfolded := FOLDED.sub("", text)) != text:
        text = unfolded.strip()
    return _after_blocks(text)


def _after_blocks(text: str) -> str:
    """What follows the leading blocks.

    The opening tag may be missing, since some templates supply it, and so may the closing one,
    when the reply was cut off. A tag that the reply merely mentions further on is left alone.
    """
    answer, inside = 0, False
    for tag in TAG.finditer(text):
        if tag[1] and (inside or (answer == 0 and text[tag.start() - 1 : tag.start()] != "`")):
            answer, inside = tag.end(), False
        elif not inside:
            if tag[1] or text[answer : tag.start()].strip():
                break
            inside = True
    if inside or not answer:
        return "" if inside else text
    reply, wrappers = AROUND_ANSWER.subn("", text[answer:])
    return reply.strip() if wrappers else reply.lstrip()
