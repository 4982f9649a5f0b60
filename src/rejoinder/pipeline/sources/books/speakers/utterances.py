"""Join the quotations that a tag interrupts, and note what each says about the people present."""

import re
from itertools import zip_longest

from msgspec import Struct, field

from rejoinder.pipeline.sources.books.book import Book, Quotation
from rejoinder.pipeline.sources.books.speakers.names import Name
from rejoinder.pipeline.sources.books.speakers.narration import POSSESSIVE, SENTENCE_BREAK, Narration
from rejoinder.pipeline.sources.books.speakers.tags import SpeechTag, tag_after, tag_before
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    CHORUS,
    FORMS_OF_ADDRESS,
    REPLYING,
    RESUMING,
    THINKING,
    any_of,
)

_ENDEARMENT = r"(?:(?:[Mm]y|[Dd]ear(?:est)?|[Gg]ood|[Pp]oor|little|old|own|sweet|darling|young)\s++){0,3}+"
BEFORE_ADDRESS = re.compile(
    r"(?:[,.!?;:—–‘“\"'(-]|\b(?:Oh|O|Ah|Well|Yes|No|Now|But|Why|you|[Hh][ue]llo|night|morning|bye))"
    rf"\s*+_?{_ENDEARMENT}$"
)
AFTER_ADDRESS = re.compile(r"_?(?:\s+(?:dear|darling|love)|)\s*+(?:[,.!?;:—–]|--|$)")
IN_A_LIST = re.compile(r",\s+(?:who|whom|whose|and\s+[A-Z]\w)")
INTRODUCTION = re.compile(r"[IMm](?:(?<=\bI)(?:\s+am|['’]m)|(?<!I)y\s+name(?:\s+is|['’]s))\s+$")
_CASES = [case(form) for form in FORMS_OF_ADDRESS for case in (str.lower, str.capitalize, str.upper)]
_FORM = rf"{_ENDEARMENT}({any_of(_CASES)})(?=[,.!?;:—–]|--|$)"
FORM_OF_ADDRESS, OPENING_ADDRESS = (
    re.compile(rf",\s++{_FORM}"),
    re.compile(rf"(?:Oh!?\s+|)(?!Poor|Good){_FORM}"),
)
TO_ONESELF = re.compile(
    r"to(?<!\wto)(?<!almost.to)(?<!half.to)(?<!\bif.to)(?<!than.to)\s+(?:him|her|my|it)self\b"
)
MID_SENTENCE = re.compile(r"[a-z][^\S\n]*\n?[^\S\n]*\Z")
WORD = re.compile(r"[^\W_]")


class Utterance(Struct, gc=False):
    """Quotations that are surely in one voice."""

    start: int
    end: int
    is_frame: bool = False
    quotations: list[Quotation] = field(default_factory=list)
    tags: list[SpeechTag] = field(default_factory=list)
    tag: SpeechTag | None = None  # the first of them that names the speaker, or else the first of all
    addressed: list[Name] = field(default_factory=list)
    introduced: Name | None = None  # "I am Anna"
    form_of_address: str = ""  # "sir", "mamma" and the like
    discussed: list[Name] = field(default_factory=list)

    @property
    def addressed_gender(self) -> str | None:
        return FORMS_OF_ADDRESS.get(self.form_of_address)

    def add_tag(self, tag: SpeechTag) -> None:
        self.tags.append(tag)
        if not self.tag or (tag.names_speaker and not self.tag.names_speaker):
            self.tag = tag


def unframed_quotations(book: Book) -> list[Quotation]:
    """A frame story counts as narration, and gives way to the quotations within it."""
    return [q for outer in book.quotations for q in (outer.nested if outer.kind == "frame" else [outer])]


def find_utterances(book: Book, narration: Narration, quotations: list[Quotation]) -> list[Utterance]:
    spoken = [quotation for quotation in quotations if quotation.kind in ("speech", "frame")]
    utterances: list[Utterance] = []
    read_to = 0  # narration before this is part of an earlier tag
    interruption: SpeechTag | None = None  # a tag that is all there is between two quotations
    for quotation, following in zip_longest(spoken, spoken[1:]):
        closes = book.paragraphs[quotation.paragraph].end
        stop = following.start if following and following.start < closes else closes
        has_more = quotation.end < stop
        after = (
            tag_after(narration, quotation.end, stop, _last_mark(book.text, quotation)) if has_more else None
        )
        is_frame = quotation.kind == "frame"
        if (
            not utterances
            or is_frame != utterances[-1].is_frame
            or not (
                (quotation.continues and (is_frame or not _names_another(after, utterances[-1])))
                or _resumes_sentence(book.text, utterances[-1].quotations[-1], quotation)
                or (interruption and _goes_on(narration, interruption, quotation, after))
            )
        ):
            before = _lead_in(
                book, narration, interruption.subject.end if interruption else read_to, quotation
            )
            if before and after and _outranks(book, before, after, quotation):
                after = None
            utterances.append(Utterance(quotation.start, quotation.end, is_frame))
            if before and not after:
                utterances[-1].add_tag(before)
        utterance = utterances[-1]
        utterance.quotations.append(quotation)
        utterance.end = quotation.end
        if after:
            utterance.add_tag(after)
        if not (is_frame and quotation.nested):  # the names in its dialogue are called by others
            _note_people(utterance, narration, *quotation.inner)
        read_to = after.end if after else quotation.end
        interruption = after if stop < closes and not WORD.search(book.text, read_to, stop) else None
    return utterances


