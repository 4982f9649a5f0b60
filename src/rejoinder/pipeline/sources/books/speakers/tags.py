"""Find a speech's tag: the words that say who speaks, such as "said Anna"."""

import re

from msgspec import Struct

from rejoinder.pipeline.sources.books.speakers.names import HE, SHE, Mention
from rejoinder.pipeline.sources.books.speakers.narration import (
    POSSESSIVE,
    PRONOUNS,
    REACH,
    SENTENCE_BREAK,
    Narration,
    skip,
)
from rejoinder.pipeline.sources.books.speakers.vocabulary import (
    HEARD,
    SAYING,
    SPEAKING_UP,
    SPEECH_VERBS,
    any_of,
    whole_word,
)

_VERB = any_of(SPEECH_VERBS)
_PRESENT = r"(?!towards|perhaps|whereas|besides|this)[a-z]{3,}s(?<![su]s)(?=\s+[A-Z])"  # "sneers Tom"
_ADVERB = (
    r"(?:[a-z]+ly|had|has|was|would|could"
    r"|here|then|now|next|again|only|also|soon|still|just|thus|at\s+(?:last|length|once))\s+"
)

PUNCTUATION = re.compile(r"[\s,;:—–()_-]*")
VERB = re.compile(whole_word(*SPEECH_VERBS, *SAYING))
# "said", "broke in", before the subject
VERB_FIRST = re.compile(
    rf"(?:{_ADVERB})?({_VERB}|Said|[a-z]+ed\b|{_PRESENT})\s+(?:(?:in|on|out|up|back)\s+)?(?:[a-z]+ly,?\s+(?=\w))?"
)
# ", smiling, at last said", after the subject. The group is set only for a verb of speech.
VERB_NEXT = re.compile(rf"(?:,[^,.]{{1,60}},)?\s+(?:{_ADVERB}){{0,3}}(?:({_VERB})|[a-z]+)")
# "began to climb", "put the cup down"
OTHER_SENSE = re.compile(
    r"(?:began|put|joined|went|broke|thought|spoke|offered)\s+(?!in\b|on\b|out\b|[a-z]+ly\b)\w"
)
# "was Anna's answer", "was the view of Tom", "came from Tom"
NO_VERB = re.compile(
    r"(?:(?:was|were|came)\s+(?:the\s+\w+\s+of\s+|\w+ed\s+by\s+|from\s+|all\s+)?|from\s+)(\S+)"
)
# between a name and its verb: "Anna's quick reply", "heard Anna say"
OWNS = re.compile(rf"['’]s?\s+(?:\w+\s+)?|\s+(?:was\s+heard\s+(?:to\s+)?)?(?:{_ADVERB})?")
OVERHEARD = re.compile(r"heard\s+(him|her)\s+$")
# "turned to Anna, who said", "who, smiling, said", "who rose and said"
RELATIVE = re.compile(rf",\s+who(?:,[^,.]{{1,70}},|\s[^,.]{{1,60}},?\s+and)?\s+(?:{_ADVERB}){{0,2}}")
CONJUNCTION = re.compile(r"(?:and|but|while|for|so|when|which|before|until|till|though|that)\b")
# "It was Anna who spoke", "This from Anna", "The speaker was Anna"
POINTED_OUT = re.compile(
    r"It\s+was\s+(?=[^,]{2,30}\s+(?:who|that)\s+(?:spoke|said|asked|answered|replied))"
    r"|This\s+(?:was\s+|came\s+)?from\s+|The\s+speaker\s+was\s+"
)
WAS_TOLD = re.compile(
    r"\s+(?:was|were)\s+(?:\w+ly\s+)?(?:told|asked|informed|answered|assured)\b"
)  # the hearer
PASSIVE = re.compile(r"\s+by\s+")  # "was accosted by Anna,"
SUBORDINATOR = re.compile(
    r"\b(?i:that|which|if|as|whom|what|how|where|because|though|than|after|before|until|till)\s+(?:the\s+)?$"
)
AFTER_NAME_AND = re.compile(r"\b[A-Z][a-z]+\s+and\s+$")
# The end of a sentence that leads into a speech. It has a full stop only in "Anna began again."
LEADING_MARKS = tuple(",:;—–-")
SPEAKS_UP = re.compile(rf"{whole_word(*SPEAKING_UP)}(?:\s+(?:in|on|again|[a-z]+ly))?\.$")


class SpeechTag(Struct, frozen=True, gc=False):
    subject: Mention
    verb: str  # empty unless it is one of speech
    start: int
    end: int  # of its whole sentence

    @property
    def names_speaker(self) -> bool:
        return bool(self.verb) and self.subject.name.kind in ("name", "narrator")


