"""What in a conversation tells whether a stranger could follow it, and would want a model to learn it.

Each turn is looked at once, and any stretch is judged from those looks, so that `polish` can try many.
"""

import math
import re
from collections.abc import Sequence
from functools import cached_property

from rejoinder.pipeline.datasets.tagging.addresses import TITLES, addresses, name_words
from rejoinder.pipeline.datasets.tagging.english import OPENINGS, common_words, weights
from rejoinder.pipeline.datasets.tagging.openings import opens
from rejoinder.pipeline.datasets.tagging.wording import Wording
from rejoinder.rows.records import Message


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


HE, SHE = _set("he him his he's he'll he'd himself"), _set("she her hers she's she'll she'd herself")
THEY = _set("they them their they're they'll they've 'em")
MEN = _set(
    "mr sir lord man father papa brother husband son uncle boy gentleman fellow king doctor master lad "
    "friend cousin nephew child person god captain"
)
WOMEN = _set(
    "mrs miss lady woman mother mamma sister wife daughter aunt girl queen mistress maid friend cousin niece "
    "child person"
)
POINTERS = _set(
    "it it's that that's this these those so such there one same other else either too again then"
)
SEQUELS = _set(
    "yes no and but or nor then so because for not nay ay aye yet still certainly exactly quite true "
    "indeed of very never nothing only just besides however perhaps if unless except which"
    " neither nonsense thank"
)
QUESTIONS = _set("do did are is have has were was will would can could shall may what where how who when why")
PLAIN = _set("yes no because not certainly never i")
ARCHAIC = _set("thou thee thy thine ye hast hath dost doth shalt wilt nay")
STAGE = _set("here there here's look this these take put sit come hark hush listen wait stop hold give let")
CAPITALISED = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]+|(?:(?<=Mr\. )|(?<=Mrs\. )|(?<=Dr\. ))[A-Z][a-z]+")
SPLICE = re.compile(
    r"^[^A-Z\"'*(]|[a-z], (?:The|He|She|It|You|We|They|But|And|What|That|This|There|However)\b|[.!?] [a-z]"
)
BROKEN_OFF = re.compile(r"(?:—|--|\.\.\.|…)\W*$|[\w,;:]$")
SENTENCE = re.compile(r"[.!?]")
FAMILIAR = 7_000  # the rank up to which a word is an everyday one


class Look:
    """At one turn."""

    def __init__(
        self,
        message: Message,
        before: Message | None,
        speech: Wording,
        odd: tuple[int, int],
        has_intent: bool,
    ) -> None:
        """`odd` counts its words of dialect, and its other unknown words."""
        self.message, self.speech, self.size = message, speech, max(len(speech.words), 1)
        text, words, distinct = speech
        common = common_words()
        self.dialect, self.rare = odd[0] + len(distinct & ARCHAIC), odd[1]
        self.addresses = addresses(text)
        self.own_names = {
            word for name in [str(message.get("name", "")), *self.addresses] for word in name_words(name)
        }
        named = {word for word in CAPITALISED.findall(text) if word not in TITLES}
        self.names = {word for word in named if common.get(word.lower(), FAMILIAR) >= 1500}
        others = {word.lower() for word in self.names - self.own_names}
        # Whether a man, and a woman, is first met as a pronoun (-1), a noun or name (1), or not at all (0).
        self.people = [_first(words, distinct, *kind, others) for kind in ((HE, MEN), (SHE, WOMEN))]
        self.has_intent = has_intent
        self.asides = text.count("\n\n")
        self.is_spliced, self.breaks_off = bool(SPLICE.search(text)), bool(BROKEN_OFF.search(text))
        self.asks = text.rstrip("\"' ").endswith("?")
        self.answers_plainly = not PLAIN.isdisjoint(words[:2])
        self.third_persons = sum(word in HE or word in SHE or word in THEY for word in words)
        self.first_persons = words.count("i") + words.count("my")
        self.pointers, self.dashes = (
            sum(word in POINTERS for word in words),
            text.count("—") + text.count("--"),
        )
        self.stage = sum(word in STAGE for word in words[:12]) + text.count("!") / 2
        self.gap = max(_number(message, "start") - _number(before or {}, "end", math.inf), 0)
        self.narration = max(_number(message, "end") - _number(message, "start") - 1.05 * len(text), 0)
        self.doubt = 1 - min(max(_number(message, "confidence", 1), 0), 1)
        self.damage = min(max(_number(message, "damage"), 0), 1)

    @cached_property
    def as_opening(self) -> dict[str, float]:
        words, first = self.speech.words, SENTENCE.split(self.speech.text, 1)[0].count(" ") + 1
        start = words[: min(first, 10)]
        return {
            "opens": opens(self.speech, weights(OPENINGS)) + 3,
            "opens_as_sequel": bool(words) and words[0] in SEQUELS,
            "opens_with_pointer": not POINTERS.isdisjoint(start[:4]) or not POINTERS.isdisjoint(start[-1:]),
            "opens_with_pronoun": any(word in HE or word in SHE or word in THEY for word in start),
            "opens_with_the": min(words[:20].count("the"), 2),
            "opens_tersely": self.size < 5,
            "opens_asking": self.asks,
            "opens_personally": not {"you", "your"}.isdisjoint(start),
            "opens_with_question": first >= 4 and words[0] in QUESTIONS and "?" in self.speech.text[:200],
            "opens_with_cry": first < 4 and not self.addresses,
            "opening_substance": math.log1p(min(sum(common_words().get(w, 0) > 300 for w in words[:25]), 6)),
            "opening_pointers": math.log1p(sum(word in POINTERS for word in words[:40])),
            "opens_with_this": not {"this", "these", "it", "mean"}.isdisjoint(words[:first]),
            "opens_at_length": max(math.log(self.size / 30), 0),
            "opens_broken": self.dashes > 0 or self.is_spliced,
            "opens_with_intent": self.has_intent,
            "opening_length": math.log(self.size / 15),
        }


