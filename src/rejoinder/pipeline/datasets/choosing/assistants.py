"""Who the assistant may be."""

from pydantic import field_validator

from rejoinder.engine.settings import Names, Settings
from rejoinder.errors import RejoinderError
from rejoinder.pipeline.datasets.choosing.sides import turned_round
from rejoinder.pipeline.datasets.tagging.addresses import TITLES
from rejoinder.rows.records import Message, Row
from rejoinder.text.words import words

GENDERS = {"f": "F", "women": "F", "female": "F", "m": "M", "men": "M", "male": "M"}
KINDS = ("gender", "speaker", "author")
OTHER_SPEAKERS = "other_speakers"


class AssistantChoice(Settings):
    assistant: Names = ()
    """Who the assistant is: women, men, a speaker such as Holmes, or author:Dickens. Several may be joined
    by commas. A row must then fit one gender, one speaker and one author of those that are given."""

    @field_validator("assistant")
    @classmethod
    def _understood(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        for kind, name in map(_parsed, given):
            if kind not in KINDS or not words(name) or (kind == "gender" and name.lower() not in GENDERS):
                raise ValueError(f'"{kind}:{name}" names nobody. Write women, men, a name, or author:NAME')
        return given

    def may_answer(self, row: Row, message: Message) -> bool:
        """Whether whoever says this may be the assistant."""
        wanted = list(map(_parsed, self.assistant))
        fitting = {kind for kind, name in wanted if _fits(kind, name, row, message)}
        return fitting == {kind for kind, _ in wanted}

    def with_chosen_assistant(self, row: Row, may_turn: bool) -> Row | None:
        """The row, turned round if that is what it takes, and with its roles fixed."""
        if not self.assistant:
            return row
        for way in filter(None, (row, turned_round(row) if may_turn else None)):
            replies = [message for message in way["messages"] if message["role"] == "assistant"]
            if replies and all(self.may_answer(way, reply) for reply in replies):
                return way | {"fixed_roles": True}
        return None

    def nobody_fits(self) -> RejoinderError:
        return RejoinderError(
            f'--assistant: no good conversation has an assistant who fits "{",".join(self.assistant)}". '
            "Give a speaker's or an author's name as the rows of `rejoinder extract` have it."
        )


def _parsed(given: str) -> tuple[str, str]:
    kind, colon, name = given.partition(":")
    if colon:
        return kind.strip().lower(), name.strip()
    return "gender" if given.lower() in GENDERS else "speaker", given


def _fits(kind: str, name: str, row: Row, message: Message) -> bool:
    """Holmes is Sherlock Holmes, and Sherlock Holmes is Holmes, but Mrs. Bennet is not Bennet."""
    if kind == "gender":
        return message.get("gender") == GENDERS[name.lower()]
    asked = set(words(name))
    own = set(words(str((row.get("author") if kind == "author" else message.get("name")) or "")))
    untitled = TITLES.keys().isdisjoint(word.capitalize() for word in asked - own)
    return asked <= own or (bool(own) and own <= asked and untitled)
