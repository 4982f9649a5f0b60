"""Pair the marks of one paragraph in the least surprising way.

A mark alone is often ambiguous: ’ after "boys" may close a quotation or not, and ‘ before "em" may
open one. So the cheapest reading of the whole paragraph is found, by dynamic programming.
"""

from collections.abc import Container
from typing import NamedTuple, TypeAlias

from rejoinder.pipeline.sources.books.quotations.marks import Mark


class Pair(NamedTuple):
    """Where the two marks stand. One of them may be missing."""

    opener: int | None
    closer: int | None


# Where the reader is: in narration, in a speech, in a phrase quoted in mid-sentence, or in a
# quotation that the speech makes with marks of the same family.
OUTSIDE, SPEECH, PHRASE, DEEP = range(4)
MISSING_MARK, SAME_MARKS_NESTED, SPEECH_WITHOUT_A_STOP = 4.0, 3.0, 2.0

Roles: TypeAlias = "tuple[int, bool, Roles] | None"  # a linked list, newest first, of (place, opens)


def plain_pairs(marks: list[Mark]) -> list[Pair] | None:
    """The pairs, if the marks plainly open and close by turns, as they nearly always do."""
    pairs = []
    if len(marks) % 2:
        return None
    for opener, closer in zip(marks[::2], marks[1::2], strict=True):
        if opener.to_open or closer.to_close or closer.to_ignore < 2:
            return None
        pairs.append(Pair(opener.at, closer.at))
    return pairs


def best_pairs(marks: list[Mark], left_open: float, nested: Container[int] = ()) -> list[Pair]:
    """`left_open` is the cost of ending inside a speech; `nested` marks lie within the other family's."""
    best: dict[int, tuple[float, Roles]] = {OUTSIDE: (0, None)}
    for mark in marks:
        reached: dict[int, tuple[float, Roles]] = {}
        for state, (so_far, roles) in best.items():
            for target, cost, opens in _moves(state, mark, roles, mark.at in nested):
                if target not in reached or so_far + cost < reached[target][0]:
                    reached[target] = so_far + cost, roles if opens is None else (mark.at, opens, roles)
        best = reached
    to_end = {OUTSIDE: 0, SPEECH: left_open, PHRASE: left_open + 2.5, DEEP: left_open + 3}
    return _paired(best[min(best, key=lambda state: best[state][0] + to_end[state])][1])


def _moves(state: int, mark: Mark, roles: Roles, nested: bool) -> tuple[tuple[int, float, bool | None], ...]:
    """Each next state, its cost, and whether the mark then opens or closes an outermost stretch."""
    opened = PHRASE if mark.after_word or (mark.before_small_letter and not roles) else SPEECH
    closed = mark.to_close + SPEECH_WITHOUT_A_STOP * (mark.after_word and not mark.before_stop)
    ignored = state, mark.to_ignore, None
    if state == OUTSIDE:
        return ignored, (opened, mark.to_open, True), (OUTSIDE, closed + MISSING_MARK, False)
    if state == DEEP:
        return ignored, (SPEECH, mark.to_close, None)
    return (
        ignored,
        (OUTSIDE, closed if state == SPEECH else mark.to_close, False),
        (DEEP, mark.to_open + SAME_MARKS_NESTED * (not nested), None),
        (opened, mark.to_open + MISSING_MARK + 2 * mark.after_word, True),
    )


def _paired(roles: Roles) -> list[Pair]:
    pairs: list[Pair] = []
    while roles:
        at, opens, roles = roles
        if opens and pairs and pairs[-1].opener is None:
            pairs[-1] = Pair(at, pairs[-1].closer)
        else:
            pairs.append(Pair(at, None) if opens else Pair(None, at))
    return pairs[::-1]
