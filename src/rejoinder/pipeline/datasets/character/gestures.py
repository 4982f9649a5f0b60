"""Keep, of the narration beside a speech, what its speaker does."""

import re
from dataclasses import replace

from rejoinder.pipeline.datasets.character.identity import name_words, names_of_their_own
from rejoinder.pipeline.datasets.character.telling import Telling, sentences
from rejoinder.pipeline.sources.books.book import Part
from rejoinder.pipeline.sources.books.conversations import Turn
from rejoinder.pipeline.sources.books.speakers.speech import Speech

ACTION = re.compile(r"\*([^*]+)\*")
OPENING = r"(?:(?:Then|And|But|Here|Suddenly|Presently|At last|With that|As \w+ spoke),? )?"
PRONOUNS = {"M": ["He", "His"], "F": ["She", "Her"]}
NO_ACTION = re.compile(
    r"[\"“”‘]|\b(?:said|says|asked|answered|replied|continued|added|remarked|had|would|might)\b|[:—-]$"
)
ENTRANCE = re.compile(r"(?i)(?:re-)?(?:enter|exit|exeunt)\b.+\w")
LONGEST = 200  # characters; more is the story going on, and no gesture


def words_said(content: str) -> int:
    return len(ACTION.sub("", content).split())


def with_own_actions(telling: Telling, speech: Speech) -> Speech:
    """Another person's doings, the weather and the narrator's asides are left out."""
    parts = (part for part in speech.parts if part.kind == "speech" or _is_theirs(telling, speech, part))
    return replace(speech, parts=tuple(parts))


def in_third_person(telling: Telling, turn: Turn) -> Turn:
    def retell(action: re.Match[str]) -> str:
        actor = turn.speech.speaker if action[1][0].islower() else None
        told = (telling.retold(one, turn.speech.start, actor) for one in sentences(action[1]))
        text = " ".join(filter(None, told))
        return text and f"*{text.removesuffix('.') if actor and '. ' not in text else text}*"

    if telling.book.form == "play":
        return turn
    return replace(turn, content=ACTION.sub(retell, turn.content).replace("  ", " ").strip())


def _is_theirs(telling: Telling, speech: Speech, part: Part) -> bool:
    text, speaker = telling.book.clean(part.start, part.end).strip(" ,;"), speech.speaker
    if telling.book.form == "play":  # a direction is the speaker's, unless it opens with someone else
        opening = name_words(text)
        others = (telling.people.get(opening[:count]) for count in (1, 2, 3))
        return not ENTRANCE.match(text) and all(one in (None, speaker) for one in others)
    actor = speaker if text[:1].islower() else None
    if not 0 < len(text) <= LONGEST or NO_ACTION.search(text) or not telling.retold(text, part.start, actor):
        return False
    if telling.narrator(part.start) is speaker:
        subjects = ["I", "My"]
    else:
        subjects = names_of_their_own(speaker) + PRONOUNS.get(speaker.gender or "", ["He", "She"])
    is_gesture = re.match(r"(?:\w+ly )?[a-z]+ing\b|with ", text)
    return bool(is_gesture or re.match(rf"(?i){OPENING}(?:{'|'.join(map(re.escape, subjects))})\b", text))
