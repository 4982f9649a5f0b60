"""Whether a reply belongs where it stands. The gates and the battery both ask this."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from rejoinder.measures.repetition.by_design import without_fixtures
from rejoinder.measures.repetition.gist import Gist, gist_of
from rejoinder.measures.repetition.voices import Voiced
from rejoinder.measures.sense.graph import Floats
from rejoinder.measures.sense.readability import is_english
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.rows.records import Message
from rejoinder.text.passage import count_words

Case: TypeAlias = tuple[Sequence[Message], str]  # a conversation, and the reply

CONTEXT = 7  # messages, beside the card
SHORT = 5  # words
STRAYS = 0.42  # the chance below which a draft is refused
VACANT = 0.33  # the cosine with one of these at which a reply may be saying nothing
NOTHINGS = (
    "Well, that is interesting. I suppose we shall see what happens.",
    "Hmm. I don't know. Maybe, maybe not. Who can say?",
    "Things are what they are. That's just how it goes sometimes.",
    "I see. There is much to think about, and time will tell.",
    "She was silent for a long moment, and then nodded slowly.",
    "Yes, indeed. That is certainly something to consider.",
)


class Fit(NamedTuple):
    answer: float  # the log odds that it answers the user's last message
    opening: float  # the same for its opening alone
    asked: float  # the log of that message's words: a long one has something in common with any reply
    to_user: float  # its cosine with that message
    to_scene: float  # with the card and the last few messages together
    to_nothing: float  # with the nearest of some replies that would do anywhere
    foreign: bool = False  # it is in another language than its English conversation, and was not read

    @property
    def chance(self) -> float:
        """That it is the real reply, and not one from elsewhere.

        A logistic regression, fitted to the tuning scenes and to real chats with their replies swapped.
        """
        if self.foreign:
            return 0
        answers = 0.52 * self.answer + 0.26 * self.opening + 0.71 * max(self.answer, self.opening)
        return round(1 / (1 + math.exp(0.53 * self.asked - answers - 4.18 * self.to_scene)), 3)

    @property
    def strays(self) -> bool:
        return self.chance < STRAYS

    @property
    def says_nothing(self) -> bool:
        return self.to_nothing > max(VACANT, self.to_user + 0.1, self.to_scene)


def fits(cases: Sequence[Case], model: SenseModel) -> list[Fit | None]:
    """None where the reply has no words, or the conversation is not in English."""
    pairs = [(_last_said(history), reply.strip()) for history, reply in cases]
    chances = model.answers([*pairs, *((said, _opening(reply)) for said, reply in pairs)])
    both = zip(chances, chances[len(cases) :], strict=False)
    return [_fit(case, *own, model) for case, own in zip(cases, both, strict=True)]


def _fit(case: Case, whole: float | None, opening: float | None, model: SenseModel) -> Fit | None:
    history, reply = case
    if _leaves_english(history, reply):
        return Fit(0, 0, 0, 0, 0, 0, foreign=True)
    if whole is None or not any(map(str.isalpha, reply)) or not (gist := gist_of(reply, model)):
        return None
    shown = [*history[:1], *history[1:][-CONTEXT:]]
    known: list[Gist] = list(filter(None, (gist_of(without_fixtures(m["content"]), model) for m in shown)))
    if not known:
        return None
    said = _last_said(history)
    scene, asked = np.mean([one.whole for one in known], axis=0), gist_of(said, model)
    return Fit(
        answer=_log_odds(whole),
        opening=_log_odds(whole if opening is None else opening),
        asked=math.log(max(len(said.split()), 1)),
        to_user=float(gist.whole @ asked.whole) if asked else 0,
        to_scene=float(gist.whole @ scene / np.linalg.norm(scene)),
        to_nothing=float((_nothings(model) @ gist.whole).max()),
    )


def _leaves_english(history: Sequence[Message], reply: str) -> bool:
    if count_words(reply) <= SHORT or is_english(reply, reply):
        return False
    sides = (" ".join(m["content"] for m in history if m["role"] == role) for role in ("system", "user"))
    return all(is_english(side, side) for side in sides)


def _last_said(history: Sequence[Message]) -> str:
    return next((message["content"] for message in reversed(history) if message["role"] == "user"), "")


def _opening(reply: str) -> str:
    """The first sentence, and the second too if that is short. A reply may answer, and then move on."""
    sentences = [sentence.text for sentence in Voiced("bare", 0, reply).sentences()] or [reply]
    return " ".join(sentences[: 1 if len(sentences[0].split()) > SHORT else 2])


def _log_odds(chance: float) -> float:
    return math.log((chance + 0.01) / (1.01 - chance))


@lru_cache(maxsize=2)
def _nothings(model: SenseModel) -> Floats:
    return model.embed(NOTHINGS)
