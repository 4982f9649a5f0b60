"""HTML, entities, BBCode and Markdown's links, as plain text."""

import html
import re
from collections.abc import Iterator
from typing import Any

BLOCKS = "p|div|h1|h2|h3|h4|h5|h6|blockquote|pre|section|article|main|center|ul|ol|dl|table|body"
LINES = "li|tr|dt|dd"
NO_STORY = "head|title|script|style|noscript|nav|footer|aside|button|select|textarea|iframe|svg"
INLINE = (
    "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|tt|code|cite|q|del|ins|strike|mark|abbr|time|img|br"
    "|hr|wbr|td|th|tbody|thead|html|meta|link|header|form|input|label|option|figure|figcaption|o:p"
)
# Stories put thoughts and telepathy in angle brackets. <I can hear you> is no tag: it sets no attribute.
TAG = re.compile(
    rf"<(?:/?(?:{BLOCKS}|{LINES}|{NO_STORY}|{INLINE})(?:\s[^<>=]*+=[^<>]*+|\s*+/?)"
    r"|!doctype[^<>]*+|\?xml[^<>]*+|!--[^<>]*?--)>",
    re.IGNORECASE,
)
SURE_TAG = re.compile(r"</|<(?:p|br|hr|img|div|html|!)\b", re.IGNORECASE)
LONE_BRACKET = re.compile(rf"({TAG.pattern}|<!--)|<", re.IGNORECASE)
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});")
BBCODE_NAMES = "b|i|u|s|url|quote|color|size|font|center|left|right|indent|spoiler|email"
BBCODE_END = re.compile(rf"\[/(?:{BBCODE_NAMES}|img)\]", re.IGNORECASE)
BBCODE = re.compile(rf"\[img\][^\[]*+\[/img\]|\[/?(?:{BBCODE_NAMES})(?:=[^\[\]\n]*+)?\]", re.IGNORECASE)
LINK = re.compile(r"(!)?\[([^\[\]\n]*+)\]\((?:https?://|/r/)[^()\s]*+\)")
SCENE_BREAK = "* * *"
PARAGRAPH, LINE, BREAK, SPACE = "\ue000", "\ue001", "\ue002", "\ue003"  # until white space is settled
AROUND = dict.fromkeys(BLOCKS.split("|"), PARAGRAPH) | dict.fromkeys(LINES.split("|"), LINE)
GAP = re.compile(rf"(?<!\s)\s*+[{PARAGRAPH}{LINE}{BREAK}][\s{PARAGRAPH}{LINE}{BREAK}]*+")


def without_markup(text: str) -> str:
    for _ in range(2):  # feeds escape their markup, and some escape it twice
        before = text
        if "<" in text and any(SURE_TAG.match(tag[0]) for tag in TAG.finditer(text)):
            text = _rendered(text)
        elif "&" in text and ENTITY.search(text):
            text = _plain_spaces(ENTITY.sub(lambda entity: _character(entity[0]), text))
        if text == before:
            break
    if "[" not in text:
        return text
    text = BBCODE.sub("", text) if BBCODE_END.search(text) else text
    return LINK.sub(lambda link: "" if link[1] else link[2], text) if "](" in text else text


def _character(entity: str) -> str:
    """A word such as &nothing; is no entity, though `unescape` reads its start as one."""
    return entity if len(character := html.unescape(entity)) > 2 else character


def _plain_spaces(text: str) -> str:
    """Editors write a no-break or zero-width space to hold an empty paragraph open."""
    return re.sub(r"\n(?: *+\n){2,}", "\n\n", text.replace("\xa0", " ").replace("\u200b", ""))


def _rendered(text: str) -> str:
    from lxml import etree

    source = LONE_BRACKET.sub(lambda found: found[1] or "&lt;", text).encode(errors="replace")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    whole_page = re.search(rb"<(?:html|body)\b", source, re.IGNORECASE)
    root = etree.fromstring(source if whole_page else b"<div>" + source, parser)
    if root is None:
        return ""
    etree.strip_elements(root, *NO_STORY.split("|"), with_tail=False)
    articles = root.findall(".//article") or root.findall(".//main")
    marked = "".join(_pieces(articles[0] if len(articles) == 1 else root))
    return _plain_spaces(GAP.sub(_gap, marked)).strip().replace(SPACE, " ")


def _pieces(root: Any) -> Iterator[str]:
    from lxml import etree

    within = {"p": 0, "pre": 0}
    for event, element in etree.iterwalk(root, events=("start", "end")):
        tag, opens = element.tag, event == "start"
        if tag in within:
            within[tag] += 1 if opens else -1
        if tag in AROUND:
            yield AROUND[tag]
        elif opens:
            yield {"br": BREAK, "hr": PARAGRAPH + SCENE_BREAK + PARAGRAPH, "td": " "}.get(tag, "")
        text = (element.text if opens else element is not root and element.tail) or ""
        if within["pre"]:
            text = text.replace(" ", SPACE)
        elif within["p"] and ("\n" in text or "  " in text):
            # Elsewhere a line's end may be meant, as in plain text with a few tags. So may a blank line.
            text = re.sub(r"[ \t\n]+", lambda gap: PARAGRAPH if gap[0].count("\n") > 1 else " ", text)
        yield text


def _gap(found: re.Match[str]) -> str:
    is_wide = PARAGRAPH in found[0] or found[0].count(BREAK) > 1 or "\n\n" in found[0]
    return "\n\n" if is_wide else "\n"
