"""One conversation out of a tree of edits and regenerated replies."""

from collections import defaultdict
from typing import Any

from rejoinder.formats.chats.chat_fields import is_set
from rejoinder.formats.limits import Omissions
from rejoinder.rows.records import Json

OTHER_BRANCHES = "messages on other branches"


def path_to(last: Any, nodes: list[Json], omitted: Omissions) -> list[Json]:
    """From the root to the node that was on the screen, or else to the last. Each has `id` and `parent`."""
    if not any(node.get("parent") for node in nodes):
        return nodes
    waiting = {str(node["id"]): node for node in nodes}
    path, at = [], str(last if str(last) in waiting else nodes[-1]["id"])
    while node := waiting.pop(at, None):
        path.append(node)
        at = str(node["parent"])
    omitted[OTHER_BRANCHES] += len(waiting)
    return path[::-1]


def best_path(message: Json, omitted: Omissions) -> list[Json]:
    """Down through the best of each message's `replies`, as OpenAssistant's reviewers ranked them."""
    path = [message]
    while replies := [reply for reply in _replies(path[-1]) if _is_sound(reply)]:
        path.append(min(replies, key=_rank))
    everything = [message]
    for one in everything:
        everything += _replies(one)
    omitted[OTHER_BRANCHES] += len(everything) - len(path)
    return path


def as_trees(messages: list[Json], ids: list[str], parents: list[str]) -> list[Json]:
    """The messages that answer none of the others, with the rest nested under `replies`."""
    replies, known = defaultdict[str, list[Json]](list), set(ids)
    for message, own, parent in zip(messages, ids, parents, strict=True):
        replies[parent if parent in known else ""].append(message | {"replies": replies[own]})
    return replies[""]


def _replies(message: Json) -> list[Json]:
    replies = message.get("replies")
    return [reply for reply in replies if isinstance(reply, dict)] if isinstance(replies, list) else []


def _is_sound(reply: Json) -> bool:
    failed = reply.get("review_result") not in (None, "") and not is_set(reply["review_result"])
    return not failed and not is_set(reply.get("deleted"))


def _rank(reply: Json) -> tuple[float, bool]:
    """Among equals, one that was answered comes first."""
    try:
        return float(reply["rank"]), not _replies(reply)
    except (KeyError, TypeError, ValueError):
        return float("inf"), not _replies(reply)
