"""A conversation made fit for a chat template: in an order that it accepts, and within a length."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence

from rejoinder.records import Message, Row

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


def trimmed(
    messages: Sequence[Message], limit: int, size: Callable[[list[Message]], int]
) -> list[Message] | None:
    """The card and the newest exchanges whose `size` is within the limit. None if not even one is."""
    card = next((n for n, message in enumerate(messages) if message["role"] != "system"), len(messages))
    starts = [card, *(n for n in range(card + 1, len(messages)) if messages[n]["role"] == "user")]

    def fits(start: int) -> bool:
        return size([*messages[:card], *messages[start:]]) <= limit

    # Every turn takes a token at least, so older ones than that need not be tried.
    starts = [start for start in starts if len(messages) - start <= limit]
    first = 0 if starts and fits(starts[0]) else bisect_left(starts, True, key=fits)
    return [*messages[:card], *messages[starts[first] :]] if first < len(starts) else None


def rejected_text(row: Row) -> str | None:
    """The worse reply of a preference pair. Trainers save it as messages, one message or bare text."""
    match row.get("rejected"):
        case [*_, {"content": str(text)} | {"value": str(text)} | str(text)]:
            return text
        case {"content": str(text)} | {"value": str(text)} | str(text):
            return text
    return None
