"""What a book says of a character: sentences that describe them, their names and their manner of speaking."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import cast

from rejoinder.measures.sense.graph import Floats
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.pipeline.datasets.character.address import calls
from rejoinder.pipeline.datasets.character.identity import names_of_their_own, untitled
from rejoinder.pipeline.datasets.character.remarks import Remark, Remarks
from rejoinder.pipeline.datasets.character.telling import Telling
from rejoinder.pipeline.datasets.tagging.typography import typeset
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.vocabulary import SPEECH_VERBS, any_of
from rejoinder.rows.records import Json

LIKENESS = tomllib.loads(Path(__file__).with_name("likeness.toml").read_text(encoding="utf-8"))
TRAIT = re.compile(rf"\b(?:{'|'.join(LIKENESS['traits'].split())})(?!(?<=wit)[hn]|(?<=lean)[eit])")
KEPT, WEIGHED = 12, 150  # sentences of each book
LENGTHS = range(24, 400)  # of a sentence, in characters
LEAST_WORTH = 1.2
OWN_REACH = 70  # characters; further on, a sentence that opens with "I" is about something else
DEFINING = re.compile(
    r"\b(?:was|is|am),? (?:[\w ]+, )?(?:an?|the most|one of) |years old|\bthe most\b|\bborn (?:at|in|on)\b"
)
PASSING = re.compile(
    r"\b(?:now|then|moment|instant|suddenly|soon|morning|evening|night|to-?day|to-?morrow|again|just|went|came|this"
    r"|these"
    r"|such|you|your|(?:was|am|is) (?:\w+ing|\w+ed|so|in|a little|sensible|sure|afraid|glad|sorry)|ha(?:d"
    r"|ve) (?:never )?\w+(?:ed|en))\b"
)
MANNER = re.compile(
    rf"\W{{1,6}}(?:\w+\.? ){{0,3}}{any_of(SPEECH_VERBS)}(?: [\w.]+){{0,3}}?,? (?:very |rather )?(\w+ly)[,.;]"
)
NO_MANNER = {
    "presently",
    "finally",
    "suddenly",
    "only",
    "immediately",
    "directly",
    "family",
    "reply",
    "instantly",
}


def sketch(
    telling: Telling,
    speeches: list[Speech],
    who: Person,
    model: SenseModel | None,
    is_unfit: Callable[[str], bool],
) -> Json:
    """A document whose paragraphs are the book's most telling sentences, the best first."""
    remarks = Remarks(telling, who)
    distinct = {one.text: one for one in chain(remarks.narrated(), remarks.spoken(speeches))}
    size = len(telling.book.text)
    ranked = [
        (_worth(one, size), one)
        for one in distinct.values()
        if len(one.text) in LENGTHS and not is_unfit(one.text)
    ]
    ranked = sorted(ranked, key=lambda pair: -pair[0])[:WEIGHED]
    if model and ranked:
        gains = model.embed([one.unnamed for _, one in ranked]) @ _towards_portraits(model)
        ranked = [(worth + float(gain), one) for (worth, one), gain in zip(ranked, gains, strict=True)]
    best = [pair for pair in sorted(ranked, key=lambda pair: -pair[0])[:KEPT] if pair[0] >= LEAST_WORTH]
    text = telling.book.text
    tags = (
        " ".join(text[s.parts[0].end : s.parts[0].end + 70].split()) for s in speeches if s.speaker is who
    )
    manners = Counter(found[1] for tag in tags if (found := MANNER.match(tag)) and found[1] not in NO_MANNER)
    return {
        "content": "\n\n".join(typeset(one.text) for _, one in best),
        "remarks": [{"by": one.by, "worth": round(worth, 1)} for worth, one in best],
        "short_name": telling.name(who, 0),
        "gender": who.gender,
        "called": dict(_called(telling, speeches, who).most_common(KEPT)),
        "manners": dict(manners.most_common(KEPT)),
    }


def _called(telling: Telling, speeches: list[Speech], who: Person) -> Counter[str]:
    """The names by which the others address them, just before or after they speak."""
    own = [name for name in names_of_their_own(who) if untitled(name)]
    near = {n + step for n, speech in enumerate(speeches) if speech.speaker is who for step in (-1, 1)}
    theirs = (speech for n, speech in enumerate(speeches) if n in near and speech.speaker is not who)
    said = (telling.book.clean(part.start, part.end) for speech in theirs for part in speech.parts)
    return Counter(
        call["name"] for text in said for call in calls(text, telling.people) if call["name"] in own
    )


def _worth(remark: Remark, size: int) -> float:
    """A book describes its people early, and what it says late may give the story away."""
    reach = OWN_REACH if remark.text == remark.unnamed and remark.text.startswith("I ") else len(remark.text)
    traits = len(set(TRAIT.findall(remark.text, 0, reach))) + bool(DEFINING.search(remark.text, 0, reach))
    doubts = len(PASSING.findall(remark.text)) / 2 + remark.others * 0.8 + len(remark.text) / 250
    return min(traits, 4) - doubts + (remark.at < size / 20) / 2 - remark.at / size


@cache
def _towards_portraits(model: SenseModel) -> Floats:
    portraits, incidents = (model.embed(LIKENESS[kind]).mean(axis=0) for kind in ("portraits", "incidents"))
    return cast(Floats, 25 * (portraits - incidents))
