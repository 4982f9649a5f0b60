"""Find a book's quotations: their stretches, what they nest, and their kinds."""

from collections.abc import Iterator
from itertools import groupby
from typing import TypeAlias

from rejoinder.pipeline.sources.books.editions.readable import trimmed
from rejoinder.pipeline.sources.books.layout import Paragraph, Quotation, QuotationKind, Span
from rejoinder.pipeline.sources.books.quotations.conventions import DASH, Convention
from rejoinder.pipeline.sources.books.quotations.inquits import SENTENCE_END
from rejoinder.pipeline.sources.books.quotations.kinds import is_verse, kind_in_sentence, phrase_kind
from rejoinder.pipeline.sources.books.quotations.letters import is_letter, with_letters_marked
from rejoinder.pipeline.sources.books.quotations.stretches import Stretch, find_stretches

# One quotation in all its paragraphs: each stretch with the paragraph's index and span.
Run: TypeAlias = list[tuple[Stretch, int, Span]]

# A quotation is a frame story if it has this many paragraphs of dialogue, or is this long.
FRAME_TURNS, FRAME_PARAGRAPHS = 3, 15
LONGEST_ASIDE = 80  # characters of narration within one spoken sentence


def find_quotations(text: str, paragraphs: list[Paragraph], convention: Convention) -> list[Quotation]:
    quotations: list[Quotation] = []
    for kind, section in groupby(enumerate(paragraphs), key=lambda numbered: numbered[1].kind):
        places = [(index, (paragraph.start, paragraph.end)) for index, paragraph in section]
        for run in _runs(text, places, convention):
            nested = _nested(text, run, convention)
            run_kind = "title" if kind == "heading" else _kind_of_run(text, run, nested)
            if convention.dashes_only and not run_kind and not DASH.match(text, *run[0][2]):
                run_kind = phrase_kind(text[slice(*run[0][0].inner)].strip() or " ")
            _add(quotations, text, run, run_kind, nested)
    return with_letters_marked(text, paragraphs, quotations)


def _runs(text: str, places: list[tuple[int, Span]], convention: Convention) -> Iterator[Run]:
    run: Run = []
    found = find_stretches(text, [span for _, span in places], convention)
    for (index, span), stretches in zip(places, found, strict=True):
        for stretch in stretches:
            if run and not stretch.continues:
                yield run
                run = []
            run.append((stretch, index, span))
    if run:
        yield run


def _nested(text: str, run: Run, convention: Convention) -> dict[int, list[Quotation]]:
    """The quotations within a run, by paragraph."""
    family = run[0][0].inner_marks
    nested: dict[int, list[Quotation]] = {}
    is_bare = len(run) == 1 and run[0][0].is_bare
    if is_bare or not family.pattern.search(text, run[0][0].inner[0], run[-1][0].inner[1]):
        return nested
    other = convention.outer if family is convention.inner else convention.inner
    places = [(index, trimmed(text, *stretch.inner)) for stretch, index, _ in run]
    found: list[Quotation] = []
    for inner_run in _runs(text, places, Convention(family, other)):
        if len(run) > 1 or inner_run[0][0].opened:
            _add(found, text, inner_run, _kind_of_run(text, inner_run, {}), {})
    for quotation in found:
        nested.setdefault(quotation.paragraph, []).append(quotation)
    return nested


def _kind_of_run(text: str, run: Run, nested: dict[int, list[Quotation]]) -> QuotationKind | None:
    if len(nested) >= FRAME_TURNS and sum(map(_has_speech, nested.values())) >= FRAME_TURNS:
        return "frame"
    if is_letter(text, [stretch for stretch, _, _ in run]):
        return "letter"
    return "frame" if len(run) >= FRAME_PARAGRAPHS else None


def _has_speech(quotations: list[Quotation]) -> bool:
    return any(quotation.kind == "speech" for quotation in quotations)


def _add(
    found: list[Quotation],
    text: str,
    run: Run,
    kind: QuotationKind | None,
    nested: dict[int, list[Quotation]],
) -> None:
    for stretch, index, span in run:
        resumes = bool(found) and found[-1].paragraph == index and _breaks_off(text, found[-1], stretch.start)
        own = kind or ("verse" if is_verse(text, stretch) else kind_in_sentence(text, stretch, span, resumes))
        start, end = stretch.inner
        inner, within = trimmed(text, start, end), tuple(nested[index]) if index in nested else ()
        found.append(Quotation(stretch.start, stretch.end, inner, index, own, stretch.continues, within))


def _breaks_off(text: str, previous: Quotation, at: int) -> bool:
    """Whether a speech stops in mid-sentence, and the narrator's sentence lasts until `at`."""
    if previous.kind != "speech" or at - previous.end > LONGEST_ASIDE:
        return False
    return text[previous.inner[1] - 1] not in ".?!" and not SENTENCE_END.search(text, previous.end, at)
