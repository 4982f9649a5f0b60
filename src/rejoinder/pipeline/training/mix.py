"""How many tokens each part of the data gets, and the order in which they are seen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rejoinder.errors import RejoinderError, choices
from rejoinder.pipeline.training.examples import Example, size
from rejoinder.rows.notes import Finding, Note, Table
from rejoinder.rows.records import Row

# The mix hardly matters, except that much weight on plays hurts.
ANNEAL_MIX = {"prose": 0.7, "exchanges": 0.2, "play": 0.1}
MOST_PLAY = 0.25
MOST_PASSES = 4  # beyond this, a model learns text by heart more than it learns from it


def part_of(row: Row) -> str:
    return "exchanges" if "messages" in row else str(row.get("form") or "prose")


def pack(examples: Sequence[Example], context: int) -> list[Example]:
    """The same tokens end to end, in blocks that need no padding."""
    ids, masks = [example.ids for example in examples], [example.mask for example in examples]
    return Example(np.concatenate(ids), np.concatenate(masks)).pieces(context)


@dataclass(frozen=True)
class Mix:
    parts: dict[str, list[Example]]
    quotas: dict[str, float]  # in tokens

    @classmethod
    def of(cls, parts: dict[str, list[Example]], tokens: float, weights: Mapping[str, float]) -> "Mix":
        if unknown := [name for name, weight in weights.items() if weight and name not in parts]:
            raise RejoinderError(f'The input has no "{unknown[0]}" to mix. {choices(unknown[0], parts)}')
        total = sum(weights.values())
        return cls(parts, {name: tokens * weights.get(name, 0) / total for name in parts})

    def order(self, seed: int, batch_size: int) -> list[Example]:
        """Each part is spread evenly over the run, and none repeats before all of it has been seen."""
        random = np.random.default_rng(seed)
        placed: list[tuple[float, Example]] = []
        for name, examples in self.parts.items():
            seen, quota = 0, round(self.quotas[name])
            while seen < quota:
                for index in random.permutation(len(examples)):
                    if seen < quota:
                        placed.append((seen / quota, examples[index]))
                        seen += len(examples[index])
        order = [example for _, example in sorted(placed, key=lambda pair: pair[0])]
        steps = (order[start : start + batch_size] for start in range(0, len(order), batch_size))
        return [example for step in steps for example in sorted(step, key=len)]  # to save padding

    def notes(self) -> Iterator[Note]:
        if len(self.parts) == 1:
            return
        total = sum(self.quotas.values())
        for name, quota in self.quotas.items():
            share, passes = quota / total, quota / (held := size(self.parts[name]))
            yield Table("Mix", [{"part": name, "tokens": held, "share": share, "passes": round(passes, 2)}])
            if name == "play" and share > MOST_PLAY:
                yield Finding(
                    f"Plays are {share:.0%} of the mix.", f"More than about {MOST_PLAY:.0%} tends to hurt."
                )
            if round(passes) > MOST_PASSES:
                yield Finding(
                    f'"{name}" is seen {passes:.0f} times, so it may be learnt by heart.',
                    "Lower its weight in `mix`, or add more of it.",
                )


def default_weights(parts: Mapping[str, list[Example]], tokens: float, anneal: bool) -> dict[str, float]:
    """By size, except in an anneal, where a small part is repeated up to its share."""
    sizes = {name: size(examples) for name, examples in parts.items()}
    natural = {name: held / sum(sizes.values()) for name, held in sizes.items()}
    if not anneal:
        return natural
    weights = {
        name: min(ANNEAL_MIX.get(name, natural[name]), MOST_PASSES * sizes[name] / tokens) for name in parts
    }
    if "prose" in parts:  # what the others cannot fill goes to prose
        weights["prose"] = max(weights["prose"], 1 - sum(weights.values()) + weights["prose"])
    return weights
