"""Which way of training cures loops? Four methods beside a repetition penalty, and `cure` itself.

Usage: OMP_NUM_THREADS=1 python benchmarks/curing.py DATA FOLDER [--cool] [VARIANT...]

A variant is penalty, cure, or a method and a seed: held-0, plain-0, rewrites-0, onset-0. `--cool` plays at
temperature 0.4 with 80 tokens, where the model loops twice as often and a battery takes a third of the time.
What FOLDER holds already is not made again. The table has all that it holds.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from tabulate import tabulate

import rejoinder
from rejoinder.measures.intervals import mean_of
from rejoinder.measures.sense.sensing import Sensing
from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.decoding import Decoder
from rejoinder.models.model import Sampling
from rejoinder.models.pretrained import has_fast_bf16, load_model
from rejoinder.pipeline.evaluation.played import Played
from rejoinder.pipeline.evaluation.rates import lengths, senses, shares
from rejoinder.pipeline.training.examples import Encoder
from rejoinder.pipeline.training.losses import NextToken, Scorer
from rejoinder.workflows.cure.curing import cure
from rejoinder.workflows.cure.treatment import Treatment
from rejoinder.workflows.recipes.recipe import Node, Recipe

MODEL, REWRITER = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
COOL = "--cool" in sys.argv
PLAYING: dict[str, Any] = {"temperature": 0.4, "max_tokens": 80} if COOL else {}
PENALTY, HELD_OUT = 1.15, 12
STYLES = {"loops": ".0%", "sense": ".2f", "words": ".0f", "cut off": ".0%", "held-out loss": ".2f"}
ALL = "original penalty held-0 held-1 plain-0 plain-1 rewrites-0 rewrites-1 onset-0 onset-1 cure"


class Penalised(Decoder):
    """transformers' repetition penalty, over the whole conversation."""

    def tokens(
        self, prompts: list[list[int]], sampling: Sampling, seeds: list[int]
    ) -> Iterator[tuple[int, int]]:
        self._read_ahead(prompts)  # now, so that the hook sees only whole batches
        going = {row: list(prompt) for row, prompt in enumerate(prompts)}

        def penalise(_: Any, __: Any, logits: Any) -> None:
            for scores, seen in zip(logits[:, -1], going.values(), strict=True):
                scores[seen] = torch.where(scores[seen] > 0, scores[seen] / PENALTY, scores[seen] * PENALTY)

        with self.model.lm_head.register_forward_hook(penalise):
            for row, token in super().tokens(prompts, sampling, seeds):
                going[row].append(token)
                if token in self.stops or len(going[row]) - len(prompts[row]) >= sampling.max_tokens:
                    del going[row]
                yield row, token


def made(what: Any, inputs: Any, output: str) -> str:
    if not Path(output).exists():
        rejoinder.run(what, inputs, output)
    return output


def battery(name: str, checkpoint: str, seed: int = 0) -> None:
    repeats = 3 if name == "penalty" or (COOL and name not in ("original", "plain-0")) else 6
    made(rejoinder.Battery(checkpoint=checkpoint, repeats=repeats, seed=seed, **PLAYING), (), f"{name}.json")


def trained(method: str, seed: int) -> str:
    """Every method and seed learns from the same chats, which are those of a cure's first round."""
    rewriter = REWRITER if method == "rewrites" else None
    collect, rewrite, hold_out = Treatment(checkpoint=MODEL, rewriter=rewriter, **PLAYING).pairing(1, False)
    chats, name = made(collect.step, (), "chats.jsonl"), f"{method}-{seed}"
    if method == "onset":
        sites = made(rejoinder.Loops(max_sites=100, sense=False), chats, "sites.jsonl")
        lines = Path(chats).read_text().splitlines(keepends=True)
        Path("val.jsonl").write_text("".join(lines[-4:]))
        Path("train.jsonl").write_text("".join(lines[:-4]))
        own = {"method": method, "sites": sites, "val": "val.jsonl", "seed": seed, "validations": 1}
        shared = {"base": MODEL, "lora": 16, "batch_size": 2, "keep": "last", "keep_dtype": True}
        return made(rejoinder.Train(**own, **shared, val_tokens=1000), "train.jsonl", name)
    pairs = Node(
        "pairs", hold_out.step, (made(rewrite.step, chats, "rewrites.jsonl" if rewriter else "own.jsonl"),)
    )
    training = Treatment(checkpoint=MODEL, seed=seed).training(1)
    training = replace(training, step=training.step.changed({"hold_length": method == "held"}))
    return made(Recipe("study", (pairs, training), {".": "@train"}), (), name)


def make(name: str) -> None:
    method, _, number = name.partition("-")
    if method == "original":
        battery(name, MODEL)
    elif method == "penalty":
        with patch("rejoinder.models.decoding.Decoder", Penalised):
            battery(name, MODEL)
    elif method == "cure" and not Path(f"{name}.json").exists():
        cure(Treatment(checkpoint=MODEL, **PLAYING), name, tell=print)
        Path(f"{name}.json").write_bytes(Path(name, "after.json").read_bytes())
    elif method != "cure":
        battery(name, trained(method, int(number)), int(number))


def held_out_losses(name: str, data: Path) -> list[float]:
    """Nats a token in each of some chats that another model wrote."""
    folder = next((str(f) for f in (Path(name, "model"), Path(name)) if f.is_dir()), MODEL)
    with gzip.open(data / "chats" / "botbots.jsonl.gz") as file:
        rows = [json.loads(line) for line in islice(file, 0, None, 50)]
    encoder, model = Encoder(Checkpoint(folder).renderer, 256), load_model(folder, has_fast_bf16())
    examples = list(islice((found[0] for row in rows if (found := encoder.encode(row))), HELD_OUT))
    return [one.total / one.weight for one in Scorer(model, NextToken(model.device, False), examples, 1)()]


def measures(name: str, data: Path) -> dict[str, list[float]]:
    """A value for each episode, or each held-out chat."""
    if not (saved := Path(f"{name}.measures")).exists():
        marks = Played.read(Path(f"{name}.json")).measured(Sensing().model())
        columns = shares(marks, "loop"), senses(marks), lengths(marks), shares(marks, "cut_off")
        same = measures("original", data)["held-out loss"] if name == "penalty" else None
        values = [*(list(column.values()) for column in columns), same or held_out_losses(name, data)]
        saved.write_text(json.dumps(dict(zip(STYLES, values, strict=True))))
    return dict(json.loads(saved.read_text()))


def beside(values: list[float], originals: list[float], style: str) -> str:
    """The mean, and the paired change from the original with its 95% interval."""
    change, mean = mean_of([a - b for a, b in zip(values, originals, strict=True)]), sum(values) / len(values)
    changed = f", {change.value:+{style}} ({change.low:+{style}} to {change.high:+{style}})"
    return f"{mean:{style}}{changed if values != originals else ''}"


def table(data: Path) -> str:
    original = measures("original", data)
    found = {name: measures(name, data) for name in ALL.split() if Path(f"{name}.json").exists()}
    lines = [
        {"variant": name} | {key: beside(own[key], original[key], style) for key, style in STYLES.items()}
        for name, own in found.items()
    ]
    return str(tabulate(lines, "keys", "github", disable_numparse=True))


def main(data: Path, folder: Path, names: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        for name in ["original", *names]:
            make(name)
        print(table(data))


if __name__ == "__main__":
    main(
        Path(sys.argv[1]).resolve(),
        Path(sys.argv[2]),
        [name for name in sys.argv[3:] if name != "--cool"] or ALL.split(),
    )
