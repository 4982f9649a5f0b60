"""Choose, from a character's scenes, the speeches that greet a stranger and the talk that shows them best."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rejoinder.formats.cards import inert
from rejoinder.pipeline.datasets.character.address import RARE, calls, is_apposition
from rejoinder.pipeline.datasets.character.gestures import ACTION
from rejoinder.pipeline.datasets.character.identity import name_words, untitled
from rejoinder.pipeline.datasets.tagging.english import common_words
from rejoinder.pipeline.sources.books.speakers.vocabulary import TITLES
from rejoinder.rows.records import Message, Row, turns

USER = "{{user}}"
TAGGED = 0.97  # a confidence that a speech seldom reaches without a tag
WELCOME = re.compile(
    r"(?i)\b(?:good[- ](?:morning|evening|afternoon|day)|how (?:do you do|are you)|come in\b(?! \w)|pray sit"
    r"|take (?:a|this|that) (?:seat|chair)|(?:glad|happy|delighted) to (?:see|meet) you|my name is)\b"
)
REPLYING = re.compile(
    r"(?i)(?:\w+[,!] )?(?:yes|no|not|and|but|then|so|that|it|this|nor|because|exactly|precisely|quite|indeed"
    r"|very|just|certainly|thank|on the contrary|perhaps|of course|well|only|nothing|never)\b"
)
LEANING = re.compile(r"(?i)\b(?:he|him|his|she|her|they|them|their|good[- ]?(?:bye?|night)|farewell)\b")
POINTING = re.compile(r"(?i)\b(?:it|this|these|those|so|such|the|again|too|there|other|then)\b")
NAME = re.compile(r"(?:(?<=[\w,;] )|(?<=\b[MD]r\. )|(?<=Mrs\. ))(?!I\b)[A-Z]\w+")
KIN = re.compile(
    r"(?i)\b(?:mam+a|papa|mother|father|aunt|uncle|(?:your|my) (?:child|wife|husband|sister|brother))\b"
)
OPENER = re.compile(r"(?:^|[.!?] )([A-Z][a-z]+)")
BROKEN = re.compile(r"(?:--|—|[\w,;:])$|^\W*[a-z]")


class Piece(NamedTuple):
    worth: float
    row: Row
    text: str
    is_fit: bool


def greetings(scenes: Iterable[Row], most: int) -> list[Piece]:
    """Speeches that are made to "you" and need nothing before them."""
    pieces = []
    for row in scenes:
        for index, (said, reply) in enumerate(_exchanges(row)):
            text = spoken = " ".join(
                ACTION.sub("", _to_user(row, reply)).strip().partition("\n\n")[0].split()
            )
            worth = 3.0 * min(len(WELCOME.findall(spoken)), 3) + bool(re.search(r"\byou\b", spoken))
            worth += 3 * ("my name is" in spoken.lower())
            worth += (index == 0 and "name" not in said) + spoken.endswith("?") / 2
            worth -= bool(REPLYING.match(spoken) or "?" in said["content"][-3:])
            worth -= (
                bool(REPLYING.match(spoken)) + len(POINTING.findall(spoken)) / len(spoken.split() or " ") * 10
            )
            worth -= _flaws(reply, text, 30, 90)
            if ACTION.fullmatch(scene := said["content"]) and _is_about(scene, reply.get("name", "")):
                worth, text = worth + 1, f"{inert(scene)}\n\n{text}"
            pieces.append(Piece(worth, row, text, _is_tagged(reply)))
    return _spread(pieces, most)


def examples(scenes: Iterable[Row], phrases: Sequence[str], most: int) -> list[Piece]:
    """Up to two exchanges on end, in which the character answers well and sounds like themselves."""
    pieces = []
    for row in scenes:
        exchanges = [pair for pair in _exchanges(row) if "name" in pair[0]]
        for start in range(len(exchanges)):
            worth, lines = 0.0, list[str]()
            first, *second = exchanges[start : start + 2]
            for said, reply in [first, *(pair for pair in second if _is_fit(*pair))]:
                heard = said["content"].removeprefix(f"{said['name'][:1].upper()}{said['name'][1:]}: ")
                heard = inert(
                    ACTION.sub("", heard).replace("  ", " ").strip()
                )  # the user's doings are theirs
                text = _to_user(row, reply)
                worth -= 3 * (" and " in said["name"])
                worth += 1 + 2 * reply.get("sense", 0.5) + any(one.lower() in text.lower() for one in phrases)
                worth -= _flaws(reply, text, 20, 80) + _flaws(said, heard, 4, 45) / 2
                lines += f"{USER}: {heard}", f"{{{{char}}}}: {text}"
            worth -= bool(REPLYING.match(exchanges[start][0]["content"])) + _is_crowd(row)
            pieces.append(Piece(worth, row, "\n".join(["<START>", *lines]), _is_fit(*first)))
    return _spread(pieces, most)


def _exchanges(row: Row) -> Iterator[tuple[Message, Message]]:
    messages = turns(row)
    pairs = pairwise(messages)
    return ((said, reply) for said, reply in pairs if (said["role"], reply["role"]) == ("user", "assistant"))


def _is_tagged(reply: Message) -> bool:
    return reply.get("confidence", 1) >= TAGGED


def _is_fit(said: Message, reply: Message) -> bool:
    """As an example, where the user is one person."""
    return _is_tagged(reply) and " and " not in said["name"]


def _partners(row: Row) -> set[str]:
    return {one["name"] for one in turns(row) if one["role"] == "user" and "name" in one}


def _is_about(narration: str, name: str) -> bool:
    """Whether it opens with the character's name, and brings in nobody else."""
    first, *rest = re.findall(r"^\*(\w+)", narration) + NAME.findall(narration) or [""]
    return {first.casefold(), *map(str.casefold, rest)} <= set(name_words(name)) and len(narration) < 300


