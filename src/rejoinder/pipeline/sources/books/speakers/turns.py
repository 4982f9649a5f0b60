"""Decide a whole scene at once.

This is a hidden Markov model whose state is a pair: who speaks, and to whom. The forward-backward
algorithm gives each pair's chance at each speech, so one tag or vocative settles the untagged
speeches both before and after it.

Many scenes are decided side by side, since a step for one alone is too small for NumPy. Their rows are
interleaved: the first speech of every scene, then the second of those that have one, and so on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float32]
Step: TypeAlias = tuple[slice, slice]  # some rows, and those of the speeches just before them

KNOWN = 0.9  # the chance above which a speaker is taken as known
MEANT_FOR_ALL = 0.7


class Moves(NamedTuple):
    """The odds of each thing that may happen after A has spoken to B."""

    reply: float  # B to A
    resume: float  # A to B again
    turn: float  # A to someone else
    pass_on: float  # B to someone else
    cut_in: float  # someone else to A
    join: float  # someone else to B
    fresh: float  # any two people


@dataclass(frozen=True)
class Clues:
    """Each array has a row for each speech, and but for the first two a column for each person."""

    moves: Array  # from the speech before, with a column for each of Moves
    at_once: NDArray[np.bool_]  # whether it opens the paragraph after the speech before
    present: Array  # the chance that a newcomer is this person
    speaks: Array  # the odds that the speech's own cues give
    hears: Array


@dataclass(frozen=True)
class Verdicts:
    """What was decided about each speech of a scene."""

    speaks: Array  # each person's chance of making it
    hears: Array
    speakers: list[int]  # columns of the clues
    chances: list[float]
    follows: list[float]  # the chance that it answers the speech before, or resumes it in the same voice
    steady: list[float]  # the chance that it is between the same two people as the speech before


def decide(scenes: Sequence[Clues]) -> Iterator[Verdicts]:
    clues, rows, steps = _interleaved(scenes)
    fit = clues.speaks[:, :, None] * clues.hears[:, None, :]
    np.einsum("taa->ta", fit)[:] = 0
    before = _forward(clues, fit, steps)
    after = _backward(clues, fit, steps)
    speaks, hears = np.einsum("tab,tab->ta", before, after), np.einsum("tab,tab->tb", before, after)
    earlier = np.arange(len(fit))
    for now, then in steps:
        earlier[now] = np.arange(then.start, then.stop)
    after *= fit
    del fit  # these three arrays are a large part of the peak memory
    before = before[earlier]
    resumes, answers, steady = _links(clues, before, after)
    del before, after
    speakers = _best_speakers(np.where(clues.present > 0, speaks, -np.inf), resumes, steps)  # not padding
    sure = np.minimum(speaks[np.arange(len(speakers)), speakers], 1)
    # With nothing between two speeches, a new voice is answering, whoever it may seem to address.
    answers = np.where(clues.at_once, 1 - resumes, answers)
    # If only the hearer is in doubt: in company, most speeches are meant for all who hear them.
    both = np.minimum(sure, sure[earlier])
    answers += (both > KNOWN) * (1 - answers) * MEANT_FOR_ALL
    follows = np.where(speakers == speakers[earlier], resumes, answers)
    # Speakers who are known need no turn-taking to vouch for them.
    steady = np.maximum(steady, np.minimum(both, both[earlier]))
    follows[: len(scenes)] = steady[: len(scenes)] = 0
    for scene, at in zip(scenes, rows, strict=True):
        people = scene.present.shape[1]
        lists = (column[at].tolist() for column in (speakers, sure, follows, steady))
        yield Verdicts(speaks[at, :people], hears[at, :people], *lists)


def _interleaved(scenes: Sequence[Clues]) -> tuple[Clues, list[NDArray[np.intp]], list[Step]]:
    """All the clues as one, each scene's rows in that, and the steps through it."""
    lengths = np.array([len(scene.moves) for scene in scenes])
    ranks = np.argsort(-lengths, kind="stable").argsort()
    starts = np.append(0, (lengths > np.arange(lengths.max())[:, None]).sum(axis=1).cumsum())
    rows = [starts[:length] + rank for length, rank in zip(lengths, ranks, strict=True)]
    size, people = starts[-1], max(scene.present.shape[1] for scene in scenes)
    by_person = np.zeros((3, size, people), np.float32)
    clues = Clues(np.empty((size, len(Moves._fields)), np.float32), np.empty(size, bool), *by_person)
    for scene, at in zip(scenes, rows, strict=True):
        clues.moves[at], clues.at_once[at] = scene.moves, scene.at_once
        by_person[:, at, : scene.present.shape[1]] = scene.present, scene.speaks, scene.hears
    spans = pairwise(pairwise(starts.tolist()))
    return clues, rows, [(slice(b, c), slice(a, a + c - b)) for (a, _), (b, c) in spans]


