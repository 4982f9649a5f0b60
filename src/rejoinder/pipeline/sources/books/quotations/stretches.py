"""Turn paired marks into quoted stretches, supplying the marks that the printer left out."""

import re
from bisect import bisect
from itertools import zip_longest

from msgspec import Struct

from rejoinder.pipeline.sources.books.editions.readable import trimmed
from rejoinder.pipeline.sources.books.layout import Span
from rejoinder.pipeline.sources.books.quotations.conventions import DASH, Convention, Marks
from rejoinder.pipeline.sources.books.quotations.dashes import spoken_parts, tag_end
from rejoinder.pipeline.sources.books.quotations.inquits import (
    PERSONAL,
    SENTENCE_END,
    SPOKEN,
    TAG,
    TAG_AFTER_PAUSE,
)
from rejoinder.pipeline.sources.books.quotations.marks import find_marks
from rejoinder.pipeline.sources.books.quotations.pairing import Pair, best_pairs, plain_pairs

# The cost of a paragraph that ends inside a speech, if the next one reopens it and if not.
REOPENED, NOT_REOPENED = 1.5, 3.0
RUN_ON_PARAGRAPHS = 12  # how far a speech that is not reopened may run to its closing mark
SHORT_SPEECH = 200  # characters; a shorter one that is left open has more likely lost its mark
LONGEST_GUESS = 3000  # how far a stretch may run from its one mark, in a text with no paragraphs
LEADS_ON = (":", ",", "-", "—", ";")
LETTER = re.compile(r"\w")


class Stretch(Struct, gc=False):
    start: int
    end: int
    opened: bool  # whether it has a mark at its start
    closed: bool
    inner_marks: Marks  # the family for quotations within it
    continues: bool = False
    dash: int = 0  # the length of the dash that opens it
    is_bare: bool = False  # it is known to hold none of the inner marks

    @property
    def inner(self) -> Span:
        return self.start + (self.dash or self.opened), self.end - self.closed


def find_stretches(text: str, spans: list[Span], convention: Convention) -> list[list[Stretch]]:
    """The outermost stretches of each of some neighbouring paragraphs."""
    starts = [start for start, _ in spans]
    mixed = {bisect(starts, at) - 1 for at in convention.inner.places(text, starts[0], spans[-1][1])}
    found = [
        _in_paragraph(text, span, below, convention, index not in mixed)
        for index, (span, below) in enumerate(zip_longest(spans, spans[1:]))
    ]
    for index, stretches in enumerate(found[:-1]):
        if stretches and not stretches[-1].closed and not found[index][0].dash:
            _carry_on(text, spans, found, index)
    for stretches, below in zip_longest(found, found[1:]):
        goes_on = below and below[0].continues and len(stretches) == 1
        if stretches and not goes_on and _is_stray(text, stretches[0]):
            del stretches[0]
        if convention.dashes:
            stretches[:] = [part for stretch in stretches for part in _without_tags(text, stretch)]
    for index in mixed:
        found[index] = _with_other_family(text, spans[index], found[index], convention)
    return found


def _starts_with(text: str, span: Span, family: Marks) -> bool:
    return text[span[0] : span[0] + 2].lstrip("_*")[:1] in family.openers


def _in_paragraph(
    text: str, span: Span, below: Span | None, convention: Convention, is_bare: bool
) -> list[Stretch]:
    start, end = span
    outer, inner = convention.outer, convention.inner
    if not convention.dashes and (text[start : start + 1].isalnum() or text.startswith(outer.openers, start)):
        speeches = []
        for found in outer.plain.finditer(text, start, end):
            first, last = found.span()
            if last == first + 1:
                break
            speeches.append(Stretch(first, last, True, True, inner, is_bare=is_bare))
        else:
            return speeches
    if convention.dashes and (dash := DASH.match(text, start, end)):
        closed = text.count("»", start, end) > text.count("«", start, end)
        end = text.rindex("»", start, end) + 1 if closed else end
        return [Stretch(start, end, True, closed, outer, dash=len(dash[0]))]
    left_open = REOPENED if below and _starts_with(text, below, outer) else NOT_REOPENED
    pairs = _pairs(text, span, outer, inner, left_open)
    if _starts_with(text, span, inner) and not (pairs and (pairs[0].opener or start) <= start + 1):
        # Collections change convention from tale to tale, and a tale within a tale may swap its marks.
        swapped = _pairs(text, span, inner, outer, REOPENED)
        if swapped and swapped[0].opener == start and (swapped[0].closer or not inner.apostrophes):
            return _completed(text, span, swapped, outer)
    if convention.dashes and pairs and pairs[-1].closer is None:  # its tags are taken out later
        return [
            *_completed(text, span, pairs[:-1], inner),
            Stretch(pairs[-1].opener or start, end, True, False, inner),
        ]
    return _completed(text, span, pairs, inner)


def _pairs(text: str, span: Span, family: Marks, other: Marks, left_open: float) -> list[Pair]:
    marks = find_marks(text, *span, family)
    if (pairs := plain_pairs(marks)) is not None:
        return pairs
    if len(marks) < 3 or not (other_marks := find_marks(text, *span, other)):
        return best_pairs(marks, left_open)
    others = best_pairs(other_marks, REOPENED)
    edges = [at for opener, closer in others if opener is not None for at in (opener, closer or span[1])]
    return best_pairs(marks, left_open, {mark.at for mark in marks if bisect(edges, mark.at) % 2})


