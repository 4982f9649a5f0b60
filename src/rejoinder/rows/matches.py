"""The `matches` of a tagged row, which say in which turn each of its labels was found."""

from collections.abc import Mapping, Sequence
from typing import Any

from rejoinder.rows.records import Row


def are_matches(value: object) -> bool:
    """Whether they are as `tag` writes them. Another program may have a field of that name."""
    return isinstance(value, list) and all(
        isinstance(match, dict)
        and {"label", "kind"} <= match.keys()
        and isinstance(match.get("turn"), int)
        and match.get("role") in ("user", "assistant")
        for match in value
    )


def matches_of(row: Row, label: str | None = None) -> list[Row]:
    """Where `tag` found a label, or any label. Another tool's `matches` are passed over."""
    matches = row["matches"] if isinstance(row.get("matches"), list) else []
    found = [{"last_turn": m.get("turn")} | m for m in matches if isinstance(m, dict) and "text" in m]
    found = [m for m in found if isinstance(m.get("turn"), int) and isinstance(m["last_turn"], int)]
    return [match for match in found if label in (None, match.get("label"))]


def rearranged(row: Row, messages: Sequence[Mapping[str, Any]], places: Mapping[int, int]) -> Row:
    """Matches follow their turns to their new `places`, and a label goes when its last match does."""
    if not row.get("matches") or not are_matches(row["matches"]):
        return row | {"messages": messages}
    matches = [
        match
        | {
            key: places.get(match[key], places[match["turn"]])
            for key in ("turn", "last_turn")
            if key in match
        }
        | {"role": messages[places[match["turn"]]]["role"]}
        for match in row["matches"]
        if match["turn"] in places
    ]
    lost = {match["label"] for match in row["matches"]} - {match["label"] for match in matches}
    kept = {
        key: [label for label in row.get(key) or () if label not in lost] for key in ("intents", "topics")
    }
    return row | {"messages": messages, "matches": matches} | kept
