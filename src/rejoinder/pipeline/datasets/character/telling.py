"""What a book tells around its speeches: its title and chapters, its narrator, and the narration."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise

from rejoinder.pipeline.datasets.character.identity import name_words, names_of_their_own, untitled
from rejoinder.pipeline.datasets.character.third_person import retold
from rejoinder.pipeline.sources.books.book import Book
from rejoinder.pipeline.sources.books.editions.paragraphs import CHAPTER
from rejoinder.pipeline.sources.books.speakers.narration import SENTENCE_BREAK
from rejoinder.pipeline.sources.books.speakers.speech import Person, Speech
from rejoinder.pipeline.sources.books.speakers.vocabulary import TITLES
from rejoinder.rows.records import Row

TITLE_PAGE = 2500  # characters
TITLE_LINES = (
    re.compile(r"^Title:[ \t]*(\S.{0,119}?)\s*$", re.M),
    re.compile(r"Project Gutenberg(?:['’]s| E-?(?:book|text),?(?: of)?) (.{1,120}?),? by\b", re.I),
)
WHOLE = re.compile(r"[A-ZÀ-Þ][^\"“”‘«»*]*[.!?]")  # a sentence with no speech in it
SMALL_WORDS = re.compile(r"(?<=[\w,’] )(?:An?|And|At|By|For|From|In|Into|Of|On|The|To|With)\b")
INITIAL = re.compile(r"(?<!\w)(?<!\w['’])\w")
NUMBERING = re.compile(
    r"(?i:\b(?:chapter|adventure|stave|story|book|part)) (?:[IVXLC]+|\d+)\b|^(?:[IVXLC]+|\d+)\.(?= )"
)
BARE_NUMBER = re.compile(r"(?:^|(?<=\D\D ))(?<!(?i:chapter) )(?:[IVX]+|\d+)\.$")
APART = re.compile(r"(?i)\b(?:preface|foreword|introduction|dedication|contents|appendix|notes)\b")
LONGEST_TITLE = 70  # characters
FAMILY = {"Mother", "Father", "Aunt", "Auntie", "Uncle", "Granny", "Grandma", "Grandpa", "Madame", "Nurse"}


def title_of(row: Row, book: Book) -> str:
    """Nothing if the book gives none, since a file's name may be anything."""
    if found := next(
        filter(None, (line.search(row["content"], 0, TITLE_PAGE) for line in TITLE_LINES)), None
    ):
        return _cased(found[1])
    if row.get("format") == "epub":
        return row.get("title", "")
    first = next((book.clean(p.start, p.end) for p in book.paragraphs[:1] if p.kind == "heading"), "")
    return "" if CHAPTER.match(first.lstrip("# ")) else _cased(re.split(r"(?i) by\b", first)[0].strip("#. "))


def _cased(title: str) -> str:
    titled = INITIAL.sub(lambda letter: letter[0].upper(), title.lower())
    return SMALL_WORDS.sub(lambda word: word[0].lower(), titled) if title.isupper() else title


def sentences(text: str) -> list[str]:
    edges = [0, *(found.end() for found in SENTENCE_BREAK.finditer(text)), len(text)]
    return [text[start:end].strip() for start, end in pairwise(edges) if start < end]


@dataclass(frozen=True)
class Sentence:
    paragraph: int  # where that starts
    text: str


