"""Loss curves and sampled replies, from one training run or from every run of a sweep."""

from collections import defaultdict
from collections.abc import Iterator

from rejoinder.measures.screening.screen import passes
from rejoinder.pages.report.blocks import PALETTE, Chart, Exhibit, Quoted, Section, Series, is_number
from rejoinder.pages.report.evidence import Evidence
from rejoinder.pages.report.excerpts import WITHHELD, clip
from rejoinder.rows.records import Json

MOST_CURVES, MOST_REPLIES, LENGTH = 60, 600, 600


def curves(evidence: Evidence) -> Iterator[Section]:
    """A chart for each kind of training, since pretraining and fine-tuning losses don't compare."""
    for result in evidence.run.results:
        runs = result.facts.get("curves", [])[:MOST_CURVES] if result.use in ("train", "sweep") else []
        variants = list(dict.fromkeys(run.get("variant", run["name"]) for run in runs))
        series = []
        for run in runs:
            variant, alone = run.get("variant", run["name"]), len(runs) == 1
            tone = PALETTE[variants.index(variant) % len(PALETTE)]
            series.append(Series("validation" if alone else variant, [], tone, points=_points(run, "val")))
            series.append(Series("training" if alone else variant, [], tone, "dashed", _points(run, "train")))
        if series:
            lead = "Validation loss is solid, with a dot at its lowest, and training loss is dashed."
            title = "Sweep" if result.use == "sweep" else f"Training: {result.name}"
            yield Section(title, lead, Chart("lines", [], series, "step", "loss"), steps=(result.label,))


def samples(evidence: Evidence) -> Iterator[Section]:
    given = [one for result in evidence.results("sample", "sweep") for one in result.facts.get("samples", [])]
    replies: dict[tuple[str, int], list[Json]] = defaultdict(list)
    for one in given:
        replies[clip(one["prompt"], 200), one["seed"]].append(one)
    # With many models there is room for fewer seeds, and then prompts. No model is left out.
    room = MOST_REPLIES // max(map(len, replies.values()), default=1) or 1
    examples = defaultdict(list)
    for prompt, seed in sorted(replies, key=lambda key: key[1])[:room]:
        speeches = [
            Quoted(clip(one["name"], 80), [(clip(one["reply"], LENGTH), "")], "assistant")
            for one in replies[prompt, seed]
        ]
        shown = Exhibit(prompt, f"seed {seed}", speeches, abreast=0)
        examples[prompt].append(shown if passes(*replies[prompt, seed]) else WITHHELD)
    if examples:
        lead = "Each model's reply to the same prompt. One reply is noise: read several."
        yield Section("Samples", lead, examples=examples, steps=("sample",))


def _points(run: Json, loss: str) -> list[tuple[float, float]]:
    return [(point["step"], round(point[loss], 4)) for point in run["points"] if is_number(point.get(loss))]
