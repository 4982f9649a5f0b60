"""Pass, fail or inconclusive, and why."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Literal, TypeAlias

from rejoinder.measures.intervals import rate_of
from rejoinder.pipeline.evaluation.rates import Measured, rate, shares
from rejoinder.rows.notes import Finding

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]

LEAST_REPEATS, LEAST_TURNS, LEAST_EPISODES = 6, 8, 4
MAX_LOOP_RATE = 0.10
MAX_SPOILT_RATE = 0.10  # empty or garbled
MAX_STALLED_RATE = 0.25  # a terse character has its place
MAX_SENSELESS_RATE = 0.3  # the encoder is wrong about some good replies
MAX_CUT_OFF_RATE = 0.5

BUILT_IN_EPISODES, MOST_TIMES = 12, 16


def decide(
    marks: Sequence[Measured], doubts: Sequence[Finding] = (), max_loop_rate: float = MAX_LOOP_RATE
) -> tuple[Verdict, list[Finding]]:
    """Fail if a whole interval lies above its limit. Pass if all lie below, and nothing else is in doubt."""
    fair = [mark for mark in marks if "truncated" not in mark.flags]
    gates = [
        ("loop", ["loop"], max_loop_rate, "`collect` its chats, and run the deloop recipe on them."),
        (
            "are empty or not language",
            ["empty", "garbled"],
            MAX_SPOILT_RATE,
            "Check the chat template. If the model thinks first, raise --max-tokens or turn that off.",
        ),
        ("say nothing new", ["stalled"], MAX_STALLED_RATE, "Train on longer and more varied replies."),
        (
            "do not follow from the conversation",
            ["senseless"],
            MAX_SENSELESS_RATE,
            "Read the transcripts. Check the chat template, and train for fewer steps or with more replay.",
        ),
    ]
    faults, unsure = [], []
    for what, flags, limit, advice in gates:
        share = rate(fair, *flags)
        if share.low is None or share.high is None:
            continue
        stated = f"{share.value:.0%} of replies {what} (95% interval {share.low:.0%} to {share.high:.0%})"
        if share.low > limit:
            faults.append(Finding(f"{stated}, above the limit of {limit:.0%}.", advice))
        elif share.high > limit:
            advice = _more_evidence(fair, flags, limit)
            unsure.append(Finding(f"{stated}, too near the limit of {limit:.0%} to tell.", advice))
    doubts = [*doubts, *_doubts(marks, max_loop_rate)] or ([] if faults else unsure)
    return "fail" if faults else "inconclusive" if doubts else "pass", faults + doubts


def repeats_to_pass(episodes: int, max_loop_rate: float = MAX_LOOP_RATE) -> int:
    """The fewest with which a faultless model's intervals lie below every limit."""
    limit = min(max_loop_rate, MAX_SPOILT_RATE)
    return next(n for n in count(LEAST_REPEATS) if (rate_of([0] * episodes, episodes * n).high or 0) <= limit)


def _more_evidence(marks: Sequence[Measured], flags: Sequence[str], limit: float) -> str:
    """A size that would give a verdict, if the model went on as it has."""
    rates, repeats = list(shares(marks, *flags).values()), len({mark.repeat for mark in marks})
    sizes = [(1, repeats * 2), (1, repeats * 4), *((times, repeats) for times in range(2, MOST_TIMES + 1))]
    for times, each in sizes:
        share = rate_of(rates * times, len(rates) * times * each)
        if share.low is not None and share.high is not None and not share.low <= limit < share.high:
            how = (
                f"--repeats {each}" if times == 1 else f"{len(rates) * times} episodes (add --episodes FILE)"
            )
            return f"At this rate it would {'fail' if share.low > limit else 'pass'} with {how}."
    return "At this rate no battery of a sensible size would tell. Treat the model as being at the limit."


def _doubts(marks: Sequence[Measured], max_loop_rate: float) -> Iterator[Finding]:
    repeats = len({mark.repeat for mark in marks})
    episodes = len({mark.episode for mark in marks if mark.turn >= LEAST_TURNS})
    if repeats < LEAST_REPEATS or episodes < LEAST_EPISODES:
        advised = max(episodes, BUILT_IN_EPISODES)
        yield Finding(
            f"Too little was played to pass: {repeats} repeats of {episodes} full-length episodes.",
            f"Play {repeats_to_pass(advised, max_loop_rate)} repeats of {advised} episodes of {LEAST_TURNS} "
            f"turns. The built-in episodes are {BUILT_IN_EPISODES} of that length.",
        )
    if truncated := [mark.turn for mark in marks if "truncated" in mark.flags]:
        yield Finding(
            f"The context was silently truncated for {len(truncated):,} replies, from turn {min(truncated)}: "
            "the prompt stopped growing, so the model could not see all that it had said.",
            "Give the model a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower --max-tokens.",
        )
    if (cut := rate(marks, "cut_off").value or 0) > MAX_CUT_OFF_RATE:
        yield Finding(
            f"{cut:.0%} of replies were cut off, which hides how they would have ended.",
            "Raise --max-tokens.",
        )