def _first(
    words: list[str], distinct: set[str], pronouns: frozenset[str], nouns: frozenset[str], names: set[str]
) -> int:
    if pronouns.isdisjoint(distinct):
        return int(bool(names) or not nouns.isdisjoint(distinct))
    return next(
        -1 if word in pronouns else 1 for word in words if word in pronouns or word in nouns or word in names
    )


def _number(message: Message | dict[str, object], key: str, otherwise: float = 0) -> float:
    value = message.get(key)
    return value if isinstance(value, int | float) and math.isfinite(value) else otherwise


def standing_traits(looks: Sequence[Look]) -> dict[str, float]:
    """Of turns that start with the user's. Most are rates, so that length alone is no fault."""
    size, replies = sum(look.size for look in looks), looks[1::2] or looks
    speakers = set[str]().union(*(look.own_names for look in looks))
    names = len(set[str]().union(*(look.names for look in looks)) - speakers)
    met = [
        next(((look.people[n], at) for at, look in enumerate(looks) if look.people[n]), (0, 0))
        for n in (0, 1)
    ]
    return looks[0].as_opening | {
        "unmet_people": sum(1 / (1 + at / 3) for how, at in met if how < 0),
        "names": math.log1p(names),
        "dialect": math.sqrt(sum(look.dialect for look in looks) / size),
        "rare": math.sqrt(sum(look.rare for look in looks) / size),
        "damage": math.sqrt(sum(look.damage * look.size for look in looks) / size),
        "spliced": math.log1p(sum(look.is_spliced for look in looks)),
        "broken_off": math.log1p(sum(look.breaks_off for look in looks)),
        "stage_business": sum(look.stage for look in looks) / len(looks),
        "terse_replies": sum(look.size < 5 for look in replies) / len(replies),
        "reply_length": min(math.log(sum(look.size for look in replies) / len(replies) / 15), 1),
        "ends_tersely": looks[-1].size < 5,
        "ends_asking": looks[-1].asks and looks[-1].size < 12,
        "ends_broken_off": looks[-1].breaks_off,
        "questions": sum(look.asks for look in looks[::2]) / len(looks[::2]),
        "counter_questions": sum(look.asks for look in replies) / len(replies),
        "plain_answers": sum(look.answers_plainly for look in replies) / len(replies),
        "third_persons": math.sqrt(sum(look.third_persons for look in looks) / size),
        "first_persons": math.sqrt(sum(look.first_persons for look in replies) / size),
        "pointers": math.sqrt(sum(look.pointers for look in looks) / size),
        "dashes": math.sqrt(sum(look.dashes for look in looks) / size),
        "longest_turn": max(math.log(max(look.size for look in looks) / 60), 0),
        "first_reply_plain": replies[0].answers_plainly,
        "single": len(looks) <= 2,
        "turns": math.log(len(looks) / 4),
        "asides": math.log1p(sum(look.asides for look in looks)),
        "narration_within": math.log1p(max([look.narration for look in looks[1:]], default=0) / 100),
        "narration_between": math.log1p(max([look.gap for look in looks[1:]], default=0) / 100),
    }
