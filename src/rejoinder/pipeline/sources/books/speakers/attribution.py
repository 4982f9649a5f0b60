"""Give each speech of a book its speaker."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from rejoinder.pipeline.sources.books.book import Book, Part
from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.beats import beats_of, parts_of
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.cues import weigh
from rejoinder.pipeline.sources.books.speakers.players import speeches_of_play
from rejoinder.pipeline.sources.books.speakers.scenes import Scene, find_scenes
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.turns import decide
from rejoinder.pipeline.sources.books.speakers.utterances import is_aside, spoken_quotations

ENGLISH = (" the ", " and ", " you ", " said ", " of ", " to ", " is ", " it ")
LEAST_ENGLISH = 0.003  # of those words for each character: English has 0.02, French and German under 0.0005


def attribute(
    book: Book, beats: bool = False, trained: bool = False, corrections: Corrections | None = None
) -> list[Speech]:
    """A book's speeches in order. With `beats`, their parts include the actions that go with them."""
    corrections = corrections or Corrections()
    if book.form == "play":
        return _credited(book, speeches_of_play(book, beats, corrections), corrections)
    if not _is_english(book):
        return _credited(book, list(_alternating(book)), corrections)
    return [speech for scene in find_scenes(book, corrections) for speech in _decided(scene, beats)]


def _credited(book: Book, speeches: list[Speech], corrections: Corrections) -> list[Speech]:
    """Corrections to single speeches, where no speaker depends on the one before."""
    people = dict.fromkeys(speech.speaker for speech in speeches)
    for index, (person, _) in corrections.placed(book, speeches, people).items():
        speeches[index] = replace(speeches[index], speaker=person, confidence=1)
    return speeches


def _is_english(book: Book) -> bool:
    sample = book.paragraphs[:: len(book.paragraphs) // 200 + 1]
    text = " ".join(book.text[p.start : min(p.end, p.start + 2000)] for p in sample)
    return sum(map(text.count, ENGLISH)) >= int(LEAST_ENGLISH * len(text))


def _decided(scene: Scene, beats: bool) -> Iterator[Speech]:
    clues = weigh(scene)
    for index, (person, is_sure) in scene.credited.items():
        clues.speaks[index, scene.people.index(person)] *= odds.CORRECTED if is_sure else odds.SAID_BY_A_MODEL
    text, verdicts = scene.book.text, decide(clues)
    asides = [is_aside(scene.book, utterance) for utterance in scene.utterances]
    for index, (utterance, verdict) in enumerate(zip(scene.utterances, verdicts, strict=True)):
        speaker = scene.people[verdict.speaker]
        parts = [part for quotation in utterance.quotations for part in parts_of(text, quotation)]
        sure = float(np.interp(verdict.chance, odds.CHANCES, odds.CONFIDENCES))
        if beats:
            parts = sorted(parts + beats_of(scene, index, speaker), key=lambda part: part.start)
        yield Speech(
            utterance.start,
            utterance.end,
            tuple(part for part in parts if beats or part.kind == "speech"),
            speaker,
            confidence=1 if scene.credited.get(index) == (speaker, True) else sure if speaker.name else 0,
            follows=0 if asides[index] or asides[index - 1] else verdict.follows,
            steady=verdict.steady,
        )


def _alternating(book: Book) -> Iterator[Speech]:
    """Two nameless people take turns by paragraph, until narration comes between them."""
    pair, turn, last = (Person(), Person()), 0, -2
    for paragraph, group in groupby(spoken_quotations(book), lambda quotation: quotation.paragraph):
        quotations = list(group)
        turn += not quotations[0].continues
        parts = tuple(Part(*quotation.inner, "speech") for quotation in quotations)
        yield Speech(quotations[0].start, quotations[-1].end, parts, pair[turn % 2], 0, paragraph == last + 1)
        last = paragraph