def _is_crowd(row: Row) -> bool:
    return len(names := _partners(row)) > 1 or any(" and " in name for name in names)


def _to_user(row: Row, reply: Message) -> str:
    """The reply with {{user}} wherever it calls its hearer by name."""
    text, names = inert(reply["content"]), {name for name in _partners(row) if not name.islower()}
    known = {name_words(name) for name in names} | {(word,) for name in names for word in untitled(name)}
    own = set(untitled(reply.get("name", "")))
    found = [
        call
        for call in calls(text, known)
        if untitled(call["name"]) and own.isdisjoint(untitled(call["name"]))
    ]
    found = [call for call in found if not is_apposition(call)]
    if len({untitled(call["name"])[-1] for call in found}) == 1:
        for call in reversed(found):
            text = text[: call.start("name")] + USER + text[call.end("name") :]
    return text


def _flaws(message: Message, text: str, fewest: int, most: int) -> float:
    """People and things that a newcomer cannot know, a doubtful speaker, and a poor length."""
    count, spoken = len(text.split()), ACTION.sub("", text).strip()
    own = name_words(message.get("name", ""))
    rare = (word for word in OPENER.findall(spoken) if common_words().get(word.lower(), RARE) >= RARE)
    names = {name.casefold() for name in (*NAME.findall(spoken), *rare) if name not in TITLES} - set(own)
    strangers = len(names) + len(LEANING.findall(spoken)) + 2 * len(KIN.findall(spoken))
    length = max(7 * (1 - count / fewest), 3 * (count / most - 1), 0) + 1.5 * text.count("\n\n")
    return strangers + length + 10 * (1 - message.get("confidence", 1)) + 2 * bool(BROKEN.search(spoken))


def _spread(pieces: list[Piece], most: int) -> list[Piece]:
    """The best, and no two from one chapter, or in a short book from one scene.

    A card is sent with every message, so the unfit are taken only if there is nothing else.
    """
    pieces = [piece for piece in pieces if piece.is_fit] or pieces
    field = "chapter" if len({piece.row.get("chapter") for piece in pieces}) > 2 * most else "id"
    best: dict[object, Piece] = {}
    for piece in sorted(pieces, key=lambda piece: -piece.worth):
        best.setdefault(piece.row.get(field), piece)
    return list({piece.text: piece for piece in best.values()}.values())[:most]
