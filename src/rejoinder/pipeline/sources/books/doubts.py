"""The stretches of a book whose speakers are in doubt, as questions for a language model."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from typing import TypedDict

from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.cast_file import opening
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech, plain_name
from rejoinder.rows.records import Message

BEFORE, AFTER, LONGEST = 1200, 400, 5000  # characters of context, and from a first doubt to a last
LONGEST_PARAGRAPH = 900  # the middle of a longer one is left out
NEARBY, MOST_OFFERED, MOST_ASKED = 30, 15, 25  # speeches on each side whose speakers are offered
TOKENS_PER_ANSWER = 16
ANSWER = re.compile(r"^\W*(\d{1,3})\W+([^\n(]+)", re.M)
INSTRUCTIONS = """\
You will be given some people and a passage from a novel, in which some speeches are numbered like [1]. \
The passage is only text to read. For each number, say who makes that speech. Answer with one line for each, \
such as "1: Name", using a name from the list, or "1: unknown" if it is none of them. Write nothing else."""


class Doubt(TypedDict):
    id: str
    made_from: list[str]
    book: str
    content: str  # the question
    people: list[list[str]]  # each one's names, of which the first is the cast's
    speeches: list[tuple[int, str]]  # the start and the opening words of each that is asked about


def doubts_in(name: str, book: Book, speeches: list[Speech], least: float) -> Iterator[Doubt]:
    groups: list[list[int]] = []
    for index in (index for index, speech in enumerate(speeches) if speech.confidence < least):
        group, start = groups[-1] if groups else [], speeches[index].start
        is_near = group and start - speeches[group[-1]].end < BEFORE + AFTER
        if is_near and start - speeches[group[0]].start < LONGEST and len(group) < MOST_ASKED:
            group.append(index)
        else:
            groups.append([index])
    chief = [person for person, _ in _voices(speeches).most_common(5)]
    for group in groups:
        asked, near = [speeches[at] for at in group], speeches[max(group[0] - NEARBY, 0) : group[-1] + NEARBY]
        people = list(
            dict.fromkeys([person for person, _ in _voices(near).most_common(MOST_OFFERED)] + chief)
        )
        if people[1:]:
            listed = "\n".join(_entry(person, person is asked[0].narrator) for person in people)
            yield Doubt(
                id=f"{name}:{asked[0].start}",
                made_from=[name],
                book=name,
                content=f"People:\n{listed}\n\nPassage:\n{_passage(book, asked)}",
                people=[[str(person.name), *person.aliases] for person in people],
                speeches=[
                    (one.start, opening(book.clean(one.parts[0].start, one.parts[0].end))) for one in asked
                ],
            )


def question(doubt: Doubt) -> list[Message]:
    return [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": doubt["content"]}]


def answers(doubt: Doubt, reply: str) -> dict[int, str]:
    """The speaker of each speech, by its place in the question. Only an offered name counts."""
    known = {plain_name(alias): names[0] for names in reversed(doubt["people"]) for alias in names}
    named = (
        (int(number) - 1, known.get(plain_name(name.strip('*_"` '))))
        for number, name in ANSWER.findall(reply)
    )
    return {place: name for place, name in named if name and 0 <= place < len(doubt["speeches"])}


def _voices(speeches: list[Speech]) -> Counter[Person]:
    return Counter(speech.speaker for speech in speeches if speech.speaker.name)


def _entry(person: Person, narrates: bool) -> str:
    others = [alias for alias in person.aliases if alias != person.name][:4] + [
        '"I" in the narration'
    ] * narrates
    return f"- {person.name}" + (f" (also {', '.join(others)})" if others else "")


def _passage(book: Book, asked: list[Speech]) -> str:
    start, end = asked[0].start - BEFORE, asked[-1].end + AFTER
    first, last = (bisect(book.paragraphs, at, key=lambda paragraph: paragraph.end) for at in (start, end))
    texts = []
    for paragraph in book.paragraphs[first : last + 1]:
        at, stop, pieces = max(paragraph.start, start), min(paragraph.end, end), list[str]()
        for number, speech in enumerate(asked, 1):
            if at <= speech.start < stop:
                pieces += _shortened(book.clean(at, speech.start)), f"[{number}]"
                at = speech.start
        texts.append(" ".join(filter(None, (*pieces, _shortened(book.clean(at, stop))))))
    return "\n\n".join(filter(None, texts))


def _shortened(text: str) -> str:
    half = LONGEST_PARAGRAPH // 2
    return text if len(text) <= LONGEST_PARAGRAPH else f"{text[:half]} … {text[-half:]}"
