"""What flows between steps: rows, and what a step says about them.

A row is a plain JSON object, so fields that Rejoinder does not know pass through untouched.
A document has `id`, `source`, `title` and `content`. A conversation has `id`, `source` and
`messages`. Any other field is a tag.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

Row: TypeAlias = dict[str, Any]
REPAIR_LANE = "repremover"  # the `lane` of a conversation that ends in a rewritten turn

# "any" is a document or a conversation; "raw" is a row with its fields as they were saved.
Kind: TypeAlias = Literal[
    "documents", "conversations", "any", "raw", "quotes", "sites", "file", "folder", "nothing"
]


class Message(TypedDict):
    role: str  # system, user, assistant or tool
    content: str
    name: NotRequired[str]  # who speaks
    gender: NotRequired[str]
    start: NotRequired[int]  # its place in the source, in characters
    end: NotRequired[int]
    train: NotRequired[bool]  # whether to learn from it


@dataclass(frozen=True)
class Drop:
    """A row that goes no further. `detail` is written to the ledger beside the id and reason."""

    id: str
    reason: str
    detail: Row = field(default_factory=dict)


@dataclass(frozen=True)
class Aside:
    """A row for one of a step's further outputs, such as `val`."""

    output: str
    row: Row


@dataclass(frozen=True)
class Finding:
    """Something that needs the user's attention. One that `fails` makes the exit status 1."""

    problem: str
    advice: str
    fails: bool = False


@dataclass(frozen=True)
class Table:
    """Figures for the terminal, the manifest and the report. Tables of one title are joined."""

    title: str
    rows: list[Row]


@dataclass(frozen=True)
class Fact:
    """One named value for the manifest, such as the validation set's fingerprint."""

    name: str
    value: Any


Note: TypeAlias = Finding | Table | Fact


def kind_of(row: Row) -> Kind:
    return "conversations" if "messages" in row else "documents" if "content" in row else "raw"


def is_text(row: Row) -> bool:
    """Whether a row is a well-formed conversation or document. One that was read as it is may be neither."""
    if "messages" not in row:
        return isinstance(row.get("content"), str)
    messages = row["messages"] if isinstance(row["messages"], list) else []
    return bool(messages) and all(
        isinstance(message, dict) and "role" in message and isinstance(message.get("content"), str)
        for message in messages
    )


def turns(row: Row) -> list[Message]:
    """What the user and the assistant say in a conversation."""
    return [message for message in row["messages"] if message["role"] in ("user", "assistant")]


def has_fixed_roles(row: Row) -> bool:
    """Whether the assistant is someone in particular, so that the roles must not be swapped."""
    marked = (m["role"] not in ("user", "assistant") or "train" in m for m in row["messages"])
    return bool(row.get("fixed_roles")) or row.get("lane") == REPAIR_LANE or any(marked)


def trained(row: Row) -> list[bool]:
    """Whether each message is learnt from: as its flag says, and otherwise if the assistant says it.

    A repair is learnt from its last turn alone, since the earlier ones hold the loop.
    """
    messages: list[Message] = row["messages"]
    first = len(messages) - 1 if row.get("lane") == REPAIR_LANE else 0
    return [m["role"] == "assistant" and bool(m.get("train", n >= first)) for n, m in enumerate(messages)]


def text_of(row: Row) -> str:
    """A document's content, or a conversation's turns, one to a line."""
    if "messages" in row:
        return "\n".join(message["content"] for message in turns(row))
    return str(row["content"])
