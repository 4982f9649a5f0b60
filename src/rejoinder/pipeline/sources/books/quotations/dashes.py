"""Speech that has its tag inside it, with no marks to set the two apart."""

import re
from collections.abc import Iterator

from rejoinder.pipeline.sources.books.editions.readable import trimmed
from rejoinder.pipeline.sources.books.layout import Span
from rejoinder.pipeline.sources.books.quotations.inquits import PERSON, SENTENCE_END, SPOKEN, TAG_AFTER_PAUSE

# Spanish and Russian fence the narrator's words with dashes: —Hola —dijo él—. Adiós. —Se levantó.
ANY_DASH = r"(?:[—―–‒−─]|--?+)"
SAID_IT = (
    r"(?:\w+ó|dijo|dije|dice|repuso|intervino|añade|pregunta|responde|contesta|disse|\w{3,}ou|\w+untei)\b"
)
FENCED_TAG = re.compile(
    rf"(?:\s{ANY_DASH}(?=[a-zà-ÿ])|(?<=[.?!…»])\s{ANY_DASH}(?=[A-ZÀ-Ý]\w*\s)|[—―](?={SAID_IT})"
    rf"|(?:(?<=[,?!…])|(?<=\.\.\.))\s{ANY_DASH}\s(?=[a-zа-яё])|(?<=[.?!…])\s{ANY_DASH}\s(?=[А-ЯЁ])"
    rf"|\s{ANY_DASH}\s(?=(?:se |le |me )?{SAID_IT})"
    rf"|(?<=[.?!…])\s{ANY_DASH}\s(?=[A-ZÀ-Ý](?:\w*\s+){{1,4}}\w+ó\b))"
    r"(?:[^—―–‒−─-]|(?<=\w)-(?=\w)|(?<=[а-яё]\s)[—–](?=\s))*+"
    rf"(?:{ANY_DASH}[.,;:]?|$)"
)
# After a comma, these go on with the tag rather than with the speech.
MORE_TAG = re.compile(
    r"[,;]\s+(?:(?:\w+ly\s+|still\s+|not\s+)?(?!\w*thing|during)[a-z]+ing\b|[a-z]+(?:ly|ed)[,.;]|[a-z]{3,}ed\s+(?:at|by|with|to)\b"
    r"|(?:who|whose|with|without|in\s+an?|after\s+a|at\s+last|as\s+(?:he|she|they|if)|his\s+\w+\s+\w+ing)\b"
    r"|and\s+(?:then\s+)?\w+(?:ed|(?<!th)ing)\b|(?:en\s+)?\w+ant\b(?<!maintenant)(?<!pourtant)(?<!cependant)|qui\b|d['’]une?\b)"
)
PAUSE = re.compile(rf"[,;](?=\s)|{SENTENCE_END.pattern}")
NARRATED = re.compile(
    r"\s*(?:(?:and|as|for|while|though)\s+(?:s?he|his|her)\b|in\s+(?:his|her|tones)\b|et\s+(?:il|elle)\b)"
)
REACH = 200
ACTION = re.compile(
    rf"\s*(?:Then\s+|And\s+)?(?:[Hh]e|[Ss]he|[Tt]hey|(?:The|His|Her)\s+\w+|{PERSON})\s+(?:\w+ly\s+)?"
    r"(?:\w\w+ed|took|stood|sat|went|came|drew|shook|threw|bent|rose|put|began|held|spoke|gave|laid|felt)\b"
    r"|\s*(?:Et\s+|Puis,?\s+)?(?:[Ii]l|[Ee]lle)\s+(?:se\s+|s['’])?\w{3,}a\b"
)


def spoken_parts(text: str, start: int, end: int) -> list[Span]:
    """The stretches of a turn that are not its tags, nor the narration that follows a tag."""
    parts = (trimmed(text, *part) for part in _between_tags(text, start, end))
    return [(start, end) for start, end in parts if start < end]


def _between_tags(text: str, at: int, end: int) -> Iterator[Span]:
    if fenced := list(FENCED_TAG.finditer(text, at, end)):
        for tag in fenced:
            yield at, tag.start()
            at = tag.end()
    else:
        while pause := TAG_AFTER_PAUSE.search(text, at, end):
            yield at, pause.end()
            at = tag_end(text, pause.end(), end, mid_sentence=pause[0][0] not in "?!")
    yield at, end


def tag_end(text: str, at: int, end: int, mid_sentence: bool = True) -> int:
    """Where speech starts again after the tag at `at`. Only an unfinished sentence resumes at a comma."""
    for pause in PAUSE.finditer(text, at, end):
        if pause[0] not in ",;":
            return _after_narration(text, pause.end(), end)
        rest = SENTENCE_END.split(text[pause.end() : min(pause.end() + REACH, end)], maxsplit=1)[0]
        if MORE_TAG.match(text, pause.start(), end):
            continue
        if SPOKEN.search(rest) or (mid_sentence and not NARRATED.match(rest)):
            return pause.end()
    return end


def _after_narration(text: str, at: int, end: int) -> int:
    while ACTION.match(text, at, end):
        stop = SENTENCE_END.search(text, at, end)
        sentence_end = stop.end() if stop else end
        if SPOKEN.search(text, at, sentence_end):
            break
        at = sentence_end
    return at
