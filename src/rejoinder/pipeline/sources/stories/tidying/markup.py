"""HTML, entities, BBCode and Markdown's links, as plain text."""

import html
import re
from collections.abc import Iterator
from typing import Any

BLOCKS = "p|div|h1|h2|h3|h4|h5|h6|blockquote|pre|section|article|main|center|ul|ol|dl|table|body"
LINES = "li|tr|dt|dd"
NO_STORY = "head|title|script|style|noscript|nav|button|select|textarea|iframe|svg"
MARGINS = "footer|aside"  # of a page, but also a letter's signature or a note within the story
INLINE = (
    "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|tt|code|cite|q|del|ins|strike|mark|abbr|time|img|br"
    "|hr|wbr|td|th|tbody|thead|html|meta|link|header|form|input|label|option|figure|figcaption|o:p"
)
# Stories put thoughts and telepathy in angle brackets. <I can hear you> is no tag: it sets no attribute.
# Nor is the middle of "a<b and c=d, so e>f".
TAG = re.compile(
    rf"<(?:/?(?:{BLOCKS}|{LINES}|{NO_STORY}|{MARGINS}|{INLINE})"
    r"(?:\s++(?:noshade|nowrap|async|defer|hidden|checked|selected|disabled|itemscope)\b)*+"
    r"(?:\s++[\w:-]++\s*+=[^<>]*+|\s*+/?)"
    r"|!doctype[^<>]*+|\?xml[^<>]*+|!--[^<>]*?--)>",
    re.IGNORECASE,
)
SURE_TAG = re.compile(r"</|<!|<(?:p|br|hr|img|div|html)\b", re.IGNORECASE)
MENTION = re.compile(r"(?<=[a-z] )</?(?!br)\w+>(?= [a-z])")  # as in "he forgot the <div> tag"
# The parser would take all that follows one of these, if nothing closes it.
SWALLOWS = re.compile(rf"<(?:(?!head)({NO_STORY})\b|!--)", re.IGNORECASE)
PAGE_END = re.compile(r"</(?:body|html)\s*+>", re.IGNORECASE)  # it would ignore a second page
RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
LONE_BRACKET = re.compile(rf"({TAG.pattern}|<!--)|<", re.IGNORECASE)
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});")
BBCODE_NAMES = "b|i|u|s|url|quote|color|size|font|center|left|right|indent|spoiler|email"
BBCODE_END = re.compile(rf"\[/(?:{BBCODE_NAMES}|img)\]", re.IGNORECASE)
BBCODE = re.compile(rf"\[img\][^\[]*+\[/img\]|\[/?(?:{BBCODE_NAMES})(?:=[^\[\]\n]*+)?\]", re.IGNORECASE)
LINK = re.compile(r"(!)?\[([^\[\]\n]*+)\]\((?:https?://|/r/)[^()\s]*+\)")
SCENE_BREAK = "* * *"
PARAGRAPH, LINE, BREAK, SPACE = "\ue000", "\ue001", "\ue002", "\ue003"  # until white space is settled
AROUND = dict.fromkeys(f"{BLOCKS}|{MARGINS}".split("|"), PARAGRAPH) | dict.fromkeys(LINES.split("|"), LINE)
GAP = re.compile(rf"(?<!\s)\s*+[{PARAGRAPH}{LINE}{BREAK}][\s{PARAGRAPH}{LINE}{BREAK}]*+")


def without_markup(text: str) -> str:
    for _ in range(2):  # feeds escape their markup, and some escape it twice
        before = text
        if "<" in text and any(map(_is_sure, TAG.finditer(text))):
            text = _rendered(text)
        elif "&" in text and ENTITY.search(text):
            text = _plain_spaces(ENTITY.sub(lambda entity: _character(entity[0]), text))
        if text == before:
            break
    if "[" not in text:
        return text
    text = BBCODE.sub("", text) if BBCODE_END.search(text) else text
    return LINK.sub(lambda link: "" if link[1] else link[2], text) if "](" in text else text


def _is_sure(tag: re.Match[str]) -> bool:
    return bool(SURE_TAG.match(tag[0])) and not MENTION.match(tag.string, tag.start())


def _character(entity: str) -> str:
    """A word such as &nothing; is no entity, though `unescape` reads its start as one."""
    return entity if len(character := html.unescape(entity)) > 2 else character


def _plain_spaces(text: str) -> str:
    """Editors write a no-break or zero-width space to hold an empty paragraph open."""
    return re.sub(r"\n(?: *+\n){2,}", "\n\n", text.replace("\xa0", " ").replace("\u200b", ""))


def _rendered(text: str) -> str:
    from lxml import etree

    source = _escaped(PAGE_END.sub("", text)).encode(errors="replace")
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    whole_page = re.search(rb"<(?:html|body)\b", source, re.IGNORECASE)
    root = etree.fromstring(source if whole_page else b"<div>" + source, parser)
    if root is None:
        return ""
    etree.strip_elements(root, *NO_STORY.split("|"), with_tail=False)
    for margin in root.xpath("(//footer | //aside[$page])[not(ancestor::blockquote)]", page=bool(whole_page)):
        margin.clear(keep_tail=True)
    marked = "".join(_pieces(_story_in(root)))
    return _plain_spaces(GAP.sub(_gap, marked)).strip().replace(SPACE, " ")


def _escaped(text: str) -> str:
    """With each bracket that opens no tag made plain text."""
    lowered = text.lower()
    last = {name: lowered.rfind(f"</{name}") for name in NO_STORY.split("|")} | {"": lowered.rfind("-->")}

    def escape(found: re.Match[str]) -> str:
        opened = SWALLOWS.match(found[0])
        is_unclosed = opened and last[(opened[1] or "").lower()] < found.start()
        return "&lt;" + found[0][1:] if is_unclosed or not found[1] else found[0]

    return LONE_BRACKET.sub(escape, text)


def _story_in(root: Any) -> Any:
    """A page's one article or main part, unless that is something small beside the story, as a comment is."""
    for parts in (root.findall(".//article"), root.findall(".//main")):
        if len(parts) == 1 and 2 * _length(parts[0]) > _length(root):
            return parts[0]
    return root


def _length(element: Any) -> int:
    return len(element.xpath("normalize-space()"))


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
        if tag == "sup" and opens and text.lstrip("-").isdecimal():
            text = text.translate(RAISED)
        elif within["pre"]:
            text = text.replace(" ", SPACE)
        elif within["p"] and ("\n" in text or "  " in text):
            # Elsewhere a line's end may be meant, as in plain text with a few tags. So may a blank line.
            text = re.sub(r"[ \t\n]+", lambda gap: PARAGRAPH if gap[0].count("\n") > 1 else " ", text)
        yield text


def _gap(found: re.Match[str]) -> str:
    is_wide = PARAGRAPH in found[0] or found[0].count(BREAK) > 1 or "\n\n" in found[0]
    return "\n\n" if is_wide else "\n"