def tag_after(narration: Narration, start: int, end: int, last_mark: str) -> SpeechTag | None:
    """The tag that opens some narration. `last_mark` ends the speech before it."""
    text = narration.text
    start = skip(PUNCTUATION, text, start, end)
    if start == end:
        return None
    end = min(end, start + REACH)
    if stop := SENTENCE_BREAK.search(text, start, end):
        end = stop.start() + 1
    if found := POINTED_OUT.match(text, start, end):
        subject = narration.person_at(found.end(), end)
        return SpeechTag(subject, "said", start, end) if subject else None
    if found := NO_VERB.match(text, start, end):
        pronoun = PRONOUNS.get(found[1])
        owners = [Mention(*found.span(1), pronoun)] if pronoun else narration.mentions.between(*found.span(1))
        return SpeechTag(owners[0], "said", start, end) if owners else None
    if verb := VERB_FIRST.match(text, start, end):
        subject = narration.person_at(verb.end(), end)
        return SpeechTag(subject, verb[1], start, end) if subject else None
    runs_on = last_mark == "," or last_mark.isalpha() or text[start].islower()
    if (subject := narration.person_at(start, end)) and (verb := VERB_NEXT.match(text, subject.end, end)):
        if WAS_TOLD.match(text, subject.end, end):
            return None
        is_speech = verb[1] and not OTHER_SENSE.match(text, verb.start(1), end)
        if runs_on or (is_speech and last_mark != "."):
            return SpeechTag(subject, verb[1] or "", start, end)
    if runs_on and not CONJUNCTION.match(text, start) and (verb := VERB.search(text, start, end)):
        subject = _subject_of(narration, verb, start, end)
        return SpeechTag(subject, verb[0], start, end) if subject else None
    return None


def tag_before(narration: Narration, start: int, end: int) -> SpeechTag | None:
    """The tag that ends some narration and leads into a speech: "Anna turned, and said:"."""
    last = narration.text[max(start, end - 24) : end].rstrip()
    if not (
        last.endswith(LEADING_MARKS) or last[-1:].islower() or (last.endswith(".") and SPEAKS_UP.search(last))
    ):
        return None
    start, end = narration.sentences(max(start, end - REACH), end)[-1]
    if verbs := list(VERB.finditer(narration.text, max(start, end - 150), end)):
        subject = _subject_of(narration, verbs[-1], skip(PUNCTUATION, narration.text, start, end), end)
        return SpeechTag(subject, verbs[-1][0], start, end) if subject else None
    actors = narration.actors(start, end)
    return SpeechTag(actors[0], "", start, end) if actors else None


def _is_subordinate(text: str, actor: Mention) -> bool:
    """Whether it belongs to a minor clause: "seeing that he was tired", "who was watching Anna and Tom,"."""
    window = actor.start - 24, actor.start
    is_listed = text.startswith(",", actor.end) and AFTER_NAME_AND.search(text, *window)
    return bool(is_listed or SUBORDINATOR.search(text, *window))


def _subject_of(narration: Narration, verb: re.Match[str], start: int, end: int) -> Mention | None:
    text = narration.text
    if verb[0] in HEARD and (heard := OVERHEARD.search(text, max(start, verb.start() - 20), verb.start())):
        return Mention(*heard.span(1), HE if heard[1] == "him" else SHE)
    if (by := PASSIVE.match(text, verb.end(), end)) and (agent := narration.person_at(by.end(), end)):
        return agent
    for owner in narration.mentions.between(start, verb.start())[-1:]:
        link = text[owner.end : verb.start()]
        if RELATIVE.fullmatch(link) or (OWNS.fullmatch(link) and (link[0] in "'’" or verb[0] in HEARD)):
            return owner
    actors = [one for one in narration.actors(start, verb.start()) if not POSSESSIVE.match(text, one.end)]
    for subject in filter(None, (*actors[-1:], narration.person_at(start, end))):
        if skip(VERB_NEXT, text, subject.end, end) == verb.end():
            return subject
    if actors:
        # In "Anna, seeing that he was tired, said", the nearest actor is not the one who speaks.
        chief = [one for one in actors if not _is_subordinate(text, one)]
        return (chief or actors)[-1]
    inverted = narration.person_at(skip(PUNCTUATION, text, verb.end(), end), end)
    return inverted if inverted and inverted.name.kind != "description" and verb[0] in SPEECH_VERBS else None
