"""Run a recipe once for each variant and seed, and set the results side by side."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from rejoinder.engine.cache import Cache
from rejoinder.engine.result import Result, Run, Written
from rejoinder.errors import RejoinderError
from rejoinder.models.model import Sampling
from rejoinder.pipeline.evaluation.run_comparison import (
    ONE_SEED,
    Difference,
    check_comparable,
    loss_difference,
    seed_margin,
)
from rejoinder.pipeline.training.training_record import TrainingRecord
from rejoinder.rows.notes import Fact, Finding, Known, Note, Table
from rejoinder.rows.records import Json
from rejoinder.workflows.outputs.ownership import Register, spare_others
from rejoinder.workflows.outputs.publishing import publish
from rejoinder.workflows.recipes.recipe import Node, Recipe, reference
from rejoinder.workflows.running import Place, run
from rejoinder.workflows.variants import Trial, trials

VERSION = 1
SHOWN_PHRASES = 3
# What the battery measures, and the words for less and for more of it.
BEHAVIOURS = {"reply_words": ("shorter", "longer"), "loop_rate": ("better", "worse")}


@dataclass(frozen=True)
class Trained:
    trial: Trial
    run: Run
    record: TrainingRecord  # of its last `train` step

    def fact(self, name: str) -> Any:
        return next(
            (result.facts[name] for result in reversed(self.run.results) if name in result.facts), None
        )


def sweep(
    recipe: Place,
    inputs: Place | Sequence[Place],
    output: Place,
    *,
    grid: Mapping[str, list[Any]] | None = None,
    options: Mapping[str, Any] | None = None,
    started: Callable[[str], None] = lambda _: None,
    **how: Any,
) -> Run:
    """Write each run to a folder of its own within `output`, and then sweep.json and report.html.

    `grid` maps options, or settings as "step.setting", to the values to try. `started` hears of each
    run as it begins. The other arguments are those of `run`.
    """
    from rejoinder.pages.report.page import render

    planned, folder = trials(os.fspath(recipe), grid or {}, options or {}), os.path.expanduser(output)
    _check_validation(planned)
    _check_apart(inputs, Path(folder))
    cache = Cache(Path(how.get("state", ".rejoinder")).absolute())
    spare_others([f"{folder}/report.html", f"{folder}/sweep.json"], Register(cache))
    outcomes = []
    for number, trial in enumerate(planned, 1):
        started(f"Run {number} of {len(planned)}: {trial.name}")
        done = run(trial.recipe, inputs, f"{folder}/{trial.folder}", **how)
        if done.is_preview or not done.complete:
            return done
        outcomes.append(Trained(trial, done, TrainingRecord.read(done[_judged(trial.recipe).name].folder)))
    result = Result(name="sweep", use="sweep")
    for note in _notes(outcomes):
        result.note(note)
    whole = Run(recipe=f"sweep of {planned[0].recipe.name}", results=[result])
    saved = {
        "version": VERSION,
        "recipe": whole.recipe,
        "runs": [
            {"folder": trial.folder, "variant": trial.variant, "changes": trial.changes} for trial in planned
        ],
        **result.model_dump(mode="json", include={"tables", "facts", "findings"}),
    }
    files = {"report.html": render(whole), "sweep.json": json.dumps(saved, indent=2, default=str) + "\n"}
    with cache.in_use():
        publish({f"{folder}/{name}": text.encode() for name, text in files.items()}, cache)
    whole.outputs = {name: Written(path=Path(folder, name)) for name in files}
    return whole


def _judged(recipe: Recipe) -> Node:
    for node in reversed(recipe.nodes):
        if node.step.use() == "train":
            return node
    raise RejoinderError(f"{recipe.name} has no `train` step, so a sweep would have no loss to compare.")


def _check_apart(inputs: Place | Sequence[Place], folder: Path) -> None:
    for place in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if folder.resolve().is_relative_to(Path(place).expanduser().resolve()):
            raise RejoinderError(
                f"{folder} lies within {place}, so each run would read the last. Give another -o."
            )


def _check_validation(planned: list[Trial]) -> None:
    """Before any work: no variant may change a step that the validation rows come through."""
    first = _lineage(planned[0].recipe)
    for trial in planned[1:]:
        own = _lineage(trial.recipe)
        if changed := [name for name in first | own if first.get(name) != own.get(name)]:
            raise RejoinderError(
                f'"{planned[0].name}" and "{trial.name}" would have different validation sets: they '
                f"differ in {changed[0]}. Vary only what comes after the validation rows are set aside."
            )


def _lineage(recipe: Recipe) -> dict[str, object]:
    val = _judged(recipe).step.values()["val"]
    found: dict[str, object] = {"`val`": val}
    waiting = [val]
    while waiting:
        if ref := reference(waiting.pop()):
            node = recipe.node(ref.step)
            found[f'step "{node.name}"'] = (node.step.values(), node.inputs)
            waiting += [*node.inputs, *node.step.pointers()]
    return found


def _notes(outcomes: list[Trained]) -> Iterator[Note]:
    variants: dict[str, list[Trained]] = {}
    for outcome in outcomes:
        variants.setdefault(outcome.trial.variant, []).append(outcome)
    rows = {name: _row(name, seeds) for name, seeds in variants.items()}
    try:
        check_comparable({f'"{outcome.trial.name}"': outcome.record for outcome in outcomes})
        differences = list(_loss_differences(variants))
    except RejoinderError as error:
        differences = []
        yield Finding(str(error), "The table gives no verdicts on loss.", fails=True)
    for difference in differences:
        rows[difference["variant"]]["verdict"] = difference["verdict"]
    if differences and not any(row["seed_noise"] for row in rows.values()):
        yield ONE_SEED
    differences += _behaviour_differences(variants)
    yield Table("Sampling", _sampling(outcomes))
    yield Table(f"Against {outcomes[0].trial.variant}, with 95% intervals", differences)
    yield Table(Known.SWEEP, list(rows.values()))
    yield Fact("curves", [o.record.chart(o.trial.name) | {"variant": o.trial.variant} for o in outcomes])
    yield Fact(
        "samples", [sample | {"name": o.trial.name} for o in outcomes for sample in o.fact("samples") or []]
    )
    yield from _findings(outcomes)


def _row(name: str, seeds: list[Trained]) -> Json:
    losses = [outcome.record.best.val for outcome in seeds]
    behaviours = [behaviour for outcome in seeds if (behaviour := outcome.fact("behaviour"))]
    phrases = dict.fromkeys(phrase for behaviour in behaviours for phrase in behaviour["stock_phrases"])
    return {
        "variant": name,
        "best_loss": fmean(losses),
        "best_step": [outcome.record.best.step for outcome in seeds],
        # Equal losses mean that the seed never reached the training, not that it makes no difference.
        "seed_noise": stdev(losses) if len(set(losses)) > 1 else None,
        "verdict": None,
        **{
            measure: fmean(values) if (values := _measured(seeds, measure)) else None
            for measure in BEHAVIOURS
        },
        "stock_phrases": list(phrases)[:SHOWN_PHRASES],
    }


def _measured(seeds: list[Trained], measure: str) -> list[float]:
    values = ((outcome.fact("behaviour") or {}).get(measure) for outcome in seeds)
    return [value for value in values if value is not None]


def _loss_differences(variants: dict[str, list[Trained]]) -> Iterator[Json]:
    records = {name: [outcome.record for outcome in seeds] for name, seeds in variants.items()}
    luck = seed_margin([[record.val_loss for record in seeds] for seeds in records.values()])
    (_, baseline), *others = records.items()
    for name, seeds in others:
        yield {"variant": name, "measure": "loss", **loss_difference(baseline, seeds, luck or 0).row()}


def _behaviour_differences(variants: dict[str, list[Trained]]) -> Iterator[Json]:
    for measure, words in BEHAVIOURS.items():
        values = {name: _measured(seeds, measure) for name, seeds in variants.items()}
        if all(values.values()):
            # Seeds that agree exactly, as rates of 0 do, say nothing of how far others might differ.
            luck = seed_margin(list(values.values())) or None
            (_, baseline), *others = values.items()
            for name, own in others:
                difference = Difference(fmean(own) - fmean(baseline), luck)
                yield {"variant": name, "measure": measure, **difference.row(*words)}


def _sampling(outcomes: list[Trained]) -> list[Json]:
    names = [field.name for field in fields(Sampling)]
    used = dict.fromkeys(
        (result.name, *(result.settings[name] for name in names))
        for outcome in outcomes
        for result in outcome.run.results
        if result.use in ("sample", "battery")
    )
    return [dict(zip(["step", *names], values, strict=True)) for values in used]


def _findings(outcomes: list[Trained]) -> list[Finding]:
    """The first of each kind, since runs tend to share them. A failed battery is a result, not a fault."""
    kinds: dict[tuple[str, bool], Finding] = {}
    for outcome in outcomes:
        for result in outcome.run.results:
            for finding in result.findings:
                problem = f"{outcome.trial.name}, {result.name}: {finding.problem}"
                fails = finding.fails and result.use != "battery"
                kinds.setdefault((finding.advice, fails), replace(finding, problem=problem, fails=fails))
    return list(kinds.values())
