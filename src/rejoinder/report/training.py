"""Loss curves and sampled replies, from one training run or from every run of a sweep."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rejoinder.report.evidence import Evidence
from rejoinder.report.examples import clip
from rejoinder.report.parts import Chart, Example, Section, Series, Speech

MOST_CURVES, MOST_REPLIES, LENGTH = 60, 600, 600


def curves(evidence: Evidence) -> Iterator[Section]:
    """A chart for each kind of training, since pretraining and fine-tuning losses don't compare."""
    for result in evidence.run.results:
        runs = result.facts.get("curves", [])[:MOST_CURVES] if result.use in ("train", "sweep") else []
        variants = list(dict.fromkeys(run.get("variant", run["name"]) for run in runs))
        series = []
        for run in runs:
            variant, alone = run.get("variant", run["name"]), len(runs) == 1
            tone = variants.index(variant)
            series.append(Series("validation" if alone else variant, _points(run, "val"), tone))
            series.append(Series("training" if alone else variant, _points(run, "train"), tone, "dashed"))
        if series:
            lead = "Validation loss is solid, with a dot at its lowest, and training loss is dashed."
            title = "Sweep" if result.use == "sweep" else f"Training: {result.name}"
            yield Section(title, lead, Chart("lines", [], series, "step", "loss"), steps=(result.label,))


def samples(evidence: Evidence) -> Iterator[Section]:
    replies: dict[str, dict[Any, list[Speech]]] = defaultdict(lambda: defaultdict(list))
    given = [one for result in evidence.results("sample", "sweep") for one in result.facts.get("samples", [])]
    for one in given[:MOST_REPLIES]:
        speech = Speech(clip(one["name"], 80), [(clip(one["reply"], LENGTH), "")], "assistant")
        replies[clip(one["prompt"], 200)][one["seed"]].append(speech)
    examples = {
        prompt: [Example(prompt, f"seed {seed}", speeches, abreast=True) for seed, speeches in seeds.items()]
        for prompt, seeds in replies.items()
    }
    if examples:
        lead = "Each model's reply to the same prompt. One reply is noise: read several."
        yield Section("Samples", lead, examples=examples, steps=("sample",))


def _points(run: dict[str, Any], loss: str) -> list[tuple[float, float]]:
    return [(point["step"], round(point[loss], 4)) for point in run["points"] if point.get(loss) is not None]