def is_aside(book: Book, utterance: Utterance) -> bool:
    """Whether it is thought, reported, said to oneself or in chorus, or quoted in passing: nobody's turn."""
    text, first = book.text, utterance.quotations[0]
    if (initial := _initial(text, first)).islower():
        return True
    if (tag := utterance.tag) and tag.verb:
        to_oneself = TO_ONESELF.search(text, tag.subject.start, min(tag.end, tag.subject.end + 30))
        is_chorus = not CHORUS.isdisjoint(tag.subject.name.words[:2])
        return tag.verb in THINKING or is_chorus or bool(to_oneself)
    ends_paragraph = utterance.end >= book.paragraphs[utterance.quotations[-1].paragraph].end
    is_whole = ends_paragraph and initial.isupper()
    return not is_whole and bool(MID_SENTENCE.search(text, first.start - 4, first.start))


def _initial(text: str, quotation: Quotation) -> str:
    start, end = quotation.inner
    return text[start] if start < end else ""


def _last_mark(text: str, quotation: Quotation) -> str:
    start, end = quotation.inner
    return text[max(start, end - 4) : end].rstrip("_ ")[-1:]


def _names_another(tag: SpeechTag | None, utterance: Utterance) -> bool:
    """A new name in the tag shows that the speech above did not run on, but lost its closing mark."""
    if tag is None or tag.subject.name.kind != "name" or not tag.verb or tag.verb in RESUMING:
        return False
    return tag.verb in REPLYING or any(old.subject.name != tag.subject.name for old in utterance.tags)


def _resumes_sentence(text: str, previous: Quotation, quotation: Quotation) -> bool:
    """Whether a sentence goes on after an interruption: `"I think"--he rose--"that we are late."`"""
    return (
        previous.paragraph == quotation.paragraph
        and _initial(text, quotation).islower()
        and _last_mark(text, previous) not in ".!?"
        and not SENTENCE_BREAK.search(text, previous.end, quotation.start)
    )


def _goes_on(
    narration: Narration, interruption: SpeechTag, quotation: Quotation, after: SpeechTag | None
) -> bool:
    """Whether the quotation after a tag is in the same voice, unlike "called Helen, while Margaret said:"."""
    if _initial(narration.text, quotation).islower():
        return True
    tag = after or tag_before(narration, interruption.subject.end, quotation.start)
    if tag is None or tag.subject.name == interruption.subject.name:
        return True
    return not after and not (tag.verb and tag.subject.name.kind == "name")


def _lead_in(book: Book, narration: Narration, read_to: int, quotation: Quotation) -> SpeechTag | None:
    """The tag before a quotation, which may end the paragraph above."""
    paragraph = book.paragraphs[quotation.paragraph]
    if quotation.paragraph and quotation.start - paragraph.start < 3:
        paragraph = book.paragraphs[quotation.paragraph - 1]
    if read_to >= paragraph.end or paragraph.kind != "text":
        return None
    start, end = max(paragraph.start, read_to), min(paragraph.end, quotation.start)
    return tag_before(narration, start, end) if start < end else None


def _outranks(book: Book, before: SpeechTag, after: SpeechTag, quotation: Quotation) -> bool:
    """In `When Anna said, "Come," he answered`, the second tag belongs to no quotation or to the next."""
    is_beside = before.end >= book.paragraphs[quotation.paragraph].start
    is_inverted = after.verb in book.text[after.start : after.subject.start]
    return bool(before.verb) and (not after.verb or (is_beside and not is_inverted))


def _note_people(utterance: Utterance, narration: Narration, start: int, end: int) -> None:
    text = narration.text
    for mention in narration.mentions.between(start, end):
        window = max(start - 1, mention.start - 28), mention.start
        if (
            AFTER_ADDRESS.match(text, mention.end, end)
            and (mention.start == start or BEFORE_ADDRESS.search(text, *window))
            and not IN_A_LIST.match(text, mention.end, end)
        ):
            utterance.addressed.append(mention.name)
        elif not INTRODUCTION.search(text, *window):
            utterance.discussed.append(mention.name)
        elif not POSSESSIVE.match(text, mention.end):
            utterance.introduced = mention.name
    if found := OPENING_ADDRESS.match(text, start, end) or FORM_OF_ADDRESS.search(text, start, end):
        utterance.form_of_address = found[1].lower()