def _completed(text: str, span: Span, pairs: list[Pair], inner: Marks) -> list[Stretch]:
    stretches: list[Stretch] = []
    for index, (opener, closer) in enumerate(pairs):
        if opener is not None and closer is not None:
            start, end = opener, closer + 1
        elif opener is not None:
            following = pairs[index + 1].opener if index + 1 < len(pairs) else None
            start, end = trimmed(text, opener, _likely_end(text, opener, following, span[1]))
        elif closer is not None:
            previous = stretches[-1].end if stretches else None
            start, end = trimmed(text, _likely_start(text, span[0], previous, closer), closer + 1)
        if LETTER.search(text, start, end) or (opener is not None and closer is not None):
            stretches.append(Stretch(start, end, opener is not None, closer is not None, inner))
    return stretches


def _likely_end(text: str, opener: int, following: int | None, end: int) -> int:
    """A speech with no closing mark ends at its tag, or else where the next one opens."""
    limit = following or end
    tag = TAG_AFTER_PAUSE.search(text, opener, min(limit, opener + SHORT_SPEECH))
    if tag and limit - tag.end() < SHORT_SPEECH and not SPOKEN.search(text, tag.end(), limit):
        return tag.end()
    if limit - opener > 10 * LONGEST_GUESS:
        stop = SENTENCE_END.search(text, opener, opener + LONGEST_GUESS)
        return stop.end() if stop else opener + LONGEST_GUESS
    return limit


def _likely_start(text: str, start: int, previous: int | None, closer: int) -> int:
    """A speech with no opening mark starts with its paragraph, or after the tag of the one before."""
    if previous is not None:
        start = trimmed(text, previous, closer)[0]
        if TAG.match(text, start, closer) or text[start].islower():
            start = tag_end(text, start, closer)
    if closer - start > LONGEST_GUESS:
        stops = SENTENCE_END.finditer(text, closer - LONGEST_GUESS, closer - 2)
        return max((stop.end() for stop in stops), default=closer - LONGEST_GUESS)
    return start


def _carry_on(text: str, spans: list[Span], found: list[list[Stretch]], index: int) -> None:
    """Follow a speech that its paragraph leaves open."""
    last = found[index][-1]
    if last.end < spans[index][1] or (found[index + 1] and found[index + 1][0].dash):
        return
    ahead = range(index + 1, min(index + 1 + RUN_ON_PARAGRAPHS, len(spans)))
    marked = next((later for later in ahead if found[later]), None)
    if marked is None or found[marked][0].start > spans[marked][0] + 1:
        return
    first = found[marked][0]
    if not first.opened or (last.continues and marked == index + 2 and not first.closed):
        for between in range(index + 1, marked):
            found[between] = [Stretch(*spans[between], False, False, last.inner_marks, continues=True)]
        first.continues = True
    elif marked == index + 1:
        first.continues = not _lost_its_mark(text, last, first)


def _lost_its_mark(text: str, last: Stretch, following: Stretch) -> bool:
    if last.continues or not following.closed or text.endswith(LEADS_ON, last.start, last.end):
        return False
    tag = TAG.match(text[following.end : following.end + 60].lstrip())
    if tag and re.search("continued|added|went|resumed|pursued", tag[0]):
        return False
    return last.end - last.start < (3 * SHORT_SPEECH if tag else SHORT_SPEECH / 2)


def _is_stray(text: str, stretch: Stretch) -> bool:
    """One mark is too little to make speech of a long passage that reads as narration."""
    if (stretch.opened and stretch.closed) or stretch.dash or stretch.continues:
        return False
    length = stretch.end - stretch.start
    signs = SPOKEN if length < 2 * SHORT_SPEECH else PERSONAL  # narrators, too, ask and exclaim
    return length >= SHORT_SPEECH and not signs.search(text, stretch.start, stretch.end)


def _without_tags(text: str, whole: Stretch) -> list[Stretch]:
    parts = [Stretch(*part, False, False, whole.inner_marks) for part in spoken_parts(text, *whole.inner)]
    if parts:
        first, last = parts[0], parts[-1]
        first.start, first.opened = whole.start, whole.opened
        first.dash, first.continues = whole.dash, whole.continues
        if whole.closed and not text[last.end : whole.end - 1].strip():
            last.end, last.closed = whole.end, True
    return parts


def _with_other_family(
    text: str, span: Span, stretches: list[Stretch], convention: Convention
) -> list[Stretch]:
    """Narration may quote a word or a title in the marks that speech uses for nesting."""
    if stretches and (stretches[0].start, stretches[0].end) == span:
        return stretches
    edges = [span[0], *(edge for stretch in stretches for edge in (stretch.start, stretch.end)), span[1]]
    others = [
        Stretch(opener, closer + 1, True, True, convention.outer)
        for gap in zip(edges[::2], edges[1::2], strict=True)
        if gap[1] - gap[0] > 1 and len(marks := find_marks(text, *gap, convention.inner)) > 1
        for opener, closer in best_pairs(marks, NOT_REOPENED)
        if opener is not None and closer is not None
    ]
    return sorted([*stretches, *others], key=lambda stretch: stretch.start)
