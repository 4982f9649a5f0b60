"""What a chat repeats on purpose: status blocks, tables, code, and lines that the card demands."""

import re
from collections.abc import Iterable

from rejoinder.text.sentences import CLOSER, STOP

LAYOUT = re.compile(
    r"""
      ^[ \t]*```(?s:.*?)(?:```|\Z)                                  # fenced
    | <(details|status|stats|table)\b(?s:.*?)(?:</\1>|\Z)           # folded away
    | ^[ \t]*\|.*                                                   # a table's row
    | ^[ \t*_`>]*[\[【][^\]】\n:：]*[:：][^\]】\n]*[\]】][ \t*_`\r]*$    # [Day: 3, Place: the mill]
    """,
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
LAYOUT_HINT = re.compile(r"[`<|\[【]")
LABEL = r"[^\w\n]{0,8}\w[\w'’/-]{0,23}(?: [\w'’/&-]{1,24}){0,2}[*_\]】 ]{0,4}[:：]"
LABELLED_LINES = re.compile(rf"^(?:{LABEL}.*(?:\n(?:\r?\n)?|\Z))+", re.MULTILINE)
USERS_LINE = re.compile(r"\W{0,3}(?:user|human)\W{0,4}: ?\S+ \S+ ", re.IGNORECASE)
PROSE = re.compile(rf"""\w{STOP}{CLOSER}{{0,3}}(?:\s|$)|[。！？「“"]|\w\*\s{{0,2}}$|:\s{{0,2}}$""")

STANDING_ORDER = re.compile(r"\b(?:always|every|each|catchphrase)\b|必ず|毎回|口癖", re.IGNORECASE)
QUOTED = re.compile(
    r'"([^"\n]{8,300})"|“([^“”\n]{8,300})”|「([^「」\n]{4,150})」|(?<!\w)\'([^\n]{8,300}?)\'(?!\w)'
)
ASKS_AGAIN = re.compile(
    r"(?<!n['’]t )(?<!not )(?<!never )(?<!you can )"
    r"\b(?:(?:can|could|would|will) you (?:please )?repeat|please repeat|(?<!you )repeat (?:that|it|after)\b"
    r"|say (?:that|it) (?:again|once more)|(?:read|say) (?:that|it) back)|もう一度(?:言|教え)",
    re.IGNORECASE,
)


def demanded_phrases(card: str) -> list[re.Pattern[str]]:
    """What a card quotes in a standing order, as in: End every reply with "Your move, traveller"."""
    orders = [line for line in card.splitlines() if STANDING_ORDER.search(QUOTED.sub("", line))]
    phrases = ["".join(quoted).strip(" .,!?") for order in orders for quoted in QUOTED.findall(order)]
    return [re.compile(re.escape(phrase), re.IGNORECASE) for phrase in phrases if phrase]


def without_fixtures(text: str, ignored: Iterable[re.Pattern[str]] = ()) -> str:
    """The text with everything that is there by design blanked out, so that offsets still hold."""
    for pattern in ignored:
        text = pattern.sub(_blank, text)
    if LAYOUT_HINT.search(text):
        text = LAYOUT.sub(_blank, text)
    if ":" in text or "：" in text:
        text = LABELLED_LINES.sub(_blank_if_fields, text)
    return text


def _blank(match: re.Match[str]) -> str:
    return "\n" * len(match[0])


def _blank_if_fields(block: re.Match[str]) -> str:
    """A field is like "Mood: wary". "Mara: Sit down." is speech, as is one line that is the whole turn."""
    lines = [line for line in block[0].splitlines() if line.strip()]
    if len(lines) == 1 and len(block[0]) == len(block.string):
        return block[0]
    fields = sum(not (PROSE.search(line) or USERS_LINE.match(line)) for line in lines)
    return _blank(block) if 2 * fields >= len(lines) else block[0]
