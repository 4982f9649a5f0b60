"""Print 30 matches of each label, to judge a lexicon's precision by reading them.

Usage: python scripts/sample_matches.py TAGGED.jsonl [LABEL...]
"""

import json
import re
import sys
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from rejoinder.rows.records import Row

SAMPLE, MARGIN = 30, 40


def passage(row: Row, match: Row) -> str:
    """An intent's whole turn, or the text around a topic's two terms."""
    turns = row["messages"][match["turn"] : match.get("last_turn", match["turn"]) + 1]
    text = " ".join(" / ".join(turn["content"] for turn in turns).replace("’", "'").split())
    if match["kind"] == "intent":
        return text
    first, second = (r"\W+".join(map(re.escape, term.split())) for term in match["text"].split(", "))
    found = re.search(rf"\b{first}\b.{{0,400}}?\b{second}\b", text, re.IGNORECASE)
    shown = text[max(found.start() - MARGIN, 0) : found.end() + MARGIN] if found else text
    return f"<{match['text']}> {shown}"


def main(tagged: str, *labels: str) -> None:
    passages: dict[str, dict[str, str]] = defaultdict(dict)
    for row in map(json.loads, Path(tagged).read_bytes().splitlines()):
        for match in row["matches"]:
            text = passage(row, match)
            # Ordered by a hash, so that a change to the lexicon leaves most of the sample as it was.
            place = f"{row['source']} {row['messages'][match['turn']].get('start')} {text}"
            passages[match["label"]][sha256(place.encode()).hexdigest()] = text
    for label in labels or sorted(passages):
        print(f"## {label}: {len(passages[label])} matches")
        for number, key in enumerate(sorted(passages[label])[:SAMPLE], 1):
            print(number, passages[label][key])


if __name__ == "__main__":
    main(*sys.argv[1:])
