"""Whether a reply belongs where it stands. The gates and the battery both ask this."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from rejoinder.measures.repetition.by_design import without_fixtures
from rejoinder.measures.repetition.gist import Gist, gist_of
from rejoinder.measures.sense.graph import Floats
from rejoinder.measures.sense.sense_model import SenseModel
from rejoinder.rows.records import Message

Case: TypeAlias = tuple[Sequence[Message], str]  # a conversation, and the reply

CONTEXT = 7  # messages, beside the card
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
    to_user: float  # its cosine with that message
    to_scene: float  # with the card and the last few messages together
    to_nothing: float  # with the nearest of some replies that would do anywhere

    @property
    def chance(self) -> float:
        """That it is the real reply, and not one from elsewhere."""
        return round(1 / (1 + math.exp(1.6 - self.answer - 4.3 * self.to_scene)), 3)

    @property
    def rambles(self) -> bool:
        return self.chance < 0.4

    @property
    def strays(self) -> bool:
        return self.chance < 0.4

    @property
    def says_nothing(self) -> bool:
        return self.to_nothing > max(0.33, self.to_user + 0.1, self.to_scene)


def fits(cases: Sequence[Case], model: SenseModel) -> list[Fit | None]:
    """None where the reply has no words, or the exchange is in a language that the model does not know."""
    said = [next((m["content"] for m in reversed(before) if m["role"] == "user"), "") for before, _ in cases]
    chances = model.answers([(last, reply.strip()) for last, (_, reply) in zip(said, cases, strict=True)])
    return [_fit(*one, model) for one in zip(cases, said, chances, strict=True)]


def _fit(case: Case, said: str, chance: float | None, model: SenseModel) -> Fit | None:
    history, reply = case
    if chance is None or not any(map(str.isalpha, reply)) or not (gist := gist_of(reply, model)):
        return None
    shown = [*history[:1], *history[1:][-CONTEXT:]]
    known: list[Gist] = list(filter(None, (gist_of(without_fixtures(m["content"]), model) for m in shown)))
    if not known:
        return None
    scene, asked = np.mean([one.whole for one in known], axis=0), gist_of(said, model)
    return Fit(
        answer=math.log((chance + 0.01) / (1.01 - chance)),
        to_user=float(gist.whole @ asked.whole) if asked else 0,
        to_scene=float(gist.whole @ scene / np.linalg.norm(scene)),
        to_nothing=float((_nothings(model) @ gist.whole).max()),
    )


@lru_cache(maxsize=2)
def _nothings(model: SenseModel) -> Floats:
    return model.embed(NOTHINGS)
