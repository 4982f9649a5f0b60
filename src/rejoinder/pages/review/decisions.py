"""What a person says of a row, and how it is put together with what another tab has said since."""

from typing import Any, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field, Json, field_validator

from rejoinder.errors import RejoinderError
from rejoinder.rows.conversation import exchanges
from rejoinder.rows.grade import Grade, Status
from rejoinder.rows.merging import Merge
from rejoinder.rows.records import Message, Row, as_messages, is_text

QUOTED = 300  # characters of the other tab's version
FIELDS = {
    "status": "decision",
    "content": "text",
    "turn": "text",
    "name": "speaker",
}  # as the page names them


class Clash(RejoinderError):
    """Two tabs changed the same thing, and the user must choose."""


class NothingLeft(RejoinderError):
    """A decision would leave no text, or keep a row that teaches nothing."""


class EditedTurn(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "user", "assistant", "tool"]
    content: str


class Said(BaseModel):
    """All that a person says of a row."""

    status: Status | None = None
    grade: int | None = Field(None, ge=1, le=5)
    note: str = ""
    turns: list[EditedTurn] = Field(min_length=1)  # a story is one turn

    @classmethod
    def of(cls, row: Row, grade: Grade | None) -> Self:
        said = {"status": grade.status, "grade": grade.grade, "note": grade.note} if grade else {}
        return cls.model_validate(said | {"turns": as_messages(grade.edited if grade else row)})

    @property
    def messages(self) -> list[Message]:
        return [cast(Message, turn.model_dump()) for turn in self.turns]

    def applied_to(self, row: Row) -> Row:
        if "messages" in row:
            return row | {"messages": self.messages}
        return row | {"content": self.turns[0].content}


class Decision(BaseModel):
    """A change from `base`, which a tab showed, to `wanted`. It brings its row, since files are rebuilt."""

    key: str
    shown: Json[dict[str, Any]]  # as text, so that the browser changes none of its numbers
    base: Said
    wanted: Said
    prefer: Literal["mine", "theirs"] | None = None  # the user's choice after a clash

    @field_validator("shown")
    @classmethod
    def _is_a_row(cls, row: dict[str, Any]) -> dict[str, Any]:
        if not is_text(row) or not {"id", "source"} <= row.keys():
            raise ValueError("it is neither a conversation nor a story")
        return row

    @property
    def row(self) -> Row:
        return cast(Row, self.shown)

    def upon(self, current: Said) -> Said:
        """The change, made to what stands now. An undo is a change too, and so takes back only its own."""
        merge, sides = Merge(self.prefer or "mine"), (self.base, self.wanted, current)
        said = {
            name: merge.value(name, *(getattr(side, name) for side in sides))
            for name in ("status", "grade", "note")
        }
        turns = merge.turns(*(side.messages for side in sides))
        if merge.clashes and not self.prefer:
            raise Clash(" ".join(_told(*clash) for clash in merge.clashes[:3]))
        if not turns:
            raise NothingLeft("No turn would be left, since another tab has removed the others.")
        if said["status"] == "keep" and not self._teaches(turns):
            raise NothingLeft(
                "A row with nothing to train on cannot be kept. Reject it, or bring its text back: "
                "Esc drops what you typed, and O restores the original."
            )
        return Said.model_validate(said | {"turns": turns})

    def _teaches(self, turns: list[Message]) -> bool:
        if "messages" not in self.row:
            return bool(turns[0]["content"].strip())
        return bool(exchanges(self.row | {"messages": turns})[1])


def _told(name: str, theirs: Any) -> str:
    text = " / ".join(turn["content"] for turn in theirs) if name == "turn" else str(theirs or "")
    if not (text := text.strip()):
        return f"Another tab removed this {FIELDS.get(name, name)}."
    return (
        f"Another tab changed this {FIELDS.get(name, name)} to “{text[:QUOTED]}{'…' * (len(text) > QUOTED)}”."
    )
