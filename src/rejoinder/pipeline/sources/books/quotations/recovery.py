"""Recover paragraphs from pages that have none, by where speeches open and close."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rejoinder.pipeline.sources.books.editions.readable import GAP, trimmed
from rejoinder.pipeline.sources.books.layout import Span
from rejoinder.pipeline.sources.books.quotations.conventions import Marks
from rejoinder.pipeline.sources.books.quotations.inquits import SENTENCE_END, TAG
from rejoinder.pipeline.sources.books.quotations.marks import find_marks
from rejoinder.pipeline.sources.books.quotations.pairing import best_pairs

HEADING = re.compile(r"C[HE]AP[A-Z.]{1,4}\s+[IVXYLC\dl]+\b\.?(?:\s+[A-Z][A-Z\s,'’-]{3,60}\.)?")
REACH = 80


def recover_paragraphs(text: str, family: Marks) -> list[Span]:
    edges = [0, *(edge for heading in HEADING.finditer(text) for edge in heading.span()), len(text)]
    edges += [edge for chapter in pairwise(edges) for edge in _breaks(text, chapter, family)]
    spans = (trimmed(text, *span) for span in pairwise(sorted(edges)))
    return [(start, end) for start, end in spans if start < end]


def _breaks(text: str, chapter: Span, family: Marks) -> Iterator[int]:
    previous = None
    for opener, closer in best_pairs(find_marks(text, *chapter, family), left_open=3):
        if opener is not None and _opens_paragraph(text, previous, opener, closer):
            yield opener
        if closer is not None and _ends_paragraph(text, closer):
            yield closer + 1
        previous = closer


def _ends_paragraph(text: str, closer: int) -> bool:
    said, after = text[max(closer - REACH, 0) : closer].rstrip(), text[closer + 1 : closer + REACH].lstrip()
    return not said.endswith((",", ";")) and after[:1].isupper() and not TAG.match(after)


def _opens_paragraph(text: str, previous: int | None, opener: int, closer: int | None) -> bool:
    """A speech starts a paragraph, unless only the tag of the one before stands between them."""
    if previous is not None and not text[previous + 1 : opener].strip(" —-" + GAP):
        return True
    if not text[max(opener - REACH, 0) : opener].rstrip().endswith((".", "?", "!", '"', "”")):
        return False
    if previous is None or _ends_paragraph(text, previous):
        return True
    has_own_tag = closer is not None and TAG.match(text[closer + 1 : closer + REACH].lstrip())
    return bool(has_own_tag) or len(SENTENCE_END.findall(text, previous + 1, opener)) > 1
