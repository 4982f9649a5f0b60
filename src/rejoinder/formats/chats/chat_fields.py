"""The names under which data sets keep their chats. A layout is the names that it adds to the others'."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rejoinder.formats.documents import bare_name, value_of
from rejoinder.rows.records import Json


@dataclass(frozen=True)
class FieldLayout:
    """Each attribute is field names with spaces between. Where a row has several, the earliest wins."""

    name: str
    note: str  # for the manual
    lists: str = ""  # of a row: its messages
    replies: str = ""  # a last turn that stands apart from them
    questions: str = ""  # in a row that holds one exchange
    answers: str = ""
    speakers: str = ""  # of a message
    user_flags: str = ""
    texts: str = ""
    chat_ids: str = ""  # of a message that is a row of its own
    places: str = ""  # its place in its chat


FIELD_LAYOUTS = (
    FieldLayout(
        "OpenAI",
        "Of content parts, the text is kept. `weight: 0` becomes `train: false`.",
        lists="messages",
        speakers="role",
        texts="content",
    ),
    FieldLayout(
        "ShareGPT",
        "Function calls and observations get the role `tool`.",
        lists="conversations",
        speakers="from",
        texts="value",
    ),
    FieldLayout(
        "PIPPA",
        "The bot's description becomes the system message, and `{{char}}` and `{{user}}` are filled in.",
        lists="conversation",
        user_flags="is_human",
        texts="text message",
    ),
    FieldLayout(
        "UltraChat, DailyDialog, CakeChat",
        "Turns without roles, as strings or objects, go to the user and the assistant by rotation.",
        lists="chat dialogue dialog turns utterances data",
    ),
    FieldLayout("text-generation-webui", "The `internal` history, as pairs.", lists="internal"),
    FieldLayout("Gemini", "Parts marked `thought` are left out.", lists="contents", texts="parts"),
    FieldLayout(
        "TRL, OpenAI's pairs, hh-rlhf",
        "A reply that stands apart is the last turn, and the only one trained on. The worse is `rejected`.",
        lists="prompt input",
        replies="completion chosen preferred_output",
    ),
    FieldLayout(
        "Alpaca",
        "The question and its `input` (or Dolly's `context`) make the user's turn. `system` is read, "
        "and so is `history`, as pairs, a flat list, messages or a transcript.",
        questions="instruction prompt question input",
        answers="output response answer",
    ),
    FieldLayout(
        "SillyTavern, Chub",
        "The chosen swipe is kept, hidden turns are left out, and a narrator's line is a system message. "
        "Each header starts a chat, and gives it its tags.",
        user_flags="is_user",
        texts="mes",
    ),
    FieldLayout(
        "A message in each row",
        "In JSON, CSV or Parquet, which is held in memory. The file is one chat, or one for each id. "
        "A column with one value throughout a chat becomes its tag. Where rows have a `parent_id`, "
        "as OpenAssistant's do, the best-ranked path is kept.",
        speakers="speaker sender speaker_idx speaker_id sender_id",
        texts="utterance msg line body",
        chat_ids="conversation_id conv_id chat_id session_id thread_id dialogue_id dialog_id message_tree_id"
        " conversation session dialogue dialog thread chat conv",
        places="turn turn_id turn_idx turn_index turn_number utterance_idx utterance_id message_index",
    ),
)


def _all(attribute: str) -> tuple[str, ...]:
    return tuple(name for layout in FIELD_LAYOUTS for name in getattr(layout, attribute).split())


LIST_FIELDS, REPLY_FIELDS, QUESTION_FIELDS = _all("lists"), _all("replies"), _all("questions")
ANSWER_FIELDS = (*REPLY_FIELDS, *_all("answers"))
CHAT_FIELDS = tuple(
    name for name in (*LIST_FIELDS, *QUESTION_FIELDS) if name not in ("data", "contents", "internal")
)
SPEAKER_FIELDS, USER_FLAGS, TEXT_FIELDS = _all("speakers"), _all("user_flags"), _all("texts")
NAME_FIELDS = ("name", "author", "character", "username", "user")  # a story may have these too
CHAT_IDS, PLACES = _all("chat_ids"), _all("places")
MESSAGE_PAIRS = (("role", "content"), ("from", "value"), ("is_user", "mes"))
MESSAGE_TAGS = (
    *("name", "gender", "start", "end", "train", "confidence", "sense", "damage"),
    *("tool_calls", "tool_call_id"),
)
ROLES = {
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["assistant", "gpt", "bot", "model", "ai", "chatgpt", "char", "character"], "assistant"),
    "chatbot": "assistant",
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function", "observation", "function_response", "ipython"], "tool"),
    **dict.fromkeys(["function_call", "tool_call"], "tool"),  # JSON for a machine, not a reply to learn
}


def is_message(value: Any) -> bool:
    """Whether this is plainly one message, as in a file that holds a single chat."""
    return isinstance(value, dict) and _names_a_message(tuple(value))


@lru_cache(1024)  # this is asked of every row
def _names_a_message(fields: tuple[str, ...]) -> bool:
    return any(set(map(bare_name, fields)) >= set(map(bare_name, pair)) for pair in MESSAGE_PAIRS)


def is_set(flag: Any) -> bool:
    """A table saves a flag as text."""
    return bool(flag) and str(flag).strip().lower() not in ("false", "no", "0", "0.0")


def role_of(message: Json) -> str | None:
    return ROLES.get(speaker_of(message).lower())


def speaker_of(message: Json) -> str:
    """A role or a name, as it was saved. Empty if the message has neither."""
    if speaker := _filled(message, SPEAKER_FIELDS):
        return speaker
    if (flag := value_of(message, USER_FLAGS)) is not None:
        return "user" if is_set(flag) else "assistant"
    return _filled(message, NAME_FIELDS)


def _filled(message: Json, names: Iterable[str]) -> str:
    value = value_of(message, names)
    if isinstance(value, dict):
        value = value_of(value, ("role", "name"))
    return "" if value is None else str(value).strip()
