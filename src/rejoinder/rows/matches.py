"""The `matches` of a tagged row, which say in which turn each of its labels was found."""

from collections.abc import Mapping

from rejoinder.rows.records import Match, Message, Row


def are_matches(value: object) -> bool:
    """Whether they are as `tag` writes them. Another program may have a field of that name."""
    return isinstance(value, list) and all(
        isinstance(match, dict)
        and {"label", "kind"} <= match.keys()
        and isinstance(match.get("turn"), int)
        and isinstance(match.get("last_turn", 0), int)
        and match.get("role") in ("user", "assistant")
        for match in value
    )


def matches_of(row: Row, label: str | None = None) -> list[Match]:
    """Where `tag` found a label, or any label. Another tool's `matches` are passed over."""
    matches = row["matches"] if are_matches(row.get("matches")) else []
    return [match for match in matches if "text" in match and label in (None, match["label"])]


def moved(match: Match, turn: int, last_turn: int, role: str) -> Match:
    placed = match | {"turn": turn, "role": role}
    return placed | {"last_turn": last_turn} if "last_turn" in match else placed


def rearranged(row: Row, messages: list[Message], places: Mapping[int, int]) -> Row:
    """Matches follow their turns to their new `places`, and a label goes when its last match does."""
    if not row.get("matches") or not are_matches(row["matches"]):
        return row | {"messages": messages}
    matches = [
        moved(match, turn, places.get(match.get("last_turn", -1), turn), messages[turn]["role"])
        for match in row["matches"]
        if (turn := places.get(match["turn"])) is not None
    ]
    lost = {match["label"] for match in row["matches"]} - {match["label"] for match in matches}
    intents, topics = (
        [n for n in names or () if n not in lost] for names in (row.get("intents"), row.get("topics"))
    )
    return row | {"messages": messages, "matches": matches, "intents": intents, "topics": topics}
