"""Which labels a conversation teaches. That depends on which of its two speakers the model plays."""

from rejoinder.records import Row, has_fixed_roles

OTHER = {"user": "assistant", "assistant": "user"}


def labels(row: Row) -> list[str]:
    return [*(row.get("intents") or ()), *(row.get("topics") or ())]


def taught(row: Row) -> frozenset[str]:
    """The intents that the assistant answers, and the topics that come up before it has finished."""
    roles = [message["role"] for message in row["messages"]]
    matches = [match for match in row.get("matches") or () if match["turn"] < len(roles)]
    last_reply = max((n for n, role in enumerate(roles) if role == "assistant"), default=-1)

    def counts(match: Row) -> bool:
        turn: int = match["turn"]
        return turn <= last_reply if match["kind"] == "topic" else roles[turn : turn + 2] == list(OTHER)

    untaught = {match["label"] for match in matches} - {match["label"] for match in matches if counts(match)}
    return frozenset(labels(row)) - untaught


def turned_round(row: Row) -> Row | None:
    """The conversation with its roles swapped, from its new user's first turn, if it can be."""
    if has_fixed_roles(row):
        return None
    swapped = [message | {"role": OTHER[message["role"]]} for message in row["messages"]]
    cut = next((n for n, message in enumerate(swapped) if message["role"] == "user"), len(swapped))
    if all(message["role"] == "user" for message in swapped[cut:]):
        return None
    before = row.get("matches") or []
    matches = [_moved(match, cut) for match in before if match["turn"] >= cut]
    lost = {match["label"] for match in before} - {match["label"] for match in matches}
    kept = {key: [label for label in row[key] if label not in lost] for key in ("intents", "topics")}
    return row | {"messages": swapped[cut:], "matches": matches, "turned_round": True} | kept


def _moved(match: Row, cut: int) -> Row:
    turns = {key: match[key] - cut for key in ("turn", "last_turn") if key in match}
    return match | turns | {"role": OTHER[match["role"]]}
