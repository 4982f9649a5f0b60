"""Chats that were saved as one text: rendered by a model's template, or typed under labels."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache

from rejoinder.formats.chats.chat_fields import ROLES
from rejoinder.rows.records import Json

# What opens a turn in each template. The first group that matches says whose it is.
TEMPLATES = {
    "ChatML": r"<\|im_start\|>\s?(\w+)(?:<\|im_sep\|>)?",
    "Llama 3": r"<\|start_header_id\|>(\w+)<\|end_header_id\|>",
    "Gemma": r"(?:<start_of_turn>|<\|turn>)(\w+)",
    "gpt-oss": r"<\|start\|>(\w+)(?:<\|message\|>|(?=<\|channel\|>))",
    "Granite": r"<\|start_of_role\|>(\w+)<\|end_of_role\|>",
    "Command R": r"<\|(SYSTEM|USER|CHATBOT)_TOKEN\|>",
    "Zephyr, Phi, GLM, DeepSeek": r"<[|｜]((?i:system|user|prompter|assistant|model))[|｜]>",
    "Llama 2, Mistral": r"(?:\[INST\]\s*)?(<<SYS>>)|(<</SYS>>|\[/?INST\]|\[SYSTEM_PROMPT\])",
    "KoboldAI": r"\{\{\[(SYSTEM|INPUT|OUTPUT)\]\}\}",
}
MARKERS = {
    **ROLES,
    **dict.fromkeys(["<<sys>>", "[system_prompt]"], "system"),
    **dict.fromkeys(["<</sys>>", "[inst]", "input", "instruction", "问", "用户"], "user"),
    **dict.fromkeys(["[/inst]", "output", "response", "答", "助手"], "assistant"),
}
# What closes a turn, or opens or closes the whole text.
EDGE = re.compile(
    r"</?s>|<[be]os>|<end_of_turn>|<turn\|>|\[/SYSTEM_PROMPT\]|\[gMASK\]|<sop>|\{\{\[\w+_END\]\}\}"
    r"|<[|｜](?:im_end|eo[tm]_id|end|return|(?:start|end)oftext|(?:begin|end)[_▁]of[_▁](?:text|sentence)"
    r"|(?:START|END)_OF_TURN_TOKEN)[|｜]>|<BOS_TOKEN>|\[Round \d+\]"
)
_SIDES = "user|human|assistant|gpt|chatgpt|bot|ai|model|system|问|答|用户|助手"
# Labels, from the surest to the least sure. Guanaco and Vicuna set theirs in mid-line.
LABELS = (
    r"### ?(Human|User|Assistant|System):",
    r"(?m)^### (System|Instruction|Input|Response):?[ \t\r]*$|^### (System|Instruction|Input|Response):",
    r"(?<![^\s>])(USER|ASSISTANT|SYSTEM):",
    rf"(?mi)^[ \t]*+[*<\[]{{0,2}}({_SIDES})[*>\]]{{0,2}}[:：](?:\*\*(?=\s))?|^#{{1,3}} ({_SIDES})[ \t\r]*$",
)
NAME_LABEL = re.compile(r"(?m)^([^\W\d_][\w .'’-]{0,30})[:：]")
END_OF_UTTERANCE = "__eou__"  # DailyDialog's
WIDE_GAP = r"(?i)(?<!\s)[ \t]*+\n(?:(?:[ \t]*+\n){2,}+|\s*+[-=*_#]{3,}+[ \t]*+\n\s*+)"
CHAT_BREAK = rf"{WIDE_GAP}(?=\W{{0,4}}(?:user|human)\b)|\n(?=system:|<\|im_start\|>system)"
SPACED_REPLY = rf"{WIDE_GAP}\W{{0,4}}(?:assistant|gpt|bot|ai)\b"

_compiled = cache(re.compile)  # most runs need none of them


def templated(text: str) -> list[Json]:
    """The messages of a text that opens with a template's own tokens. Otherwise none."""
    if not text.lstrip().startswith(("<", "[", "{{")):
        return []
    splits = (_split(text, _compiled(marker), bool(EDGE.match(text))) for marker in TEMPLATES.values())
    return next(filter(None, splits), [])


def transcript(text: str, preamble: bool = False) -> list[Json]:
    """The messages of a text with both sides in it, in any template or under any usual labels.

    With `preamble`, what stands before the first label is the system message. Without, there must be none.
    """
    if END_OF_UTTERANCE in text:
        return [{"content": said.strip()} for said in text.split(END_OF_UTTERANCE) if said.strip()]
    # DeepSeek's template puts the system message straight after the token that opens the text.
    preamble = preamble or bool(EDGE.match(text))
    markers = (*TEMPLATES.values(), *LABELS)
    return next(filter(None, (_split(text, _compiled(marker), preamble) for marker in markers)), [])


def under_names(text: str, roles: Mapping[str, str] | None = None) -> list[Json]:
    """The messages of a text whose lines open with names: those given, or else two that recur."""
    if roles is None:
        names = [name for name, turns in Counter(NAME_LABEL.findall(text)).items() if turns > 1]
        if len(names) != 2 or not text.lstrip().startswith(tuple(names)):
            return []
    _, *pieces = re.split(rf"(?m)^({'|'.join(map(re.escape, roles or names))})[:：]", text.lstrip())
    return [
        {"role": (roles or {}).get(name), "name": name, "content": said.strip()}
        for name, said in zip(pieces[::2], pieces[1::2], strict=True)
        if said.strip()
    ]


def chats_in(text: str) -> list[str]:
    """A file's chats: a line each for DailyDialog, and otherwise set apart more than their turns are."""
    if END_OF_UTTERANCE in text:
        return [line for line in text.splitlines() if line.strip()]
    is_one = re.search(SPACED_REPLY, text)
    return [text] if is_one else [chat for chat in re.split(CHAT_BREAK, text) if chat.strip()]


def _split(text: str, marker: re.Pattern[str], preamble: bool = False) -> list[Json]:
    """A last turn that is opened and left empty, as in a prompt, is kept for the reply to fill."""
    marks = list(marker.finditer(text))
    roles = [MARKERS.get(mark[mark.lastindex or 0].lower()) for mark in marks]
    if "assistant" not in roles or "user" not in roles or None in roles:
        return []
    starts = [0, *(mark.end() for mark in marks)]
    ends = [*(mark.start() for mark in marks), len(text)]
    said = [EDGE.sub("", text[start:end]).strip() for start, end in zip(starts, ends, strict=True)]
    if said[0] and not preamble:
        return []
    messages: list[Json] = []
    for place, (role, content) in enumerate(zip(["system", *roles], said, strict=True)):
        if content and messages and messages[-1]["role"] == role:
            # gpt-oss opens the assistant's turn again for each channel.
            messages[-1]["content"] += f"\n\n{content}"
        elif content or (place == len(marks) and role == "assistant"):
            messages.append({"role": role, "content": content})
    return messages
