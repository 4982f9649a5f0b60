"""Run a cure. Its rounds are the same few steps again and again, so the cache is what resumes it."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from rejoinder.engine.keys import digest
from rejoinder.engine.locks import locked
from rejoinder.engine.result import Result, Run
from rejoinder.engine.runner import Runner
from rejoinder.workflows import history
from rejoinder.workflows.cure.forecast import forecast
from rejoinder.workflows.cure.rounds import Standing, account, best_of
from rejoinder.workflows.cure.treatment import Treatment
from rejoinder.workflows.execution import Execution
from rejoinder.workflows.outputs.destinations import FolderDestination
from rejoinder.workflows.recipes.recipe import Node, Recipe
from rejoinder.workflows.running import Place

UNTRAINED = {"before.json": "@before"}
OUTPUTS = UNTRAINED | {"after.json": "@after", "pairs.jsonl": "@all-pairs", "model": "@train"}
OUTPUTS |= {"model/adapter": "@adapter"}  # in the place of the last round's own


def cure(
    treatment: Treatment,
    output: Place,
    logs: Sequence[Place] = (),
    *,
    state: Place = ".rejoinder",
    encoding: str | None = None,
    finished: Callable[[Result], None] = lambda _: None,
    tell: Callable[[str], None] = lambda _: None,
    **how: Any,
) -> Run:
    """Train a model out of its loops, and write the best round's. `how` is as for `rejoinder.run`."""
    target, specs = os.path.expanduser(output), [os.fspath(place) for place in logs]
    where = Path(target).resolve()
    opening = [*(treatment.logs() if specs else []), treatment.judging("before", treatment.checkpoint)]
    with Runner(Path(state), **how) as runner:
        execution = Execution(_recipe(treatment, opening), specs, runner, where, finished, encoding)
        destination, run = FolderDestination(execution, target, alone=False), execution.run
        tell(forecast(treatment))
        _execute(execution, opening)
        standings, ends = [], []
        for standing in _rounds(treatment, execution, bool(specs), tell):
            standings.append(standing)
            ends.append(len(run.results))
        kept = best_of(standings)
        unpaid = [finding for finding in run.findings if finding.incomplete]
        if kept.number:
            del run.results[ends[kept.number] :]
            _close(treatment, execution)
        else:
            destination.outputs = UNTRAINED
        for result in run.results:  # these advise settings that a cure lacks, or what it has just done
            result.findings = [] if result.use in ("battery", "train") else result.findings
        for note in [*unpaid, *account(standings, kept)]:
            run.results[-1].note(note)
        with locked(runner.state, f"output-{digest(where)[:16]}"):
            destination.write()
        history.remember(run, runner.cache, where)
    return run


def _recipe(treatment: Treatment, opening: list[Node]) -> Recipe:
    """A cure of one round, by which the settings and the output folder are checked before any work."""
    one = [
        *treatment.pairing(1, len(opening) > 1),
        treatment.training(1),
        treatment.judging("after", "@train"),
    ]
    return Recipe("cure", (*opening, *one, *treatment.closing([], [])), OUTPUTS)


def _rounds(
    treatment: Treatment, execution: Execution, with_logs: bool, tell: Callable[[str], None]
) -> Iterator[Standing]:
    """The original's standing, and then each round's. A model that has been harmed is trained no further."""
    run, sensing = execution.run, treatment.sensing
    yield (last := Standing.of(0, 0, run["before"], run["before"], sensing))
    while last.number < treatment.rounds and not (last.passes or last.harms):
        number = last.number + 1
        tell(f"\nRound {number} of {treatment.rounds}: {last.loop_rate:.0%} of replies loop so far.")
        _execute(execution, treatment.pairing(number, with_logs))
        if not all(run["pairs"].kept.values()):
            return
        _execute(execution, [treatment.training(number), treatment.judging("after", "@train")])
        yield (last := Standing.of(number, run["pairs"].taken, run["before"], run["after"], sensing))


def _execute(execution: Execution, nodes: list[Node]) -> None:
    """Each step loads the model afresh, so the last one's must have left the GPU."""
    for node in nodes:
        gc.collect()
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        execution.execute([node])


def _close(treatment: Treatment, execution: Execution) -> None:
    """Number the earlier rounds' steps, and gather every round's pairs and adapter."""
    results = execution.run.results
    starts = [n for n, result in enumerate(results) if (result.name, result.use) == ("collect", "collect")]
    adapters = [result.folder / "adapter" for result in results if result.use == "train"]
    for number, (start, end) in enumerate(pairwise(starts), 1):
        for result in results[start:end]:
            result.name = f"{result.name}-{number}"
    earlier = [f"@rewrite-{number}" for number in range(1, len(starts))]
    execution.execute(treatment.closing(adapters, earlier))
