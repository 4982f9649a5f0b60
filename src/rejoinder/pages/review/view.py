"""A row and its grade, as the page shows them."""

import json
from typing import Any

from rejoinder.pages.marking import repair_of, tagged
from rejoinder.pages.review.pool import labels_of
from rejoinder.rows.grade import Grade, fingerprint
from rejoinder.rows.matches import matches_of
from rejoinder.rows.records import Row, as_messages

SHOWN_ELSEWHERE = {"id", "source", "title", "content", "messages", "passage", "intents", "topics", "matches"}
TAG_WIDTH = 300


def view(row: Row, grade: Grade | None) -> dict[str, Any]:
    turns = as_messages(grade.edited if grade else row)
    repair = repair_of(row | {"messages": turns})
    matches = matches_of(row) if len(turns) == len(as_messages(row)) else []  # they go by the turns' places
    hidden = SHOWN_ELSEWHERE | ({"rejected"} if repair else set())
    texts = (grade.shown, grade.edited) if grade else (row,)
    return {
        "id": row["id"],
        "source": row["source"],
        "title": None if "messages" in row else row["title"],
        "is_story": "messages" not in row,
        "labels": labels_of(row),
        "tags": [[name, _shown(value)] for name, value in row.items() if name not in hidden],
        "original": as_messages(row),
        "changed": fingerprint(row) not in map(fingerprint, texts),
        "repair": repair,
        "marked": [tagged(turn["content"], n, matches) for n, turn in enumerate(turns)],
        "decision": {
            "fingerprint": fingerprint(row),
            "version": grade.version if grade else 0,
            "status": grade and grade.status,
            "grade": grade and grade.grade,
            "note": grade.note if grade else "",
            "turns": turns,
        },
    }


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:,.0f}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(inner)}" for key, inner in value.items())[:TAG_WIDTH]
    if isinstance(value, list):
        return "; ".join(map(_shown, value))[:TAG_WIDTH]
    return (value if isinstance(value, str) else json.dumps(value))[:TAG_WIDTH]
