"""From attributed speeches to conversations in which each role is one person."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from rejoinder.pipeline.sources.books.book import Book, Part
from rejoinder.pipeline.sources.books.quotations.commas import before_a_tag
from rejoinder.pipeline.sources.books.speakers.speech import Speech

SURE_REPLY = 0.9  # the least chance of being a reply, for a speech to stay in the talk
SURE_SEQUEL = (0.8, 0.92, 0.98)  # and of being in the same voice: in one paragraph, the next, or a later one
SURE_PAIR = 0.9  # the least chance that nobody else has come into a conversation
ENDS_IN_A_STOP = re.compile(r"[.!?]\W*$")
OPENING_WORD = re.compile(r"(?:The|He|She|It|You|We|They|But|And|What|That|This|There)\b")
STRAY_STOP = re.compile(r"[.,;:] (?![.])")  # left over from after a direction's bracket
TWO_DASHES = re.compile(r" (?<=[-—] )(?:--+|—)")  # from both sides of a tag or a direction
LETTER = re.compile(r"[^\W_]")


@dataclass(slots=True)
class Turn:
    """One person's consecutive speeches, as the words of one message."""

    speech: Speech
    content: str


def turns_of(book: Book, speeches: Iterable[Speech], max_gap: int, fewest: int = 1) -> Iterator[list[Turn]]:
    """Stretches of unbroken talk, among any number of people, that have at least the `fewest` turns."""
    for talk in _talks(book, speeches, max_gap):
        if len(talk) >= fewest:
            runs: list[list[Turn]] = [[]]
            for speech in map(_merged, talk):
                if content := _wording(book, speech):
                    runs[-1].append(Turn(speech, content))
                else:
                    runs.append([])
            yield from (run for run in runs if len(run) >= fewest)


def two_party(turns: list[Turn], least: float = SURE_PAIR) -> Iterator[list[Turn]]:
    """Break talk wherever a third person may have come in. The turn at the break opens the next one too."""
    start, same_pair = 0, 1.0
    for index in range(2, len(turns)):
        speech = turns[index].speech
        same_pair *= speech.steady if speech.speaker is turns[index - 2].speech.speaker else 0
        if same_pair < least:
            yield turns[start:index]
            start, same_pair = index - 1, 1.0
    if turns:
        yield turns[start:]


def _talks(book: Book, speeches: Iterable[Speech], max_gap: int) -> Iterator[list[list[Speech]]]:
    """A doubtful link in mid-paragraph may cut one person's turn in two, so both halves are left out."""
    talk: list[list[Speech]] = []
    opens_torn = False
    for speech in speeches:
        if talk:
            last = talk[-1][-1]
            step = _breaks(book, last.end - 1, speech.start)
            least = SURE_SEQUEL[min(step, 2)] if speech.speaker is last.speaker else SURE_REPLY
            if speech.follows < least or speech.start - last.end > max_gap:
                is_torn = step == 0 and 0 < speech.follows < least
                yield talk[opens_torn : len(talk) - is_torn]
                talk, opens_torn = [], is_torn
        if talk and talk[-1][-1].speaker is speech.speaker:
            talk[-1].append(speech)
        else:
            talk.append([speech])
    yield talk[opens_torn:]


def _merged(speeches: list[Speech]) -> Speech:
    if len(speeches) == 1:
        return speeches[0]
    parts = tuple(part for speech in speeches for part in speech.parts)
    confidence = min(speech.confidence for speech in speeches)
    return replace(speeches[0], end=speeches[-1].end, parts=parts, confidence=confidence)


def _wording(book: Book, speech: Speech) -> str:
    """The speech as its speaker would write it, or nothing if it has no words."""
    if len(speech.parts) == 1 and (part := speech.parts[0]).kind == "speech":  # most are, and this is quicker
        text = _words(book, part)
        return _one_dash(_closed(text)) if LETTER.search(text) else ""
    texts = {part: text for part in speech.parts if LETTER.search(text := _words(book, part))}
    if not (spoken := [part for part in texts if part.kind == "speech"]):
        return ""
    for part, following in pairwise(spoken):
        said = _closed(texts[part]) if _ends_sentence(book, part, following) else texts[part]
        texts[part] = before_a_tag(said, book.text[part.end : following.start], texts[following])
    texts[spoken[-1]] = _closed(texts[spoken[-1]])
    pieces, whole = [], None  # a scanned page may end in mid-sentence
    for part, text in texts.items():
        pieces.append("\n\n" if whole and _breaks(book, whole.start, part.start) else " ")
        pieces.append(text if part.kind == "speech" else _beat(text))
        whole = part if part.kind == "speech" and not text[-1].isalnum() else None
    content = _one_dash("".join(pieces[1:]).rstrip())
    return content if len(spoken) == len(texts) else content.replace("* *", " ")  # one beat, not two


def _words(book: Book, part: Part) -> str:
    text = book.clean(part.start, part.end)
    return text[2:] if STRAY_STOP.match(text) else text


def _one_dash(text: str) -> str:
    return TWO_DASHES.sub("", text) if "-" in text or "—" in text else text


def _beat(text: str) -> str:
    text = text.replace("*", "").strip(" ,;:")
    if text.startswith("(") and text.find(")") == len(text) - 1:
        text = text[1:-1].strip(" ,;:")
    return f"*{text}*"


def _ends_sentence(book: Book, part: Part, following: Part) -> bool:
    between = book.text[max(part.end, following.start - 8) : following.start]
    is_new = ENDS_IN_A_STOP.search(between) or OPENING_WORD.match(book.text, following.start)
    return bool(is_new) or _breaks(book, part.start, following.start) != 0


def _breaks(book: Book, start: int, end: int) -> int:
    """How many paragraphs begin between two places."""
    return bisect(book.paragraph_starts, end) - bisect(book.paragraph_starts, start)


def _closed(text: str) -> str:
    """The comma that led into a tag stands for the full stop that came after the tag."""
    return text.rstrip(",; ") + "." if text[-1] in ",;" else text
