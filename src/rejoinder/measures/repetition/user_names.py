"""Learn the user's name from a conversation, which seldom states it outright."""

import re
from collections import Counter

from rejoinder.measures.repetition.voices import voiced
from rejoinder.rows.records import Message
from rejoinder.text.passage import WORD

TITLE = r"(?:(?:Mr|Mrs|Ms|Dr|Miss|Sir|Lady|Lord|Captain|Private|Detective|Agent)\.? )?"
NAME = rf"{TITLE}([A-Z][^\W\d_]{{1,20}})\b(?!['’])"
THE_USER = r"(?:(?:[Tt]he )?(?:[Uu]ser|[Pp]layer)|\{\{user\}\})"
DESCRIBED = r"(?:(?:an?|the|your|its|his|her) [a-z' -]{1,40}?(?:,| named| called) |named |called )?"
IN_A_CARD = re.compile(
    rf"{THE_USER}(?:['’]s (?:name|character))?(?: is| plays| will play|:|,| \()(?: the (?:role|part) of| as)?"
    rf" ?{DESCRIBED}{NAME}"
    rf"|\b(?:talk|speak|chatt|role-?play)ing (?:to|with) {DESCRIBED}{NAME}"
    rf"|(?:\b[Nn]ever|\b[Nn]ot|n['’]t) (?:speak|act|write|talk)(?: or \w+)? (?:for|as) {NAME}"
    rf"|{NAME}(?: \(|, | is ){THE_USER}\b(?!['’])"
)
IS_PLAYED = re.compile(
    r"\b(?:You are|You're|You play|[Pp]lay as|[Yy]our name is) ((?:[A-Z][\w'’.-]* ?){1,4})"
)
INTRODUCED = re.compile(rf"\b(?:[Mm]y name(?: is|['’]s)|[Cc]all me|I['’]m|I am|[Tt]he name['’]s) {NAME}")
ACTS = re.compile(rf"\W{{0,2}}{NAME}(?::\s| [a-z]{{2,}}(?:s|ed)\b)")  # "*Pim opens the door*"
ADDRESSED = re.compile(rf", {NAME}[.!?,]")
NAMED = re.compile(rf"(?<=[a-z,] ){NAME}")
FIRST_PERSON = re.compile(r"\b(?:I|my|me)\b")
NO_NAME = re.compile(
    r"the|s?he|it|they|we|you|th(?:is|at|ere|ese|ose)|wh(?:at|o|y|en|ere|ich)|how|my|his|her|y?our|their"
    r"|(?:some|no|every)(?:one|body|thing)?|one|all|and|but|so|not|just|yes|oh|ok|okay|well|sorry|please"
    r"|thanks|sir|madam|god",
    re.IGNORECASE,
)
MOST = 8  # names of each kind


class UserNames:
    def __init__(self) -> None:
        self._stated: dict[str, None] = {}
        self._in_card: set[str] = set()
        self._addressed = Counter[str]()  # by the model, in so many turns
        self._others: set[str] = set()  # whom the model plays
        self._mentioned: set[str] = set()  # by the user, who would not name themselves

    def learn(self, message: Message) -> None:
        text, label, found = message["content"], WORD.findall(str(message.get("name", ""))), list[str]()
        if message["role"] == "system":
            self._others.update(word for name in IS_PLAYED.findall(text) for word in WORD.findall(name))
            self._in_card.update(NAMED.findall(text))
            found = [name for names in IN_A_CARD.findall(text) for name in names if name]
        elif message["role"] == "user":
            found = [" ".join(label), *label[-1:], *INTRODUCED.findall(text), *_actor(text)]
            self._mentioned.update(NAMED.findall(text))
        else:
            self._others.update(label)
            self._addressed.update(set(ADDRESSED.findall(text)))
        self._stated |= dict.fromkeys(name for name in found if name)

    def sure(self) -> tuple[str, ...]:
        called = [name for name, turns in self._addressed.items() if turns + (name in self._in_card) > 1]
        return self._usable([*self._stated, *(name for name in called if name not in self._mentioned)])

    def likely(self) -> tuple[str, ...]:
        return self._usable(
            [n for n in (*self._addressed, *sorted(self._in_card)) if n not in self._mentioned]
        )

    def _usable(self, names: list[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in self._others and not NO_NAME.fullmatch(name))[
            :MOST
        ]


def _actor(text: str) -> list[str]:
    """The name under which a user writes in the third person."""
    acts = ACTS.match(text)
    if not acts or not (":" in acts[0] or text[0] == "*" or '"' in text or "“" in text):
        return []
    told = (part.text for part in voiced(text) if part.voice != "quoted")
    return [acts[1]] if ":" in acts[0] or not any(map(FIRST_PERSON.search, told)) else []
