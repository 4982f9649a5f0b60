"""Give each speech of a book its speaker."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from rejoinder.books.book import Book, Part
from rejoinder.books.speakers import odds
from rejoinder.books.speakers.beats import beats_of, parts_of
from rejoinder.books.speakers.cues import weigh
from rejoinder.books.speakers.players import speeches_of_play
from rejoinder.books.speakers.scenes import Scene, find_scenes
from rejoinder.books.speakers.speech import Person, Speech
from rejoinder.books.speakers.turns import decide
from rejoinder.books.speakers.utterances import spoken_quotations

ENGLISH = (" the ", " and ", " you ", " said ", " of ", " to ", " is ", " it ")
LEAST_ENGLISH = 0.003  # of those words for each character: English has 0.02, French and German under 0.0005


def attribute(book: Book, beats: bool = False) -> list[Speech]:
    """A book's speeches in order. With `beats`, their parts include the actions that go with them."""
    if book.form == "play":
        return speeches_of_play(book, beats)
    if not _is_english(book):
        return list(_alternating(book))
    return [speech for scene in find_scenes(book) for speech in _decided(scene, beats)]


def _is_english(book: Book) -> bool:
    sample = book.paragraphs[:: len(book.paragraphs) // 200 + 1]
    text = " ".join(book.text[p.start : min(p.end, p.start + 2000)] for p in sample)
    return sum(map(text.count, ENGLISH)) >= int(LEAST_ENGLISH * len(text))


def _decided(scene: Scene, beats: bool) -> Iterator[Speech]:
    decision = decide(weigh(scene))
    for index, (utterance, (column, chance, follows, steady)) in enumerate(
        zip(scene.utterances, decision, strict=True)
    ):
        speaker = scene.people[column]
        confidence = float(np.interp(chance, odds.CHANCES, odds.CONFIDENCES)) if speaker.name else 0
        if utterance.is_aside or scene.utterances[index - 1].is_aside:
            follows = 0
        parts = [part for quotation in utterance.quotations for part in parts_of(scene.book.text, quotation)]
        if beats:
            parts = sorted(parts + beats_of(scene, index, speaker), key=lambda part: part.start)
        else:
            parts = [part for part in parts if part.kind == "speech"]
        yield Speech(
            utterance.start,
            utterance.end,
            tuple(parts),
            speaker,
            confidence,
            follows,
            steady,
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
