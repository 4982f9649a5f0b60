"""The tokens at which a loop starts, from the sites that `rejoinder loops` found."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rejoinder.errors import RejoinderError
from rejoinder.text.passage import WORD, Span

FIRST_WORDS = 3  # penalising every repeated word left as many loops, and broke up the sentences
SENTENCE = re.compile(r"[^.!?。！？\n]+")

Sites = dict[str, dict[int, list[Span]]]  # the repeated stretches, by conversation and turn


def read_sites(path: Path) -> Sites:
    sites: Sites = defaultdict(dict)
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            site = json.loads(line)
            sites[str(site["conversation"])][int(site["turn"])] = [(int(a), int(b)) for a, b in site["spans"]]
        except (LookupError, TypeError, ValueError):
            raise RejoinderError(
                f"{path}, line {number} is not a site. Give the JSONL file that `rejoinder loops` wrote."
            ) from None
    return sites


def onset_places(reply: str, spans: Sequence[Span], ids: Sequence[int], tokenizer: Any) -> list[int]:
    """Which of a reply's tokens begin the first words of each repeated sentence."""
    if not spans:
        return []
    texts = tokenizer.batch_decode([ids[: n + 1] for n in range(len(ids))])
    shift = texts[-1].find(reply.strip()[:1]) - (len(reply) - len(reply.lstrip()))  # templates add and trim
    ends = [len(text) for text in texts]
    return [n for start in _starts(reply, spans) if (n := bisect_right(ends, start + shift)) < len(ids)]


def _starts(reply: str, spans: Sequence[Span]) -> Iterator[int]:
    for start, end in spans:
        for sentence in SENTENCE.finditer(reply, start, end):
            yield from [word.start() for word in WORD.finditer(reply, *sentence.span())][:FIRST_WORDS]