class Telling:
    def __init__(self, book: Book, speeches: list[Speech], shown: dict[Person, str]) -> None:
        """`shown` has the names to use in the place of the cast's."""
        self.book, self._speeches, self._shown = book, speeches, shown
        people = Counter(speech.speaker for speech in speeches)
        self._regulars = {person for person, count in people.items() if count >= len(speeches) / 100}
        self.people = {name_words(name): one for one in reversed(people) for name in names_of_their_own(one)}
        self._names_of_men, self._names_of_women = (
            {words[-1] for words, one in self.people.items() if words and one.gender != other}
            for other in "FM"
        )
        runs = groupby(book.paragraphs, lambda paragraph: paragraph.kind == "heading")
        headings = [list(run) for is_heading, run in runs if is_heading]
        self._chapters = [0, *(run[0].start for run in headings)]
        self._headings = ["", *(" ".join(book.clean(p.start, p.end) for p in run) for run in headings)]
        self._uses = cache(lambda words: len(re.findall(rf"{re.escape(words)}\b", book.text)))
        self._breaks = [paragraph.start for paragraph in book.paragraphs if paragraph.kind != "text"]

    def chapter(self, at: int) -> int:
        return bisect_right(self._chapters, at) - 1

    def chapter_title(self, at: int) -> str:
        """What follows the number in the last heading that has one. A bare "II." only divides a chapter."""
        for heading in reversed(self._headings[: self.chapter(at) + 1]):
            numbers = [*NUMBERING.finditer(heading := BARE_NUMBER.sub("", heading))]
            if numbers:
                title = _cased(heading[numbers[-1].end() :].strip(" .:—-"))
                return title if len(title) <= LONGEST_TITLE else ""
        return ""

    def is_story(self, at: int) -> bool:
        """In a preface, "I" is the author."""
        heading = self._headings[self.chapter(at)]
        return not APART.search(heading) or bool(
            NUMBERING.search(heading.rpartition(APART.findall(heading)[-1])[2])
        )

    def section_start(self, at: int) -> int:
        """The last heading or row of stars."""
        return self._breaks[index - 1] if (index := bisect_right(self._breaks, at)) else 0

    def narrator(self, at: int) -> Person | None:
        """That of the next speech, unless a heading comes first."""
        index = bisect_left(self._speeches, at, key=lambda speech: speech.end)
        near = self._speeches[max(index - 1, 0) : index + 1]
        here = [one for one in near if self.chapter(one.start) == self.chapter(at)] or near
        narrator = here[-1].narrator if here else None
        return narrator if narrator in self._regulars else None  # or else "I" is only the author

    def shows(self, person: Person, start: int, end: int) -> bool:
        """Whether the narration in a span names someone. If not, they are unlikely to be speaking there."""
        if self.book.form == "play" or self.narrator(end) is person:
            return True
        quotations, text = self.book.quotations, self.book.text
        first, last = (bisect_left(quotations, at, key=lambda one: one.end) for at in (start, end))
        edges = [
            max(start, 0),
            *(at for one in quotations[first : last + 1] for at in (one.start, one.end)),
            end,
        ]
        told = " ".join(
            " ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)).split()
        ).lower()
        return not person.aliases or any(name.lower() in told for name in person.aliases)

    def name(self, person: Person, at: int) -> str | None:
        """One that can stand in a sentence of the third person."""
        name = self._shown.get(person, person.name)
        if name and name.startswith("my ") and self.narrator(at) is not person:
            return self.retold(name, at)
        if name == "Narrator":
            return "the narrator"
        if not name or name in FAMILY:
            return name
        is_epithet = name.istitle() and 3 * self._uses(f"the {name}") > self._uses(name)  # "the Australian"
        return f"the {name}" if is_epithet or name in TITLES else name

    def _short_name(self, person: Person, at: int) -> str | None:
        """The one word of their name by which the book calls them most, if it ever does."""
        name = self.name(person, at)
        words = [word for word in (name or "").split() if word.istitle() and untitled(word)]
        own = [word for word in words if self.people.get(name_words(word)) is person]
        return max(own, key=self._uses) if own and (name or "").istitle() else name

    def retold(self, text: str, at: int, actor: Person | None = None) -> str | None:
        """Narration in the third person. `actor` is its subject, where that goes without saying."""
        if (narrator := self.narrator(at)) is None:
            return retold(text, None, None)
        rivals = self._names_of_men if narrator.gender == "M" else self._names_of_women
        return retold(text, self._short_name(narrator, at), narrator.gender, rivals, actor is narrator)

    def speech_before(self, at: int) -> Speech | None:
        """In the same section."""
        index = bisect_left(self._speeches, at, key=lambda speech: speech.start)
        before = self._speeches[index - 1] if index else None
        return before if before and before.start >= self.section_start(at) else None

    def narration(self, start: int, end: int) -> Iterator[Sentence]:
        """What stands in the paragraphs that start in a span, up to the first speech of each."""
        paragraphs, quotations = self.book.paragraphs, self.book.quotations
        first, last = (bisect_left(paragraphs, at, key=lambda one: one.start) for at in (start, end))
        for paragraph in paragraphs[first:last] if self.book.form != "play" else ():
            index = bisect_left(quotations, paragraph.start, key=lambda quotation: quotation.start)
            stops = (one.start for one in quotations[index : index + 9] if one.kind not in ("title", "scare"))
            text = self.book.clean(paragraph.start, min(next(stops, end), paragraph.end, end))
            if paragraph.kind == "text":
                yield from (Sentence(paragraph.start, one) for one in sentences(text))

    def told(self, sentence: Sentence) -> str | None:
        """A sentence in the third person, if it is whole and can be put so."""
        return self.retold(sentence.text, sentence.paragraph) if WHOLE.fullmatch(sentence.text) else None
