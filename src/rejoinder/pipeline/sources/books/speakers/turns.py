"""Decide a whole scene at once.

This is a hidden Markov model whose state is a pair: who speaks, and to whom. The forward-backward
algorithm gives each pair's chance at each speech, so one tag or vocative settles the untagged
speeches both before and after it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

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
    """Each array has a row for each speech and a column for each person."""

    moves: list[Moves]  # from the speech before
    at_once: list[bool]  # whether it opens the paragraph after the speech before
    present: Array  # the chance that a newcomer is this person
    speaks: Array  # the odds that the speech's own cues give
    hears: Array


class Verdict(NamedTuple):
    speaker: int  # a column of the evidence
    chance: float
    follows: float  # the chance that it answers the speech before, or resumes it if the speaker is the same
    steady: float  # the chance that it is between the same two people as the speech before


def decide(evidence: Clues) -> Iterator[Verdict]:
    people = evidence.present.shape[1]
    fit = evidence.speaks[:, :, None] * evidence.hears[:, None, :] * (1 - np.eye(people))
    before, totals = _forward(evidence, fit)
    after = _backward(evidence, fit, totals)
    resumes, answers, steady = _links(evidence, before[:-1], (after * fit)[1:] / totals[1:, None, None])
    chances = (before * after).sum(axis=2)
    speakers = _best_speakers(chances, resumes.tolist())
    sure = np.minimum(chances[np.arange(len(speakers)), speakers], 1).tolist()
    yield Verdict(speakers[0], sure[0], 0, 0)
    # With nothing between two speeches, a new voice is answering, whoever it may seem to address.
    answers = np.where(evidence.at_once[1:], 1 - resumes, answers)
    for index in range(1, len(speakers)):
        is_same = speakers[index] == speakers[index - 1]
        follows = (resumes if is_same else answers)[index - 1]
        if not is_same and min(sure[index - 1 : index + 1]) > KNOWN:
            # Only the hearer is in doubt, and in company most speeches are meant for all who hear them.
            follows += (1 - follows) * MEANT_FOR_ALL
        # Speakers who are known need no turn-taking to vouch for them.
        known = min(sure[max(index - 2, 0) : index + 1])
        yield Verdict(speakers[index], sure[index], float(follows), max(float(steady[index - 1]), known))


def _best_speakers(chances: Array, resumes: list[float]) -> list[int]:
    """The sequence that expects to get most right: each speaker, and whether each is the one before.

    Taking each speech's likeliest speaker alone would give both sides of a doubtful exchange to one person.
    """
    people = np.arange(chances.shape[1])
    same = people[:, None] == people
    best, choices = chances[0], []
    for chance, resume in zip(chances[1:], resumes, strict=True):
        options = np.where(same, resume, 1 - resume) + best
        choices.append(options.argmax(axis=1))
        best = options[people, choices[-1]] + chance
    speakers = [int(best.argmax())]
    for choice in reversed(choices):
        speakers.append(int(choice[speakers[-1]]))
    return speakers[::-1]


def _forward(evidence: Clues, fit: Array) -> tuple[Array, Array]:
    """The chance of each pair given the speeches so far, and how likely each speech was."""
    before, totals = np.empty_like(fit), np.empty(len(fit))
    pairs = np.outer(evidence.present[0], evidence.present[0])
    for index, (move, present) in enumerate(zip(evidence.moves, evidence.present, strict=True)):
        if index:
            spoke, heard = pairs.sum(axis=1), pairs.sum(axis=0)
            to_newcomer = move.turn * spoke + move.pass_on * heard + move.fresh * present
            from_newcomer = move.cut_in * spoke + move.join * heard
            pairs = move.reply * pairs.T + move.resume * pairs
            pairs += to_newcomer[:, None] * present + present[:, None] * from_newcomer
        pairs *= fit[index]
        totals[index] = total = pairs.sum()
        before[index] = pairs = pairs / total
    return before, totals


def _backward(evidence: Clues, fit: Array, totals: Array) -> Array:
    """How well each pair fits the speeches that follow."""
    after, scaled = np.ones_like(fit), fit / totals[:, None, None]
    for index in range(len(fit) - 1, 0, -1):
        move, present, pairs = evidence.moves[index], evidence.present[index], after[index] * scaled[index]
        speaks, hears = pairs @ present, present @ pairs
        spoke = move.turn * speaks + move.cut_in * hears + move.fresh * (present @ speaks)
        heard = move.pass_on * speaks + move.join * hears
        after[index - 1] = move.reply * pairs.T + move.resume * pairs + spoke[:, None] + heard
    return after


def _links(evidence: Clues, before: Array, after: Array) -> tuple[Array, Array, Array]:
    """The chances that each speech resumes the one before, answers it, and keeps to its pair."""
    move, present = Moves(*np.array(evidence.moves)[1:].T), evidence.present[1:]
    spoke, heard = before.sum(axis=2), before.sum(axis=1)
    speaks, hears = np.einsum("tab,tb->ta", after, present), np.einsum("tab,ta->tb", after, present)
    resumed = move.resume * np.einsum("tab,tab->t", before, after)
    replied = move.reply * np.einsum("tab,tba->t", before, after)
    resumes = resumed + move.turn * (spoke * speaks).sum(axis=1)
    answers = replied + move.pass_on * (heard * speaks).sum(axis=1)
    answers += move.cut_in * (spoke * hears).sum(axis=1)
    # The "someone else" of a move may turn out to be one of the two.
    pair = move.turn * np.einsum("tab,tab,tb->t", before, after, present)
    pair += move.pass_on * np.einsum("tab,tba,ta->t", before, after, present)
    pair += move.cut_in * np.einsum("tab,tba,tb->t", before, after, present)
    return resumes, answers, replied + resumed + pair
