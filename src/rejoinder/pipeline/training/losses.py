"""The loss of each example. Training and validation use the same sum, so their figures compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, logsigmoid

from rejoinder.pipeline.training.examples import Example
from rejoinder.pipeline.training.training_record import Loss

IGNORED = -100
PADDED_TO = 8  # a CPU compiles its kernels anew for each length
ONSET_PENALTY = 20  # taken from the logit of a token at which a loop starts

Forward = Callable[..., Any]


@dataclass
class NextToken:
    """Cross-entropy on the tokens that are learnt from."""

    device: torch.device
    bf16: bool

    def weight(self, example: Example) -> int:
        return example.targets

    def losses(self, model: Forward, examples: Sequence[Example]) -> Tensor:
        logits, targets, _ = self._predictions(model, examples)
        each = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return each.view_as(targets).sum(dim=1)

    def _predictions(self, model: Forward, examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, the tokens that they should predict, and the places of those in the sequence.

        Logits are made only where something is learnt: with a long history, that saves most of their cost.
        """
        ids, mask = self._padded([e.ids for e in examples]).long(), self._padded([e.mask for e in examples])
        places = mask[:, 1:].any(dim=0).nonzero().flatten()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            logits = model(input_ids=ids, logits_to_keep=places, use_cache=False).logits
        if logits.shape[1] != len(places):  # a model that ignores the request
            logits = logits[:, places]
        return logits.float(), ids.masked_fill(~mask, IGNORED)[:, places + 1], places + 1

    def _padded(self, rows: Sequence[Any]) -> Tensor:
        """Padding follows the tokens, where causal attention never looks, so it needs no attention mask."""
        length = -(-max(map(len, rows)) // PADDED_TO) * PADDED_TO
        return torch.tensor(np.stack([np.pad(row, (0, length - len(row))) for row in rows])).to(self.device)


class _Reply(NamedTuple):
    """A model's view of a reply, as logs of chances."""

    whole: Tensor  # of its tokens and of stopping after them
    words: Tensor  # of its tokens, given that the model does not stop
    stopping: Tensor  # for each of its places, of stopping there and of going on


@dataclass
class Preference(NextToken):
    """DPO. In training, plain fine-tuning on the chosen reply is added, with a weight.

    The end token is a cheap way to tell two replies apart, so plain DPO makes replies far longer or shorter.
    To `hold_length`, the preference leaves that token out, and its chance is held to the reference's.
    """

    reference: Forward
    beta: float
    chosen_weight: float
    hold_length: bool
    _before: dict[int, tuple[_Reply, _Reply]] = field(default_factory=dict)  # the reference's never change

    def weight(self, example: Example) -> int:
        return 1

    def losses(self, model: Forward, examples: Sequence[Example]) -> Tensor:
        if unseen := [example for example in examples if id(example) not in self._before]:
            with torch.no_grad():
                self._before |= zip(map(id, unseen), self._both(self.reference, unseen), strict=True)
        pairs = zip(examples, self._both(model, examples), strict=True)
        return torch.stack([self._loss(*now, *self._before[id(example)]) for example, now in pairs])

    def _loss(self, chosen: _Reply, rejected: _Reply, old_chosen: _Reply, old_rejected: _Reply) -> Tensor:
        added = -self.chosen_weight * chosen.whole / len(chosen.stopping)
        if self.hold_length:
            gain = (chosen.words - old_chosen.words) - (rejected.words - old_rejected.words)
            added = added + kl_div(chosen.stopping, old_chosen.stopping, reduction="sum", log_target=True)
        else:
            gain = (chosen.whole - old_chosen.whole) - (rejected.whole - old_rejected.whole)
        return -logsigmoid(self.beta * gain) + added * torch.is_grad_enabled()

    def _both(self, model: Forward, pairs: Sequence[Example]) -> list[tuple[_Reply, _Reply]]:
        sides = [*pairs, *(pair.rejected for pair in pairs if pair.rejected)]
        logits, targets, _ = self._predictions(model, sides)
        replies = [
            _reply(own[said != IGNORED], said[said != IGNORED])
            for own, said in zip(logits, targets, strict=True)
        ]
        return list(zip(replies, replies[len(pairs) :], strict=False))


def _reply(logits: Tensor, tokens: Tensor) -> _Reply:
    """The last token is the one that ends a reply."""
    going_on = logits.index_fill(1, tokens[-1:], -torch.inf).logsumexp(dim=1)
    stopping = torch.stack([logits[:, tokens[-1]], going_on], dim=1).log_softmax(dim=1)
    words = (logits.gather(1, tokens[:, None])[:, 0] - going_on)[:-1].sum()
    return _Reply(words + stopping[:-1, 1].sum() + stopping[-1, 0], words, stopping)


@dataclass
class Onset(NextToken):
    """The distance from the reference's own predictions, less each token at which a loop starts.

    That token's chance goes to whatever else the reference would say there. All other tokens are held
    to the reference, which is what keeps the model's manner and the length of its replies.
    """

    reference: Forward

    def losses(self, model: Forward, examples: Sequence[Example]) -> Tensor:
        with torch.no_grad():
            wanted, targets, places = self._predictions(self.reference, examples)
            onsets = self._padded([example.onsets for example in examples])[:, places]
            wanted[onsets, targets[onsets]] -= ONSET_PENALTY
        logits, *_ = self._predictions(model, examples)
        each = kl_div(logits.log_softmax(dim=2), wanted.softmax(dim=2), reduction="none").sum(dim=2)
        return (each * (targets != IGNORED)).sum(dim=1)


@dataclass
class Scorer:
    """Scores fixed examples."""

    model: Any
    objective: NextToken
    examples: Sequence[Example]
    batch_size: int

    @torch.no_grad()
    def __call__(self) -> list[Loss]:
        self.model.eval()
        examples, totals = self.examples, np.zeros(len(self.examples))
        by_length = sorted(range(len(examples)), key=lambda n: len(examples[n]))
        for start in range(0, len(examples), self.batch_size):
            chosen = by_length[start : start + self.batch_size]
            totals[chosen] = self.objective.losses(self.model, [examples[n] for n in chosen]).tolist()
        return [
            Loss(row=e.row, source=e.source, total=round(float(total), 5), weight=self.objective.weight(e))
            for e, total in zip(examples, totals, strict=True)
        ]
