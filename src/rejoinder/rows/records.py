"""The rows that flow between steps.

A row is a plain JSON object, so fields that Rejoinder does not know pass through untouched, and
workers exchange bytes. The types say what the known fields hold.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Required, TypeAlias, TypedDict, cast

Json: TypeAlias = dict[str, Any]  # an object of no fixed shape: as a user saved it, or a line of a table

REPAIR_LANE = "repremover"  # the `lane` of a conversation that ends in a rewritten turn
OTHER = {"user": "assistant", "assistant": "user"}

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
    confidence: NotRequired[float]  # that the speaker is right
    sense: NotRequired[float]  # how surely it answers the turn before it
    damage: NotRequired[float]  # the share that a scanner misread
    train: NotRequired[bool]  # whether to learn from it


class Match(TypedDict):
    """Where a label was found."""

    label: str
    kind: str  # intent or topic
    turn: int
    last_turn: NotRequired[int]
    role: str
    name: NotRequired[str]
    text: str


class Row(TypedDict, total=False):
    """A document has `content`, and a conversation has `messages`. The other fields are tags."""

    id: Required[str]
    source: str
    made_from: list[str]  # the row that it was cut, turned, repaired or repeated from, and so on back
    title: str
    content: str
    messages: list[Message]

    # From reading, and from books
    format: str
    form: str
    passage: str
    fixed_roles: bool
    card_tags: list[str]
    model: str
    author: str

    # From `tag`, `select` and review
    sense: float | None  # None where it could not be measured
    score: float
    score_parts: dict[str, float]
    intents: list[str]
    topics: list[str]
    dialect: bool
    matches: list[Match]
    chosen_by: str
    turned_round: bool
    gold: bool
    grade: int

    # From `roleplay`
    character: str
    chapter: str
    place: str | None

    # From `tidy`
    tidied: dict[str, int]  # how much each kind of repair changed

    # From `rate`
    rating: int
    expected_rating: float
    rated_by: str
    rating_from: str  # "asked" or "predicted"

    # From `rewrite` and `replay`
    lane: str
    family: str
    rejected: list[Message]
    kind: str
    earlier: int  # the message that the rejected turn repeats
    severity: float
    attempts: int
    beats: bool
    rewriter: str
    cut_at: int


class LoopSite(TypedDict):
    """A turn at which a conversation loops, with the evidence."""

    id: str
    made_from: list[str]
    conversation: str
    turn: int
    kind: str
    severity: NotRequired[float]
    earlier: int
    model: NotRequired[str]
    source: NotRequired[str]
    spans: list[tuple[int, int]]
    earlier_spans: list[tuple[int, int]]
    text: str
    earlier_text: str


class LedgerEntry(TypedDict):
    """A Drop as it is written."""

    id: str
    reason: str
    duplicate_of: NotRequired[str]
    similarity: NotRequired[float]
    against: NotRequired[bool]


@dataclass(frozen=True)
class Drop:
    """A row that goes no further. `detail` is written to the ledger beside the id and reason."""

    id: str
    reason: str
    detail: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Aside:
    """A row for one of a step's further outputs, such as `val`."""

    output: str
    row: Row | Json | bytes


def displaced(row: Mapping[str, Any], tags: Mapping[str, Any]) -> Json:
    """The row's own values that new tags would replace, each as `original_NAME`."""
    kept = {f"original_{name}": row[name] for name, value in tags.items() if row.get(name, value) != value}
    return kept and kept | displaced(row, kept)


def with_tags(row: Row, **tags: Any) -> Row:
    """The row with more tags, and with no value of its own lost."""
    return cast(Row, {**row, **tags, **displaced(row, tags)})


def without(row: Row, *names: str) -> Row:
    return cast(Row, {name: value for name, value in row.items() if name not in names})


def kind_of(row: Row) -> Kind:
    return "conversations" if "messages" in row else "documents" if "content" in row else "raw"


def is_text(row: Mapping[str, Any]) -> bool:
    """Whether a row is a well-formed conversation or document. One that was read as it is may be neither."""
    if "messages" not in row:
        return isinstance(row.get("content"), str)
    messages = row["messages"] if isinstance(row["messages"], list) else []
    return bool(messages) and all(
        isinstance(message, dict) and "role" in message and isinstance(message.get("content"), str)
        for message in messages
    )


def is_repair(row: Row) -> bool:
    return row.get("lane") == REPAIR_LANE


def turns(row: Row) -> list[Message]:
    """What the user and the assistant say in a conversation."""
    return [message for message in row["messages"] if message["role"] in ("user", "assistant")]


def as_messages(row: Row) -> list[Message]:
    """A story is one turn."""
    return row.get("messages") or [{"role": "assistant", "content": row["content"]}]


def has_fixed_roles(row: Row) -> bool:
    """Whether the assistant is someone in particular, so that the roles must not be swapped."""
    marked = (m["role"] not in ("user", "assistant") or "train" in m for m in row["messages"])
    return bool(row.get("fixed_roles")) or is_repair(row) or any(marked)


def trained(row: Row) -> list[bool]:
    """Whether each message is learnt from: as its flag says, and otherwise if the assistant says it.

    A repair is learnt from its last turn alone, since the earlier ones hold the loop.
    """
    messages = row["messages"]
    first = len(messages) - 1 if is_repair(row) else 0
    return [m["role"] == "assistant" and bool(m.get("train", n >= first)) for n, m in enumerate(messages)]


def text_of(row: Row) -> str:
    """A document's content, or a conversation's turns, one to a line."""
    if "messages" in row:
        return "\n".join(message["content"] for message in turns(row))
    return str(row["content"])
