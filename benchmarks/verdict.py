"""How often the battery's verdict is wrong, for simulated models whose true loop rate is known.

Usage: verdict.py [DATA] [BATTERIES]. It needs no data.

Episodes differ in how well they bait a model, and a conversation that has begun to loop tends to go
on. The baseline is the usual interval, which takes every turn as an independent trial.
"""

import sys

import numpy as np
from scipy.stats import binomtest
from tabulate import tabulate

from rejoinder.measures.intervals import mean_of
from rejoinder.pipeline.evaluation.rates import Measured, rate, shares
from rejoinder.pipeline.evaluation.verdict import MAX_LOOP_RATE, decide

EPISODES, REPEATS, TURNS = 12, 6, 8
EPISODE_ALIKENESS = 12  # of the beta distribution of episodes' rates: lower is more varied
STICKINESS = 0.5  # the chance that a turn does just as the last one did
FLAGS = {False: frozenset(), True: frozenset({"loop"})}


def episode_rates(random, true_rate):
    """The first turn has nothing to repeat, so the later ones carry the whole rate."""
    mean = true_rate * TURNS / (TURNS - 1)
    return random.beta(mean * EPISODE_ALIKENESS, (1 - mean) * EPISODE_ALIKENESS, EPISODES)


def battery(random, rates):
    loops = random.random((EPISODES, REPEATS, TURNS)) < rates[:, None, None]
    loops[:, :, 0] = False
    for turn in range(2, TURNS):
        stuck = random.random((EPISODES, REPEATS)) < STICKINESS
        loops[:, :, turn] = np.where(stuck, loops[:, :, turn - 1], loops[:, :, turn])
    return [Measured(str(e), r, t + 1, 50, FLAGS[bool(loop)]) for (e, r, t), loop in np.ndenumerate(loops)]


def verdicts(random, true_rate, count):
    tallies = []
    for _ in range(count):
        marks = battery(random, episode_rates(random, true_rate))
        verdict, ours = decide(marks)[0], rate(marks, "loop")
        naive = binomtest(sum(bool(mark.flags) for mark in marks), len(marks)).proportion_ci(method="wilson")
        passes, fails = true_rate <= MAX_LOOP_RATE, true_rate >= MAX_LOOP_RATE
        tallies.append(
            {name: verdict == name for name in ("pass", "inconclusive", "fail")}
            | {
                "wrong": (verdict == "pass" and fails) or (verdict == "fail" and passes),
                "covered": ours.low <= true_rate <= ours.high,
                "wrong, by turns": (naive.high < MAX_LOOP_RATE and fails)
                or (naive.low > MAX_LOOP_RATE and passes),
                "covered, by turns": naive.low <= true_rate <= naive.high,
            }
        )
    shown = {name: f"{np.mean([tally[name] for tally in tallies]):.1%}" for name in tallies[0]}
    return {"true loop rate": f"{true_rate:.0%}"} | shown


def comparisons(random, true_rate, factor, count):
    better = worse = 0
    for _ in range(count):
        rates = episode_rates(random, true_rate)
        before, after = (shares(battery(random, rates * scale), "loop") for scale in (1, factor))
        change = mean_of([after[episode] - before[episode] for episode in before])
        better, worse = better + (change.high < 0), worse + (change.low > 0)
    counts = {"better": better, "within noise": count - better - worse, "worse": worse}
    shown = {name: f"{number / count:.1%}" for name, number in counts.items()}
    return {"true change": f"{true_rate:.0%} to {true_rate * factor:.0%}"} | shown


def main(count):
    random = np.random.default_rng(0)
    true_rates = (0.01, 0.03, 0.05, 0.08, 0.10, 0.12, 0.15, 0.20, 0.30)
    print(tabulate([verdicts(random, true_rate, count) for true_rate in true_rates], "keys", "github"), "\n")
    changes = [(0.4, 1), (0.4, 0.75), (0.4, 0.5), (0.1, 1), (0.1, 0.5)]
    print(tabulate([comparisons(random, *change, count) for change in changes], "keys", "github"))


if __name__ == "__main__":
    main(int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
