"""Take out what is not the author's text without moving the rest, and read a span as plain words."""

import re
from collections.abc import Iterable

from rejoinder.formats.limits import Omissions
from rejoinder.formats.texts.aozora import aozora_markup
from rejoinder.pipeline.sources.books.editions.searching import matches
from rejoinder.pipeline.sources.books.layout import Span

# Fills the place of whatever was taken out. Patterns see white space; `readable` sees nothing.
GAP = "\x1f"

INVISIBLE = "\ufeff\ufffd\u2060\u200b\u00ad\0"
PICTURE = re.compile(
    r"[\[{(](?:(?<=\[)_?(?i:Illustration|Picture|Footnote|Sidenote|Transcriber|Pg|Page \d)"
    r"(?:[^\[\]]|\[[^\[\]]*+\]){0,6000}+\]"
    r"|(?<!\()\d{1,3}[\]}]|(?<=\S\()\d{1,2}\))"
)
# Square brackets are an editor's. Those that hold a letter or two mend a word: "[s]he".
NOTE = re.compile(r"\[(?:\*|[A-Z](?=\](?!\w))|(?:[^\[\]]|\[[^\[\]]{0,40}\]){3,6000}+)\]")
# But some authors set the names of skills and the like in them: "Cast [Minor Light]."
NAME_IN_BRACKETS = re.compile(
    r"\[(?!(?:Laugh\w+|Applause|Cheers|Aside|Exit|Sic|Note|See|Greek|Latin|French)\b)"
    r"[A-Z][\w'’-]++(?:[:,]?\s+(?:[A-Z\d+(][\w'’.)-]*+|of|the|a|and|to|in|from|for)){0,6}[!?]?\](?<!\.\])"
)
MARKDOWN = re.compile(
    r"\A---\s*\n(?:\w[\w-]*:.*\n(?:[ \t-].+\n)*)+---|^[ \t]*(?:>[ \t]?)+|<!--[^<>]*+>|</?[a-z][^<>\n]*+>"
    r"|!\[[^\[\]]*+\]\([^()]*+\)|\[(?=[^\[\]]*+\]\()|\]\([^()\s]*+\)|\[\^\w+\]|\\(?=[^\w\s])",
    re.M,
)
# After these, a word or two in brackets is a part of the sentence: "my [heal] is spent".
LEADS_TO_A_NAME = re.compile(r"(?i)\b(?:my|your|our|the|an?|cast|casts|use[ds]?|using)\s+$")
STARRED = re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])([^*]{1,600}+)(?<=\S)\1")
RUN_ON = re.compile(r"(?:(?<=[^\s-]-)|(?<=\S--)|(?<=\S—))[ \t]*+\n\s*|\n[ \t]*+(?=--\w|—\w)")
DASH_AT_A_BREAK = re.compile(r"\n(?:(?<=[-—]\n)|(?<=[-— \t][ \t]\n)|[ \t]*+[-—])")
UNSEEN = GAP + "_[]"


def with_plain_lines(text: str) -> str:
    """The text with every line ending in LF alone, and no invisible characters."""
    if "\r" in text:
        text = text.replace("\r\r\n", "  \n").replace("\r\n", " \n").replace("\r", "\n")
    for mark in INVISIBLE:
        text = text.replace(mark, GAP)
    return text.replace("\f", "\n")


def without(text: str, spans: Iterable[Span]) -> str:
    """The text with gaps in place of the spans, which come in order."""
    pieces: list[str] = []
    at = 0
    for start, end in spans:
        start = max(start, at)
        if end > start:
            pieces += text[at:start], GAP * (end - start)
            at = end
    return "".join([*pieces, text[at:]]) if pieces else text


def without_markdown(text: str) -> str:
    return without(text, (found.span() for found in MARKDOWN.finditer(text)))


def without_aozora(text: str, omitted: Omissions) -> str:
    markup = list(aozora_markup(text))
    omitted.update(what for _, _, what in markup if what)
    return without(text, ((start, end) for start, end, _ in markup))


def without_pictures(text: str, omitted: Omissions) -> str:
    """Pictures, footnotes and page marks, which a play has as well as a novel."""
    spans = [_with_space_before(text, found) for found in matches(PICTURE, "[{(", text)]
    omitted["pictures, footnotes and page marks"] += len(spans)
    return without(text, spans)


def without_notes(text: str, omitted: Omissions) -> str:
    spans = [_with_space_before(text, found) for found in NOTE.finditer(text) if not _is_a_name(text, found)]
    omitted["editors' notes"] += len(spans)
    return without(text, spans)


def _is_a_name(text: str, note: re.Match[str]) -> bool:
    """A name shares its line with other words. A gloss follows a word in italics."""
    before, after = text[max(note.start() - 30, 0) : note.start()], text[note.end() : note.end() + 3]
    stands_alone = not before.rpartition("\n")[2].strip() and not after.partition("\n")[0].strip()
    if LEADS_TO_A_NAME.search(before) and re.fullmatch(r"\[[^\W\d]+(?:\s+\w+){0,2}\]", note[0]):
        return True
    is_gloss = before.rstrip().endswith("_")
    return bool(NAME_IN_BRACKETS.fullmatch(note[0])) and not stands_alone and not is_gloss


def _with_space_before(text: str, note: re.Match[str]) -> Span:
    """A note takes the space before it along, unless that is all that keeps two words apart."""
    start, end = note.span()
    before = text[max(start - 8, 0) : start]
    spaces = len(before) - len(before.rstrip())
    if text[end : end + 1].isalnum() or before[len(before) - spaces :].count("\n") > 1 or spaces == 8:
        return start, end
    return start - spaces, end


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without white space at either end."""
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def readable(text: str) -> str:
    """One line of plain words, with no marks of emphasis."""
    if "*" in text:
        text = STARRED.sub(r"\2", text)
    for mark in UNSEEN:  # many times faster than translate
        if mark in text:
            text = text.replace(mark, "")
    if "\n" in text and ("-" in text or "—" in text) and DASH_AT_A_BREAK.search(text):
        text = RUN_ON.sub("", text)
    text = text.replace("\n", " ").replace("  ", " ")  # most texts then need no splitting
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
