"""The loss of each example. Training and validation use the same sum, so their figures compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from rejoinder.pipeline.training.examples import Example
from rejoinder.pipeline.training.training_record import Loss

IGNORED = -100


def collate(examples: Sequence[Example]) -> dict[str, torch.Tensor]:
    """Padding follows the tokens, where causal attention never looks, so it needs no attention mask."""
    ids = pad_sequence(
        [torch.tensor(example.ids, dtype=torch.long) for example in examples], batch_first=True
    )
    mask = pad_sequence([torch.tensor(example.mask) for example in examples], batch_first=True)
    return {"input_ids": ids, "labels": ids.masked_fill(~mask, IGNORED)}


def summed_losses(model: Any, input_ids: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Logits are made only where something is learnt: with a long history, that saves most of their cost."""
    places = (labels[:, 1:] != IGNORED).any(dim=0).nonzero().flatten()
    logits = model(input_ids=input_ids, logits_to_keep=places, use_cache=False).logits
    if logits.shape[1] != len(places):  # a model that ignores the request
        logits = logits[:, places]
    targets = labels[:, places + 1]
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten(), reduction="none"
    )
    return losses.view_as(targets).sum(dim=1)


@dataclass
class Scorer:
    """Scores fixed examples. Build it before training, since DPO's loss refers to the starting model."""

    model: Any
    examples: Sequence[Example]
    batch_size: int
    bf16: bool
    beta: float

    def __post_init__(self) -> None:
        self._rejected = [example.rejected for example in self.examples if example.rejected]
        self._reference = self._margins() if self._rejected else None

    def __call__(self) -> list[Loss]:
        if self._reference is None:
            sums, weights = self._sums(self.examples), [example.targets for example in self.examples]
        else:
            sums, weights = (
                np.logaddexp(0, self.beta * (self._reference - self._margins())),
                [1] * len(self.examples),
            )
        return [
            Loss(row=example.row, source=example.source, total=round(float(total), 5), weight=weight)
            for example, total, weight in zip(self.examples, sums, weights, strict=True)
        ]

    def _margins(self) -> Any:
        return self._sums(self._rejected) - self._sums(self.examples)

    @torch.no_grad()
    def _sums(self, examples: Sequence[Example]) -> Any:
        self.model.eval()
        place, sums = self.model.device, np.zeros(len(examples))
        by_length = sorted(range(len(examples)), key=lambda n: len(examples[n]))
        for start in range(0, len(examples), self.batch_size):
            chosen = by_length[start : start + self.batch_size]
            batch = {name: part.to(place) for name, part in collate([examples[n] for n in chosen]).items()}
            with torch.autocast(place.type, torch.bfloat16, enabled=self.bf16):
                sums[chosen] = summed_losses(self.model, **batch).tolist()
        return sums
