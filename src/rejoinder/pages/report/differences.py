"""One text as a change to another."""

import re
from typing import Literal

from rejoinder.pages.report.blocks import Part

TOKEN = re.compile(r"[\u3040-\u9fff]\s*|[^\s\u3040-\u9fff]+\s*")  # a word, or a letter where none is spaced
BEFORE, AFTER = 60, 100  # characters around a first difference


def difference(old: str, new: str) -> list[Part]:
    """Word by word. How the lines are wrapped is no difference."""
    from rapidfuzz.distance import Levenshtein  # only runs that have something to compare pay for the import

    before, after = TOKEN.findall(old), TOKEN.findall(new)
    words = ([word.rstrip() for word in tokens] for tokens in (before, after))
    parts: list[Part] = []
    for change in Levenshtein.opcodes(*words, score_hint=64):
        gone = "".join(before[change.src_start : change.src_end])
        come = "".join(after[change.dest_start : change.dest_end])
        gone = gone.rstrip() if come else gone
        parts += [(come, "")] if change.tag == "equal" else [*_changed(gone, "del"), *_changed(come, "ins")]
    return [part for part in parts if part[0]]


def first_difference(old: str, new: str) -> list[Part]:
    """Just the words around it, which costs next to nothing however long the texts are."""
    from rapidfuzz.distance import Prefix

    old, new = " ".join(old.split()), " ".join(new.split())
    if old == new:
        return [(new[: BEFORE + AFTER] + "…" * (len(new) > BEFORE + AFTER), "")]
    at = Prefix.similarity(old, new)
    start = old.rfind(" ", max(at - 2 * BEFORE, 0), max(at - BEFORE, 0)) + 1 or max(at - 2 * BEFORE, 0)
    parts = difference(old[start : at + AFTER], new[start : at + AFTER])
    is_cut = max(len(old), len(new)) > at + AFTER
    shared = [n for n, (text, tag) in enumerate(parts) if n and not tag and text.strip()]
    end = shared[-1] + 1 if is_cut and shared else None  # where both were cut off, they differ by chance
    return [("…" * (start > 0), ""), *parts[:end], ("…" * is_cut, "")]


def _changed(words: str, tag: Literal["del", "ins"]) -> list[Part]:
    bare = words.rstrip()
    return [(bare, tag), (words[len(bare) :] or " ", "")] if words else []
