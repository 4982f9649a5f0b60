"""Read a score from a judge's reply. What is not plainly one score on the scale is no score."""

import math
import re
from dataclasses import dataclass
from itertools import accumulate, dropwhile

from rejoinder.models.model import Reply

LONGEST_REPLY = 20_000
NUMBER = r"(?P<value>[-−]?\d{1,9}(?:[.,]\d{1,9})?)(?!\d)"
# What may follow a number and change its meaning.
TAIL = (
    r"(?:[*_]{0,3} ?(?:/|(?:stars |points )?out of) ?(?P<most>\d{1,9})"
    r"|(?P<hedge>[+½%]|,? \d|,? ?\(?(?:[-–—~]|to|or|(?:or )?(?:maybe|perhaps)|(?:or|and) an?) ?(?:\d|half)))?"
)
OPENING = re.compile(rf"\A[\s*_#`\"'“\[(]{{0,12}}{NUMBER}{TAIL}(?P<word> (?!stars?\b|points?\b)[a-z])?")
STATED = re.compile(
    r"(?P<negated>(?:\bnot|n['’]t|\bnever) )?"
    r"\b(?:(?:rating|score|grade|answer)\b(?:\W{1,8}(?:is|of|would be)\b)?(?: an?\b)?\W{1,8}?"
    r"|(?:rated?|rates|give|gave|scored?) (?:it|this|(?:this|the) \w+)(?: as| at)?(?: an?)?(?: solid)? \**)"
    rf"{NUMBER}{TAIL}",
    re.IGNORECASE,
)
FRACTION = re.compile(rf"(?<![\d/.,]){NUMBER} ?(?:/|out of) ?(?P<most>\d{{1,9}})(?![\d/])")
# A mark for one aspect, as in "Plot: 4/5", is not the story's.
ASPECT = re.compile(r"(?<!overall)(?<!total)(?<!verdict):[ *_]{0,4}\Z", re.IGNORECASE)
NUMBERED_LIST = re.compile(r"\A\W{0,4}1[.)] .*\n\W{0,4}2[.)] ", re.DOTALL)


@dataclass(frozen=True)
class Scale:
    lowest: int
    highest: int

    @classmethod
    def parse(cls, text: str) -> "Scale":
        found = re.fullmatch(r"\s*(\d+)\s*(?:-|–|\.\.|to)\s*(\d+)\s*", text)
        if not found or not int(found[1]) < int(found[2]) <= 100:
            raise ValueError("it should be two whole numbers from 0 to 100, the lowest first, such as 1-10")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.lowest} to {self.highest}"

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.lowest, self.highest + 1)))


def read_score(text: str, scale: Scale) -> int | None:
    """The score that a reply opens with or states, provided that it states no other."""
    if len(text) > LONGEST_REPLY:
        return None
    text = re.sub(rf"\(?\b{scale.lowest} ?(?:-|–|to) ?{scale.highest}\b\)?", "…", text)
    claims = list(STATED.finditer(text))
    claims += [
        f for f in FRACTION.finditer(text) if not ASPECT.search(text, max(0, f.start() - 5), f.start())
    ]
    if (opening := OPENING.match(text)) and not opening["word"] and not NUMBERED_LIST.match(text):
        claims.append(opening)
    scores = {_score(claim.groupdict(), scale) for claim in claims}
    return scores.pop() if len(scores) == 1 else None


def _score(claim: dict[str, str | None], scale: Scale) -> int | None:
    value = float(str(claim["value"]).replace(",", ".").replace("−", "-"))
    if claim.get("hedge") or claim.get("negated") or int(claim["most"] or scale.highest) != scale.highest:
        return None
    return int(value) if value.is_integer() and scale.lowest <= value <= scale.highest else None


def expected_score(reply: Reply, score: int, scale: Scale) -> float | None:
    """The mean of the scores that the judge might have given in that place, by their probability."""
    # vLLM also lists the token that ended the reply. Counting back leaves out any reasoning before it.
    backwards = list(dropwhile(lambda token: token.text.strip() not in reply.text, reversed(reply.logprobs)))
    lengths = accumulate(len("".join(token.text.split())) for token in backwards)
    wanted = len("".join(reply.text.split()))
    count = next((n for n, length in enumerate(lengths, 1) if length >= wanted), 0)
    places = [token for token in backwards[:count] if token.text.strip() == str(score)]
    if not places:
        return None
    odds = dict.fromkeys(scale.choices, 0.0)
    for text, logprob in places[-1].top.items():
        if text.strip() in odds:
            odds[text.strip()] += math.exp(min(logprob, 0))
    total = sum(odds.values())
    # A tokenizer that spells 10 as two tokens leaves it unknown what a "1" would have become.
    unknown = {choice[0] for choice in odds if len(choice) > 1 and not odds[choice]} & odds.keys()
    if not odds[str(score)] or sum(odds[digit] for digit in unknown) > total / 50:
        return None
    return round(sum(int(choice) * weight for choice, weight in odds.items()) / total, 4)