def _forward(clues: Clues, fit: Array, steps: list[Step]) -> Array:
    """The chance of each pair given the speeches so far. `fit` is scaled by how likely each speech was."""
    before, ones = np.empty_like(fit), np.ones(fit.shape[1], np.float32)

    def settle(now: slice, pairs: Array) -> None:
        fit[now] /= np.einsum("tab,tab->t", pairs, fit[now])[:, None, None]
        np.multiply(pairs, fit[now], out=before[now])

    first = slice(steps[0][0].start if steps else len(fit))
    settle(first, clues.present[first, :, None] * clues.present[first, None, :])
    for now, then in steps:
        reply, resume, turn, pass_on, cut_in, join, fresh = clues.moves[now].T[:, :, None]
        pairs, present = before[then], clues.present[now]
        spoke, heard = pairs @ ones, ones @ pairs
        to_newcomer = turn * spoke + pass_on * heard + fresh * present
        from_newcomer = cut_in * spoke + join * heard
        newcomers = _outer_sum((to_newcomer, present), (present, from_newcomer))
        settle(now, reply[:, None] * pairs.mT + resume[:, None] * pairs + newcomers)
    return before


def _outer_sum(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    return np.array((first[0], second[0])).transpose(1, 2, 0) @ np.array((first[1], second[1])).swapaxes(0, 1)


def _backward(clues: Clues, fit: Array, steps: list[Step]) -> Array:
    """How well each pair fits the speeches that follow."""
    after = np.ones_like(fit)
    for now, then in reversed(steps):
        reply, resume, turn, pass_on, cut_in, join, fresh = clues.moves[now].T[:, :, None]
        pairs, present = after[now] * fit[now], clues.present[now]
        speaks, hears = (pairs @ present[:, :, None])[:, :, 0], (present[:, None] @ pairs)[:, 0]
        spoke = turn * speaks + cut_in * hears + fresh * np.vecdot(present, speaks)[:, None]
        heard = pass_on * speaks + join * hears
        after[then] = reply[:, None] * pairs.mT + resume[:, None] * pairs + spoke[:, :, None] + heard[:, None]
    return after


def _links(clues: Clues, before: Array, after: Array) -> tuple[Array, Array, Array]:
    """The chances that each speech resumes the one before, answers it, and keeps to its pair."""
    reply, resume, turn, pass_on, cut_in, _, _ = clues.moves.T
    present, ones = clues.present, np.ones(before.shape[1], np.float32)
    spoke, heard = before @ ones, ones @ before
    speaks, hears = (after @ present[:, :, None])[:, :, 0], (present[:, None] @ after)[:, 0]
    same, swapped = np.einsum("tab,tab->tb", before, after), before * after.mT
    resumed, replied = resume * (same @ ones), reply * ((swapped @ ones) @ ones)
    resumes = resumed + turn * np.vecdot(spoke, speaks)
    answers = replied + pass_on * np.vecdot(heard, speaks) + cut_in * np.vecdot(spoke, hears)
    # The "someone else" of a move may turn out to be one of the two.
    pair = turn * np.vecdot(same, present) + pass_on * np.vecdot(swapped @ ones, present)
    pair += cut_in * np.vecdot(ones @ swapped, present)
    return resumes, answers, replied + resumed + pair


def _best_speakers(chances: Array, resumes: Array, steps: list[Step]) -> NDArray[np.intp]:
    """The sequence that expects to get most right: each speaker, and whether each is the one before.

    Taking each speech's likeliest speaker alone would give both sides of a doubtful exchange to one person.
    """
    best, people = chances.copy(), np.arange(chances.shape[1])
    choices = np.empty(chances.shape, np.intp)
    for now, then in steps:
        ranked = np.argsort(best[then], axis=1)
        others = np.where(people == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
        staying = best[then] + resumes[now, None]
        changing = best[then][np.arange(len(others))[:, None], others] + 1 - resumes[now, None]
        choices[now] = np.where(staying > changing, people, others)
        best[now] += np.maximum(staying, changing)
    speakers: NDArray[np.intp] = best.argmax(axis=1)
    for now, then in reversed(steps):
        speakers[then] = choices[np.arange(now.start, now.stop), speakers[now]]
    return speakers
