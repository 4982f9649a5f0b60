"""How a character talks, counted from their speeches."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rejoinder.pipeline.datasets.character.gestures import ACTION
from rejoinder.pipeline.datasets.tagging.english import common_words
from rejoinder.rows.records import Row, turns
from rejoinder.text.words import words

CLAUSE = re.compile(r"[^\W\d_][\w'’ -]*")
FEWEST_USES, FEWEST_CHAPTERS = 4, 3  # so that a phrase is a habit, and not one scene's subject
PLAIN, RARE = 60, 1000  # ranks among English words
LEAST_LEAD = 2.5  # how many times as often as the others they must use it
_LOOSE_ENDS = """a an the of to in and or but that is was be been it have has had for with as at on by my
    your his her our i you we he she they not would will shall should could which this are am were very so
    if"""
LOOSE_ENDS = frozenset(_LOOSE_ENDS.split())
_EXCLAIMED = """pray precisely exactly excellent capital splendid nonsense rubbish rot hum ha alas nay bah
    pooh tut hullo hallo indeed certainly rather lor lord heavens goodness eh"""
EXCLAIMED = frozenset(_EXCLAIMED.split())
SENTENCE_END = re.compile(r"(?<!\b[MD]r)(?<!\bMrs)[.!?]+")
FEWEST_SENTENCES, MARKED = 30, 1.3  # on each side; and the ratio of two rates that makes a habit
HABITS = (  # what is counted for each word, and how to say that there is more of it, or less
    (SENTENCE_END, "speaks in shorter sentences", "speaks in longer sentences"),
    (re.compile(r"\?"), "asks more questions", "asks fewer questions"),
    (re.compile(r"!"), "exclaims more", "exclaims less"),
    (re.compile(r"n['’]t\b|\w['’](?:ll|ve|re|d|m)\b"), "uses more contractions", "uses fewer contractions"),
    (re.compile(r"\b(?:I|[Mm]e|[Mm]y)\b"), 'says "I" more', 'says "I" less'),
)


def habits(scenes: Sequence[Row]) -> list[str]:
    """The ways in which they differ from those whom they talk with, by more than chance."""
    own, theirs = (
        " ".join(
            ACTION.sub("", one["content"]) for row in scenes for one in turns(row) if one["role"] == role
        )
        for role in ("assistant", "user")
    )
    if min(len(SENTENCE_END.findall(text)) for text in (own, theirs)) < FEWEST_SENTENCES:
        return []
    scale, found = len(own.split()) / len(theirs.split()), []
    for pattern, more, less in HABITS:
        ours, others = (len(pattern.findall(text)) + 1 for text in (own, theirs))
        lead = math.log(ours / others / scale)
        if abs(lead) >= max(math.log(MARKED), 2 * math.sqrt(1 / ours + 1 / others)):
            found.append(more if lead > 0 else less)
    return found


def pet_phrases(scenes: Iterable[Row], most: int) -> list[str]:
    """Phrases of up to four words that they use far more than those whom they talk with."""
    uses = {"user": Counter[str](), "assistant": Counter[str]()}
    chapters = defaultdict[str, set[object]](set)
    for row in scenes:
        for message in turns(row):
            phrases = set(_phrases(ACTION.sub(".", message["content"])))
            uses[message["role"]].update(phrases)
            for phrase in phrases if message["role"] == "assistant" else ():
                chapters[phrase].add(row.get("chapter", row["id"]))
    own, theirs = uses["assistant"], uses["user"]
    scale = (own.total() + 1) / (theirs.total() + 1)
    spread = min(FEWEST_CHAPTERS, len(set().union(*chapters.values())))
    leads = {
        phrase: count / (scale * (theirs[phrase] + 1))
        for phrase, count in own.items()
        if count >= FEWEST_USES and len(chapters[phrase]) >= spread
    }
    chosen: list[str] = []
    for phrase in sorted(
        leads, key=lambda one: (-math.log(leads[one]) * own[one] ** 0.3 * _colour(one), one)
    ):
        telling = set(phrase.lower().split()) - LOOSE_ENDS
        if leads[phrase] >= LEAST_LEAD and not any(telling & set(one.lower().split()) for one in chosen):
            chosen.append(phrase)
    return chosen[:most]


def _colour(phrase: str) -> float:
    """A phrase of the commonest words could be anyone's."""
    ranks = common_words()
    rarest = max(ranks.get(word, len(ranks)) for word in words(phrase))
    return math.log(min(rarest, RARE) / PLAIN + 1) * math.sqrt(len(phrase.split()))


def _phrases(speech: str) -> Iterator[str]:
    """Each opens a clause, holds no name, and ends on a word that can end one."""
    for clause in CLAUSE.findall(speech.replace("--", "—")):
        first, *rest = clause.split()[:4]
        said = [first if first.startswith("I") and not first[1:2].isalpha() else first.lower()]
        if said[0] in EXCLAIMED and (not rest or said[0] == "pray"):
            yield said[0]
        for word in rest:
            if word != "I" and not word.islower():
                break
            said.append(word)
            if word.lower() not in LOOSE_ENDS:
                yield " ".join(said)
