"""The format that a chat demands of every reply: its status block, and the lines that its card orders."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rejoinder.measures.repetition.by_design import demanded_phrases, without_fixtures
from rejoinder.pipeline.sources.chats.rewriting.site import Site

RECENT = 4  # replies, the replaced one among them
FIELD = re.compile(r"(?<![\w'’])([^\W\d_][\w'’ /-]{0,23}?)[*_ ]{0,3}[:：]")
BLOCK = re.compile(r"```|<(?:details|status|stats|table)\b|^[ \t]*\|", re.IGNORECASE | re.MULTILINE)
PLACED = r"(?:end|close|finish|conclude|sign off|begin|start|open)s?"
ORDER = re.compile(
    rf"(?<!not )(?<!never )(?<!n't )\b(?:{PLACED} (?:every|each)|always {PLACED})\b[^.\n]{{0,60}}[\"“].*",
    re.I,
)
SLOT = re.compile(r"[:：\[<{_]")  # a pattern to fill in, and not words to say


def missing_from(draft: str, site: Site) -> list[str]:
    """What the draft lacks, as the model is told it."""
    said = [m["content"] for m in [*site.history, site.replaced] if m["role"] == "assistant"][-RECENT:]
    uses = Counter(mark for text in said for mark in dict.fromkeys(_marks(text)))
    held = {mark.lower() for mark in _marks_within(draft)}
    lacking = [mark for mark, count in uses.items() if _is_usual(count, said) and mark.lower() not in held]
    for pattern in dict.fromkeys(_ordered(site, said)):
        if not pattern.search(draft.replace("’", "'")) and not pattern.search(draft):
            shown = next(filter(None, map(pattern.search, [*reversed(said), site.card])))
            lacking.append(shown[0].strip()[:120])
    return lacking


def _is_usual(count: int, said: Sequence[str]) -> bool:
    return count >= 2 and count > len(said) / 2


def _ordered(site: Site, said: Sequence[str]) -> Iterator[re.Pattern[str]]:
    for pattern in [*demanded_phrases(site.card), *site.ignored]:
        if _is_usual(sum(bool(pattern.search(text)) for text in said), said):
            yield pattern
    for order in ORDER.findall(site.card):
        for pattern in demanded_phrases(order)[:1]:
            yield from () if SLOT.search(pattern.pattern) else [pattern]


def _marks(text: str) -> list[str]:
    """The labels of a reply's status block, and what encloses it."""
    spoken = without_fixtures(text)
    if spoken == text:
        return []
    return _marks_within(
        "".join(own if own != kept else "\n" for own, kept in zip(text, spoken, strict=True))
    )


def _marks_within(text: str) -> list[str]:
    labels = [f"{label.split()[-1]}:" for label in FIELD.findall(text)]
    return [*labels, *(opening.strip() for opening in BLOCK.findall(text))]
