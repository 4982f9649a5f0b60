"""A row and its grade, as the page shows them."""

import json
from typing import Any

from rejoinder.pages.marking import repair_of, tagged
from rejoinder.pages.review.decisions import Said
from rejoinder.pages.review.pool import labels_of
from rejoinder.rows.conversation import exchanges
from rejoinder.rows.grade import Grade, forms
from rejoinder.rows.matches import matches_of
from rejoinder.rows.records import Row, as_messages, trained

SHOWN_ELSEWHERE = {"id", "source", "title", "content", "messages", "passage", "intents", "topics", "matches"}
TAG_WIDTH = 300


def view(row: Row, grade: Grade | None, texts: list[tuple[Row, Row]]) -> dict[str, Any]:
    """`texts` has the row as it was shown and as it was left at each decision so far."""
    said = Said.of(row, grade)
    turns, original = said.messages, _original(row, texts)
    repair = repair_of(row | {"messages": turns})
    matches = matches_of(row) if len(turns) == len(as_messages(row)) else []  # they go by the turns' places
    hidden = SHOWN_ELSEWHERE | ({"rejected"} if repair else set())
    return {
        "id": row["id"],
        "source": row["source"],
        "title": None if "messages" in row else row["title"],
        "is_story": "messages" not in row,
        "labels": labels_of(row),
        "tags": [[name, _shown(value)] for name, value in row.items() if name not in hidden],
        "original": as_messages(original),
        "changed": bool(texts) and all(forms(row).isdisjoint(forms(one)) for pair in texts for one in pair),
        "repair": repair,
        "marked": [tagged(turn["content"], n, matches) for n, turn in enumerate(turns)],
        "fates": _fates(row | {"messages": turns}) if "messages" in row else [""],
        "shown": json.dumps(row),
        "decision": said.model_dump(),
    }


def _original(row: Row, texts: list[tuple[Row, Row]]) -> Row:
    """The last text that came from the source. After a rerun, a file holds the user's own edits."""
    original, known = row, set[str]()
    for shown, edited in [*texts, (row, row)]:
        original = shown if known.isdisjoint(forms(shown)) else original
        known |= forms(shown) | forms(edited)
    return original


def _fates(row: Row) -> list[str]:
    """What becomes of each turn on the way to training, if it is not trained as it stands."""
    places, learnt = exchanges(row)[1], trained(row)
    firsts = {new: old for old, new in reversed(places.items())}

    def fate(n: int, role: str) -> str:
        if n not in places:
            return "" if (n, role) == (0, "system") else "cut"
        return "joined" if firsts[places[n]] < n else "context" * (role == "assistant" and not learnt[n])

    return [fate(n, message["role"]) for n, message in enumerate(row["messages"])]


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(inner)}" for key, inner in value.items())[:TAG_WIDTH]
    if isinstance(value, list):
        return "; ".join(map(_shown, value))[:TAG_WIDTH]
    return (value if isinstance(value, str) else json.dumps(value))[:TAG_WIDTH]
