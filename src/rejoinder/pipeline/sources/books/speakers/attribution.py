"""Give each speech of a book its speaker."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from typing import TypeVar

import numpy as np

from rejoinder.pipeline.sources.books.book import Book, Part
from rejoinder.pipeline.sources.books.speakers import odds
from rejoinder.pipeline.sources.books.speakers.beats import beats_of, parts_of
from rejoinder.pipeline.sources.books.speakers.corrections import Corrections
from rejoinder.pipeline.sources.books.speakers.cues import weigh
from rejoinder.pipeline.sources.books.speakers.describing import Describer
from rejoinder.pipeline.sources.books.speakers.network import amended
from rejoinder.pipeline.sources.books.speakers.players import speeches_of_play
from rejoinder.pipeline.sources.books.speakers.scenes import Novel, Scene
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.turns import Array, Clues, Verdicts, decide
from rejoinder.pipeline.sources.books.speakers.utterances import is_aside, unframed_quotations

ENGLISH = (" the ", " and ", " you ", " said ", " of ", " to ", " is ", " it ")
LEAST_ENGLISH = 0.003  # of those words for each character: English has 0.02, French and German under 0.0005
AT_ONCE = 1500  # utterances that are decided side by side
LONGEST_NOVEL = 7000  # utterances from which habits are gathered, which bounds the memory that they take

T = TypeVar("T")
Judge = Callable[[Iterable[Scene]], Iterator[tuple[Scene, Verdicts]]]


def attribute(
    book: Book, beats: bool = False, trained: bool = False, corrections: Corrections | None = None
) -> list[Speech]:
    """A book's speeches in order. With `beats`, their parts include the actions that go with them."""
    corrections = corrections or Corrections()
    if book.form == "play":
        return _credited(book, speeches_of_play(book, beats, corrections), corrections)
    if not is_english(book):
        return _credited(book, list(_alternating(book)), corrections)
    speeches = _spoken(Novel(book, corrections), by_network if trained else by_rules, beats)
    return sorted(speeches, key=lambda speech: speech.start)


def is_english(book: Book) -> bool:
    sample = book.paragraphs[:: len(book.paragraphs) // 200 + 1]
    text = " ".join(book.text[p.start : min(p.end, p.start + 2000)] for p in sample)
    return any(count >= int(LEAST_ENGLISH * len(text)) for count in accumulate(map(text.count, ENGLISH)))


def by_rules(scenes: Iterable[Scene]) -> Iterator[tuple[Scene, Verdicts]]:
    return decided((scene, weigh(scene)) for scene in scenes)


def by_network(scenes: Iterable[Scene]) -> Iterator[tuple[Scene, Verdicts]]:
    for part in _batches(((scene, None) for scene in scenes), LONGEST_NOVEL):
        yield from decided(
            (scene, amended(clues, people, turns)) for scene, clues, people, turns in described(part)
        )


def described(scenes: Iterable[Scene]) -> Iterator[tuple[Scene, Clues, Array, Array]]:
    """Each scene with the rules' clues, and with its people and its turns as the networks take them."""
    clues = {scene: weigh(scene) for scene in scenes}
    first = dict(decided(clues.items()))
    describer = Describer(first)
    for scene, verdicts in first.items():
        people = describer.people(scene, clues[scene], verdicts)
        yield scene, clues[scene], people, describer.turns(scene, verdicts)


def decided(weighed: Iterable[tuple[Scene, Clues]]) -> Iterator[tuple[Scene, Verdicts]]:
    for batch in _batches(weighed, AT_ONCE):
        yield from zip(batch, decide([_with_credits(*pair) for pair in batch.items()]), strict=True)


def _batches(pairs: Iterable[tuple[Scene, T]], least: int) -> Iterator[dict[Scene, T]]:
    """Each but the last has at least so many utterances."""
    batch, size = dict[Scene, T](), 0
    for scene, value in pairs:
        batch[scene], size = value, size + len(scene.utterances)
        if size >= least:
            yield batch
            batch, size = {}, 0
    yield from [batch] if batch else []


def _with_credits(scene: Scene, clues: Clues) -> Clues:
    speaks = clues.speaks.copy()
    for index, (person, factor) in scene.credited.items():
        if factor == odds.CORRECTED:  # it outweighs any tag
            speaks[index] = 1
        speaks[index, scene.columns[person]] *= factor
    return replace(clues, speaks=speaks)


def _spoken(novel: Novel, judge: Judge, beats: bool) -> Iterator[Speech]:
    """Within a frame story, "I" is whoever tells it, and is no surer than that."""
    inner: dict[Scene, float] = {}
    last: Speech | None = None  # the frame story that was the last utterance, if it was one
    for scene, verdicts in judge(novel.scenes()):
        for utterance, speech in zip(scene.utterances, _speeches(scene, verdicts, beats), strict=True):
            if not utterance.is_frame:
                last = None
                yield speech
                continue
            runs_on = last and utterance is scene.utterances[0] and speech.confidence < odds.NEW_TELLER
            last = last if last and runs_on else speech
            teller = last.speaker if last.confidence >= odds.KNOWN_TELLER else Person()
            inner |= dict.fromkeys(novel.scenes_in(utterance, teller), last.confidence)
    for scene, verdicts in judge(inner):
        for speech in _speeches(scene, verdicts, beats):
            is_teller = speech.speaker is scene.narrator and speech.confidence < 1
            yield replace(speech, confidence=speech.confidence * inner[scene]) if is_teller else speech


def _speeches(scene: Scene, verdicts: Verdicts, beats: bool) -> Iterator[Speech]:
    book, was_aside = scene.book, False
    confidences = np.interp(verdicts.chances, odds.CHANCES, odds.CONFIDENCES).tolist()
    for index, utterance in enumerate(scene.utterances):
        speaker, aside = (
            scene.people[verdicts.speakers[index]],
            utterance.is_frame or is_aside(book, utterance),
        )
        parts = parts_of(book.text, utterance.quotations, beats)
        if beats:
            parts = sorted(parts + beats_of(scene, index, speaker), key=lambda part: part.start)
        is_given = scene.credited.get(index) == (speaker, odds.CORRECTED)
        yield Speech(
            utterance.start,
            utterance.end,
            tuple(parts),
            speaker,
            confidence=1 if is_given else confidences[index] if speaker.name else 0,
            follows=0 if aside or was_aside else verdicts.follows[index],
            steady=verdicts.steady[index],
            narrator=scene.narrator,
        )
        was_aside = aside


def _credited(book: Book, speeches: list[Speech], corrections: Corrections) -> list[Speech]:
    """Corrections to single speeches, where no speaker depends on the one before."""
    people = dict.fromkeys(speech.speaker for speech in speeches)
    for index, (person, _) in corrections.placed(book, speeches, people).items():
        speeches[index] = replace(speeches[index], speaker=person, confidence=1)
    return speeches


def _alternating(book: Book) -> Iterator[Speech]:
    """Two nameless people take turns by paragraph, until narration comes between them."""
    pair, turn, last = (Person(), Person()), 0, -2
    spoken = (quotation for quotation in unframed_quotations(book) if quotation.kind == "speech")
    for paragraph, group in groupby(spoken, lambda quotation: quotation.paragraph):
        quotations = list(group)
        turn += not quotations[0].continues
        parts = tuple(Part(*quotation.inner, "speech") for quotation in quotations)
        yield Speech(quotations[0].start, quotations[-1].end, parts, pair[turn % 2], 0, paragraph == last + 1)
        last = paragraph
