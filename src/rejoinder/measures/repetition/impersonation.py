"""Find where a reply writes the user's words or deeds. The grammar is English."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rejoinder.measures.repetition.user_names import UserNames
from rejoinder.measures.repetition.voices import Voiced, voiced
from rejoinder.rows.records import Message
from rejoinder.text.passage import WORD, Span

NARRATES = re.compile(r"\b(?:narrat(?:or|e)|(?:game|dungeon) ?master|text adventure|second person)\b", re.I)
ANYONE = ("User", "USER", "You", "Human", "{{user}}", "<USER>")
HAS_A_LABEL = re.compile(r"\W{0,4}\w[\w .'’-]{0,30}[*_\]]*[:：]")
DIALOGUE = re.compile(r"[,.!?…—][\"”]\Z")
SUPPOSED = re.compile(r"\b(?:if|unless|whether|once|should)\b", re.IGNORECASE)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


SPEAKS = _set(
    """say said reply replied answer whisper mutter murmur ask shout admit tell told add respond exclaim
    stammer cry cried call snap insist breathe manage promise announce growl scream confess retort mumble
    blurt agree"""
)
# What is all but always a stage direction, and so tells even where speech and narration look alike.
GESTURES = _set(
    """reply whisper mutter murmur exclaim stammer growl retort mumble blurt nod sigh smile shrug grin laugh
    chuckle blush gasp groan frown hesitate gulp swallow wince flinch bow kneel weep sob smirk grit scoff
    giggle"""
)
MOVES = _set("stare glance rub roll lean slump trudge shake")
# What a narrator may not choose for a player, though it may say where they go.
CHOICES = _set(
    """decide agree accept refuse choose chose grab smash pocket attack drink drank buy bought sign hand kiss
    hug sprint flee panic scream shout promise confess"""
)
# What befalls the user, what they sense, and words that are no verb.
NO_DEEDS = _set(
    """are were is was be been have has had do does did can cannot could will would shall should may might
    must need see saw hear heard notice feel felt smell sense find found catch caught spot glimpse recognise
    recognize realise realize remember recall know knew seem appear wake woke awaken arrive get got lose lost
    and or both two all in on at to with from for of as by a an the that who if when while so up down over
    again too now here there her his your their its this out off away back into through once alone ever never
    like want think thought mean meant look"""
)


class UserPart:
    """What a conversation has shown of who the user is, and of what they last did."""

    def __init__(self) -> None:
        self._names = UserNames()
        self._narrated = False
        self._said = ""

    def learn(self, message: Message) -> None:
        self._names.learn(message)
        if message["role"] == "system":
            self._narrated |= bool(NARRATES.search(message["content"]))
        elif message["role"] == "user":
            self._said = message["content"]

    def taken_by(self, text: str) -> list[Span]:
        """The lines and sentences of a reply that are the user's to write."""
        names = self._names.sure()
        if ":" in text or "：" in text:
            # A reply that labels its own speech may have a cast, whose names are not the user's.
            labels = names if HAS_A_LABEL.match(text) else names + self._names.likely()
            if spans := [line.span() for line in _labelled(labels).finditer(text)]:
                return spans
        if not _subject(names).search(text):
            return []
        return [sentence.span for sentence in self._deeds(text, _subject(names))]

    def _deeds(self, text: str, subject: re.Pattern[str]) -> Iterator[Voiced]:
        parts = voiced(text)
        has_dialogue = any(part.voice == "quoted" and DIALOGUE.search(part.text) for part in parts)
        # Bare text is speech too, if actions are marked or it exclaims.
        bare_is_told = has_dialogue and not any(
            part.voice == "action" or (part.voice == "bare" and "!" in part.text) for part in parts
        )
        done = {stem for word in WORD.findall(self._said.lower()) for stem in _stems(word)}

        def is_taken(sentence: Voiced, found: re.Match[str]) -> bool:
            verb = _stems(found["verb"])
            if verb & SPEAKS and _beside_a_quotation(text, *(sentence.start + at for at in found.span())):
                return not self._is_retold(parts)
            before = sentence.text[: found.start()]
            if verb & done or SUPPOSED.search(before) or sentence.text.rstrip("* ").endswith("?"):
                return False
            if self._narrated:
                return bool(verb & (GESTURES | CHOICES))
            if sentence.voice == "action" or bare_is_told:
                return verb.isdisjoint(NO_DEEDS)
            is_present = not found["verb"].endswith("ed")  # "You hesitated." is speech
            told = has_dialogue or (is_present and not WORD.search(before))
            return told and bool(verb & (GESTURES | MOVES))

        for sentence in (one for part in parts if part.voice != "quoted" for one in part.sentences()):
            if any(is_taken(sentence, found) for found in subject.finditer(sentence.text)):
                yield sentence

    def _is_retold(self, parts: Sequence[Voiced]) -> bool:
        """Whether a quotation only gives what the user has just said."""
        said = " ".join(WORD.findall(self._said.lower()))
        quoted = (" ".join(WORD.findall(part.text.lower())) for part in parts if part.voice == "quoted")
        return any(words in said for words in quoted if " " in words)


@lru_cache(maxsize=256)
def _labelled(names: tuple[str, ...]) -> re.Pattern[str]:
    """A line under the user's name, or a quotation under it within a line."""
    labels = "|".join(map(re.escape, (*ANYONE, *names)))
    label = rf"(?:{labels})(?: \([^()\n]{{1,40}}\))?[*_\]]*[:：][ \t*_]*"
    return re.compile(
        rf"^[ \t*_#>\[]*{label}\S.*|(?<=[.!?*\"”] ){label}[\"“].*", re.MULTILINE | re.IGNORECASE
    )


@lru_cache(maxsize=256)
def _subject(names: tuple[str, ...]) -> re.Pattern[str]:
    """The user and a verb, at the start of a clause."""
    subjects = "|".join(map(re.escape, ("You", "you", "{{user}}", *names)))
    start = r"(?:(?<![\w'’] )(?<![\w'’])|(?<=\band )|(?<=\bbut )|(?<=\b[Tt]hen )|(?<=\blast ))"
    return re.compile(rf"(?=(?:{subjects}) ){start}\S+ (?:\w+ly |then |just )?(?P<verb>[a-z]+)\b(?!['’])")


def _stems(word: str) -> set[str]:
    """The word, and all that it may be a form of."""
    stem = re.sub(r"(?:es|s|ed|ing)\Z", "", word)
    if len(stem) < 2 or stem == word:
        return {word}
    return {word, stem, f"{stem}e", re.sub(r"(.)\1\Z", r"\1", stem), re.sub(r"i\Z", "y", stem)}


def _beside_a_quotation(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 6, 0) : start], text[end : end + 24]
    return bool(re.search(r"[,!?…—][\"”][ *]+\Z", before) or re.match(r"(?: \w+)?[,:][ *]+[\"“]", after))
