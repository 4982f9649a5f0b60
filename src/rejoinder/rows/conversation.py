"""A conversation made fit for a chat template: in an order that it accepts, and within a length."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from rejoinder.rows.records import Message, Row, trained

FILLER = "[Continue]"


def alternating(messages: Iterable[Message], filler: str = FILLER) -> list[Message]:
    """At most one system message, then user and assistant in turn, as strict templates demand.

    The user says `filler` before a greeting and between two assistant turns, since joining those
    would make one turn of a loop and its repair. All else between two replies is one user turn.
    """
    result: list[Message] = []
    for message in (message.copy() for message in messages if message["content"].strip()):
        last = result[-1]["role"] if result else "system"
        if message["role"] == "assistant":
            result += [message] if last == "user" else [{"role": "user", "content": filler}, message]
            continue
        message["role"] = "system" if message["role"] == last == "system" else "user"
        if result and message["role"] == last:
            result[-1]["content"] += f"\n\n{message['content']}"
        else:
            result.append(message)
    return result


def exchanges(row: Row) -> tuple[list[Message], dict[int, int]]:
    """Whole exchanges after any opening system message, and the new place of each turn that is in them.

    Unlike `alternating`, it cuts and joins rather than put words in the user's mouth, unless some
    replies are not trained on. Without a whole exchange there are no places.
    """
    messages: list[Message] = row["messages"]
    apart = sum(trained(row)) < sum(message["role"] == "assistant" for message in messages)
    result, places = [message for message in messages[:1] if message["role"] == "system"], {}
    for n, turn in enumerate(messages):
        role, last = turn["role"], result[-1]["role"] if result else "system"
        if role not in ("user", "assistant") or not turn["content"].strip():
            continue
        if role == "assistant" and last != "user" and apart:
            result += [{"role": "user", "content": FILLER}, turn]
        elif role == "assistant" and last == "system":
            continue
        else:
            result.append(_joined(result.pop(), turn) if role == last else turn)
        places[n] = len(result) - 1
    if places and result[-1]["role"] == "user":
        result.pop()
    return result, {old: new for old, new in places.items() if new < len(result)}


def _joined(first: Message, second: Message) -> Message:
    joined = first.copy()
    joined["content"] += f"\n\n{second['content']}"
    if "end" in second:
        joined["end"] = second["end"]
    return joined


def learnable(row: Row) -> list[Message]:
    """For a layout that learns every turn: the card, and the exchanges whose replies are to be learnt."""
    kept, exchange = list[Message](), list[Message]()
    for message, learnt in zip(row["messages"], trained(row), strict=True):
        (kept if message["role"] == "system" and not exchange else exchange).append(message)
        if message["role"] == "assistant":
            kept, exchange = kept + exchange * learnt, []
    return kept + exchange


def trimmed(
    messages: Sequence[Message], limit: int, size: Callable[[list[Message]], int], keeping: str | None = None
) -> list[Message] | None:
    """The card and the newest exchanges whose `size` is within the limit. None if not even one is.

    The last exchange that says `keeping` stays however old it is.
    """
    card = next((n for n, message in enumerate(messages) if message["role"] != "system"), len(messages))
    starts = [card, *(n for n in range(card + 1, len(messages)) if messages[n]["role"] == "user")]
    spans = list(zip(starts, [*starts[1:], len(messages)], strict=True))
    holding = [
        (a, b) for a, b in spans[:-1] if keeping and any(keeping in m["content"] for m in messages[a:b])
    ]
    first_held, end_held = holding[-1] if holding else (card, card)

    def from_(start: int) -> list[Message]:
        return [*messages[:card], *messages[first_held : min(end_held, start)], *messages[start:]]

    def fits(start: int) -> bool:
        return size(from_(start)) <= limit

    # Every turn takes a token at least, so older ones than that need not be tried.
    starts = [start for start in starts if len(messages) - start <= limit]
    first = 0 if starts and fits(starts[0]) else bisect_left(starts, True, key=fits)
    return from_(starts[first]) if first < len(starts) else None


def repeated_text(row: Row) -> str | None:
    """The earlier turn that a pair's rejected reply repeats. Without it, there is no loop to see."""
    history, earlier = row["messages"][:-1], row.get("earlier")
    return history[earlier]["content"] if type(earlier) is int and 0 <= earlier < len(history) else None


def rejected_text(row: Row) -> str | None:
    """The worse reply of a preference pair. Trainers save it as messages, one message or bare text."""
    match cast(Any, row.get("rejected")):
        case [*_, {"content": str(text)} | {"value": str(text)} | str(text)]:
            return text
        case {"content": str(text)} | {"value": str(text)} | str(text):
            return text
    return None
