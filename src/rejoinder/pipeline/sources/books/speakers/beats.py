"""The narration that goes with a speech, as the actions of a role-play turn."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from rejoinder.pipeline.sources.books.book import Part, Quotation
from rejoinder.pipeline.sources.books.speakers.scenes import Scene
from rejoinder.pipeline.sources.books.speakers.speech import Person

LONGEST = 300  # characters of narration on each side of a quotation
GESTURE = re.compile(r",\s+(?=(?:\w+ly\s+)?(?!\w*thing|during|according)[a-z]+ing\b|with\s)")
# Some authors put the speaker's gestures inside the marks: "Well (lowering her voice), I shall go."
PARENTHESIS = re.compile(
    r"\((?![^()]{0,150}\b(?:I|me|my|you|your|we|us)\b)"
    r"((?:[a-z]{1,20}ly\s+)?(?!be|hav|allow|speaking\s+of|suppos|includ|dur|accord)"
    r"[a-z]{1,20}(?<!th)ing\b[^()]{0,150}"
    r"|(?:with|in)\s+(?:an?|some)\s[^()]{0,100}|to\s+[A-Z][^()]{0,30}"
    r"|(?:here|s?he\s+[a-z]+ed)\b[^()]{0,100})\)"
)


def parts_of(text: str, quotations: list[Quotation], beats: bool) -> list[Part]:
    """The words of some quotations, and with `beats` the gestures in brackets among them."""
    parts = []
    for quotation in quotations:
        start, end = quotation.inner
        for found in PARENTHESIS.finditer(text, start, end) if "(" in text[start:end] else ():
            parts.append(Part(start, found.start(), "speech"))
            if beats:
                parts.append(Part(*found.span(1), "direction"))
            start = found.end()
        parts.append(Part(start, end, "speech"))
    return parts


def beats_of(scene: Scene, index: int, speaker: Person) -> list[Part]:
    """Whole sentences beside the speech. Of a tag, only a gesture stays: "closing the door"."""
    utterance = scene.utterances[index]
    tags = (scene.utterances[index - 1].tags[-1:] if index else []) + utterance.tags
    beats = []
    for stretch in _beside(scene, index, speaker):
        for start, end in scene.narration.sentences(*stretch):
            at = bisect(tags, start, key=lambda tag: tag.end)
            if at == len(tags) or tags[at].start >= end:
                beats.append(Part(start, end, "direction"))
            elif start > utterance.start and (gesture := GESTURE.search(scene.book.text, start, end)):
                beats.append(Part(gesture.end(), end, "direction"))
    return beats


def _beside(scene: Scene, index: int, speaker: Person) -> Iterator[tuple[int, int]]:
    """The stretches of narration that belong to one utterance and to no other."""
    utterance, paragraphs = scene.utterances[index], scene.book.paragraphs
    first = utterance.quotations[0].paragraph
    opens, closes = paragraphs[first].start, paragraphs[utterance.quotations[-1].paragraph].end
    (since, _), (_, until) = scene.gaps[index], scene.gaps[index + 1]
    above = paragraphs[max(first - 1, 0)]
    actors = [
        scene.cast.get(actor.name) for actor in scene.actors[index] if above.start <= actor.start < above.end
    ]
    if first and above.start >= since and above.end - above.start <= LONGEST and actors[:1] == [speaker]:
        yield above.start, above.end
    before = scene.narration.sentences(max(opens, since), utterance.start)
    yield from ((start, end) for start, end in before if utterance.start - start <= LONGEST)
    between = ((one.end, other.start) for one, other in pairwise(utterance.quotations))
    yield from ((start, end) for start, end in between if end - start <= LONGEST)
    is_last = until >= closes  # otherwise what follows its tag belongs to the next utterance
    after = scene.narration.sentences(utterance.end, min(closes, until))
    tagged = bool(utterance.tags) and utterance.tags[-1].start >= utterance.end
    yield from (span for span in after[: None if is_last else tagged] if span[1] - utterance.end <= LONGEST)
