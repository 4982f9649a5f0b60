"""Tell speech from the other things that books put in quotation marks."""

import re

from rejoinder.pipeline.sources.books.layout import QuotationKind, Span
from rejoinder.pipeline.sources.books.quotations.inquits import PERSONAL, SAID, TAG
from rejoinder.pipeline.sources.books.quotations.stretches import Stretch

REACH = 120  # characters of narration that are looked at on either side
INTRODUCED = re.compile(
    rf"\b(?:{SAID}|say|saying|cry|crying|ask|asking|add|adding|exclaim|exclaiming|reply|replying|answer|answering"
    r"|whisper|whispering|muttering|murmuring|shouting|repeating|calling out|called out|cried out)"
    r"(?:\s+(?:\w+ly|again|aloud|to\s+\w+))?\s*$"
)
NOT_SAID = re.compile(
    r"\b(?:(?:called|call|calls|named|termed|styled|entitled|marked|labelled|inscribed|inscription|motto|headed)"
    r"(?:\s+(?:it|him|her|them))?|(?:the\s+word|name|title|phrase)(?:\s+of)?"
    r"|(?:(?:seem\w*|as\s+if|as\s+though|much\s+as|who\s+should)\s+(?:to\s+)?say|have\s+said"
    r"|(?:going|about)\s+to\s+(?:say|add)|(?:which|that)\s+(?:\w+ly\s+)?(?:meant|expressed))[,:]?)$"
)
VERSE_LINE = re.compile(r"\n[ \t\"'“‘’`_(]*+[^\W\d_a-z]")
SMALL_WORDS = frozenset(["a", "an", "and", "at", "by", "de", "for", "from", "in", "of", "on", "the", "to"])


def kind_in_sentence(text: str, stretch: Stretch, paragraph: Span, resumes: bool) -> QuotationKind:
    """Speech stands apart from the narrator's sentence; a title or a scare quote is a part of it.

    `resumes` says that a speech just before it broke off in mid-sentence.
    """
    words = text[slice(*stretch.inner)].strip(" \n_*")
    if stretch.continues or stretch.dash or not (stretch.opened and stretch.closed and words):
        return "speech"
    if stretch.start == paragraph[0] and text[stretch.end - 2] in ",.?!" and not words.isupper():
        return "speech"
    before = text[max(stretch.start - REACH, paragraph[0]) : stretch.start].rstrip().rstrip("_*")
    after = text[stretch.end : min(stretch.end + REACH, paragraph[1])]
    stopped = not text[stretch.start : stretch.end].rstrip("\"'”’“»«_*")[-1:].isalnum()
    exclaimed = words.endswith(("!", "?"))
    within = before[-1:].isalnum() or (words[0].islower() and before.endswith(('"', "'", "”", "’")))
    if (stopped or not within) and TAG.match(after.lstrip(" \n,;-—")):
        return "speech"
    if words.isupper() and len(words) > 6 and not exclaimed and not resumes:
        return "title"
    if before and before[-1] != "." and NOT_SAID.search(before[-40:]) and not (exclaimed and within):
        return phrase_kind(words)
    if not within:
        if stopped or resumes or after.lstrip()[:1] in ("", "-", "—", "(") or len(words) > 40:
            return "speech"
        is_said = INTRODUCED.search(before[-40:].rstrip(",:")) or (
            words[0].isupper() and PERSONAL.search(words)
        )
        return "speech" if is_said else phrase_kind(words)
    if not stopped:
        return "speech" if resumes and len(words) > 20 else phrase_kind(words)
    sentence = exclaimed or INTRODUCED.search(before[-40:]) or (len(words) > 20 and not _is_title(words))
    return "speech" if resumes or (words[0].isupper() and sentence) else phrase_kind(words)


def phrase_kind(words: str) -> QuotationKind:
    return "title" if _is_title(words) else "scare"


def _is_title(words: str) -> bool:
    return words[0].isupper() and all(word[0].isupper() or word in SMALL_WORDS for word in words.split())


def is_verse(text: str, stretch: Stretch) -> bool:
    """Lines of verse start with capitals, and are indented or too short to have been wrapped."""
    if stretch.end - stretch.start > 3000 or not VERSE_LINE.search(text, stretch.start, stretch.end):
        return False
    above = text[max(stretch.start - 30, 0) : stretch.start].rpartition("\n")[2]
    if above.strip():
        return False
    lines = text[stretch.start : stretch.end].split("\n")
    capitals = sum(line.lstrip(" \t\"'“‘’`_(")[:1].isupper() for line in lines)
    short = max(len(line.strip()) for line in lines[:-1]) < 52
    indented = len(above) > 1 and all(line.startswith("  ") for line in lines[1:])
    return capitals >= 0.8 * len(lines) and (
        (short and len(lines) > 2) or (indented and (short or len(lines) > 2))
    )
