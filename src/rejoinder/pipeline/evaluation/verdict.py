"""Pass, fail or inconclusive, and why."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from rejoinder.pipeline.evaluation.rates import Measured, rate
from rejoinder.rows.notes import Finding

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]

LEAST_REPEATS, LEAST_TURNS, LEAST_EPISODES = 6, 8, 4
MAX_LOOP_RATE = 0.10
MAX_SPOILT_RATE = 0.10  # empty or garbled
MAX_STALLED_RATE = 0.25  # a terse character has its place
MAX_CUT_OFF_RATE = 0.5

MORE_EVIDENCE = "More --episodes narrow the interval most, and more --repeats a little."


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
            unsure.append(Finding(f"{stated}, too near the limit of {limit:.0%} to tell.", MORE_EVIDENCE))
    doubts = [*doubts, *_doubts(marks)] or ([] if faults else unsure)
    return "fail" if faults else "inconclusive" if doubts else "pass", faults + doubts


def _doubts(marks: Sequence[Measured]) -> Iterator[Finding]:
    repeats = len({mark.repeat for mark in marks})
    episodes = len({mark.episode for mark in marks if mark.turn >= LEAST_TURNS})
    if repeats < LEAST_REPEATS or episodes < LEAST_EPISODES:
        yield Finding(
            f"Too little was played to pass: {repeats} repeats of {episodes} full-length episodes.",
            f"Play at least {LEAST_REPEATS} repeats of {LEAST_EPISODES} episodes of {LEAST_TURNS} turns.",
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
