"""Read the narration around a speech: its tag, and who acts nearby."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rejoinder.books.speakers.lexicon import ABBREVIATIONS, PERSON_NOUNS, SAYING, SPEECH_VERBS, any_of
from rejoinder.books.speakers.names import HE, NARRATOR, SHE, Mention, Mentions, Name

REACH = 700  # characters of narration that are read on each side of a speech

PRONOUNS = {"he": HE, "his": HE, "she": SHE, "her": SHE, "i": NARRATOR, "my": NARRATOR}
_VERB, _NOUN = any_of(SPEECH_VERBS), any_of(PERSON_NOUNS)
_DETERMINER = r"(?:[Tt]h(?:e|at|is)|[Hh](?:is|er)|[Mm]y|[Oo]ur|[Tt]heir|[Aa]n?|[Aa]nother)\s+"
_FILLER = (
    r"(?:\w+ly|had|has|would|could|then|now|again|only|also|at\s+(?:last|length|once)|soon|still|was|just)\s+"
)
_LINKING = r"(?:with|in|to|at|as|of|on|who|and|from|after|for|by|when|but|that|was|had|\w+ly|\w+ing)\b"
_ADJECTIVES = rf"(?:(?!{_LINKING})[a-z-]+\s+){{0,2}}"

OPENING = re.compile(r"[\s,;:—–()_-]*")
VERB_FIRST = re.compile(
    rf"(?:{_FILLER})?({_VERB}|Said|[a-z]+ed\b)\s+(?:(?:in|on|out|up|back)\s+)?(?:\w+ly,?\s+(?=\w))?"
)
VERB_NEXT = re.compile(rf"(?:,[^,.]{{1,60}},)?\s+(?:{_FILLER}){{0,3}}(?:({_VERB})|[a-z]+)")
WAS_ANSWER = re.compile(
    r"(?:(?:was|came)\s+(?:the\s+\w+\s+of\s+|\w+ed\s+by\s+|from\s+|all\s+)?|from\s+)(\S+)"
)
OTHER_SENSE = re.compile(r"(?:began|put|went|broke|thought|spoke|offered)\s+(?!in\b|on\b|out\b|\w+ly\b)\w")
DISTINCTION = re.compile(
    r"\s+(?:in|with)\s+the\s+(?!same|most|utmost|greatest)[a-z-]+\s+(?!tone|voice|manner)[a-z]+(?=[,.;:])"
)
CONJUNCTION = re.compile(r"(?:and|but|while|for|so|when|which)\b")
SUBORDINATE = re.compile(
    r"\b(?i:that|which|if|as|whom|what|how|where|because|though|than|after|before|until|till)\s+(?:the\s+)?$"
)
PREDICATE = re.compile(
    rf"\s+(?:{_VERB}|(?:had|was|could|would|did|took|sat|stood|shook|gave|came|made|rose|drew|[a-z]{{3,}}ed)\b)|,\s+who\b"
)
OBJECT = re.compile(r"\b(?:to|at|of|on|by|for|with|from|upon|towards?)\s+(?:the\s+)?$")
VERB = re.compile(rf"\b(?:{_VERB}|{any_of(SAYING)})")
PRONOUN = re.compile(r"(?:[Ss]he|[Hh]e|I)\b")
BEFORE_NAME = re.compile(
    r"(?:(?:[Tt]he|[Hh]is|[Hh]er|[Mm]y|an?)\s+(?:(?:\w+\s+)?voice\s+of\s+|(?!voice)[A-Za-z]+\s+)?)?(?:(?:[Pp]oor|little|[Oo]ld|[Yy]oung)\s+)*"
)
DESCRIPTION = re.compile(rf"({_DETERMINER})({_ADJECTIVES}{_NOUN})(?!['’-])")
ANY_DESCRIPTION = re.compile(
    rf"((?:[Tt]he|[Aa]n?|[Aa]nother|[Mm]y|[Hh](?:is|er)(?=\s+\w+\s+\w+[,.]))\s+)([a-z-]+(?:\s+(?!{_LINKING})[a-z-]+(?=[,.;]))?)"
)
POSSESSIVE = re.compile(r"['’]s?(?=\s)(?!\s+voice)")
OWNED = re.compile(r"['’]s?\s+(?:\w+\s+)?")
ACTOR = re.compile(rf"\b(?:([Ss]he|[Hh]e|I)\b|{DESCRIPTION.pattern}|(His|Her|My)\b)")
CLAUSE_START = re.compile(
    r"(?:[^\w\s]|\n\s*\n|\b(?i:and|but|when|as|while|then|till|until|before|so|now|here|last|presently|suddenly))"
    r"\s*(?:(?i:the|poor|old|young|little)\s+(?:[A-Z]\w+\s+)?)*$"
)
_NO_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in sorted(ABBREVIATIONS))
SENTENCE_BREAK = re.compile(rf"[.!?]{_NO_ABBREVIATION}[)'\"’”]?\s+(?=[^a-z\s])")
LEADS_IN = re.compile(r"(?:[,:;—–-]|\b[a-z]+)\s*$")


class Tag(NamedTuple):
    """The words that say who speaks, such as "said Anna"."""

    subject: Mention
    verb: str
    start: int
    end: int  # of its whole sentence


class Narration:
    def __init__(self, text: str, mentions: Mentions) -> None:
        self.text, self.mentions = text, mentions

    def sentences(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for found in SENTENCE_BREAK.finditer(self.text, start, end):
            yield start, found.start() + 1
            start = found.end()
        yield start, end

    def tag_after(self, start: int, end: int, last_mark: str) -> Tag | None:
        """The tag that opens some narration. `last_mark` ends the speech before it."""
        text = self.text
        start = _skip(OPENING, text, start, end)
        _, end = next(self.sentences(start, min(end, start + REACH)))
        runs_on = last_mark == "," or text[start : start + 1].islower()
        if noun := WAS_ANSWER.match(text, start, end):
            return next((Tag(owner, "was", start, end) for owner in self._owners(noun)), None)
        if verb := VERB_FIRST.match(text, start, end):
            subject = self._subject(verb.end(), end)
            return subject and Tag(subject, verb[1], start, end)
        subject = self._subject(start, end)
        verb = subject and VERB_NEXT.match(text, subject.end, end)
        if (
            subject
            and verb
            and (
                runs_on or (verb[1] and last_mark != "." and not OTHER_SENSE.match(text, verb.start(1), end))
            )
        ):
            return Tag(subject, verb[1] or "", start, end)
        if runs_on and not CONJUNCTION.match(text, start) and (verb := VERB.search(text, start, end)):
            return self._tag_around(verb, start, end)
        return None

    def tag_before(self, start: int, end: int) -> Tag | None:
        """The tag that ends some narration and leads into a speech: "Anna turned, and said:"."""
        if not LEADS_IN.search(self.text, max(start, end - 16), end):
            return None
        *_, (start, end) = self.sentences(max(start, end - REACH), end)
        if verbs := list(VERB.finditer(self.text, max(start, end - 150), end)):
            return self._tag_around(verbs[-1], start, end)
        actors = self.actors(start, end)
        return Tag(actors[0], "", start, end) if actors else None

    def actors(self, start: int, end: int) -> list[Mention]:
        """The people who seem to be the subject of a clause, in order."""
        found = [mention for mention in self.mentions.between(start, end) if self._acts(mention, start)]
        for actor in ACTOR.finditer(self.text, start, end):
            if pronoun := actor[1] or actor[4]:
                found.append(Mention(*actor.span(), PRONOUNS[pronoun.lower()]))
            elif self._acts(mention := Mention(*actor.span(), _described(actor[2], actor[3])), start):
                found.append(mention)
        return sorted(found)

    def _acts(self, mention: Mention, start: int) -> bool:
        before = self.text[max(start, mention.start - 22) : mention.start]
        if CLAUSE_START.search(before) or not before.strip():
            return True
        predicate = PREDICATE.match(self.text, mention.end)
        return predicate is not None and not OBJECT.search(before)

    def _owners(self, noun: re.Match[str]) -> list[Mention]:
        """Whose answer it is, in "was Anna's answer" and "was her reply"."""
        pronoun = PRONOUNS.get(noun[1])
        return [Mention(*noun.span(1), pronoun)] if pronoun else self.mentions.between(*noun.span(1))

    def main_actors(self, start: int, end: int) -> list[Mention]:
        """The first actor of each sentence that has one."""
        actors = iter(self.actors(start, end))
        actor, found = next(actors, None), []
        for _, stop in self.sentences(start, end) if actor else ():
            if actor and actor.start < stop:
                found.append(actor)
            while actor and actor.start < stop:
                actor = next(actors, None)
        return found

    def _tag_around(self, verb: re.Match[str], start: int, end: int) -> Tag | None:
        subject = self._subject_of(verb, _skip(OPENING, self.text, start, end), end)
        return subject and Tag(subject, verb[0], start, end)

    def _subject_of(self, verb: re.Match[str], start: int, end: int) -> Mention | None:
        text = self.text
        for owner in self.mentions.between(max(start, verb.start() - 40), verb.start())[-1:]:
            if OWNED.fullmatch(text, owner.end, verb.start()):  # "Anna's quick reply"
                return owner
        actors = [
            actor for actor in self.actors(start, verb.start()) if not POSSESSIVE.match(text, actor.end)
        ]
        for subject in (*actors[-1:], self._subject(start, end)):
            if subject and (beside := VERB_NEXT.match(text, subject.end, end)) and beside.end() == verb.end():
                return subject
        # In "Anna, seeing that he was tired, said", the nearest actor is not the one who speaks.
        chief = [
            actor for actor in actors if not SUBORDINATE.search(text, max(actor.start - 14, 0), actor.start)
        ]
        if actors:
            return (chief or actors)[-1]
        inverted = self._subject(_skip(OPENING, text, verb.end(), end), end)
        return (
            inverted if inverted and inverted.name.kind != "description" and verb[0] in SPEECH_VERBS else None
        )

    def _subject(self, start: int, end: int) -> Mention | None:
        """Whoever is referred to at exactly this place."""
        text = self.text
        if pronoun := PRONOUN.match(text, start, end):
            return Mention(*pronoun.span(), PRONOUNS[pronoun[0].lower()])
        for mention in self.mentions.between(start, _skip(BEFORE_NAME, text, start, end) + 1):
            if not POSSESSIVE.match(text, mention.end):
                return mention
        if found := DESCRIPTION.match(text, start, end) or ANY_DESCRIPTION.match(text, start, end):
            more = DISTINCTION.match(text, found.end(), end)  # the man with the black beard
            return Mention(
                start, (more or found).end(), _described(found[1], found[2] + (more[0] if more else ""))
            )
        return None


def _skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start


def _described(determiner: str, words: str) -> Name:
    determiner = determiner.strip().lower()
    return Name(
        (determiner if determiner in ("his", "her", "my") else "the", *words.split()), kind="description"
    )
