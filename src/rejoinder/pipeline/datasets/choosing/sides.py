"""Which labels a conversation teaches. That depends on which of its two speakers the model plays."""

from typing import cast

from rejoinder.rows.grade import Grade, fingerprint
from rejoinder.rows.matches import rearranged
from rejoinder.rows.records import OTHER, Match, Message, Row, has_fixed_roles


def labels(row: Row) -> list[str]:
    return [*(row.get("intents") or ()), *(row.get("topics") or ())]


def taught(row: Row) -> frozenset[str]:
    """The intents that the assistant answers, and the topics that come up before it has finished."""
    roles = [message["role"] for message in row["messages"]]
    matches = row.get("matches") or ()
    last_reply = max((n for n, role in enumerate(roles) if role == "assistant"), default=-1)

    def counts(match: Match) -> bool:
        turn = match["turn"]
        return turn <= last_reply if match["kind"] == "topic" else roles[turn : turn + 2] == list(OTHER)

    untaught = {match["label"] for match in matches} - {match["label"] for match in matches if counts(match)}
    return frozenset(labels(row)) - untaught


def turned_round(row: Row) -> Row | None:
    """The conversation with its roles swapped, from its new user's first turn, if it can be."""
    if has_fixed_roles(row):
        return None
    swapped = [message | {"role": OTHER[message["role"]]} for message in row["messages"]]
    for message in swapped:
        message.pop("sense", None)  # it is a reply's, and these are no longer the replies
    cut = next((n for n, message in enumerate(swapped) if message["role"] == "user"), len(swapped))
    if all(message["role"] == "user" for message in swapped[cut:]):
        return None
    places = {n: n - cut for n in range(cut, len(swapped))}
    return rearranged(row, swapped[cut:], places) | {"turned_round": True}


def as_edited(row: Row, grade: Grade) -> Row:
    """The row as it was graded. A turn keeps its labels if its place in the book or its text is there."""
    messages = grade.edited["messages"]
    if fingerprint(row) == fingerprint(grade.edited):
        # Graded in another file, it keeps its own offsets, and its own speakers unless one was corrected.
        speakers = list(map(_speaker, messages))
        is_corrected = speakers != list(map(_speaker, grade.seen[0]["messages"]))
        if not is_corrected and grade.shown.get("source") != row.get("source"):
            return row
        return row | {
            "messages": [own | graded for own, graded in zip(row["messages"], speakers, strict=True)]
        }
    now = {name: n for n, message in enumerate(messages) for name in _names(message)}
    places = {n: now[name] for n, old in enumerate(row["messages"]) for name in _names(old) if name in now}
    return rearranged(row, messages, places)


def _speaker(message: Message) -> Message:
    return cast(Message, {key: value for key, value in message.items() if key in ("name", "gender")})


def _names(message: Message) -> list[str | int]:
    """The surer comes last."""
    return [message["content"], *([message["start"]] if isinstance(message.get("start"), int) else ())]
